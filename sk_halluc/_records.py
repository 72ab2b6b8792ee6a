"""The records that pass from step to step, and their making from ``X`` and ``y``."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ._base import MAX_SCALE, Learned, require
from ._validation import check_batch, check_images, check_pixels, check_same_scale
from .imaging.burst import Burst
from .imaging.color import WHITE, luminance, white_level
from .imaging.pyramids import parent_structures
from .imaging.warps import Grid, Shape

Images = np.ndarray | list[np.ndarray]


@dataclass(frozen=True)
class FeatureSpace(Learned):
    """How parent structures are made, so that training images can be described as inputs are."""

    scale: int
    n_levels: int
    derivative_weight: float
    level_decay: float
    per_frame: bool

    def __post_init__(self) -> None:
        require(self, self.scale in range(1, MAX_SCALE + 1) and self.n_levels in range(1, 9))
        require(self, 0 <= self.derivative_weight < np.inf and 0 <= self.level_decay < np.inf)

    @property
    def cell(self) -> int:
        """The result's pixels across one pixel of the features. Hole filling alone uses the paper's 4."""
        return self.scale if self.scale > 1 else 4

    def parent_structures(self, low: np.ndarray) -> np.ndarray:
        """Return the weighted parent structures of low-resolution images."""
        return parent_structures(low, self.n_levels, self.derivative_weight, self.level_decay)


@dataclass(frozen=True, eq=False)
class Features:
    """A burst seen at the training resolution.

    ``views`` is ``(n, h, w)``: each frame, or one fusion of them all. View ``i`` lies
    ``offsets[i]`` of its own pixels from the grid, and ``known`` is false where it was filled in.
    ``smooth`` is the fusion at full size.
    """

    space: FeatureSpace
    views: np.ndarray
    offsets: np.ndarray
    known: np.ndarray
    smooth: np.ndarray | None

    @property
    def parent_structures(self) -> np.ndarray:
        """Eq. 7 for each pixel of each view."""
        return self.space.parent_structures(self.views)


@dataclass(frozen=True, eq=False)
class Prediction:
    """What a prior expects on the sample's grid, in grey levels of 255.

    Attributes
    ----------
    image : ndarray of shape (H, W)
        The brightness.
    std : ndarray of shape (H, W), optional
        Its standard deviation. By default a rule of thumb.
    gradients : ndarray of shape (4, H, W), optional
        The derivatives of Eq. 6, if they are not those of ``image``.
    chroma : ndarray of shape (2, H, W), optional
        Red and blue, less the brightness. By default they are solved as smooth.
    """

    image: np.ndarray
    std: np.ndarray | None = None
    gradients: np.ndarray | None = None
    chroma: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Sample:
    """A burst with what the steps so far have added to it. Steps pass lists of these.

    Attributes
    ----------
    burst : Burst
        The evidence. After ``register`` it states its motion and its noise.
    grid : Grid, optional
        The pixels on which the prior predicts.
    features : Features, optional
        Set by :class:`PyramidFeatures`.
    prediction : Prediction, optional
        Set by the prior.
    training : bool
        True after a prior's ``fit_transform``, which predicts nothing.
    """

    burst: Burst
    grid: Grid | None = None
    features: Features | None = None
    prediction: Prediction | None = None
    training: bool = False

    def with_prediction(self, prediction: Prediction) -> Sample:
        """Return this sample as a prior passes it on, or refuse a prediction that does not fit its grid."""
        if self.grid is None or np.shape(prediction.image) != tuple(self.grid.shape):
            raise ValueError(
                f"A prediction must have its grid's shape, {self.grid and self.grid.shape}, "
                f"got {np.shape(prediction.image)}."
            )
        if not np.isfinite(prediction.image).all():
            raise ValueError("A prediction must be finite, got NaN or infinity.")
        return replace(self, features=None, prediction=prediction, training=False)


def as_samples(X: Any) -> list[Sample]:
    """Return a record for each image or burst in ``X``."""

    def wrap(item: Any) -> Sample:
        if isinstance(item, Sample):
            return item
        return Sample(item if isinstance(item, Burst) else Burst(check_pixels(item, "X")[None]))

    return [wrap(item) for item in check_batch(X, "X")]


def stack(images: list[np.ndarray]) -> Images:
    """Return one array if the images have one shape, or else the list."""
    return np.stack(images) if len({image.shape for image in images}) == 1 else images


def check_training(
    X: Any, y: Any, *, reads_features: bool = False
) -> tuple[list[Sample], list[np.ndarray], int]:
    """Return the samples, their sharp images and the magnification between the two."""
    samples, targets = as_samples(X), check_images(y, "y")
    if len(samples) != len(targets):
        raise ValueError(f"X and y have inconsistent numbers of samples: {len(samples)} and {len(targets)}.")
    if samples[0].features is not None and not reads_features:
        raise ValueError(
            "PyramidFeatures stands before a step that does not read features, so it would have no effect. "
            "Remove it, or set features='passthrough'."
        )
    scales = [_scale(sample, target.shape[:2]) for sample, target in zip(samples, targets, strict=True)]
    whole = {scale for scale, sample in zip(scales, samples, strict=True) if sample.grid is None}
    if len(whole) > 1:
        raise ValueError(f"X and y must have one magnification, got {sorted(whole)}.")
    scale = int(whole.pop() if whole else max(1, round(np.median(scales))))
    if scale > MAX_SCALE:
        raise ValueError(f"The magnification from X to y must be at most {MAX_SCALE}, got {scale}.")
    pairs = [(s.burst, t) for s, t in zip(samples[:20], targets, strict=False) if s.burst.landmarks is None]
    if pairs:
        low = np.mean([abs(burst.frames[burst.trust() > 0].astype(float)).mean() for burst, _ in pairs])
        check_same_scale(low, np.mean([abs(target.astype(float)).mean() for _, target in pairs]), "X and y")
    return samples, targets, scale


def _scale(sample: Sample, shape: Shape) -> float:
    if sample.grid is not None:
        return float(np.sqrt(abs(np.linalg.det(sample.grid.warp[:, :2]))))
    height, width = sample.burst.frame_shape
    scale = shape[0] // height
    if shape != (height * scale, width * scale):
        raise ValueError(
            f"y's size {shape} must be a whole multiple of X's {(height, width)}, alike on both axes."
        )
    return scale


def refuse_plain_results(X: Any, scale: int) -> None:
    """Refuse, in the last step, images of the result's size: it would take them for the frames."""
    if scale == 1 and not isinstance(check_batch(X, "X")[0], Sample | Burst):
        raise TypeError(
            "The last step got plain images of y's size, which would replace the frames. To predict images, "
            "subclass sk_halluc.Prior. If these are the frames, wrap each in a Burst."
        )


def shared_white(samples: list[Sample], targets: list[np.ndarray]) -> float:
    """Return the one value of white in training pairs: as the bursts state it, or else read from both."""
    bursts = [sample.burst for sample in samples if sample.burst.landmarks is None]
    white = max(map(white_level, targets))
    seen = max((float(burst.white or 0) for burst in bursts), default=white)
    if all(burst.states_white for burst in bursts):
        return seen
    # Whole numbers in y pass for dark 8-bit pictures, until the fractions in X show a shorter scale.
    return seen if max(target.max() for target in targets) <= seen < white else float(white)


def grey_bytes(images: list[np.ndarray], white: float | None = None) -> list[np.ndarray]:
    """Return the images' brightness as ``uint8``. By default ``white`` is read from them."""
    gain = WHITE / (white or max(map(white_level, images)))

    def convert(image: np.ndarray) -> np.ndarray:
        if image.ndim == 2 and image.dtype == np.uint8:
            return image
        grey = luminance(image) if image.ndim == 3 else image.astype(np.float32)
        return np.rint(np.clip(grey * gain, 0, WHITE)).astype(np.uint8)

    return [convert(image) for image in images]


def grid_of(sample: Sample, scale: int) -> Grid:
    """Return the sample's grid; without one, its whole frame is magnified by ``scale``."""
    if sample.grid is None and sample.burst.landmarks is not None:
        raise ValueError("This burst has landmarks, so the pipeline needs a FaceAligner before this step.")
    return sample.grid or Grid.covering(sample.burst.frame_shape, scale).offset_by(sample.burst.offset)
