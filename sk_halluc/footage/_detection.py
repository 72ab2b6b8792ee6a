"""Find faces with scikit-image's cascade, and keep those that stand a closer look."""

from typing import Any

import numpy as np
from scipy import ndimage

from ..faces.detection import FACE_CONFIDENCE, Detection
from ._boxes import Box, grey_view
from ._cascade import WINDOW, scan
from ._frames import check_frames
from ._models import CLEAR_LIKENESS, eye_finder, find_eyes

_SMALLEST_FACE = 9
_QUICK = {"scale_factor": 1.2, "step_ratio": 1.5, "min_neighbor_number": 2}
_THOROUGH = {"scale_factor": 1.15, "step_ratio": 1, "min_neighbor_number": 3}
# A search runs only if those before found no face, or one so small that others may be smaller.
_SEARCHES = ((300_000, _QUICK), (1_500_000, _QUICK), (300_000, _THOROUGH))
_MARGIN = 12


def _detections(frame: np.ndarray, zoom: float, effort: dict) -> list[Box]:
    factor = max(1, int(1 / zoom))
    step = max(1, factor // 3)  # Averaging a few pixels of each block is enough, and spares reading them all.
    grey = grey_view(frame[::step, ::step], factor // step)
    zoom, coarse = zoom * (factor // step * step), factor // step * step
    grey = np.pad(
        ndimage.zoom(grey, zoom, order=1 if zoom < 1.5 else 3, mode="nearest", grid_mode=True),
        _MARGIN,
        "edge",
    )
    boxes = scan(grey, WINDOW, min(grey.shape), **effort) - (_MARGIN, _MARGIN, 0, 0)
    return [Box(*map(int, box)).within(frame.shape) for box in np.rint(boxes * coarse / zoom)]


def _same_face(first: Box, second: Box) -> bool:
    shared = first.moved(-second.corner).within(second.shape)
    return shared.width * shared.height > 0.4 * min(first.width * first.height, second.width * second.height)


def detect_faces(frame: Any) -> list[Box]:
    """Return an (x, y, width, height) box for each frontal face in a frame, from left to right.

    In a small frame it finds faces down to about 10 pixels wide. A large one is searched at no more than
    1.5 megapixels, so there a face narrower than about 1/55 of the frame needs a box from the user.

    Parameters
    ----------
    frame : array-like of shape (h, w) or (h, w, 3)

    Examples
    --------
    >>> from skimage import data
    >>> len(detect_faces(data.astronaut()))
    1
    """
    frame, finder = check_frames([frame])[0], eye_finder(None)
    faces: list[Box] = []
    tried = []
    for pixels, effort in _SEARCHES:
        zoom = min(WINDOW / _SMALLEST_FACE, (pixels / (len(frame) * frame.shape[1])) ** 0.5)
        if (zoom, effort) in tried or (faces and effort is _THOROUGH):
            continue
        tried.append((zoom, effort))
        scored = [
            (find_eyes(finder, frame, box), box)
            for box in _detections(frame, zoom, effort)
            if min(box.shape) >= 4
        ]
        for (eyes, likeness), _ in sorted(scored, key=lambda item: -item[0][1]):
            box = box_of_face(eyes).within(frame.shape)
            if (
                likeness >= CLEAR_LIKENESS
                and min(box.shape) >= 4
                and not any(_same_face(box, face) for face in faces)
            ):
                faces.append(box)
        if faces and min(face.width for face in faces) * zoom > 2 * WINDOW:
            break
    return sorted(faces)


def locate_faces(frame: Any, least_confidence: float = FACE_CONFIDENCE) -> list[tuple[Box, Detection]]:
    """Return the boxes of :func:`detect_faces`, each with the usual landmarks of a frontal face."""
    usual = np.array([[0.31, 0.37], [0.69, 0.37], [0.5, 0.58], [0.34, 0.76], [0.66, 0.76]])
    return [(box, Detection(box, 0.99, box.corner + usual * box[2:])) for box in detect_faces(frame)]


def box_of_face(eyes: np.ndarray) -> Box:
    """Return a square that holds the face with these eyes, from brow to chin."""
    across = eyes[1] - eyes[0]
    middle = eyes.mean(0) + 0.35 * across[::-1] * (-1, 1)
    return Box.around(middle + 1.35 * np.hypot(*across) * np.array([[-1], [1]]))
