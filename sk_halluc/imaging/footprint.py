"""The weights with which one pixel of a frame averages the pixels of the sharp image.

What a pixel sees beyond the image is given to the nearest edge, so that its weights sum to one.
"""

import numpy as np
from scipy import sparse
from scipy.special import ndtr

from .warps import Shape

_BLUR_REACH = 3  # standard deviations
_TABLE_STEPS = 256  # A blurred footprint is tabulated this finely in each pixel.


def footprint(distance: np.ndarray, width: float, blur: float) -> np.ndarray:
    """Return the share of a blurred box of ``width`` that falls on a unit pixel ``distance`` away.

    Without blur this is Eq. 9's length of overlap, divided by ``width``.

    >>> footprint(np.array([0, 1, 2]), width=2, blur=0)
    array([0.5 , 0.25, 0.  ])
    """
    if blur < 1e-3:
        return np.clip((width + 1) / 2 - abs(distance), 0, min(width, 1)) / width

    def ramp(t: np.ndarray) -> np.ndarray:
        return t * ndtr(t / blur) + blur * np.exp(-0.5 * (t / blur) ** 2) / np.sqrt(2 * np.pi)

    near, outer, inner = -abs(distance), (width + 1) / 2, (width - 1) / 2
    share = (ramp(near + outer) + ramp(near - outer) - ramp(near + inner) - ramp(near - inner)) / width
    return np.where(-near < outer + _BLUR_REACH * blur, share, 0)


def _within(centres: np.ndarray, reach: float) -> np.ndarray:
    """Return, as columns, the pixels less than ``reach`` from each centre."""
    return (
        np.floor(centres - reach).astype(np.int32)
        + np.arange(1, np.ceil(2 * reach) + 1, dtype=np.int32)[:, None]
    )


def axis_taps(centres: np.ndarray, length: int, width: float, blur: float) -> tuple[np.ndarray, ...]:
    """Return, along one axis, each centre's weights, their pixels, and the share that lies inside."""
    pixels = _within(centres, (width + 1) / 2 + _BLUR_REACH * blur)
    weights = footprint(pixels - centres, width, blur)
    weights /= weights.sum(0)
    kept = pixels.clip(0, length - 1)
    return weights.T.astype(np.float32), kept.T, (weights * (kept == pixels)).sum(0)


def axis_matrix(
    weights: np.ndarray, pixels: np.ndarray, length: int, dense: bool
) -> np.ndarray | sparse.csr_array:
    """Spread each row of ``weights`` over its ``pixels``."""
    n_rows, n_taps = weights.shape
    if dense:
        places = pixels + length * np.arange(n_rows)[:, None]
        return (
            np.bincount(places.ravel(), weights.ravel(), n_rows * length)
            .reshape(-1, length)
            .astype(np.float32)
        )
    starts = np.arange(0, weights.size + 1, n_taps, dtype=np.int32)
    return sparse.csr_array((weights.ravel(), pixels.ravel(), starts), (n_rows, length))


def shrinking(length: int, coarse: int, blur: float = 0.0) -> np.ndarray:
    """Return the matrix from ``length`` fine pixels to ``coarse`` ones; ``blur`` is in coarse pixels."""
    scale = length / coarse
    weights, pixels, _ = axis_taps((np.arange(coarse) + 0.5) * scale - 0.5, length, scale, scale * blur)
    return axis_matrix(weights, pixels, length, True)


def warped_matrix(
    warp: np.ndarray, centres: np.ndarray, shape: Shape, blur: float, fill_factor: float
) -> tuple[sparse.csr_array, np.ndarray]:
    """Return the rows of one frame under any affine warp, and the share of each that lies inside.

    An image pixel is weighed by its distance from the centre along the frame's own two axes.
    """
    height, width = shape
    back = np.linalg.inv(warp[:, :2])
    scale = 1 / np.hypot(*back.T)
    half = (scale * fill_factor + 1) / 2 + _BLUR_REACH * scale * blur
    seen = (abs(centres - (width / 2 - 0.5, height / 2 - 0.5)) < (width / 2, height / 2) + scale / 2).all(1)
    x, y = centres[seen].T
    reach = abs(warp[:, :2]) @ (half / scale)
    columns, rows = _within(x, reach[0]), _within(y, reach[1])
    dx, dy = (columns - x).astype(np.float32), (rows - y).astype(np.float32)
    weights = np.ones((len(dy), *dx.shape), np.float32)
    for (along_x, along_y), step in zip((back * scale[:, None]).tolist(), scale.tolist(), strict=True):
        distance = (along_y * dy)[:, None] + along_x * dx
        if blur:
            table = footprint(
                np.arange(0, 2 * reach.max() + 4, 1 / _TABLE_STEPS), step * fill_factor, step * blur
            )
            weights *= table.astype(np.float32).take((abs(distance) * _TABLE_STEPS + 0.5).astype(np.intp))
        else:
            weights *= footprint(distance, step * fill_factor, 0)
    weights /= weights.sum((0, 1))
    kept_columns, kept_rows = columns.clip(0, width - 1), rows.clip(0, height - 1)
    inside = np.zeros(len(centres), np.float32)
    inside[seen] = ((weights * (kept_columns == columns)).sum(1) * (kept_rows == rows)).sum(0)
    n_taps = len(dx) * len(dy)
    pixels = ((kept_rows * width)[:, None] + kept_columns).reshape(n_taps, -1)
    starts = np.append(0, np.cumsum(seen) * n_taps).astype(np.int32)
    data = weights.reshape(n_taps, -1).T.ravel()
    matrix = sparse.csr_array((data, pixels.T.ravel(), starts), (len(centres), height * width))
    matrix.eliminate_zeros()
    return matrix, inside
