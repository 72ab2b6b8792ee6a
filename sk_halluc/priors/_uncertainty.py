"""Combine estimates, and turn their variances into a standard deviation that matches real errors."""

import numpy as np
from scipy import ndimage

from .._records import Prediction
from ..imaging.observation import Observation

Estimate = tuple[np.ndarray, ...]
"""An image, the posterior variance within its patches, and the variance between them."""

_FUSED = 1.02, 1.8  # frames' worth of pixels


def mixed(first: Estimate, second: Estimate, share: np.ndarray | float) -> Estimate:
    """Return ``share`` of the second and the rest of the first. Their disagreement counts as variance."""
    image, within, between = (a + share * (b - a) for a, b in zip(first, second, strict=True))
    return image, within, between + share * (1 - share) * (first[0] - second[0]) ** 2


def fused_share(observation: Observation) -> float:
    """Return 0 if only one frame counted, rising to 1 as the others do."""
    return float(np.interp(observation.n_frames, _FUSED, (0, 1)))


def calibrated(
    estimate: Estimate, observation: Observation, calibration: tuple[tuple[float, ...], ...]
) -> Prediction:
    """Weigh the two variances and a constant, so that about 95% of errors lie within two deviations.

    Each prior has weights for one frame and for several, fitted to held-out faces at ×2 to ×8.
    """
    image, within, between = estimate
    alone, several = np.array(calibration)
    weights = alone + fused_share(observation) * (several - alone)
    variance = ndimage.uniform_filter(weights[0] * within + weights[1] * between, 3).clip(0) + weights[2]
    return Prediction(image.astype(np.float32), np.sqrt(variance, dtype=np.float32))
