"""How far each frame, and each region of it, agrees with the reference."""

from dataclasses import replace

import numpy as np

from ..imaging import warps
from ..imaging.burst import Burst
from ..imaging.noise import most_noise
from ..imaging.observation import ROUNDING_NOISE, Observation
from ..imaging.solver import smoothness, solve
from ..imaging.warps import Grid
from ._motion import (
    PIXEL_BLUR,
    Interpolant,
    each_smoothed,
    equally_smoothed,
    masked_quantile,
    smoothed,
    zooms_of,
)

_ALIASING = 0.035  # of the finest detail's energy, the share that aliasing leaves in a smoothed difference
_AGAINST_REFERENCE, _AGAINST_FUSION = 2.0, 0.6
_FUSION_SMOOTHNESS, _FUSION_ROUNDS = 0.3, 2
_FUSION_NOISE = 1.5  # grey levels
_RIGID_LENIENCE = 5.0
_LARGE_FRAME = 10_000
_BLUR = 0.8  # frame pixels
# Numbers of frames, and the frames' worth that the others must add. Less is chance agreement, and does harm.
_WORTH_FUSING = (2, 9), (0.1, 0.5)


def _positions(burst: Burst) -> np.ndarray:
    points = warps.apply(burst.motion()[:, None], warps.pixel_centres(burst.frame_shape))
    return points if burst.flow is None else points + burst.flow


def match_exposure(burst: Burst, focus: np.ndarray) -> Burst:
    """Bring each frame's gain and offset to the reference's, channel by channel."""
    known = burst.trust() > 0
    frames = np.where(known[..., None], burst.frames.reshape(*known.shape, -1), 0) / np.float32(burst.level)
    channels, step = np.moveaxis(frames, -1, 0), int(np.ceil(np.sqrt(known[0].size / _LARGE_FRAME)))
    some, soft = np.s_[..., 1:, ::step, ::step], equally_smoothed(channels, burst.motion(), 1.0)
    points, visible = _positions(burst)[1:, ::step, ::step], smoothed(known.astype(np.float32), 1.0) > 0.99
    references = [Interpolant(channel[0], 0) for channel in soft]
    base = visible[some] * references[0].covers(points) * warps.sample(focus * visible[0], points, 0)
    # One row for each channel of each frame: its own values, and the reference's at the same places.
    pair = np.stack([soft[some], [reference(points) for reference in references]]).reshape(
        2, -1, base[0].size
    )
    base = weights = np.tile(base.reshape(len(base), -1), (len(channels), 1))

    def mean(values: np.ndarray) -> np.ndarray:
        return (values * weights).sum(-1, keepdims=True) / (weights.sum(-1, keepdims=True) + 1e-12)

    for _ in range(4):
        means = mean(pair)
        spreads = np.sqrt(mean((pair - means) ** 2) + 4)
        gain = np.clip(spreads[1] / spreads[0], 0.4, 2.5)
        corrected = gain * (pair[0] - means[0]) + means[1]
        misfit = abs(corrected - pair[1])
        weights = base / (1 + (misfit / (3 * masked_quantile(misfit, base > 0)[:, None] + 0.5)) ** 2) ** 2
    # A change that is small beside what it leaves unexplained is more likely the estimate's own error.
    changed = (mean((corrected - pair[0]) ** 2) > 0.5**2 + mean(misfit**2)) & (
        base.sum(1, keepdims=True) >= 4
    )
    if not changed.any():
        return burst
    shape = (len(channels), -1, 1, 1)
    channels[:, 1:] *= np.where(changed, gain, 1).reshape(shape)
    channels[:, 1:] += np.where(changed, means[1] - gain * means[0], 0).reshape(shape)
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


def agreement(
    burst: Burst, frames: np.ndarray, focus: np.ndarray, rigid: bool, tolerance: float
) -> tuple[np.ndarray, float]:
    """Return each pixel's weight, and the frames' noise. ``frames`` is their brightness, with holes filled.

    A smoothed difference from the reference is expected to hold noise and some aliasing. The rest counts
    as that pixel's own noise, and its weight is the frames' variance over its own. In a ``rigid`` scene
    nothing drifts slightly, so only gross disagreement counts.
    """
    trust, points = burst.trust(), _positions(burst)
    on_reference = warps.lies_on(points, burst.frame_shape)
    comparable = (
        (trust > 0) & on_reference & (warps.sample((trust[0] > 0).astype(np.float32), points, 1) > 0.9)
    )
    # Detail that only the nearer of two frames can show is no disagreement.
    zooms = zooms_of(burst.motion())
    extra, blurs = PIXEL_BLUR * np.sqrt(abs(zooms**2 - 1)), _BLUR * np.maximum(zooms, 1)
    expected = each_smoothed(Interpolant(frames[0], 0)(points), extra * (zooms < 1))
    difference = (each_smoothed(frames, extra * (zooms > 1)) - expected) * comparable
    aliasing = _ALIASING * smoothed((expected - each_smoothed(expected, blurs)) ** 2, 1)
    error = smoothed(each_smoothed(difference, blurs) ** 2, 1)

    noise = max(burst.noise or 0, _noise_between(frames, trust > 0, error - aliasing, comparable))
    floor, contrast = max(noise, tolerance) ** 2 + ROUNDING_NOISE**2, smoothed(frames[0], _BLUR).var()
    allowed = np.minimum(aliasing * (_RIGID_LENIENCE if rigid else 1) + floor / 2, contrast / 4 + floor)
    excess = np.maximum(error - allowed, 0)
    excess[0] = 0
    # What cannot be compared is trusted as much as the rest of its frame.
    typical = (excess * comparable).sum((1, 2)) / comparable.sum((1, 2)).clip(1)
    excess = np.where(comparable, excess, np.maximum(excess, 0.1 * typical[:, None, None]))
    # Where most of a frame disagrees, the rest agrees only by chance. But a rigid thing may move on its own.
    subject = warps.sample(focus, points, 0) * comparable
    excess = np.maximum(
        excess, masked_quantile(excess, subject > 0.5 if rigid else comparable)[:, None, None]
    )
    # A frame that disagrees over most of the subject shows something else.
    signs = excess > 4 * allowed + 9, error > contrast / 2 + floor
    same_scene = np.all([(subject * sign).sum((1, 2)) <= subject.sum((1, 2)) / 2 for sign in signs], 0)
    same_scene[0] = True
    usable = trust * same_scene[:, None, None] * floor
    variance = floor + _AGAINST_REFERENCE * excess * (1 + excess / (allowed + 1))
    weights = (usable / variance).clip(0, 1)
    if weights[1:].any() and not rigid:
        weighed = replace(burst, weights=weights)
        weights = (
            _against_typical(weighed) if tolerance else _against_fusion(weighed, usable, variance, floor)
        )
    others = weights[1:] * warps.sample(focus, points[1:], 0) * on_reference[1:]
    if others.sum() < np.interp(len(frames), *_WORTH_FUSING) * (focus * (trust[0] > 0)).sum():
        weights[1:] = 0
    weights[0] = trust[0]
    return weights, noise


def _noise_between(frames: np.ndarray, known: np.ndarray, error: np.ndarray, comparable: np.ndarray) -> float:
    """Return the noise that explains the median smoothed ``error`` of the median frame.

    Frames of different things differ too, so it is never more than their own flattest parts allow.
    """
    medians = masked_quantile(error[1:], comparable[1:])[comparable[1:].any((1, 2))]
    # Smoothing keeps 1 / (4 pi blur²) of white noise's variance, and a difference has that of two frames.
    variance = np.median(medians) * 2 * np.pi * _BLUR**2 - ROUNDING_NOISE**2 if len(medians) else 0
    return min(float(np.sqrt(variance)), most_noise(frames[:1], known[:1])) if variance > 0 else 0.0


def _misfits(observation: Observation, fusion: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """Return each pixel's local squared distance from ``fusion``. The reference is right by definition."""
    misfits = smoothed((observation.residual(fusion) * counted) ** 2, 1)
    misfits[0] = 0
    return misfits


def _fusion(observation: Observation, start: np.ndarray | None = None) -> np.ndarray:
    return solve(observation, smoothness(observation.camera.shape) * _FUSION_SMOOTHNESS, start=start, tol=10)


def _observed(burst: Burst, noise: float) -> Observation:
    return Observation(
        burst, Grid.covering(burst.frame_shape, 3 if np.prod(burst.frame_shape) < _LARGE_FRAME else 2), noise
    )


def _against_fusion(burst: Burst, usable: np.ndarray, variance: np.ndarray, floor: float) -> np.ndarray:
    """Add to each pixel's ``variance`` its distance from one image fitted to all the frames.

    That shows slighter disagreement than the reference does, because it explains the aliasing.
    """
    weights, observation, fusion = burst.trust(), _observed(burst, floor**0.5), None
    unweighted = np.divide(observation.precision, weights, out=np.zeros_like(weights), where=weights > 1e-20)
    for _ in range(_FUSION_ROUNDS):
        fusion = _fusion(observation, fusion)
        excess = np.maximum(_misfits(observation, fusion, unweighted > 0) - floor, 0)
        weights = usable / (variance + _AGAINST_FUSION * excess)
        observation.precision = (unweighted * weights).astype(np.float32)
    return weights.clip(0, 1)


def _against_typical(burst: Burst) -> np.ndarray:
    """Lower the weights only where a pixel lies further from that image than most do.

    In clean frames that finds the slightest movement of a lip; in compressed ones it leaves the damage alone.
    """
    observation = _observed(burst, _FUSION_NOISE)
    counted = observation.precision > 0
    misfits = _misfits(observation, _fusion(observation), counted)
    typical = masked_quantile(misfits[None, 1:], counted[None, 1:])[0] + ROUNDING_NOISE**2
    return burst.trust() / np.maximum(misfits / typical, 1)
