"""Find the chapters, run one, and store its outputs: `python -m tools.chapters`."""

import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from stabkit.notebook.figures import WIDGET_MIME

ROOT = Path(__file__).resolve().parent.parent
CHAPTERS = sorted(ROOT.glob("book/*/[0-9][0-9]-*.ipynb"), key=lambda path: path.name)


def read(path: Path) -> nbformat.NotebookNode:
    return nbformat.read(path, as_version=4)


def execute(notebook: nbformat.NotebookNode, folder: Path) -> None:
    """Run every cell in a fresh kernel that starts in `folder`."""
    NotebookClient(
        notebook,
        timeout=300,
        record_timing=False,
        store_widget_state=False,
        coalesce_streams=True,
        resources={"metadata": {"path": str(folder)}},
    ).execute()


def refresh(path: Path) -> None:
    """Store text outputs for nbval and one still a figure, and nothing that varies."""
    notebook = read(path)
    execute(notebook, path.parent)
    notebook.metadata = {
        "kernelspec": {
            "display_name": "Python 3",
            "language": "python",
            "name": "python3",
        },
        "language_info": {"name": "python", "pygments_lexer": "ipython3"},
    }
    for number, cell in enumerate(notebook.cells):
        cell.id = f"cell-{number}"
        for output in cell.get("outputs", []):
            if output.get("name") == "stderr":
                raise SystemExit(f"{path.name} wrote to stderr:\n{output.text}")
            # A stored widget has no kernel behind it, and would hide the still.
            output.get("data", {}).pop(WIDGET_MIME, None)
    nbformat.write(notebook, path)


if __name__ == "__main__":
    for chapter in [Path(name) for name in sys.argv[1:]] or CHAPTERS:
        print(f"refreshing {chapter.name}", flush=True)
        refresh(chapter)
