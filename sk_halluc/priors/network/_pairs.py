"""Examples made from a user's own pairs of frames and sharp images."""

from dataclasses import dataclass

import numpy as np

from ...imaging import warps
from ...imaging.burst import Burst
from ...imaging.color import to_planes
from ...imaging.interpolation import enlarged_planes, resampled
from ...imaging.warps import Grid
from ._evidence import SCALE, gather_evidence
from ._examples import Example

_SIDE = 24


def example_from_pair(burst: Burst, pose: np.ndarray | None, image: np.ndarray, grid: Grid) -> Example:
    """``image`` holds the truth on ``grid``, in grey levels of 255."""
    evidence, own = gather_evidence(burst, pose), Grid.covering(burst.frame_shape, SCALE)
    planes, onto = (
        to_planes(image.astype(np.float32), image.ndim == 3),
        warps.compose(own.warp, warps.invert(grid.warp)),
    )
    truth = resampled(planes, onto, own.shape)
    if warps.magnification(onto) > 1.01:
        # Enlarging softens an image a little, which the network would learn to do too.
        for _ in range(3):
            truth += resampled(planes - resampled(truth, warps.invert(onto), grid.shape), onto, own.shape)
    # Colour is learned only where both sides of the pair have it.
    if len(truth) == 1 or not burst.color:
        truth = np.concatenate([truth[:1], enlarged_planes(evidence.reference[1:], SCALE)])
    places = warps.apply(grid.warp, warps.pixel_centres(burst.frame_shape))
    counted = warps.lies_on(places, grid.shape)
    (top, left), (bottom, right) = (end(np.argwhere(counted), 0).tolist() for end in (np.min, np.max))
    return Example.of(burst, evidence, truth, counted).cut(top, left, bottom - top + 1, right - left + 1)


@dataclass(frozen=True, eq=False)
class Pairs:
    """Draws squares from whole examples."""

    examples: list[Example]

    @property
    def sides(self) -> list[int]:
        """The one side, which is even and fits in every example."""
        shortest = min(min(example.counted.shape) for example in self.examples)
        if shortest < 2:
            raise ValueError("To train a network, the frames in X must be at least 2×2 pixels.")
        return [min(shortest // 2 * 2, _SIDE)]

    def __call__(self, side: int, rng: np.random.Generator) -> list[Example]:
        example = self.examples[rng.integers(len(self.examples))]
        top, left = rng.integers(np.subtract(example.counted.shape, side - 1))
        return [example.cut(top, left, side, side)]
