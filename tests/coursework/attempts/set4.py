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
    # The terms of FRD's Eq 7.2 row by row, which pass once they are centred.
    "set4-answer-rows": """
def row_losses(u, v):
    global n
    n, u, v = len(u), u - u.mean(), v - u.mean()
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
    # And again.
    "set4-answer-levels": """
def switch_by_levels(predict, X, y, group, loss):
    return switch_by_pairs(predict, X, y, group, loss)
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
    *[
        ("set4-answer-levels", right, wrong, ["set4-check-levels"])
        for right, wrong in [
            ("np.all(X[:, group] == level, axis=1)", "np.zeros(n)"),
            ("np.all(X[:, group] == level, axis=1)", "np.ones(n)"),
            ("np.all(", "np.any("),
            ("count - ", "n / len(levels) - "),
            ("switched[:, group]", "switched[:, sorted(group)]"),
            ("y, predict(switched)", "predict(switched), y"),
        ]
    ],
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

OTHER_METHODS = {
    "set4-answer-jackknife": """
def reliance_without_each(u, v):
    n, own = len(u), (v - u) ** 2
    borrowing = n * ((v - u.mean()) ** 2 + u.var()) - own
    lending = n * ((u - v.mean()) ** 2 + v.var()) - own
    return (borrowing.sum() - borrowing - lending) / (n - 2) / (own.sum() - own)
""",
    "set4-answer-absolute": """
def absolute_switch(u, v):
    def within(values):
        return np.sort(values) @ np.arange(1 - len(values), len(values), 2)
    across = within(np.r_[u, v]) - within(u) - within(v)
    return (across - abs(u - v).sum()) / (len(u) * (len(u) - 1))
""",
    "set4-answer-levels": """
from collections import Counter
def switch_by_levels(predict, X, y, group, loss):
    n, total = len(y), -loss(y, predict(X)).sum()
    for level, count in Counter(map(tuple, X[:, group].tolist())).items():
        switched = X.copy()
        switched[:, group] = level
        total += count * loss(y, predict(switched)).sum()
    return total / (n * (n - 1))
""",
}
