"""Compare a result with the frames that it came from."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from ..imaging.burst import Burst
from ..imaging.observation import Observation
from ..imaging.warps import Grid, magnification
from ..registration import repeated_frames
from ._boxes import Box

COUNTED = 0.01
"""A frame with less than this share of the greatest weight is not said to have counted."""


def weights_and_residuals(
    burst: Burst, brightness: np.ndarray, grid: Grid, box: Box, blur: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return each frame's mean weight in the box, and its RMS distance there from the result."""
    # Blurring the image once is far cheaper than widening every pixel's footprint.
    observation = Observation(replace(burst, blur=None), grid)
    blurred = ndimage.gaussian_filter(brightness, blur * magnification(grid.warp), mode="nearest")
    inside = (slice(None), *box.pixels)
    weights = (burst.trust() * (observation.camera.inside > 0.5))[inside]
    squares, totals = (weights * observation.residual(blurred)[inside] ** 2).sum((1, 2)), weights.sum((1, 2))
    residuals = np.sqrt(np.divide(squares, totals, out=np.full(len(totals), np.nan), where=totals > 0))
    return weights.mean((1, 2), float), residuals


def frame_notes(burst: Burst, box: Box, weights: np.ndarray) -> tuple[str, ...]:
    """Say why each frame of a burst, as it was before registration, got almost no weight."""
    unused = weights < COUNTED * weights.max()
    if not unused.any():
        return ("",) * len(weights)
    hidden = (burst.trust()[(slice(None), *box.pixels)] == 0).mean((1, 2)) > 0.5
    reasons = [
        "",
        "Most of the region is masked here, or lies outside the frame.",
        "It repeats an earlier frame.",
    ]
    notes = np.select(
        [~unused, hidden, repeated_frames(burst.filled(), burst.noise or 0)],
        reasons,
        "It differs too much from the reference: the subject changed, was hidden or was lost.",
    )
    return tuple(notes.tolist())
