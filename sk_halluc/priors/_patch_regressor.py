"""Any scikit-learn regressor as the prior."""

from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.base import clone
from sklearn.utils import check_random_state, get_tags
from sklearn.utils._param_validation import HasMethods, Interval
from sklearn.utils.validation import check_is_fitted

from .._records import (
    Features,
    Prediction,
    Sample,
    as_samples,
    check_training,
    grey_bytes,
    grid_of,
    shared_white,
)
from ..imaging.observation import Observation
from ..imaging.simulate import spline_enlarged
from ..imaging.solver import smooth_std, smoothness, solve
from ..imaging.warps import Shape
from ._base import Prior, observe
from ._features import PyramidFeatures, with_features
from .patches.groups import chunks
from .patches.uncertainty import std_scale

_HELD_OUT = 0.1  # The last pixels, which mostly belong to images of their own, calibrate the deviation.
_ROWS_AT_ONCE = 50_000


class PatchRegressor(Prior):
    """Predict the detail under each coarse pixel with any scikit-learn regressor or pipeline.

    Each coarse pixel gives one row. Its features are the parent structures around it, and its targets are
    what the ``scale²`` sharp pixels under it add to a cubic spline. Images may have any size.
    Save the fitted model with joblib; whether it gives training images away depends on the regressor.

    Parameters
    ----------
    estimator : regressor, optional
        By default ``Ridge()``. One with a single output is fitted once for each target.
    radius : int, default=1
        Coarse pixels to each side whose parent structures join the pixel's own.
    max_samples : int, default=100000
        About the most rows to draw from the training images. A tenth is held out, to calibrate ``std``.
    random_state : int, RandomState or None, default=0
        Seeds that draw.

    Attributes
    ----------
    estimator_ : regressor
        The fitted copy.
    scale_ : int
        The magnification between the training ``X`` and ``y``.
    space_ : object
        The settings of the features.
    std_scale_ : float
        The held-out errors, relative to those that the result's edges and the frames suggest.

    Examples
    --------
    >>> from sklearn.decomposition import PCA
    >>> from sklearn.linear_model import Ridge
    >>> from sklearn.pipeline import make_pipeline
    >>> from sk_halluc import degrade, make_hallucinator
    >>> from sk_halluc.datasets import make_text_pages
    >>> y = make_text_pages(2, shape=(64, 128), random_state=0)
    >>> model = make_hallucinator().set_params(prior=PatchRegressor(make_pipeline(PCA(40), Ridge())))
    >>> model.fit(degrade(y, 2), y).predict(degrade(y[:1, :32], 2)).shape
    (1, 32, 128)
    """

    reads_features = True
    _fitted = ("scale_", "space_", "estimator_", "std_scale_")
    _parameter_constraints: ClassVar[dict] = {
        "estimator": [HasMethods(["fit", "predict"]), None],
        "radius": [Interval(Integral, 0, 8, closed="both")],
        "max_samples": [Interval(Integral, 10, None, closed="left")],
        "random_state": ["random_state"],
    }

    def __init__(
        self, estimator: Any = None, *, radius: int = 1, max_samples: int = 100_000, random_state: Any = 0
    ) -> None:
        self.estimator = estimator
        self.radius = radius
        self.max_samples = max_samples
        self.random_state = random_state

    @property
    def holds_images(self) -> bool:
        """Taken to be true, since some regressors keep every row."""
        return True

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the regressor to the pairs."""
        from sklearn.linear_model import Ridge  # Slow to import, and no other prior needs them.
        from sklearn.multioutput import MultiOutputRegressor

        self._validate_params()
        samples, targets, self.scale_ = check_training(X, y, reads_features=True)
        given = samples[0].features
        self.space_ = given.space if given else PyramidFeatures().space(self.scale_)
        if self.space_.per_frame:
            raise ValueError("PatchRegressor reads one fusion of the frames, so per_frame must be false.")
        rng, cell = check_random_state(self.random_state), self.space_.cell
        share = self.max_samples * cell**2 / sum(np.prod(target.shape[:2]) for target in targets)
        parts = []
        for sample, image in zip(samples, grey_bytes(targets, shared_white(samples, targets)), strict=True):
            features = self._features(sample)
            pixels = np.flatnonzero(features.known[0] & (rng.random_sample(features.known[0].shape) < share))
            if len(pixels):
                spline = self._spline(features, image.shape)
                expected = smooth_std(spline, Observation(sample.burst, grid_of(sample, self.scale_)))
                blocks = (_blocks(plane, cell)[pixels] for plane in (image - spline, expected))
                parts.append((_rows(self._windows(features), pixels), *blocks))
        if sum(len(part[0]) for part in parts) < 2:
            raise ValueError("PatchRegressor needs at least 2 known pixels in X.")
        rows, detail, expected = map(np.concatenate, zip(*parts, strict=True))
        split = len(rows) - max(1, round(_HELD_OUT * len(rows)))
        estimator = Ridge() if self.estimator is None else clone(self.estimator)
        if not get_tags(estimator).target_tags.multi_output:
            estimator = MultiOutputRegressor(estimator)
        self.estimator_ = estimator.fit(rows[:split], detail[:split])
        self.std_scale_ = std_scale((estimator.predict(rows[split:]) - detail[split:]) / expected[split:])
        return self

    def predict_sample(self, sample: Sample) -> Prediction:
        """Return the spline with the predicted detail."""
        features, observation, cell = self._features(sample), observe(sample), self.space_.cell
        windows, (height, width) = self._windows(features), observation.camera.shape
        pixels = np.arange(features.views[0].size)
        parts = [
            self.estimator_.predict(_rows(windows, pixels[p])) for p in chunks(len(pixels), _ROWS_AT_ONCE)
        ]
        blocks = np.concatenate(parts).reshape(*windows.shape[:2], cell, cell)
        detail = blocks.swapaxes(1, 2).reshape(len(windows) * cell, -1)[:height, :width]
        spline = self._spline(features, (height, width))
        # More frames shrink this prior's error more slowly than the rule of thumb supposes.
        std = self.std_scale_ * smooth_std(spline, observation) * observation.n_frames**0.25
        image = spline + detail
        if observation.n_frames > 1:
            # The features are one coarse view, so add what only the other frames show.
            image = solve(observation, smoothness((height, width)), centre=image, tol=1)
        return Prediction(image.astype(np.float32), std.astype(np.float32))

    def transform(self, X: Any) -> list[Sample]:
        """Attach this prior's prediction to each sample."""
        check_is_fitted(self)
        return super().transform([with_features(sample, self.space_) for sample in as_samples(X)])

    def _features(self, sample: Sample) -> Features:
        features = with_features(sample, self.space_).features
        assert features is not None
        return features

    def _spline(self, features: Features, shape: Shape) -> np.ndarray:
        return spline_enlarged(features.views[0], self.space_.cell)[: shape[0], : shape[1]]

    def _windows(self, features: Features) -> np.ndarray:
        """Return the ``(h, w, d, side, side)`` parent structures around each coarse pixel."""
        padded = np.pad(features.parent_structures[0], [(self.radius,) * 2] * 2 + [(0, 0)], "edge")
        return sliding_window_view(padded, (2 * self.radius + 1,) * 2, (0, 1))


def _rows(windows: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    # Neighbours share their parents, so columns repeat, and float32 would leave a linear model singular.
    return windows[np.divmod(pixels, windows.shape[1])].reshape(len(pixels), -1).astype(float)


def _blocks(image: np.ndarray, cell: int) -> np.ndarray:
    """Return the ``cell²`` pixels under each coarse pixel, as rows."""
    image = np.pad(image, [(0, -n % cell) for n in image.shape], "edge")
    return image.reshape(len(image) // cell, cell, -1, cell).swapaxes(1, 2).reshape(-1, cell**2)
