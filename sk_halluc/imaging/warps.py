"""Affine warps as ``(2, 3)`` matrices on (x, y) points, with pixel centres at whole numbers."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

Shape = tuple[int, int]


@dataclass(frozen=True, eq=False)
class Grid:
    """The pixels to recover: their ``shape``, and the ``warp`` onto them from the reference frame."""

    shape: Shape
    warp: np.ndarray

    @classmethod
    def covering(cls, frame_shape: Shape, scale: float) -> Grid:
        """Return the grid that covers a whole frame, ``scale`` times as fine."""
        return cls((round(frame_shape[0] * scale), round(frame_shape[1] * scale)), scaling(scale))

    def offset_by(self, offset: ArrayLike | None) -> Grid:
        """Return this grid for frames whose pixels lie an (x, y) ``offset`` of their own further on."""
        return self if offset is None else Grid(self.shape, compose(self.warp, translation(offset)))


def translation(shifts: ArrayLike) -> np.ndarray:
    """Return the warp that adds each ``(..., 2)`` shift."""
    shifts = np.asarray(shifts, float)
    warps = np.zeros((*shifts.shape, 3))
    warps[..., :2], warps[..., 2] = np.eye(2), shifts
    return warps


def scaling(factor: float) -> np.ndarray:
    """Return the warp that enlarges an image about its top left corner."""
    return np.array([[factor, 0, (factor - 1) / 2], [0, factor, (factor - 1) / 2]], float)


def compose(outer: np.ndarray, inner: np.ndarray) -> np.ndarray:
    """Return the warp that applies ``inner``, then ``outer``."""
    warp = outer[..., :2] @ inner
    warp[..., 2] += outer[..., 2]
    return warp


def invert(warp: np.ndarray) -> np.ndarray:
    """Return the inverse warp."""
    linear = np.linalg.inv(warp[..., :2])
    return np.concatenate([linear, -linear @ warp[..., 2:]], -1)


def apply(warp: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Move ``(..., n, 2)`` points by ``(..., 2, 3)`` warps."""
    return points @ warp[..., :2].swapaxes(-1, -2) + warp[..., None, :, 2]


def magnification(warp: np.ndarray) -> float:
    """Return the factor by which one warp enlarges lengths, on average."""
    return float(np.sqrt(abs(warp[0, 0] * warp[1, 1] - warp[0, 1] * warp[1, 0])))


def fit_warp(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Return the similarity through two pairs of points, or the affine warp through three.

    >>> fit_warp(np.array([[0, 0], [1, 0]]), np.array([[5, 5], [7, 5]])).round() + 0
    array([[2., 0., 5.],
           [0., 2., 5.]])
    """
    if len(source) == 2:
        source, target = (np.vstack([p, p[0] + (p[1] - p[0])[::-1] * (-1, 1)]) for p in (source, target))
    return np.linalg.solve(np.column_stack([source, np.ones(3)]), target).T


def pixel_centres(shape: Shape) -> np.ndarray:
    """Return the ``(height, width, 2)`` coordinates of every pixel."""
    return np.stack(np.meshgrid(np.arange(float(shape[1])), np.arange(float(shape[0]))), -1)


def corners(shape: Shape) -> np.ndarray:
    """Return the four outer corners of an image."""
    return np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * shape[::-1] - 0.5


def lies_on(points: np.ndarray, shape: Shape, margin: float = 0) -> np.ndarray:
    """Return whether each of ``(..., 2)`` points is inside an image that has been grown by ``margin``."""
    half = np.divide(shape[::-1], 2)
    return (abs(points + 0.5 - half) < half + margin).all(-1)


def sample(image: np.ndarray, points: np.ndarray, order: int = 3) -> np.ndarray:
    """Interpolate a grey image at ``(..., 2)`` points; beyond its edge the last pixel goes on."""
    coordinates = [points[..., 1], points[..., 0]]
    return ndimage.map_coordinates(image, coordinates, np.float32, order=order, mode="nearest")


def resample(image: np.ndarray, warp: np.ndarray, shape: Shape) -> np.ndarray:
    """Return a grey image moved by ``warp`` onto a grid of ``shape``, without aliasing."""
    back = invert(warp)
    shrink = magnification(back)
    reach = apply(back, corners(shape))
    margin = 3 * shrink + 8
    size = np.array(image.shape[::-1])
    low = np.clip(reach.min(0) - margin, 0, size - 1).astype(int)
    high = np.clip(reach.max(0) + margin, low + 1, size).astype(int)
    part = image[low[1] : high[1], low[0] : high[0]].astype(np.float32)
    if shrink > 1.01:
        part = ndimage.gaussian_filter(part, 0.4 * np.sqrt(shrink**2 - 1), mode="nearest")
    return sample(part, apply(back, pixel_centres(shape)) - low)


def fill_nearest(image: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Give each unknown pixel the value of the nearest known one."""
    if not known.any():
        return np.zeros_like(image)
    if known.all():
        return image
    return image[tuple(ndimage.distance_transform_edt(~known, return_distances=False, return_indices=True))]


def block_mean(images: np.ndarray, factor: int) -> np.ndarray:
    """Average blocks of the last two axes (Eq. 2); a ragged edge is extended to a whole block."""
    *rest, height, width = images.shape
    if height % factor or width % factor:
        images = np.pad(images, [(0, 0)] * len(rest) + [(0, -height % factor), (0, -width % factor)], "edge")
    rows = np.add.reduce(images.reshape(*rest, -1, factor, images.shape[-1]), -2, np.float32)
    return sum((rows[..., i::factor] for i in range(1, factor)), rows[..., ::factor]) / np.float32(factor**2)


def block_expand(images: np.ndarray, factor: int) -> np.ndarray:
    """Replicate each pixel of the last two axes (Eq. 4)."""
    return images.repeat(factor, -1).repeat(factor, -2)
