"""Runs inside a student's kernel, and notes calls to stabkit's solvers.

It watches which code runs, not which names are used, so no import or alias hides a
call. It records rather than raises, so no `except` hides one either.
"""

import math
import numbers
import sys
import threading
from types import FrameType

from IPython import get_ipython
from IPython.core.interactiveshell import ExecutionResult

# Students may evaluate a kernel and draw. The rest of stabkit counts as a solver.
ALLOWED = (
    "stabkit.kernels",
    "stabkit.notebook",
    "stabkit._data",
    "stabkit._numerics.linalg",
)
calls: list[str] = []
results: list[float] = []

# A stray exit() would stop the kernel during the next cell, which would get the blame.
get_ipython().ask_exit = lambda: None
# `!command` and `%pip` would ask for a terminal, which the sandbox does not give.
get_ipython().system = get_ipython().system_raw


def note_call(frame: FrameType, event: str, _argument: object) -> None:
    if event != "call" or calls:
        return
    module = str(frame.f_globals.get("__name__"))
    if module.startswith("stabkit.") and not module.startswith(ALLOWED):
        # Importing stabkit runs module and class bodies, and what those call.
        caller: FrameType | None = frame
        while caller and caller.f_code.co_name != "_find_and_load":
            caller = caller.f_back
        if caller is None:
            calls.append(frame.f_code.co_name)


def note_result(result: ExecutionResult) -> None:
    """Keep the number that a cell ends with. One that is not finite counts as 0."""
    value = result.result
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        results.append(float(value) if math.isfinite(value) else 0.0)


get_ipython().events.register("post_run_cell", note_result)


def start() -> None:
    calls.clear()
    results.clear()
    threading.setprofile(note_call)
    sys.setprofile(note_call)


def stop() -> tuple[str | None, float | None]:
    """The first solver called since the start, and the number that the check gave."""
    sys.setprofile(None)
    threading.setprofile(None)
    return next(iter(calls), None), next(iter(results), None)
