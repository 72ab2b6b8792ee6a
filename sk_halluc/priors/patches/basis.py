"""Where patches lie, and the cosines and bytes in which they are stored."""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from ...imaging.warps import Shape

_LARGEST_CODE = 35  # Finer steps gain nothing that can be measured, and compress worse.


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


def quantised(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return small integers, and for each vector along the last axis the scale that restores it."""
    scales = (abs(vectors).max(-1) / _LARGEST_CODE + 1e-9).astype(np.float32)
    return np.rint(vectors / scales[..., None]).astype(np.int8), scales
