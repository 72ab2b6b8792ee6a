"""Overlapping patches of the result: where they lie, what the frames saw of them, and their blend."""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from ..imaging.footprint import axis_matrix, axis_taps
from ..imaging.observation import Observation
from ..imaging.warps import Shape, apply, invert
from ._groups import distinct_rows

_STEPS = 32  # positions tabulated in each pixel
_SURE = 5.0  # A patch whose variance is below this has nearly full weight.
_LEAST_INSIDE = 0.55
_MOST_ROWS_ACROSS = 24


def patch_origins(shape: Shape, size: int, stride: int) -> np.ndarray:
    """Return the (row, column) of each patch's first pixel; the last ones end at the edge."""
    rows, columns = (np.unique(np.append(np.arange(0, n - size, stride), n - size)) for n in shape)
    return np.stack(np.meshgrid(rows, columns, indexing="ij"), -1).reshape(-1, 2)


def cut_patches(image: np.ndarray, origins: np.ndarray, size: int) -> np.ndarray:
    """Return the ``(n, size, size)`` patches at ``origins``."""
    return sliding_window_view(image, (size, size))[origins[:, 0], origins[:, 1]]


@lru_cache(maxsize=64)
def patch_basis(size: int, n_cosines: int | None) -> np.ndarray:
    """Return, as columns, the lowest cosines along one side of a patch; for None, the pixels."""
    identity = np.eye(size, dtype=np.float32)
    return (
        identity
        if n_cosines is None
        else np.ascontiguousarray(fft.dct(identity, norm="ortho")[:, :n_cosines])
    )


def change_basis(patches: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Return ``matrix.T @ patch @ matrix`` for each patch."""
    half = (patches.reshape(-1, len(matrix)) @ matrix).reshape(*patches.shape[:-1], -1)
    return np.ascontiguousarray(matrix.T) @ half


@lru_cache(maxsize=64)
def axis_response(
    size: int, n_cosines: int | None, width: float, blur: float
) -> tuple[np.ndarray, np.ndarray]:
    """Tabulate a footprint's response to the basis, and its share inside, from one edge to the other."""
    weights, pixels, inside = axis_taps(np.arange(size * _STEPS + 1) / _STEPS - 0.5, size, width, blur)
    return axis_matrix(weights, pixels, size, True) @ patch_basis(size, n_cosines), inside.astype(np.float32)


class PatchEvidence:
    """The pixels, from every frame, that fall mostly inside each patch.

    The exact camera gives the ``residual`` of a ``current`` estimate. Only the change from that estimate
    is seen through the patch's own rows, which take a footprint as upright and as ending at the patch.

    Attributes
    ----------
    current : ndarray of shape (n, d)
        The current estimate of each patch in the basis, less its mean.
    values, precision, outside : ndarray of shape (n, m)
        What each row saw of that, how surely, and the share of it that lies beyond the patch.
    coverage : ndarray of shape (n,)
        The share of each patch that is not in a hole.
    """

    def __init__(
        self,
        observation: Observation,
        current: np.ndarray,
        residual: np.ndarray,
        origins: np.ndarray,
        size: int,
        n_cosines: int | None = None,
    ) -> None:
        camera, (height, width) = observation.camera, observation.camera.frame_shape
        pitch = camera.magnification
        self._table, inside = axis_response(size, n_cosines, pitch * camera.fill_factor, pitch * camera.blur)
        corner = origins[:, ::-1] - 0.5
        back = invert(camera.warps)
        span = abs(back[:, :, :2]).sum(2).max() * size
        side = int(np.ceil(span - 1e-6))
        middle = apply(back, corner + size / 2).swapaxes(0, 1)
        first = np.ceil(middle - side / 2).astype(np.intp)
        x, y = (first[..., axis, None] + np.arange(0, side, -(-side // _MOST_ROWS_ACROSS)) for axis in (0, 1))
        frames = np.arange(len(back))[:, None, None] * height
        pixels = (
            (frames + y.clip(0, height - 1)[..., None]) * width + x.clip(0, width - 1)[..., None, :]
        ).reshape(len(x), -1)
        exists = (((y >= 0) & (y < height))[..., None] & ((x >= 0) & (x < width))[..., None, :]).reshape(
            pixels.shape
        )
        places = [
            np.rint(
                (camera.centres.reshape(-1, 2)[:, axis].take(pixels) - corner[:, axis, None]) * _STEPS
            ).astype(np.intp)
            for axis in (0, 1)
        ]
        for place in places:
            exists &= (place >= 0) & (place < len(inside))
            place.clip(0, len(inside) - 1, out=place)
        share = inside.take(places[0]) * inside.take(places[1])
        precision = observation.precision.take(pixels)
        used = exists & (share > _LEAST_INSIDE * inside.max() ** 2) & (precision > 0)
        order = np.argsort(~used, 1, kind="stable")[:, : max(1, used.sum(1).max())]
        order += used.shape[1] * np.arange(len(used))[:, None]
        used = used.take(order)
        self._across, self._down = (place.take(order) * used for place in places)
        self.precision, self.outside = precision.take(order) * used, (1 - share.take(order)) * used

        self.origins, self.size, self.coverage = origins, size, np.ones(len(origins), np.float32)
        if observation.holes.any():
            self.coverage -= cut_patches(observation.holes, origins, size).mean((1, 2), np.float32)
        patches = cut_patches(current, origins, size)
        patches -= patches.mean((1, 2), keepdims=True)
        if n_cosines is not None:
            patches = change_basis(patches, patch_basis(size, n_cosines))
        self.current = patches.reshape(len(patches), -1)
        seen = np.einsum(
            "pmv,pmv->pm", self._table.take(self._down, 0) @ patches, self._table.take(self._across, 0)
        )
        self.values = residual.take(pixels.take(order)) + seen

    def rows(self, which: np.ndarray | slice) -> np.ndarray:
        """Return the transposed observation matrices of some patches, ``(n, d, m)``."""
        down, across = (
            np.ascontiguousarray(self._table[p[which]].swapaxes(1, 2)) for p in (self._down, self._across)
        )
        return (down[:, :, None] * across[:, None]).reshape(len(down), -1, down.shape[2])

    def geometries(self) -> np.ndarray:
        """Number the patches so that those with the same rows and precisions share a number."""
        return distinct_rows(np.hstack([self._down, self._across, np.log(self.precision + 1e-12).round(1)]))[
            1
        ]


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
        taper = np.sin(np.pi * (np.arange(size, dtype=np.float32) + 0.5) / size) ** 2
        sureness = (evidence.coverage + np.float32(0.01)) * (1 + variance.mean(1) / _SURE) ** -0.75
        window = np.outer(sureness.astype(np.float32), np.outer(taper, taper))
        starts = evidence.origins @ (width, 1)
        first = starts.min()
        places = np.add.outer(starts - first, np.add.outer(np.arange(size) * width, np.arange(size))).ravel()

        def accumulate(totals: np.ndarray, *terms: np.ndarray) -> None:
            for total, values in zip(totals, terms, strict=True):
                part = np.bincount(places, values.ravel())
                total[first : first + len(part)] += part

        moved = window * change.reshape(n, -1)
        accumulate(self._sums, window, moved, moved * change.reshape(n, -1), window * variance)
        if departure is not None:
            if self._departures is None:
                self._departures = np.zeros_like(self._sums[:2])
            accumulate(self._departures, window * departure, window**2)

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
