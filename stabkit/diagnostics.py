"""How stabkit says that an answer is doubtful, or that a job is too large."""

import inspect
import warnings


class NumericalWarning(UserWarning):
    """An answer was returned, but rounding or degenerate data makes it doubtful.

    The message names the cause and the cure. Chapter 1 shows the commonest case.

    Examples
    --------
    To stop at a doubtful answer, turn the warning into an error:

    >>> import warnings
    >>> from stabkit import RBF, NumericalWarning, fit_kernel
    >>> with warnings.catch_warnings(action="error", category=NumericalWarning):
    ...     try:
    ...         fit_kernel([[0.0], [1e-7], [1.0]], [0, 1, 2], RBF(1.0))
    ...     except NumericalWarning as warning:
    ...         print("ridge" in str(warning))
    True
    """


def warn(message: str) -> None:
    """Issue a `NumericalWarning` that points at the caller's line, not at ours."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("stabkit."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, NumericalWarning, stacklevel=level)
