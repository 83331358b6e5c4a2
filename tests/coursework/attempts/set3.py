"""What students might hand in for set 3."""

CHAPTER_FUNCTIONS = {8: ["cv_loo", "bias_and_variance", "expected_parts"]}

PASTED = {
    # The unfriendly outputs of Exercise 7.2, and equation (6.3).
    "set3-answer-adversary": """
def worst_removal(K):
    y, G = np.linalg.eigh(K)[1][:, 0], np.linalg.inv(K)
    return np.argmax(abs(G @ y) / np.sqrt(np.diag(G))), y
""",
    # Chapter 8's CV_loo, at the worst of the eigenvectors.
    "set3-answer-stability": """
def worst_stability(K, ridge):
    eigenvalues, U = np.linalg.eigh(K)
    return max(cv_loo(U, np.sqrt(abs(eigenvalues)), y, ridge) for y in U.T)
""",
    # Chapter 8's two parts, for columns that have been whitened.
    "set3-answer-risk": """
def risk_parts(X, truth, Sigma, noise_variance, ridge):
    global trials, w_star, sigma
    root = np.linalg.cholesky(Sigma)
    _, s, Vt = np.linalg.svd(X @ np.linalg.inv(root).T, full_matrices=False)
    keep = s > 1e-10 * s[0]
    trials = lambda n: (None, s[None, keep], Vt[None, keep], None)
    w_star, sigma = root.T @ truth, np.sqrt(noise_variance)
    return np.array(bias_and_variance(len(X), ridge))[:, 0]
""",
    # Theorem 8.5, for the kept columns.
    "set3-answer-growth": """
def risk_by_size(n, truth, noise_variance):
    global d, w_star, sigma
    sigma, risks = np.sqrt(noise_variance), []
    for d in range(1, len(truth) + 1):
        w_star = truth[:d]
        risks.append(sum(expected_parts(n)) + truth[d:] @ truth[d:])
    return np.array(risks)
""",
    # Theorem 8.5 for each batch, with its variance averaged away.
    "set3-answer-average": """
def averaged_risk(sizes, columns, signal, noise_variance):
    global d, w_star, sigma
    d, w_star, sigma = columns, np.sqrt([signal]), np.sqrt(noise_variance)
    bias, variance = np.mean([expected_parts(n) for n in sizes], axis=0)
    return bias + variance / len(sizes)
""",
}

MISTAKES = [
    *[
        (
            "set3-answer-adversary",
            "lengths / np.sqrt(np.diag(G))",
            wrong,
            ["set3-check-adversary"],
        )
        for wrong in ["np.diag(G)", "lengths"]
    ],
    ("set3-answer-adversary", "G[i] / lengths[i]", "G[i]", ["set3-check-adversary"]),
    ("set3-answer-stability", "[:, None]", "", ["set3-check-stability"]),
    ("set3-answer-stability", " - seen.T @ seen", "", ["set3-check-stability"]),
    (
        "set3-answer-stability",
        "hidden.T @ hidden",
        "hidden @ hidden.T",
        ["set3-check-stability"],
    ),
    (
        "set3-answer-risk",
        "miss @ Sigma @ miss",
        "miss**2 @ np.diag(Sigma)",
        ["set3-check-bias"],
    ),
    ("set3-answer-risk", "np.trace", "np.sum", ["set3-check-variance"]),
    (
        "set3-answer-risk",
        "ridge * np.eye",
        "ridge * len(X) * np.eye",
        ["set3-check-bias", "set3-check-variance"],
    ),
    (
        "set3-answer-growth",
        "(noise_variance + omitted)",
        "noise_variance",
        ["set3-check-growth"],
    ),
    ("set3-answer-growth", "append(omitted + ", "append(", ["set3-check-growth"]),
    ("set3-answer-growth", "p / m", "p / len(w_star)", ["set3-check-growth"]),
    (
        "set3-answer-average",
        "missed.mean() ** 2",
        "np.mean(missed**2)",
        ["set3-check-average"],
    ),
    ("set3-answer-average", "len(sizes) ** 2", "len(sizes)", ["set3-check-average"]),
    (
        "set3-answer-average",
        "risks - missed**2",
        "risks - missed",
        ["set3-check-average"],
    ),
]

BORROWED = (
    "set3-answer-risk",
    """
from stabkit import *
def risk_parts(X, w_star, Sigma, noise_variance, ridge, helper=fit_kernel):
    fits = [helper(X, y, Linear(), ridge=ridge) for y in np.eye(len(X))]
    A = np.transpose([fit.weights for fit in fits])
    miss = A @ X @ w_star - w_star
    return miss @ Sigma @ miss, noise_variance * np.trace(A.T @ Sigma @ A)
""",
    ["set3-check-bias", "set3-check-variance"],
)

OTHER_METHODS = {
    "set3-answer-adversary": """
def worst_removal(K):
    G = np.linalg.inv(K)
    i = max(reversed(range(len(K))), key=lambda i: (G @ G)[i, i] / G[i, i])
    return i, -G[:, i] / np.linalg.norm(G[:, i])
""",
    "set3-answer-risk": """
def risk_parts(X, w_star, Sigma, noise_variance, ridge):
    inverse = np.linalg.pinv(X.T @ X + ridge * np.eye(len(w_star)), rcond=1e-10)
    miss = w_star - inverse @ X.T @ X @ w_star
    spread = noise_variance * inverse @ X.T @ X @ inverse
    return np.sum(Sigma * np.outer(miss, miss)), np.sum(Sigma * spread)
""",
    "set3-answer-average": """
def averaged_risk(sizes, d, signal, noise_variance):
    missed = [max(1 - n / d, 0) for n in sizes]
    products = signal * np.outer(missed, missed)
    for k, n in enumerate(sizes):
        if abs(n - d) < 2:
            return float("inf")
        variance = noise_variance * min(n, d) / (abs(n - d) - 1)
        products[k, k] = missed[k] * signal + variance
    return products.mean()
""",
}
