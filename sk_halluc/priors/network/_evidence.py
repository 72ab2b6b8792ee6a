"""What the network is shown of a burst: planes on the reference frame's own grid, which is never warped."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import ndimage

from ...imaging.burst import Burst
from ...imaging.interpolation import enlarged_planes
from ...imaging.observation import Observation
from ...imaging.solver import smoothness, solve
from ...imaging.warps import Grid, block_mean, fill_nearest

SCALE = 4
"""The network's own magnification. Others are resampled from it."""

TOLERANCE = 3.0
"""The disagreement between frames, in grey levels, that registration should leave to the network."""

_GREY = 0.01  # Smaller colour differences are the rounding errors of grey that was stored as RGB.
# The noise, in grey levels, that the two fusions allow for: one trusts the frames and one doubts them.
_SHARP_NOISE, _SOFT_NOISE = 0.4, 5.0


@dataclass(frozen=True, eq=False)
class Evidence:
    """A burst in grey levels of 255, as brightness and two colour differences.

    Attributes
    ----------
    reference : ndarray of shape (3, h, w)
        The first frame, with its unknown pixels filled in.
    known : ndarray of shape (h, w)
    fusions : ndarray of shape (4, 4h, 4w) or None
        Smooth reconstructions from all the frames, less the reference's spline: a sharp one of the
        brightness, then a soft one of each plane. None for one frame.
    density : ndarray of shape (2h, 2w) or None
        How many frames' pixel centres fall near each place.
    misfits : ndarray of shape (2, h, w) or None
        The frames' local RMS distance from the sharp and the soft fusion.
    pose : ndarray of shape (3,) or None
        The two eyes and the point one eye distance below their middle, as ``x + iy``.
    stated : tuple
        The noise, blur and quantiser, each None if unknown.
    """

    reference: np.ndarray
    known: np.ndarray
    fusions: np.ndarray | None
    density: np.ndarray | None
    misfits: np.ndarray | None
    pose: np.ndarray | None
    stated: tuple[float | None, ...]

    def _changed(self, change: Callable[[np.ndarray, int], np.ndarray], pose: np.ndarray | None) -> Evidence:
        """Apply ``change(planes, their magnification)`` to every plane."""
        scales = {"reference": 1, "known": 1, "fusions": SCALE, "density": 2, "misfits": 1}
        planes = {name: getattr(self, name) for name in scales}
        changed: dict[str, Any] = {
            name: change(p, scales[name]) for name, p in planes.items() if p is not None
        }
        return replace(self, pose=pose, **changed)

    def cut(self, top: int, left: int, height: int, width: int) -> Evidence:
        """Return a rectangle of it."""
        return self._changed(
            lambda planes, m: planes[..., top * m : (top + height) * m, left * m : (left + width) * m],
            None if self.pose is None else self.pose - complex(left, top),
        )

    def padded(self, down: int, across: int) -> Evidence:
        """Repeat the last rows and columns."""
        return self._changed(
            lambda planes, m: np.pad(
                planes, [(0, 0)] * (planes.ndim - 2) + [(0, down * m), (0, across * m)], "symmetric"
            ),
            self.pose,
        )

    def mirrored(self) -> Evidence:
        """Swap left and right."""
        pose = None if self.pose is None else self.known.shape[1] - 1 - self.pose[[1, 0, 2]].conj()
        return self._changed(lambda planes, _: planes[..., ::-1], pose)

    def turned(self, quarters: int) -> Evidence:
        """Turn it as ``np.rot90`` does."""
        pose, shape = self.pose, self.known.shape
        for turn in range(quarters % 4):
            pose = None if pose is None else (pose - (shape[1 - turn % 2] - 1)) * -1j
        return self._changed(lambda planes, _: np.rot90(planes, quarters, (-2, -1)), pose)


def _filled(planes: np.ndarray, known: np.ndarray) -> np.ndarray:
    if known.all():
        return planes
    nearest = np.stack([fill_nearest(plane, known) for plane in planes])
    return np.where(known, planes, ndimage.gaussian_filter(nearest, 1.5, mode="nearest", axes=(1, 2)))


def _splatted(places: np.ndarray, values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Share each of ``(n, m)`` values among the four pixels around its place, one of ``(m, 2)``."""
    height, width = shape[0] + 3, shape[1] + 3
    places = (places + 1).clip(0, (width - 2, height - 2))
    corner = places.astype(np.intp)
    (x, y), first = (places - corner).T, corner @ (1, width)
    pixels = np.add.outer([0, 1, width, width + 1], first).ravel()
    shares = np.stack([(1 - x) * (1 - y), x * (1 - y), (1 - x) * y, x * y])
    sums = [np.bincount(pixels, (shares * value).ravel(), height * width) for value in values]
    return np.reshape(sums, (-1, height, width))[:, 1:-2, 1:-2].astype(np.float32)


def gather_evidence(burst: Burst, pose: np.ndarray | None) -> Evidence:
    """Fuse a registered burst."""
    trust, planes = burst.trust(), burst.planes()
    if abs(planes[1:]).max(initial=0) < _GREY:
        planes = planes[:1]
    known = trust[0] > 0
    reference = np.zeros((3, *known.shape), np.float32)
    reference[: len(planes)] = _filled(planes[:, 0], known)
    stated = burst.noise, burst.blur, burst.quantizer
    if not trust[1:].any():
        return Evidence(reference, known, None, None, None, pose, stated)

    # The fusions take the camera as ideal, and leave its blur for the network to undo.
    grid = Grid.covering(burst.frame_shape, SCALE)
    observation = Observation(replace(burst, blur=None, fill_factor=None), grid, 1.0)
    spline, prior = enlarged_planes(reference, SCALE), smoothness(grid.shape)
    soft = [solve(observation, prior * _SOFT_NOISE**2, plane=i, tol=0.3) for i in range(len(planes))]
    sharp = solve(observation, prior * _SHARP_NOISE**2, start=soft[0], tol=6)
    fusions = np.zeros((4, *grid.shape), np.float32)
    fusions[: 1 + len(soft)] = np.stack([sharp, *soft]) - spline[[0, *range(len(soft))]]

    weights = observation.precision.ravel()
    squares = [observation.residual(fusion).ravel() ** 2 for fusion in (sharp, soft[0])]
    places = (observation.camera.centres.reshape(-1, 2) + 0.5) * 2 / SCALE - 0.5
    sums = _splatted(
        places, weights * np.stack([np.ones_like(weights), *squares]), np.multiply(known.shape, 2)
    )
    misfits = np.sqrt(block_mean(sums[1:], 2) / (block_mean(sums[0], 2) + 1e-3))
    return Evidence(reference, known, fusions, sums[0], misfits, pose, stated)
