"""The step that learns the camera from the training pairs."""

from dataclasses import replace
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import check_is_fitted

from .._base import TransformerStep, require
from .._records import Sample, as_samples, check_training, shared_white
from .._validation import check_images
from ..imaging.burst import MAX_BLUR, MAX_OFFSET, MIN_FILL_FACTOR, Burst
from ..imaging.color import WHITE, luminance
from ..imaging.noise import estimate_noise
from ..imaging.warps import fill_nearest
from ._camera_fit import MAX_SHARPENING, Optics, Pair, fit_camera, unsharp
from ._camera_pairs import check_pairs

_PEAKS = 1 / 8, 1.5  # An input whose peak lies between these shares of white_ is on the training scale.
_NOISIER = 1.5  # An input that shows this many times the learned noise was not taken in the same light.


class CameraCalibration(TransformerStep):
    """Learn the camera that took ``X`` of ``y``, and give it to each input that does not state its own.

    ``fit`` finds the blur, fill factor, offset and sharpening that best turn the sharp images into their
    first frames. What is left over, compression included, is the noise. It refuses pairs that do not
    belong together. Bursts with ``landmarks`` or an ``output`` do not cover their ``y``, and are left out.

    Parameters
    ----------
    noise : float, optional
        In grey levels of 255. If set, it replaces both the learned noise and each burst's own.
    blur : float, optional
        In pixels of the frames. If set, it replaces both the learned blur and each burst's own.

    Attributes
    ----------
    blur_, fill_factor_, noise_ : float
        As in :class:`Burst`. An input that is plainly noisier than ``noise_`` gets its own estimate.
    offset_ : (float, float)
        As in :class:`Burst`. A burst that states its fill factor does not get it.
    sharpening_ : float
        The amount of the unsharp mask, one pixel in radius, that the camera applied: 1 doubles fine detail.
        It is undone in the frames of each burst that does not state its blur.
    white_ : float
        The value of white in ``X`` and ``y``, which inputs of the same type and range share.
    dtype_ : str
        That type.

    Examples
    --------
    >>> from scipy.ndimage import gaussian_filter
    >>> y = np.random.default_rng(0).uniform(0, 255, (4, 64, 64))
    >>> X = gaussian_filter(y, (0, 2, 2)).reshape(4, 16, 4, 16, 4).mean((2, 4))
    >>> round(CameraCalibration().fit(X, y).blur_, 1)
    0.5
    """

    _fitted = ("blur_", "fill_factor_", "offset_", "sharpening_", "noise_", "white_", "dtype_")
    _parameter_constraints: ClassVar[dict] = {
        "noise": [Interval(Real, 0, WHITE, closed="both"), None],
        "blur": [Interval(Real, 0, MAX_BLUR, closed="both"), None],
    }

    def __init__(self, *, noise: float | None = None, blur: float | None = None) -> None:
        self.noise = noise
        self.blur = blur

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the camera from the first frame of each sample and its sharp image."""
        self._validate_params()
        samples, targets = as_samples(X), check_images(y, "y")
        if len(samples) != len(targets):
            check_training(samples, targets)
        numbers = [i for i, sample in enumerate(samples) if _covers_target(sample)]
        white, optics, noise = shared_white(samples, targets), Optics(), 0.0
        if numbers:
            check_training([samples[i] for i in numbers], [targets[i] for i in numbers])
            pairs = [_pair(samples[i].burst, targets[i], white) for i in numbers]
            optics, noise = fit_camera(pairs)
            check_pairs(pairs, optics, numbers)
        self.blur_, self.fill_factor_, self.offset_ = optics.blur, optics.fill_factor, (optics.x, optics.y)
        self.sharpening_, self.noise_, self.white_ = optics.sharpening, min(noise, WHITE), white
        self.dtype_ = samples[0].burst.frames.dtype.name
        return self

    @property
    def is_ideal(self) -> bool:
        """Whether it learned the perfect camera of :func:`degrade`, and no parameter overrides that."""
        learned = Optics(self.blur_, self.fill_factor_, *self.offset_, self.sharpening_), self.noise_
        return learned == (Optics(), 0) and self.noise is None and self.blur is None

    def _check_fitted_state(self) -> None:
        require(self, 0 <= self.blur_ <= MAX_BLUR and MIN_FILL_FACTOR <= self.fill_factor_ <= 1)
        require(self, len(self.offset_) == 2 and max(map(abs, self.offset_)) <= MAX_OFFSET)
        require(self, 0 <= self.sharpening_ <= MAX_SHARPENING and 0 <= self.noise_ <= WHITE)
        require(self, self.white_ > 0)

    def transform(self, X: Any) -> list[Sample]:
        """Return a record for each sample, whose burst states the camera.

        What the pairs showed to be ideal stays unstated, so that a later step may still estimate it.
        """
        check_is_fitted(self)
        self._validate_params()
        return [replace(sample, burst=self._calibrated(sample.burst)) for sample in as_samples(X)]

    def _calibrated(self, burst: Burst) -> Burst:
        if not burst.states_white and burst.white != self.white_ and burst.frames.dtype.name == self.dtype_:
            peak = burst.frames[burst.trust() > 0].max()
            if _PEAKS[0] < peak / self.white_ <= _PEAKS[1]:
                burst = replace(burst, white=self.white_)
        if burst.blur is None and self.sharpening_:
            burst = _unsharpened(burst, self.sharpening_)
        camera: dict[str, Any] = {}
        if burst.blur is None and self.blur_:
            camera["blur"] = self.blur_
        if burst.fill_factor is None and self.fill_factor_ < 1:
            camera["fill_factor"] = self.fill_factor_
        if burst.fill_factor is None and burst.offset is None and any(self.offset_):
            camera["offset"] = self.offset_
        if burst.noise is None and self.noise is None and self.noise_:
            shown = min(estimate_noise(burst.planes()[0], burst.trust() > 0), WHITE)
            camera["noise"] = shown if shown > _NOISIER * self.noise_ else self.noise_
        chosen = {"noise": self.noise, "blur": self.blur}
        camera |= {name: value for name, value in chosen.items() if value is not None}
        return replace(burst, **camera) if camera else burst


def _unsharpened(burst: Burst, amount: float) -> Burst:
    known = burst.trust() > 0
    frames = burst.frames.astype(np.float32)
    for frame, where in zip(frames, known, strict=True):
        for channel in np.moveaxis(np.atleast_3d(frame), -1, 0):
            channel[where] = unsharp(fill_nearest(channel, where), amount, undo=True)[where]
    return replace(burst, frames=frames)


def _covers_target(sample: Sample) -> bool:
    burst = sample.burst
    whole = sample.grid is None and burst.landmarks is None and burst.output is None
    return whole and bool(burst.trust()[0].any())


def _pair(burst: Burst, target: np.ndarray, white: float) -> Pair:
    white = WHITE if target.dtype == np.uint8 else white
    frame, sharp = (
        (luminance(image) if image.ndim == 3 else image.astype(np.float32)) * np.float32(WHITE / white)
        for image in (burst.frames[0], target)
    )
    return Pair(frame, burst.trust()[0] > 0, sharp)
