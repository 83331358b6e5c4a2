"""Brute force that shares no code with the package: every pair, many local searches."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import minimize

import stabkit
from stabkit import KernelClass, LinearClass, RidgeClass

DATA = Path(__file__).parents[1] / "data"
CASES = sorted(
    path.stem for kind in ("mcr", "gap") for path in DATA.glob(f"{kind}-*.json")
)


def build(spec):
    arguments = {
        key: build(value) if isinstance(value, dict) else value
        for key, value in spec.items()
        if key != "name"
    }
    return getattr(stabkit, spec["name"])(**arguments)


def load(name):
    """A reference case, and the arguments that reproduce it."""
    case = json.loads((DATA / f"{name}.json").read_text())
    X, y = np.array(case["X"]), np.array(case["y"])
    return case, (build(case["model_class"]), X, y, case["group"])


def sample(seed=0, n=30, d=3):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d)) + rng.normal(size=(n, 1))
    return X, X @ rng.normal(size=d) + 1 + rng.normal(size=n)


def switched(X, y, group):
    i, j = np.nonzero(~np.eye(len(y), dtype=bool))
    rows = X[i]
    rows[:, group] = X[j][:, group]
    return rows, y[i]


def losses(predict, X, y, group):
    """e_orig and e_switch, with every pair written out."""
    rows, targets = switched(X, y, group)
    return np.mean((y - predict(X)) ** 2), np.mean((targets - predict(rows)) ** 2)


def ends(result):
    return [
        result.lower.bound,
        result.lower.value,
        result.upper.value,
        result.upper.bound,
    ]


def norm_matrix(model_class, d):
    if isinstance(model_class, KernelClass):
        return model_class.kernel(model_class.dictionary, model_class.dictionary)
    if isinstance(model_class, LinearClass):
        return np.zeros((d, d))
    return np.eye(d) if model_class.penalty is None else np.array(model_class.penalty)


def check_witnesses(result, model_class, X, y, group, rel=1e-7):
    """Each witness is in the set, and attains what it claims."""
    for end in (result.lower, result.upper):
        e_orig, e_switch = losses(end.model.predict, X, y, group)
        assert e_orig <= result.max_loss * (1 + rel / 100)
        assert (end.e_orig, end.e_switch) == pytest.approx((e_orig, e_switch), rel=rel)
        assert end.value == pytest.approx(e_switch / e_orig, rel=rel)
        coef = np.asarray(end.model.coef)
        limit = getattr(model_class, "max_squared_norm", 0.0)
        assert coef @ norm_matrix(model_class, X.shape[1]) @ coef <= limit * (1 + rel)
        if isinstance(model_class, KernelClass):
            assert end.model.intercept == model_class.offset
        elif not model_class.intercept:
            assert end.model.intercept == 0
    assert result.lower.bound <= result.lower.value
    assert result.upper.value <= result.upper.bound


def reliances_found(model_class, X, y, group, max_loss, rng, starts=12):
    """The reliance of members of the set, from local searches towards both ends."""
    rows, targets = switched(X, y, group)
    M = norm_matrix(model_class, X.shape[1])
    limit = getattr(model_class, "max_squared_norm", 1.0)
    if isinstance(model_class, KernelClass):
        X, rows = (model_class.kernel(A, model_class.dictionary) for A in (X, rows))
        y, targets = y - model_class.offset, targets - model_class.offset
    elif model_class.intercept:
        X, rows = (np.column_stack([A, np.ones(len(A))]) for A in (X, rows))
        M = np.pad(M, (0, 1))

    def loss(A, t, b):
        residual = A @ b - t
        return residual @ residual / len(t), 2 * residual @ A / len(t)

    def objective(b, sign):
        (top, top_slope), (bottom, slope) = loss(rows, targets, b), loss(X, y, b)
        return sign * top / bottom, sign * (top_slope - top / bottom * slope) / bottom

    limits = {
        "type": "ineq",
        "fun": lambda b: [
            1 - 1e-9 - loss(X, y, b)[0] / max_loss,
            1 - 1e-9 - b @ M @ b / limit,
        ],
        "jac": lambda b: [-loss(X, y, b)[1] / max_loss, -2 * M @ b / limit],
    }
    found = []
    for sign in (1, -1) * starts:
        start = rng.normal(size=X.shape[1]) * 10 ** rng.uniform(-1, 0.5)
        with np.errstate(all="ignore"):
            b = minimize(
                objective,
                start,
                (sign,),
                "SLSQP",
                jac=True,
                constraints=limits,
                tol=1e-13,
            ).x
            if loss(X, y, b)[0] <= max_loss and b @ M @ b <= limit:
                found.append(objective(b, 1)[0])
    return found


def random_problem(seed):
    """A small problem of any class, with the limits near where both bind."""
    rng = np.random.default_rng(seed)
    n, d = int(rng.integers(8, 22)), int(rng.integers(1, 5))
    X = rng.normal(size=(n, d)) + rng.uniform(0, 3) * rng.normal(size=(n, 1))
    X += rng.normal(size=d) * rng.integers(2)
    y = X @ rng.normal(size=d) + rng.normal() + rng.uniform(0.3, 2) * rng.normal(size=n)
    group = rng.permutation(d)[: rng.integers(1, max(2, d + rng.integers(2)))].tolist()
    limit, intercept = 10 ** rng.uniform(-1, 1.5), bool(rng.integers(2))
    mix = rng.normal(size=(d, d))
    kernel = (stabkit.RBF(2.0), stabkit.Laplace(3.0))[rng.integers(2)]
    model_class = [
        LinearClass(intercept),
        RidgeClass(limit, intercept=intercept),
        RidgeClass(limit, mix @ mix.T + 0.05 * np.eye(d), intercept),
        KernelClass(kernel, X[:4], 10 * limit, offset=float(rng.normal())),
    ][seed % 4]
    return model_class, X, y, group, y.var() * 10 ** rng.uniform(-2.5, 0.5)


def each_class(order=slice(None)):
    """One class of each kind for `sample()`, with its columns in the given order."""
    centres = sample(seed=1, n=6)[0][:, order]
    penalty = np.array([[2, 0.5, 0], [0.5, 1, 0.2], [0, 0.2, 3]])[order][:, order]
    return [
        LinearClass(),
        LinearClass(intercept=False),
        RidgeClass(1.0),
        RidgeClass(2.0, penalty, intercept=False),
        KernelClass(stabkit.RBF(2.0), centres, 20.0, 1.0),
        KernelClass(stabkit.Laplace(3.0), centres, 20.0, 1.0),
    ]


def span(model_class, X, y, group=0, epsilon=0.3):
    return ends(stabkit.model_class_reliance(model_class, X, y, group, epsilon=epsilon))


def unbeaten(model_class, X, y, group, **limit):
    """The package's answer, once local searches have found the same two ends."""
    result = stabkit.model_class_reliance(model_class, X, y, group, **limit)
    check_witnesses(result, model_class, X, y, group)
    found = reliances_found(
        model_class, X, y, group, result.max_loss, np.random.default_rng(0)
    )
    assert [result.lower.value, result.upper.value] == pytest.approx(
        [min(found), max(found)], rel=1e-6
    )
    return result


def wavy(n):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 2))
    return X, np.sin(2 * X[:, 0]) + X[:, 0] * X[:, 1] + rng.normal(size=n) / 3
