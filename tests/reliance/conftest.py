import pandas as pd
import pytest

from tests.oracles.all_pairs import sample


@pytest.fixture
def labelled_sample():
    X, y = sample()
    return pd.DataFrame(X, columns=list("abc"), index=range(100, 100 + len(X))), y
