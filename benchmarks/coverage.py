"""How often a table's 95% interval holds the population's whole range of reliance."""

import numpy as np

from stabkit import LinearClass, LinearModel, rashomon_set

RHO, TOLERANCE, RESAMPLES, TRIALS = 0.5, 0.1, 200, 500
# Near the truth, (1, 1), as a model fitted to other rows would be.
REFERENCE = LinearModel([1.1, 0.9])
# Rows, rows in each cluster, whether whole clusters are resampled, and the reference.
DESIGNS = [
    (100, 1, False, None),
    (100, 1, False, REFERENCE),
    (400, 1, False, None),
    (400, 1, False, REFERENCE),
    (400, 8, False, None),
    (400, 8, True, None),
    (400, 8, True, REFERENCE),
    (400, 40, True, None),
]


def draw(rng, n, size):
    """y = X1 + X2 + noise. Half of each variance is shared within a cluster."""
    own, shared = rng.normal(size=(n, 3)), rng.normal(size=(n // size, 3))
    Z = (own + shared.repeat(size, axis=0)) / np.sqrt(2)
    X = Z[:, :2] @ [[1, RHO], [0, np.sqrt(1 - RHO**2)]]
    return X, X.sum(axis=1) + Z[:, 2]


def true_range(reference):
    """The reliance on X1, around the population's ellipse of good models."""
    cov = np.array([[1, RHO], [RHO, 1]])
    miss = np.zeros(2) if reference is None else reference.coef - 1
    max_loss = (1 + TOLERANCE) * (1 + miss @ cov @ miss)
    axes = np.linalg.cholesky(np.linalg.inv(cov)) * np.sqrt(max_loss - 1)

    def reliance(angle):
        w1, w2 = 1 + axes @ [np.cos(angle), np.sin(angle)]
        return 1 + 2 * w1 * (1 + RHO - RHO * w2) / max_loss

    values = [reliance(angle) for angle in np.linspace(0, 2 * np.pi, 20_000)]
    return min(values), max(values)


def coverage(n, size, by_cluster, reference):
    rng, (lower, upper) = np.random.default_rng(0), true_range(reference)
    clusters, covered = np.arange(n) // size if by_cluster else None, 0
    for _ in range(TRIALS):
        X, y = draw(rng, n, size)
        good = rashomon_set(
            LinearClass(), X, y, tolerance=TOLERANCE, reference=reference
        )
        table = good.table({"X1": 0}, resamples=RESAMPLES, clusters=clusters, rng=rng)
        found = table.to_frame().loc["X1"]
        covered += found.ci_lower <= lower and upper <= found.ci_upper
    return covered / TRIALS


def report() -> None:
    print("| rows | resampled by | reference | coverage |")
    print("|---|---|---|---|")
    for n, size, by_cluster, reference in DESIGNS:
        rows = f"{n}, independent" if size == 1 else f"{n}, in {n // size} clusters"
        print(
            f"| {rows} | {'cluster' if by_cluster else 'row'} "
            f"| {'none' if reference is None else 'fixed'} "
            f"| {coverage(n, size, by_cluster, reference):.0%} |",
            flush=True,
        )
