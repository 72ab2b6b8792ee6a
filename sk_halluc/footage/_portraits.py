"""Aligned training faces from photos that come with no landmarks."""

import warnings
import zlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from sklearn.utils import Bunch

from ..datasets._faces import aligned_face
from ..imaging.burst import Burst
from ..io.images import read_image
from ._detection import detect_faces
from ._masks import conceal
from ._models import built_in_model

_LEAST_EYE_DISTANCE = 20  # A smaller face would teach a model blur.


def load_portraits(photos: Iterable[Path], *, color: bool = False) -> Bunch:
    """Find and align the face in each photo. One that cannot be used is skipped with a warning.

    Returns
    -------
    faces : Bunch
        ``images``, ``subjects`` and ``split``, as from :func:`~sk_halluc.datasets.load_face_folder`.
        Each photo counts as a new subject, unless it is a copy of another.
    """
    faces = []
    for photo in photos:
        try:
            faces.append(_only_face(photo, color))
        except (ValueError, OSError) as error:
            warnings.warn(f"Skipped a photo: {error}", stacklevel=2)
    return Bunch(
        images=np.array(faces),
        subjects=np.array([zlib.crc32(face.tobytes()) for face in faces]),
        split=np.full(len(faces), "train"),
    )


def _only_face(photo: Path, color: bool) -> np.ndarray:
    pixels = conceal(read_image(photo))[0].pixels
    boxes = detect_faces(pixels)
    if len(boxes) != 1:
        raise ValueError(f"{photo} shows {len(boxes) or 'no'} faces.")
    region = boxes[0].grown(boxes[0].width // 2).within(pixels.shape)
    burst = Burst(pixels[region.pixels][None], box=np.array(boxes[0].moved(-region.corner)))
    eyes = np.asarray(built_in_model()["align"].transform([burst])[0].burst.landmarks) + region.corner
    if (apart := np.hypot(*(eyes[1] - eyes[0]))) < _LEAST_EYE_DISTANCE:
        raise ValueError(f"{photo} has the eyes {apart:.0f} pixels apart, under {_LEAST_EYE_DISTANCE}.")
    return aligned_face(pixels, eyes, color=color, method="similarity")
