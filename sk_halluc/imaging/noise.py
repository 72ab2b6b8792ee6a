"""Estimate the noise of frames from their flattest parts."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from .observation import ROUNDING_NOISE

_SIDE = 4
_MOST_BLOCKS = 400
_COSINES = np.kron(*[fft.dct(np.eye(_SIDE), norm="ortho")] * 2)[:, 1:].astype(np.float32)
_NOISES = np.append(0, 0.5 * 2 ** np.arange(0, 6.6, 1 / 4))
_CONTRASTS = 4.0 ** np.arange(0, 9)
_LOG_ODDS = 2.0


@cache
def _hypotheses(slope: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the inverse variance of each cosine, and the log-determinant, for each contrast and noise."""
    squares = np.add.outer(np.arange(_SIDE) ** 2, np.arange(_SIDE) ** 2).ravel()[1:]
    scene = _CONTRASTS[:, None, None] * squares**-slope
    variances = (scene + (_NOISES**2 + ROUNDING_NOISE**2)[:, None]).reshape(-1, len(squares))
    return (1 / variances).astype(np.float32), np.log(variances).sum(1, keepdims=True).astype(np.float32)


def estimate_noise(frames: np.ndarray, known: np.ndarray) -> float:
    """Return the standard deviation of white noise in ``(k, h, w)`` frames, beyond that of rounding.

    Each block is taken as a scene with a falling spectrum and any contrast, plus noise that all share.
    The answer is the least noise that explains the blocks nearly as well as the best does: a tiny face
    has few flat parts, and taking its detail for noise would lose that detail.
    """
    if min(frames.shape[1:]) < _SIDE:
        return 0.0
    step = max(2, int(np.sqrt(frames.size / _MOST_BLOCKS / 2)))

    def blocks(images: np.ndarray) -> np.ndarray:
        return sliding_window_view(images, (_SIDE, _SIDE), (1, 2))[:, ::step, ::step].reshape(-1, _SIDE**2)

    energy = (blocks(frames)[blocks(known).all(1)] @ _COSINES) ** 2
    energy = energy[np.argsort(energy.sum(1))[: len(energy) // 2]]
    # The fewer pixels a whole subject is squeezed into, the flatter its spectrum.
    slope = round(float(np.interp(frames[0].size, (200, 700), (0.7, 1.3))), 1)
    precisions, log_determinants = _hypotheses(slope)
    costs = (precisions @ energy.T + log_determinants).reshape(len(_CONTRASTS), len(_NOISES), -1) / 2
    totals = costs.min(0).sum(1)
    return float(_NOISES[np.argmax(totals <= totals.min() + _LOG_ODDS)])
