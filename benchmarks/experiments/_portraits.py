"""The portraits, and frames made by moving the original photos."""

from functools import cache

import numpy as np
from PIL import Image
from scipy import ndimage
from sklearn.utils import Bunch

from sk_halluc import Burst, align_faces, degrade
from sk_halluc.datasets import fetch_congress_faces

from ._run import to_bytes

_EYE_DISTANCE = 32
_fetched = cache(fetch_congress_faces)


def portraits(split: str, count: int | None = None) -> Bunch:
    """Return the first ``count`` grey faces of a split, with their ``filenames`` and ``eyes``."""
    faces = _fetched()
    chosen = np.flatnonzero(faces.split == split)[:count]
    return Bunch(
        images=faces.images[chosen], filenames=faces.filenames[chosen], eyes=faces.landmarks[chosen, :2]
    )


def realigned(filename: str, eyes: np.ndarray, offsets: np.ndarray, blur: float = 0) -> np.ndarray:
    """Blur a photo and align it once for each ``(1 or 2, 2)`` offset of its eyes, both in aligned pixels."""
    x, y = (eyes[1] - eyes[0]) / _EYE_DISTANCE
    photo = ndimage.gaussian_filter(
        np.asarray(Image.open(filename).convert("L"), float), blur * np.hypot(x, y)
    )
    return align_faces([photo] * len(offsets), eyes + offsets @ [[x, y], [-y, x]])


def bursts(faces: Bunch, scale: int, n_frames: int = 1, noise: float = 0, blur: float = 0) -> list[Burst]:
    """Move each photo, align it and reduce it to 8-bit frames. The bursts do not state their noise."""
    made = []
    for number, (filename, eyes) in enumerate(zip(faces.filenames, faces.eyes, strict=True)):
        rng = np.random.default_rng(number)
        shifts = np.vstack([np.zeros(2), rng.uniform(-0.5, 0.5, (n_frames - 1, 2))])
        frames = degrade(realigned(filename, eyes, scale * shifts[:, None], scale * blur), scale)
        made.append(Burst(to_bytes(rng.normal(frames, noise)), shifts=shifts, blur=blur))
    return made
