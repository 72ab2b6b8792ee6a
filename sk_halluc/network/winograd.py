"""A 3×3 convolution with half the multiplications, by Winograd's minimal filtering F(4, 3) down the rows.

Four rows of output are ``A' [(G g) * (B' d)]``, where ``d`` is six rows of input and ``g`` the kernel's three
(Lavin and Gray, 2016). Each of the six products is still a convolution across the row and over the channels.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

LEAST_CHANNELS = 32
"""With fewer, the transforms cost more than they save."""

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
    """Turn an ``(outputs, 9 * channels)`` kernel into ``(6, 3 * channels, outputs)``."""
    return np.tensordot(_G, weight.T.reshape(3, -1, len(weight)), 1).astype(np.float32)


def convolve(x: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    """Convolve ``(n, h, w, channels)``, zero beyond its edge, with a :func:`transformed` kernel."""
    n, height, width, channels = x.shape
    n_bands = -(-height // 4)
    padded = np.zeros((n, 4 * n_bands + 2, width + 2, channels), np.float32)
    padded[:, 1 : height + 1, 1:-1] = x
    bands = sliding_window_view(padded.reshape(n, 4 * n_bands + 2, -1), 6, 1)[:, ::4].swapaxes(2, 3)
    rows = (_B @ bands).reshape(-1, 6, width + 2, channels).swapaxes(0, 1)
    products = sliding_window_view(rows, (3, channels), (2, 3)).reshape(6, -1, 3 * channels) @ kernel
    return (_A @ products.reshape(6, n * n_bands, -1).swapaxes(0, 1)).reshape(n, 4 * n_bands, width, -1)[
        :, :height
    ]
