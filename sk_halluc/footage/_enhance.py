"""From whole frames to one enhanced region."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from .._base import MAX_SCALE
from ..faces import canonical_points, face_warp
from ..imaging import warps
from ..imaging.burst import Burst, check_numbers, check_range
from ..imaging.color import luminance
from ..pipeline import can_sample, sample_images
from ..registration import FrameRegistration
from ._boxes import Box
from ._camera import with_camera
from ._detection import box_of_face, detect_faces
from ._frames import check_frames, check_missing, check_size
from ._models import built_in_model, eye_finder, face_shape, find_eyes, is_face_model
from ._pose import Pose
from ._result import Enhancement
from ._target import Target
from ._tracking import tracked_burst

_MARGIN = 3  # frame pixels around the box that are solved too, so that its border is as good as the rest
_SURROUNDINGS = 32
_WANTED_EYE_DISTANCE = 32
# Numbers of frames, and the frames' worth that the others must add. Less is chance agreement, and does harm.
_WORTH_FUSING = (2, 9), (0.1, 0.5)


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
    quantizer : float, default=0
        For frames of a compressed video, the ``quantizer`` of the first, as
        :class:`~sk_halluc.io.video.Clip` reads it. The pixels alone hide much of that damage.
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
    if n_alternatives not in range(101):
        raise ValueError(f"n_alternatives must be a whole number from 0 to 100, got {n_alternatives!r}.")
    check_range(quantizer, "quantizer", 0, 10_000)

    def target(box: Box, scale: int, needed: Box, eyes: np.ndarray | None) -> Target:
        """Register the part of the frames that holds the box, its margin and whatever else is ``needed``."""
        check_size(box, scale, len(frames))
        solved = box.grown(_MARGIN).within(shape)
        region = solved.joined(needed).within(shape)
        burst, wide = tracked_burst(frames, missing, box, region), box.grown(_SURROUNDINGS).within(shape)
        eyes = None if eyes is None else eyes - region.corner
        surroundings = luminance(frames[0][wide.pixels]) if burst.color else frames[0][wide.pixels]
        surroundings = np.where(missing[0][wide.pixels], np.nan, surroundings / np.float32(burst.level))

        def registered(burst: Burst) -> Target:
            burst = with_camera(burst, surroundings, eyes, noise, blur, quantizer)
            (burst,) = FrameRegistration("affine" if eyes is None else "local").transform([burst])
            return Target(burst, region, solved, box, scale, len(frames))

        fused = registered(burst)
        added = fused.weights.mean((1, 2))[1:].sum()
        if len(frames) == 1 or added > np.interp(len(frames), *_WORTH_FUSING):
            return fused
        return registered(replace(burst, frames=burst.frames[:1], missing=burst.trust()[:1] == 0))

    if not is_face_model(model):
        if eyes is not None:
            raise ValueError("eyes were given, but this model is not one of faces.")
        if scale not in (None, model[-1].scale_):
            raise ValueError(f"This model was fitted for scale {model[-1].scale_}, got scale={scale}.")
        box = Box(0, 0, *shape[::-1]) if box is None else Box.given(box, shape)
        text = target(box, model[-1].scale_, box, None)
        (image,), (std,) = model.predict([replace(text.burst, box=None)], return_std=True)
        return text.result(image, std)

    if eyes is not None:
        eyes = check_numbers(eyes, "eyes", (2, 2))
        face_warp(eyes, "similarity", shape)  # It refuses eyes that cannot be right.
    if box is None:
        box = _only_face(frames[0]) if eyes is None else box_of_face(eyes)
    box = Box.given(box, shape)
    check_size(box, scale or 2, len(frames))
    eyes, likeness = find_eyes(eye_finder(model), frames[0], box, eyes, missing[0])
    wanted = np.ceil(_WANTED_EYE_DISTANCE / np.hypot(*(eyes[1] - eyes[0])) - 1e-9)
    size = face_shape(model)
    outline = Box.around(warps.apply(warps.fit_warp(canonical_points(size)[:2], eyes), warps.corners(size)))
    face = target(box, int(scale or np.clip(wanted, 2, MAX_SCALE)), outline, eyes)
    return replace(_enhance_face(face, eyes, model, n_alternatives, random_state), face_likeness=likeness)


def _only_face(frame: np.ndarray) -> Box:
    faces = detect_faces(frame)
    if not faces:
        raise ValueError(
            "No face was found. Say where it is in the first frame with box=(x, y, width, height)."
        )
    if len(faces) > 1:
        boxes = ", ".join(str(tuple(face)) for face in faces)
        raise ValueError(f"{len(faces)} faces were found. Choose one by passing its box: {boxes}.")
    return faces[0]


def _enhance_face(
    target: Target, eyes: np.ndarray, model: Pipeline, n_alternatives: int, random_state: Any
) -> Enhancement:
    pose = Pose(target, eyes, face_shape(model))
    (face,), (face_std,) = model.predict([pose.burst], return_std=True)
    result = target.result(pose.image(face), pose.std(face_std))
    result = replace(result, face=target.in_range(face), eyes=eyes)
    if not n_alternatives:
        return result
    if not can_sample(model):
        model = built_in_model()
        pose = Pose(target, eyes, face_shape(model))
    draws = sample_images(model, [pose.burst], n_alternatives, random_state=random_state)[0]
    return replace(
        result, alternatives=np.stack([target.in_range(pose.image(draw))[target.inner] for draw in draws])
    )
