"""The maximum a posteriori estimate of Eq. 14."""

from functools import partial
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import check_is_fitted

from .._base import Step
from .._records import (
    Images,
    Prediction,
    Sample,
    as_samples,
    check_training,
    grid_of,
    refuse_plain_results,
    stack,
)
from ..imaging.burst import Burst
from ..imaging.observation import Observation
from ..imaging.solver import finished_image, finished_std, smooth_std
from ..imaging.warps import Grid, magnification
from ..metrics import PSNRScoreMixin
from ._carrying import carried
from ._penalties import GradientPenalty

_MODEL_ERROR = 0.5  # grey levels; larger pixels average it away
_POSITIVE = Interval(Real, 0, None, closed="neither")


class MAPSuperResolver(PSNRScoreMixin, Step):
    """Find the image that reproduces every frame and whose derivatives follow the prior's (Eq. 14).

    With no prior before it, the derivatives are drawn to zero: the smoothness of Hardie et al., or with
    ``huber_threshold`` that of Schultz and Stevenson. Colour differences are the prior's, or else smooth.
    The result lies on a burst's ``output`` grid if it has one, and otherwise on the prior's.

    Parameters
    ----------
    sigma_noise : float, optional
        The frames' noise, in grey levels of 255. By default it is each burst's own, stated or estimated,
        with an allowance for rounding to 8 bits and for small errors in the camera model.
    sigma_gradient : float, default=5
        The expected error of a predicted derivative. Only its ratio to the noise matters.
    second_derivative_weight : float, default=1
        Weight of the second derivatives. 0 gives the equation as printed, which is nearly singular.
    huber_threshold : float, optional
        Errors in a derivative beyond this many grey levels cost linearly, which spares edges.
    tol : float, default=0.1
        Roughly the RMS distance from the exact solution at which to stop, in grey levels.
    max_iter : int, default=1000
        Most conjugate-gradient steps; stopping there gives a ``ConvergenceWarning``.

    Attributes
    ----------
    scale_ : int
        The magnification between the training ``X`` and ``y``, used if no earlier step set the size.

    Examples
    --------
    >>> low, high = np.full((1, 4, 3), 80), np.full((1, 8, 6), 80)
    >>> float(MAPSuperResolver().fit(low, high).predict(low).mean().round(3))
    80.0
    """

    _fitted = ("scale_",)
    _parameter_constraints: ClassVar[dict] = {
        "sigma_noise": [_POSITIVE, None],
        "sigma_gradient": [_POSITIVE],
        "second_derivative_weight": [Interval(Real, 0, None, closed="left")],
        "huber_threshold": [_POSITIVE, None],
        "tol": [_POSITIVE],
        "max_iter": [Interval(Integral, 1, None, closed="left")],
    }

    def __init__(
        self,
        *,
        sigma_noise: float | None = None,
        sigma_gradient: float = 5.0,
        second_derivative_weight: float = 1.0,
        huber_threshold: float | None = None,
        tol: float = 0.1,
        max_iter: int = 1000,
    ) -> None:
        self.sigma_noise = sigma_noise
        self.sigma_gradient = sigma_gradient
        self.second_derivative_weight = second_derivative_weight
        self.huber_threshold = huber_threshold
        self.tol = tol
        self.max_iter = max_iter

    def fit(self, X: Any, y: Any) -> Self:
        """Read the magnification from ``X`` and ``y``."""
        self._validate_params()
        self.scale_ = check_training(X, y)[2]
        refuse_plain_results(X, self.scale_)
        return self

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """Return the images, as floats in the units of ``X``, not clipped to its range.

        With ``return_std``, also return each pixel's standard deviation, in the same shape and units.
        It is the prior's, or a rule of thumb if the prior gives none.
        """
        check_is_fitted(self)
        self._validate_params()
        results = [self._reconstruct(sample, return_std) for sample in as_samples(X)]
        outputs: tuple[Images, ...] = tuple(stack(list(parts)) for parts in zip(*results, strict=True))
        return outputs if return_std else outputs[0]

    def _reconstruct(self, sample: Sample, return_std: bool) -> tuple[np.ndarray, ...]:
        if sample.training:
            raise ValueError(
                "These samples come from a prior's fit_transform, which predicts nothing. Use its transform."
            )
        burst, prediction, grid = sample.burst, sample.prediction, grid_of(sample, self.scale_)
        penalty = GradientPenalty(self.sigma_gradient, self.second_derivative_weight, self.huber_threshold)
        minimise = partial(penalty.minimise, tol=self.tol, max_iter=self.max_iter)
        observation = self._observe(burst, burst.output or grid)
        if prediction is not None and burst.output not in (None, grid):
            own = self._observe(burst, grid)
            if prediction.gradients is not None:
                prediction = Prediction(minimise(own, prediction), prediction.std)
            prediction = carried(prediction, own, observation)
        brightness = minimise(observation, prediction)
        image = finished_image(brightness, observation, burst, prediction.chroma if prediction else None)
        if not return_std:
            return (image,)
        std = prediction.std if prediction else None
        return image, finished_std(smooth_std(brightness, observation) if std is None else std, burst)

    def _observe(self, burst: Burst, grid: Grid) -> Observation:
        model_error = _MODEL_ERROR * min(1, (4 / magnification(grid.warp)) ** 2)
        return Observation(burst, grid, self.sigma_noise, model_error)
