"""Smaller bursts from larger ones: a part of the frames, or the same scene in larger pixels."""

from dataclasses import replace
from typing import Any

import numpy as np

from . import warps
from .burst import Burst
from .warps import Grid


def _conjugated(motion: np.ndarray, onto: np.ndarray) -> np.ndarray:
    """Return the same motion in the coordinates that ``onto`` leads to."""
    return warps.compose(onto, warps.compose(motion, warps.invert(onto)))


def cut_around(burst: Burst, grid: Grid, margin: int) -> tuple[Burst, np.ndarray]:
    """Cut from each registered frame what lies within ``margin`` pixels of ``grid``.

    Also return the (x, y) of the first pixel of the reference's cut. Where that cut would hold nothing
    known, it grows until it does.
    """
    size, motion, trust = np.array(burst.frame_shape[::-1]), burst.motion(), burst.trust()
    outline = warps.apply(warps.invert(grid.warp), warps.corners(grid.shape))
    low = np.clip(np.rint(outline.min(0) + 0.5) - margin, 0, size - 1).astype(int)
    high = np.clip(np.rint(outline.max(0) + 0.5) + margin, low + 1, size).astype(int)
    width, height = extent = high - low
    if (extent == size).all():
        return burst, low
    middle = warps.apply(warps.invert(motion), (low + extent / 2)[None])[:, 0]
    corners = np.clip(np.rint(middle - extent / 2), 0, size - extent).astype(int)

    def cut(frames: np.ndarray) -> np.ndarray:
        return np.stack(
            [frame[y : y + height, x : x + width] for frame, (x, y) in zip(frames, corners, strict=True)]
        )

    if not cut(trust).any():
        return cut_around(burst, grid, 2 * margin + 1)
    motion = warps.compose(warps.translation(-low), warps.compose(motion, warps.translation(corners)))
    flow = None if burst.flow is None else cut(burst.flow)
    return _rebuilt(burst, cut(burst.frames), cut(trust), motion, flow), low


def binned(burst: Burst, factor: int) -> Burst:
    """Average blocks of a registered burst's pixels. A block is unknown if much of it is."""
    trust = burst.trust()
    known = warps.block_mean(trust > 0, factor)
    planes = np.where(trust > 0, np.moveaxis(burst.frames.reshape(*trust.shape, -1), -1, 0), 0)
    frames = np.moveaxis(warps.block_mean(planes, factor) / np.maximum(known, 1e-6), 0, -1)
    weights = warps.block_mean(trust, factor) * (known >= min(0.75, known.max()))
    flow = None
    if burst.flow is not None:
        flow = np.moveaxis(warps.block_mean(np.moveaxis(burst.flow, -1, 0), factor), 0, -1) / factor
    motion = _conjugated(burst.motion(), warps.scaling(1 / factor))
    smaller = _rebuilt(burst, frames if burst.color else frames[..., 0], weights.clip(0, 1), motion, flow)
    noise, blur = (None if value is None else value / factor for value in (burst.noise, burst.blur))
    return replace(smaller, noise=noise, blur=blur, fill_factor=None, quantizer=None)


def _rebuilt(
    burst: Burst, frames: np.ndarray, weights: np.ndarray, motion: np.ndarray, flow: np.ndarray | None
) -> Burst:
    """Return other frames from the same camera, without what was stated in the old ones' coordinates."""
    dropped: dict[str, Any] = dict.fromkeys(["shifts", "missing", "landmarks", "box", "output"])
    return replace(burst, frames=frames, weights=weights, warps=motion, flow=flow, **dropped)
