from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.gaussian_process import kernels as gp
from sklearn.metrics import pairwise

import stabkit
from stabkit import RBF, Laplace, Linear, Polynomial, fit_kernel, leave_one_out

X = np.array([[0, 1], [1, 0], [2, 1], [3, 0], [5, 1]], dtype=float)


y = np.array([1.0, 0.0, 2.0, 5.0, 3.0])


FRAME = pd.DataFrame(X, columns=["age", "smoker"], index=list("vwxyz"))


SERIES = pd.Series(y, index=FRAME.index)


WITH_KERNEL = {
    "fit": lambda X, y, k, **options: fit_kernel(X, y, k, **options).predict(X),
    "loo": lambda X, y, k, **options: leave_one_out(X, y, k, **options).distances,
    "bounds": lambda X, y, k, **options: (
        stabkit.stability_bounds(X, y, k, **options).printed
    ),
    "spectrum": lambda X, y, k, **options: (
        stabkit.kernel_spectrum(X, k, **options).eigenvalues
    ),
    "other": lambda X, y, k, **options: (
        stabkit.other_interpolant(X, y, k, [[4, 4]], [1], **options).norm
    ),
}


CALLS = {
    **{f"{name}-rbf": partial(call, k=RBF(1.0)) for name, call in WITH_KERNEL.items()},
    **{f"{name}-lin": partial(call, k=Linear()) for name, call in WITH_KERNEL.items()},
    "descent": lambda X, y: stabkit.gradient_descent(X, y, steps=5).weights,
    "fourier": lambda X, y: stabkit.random_fourier_features(X, 3, bandwidth=1, rng=0)(
        X
    ),
}


FORMS = [
    (X.tolist(), y.tolist()),
    (X.astype(np.int8), y.astype(np.uint8)[:, None]),
    (X.astype(np.float32), y.astype(np.float32)),
    (np.asfortranarray(X), SERIES),
    (FRAME.astype({"age": int, "smoker": bool}), SERIES.to_frame()),
    (FRAME.astype({"age": "Int64", "smoker": "boolean"}), SERIES.astype("Float32")),
]


@pytest.mark.parametrize("name", CALLS)
def test_every_form_of_the_data_gives_the_same_answer(name):
    rows, target = X.copy(), y.copy()
    expected = CALLS[name](rows, target)
    assert_array_equal(np.column_stack([rows, target]), np.column_stack([X, y]))
    assert rows.flags.writeable
    for form in FORMS:
        assert_allclose(CALLS[name](*form), expected, rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("name", CALLS)
def test_every_function_names_a_bad_column(name):
    for fault, value in ("missing", np.nan), ("infinite", np.inf), ("text", "old"):
        with pytest.raises(ValueError, match=f"{fault}.*'age'|'age'.*{fault}"):
            CALLS[name](FRAME.assign(age=value), SERIES)


@pytest.mark.parametrize("kernel", [RBF(1.0), Linear(), Polynomial(2)])
def test_labels_survive_and_columns_align_by_name(kernel):
    fit, loo = fit_kernel(FRAME, y, kernel), leave_one_out(X, SERIES, kernel)
    swapped = fit.predict(FRAME[["smoker", "age"]])
    assert_allclose(swapped, fit.predict(X), atol=1e-12)
    for series in fit.coef, swapped, loo.residuals, loo.distances:
        assert series.index.equals(FRAME.index)
    with pytest.raises(ValueError, match="lacks.*'smoker'"):
        fit.predict(FRAME[["age"]])


def test_centres_and_fourier_maps_align_by_name():
    centres = pd.DataFrame({"smoker": [1], "age": [4]})
    named = stabkit.other_interpolant(FRAME, y, RBF(1.0), centres, [1])
    assert_allclose(
        named.norm, stabkit.other_interpolant(X, y, RBF(1.0), [[4, 1]], [1]).norm
    )
    features = stabkit.random_fourier_features(FRAME, 3, bandwidth=1)
    assert_allclose(features(FRAME[["smoker", "age"]]).loc["x"], features(X)[2])


@pytest.mark.parametrize("kernel", [RBF(1.0), Linear()])
def test_a_fit_outlives_changes_to_the_data(kernel):
    rows = X.copy()
    fit = fit_kernel(rows, y, kernel)
    before = fit.predict(X)
    rows[:] = fit.coef[:] = 0
    assert_array_equal(fit.predict(X), before)


@pytest.mark.parametrize("ridge", [0.0, 0.1])
@pytest.mark.parametrize(
    "theirs, ours",
    [
        (partial(pairwise.rbf_kernel, gamma=0.5), RBF(1.0)),
        (pairwise.linear_kernel, Linear()),
        (partial(pairwise.polynomial_kernel, gamma=1, degree=2), Polynomial(2)),
        (gp.RBF(2.0), RBF(2.0)),
        (gp.Matern(2.0, nu=0.5), Laplace(2.0)),
        (gp.DotProduct(1.0), Polynomial(1)),
    ],
)
def test_scikit_learn_kernels_serve(theirs, ours, ridge):
    for call in WITH_KERNEL["fit"], WITH_KERNEL["loo"]:
        found, expected = (call(FRAME, y, k, ridge=ridge) for k in (theirs, ours))
        assert_allclose(found, expected, atol=1e-9)


BAD_KERNELS = [
    (lambda A, B: RBF(1.0)(A, B + 0.1), "not symmetric"),
    (lambda A, B: RBF(1.0)(A, B) - 0.9, "not positive semidefinite"),
    (lambda A, B: -RBF(1.0)(A, B), "not positive semidefinite"),
]


@pytest.mark.parametrize("kernel, fault", BAD_KERNELS)
def test_a_bad_kernel_is_refused_even_behind_a_ridge(kernel, fault):
    for call in *WITH_KERNEL.values(), partial(leave_one_out, ridge=100.0):
        with pytest.raises(ValueError, match=fault):
            call(X, y, kernel)


@pytest.mark.parametrize("name", WITH_KERNEL)
def test_the_row_limit_refuses_before_any_work_and_can_be_raised(name):
    def untouchable(A, B):
        pytest.fail("The kernel was called.")

    call = WITH_KERNEL[name]
    with pytest.raises(ValueError, match="limit is 5,000.*max_rows=5001"):
        call(np.zeros((5001, 2)), np.zeros(5001), untouchable)
    with pytest.raises(ValueError, match="max_rows=5"):
        call(X, y, RBF(1.0), max_rows=4)
    assert_allclose(call(X, y, RBF(1.0), max_rows=5), call(X, y, RBF(1.0)))


@pytest.mark.parametrize(
    "call, message",
    [
        (partial(fit_kernel, X, y, Linear(), ridge=-1), "ridge is -1"),
        (partial(leave_one_out, X, y, Linear(), ridge=np.nan), "ridge must be"),
        (partial(leave_one_out, [1], [1], Linear()), "too few rows"),
        (partial(fit_kernel, X * 1e200, y, Linear()), "Rescale X"),
        (partial(leave_one_out, X * 1e-200, y, Linear()), "Rescale X"),
        (partial(fit_kernel, X * 1e200, y, Polynomial(2)), "Rescale X"),
        (partial(stabkit.gradient_descent, X * 1e-200, y, steps=1), "Rescale X"),
        (partial(stabkit.other_interpolant, X, y, Linear(), X, [1]), "amounts has 1"),
        (partial(stabkit.marchenko_pastur, 0, 5), "n is 0"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call()
