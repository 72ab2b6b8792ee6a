"""Read chosen frames of a local video file, by seeking. Importing this module loads PyAV."""

import heapq
import itertools
import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np

from ._timeline import MAX_CLIP_FRAMES, MAX_REORDERING, frame_timestamps, open_clip, stored_packets
from ._video_pixels import display_matrix, display_size, quantizer, to_rgb, upright
from .images import check_read_size

__all__ = ["MAX_CLIP_FRAMES", "Clip", "Frame"]

_SEEK_COST = 32  # In decoded frames: across a shorter gap, decoding on is cheaper.

_Stamped = Iterator[tuple[int, av.VideoFrame]]
# A frame's index, the frame among its neighbours in time, and its position among them.
_Decoded = tuple[int, list[av.VideoFrame], int]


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
        How coarsely it was compressed, for :func:`~sk_halluc.enhance`. H.264, MPEG-2 and MPEG-4 state
        it. HEVC, AV1, VP8, VP9, VC-1 and Theora get a usual value, and other codecs 0.
    """

    index: int
    time: float
    pixels: np.ndarray
    quantizer: float


class Clip:
    """A video file, read as a player shows it: upright, deinterlaced and with square pixels.

    No file stays open between calls. Frames are grey if none of those read together has any colour.

    Parameters
    ----------
    path : path-like
        A local file of at most `MAX_CLIP_FRAMES` frames. It is never taken for a URL or a playlist.

    Attributes
    ----------
    path : Path
    n_frames : int
    rate : float
        Mean frames a second.
    duration : float
        In seconds.
    shape : (int, int)
        Height and width of the frames that are returned.

    Raises
    ------
    ValueError
        If the file is not a video, or is truncated, damaged or too long.

    Notes
    -----
    A long clip that starts and ends at one steady rate, and does not state its frame count (MKV, MTS), is
    numbered by the clock: frames dropped from its middle leave gaps in the indices. Of frames with
    the same timestamp, the first is read.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self._stamps = frame_timestamps(self.path)
        self.n_frames = len(self._stamps)
        with open_clip(self.path) as (container, stream):
            check_read_size(self.path, 1, stream.cctx.height, stream.cctx.width)
            first = next(container.decode(stream), None)
            if first is None:
                raise ValueError(f"{path} is truncated or damaged: no frame can be decoded.")
            self._codec = stream.cctx.codec.canonical_name
            self._times = (self._stamps - self._stamps[0]) * float(stream.time_base or 1)
            self._size = display_size(first, stream.sample_aspect_ratio)
            span = float(self._times[-1])
            self.rate = (self.n_frames - 1) / span if span else float(stream.guessed_rate or 1)
        self.duration = self.n_frames / self.rate
        self._matrix = display_matrix(first)
        self._deep = first.format.components[0].bits > 8
        self.shape = upright(np.broadcast_to(0, self._size[::-1]), self._matrix).shape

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
        indices = range(*np.searchsorted(self._times, [start - 6e-4, stop - 6e-4]))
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
        """
        stop = self._checked_stop(start, stop)
        check_read_size(self.path, stop - start, *self.shape)
        decoded = itertools.takewhile(lambda item: item[0] < stop, self._decode_from(start))
        return self._finish((item for item in decoded if item[0] >= start), start, stop)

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
            In order, and equal to those that `read` gives for the same indices.
        """
        if count < 1:
            raise ValueError(f"count must be at least 1; got {count}.")
        stop = self._checked_stop(start, stop)
        count = min(count, stop - start)
        check_read_size(self.path, count, *self.shape)
        edges = [start + (stop - start) * part // count for part in range(count + 1)]
        return self._finish(self._one_from_each(edges), start, stop)

    def _checked_stop(self, start: int, stop: int | None) -> int:
        end = self.n_frames if stop is None else min(stop, self.n_frames)
        if not 0 <= start < end:
            asked = f"{start}:{'' if stop is None else stop}"
            raise ValueError(
                f"{self.path} has frames 0 to {self.n_frames - 1}; cannot read the range {asked}."
            )
        return end

    def _finish(self, decoded: Iterable[_Decoded], start: int, stop: int) -> list[Frame]:
        pixels, steps = {}, {}
        for index, frames, position in decoded:
            if frames[position].is_corrupt:
                raise ValueError(f"{self.path} is truncated or damaged at frame {index}.")
            pixels[index] = upright(to_rgb(frames, position, self._size, self._deep), self._matrix)
            steps[index] = quantizer(frames[position], self._codec)
        if not pixels:
            raise ValueError(f"{self.path} is damaged: no frame from {start} to {stop - 1} can be decoded.")
        if all((rgb[..., 0] == rgb[..., channel]).all() for rgb in pixels.values() for channel in (1, 2)):
            pixels = {index: rgb[..., 0].copy() for index, rgb in pixels.items()}
        return [Frame(i, float(self._times[i]), pixels[i], steps[i]) for i in pixels]

    def _one_from_each(self, edges: list[int]) -> Iterator[_Decoded]:
        decoded: Iterator[_Decoded] = iter(())
        index = -_SEEK_COST - 1
        for begin, end in itertools.pairwise(edges):
            inset = (end - begin) // 4  # Keeps the frames of adjacent parts apart.
            low, high = begin + inset, end - inset
            if low - index > _SEEK_COST:
                ahead = self._decode_from(high - 1)
                landed = next(ahead, None)
                if landed and landed[0] > index:
                    decoded = itertools.chain([landed], ahead)
            item = next((item for item in decoded if item[0] >= low), None)
            if item is None or item[0] >= edges[-1]:
                return
            index = item[0]
            yield item

    def _decode_from(self, target: int) -> Iterator[_Decoded]:
        """Decode to the end, from as late as possible without missing frame `target`."""
        margin = 0
        while True:
            aim = max(target - margin, 0)
            decoded = _with_neighbours(self._decode_after_seek(aim), from_start=aim == 0)
            first = next(decoded, None)
            if aim == 0 or (first and first[0] <= target):
                return itertools.chain([first] if first else [], decoded)
            margin = 4 * margin + 4  # Some containers seek by decoding time, or past the key frame.

    def _decode_after_seek(self, aim: int) -> Iterator[tuple[int, av.VideoFrame]]:
        with open_clip(self.path) as (container, stream):
            stream.cctx.options = {"export_side_data": "venc_params"}
            if aim:
                container.seek(int(self._stamps[aim]), stream=stream)
            stored = (packet for packet in stored_packets(container, stream) if packet.size)
            packets = itertools.dropwhile(lambda packet: not packet.is_keyframe, stored)
            frames = (frame for packet in itertools.chain(packets, [None]) for frame in stream.decode(packet))
            stamped: _Stamped = ((frame.pts, frame) for frame in frames if frame.pts is not None)
            if container.format.name in ("avi", "asf", "mpeg") and stream.cctx.has_b_frames:
                # The frames dropped for want of earlier ones leave the key frame's own time unknown.
                stamped = itertools.islice(_restamp(stamped), 1 if aim else 0, None)
            latest = -1
            for stamp, frame in stamped:
                index = self._index_at(stamp)
                if index < latest - MAX_REORDERING:
                    raise ValueError(f"{self.path} is damaged: its clock jumps back after frame {latest}.")
                if index > latest:
                    latest = index
                    yield index, frame

    def _index_at(self, stamp: int) -> int:
        after = min(int(np.searchsorted(self._stamps, stamp)), self.n_frames - 1)
        return min(max(after - 1, 0), after, key=lambda index: abs(self._stamps[index] - stamp))


def _restamp(stamped: _Stamped) -> _Stamped:
    """Hand out timestamps in rising order, for containers that do not record the order of display."""
    frames, ahead = itertools.tee(stamped)
    stamps = sorted(stamp for stamp, _ in itertools.islice(ahead, MAX_REORDERING))
    for _, frame in frames:
        if following := next(ahead, None):
            heapq.heappush(stamps, following[0])
        yield heapq.heappop(stamps), frame


def _with_neighbours(frames: Iterator[tuple[int, av.VideoFrame]], from_start: bool) -> Iterator[_Decoded]:
    before: list[av.VideoFrame] = []
    for current, following in itertools.pairwise(itertools.chain(frames, [None])):
        assert current is not None
        index, frame = current
        if before or from_start or not frame.interlaced_frame:
            yield index, [*before, frame, *(following[1:] if following else [])], len(before)
        before = [frame]
