import numpy as np
import pytest
from numpy.testing import assert_allclose

import stabkit as sk
from stabkit import LinearClass, NumericalWarning, rashomon_set
from stabkit.reliance._engine import warm
from tests.oracles.all_pairs import each_class, sample, wavy
from tests.oracles.switches import way

X, Y = sample(n=60)
# At this level, two resamples' interval runs from the least bound to the greatest.
TWO = {"resamples": 2, "level": 1e-6, "rng": 0}
CLASSES = pytest.mark.parametrize(
    "model_class", each_class(), ids=lambda c: type(c).__name__
)


def interval(table):
    return table.to_frame()[["ci_lower", "ci_upper"]].to_numpy()


def draws(clusters):
    """The rows of the two resamples, with each copy written out."""
    rng, count = np.random.default_rng(0), clusters.max() + 1
    for _ in range(2):
        drawn = rng.integers(count, size=count)
        yield np.concatenate([np.flatnonzero(clusters == k) for k in drawn])


def widest(whole, resampled):
    """The resamples' ends, and their reflections about those of the whole sample."""
    centre = whole.to_frame()[["lower", "upper"]].to_numpy()
    ends = np.array([table.to_frame()[["lower", "upper"]] for table in resampled])
    return with_reflections(centre, ends)


def with_reflections(centre, ends):
    both = np.concatenate([ends, 2 * centre - ends])
    return np.stack([both[..., 0].min(axis=0).clip(0), both[..., 1].max(axis=0)], -1)


@CLASSES
@pytest.mark.parametrize("name", ["plain", "weights", "weights conditional"])
@pytest.mark.parametrize(
    "clusters", [None, np.arange(60) % 12], ids=["rows", "clusters"]
)
def test_a_resample_is_its_rows_written_out(model_class, name, clusters):
    w, options = way(name, 60)

    def table(rows, **more):
        weights = None if w is None else w[rows]
        good = rashomon_set(
            model_class, X[rows], Y[rows], tolerance=0.02, sample_weight=weights
        )
        return good.table({"a": 0, "b": [1, 2]}, **options, **more)

    resampled = map(table, draws(np.arange(60) if clusters is None else clusters))
    found = table(slice(None), clusters=clusters, **TWO)
    expected = widest(found, resampled)
    assert_allclose(interval(found), expected, rtol=1e-6)


@CLASSES
def test_within_strata_no_row_borrows_from_its_copy_and_lone_rows_are_left_out(
    model_class,
):
    from tests.oracles.switches import Searches

    strata, expected = np.arange(60) // 3, []
    for rows in draws(np.arange(60)):
        rows, counts = np.unique(rows, return_counts=True)
        assert 1 in np.bincount(strata[rows])
        arguments = model_class, X[rows], Y[rows]
        limit = rashomon_set(*arguments, epsilon=0.02, sample_weight=counts).max_loss
        searches = Searches(*arguments, limit, counts)
        ratio = searches.cost_over_loss([0], within=strata[rows])
        expected.append(1 + searches.ends(ratio, 2))
    good = rashomon_set(model_class, X, Y, epsilon=0.02)
    table = good.table({"a": 0}, within=strata, **TWO)
    centre = np.array([table["a"].lower.bound, table["a"].upper.bound])
    expected = with_reflections(centre, np.array(expected))
    assert_allclose(interval(table), [expected], rtol=1e-6)


@CLASSES
def test_with_a_reference_it_is_the_source_s_interval(model_class):
    reference = rashomon_set(model_class, X, Y, epsilon=0).best_model
    limit = {"epsilon": 0.1, "reference": reference}
    options = {"resamples": 5, "level": 0.5, "rng": 3}
    found = interval(rashomon_set(model_class, X, Y, **limit).table(**options))[1]
    source = sk.bootstrap_interval(model_class, X, Y, 1, **limit, **options)
    assert_allclose(found, [source.lower, source.upper])


def test_max_loss_keeps_its_distance_from_the_least_loss():
    good = rashomon_set(LinearClass(), X, Y, epsilon=0.01)
    fixed = rashomon_set(LinearClass(), X, Y, max_loss=good.max_loss)
    assert_allclose(interval(fixed.table(**TWO)), interval(good.table(**TWO)))


@pytest.mark.parametrize("epsilon", [0, 1e-9, 0.1, 1e4])
def test_linear_resamples_at_any_epsilon(epsilon):
    rows = np.column_stack([X, X[:, 0] + 0.02 * sample(1, 60)[1]]) * [1e-6, 1, 1e6, 1]
    groups = {"one": 0, "other": 3, "two": [1, 2], "all": range(4)}
    resampled = (
        sk.reliance_table(LinearClass(), rows[i], Y[i], groups, epsilon=epsilon)
        for i in draws(np.arange(60))
    )
    table = rashomon_set(LinearClass(), rows, Y, epsilon=epsilon).table(groups, **TWO)
    assert_allclose(interval(table), widest(table, resampled), rtol=1e-7)


@pytest.mark.parametrize("r", [0.5, 20.0, 2000.0])
def test_a_large_class_starts_from_the_table_s_answer(r, monkeypatch):
    X, y = wavy(300)
    model_class = sk.KernelClass(sk.RBF(0.35), X[:70], r, 0.0)
    resampled = [
        sk.reliance_table(model_class, X[i], y[i], epsilon=0.02)
        for i in draws(np.arange(300))
    ]
    sizes, search = [], warm.search

    def watched(good, **options):
        sizes.append(len(good.best.z))
        return search(good, **options)

    monkeypatch.setattr(warm, "search", watched)
    table = rashomon_set(model_class, X, y, epsilon=0.02).table(**TWO)
    assert_allclose(interval(table), widest(table, resampled), rtol=1e-6)
    assert sizes.count(70) <= 4  # Of eight ends, at least half need no full search.


def test_clusters_of_copies_say_no_more_than_one_row_each():
    rows, options = np.repeat(np.arange(60), 8), {"resamples": 40, "rng": 0}
    once = rashomon_set(LinearClass(), X, Y, tolerance=0.1)
    copied = rashomon_set(LinearClass(), X[rows], Y[rows], tolerance=0.1)
    # Only the covariance's denominator, n - 1, differs.
    expected = (interval(once.table(**options))[:, 1] - 1) * 59 / 60
    found = (interval(copied.table(clusters=rows, **options))[:, 1] - 1) * 479 / 480
    assert_allclose(found, expected)


def test_a_resample_with_no_good_model_uses_its_best_one():
    def curved(X):
        return X[:, 0] + X[:, 1] ** 2 / 4

    y = curved(X) + np.random.default_rng(0).normal(size=60)
    least = rashomon_set(LinearClass(), X, y, epsilon=0).least_loss
    limit = {
        "epsilon": 1.01 * least - np.mean((y - curved(X)) ** 2),
        "reference": curved,
    }
    with pytest.warns(NumericalWarning, match=r"In \d+ of 40 resamples no model met"):
        found = rashomon_set(LinearClass(), X, y, **limit).table(resamples=40, rng=0)
    best = [
        rashomon_set(LinearClass(), X[i], y[i], epsilon=0).table().to_frame().reference
        for i in np.random.default_rng(0).integers(60, size=(40, 60))
    ]
    assert (interval(found)[:, 0] <= np.min(best, axis=0) + 1e-9).all()
    assert (interval(found)[:, 1] >= np.max(best, axis=0) - 1e-9).all()


def test_too_few_clusters():
    good = rashomon_set(LinearClass(), X, Y, tolerance=0.1)
    with pytest.raises(ValueError, match="clusters has the single label 'a'"):
        good.table(clusters=["a"] * 60, **TWO)
    with pytest.warns(NumericalWarning, match="clusters has only 5 labels"):
        good.table(clusters=np.arange(60) % 5, **TWO)
    with pytest.raises(ValueError, match="clusters has no effect.*resamples"):
        good.table(clusters=np.arange(60))


def test_progress_is_shown_only_if_asked(capsys):
    good = rashomon_set(LinearClass(), X, Y, tolerance=0.1)
    good.table(**TWO)
    assert capsys.readouterr().err == ""
    good.table(progress=True, **TWO)
    assert "2/2 resamples" in capsys.readouterr().err


def test_collinear_columns_give_an_infinite_interval():
    good = rashomon_set(LinearClass(), X[:, [0, 0, 1]], Y, tolerance=0.1)
    with pytest.warns(NumericalWarning, match=r"\[0, 1\] are collinear"):
        found = interval(good.table(**TWO))
    assert list(np.isinf(found).ravel()) == [False, True, False, True, False, False]


def test_an_interpolated_resample_widens_the_interval_and_stops_nothing():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 60))
    good = rashomon_set(
        LinearClass(), X, X[:, 0] + rng.normal(size=100), tolerance=0.05
    )
    with pytest.warns(NumericalWarning) as caught:
        found = interval(good.table({"a": 0}, resamples=40, rng=0))
    assert any("interpolates" in str(warning.message) for warning in caught)
    assert found.tolist() == [[0, np.inf]]


def test_too_many_resamples_are_refused():
    with pytest.raises(ValueError, match="limit is 100,000"):
        rashomon_set(LinearClass(), X, Y, tolerance=0.1).table(resamples=10**9)
