"""One run of each chapter serves nbval, the checks in `in_kernel.py`, and the site.

pytest -p tests.book.plugin book/stability/01-many-perfect-fits.ipynb
"""

import copy
import functools
import os
import tempfile
from collections import defaultdict

import nbval.kernel
from jupyter_client import KernelManager
from nbformat.v4 import new_code_cell
from nbval.plugin import IPyNbCell, IPyNbFile

from tests.book import in_kernel
from tools import running
from tools.chapters import PATIENCE, prose


def pytest_configure(config):
    config.option.nbval_current_env = True
    config.option.nbval_cell_timeout = PATIENCE
    config.option.nbval_kernel_startup_timeout = PATIENCE
    # Over TCP, two workers that start kernels at once may choose the same port.
    sockets = f"{tempfile.gettempdir()}/stabkit-kernel-{os.getpid()}"
    nbval.kernel.KernelManager = functools.partial(
        KernelManager, transport="ipc", ip=sockets
    )
    running.open_cache()  # Before xdist's workers start, so that only one empties it.


def pytest_collect_file(file_path, parent):
    if file_path.suffix == ".ipynb":
        return Chapter.from_parent(parent, path=file_path)


class Chapter(IPyNbFile):
    def collect(self):
        self.cells = list(super().collect())
        items = [self.added("set-up", running.FIRST_CELL, silent=False), *self.cells]
        items += map(self.check, in_kernel.SLIDER_CHECKS)
        if not running.is_kept(self.path):
            items.append(self.added("frames", running.LAST_CELL, False, Frames))
        # Last, since a solution may change what a figure reads.
        solutions = in_kernel.the_code_of_every_solution_runs
        items.append(self.check(solutions, prose(self.path)))
        for item in items:
            item.output_timeout = PATIENCE
        return items

    def added(self, name, code, silent=True, kind=IPyNbCell):
        """A cell of ours. It fails if it raises, or if it prints and is `silent`."""
        cell = new_code_cell(code, execution_count=1)
        options = defaultdict(bool, check=silent)
        return kind.from_parent(
            self, name=name, cell_num=len(self.cells), cell=cell, options=options
        )

    def check(self, function, *more):
        arguments = (function.__name__, self.path.stem, *more)
        module = f"__import__('importlib').import_module({in_kernel.__name__!r})"
        return self.added(function.__name__, f"{module}.run{arguments!r}")


class Frames(IPyNbCell):
    """Draw the frames that the checks did not, and hand the run to the site's cache."""

    def runtest(self):
        super().runtest()
        notebook = copy.deepcopy(self.parent.nb)
        code = [cell for cell in notebook.cells if cell.cell_type == "code"]
        for cell, ran in zip(code, self.parent.cells, strict=True):
            assert ran.test_outputs is not None, f"{ran.name} has not run."
            cell.outputs = ran.test_outputs
        running.keep(self.parent.path, notebook, self.test_outputs)
