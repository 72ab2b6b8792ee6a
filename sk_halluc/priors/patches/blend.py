"""Put overlapping patches together again."""

import numpy as np

from ...imaging.warps import Shape
from .evidence import PatchEvidence

_SURE_VARIANCE = 5.0  # A patch whose variance is below this has nearly full weight.


class Blend:
    """Averages overlapping patches under a Hann window: their change to an image, and their variance."""

    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        self._sums = np.zeros((4, shape[0] * shape[1]), np.float32)
        self._departures: np.ndarray | None = None

    def add(
        self,
        evidence: PatchEvidence,
        change: np.ndarray,
        variance: np.ndarray,
        departure: np.ndarray | None = None,
    ) -> None:
        """Add patches, the surer the heavier. A random ``departure`` from each keeps its variance."""
        size, width, n = evidence.size, self.shape[1], len(change)
        undo = 1 / evidence.gains[:, None]
        change, variance = change.reshape(n, -1) * undo, variance * undo**2
        taper = np.sin(np.pi * (np.arange(size, dtype=np.float32) + 0.5) / size) ** 2
        sureness = (evidence.coverage + np.float32(0.01)) * (1 + variance.mean(1) / _SURE_VARIANCE) ** -0.75
        window = np.outer(sureness.astype(np.float32), np.outer(taper, taper))
        starts = evidence.origins @ (width, 1)
        first = starts.min()
        places = np.add.outer(starts - first, np.add.outer(np.arange(size) * width, np.arange(size))).ravel()

        def accumulate(totals: np.ndarray, *terms: np.ndarray) -> None:
            for total, values in zip(totals, terms, strict=True):
                part = np.bincount(places, values.ravel())
                total[first : first + len(part)] += part

        moved = window * change
        accumulate(self._sums, window, moved, moved * change, window * variance)
        if departure is not None:
            if self._departures is None:
                self._departures = np.zeros_like(self._sums[:2])
            accumulate(self._departures, window * departure * undo, window**2)

    @property
    def covered(self) -> np.ndarray:
        """True where any patch was added."""
        return self._sums[0].reshape(self.shape) > 0

    def result(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the change, the mean variance within the patches, and the variance between them."""
        mean, square, variance = (self._sums[1:] / np.maximum(self._sums[0], 1e-30)).reshape(3, *self.shape)
        between = np.maximum(square - mean**2, 0)
        if self._departures is not None:
            mean += (self._departures[0] / np.sqrt(self._departures[1] + 1e-30)).reshape(self.shape)
        return mean, variance, between
