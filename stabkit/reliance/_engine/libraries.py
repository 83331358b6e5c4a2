"""What other libraries' models need, where their `predict` would err in silence.

statsmodels and LightGBM read a DataFrame by position. statsmodels also leaves out an
offset, and may predict something other than the column that its formula names. None
of these libraries is imported: a fitted model carries all that is asked of it here.
"""

import re
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from stabkit._types import Array, Data, Names

# y is taken for one column and not another if these quantiles are so many times nearer.
QUANTILES, CLEARLY = np.linspace(0.05, 0.95, 19), 2.0


def in_fitted_order(model: Any, X: Data, name: str) -> Data:
    """X, with any named columns in the order that the model was fitted to."""
    fitted, goes_by_position = _fitted_columns(model)
    if isinstance(X, np.ndarray) or not fitted:
        return X
    frame = nw.from_native(X, eager_only=True)
    names = frame.columns
    if not set(names) <= set(fitted):
        # LightGBM keeps each name as text, with underscores for its spaces.
        names = [str(label).replace(" ", "_") for label in names]
    if goes_by_position and set(names) != set(fitted):
        raise ValueError(
            f"{name} was fitted to the columns {fitted}, but X has {frame.columns}. "
            "Pass the same columns, in any order, with any constant that add_constant "
            "made. To match them by position, pass X.to_numpy()."
        )
    if names == fitted or not set(names) <= set(fitted):
        return X
    order = np.argsort([fitted.index(label) for label in names])
    return frame[:, order.tolist()].to_native()


def _fitted_columns(model: Any) -> tuple[list[Any], bool]:
    """The names that a model remembers, and whether it would take any others."""
    if inner := _statsmodels(model):
        if hasattr(inner, "formula"):
            return [], False
        if inner.data.orig_exog is None:  # remove_data leaves the parameters' names.
            return list(inner.exog_names), False
        return list(getattr(inner.data.orig_exog, "columns", ())), True
    best = getattr(model, "best_estimator_", model)
    booster = getattr(best, "booster_", best)
    if type(booster).__module__.startswith("lightgbm.basic"):
        names = booster.feature_name()
        made_up = names == [f"Column_{j}" for j in range(len(names))]
        return [] if made_up else names, True
    catboost = getattr(model, "feature_names_", None) or ()
    return list(getattr(model, "feature_names_in_", catboost)), False


def check_needs_only_X(model: Any, name: str) -> None:
    """Refuse a statsmodels fit whose `predict` wants more about each row than X."""
    inner = _statsmodels(model)
    needs = {
        "exposure": np.any(getattr(inner, "exposure", None)),
        "offset": np.any(getattr(inner, "offset", None)),
        "exog_infl": getattr(inner, "k_inflate", 0) > 1,
    }
    for option in filter(needs.get, needs):
        raise ValueError(
            f"{name} was fitted with an {option}, which its predict does not take from "
            f"X. Put the {option} in X, and pass a function such as lambda X: "
            f"fit.predict(X[columns], {option}=X[...])."
        )


def binomial_classes(model: Any) -> Names | None:
    """The two labels of a Binomial formula's outcome. It predicts the *first* one."""
    inner = _statsmodels(model)
    if not hasattr(inner, "formula") or not hasattr(inner, "n_trials"):
        return None
    # Labels make two 0/1 columns, with names like sold[no] and sold[yes].
    names = inner.endog_names
    if isinstance(names, str) or not all(name.endswith("]") for name in names):
        return None
    sources = _outcome_sources(inner).values()
    labels = {label for column in sources for label in column.tolist()}
    return tuple(
        next(
            (label for label in (*labels, False, True) if name.endswith(f"[{label}]")),
            name[name.rindex("[") + 1 : -1],
        )
        for name in names
    )


def check_outcome(model: Any, y: Array, name: str) -> None:
    """If the outcome was made from other columns, y must clearly be the outcome.

    np.log(y) ~ x predicts the log, and a Binomial of two counts predicts a share.
    """
    if not (inner := _statsmodels(model)):
        return
    if inner.data.orig_endog is None and not hasattr(inner, "formula"):
        return  # remove_data has left nothing to compare y with.
    outcome, sources = inner.endog_names, _outcome_sources(inner)
    if hasattr(inner, "n_trials") and np.shape(inner.data.orig_endog)[1:] == (2,):
        outcome = "the share of successes"
        sources = dict(enumerate(np.asarray(inner.data.orig_endog).T))
    elif str(outcome) in sources:
        return

    def distance(column: Array) -> float:
        theirs = np.nanquantile(column.astype(np.float64), QUANTILES)
        return float(np.abs(np.quantile(y, QUANTILES) - theirs).sum())

    for source in sources.values():
        if source.dtype.kind not in "iuf" or np.isin(inner.endog, source).all():
            continue
        if inner.endog is None or distance(source) < CLEARLY * distance(inner.endog):
            raise ValueError(
                f"{name} predicts {outcome}, but y may be a column that this was made "
                f"from. Pass {outcome} as y. If you did, pass lambda X: fit.predict(X) "
                f"as {name}, which is not checked."
            )


def _outcome_sources(inner: Any) -> dict[Any, Any]:
    """The training columns that the left side of a formula names."""
    if not hasattr(inner, "formula"):
        return {}
    frame, left = inner.data.frame, str(inner.endog_names)
    columns = frame.dtype.names if isinstance(frame, np.ndarray) else frame
    return {
        column: np.asarray(frame[column])
        for column in columns
        if re.search(rf"(?<!\w){re.escape(str(column))}(?![\w(])", left)
    }


def _statsmodels(model: Any) -> Any:
    """The model inside a statsmodels fit, or None."""
    ours = type(model).__module__.startswith("statsmodels.")
    return getattr(model, "model", None) if ours else None
