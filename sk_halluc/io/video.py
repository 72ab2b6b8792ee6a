"""Read chosen frames of a local video file. Importing this module loads PyAV."""

import itertools
import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import av
import numpy as np

from ._container import open_clip, stored_packets
from ._decoding import MAX_CLIP_FRAMES, Decoder, is_damaged
from ._timeline import Timeline
from ._video_pixels import Display, quantizer
from .images import check_read_size, picture_kind

__all__ = ["MAX_CLIP_FRAMES", "Clip", "DecodedFrame", "Frame", "is_clip"]

_SEEK_COST = 32  # In decoded frames: across a shorter gap, decoding on is cheaper.
_USUAL_SUFFIXES = frozenset(
    ".264 .265 .3gp .asf .avi .dav .dv .flv .h264 .h265 .hevc .m2ts .m2v .m4v .mkv .mov .mp4 .mpeg .mpg "  # noqa: SIM905
    ".mts .mxf .ogv .ts .vob .webm .wmv .y4m".split()
)


def is_clip(path: str | os.PathLike[str]) -> bool:
    """Tell by its content whether a file is a video or an animation, for `Clip` to read.

    Parameters
    ----------
    path : path-like
        A local file.

    Returns
    -------
    is_clip : bool
        False for a still picture. A file that cannot be opened counts if it has a video's suffix, so that
        `Clip` gets to name its fault.
    """
    path = Path(path)
    kind = picture_kind(path)
    if kind in ("still", "animation"):
        return kind == "animation"
    try:
        with open_clip(path) as (container, stream):
            if kind != "jpeg":
                return True
            # Motion JPEG is one JPEG after another, all of a size. A photo may be followed by its preview.
            packets = itertools.islice(stored_packets(container, stream), 3)
            sizes = [(frame.width, frame.height) for packet in packets for frame in packet.decode()]
            return len(sizes) == 3 and len(set(sizes)) == 1
    except ValueError:
        return kind is None and path.suffix.lower() in _USUAL_SUFFIXES


@dataclass(frozen=True, eq=False)
class Frame:
    """One frame of a clip.

    Attributes
    ----------
    index : int
        Its number in the clip, from 0.
    time : float
        Seconds since the first frame.
    pixels : ndarray of shape (h, w) or (h, w, 3)
        uint8, or uint16 if the clip has more than 8 bits a channel.
    quantizer : float
        The step, in 8-bit grey levels, to which the encoder rounded its coefficients, for
        :func:`~sk_halluc.enhance`. H.264, VP9, MPEG-1, MPEG-2 and MPEG-4 state it; for other codecs it is 0.
    damaged : bool
        Whether the decoder had to make up part of it.
    """

    index: int
    time: float
    pixels: np.ndarray
    quantizer: float
    damaged: bool = False


class DecodedFrame:
    """A frame from `Clip.scan`, not yet converted to an array.

    Attributes
    ----------
    index : int
    time : float
        As in `Frame`.
    """

    def __init__(
        self, index: int, time: float, frames: list[av.VideoFrame], position: int, display: Display
    ) -> None:
        self.index, self.time = index, time
        self._frames, self._position, self._display = frames, position, display

    def preview(self, size: int = 160) -> np.ndarray:
        """Return a small grey picture, for much less than `convert` costs.

        Parameters
        ----------
        size : int, default=160
            The most pixels along the longer side.

        Returns
        -------
        preview : ndarray of shape (h, w)
            Upright uint8 luma, averaged over areas. It is not deinterlaced or tone-mapped.
        """
        return self._display.preview(self._frames[self._position], size)

    def convert(self) -> Frame:
        """Return the whole `Frame`, in RGB."""
        frame, pixels = self._frames[self._position], self._display.rgb(self._frames, self._position)
        return Frame(self.index, self.time, pixels, quantizer(frame), is_damaged(frame))


class Clip:
    """A video file, read as a player shows it: cropped, upright, deinterlaced, in square pixels and sRGB.

    Frame *n* is the *n*-th that a plain decode gives, whatever the timestamps say. Opening a clip reads the
    file once, but decodes little of it. No file stays open between calls. See :doc:`/files`.

    Parameters
    ----------
    path : path-like
        A local file of at most `MAX_CLIP_FRAMES` frames that FFmpeg decodes, whatever its suffix. It is never
        taken for a URL or a playlist.
    aspect : float, default=None
        A stored pixel's width over its height, from 1/8 to 8, in place of what the file states: 2 for a
        recording at half width.

    Attributes
    ----------
    path : Path
    n_frames : int
    rate : float
        Mean frames a second.
    duration : float
        In seconds.
    times : ndarray of shape (n_frames,)
        Seconds from the first frame to each; they rise strictly.
    shape : (int, int)
        Height and width of the frames that are returned.

    Raises
    ------
    ValueError
        If the file is not a video, or is truncated, damaged or too long.
    """

    def __init__(self, path: str | os.PathLike[str], aspect: float | None = None) -> None:
        if aspect is not None and not 1 / 8 <= aspect <= 8:
            raise ValueError(f"aspect, a pixel's width over its height, must be from 1/8 to 8; got {aspect}.")
        self.path = Path(path)
        with open_clip(self.path) as (_, stream):
            check_read_size(self.path, 1, stream.cctx.height, stream.cctx.width)
            self._timeline = Timeline(self.path, stream)
            with Decoder(self.path, self._timeline.packets) as decoder:
                self._display = Display(stream, next(decoder.frames(0)), aspect and float(aspect))
            self.times = self._timeline.times
            self.n_frames, span = len(self.times), float(self.times[-1])
            self.rate = (self.n_frames - 1) / span if span else float(stream.guessed_rate or 1)
        self.duration = self.n_frames / self.rate
        self.shape = self._display.shape
        check_read_size(self.path, 1, *self.shape)

    def frames_between(self, start: float = 0.0, stop: float = math.inf) -> range:
        """Find the frames that appear from `start` up to, but not including, `stop`.

        Parameters
        ----------
        start, stop : float
            Seconds since the first frame.

        Returns
        -------
        indices : range
            Never empty. Pass its ``start`` and ``stop`` to `read` or `sample`.
        """
        # Containers round times to a millisecond.
        indices = range(*np.searchsorted(self.times, [start - 6e-4, stop - 6e-4]))
        if not (indices and 0 <= start < stop):
            raise ValueError(
                f"{self.path} lasts {self.duration:g} s: no frames from {start:g} to {stop:g} s."
            )
        return indices

    def read(self, start: int = 0, stop: int | None = None) -> list[Frame]:
        """Read consecutive frames, decoding from the key frame before them.

        Parameters
        ----------
        start, stop : int
            The first index and the one after the last, which may lie past the end. The frames may hold
            a billion pixels together: 482 frames of 1920×1080.

        Returns
        -------
        frames : list of Frame
            Grey if none of them has any colour. A damaged frame raises `ValueError`.
        """
        stop = self._checked_stop(start, stop)
        check_read_size(self.path, stop - start, *self.shape)
        frames = list(self.frames(start, stop))
        if damaged := [frame.index for frame in frames if frame.damaged]:
            raise ValueError(f"{self.path} is damaged at frame {damaged[0]}. Choose other frames.")
        return _grey_if_colourless(frames)

    def sample(self, count: int, start: int = 0, stop: int | None = None) -> list[Frame]:
        """Read one frame from each of `count` equal parts of a range, a key frame where that is cheaper.

        Parameters
        ----------
        count : int
            The most frames to return.
        start, stop : int
            As in `read`.

        Returns
        -------
        frames : list of Frame
            In order, and equal to those that `read` gives for the same indices. Damaged ones are left out.
        """
        if count < 1:
            raise ValueError(f"count must be at least 1; got {count}.")
        stop = self._checked_stop(start, stop)
        count = min(count, stop - start)
        check_read_size(self.path, count, *self.shape)
        edges = [start + (stop - start) * part // count for part in range(count + 1)]
        indices = []
        for begin, end in itertools.pairwise(edges):
            inset = (end - begin) // 4  # Keeps the frames of adjacent parts apart.
            key = int(self._timeline.key_frames[self._timeline.key_before(end - inset - 1)])
            indices.append(max(key, begin + inset))
        frames = (decoded.convert() for decoded in self._decode(indices))
        if not (sound := [frame for frame in frames if not frame.damaged]):
            raise ValueError(f"{self.path} is damaged at frame {indices[0]}. Choose other frames.")
        return _grey_if_colourless(sound)

    def frames(self, start: int = 0, stop: int | None = None, step: int = 1) -> Iterator[Frame]:
        """Iterate over any number of frames, holding few at a time.

        Parameters
        ----------
        start, stop : int
            As in `read`.
        step : int, default=1
            The distance between the frames. Those between are not converted.

        Returns
        -------
        frames : iterator of Frame
            Always in RGB, and with the damaged ones.
        """
        return (decoded.convert() for decoded in self.scan(start, stop, step))

    def scan(self, start: int = 0, stop: int | None = None, step: int = 1) -> Iterator[DecodedFrame]:
        """Iterate as `frames` does, leaving it to the caller which frames to preview or convert.

        Parameters
        ----------
        start, stop, step : int
            As in `frames`.

        Returns
        -------
        frames : iterator of DecodedFrame
            Each stays valid for as long as it is kept.
        """
        if step < 1:
            raise ValueError(f"step must be at least 1; got {step}.")
        return self._decode(range(start, self._checked_stop(start, stop), step))

    def _checked_stop(self, start: int, stop: int | None) -> int:
        end = self.n_frames if stop is None else min(stop, self.n_frames)
        if not 0 <= start < end:
            asked = f"{start}:{'' if stop is None else stop}"
            raise ValueError(
                f"{self.path} has frames 0 to {self.n_frames - 1}; cannot read the range {asked}."
            )
        return end

    def _decode(self, indices: Iterable[int]) -> Iterator[DecodedFrame]:
        """Yield the frames at rising indices, jumping to a key frame wherever that is quicker."""
        timeline, reached = self._timeline, -_SEEK_COST - 1
        with Decoder(self.path, timeline.packets) as decoder:
            for index in indices:
                aim = max(index - self._display.interlaced, 0)  # Deinterlacing needs the frame before.
                if timeline.key_frames[timeline.key_before(aim)] > reached + _SEEK_COST:
                    decoded = self._with_neighbours(timeline.frames_from(decoder, aim))
                frame = next((frame for frame in decoded if frame.index == index), None)
                if frame is None:
                    raise ValueError(f"{self.path} is damaged: frame {index} cannot be decoded.")
                reached = index
                yield frame

    def _with_neighbours(self, frames: Iterator[tuple[int, av.VideoFrame]]) -> Iterator[DecodedFrame]:
        before: list[av.VideoFrame] = []
        for current, following in itertools.pairwise(itertools.chain(frames, [None])):
            if current is None or current[0] >= self.n_frames:
                return
            index, frame = current
            near = [*before, frame, *(following[1:] if following else [])]
            yield DecodedFrame(index, float(self.times[index]), near, len(before), self._display)
            before = [frame]


def _grey_if_colourless(frames: list[Frame]) -> list[Frame]:
    if all((frame.pixels[..., 0] == frame.pixels[..., other]).all() for frame in frames for other in (1, 2)):
        return [replace(frame, pixels=frame.pixels[..., 0].copy()) for frame in frames]
    return frames
