"""The prior that searches the training images themselves."""

import math
from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted

from .._base import require
from .._records import FeatureSpace, Prediction, Sample, as_samples, grid_of
from ._base import observe
from ._features import PyramidFeatures, with_features
from ._patch_prior import PatchPrior
from .neighbors.examples import Examples, Neighbors
from .neighbors.local_gaussian import LocalGaussian
from .paper import CopiedNeighbor

_ALGORITHMS = {"auto", "kd_tree", "ball_tree", "brute"}


class ParentStructureRegressor(PatchPrior):
    """Predict high-resolution detail from the training patches with the nearest parent structures.

    The fitted model **contains its training images**. Share a :class:`PatchMixtureRegressor` instead.
    ``fit_transform`` predicts nothing, so it differs from ``fit`` followed by ``transform``.

    Parameters
    ----------
    n_neighbors : int or "auto", default="auto"
        1 is the paper's method: copy the nearest neighbour. Used alone it then gives the direct
        Laplacian prediction of Eq. 5. More are treated as a local Gaussian and conditioned on all the
        frames. ``"auto"`` is 96 for each position, or 24 in a global search.
    search : {"per_pixel", "global"}, default="per_pixel"
        Search near the same position of aligned images (faces), or everywhere in images of any size (text).
    algorithm : {"auto", "kd_tree", "ball_tree", "brute"}, default="auto"
        The named ones are exact. ``"auto"`` is brute force, except in a global search among more than
        20,000 distinct patches: there it clusters them and searches only the nearest clusters.
    max_shift : int or "auto", default="auto"
        In a search by position, also try the training images moved by up to this many of their pixels.
        ``"auto"`` is 6 (4 above ×8), in steps of 2 (4). An odd value makes the step 1, for four times the
        memory. For one neighbour ``"auto"`` is 0, and any other value adds the paper's eight moved copies.
        A global search always tries every shift, and refuses a number.
    mirror : bool or "auto", default="auto"
        Also try each training image's mirror. ``"auto"`` does so only in a search by position.

    Attributes
    ----------
    scale_ : int
        The magnification between the training ``X`` and ``y``.
    model_ : object
        The training images and the settings of the search. Keys and trees are rebuilt on first use.
    std_scale_ : float
        How much wider the errors were on pairs from a real camera than the model expected; otherwise 1.

    Examples
    --------
    >>> from sk_halluc import degrade
    >>> high = np.random.default_rng(0).integers(0, 256, (5, 16, 12), np.uint8)
    >>> paper = ParentStructureRegressor(n_neighbors=1).fit(degrade(high, 2), high)
    >>> bool(abs(paper.predict(degrade(high, 2)) - high).max() <= 0.5)
    True
    """

    reads_features = True
    _fitted = ("scale_", "model_", "std_scale_")
    _parameter_constraints: ClassVar[dict] = {
        **PatchPrior._parameter_constraints,
        "n_neighbors": [Interval(Integral, 1, 2000, closed="both"), StrOptions({"auto"})],
        "algorithm": [StrOptions(_ALGORITHMS)],
        "max_shift": [Interval(Integral, 0, 64, closed="both"), StrOptions({"auto"})],
    }

    def __init__(
        self,
        n_neighbors: int | str = "auto",
        *,
        search: str = "per_pixel",
        algorithm: str = "auto",
        max_shift: int | str = "auto",
        mirror: bool | str = "auto",
    ) -> None:
        self.n_neighbors = n_neighbors
        self.search = search
        self.algorithm = algorithm
        self.max_shift = max_shift
        self.mirror = mirror

    @property
    def holds_images(self) -> bool:
        """Always true: the model is its training images."""
        return True

    def _learn(self, samples: list[Sample], images: list[np.ndarray], subjects: Any) -> None:
        aligned, copies = self.search == "per_pixel", self.n_neighbors == 1
        if not aligned and self.max_shift != "auto":
            raise ValueError(
                f"A global search tries every shift, so max_shift={self.max_shift} has no effect."
            )
        examples, features = Examples.of(images, aligned, self._mirrors), samples[0].features
        space = features.space if features else PyramidFeatures(per_frame=copies).space(self.scale_)
        self.model_: CopiedNeighbor | LocalGaussian
        if copies:
            max_shift = 0 if self.max_shift == "auto" else int(self.max_shift)
            self.model_ = CopiedNeighbor(examples, space, max_shift, self.algorithm)
            return
        if examples.shapes.min() < 2:
            raise ValueError(
                f"The images in y must be at least 2×2 pixels, got a side of {examples.shapes.min()}."
            )
        side, n_neighbors = (5, 96) if aligned else (4, 24)
        n_neighbors = n_neighbors if self.n_neighbors == "auto" else int(self.n_neighbors)
        step = LocalGaussian.usual_step(space.cell)
        max_shift = 6 // step * step if self.max_shift == "auto" else int(self.max_shift)
        step = math.gcd(step, max_shift)
        self.model_ = LocalGaussian(examples, space, side, n_neighbors, max_shift, self.algorithm, step)

    def _check_fitted_state(self) -> None:
        super()._check_fitted_state()
        model = self.model_
        require(self, isinstance(model.examples, Examples) and model.space.scale == self.scale_)
        require(self, model.max_shift in range(65) and model.algorithm in _ALGORITHMS)
        require(
            self,
            isinstance(model, CopiedNeighbor)
            or (
                model.side in range(2, 9)
                and model.n_neighbors in range(2, 2001)
                and model.step in (None, 1, 2, 4)
            ),
        )

    def _prepare(self, sample: Sample) -> Sample:
        space: FeatureSpace = self.model_.space
        examples, grid = self.model_.examples, grid_of(sample, self.scale_)
        if examples.aligned and grid.shape != examples.shape:
            expected = tuple(n // self.scale_ for n in examples.shape)
            raise ValueError(
                f"This model was fitted to frames of size {expected}, got {sample.burst.frame_shape}. "
                "Give landmarks, or use search='global' for images of any size."
            )
        return replace(with_features(sample, space), grid=grid)

    def _predict(self, samples: list[Sample]) -> list[Prediction]:
        features = [sample.features for sample in samples if sample.features]
        if isinstance(self.model_, CopiedNeighbor):
            return self.model_.predict(features, [sample.grid.shape for sample in samples if sample.grid])
        return self.model_.predict(features, list(map(observe, samples)))

    def kneighbors(self, X: Any) -> list[Neighbors]:
        """Return, for each sample, the training image and position that each of its patches came from.

        Parameters
        ----------
        X : array-like, or list of images or Burst
            In a pipeline, pass ``model[:-2].transform(X)``.

        Returns
        -------
        neighbors : list of Neighbors
            With one neighbour, those of the reference frame. A global search skips blank patches.
        """
        check_is_fitted(self)
        samples = [self._prepare(sample) for sample in as_samples(X)]
        features = [sample.features for sample in samples if sample.features]
        if isinstance(self.model_, CopiedNeighbor):
            return list(map(self.model_.kneighbors, features))
        return self.model_.kneighbors(features, list(map(observe, samples)))
