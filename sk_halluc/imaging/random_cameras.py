"""Photograph a picture with a camera drawn at random, to teach a network what real ones do.

The ranges are meant to be wider than the cameras that people use, and are not fitted to any one of them.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from .camera import Camera
from .real_cameras import Processing, quantizer_step, sharpened
from .warps import compose, scaling, translation

_IDEAL_SHARE, _IDEAL_BURST_SHARE, _IDEAL_FLAT_BURST_SHARE = 0.35, 0.5, 0.25
_GROWING_SHARE = 0.15


@dataclass(frozen=True, eq=False)
class Shot:
    """8-bit ``(k, h, w, 3)`` ``frames``, the reference first, and the truth about their camera."""

    frames: np.ndarray
    warps: np.ndarray
    blur: float
    quantizer: float | None
    ideal: bool
    """Whether each pixel is the plain mean of its square."""
    rigid: bool
    """Whether ``warps`` are the whole of the motion."""


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    """Draw a number whose logarithm is uniform."""
    return float(low * (high / low) ** rng.random())


def random_processing(rng: np.random.Generator, video_share: float) -> Processing:
    """Draw sharpening and compression."""
    video = rng.random() < video_share
    return Processing(
        sharpen=rng.uniform(0.2, 1.5) if rng.random() < 0.22 else 0.0,
        sharpen_radius=rng.uniform(0.6, 1.5),
        codec=str(rng.choice(["h264", "mpeg4", "hevc", "mjpeg"], p=[0.86, 0.08, 0.03, 0.03]))
        if video
        else None,
        crf=int(rng.triangular(10, 20, 38)),
        fixed_quantizer=rng.random() < 0.3,
        preset=str(rng.choice(["medium", "veryfast"], p=[0.6, 0.4])),
        jpeg=int(rng.triangular(15, 92, 99)) if rng.random() < (0.04 if video else 0.75) else None,
        full_chroma=rng.random() < 0.15,
        block_offset=(int(rng.integers(4)) * 2, int(rng.integers(4)) * 2)
        if rng.random() < 0.6
        else (int(rng.integers(8)), int(rng.integers(8))),
    )


def _noise(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Draw noise of unit variance: partly the same in each colour, and sometimes clumped by demosaicing."""
    coloured = rng.random() * (rng.random() < 0.5)
    noise = rng.standard_normal((*shape[:-1], 1), np.float32) * np.float32((1 - coloured) ** 0.5)
    if coloured:
        noise = noise + rng.standard_normal(shape, np.float32) * np.float32(coloured**0.5)
    if rng.random() < 0.15:
        noise = ndimage.gaussian_filter(noise, rng.uniform(0.4, 0.8), axes=(1, 2))
        noise /= noise.std()
    return noise


def _drift(times: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw each frame's shift: a steady drift and a shake, or anywhere within a pixel."""
    if rng.random() < 0.35:
        shifts = rng.uniform(-0.5, 0.5, (len(times), 2))
    else:
        pace = 0.03 if rng.random() < 0.15 else log_uniform(rng, 0.1, 0.5)
        shifts = times[:, None] * rng.normal(0, pace, 2) + rng.normal(0, pace / 3, (len(times), 2))
    return shifts.clip(-3, 3) * (times != 0)[:, None]


def _deformed(frames: np.ndarray, times: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Let parts of the scene move on their own, as a face does that talks or turns."""
    _, height, width, _ = frames.shape
    fields = ndimage.gaussian_filter(
        rng.standard_normal((2, 2, height, width)), log_uniform(rng, 1.5, 10), axes=(2, 3)
    )
    fields *= log_uniform(rng, 0.01, 0.15) / np.sqrt(np.mean(fields**2))
    flow = np.tensordot(np.column_stack([times, np.sin(times)]), fields, 1).clip(-0.8, 0.8)
    down, across = np.gradient(frames, axis=(1, 2))
    frames = frames + (flow[:, 0, ..., None] * down + flow[:, 1, ..., None] * across).astype(np.float32)
    if rng.random() < 0.3:
        # Something else passes, as in a blink.
        top, left, side = rng.integers(height), rng.integers(width), rng.integers(2, max(height // 2, 3))
        changed = (times != 0) & (rng.random(len(times)) < rng.random())
        part = np.s_[changed, top : top + side, left : left + 2 * side]
        frames[part] = np.roll(frames, rng.integers(2, 6, 2).tolist(), (1, 2))[part]
    return frames


def random_shot(
    image: np.ndarray, scale: int, n_frames: int, rng: np.random.Generator, flat: bool = False
) -> Shot:
    """Photograph an ``(H, W, 3)`` image, in grey levels of 255, with pixels ``scale`` times as large.

    A ``flat`` scene, such as a sign, seldom deforms as a face does, but may come nearer or recede.
    """
    ideal = rng.random() < (
        _IDEAL_SHARE if n_frames == 1 else _IDEAL_FLAT_BURST_SHARE if flat else _IDEAL_BURST_SHARE
    )
    times = np.arange(n_frames) - (n_frames // 2 if rng.random() < 0.6 else rng.integers(n_frames))
    shifts = _drift(times, rng) if n_frames > 1 else np.zeros((1, 2))
    blur, fill_factor = 0.0, 1.0
    if not ideal:
        blur = float(
            rng.choice(
                [0, rng.uniform(0.1, 0.5), rng.uniform(0.5, 1), rng.uniform(1, 2)], p=[0.14, 0.56, 0.25, 0.05]
            )
        )
        fill_factor = rng.uniform(0.1, 1) if rng.random() < 0.08 else 1.0
    if not ideal and rng.random() < 0.06:
        length, angle = rng.uniform(0.5, 2) * scale, rng.uniform(0, np.pi)
        path = np.rint(np.outer(np.linspace(-0.5, 0.5, 7) * length, [np.sin(angle), np.cos(angle)])).astype(
            int
        )
        padded = np.pad(image, [(scale, scale), (scale, scale), (0, 0)], "edge")
        image = np.mean([padded[y : y + len(image), x : x + image.shape[1]] for y, x in path + scale], 0)
    shape = len(image), image.shape[1]
    growth = rng.normal(0, 0.06) if flat and rng.random() < _GROWING_SHARE else 0
    sizes = np.exp(-growth * times).clip(0.5, 2)[:, None]
    motion = translation(shifts + (1 - sizes) * (np.divide(shape[::-1], scale) - 1) / 2)
    motion[:, :, :2] *= sizes[..., None]
    camera = Camera(
        compose(scaling(scale), motion),
        (shape[0] // scale, shape[1] // scale),
        shape,
        blur,
        fill_factor,
    )
    # A lens mixes light, whereas software that reduces a picture mixes its gamma-coded values.
    power = 2 if not ideal and rng.random() < 0.2 else 1
    frames = np.stack(
        [camera.project(np.ascontiguousarray(plane) ** power) for plane in image.transpose(2, 0, 1)], -1
    )
    frames = frames.clip(0) ** (1 / power)
    rigid = n_frames == 1 or rng.random() < (0.8 if flat else 0.75 if ideal else 0.35)
    if not rigid:
        frames = _deformed(frames, times, rng)
    processing = Processing()
    if not ideal:
        if rng.random() < 0.15:
            frames = sharpened(frames, rng.uniform(0.1, 0.5), 0.7)  # as bicubic and Lanczos reduction do
        noise = float(rng.choice([0, rng.uniform(0.5, 3), log_uniform(rng, 3, 16)], p=[0.15, 0.67, 0.18]))
        spread = noise * np.sqrt(0.2 + frames.clip(0) / 128) if rng.random() < 0.3 else noise
        frames = frames + spread * _noise(frames.shape, rng)
        processing = random_processing(rng, 0.7 if n_frames > 1 else 0.12)
    order = np.argsort(abs(times), kind="stable")
    stated = processing.codec is not None and (processing.fixed_quantizer or processing.codec == "mpeg4")
    return Shot(
        processing(frames)[order],
        motion[order],
        blur,
        quantizer_step(processing.crf) if stated else None,
        ideal,
        rigid,
    )
