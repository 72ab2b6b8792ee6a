"""Where in a frame the face to enhance is, and how large to make it."""

from typing import Any

import numpy as np

from .._base import MAX_SCALE
from .._validation import check_numbers
from ..faces import EyeFinder, face_warp, locate_face, with_nose
from ..imaging.color import WHITE, white_level
from ..imaging.warps import block_mean, fill_nearest
from ._boxes import Box, head_box
from ._detection import box_of_face, detect_faces

_WANTED_EYE_DISTANCE = 32
_SEARCH_SIDE = 48  # A box is shrunk to between once and twice this many pixels before its eyes are sought.


def checked_eyes(eyes: Any, frame: np.ndarray) -> np.ndarray:
    """Refuse eyes that cannot be right."""
    eyes = check_numbers(eyes, "eyes", (2, 2))
    face_warp(eyes, "similarity", (len(frame), frame.shape[1]))
    return eyes


def face_boxes(frame: np.ndarray, box: Any, eyes: np.ndarray | None) -> tuple[Box, Box]:
    """Return the box to enhance, by default the whole head, and the box to follow."""
    shape = len(frame), frame.shape[1]
    if box is not None:
        return (Box.given(box, shape),) * 2
    faces = detect_faces(frame) if eyes is None else [box_of_face(eyes)]
    if not faces:
        raise ValueError(
            "No face was found. Say where it is in the first frame with box=(x, y, width, height)."
        )
    if len(faces) > 1:
        boxes = ", ".join(str(tuple(face)) for face in faces)
        raise ValueError(f"{len(faces)} faces were found. Choose one by passing its box: {boxes}.")
    return Box.given(head_box(faces[0], shape), shape), Box.given(faces[0], shape)


def find_landmarks(
    finder: EyeFinder, frame: np.ndarray, missing: np.ndarray, box: Box, eyes: np.ndarray | None
) -> tuple[np.ndarray, float]:
    """Return the eyes, unless they are given, and the nose; and the confidence that they are a face's."""
    if eyes is not None and min((around := box_of_face(eyes).within(frame.shape)).shape) >= 4:
        box = around
    region, factor = (
        box.grown(max(box.shape) // 2).within(frame.shape),
        max(1, min(box.shape) // _SEARCH_SIDE),
    )
    pixels = np.atleast_3d(frame[region.pixels])
    unknown = missing[region.pixels] | ~np.isfinite(pixels).all(-1)
    pixels = np.where(unknown[..., None], 0, pixels)
    small = np.moveaxis(block_mean(np.moveaxis(pixels, -1, 0), factor), 0, -1) * np.float32(
        WHITE / white_level(pixels)
    )
    small = fill_nearest(small if frame.ndim == 3 else small[..., 0], block_mean(unknown, factor) == 0)
    seen, confidence = locate_face(small, np.array(box.moved(-region.corner)) / factor, finder)
    landmarks = (seen + 0.5) * factor - 0.5 + region.corner
    return landmarks if eyes is None else with_nose(eyes, landmarks[2]), confidence


def default_scale(eyes: np.ndarray) -> int:
    """Return the least magnification, from 2, that puts these eyes 32 pixels apart."""
    return int(np.clip(np.ceil(_WANTED_EYE_DISTANCE / np.hypot(*(eyes[1] - eyes[0])) - 1e-9), 2, MAX_SCALE))
