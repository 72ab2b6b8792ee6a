"""Where the pixels leave a character open."""

import numpy as np
from scipy import ndimage

from ..imaging.color import luminance, white_level

UNSURE = 0.25
"""The deviation, as a share of the contrast, past which characters begin to come out wrong."""

_REACH = 7  # frame pixels, about a character, in which to look for ink and paper
# The least contrast, so that the grain of blank paper is not judged as ink.
_OF_RANGE, _OF_WHITE = 1 / 3, 0.02


def doubt(image: np.ndarray, std: np.ndarray, scale: int) -> np.ndarray:
    """Return the RMS deviation over one frame pixel, as a share of the range from ink to paper nearby."""
    grey = (luminance(image) if image.ndim == 3 else image).astype(np.float32)
    variance = ndimage.uniform_filter(np.atleast_3d(std)[..., 0].astype(np.float32) ** 2, scale | 1)
    contrast = ndimage.morphological_gradient(grey, _REACH * scale | 1)
    least = max(_OF_RANGE * float(np.ptp(grey)), _OF_WHITE * white_level(grey))
    return np.sqrt(variance.clip(0)) / np.maximum(contrast, least)


def unsure_places(image: np.ndarray, std: np.ndarray, scale: int) -> np.ndarray:
    """Return true within a frame pixel of where :func:`doubt` passes ``UNSURE``."""
    return ndimage.maximum_filter(doubt(image, std, scale) > UNSURE, 2 * scale + 1)
