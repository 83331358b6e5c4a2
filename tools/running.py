"""Run the chapters for the site, several at a time, and keep what they show.

jupyter-cache finds a run again by its notebook's code. `make test` adds its own runs
to the cache, so that building the site does not repeat them.
"""

import functools
import hashlib
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import distributions
from pathlib import Path

from jupyter_cache.base import CacheBundleIn
from jupyter_cache.cache.main import JupyterCacheBase
from nbclient.exceptions import CellExecutionError
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell

from tools.chapters import ROOT, execute, read

CACHE = ROOT / ".jupyter_cache"
MOST_KERNELS = 8
# These go around a chapter's own cells, and bind no name that it might use.
FIRST_CELL = f"__import__('sys').path.append({str(ROOT)!r})\n%load_ext tools.frames"
LAST_CELL = "__import__('tools.frames').frames.publish()"


def fingerprint() -> str:
    """A digest of all that a chapter's outputs depend on, beyond its own code."""
    tools = [ROOT / f"tools/{name}.py" for name in ("chapters", "frames", "running")]
    code = [path.read_bytes() for path in sorted(ROOT.glob("stabkit/**/*.py")) + tools]
    versions = sorted({(found.name, found.version) for found in distributions()})
    return hashlib.sha256(repr([code, versions, sys.version]).encode()).hexdigest()


@functools.cache
def open_cache() -> JupyterCacheBase:
    """The cache, emptied first if the package or the environment has changed."""
    cache, stamp = JupyterCacheBase(CACHE), CACHE / fingerprint()
    if not stamp.exists():
        shutil.rmtree(CACHE, ignore_errors=True)
        cache.change_cache_limit(60)  # A run takes a few megabytes.
        stamp.touch()
    return cache


def is_kept(path: Path) -> bool:
    try:
        open_cache().match_cache_notebook(read(path))
    except KeyError:
        return False
    return True


def keep(path: Path, notebook: NotebookNode, last: list[NotebookNode]) -> None:
    """Cache a run, with its frames, from the outputs of `LAST_CELL`, for its stills."""
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    for output in outputs + last:
        if output.output_type == "error":
            raise RuntimeError(f"{path.name} raised {output.ename}: {output.evalue}")
        if output.get("name") == "stderr":
            raise RuntimeError(f"{path.name} wrote to stderr:\n{output.text}")
    figures = [
        output
        for output in outputs
        if output.get("data", {}).get("text/plain", "").startswith("Figure: ")
    ]
    for figure, markup in zip(figures, last[-1].data["application/json"], strict=True):
        figure.data = {"text/plain": figure.data["text/plain"], "text/html": markup}
    bundle = CacheBundleIn(notebook, str(path))
    open_cache().cache_notebook_bundle(bundle, check_validity=False, overwrite=True)


def run(path: Path) -> None:
    print(f"running {path.name}", flush=True)
    notebook = read(path)
    whole = NotebookNode(notebook, metadata=NotebookNode(notebook.metadata))
    whole.cells = [new_code_cell(FIRST_CELL), *notebook.cells, new_code_cell(LAST_CELL)]
    try:
        execute(whole, path.parent)
    except CellExecutionError as error:
        raise RuntimeError(f"{path.name} failed.\n{error}") from None
    keep(path, notebook, whole.cells[-1].outputs)


def run_all(paths: list[Path]) -> None:
    """Run those that the cache lacks. The threads only wait for their kernels."""
    with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_KERNELS)) as threads:
        list(threads.map(run, [path for path in paths if not is_kept(path)]))
