import pytest
from numpy.testing import assert_allclose
from scipy.linalg.lapack import dpstrf

import stabkit as sk
from stabkit import RBF, NumericalWarning, tune
from stabkit._numerics.linalg import pivoted_cholesky
from tests.oracles.all_pairs import wavy

X, Y = wavy(300)


def test_the_centres_are_rows_that_represent_the_fit():
    tuned = tune(X, Y, RBF(1.0), [0.1])
    model_class = tuned.model_class(centres=60)
    assert (model_class.dictionary[:, None] == X).all(axis=2).sum() == 60
    # Raises if no model in the class is as good as the fit.
    good = sk.rashomon_set(model_class, X, Y, tolerance=0, reference=tuned.fit)
    assert good.least_loss < good.max_loss


def test_with_nothing_to_fit_the_pivots_are_lapack_s():
    K = RBF(1.0)(X, X)
    pivots, R = pivoted_cholesky(K.__getitem__, K.diagonal(), 0.0, 40)
    assert list(pivots) == list(dpstrf(K)[1][:40] - 1)
    assert_allclose(R.T @ R[:, pivots], K[:, pivots], atol=1e-12)


def test_too_few_centres_warn():
    with pytest.warns(NumericalWarning, match="10 centres cannot represent the fit"):
        tune(X, Y, RBF(0.5), [0.1]).model_class(centres=10)


def test_centres_that_would_add_only_rounding_are_left_out():
    assert len(tune(X, Y, sk.Polynomial(2), [0.1]).model_class().dictionary) == 6
