"""Leave-one-out stability and model class reliance for linear and kernel models."""

from stabkit.diagnostics import NumericalWarning

__all__ = ["NumericalWarning"]
