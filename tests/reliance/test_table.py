import io

import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

from stabkit import LinearClass, NumericalWarning, reliance_table
from tests.oracles.all_pairs import load, sample

LABELS = ["<b>cost</b>", r"$\oops$ & tax", "_hidden"]


def drawn(table):
    ax = Figure().subplots()
    assert table.plot(ax) is ax
    ax.figure.savefig(io.BytesIO(), format="png")
    return ax


def test_labels_stay_text():
    X, y = sample()
    table = reliance_table(LinearClass(), pd.DataFrame(X, columns=LABELS), y, epsilon=1)
    assert list(table) == LABELS
    assert all(label in repr(table) for label in LABELS)
    page = table._repr_html_()
    assert "&lt;b&gt;cost" in page
    assert r"<span>$</span>\oops<span>$</span> &amp; tax" in page
    assert [tick.get_text() for tick in drawn(table).get_yticklabels()] == LABELS


def test_a_gap_shows_both_value_and_bound():
    case, (model_class, X, y, group) = load("gap-1")
    table = reliance_table(model_class, X, y, {"x": group}, max_loss=case["max_loss"])
    assert "lower=0.91039, upper=1.0943 (bound 1.1179)" in repr(table["x"])
    for text in (repr(table), table._repr_html_()):
        assert "1.094 (bound 1.118)" in text
    _, attained, proved = drawn(table).lines
    assert attained.get_xdata() == pytest.approx([case["lower"], case["upper"]])
    assert proved.get_xdata() == pytest.approx([case["upper"], case["search_upper"]])


def test_an_infinite_end_is_an_arrow():
    X, y = sample()
    with pytest.warns(NumericalWarning):
        table = reliance_table(LinearClass(), X[:, [0, 0, 1]], y, epsilon=1)
    assert [line.split()[-1] for line in repr(table).splitlines()[2:4]] == ["inf"] * 2
    assert table._repr_html_().count("<td>inf</td>") == 2
    assert "upper=inf," in repr(table[0]) and "bound" not in repr(table)
    ax = table.plot()
    pyplot.close(ax.figure)
    assert [line.get_marker() for line in ax.lines].count(">") == 2
    assert "no finite bound" in [text.get_text() for text in ax.get_legend().texts]
