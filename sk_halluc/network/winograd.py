"""A 3×3 convolution with a quarter of the multiplications, by Winograd's minimal filtering F(4×4, 3×3).

A 4×4 tile of output is ``A [(G g G') * (B d B')] A'``, where ``d`` is 6×6 pixels of input and ``g`` is the
kernel (Lavin and Gray, 2016). Each of the 36 products is one matrix product over the channels.
"""

from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

LEAST_CHANNELS = 32
"""With fewer, the transforms cost more than they save."""

_TILE_NUMBERS = 150_000  # as many as stay in the processor's cache
_B = np.array(
    [
        [4, 0, -5, 0, 1, 0],
        [0, -4, -4, 1, 1, 0],
        [0, 4, -4, -1, 1, 0],
        [0, -2, -1, 2, 1, 0],
        [0, 2, -1, -2, 1, 0],
        [0, 4, 0, -5, 0, 1],
    ],
    np.float32,
)
_G = np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
_A = np.array(
    [[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]], np.float32
)


def transformed(weight: np.ndarray) -> np.ndarray:
    """Turn an ``(outputs, 9 * channels)`` kernel into ``(6, 6, channels, outputs)``."""
    kernel = np.kron(_G, _G).astype(np.float32) @ weight.T.reshape(9, -1)
    return kernel.reshape(6, 6, -1, len(weight))


def convolve(x: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    """Convolve ``(n, h, w, channels)``, zero beyond its edge, with a :func:`transformed` kernel."""
    (n, height, width, channels), n_outputs = x.shape, kernel.shape[-1]
    down, across = -(-height // 4), -(-width // 4)
    padded = np.zeros((n, 4 * down + 2, 4 * across + 2, channels), np.float32)
    padded[:, 1 : height + 1, 1 : width + 1] = x
    bands = sliding_window_view(padded.reshape(n, 4 * down + 2, -1), 6, 1)[:, ::4].swapaxes(2, 3)
    result = np.empty((n, down, 4, 4 * across * n_outputs), np.float32)
    n_bands = max(1, _TILE_NUMBERS // (36 * across * channels))
    n_images = max(1, n_bands // down)
    for first, top in product(range(0, n, n_images), range(0, down, n_bands)):
        some = np.s_[first : first + n_images, top : top + n_bands]
        rows = (_B @ bands[some]).reshape(-1, 6, 4 * across + 2, channels)
        tiles = sliding_window_view(rows, 6, 2)[:, :, ::4].transpose(1, 0, 2, 4, 3)
        spectra = (_B @ tiles).reshape(6, -1, 6, channels)
        products = np.empty((*spectra.shape[:3], n_outputs), np.float32)
        np.matmul(spectra.swapaxes(1, 2), kernel, out=products.swapaxes(1, 2))
        columns = (_A @ products).reshape(6, *result[some].shape[:2], -1)
        np.matmul(_A, columns.transpose(1, 2, 0, 3), out=result[some])
    return result.reshape(n, 4 * down, 4 * across, -1)[:, :height, :width]
