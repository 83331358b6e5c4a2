"""Leave-one-out stability and model class reliance for linear and kernel models."""

from stabkit.diagnostics import NumericalWarning
from stabkit.kernels import RBF, Laplace, Linear, Polynomial
from stabkit.stability.bounds import StabilityBounds, stability_bounds
from stabkit.stability.descent import DescentPath, gradient_descent
from stabkit.stability.fit import KernelFit, fit_kernel
from stabkit.stability.fourier import FourierFeatures, random_fourier_features
from stabkit.stability.interpolants import Interpolant, other_interpolant
from stabkit.stability.loo import LeaveOneOut, leave_one_out
from stabkit.stability.spectra import (
    KernelSpectrum,
    MarchenkoPastur,
    kernel_spectrum,
    marchenko_pastur,
)

__all__ = [
    "DescentPath",
    "FourierFeatures",
    "Interpolant",
    "KernelFit",
    "KernelSpectrum",
    "Laplace",
    "LeaveOneOut",
    "Linear",
    "MarchenkoPastur",
    "NumericalWarning",
    "Polynomial",
    "RBF",
    "StabilityBounds",
    "fit_kernel",
    "gradient_descent",
    "kernel_spectrum",
    "leave_one_out",
    "marchenko_pastur",
    "other_interpolant",
    "random_fourier_features",
    "stability_bounds",
]
