"""What the two priors share: their role as a step, and their use alone."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.validation import check_is_fitted

from .._base import TransformerStep
from .._records import Images, Prediction, Sample, as_samples, check_training, grey_bytes, stack
from ..imaging.observation import Observation
from ..imaging.solver import finished_image
from ..metrics import PSNRScoreMixin
from ._groups import chunks

_BATCH = 24  # Samples that share each pass over the training keys.


class Prior(PSNRScoreMixin, TransformerStep, ABC):
    """Predicts a sharp image: for the next step with ``transform``, or as the result with ``predict``."""

    search: str
    mirror: bool | str
    _parameter_constraints: ClassVar[dict] = {
        "search": [StrOptions({"per_pixel", "global"})],
        "mirror": ["boolean", StrOptions({"auto"})],
    }

    @abstractmethod
    def _learn(
        self, samples: list[Sample], images: list[np.ndarray], aligned: bool, mirror: bool
    ) -> None: ...

    @abstractmethod
    def _prepare(self, sample: Sample) -> Sample:
        """Return the sample with its grid, or refuse it."""

    @abstractmethod
    def _predict(self, samples: list[Sample]) -> list[Prediction]: ...

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from the sharp images ``y``; ``X`` gives the magnification."""
        self._validate_params()
        samples, targets, self.scale_ = check_training(X, y)
        aligned = self.search == "per_pixel"
        self._learn(
            samples, grey_bytes(targets), aligned, aligned if self.mirror == "auto" else bool(self.mirror)
        )
        return self

    def fit_transform(self, X: Any, y: Any = None) -> list[Sample]:  # type: ignore[override]
        """Fit, and pass ``X`` on with no prediction: each training image would only find itself."""
        self.fit(X, y)
        return [replace(sample, training=True) for sample in as_samples(X)]

    def transform(self, X: Any) -> list[Sample]:
        """Attach this prior's prediction to each sample."""
        check_is_fitted(self)
        samples, results = as_samples(X), []
        for part in chunks(len(samples), _BATCH):
            batch = [self._prepare(sample) for sample in samples[part]]
            for sample, prediction in zip(batch, self._predict(batch), strict=True):
                results.append(replace(sample, features=None, prediction=prediction, training=False))
        return results

    def predict(self, X: Any) -> Images:
        """Return this prior's own images, before the solver fits them to the frames."""
        images = []
        for sample in self.transform(X):
            assert sample.prediction is not None
            images.append(finished_image(sample.prediction.image, observe(sample), sample.burst))
        return stack(images)


def observe(sample: Sample) -> Observation:
    """Return the evidence of a prepared sample."""
    assert sample.grid is not None
    return Observation(sample.burst, sample.grid)
