"""The contract of a prior: evidence in, prediction out."""

from dataclasses import replace
from typing import Any, ClassVar, Self

from sklearn.utils.validation import check_is_fitted

from .._base import TransformerStep
from .._records import Images, Prediction, Sample, as_samples, check_training, grid_of, stack
from ..imaging.observation import Observation
from ..imaging.solver import finished_image
from ..metrics import PSNRScoreMixin


class Prior(PSNRScoreMixin, TransformerStep):
    """Base class of the steps that predict a sharp image, for :class:`MAPSuperResolver` to refine.

    A subclass extends ``fit`` and writes ``predict_sample``. One that works in batches, or chooses its
    own grid, overrides ``transform`` instead. One that also has ``draw(X, random_state)``, which is
    ``transform`` with a random draw in place of the mean, works with :func:`sample_images`.

    Attributes
    ----------
    scale_ : int
        The magnification between the training ``X`` and ``y``.
    reads_features : bool
        Set it in a subclass that reads ``sample.features``. Others refuse to follow ``PyramidFeatures``.
    """

    reads_features: ClassVar[bool] = False

    def fit(self, X: Any, y: Any) -> Self:
        """Check the parameters and the pairs, and read the magnification."""
        self._validate_params()
        self.scale_ = check_training(X, y, reads_features=self.reads_features)[2]
        return self

    def predict_sample(self, sample: Sample) -> Prediction:
        """Return what this prior expects on ``sample.grid``, given ``sample.burst``."""
        raise NotImplementedError(f"{type(self).__name__} must define predict_sample or transform.")

    def fit_transform(self, X: Any, y: Any = None, **params: Any) -> list[Sample]:  # type: ignore[override]
        """Fit, and pass ``X`` on with no prediction: each training image would only find itself."""
        self.fit(X, y, **params)
        return [replace(sample, features=None, training=True) for sample in as_samples(X)]

    def transform(self, X: Any) -> list[Sample]:
        """Return each sample with its ``grid`` and this prior's ``prediction`` on it."""
        check_is_fitted(self)
        samples = (replace(sample, grid=grid_of(sample, self.scale_)) for sample in as_samples(X))
        return [sample.with_prediction(self.predict_sample(sample)) for sample in samples]

    def predict(self, X: Any) -> Images:
        """Return this prior's own images, before the solver fits them to the frames."""
        images = []
        for sample in self.transform(X):
            prediction = sample.prediction
            assert prediction is not None
            images.append(finished_image(prediction.image, observe(sample), sample.burst, prediction.chroma))
        return stack(images)


def observe(sample: Sample) -> Observation:
    """Return the evidence of a sample that has its grid."""
    assert sample.grid is not None
    return Observation(sample.burst, sample.grid)
