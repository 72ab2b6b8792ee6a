"""Simulate the camera, and undo it the plainest way."""

from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from .._base import MAX_SCALE
from .._records import Images, as_samples, check_images, stack
from .burst import MAX_BLUR, Burst, check_range
from .camera import Camera
from .color import WHITE, cast_like, white_level
from .interpolation import spline_enlarged
from .real_cameras import CODECS, Processing
from .warps import compose, fill_nearest, scaling, translation


def degrade(
    high: Any,
    scale: float,
    *,
    n_frames: int = 1,
    max_shift: float = 0.5,
    max_rotation: float = 0.0,
    blur: float = 0.0,
    fill_factor: float = 1.0,
    noise: float = 0.0,
    gain: float = 1.0,
    sharpen: float = 0.0,
    jpeg: int | None = None,
    codec: str | None = None,
    crf: int = 23,
    random_state: Any = None,
) -> Images | list[Burst]:
    """Photograph sharp images with the camera that the solver inverts (Eq. 8), or with a real one.

    Parameters
    ----------
    high : array-like of shape (n, H, W) or (n, H, W, 3), or list of images
        Integer images give rounded frames of the same type.
    scale : float
        From 1 to 16. It must divide the height and the width.
    n_frames : int, default=1
        Frames of each image. The first is never moved.
    max_shift : float, default=0.5
        The others move by up to this many of their own pixels along each axis.
    max_rotation : float, default=0
        They also turn by up to this many degrees.
    blur, fill_factor, noise : float
        As in :class:`Burst`.
    gain : float, default=1
        The share of the light that there is: under 1 for a dim scene, whose truth is ``gain * high``.
    sharpen : float, default=0
        The amount of an unsharp mask with a radius of one pixel. 1 is strong.
    jpeg : int, optional
        Save each frame as a JPEG file of this quality, from 1 to 100.
    codec : {"h264", "hevc", "mpeg4", "mjpeg"}, optional
        Encode the frames as one clip, with the reference in its middle.
    crf : int, default=23
        The clip's rate factor, on H.264's scale from 1 to 51. Higher is coarser.
    random_state : int, RandomState or None
        Seeds the motion and the noise.

    Returns
    -------
    X : ndarray, list of images or list of Burst
        Plain images for one ideal frame each; otherwise bursts that record the camera.
        Sharpened or compressed frames have 8 bits of precision, and leave their noise unstated.

    Examples
    --------
    >>> degrade(np.array([[[0, 10], [20, 31]]], np.uint8), 2)
    array([[[15]]], dtype=uint8)
    """
    images, rng = check_images(high, "high"), check_random_state(random_state)
    check_range(scale, "scale", 1, MAX_SCALE)
    check_range(blur, "blur", 0, MAX_BLUR)
    check_range(fill_factor, "fill_factor", 0.01, 1)
    check_range(noise, "noise", 0, WHITE)
    check_range(max_shift, "max_shift", 0, 1000)
    check_range(max_rotation, "max_rotation", 0, 180)
    check_range(gain, "gain", 1e-3, 1)
    check_range(sharpen, "sharpen", 0, 10)
    check_range(crf, "crf", 1, 51)
    if jpeg is not None:
        check_range(jpeg, "jpeg", 1, 100)
    if codec is not None and codec not in CODECS:
        raise ValueError(f"codec must be one of {tuple(CODECS)}, got {codec!r}.")
    processed = bool(sharpen or jpeg or codec)
    if not isinstance(n_frames, int | np.integer) or n_frames < 1:
        raise ValueError(f"n_frames must be a whole number, at least 1, got {n_frames!r}.")
    white, bursts, camera = max(map(white_level, images)), [], None
    for image in images:
        shape = image.shape[0], image.shape[1]
        size = round(shape[0] / scale), round(shape[1] / scale)
        if abs(np.multiply(size, scale) - shape).max() > 1e-6:
            raise ValueError(f"scale={scale} must divide the image size {shape}; crop the images first.")
        shifts = np.vstack([np.zeros(2), rng.uniform(-max_shift, max_shift, (n_frames - 1, 2))])
        warps = translation(shifts)
        if max_rotation:
            angle = np.radians(np.append(0, rng.uniform(-max_rotation, max_rotation, n_frames - 1)))
            turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]).T
            middle = np.array(size[::-1]) / 2 - 0.5
            warps = np.dstack([turn, shifts + middle - turn @ middle])
        if camera is None or n_frames > 1 or camera.shape != shape:
            camera = Camera(compose(scaling(scale), warps), size, shape, blur, fill_factor)
        frames = np.stack(
            [camera.project(plane.astype(float)) for plane in np.atleast_3d(image).transpose(2, 0, 1)], -1
        )
        frames = gain * frames.reshape(n_frames, *size, *image.shape[2:])
        if noise:
            frames += rng.normal(0, noise * white / WHITE, frames.shape)
        if processed:
            in_time = np.r_[1 : n_frames // 2 + 1, 0, n_frames // 2 + 1 : n_frames]
            processing = Processing(sharpen, jpeg and int(jpeg), codec, int(crf))
            frames[in_time] = processing(frames[in_time] * (WHITE / white)) * (white / WHITE)
        beyond = camera.inside == 0
        bursts.append(
            Burst(
                cast_like(frames, image.dtype),
                shifts=None if max_rotation else shifts,
                warps=warps if max_rotation else None,
                missing=beyond if beyond.any() else None,
                blur=blur,
                fill_factor=fill_factor,
                noise=None if processed else noise,
                white=white,
            )
        )
    if (n_frames, blur, fill_factor, noise) == (1, 0, 1, 0):
        return stack([burst.frames[0] for burst in bursts])
    return bursts


def cubic_spline(X: Any, scale: float) -> Images:
    """Enlarge each sample's first frame with an interpolating cubic spline: the papers' baseline.

    Parameters
    ----------
    X : array-like, or list of images or Burst
        Unknown pixels take the value of the nearest known one.
    scale : float
        From 1 to 16.

    Returns
    -------
    images : ndarray or list of ndarray
        Floats in the units of ``X``.

    Examples
    --------
    >>> cubic_spline(np.ones((1, 8, 6)), 4).shape
    (1, 32, 24)
    """
    check_range(scale, "scale", 1, MAX_SCALE)

    bursts = (sample.burst for sample in as_samples(X))
    return stack([spline_enlarged(fill_nearest(b.frames[0], b.trust()[0] > 0), scale) for b in bursts])
