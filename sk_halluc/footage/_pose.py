"""Show a face to a model in the canonical pose, and carry what it finds back to the frame's own."""

from dataclasses import replace

import numpy as np

from ..faces import canonical_points
from ..imaging import warps
from ..imaging.burst import Burst
from ..imaging.observation import Observation
from ..imaging.pyramids import derivative_gain
from ..imaging.solver import (
    finished_image,
    finished_std,
    rough_reconstruction,
    smooth_reconstruction,
    smooth_std,
    solve,
)
from ..imaging.warps import Grid, Shape
from ._target import Target

_FEATHER = 0.05  # of the canonical face's height
_SIGMA_GRADIENT = 4.0
_MOST_PIXELS_EACH = 1.25  # frame pixels across a canonical pixel, beyond which the frame is binned


def _binned(burst: Burst, factor: int) -> Burst:
    """Return the reference alone, in pixels ``factor`` times larger."""
    known = burst.trust()[:1] > 0
    planes = np.moveaxis(burst.frames[:1].reshape(*known.shape, -1), -1, 0)
    binned = np.moveaxis(warps.block_mean(np.where(known, planes, np.nan), factor), 0, -1)
    return Burst(
        binned if burst.color else binned[..., 0], noise=(burst.noise or 0) / factor, white=burst.white
    )


class Pose:
    """Adds the detail of a canonical face of ``shape`` to the smooth reconstruction of a target.

    ``burst`` is what a model should be given to predict that face.
    """

    def __init__(self, target: Target, eyes: np.ndarray, shape: Shape) -> None:
        points = canonical_points(shape)
        warp = warps.fit_warp(eyes - target.region.corner, points[:2])
        factor = int(np.ceil(1 / warps.magnification(warp) / _MOST_PIXELS_EACH))
        grid = Grid(shape, warps.compose(warp, warps.scaling(factor)))
        burst = _binned(target.burst, factor) if factor > 1 else target.burst
        self.burst = replace(burst, landmarks=warps.apply(warps.invert(grid.warp), points))
        self._target, self._back = target, warps.compose(target.grid.warp, warps.invert(warp))

        canonical = Observation(burst, grid)
        down, across = (np.minimum(np.arange(n), np.arange(n)[::-1]) / (_FEATHER * shape[0]) for n in shape)
        # A frame as fine as the canonical face has nothing to gain from it, except in a hole.
        gain = np.maximum(np.clip((canonical.camera.magnification - 1.1) / 0.5, 0, 1), canonical.holes)
        self._feather = np.outer(down.clip(0, 1), across.clip(0, 1)) * gain
        if self._feather.any():
            self._smooth, self._canonical_smooth = map(rough_reconstruction, (target.observation, canonical))
        else:
            self._smooth = smooth_reconstruction(target.observation)

    def _carried(self, image: np.ndarray | float) -> np.ndarray:
        if not self._feather.any():
            return np.zeros_like(self._smooth)
        return warps.resample(image * self._feather, self._back, self._target.grid.shape)

    def image(self, face: np.ndarray) -> np.ndarray:
        """Return the image that has this face's detail and reproduces the frames."""
        target, brightness = self._target, self._smooth
        if self._feather.any():
            centre = brightness + self._carried(target.brightness(face) - self._canonical_smooth)
            stiffness = derivative_gain(target.grid.shape, 1.0) / _SIGMA_GRADIENT**2
            brightness = solve(target.observation, stiffness, centre=centre, tol=0.2)
        return finished_image(brightness, target.observation, target.burst)

    def std(self, face_std: np.ndarray) -> np.ndarray:
        """Return the face's standard deviation where it was used, and the smooth one's elsewhere."""
        target = self._target
        elsewhere = (1 - self._carried(1.0)).clip(0, 1) * smooth_std(self._smooth, target.observation)
        return finished_std(self._carried(target.brightness(face_std)).clip(0) + elsewhere, target.burst)
