"""Errors between images, and scorers for scikit-learn's model selection."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.metrics import make_scorer

from ._validation import check_images, check_same_scale
from .imaging.color import white_level

__all__ = ["psnr", "psnr_scorer", "rms_error", "rms_scorer", "ssim", "ssim_scorer"]

_MAX_PSNR = 120.0  # A perfect image would otherwise make the mean infinite.
_SSIM_WINDOW = 11


def _average(
    measure: Callable[[np.ndarray, np.ndarray, float], float],
    y_true: Any,
    y_pred: Any,
    sample_weight: Any,
    white: float | None,
) -> float:
    truth, images = check_images(y_true, "y_true"), check_images(y_pred, "y_pred")
    if len(truth) != len(images):
        raise ValueError(
            f"y_true and y_pred have inconsistent numbers of samples: {len(truth)} and {len(images)}."
        )
    for true, image in zip(truth, images, strict=True):
        if true.shape != image.shape:
            raise ValueError(
                f"y_true and y_pred must have the same shapes, got {true.shape} and {image.shape}."
            )
    if white is None:
        white = max(map(white_level, truth))
        if max(map(white_level, images)) != white:
            means = [np.mean([abs(image.astype(float)).mean() for image in side]) for side in (truth, images)]
            check_same_scale(means[0], means[1], "y_true and y_pred")
    values = [
        measure(true.astype(float), image.astype(float), white)
        for true, image in zip(truth, images, strict=True)
    ]
    return float(np.average(values, weights=sample_weight))


def _rms(true: np.ndarray, image: np.ndarray, white: float) -> float:
    return np.sqrt(np.mean((true - image) ** 2))


def _psnr(true: np.ndarray, image: np.ndarray, white: float) -> float:
    return -20 * np.log10(max(_rms(true, image, white) / white, 10 ** (-_MAX_PSNR / 20)))


def _ssim(true: np.ndarray, image: np.ndarray, white: float) -> float:
    if min(true.shape[:2]) < _SSIM_WINDOW:
        raise ValueError(f"SSIM needs images of at least 11×11 pixels, got {true.shape[:2]}.")

    from skimage.metrics import structural_similarity  # Slow to import, and the estimators do not need it.

    return structural_similarity(
        true,
        image,
        data_range=white,
        gaussian_weights=True,
        use_sample_covariance=False,
        channel_axis=2 if true.ndim == 3 else None,
    )


def rms_error(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    """Return the mean over images of the root-mean-square error, in the images' units.

    Parameters
    ----------
    y_true, y_pred : arrays or lists of images
    sample_weight : array-like of shape (n,), optional

    Examples
    --------
    >>> rms_error([[[10, 10], [10, 10]]], [[[10, 10], [10, 16]]])
    3.0
    """
    return _average(_rms, y_true, y_pred, sample_weight, None)


def psnr(y_true: Any, y_pred: Any, *, sample_weight: Any = None, white: float | None = None) -> float:
    """Return the mean peak signal-to-noise ratio in decibels, at most 120 for each image.

    Parameters
    ----------
    y_true, y_pred : arrays or lists of images
    sample_weight : array-like of shape (n,), optional
    white : float, optional
        The peak. By default it is read from ``y_true``.

    Examples
    --------
    >>> round(psnr([[[0.5, 0.5]]], [[[0.6, 0.4]]]), 6)
    20.0
    """
    return _average(_psnr, y_true, y_pred, sample_weight, white)


def ssim(y_true: Any, y_pred: Any, *, sample_weight: Any = None, white: float | None = None) -> float:
    """Return the mean structural similarity, under an 11×11 Gaussian window with σ = 1.5.

    The parameters are those of :func:`psnr`.
    """
    return _average(_ssim, y_true, y_pred, sample_weight, white)


rms_scorer = make_scorer(rms_error, greater_is_better=False)
psnr_scorer = make_scorer(psnr)
ssim_scorer = make_scorer(ssim)


class PSNRScoreMixin:
    """Gives an estimator that predicts images its ``score``."""

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the mean PSNR of ``predict(X)`` against ``y``, in decibels."""
        return psnr(y, self.predict(X), sample_weight=sample_weight)  # type: ignore[attr-defined]
