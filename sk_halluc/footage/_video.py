"""Enhance regions in every frame of a clip, holding only one window of frames at a time."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, repeat

import numpy as np
from scipy import ndimage
from sklearn.pipeline import Pipeline

from ..imaging import warps
from ..imaging.color import WHITE, cast_like, luminance
from ..imaging.interpolation import resampled, spline_enlarged
from ..imaging.warps import Grid
from ..registration import FrameRegistration
from ._boxes import Box
from ._brightness import brighten
from ._models import built_in_model, knows_no_camera, step_of
from ._paste import blend_in
from ._regions import Region
from ._sources import ClipFile, SourcePicture
from ._true_pixels import box_warp
from ._video_following import Follower, Place
from ._video_windows import spline_on_grid, window_burst, with_agreement
from ._video_writer import check_video_size

VIDEO_WINDOW = 5
_MEMORY = 0.7  # the most that the last result counts for in the next
_CHANGE = 6.0  # grey levels over an input pixel, past which a change is real and not flicker
_FRAMES_BACKWARDS = 32  # read at once


@dataclass(frozen=True)
class _Seen:
    """A frame, and each region's place in it."""

    frame: SourcePicture
    places: list[Place]


def enhanced_frames(
    source: ClipFile,
    span: range,
    regions: Sequence[Region],
    *,
    model: Pipeline | None = None,
    window: int | None = None,
    paste: bool = False,
    gain: float = 1.0,
    noise: float | None = None,
    blur: float | None = None,
) -> Iterator[tuple[float, np.ndarray]]:
    """Yield the time and the RGB pixels of each enhanced frame, for :func:`write_video`.

    Each frame is decoded once and registered once, to the one before it. Every window that holds it
    composes those warps.

    Parameters
    ----------
    source : ClipFile
    span : range
        The frames to enhance.
    regions : list of Region
        Results for single frames of ``span``, at one scale. They fix the boxes, which are then followed.
    model : fitted Pipeline, optional
    window : int, optional
        How many frames to fuse for each one. By default 5.
    paste : bool, default=False
        Whether to give whole frames with the regions blended in, and not the one region held steady.
    gain : float, default=1
        For brightening, as from ``Region.gain``.
    noise, blur : float, optional
        As in :class:`~sk_halluc.Burst`.
    """
    if len(regions) != 1 and not paste:
        raise ValueError(f"Without paste, a video shows one region; got {len(regions)}.")
    scale, white = regions[0].result.scale, regions[0].white
    check_video_size(*np.multiply(source.clip.shape if paste else regions[0].result.box.shape, scale))
    followers = [_follower_at_start(source, span, region) for region in regions]
    seen = (_Seen(frame, [follower.follow(frame) for follower in followers]) for frame in source.stream(span))
    model = model or built_in_model()
    tolerance = getattr(step_of(model, FrameRegistration), "tolerance", 0.0)
    if knows_no_camera(model):
        noise, blur = regions[0].result.noise, regions[0].result.blur
    latest: dict[int, tuple[np.ndarray, Grid]] = {}  # each region's last result
    for near, middle in _windows(seen, window or VIDEO_WINDOW):
        frame = near[middle].frame
        pixels = frame.picture.pixels
        image = spline_enlarged(pixels, scale, np.float32) if paste else None
        for i, (region, follower) in enumerate(zip(regions, followers, strict=True)):
            place = near[middle].places[i]
            box = place.box(follower.size).within(pixels.shape)
            grid = (
                Grid(box.scaled(scale).shape, box_warp(box, scale))
                if paste
                else _steadied(place, region.result.box, scale)
            )
            if not region.subject.shows_in(frame.number):
                image = image if paste else spline_on_grid(pixels, box, grid)
                continue
            if not place.repeated:
                burst = window_burst([(s.frame, s.places[i]) for s in near], middle, box, grid, noise, blur)
                estimate = model.predict([with_agreement(burst, tolerance)])[0].astype(np.float32)
                if place.to_previous is not None:
                    estimate = _calmed(estimate, grid, *latest[i], place, white / gain)
                latest[i] = estimate, grid
            if image is None:
                image = latest[i][0]
            else:
                blend_in(image, latest[i][0], box.scaled(scale))
        assert image is not None
        yield frame.time or 0.0, cast_like(image if gain == 1 else brighten(image, gain, white), pixels.dtype)


def _follower_at_start(source: ClipFile, span: range, region: Region) -> Follower:
    """A track says where its face starts. Anything else is followed back from its reference frame."""
    follower, reference = Follower(region), region.subject.reference
    if region.subject.track is None and reference > span.start:
        for stop in range(reference + 1, span.start, -_FRAMES_BACKWARDS):
            for frame in reversed(
                list(source.stream(range(max(stop - _FRAMES_BACKWARDS, span.start), stop)))
            ):
                follower.follow(frame)
        follower.turn_round()
    return follower


def _windows(items: Iterable[_Seen], size: int) -> Iterator[tuple[list[_Seen], int]]:
    """Yield, for each item, the at most ``size`` around it and its position among them."""
    after = size // 2
    recent: deque[_Seen | None] = deque(maxlen=size)
    for count, item in enumerate(chain(items, repeat(None, after))):
        recent.append(item)
        if count >= after:
            yield [seen for seen in recent if seen is not None], len(recent) - 1 - after


def _steadied(place: Place, home: Box, scale: int) -> Grid:
    """Return the grid on which the region has the position and size that ``home`` gave it."""
    large, factor = Box(0, 0, home.width, home.height).scaled(scale), scale / place.zoom
    shift = large.middle - factor * place.centre
    return Grid(large.shape, np.column_stack([factor * np.eye(2), shift]))


def _calmed(
    image: np.ndarray, grid: Grid, last: np.ndarray, last_grid: Grid, place: Place, white: float
) -> np.ndarray:
    """Blend in the last result, moved into place, wherever the scene itself has not changed.

    The detail that a model adds differs a little from frame to frame, which would show as flicker. This
    recursive filter removes it, and carries forward what earlier frames showed.
    """
    assert place.to_previous is not None
    # The shift and zoom alone are far quicker to apply. A turn then counts as a change.
    zoom = warps.magnification(place.to_previous)
    shift = warps.apply(place.to_previous, place.centre[None])[0] - zoom * place.centre
    back = warps.compose(np.column_stack([zoom * np.eye(2), shift]), warps.invert(grid.warp))
    onward = warps.invert(warps.compose(last_grid.warp, back))
    difference = np.moveaxis(resampled(np.moveaxis(last, -1, 0), onward, grid.shape), 0, -1) - image
    pixel = warps.magnification(grid.warp)
    change = ndimage.gaussian_filter(luminance(difference), pixel / 2) * (WHITE / white)
    share = _MEMORY / (1 + ndimage.uniform_filter(change**2, round(2 * pixel) | 1) / _CHANGE**2)
    return image + share[..., None] * difference
