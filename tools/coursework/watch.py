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

# Students may evaluate a kernel and draw. The rest of stabkit counts as a solver.
ALLOWED = (
    "stabkit.kernels",
    "stabkit.notebook",
    "stabkit._data",
    "stabkit._numerics.distances",
    "stabkit._numerics.linalg",
)
calls: list[str] = []

# A stray exit() would stop the kernel during the next cell, which would get the blame.
get_ipython().ask_exit = lambda: None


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


def start() -> None:
    calls.clear()
    threading.setprofile(note_call)
    sys.setprofile(note_call)


def stop() -> str | None:
    """The solver that was called since the start, if any."""
    sys.setprofile(None)
    threading.setprofile(None)
    return calls[0] if calls else None


def final_number() -> float | None:
    """The number that the cell ended with, if any. One that is not finite is 0."""
    value = get_ipython().last_execution_result.result
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        return None
    return float(value) if math.isfinite(value) else 0.0
