"""The two networks, and how pixels become their inputs. Images are RGB, in grey levels of 255.

The cascade of a proposer and a checker with landmarks follows Zhang et al. (2016), *Joint face detection
and alignment using multitask cascaded convolutional networks*.
"""

import numpy as np
from scipy import ndimage

from ...imaging.color import to_planes
from ...network.layers import Array, Layers, fold, relu, unfold
from ._poses import MEAN_FACE, QUARTER_TURNS, place, to_complex

CELL = 4
"""The proposer answers once for each square of this many pixels."""

UNITS = (3.6, 11.5)
"""The sizes of face that the networks learn, in pixels from eyes to mouth. A pyramid supplies the rest."""

VIEW_SIDE, VIEW_UNIT = 32, 8
"""The checker sees a square of ``VIEW_SIDE`` samples, ``VIEW_UNIT`` of them from eyes to mouth."""

TYPICAL_UNIT = 7.0

_STEPS = (np.arange(VIEW_SIDE) - (VIEW_SIDE - 1) / 2) / VIEW_UNIT
_VIEW_GRID = (_STEPS + 1j * (_STEPS[:, None] - 0.15)).ravel().astype(np.complex64)
_TO_PLANES = to_planes(np.eye(3, dtype=np.float32), color=True)  # from RGB to luma and two chromas
_TO_CELL = np.hstack(  # from the RGB of a cell's pixels to the luma of each, and the mean of each plane
    [np.kron(np.eye(CELL**2), _TO_PLANES[:1].T), np.tile(_TO_PLANES.T, (CELL**2, 1)) / CELL**2]
).astype(np.float32)


def _contrast_gain(mean: np.ndarray, deviation: np.ndarray) -> np.ndarray:
    """Return the factor to a standard contrast. Noise, and the faint texture of a wall, stay faint."""
    return 1 / (deviation + 0.06 * abs(mean) + 1.5)


def _colour_gain(mean: np.ndarray) -> np.ndarray:
    """Return the factor that makes colour independent of exposure."""
    return 4 / (abs(mean[..., None]) + 8)


def cell_features(images: np.ndarray) -> np.ndarray:
    """Return the proposer's input: each cell's luma at a standard local contrast, and its colour."""
    cells = fold(images, CELL).astype(np.float32, copy=False) @ _TO_CELL
    luma = cells[..., : CELL**2]
    moments = np.stack([cells[..., CELL**2], np.einsum("...i,...i", luma, luma) / CELL**2])
    mean, square = ndimage.uniform_filter(moments, (1, 1, 5, 5), mode="nearest")
    gain = _contrast_gain(mean, np.sqrt(np.maximum(square - mean**2, 0)))
    colour = cells[..., -2:] * _colour_gain(mean)
    cells -= mean[..., None]
    cells *= gain[..., None]
    cells[..., -2:] = colour
    return cells


def proposer(layers: Layers, cells: Array) -> Array:
    """Return for each cell a logit for each quarter turn, the offset to the centre, and the log size."""
    fine = relu(layers.conv("proposer.first", cells, 32, gain=2**0.5))
    coarse = relu(layers.conv("proposer.inner", fine, 48, stride=2, gain=2**0.5))
    coarse = layers.block("proposer.block2", layers.block("proposer.block1", coarse))
    return unfold(layers.linear("proposer.last", relu(coarse), 4 * 7, gain=0.1), 2)


def proposals(output: np.ndarray, least_logit: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the image, pose and logit of each peak in the proposer's output, best first."""
    logits = np.pad(output[..., :4], ((0, 0), (1, 1), (1, 1), (0, 0)), constant_values=-np.inf)
    image, row, column, turn = np.nonzero(output[..., :4] > least_logit)
    own = output[image, row, column, turn]
    around = [logits[image, row + down, column + right, turn] for down, right in np.ndindex(3, 3)]
    peaks = np.flatnonzero(own >= np.max(around, 0))
    peaks = peaks[np.argsort(-own[peaks], kind="stable")]
    image, row, column, turn = image[peaks], row[peaks], column[peaks], turn[peaks]
    shape = output[image, row, column, 4:].clip((-4, -4, -2), (4, 4, 2))
    centres = cell_centres(row, column) + CELL * to_complex(shape)
    return (
        image,
        np.stack([centres, TYPICAL_UNIT * np.exp(shape[:, 2]) * QUARTER_TURNS[turn]], -1),
        own[peaks],
    )


def cell_centres(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return where cells are in their image."""
    return CELL * (columns + 1j * rows) + (CELL - 1) * (0.5 + 0.5j)


def views(image: np.ndarray, poses: np.ndarray, bounds: np.ndarray | None = None) -> np.ndarray:
    """Sample an upright square at each pose, bilinearly. Beyond the image, its last pixels go on.

    ``bounds`` gives each view a first and a last pixel of its own, in place of the image's.
    """
    height, width, channels = image.shape
    if bounds is None:
        bounds = np.array([[0, complex(width - 1, height - 1)]])
    points = place(poses, _VIEW_GRID)
    x = points.real.clip(bounds[:, :1].real, bounds[:, 1:].real)
    y = points.imag.clip(bounds[:, :1].imag, bounds[:, 1:].imag)
    left, top = x.astype(np.intp), y.astype(np.intp)
    across, down = (x - left).astype(np.float32)[..., None], (y - top).astype(np.float32)[..., None]
    pixels, first = image.reshape(-1, channels), top * width + left
    a, b, c, d = (
        pixels.take(first + step, 0, mode="clip").astype(np.float32) for step in (0, 1, width, width + 1)
    )
    upper, lower = a + across * (b - a), c + across * (d - c)
    return (upper + down * (lower - upper)).reshape(-1, VIEW_SIDE, VIEW_SIDE, channels)


def view_features(squares: np.ndarray) -> np.ndarray:
    """Return the checker's input: luma at a standard contrast where the face should be, and colour."""
    planes = (squares.reshape(-1, 3) @ _TO_PLANES.T).reshape(squares.shape)
    middle = planes[:, VIEW_UNIT:-VIEW_UNIT, VIEW_UNIT:-VIEW_UNIT, 0]
    mean, deviation = middle.mean((1, 2), keepdims=True), middle.std((1, 2), keepdims=True)
    # The arcsinh keeps a bright background from drowning a dark face.
    planes[..., 0] = np.arcsinh((planes[..., 0] - mean) * _contrast_gain(mean, deviation))
    planes[..., 1:] = np.arcsinh(planes[..., 1:] * _colour_gain(mean))
    return planes


def checker(layers: Layers, features: Array) -> Array:
    """Return for each view the logit that it holds an upright face, then five offsets from the mean face."""
    x = relu(layers.conv("checker.first", fold(features, 2), 32, gain=2**0.5))
    x = relu(layers.conv("checker.inner16", x, 32, gain=2**0.5))
    for side, channels in ((8, 64), (4, 96)):
        x = relu(layers.conv(f"checker.inner{side}", x, channels, stride=2, gain=2**0.5))
        x = layers.block(f"checker.block{side}", x)
    x = relu(layers.linear("checker.inner1", relu(x).reshape(len(x), -1), 128))
    return layers.linear("checker.last", x, 11, gain=0.1)


def landmarks_of(output: np.ndarray) -> np.ndarray:
    """Return the ``(n, 5)`` landmarks that the checker saw, in the units of its views."""
    return MEAN_FACE + to_complex(output[:, 1:].reshape(-1, 5, 2))
