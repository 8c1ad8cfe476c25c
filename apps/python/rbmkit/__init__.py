"""Restricted Boltzmann machines that follow scikit-learn's conventions."""

from ._abi import library as _library
from ._native import DivergenceError, Error, RBMWarning
from ._prototype import Chains, GradientEstimator, Step
from ._rbm import RBM

__all__ = ["RBM", "Chains", "DivergenceError", "Error", "GradientEstimator", "RBMWarning", "Step"]
__version__: str = _library.rbm_version().decode()
