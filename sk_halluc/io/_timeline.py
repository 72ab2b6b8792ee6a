"""Open a clip and find when each frame is shown, without decoding any."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

MAX_CLIP_FRAMES = 20_000_000
MAX_REORDERING = 17  # How far from its place in time a codec may store a frame.

# Self-contained formats only: playlists and scripts could name other files or hosts.
_OPEN_OPTIONS = {
    "format_whitelist": "mov,matroska,avi,mpegts,mpeg,mpegvideo,asf,flv,ogg,mxf,dv,gif,yuv4mpegpipe",
    "protocol_whitelist": "file",
}
_HEAD_FRAMES = 300
_END_TOLERANCE = 0.25  # Seconds by which the packets of a whole file may end before its stated duration.


@contextmanager
def open_clip(path: Path) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    """Yield the container and its video stream; FFmpeg's errors become ones that name the file."""
    with open(path, "rb"):  # A missing or forbidden file gets the usual error.
        pass
    try:
        with av.open(path, container_options=_OPEN_OPTIONS) as container:
            stream = container.streams.best("video")
            if not isinstance(stream, av.VideoStream) or stream.cctx is None:
                raise ValueError(f"{path} holds no video that can be decoded.")
            yield container, stream
    except av.FFmpegError as error:
        raise ValueError(
            f"{path} is truncated, damaged or not a video in a container such as MP4, MOV, MKV, AVI or MTS "
            f"({error.strerror})."
        ) from error


def stored_packets(container: InputContainer, *streams: av.VideoStream) -> Iterator[av.Packet]:
    """Yield packets up to PyAV's empty end markers, which fail for a stream that appears mid-file."""
    return itertools.takewhile(
        lambda packet: packet.size or packet.dts is not None, container.demux(*streams)
    )


def frame_timestamps(path: Path) -> np.ndarray:
    """Return the rising timestamps of all frames, in the stream's time base.

    A long clip at a steady rate is only read at its two ends. Any other has its packets listed.
    """
    with open_clip(path) as (container, stream):
        packets = _timestamps(path, container, stream)
        stamps = list(itertools.islice(packets, _HEAD_FRAMES))
        if len(stamps) == _HEAD_FRAMES:
            # Frames are stored out of order, so the last ones read may have gaps between them.
            steady = _steady_timestamps(path, np.sort(stamps)[:-MAX_REORDERING])
            if steady is not None:
                return steady
            stamps.extend(itertools.islice(packets, MAX_CLIP_FRAMES))
    _check_count(path, len(stamps))
    return np.unique(stamps)


def _check_count(path: Path, count: int) -> None:
    if count == 0:
        raise ValueError(f"{path} is truncated or holds no frames.")
    if count > MAX_CLIP_FRAMES:
        raise ValueError(f"{path} has {count:,} frames; the limit is {MAX_CLIP_FRAMES:,}. Cut it first.")


def _timestamps(path: Path, container: InputContainer, stream: av.VideoStream) -> Iterator[int]:
    """Yield the frames' timestamps from the current position on, then check that the file is whole."""
    end, cut_short = 0.0, False
    for packet in stored_packets(container):
        stamp = packet.dts if packet.pts is None else packet.pts
        if stamp is None:
            continue
        end = max(end, float((stamp + (packet.duration or 0)) * packet.time_base))
        cut_short = packet.is_corrupt
        if packet.stream_index == stream.index and not packet.is_discard:
            yield stamp
    stated = (container.duration or 0) / av.time_base
    if cut_short or end < stated - _END_TOLERANCE - 2 / (stream.guessed_rate or 1):
        raise ValueError(f"{path} is truncated: it breaks off before its end.")


def _steady_timestamps(path: Path, head: np.ndarray) -> np.ndarray | None:
    with open_clip(path) as (container, stream):
        if not (container.duration and stream.guessed_rate and stream.time_base):
            return None
        step = float(1 / (stream.guessed_rate * stream.time_base))
        if not _is_steady((head - head[0]) / step):
            return None
        length = stream.duration or container.duration / av.time_base / stream.time_base
        container.seek(int(head[0] + length - 64 * step), stream=stream)
        tail = (np.sort(list(_timestamps(path, container, stream)))[-MAX_REORDERING:] - head[0]) / step
        if not _is_steady(tail):
            return None
        count = round(tail[-1]) + 1
        if stream.frames not in (0, count):
            return None
    _check_count(path, count)
    return np.rint(head[0] + step * np.arange(count)).astype(np.int64)


def _is_steady(positions: np.ndarray) -> bool:
    """Whether the positions are consecutive whole numbers, but for the rounding of timestamps."""
    return len(positions) > 0 and np.allclose(
        positions, round(positions[0]) + np.arange(len(positions)), rtol=0, atol=0.25
    )
