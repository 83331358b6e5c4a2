"""nbgrader's `Execute`, made to outlast loops and crashes, and to notice stabkit."""

import ast
import os
import signal
import subprocess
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
from traitlets import Float

from tools.coursework.sets import cell_name, is_check, points

TIMEOUT = 30
MEMORY_LIMIT = 2 * 2**30
PATIENCE = 120  # seconds for our own code, however busy the machine
GRACE = 2  # seconds for an interrupted cell to stop
MOST_OUTPUTS, MOST_TEXT = 100, 10_000  # A loop that prints must not fill the disk.
SHOWN = "text/plain", "image/png", "image/jpeg"  # HTML would run in Formgrader.

# nbgrader gives nothing for a check that ends in an error, so we add errors of our own.
TIMED_OUT, CRASHED = "timed out", "crashed"
USED_STABKIT, NOT_MARKED = "used stabkit", "not marked"

WATCH = "__import__('sys').modules['coursework_watch']"
LOAD_WATCH = f"""
{WATCH} = __import__('types').ModuleType('coursework_watch')
exec({Path(__file__).with_name("watch.py").read_text()!r}, vars({WATCH}))
"""


class SetUpError(RuntimeError):
    """Code that is not the student's has failed, so no mark can be trusted."""


def error(name: str, message: str) -> NotebookNode:
    output: NotebookNode = new_output(
        "error", ename=name, evalue=message, traceback=[f"{name}: {message}"]
    )
    return output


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
    seconds = Float(TIMEOUT, help="The time allowed for each cell.").tag(config=True)

    def preprocess(self, nb: NotebookNode, resources: Any) -> tuple[NotebookNode, Any]:
        """Run the notebook. If a cell takes the kernel down, start again without it."""
        self.timeout = None  # `guard` keeps the time.
        self.raise_on_iopub_timeout = self.record_timing = False
        self.shutdown_kernel, self.shell_timeout_interval = "immediate", 1
        self.setup = "".join(c.source for c in nb.cells if cell_name(c) == "setup")
        self.settled: set[int] = set()
        while True:
            with TemporaryDirectory() as self.runtime, suppress(DeadKernelError):
                super().preprocess(nb, resources)
                return nb, resources

    def create_kernel_manager(self) -> AsyncKernelManager:
        return AsyncKernelManager(
            # With no folders to search, "python3" is this very interpreter.
            kernel_spec_manager=KernelSpecManager(kernel_dirs=[]),
            transport="ipc",
            connection_file=f"{self.runtime}/kernel.json",
        )

    def start_new_kernel(self, **_options: Any) -> None:
        super().start_new_kernel(
            env=os.environ | {"IPYTHONDIR": self.runtime},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )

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
        arguments = self.km.provisioner.pid, seconds, done, errors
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
            self.ask(LOAD_WATCH)
        if cell.cell_type != "code" or index in self.settled:
            return
        errors: list[NotebookNode] = []
        try:
            if is_check(cell):
                self.settled.add(index)
                self.check(cell, index, errors)
            else:
                with self.guarded(self.seconds, errors):
                    self.execute_cell(cell, index)
        except SetUpError as failure:
            errors.append(error(NOT_MARKED, f"the set-up code failed: {failure}"))
        except DeadKernelError:
            self.settled.add(index)
            errors = errors or [error(CRASHED, "the kernel died")]
            raise
        finally:
            cell.outputs += errors

    def check(self, cell: NotebookNode, index: int, errors: list[NotebookNode]) -> None:
        # Run again each time, in case the student has reused one of its names.
        self.ask(self.setup)
        self.ask(f"{WATCH}.start()")
        with self.guarded(self.seconds, errors):
            self.execute_cell(cell, index)
        cell.outputs = [o for o in cell.outputs if o.output_type != "execute_result"]
        solver, number = self.ask("", f"{WATCH}.stop()")
        if solver:
            errors.append(error(USED_STABKIT, f"called {solver}"))
        elif number is not None and not errors:
            # nbgrader reads part marks from text, and takes np.float64(0.5) as full.
            earned = {"text/plain": repr(min(max(number, 0.0), points(cell)))}
            cell.outputs.append(new_output("execute_result", earned))
