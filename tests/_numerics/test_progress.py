import sys

import numpy as np
import pytest

import stabkit as sk
from stabkit._numerics import progress
from tests.oracles.all_pairs import sample, span

X, Y = sample()


@pytest.mark.parametrize(
    ("work", "unit"),
    [
        (lambda: span(sk.KernelClass(sk.Laplace(1), X[:3], 1, 0), X, Y), "pairs"),
        (lambda: span(sk.KernelClass(sk.RBF(1), X[:3], 1, 0), X, Y), "rows"),
        (lambda: sk.model_reliance(lambda X: X[:, 0], X, Y, 0), "pairs"),
        (
            lambda: sk.model_reliance(lambda X: X[:, 0], X, Y, 0, permutations=2),
            "permutations",
        ),
        (lambda: sk.reliance_table(sk.LinearClass(), X, Y, epsilon=1), "groups"),
    ],
)
@pytest.mark.parametrize("terminal", [False, True])
def test_only_long_work_at_a_terminal_shows_its_progress(
    work, unit, terminal, monkeypatch, capsys
):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    for patience, shown in (np.inf, False), (0, terminal):
        monkeypatch.setattr(progress, "PATIENCE", patience)
        work()
        printed = capsys.readouterr().err
        assert unit in printed if shown else not printed
