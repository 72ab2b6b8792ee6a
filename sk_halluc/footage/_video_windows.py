"""Cut a followed region out of a window of frames, as a burst whose motion is already known."""

from dataclasses import replace

import numpy as np

from ..faces import with_nose
from ..imaging import warps
from ..imaging.burst import Burst
from ..imaging.interpolation import resampled
from ..imaging.warps import Grid
from ..registration._agreement import agreement
from ._boxes import Box, cut
from ._sources import SourcePicture
from ._video_following import Place

_MARGIN = 3  # frame pixels around a region that its border is made from
_MOST_STRETCH = 0.4  # in log size; a frame that has changed by more is not fused


def _on_cut(grid: Grid, corner: np.ndarray) -> Grid:
    return Grid(grid.shape, warps.compose(grid.warp, warps.translation(corner)))


def spline_on_grid(pixels: np.ndarray, box: Box, grid: Grid) -> np.ndarray:
    """Return the spline through a box of one frame, on a grid."""
    around = box.grown(_MARGIN).within(pixels.shape)
    planes = np.moveaxis(pixels[around.pixels], -1, 0).astype(np.float32)
    return np.moveaxis(resampled(planes, _on_cut(grid, around.corner).warp, grid.shape), 0, -1)


def _chained(places: list[Place], middle: int) -> dict[int, np.ndarray]:
    """Return the warp onto frame ``middle`` of itself and of each distinct frame, up to any cut."""
    onto = {middle: np.eye(2, 3)}
    for direction, stop in ((-1, -1), (1, len(places))):
        warp = onto[middle]
        for j in range(middle + direction, stop, direction):
            link = places[max(j, j - direction)]
            if link.to_previous is None:
                break
            warp = warps.compose(warp, link.to_previous if direction > 0 else warps.invert(link.to_previous))
            if abs(np.log(np.linalg.svd(warp[:, :2], compute_uv=False))).max() > _MOST_STRETCH:
                break
            if not link.repeated:
                onto[j] = warp
    return onto


def window_burst(
    near: list[tuple[SourcePicture, Place]],
    middle: int,
    box: Box,
    grid: Grid,
    noise: float | None,
    blur: float | None,
) -> Burst:
    """Cut the region out of the frames around ``middle``, with their motion."""
    reference, place = near[middle]
    shape = reference.picture.pixels.shape
    around = box.grown(_MARGIN).within(shape)
    frames, missing, motion = [], [], []
    for j, warp in _chained([place for _, place in near], middle).items():
        frame = near[j][0]
        part = around.moved(np.rint(warps.apply(warps.invert(warp), place.centre[None])[0] - place.centre))
        frames.append(cut(frame.picture.pixels, part))
        missing.append(cut(frame.unknown, part, True))
        motion.append(
            warps.compose(
                warps.translation(-around.corner), warps.compose(warp, warps.translation(part.corner))
            )
        )
    return Burst(
        np.stack(frames),
        warps=np.stack(motion),
        missing=np.stack(missing),
        landmarks=None if place.eyes is None else with_nose(place.eyes) - around.corner,
        noise=noise,
        blur=blur,
        quantizer=reference.quantizer or None,
        white=np.iinfo(frames[0].dtype).max,
        output=_on_cut(grid, around.corner),
    )


def with_agreement(burst: Burst, tolerance: float) -> Burst:
    """Weigh each pixel by its agreement with the reference, as registration would have done."""
    if len(burst.frames) == 1:
        return burst
    everywhere = np.ones(burst.frame_shape, np.float32)
    return replace(burst, weights=agreement(burst, burst.filled(), everywhere, False, tolerance)[0])
