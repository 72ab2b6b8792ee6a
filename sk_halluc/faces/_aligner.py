"""The step that places a burst on the canonical face."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.validation import check_is_fitted

from .._base import TransformerStep, require
from .._records import Sample, as_samples, check_images, grey_bytes
from .._validation import check_numbers
from ..imaging.warps import Grid, Shape
from ._canonical import METHODS, canonical_points, face_warp, has_face_proportions
from ._eyes import EyeFinder
from ._locating import common_landmarks, locate_face, with_nose

_FACE_SIDES = 16, 1024  # Smaller and larger images are not searched for a face.


class FaceAligner(TransformerStep):
    """Attach to each burst the warp from its landmarks to the canonical face. No frame is resampled.

    A burst without landmarks passes as already aligned, unless ``find_eyes`` is set.
    Align the training photographs beforehand, with :func:`align_faces`.

    Parameters
    ----------
    method : {"similarity", "affine"}, default="similarity"
        A similarity on the eyes, or the paper's affine warp on the eyes and the nose.
    points : "auto", array-like of shape (2, 2) or (3, 2), or None, default="auto"
        Where the eyes, and optionally the tip of the nose, lie in every image of ``y``. None says that
        the images are not of faces, so that :func:`enhance` seeks none. ``"auto"`` takes those of the
        canonical face if the images have its proportions, and otherwise looks for a face in them.
    find_eyes : bool, default=False
        Find eyes that are 4 pixels apart or more, within a burst's ``box`` or else its whole frame: by the
        built-in detector, and then by a linear finder that it learns from ``y``.
    random_state : int, RandomState or None, default=0
        Seeds that learning.

    Attributes
    ----------
    shape_ : (int, int)
        The size of the images in ``y``. At 128×96 the eyes lie at (31, 63) and (63, 63).
    points_ : ndarray of shape (3, 2) or None
        The eyes and the nose in those images, or None if they are not of faces.
    eye_finder_ : object or None
        Regression weights, and no image.
    """

    _fitted = ("shape_", "points_", "eye_finder_")
    _parameter_constraints: ClassVar[dict] = {
        "method": [StrOptions(set(METHODS))],
        "points": [StrOptions({"auto"}), "array-like", None],
        "find_eyes": ["boolean"],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        method: str = "similarity",
        *,
        points: Any = "auto",
        find_eyes: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.method = method
        self.points = points
        self.find_eyes = find_eyes
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Read the size of the aligned faces ``y``, and learn to find their eyes if asked to."""
        self._validate_params()
        as_samples(X)
        images = check_images(y, "y")
        self.shape_, self.eye_finder_ = (len(images[0]), images[0].shape[1]), None
        self.points_ = self._points_in(images)
        if self.find_eyes:
            if len({image.shape for image in images}) > 1:
                raise ValueError("find_eyes=True needs aligned faces of one size in y.")
            faces, width = grey_bytes(images), self.shape_[1]
            eyes = self._points()[:2]
            flip = (round(eyes[:, 0].sum()) - np.arange(width)).clip(0, width - 1)
            rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
            self.eye_finder_ = EyeFinder.fit(faces + [face[:, flip] for face in faces], eyes, rng)
        return self

    def _points_in(self, images: list[np.ndarray]) -> np.ndarray | None:
        if self.points is None:
            return None
        if not isinstance(self.points, str):
            points = check_numbers(self.points, "points", (2, 2), (3, 2))
            face_warp(points, "similarity", self.shape_)  # It refuses points that cannot be right.
            return points if len(points) == 3 else with_nose(points)
        if len({image.shape[:2] for image in images}) > 1:
            return None
        if has_face_proportions(self.shape_):
            return canonical_points(self.shape_)
        return (
            common_landmarks(images)
            if _FACE_SIDES[0] <= min(self.shape_) <= max(self.shape_) <= _FACE_SIDES[1]
            else None
        )

    def _migrate(self) -> None:
        self.points_ = canonical_points(self.shape_) if has_face_proportions(self.shape_) else None

    def _check_fitted_state(self) -> None:
        super()._check_fitted_state()
        require(self, self.points_ is None or self.points_.shape == (3, 2))

    def grid(self, landmarks: np.ndarray, frame_shape: Shape) -> Grid:
        """Return the aligned image's pixels, for a frame with these landmarks."""
        return Grid(self.shape_, face_warp(landmarks, self.method, frame_shape, self._points()))

    def _points(self) -> np.ndarray:
        return canonical_points(self.shape_) if self.points_ is None else self.points_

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
            landmarks = locate_face(burst.filled()[0], box, self.eye_finder_)[0]
            # A similarity needs the nose only to tell a face that is upside down from swapped eyes.
            upright = self.method == "similarity" and landmarks[0, 0] < landmarks[1, 0]
            burst = replace(burst, landmarks=landmarks[:2] if upright else landmarks)
        if burst.landmarks is None:
            return sample
        return Sample(burst, self.grid(burst.landmarks, burst.frame_shape))
