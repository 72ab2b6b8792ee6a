"""What the neighbour and mixture priors share: they learn grey patches, by position or everywhere."""

from abc import ABC, abstractmethod
from copy import copy
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.validation import check_is_fitted

from .._base import require
from .._records import Prediction, Sample, as_samples, check_training, grey_bytes, shared_white
from ._base import Prior
from .patches.groups import chunks
from .patches.uncertainty import std_scale

_BATCH = 24  # Samples that share each pass over the training keys.
_CALIBRATION_PIXELS = 150_000  # About a dozen faces are enough for one number.


class PatchPrior(Prior, ABC):
    """A prior with the parameters ``search`` and ``mirror``, which predicts in batches."""

    search: str
    mirror: bool | str
    _parameter_constraints: ClassVar[dict] = {
        "search": [StrOptions({"per_pixel", "global"})],
        "mirror": ["boolean", StrOptions({"auto"})],
    }

    @property
    def _mirrors(self) -> bool:
        return self.search == "per_pixel" if self.mirror == "auto" else bool(self.mirror)

    @abstractmethod
    def _learn(self, samples: list[Sample], images: list[np.ndarray], subjects: Any) -> None:
        """Set the fitted attributes from grey ``uint8`` images."""

    @abstractmethod
    def _prepare(self, sample: Sample) -> Sample:
        """Return the sample with its grid, or refuse it."""

    @abstractmethod
    def _predict(self, samples: list[Sample]) -> list[Prediction]: ...

    def fit(self, X: Any, y: Any, subjects: Any = None) -> Self:
        """Learn from the sharp images ``y``. ``X`` gives the magnification, and calibrates ``std``.

        ``subjects`` may label who each image shows, where they are too unlike to be seen as repeats.
        """
        self._validate_params()
        samples, targets, self.scale_ = check_training(X, y, reads_features=self.reads_features)
        images = grey_bytes(targets, shared_white(samples, targets))
        self._learn(samples, images, subjects)
        self.std_scale_ = 1.0
        real = [bool(sample.burst.noise or sample.burst.blur) for sample in samples]
        if len(samples) > 1 and np.mean(real) > 0.5:
            self.std_scale_ = self._measure_std_scale(samples, images)
        return self

    def _measure_std_scale(self, samples: list[Sample], images: list[np.ndarray]) -> float:
        """Predict a few pairs. A real camera's noise is seldom white, so errors exceed the posterior's."""
        count = int(np.clip(_CALIBRATION_PIXELS // images[0].size, 1, max(len(images) // 4, 1)))
        tried = np.arange(count) * len(images) // count
        trial = copy(self)
        if self.holds_images:  # It would find each image itself.
            rest = np.delete(np.arange(len(images)), tried)
            trial._learn([samples[i] for i in rest], [images[i] for i in rest], None)
        results = trial.transform([samples[i] for i in tried])
        errors = [
            ((found.image - images[i]) / found.std).ravel()
            for i, found in zip(tried, (result.prediction for result in results), strict=True)
            if found and found.std is not None and found.image.shape == images[i].shape
        ]
        # Near copies among the pairs would flatter the model, so it never becomes surer.
        return max(std_scale(np.concatenate(errors)), 1.0) if errors else 1.0

    def _migrate(self) -> None:
        self.std_scale_ = 1.0

    def _check_fitted_state(self) -> None:
        super()._check_fitted_state()
        require(self, self.std_scale_ >= 1)

    def _finished(self, sample: Sample, prediction: Prediction) -> Sample:
        if prediction.std is not None:
            prediction = replace(prediction, std=prediction.std * np.float32(self.std_scale_))
        return sample.with_prediction(prediction)

    def transform(self, X: Any) -> list[Sample]:
        """Attach this prior's prediction to each sample."""
        check_is_fitted(self)
        samples = as_samples(X)
        results: list[Sample] = []
        for part in chunks(len(samples), _BATCH):
            batch = [self._prepare(sample) for sample in samples[part]]
            results += map(self._finished, batch, self._predict(batch), strict=True)
        return results
