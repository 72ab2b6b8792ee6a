"""Encode frames with given times into a file that appears only once it is whole."""

import os
from collections.abc import Iterable
from fractions import Fraction
from itertools import chain
from pathlib import Path

import numpy as np

from ..io.atomic import atomic_write

VIDEO_FORMATS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska"}
_MOST_PIXELS, _LONGEST_SIDE = 8192 * 4352, 16_384  # those of H.264's highest level
_TICK = Fraction(1, 360_000)  # Every common frame rate, 24000/1001 included, is a whole number of these.
# A short look-ahead keeps few frames in memory.
_X264 = {"crf": "14", "preset": "veryfast", "rc-lookahead": "4"}
_BT709, _LIMITED_RANGE = 1, 1


def check_video_size(height: int, width: int) -> None:
    """Refuse frames that H.264 cannot hold."""
    if height * width > _MOST_PIXELS or max(height, width) > _LONGEST_SIDE:
        raise ValueError(
            f"Frames of {width}×{height} are over the limit of {_MOST_PIXELS:,} pixels for a video. "
            "Choose a smaller scale."
        )


def write_video(
    path: str | os.PathLike[str],
    frames: Iterable[tuple[float, np.ndarray]],
    rate: float,
    *,
    overwrite: bool = False,
) -> int:
    """Write H.264 from (seconds, RGB pixels) pairs, and return the number of frames.

    The first frame is shown at time 0, and the last for ``1 / rate`` seconds. Frames of 16 bits are written
    with 10. An odd height or width gets one more row or column, which players need.
    """
    import av

    frames = iter(frames)
    start, first = next(frames)
    deep, padding = first.dtype == np.uint16, [(0, len(first) % 2), (0, first.shape[1] % 2), (0, 0)]
    with (
        atomic_write(path, overwrite=overwrite) as file,
        av.open(file, "w", format=VIDEO_FORMATS[Path(path).suffix.lower()]) as container,
    ):
        stream = container.add_stream(
            "libx264", Fraction(rate).limit_denominator(1001), _X264, time_base=_TICK
        )
        codec = stream.cctx
        codec.height, codec.width = np.pad(first, padding).shape[:2]
        codec.pix_fmt = "yuv420p10le" if deep else "yuv420p"
        codec.colorspace = codec.color_primaries = codec.color_trc = _BT709
        codec.color_range = _LIMITED_RANGE

        def store(packets: list[av.Packet]) -> None:
            for packet in packets:
                packet.duration = round(1 / (rate * _TICK))  # Only the last frame's is used.
                container.mux(packet)

        count = 0
        for time, pixels in chain([(start, first)], frames):
            frame = av.VideoFrame.from_ndarray(
                np.pad(pixels, padding, "edge"), "rgb48le" if deep else "rgb24"
            )
            frame = frame.reformat(
                format=codec.pix_fmt, dst_colorspace="ITU709", dst_color_range="MPEG", interpolation="BICUBIC"
            )
            frame.pts, frame.time_base = round((time - start) / _TICK), _TICK
            store(stream.encode(frame))
            count += 1
        store(stream.encode())
    return count
