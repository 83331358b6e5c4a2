"""A Jupyter kernel that outlasts endless loops and crashes in the code it runs."""

import ast
import os
import queue
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager
from jupyter_client.provisioning.local_provisioner import LocalProvisioner

MEMORY_LIMIT = 2 * 2**30
PATIENCE = 120  # seconds for our own code, however busy the machine
GRACE = 2  # seconds for an interrupted cell to stop

WATCH = "__import__('sys').modules['coursework_watch']"
LOAD_WATCH = f"""
{WATCH} = __import__('types').ModuleType('coursework_watch')
exec({Path(__file__).with_name("watch.py").read_text()!r}, vars({WATCH}))
"""


@dataclass(frozen=True)
class Outcome:
    status: str  # "ok", "error", "timed out", "crashed" or "used stabkit"
    detail: str = ""
    value: object = None


class Kernel:
    """Runs cells in `folder`/work, allowing each `timeout` seconds."""

    def __init__(self, folder: Path, timeout: float) -> None:
        self.folder, self.timeout = folder, timeout
        self.history: list[str] = []
        self.running = False

    def start(self) -> None:
        self.manager = KernelManager(
            # With no folders to search, "python3" is this very interpreter.
            kernel_spec_manager=KernelSpecManager(kernel_dirs=[]),
            transport="ipc",
            connection_file=str(self.folder / "kernel.json"),
        )
        self.running = True
        self.manager.start_kernel(
            cwd=self.folder / "work",
            env=os.environ | {"IPYTHONDIR": str(self.folder / "ipython")},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        self.client = self.manager.client()
        self.client.start_channels(hb=False)
        self.client.wait_for_ready(PATIENCE)
        assert isinstance(self.manager.provisioner, LocalProvisioner)
        self.process = psutil.Process(self.manager.provisioner.pid)
        self.require(LOAD_WATCH)
        for code in self.history:
            self.execute(code, PATIENCE)
            if not self.running:
                raise RuntimeError(
                    "the cells that ran before a crash did not run again"
                )

    def close(self) -> None:
        if self.running:
            self.client.stop_channels()
            self.manager.shutdown_kernel(now=True)
            self.running = False

    def run(self, code: str) -> Outcome:
        """Run a cell. A kernel that was lost is first brought back to where it was."""
        if not self.running:
            self.start()
        outcome = self.execute(code, self.timeout)
        if outcome.status in ("ok", "error"):
            self.history.append(code)
        return outcome

    def check(self, setup: str, code: str) -> Outcome:
        """Run `setup`, and then a check during which stabkit's solvers are barred."""
        if not self.running:
            self.start()
        self.require(setup)
        self.require(f"{WATCH}.start()")
        outcome = self.execute(code, self.timeout, f"{WATCH}.final_number()")
        if not self.running:
            return outcome
        if solver := self.require("", expression=f"{WATCH}.stop()"):
            return Outcome("used stabkit", f"called {solver}")
        return outcome

    def require(self, code: str, expression: str = "None") -> object:
        """Run code that is not the student's. If it fails, no mark can be trusted."""
        outcome = self.execute(code, PATIENCE, expression)
        if outcome.status != "ok":
            raise RuntimeError(f"the set-up code failed: {outcome.detail}")
        return outcome.value

    def execute(self, code: str, seconds: float, expression: str = "None") -> Outcome:
        request = self.client.execute(
            code,
            store_history=False,
            user_expressions={"value": expression},
            allow_stdin=False,
            stop_on_error=False,
        )
        outcome = self.wait(request, seconds)
        if outcome.status == "timed out":
            # An interrupt keeps what the cell has defined so far.
            self.manager.interrupt_kernel()
            if self.wait(request, GRACE).status not in ("ok", "error"):
                self.close()
        elif outcome.status == "crashed":
            self.close()
        return outcome

    def wait(self, request: str, seconds: float) -> Outcome:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            with suppress(queue.Empty):
                reply = self.client.get_shell_msg(timeout=0.1)
                if reply["parent_header"].get("msg_id") == request:
                    return read_reply(reply["content"])
            if not self.manager.is_alive():
                return Outcome("crashed", "the kernel died")
            with suppress(psutil.NoSuchProcess):
                if self.process.memory_info().rss > MEMORY_LIMIT:
                    return Outcome("crashed", f"used over {MEMORY_LIMIT / 2**30:g} GiB")
        return Outcome("timed out", f"still running after {seconds:g} s")


def read_reply(content: dict[str, Any]) -> Outcome:
    if content["status"] == "ok":
        content = content["user_expressions"]["value"]
    if content["status"] == "ok":
        return Outcome("ok", value=ast.literal_eval(content["data"]["text/plain"]))
    message = " ".join(content.get("evalue", "").split())[:200]
    return Outcome("error", f"{content.get('ename')}: {message}".removesuffix(": "))
