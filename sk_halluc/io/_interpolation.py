"""The interpolations that viewers and editors enlarge with, and their inverse by least squares."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import linalg, sparse

_SMOOTHNESS = 1e-3  # Only enough to settle the samples beyond the ends, which the lines barely show.


def _cubic(t: np.ndarray, b: float, c: float) -> np.ndarray:
    """The two-parameter cubics of Mitchell and Netravali."""
    near = np.polyval([12 - 9 * b - 6 * c, -18 + 12 * b + 6 * c, 0, 6 - 2 * b], t)
    far = np.polyval([-b - 6 * c, 6 * b + 30 * c, -12 * b - 48 * c, 8 * b + 24 * c], t)
    return np.where(t < 1, near, far * (t < 2)) / 6


def _lanczos(t: np.ndarray, lobes: int) -> np.ndarray:
    return np.sinc(t) * np.sinc(t / lobes) * (t < lobes)


# For each, how many samples it reaches to either side, and its weight at a distance.
KERNELS: dict[str, tuple[int, Callable[[np.ndarray], np.ndarray]]] = {
    "nearest": (1, lambda t: np.eye(2)[np.argmin(t, axis=1)]),
    "bilinear": (1, lambda t: 1 - t),
    "bicubic": (2, partial(_cubic, b=0, c=0.5)),
    "sharp bicubic": (2, partial(_cubic, b=0, c=0.75)),
    "Mitchell": (2, partial(_cubic, b=1 / 3, c=1 / 3)),
    "Lanczos": (3, partial(_lanczos, lobes=3)),
}


class Interpolation:
    """The matrix ``W`` that takes samples at ``centre + k * factor`` to the pixels of `lines`.

    Attributes
    ----------
    inside : slice
        The samples whose cells lie mostly within the pixels. The others only contribute to them.
    origin : float
        Where the first of those begins, counted from the edge of the first pixel.
    """

    def __init__(self, lines: np.ndarray, factor: float, centre: float, kernel: str) -> None:
        length, (reach, weight) = lines.shape[1], KERNELS[kernel]
        positions = (np.arange(length) - centre) / factor
        if kernel == "nearest":
            # Programs round differently, so a pixel near the end of a cell joins the side that it resembles.
            steps = np.pad(np.abs(np.diff(lines, axis=1)).mean(axis=0), 1, mode="reflect")
            positions -= np.sign(np.diff(steps)) * min(0.45, 0.6 * (factor - 1)) / factor
        taps = np.floor(positions).astype(int)[:, None] + np.arange(1 - reach, reach + 1)
        weights = weight(np.abs(taps - positions[:, None]))
        weights /= weights.sum(axis=1, keepdims=True)
        first, count = taps.min(), np.ptp(taps) + 1
        rows = np.arange(0, taps.size + 1, 2 * reach)
        self._matrix = sparse.csr_array((weights.ravel(), (taps - first).ravel(), rows), dtype=np.float32)

        nearest = (np.rint(positions).astype(int) - first, np.arange(length))
        self._cells = sparse.csr_array((np.ones(length, np.float32), nearest), shape=(count, length))

        self.factor = factor
        low, high = (
            int(np.ceil((-0.5 - centre) / factor + 0.2)),
            int(np.ceil((length - 0.5 - centre) / factor - 0.2)),
        )
        self.inside = slice(low - first, high - first)
        self.origin = centre + 0.5 + (low - 0.5) * factor

        # WᵀW + λDᵀD, where D takes differences, as its upper diagonals.
        normal = self._matrix.T @ self._matrix
        bands = np.array([np.pad(normal.diagonal(k), (k, 0)) for k in reversed(range(2 * reach))], float)
        bands[-1] += _SMOOTHNESS * np.pad(np.full(count - 2, 2), 1, constant_values=1)
        bands[-2, 1:] -= _SMOOTHNESS
        self._cholesky = linalg.cholesky_banded(bands).astype(np.float32)

    def enlarge(self, samples: np.ndarray) -> np.ndarray:
        """Return ``W samples``, for each column."""
        return self._matrix @ samples

    def reduce(self, pixels: np.ndarray) -> np.ndarray:
        """Return the samples whose enlargement comes closest to each column of `pixels`."""
        return linalg.cho_solve_banded((self._cholesky, False), self._matrix.T @ pixels, check_finite=False)

    def average(self, pixels: np.ndarray) -> np.ndarray:
        """Return the mean of the pixels nearest to each sample, for each column."""
        return self._cells @ pixels / np.maximum(self._cells.sum(axis=1), 1)[:, None]


def invert(
    plane: np.ndarray, white: float, across: Interpolation, down: Interpolation | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the samples from which an (h, w) plane, or only its rows, were enlarged, and the misfit."""
    target = plane = plane.astype(np.float32)
    # The overshoot of an edge was clipped at black and white. Put back what the samples predict there.
    dark, bright = plane < 1e-3, plane > white - 1e-3
    for _ in range(6 if (dark | bright).mean() > 1e-3 else 1):
        samples = across.reduce((down.reduce(target) if down else target).T).T
        fitted = across.enlarge(samples.T).T
        fitted = down.enlarge(fitted) if down else fitted
        target = np.where((dark & (fitted < 0)) | (bright & (fitted > white)), fitted, plane)
    return samples, target - fitted
