"""A burst as evidence about the pixels of one output grid: values, camera and confidence."""

from functools import cached_property

import numpy as np

from .burst import Burst
from .camera import Camera
from .warps import Grid, compose

ROUNDING_NOISE = 12**-0.5
"""The standard deviation, in grey levels, that rounding to 8 bits adds."""

_OUTSIDE_ERROR = 5.0  # grey levels, for each image pixel of a footprint that lies beyond the grid
_CUT_ERROR = (2, 4), (3.0, 0.0)  # two magnifications, and a moved frame's further error at each


class Observation:
    """The frames' likelihood, ``Σ precision · (planes − camera.project(x))²``: the data term of Eq. 14.

    ``noise`` overrides the burst's own; otherwise ``slack`` adds to that, for errors in the camera model.
    """

    def __init__(self, burst: Burst, grid: Grid, noise: float | None = None, slack: float = 0) -> None:
        flow = None if burst.flow is None else burst.flow @ grid.warp[:, :2].T
        warps = compose(grid.warp, burst.motion())
        self.camera = Camera(
            warps, burst.frame_shape, grid.shape, burst.blur or 0, burst.fill_factor or 1, flow
        )
        self.planes = burst.planes()
        own = float(np.hypot(burst.noise or 0, ROUNDING_NOISE))
        self.noise = float(np.hypot(own, slack)) if noise is None else noise
        inside, scale = self.camera.inside, self.camera.magnification
        # A pixel on the border also saw something that the grid does not hold.
        unexplained = _OUTSIDE_ERROR * scale * (1 - inside) ** 2 * self.noise / own
        variance = self.noise**2 + unexplained**2
        if noise is None:
            # A moved frame cuts through the grid's pixels, which are not as flat as Eq. 9 takes them to be.
            variance[1:] += np.interp(scale, *_CUT_ERROR) ** 2
        counted = burst.trust() * (inside > 0.4)
        self.precision = (counted / variance).astype(np.float32)
        if not self.precision.any():
            raise ValueError(
                f"No known pixel of the {burst.frame_shape} frames falls on the {grid.shape} result. "
                "Check the landmarks, shifts and missing pixels."
            )
        seen = counted.sum((1, 2))
        self.n_frames = float(seen.sum() / seen.max())
        """How many frames' worth of pixels counted."""

    @cached_property
    def density(self) -> np.ndarray:
        """The precision that falls on each pixel of the grid."""
        return self.camera.backproject(self.precision)

    @cached_property
    def unseen(self) -> np.ndarray:
        """True for the pixels of the grid that lie in a hole or beyond every frame."""
        camera = self.camera
        if camera.fill_factor < 1:
            camera = Camera(camera.warps, camera.frame_shape, camera.shape, flow=camera.flow)
        return camera.backproject((self.precision > 0).astype(np.float32)) < 0.1 / camera.magnification**2

    @cached_property
    def holes(self) -> np.ndarray:
        """The ``unseen`` pixels, less the sliver that the border of a moved frame leaves."""
        if not self.unseen.any() or not (self.precision[self.camera.inside > 0.5] == 0).any():
            return self.unseen & (self.unseen.mean() > 0.02)
        return self.unseen

    def residual(self, image: np.ndarray, plane: int = 0) -> np.ndarray:
        """Return what the frames hold that ``image`` does not explain."""
        return self.planes[plane] - self.camera.project(image)
