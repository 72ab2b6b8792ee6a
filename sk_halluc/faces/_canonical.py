"""The canonical face, and the warp onto it."""

from typing import Any

import numpy as np

from .._records import check_images
from ..imaging.burst import check_numbers
from ..imaging.color import by_channel, cast_like
from ..imaging.warps import Shape, fit_warp, resample

FACE_SHAPE = (128, 96)
METHODS = ("similarity", "affine")
_LEAST_EYE_DISTANCE = 0.45  # of the distance from the eyes to the mouth
_POINTS = np.array([[31.0, 63.0], [63.0, 63.0], [47.0, 83.0]])


def canonical_points(shape: Shape = FACE_SHAPE) -> np.ndarray:
    """Return the two eyes and the tip of the nose in an aligned face of ``shape``."""
    return (_POINTS + 0.5) * np.divide(shape, FACE_SHAPE)[::-1] - 0.5


def has_face_proportions(shape: Shape) -> bool:
    """Return whether images of ``shape`` are the canonical face at some size."""
    return abs(shape[0] / shape[1] - FACE_SHAPE[0] / FACE_SHAPE[1]) < 0.05


def eyes_for_pose(landmarks: np.ndarray) -> np.ndarray:
    """Return the eyes among five landmarks, which end with the mouth's corners.

    In profile the eyes fall together and say nothing of size or roll, so they are held apart and level.
    """
    middle = landmarks[:2].mean(0)
    level = (landmarks[3:].mean(0) - middle)[::-1] * (1, -1)
    if (landmarks[1] - landmarks[0]) @ level > _LEAST_EYE_DISTANCE * (level @ level):
        return landmarks[:2]
    return middle + np.outer((-0.5, 0.5), _LEAST_EYE_DISTANCE * level)


def face_warp(
    landmarks: np.ndarray, method: str, frame_shape: Shape, points: np.ndarray = _POINTS
) -> np.ndarray:
    """Return the warp from a frame with these landmarks to an image with those ``points``."""
    if method not in METHODS:
        raise ValueError(f"method must be one of {METHODS}, got {method!r}.")
    shown = np.round(landmarks, 2).tolist()
    across = landmarks[1] - landmarks[0]
    apart = np.hypot(*across)
    if apart < 1:
        raise ValueError(f"Degenerate landmarks {shown}: the eyes are {apart:.2g} pixels apart, less than 1.")
    middle = landmarks[:2].mean(0)
    if (middle < -apart).any() or (middle > np.add(frame_shape[::-1], apart)).any():
        raise ValueError(
            f"The landmarks {shown} lie outside the image, whose (height, width) is {frame_shape}."
        )
    if len(landmarks) == 3:
        down = (landmarks[2] - middle) @ [-across[1], across[0]] / apart**2
        if down < 0.1:
            raise ValueError(
                f"Degenerate landmarks {shown}: the nose must lie below the line of the eyes, "
                "with the eye on the image's left first."
            )
    elif method == "affine":
        raise ValueError(f"method='affine' needs three landmarks, got only the eyes {shown}.")
    elif across[0] < -abs(across[1]):
        raise ValueError(
            f"The eyes {shown} are swapped: the one on the image's left comes first. "
            "For a face that is upside down, give the nose too."
        )
    n_points = 3 if method == "affine" else 2
    return fit_warp(landmarks[:n_points], points[:n_points])


def align_faces(images: Any, landmarks: Any, *, method: str = "similarity") -> np.ndarray:
    """Warp photographs to the canonical face, to serve as ``y``.

    Parameters
    ----------
    images : list of arrays of shape (h, w) or (h, w, 3)
        Photographs of any size, all grey or all RGB.
    landmarks : array-like of shape (n, 2, 2) or (n, 3, 2)
        The (x, y) of the eye on the image's left, the other eye and the tip of the nose.
    method : {"similarity", "affine"}, default="similarity"
        A similarity on the eyes, or the paper's affine warp on all three points,
        which shears a face that is turned.

    Returns
    -------
    faces : ndarray of shape (n, 128, 96) or (n, 128, 96, 3)
        In the type of ``images``, with the eyes at (31, 63) and (63, 63).

    Examples
    --------
    >>> align_faces([np.zeros((300, 200), np.uint8)], [[[70, 120], [130, 124]]]).shape
    (1, 128, 96)
    """
    images = check_images(images, "images")
    landmarks = check_numbers(landmarks, "landmarks", (len(images), 2, 2), (len(images), 3, 2))
    if len({image.ndim for image in images}) > 1:
        raise ValueError("images must be all grey or all RGB, got some of each.")

    def align(image: np.ndarray, points: np.ndarray) -> np.ndarray:
        warp = face_warp(points, method, (image.shape[0], image.shape[1]))
        return cast_like(by_channel(lambda plane: resample(plane, warp, FACE_SHAPE), image), image.dtype)

    return np.stack(list(map(align, images, landmarks, strict=True)))
