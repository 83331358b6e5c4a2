"""The search's h(g) and a witness's losses at 80 digits, from every pair."""

import mpmath as mp
import numpy as np

from tests.oracles.all_pairs import switched

DIGITS = 80


def _exact(array):
    return mp.matrix(np.asarray(array, dtype=float).tolist())


def quadratics(X, y, group, intercept):
    """e_orig and e_switch as quadratic forms in (b, -1), at the best intercept."""
    with mp.workdps(DIGITS):
        matrices = []
        for rows, targets in ((X, y), switched(X, y, group)):
            Z, n = _exact(np.column_stack([rows, targets])), len(targets)
            mean = mp.ones(1, n) * Z / n
            matrices.append(Z.T * Z / n - intercept * mean.T * mean)
        return matrices


def evaluate(matrix, coef):
    with mp.workdps(DIGITS):
        b = _exact([*coef, -1])
        return float((b.T * matrix * b)[0])


def minimum(orig, switch, weights, limit):
    """The least weighted sum of the losses over b'b <= limit, by bisecting its dual."""
    with mp.workdps(DIGITS):
        mix, d = weights[0] * orig + weights[1] * switch, orig.rows - 1
        values, vectors = mp.eigsy(mix[:d, :d])
        terms = list(zip(values, vectors.T * mix[:d, d], strict=True))
        least, low, high = max(0, -min(values)), mp.mpf(10) ** -70, mp.mpf(10) ** 50
        for _ in range(90):
            middle = mp.sqrt(low * high)
            if sum((q / (w + least + middle)) ** 2 for w, q in terms) > limit:
                low = middle
            else:
                high = middle
        m = least + high
        return float(mix[d, d] - sum(q**2 / (w + m) for w, q in terms) - m * limit)


def rbf_quadratics(X, y, group, dictionary, bandwidth):
    """The same for an RBF class, whitened with no direction of K_D left out."""

    def kernel(A):
        squares = [[mp.norm(_exact(a) - _exact(b)) ** 2 for b in dictionary] for a in A]
        return mp.matrix(squares).apply(lambda s: mp.exp(-s / 2 / bandwidth**2))

    with mp.workdps(DIGITS):
        basis, matrices = mp.inverse(mp.cholesky(kernel(dictionary))).T, []
        for rows, targets in ((X, y), switched(X, y, group)):
            features = (kernel(rows) * basis).tolist()
            Z = mp.matrix([[*f, t] for f, t in zip(features, targets, strict=True)])
            matrices.append(Z.T * Z / len(targets))
        return matrices
