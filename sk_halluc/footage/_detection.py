"""The faces in a frame, as boxes of whole pixels."""

from typing import Any

import numpy as np

from ..faces.detection import FACE_CONFIDENCE, Detection, find_faces
from ._boxes import Box
from ._frames import check_frames


def locate_faces(frame: Any, least_confidence: float = FACE_CONFIDENCE) -> list[tuple[Box, Detection]]:
    """Return the boxes of :func:`detect_faces`, each with its confidence and landmarks."""
    frame = check_frames([frame])[0]
    faces = [
        (Box(*map(round, face.box)).within(frame.shape), face) for face in find_faces(frame, least_confidence)
    ]
    return sorted(((box, face) for box, face in faces if min(box.shape) >= 4), key=lambda pair: pair[0])


def detect_faces(frame: Any) -> list[Box]:
    """Return an (x, y, width, height) box for each face in a frame, from left to right.

    The whole frame is searched at full resolution, for faces from about 10 pixels wide, out to profile and
    at any quarter turn. :doc:`/detector_card` says how many it misses.

    Parameters
    ----------
    frame : array-like of shape (h, w) or (h, w, 3)

    Examples
    --------
    >>> from skimage import data
    >>> len(detect_faces(data.astronaut()))
    1
    """
    return [box for box, _ in locate_faces(frame)]


def box_of_face(eyes: np.ndarray) -> Box:
    """Return a square that holds the face with these eyes, from brow to chin."""
    across = eyes[1] - eyes[0]
    middle = eyes.mean(0) + 0.35 * across[::-1] * (-1, 1)
    return Box.around(middle + 1.35 * np.hypot(*across) * np.array([[-1], [1]]))
