"""Find, region by region, the gain that gives an image the polarity and contrast of the training set.

A prior that learned black print on white then also serves a faded page, or a lit sign.
"""

from collections.abc import Callable

import numpy as np
from scipy import ndimage

from .basis import cut_patches, patch_origins

Cost = Callable[[np.ndarray, float], np.ndarray]
"""Gives a prior's negative log-likelihood per dimension, for the patches at some origins times a gain."""

BLANK = 0.5
"""A patch that varies by fewer grey levels than this is blank paper."""

_GAINS = [sign * 2.0**power for sign in (1, -1) for power in (0, -2, -1, 1, 2, 3)]
_N_PROBES = 400  # A small image's probes overlap until they are about this many.
_REGION = 2.0  # The standard deviation, in patches, of the window over which one gain is chosen.
_FLIP_MARGIN = 0.08  # A negative gain must win by this much cost, so that chance does not turn a region over.


class Probes:
    """A sparse grid of patches of ``image``, over which costs are averaged region by region.

    ``origins`` holds those that are not blank, and each counts by its contrast.
    """

    def __init__(self, image: np.ndarray, size: int) -> None:
        stride = int(np.clip(np.sqrt(image.size / _N_PROBES), max(size // 4, 1), size))
        origins = patch_origins(image.shape, size, stride)
        starts = [np.unique(along) for along in origins.T]
        self._contrast = cut_patches(image, origins, size).std((1, 2)).reshape(len(starts[0]), -1)
        self._busy, self._sigma = self._contrast > BLANK, _REGION * size / stride
        self._nearest = [
            np.searchsorted((along[1:] + along[:-1] + size) / 2, np.arange(length))
            for along, length in zip(starts, image.shape, strict=True)
        ]
        self.origins = origins[self._busy.ravel()]

    def _summed(self, values: np.ndarray | float) -> np.ndarray:
        table = np.zeros(self._busy.shape)
        table[self._busy] = values * self._contrast[self._busy]
        return ndimage.gaussian_filter(table, self._sigma, mode="constant")

    def averaged(self, values: np.ndarray) -> np.ndarray:
        """Return the mean, around each place of the grid, of a value for each of ``origins``."""
        return self._summed(values) / (self._summed(1.0) + 1e-30)

    def spread(self, table: np.ndarray) -> np.ndarray:
        """Give each pixel the value of the nearest place of the grid."""
        return table.astype(np.float32)[np.ix_(*self._nearest)]

    def best_gains(self, cost: Cost, margin: float) -> tuple[np.ndarray | None, np.ndarray]:
        """Return each pixel's gain of least ``cost``, or None if that is 1; and the grid's costs with it.

        A gain that changes the contrast must win by ``margin``.
        """
        if not len(self.origins):
            return None, np.zeros(self._busy.shape)
        costs: dict[float, np.ndarray] = {}

        def best_with(gains: list[float]) -> np.ndarray:
            for gain in gains:
                handicap = margin * (abs(gain) != 1) + _FLIP_MARGIN * (gain < 0)
                costs[gain] = self.averaged(cost(self.origins, gain) + handicap)
            return np.array(list(costs))[np.argmin(list(costs.values()), 0)]

        octaves = np.unique(best_with(_GAINS)).tolist()
        best = best_with(sorted({half * 2**0.5 for gain in octaves for half in (gain, gain / 2)}))
        return None if (best == 1).all() else self.spread(best), np.min(list(costs.values()), 0)


def gains_at(gain_map: np.ndarray | None, origins: np.ndarray, size: int) -> np.ndarray:
    """Return the gain in the middle of each patch."""
    return np.ones(len(origins), np.float32) if gain_map is None else gain_map[tuple((origins + size // 2).T)]
