"""Stop unless pyproject.toml allows this Python. With `oldest`, allow only the first.

This runs before anything is installed, and on Pythons that have no `tomllib`.
"""

import re
import sys
from pathlib import Path


def allowed() -> range:
    """The minor versions of Python 3."""
    project = Path(__file__).resolve().parents[1] / "pyproject.toml"
    stated = r'requires-python = ">=3\.(\d+),<3\.(\d+)"'
    ((first, beyond),) = re.findall(stated, project.read_text(encoding="utf-8"))
    return range(int(first), int(beyond))


if __name__ == "__main__":
    minors = allowed()[:1] if sys.argv[1:] == ["oldest"] else allowed()
    if sys.version_info[1] not in minors:
        needed = " to ".join(f"3.{minor}" for minor in sorted({minors[0], minors[-1]}))
        sys.exit(
            f"This needs Python {needed}, but {sys.executable} is Python "
            f"3.{sys.version_info[1]}. Install one that fits, and name it by adding "
            f"PYTHON=python3.{minors[-1]} to the make command."
        )
