"""What footage needs to know about a fitted pipeline."""

from functools import cache
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from ..faces import EyeFinder, FaceAligner
from ..imaging.warps import Shape, block_mean, fill_nearest
from ..pretrained import load_face_model
from ._boxes import Box, cut, grey_view
from ._cascade import confirms_face

FACE_LIKENESS = 0.65
"""The least likeness that counts as a frontal face."""

CLEAR_LIKENESS = 0.82
"""A likeness that clutter seldom reaches."""

_SEARCH_SIDE = 48  # A box is shrunk to about this many pixels before its eyes are sought.


@cache
def built_in_model() -> Pipeline:
    """Return the one shared copy, which no caller may change."""
    return load_face_model()


def _aligner(model: Pipeline) -> FaceAligner | None:
    return next((step for _, step in model.steps if isinstance(step, FaceAligner)), None)


def is_face_model(model: Any) -> bool:
    """Return whether a fitted pipeline is for aligned faces, and not for images of any size, such as text."""
    if not isinstance(model, Pipeline):
        raise TypeError(f"model must be a fitted Pipeline, got {type(model).__name__}.")
    check_is_fitted(model)
    aligner = _aligner(model)
    if aligner is None or any(getattr(step, "search", None) == "global" for _, step in model.steps):
        return False
    return abs(aligner.shape_[0] / aligner.shape_[1] - 4 / 3) < 0.05


def face_shape(model: Pipeline) -> Shape:
    """Return the size of a face model's canonical face."""
    return _aligner(model).shape_  # type: ignore[union-attr]


def eye_finder(model: Pipeline | None) -> EyeFinder:
    """Return the model's eye finder, or else the built-in one."""
    return getattr(model and _aligner(model), "eye_finder_", None) or built_in_model()["align"].eye_finder_


def find_eyes(
    finder: EyeFinder,
    frame: np.ndarray,
    box: Box,
    eyes: np.ndarray | None = None,
    missing: np.ndarray | None = None,
) -> tuple[np.ndarray, float]:
    """Return the eyes in ``box``, unless they are given, and the likeness to a frontal face there."""
    around = box if eyes is None else box.joined(Box.around(eyes).grown(int(np.ptp(eyes, axis=0).max())))
    region, factor = (
        around.grown(max(around.shape) // 2).within(frame.shape),
        max(1, max(around.shape) // _SEARCH_SIDE),
    )
    grey = grey_view(cut(frame, region), factor)
    unknown = np.isnan(frame[region.pixels]).reshape(*region.shape, -1).any(-1)
    if missing is not None:
        unknown |= missing[region.pixels]
    grey = fill_nearest(grey, block_mean(unknown, factor) == 0)
    if eyes is None:
        seen = finder.find(grey, np.array(box.moved(-region.corner)) / factor)
        eyes = (seen + 0.5) * factor - 0.5 + region.corner
    else:
        seen = (eyes - region.corner + 0.5) / factor - 0.5
    likeness = finder.likeness(grey, seen)
    # The eye finder knows only faces like those it learned from, so its doubts get a second opinion.
    if likeness < CLEAR_LIKENESS and confirms_face(grey, seen):
        likeness = CLEAR_LIKENESS
    return eyes, likeness
