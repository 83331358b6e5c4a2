import pandas as pd
import pytest

from tests.oracles.all_pairs import sample


def pytest_collection_modifyitems(items):
    # These check the arithmetic under any loss limit, however loose.
    loose = pytest.mark.filterwarnings("ignore:A constant model")
    for item in items:
        if item.path.parent.name == "reliance" and item.path.stem != "test_truth":
            item.add_marker(loose)


@pytest.fixture
def labelled_sample():
    X, y = sample()
    return pd.DataFrame(X, columns=list("abc"), index=range(100, 100 + len(X))), y
