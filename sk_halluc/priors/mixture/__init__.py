"""Mixtures of Gaussians over patches."""

from ._regressor import PatchMixtureRegressor
from .components import Mixture

__all__ = ["Mixture", "PatchMixtureRegressor"]
