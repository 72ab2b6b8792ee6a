"""Convolutional networks that predict in NumPy and learn in PyTorch. They know nothing of faces."""

from .layers import Layers, Weights
from .training import Budget, train

__all__ = ["Budget", "Layers", "Weights", "train"]
