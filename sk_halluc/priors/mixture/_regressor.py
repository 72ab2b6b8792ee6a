"""The prior that keeps statistics of the training images, and none of the images."""

from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from scipy import ndimage
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import check_is_fitted

from ..._base import require
from ..._records import Prediction, Sample, as_samples
from ...imaging.observation import Observation
from ...imaging.solver import rough_reconstruction
from .._aligned import aligned_grid, common_shape
from .._base import observe
from .._patch_prior import PatchPrior
from .._subjects import MIN_SUBJECTS, MOST_LIKENESS, count_subjects, has_enough_subjects, subject_labels
from ..patches.appearance import Appearance, hole_share
from ..patches.basis import cut_patches, patch_origins
from ..patches.blend import Blend
from ..patches.contrast import Probes
from ..patches.mirrors import with_mirrors
from ..patches.uncertainty import Estimate, calibrated, fused_share, mixed, smoothed
from .components import VIEW_SIDE, Mixture
from .fit import fit_mixture
from .posterior import condition

_SHARES = {8: 1 / 4, 16: 1, 32: 1, 64: 1 / 8}  # of n_components, for each size of patch
# Frames are already as sharp as the result below the first magnification, or the second if they are clean.
_LEAST_MAGNIFICATION, _SHARP = 0.7, 1.05
_NARROW_SHARE = 0.7  # of the result, for the next smaller patches, where several frames meet wide ones
_FAINT_IMAGE = 6.0  # An image with less contrast than this, in grey levels, gets less of the prior's detail.
# By how much, in log-likelihood per dimension, an ordinary photograph's spectrum must explain a region better
# than the mixture does, for the result there to begin to turn smooth, and to be wholly so.
_NOVEL_COST = 0.1, 0.35
_COST_MARGIN = 0.08  # in the same units, by which another contrast must be likelier


def _adaptation(
    mixture: Mixture, image: np.ndarray, noise: float
) -> tuple[np.ndarray | None, np.ndarray | float]:
    """Return each pixel's gain, and the share of it to leave smooth as unlike anything that was learned."""
    probes = Probes(image, mixture.size)
    if not len(probes.origins):
        return None, 0.0
    gain_map, costs = probes.best_gains(partial(mixture.cost, image, noise), _COST_MARGIN)
    excess = costs - probes.averaged(mixture.photograph_cost(image, noise, probes.origins))
    share = probes.spread(np.interp(excess, _NOVEL_COST, (0, 1)))
    return gain_map, ndimage.uniform_filter(share, mixture.size).clip(0, 1)


class PatchMixtureRegressor(PatchPrior):
    """Predict high-resolution detail from mixtures of Gaussians over patches.

    It learns one mixture for each of the patch sizes 8, 16, 32 and 64 that fits in the images, so one
    model serves any camera. It keeps only means and covariances, as Zoran and Weiss's EPLL does [1]_.
    Fitted to aligned images of fewer than 20 distinct subjects, it still gives their pictures away, and
    ``holds_images`` is true.
    ``fit_transform`` predicts nothing, so it differs from ``fit`` followed by ``transform``.

    Parameters
    ----------
    n_components : int, default=256
        Components for 16-pixel patches; the other sizes get fewer, and so does a small training set.
    rank : int, default=40
        Directions kept of each component's covariance.
    search : {"per_pixel", "global"}, default="per_pixel"
        Whether the mixing weights depend on the position in aligned images. If so, each input is taken to
        cover the whole image, at any magnification up to 16.
    mirror : bool or "auto", default="auto"
        Also learn from each image's mirror. ``"auto"`` does so only for ``search="per_pixel"``.
    n_iter : int, default=6
        Rounds of expectation-maximisation.
    random_state : int, RandomState or None, default=0
        Seeds the choice of patches.

    Attributes
    ----------
    scale_ : int
        The magnification between the training ``X`` and ``y``, used by a global model.
    shape_ : (int, int) or None
        The size of the aligned images.
    mixtures_ : list
        One for each size of patch.
    appearance_ : object or None
        One Gaussian over whole aligned images, for filling holes.
    memorised_ : bool
        Whether the training set was too small or too alike for the statistics to hide it.
    std_scale_ : float
        How much wider the errors were on pairs from a real camera than the model expected; otherwise 1.

    References
    ----------
    .. [1] D. Zoran and Y. Weiss, "From learning models of natural image patches to whole image
       restoration", ICCV 2011.
    """

    _fitted = ("scale_", "shape_", "mixtures_", "appearance_", "memorised_", "std_scale_")
    _parameter_constraints: ClassVar[dict] = {
        **PatchPrior._parameter_constraints,
        "n_components": [Interval(Integral, 1, None, closed="left")],
        "rank": [Interval(Integral, 1, None, closed="left")],
        "n_iter": [Interval(Integral, 1, None, closed="left")],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        n_components: int = 256,
        *,
        rank: int = 40,
        search: str = "per_pixel",
        mirror: bool | str = "auto",
        n_iter: int = 6,
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.rank = rank
        self.search = search
        self.mirror = mirror
        self.n_iter = n_iter
        self.random_state = random_state

    @property
    def holds_images(self) -> bool:
        """Whether a training picture could be rebuilt from the fitted statistics."""
        return self.memorised_

    def _learn(self, samples: list[Sample], images: list[np.ndarray], subjects: Any) -> None:
        shortest, aligned = min(min(image.shape) for image in images), self.search == "per_pixel"
        if shortest < min(_SHARES):
            raise ValueError(f"The images in y must be at least 8×8 pixels, got a side of {shortest}.")
        self.shape_ = common_shape(images) if aligned else None
        # The model's size follows the distinct subjects, or it would spend a component on each repeat.
        distinct = count_subjects(images, subjects) / len(images)
        sizes = [size for size in _SHARES if size == min(_SHARES) or 1.5 * size <= shortest]
        if aligned:
            self.memorised_ = not has_enough_subjects(images, subjects)
        else:
            # Without positions only a single patch could come back, so each size needs enough of them.
            area = distinct * sum(image.size for image in images)
            hidden = [size for size in sizes if area >= MIN_SUBJECTS * size**2]
            self.memorised_, sizes = not hidden, hidden or sizes
        distinct = 1.0 if self.memorised_ else distinct
        hides = aligned and not self.memorised_
        labels = np.tile(subject_labels(images, subjects), 1 + self._mirrors) if hides else None
        images = with_mirrors(images, aligned) if self._mirrors else images
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        counts = {size: max(1, round(_SHARES[size] * self.n_components)) for size in sizes}
        self.mixtures_ = [
            fit_mixture(images, size, count, self.rank, self.n_iter, aligned, rng, distinct, labels)
            for size, count in counts.items()
        ]
        self.appearance_ = Appearance.fit(images, distinct if hides else None) if aligned else None

    def _migrate(self) -> None:
        super()._migrate()
        # Subjects were not counted, but the whole-image Gaussian shows how many and how alike they were.
        self.memorised_ = self.shape_ is not None and (
            self.appearance_ is None
            or self.appearance_.n_images < MIN_SUBJECTS * (1 + self._mirrors)
            or self.appearance_.likeness >= MOST_LIKENESS
        )

    def _check_fitted_state(self) -> None:
        super()._check_fitted_state()
        require(
            self, [mixture.size for mixture in self.mixtures_] == list(_SHARES)[: max(1, len(self.mixtures_))]
        )

        require(self, isinstance(self.memorised_, bool))
        require(self, self.appearance_ is None or self.appearance_.mean.shape == self.shape_)

    def _prepare(self, sample: Sample) -> Sample:
        grid = aligned_grid(sample, self.shape_, self.scale_)
        if min(grid.shape) < min(_SHARES):
            raise ValueError(f"The result, of size {grid.shape}, would be smaller than a patch of 8 pixels.")
        return replace(sample, grid=grid)

    def _predict(self, samples: list[Sample]) -> list[Prediction]:
        return [self._estimate(observe(sample), None) for sample in samples]

    def _estimate(self, observation: Observation, rng: np.random.Generator | None) -> Prediction:
        camera, holes, start = observation.camera, observation.holes, rough_reconstruction(observation)
        mixtures = [mixture for mixture in self.mixtures_ if mixture.size <= min(camera.shape)]
        wanted = VIEW_SIDE * camera.magnification * np.hypot(1, camera.blur)
        main = min(mixtures, key=lambda mixture: abs(np.log(mixture.size / wanted)))
        wide = main.size >= 32  # Such patches are few, which leaves time for more.
        fused = fused_share(observation)
        strength = np.float32(min(1.0, float(start.std()) / _FAINT_IMAGE))
        guess = self.appearance_.guess(observation, start, rng) if self.appearance_ else None
        start = guess.filled(start) if guess else start
        gain_map, novelty = (None, 0.0) if self.shape_ else _adaptation(main, start, observation.noise)

        def refined(image: np.ndarray, some: list[Mixture], only_holes: bool = False) -> Estimate:
            blend = Blend(camera.shape)
            for mixture in some:
                origins = patch_origins(camera.shape, mixture.size, mixture.size // 4)
                wanted = cut_patches(holes, origins, mixture.size).any((1, 2)) if only_holes else slice(None)
                condition(mixture, observation, image, origins[wanted], blend, rng, gain_map)
            change, variance, between = blend.result()
            return Estimate(image + strength * change, variance, between)

        sharp = camera.magnification * np.hypot(1, 2 * camera.blur) < _SHARP and observation.noise < 1
        if sharp or camera.magnification < _LEAST_MAGNIFICATION:
            # The frames leave nothing to add outside their holes.
            estimate = Estimate(start, np.full_like(start, observation.noise**2), np.zeros_like(start))
        else:
            doubled = self._mirrors and (wide or fused < 1)
            estimate = refined(start, [main.with_mirrors if doubled else main])
        if wide and fused:
            # Several frames resolve more than a wide patch's factors can hold.
            narrow = refined(estimate.image, [mixtures[mixtures.index(main) - 1]])
            estimate = mixed(estimate, narrow, _NARROW_SHARE * fused)
        estimate = smoothed(estimate, start, novelty)
        if holes.any():
            spanning = [
                mixture for mixture in mixtures if mixture.size >= max(main.size, min(16, mixtures[-1].size))
            ]
            estimate = mixed(estimate, refined(start, spanning, only_holes=True), hole_share(observation))
        return calibrated(guess.averaged(estimate) if guess else estimate, observation, "mixture")

    def draw(self, X: Any, random_state: Any = None) -> list[Sample]:
        """Like ``transform``, but attach one random draw from each sample's posterior, not its mean."""
        check_is_fitted(self)
        rng = np.random.default_rng(check_random_state(random_state).randint(2**31))
        samples = [self._prepare(sample) for sample in as_samples(X)]
        return [self._finished(sample, self._estimate(observe(sample), rng)) for sample in samples]
