"""Score a model on sharp images, beside the cubic spline."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from sklearn.pipeline import Pipeline

from ..faces import canonical_points
from ..imaging import warps
from ..imaging.burst import Burst
from ..imaging.color import WHITE
from ..imaging.simulate import cubic_spline, degrade
from ..metrics import psnr, rms_error, ssim
from ._models import is_face_model


class Scores(NamedTuple):
    """Means over images: the RMS error in grey levels of 255, the PSNR in decibels, and the SSIM."""

    rms: float
    psnr: float
    ssim: float


class Evaluation(NamedTuple):
    """``n_worse`` of the ``n_images`` have a larger RMS error from the model than from the spline."""

    model: Scores
    spline: Scores
    n_images: int
    n_worse: int


def evaluate_model(model: Pipeline, images: Iterable[np.ndarray], scale: int) -> Evaluation:
    """Reduce each 8-bit image by ``scale``, enlarge it again, and compare it with itself.

    For a model of faces the images must be aligned, as by :func:`~sk_halluc.align_faces`.
    """
    faces, rows = is_face_model(model), []
    for image in images:
        truth = image[: len(image) // scale * scale, : image.shape[1] // scale * scale]
        low = np.asarray(degrade([truth], scale))
        sample: Any = low[0]
        grid = warps.Grid.covering((low.shape[1], low.shape[2]), scale)
        if faces:
            landmarks = warps.apply(warps.invert(grid.warp), canonical_points())
            sample = Burst(low, landmarks=landmarks, output=grid)
        elif scale != model[-1].scale_:
            sample = Burst(low, output=grid)
        rows.append(
            [_scores(truth, result[0]) for result in (model.predict([sample]), cubic_spline(low, scale))]
        )
    if not rows:
        raise ValueError("There is no image to score the model on.")
    table = np.array(rows)
    of_model, of_spline = (Scores(*means) for means in table.mean(0).tolist())
    return Evaluation(of_model, of_spline, len(table), int((table[:, 0, 0] > table[:, 1, 0]).sum()))


def _scores(truth: np.ndarray, result: np.ndarray) -> Scores:
    pair = [truth], [result.clip(0, WHITE)]  # as a file would hold it
    return Scores(rms_error(*pair), psnr(*pair, white=WHITE), ssim(*pair, white=WHITE))
