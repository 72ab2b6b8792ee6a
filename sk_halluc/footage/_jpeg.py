"""Read from a decoded picture how coarsely JPEG quantised it."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

_MOST_SIDE = 72
# The nine lowest frequencies, and their steps in the standard's example table, which most encoders scale.
_DOWN, _ACROSS = np.array([(0, 1), (1, 0), (2, 0), (1, 1), (0, 2), (0, 3), (1, 2), (2, 1), (3, 0)]).T
_STEPS = np.array([11, 12, 14, 12, 10, 16, 14, 13, 14])
_TABLES = np.unique(
    np.rint(np.outer([50 / q if q < 50 else 2 - q / 50 for q in range(8, 88)], _STEPS)), axis=0
)
_SURE = 6.0  # standard deviations


def jpeg_damage(grey: np.ndarray) -> float:
    """Return the noise, in grey levels, that does as much harm as the picture's JPEG quantisation, or 0.

    Quantised cosine coefficients lie on a lattice, but only in blocks cut where the encoder cut them.
    """
    top, left = (max(n - _MOST_SIDE, 0) // 2 for n in grey.shape)
    grey = grey[top : top + _MOST_SIDE, left : left + _MOST_SIDE]
    if min(grey.shape) < 15:
        return 0.0
    cosines = fft.dctn(sliding_window_view(grey, (8, 8)), axes=(2, 3), norm="ortho")
    # In the right cut the finest cosines have vanished.
    finest = np.minimum(abs(cosines[..., 3:, 3:]), 3).mean((2, 3))
    cuts = sorted(np.ndindex(8, 8), key=lambda cut: finest[cut[0] :: 8, cut[1] :: 8].mean())[:4]
    sureness, step = 0.0, 0.0
    for row, column in cuts:
        # The picture may have been turned since.
        for down, across in (_DOWN, _ACROSS), (_ACROSS, _DOWN):
            multiples = cosines[row::8, column::8, down, across].reshape(-1, 1, len(_STEPS)) / _TABLES
            counted = abs(multiples) > 0.5
            scores = (np.cos(2 * np.pi * multiples) * counted).sum((0, 2)) / np.sqrt(
                counted.sum((0, 2)) / 2 + 1
            )
            sureness, step = max((sureness, step), (scores.max(), _TABLES[scores.argmax()].mean()))
    return float(1.9 * step**0.6) if sureness > _SURE else 0.0
