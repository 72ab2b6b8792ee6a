"""Estimate the noise of frames from their flattest parts."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage, special

from .observation import ROUNDING_NOISE
from .warps import fill_nearest

_SIDE = 4  # of a block
_LEAST_BLOCKS, _MOST_BLOCKS = 12, 400  # Fewer tell nothing, and more only cost time.
_COSINES = np.kron(*[fft.dct(np.eye(_SIDE), norm="ortho")] * 2)[:, 1:].astype(np.float32)
_NOISES = np.append(0, 0.5 * 2 ** np.arange(0, 6.6, 1 / 4))  # the standard deviations that are tried
_CONTRASTS = 4.0 ** np.arange(0, 9)  # the variances of a block's lowest cosine that are tried
_LOG_ODDS = 2.0  # for each frame, by which less noise may explain the blocks worse and still be chosen
_CHANCE = 0.002  # that the true noise exceeds the upper bound
# One frame's noise is believed if its median block has little more energy than the noise (first range),
# or its broad shapes have much more (second). Both are in units of the noise's variance.
_ALONE, _BELOW_SHAPES = (1.4, 1.9), (1.0, 2.0)
_SLIGHT = 3.0  # grey levels


@cache
def _hypotheses(slope: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the inverse variance of each cosine, and the log-determinant, for each contrast and noise."""
    squares = np.add.outer(np.arange(_SIDE) ** 2, np.arange(_SIDE) ** 2).ravel()[1:]
    scene = _CONTRASTS[:, None, None] * squares**-slope
    variances = (scene + (_NOISES**2 + ROUNDING_NOISE**2)[:, None]).reshape(-1, len(squares))
    return (1 / variances).astype(np.float32), np.log(variances).sum(1, keepdims=True).astype(np.float32)


def _blocks(frames: np.ndarray, known: np.ndarray, side: int, step: int) -> np.ndarray:
    def cut(images: np.ndarray) -> np.ndarray:
        return sliding_window_view(images, (side, side), (1, 2))[:, ::step, ::step].reshape(-1, side**2)

    return cut(frames) if known.all() else cut(frames)[cut(known).all(1)]


def _upper_bound(blocks: np.ndarray) -> float:
    if len(blocks) < 2:
        return np.inf
    size = blocks.shape[1]
    # Rounding can make a block flatter than its noise, by about an eighth for each pixel.
    energy, ranks = np.sort(blocks.var(1) * size + size / 8), 2 ** np.arange(int(np.log2(len(blocks))))
    shares = special.betaincinv(ranks, len(blocks) + 1 - ranks, _CHANCE)
    return float(np.sqrt((energy[ranks - 1] / special.chdtri(size - 1, 1 - shares)).min(initial=np.inf)))


def most_noise(frames: np.ndarray, known: np.ndarray) -> float:
    """Return the most noise that could have left the quietest blocks as quiet as they are."""
    step = max(1, int(np.sqrt(frames.size / _MOST_BLOCKS / 10)))
    sides = [side for side in (2, 3, 4) if side <= min(frames.shape[1:])]
    return min((_upper_bound(_blocks(frames, known, side, step)) for side in sides), default=np.inf)


def estimate_noise(frames: np.ndarray, known: np.ndarray) -> float:
    """Return the standard deviation of white noise in ``(k, h, w)`` frames, beyond that of rounding.

    Each block is taken as a scene with a falling spectrum and any contrast, plus noise that all share.
    The answer is the least noise that explains the blocks nearly as well as the best does: a tiny face
    has few flat parts, and taking its detail for noise would lose that detail.
    """
    if min(frames.shape[1:]) < _SIDE:
        return 0.0
    step = max(2, int(np.sqrt(frames.size / _MOST_BLOCKS / 2)))
    energy = (_blocks(frames, known, _SIDE, step) @ _COSINES) ** 2
    if len(energy) < _LEAST_BLOCKS or frames[0].size < (300 if len(frames) == 1 else 180):
        return 0.0
    energy = energy[np.argsort(energy.sum(1))]
    # The fewer pixels a whole subject is squeezed into, the flatter its spectrum.
    slope = round(float(np.interp(frames[0].size, (200, 700), (0.5, 1.3))), 1)
    precisions, log_determinants = _hypotheses(slope)
    costs = precisions @ energy[: len(energy) // 2].T + log_determinants
    totals = costs.reshape(len(_CONTRASTS), len(_NOISES), -1).min(0).sum(1) / 2
    noise = _NOISES[np.argmax(totals <= totals.min() + _LOG_ODDS * len(frames))]
    if noise == 0:
        return 0.0
    if len(frames) == 1:
        # Noise is all there is in most blocks, or lies below broader shapes. Grass, say, does neither.
        alone = np.interp(energy[len(energy) // 2].mean() / noise**2, _ALONE, (1, 0))
        shapes = ndimage.uniform_filter(fill_nearest(frames[0], known[0]), 9).var()
        noise *= max(alone, np.interp(shapes / noise**2, _BELOW_SHAPES, (0, 1)))
    noise = min(noise, most_noise(frames, known))
    # One frame gains nothing from allowing for slight noise, and should be reproduced.
    return float(noise) if len(frames) > 1 or noise >= _SLIGHT else 0.0
