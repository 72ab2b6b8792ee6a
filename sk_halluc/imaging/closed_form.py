"""Eq. 14 for one frame whose pixels tile the image, which the DCT solves outright."""

from functools import lru_cache
from typing import Any

import numpy as np
from scipy import sparse

from .camera import DENSE_LENGTH, to_dct
from .observation import Observation


@lru_cache(maxsize=16)
def _folding(coarse: int, scale: int, dtype: np.dtype) -> np.ndarray | sparse.csr_array:
    """Return block averaging between two DCTs: each fine cosine lands, damped, on one coarse cosine."""
    fine = np.arange(coarse * scale)
    turns = np.rint(fine / (2 * coarse)).astype(int)
    gain = (
        (1 - turns % 2 * 2) * np.sinc(fine / (2 * coarse)) / np.sinc(fine / (2 * len(fine))) / np.sqrt(scale)
    )
    target = abs(fine - 2 * coarse * turns)
    kept = target < coarse
    matrix = sparse.csr_array((gain[kept], (target[kept], fine[kept])), (coarse, len(fine)), dtype)
    return matrix.toarray() if len(fine) <= DENSE_LENGTH else matrix


def tiled_solution(
    observation: Observation,
    prior_precision: np.ndarray,
    residual: np.ndarray,
    linear_term: np.ndarray | None,
) -> np.ndarray | None:
    """Return the DCT of the step that explains ``residual``, or None if the camera is not that simple.

    ``prior_precision`` and ``linear_term`` are those of :func:`solve`, both in the DCT.
    With ``D`` and ``b`` for those, ``A`` the block averaging and ``r`` the residual, the step is::

        s = D⁻¹ b + D⁻¹ A' (A D⁻¹ A' + σ² I)⁻¹ (r − A D⁻¹ b)

    Each fine cosine lands on one coarse cosine, so the matrix to invert is diagonal.
    """
    camera, scale = observation.camera, round(observation.camera.magnification)
    if len(residual) > 1 or camera.flow is not None or camera.blur or camera.fill_factor < 1 or scale < 1:
        return None
    (x, y), (height, width) = (
        ((scale - 1) / 2 - camera.warps[0, :, 2]) / scale,
        np.array(camera.shape) // scale,
    )
    if abs(camera.warps[0, :, :2] - scale * np.eye(2)).max() + x % 1 + y % 1 > 1e-9 or min(x, y) < 0:
        return None
    tiles = np.s_[0, int(y) : int(y) + height, int(x) : int(x) + width]
    precision = observation.precision[tiles]
    if (
        precision.size * scale**2 != prior_precision.size
        or not 0 < precision.min() >= precision.max() * 0.999
    ):
        return None
    down, across = (_folding(n, scale, prior_precision.dtype) for n in (height, width))
    prior_variance = 1 / np.maximum(prior_precision, 1e-12)
    prior_step: Any = (
        0 if linear_term is None else np.where(prior_precision > 1e-12, prior_variance * linear_term, 0)
    )
    unexplained = to_dct(residual[tiles]) - (0 if linear_term is None else down @ prior_step @ across.T)
    multipliers = unexplained / (down**2 @ prior_variance @ (across**2).T + 1 / precision.max())
    return prior_step + prior_variance * (down.T @ (multipliers @ across))
