"""A spline basis that sums to 1 is collinear, and the warning's cure must work."""

import numpy as np
import pandas as pd
import pytest
from patsy import dmatrix
from sklearn.preprocessing import SplineTransformer

from stabkit import LinearClass, NumericalWarning, reliance_table

RAW = pd.DataFrame(np.random.default_rng(0).random((300, 3)), columns=["a", "ab", "e"])
Y, RAW = np.sin(4 * RAW["a"]) + RAW["ab"] + RAW["e"], RAW[["a", "ab"]]
BASES = [
    dmatrix("cr(a, df=5) + cr(ab, df=5) - 1", RAW, return_type="dataframe"),
    SplineTransformer().set_output(transform="pandas").fit_transform(RAW),
]


@pytest.mark.parametrize("X", BASES, ids=["patsy", "scikit-learn"])
def test_the_warning_is_brief_and_its_groups_can_be_pasted(X):
    with pytest.warns(NumericalWarning, match=f"{X.shape[1]} in all") as caught:
        reliance_table(LinearClass(), X, Y, epsilon=0.01)
    message = str(caught[0].message)
    assert sum(name in message for name in X) == 3
    groups = eval(message.split("groups=")[1].removesuffix("."), {"X": X})
    found = reliance_table(LinearClass(), X, Y, groups, epsilon=0.01)
    # Without one column of each basis, the same models have no collinear columns.
    fewer = {label: names[1:] for label, names in groups.items()}
    X = X.drop(columns=[names[0] for names in groups.values()])
    expected = reliance_table(LinearClass(), X, Y, fewer, epsilon=0.01)
    assert len(found) == 2
    assert found.to_frame().to_numpy() == pytest.approx(expected.to_frame().to_numpy())
