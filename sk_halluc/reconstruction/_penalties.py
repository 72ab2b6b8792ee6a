"""Eq. 14's penalty on the derivatives, quadratic or Huber, and the solution under each."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from .._records import Prediction
from ..imaging.observation import Observation
from ..imaging.pyramids import derivative_gain, derivatives, derivatives_adjoint
from ..imaging.solver import solve, warn_unconverged

_MAX_REWEIGHTINGS = 100


@dataclass(frozen=True)
class GradientPenalty:
    """Charges for each derivative's distance from its prediction, or from zero if there is none."""

    sigma: float
    second_weight: float
    huber_threshold: float | None

    def minimise(
        self, observation: Observation, prediction: Prediction | None, tol: float, max_iter: int
    ) -> np.ndarray:
        """Return the brightness that best fits both the frames and the prediction."""
        weights = (
            np.array([1, 1, self.second_weight, self.second_weight], np.float32)[:, None, None]
            / self.sigma**2
        )
        prior_precision = derivative_gain(observation.camera.shape, self.second_weight) / self.sigma**2
        centre = prediction.image if prediction else None
        # What the predicted derivatives ask beyond those of the predicted image.
        wanted = (
            None
            if prediction is None or prediction.gradients is None
            else prediction.gradients - derivatives(prediction.image)
        )

        def linear_term(weights: np.ndarray) -> np.ndarray | None:
            return None if wanted is None else derivatives_adjoint(weights * wanted)

        def penalty(image: np.ndarray, weights: np.ndarray) -> np.ndarray:
            return derivatives_adjoint(weights * derivatives(image))

        run = partial(solve, observation, centre=centre, max_iter=max_iter)
        image = run(prior_precision, linear_term=linear_term(weights), tol=tol)
        if self.huber_threshold is None:
            return image
        for _ in range(_MAX_REWEIGHTINGS):
            excess = derivatives(image if centre is None else image - centre) - (
                0 if wanted is None else wanted
            )
            eased = self.huber_threshold / np.maximum(abs(excess), self.huber_threshold)
            now, before = weights * eased, image
            image = run(
                prior_precision * eased.mean(),
                linear_term=linear_term(now),
                penalty=partial(penalty, weights=now),
                start=image,
                tol=tol,
            )
            if np.sqrt(np.mean((image - before) ** 2)) < tol:
                break
        else:
            warn_unconverged(f"{_MAX_REWEIGHTINGS} reweightings", tol)
        return image
