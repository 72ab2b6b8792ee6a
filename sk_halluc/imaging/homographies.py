"""Homographies, the ``(3, 3)`` warps between two views of a plane, on the same points as :mod:`.warps`."""

import numpy as np


def from_affine(warps: np.ndarray) -> np.ndarray:
    """Give ``(..., 2, 3)`` warps their third row."""
    return np.concatenate([warps, np.broadcast_to([0.0, 0, 1], (*warps.shape[:-2], 1, 3))], -2)


def project(homography: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Move ``(..., n, 2)`` points by ``(..., 3, 3)`` homographies."""
    moved = points @ homography[..., :2].swapaxes(-1, -2) + homography[..., None, :, 2]
    return moved[..., :2] / moved[..., 2:]


def tangent(homography: np.ndarray, point: np.ndarray) -> np.ndarray:
    """Return the affine warp that agrees with one homography near ``point``."""
    (image,), depth = project(homography, point[None]), homography[2] @ (*point, 1)
    linear = (homography[:2, :2] - np.outer(image, homography[2, :2])) / depth
    return np.column_stack([linear, image - linear @ point])


def fit_homography(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Return the homography through four pairs of points, by solving for eight of its entries.

    >>> square = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    >>> fit_homography(square, square / (1 + square[:, :1])).round(6) + 0
    array([[1., 0., 0.],
           [0., 1., 0.],
           [1., 0., 1.]])
    """
    rows = [
        row
        for (x, y), (u, v) in zip(source, target, strict=True)
        for row in ([x, y, 1, 0, 0, 0, -u * x, -u * y], [0, 0, 0, x, y, 1, -v * x, -v * y])
    ]
    return np.append(np.linalg.solve(rows, target.ravel()), 1).reshape(3, 3)
