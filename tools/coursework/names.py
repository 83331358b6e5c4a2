"""Runs inside a student's kernel, and keeps the student's names from our cells.

A student may write `range = hi - lo`. While one of our cells runs, every built-in name,
and every name that our cells have given, has its proper value again.
"""

import builtins
from types import ModuleType

from IPython import get_ipython

shell = get_ipython()
notebook: ModuleType = shell.user_module
given: dict[str, object] = {}  # by our cells
own: dict[str, object] = {}  # by the student, beyond what the set asks for
MISSING = object()


def enter(asked_for: list[str], apart: bool) -> None:
    """Make ready for our cell. With `apart`, the student's functions see no change."""
    for name in asked_for:
        given.pop(name, None)
    ours = shell.user_ns_hidden | given
    own.clear()
    for name, value in vars(notebook).items():
        if name not in asked_for and ours.get(name, MISSING) is not value:
            own[name] = value
    if apart:
        shell.user_module = ModuleType("__main__")
        shell.user_ns = vars(shell.user_module)
        shell.user_ns.update(vars(notebook))
    for name in own.keys() & vars(builtins).keys():
        del shell.user_ns[name]
    shell.user_ns.update(given)


def leave(assigned: list[str], keep: bool) -> bool:
    """Give the student's values back, and say whether any had been displaced.

    With `keep`, the names that our cell has `assigned` stay as it left them.
    """
    given.update({n: shell.user_ns[n] for n in assigned if n in shell.user_ns})
    shell.user_module, shell.user_ns = notebook, vars(notebook)
    displaced = {
        name: value
        for name, value in own.items()
        if vars(notebook).get(name, MISSING) is not value
        and not (keep and name in assigned)
    }
    vars(notebook).update(displaced)
    return bool(displaced)
