"""Steps that learn what sharp images of one class look like."""

from ._appearance import Appearance
from ._copying import CopiedNeighbor
from ._examples import Examples
from ._features import PyramidFeatures
from ._mixture import Mixture
from ._neighbors import LocalGaussian
from ._parent_structure import ParentStructureRegressor
from ._patch_mixture import PatchMixtureRegressor

LEARNED_PARTS = (Appearance, CopiedNeighbor, Examples, LocalGaussian, Mixture)
"""What the fitted priors are made of, and so what a model file may hold."""

__all__ = ["LEARNED_PARTS", "ParentStructureRegressor", "PatchMixtureRegressor", "PyramidFeatures"]
