"""Make a dark result easy to see."""

import numpy as np

_WANTED_LEVEL = 0.5  # of white, in the brightest channel
_MOST_GAIN = 64.0


def _levels(image: np.ndarray, white: float) -> np.ndarray:
    return (np.atleast_3d(image).max(2) / np.float32(white)).clip(0, 1)


def brightening_gain(image: np.ndarray, white: float) -> float:
    """Return the gain with which :func:`brighten` takes the middle of an image to mid-grey, or 1 if it is.

    Only the middle counts, so that a bright window behind a face does not keep it dark.
    """
    height, width = image.shape[:2]
    middle = image[height // 4 : height - height // 4, width // 4 : width - width // 4]
    level = max(float(np.median(_levels(middle, white))), 1e-6)
    return float(np.clip(_WANTED_LEVEL / (1 - _WANTED_LEVEL) * (1 - level) / level, 1, _MOST_GAIN))


def brighten(image: np.ndarray, gain: float, white: float) -> np.ndarray:
    """Apply the tone curve ``g x / (1 + (g - 1) x)``, which multiplies shadows by ``g`` and clips nothing.

    ``x`` is each pixel's brightest channel as a share of white. All channels get its factor, so hues stay.

    >>> brighten(np.array([[0.0, 25.0, 100.0]]), 3, 100).round()
    array([[  0.,  50., 100.]])
    """
    factor = gain / (1 + (gain - 1) * _levels(image, white))
    return image * (factor if image.ndim == 2 else factor[..., None])
