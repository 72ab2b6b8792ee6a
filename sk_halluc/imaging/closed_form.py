"""Eq. 14 for one frame whose pixels tile the image, which the DCT solves outright."""

from functools import lru_cache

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
    freedom = 1 / np.maximum(prior_precision, 1e-12)
    free_step = 0 if linear_term is None else np.where(prior_precision > 1e-12, freedom * linear_term, 0)
    wanted = to_dct(residual[tiles]) - (0 if linear_term is None else down @ free_step @ across.T)
    pressure = wanted / (down**2 @ freedom @ (across**2).T + 1 / precision.max())
    return free_step + freedom * (down.T @ (pressure @ across))
