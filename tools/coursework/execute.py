"""nbgrader's `Execute`, confined, and made to outlast loops and crashes."""

import ast
import functools
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode
from nbformat.v4 import new_output
from nbgrader import preprocessors
from nbgrader.utils import determine_grade, is_locked
from traitlets import Bool, Float

from tools.coursework import sandbox
from tools.coursework.sets import (
    CourseworkError,
    assigned,
    cell_name,
    copy_data,
    is_check,
    points,
)

MEMORY_LIMIT = 2 * 2**30
PATIENCE = 120  # seconds for our own code, however busy the machine
GRACE = 2  # seconds for an interrupted cell to stop
MOST_OUTPUTS, MOST_TEXT = 100, 10_000  # A loop that prints must not fill the disk.
SHOWN = "text/plain", "image/png", "image/jpeg"  # HTML would run in Formgrader.

# nbgrader gives nothing for a check that ends in an error, so we add errors of our own.
TIMED_OUT, CRASHED = "timed out", "crashed"
USED_STABKIT, NOT_MARKED = "used stabkit", "not marked"
OUR_ERRORS = TIMED_OUT, CRASHED, USED_STABKIT, NOT_MARKED

# The rest of the lecturer's environment may hold passwords.
VARIABLES = "PATH", "LANG", "LD_LIBRARY_PATH", "OPENBLAS_NUM_THREADS"
WATCH, NAMES = "__import__('coursework_watch')", "__import__('coursework_names')"


class SetUpError(RuntimeError):
    """Code that is not the student's has failed, so no mark can be trusted."""


def error(name: str, message: str) -> NotebookNode:
    output: NotebookNode = new_output(
        "error", ename=name, evalue=message, traceback=[f"{name}: {message}"]
    )
    return output


@functools.cache
def require_sandbox() -> None:
    """Stop, unless a confined Python starts, and is refused a file outside."""
    with TemporaryDirectory() as folder, TemporaryDirectory() as outside:
        code = "import os; os.listdir(input())"
        command = [*sandbox.PREFIX, sys.executable, "-c", code]
        trial = subprocess.run(
            command, cwd=folder, input=outside, capture_output=True, text=True
        )
    if not trial.stderr.endswith(f"{outside!r}\n"):
        reason = trial.stderr.strip().rpartition("\n")[2] or "a trial was not confined"
        raise CourseworkError(
            f"This machine cannot confine students' code ({reason}). Mark on Linux "
            "with Landlock. Or add SANDBOX=no, which lets the code do all that you "
            "can, so use it only on a disposable machine."
        )


def guard(
    pid: int, seconds: float, done: threading.Event, errors: list[NotebookNode]
) -> None:
    """Stop the kernel's code if it takes too much time or memory, and say which."""
    deadline = time.monotonic() + seconds
    with suppress(psutil.NoSuchProcess):
        kernel = psutil.Process(pid)
        while not done.wait(0.05):
            if kernel.memory_info().rss > MEMORY_LIMIT:
                errors.append(error(CRASHED, f"used over {MEMORY_LIMIT / 2**30:g} GiB"))
                break
            if time.monotonic() > deadline + GRACE and errors:
                break
            if time.monotonic() > deadline and not errors:
                errors.append(error(TIMED_OUT, f"still running after {seconds:g} s"))
                # An interrupt keeps what the cell has defined so far.
                kernel.send_signal(signal.SIGINT)
        else:
            return
        kernel.kill()


class Execute(preprocessors.Execute):  # type: ignore[misc]
    seconds = Float(30, help="The time allowed for each cell.").tag(config=True)
    confined = Bool(True, help="Whether to use the sandbox.").tag(config=True)

    def preprocess(self, nb: NotebookNode, resources: Any) -> tuple[NotebookNode, Any]:
        """Run the notebook. If a cell takes the kernel down, start again without it."""
        if self.confined:
            require_sandbox()
        self.timeout = None  # `guard` keeps the time.
        self.raise_on_iopub_timeout = self.record_timing = False
        self.shutdown_kernel, self.shell_timeout_interval = "immediate", 1
        self.setup = "".join(c.source for c in nb.cells if cell_name(c) == "setup")
        self.settled: set[int] = set()
        data = resources["metadata"]["path"]
        while True:
            with self.own_folder(data and Path(data)), suppress(DeadKernelError):
                super().preprocess(nb, {})
                return nb, resources

    @contextmanager
    def own_folder(self, data: Path | None) -> Iterator[None]:
        """A folder with the set's data. The notebook, with its checks, is not there."""
        with TemporaryDirectory(ignore_cleanup_errors=True) as name:
            self.folder = Path(name).resolve()
            copy_data(data, self.folder)
            for module in "watch.py", "names.py":
                ours = Path(__file__).with_name(module)
                shutil.copyfile(ours, self.folder / f"coursework_{module}")
            # Python could not find the package without listing the lecturer's clone.
            (self.folder / "stabkit").symlink_to(sandbox.PACKAGE)
            yield
            with suppress(OSError):  # A kernel that crashed may have left children.
                os.killpg(self.pid, signal.SIGKILL)

    def create_kernel_manager(self) -> AsyncKernelManager:
        manager = AsyncKernelManager(
            # With no folders to search, "python3" is this very interpreter.
            kernel_spec_manager=KernelSpecManager(kernel_dirs=[]),
            transport="ipc",
            connection_file=f"{self.folder}/.kernel.json",
        )
        if self.confined and (spec := manager.kernel_spec):
            spec.argv = [*sandbox.PREFIX, sys.executable, *spec.argv[1:]]
        return manager

    def start_new_kernel(self, **_options: Any) -> None:
        variables = {name: os.environ[name] for name in VARIABLES if name in os.environ}
        variables |= dict.fromkeys(["HOME", "TMPDIR"], str(self.folder))
        super().start_new_kernel(
            cwd=self.folder,
            env=variables | {"NBGRADER_EXECUTION": "autograde"},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        self.pid = self.km.provisioner.pid

    def output(self, outputs: list[NotebookNode], message: Any, *rest: Any) -> Any:
        if message["msg_type"] == "stream":
            # nbgrader would take a harmless warning on stderr for a failed check.
            text = message["content"]["text"][:MOST_TEXT]
            message["content"] = {"name": "stdout", "text": text}
        if data := message["content"].get("data"):
            message["content"]["data"] = {k: data[k] for k in SHOWN if k in data}
        if len(outputs) < MOST_OUTPUTS:
            return super().output(outputs, message, *rest)

    @contextmanager
    def guarded(self, seconds: float, errors: list[NotebookNode]) -> Iterator[None]:
        done = threading.Event()
        arguments = self.pid, seconds, done, errors
        thread = threading.Thread(target=guard, args=arguments)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def ask(self, code: str, expression: str = "None") -> Any:
        """Run our own code in the kernel, and return the value of `expression`."""
        with self.guarded(PATIENCE, []):
            request = self.kc.execute(
                code,
                store_history=False,
                stop_on_error=False,
                user_expressions={"value": expression},
            )
            reply = self.wait_for_reply(request)["content"]
        if reply["status"] == "ok":
            reply = reply["user_expressions"]["value"]
        if reply["status"] != "ok":
            raise SetUpError(f"{reply.get('ename')}: {reply.get('evalue')}")
        return ast.literal_eval(reply["data"]["text/plain"])

    def preprocess_cell(self, cell: NotebookNode, resources: Any, index: int) -> None:
        if index == 0:
            self.ask(f"{WATCH}, {NAMES};")
        if cell.cell_type != "code" or index in self.settled:
            return
        try:
            if is_check(cell):
                self.settled.add(index)
                self.check(cell, index)
            elif is_locked(cell):
                with self.our_names(cell, apart=False):
                    self.run_cell(cell, index)
            else:
                self.run_cell(cell, index)
        except SetUpError as failure:
            cell.outputs.append(error(NOT_MARKED, f"the set-up code failed: {failure}"))
        except DeadKernelError:
            self.settled.add(index)
            if not any(output.get("ename") in OUR_ERRORS for output in cell.outputs):
                cell.outputs.append(error(CRASHED, "the kernel died"))
            raise

    def run_cell(self, cell: NotebookNode, index: int) -> None:
        errors: list[NotebookNode] = []
        try:
            with self.guarded(self.seconds, errors):
                self.execute_cell(cell, index)
        finally:
            cell.outputs += errors

    @contextmanager
    def our_names(self, cell: NotebookNode, apart: bool) -> Iterator[None]:
        self.ask(f"{NAMES}.enter({self.nb.metadata.get('asked_for', [])}, {apart})")
        yield
        leave = f"{NAMES}.leave({assigned(cell.source)}, keep={not is_check(cell)})"
        self.displaced = self.ask("", leave)

    def check(self, cell: NotebookNode, index: int) -> None:
        earned = self.attempt(cell, index, apart=False)
        # Perhaps the student's function needs a name that the check has displaced.
        if self.displaced and earned < points(cell):
            first = cell.outputs
            if self.attempt(cell, index, apart=True) < earned:
                cell.outputs = first

    def attempt(self, cell: NotebookNode, index: int, apart: bool) -> float:
        with self.our_names(cell, apart):
            # Run again each time, in case the student has changed its data in place.
            self.ask(self.setup)
            self.ask(f"{WATCH}.start()")
            self.run_cell(cell, index)
            solver, number = self.ask("", f"{WATCH}.stop()")
        cell.outputs = [o for o in cell.outputs if o.output_type != "execute_result"]
        if solver:
            cell.outputs.append(error(USED_STABKIT, f"called {solver}"))
        elif number is not None:
            # nbgrader reads part marks from text, and takes np.float64(0.5) as full.
            earned = {"text/plain": repr(min(max(number, 0.0), points(cell)))}
            cell.outputs.append(new_output("execute_result", earned))
        return float(determine_grade(cell)[0] or 0)
