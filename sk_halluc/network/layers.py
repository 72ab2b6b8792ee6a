"""Layers that run on NumPy arrays or on PyTorch tensors, both as ``(n, height, width, channels)``.

A network is a plain function of a :class:`Layers` and its inputs. Run once with a random generator,
it creates its own weights, so that its shape is written in one place.
"""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from . import winograd

Array = Any
"""A NumPy array or a PyTorch tensor."""

Weights = dict[str, Array]

_LEAK = 0.04
_WINDOW_NUMBERS = 500_000  # as many as stay in the processor's cache


def relu(x: Array) -> Array:
    """Return ``max(x, 0)``. A NumPy array is overwritten."""
    return np.maximum(x, 0, out=x) if isinstance(x, np.ndarray) else x.relu()


def leaky_relu(x: Array) -> Array:
    """Return ``max(x, 0.04 x)``. Unlike with :func:`relu`, a unit that falls silent can still learn."""
    if isinstance(x, np.ndarray):
        return np.maximum(x, _LEAK * x, out=x)
    from torch.nn.functional import leaky_relu

    return leaky_relu(x, _LEAK)


def like(x: Array, other: Array) -> Array:
    """Give ``x`` the type of ``other``, so that a sum of the two keeps a tensor's half precision."""
    return x if isinstance(x, np.ndarray) else x.to(other.dtype)


def split(x: Array, sizes: tuple[int, ...]) -> list[Array]:
    """Cut the last axis into parts."""
    return np.split(x, np.cumsum(sizes[:-1]), -1) if isinstance(x, np.ndarray) else list(x.split(sizes, -1))


def fold(x: Array, factor: int) -> Array:
    """Turn each ``factor`` by ``factor`` block of pixels into the channels of one pixel."""
    n, height, width, _ = x.shape
    blocks = x.reshape(n, height // factor, factor, width // factor, -1).swapaxes(2, 3)
    return blocks.reshape(n, height // factor, width // factor, -1)


def unfold(x: Array, factor: int) -> Array:
    """Undo :func:`fold`: the pixel shuffle of Shi et al. (2016)."""
    n, height, width, _ = x.shape
    blocks = x.reshape(n, height, width, factor, -1).swapaxes(2, 3)
    return blocks.reshape(n, height * factor, width * factor, -1)


def _convolve_arrays(x: np.ndarray, weight: np.ndarray, size: int, stride: int) -> np.ndarray:
    """Copy out each pixel's window, a band of rows at a time, and multiply them all by one matrix."""
    (n, height, width, channels), margin = x.shape, size // 2
    padded = np.zeros((n, height + 2 * margin, width + 2 * margin, channels), np.float32)
    padded[:, margin : margin + height, margin : margin + width] = x
    windows = sliding_window_view(padded, (size, size, channels), (1, 2, 3))[:, ::stride, ::stride]
    result = np.empty((*windows.shape[:3], len(weight)), np.float32)
    n_rows = max(1, _WINDOW_NUMBERS // windows[0, 0].size)
    n_images = max(1, n_rows // windows.shape[1])
    for first in range(0, n, n_images):
        for top in range(0, windows.shape[1], n_rows):
            band = np.s_[first : first + n_images, top : top + n_rows]
            rows = windows[band].reshape(-1, weight.shape[1])
            np.matmul(rows, weight.T, out=result[band].reshape(len(rows), -1))
    return result


def _convolve_tensors(x: Array, weight: Array, bias: Array, size: int, stride: int) -> Array:
    from torch.nn.functional import conv2d

    kernel = weight.view(len(weight), size, size, -1).permute(0, 3, 1, 2)
    return conv2d(x.permute(0, 3, 1, 2), kernel, bias, stride, size // 2).permute(0, 2, 3, 1)


class Layers:
    """Applies named layers. With ``rng``, a layer that ``weights`` lacks is drawn and added to it.

    Every weight is a matrix with one row for each output, and has a bias named ``<name>.bias``.
    NumPy weights must not change afterwards, because what is derived from them is kept.
    """

    def __init__(self, weights: Weights, rng: np.random.Generator | None = None) -> None:
        self.weights, self._rng = weights, rng
        self._kernels: Weights = {}

    def _parameters(self, name: str, n_inputs: int, n_outputs: int, gain: float) -> tuple[Array, Array]:
        if self._rng is not None and name not in self.weights:
            spread = gain / np.sqrt(n_inputs)
            self.weights[name] = self._rng.normal(0, spread, (n_outputs, n_inputs)).astype(np.float32)
            self.weights[f"{name}.bias"] = np.zeros(n_outputs, np.float32)
        return self.weights[name], self.weights[f"{name}.bias"]

    def linear(self, name: str, x: Array, n_outputs: int, gain: float = 1.0) -> Array:
        """Map the last axis to ``n_outputs``. ``gain`` scales the weights that it starts with."""
        weight, bias = self._parameters(name, x.shape[-1], n_outputs, gain)
        if isinstance(x, np.ndarray):
            return (x.reshape(-1, x.shape[-1]) @ weight.T + bias).reshape(*x.shape[:-1], -1)
        from torch.nn.functional import linear

        return linear(x, weight, bias)

    def conv(
        self, name: str, x: Array, n_outputs: int, size: int = 3, stride: int = 1, gain: float = 1.0
    ) -> Array:
        """Convolve with an odd ``size``, taking zeros beyond the edge."""
        weight, bias = self._parameters(name, size * size * x.shape[-1], n_outputs, gain)
        if not isinstance(x, np.ndarray):
            return _convolve_tensors(x, weight, bias, size, stride)
        if (size, stride) == (3, 1) and min(x.shape[-1], n_outputs) >= winograd.LEAST_CHANNELS:
            if name not in self._kernels:
                self._kernels[name] = winograd.transformed(weight)
            result = winograd.convolve(x, self._kernels[name])
        else:
            result = _convolve_arrays(x, weight, size, stride)
        result += bias
        return result

    def block(self, name: str, x: Array) -> Array:
        """Apply the residual block of Lim et al. (2017), which starts as the identity."""
        channels = x.shape[-1]
        hidden = relu(self.conv(f"{name}.inner1", x, channels, gain=2**0.5))
        return x + self.conv(f"{name}.inner2", hidden, channels, gain=0)

    def damped_block(self, name: str, x: Array) -> Array:
        """The same with leaky units and half the residual, which keeps its units alive through a long run."""
        channels = x.shape[-1]
        hidden = leaky_relu(self.conv(f"{name}.inner1", x, channels, gain=2**0.5))
        change = self.conv(f"{name}.inner2", hidden, channels, gain=0)
        return x + change / 2 if isinstance(x, np.ndarray) else x.add(change, alpha=0.5)

    def table(self, name: str, rows: Array, shares: Array, shape: tuple[int, int]) -> Array:
        """Blend ``(..., k)`` ``rows`` of a learned table by their ``shares``. The table starts at zero."""
        if self._rng is not None:
            self.weights.setdefault(name, np.zeros(shape, np.float32))
        if isinstance(rows, np.ndarray):
            return (shares[..., None, :] @ self.weights[name][rows])[..., 0, :]
        from torch.nn.functional import embedding_bag

        flat = rows.reshape(-1, rows.shape[-1])
        blend = embedding_bag(
            flat, self.weights[name], per_sample_weights=shares.reshape(flat.shape), mode="sum"
        )
        return blend.reshape(*rows.shape[:-1], -1)
