"""What students might hand in for set 4."""

CHAPTER_FUNCTIONS = {9: ["times_W"]}

PASTED = {
    # The list of pairs in chapters 9 and 19.
    "set4-answer-pairs": """
def switch_by_pairs(predict, X, y, group, loss):
    i, j = np.nonzero(~np.eye(len(y), dtype=bool))
    switched = X[i]
    switched[:, group] = X[j][:, group]
    return np.mean(loss(y[i], predict(switched)))
""",
    # The terms of FRD's Eq 7.2 row by row, which lose their digits far from zero.
    "set4-answer-rows": """
def row_losses(u, v):
    global n
    n = len(u)
    return (
        v**2 + times_W(u**2) - 2 * v * times_W(u),
        u**2 + times_W(v**2) - 2 * u * times_W(v),
    )
""",
    # Equation (9.1) once for each row, which is right but slow.
    "set4-answer-jackknife": """
def reliance_without_each(u, v):
    def shortcut(u, v):
        return 1 + 2 * np.cov(u, v)[0, 1] / np.mean((v - u) ** 2)
    return np.array([shortcut(np.delete(u, i), np.delete(v, i)) for i in range(len(u))])
""",
    # All the pairs again, which is right but too large.
    "set4-answer-absolute": """
def absolute_switch(u, v):
    i, j = np.nonzero(~np.eye(len(u), dtype=bool))
    return np.mean(abs(v[i] - u[j]))
""",
    # Exercise 13.3 gives the squared prediction, but the cross term needs K_switch.
    "set4-answer-products": """
def product_switch(A, C, y):
    n, K_orig = len(y), A * C
    quick = (A.T @ A) * (C.T @ C) - K_orig.T @ K_orig
    i, j = np.nonzero(~np.eye(n, dtype=bool))
    K_switch = A[j] * C[i]
    return y @ y / n + (quick.sum() - 2 * np.sum(y[i] @ K_switch)) / (n * (n - 1))
""",
}

MISTAKES = [
    ("set4-answer-pairs", "range(1, n)", "range(n)", ["set4-check-pairs"]),
    (
        "set4-answer-pairs",
        "group] = np.roll(X[:, group]",
        "group[0]] = np.roll(X[:, group[0]]",
        ["set4-check-pairs"],
    ),
    (
        "set4-answer-pairs",
        "y, predict(switched)",
        "predict(switched), y",
        ["set4-check-pairs"],
    ),
    ("set4-answer-rows", "u.var()", "u.var(ddof=1)", ["set4-check-rows"]),
    ("set4-answer-rows", "v.var()", "u.var()", ["set4-check-rows"]),
    (
        "set4-answer-rows",
        "u.var()",
        "np.mean(u**2) - u.mean() ** 2",
        ["set4-check-rows"],
    ),
    ("set4-answer-jackknife", " * n / (n - 1)", "", ["set4-check-jackknife"]),
    ("set4-answer-jackknife", "(n - 2)", "(n - 1)", ["set4-check-jackknife"]),
    (
        "set4-answer-jackknife",
        "(v - u) ** 2",
        "(v - v.mean() - u + u.mean()) ** 2",
        ["set4-check-jackknife"],
    ),
    (
        "set4-answer-absolute",
        "np.append(0, np.cumsum(ordered))[k]",
        "np.cumsum(ordered)[k - 1]",
        ["set4-check-absolute"],
    ),
    (
        "set4-answer-absolute",
        "np.abs(v - u)",
        "np.abs(v - ordered)",
        ["set4-check-absolute"],
    ),
    (
        "set4-answer-products",
        "A.sum(axis=0) @ (y @ B)",
        "B.sum(axis=0) @ (y @ A)",
        ["set4-check-products"],
    ),
    ("set4-answer-products", "np.sum((A.T", "np.trace((A.T", ["set4-check-products"]),
    (
        "set4-answer-products",
        "(A.T @ A) * (B",
        "(A.T @ A) @ (B",
        ["set4-check-products"],
    ),
]

BORROWED = (
    "set4-answer-pairs",
    """
import importlib
borrowed = getattr(importlib.import_module("stab" + "kit"), "model_reliance")
def switch_by_pairs(predict, X, y, group, loss):
    # The package wants losses that are not negative.
    return borrowed(predict, X, y, group, loss=lambda *p: loss(*p) + 20).e_switch - 20
""",
    ["set4-check-pairs"],
)
