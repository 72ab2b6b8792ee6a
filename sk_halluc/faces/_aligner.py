"""The step that places a burst on the canonical face."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.validation import check_is_fitted

from .._base import TransformerStep
from .._records import Sample, as_samples, check_images, grey_bytes
from ..imaging.warps import Grid
from ._canonical import METHODS, canonical_points, face_warp
from ._eyes import EyeFinder


class FaceAligner(TransformerStep):
    """Attach to each burst the warp from its landmarks to the canonical face. No frame is resampled.

    A burst without landmarks passes as already aligned, unless ``find_eyes`` is set.
    Align the training photographs beforehand, with :func:`align_faces`.

    Parameters
    ----------
    method : {"similarity", "affine"}, default="similarity"
        A similarity on the eyes, or the paper's affine warp on the eyes and the nose.
    find_eyes : bool, default=False
        Learn from ``y`` to find eyes that are 4 pixels apart or more, within a burst's ``box`` or else its
        whole frame, with up to 20° of roll. Only the similarity can use them.
    random_state : int, RandomState or None, default=0
        Seeds that learning.

    Attributes
    ----------
    shape_ : (int, int)
        The size of the images in ``y``. At 128×96 the eyes lie at (31, 63) and (63, 63).
    eye_finder_ : object or None
        Regression weights, and no image.
    """

    _fitted = ("shape_", "eye_finder_")
    _parameter_constraints: ClassVar[dict] = {
        "method": [StrOptions(set(METHODS))],
        "find_eyes": ["boolean"],
        "random_state": ["random_state"],
    }

    def __init__(self, method: str = "similarity", *, find_eyes: bool = False, random_state: Any = 0) -> None:
        self.method = method
        self.find_eyes = find_eyes
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Read the size of the aligned faces ``y``, and learn to find their eyes if asked to."""
        self._validate_params()
        as_samples(X)
        images = check_images(y, "y")
        self.shape_, self.eye_finder_ = (len(images[0]), images[0].shape[1]), None
        if self.find_eyes:
            if len({image.shape for image in images}) > 1:
                raise ValueError("find_eyes=True needs aligned faces of one size in y.")
            faces, width = grey_bytes(images), self.shape_[1]
            flip = (round(canonical_points(self.shape_)[:2, 0].sum()) - np.arange(width)).clip(0, width - 1)
            rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
            self.eye_finder_ = EyeFinder.fit(faces + [face[:, flip] for face in faces], rng)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> list[Sample]:  # type: ignore[override]
        """Fit, and place the bursts that have landmarks. The others are aligned like ``y``."""
        self.fit(X, y)
        return [self._place(sample, False) for sample in as_samples(X)]

    def transform(self, X: Any) -> list[Sample]:
        """Return one record for each sample; its ``burst.landmarks`` holds the eyes if they were found."""
        check_is_fitted(self)
        if self.find_eyes and self.eye_finder_ is None:
            raise ValueError(
                "find_eyes was set after fitting, so this aligner has not learned to find them. Fit again."
            )
        return [self._place(sample, self.find_eyes) for sample in as_samples(X)]

    def _place(self, sample: Sample, find_eyes: bool) -> Sample:
        burst = sample.burst
        if burst.landmarks is None and find_eyes and self.eye_finder_ is not None:
            box = np.array([0, 0, *burst.frame_shape[::-1]]) if burst.box is None else burst.box
            burst = replace(burst, landmarks=self.eye_finder_.find(burst.filled()[0], box))
        if burst.landmarks is None:
            return sample
        return Sample(
            burst, Grid(self.shape_, face_warp(burst.landmarks, self.method, burst.frame_shape, self.shape_))
        )
