"""The step that sees each burst at the training resolution and describes it by parent structures."""

from dataclasses import replace
from functools import partial
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import check_is_fitted

from .._base import TransformerStep
from .._records import Features, FeatureSpace, Sample, as_samples, check_training, grid_of
from ..imaging import warps
from ..imaging.burst import Burst
from ..imaging.observation import Observation
from ..imaging.solver import rough_reconstruction
from ..imaging.warps import Grid

_CLEAN = 2.0  # Below this noise a frame describes itself better than a fusion does.
_CHANNELS = "laplacian", "dx", "dy", "dxx", "dyy"


class PyramidFeatures(TransformerStep):
    """Gaussian, Laplacian and derivative pyramids, read as parent structures (Eqs. 1–7).

    The pyramids start at the resolution of the training ``X``. ``transform`` returns one record for
    each sample, whose ``features.parent_structures`` has shape ``(n_views, h, w, 5 * n_levels)``.
    :meth:`parent_structures` gives the same as one table.

    Parameters
    ----------
    derivative_weight : float, default=0.5
        Weight of the four derivatives in the distance, against 1 for the Laplacian.
    level_decay : float, default=0.5
        Each coarser level weighs this much of the one before.
    n_levels : int, default=3
        Levels in each pyramid.
    per_frame : bool, default=False
        Describe every frame on its own, as the paper does, and not one fusion of them all.

    Attributes
    ----------
    scale_ : int
        The magnification between the training ``X`` and ``y``.

    Examples
    --------
    >>> low, high = np.zeros((1, 8, 6)), np.zeros((1, 24, 18))
    >>> features = PyramidFeatures().fit(low, high)
    >>> features.parent_structures(low).shape
    (48, 15)
    >>> features.get_feature_names_out()[:6].tolist()
    ['laplacian_0', 'dx_0', 'dy_0', 'dxx_0', 'dyy_0', 'laplacian_1']
    """

    _fitted = ("scale_",)
    _parameter_constraints: ClassVar[dict] = {
        "derivative_weight": [Interval(Real, 0, None, closed="left")],
        "level_decay": [Interval(Real, 0, None, closed="left")],
        "n_levels": [Interval(Integral, 1, 8, closed="both")],
        "per_frame": ["boolean"],
    }

    def __init__(
        self,
        *,
        derivative_weight: float = 0.5,
        level_decay: float = 0.5,
        n_levels: int = 3,
        per_frame: bool = False,
    ) -> None:
        self.derivative_weight = derivative_weight
        self.level_decay = level_decay
        self.n_levels = n_levels
        self.per_frame = per_frame

    def fit(self, X: Any, y: Any) -> Self:
        """Read the magnification from ``X`` and ``y``."""
        self._validate_params()
        self.scale_ = check_training(X, y)[2]
        return self

    def transform(self, X: Any) -> list[Sample]:
        """Attach the features to each sample."""
        check_is_fitted(self)
        return [_with_new_features(sample, self.space(self.scale_)) for sample in as_samples(X)]

    def parent_structures(self, X: Any) -> np.ndarray:
        """Return a table with one row for each pixel of each view of each sample, row by row.

        Its columns are named by :meth:`get_feature_names_out`.
        """
        tables = [sample.features.parent_structures for sample in self.transform(X) if sample.features]
        return np.concatenate([table.reshape(-1, table.shape[-1]) for table in tables])

    def get_feature_names_out(self, input_features: None = None) -> np.ndarray:
        """Return the names of a parent structure's entries. Level 0 is the finest."""
        check_is_fitted(self)
        return np.array([f"{name}_{level}" for level in range(self.n_levels) for name in _CHANNELS], object)

    def space(self, scale: int) -> FeatureSpace:
        """Return these settings as the record that travels with the features."""
        weights = float(self.derivative_weight), float(self.level_decay)
        return FeatureSpace(scale, int(self.n_levels), *weights, bool(self.per_frame))


def with_features(sample: Sample, space: FeatureSpace) -> Sample:
    """Return the sample with features in ``space``: those that it has, or else new ones."""
    if sample.features is None:
        return _with_new_features(sample, space)
    if sample.features.space != space:
        raise ValueError(
            f"The features {sample.features.space} differ from those of the fit, {space}. Fit again."
        )
    return sample


def _with_new_features(sample: Sample, space: FeatureSpace) -> Sample:
    burst, grid, cell = sample.burst, grid_of(sample, space.scale), space.cell
    known, frames = burst.trust() > 0, burst.planes()[0]
    ideal = not burst.blur and burst.fill_factor in (None, 1) and not np.any(burst.offset)
    as_trained = sample.grid is None and cell == space.scale and ideal
    clean = as_trained and (burst.noise or 0) < _CLEAN
    per_frame = space.per_frame and cell == space.scale
    smooth = None
    if not (known.all() and (per_frame or clean)):
        observation = Observation(burst, grid)
        smooth = rough_reconstruction(observation)
        frames = np.where(known, frames, observation.camera.project(smooth))
    if per_frame:
        seen = known.any((1, 2))
        frames, known, motion = _without_flow(frames, known, burst)
        views = map(partial(_frame_view, grid, cell), frames[seen], known[seen], motion[seen], strict=True)
        images, offsets, known = map(np.stack, zip(*views, strict=True))
    elif smooth is None or clean:
        images, offsets, known = frames[:1], np.zeros((1, 2)), known[:1]
    else:
        images, offsets = warps.block_mean(smooth[None], cell), np.zeros((1, 2))
        known = warps.block_mean(observation.holes[None], cell) == 0
    return replace(sample, features=Features(space, images, offsets, known, smooth))


def _without_flow(frames: np.ndarray, known: np.ndarray, burst: Burst) -> tuple[np.ndarray, ...]:
    """Move each frame's mean flow into its warp, and resample the frame by what is left."""
    motion = burst.motion().copy()
    if burst.flow is None:
        return frames, known, motion
    frames, known, mean = frames.copy(), known.copy(), burst.flow.mean((1, 2))
    motion[:, :, 2] += mean
    for i, rest in enumerate(burst.flow - mean[:, None, None]):
        if abs(rest).max() > 1e-6:
            source = warps.pixel_centres(burst.frame_shape) - rest @ np.linalg.inv(motion[i, :, :2]).T
            frames[i] = warps.sample(frames[i], source)
            known[i] = warps.sample(known[i].astype(np.float32), source, order=0) > 0.5
    return frames, known, motion


def _frame_view(
    grid: Grid, cell: int, frame: np.ndarray, known: np.ndarray, motion: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Bring a frame onto the coarse grid, less the fraction of a pixel that would need interpolating."""
    shape = -(-grid.shape[0] // cell), -(-grid.shape[1] // cell)
    middle = np.array([shape[::-1]]) // 2
    onto = warps.compose(warps.scaling(1 / cell), warps.compose(grid.warp, motion))
    offset = (warps.apply(onto, np.rint(warps.apply(warps.invert(onto), middle))) - middle)[0]
    onto[:, 2] -= offset
    if abs(onto[:, :2] - np.eye(2)).max() > 1e-9:
        return warps.resample(frame, onto, shape), offset, warps.resample(known, onto, shape) > 0.5
    whole = np.ix_(
        *(
            (np.arange(n) - round(onto[1 - axis, 2])).clip(0, frame.shape[axis] - 1)
            for axis, n in enumerate(shape)
        )
    )
    return frame[whole], offset, known[whole]
