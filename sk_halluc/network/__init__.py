"""Convolutional networks that predict in NumPy and learn in PyTorch. They know nothing of faces."""

from .layers import Layers, Weights
from .storage import read_arrays
from .training import Budget, train

__all__ = ["Budget", "Layers", "Weights", "read_arrays", "train"]
