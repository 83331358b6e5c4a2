import pytest
from numpy.testing import assert_allclose

from stabkit import RBF, Linear, NumericalWarning, leave_one_out
from tests.oracles.refits import refit


def test_a_leverage_too_near_1_to_resolve_warns():
    with pytest.warns(NumericalWarning, match="position 0.*leverage"):
        leave_one_out([1, 1e-17], [0, 1], Linear())


def test_a_warning_says_when_only_the_norm_is_doubtful():
    X, y, kernel = [[0], [1e-7], [1]], [0, 1, 2], RBF(1.0)
    with pytest.warns(NumericalWarning, match="but no prediction or residual"):
        loo = leave_one_out(X, y, kernel, ridge=1e-8)
    assert_allclose(loo.residuals, refit(X, y, kernel, 1e-8).residuals, rtol=1e-6)
