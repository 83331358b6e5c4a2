"""Leave-one-out stability and model class reliance for linear and kernel models."""

from stabkit.diagnostics import NumericalWarning
from stabkit.kernels import RBF, Laplace, Linear, Polynomial

__all__ = ["RBF", "Laplace", "Linear", "NumericalWarning", "Polynomial"]
