"""The step that estimates what a burst does not state about its frames."""

from dataclasses import replace
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils._param_validation import Interval, StrOptions

from .._base import TransformerStep
from .._records import as_samples
from ..imaging.burst import Burst
from ..imaging.noise import estimate_noise
from ..imaging.observation import ROUNDING_NOISE
from ._agreement import agreement, match_exposure, repeated_frames
from ._motion import estimate_flow, estimate_warps, refine_jointly
from ._perspective import estimate_perspective

_OUTSIDE_BOX = 0.02


class FrameRegistration(TransformerStep):
    """Estimate the motion between frames, and their noise, where a burst does not state them.

    It learns nothing. ``transform`` returns a list of :class:`Burst`; no frame is resampled.
    If a burst has a ``box``, the motion is that of what lies in the box.

    Parameters
    ----------
    motion : {"translation", "affine", "perspective", "local", "auto"}, default="translation"
        ``"perspective"`` is a homography, for flat things that turn and grow up to twofold; the burst
        states it as an affine warp and a flow. ``"local"`` adds a smooth flow to the affine warp, for faces
        that talk and turn. ``"auto"`` is translation, unless the burst has a ``box``, as a region of real
        footage does: then it is local if the burst has landmarks, and otherwise perspective.
    robust : bool, default=True
        Where it estimates the motion, also match each frame's exposure to the reference's, and weigh each
        pixel by how well it agrees. Repeated frames and frames of something else get no weight.
    n_joint : int, default=0
        Rounds of Hardie's joint refinement of the shifts and a sharp image.
    estimate_noise : bool, default=True
        Whether to state the noise of a burst that does not, from its flat parts and from the differences
        between its frames. A network judges noise better itself.
    tolerance : float, default=0
        With ``robust``, a disagreement of up to this many grey levels is not held against a whole frame,
        however clean the frames are. A network can weigh slight disagreement itself; the other priors cannot.

    Examples
    --------
    >>> from sk_halluc import degrade
    >>> y, x = np.mgrid[:64, :64]
    >>> truth = degrade([100 + 50 * np.sin(x / 5) * np.cos(y / 7)], 4, n_frames=2, random_state=0)[0]
    >>> found = FrameRegistration().transform([Burst(truth.frames)])[0]
    >>> bool(abs(found.shifts - truth.shifts).max() < 0.02)
    True
    """

    _parameter_constraints: ClassVar[dict] = {
        "motion": [StrOptions({"translation", "affine", "perspective", "local", "auto"})],
        "robust": ["boolean"],
        "n_joint": [Interval(Integral, 0, None, closed="left")],
        "estimate_noise": ["boolean"],
        "tolerance": [Interval(Real, 0, None, closed="left")],
    }

    def __init__(
        self,
        motion: str = "translation",
        *,
        robust: bool = True,
        n_joint: int = 0,
        estimate_noise: bool = True,
        tolerance: float = 0.0,
    ) -> None:
        self.motion = motion
        self.robust = robust
        self.n_joint = n_joint
        self.estimate_noise = estimate_noise
        self.tolerance = tolerance

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = tags.target_tags.required = False
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        """Only check the parameters and the input."""
        self._validate_params()
        as_samples(X)
        return self

    def transform(self, X: Any) -> list[Burst]:
        """Return each sample as a burst that states its motion and its noise."""
        self._validate_params()
        return [self._register(sample.burst) for sample in as_samples(X)]

    def _register(self, burst: Burst) -> Burst:
        noise_wanted = burst.noise is None and self.estimate_noise
        if noise_wanted:
            burst = replace(burst, noise=min(estimate_noise(burst.planes()[0], burst.trust() > 0), 255))
        if burst.registered:
            return burst
        motion = self.motion
        if motion == "auto":
            motion = (
                "translation" if burst.box is None else "perspective" if burst.landmarks is None else "local"
            )

        def moved(warps: np.ndarray) -> Burst:
            return (
                replace(burst, shifts=warps[:, :, 2])
                if motion == "translation"
                else replace(burst, warps=warps)
            )

        frames, known, focus = burst.filled(), burst.trust() > 0, _focus(burst)
        repeated = repeated_frames(frames, burst.noise or 0)
        if motion == "perspective":
            warps, flow = estimate_perspective(frames, known, focus)
            burst = replace(burst, warps=warps, flow=flow)
        else:
            burst = moved(estimate_warps(frames, known, focus, motion != "translation"))
        if self.robust:
            burst = replace(match_exposure(burst, focus), weights=burst.trust() * ~repeated[:, None, None])
            frames = burst.filled()
        if self.n_joint:
            burst = moved(refine_jointly(burst, self.n_joint))
        if motion == "local":
            burst = replace(burst, flow=estimate_flow(frames, known, burst.motion()))
        if not self.robust:
            return burst
        weights, noise = agreement(burst, frames, focus, motion != "local", self.tolerance)
        if noise_wanted and weights[1:].any():
            return replace(burst, weights=weights, noise=min(noise, 255))
        if self.estimate_noise:
            # The other frames are as noisy as they show themselves to be, whatever was stated.
            weights[1:] *= (np.hypot(burst.noise or 0, ROUNDING_NOISE) / np.hypot(noise, ROUNDING_NOISE)) ** 2
        return replace(burst, weights=weights)


def _focus(burst: Burst) -> np.ndarray:
    """Return how much each pixel of the reference counts towards the motion."""
    if burst.box is None:
        return np.ones(burst.frame_shape, np.float32)
    x, y, width, height = burst.box
    rows, columns = np.ogrid[: burst.frame_shape[0], : burst.frame_shape[1]]
    inside = (columns >= x - 0.5) & (columns < x + width) & (rows >= y - 0.5) & (rows < y + height)
    return np.where(inside, 1, _OUTSIDE_BOX).astype(np.float32)
