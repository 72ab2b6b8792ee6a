"""Turn the patches' posterior variances into a standard deviation that matches real errors."""

import numpy as np
from scipy import ndimage

from ..imaging.observation import Observation

DEBUG = []


def calibrated_std(
    image: np.ndarray,
    variance: np.ndarray,
    between: np.ndarray,
    observation: Observation,
    weights: tuple[float, ...],
) -> np.ndarray:
    """Combine the variance within patches, that between them, and the slope of the estimate."""
    slope = sum(ndimage.correlate1d(image, [-0.5, 0, 0.5], axis) ** 2 for axis in (0, 1))
    DEBUG.append((variance, between, slope))
    del DEBUG[:-200]
    total = weights[0] * variance + weights[1] * between
    return np.sqrt(ndimage.uniform_filter(total, 3).clip(0) + 0.1)
