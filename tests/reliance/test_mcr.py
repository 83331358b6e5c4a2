import numpy as np
import pandas as pd
import pytest

from stabkit import (
    RBF,
    KernelClass,
    LinearClass,
    LinearModel,
    RidgeClass,
    model_class_reliance,
    model_reliance,
    population_class_reliance,
    reliance_table,
)
from tests.oracles.all_pairs import (
    CASES,
    check_witnesses,
    each_class,
    ends,
    load,
    sample,
    span,
)


@pytest.mark.parametrize(
    ("model_class", "reordered"),
    list(zip(each_class(), each_class([1, 2, 0]), strict=True)),
)
def test_the_order_of_rows_and_columns_does_not_matter(model_class, reordered):
    X, y = sample()
    rows = np.random.default_rng(0).permutation(len(y))
    found = span(reordered, X[rows][:, [1, 2, 0]], y[rows], [0, 2])
    assert found == pytest.approx(span(model_class, X, y, [0, 1]), rel=1e-8)


@pytest.mark.parametrize("model_class", each_class())
def test_the_range_only_widens_with_epsilon(model_class):
    spans = [
        span(model_class, *sample(), epsilon=e) for e in [0, *np.logspace(-6, 3, 10)]
    ]
    assert (np.diff(spans, axis=0) * [-1, -1, 1, 1] >= -1e-8).all()


HOLDERS = {
    "lists": lambda X, y: (X.tolist(), y.tolist()),
    "integers": lambda X, y: (X.astype(np.int8), y.astype(np.int8)),
    "float32": lambda X, y: (X.astype(np.float32), y.astype(np.float32)),
    "column-major": lambda X, y: (np.asfortranarray(X), y[:, None]),
    "mixed frame": lambda X, y: (
        pd.DataFrame(X).astype({0: int, 2: bool}),
        pd.Series(y),
    ),
    "nullable": lambda X, y: (
        pd.DataFrame(X).astype({0: "Int64", 1: "Float32", 2: "boolean"}),
        pd.DataFrame(y).astype("Int64"),
    ),
    "objects": lambda X, y: (pd.DataFrame(X).astype(object), y.astype(object)),
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_data_as_people_hold_it(holder):
    X, y = (np.round(2 * values) for values in sample())
    X[:, 2] = X[:, 2] > 0
    held, linear = HOLDERS[holder](X, y), LinearModel([1, 2, 3])
    for model_class in each_class():
        assert span(model_class, *held) == pytest.approx(
            span(model_class, X, y), rel=1e-9
        )
    for model in (linear, linear.predict):
        assert model_reliance(model, *held, 2).ratio == pytest.approx(
            model_reliance(linear, X, y, 2).ratio
        )


def test_frames_align_by_name_and_results_keep_their_labels():
    X, y = sample()
    frame, other = pd.DataFrame(X, columns=list("abc")), ["c", "a", "b"]
    penalty = frame.cov()
    for plain, named in [
        (RidgeClass(1, penalty.to_numpy()), RidgeClass(1, penalty.loc[::-1, other])),
        (KernelClass(RBF(2), X[:5], 9, 0), KernelClass(RBF(2), frame[other][:5], 9, 0)),
    ]:
        expected = model_class_reliance(plain, X, y, 1, epsilon=0.3)
        result = model_class_reliance(named, frame, y, "b", epsilon=0.3)
        assert result.group == ("b",)
        assert ends(result) == pytest.approx(ends(expected))
        assert isinstance(result.upper.model.coef, pd.Series)
        predictions = expected.upper.model.predict(X)
        labelled = result.upper.model.predict(frame[other])
        assert labelled.index.equals(frame.index)
        assert labelled.to_numpy() == pytest.approx(predictions)
    cov = frame.assign(y=y).cov()
    expected = population_class_reliance(
        RidgeClass(1, penalty.to_numpy()), cov.to_numpy(), 1, epsilon=0.3
    )
    result = population_class_reliance(
        RidgeClass(1, penalty), cov.loc[::-1, [*other, "y"]], "b", epsilon=0.3
    )
    assert ends(result) == pytest.approx(ends(expected))


FRAME = pd.DataFrame(sample()[0], columns=list("abc"))


GAPPY = FRAME.astype("Float64").mask(np.eye(30, 3, -4, dtype=bool) & [0, 1, 0] == 1)


@pytest.mark.parametrize("model_class", each_class()[::2])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": GAPPY}, "missing value in column 'b' of X, first at row 5"),
        ({"X": FRAME.assign(c=np.inf)}, "infinite value in column 'c'"),
        ({"X": FRAME.assign(c="Ayr")}, "column 'c' of X holds text"),
        ({"y": [np.nan] * 30}, "missing value in y"),
        ({"y": [1, 2]}, "30 rows but y has 2"),
        ({"y": pd.Series(range(30), index=range(1, 31))}, "indexes of X and y"),
        ({"X": FRAME[:1], "y": [1]}, "too few rows"),
        ({"group": "z"}, r"unknown column 'z'.*\['a', 'b', 'c'\]"),
        ({"group": 3}, "from 0 to 2"),
        ({"group": []}, "group is empty"),
        ({"group": ["a", 0]}, "repeats column 'a'"),
        ({"X": FRAME.set_axis([1, 0, 2], axis=1), "group": 1}, "ambiguous"),
        ({"epsilon": -1}, "epsilon is -1"),
        ({"epsilon": None}, "exactly one"),
        ({"max_loss": 9}, "exactly one"),
        ({"epsilon": None, "max_loss": 9, "reference": sum}, "reference has no effect"),
    ],
)
def test_bad_input(model_class, change, message):
    arguments = {"X": FRAME, "y": sample()[1], "group": "a", "epsilon": 0.1} | change
    with pytest.raises(ValueError, match=message):
        model_class_reliance(model_class, **arguments)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: RidgeClass(-1), ValueError, "max_squared_norm is -1"),
        (
            lambda: RidgeClass(1, [[1, 1], [0, 1]]),
            ValueError,
            "penalty is not symmetric",
        ),
        (lambda: RidgeClass(1, [[1, 2], [2, 1]]), ValueError, "not positive definite"),
        (
            lambda: span(RidgeClass(1, np.eye(2)), *sample()),
            ValueError,
            "penalty has 2",
        ),
        (lambda: LinearClass("no"), TypeError, "intercept must be"),
        (lambda: span(LinearClass, *sample()), TypeError, "model_class must be"),
        (lambda: span(LinearClass(), *sample(), [True]), TypeError, "mask"),
        (
            lambda: span(LinearClass(), sample()[0] * 1e200, sample()[1]),
            ValueError,
            "too large",
        ),
        (
            lambda: span(LinearClass(), sample()[0] * 1e-200, sample()[1]),
            ValueError,
            "too small",
        ),
        (
            lambda: reliance_table(LinearClass(), *sample(), [0], epsilon=1),
            TypeError,
            "groups must map",
        ),
        (
            lambda: population_class_reliance(
                LinearClass(), [[1, 2], [2, 1]], 0, epsilon=1
            ),
            ValueError,
            "cov is not positive",
        ),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_a_class_keeps_its_own_copy_of_its_matrix():
    X, y = sample()
    matrix = np.eye(3)
    classes = RidgeClass(1.0, matrix), KernelClass(RBF(1.0), matrix, 1.0, 0.0)
    before = [span(model_class, X, y) for model_class in classes]
    matrix *= 3
    assert [span(model_class, X, y) for model_class in classes] == before


def test_a_missing_column_label_matches_itself():
    X, y = sample()
    frame = pd.DataFrame(X, columns=[1.5, np.nan, 2.5])
    model = reliance_table(LinearClass(), frame, y, epsilon=0.1)[1.5].best_model
    predictions = model.predict(frame.iloc[:, ::-1]).to_numpy()
    assert predictions == pytest.approx(model.predict(X))


def test_every_stored_case_is_found():
    assert len(CASES) == 13


@pytest.mark.parametrize("name", CASES)
def test_stored_case(name):
    case, arguments = load(name)
    result = model_class_reliance(*arguments, max_loss=case["max_loss"])
    assert result.least_loss == pytest.approx(case["least_loss"], rel=1e-6)
    for side, end in (("lower", result.lower), ("upper", result.upper)):
        assert end.value == pytest.approx(case[side], rel=1e-6)
        assert end.bound == pytest.approx(
            case.get(f"search_{side}", case[side]), rel=1e-6
        )
    check_witnesses(result, *arguments)


def worked_example(rho, epsilon):
    cov = [[1, rho, 1 + rho], [rho, 1, 1 + rho], [1 + rho, 1 + rho, 3 + 2 * rho]]
    return population_class_reliance(LinearClass(), cov, 0, epsilon=epsilon)


@pytest.mark.parametrize(
    ("rho", "epsilon", "lower", "upper"),
    [
        (0, 0.2, 1.9213107, 3.4142136),
        (0.5, 0.2, 1.6822414, 3.9661323),
        (0.9, 0.1, 1.1930281, 6.0792006),
        (0.9, 0.2, 0.9921695, 7.3334489),
        (0.99, 0.2, 0.9218325, 29.6548877),
        (0.9, 0, 3, 3),
    ],
)
def test_worked_example(rho, epsilon, lower, upper):
    result = worked_example(rho, epsilon)
    assert [result.lower.value, result.lower.bound] == pytest.approx(
        [lower] * 2, abs=1e-7
    )
    assert [result.upper.value, result.upper.bound] == pytest.approx(
        [upper] * 2, abs=1e-7
    )


def test_worked_example_witnesses():
    result = worked_example(0.9, 0.2)
    assert result.lower.model.coef == pytest.approx([-0.024, 1.897], abs=5e-4)
    assert result.upper.model.coef == pytest.approx([2.001, 0.001], abs=5e-4)
