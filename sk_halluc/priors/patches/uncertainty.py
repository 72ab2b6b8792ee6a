"""Combine estimates, and turn their variances into a standard deviation that matches real errors."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ..._records import Prediction
from ...imaging.observation import ROUNDING_NOISE, Observation

N_DRAWS = 2
"""Draws that estimate a patch's variance. Few will do, because many patches overlap each pixel."""

CALIBRATION = {
    "neighbors": ((0.52, 7.03, 0.13), (0.39, 3.96, 0.18)),
    "mixture": ((1.38, 1.68, 0.0), (1.65, 2.37, 0.23)),
}
"""Each prior's weights of ``within``, ``between`` and 1, for one frame and for several.

``python -m benchmarks.calibrate_std`` fits them to held-out faces.
"""

_FUSED = 1.02, 1.8  # frames' worth of pixels, between which one frame becomes several


class Estimate(NamedTuple):
    """An ``image``, the posterior variance ``within`` its patches, and the variance ``between`` them."""

    image: np.ndarray
    within: np.ndarray
    between: np.ndarray


def mixed(first: Estimate, second: Estimate, share: np.ndarray | float) -> Estimate:
    """Return ``share`` of the second and the rest of the first. Their disagreement counts as variance."""
    image, within, between = (a + share * (b - a) for a, b in zip(first, second, strict=True))
    return Estimate(image, within, between + share * (1 - share) * (first.image - second.image) ** 2)


def smoothed(estimate: Estimate, smooth: np.ndarray, share: np.ndarray | float) -> Estimate:
    """Give up ``share`` of the detail that an estimate adds to ``smooth``, and keep its variances."""
    return mixed(estimate, estimate._replace(image=smooth), share)


def fused_share(observation: Observation) -> float:
    """Return 0 if only one frame counted, rising to 1 as the others do."""
    return float(np.interp(observation.n_frames, _FUSED, (0, 1)))


def std_scale(errors: np.ndarray) -> float:
    """Return the factor on ``std`` that puts 95% of ``errors``, given in deviations, within two."""
    return float(np.quantile(abs(errors), 0.95) / 2)


def calibrated(estimate: Estimate, observation: Observation, prior: str) -> Prediction:
    """Weigh the two variances and a constant, so that about 95% of errors lie within two deviations."""
    alone, several = np.array(CALIBRATION[prior])
    within, between, constant = alone + fused_share(observation) * (several - alone)
    constant = max(constant, ROUNDING_NOISE**2)
    variance = ndimage.uniform_filter(within * estimate.within + between * estimate.between, 3)
    return Prediction(
        estimate.image.astype(np.float32), np.sqrt(variance.clip(0) + constant, dtype=np.float32)
    )
