"""From whole frames to one enhanced region."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from ..alignment import FrameRegistration, canonical_points, face_warp
from ..imaging import warps
from ..imaging.burst import Burst, check_numbers
from ..imaging.observation import Grid, Observation
from ..imaging.simulate import cubic_spline
from ..imaging.solver import finished_image
from ..imaging.step import MAX_SCALE
from ..pipeline import can_sample, sample_images
from ._boxes import Box
from ._camera import with_camera
from ._detection import box_of_face, detect_faces
from ._frames import check_frames, check_missing
from ._models import built_in_model, eye_finder, face_shape, find_eyes, is_face_model
from ._pose import Pose, brightness, canonical_burst
from ._result import Enhancement
from ._tracking import tracked_burst

MAX_OUTPUT_PIXELS = 40_000_000
_MAX_BURST_PIXELS = 12_000_000
_MARGIN = 3  # frame pixels around the box that are solved too, so that its border is as good as the rest
_WANTED_EYE_DISTANCE = 32


def enhance(
    frames: Any,
    *,
    box: Any = None,
    eyes: Any = None,
    scale: int | None = None,
    model: Pipeline | None = None,
    missing: Any = None,
    noise: float | None = None,
    blur: float | None = None,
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
        exactly one face that :func:`detect_faces` finds. For text the default is the whole frame.
    eyes : array-like of shape (2, 2), optional
        Their (x, y), the one on the image's left first. By default they are found.
    scale : int, optional
        From 1 to 16. By default the least, from 2, that puts the eyes 32 pixels apart.
        A model of text has the one that it was fitted for.
    model : fitted Pipeline, optional
        By default the built-in one.
    missing : boolean array-like of shape (h, w) or (k, h, w), optional
        True for the pixels to ignore and fill in.
    noise, blur : float, optional
        As in :class:`Burst`. By default they are estimated; for text, the blur is taken as none.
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
    frames = check_frames(frames)
    missing, shape = check_missing(missing, frames), (len(frames[0]), frames[0].shape[1])
    model = built_in_model() if model is None else model
    if scale is not None and (isinstance(scale, bool) or scale not in range(1, MAX_SCALE + 1)):
        raise ValueError(f"scale must be a whole number from 1 to {MAX_SCALE}, got {scale!r}.")
    if not is_face_model(model):
        if eyes is not None:
            raise ValueError("eyes were given, but this model is not one of faces.")
        box = Box(0, 0, *shape[::-1]) if box is None else Box.given(box, shape)
        return _enhance_region(frames, missing, box, scale, model, noise, blur)

    if eyes is not None:
        eyes = check_numbers(eyes, "eyes", (2, 2))
        face_warp(eyes, "similarity", shape)
    box = Box.given(
        box if box is not None else _only_face(frames[0]) if eyes is None else box_of_face(eyes), shape
    )
    _check_size(box, scale or 2, len(frames))
    eyes, likeness = find_eyes(eye_finder(model), frames[0], box, eyes, missing[0])
    apart = np.hypot(*(eyes[1] - eyes[0]))
    scale = int(scale or np.clip(np.ceil(_WANTED_EYE_DISTANCE / apart - 1e-9), 2, MAX_SCALE))
    _check_size(box, scale, len(frames))

    size = face_shape(model)
    outline = Box.around(warps.apply(warps.fit_warp(canonical_points(size)[:2], eyes), warps.corners(size)))
    solved = box.grown(_MARGIN).within(shape)
    region = solved.joined(outline).within(shape)
    burst = with_camera(tracked_burst(frames, missing, box, region), eyes - region.corner, noise, blur)
    (burst,) = FrameRegistration("local").transform([burst])

    seen, canonical, to_canonical = canonical_burst(burst, eyes - region.corner, size)
    (face,), (face_std,) = model.predict([seen], return_std=True)
    grid = Grid(
        solved.scaled(scale).shape,
        warps.compose(warps.scaling(scale), warps.translation(region.corner - solved.corner)),
    )
    observation = Observation(burst, grid)
    pose = Pose(
        observation, Observation(seen, canonical), warps.compose(to_canonical, warps.invert(grid.warp))
    )
    image = finished_image(pose.image(brightness(face, burst)), observation, burst)
    std = pose.std(brightness(face_std, burst)) * burst.level
    result = _result(
        image, np.stack([std] * 3, -1) if burst.color else std, burst, observation, box, solved, region
    )

    alternatives = None
    if n_alternatives:
        drawer = model if can_sample(model) else built_in_model()
        if drawer is not model:
            seen, canonical, to_canonical = canonical_burst(burst, eyes - region.corner, face_shape(drawer))
            pose = Pose(
                observation,
                Observation(seen, canonical),
                warps.compose(to_canonical, warps.invert(grid.warp)),
            )
        draws = sample_images(drawer, [seen], n_alternatives, random_state=random_state)[0]
        changes = (
            np.stack([pose.image(brightness(draw, burst)) - brightness(image, burst) for draw in draws])
            * burst.level
        )
        inner = box.moved(-solved.corner).scaled(scale).pixels
        alternatives = _in_range(
            (image + changes[(...,) + (None,) * burst.color])[(slice(None), *inner)], burst
        )
    return replace(
        result, face=_in_range(face, burst), alternatives=alternatives, eyes=eyes, face_likeness=likeness
    )


def _only_face(frame: np.ndarray) -> Box:
    faces = detect_faces(frame)
    if not faces:
        raise ValueError(
            "No face was found. Say where it is with box=(x, y, width, height), in pixels of the first frame."
        )
    if len(faces) > 1:
        raise ValueError(
            f"{len(faces)} faces were found. Choose one by passing its box: {', '.join(str(tuple(f)) for f in faces)}."
        )
    return faces[0]


def _check_size(box: Box, scale: int, n_frames: int) -> None:
    pixels = box.width * box.height
    if pixels * scale**2 > MAX_OUTPUT_PIXELS:
        raise ValueError(
            f"A box of {box.width}×{box.height} at scale {scale} gives {pixels * scale**2:,} pixels, "
            f"over the limit of {MAX_OUTPUT_PIXELS:,}. Choose a smaller box or scale."
        )
    if pixels * n_frames > _MAX_BURST_PIXELS:
        raise ValueError(
            f"{n_frames} frame(s) of a {box.width}×{box.height} box hold {pixels * n_frames:,} pixels, "
            f"over the limit of {_MAX_BURST_PIXELS:,}. Choose fewer frames or a smaller box."
        )


def _enhance_region(
    frames: list[np.ndarray],
    missing: np.ndarray,
    box: Box,
    scale: int | None,
    model: Pipeline,
    noise: float | None,
    blur: float | None,
) -> Enhancement:
    fitted = model[-1].scale_
    if scale not in (None, fitted):
        raise ValueError(f"This model was fitted for scale {fitted}, got scale={scale}.")
    _check_size(box, fitted, len(frames))
    region = box.grown(_MARGIN).within(frames[0].shape)
    burst = with_camera(tracked_burst(frames, missing, box, region), None, noise, blur)
    (burst,) = FrameRegistration("affine").transform([burst])
    (image,), (std,) = model.predict([burst], return_std=True)
    return _result(
        image, std, burst, Observation(burst, Grid.covering(region.shape, fitted)), box, region, region
    )


def _in_range(image: np.ndarray, burst: Burst) -> np.ndarray:
    known = burst.frames[0][burst.trust()[0] > 0]
    return image.clip(float(known.min(initial=0)), max(float(known.max(initial=0)), burst.white or 0))


def _result(
    image: np.ndarray,
    std: np.ndarray,
    burst: Burst,
    observation: Observation,
    box: Box,
    solved: Box,
    region: Box,
) -> Enhancement:
    """Cut the box out of the ``solved`` part, and compare it with the burst's frames, which show ``region``."""
    scale = round(observation.camera.magnification)
    image, inner = _in_range(image, burst), box.moved(-solved.corner).scaled(scale).pixels
    in_box = (slice(None), *box.moved(-region.corner).pixels)
    weights = (burst.trust() * (observation.camera.inside > 0.9))[in_box]
    squares = (weights * observation.residual(brightness(image, burst))[in_box] ** 2).sum((1, 2))
    totals = weights.sum((1, 2))
    part = solved.moved(-region.corner).pixels
    reference = (
        Burst(burst.frames[0][part][None], missing=burst.trust()[0][part][None] == 0) if totals[0] else None
    )
    return Enhancement(
        image[inner],
        std[inner].astype(float),
        image[inner] if reference is None else _in_range(cubic_spline([reference], scale)[0][inner], burst),
        box,
        scale,
        weights.mean((1, 2), float),
        np.sqrt(np.divide(squares, totals, out=np.full(len(totals), np.nan), where=totals > 0)),
        float(burst.noise or 0),
        float(burst.blur),
    )
