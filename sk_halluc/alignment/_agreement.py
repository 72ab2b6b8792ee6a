"""How far each frame, and each region of it, agrees with the reference."""

from dataclasses import replace

import numpy as np

from ..imaging import warps
from ..imaging.burst import Burst
from ..imaging.observation import ROUNDING_NOISE, Grid, Observation
from ..imaging.solver import smoothness, solve
from ._motion import Interpolant, smoothed

A = dict(alias=0.05, a=1.0, b=2.0, stiff=2.0, win=1.0, low=0.8, rounds=2, off=0.003, cut=0.5)


def _positions(burst: Burst) -> np.ndarray:
    points = warps.apply(burst.motion()[:, None], warps.pixel_centres(burst.frame_shape))
    return points if burst.flow is None else points + burst.flow


def match_exposure(burst: Burst, focus: np.ndarray) -> Burst:
    """Bring each frame's gain and offset to the reference's, channel by channel."""
    known, points = burst.trust() > 0, _positions(burst)
    frames = np.where(known[..., None], burst.frames.reshape(*known.shape, -1), 0).astype(
        np.float32
    ) / np.float32(burst.level)
    changed = False
    for channel in np.moveaxis(frames, -1, 0):
        reference, visible = Interpolant(channel[0], 1.0), smoothed(known.astype(np.float32), 1.0) > 0.99
        for frame, mask, at in zip(channel[1:], visible[1:], points[1:], strict=True):
            base = mask * reference.covers(at) * warps.sample(focus * visible[0], at, 0)
            if base.sum() < 4:
                continue
            pair, weights = np.stack([smoothed(frame, 1.0), reference(at)]).reshape(2, -1), base.ravel()
            for _ in range(4):
                means = np.average(pair, 1, weights)
                spreads = np.sqrt(np.average((pair - means[:, None]) ** 2, 1, weights) + 4)
                gain = np.clip(spreads[1] / spreads[0], 0.4, 2.5)
                corrected = gain * (pair[0] - means[0]) + means[1]
                misfit = abs(corrected - pair[1])
                weights = (
                    base.ravel() / (1 + (misfit / (3 * np.median(misfit[base.ravel() > 0]) + 0.5)) ** 2) ** 2
                )
            # A smaller change is more likely the estimate's own error.
            if np.average((corrected - pair[0]) ** 2, weights=weights) > 0.5**2:
                frame[:], changed = gain * (frame - means[0]) + means[1], True
    if not changed:
        return burst
    return replace(burst, frames=frames.reshape(burst.frames.shape) * np.float32(burst.level), missing=~known)


def repeated_frames(frames: np.ndarray, noise: float) -> np.ndarray:
    """Return true for each frame that repeats an earlier one, noise and all, and so adds nothing."""
    step = int(np.ceil(np.sqrt(frames[0].size / 4096)))
    some = frames[:, ::step, ::step]
    return np.array(
        [
            i > 0 and ((some[:i] - frame) ** 2).mean((1, 2)).min() <= noise**2 / 4
            for i, frame in enumerate(some)
        ]
    )


def agreement(burst: Burst, frames: np.ndarray, focus: np.ndarray) -> np.ndarray:
    """Return each pixel's weight; ``frames`` is the burst's brightness with its holes filled.

    Whatever disagreement aliasing cannot explain counts as that pixel's own noise. It is measured against
    the reference, which is right by definition, and then against one image fitted to all the frames.
    """
    trust, points = burst.trust(), _positions(burst)
    floor = (burst.noise or 0) ** 2 + ROUNDING_NOISE**2
    reference = Interpolant(frames[0], 0)
    seen = (
        warps.sample((trust[0] > 0).astype(np.float32), points, 1) * reference.covers(points + 0 * points)
        > 0.5
    )
    expected = reference(points)
    detail = smoothed((expected - smoothed(expected, 0.8)) ** 2, A["win"])
    error = smoothed(smoothed((frames - expected) * seen * (trust > 0), A["low"]) ** 2, A["win"])
    allowed = A["alias"] * detail + 0.5 * floor
    excess = np.maximum(error - allowed, 0)
    extra = A["a"] * excess * (1 + excess / (allowed + 1)) + A["off"] * detail * 0.1
    extra[0] = 0
    inside = warps.sample(focus, points, 0) * (trust > 0) * seen
    disagreeing = (inside * (excess > 4 * allowed + 9)).sum((1, 2)) / inside.sum((1, 2)).clip(1e-6)
    usable = trust * ((disagreeing < A["cut"]) & (inside.sum((1, 2)) > 0))[:, None, None]
    usable[0] = trust[0]
    weights, grid = usable * floor / (floor + extra), Grid.covering(burst.frame_shape, 3)
    for _ in range(A["rounds"]):
        observation = Observation(replace(burst, weights=weights), grid)
        stiffness = smoothness(grid.shape) * A["stiff"]
        residual = observation.residual(solve(observation, stiffness, tol=3)) * (observation.precision > 0)
        misfit = A["b"] * np.maximum(smoothed(residual**2, A["win"]) - floor, 0)
        misfit[0] = 0
        weights = usable * floor / (floor + extra + misfit)
    return weights
