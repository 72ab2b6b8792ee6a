"""TLcR-RL, the strongest published patch method that we know of, as a yardstick for speed and error.

Jiang et al., "Context-Patch Face Hallucination Based on Thresholding Locality-constrained
Representation and Reproducing Learning".
"""

from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from sk_halluc import degrade

SIDE, STRIDE, NEIGHBOURS, TAU, POSITION_WEIGHT = 12, 8, 500, 0.04, 10
OFFSETS = (-4, -2, 0, 2, 4)


def bicubic(images: np.ndarray, scale: int) -> np.ndarray:
    size = images.shape[2] * scale, images.shape[1] * scale
    return np.array([Image.fromarray(i.astype("f4")).resize(size, Image.Resampling.BICUBIC) for i in images])


class Dictionary:
    """Patches of enlarged images, each with the detail that it lacks."""

    def __init__(self, high: np.ndarray, scale: int) -> None:
        soft = bicubic(np.asarray(degrade(high.astype("f4"), scale)), scale)
        self.soft, self.detail = (
            sliding_window_view(a, (SIDE, SIDE), (1, 2)) for a in (soft, high.astype("f4") - soft)
        )

    def around(self, top: int, left: int) -> tuple[np.ndarray, np.ndarray]:
        """Return keys and details, ``(n_images, n_offsets, length)``, for the window around a patch."""
        moves = np.array(list(product(OFFSETS, OFFSETS)))
        places = moves + np.array([top, left])
        inside = ((places >= 0) & (places < self.soft.shape[1:3])).all(1)
        soft, detail = (
            a[:, *places[inside].T].reshape(len(a), -1, SIDE**2) for a in (self.soft, self.detail)
        )
        position = np.broadcast_to(POSITION_WEIGHT * abs(moves[inside]).astype("f4"), (*soft.shape[:2], 2))
        return np.dstack([soft - soft.mean(2, keepdims=True), position]), detail


def representation(differences: np.ndarray) -> np.ndarray:
    """Return weights that sum to one and minimise ``|w D|² + τ Σ (w |D|)²`` for each stack of rows ``D``."""
    squares = np.einsum("qkd,qkd->qk", differences, differences)
    freedom = 1 / (TAU * squares + 1e-6 * squares.sum(1, keepdims=True) + 1e-9)
    scaled = (differences * freedom[..., None]).swapaxes(1, 2)
    system = scaled @ differences + np.eye(differences.shape[2], dtype="f4")
    weights = freedom * (1 - (differences @ np.linalg.solve(system, scaled.sum(2, keepdims=True)))[..., 0])
    return weights / weights.sum(1, keepdims=True)


def tlcr_rl(low: np.ndarray, train: np.ndarray, scale: int, rounds: int = 5) -> np.ndarray:
    """Enlarge ``low``; each further round adds an image's own last result to its dictionary."""
    soft, learned = bicubic(low, scale), Dictionary(train, scale)
    tops, lefts = (np.union1d(np.arange(0, n - SIDE, STRIDE), n - SIDE) for n in soft.shape[1:])
    nearest, own, result = {}, None, soft
    for _ in range(rounds + 1):
        added, overlap = np.zeros_like(soft), np.zeros_like(soft[0])
        for top, left in product(tops, lefts):
            patch = np.s_[..., top : top + SIDE, left : left + SIDE]
            queries = np.zeros((len(soft), 1, SIDE**2 + 2), "f4")
            queries[:, 0, :-2] = (soft[patch] - soft[patch].mean((1, 2), keepdims=True)).reshape(
                len(soft), -1
            )
            keys, details = (a.reshape(-1, a.shape[2]) for a in learned.around(top, left))
            if own is None:
                distances = np.einsum("nd,nd->n", keys, keys) - 2 * queries[:, 0] @ keys.T
                nearest[top, left] = distances.argpartition(NEIGHBOURS)[:, :NEIGHBOURS].copy()
            keys, details = keys[nearest[top, left]], details[nearest[top, left]]
            if own is not None:
                keys, details = map(np.hstack, zip((keys, details), own.around(top, left), strict=True))
            added[patch] += (representation(keys - queries)[:, None] @ details).reshape(-1, SIDE, SIDE)
            overlap[patch] += 1
        result = soft + added / overlap
        own = Dictionary(result, scale)
    return result
