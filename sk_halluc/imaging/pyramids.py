"""Gaussian, Laplacian and derivative pyramids, and parent structures (Eqs. 1–7).

Every function works on the last two axes, at any size.
"""

from functools import lru_cache

import numpy as np
from scipy import ndimage

from .warps import Shape, block_expand, block_mean

FIRST_DERIVATIVE = np.array([-1, 8, 0, -8, 1]) / 16
SECOND_DERIVATIVE = np.array([-1, -2, 6, -2, -1]) / 12
_KERNELS = [(FIRST_DERIVATIVE, -1), (FIRST_DERIVATIVE, -2), (SECOND_DERIVATIVE, -1), (SECOND_DERIVATIVE, -2)]


def derivatives(images: np.ndarray) -> np.ndarray:
    """Return H, V, H² and V² of Eq. 6 along a new first axis, with mirrored edges."""
    return np.stack([ndimage.convolve1d(images, kernel, axis, mode="reflect") for kernel, axis in _KERNELS])


def derivatives_adjoint(fields: np.ndarray) -> np.ndarray:
    """Apply the transpose of :func:`derivatives` to ``(4, H, W)`` fields."""
    total = np.zeros_like(fields[0])
    for field, (kernel, axis) in zip(fields, _KERNELS, strict=True):
        # The mirror image of an odd kernel's output changes sign.
        length, sign = field.shape[axis], 1 if kernel is SECOND_DERIVATIVE else -1
        turn = np.arange(-2, length + 2) % (2 * length)
        mirrored = turn >= length
        padded = field.take(np.where(mirrored, 2 * length - 1 - turn, turn), axis).swapaxes(axis, -1)
        padded[..., mirrored] *= sign
        total += ndimage.correlate1d(padded, kernel)[..., 2:-2].swapaxes(axis, -1)
    return total


@lru_cache(maxsize=64)
def _axis_gain(length: int, second_weight: float) -> np.ndarray:
    waves = np.exp(1j * np.outer(np.pi * np.arange(length) / length, np.arange(5)))
    return abs(waves @ FIRST_DERIVATIVE) ** 2 + second_weight * abs(waves @ SECOND_DERIVATIVE) ** 2


def derivative_gain(shape: Shape, second_weight: float) -> np.ndarray:
    """Return the DCT's diagonal form of ``H'H + V'V + second_weight * (H²'H² + V²'V²)``."""
    return _axis_gain(shape[0], second_weight)[:, None] + _axis_gain(shape[1], second_weight)


def gaussian_pyramid(images: np.ndarray, n_levels: int) -> list[np.ndarray]:
    """Return ``n_levels`` images, each the 2×2 average of the one before (Eqs. 1–2)."""
    levels = [np.asarray(images, np.float32)]
    for _ in range(n_levels - 1):
        levels.append(block_mean(levels[-1], 2))
    return levels


def _expand_like(level: np.ndarray, factor: int, finer: np.ndarray) -> np.ndarray:
    return block_expand(level, factor)[..., : finer.shape[-2], : finer.shape[-1]]


def laplacian_pyramid(gaussian: list[np.ndarray]) -> list[np.ndarray]:
    """Return what each Gaussian level adds to the next, and the top one as it is (Eq. 3).

    >>> laplacian_pyramid(gaussian_pyramid(np.array([[1, 3], [5, 7]]), 2))[0]
    array([[-3., -1.],
           [ 1.,  3.]], dtype=float32)
    """
    details = [fine - _expand_like(gaussian[i + 1], 2, fine) for i, fine in enumerate(gaussian[:-1])]
    return [*details, gaussian[-1]]


def parent_structures(
    images: np.ndarray, n_levels: int, derivative_weight: float, level_decay: float
) -> np.ndarray:
    """Return Eq. 7 for every pixel, ``(..., h, w, 5 * n_levels)``, scaled by the distance's weights.

    Level by level, it holds the Laplacian and the four derivatives of the pixel's parent.
    """
    gaussian = gaussian_pyramid(images, n_levels)
    channels = []
    for depth, (level, laplacian) in enumerate(zip(gaussian, laplacian_pyramid(gaussian), strict=True)):
        features = np.concatenate([laplacian[None], np.float32(derivative_weight) * derivatives(level)])
        channels.append(_expand_like(features * np.float32(level_decay**depth), 2**depth, gaussian[0]))
    return np.moveaxis(np.concatenate(channels), 0, -1)
