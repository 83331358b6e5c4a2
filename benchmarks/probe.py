"""Measurements taken inside a chapter's kernel, once its cells have run."""

import re
import statistics
import time
from collections.abc import Iterable
from pathlib import Path

from stabkit.notebook.figures import Picture


def measure(outputs: Iterable[object]) -> tuple[float, float, float]:
    """Seconds spent here, the kernel's peak MiB, and its slowest slider's redraw."""
    began = time.perf_counter()
    # Not getrusage, whose peak a process inherits from its parent.
    status = Path("/proc/self/status").read_text()
    peak = int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) / 1024
    medians = []
    for output in outputs:
        if isinstance(output, Picture) and output.sliders:
            for control in output.widget.children[:-1]:
                times = []
                for index in [0, len(control.options) - 1] * 3:
                    if index != control.index:
                        start = time.perf_counter()
                        control.index = index
                        times.append(time.perf_counter() - start)
                medians.append(statistics.median(times))
    return time.perf_counter() - began, peak, max(medians)
