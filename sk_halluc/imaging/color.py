"""Intensity scales, and the split of colour into brightness and the rest."""

from collections.abc import Callable

import numpy as np

WHITE = 255.0
"""All the mathematics, and every σ, is in grey levels of this."""

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_TO_LUMA_CHROMA = np.array([_LUMA, [1, 0, 0] - _LUMA, [0, 0, 1] - _LUMA], np.float32)
_TO_RGB = np.linalg.inv(_TO_LUMA_CHROMA)


def white_level(pixels: np.ndarray) -> float:
    """Return the value that stands for white: 1, 255, or that of 10, 12, 14, 16 or more bits.

    Only ``uint8`` is taken at its word: sensors put 10 or 12 bits into ``uint16``,
    and floats come on every scale.

    >>> white_level(np.array([0.0, 0.8])), white_level(np.array([0, 3000], np.uint16))
    (1.0, 4095.0)
    """
    if pixels.dtype == np.uint8:
        return WHITE
    peak = max(float(np.fmax.reduce(pixels, None)), -float(np.fmin.reduce(pixels, None)))
    if pixels.dtype.kind == "f":
        if 0 < peak < 1 / 64:
            return 2.0 ** np.ceil(np.log2(peak))
        # Noise and ringing carry floats past white.
        if not peak > 2:
            return 1.0
        # Whole numbers are more likely a dark 8-bit picture, unless they are very few, as in load_digits.
        if peak <= 32 or (peak < 100 and (pixels % 1 > 0).any()):
            return 2.0 ** np.ceil(np.log2(peak))
        peak /= 1.5
    return 2.0 ** max(8, 2 * np.ceil(np.log2(peak + 1) / 2).item()) - 1


def luminance(rgb: np.ndarray) -> np.ndarray:
    """Return the ``float32`` brightness (ITU-R BT.601) of a ``(..., 3)`` array."""
    return np.asarray(rgb, np.float32) @ _LUMA


def to_planes(pixels: np.ndarray, color: bool) -> np.ndarray:
    """Return ``(1, ...)`` brightness, or ``(3, ...)`` brightness and two colour differences."""
    return np.tensordot(_TO_LUMA_CHROMA, pixels, (1, -1)) if color else pixels[None]


def from_planes(planes: np.ndarray) -> np.ndarray:
    """Undo :func:`to_planes`."""
    return np.tensordot(planes, _TO_RGB, (0, 1)) if len(planes) == 3 else planes[0]


def by_channel(change: Callable[[np.ndarray], np.ndarray], image: np.ndarray) -> np.ndarray:
    """Apply a function of grey images to a grey image, or to each channel of another."""
    return change(image) if image.ndim == 2 else np.stack(list(map(change, image.transpose(2, 0, 1))), -1)


def cast_like(pixels: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Convert to ``dtype``, rounding and saturating if it is an integer type."""
    if dtype.kind in "iu":
        pixels = np.clip(np.rint(pixels), np.iinfo(dtype).min, np.iinfo(dtype).max)
    return pixels.astype(dtype)
