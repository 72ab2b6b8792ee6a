"""Steps that learn what sharp images of one class look like."""

from ._base import Prior
from ._features import PyramidFeatures
from ._parent_structure import ParentStructureRegressor
from ._patch_regressor import PatchRegressor
from .mixture import PatchMixtureRegressor
from .neighbors.examples import Neighbors
from .network import NetworkRegressor

__all__ = [
    "Neighbors",
    "NetworkRegressor",
    "ParentStructureRegressor",
    "PatchMixtureRegressor",
    "PatchRegressor",
    "Prior",
    "PyramidFeatures",
]
