"""What students might hand in for set 6."""

CHAPTER_FUNCTIONS = {12: ["lay_ruler", "search"]}

LAY = """
def lay(best, a, b):
    losses = best(a, b)
    if losses is None:
        return -np.inf, np.nan, np.nan
    return a * losses[0] + b * losses[1], *losses
"""

PASTED = {
    # Chapter 10's grid, with the losses of chapter 12.
    "set6-answer-blends": """
def blend_range(A_orig, A_switch, first, second, limit):
    v = np.insert(np.linspace(first, second, 100_000), len(first), -1, axis=-1)
    region = [np.sum((v @ A) * v, axis=-1) for A in (A_orig, A_switch)]
    slopes = (region[1] / region[0])[region[0] <= limit]
    return (slopes.min(), slopes.max()) if len(slopes) else None
""",
    # The curves of the bowl in chapter 12's notes, on a finer grid.
    "set6-answer-floor": """
def joint_floor(weights, heights, least, limit):
    across = np.linspace(least, limit, 100_000)
    return np.max([h / across - a for a, h in zip(weights, heights)], axis=0).min()
""",
    # The chapter's sweep of weights, cut down to the least ration that a check gives.
    "set6-answer-underside": """
def underside(best):
    contacts = [best(g, 1) for g in np.linspace(-0.5, 4, 4)]
    return np.unique([best(1, 0), *contacts, best(-1, 0)], axis=0)
""",
    "set6-answer-aimed": LAY
    + """
def aimed_search(best, end, limit):
    return search(best, end, limit, lay)[:2]
""",
    # Raise the loss limit until the lower end comes down to t.
    "set6-answer-price": LAY
    + """
def price_of_promise(best, t):
    for limit in np.linspace(best(1, 0)[0], 5, 100):
        value, bound, _ = search(best, "lower", limit, lay)
        if value <= t:
            return limit, limit
    return np.inf, np.inf
""",
}


def slips(task, *changes, checks=None):
    checks = [f"set6-check-{name}" for name in checks or [task]]
    return [(f"set6-answer-{task}", right, wrong, checks) for right, wrong in changes]


MISTAKES = [
    *slips(
        "blends",
        ("[low, high, *level]", "[low, high]"),
        ("2 * start @ A @ step", "start @ A @ step"),
        ("min(edges.max(), 1)", "edges.max()"),
        ("*level], low, high)", "*level], 0, 1)"),
    ),
    *slips(
        "floor",
        (", *crossings]", "]"),
        ("(weights[i] - weights[j])", "(weights[j] - weights[i])"),
        ("1 / limit, 1 / least)", "1 / limit, None)"),
    ),
    *slips(
        "underside",
        ("(left[1] - right[1])", "(right[1] - left[1])"),
        (", *between(contact, right)", ""),
        ("best(-1, 0)", "best(0, 1)"),
        ("1e-9", "1e-3"),
    ),
    *slips(
        "aimed",
        ("slope = min(slope, ", "slope = min(np.inf, "),
        ("contact[0] <= limit", "contact[0] < limit"),
        ("h / limit + slope", "h / limit - slope"),
        checks=["aimed-lower", "aimed-upper"],
    ),
    *slips("aimed", ("best(a, sign * b)", "best(a, b)"), checks=["aimed-upper"]),
    *slips(
        "price",
        ("contact is not None and", "contact is None or"),
        ("orig + high * (switch - t * orig)", "orig"),
        ("breaks_promise(best(-t, 1))", "False"),
    ),
]

# The good blends are a ball in one dimension, so Dinkelbach's method needs only QP1QCs.
BORROWED = (
    "set6-answer-blends",
    """
import stabkit
def blend_range(A_orig, A_switch, first, second, limit):
    path = np.array([np.append(second - first, 0), np.append(first, -1)])
    (a, b), _ = path @ A_orig @ path.T
    path[1] -= b / a * path[0]
    orig, switch = (path @ A @ path.T for A in (A_orig, A_switch))
    reach = np.sqrt(max(limit - orig[1, 1], 0) / a)
    low, high = max(-reach, b / a), min(reach, 1 + b / a)
    if low >= high:
        return None
    path[1] += (low + high) / 2 * path[0]
    orig, switch = (path @ A @ path.T for A in (A_orig, A_switch))
    ends, r = [], (high - low) ** 2 / 4
    for sign in (1, -1):
        t = 0
        for _ in range(20):
            A = sign * (switch - t * orig)
            try:
                v = [*stabkit.solve_qp1qc(A[:1, :1], -A[0, 1:], np.eye(1), r).x, 1]
            except Exception:
                return None
            t = (v @ switch @ v) / (v @ orig @ v)
        ends.append(t)
    return ends
""",
    ["set6-check-blends"],
)
