"""What the neighbour and mixture priors share: they learn grey patches, by position or everywhere."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.validation import check_is_fitted

from .._records import Prediction, Sample, as_samples, check_training, grey_bytes, shared_white
from ._base import Prior
from ._groups import chunks

_BATCH = 24  # Samples that share each pass over the training keys.


class PatchPrior(Prior, ABC):
    """A prior with the parameters ``search`` and ``mirror``, which predicts in batches."""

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
        samples, targets, self.scale_ = check_training(X, y, reads_features=self.reads_features)
        aligned = self.search == "per_pixel"
        self._learn(
            samples,
            grey_bytes(targets, shared_white(samples, targets)),
            aligned,
            aligned if self.mirror == "auto" else bool(self.mirror),
        )
        return self

    def transform(self, X: Any) -> list[Sample]:
        """Attach this prior's prediction to each sample."""
        check_is_fitted(self)
        samples, results = as_samples(X), []
        for part in chunks(len(samples), _BATCH):
            batch = [self._prepare(sample) for sample in samples[part]]
            results += map(Sample.with_prediction, batch, self._predict(batch))
        return results
