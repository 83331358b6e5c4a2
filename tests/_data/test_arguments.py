import numpy as np
import pytest

import stabkit as sk
from stabkit._data.arguments import as_count, as_number
from tests.oracles.all_pairs import ends, sample, span


def test_numbers_and_counts():
    assert (as_number(np.float32(0.5), "r"), as_count(1e3, "n")) == (0.5, 1000)
    for value in "1", True, None:
        with pytest.raises(TypeError, match="r must be a number"):
            as_number(value, "r")
    with pytest.raises(ValueError, match="whole number"):
        as_count(1.5, "n")


def test_infinity_lifts_every_size_limit():
    (X, y), kernel = sample(), sk.Laplace(1.0)
    fit = sk.fit_kernel(X, y, kernel, ridge=1, max_rows=np.inf)
    assert fit.norm == sk.fit_kernel(X, y, kernel, ridge=1).norm
    lifted = sk.model_reliance(fit, X, y, 0, max_pairs=np.inf)
    assert lifted == sk.model_reliance(fit, X, y, 0)
    model_class = sk.KernelClass(kernel, X[:3], 1, 0, max_centres=np.inf)
    lifted = sk.model_class_reliance(
        model_class, X, y, 0, epsilon=0.3, max_pairs=np.inf
    )
    assert ends(lifted) == span(model_class, X, y)
    with pytest.raises(ValueError, match="max_pairs must be a finite"):
        sk.model_reliance(fit, X, y, 0, max_pairs=np.nan)
