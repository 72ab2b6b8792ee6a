"""Fill the holes in an aligned image from one Gaussian over whole images, before the network sees it.

The network continues edges into a hole, but does not restore a whole eye. The Gaussian does, from the other.
"""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from ...imaging import warps
from ...imaging.burst import Burst
from ...imaging.color import from_planes
from ...imaging.observation import Observation
from ...imaging.solver import rough_reconstruction
from ...imaging.warps import Grid
from ..patches.appearance import Appearance

_LEAST_HOLE = np.ones((5, 5), bool)  # pixels of the aligned image; the network does better on narrower ones
_STD_GAIN = 2.0  # The Gaussian holds no fine detail, so its own deviation is too small.


def prefilled(
    burst: Burst, grid: Grid, appearance: Appearance, rng: np.random.Generator | None
) -> tuple[Burst, np.ndarray] | None:
    """Return the burst with the reference's wide holes filled, and the deviation of its pixels there.

    None means that it has none on ``grid``, which is that of the aligned images.
    """
    trust = burst.trust()
    if trust[0].all():
        return None
    places = warps.apply(grid.warp, warps.pixel_centres(burst.frame_shape))
    inside = warps.lies_on(places, grid.shape)
    if not (trust[0] > 0)[inside].any():
        return None
    observation = Observation(burst, grid)
    wide = ndimage.binary_opening(observation.holes, _LEAST_HOLE)
    hole = (trust[0] == 0) & inside & (warps.sample(wide.astype(np.float32), places, 1) > 0)
    guess = appearance.guess(observation, rough_reconstruction(observation), rng) if hole.any() else None
    if guess is None:
        return None
    planes = np.stack([warps.fill_nearest(plane, trust[0] > 0) for plane in observation.planes[:, 0]])
    planes[0] = observation.camera.project(guess.image.astype(np.float32))[0]
    frames = burst.frames.astype(np.float32)
    frames[0][hole], trust[0][hole] = from_planes(planes)[hole] * burst.level, 1
    std = warps.sample(np.sqrt(guess.variance, dtype=np.float32), places, 1) * hole * _STD_GAIN
    return replace(burst, frames=frames, missing=None, weights=trust), std
