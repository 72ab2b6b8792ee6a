"""The pixels to recover, in the first frame's own pose, and the account of a result there."""

import numpy as np

from ..imaging import warps
from ..imaging.burst import Burst
from ..imaging.color import luminance
from ..imaging.observation import Observation
from ..imaging.simulate import spline_enlarged
from ..imaging.warps import Grid
from ._boxes import Box
from ._result import Enhancement


class Target:
    """``burst`` shows ``region`` of the frame. Within it ``solved`` is recovered, and ``box`` returned.

    The burst may hold only the first of the ``n_given`` frames.
    """

    def __init__(self, burst: Burst, region: Box, solved: Box, box: Box, scale: int, n_given: int) -> None:
        self.burst, self.region, self.solved, self.box, self.scale = burst, region, solved, box, scale
        onto = warps.compose(warps.scaling(scale), warps.translation(region.corner - solved.corner))
        self.grid = Grid(solved.scaled(scale).shape, onto)
        self.observation = Observation(burst, self.grid)
        self.inner = box.moved(-solved.corner).scaled(scale).pixels
        self._in_box = (slice(None), *box.moved(-region.corner).pixels)
        self.weights = (burst.trust() * (self.observation.camera.inside > 0.5))[self._in_box]
        self._n_dropped = n_given - len(burst.frames)

    def brightness(self, image: np.ndarray) -> np.ndarray:
        """Return an image's brightness in grey levels of 255."""
        return ((luminance(image) if self.burst.color else image) / self.burst.level).astype(np.float32)

    def in_range(self, image: np.ndarray) -> np.ndarray:
        """Clip an image to what the frames can hold."""
        known = self.burst.frames[0][self.burst.trust()[0] > 0]
        return image.clip(
            float(known.min(initial=0)), max(float(known.max(initial=0)), self.burst.white or 0)
        )

    def result(self, image: np.ndarray, std: np.ndarray) -> Enhancement:
        """Cut the box out of an image of ``solved``, and compare it with the frames."""
        burst, image = self.burst, self.in_range(image)
        misfit = self.observation.residual(self.brightness(image))[self._in_box]
        weights, misfit = (np.pad(a, [(0, self._n_dropped), (0, 0), (0, 0)]) for a in (self.weights, misfit))
        squares = (weights * misfit**2).sum((1, 2))
        totals = weights.sum((1, 2))
        filled = warps.fill_nearest(burst.frames[0], burst.trust()[0] > 0)
        spline = spline_enlarged(filled[self.solved.moved(-self.region.corner).pixels], self.scale)
        return Enhancement(
            image=image[self.inner],
            std=std[self.inner],
            spline=self.in_range(spline[self.inner]),
            box=self.box,
            scale=self.scale,
            frame_weights=weights.mean((1, 2), float),
            residuals=np.sqrt(np.divide(squares, totals, out=np.full(len(totals), np.nan), where=totals > 0)),
            noise=float(burst.noise or 0),
            blur=float(burst.blur or 0),
        )
