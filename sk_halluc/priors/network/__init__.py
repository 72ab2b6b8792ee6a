"""A convolutional network as the prior."""

from ._evidence import TOLERANCE
from ._regressor import NetworkRegressor

__all__ = ["TOLERANCE", "NetworkRegressor"]
