"""Compare a result with the frames that it came from."""

import numpy as np
from scipy import ndimage

from ..imaging.burst import Burst
from ..imaging.camera import Camera
from ..imaging.warps import Grid, compose, magnification, translation
from ..registration import repeated_frames
from ._boxes import Box

_PIXELS_AT_ONCE = 200_000  # of the frames; the camera takes about 500 bytes for each
COUNTED = 0.01
"""A frame with less than this share of the greatest weight is not said to have counted."""


def weights_and_residuals(
    burst: Burst, brightness: np.ndarray, grid: Grid, box: Box, blur: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return each frame's mean weight in the box, and its RMS distance there from the result."""
    counted, squares = np.zeros((2, len(burst.frames)))
    scale = round(magnification(grid.warp))
    # Blurring the image once is far cheaper than widening every pixel's footprint.
    blurred = ndimage.gaussian_filter(brightness, blur * scale, mode="nearest")
    motion, trust, planes = compose(grid.warp, burst.motion()), burst.trust(), burst.planes()[0]
    n_rows = max(1, _PIXELS_AT_ONCE // (len(trust) * box.width))
    for top in range(box.y, box.y + box.height, n_rows):
        band = Box(box.x, top, box.width, min(n_rows, box.y + box.height - top))
        part = (slice(None), *band.pixels)
        flow = None if burst.flow is None else burst.flow[part] * scale
        onto = compose(motion, translation(band.corner))
        camera = Camera(onto, band.shape, grid.shape, 0, burst.fill_factor or 1, flow)
        weights = trust[part] * (camera.inside > 0.5)
        counted += weights.sum((1, 2))
        squares += (weights * (planes[part] - camera.project(blurred)) ** 2).sum((1, 2))
    residuals = np.sqrt(np.divide(squares, counted, out=np.full(len(counted), np.nan), where=counted > 0))
    return counted / (box.width * box.height), residuals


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
