"""From whole frames to one enhanced region: find it, follow it, and hand it to the model."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from .._base import MAX_SCALE
from .._records import Sample, as_samples
from .._validation import check_range
from ..faces import FaceAligner
from ..imaging import warps
from ..imaging.burst import Burst
from ..imaging.color import by_channel, luminance
from ..imaging.interpolation import spline_enlarged
from ..imaging.warps import Grid
from ..pipeline import can_sample, sample_images
from ._account import frame_notes, weights_and_residuals
from ._boxes import Box
from ._frames import check_frames, check_missing, check_size
from ._models import built_in_model, eye_finder, is_face_model, knows_no_camera, serves_any_scale, step_of
from ._placing import checked_eyes, default_scale, face_boxes, find_landmarks
from ._result import Enhancement
from ._straightening import checked_corners, straightened
from ._tracking import room_to_grow, track, tracked_burst

_MARGIN = 4  # frame pixels around the box that are solved too, so that its border is as good as the rest


def enhance(
    frames: Any,
    *,
    box: Any = None,
    eyes: Any = None,
    corners: Any = None,
    scale: int | None = None,
    model: Pipeline | None = None,
    missing: Any = None,
    noise: float | None = None,
    blur: float | None = None,
    quantizer: float = 0.0,
    n_alternatives: int = 0,
    random_state: Any = 0,
) -> Enhancement:
    """Enhance a face, or with a model of text any region, from one or more whole frames.

    Parameters
    ----------
    frames : list of arrays of shape (h, w) or (h, w, 3)
        At most 200. The first is the reference; the face is followed through the others.
    box : (x, y, width, height), optional
        Roughly where the face is in the first frame. With neither this nor ``eyes``, the frame must hold
        exactly one face that :func:`detect_faces` finds, and the result holds its whole head.
        For text the default is the whole frame.
    eyes : array-like of shape (2, 2), optional
        Their (x, y), the one on the image's left first. By default they are found.
    corners : array-like of shape (4, 2), optional
        With a model of text, in place of ``box``: the (x, y) of a sign's four corners in the first frame,
        its top left one first. The result is then straightened.
    scale : int, optional
        From 1 to 16. By default the least, from 2, that puts the eyes 32 pixels apart.
        A model of text has the one that it was fitted for, and only a network can leave it.
    model : fitted Pipeline, optional
        By default the built-in one of faces. For anything else, give :func:`load_text_model`.
    missing : boolean array-like of shape (h, w) or (k, h, w), optional
        True for the pixels to ignore and fill in, beside NaN and the masked pixels of a masked array.
    noise, blur : float, optional
        As in :class:`Burst`. By default they are the model's, or estimated. A network takes them as hints.
    quantizer : float, default=0
        For frames of a compressed video, the ``quantizer`` of the first, as
        :class:`~sk_halluc.io.video.Clip` reads it. A network takes it as a hint, and does not need it.
    n_alternatives : int, default=0
        How many other faces to draw that fit the frames equally well. If ``model`` cannot draw them,
        the built-in one does.
    random_state : int, RandomState or None, default=0
        Seeds those.

    Returns
    -------
    result : Enhancement

    Examples
    --------
    >>> from skimage import data
    >>> result = enhance([data.astronaut()[::6, ::6]], box=(28, 10, 20, 20), scale=4)
    >>> result.image.shape, result.looks_like_face
    ((80, 80, 3), True)
    """
    given, frames = frames, check_frames(frames)
    missing, shape = check_missing(missing, given), (len(frames[0]), frames[0].shape[1])
    model = built_in_model() if model is None else model
    if scale is not None and (isinstance(scale, bool) or scale not in range(1, MAX_SCALE + 1)):
        raise ValueError(f"scale must be a whole number from 1 to {MAX_SCALE}, got {scale!r}.")
    if n_alternatives not in range(101):
        raise ValueError(f"n_alternatives must be a whole number from 0 to 100, got {n_alternatives!r}.")
    check_range(quantizer, "quantizer", 0, 10_000)
    aligner = step_of(model, FaceAligner) if is_face_model(model) else None

    landmarks = likeness = canonical = None
    if corners is not None:
        if aligner is not None or box is not None:
            raise ValueError("corners take the place of box, and need a model of text.")
        corners, box = checked_corners(corners, shape)
    if aligner is None:
        box = subject = Box(0, 0, *shape[::-1]) if box is None else Box.given(box, shape)
        scale, region = _scale_for_text(model, scale, eyes), box.grown(_MARGIN)
    else:
        eyes = None if eyes is None else checked_eyes(eyes, frames[0])
        box, subject = face_boxes(frames[0], box, eyes)
        check_size(box, scale or 2, len(frames))
        landmarks, likeness = find_landmarks(eye_finder(model), frames[0], missing[0], subject, eyes)
        scale, canonical = int(scale or default_scale(landmarks)), aligner.grid(landmarks, shape)
        head = Box.around(warps.apply(warps.invert(canonical.warp), warps.corners(canonical.shape)))
        # A head that is as large as the canonical face can be read from the frame, and need not be enhanced.
        small = warps.magnification(canonical.warp) > 1
        region = box.grown(_MARGIN).joined(head if small else box)
    check_size(box, scale, len(frames))
    matches = track(frames, subject, growing=aligner is None)
    region = region.joined(room_to_grow(subject, matches).grown(_MARGIN)).within(shape)

    grid = Grid.covering(region.shape, scale)
    burst = replace(
        tracked_burst(frames, missing, subject, region, matches),
        noise=noise,
        blur=blur,
        quantizer=quantizer or None,
    )
    if landmarks is not None:
        burst = replace(burst, landmarks=landmarks - region.corner, output=grid)
        if knows_no_camera(model):
            burst = _with_measured_camera(burst)
    elif scale != model[-1].scale_:
        burst = replace(burst, output=grid)
    registered, sample = _through_steps(model, burst)
    (image,), (std,) = model[-1].predict([sample], return_std=True)

    in_region, limits = box.moved(-region.corner), burst.value_range()
    image, inner = image.clip(*limits), in_region.scaled(scale).pixels
    brightness = (luminance(image) if burst.color else image.astype(np.float32)) / np.float32(
        registered.level
    )
    weights, residuals = weights_and_residuals(
        registered, brightness, grid, in_region, sample.burst.blur or 0
    )
    spline = spline_enlarged(warps.fill_nearest(burst.frames[0], burst.trust()[0] > 0), scale)
    result = Enhancement(
        image=image[inner],
        std=std[inner],
        spline=spline[inner].clip(*limits),
        box=box,
        scale=scale,
        frame_weights=weights,
        residuals=residuals,
        noise=float((sample.burst.noise or 0) if noise is None else noise),
        blur=float((sample.burst.blur or 0) if blur is None else blur),
        frame_notes=frame_notes(burst, in_region, weights),
    )
    if landmarks is None or canonical is None:
        return result if corners is None else straightened(result, corners)
    to_frame = warps.compose(warps.translation(region.corner), warps.invert(grid.warp))
    source, onto = (image, to_frame) if small else (np.nan_to_num(frames[0]), np.eye(2, 3))
    aligned = partial(warps.resample, warp=warps.compose(canonical.warp, onto), shape=canonical.shape)
    face = by_channel(aligned, source).astype(float).clip(*limits)
    result = replace(result, face=face, eyes=landmarks[:2], face_likeness=likeness)
    if not n_alternatives:
        return result
    drawing = model if can_sample(model) else built_in_model()
    draws = sample_images(drawing, [registered], n_alternatives, random_state=random_state)[0]
    return replace(result, alternatives=draws[(slice(None), *inner)].clip(*limits))


def _scale_for_text(model: Pipeline, scale: int | None, eyes: Any) -> int:
    if eyes is not None:
        raise ValueError("eyes were given, but this model is not one of faces.")
    if scale not in (None, model[-1].scale_) and not serves_any_scale(model):
        raise ValueError(f"This model was fitted for scale {model[-1].scale_}, got scale={scale}.")
    return int(scale or model[-1].scale_)


def _through_steps(model: Pipeline, burst: Burst) -> tuple[Burst, Sample]:
    """Run every step but the last. Return the burst that the prior was given, and what it passed on."""
    (sample,) = as_samples([burst])
    for _, step in model.steps[:-1]:
        if step not in (None, "passthrough"):
            (sample,) = as_samples(step.transform([sample]))
            burst = sample.burst if sample.prediction is None else burst
    return burst, sample


def _with_measured_camera(burst: Burst) -> Burst:
    """State the noise and blur that the built-in network sees in the reference, unless they are stated."""
    trust = burst.trust()[:1]
    if (burst.noise is not None and burst.blur is not None) or not trust.any():
        return burst
    seen = _through_steps(built_in_model(), replace(burst, frames=burst.frames[:1], missing=trust == 0))[
        1
    ].burst
    # Compressed frames share their errors, so together they deserve no more trust than a few would.
    noise = min((seen.noise or 0) * len(burst.frames) ** 0.25, 255)
    return replace(
        burst,
        noise=noise if burst.noise is None else burst.noise,
        blur=seen.blur if burst.blur is None else burst.blur,
    )
