"""What students might hand in for set 2."""

CHAPTER_FUNCTIONS = {5: ["refit"]}

PASTED = {
    # Chapter 5's refit drops any rows, and can be given features that make K + ridge I.
    "set2-answer-refit": """
def refit_residuals(K, y, ridge, labels):
    X = np.linalg.cholesky(K + ridge * np.eye(len(y)))
    blocks = [np.flatnonzero(labels == label) for label in labels]
    return np.array([y[i] - X[i] @ refit(X, y, blocks[i]) for i in range(len(y))])
""",
    # The same refit, after undoing G. That is right unless there is an intercept.
    "set2-answer-blocks": """
def features_of(G):
    eigenvalues, eigenvectors = np.linalg.eigh(pinv(G, 1e-10))
    return eigenvectors * np.sqrt(abs(eigenvalues)) @ eigenvectors.T

def block_residuals(G, y, labels):
    X = features_of(G)
    blocks = [np.flatnonzero(labels == label) for label in labels]
    return np.array([y[i] - X[i] @ refit(X, y, blocks[i]) for i in range(len(y))])
""",
    # Equation (6.2) for each row, and Pythagoras to join them.
    "set2-answer-distance": """
def block_distance(K, G, block, residuals):
    distances = abs(residuals) * np.sqrt(np.diag(G @ K @ G))[block]
    return np.linalg.norm(distances)
""",
    "set2-answer-pairs": """
def pair_residuals(G, y):
    X, rows = features_of(G), range(len(y))
    R = np.array([[y[j] - X[j] @ refit(X, y, [i, j]) for j in rows] for i in rows])
    np.fill_diagonal(R, G @ y / np.diag(G))
    return R
""",
    # Chapter 4's choice of a ridge, made once for each row of the tables.
    "set2-answer-nested": """
def nested_error(tables):
    rows, candidates = range(tables.shape[1]), range(len(tables))
    chosen = [min(candidates, key=lambda k: np.mean(tables[k, i] ** 2)) for i in rows]
    return chosen, np.mean([tables[chosen[i], i, i] ** 2 for i in rows])
""",
}

MISTAKES = [
    ("set2-answer-refit", "np.eye(keep.sum())", "1", ["set2-check-refit"]),
    (
        "set2-answer-refit",
        "ridge * np.eye",
        "ridge * keep.sum() * np.eye",
        ["set2-check-refit"],
    ),
    (
        "set2-answer-blocks",
        "np.linalg.solve(G[np.ix_(block, block)], c[block])",
        "c[block] / np.diag(G)[block]",
        ["set2-check-blocks"],
    ),
    ("set2-answer-blocks", "c[block])", "y[block])", ["set2-check-blocks"]),
    *[
        ("set2-answer-distance", "change @ K @ change", wrong, ["set2-check-distance"])
        for wrong in [
            "change @ change",
            "residuals @ G[np.ix_(block, block)] @ residuals",
            "residuals @ (G * K * G)[np.ix_(block, block)] @ residuals",
            "residuals**2 @ np.diag(G @ K @ G)[block]",
            "change[block] @ K[np.ix_(block, block)] @ change[block]",
        ]
    ],
    # This takes the ridge back out of G, which fails only with a free intercept.
    (
        "set2-answer-distance",
        "change @ K @ change",
        "change[block] @ residuals - (np.linalg.pinv(G) - K)[0, 0] * change @ change",
        ["set2-check-distance"],
    ),
    (
        "set2-answer-distance",
        "G[:, block]",
        "G[:, sorted(block)]",
        ["set2-check-distance"],
    ),
    ("set2-answer-pairs", "top / bottom", "top.T / bottom", ["set2-check-pairs"]),
    ("set2-answer-pairs", " - G**2", "", ["set2-check-pairs"]),
    ("set2-answer-pairs", "c[:, None]", "c", ["set2-check-pairs"]),
    ("set2-answer-nested", ", where=rows[:, None] != rows", "", ["set2-check-nested"]),
    ("set2-answer-nested", "axis=2", "axis=1", ["set2-check-nested"]),
    ("set2-answer-nested", "tables**2", "abs(tables)", ["set2-check-nested"]),
]

BORROWED = (
    "set2-answer-refit",
    """
def refit_residuals(K, y, ridge, labels):
    from stabkit import Linear, fit_kernel as mine
    X, residuals = np.linalg.cholesky(K), []
    for i, keep in enumerate(labels[:, None] != labels):
        fit = mine(X[keep], y[keep], Linear(), ridge=ridge)
        residuals.append(y[i] - fit.predict(X)[i])
    return residuals
""",
    ["set2-check-refit"],
)

OTHER_METHODS = {
    "set2-answer-blocks": """
def block_residuals(G, y, labels):
    return np.linalg.solve(G * (labels[:, None] == labels), G @ y)
""",
    "set2-answer-pairs": """
def pair_residuals(G, y):
    R = np.diag(G @ y / np.diag(G))
    for i, others in enumerate(~np.eye(len(y), dtype=bool)):
        without = (G - np.outer(G[i], G[i]) / G[i, i])[np.ix_(others, others)]
        R[i, others] = without @ y[others] / np.diag(without)
    return R
""",
    "set2-answer-nested": """
def nested_error(tables):
    tables **= 2
    own = np.diagonal(tables, axis1=1, axis2=2)
    chosen = list(np.argmin(tables.sum(axis=2) - own, axis=0))
    return chosen, np.mean([own[k, i] for i, k in enumerate(chosen)])
""",
}
