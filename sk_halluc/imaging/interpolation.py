"""Cubic splines, one axis at a time, which is far faster than ``ndimage.zoom``."""

from functools import lru_cache

import numpy as np
from scipy import ndimage

from .camera import DENSE_LENGTH, Camera
from .footprint import axis_matrix
from .warps import Shape, apply, invert, magnification, pixel_centres, sample

_AVERAGING = 1.3


def _spline_along(image: np.ndarray, axis: int, places: np.ndarray, dtype: type) -> np.ndarray:
    """Interpolate at ``places`` along one axis, with mirrored edges."""
    length = image.shape[axis]
    knots = np.floor(places).astype(int)[:, None] + np.arange(-1, 3)
    distance = abs(knots - places[:, None])
    weights = ((2 - distance).clip(0) ** 3 - 4 * (1 - distance).clip(0) ** 3) / 6
    mirrored = np.minimum(knots % (2 * length), -(knots + 1) % (2 * length))
    along = ndimage.spline_filter1d(image.astype(dtype), axis=axis, output=dtype, mode="reflect").swapaxes(
        0, axis
    )
    large = axis_matrix(weights.astype(dtype), mirrored, length, False) @ along.reshape(length, -1)
    return large.reshape(len(places), *along.shape[1:]).swapaxes(0, axis)


def _enlarged_along(image: np.ndarray, axis: int, scale: float, dtype: type) -> np.ndarray:
    length, new = image.shape[axis], round(image.shape[axis] * scale)
    return _spline_along(image, axis, (np.arange(new) + 0.5) * length / new - 0.5, dtype)


def spline_enlarged(image: np.ndarray, scale: float, dtype: type = float) -> np.ndarray:
    """Enlarge one ``(h, w[, channels])`` image as ``ndimage.zoom`` does."""
    return _enlarged_along(_enlarged_along(image, 1, scale, dtype), 0, scale, dtype)


@lru_cache(maxsize=256)
def _enlarging_matrix(length: int, scale: int) -> np.ndarray:
    return _enlarged_along(np.eye(length), 0, scale, np.float32)


def enlarged_planes(planes: np.ndarray, scale: int) -> np.ndarray:
    """The same for ``(n, h, w)`` planes in single precision. Small ones take two matrix products."""
    if max(planes.shape[1:]) * scale > 2 * DENSE_LENGTH:
        return np.stack([spline_enlarged(plane, scale, np.float32) for plane in planes])
    down, across = (_enlarging_matrix(length, scale) for length in planes.shape[1:])
    return down @ (planes @ across.T)


def resampled(planes: np.ndarray, warp: np.ndarray, shape: Shape) -> np.ndarray:
    """Move ``(n, h, w)`` planes by ``warp`` onto a grid of ``shape``.

    Pixels that are clearly larger than the old ones average them, and others are read from a spline.
    """
    back = invert(warp)
    if magnification(back) > _AVERAGING:
        camera = Camera(back[None], shape, planes.shape[1:])
        return np.concatenate([camera.project(np.ascontiguousarray(plane)) for plane in planes])
    if abs(back[[0, 1], [1, 0]]).max() > 1e-9:
        points = apply(back, pixel_centres(shape))
        return np.stack([sample(plane, points) for plane in planes])
    for axis, (step, start) in ((2, back[0, [0, 2]]), (1, back[1, [1, 2]])):
        places = (start + step * np.arange(shape[axis - 1])).clip(-0.5, planes.shape[axis] - 0.5)
        whole = np.rint(places).astype(int)
        on_pixels = abs(places - whole).max() < 1e-6
        planes = planes.take(whole, axis) if on_pixels else _spline_along(planes, axis, places, np.float32)
    return planes
