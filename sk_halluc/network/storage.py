"""Fitted arrays that come with the package."""

from importlib.resources.abc import Traversable

import numpy as np

from .layers import Weights


def read_arrays(source: Traversable) -> Weights:
    """Read an ``.npz`` file. What is stored in half precision, to save space, becomes single."""
    with source.open("rb") as file, np.load(file) as stored:
        return {name: x.astype(np.float32) if x.dtype == np.float16 else x for name, x in stored.items()}
