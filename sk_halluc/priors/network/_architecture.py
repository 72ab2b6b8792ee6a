"""The network: its inputs and its layers.

It is a residual network on the frame's own pixels, with a middle part at half their resolution, which
sees the whole of a small face. Its last layer gives each frame pixel a 4×4 block of detail, to add to a
cubic spline, with the logarithm of its standard deviation.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ..._base import Learned
from ...imaging.color import WHITE
from ...imaging.warps import block_mean
from ...network.layers import Array, Layers, Weights, fold, leaky_relu, like, split, unfold
from ...network.training import Batch
from ._evidence import SCALE, Evidence

STD_SCALES = (1, 2, SCALE)
"""The magnifications at which it gives a standard deviation."""

BLOCK = 3 * SCALE**2
"""The numbers of detail for each frame pixel: three planes for each of its 4×4 pixels."""

_LEAST_CONTRAST = 6.0  # grey levels; fainter images are not stretched to full contrast
_USUAL_CONTRAST, _GREATEST_INPUT = 50.0, 8.0
_FAINT_STROKE, _STEEPEST = 2.0, 3.0  # They keep noise in the brightness from being blown up into colour.
# The learned map over a face, in eye distances from the point between the eyes.
_MAP_CORNER, _MAP_SHAPE, _MAP_STEP = complex(-2, -2), (37, 33), 1 / 8


def _facts(evidence: Evidence, level: float, contrast: float) -> list[float]:
    """Return what holds for the whole image. Each thing that may be unknown comes with a flag."""
    noise, blur, quantizer = evidence.stated
    across = 8 if evidence.pose is None else evidence.pose[1] - evidence.pose[0]
    return [
        level / 64 - 2,
        np.log(contrast / 30),
        bool(evidence.reference[1:].any()),
        evidence.fusions is not None,
        0 if evidence.density is None else np.log(4 * evidence.density.mean() + 0.1),
        *((0, 0, 0) if evidence.pose is None else (1, 2 * np.log(abs(across) / 8), 3 * np.angle(across))),
        *((0, 0) if noise is None else (1, np.log((noise + 0.3) / 2))),
        *((0, 0) if blur is None else (1, 2 * min(blur, 2.5) - 1)),
        *((1, np.log(quantizer / 12)) if quantizer else (0, 0)),
    ]


def _map_places(batch: list[Evidence]) -> tuple[np.ndarray, np.ndarray]:
    """Return, for each pixel, the four nearest rows of the learned map and their shares."""
    (height, width), (n_rows, n_columns) = batch[0].known.shape, _MAP_SHAPE
    far_away = 1e4 + np.array([0, 1, 1j])
    left, right, below = np.array([far_away if item.pose is None else item.pose for item in batch]).T[
        ..., None, None
    ]
    middle = (left + right) / 2
    across, down, pixels = (
        right - left,
        below - middle,
        np.arange(width) + 1j * np.arange(height)[:, None] - middle,
    )
    # Solve pixels = u * across + v * down, for the place u + iv on the face.
    places = ((pixels.conj() * down).imag + 1j * (across.conj() * pixels).imag) / (across.conj() * down).imag
    places = (places - _MAP_CORNER) / _MAP_STEP
    x, y = places.real[..., None], places.imag[..., None]
    columns = (np.floor(x) + np.array([0, 1, 0, 1])).clip(-1, n_columns)
    rows = (np.floor(y) + np.array([0, 0, 1, 1])).clip(-1, n_rows)
    shares = (1 - abs(x - columns)) * (1 - abs(y - rows))
    inside = (columns >= 0) & (columns < n_columns) & (rows >= 0) & (rows < n_rows)
    return ((rows * n_columns + columns) * inside).astype(np.int64), (shares * inside).astype(np.float32)


def blocks_of(planes: np.ndarray, scale: int) -> np.ndarray:
    """Turn ``(channels, h * scale, w * scale)`` planes into ``(h, w, scale², channels)``."""
    folded = fold(planes.transpose(1, 2, 0)[None], scale)[0]
    return folded.reshape(*folded.shape[:2], scale**2, -1)


def _ink(evidence: Evidence) -> tuple[int, np.ndarray]:
    """Return the polarity, -1 for light strokes, and each colour difference's slope against the brightness.

    With both taken out, every sign looks like dark grey ink on paper, so that each shape is learned once.
    """
    if evidence.pose is not None:
        return 1, np.zeros(3, np.float32)
    planes = evidence.reference
    strokes = (planes - ndimage.uniform_filter(planes, 5, mode="nearest", axes=(1, 2))).reshape(3, -1)
    products = strokes @ strokes[0] / strokes.shape[1]
    slopes = (products / (products[0] + _FAINT_STROKE**2)).clip(-_STEEPEST, _STEEPEST)
    slopes[0] = 0
    return -1 if np.vdot(strokes[0] ** 2, strokes[0]) > 0 else 1, slopes


def _without(evidence: Evidence, slopes: np.ndarray) -> Evidence:
    """Take from the colour what follows the brightness by these ``slopes``."""
    reference, fusions, slopes = evidence.reference, evidence.fusions, slopes[:, None, None]
    if fusions is not None:
        fusions = np.concatenate([fusions[:1], fusions[1:] - slopes * fusions[1]])
    return replace(
        evidence, reference=reference - slopes * (reference[0] - reference[0].mean()), fusions=fusions
    )


def network_inputs(batch: list[Evidence]) -> Batch:
    """Return the inputs for images of one size, with even sides. Each is in units of its own ``contrast``,
    which is negative for one that is shown as its negative.
    """
    shape = (len(batch), *batch[0].known.shape)
    planes, (softs, sharpers) = np.zeros((*shape, 32), np.float32), np.zeros((2, *shape, BLOCK), np.float32)
    facts, contrasts, gains, all_slopes = [], [], [], []
    for item, own, soft, sharper in zip(batch, planes, softs, sharpers, strict=True):
        sign, slopes = _ink(item)
        item = _without(item, slopes) if slopes.any() else item
        all_slopes.append(slopes)
        means, spread = item.reference.mean((1, 2)), float(np.sqrt(item.reference.var((1, 2)).sum()))
        contrast = sign * (spread + _LEAST_CONTRAST)
        own[..., :3] = (item.reference.transpose(1, 2, 0) - means) * (1, 2, 2) / contrast
        own[..., 1:3] += sign * means[1:] / _USUAL_CONTRAST
        own[..., 3] = ~item.known
        if item.fusions is not None and item.density is not None and item.misfits is not None:
            fused = blocks_of(item.fusions / contrast, SCALE)
            soft[:], sharper[..., ::3] = fused[..., 1:].reshape(soft.shape), fused[..., 0] - fused[..., 1]
            own[..., 4:20] = 3 * fused[..., 0]
            own[..., 20:24] = blocks_of(block_mean(item.fusions[1:2], 2), 2)[..., 0] * (6 / contrast)
            own[..., 24:26] = block_mean(item.fusions[2:], SCALE).transpose(1, 2, 0) * (10 / contrast)
            own[..., 26:30] = np.log1p(4 * blocks_of(item.density[None], 2)[..., 0]) / 2
            own[..., 30:] = np.log1p(item.misfits.transpose(1, 2, 0) * (40 / abs(contrast)))
        facts.append(_facts(item, means[0] if sign > 0 else WHITE - means[0], abs(contrast)))
        contrasts.append(contrast)
        gains.append(spread / (spread + 0.5))  # A flat image stays flat.
    # Fine detail is faint beside broad shapes, and the network learns faster when the two are alike.
    pixels = planes[..., :3]
    pixels[:] = 3.5 * pixels - 3 * ndimage.uniform_filter(pixels, 3, mode="nearest", axes=(1, 2))
    planes.clip(-_GREATEST_INPUT, _GREATEST_INPUT, out=planes)
    rows, shares = _map_places(batch)
    inputs = {
        "planes": planes,
        "soft": softs,
        "sharper": sharpers,
        "facts": facts,
        "contrast": contrasts,
        "gain": gains,
        "slopes": all_slopes,
        "shares": shares,
    }
    return {"rows": rows} | {name: np.asarray(value, np.float32) for name, value in inputs.items()}


class Outputs(NamedTuple):
    """What the network says, in units of each image's contrast."""

    detail: Array
    """``(n, h, w, BLOCK)``: what to add to the spline."""
    log_std: list[Array]
    """``(n, h, w, scale²)`` for each of ``STD_SCALES``."""
    camera: Array
    """``(n, 3)``: the blur, and the logarithms of the noise in the reference and in the other frames."""


def forward(layers: Layers, inputs: Batch, n_channels: int, n_blocks: int) -> Outputs:
    """Run ``n_blocks`` residual blocks in each of three parts."""

    def blocks(name: str, x: Array) -> Array:
        for i in range(n_blocks):
            x = layers.damped_block(f"{name}{i}", x)
        return x

    def modulated(name: str, x: Array, context: Array) -> tuple[Array, Array]:
        """Scale and shift each channel by what the whole image shows, such as its blur and noise."""
        context = context + layers.linear(f"{name}.summary", x.mean((1, 2)), n_channels)
        hidden = (
            leaky_relu(layers.linear(f"{name}.hidden", context, 2 * n_channels, 2**0.5))[:, None, None] * 0.3
        )
        gain, shift = (layers.linear(f"{name}.{part}", hidden, x.shape[-1], 0) for part in ("gain", "shift"))
        # The gain is bounded, or an unusual image would be amplified again and again.
        return x * (1 + gain / (1 + gain * gain / 4) ** 0.5) + shift, context

    context = layers.linear("facts", inputs["facts"], n_channels)
    x = layers.conv("first", inputs["planes"], n_channels, gain=2)
    place = layers.table(
        "map", inputs["rows"], 4 * inputs["shares"], (_MAP_SHAPE[0] * _MAP_SHAPE[1], n_channels)
    )
    x = x + like(place, x) + 0.3 * context[:, None, None]
    x, context = modulated("early", blocks("down", x), context)
    coarse = blocks("middle", layers.linear("inner_fold", fold(x, 2), 2 * n_channels))
    x = x + unfold(layers.linear("inner_unfold", coarse, 4 * n_channels, 0.5), 2)
    x, context = modulated("late", x, context)
    std_sizes = tuple(m**2 for m in STD_SCALES)
    last = layers.conv("last", blocks("up", x), BLOCK + 2 + sum(std_sizes), gain=0)

    detail, gates, log_std = split(last, (BLOCK, 2, sum(std_sizes)))
    # Passing a fusion on through the layers would round it, so each has a gate of its own.
    detail = detail * (0.2 * inputs["gain"][:, None, None, None])
    sharp_gate, soft_gate = split(0.3 * gates, (1, 1))
    detail = detail + (1 + soft_gate) * inputs["soft"] + sharp_gate * inputs["sharper"]
    pixels = detail.reshape(len(detail), -1, 3)
    detail = (pixels + pixels[..., :1] * inputs["slopes"][:, None]).reshape(detail.shape)
    camera = layers.linear(
        "camera", leaky_relu(layers.linear("camera.hidden", context, 2 * n_channels)), 3, 0
    )
    return Outputs(detail, split(0.3 * log_std - 2, std_sizes), camera)


@dataclass(frozen=True, eq=False)
class TrainedNetwork(Learned):
    """The weights of a network of this size."""

    weights: Weights
    n_channels: int
    n_blocks: int

    @cached_property
    def _layers(self) -> Layers:
        return Layers({name: np.asarray(value) for name, value in self.weights.items()})

    def __call__(self, inputs: Batch) -> Outputs:
        return forward(self._layers, inputs, self.n_channels, self.n_blocks)


def initial_weights(n_channels: int, n_blocks: int, rng: np.random.Generator) -> Weights:
    """Return a network that starts as the spline, or for several frames as their soft fusion."""
    blank = Evidence(
        np.zeros((3, 2, 2), np.float32), np.ones((2, 2), bool), None, None, None, None, (None,) * 3
    )
    layers = Layers({}, rng)
    forward(layers, network_inputs([blank]), n_channels, n_blocks)
    return layers.weights
