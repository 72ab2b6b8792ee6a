"""scikit-image's cascade for frontal faces."""

from typing import Any

import numpy as np

from ..imaging import warps
from ..imaging.color import WHITE

WINDOW = 24
"""The cascade's own size, and so the least face that it sees."""

_VIEW, _EYES_IN_VIEW, _SIZES_IN_VIEW = (64, 64), np.array([[24.0, 26], [40, 26]]), (30, 56)
_CONVINCING = 10  # windows; clutter seldom sets off more than a few


def scan(grey: np.ndarray, smallest: int, largest: int, **effort: Any) -> np.ndarray:
    """Return an (x, y, width, height) row for each face-like place."""
    from skimage import data, feature

    found = feature.Cascade(data.lbp_frontal_face_cascade_filename()).detect_multi_scale(
        grey / WHITE, min_size=(smallest, smallest), max_size=(largest, largest), **effort
    )
    return np.array([[face[key] for key in ("c", "r", "width", "height")] for face in found]).reshape(-1, 4)


def confirms_face(grey: np.ndarray, eyes: np.ndarray) -> bool:
    """Return whether many windows of an upright view around ``eyes`` hold a face."""
    view = warps.resample(grey, warps.fit_warp(eyes, _EYES_IN_VIEW), _VIEW)
    return (
        len(scan(view, *_SIZES_IN_VIEW, scale_factor=1.1, step_ratio=1, min_neighbor_number=_CONVINCING)) > 0
    )
