"""What a model class must do."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from stabkit._data.columns import Columns
from stabkit._data.sample import Sample
from stabkit._data.table import Table
from stabkit._numerics.diagnostics import warn
from stabkit._numerics.linalg import Array
from stabkit.models import Model
from stabkit.reliance.search.quadratics import Quadratics
from stabkit.reliance.switching import Switch

if TYPE_CHECKING:
    from stabkit.reliance.classes.moments import Moments


@dataclass(frozen=True)
class Collinear:
    """Positions of the columns that tie a group to the rest, exactly or nearly."""

    exactly: frozenset[int] = frozenset()
    nearly: frozenset[int] = frozenset()

    def __or__(self, other: "Collinear") -> "Collinear":
        return Collinear(self.exactly | other.exactly, self.nearly | other.nearly)

    def warn(self, columns: Columns, where: str = "") -> None:
        cure = (
            "for a group that splits them. Put them in one group, or use a RidgeClass."
        )
        if names := list(columns.named(sorted(self.exactly))):
            warn(f"Columns {names} are collinear{where}, so MCR+ is infinite {cure}")
        if self.nearly - self.exactly:
            warn(
                f"Columns {list(columns.named(sorted(self.nearly)))} are collinear but "
                f"for their last digits, so MCR+ is huge and arbitrary {cure}"
            )


@dataclass(frozen=True, eq=False)
class GroupLosses:
    """The search's input for one group, and the way back from its z to a model.

    Attributes
    ----------
    quadratics
    model
        Gives the model at z, with a free intercept moved by the second argument.
    collinear
    """

    quadratics: Quadratics
    model: Callable[[Array, float], Model]
    collinear: Collinear = Collinear()


class ClassLosses(ABC):
    """What a class learns from the rows once, for every group and loss limit."""

    columns: Columns
    # The number of rows, or None in a population.
    n: int | None
    least_loss: float
    # The limit on the squared norm, if there is one.
    r: float | None = None

    @abstractmethod
    def best_model(self) -> Model: ...

    @abstractmethod
    def of_group(self, switch: Switch) -> GroupLosses: ...

    def warn_if_doubtful(self, quadratics: Quadratics, z: Array) -> None:  # noqa: B027
        """Warn if rounding in the class itself may show in the witness z."""


class ModelClass(ABC):
    """A set of models whose two losses are quadratics. It needs only `losses`."""

    @abstractmethod
    def losses(self, sample: Sample, max_pairs: float) -> ClassLosses:
        """Read the rows. A class that must visit the pairs obeys `max_pairs`."""

    def losses_from_moments(self, moments: "Moments") -> ClassLosses:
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
            f"not {model_class!r}. For one fitted model, use model_reliance."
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
