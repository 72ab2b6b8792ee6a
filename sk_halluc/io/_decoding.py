"""List a clip's packets, and decode from any of them.

Timestamps may be missing, repeated or out of order, so a packet is known by its number in the file alone.
"""

import itertools
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import av
import numpy as np

from ._container import open_clip, stored_packets
from ._truncation import breaks_off

MAX_CLIP_FRAMES = 20_000_000

_PACKET = np.dtype(
    [
        ("pts", "f8"),
        ("dts", "f8"),
        ("pos", "i8"),
        ("size", "i4"),
        ("key", "?"),
        ("hidden", "?"),
        ("corrupt", "?"),
    ]
)
# Their decoders state a frame's quantiser only when a later frame pushes it out.
_MPEG_CODECS = ("mpeg1video", "mpeg2video", "mpeg4")


def truncated(path: Path) -> ValueError:
    return ValueError(f"{path} is truncated: it breaks off before its end.")


def list_packets(path: Path) -> np.ndarray:
    """Return a record for each video packet, with NaN or -1 for what it does not state. Decodes nothing."""
    end_time, cut_short = 0.0, False

    def records() -> Iterator[tuple]:
        nonlocal end_time, cut_short
        for packet in stored_packets(container):
            pts, dts, cut_short = packet.pts, packet.dts, packet.is_corrupt
            clock = clocks.setdefault(packet.stream_index, float(packet.time_base or 0))
            end_time = max(end_time, ((pts or dts or 0) + (packet.duration or 0)) * clock)
            if packet.stream_index == stream.index:
                position = -1 if packet.pos is None else packet.pos
                yield pts, dts, position, packet.size, packet.is_keyframe, packet.is_discard, cut_short

    with open_clip(path) as (container, stream):
        clocks: dict[int, float] = {}
        _check_count(path, len(stream.index_entries))
        packets = np.fromiter(itertools.islice(records(), MAX_CLIP_FRAMES + 1), _PACKET)
        _check_count(path, len(packets))
        if not len(packets):
            raise ValueError(f"{path} is truncated or holds no frames.")
        end_time += 2 / float(stream.guessed_rate or 1)  # The last frames may not state their duration.
        if cut_short or breaks_off(path, container, end_time, packets["pos"][-1] + packets["size"][-1]):
            raise truncated(path)
    return packets


def _check_count(path: Path, count: int) -> None:
    if count > MAX_CLIP_FRAMES:
        raise ValueError(f"{path} has more than the limit of {MAX_CLIP_FRAMES:,} frames. Cut it first.")


def packet_number(frame: av.VideoFrame) -> int:
    """Return the packet that a frame from `Decoder.frames` came from."""
    return frame.opaque if isinstance(frame.opaque, int) else 0


def is_damaged(frame: av.VideoFrame) -> bool:
    return frame.is_corrupt or bool(frame.decode_error_flags)


class Decoder(ExitStack):
    """A context in which one stretch of a clip after another is decoded."""

    def __init__(self, path: Path, packets: np.ndarray) -> None:
        super().__init__()
        self._path, self._packets = path, packets
        self._next: int | None = None  # The packet that `_stored` gives next.
        self._rejected: set[int] = set()  # Like a player, decoding goes on without these packets.

    def frames(self, start: int, stop: int | None = None, padding: bytes = b"") -> Iterator[av.VideoFrame]:
        """Yield the frames of a range of packets in display order."""
        self._go_to(start)
        codec, key = self._stream.cctx, None
        for number, packet in zip(range(start, stop or len(self._packets)), self._stored, strict=False):
            if padding and number == len(self._packets) - 1:
                packet = av.Packet(bytes(packet) + padding)
            packet.opaque, self._next = number, number + 1
            key = packet if packet.is_keyframe else key
            try:
                yield from codec.decode(packet)
            except av.FFmpegError:
                self._rejected.add(number)
        # A key frame once more, itself unwanted, pushes the last frame out.
        last = [av.Packet(bytes(key))] if key and codec.name in _MPEG_CODECS and codec.has_b_frames else []
        for extra in [*last, None]:
            try:
                yield from (frame for frame in codec.decode(extra) if not last or frame.opaque is not None)
            except av.FFmpegError:
                self._rejected.add(number)

    def ends_within_a_frame(self, key: int) -> bool:
        """Whether the last packet, decoded from the packet `key`, is cut short."""
        last = len(self._packets) - 1
        frames = [frame for frame in self.frames(key) if frame.opaque == last]
        if last in self._rejected or any(map(is_damaged, frames)):
            return True
        if self._stream.cctx.name != "hevc":
            return False
        # This decoder reads on past the end without a word. Only a cut frame depends on what lies there.
        padded = [frame for frame in self.frames(key, padding=b"\xa5" * 64) if frame.opaque == last]
        pairs = zip(frames, padded, strict=False)
        return any((a.to_ndarray(format="rgb24") != b.to_ndarray(format="rgb24")).any() for a, b in pairs)

    def _go_to(self, number: int) -> None:
        if number and self._seek(number):
            return
        if self._next is None or self._next > number or not number:
            self._open()
        else:
            self._stream.cctx.flush_buffers()
        assert self._next is not None
        for _ in itertools.islice(self._stored, number - self._next):
            pass

    def _open(self) -> None:
        self.close()
        self._container, self._stream = self.enter_context(open_clip(self._path))
        codec = self._stream.cctx
        codec.options = {"export_side_data": "venc_params"}
        codec.copy_opaque = True
        self._stored, self._next = stored_packets(self._container, self._stream), 0

    def _seek(self, number: int) -> bool:
        """Jump to a packet that its place in the file identifies. Seeking by time only gets near it."""
        packets, wanted = self._packets, self._packets[number]
        nearby = packets[max(number - 1000, 0) : number + 1000]
        twins = (nearby["pos"] == wanted["pos"]) & (nearby["size"] == wanted["size"])
        keys = np.flatnonzero(packets["key"][:number])
        # Aim at the key frame before, as some containers land late.
        aim = packets[keys[-1] if len(keys) else 0]
        stamp = np.fmin(aim["pts"], aim["dts"])
        if wanted["pos"] < 0 or twins.sum() > 1 or np.isnan(stamp):
            return False
        self._open()
        self._next = None
        try:
            self._container.seek(int(stamp), stream=self._stream)
        except av.FFmpegError:
            return False
        for packet in self._stored:
            if (packet.pos, packet.size) == (wanted["pos"], wanted["size"]):
                self._stored = itertools.chain([packet], self._stored)
                return True
            if (packet.pos or 0) > wanted["pos"]:
                break
        return False
