"""What the frames saw of each patch of the result."""

from functools import lru_cache

import numpy as np

from ...imaging.camera import Camera
from ...imaging.footprint import axis_matrix, axis_taps
from ...imaging.observation import Observation
from ...imaging.warps import apply, invert
from .basis import change_basis, cut_patches, patch_basis
from .contrast import gains_at
from .groups import distinct_rows

_STEPS = 32  # positions tabulated in each pixel
_LEAST_INSIDE = 0.55  # A frame's pixel counts for a patch if this share of its light comes from there.
_MOST_ROWS_ACROSS = 24  # Frames finer than this, in pixels across a patch, are thinned out.


@lru_cache(maxsize=64)
def axis_response(
    size: int, n_cosines: int | None, width: float, blur: float
) -> tuple[np.ndarray, np.ndarray]:
    """Tabulate a footprint's response to the basis, and its share inside, from one edge to the other."""
    weights, pixels, inside = axis_taps(np.arange(size * _STEPS + 1) / _STEPS - 0.5, size, width, blur)
    return axis_matrix(weights, pixels, size, True) @ patch_basis(size, n_cosines), inside.astype(np.float32)


def _nearby_pixels(camera: Camera, middles: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return, for each patch, the flat indices of a square of pixels in every frame, and which exist."""
    (height, width), back = camera.frame_shape, invert(camera.warps)
    frames = np.arange(len(back))[:, None]
    span = abs(back[:, :, :2]).sum(2).max() * size
    found = apply(back, middles)
    if camera.flow is not None:
        # Solve warp(p) + flow(p) = middle by fixed-point iteration, which converges for a smooth flow.
        for _ in range(4):
            column, row = np.moveaxis(np.rint(found).astype(np.intp).clip(0, (width - 1, height - 1)), -1, 0)
            found = apply(back, middles - camera.flow[frames, row, column])
        if np.ptp(camera.flow, axis=(1, 2)).any():
            span += 2  # A flow that varies may also squeeze more pixels into the patch.
    side = int(np.ceil(span - 1e-6))
    first = np.ceil(found.swapaxes(0, 1) - side / 2).astype(np.intp)
    x, y = (first[..., axis, None] + np.arange(0, side, -(-side // _MOST_ROWS_ACROSS)) for axis in (0, 1))
    pixels = ((frames * height + y.clip(0, height - 1)) * width)[..., None] + x.clip(0, width - 1)[
        ..., None, :
    ]
    exists = ((y >= 0) & (y < height))[..., None] & ((x >= 0) & (x < width))[..., None, :]
    return pixels.reshape(len(x), -1), exists.reshape(len(x), -1)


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
    gains : ndarray of shape (n,)
        What each patch was multiplied by, to have the training images' polarity and contrast.
    """

    def __init__(
        self,
        observation: Observation,
        current: np.ndarray,
        residual: np.ndarray,
        origins: np.ndarray,
        size: int,
        n_cosines: int | None = None,
        gain_map: np.ndarray | None = None,
    ) -> None:
        camera = observation.camera
        magnification = camera.magnification
        self._table, inside = axis_response(
            size, n_cosines, magnification * camera.fill_factor, magnification * camera.blur
        )
        corner = origins[:, ::-1] - 0.5
        pixels, exists = _nearby_pixels(camera, corner + size / 2, size)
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
        self.gains = gains_at(gain_map, origins, size)
        if gain_map is not None:
            gains = self.gains[:, None]
            self.current, self.values = self.current * gains, self.values * gains
            self.precision = self.precision / gains**2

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
