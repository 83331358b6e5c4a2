import numpy as np
import pytest
from matplotlib.figure import Figure

from stabkit.notebook.plots import plot_reliances


@pytest.mark.parametrize("bound", [np.nan, np.inf])
@pytest.mark.parametrize(
    ("least", "most", "scale", "labels"),
    [
        (0.9, 20, "linear", []),
        (0.0, 20, "linear", []),
        (0.9, 60, "log", ["1", "2", "5", "10", "20", "50"]),
        (0.9, 20_000, "log", ["1", "10", "100", "1,000", "10,000"]),
        (0.0, 60, "symlog", ["0", "1", "2", "5", "10", "20", "50"]),
        (1e-17, 2_000, "symlog", ["0", "1", "10", "100", "1,000"]),
    ],
)
def test_unequal_reliances_get_a_log_axis(least, most, scale, labels, bound):
    values = np.array([[5, most], [1, 1.1]])
    bounds = np.array([[np.nan, np.nan], [np.nan, bound]])
    intervals = {"95%": np.array([[4, most], [least, 1.2]])}
    ax = plot_reliances(["a", "b"], values, bounds, [], intervals, Figure().subplots())
    assert ax.get_xscale() == scale
    assert ("log scale" in ax.get_xlabel()) == (scale != "linear")
    assert set(labels) <= {label.get_text() for label in ax.get_xticklabels()}
    drawn, (left, right) = np.hstack([x.get_xdata() for x in ax.lines]), ax.get_xlim()
    assert left < least == drawn.min() and drawn.max() < right
    assert (drawn.max() > most) == np.isinf(bound)
