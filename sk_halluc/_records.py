"""The records that pass from step to step, and the checks on ``X`` and ``y``."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from ._base import MAX_SCALE, Learned, require
from .imaging.burst import Burst, check_pixels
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

    def describe(self, low: np.ndarray) -> np.ndarray:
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
        return self.space.describe(self.views)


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
    """A burst with what the steps so far have added to it."""

    burst: Burst
    grid: Grid | None = None
    features: Features | None = None
    prediction: Prediction | None = None
    training: bool = False
    """True after a prior's ``fit_transform``, which predicts nothing."""

    def with_prediction(self, prediction: Prediction) -> "Sample":
        """Return this sample as a prior passes it on."""
        return replace(self, features=None, prediction=prediction, training=False)


def _items(images: Any, name: str) -> Any:
    if images is None:
        raise ValueError(f"This step requires {name} to be passed, but the target {name} is None.")
    if sparse.issparse(images):
        raise TypeError(f"{name} must be dense; sparse input is not supported.")
    if isinstance(images, Burst | str) or not (hasattr(images, "__len__") or hasattr(images, "__array__")):
        raise TypeError(f"{name} must be an array or a list of images, got {type(images).__name__}.")
    if not isinstance(images, list | tuple):
        images = np.asanyarray(images)
        if images.dtype != object and images.ndim not in (3, 4):
            raise ValueError(
                f"{name} must have shape (n, h, w) or (n, h, w, 3), got {images.shape}. "
                "Put a single image in a list."
            )
    if len(images) == 0:
        raise ValueError(f"{name} holds 0 samples; at least 1 is needed.")
    return images


def as_samples(X: Any) -> list[Sample]:
    """Return a record for each image or burst in ``X``."""

    def wrap(item: Any) -> Sample:
        if isinstance(item, Sample):
            return item
        return Sample(item if isinstance(item, Burst) else Burst(check_pixels(item, "X")[None]))

    return [wrap(item) for item in _items(X, "X")]


def check_images(images: Any, name: str) -> list[np.ndarray]:
    """Return complete grey or RGB images."""
    images = [check_pixels(image, name) for image in _items(images, name)]
    for image in images:
        if image.ndim < 2 or image.shape[2:] not in ((), (3,)):
            raise ValueError(f"Each image in {name} must have shape (h, w) or (h, w, 3), got {image.shape}.")
        if image.dtype.kind == "f" and np.isnan(image).any():
            raise ValueError(
                f"{name} must be complete, got {np.isnan(image).sum()} NaN value(s) in one image."
            )
    return images


def stack(images: list[np.ndarray]) -> Images:
    """Return one array if the images have one shape, or else the list."""
    return np.stack(images) if len({image.shape for image in images}) == 1 else images


def check_same_scale(first: float, second: float, names: str) -> None:
    """Refuse two mean intensities that cannot belong to the same pictures."""
    if max(first, second) > 3 * min(first, second) > 0:
        raise ValueError(
            f"{names} are on different intensity scales: they average {first:.4g} and {second:.4g}."
        )


def check_training(X: Any, y: Any) -> tuple[list[Sample], list[np.ndarray], int]:
    """Return the samples, their sharp images and the magnification between the two."""
    samples, targets = as_samples(X), check_images(y, "y")
    if len(samples) != len(targets):
        raise ValueError(f"X and y have inconsistent numbers of samples: {len(samples)} and {len(targets)}.")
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


def grey_bytes(images: list[np.ndarray]) -> list[np.ndarray]:
    """Return the images' brightness as ``uint8``, which is how priors learn them."""
    gain = WHITE / max(map(white_level, images))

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
    return sample.grid or Grid.covering(sample.burst.frame_shape, scale)
