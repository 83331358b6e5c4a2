"""The three ways to switch, with each pair written out, and local searches."""

import numpy as np
from scipy.optimize import minimize

from stabkit import KernelClass
from tests.oracles.all_pairs import norm_matrix

WAYS = ["plain", "weights", "within", "weights within", "weights conditional"]


def way(name, n, seed=0):
    """The weights, and the options of a switch, that a name in `WAYS` stands for."""
    rng = np.random.default_rng(seed)
    weights = rng.lognormal(size=n) if "weights" in name else None
    if "within" in name:
        return weights, {"within": rng.permutation(np.arange(n) ** 2 % 3)}
    return weights, {"conditional": "conditional" in name}


def written_out(X, group, w=None, within=None, conditional=False):
    """Each pair's row i, its switched row, and its weight in the cost."""
    n = len(X)
    w = np.ones(n) if w is None else np.asarray(w, dtype=float)
    labels, part = np.zeros(n) if within is None else np.asarray(within), X[:, group]
    if conditional:
        others = np.column_stack([np.delete(X, group, axis=1), np.ones(n)])
        root = np.sqrt(w)[:, None]
        part = part - others @ np.linalg.lstsq(root * others, root * part, 1e-12)[0]
    i, j = np.nonzero((labels[:, None] == labels) & ~np.eye(n, dtype=bool))
    weight = w[i] * w[j]
    for label in set(labels[i]):
        here = labels[i] == label
        weight[here] *= w[labels == label].sum() / weight[here].sum()
    rows = X[i]
    rows[:, group] += part[j] - part[i]
    return i, rows, weight / weight.sum()


def reliance(predict, X, y, group, w=None, loss=lambda y, f: (y - f) ** 2, **options):
    i, rows, weight = written_out(X, group, w, **options)
    own = loss(y, predict(X))
    return 1 + weight @ (loss(y[i], predict(rows)) - own[i]) / np.average(
        own, weights=w
    )


class Searches:
    """A class's models b, and local searches for the ends of a function of b."""

    def __init__(self, model_class, X, y, max_loss, w=None):
        self.model_class, self.X, self.w, self.max_loss = model_class, X, w, max_loss
        self.offset = getattr(model_class, "offset", 0.0)
        self.y, self.F = y - self.offset, self.features(X)
        self.M = norm_matrix(model_class, X.shape[1])
        self.M = np.pad(self.M, (0, self.F.shape[1] - len(self.M)))
        self.r = getattr(model_class, "max_squared_norm", 1.0)
        self.p = np.full(len(y), 1 / len(y)) if w is None else w / w.sum()

    def features(self, X):
        if isinstance(self.model_class, KernelClass):
            return self.model_class.kernel(X, self.model_class.dictionary)
        return np.column_stack([X, np.ones((len(X), int(self.model_class.intercept)))])

    def loss(self, b):
        error = self.F @ b - self.y
        return self.p @ error**2, 2 * (self.p * error) @ self.F

    def cost_over_loss(self, group, **options):
        i, rows, weight = written_out(self.X, group, self.w, **options)
        F, own, y = self.features(rows), self.F[i], self.y[i]
        Q = (F.T * weight) @ F - (own.T * weight) @ own
        q = (weight * y) @ (F - own)

        def ratio(b):
            cost, (loss, slope) = b @ (Q @ b - 2 * q), self.loss(b)
            return np.append(cost, 2 * (Q @ b - q) - cost / loss * slope) / loss

        return ratio

    def ends(self, function, starts=12):
        """The least and greatest value found. `function` gives (value, *gradient)."""
        limits = {
            "type": "ineq",
            "fun": lambda b: [
                1 - 1e-10 - self.loss(b)[0] / self.max_loss,
                1 - 1e-10 - b @ self.M @ b / self.r,
            ],
            "jac": lambda b: [
                -self.loss(b)[1] / self.max_loss,
                -2 * self.M @ b / self.r,
            ],
        }
        rng, found = np.random.default_rng(0), []
        for sign in (1, -1) * starts:
            with np.errstate(all="ignore"):
                b = minimize(
                    lambda b, sign: (sign * (both := function(b))[0], sign * both[1:]),
                    rng.normal(size=len(self.M)) * 10 ** rng.uniform(-1, 0.5),
                    (sign,),
                    "SLSQP",
                    jac=True,
                    constraints=limits,
                    tol=1e-13,
                ).x
                if self.loss(b)[0] <= self.max_loss and b @ self.M @ b <= self.r:
                    found.append(function(b)[0])
        return np.array([min(found), max(found)])
