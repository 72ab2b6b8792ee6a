"""How far each frame, and each region of it, agrees with the reference."""

from dataclasses import replace

import numpy as np

from ..imaging import warps
from ..imaging.burst import Burst
from ..imaging.observation import ROUNDING_NOISE, Observation
from ..imaging.solver import smoothness, solve
from ..imaging.warps import Grid
from ._motion import Interpolant, smoothed

_ALIASING = 0.035  # of the finest detail's energy, the share that aliasing leaves in a smoothed difference
_AGAINST_REFERENCE, _AGAINST_FUSION = 2.0, 0.6
_FUSION_STIFFNESS, _FUSION_ROUNDS = 0.3, 2
_RIGID_LENIENCE = 5.0
_LARGE_FRAME = 10_000


def _positions(burst: Burst) -> np.ndarray:
    points = warps.apply(burst.motion()[:, None], warps.pixel_centres(burst.frame_shape))
    return points if burst.flow is None else points + burst.flow


def match_exposure(burst: Burst, focus: np.ndarray) -> Burst:
    """Bring each frame's gain and offset to the reference's, channel by channel."""
    known, points = burst.trust() > 0, _positions(burst)
    frames = np.where(known[..., None], burst.frames.reshape(*known.shape, -1), 0).astype(
        np.float32
    ) / np.float32(burst.level)
    changed, step = False, int(np.ceil(np.sqrt(known[0].size / _LARGE_FRAME)))
    some = np.s_[..., ::step, ::step]
    for channel in np.moveaxis(frames, -1, 0):
        reference, visible = Interpolant(channel[0], 1.0), smoothed(known.astype(np.float32), 1.0) > 0.99
        for frame, mask, at in zip(channel[1:], visible[1:][some], points[1:, ::step, ::step], strict=True):
            base = mask * reference.covers(at) * warps.sample(focus * visible[0], at, 0)
            if base.sum() < 4:
                continue
            pair, weights = np.stack([smoothed(frame, 1.0)[some], reference(at)]).reshape(2, -1), base.ravel()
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


def agreement(burst: Burst, frames: np.ndarray, focus: np.ndarray, rigid: bool) -> np.ndarray:
    """Return each pixel's weight; ``frames`` is the burst's brightness with its holes filled.

    Whatever disagreement aliasing cannot explain counts as that pixel's own noise. It is measured against
    the reference, which is right by definition, and then against one image fitted to all the frames.
    In a ``rigid`` scene nothing drifts slightly, so only gross disagreement counts.
    """
    trust, points = burst.trust(), _positions(burst)
    floor = (burst.noise or 0) ** 2 + ROUNDING_NOISE**2
    on_reference = (
        abs(points - np.subtract(burst.frame_shape[::-1], 1) / 2) < np.divide(burst.frame_shape[::-1], 2)
    ).all(-1)
    comparable = (
        (trust > 0) & on_reference & (warps.sample((trust[0] > 0).astype(np.float32), points, 1) > 0.9)
    )
    expected = Interpolant(frames[0], 0)(points)
    allowed = (
        _ALIASING * (_RIGID_LENIENCE if rigid else 1) * smoothed((expected - smoothed(expected, 0.8)) ** 2, 1)
        + floor / 2
    )
    contrast = smoothed(frames[0], 0.8).var()
    allowed = np.minimum(allowed, contrast / 4 + floor)
    error = smoothed(smoothed((frames - expected) * comparable, 0.8) ** 2, 1)
    excess = np.maximum(error - allowed, 0)
    excess[0] = 0
    # What cannot be compared is trusted as much as the rest of its frame.
    typical = (excess * comparable).sum((1, 2)) / comparable.sum((1, 2)).clip(1)
    excess = np.where(comparable, excess, np.maximum(excess, 0.1 * typical[:, None, None]))
    # Where most of a frame disagrees, the rest agrees only by chance.
    for own, where in zip(excess, comparable, strict=True):
        np.maximum(own, np.median(own[where]) if where.any() else 0, out=own)
    # A frame that disagrees over most of the subject shows something else.
    subject = warps.sample(focus, points, 0) * comparable
    same_scene = (subject * (excess > 4 * allowed + 9)).sum((1, 2)) <= subject.sum((1, 2)) / 2
    unrelated = (subject * (error > contrast / 2 + floor)).sum((1, 2))
    same_scene &= unrelated <= subject.sum((1, 2)) / 2
    same_scene[0] = True
    usable = trust * same_scene[:, None, None] * floor
    noise = floor + _AGAINST_REFERENCE * excess * (1 + excess / (allowed + 1))
    weights = (usable / noise).clip(0, 1)
    if rigid or not weights[1:].any():
        return weights
    grid = Grid.covering(burst.frame_shape, 3 if frames[0].size < _LARGE_FRAME else 2)
    observation, fusion = Observation(replace(burst, weights=weights), grid, floor**0.5), None
    unweighted = np.divide(observation.precision, weights, out=np.zeros_like(weights), where=weights > 1e-20)
    for _ in range(_FUSION_ROUNDS):
        fusion = solve(observation, smoothness(grid.shape) * _FUSION_STIFFNESS, start=fusion, tol=10)
        misfit = np.maximum(smoothed((observation.residual(fusion) * (unweighted > 0)) ** 2, 1) - floor, 0)
        misfit[0] = 0
        weights = usable / (noise + _AGAINST_FUSION * misfit)
        observation.precision = (unweighted * weights).astype(np.float32)
    return weights.clip(0, 1)
