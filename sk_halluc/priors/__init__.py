"""Steps that learn what sharp images of one class look like."""

from ._base import Prior
from ._features import PyramidFeatures
from ._parent_structure import ParentStructureRegressor
from ._patch_mixture import PatchMixtureRegressor
from .network import NetworkRegressor

__all__ = [
    "NetworkRegressor",
    "ParentStructureRegressor",
    "PatchMixtureRegressor",
    "Prior",
    "PyramidFeatures",
]
