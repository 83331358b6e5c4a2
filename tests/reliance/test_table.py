import io
import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

from stabkit import LinearClass, NumericalWarning, rashomon_set, reliance_table
from tests.oracles.all_pairs import each_class, load, sample
from tests.oracles.switches import WAYS, reliance, way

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
        assert "1.094 (bound 1.118)" in text and "rashomon_set closes" in text
    assert table.to_frame().upper["x"] == pytest.approx(case["search_upper"])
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


def curved(X):
    return np.sin(X[:, 0]) / 5 + X[:, 2] / 5 + 1


@pytest.mark.parametrize(
    "model_class", each_class()[::2], ids=lambda c: type(c).__name__
)
@pytest.mark.parametrize("reference", [None, curved])
@pytest.mark.parametrize("name", WAYS)
def test_the_frame_holds_the_reference_s_own_reliance(model_class, reference, name):
    (X, y), (w, options) = sample(), way(name, 30)
    limit = {"epsilon": 1, "reference": reference}
    good = rashomon_set(model_class, X, y, sample_weight=w, **limit)
    tables = [good.table(**options)]
    if name == "plain":
        tables.append(reliance_table(model_class, X, y, **limit))
    predict = reference or good.best_model.predict
    expected = [reliance(predict, X, y, [j], w, **options) for j in range(3)]
    for table in tables:
        frame = table.to_frame()
        assert list(frame) == ["reference", "lower", "upper"]
        assert list(frame.reference) == pytest.approx(expected)
        assert list(frame.upper) == [result.upper.bound for result in table.values()]


def test_the_source_s_table_measures_its_reference_only_when_asked():
    (X, y), rows = sample(), []
    table = reliance_table(
        LinearClass(),
        X,
        y,
        epsilon=1,
        reference=lambda X: rows.append(len(X)) or curved(X),
    )
    assert rows == [30]
    copied = pickle.loads(pickle.dumps(table))
    assert copied.to_frame().equals(table.to_frame())
    assert table.to_frame().reference[1] == 1


@pytest.mark.filterwarnings("ignore:.* worse than the mean of y")
@pytest.mark.filterwarnings("ignore:A constant model")
def test_a_reference_with_too_many_pairs_is_estimated():
    X, y = sample(n=200)
    options = {"epsilon": 1, "reference": curved}
    exact = rashomon_set(LinearClass(), X, y, **options).table().to_frame()
    good = rashomon_set(LinearClass(), X, y, max_pairs=99, **options)
    table = good.table()
    assert "reference column is estimated" in repr(good.table())
    assert list(table.to_frame().reference) == pytest.approx(exact.reference, abs=0.01)


def test_the_reference_and_the_intervals_are_shown_and_drawn():
    good = rashomon_set(LinearClass(), *sample(), tolerance=0.1)
    table = good.table({("a", 1): 0, "b": [1, 2]}, resamples=20, level=0.9, rng=0)
    frame = table.to_frame()
    assert list(frame.index) == [("a", 1), "b"]
    row = frame.iloc[1]
    for text in repr(table), table._repr_html_():
        assert "90% interval" in text and f"{row.reference:.4g}" in text
        assert f"{row.ci_lower:.4g} to {row.ci_upper:.4g}" in text
    *_, reference, _, interval = drawn(table).lines
    assert list(reference.get_xdata()) == list(frame.reference)
    assert list(interval.get_xdata()) == [row.ci_lower, row.ci_upper]
