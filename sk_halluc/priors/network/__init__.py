"""A convolutional network as the prior."""

from ._architecture import TrainedNetwork
from ._evidence import SCALE, TOLERANCE
from ._regressor import NetworkRegressor, built_in_arrays

__all__ = ["SCALE", "TOLERANCE", "NetworkRegressor", "TrainedNetwork", "built_in_arrays"]
