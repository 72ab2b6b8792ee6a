"""From a rough box, or from aligned images, to the landmarks that place a face."""

import numpy as np

from ..imaging.color import luminance
from ..imaging.warps import apply, fit_warp
from ._canonical import canonical_points, eyes_for_pose
from ._eyes import EyeFinder
from .detection import Detection, find_faces, inspect_face

LIKELY = 0.5
"""The confidence from which a box more likely holds a face than not."""

_MOST_REFINEMENT = _MOST_SCATTER = 0.25  # eye distances
_MOST_IMAGES = 5
_SURE = 0.9


def with_nose(eyes: np.ndarray, nose: np.ndarray | None = None) -> np.ndarray:
    """Add the nose to two eyes: that of the canonical face, unless ``nose`` is a believable one."""
    canonical = canonical_points()
    if nose is None or not 5 < apply(fit_warp(eyes, canonical[:2]), nose[None])[0, 1] - canonical[0, 1] < 64:
        nose = apply(fit_warp(canonical[:2], eyes), canonical[2:])[0]
    return np.vstack([eyes, nose])


def _best_in(frame: np.ndarray, box: np.ndarray) -> Detection:
    """Return the detected face that best fits the box, or else the best guess at one that fills it."""
    middle, side = box[:2] + box[2:] / 2, box[2:].min()

    def misfit(face: Detection) -> float:
        return np.hypot(*(face.landmarks.mean(0) - middle)) / side + abs(np.log(face.box[2] / side)) / 2

    faces = [
        face
        for face in find_faces(frame, LIKELY)
        if (abs(face.landmarks.mean(0) - middle) < box[2:] / 2).all()
    ]
    found = min(faces, key=misfit, default=None)
    if found is not None and found.confidence >= _SURE:
        return found
    # A closer look tries every quarter turn.
    guess = inspect_face(frame, tuple(box))
    return guess if found is None or guess.confidence > found.confidence else found


def locate_face(frame: np.ndarray, box: np.ndarray, finder: EyeFinder) -> tuple[np.ndarray, float]:
    """Return the eyes and nose of the face that is roughly in ``box``, and the confidence that it is one.

    ``frame`` is complete, in grey levels of 255. The detector finds a face in any pose; on a frontal one,
    and on whatever the detector does not know, the linear ``finder`` is the more precise.
    """
    detection, grey = _best_in(frame, box), luminance(frame) if frame.ndim == 3 else frame
    if detection.confidence < LIKELY:
        return with_nose(finder.refine(grey, finder.find(grey, box))[0]), detection.confidence
    eyes = eyes_for_pose(detection.landmarks)
    refined, likeness = finder.refine(grey, eyes)
    close = np.linalg.norm(refined - eyes, axis=1).max() < _MOST_REFINEMENT * np.linalg.norm(
        eyes[1] - eyes[0]
    )
    return with_nose(
        refined if close and likeness > LIKELY else eyes, detection.landmarks[2]
    ), detection.confidence


def common_landmarks(images: list[np.ndarray]) -> np.ndarray | None:
    """Return the eyes and nose that most of these images of one size share, or None if they share none."""
    some = images[:: -(-len(images) // _MOST_IMAGES)]
    found = np.array([faces[0].landmarks[:3] for faces in map(find_faces, some) if len(faces) == 1])
    if len(found) <= len(some) / 2:
        return None
    points = np.median(found, 0)
    scatter = np.median(np.linalg.norm(found - points, axis=2)) / np.linalg.norm(points[1] - points[0])
    return with_nose(points[:2], points[2]) if scatter < _MOST_SCATTER else None
