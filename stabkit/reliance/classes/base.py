"""What a model class must do."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

from stabkit._data.columns import Columns
from stabkit._data.sample import Sample
from stabkit._data.table import Table
from stabkit._numerics.diagnostics import warn
from stabkit._numerics.linalg import Array
from stabkit.models import Model
from stabkit.reliance.classes.collinear import Collinear
from stabkit.reliance.search.extremes import LinearFunctions
from stabkit.reliance.search.quadratics import Quadratics, SumOfSquares
from stabkit.reliance.switching import Switch

if TYPE_CHECKING:
    from stabkit.reliance.classes.moments import Moments


# What a switch costs each model, in any form of which two can be subtracted.
Cost = TypeVar("Cost")


@dataclass(frozen=True, eq=False)
class GroupLosses:
    """The search's input for one cost, and the way back from its z to a model.

    Attributes
    ----------
    quadratics
    model
        Gives the model at z, with a free intercept moved by the second argument.
    cost_of_best
        The cost to the class's `best_model`.
    collinear
    """

    quadratics: Quadratics
    model: Callable[[Array, float], Model]
    cost_of_best: float
    collinear: Collinear = Collinear()


class ClassLosses(ABC, Generic[Cost]):
    """What a class learns from the rows once, for every question and loss limit."""

    columns: Columns
    # The loss in the class's own coordinates z, and the z at which it is least.
    e_orig: SumOfSquares
    best: Array
    least_loss: float
    # The limit on the squared norm, if there is one.
    r: float | None = None

    @abstractmethod
    def best_model(self) -> Model: ...

    @abstractmethod
    def cost(self, switch: Switch) -> Cost:
        """e_switch - e_orig, as a function of the model."""

    @abstractmethod
    def for_search(self, cost: Cost) -> GroupLosses:
        """A cost and the loss, in coordinates that hold every model that matters."""

    @abstractmethod
    def predictions(self, X: Array) -> LinearFunctions: ...

    def coefficients(self, contrasts: Array) -> LinearFunctions:
        """The combinations of the columns' coefficients that these rows give."""
        raise TypeError(
            "model_class has no coefficient for each column, as only a LinearClass or "
            "a RidgeClass does. Ask for its predictions or its reliance."
        )

    @abstractmethod
    def on(self, sample: Sample) -> "ClassLosses[Cost]":
        """The same class on a resample, with the work that needs no rows reused."""

    def warn_if_doubtful(self, quadratics: Quadratics, z: Array) -> None:
        """Warn if rounding in the class itself may show in the witness z."""


class ModelClass(ABC):
    """A set of models whose two losses are quadratics. It needs only `losses`."""

    # The columns of the training rows, if the class was built around a fit.
    _trained_on: Columns | None = None

    @abstractmethod
    def losses(self, sample: Sample) -> ClassLosses[Any]:
        """Read the rows, of which none has a weight of 0."""

    def trained_on(self, columns: Columns) -> Self:
        """This new class, told the columns and levels that any X must have."""
        object.__setattr__(self, "_trained_on", columns)
        return self

    def check_size(self, n: int, max_pairs: float) -> None:  # noqa: B027
        """Refuse, before any work, a plain switch that would visit too many pairs."""

    def losses_from_moments(self, moments: "Moments") -> ClassLosses[Any]:
        raise TypeError(
            "model_class must be LinearClass() or RidgeClass(...), whose losses depend "
            f"on the covariance alone, not {self!r}."
        )

    def predictions_within(self, feature_bound: float | None) -> tuple[float, float]:
        """mu and tau such that every prediction is within tau of mu (Lemma 13.5)."""
        raise ValueError(
            "model_class gives no bound on its predictions. Define its methods "
            "predictions_within and ball_features."
        )

    def ball_features(self, table: Table) -> Array:
        """The rows' features in coordinates where the limit is z'z <= r."""
        raise NotImplementedError


def as_model_class(model_class: Any) -> ModelClass:
    if not isinstance(model_class, ModelClass):
        raise TypeError(
            "model_class must be LinearClass(), RidgeClass(...) or KernelClass(...), "
            f"not {model_class!r}. For what tune returns, pass its .model_class(). For "
            "one fitted model, use model_reliance."
        )
    return model_class


def unbounded(reason: str) -> ValueError:
    return ValueError(
        f"The predictions of model_class are unbounded, as it {reason}. Use a "
        "KernelClass, or RidgeClass(max_squared_norm, intercept=False) with a column "
        "of ones for a limited intercept."
    )


def need_feature_bound(quantity: str) -> ValueError:
    return ValueError(
        "Predictions are unbounded unless x is limited. Pass feature_bound, the "
        f"greatest {quantity} that can occur."
    )


def check_least_loss(least_loss: float, zero: float, doubtful: float) -> None:
    """Refuse a class whose least loss is 0 to rounding, and warn if it is nearly so."""
    if least_loss <= zero:
        raise ValueError(
            f"model_class interpolates these rows: its least loss is {least_loss:.3g}, "
            "zero to rounding, and reliance divides by the loss. Use more rows, drop "
            "any column that gives y away, or set a smaller max_squared_norm in a "
            "RidgeClass or a KernelClass."
        )
    if least_loss <= doubtful:
        warn(
            f"model_class nearly interpolates these rows: its least loss is "
            f"{least_loss:.3g}, so rounding may show in the reliance. Use more rows, "
            "or a smaller norm limit."
        )
