"""Carry what a model found on the canonical face back to the frame's own pose."""

from dataclasses import replace

import numpy as np

from ..alignment import canonical_points
from ..imaging import warps
from ..imaging.burst import Burst
from ..imaging.color import luminance
from ..imaging.observation import Grid, Observation
from ..imaging.pyramids import derivative_gain
from ..imaging.solver import smooth_reconstruction, smooth_std, solve
from ..imaging.warps import Shape

_FEATHER = 0.05  # of the canonical face's height
_SIGMA_GRADIENT = 4.0
_MOST_PIXELS_EACH = 1.25  # frame pixels across a canonical pixel, beyond which the frame is binned


def canonical_burst(burst: Burst, eyes: np.ndarray, shape: Shape) -> tuple[Burst, Grid, np.ndarray]:
    """Return the burst that a face model should see, its grid, and the warp from ``burst`` to that grid."""
    points = canonical_points(shape)
    warp = warps.fit_warp(eyes, points[:2])
    factor = int(np.ceil(1 / warps.magnification(warp) / _MOST_PIXELS_EACH))
    if factor > 1:
        # The reference alone has more pixels than the canonical face can hold.
        known = burst.trust()[:1] > 0
        planes = np.moveaxis(burst.frames[:1].reshape(*known.shape, -1), -1, 0)
        binned = np.moveaxis(warps.block_mean(np.where(known, planes, np.nan), factor), 0, -1)
        burst = Burst(
            binned if burst.color else binned[..., 0], noise=(burst.noise or 0) / factor, white=burst.white
        )
    grid = Grid(shape, warps.compose(warp, warps.scaling(factor)))
    return replace(burst, landmarks=warps.apply(warps.invert(grid.warp), points)), grid, warp


def brightness(image: np.ndarray, burst: Burst) -> np.ndarray:
    """Return a result's brightness in grey levels of 255."""
    return ((luminance(image) if burst.color else image) / burst.level).astype(np.float32)


class Pose:
    """Adds a canonical face's detail to the smooth reconstruction on ``observation``'s grid."""

    def __init__(self, observation: Observation, canonical: Observation, to_canonical: np.ndarray) -> None:
        self.observation, shape = observation, observation.camera.shape
        self.smooth, self.canonical_smooth = (
            smooth_reconstruction(observation),
            smooth_reconstruction(canonical),
        )
        self.back = warps.invert(to_canonical)
        height, width = canonical.camera.shape
        down, across = (
            np.minimum(np.arange(n), np.arange(n)[::-1]) / (_FEATHER * height) for n in (height, width)
        )
        self.feather = np.outer(down.clip(0, 1), across.clip(0, 1))
        # A frame as fine as the canonical face has nothing to gain from it, except in a hole.
        self.feather *= np.maximum(
            np.clip((canonical.camera.magnification - 1.1) / 0.5, 0, 1), canonical.holes
        )
        self.stiffness = derivative_gain(shape, 1.0) / _SIGMA_GRADIENT**2

    def _carried(self, image: np.ndarray) -> np.ndarray:
        shape = self.observation.camera.shape
        return (
            warps.resample(image * self.feather, self.back, shape)
            if self.feather.any()
            else np.zeros(shape, np.float32)
        )

    def image(self, face: np.ndarray) -> np.ndarray:
        """Return the brightness that has this face's detail and reproduces the frames."""
        centre = self.smooth + self._carried(face - self.canonical_smooth)
        return solve(self.observation, self.stiffness, centre=centre, tol=0.1)

    def std(self, face_std: np.ndarray) -> np.ndarray:
        """Return the face's standard deviation where it was used, and the smooth one elsewhere."""
        elsewhere = (1 - self._carried(np.ones_like(face_std))).clip(0, 1)
        return self._carried(face_std).clip(0) + elsewhere * smooth_std(self.smooth, self.observation)
