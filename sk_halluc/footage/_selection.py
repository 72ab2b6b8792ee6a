"""Choose the frames to fuse around a reference."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import ndimage

from ..imaging.color import luminance
from ._boxes import Box
from ._frames import MAX_FRAMES
from ._sources import Source, SourcePicture

DEFAULT_WINDOW = 9
"""How many distinct frames are fused if they are clean."""

_MOST_FUSED, _MOST_READ = 25, 75
_MOST_READ_PIXELS, _MOST_FUSED_PIXELS = 120_000_000, 1_000_000  # These bound a widened window's cost.
# As shares of the subject's contrast, which is the standard deviation of its brightness:
_CLEAN_NOISE = 0.08  # the most noise for which the default window is enough
_REPEAT_CHANGE = 0.005  # the most RMS change in a repeat; rounding alone gives distinct frames more
_MEASURED_SIDE = 256  # Of a larger box, only a grid of pixels is measured.


@dataclass(frozen=True)
class Shot:
    """The frames around a reference: it comes first, and then the others by nearness.

    ``repeats`` maps the number of each frame that only repeats another to the number of that one.
    """

    frames: list[SourcePicture]
    repeats: dict[int, int]

    @property
    def reference(self) -> SourcePicture:
        """The frame whose pose the result shows."""
        return self.frames[0]

    @property
    def fused(self) -> list[SourcePicture]:
        """The frames that are not repeats."""
        return [frame for frame in self.frames if frame.number not in self.repeats]


def window_around(reference: int, size: int, span: range) -> range:
    """Return ``size`` frame numbers around the reference, moved or cut short to lie in ``span``.

    >>> window_around(5, 3, range(9)), window_around(1, 5, range(9)), window_around(1, 5, range(3))
    (range(4, 7), range(0, 5), range(0, 3))
    """
    start = max(min(reference - (size - 1) // 2, span.stop - size), span.start)
    return range(start, min(start + size, span.stop))


def read_shot(
    source: Source, span: range, reference: int, boxes: Sequence[Box], window: int | None = None
) -> Shot:
    """Read the frames to fuse.

    Parameters
    ----------
    source : PictureFiles or ClipFile
    span : range
        The frames that may be used.
    reference : int
    boxes : list of Box
        The subjects in the reference. Noise and repeats are judged there.
    window : int, optional
        How many frames to read. By default 9, or as many more as make up for repeats and noise.
    """
    if window is not None and window > MAX_FRAMES:
        raise ValueError(f"{window:,} frames are past the limit of {MAX_FRAMES}.")
    frames = source.read(window_around(reference, window or DEFAULT_WINDOW, span))
    shot = _arranged(frames, reference, boxes)
    if window is not None:
        return shot
    frame_pixels = math.prod(shot.reference.picture.pixels.shape[:2])
    most_read = min(len(span), _MOST_READ, _MOST_READ_PIXELS // frame_pixels)
    while len(shot.fused) < (wanted := _frames_wanted(shot, boxes)) and len(frames) < most_read:
        size = min(math.ceil(len(frames) * wanted / len(shot.fused)), most_read)
        try:
            frames = source.read(window_around(reference, size, span))
        except ValueError, OSError:
            break  # Nobody asked for these frames, so a bad one among them is no reason to fail.
        shot = _arranged(frames, reference, boxes)
    farthest = shot.frames.index(shot.fused[:wanted][-1])
    return Shot(shot.frames[: max(farthest + 1, DEFAULT_WINDOW)], shot.repeats)


def _patch(frame: SourcePicture, box: Box) -> np.ndarray:
    """Return the brightness in a box, in the frame's own units."""
    down, across = (math.ceil(length / _MEASURED_SIDE) for length in box.shape)
    pixels = frame.picture.pixels[box.pixels][::down, ::across]
    return luminance(pixels) if pixels.ndim == 3 else pixels.astype(np.float32)


def _arranged(frames: list[SourcePicture], reference: int, boxes: Sequence[Box]) -> Shot:
    """Order consecutive frames by nearness, and mark each that repeats the last new one on its side."""

    def is_repeat(frame: SourcePicture, original: SourcePicture) -> bool:
        pairs = ((_patch(frame, box), _patch(original, box)) for box in boxes)
        return all(np.sqrt(np.mean((a - b) ** 2)) <= _REPEAT_CHANGE * b.std() for a, b in pairs)

    middle, repeats = reference - frames[0].number, {}
    for side in (frames[middle::-1], frames[middle:]):
        original = side[0]
        for frame in side[1:]:
            if is_repeat(frame, original):
                repeats[frame.number] = original.number
            else:
                original = frame
    return Shot(sorted(frames, key=lambda frame: abs(frame.number - reference)), repeats)


def _frames_wanted(shot: Shot, boxes: Sequence[Box]) -> int:
    """Noise falls as the root of the number of frames, so that number grows as the square of the noise."""
    frames, ratio = sorted(shot.fused, key=lambda frame: frame.number), 0.0
    if len(frames) > 1:
        for box in boxes:
            patches = [_patch(frame, box) for frame in frames]
            ratio = max(ratio, temporal_noise(patches) / (float(patches[0].std()) + 1e-6))
    most = min(_MOST_FUSED, _MOST_FUSED_PIXELS // max(box.width * box.height for box in boxes))
    return max(min(round(DEFAULT_WINDOW * (ratio / _CLEAN_NOISE) ** 2), most), DEFAULT_WINDOW)


def temporal_noise(frames: Sequence[np.ndarray]) -> float:
    """Return the standard deviation of the noise, from differences between consecutive grey frames.

    Motion changes a pixel in proportion to the detail there, so only the flattest quarter of each pair
    counts. Flatness is judged in the pair's sum, whose noise is independent of that in their difference.
    """
    estimates = []
    for first, second in pairwise(frames):
        detail = ndimage.morphological_gradient(first + second, 3)
        change = (first - second)[detail <= np.quantile(detail, 0.25)]
        # For Gaussian noise, the mean absolute difference of two frames is 2σ / √π.
        estimates.append(abs(change - np.median(change)).mean() * math.sqrt(math.pi) / 2)
    return float(np.median(estimates))
