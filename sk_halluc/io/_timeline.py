"""Number and time a clip's frames as a plain decode would, while decoding few of them."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np

from ._decoding import Decoder, is_damaged, list_packets, packet_number, truncated

_REORDERING = 17  # How far from its place in time a codec may store a frame.
_HEAD_PIXELS, _HEAD_FRAMES = 30_000_000, 1000  # A clip this small is decoded whole.
# Others have packets that show nothing, such as VP8's reference frames. So has MPEG-4, but its are tiny.
_ONE_FRAME_A_PACKET = ("h264", "hevc", "mpeg1video", "mpeg2video", "mpeg4", "vp9", "av1", "ffv1")
_EMPTY_MPEG4_BYTES = 20
_DRAWN_OVER = ("gif", "apng", "webp_anim")  # Any frame may build on all before it, whatever its flag says.
_INDEXED = ("mov", "matroska", "avi")  # Their ends need no decoding to be checked.


class Timeline:
    """Which frames a clip has, when they are shown, and where decoding can start.

    Attributes
    ----------
    packets : ndarray
        From `list_packets`.
    times : ndarray
        Of each frame, in seconds: 0, then rising strictly.
    key_frames : ndarray
        The frames that are quickest to reach; an estimate where packets have no timestamps.
    """

    def __init__(self, path: Path, stream: av.VideoStream) -> None:
        self.packets = packets = list_packets(path)
        codec = stream.cctx.codec
        keys = np.flatnonzero(packets["key"] & ~packets["hidden"])
        if codec.canonical_name in _DRAWN_OVER or stream.cctx.pix_fmt == "pal8":
            keys = keys[:0]
        # Lost data can disturb the order of frames past the next key frame.
        spoiled = np.searchsorted(keys, np.flatnonzero(packets["corrupt"]))
        keys = np.delete(keys, spoiled[spoiled < len(keys)])
        self._keys = np.union1d(keys, [0])
        jumps = _clock_jumps(packets)
        with Decoder(path, packets) as decoder:
            unchecked = stream.container.format.name.split(",")[0] not in _INDEXED
            if unchecked and decoder.ends_within_a_frame(self._key_packet(len(packets) - _REORDERING)):
                raise truncated(path)
            self._count_frames(stream, decoder, jumps)
        self._before = np.concatenate([[0], np.cumsum(self._counts)])
        if not self._before[-1]:
            raise ValueError(f"{path} is truncated or damaged: no frame can be decoded.")
        step = 1 / float(stream.guessed_rate or 25)
        self.times = _frame_times(packets, self._counts, jumps, float(stream.time_base or 1), step)
        # In an open group of pictures, some frames follow the key frame in the file but precede it in time.
        following = np.minimum(self._keys[:, None] + np.arange(1, _REORDERING), len(packets) - 1)
        leading = np.cumprod(packets["pts"][following] < packets["pts"][self._keys, None], axis=1).sum(axis=1)
        self.key_frames = np.maximum.accumulate(self._before[self._keys] + leading * (self._keys > 0))

    def key_before(self, index: int) -> int:
        """Return the position in `key_frames` of the last one that is not after frame `index`."""
        return max(int(np.searchsorted(self.key_frames, index, side="right")) - 1, 0)

    def frames_from(self, decoder: Decoder, index: int) -> Iterator[tuple[int, av.VideoFrame]]:
        """Yield numbered frames to the end, from as late as possible without missing frame `index`."""
        position = self.key_before(index)
        for key in self._keys[max(position - 1, 1) : position + 1][::-1].tolist():
            decoded = decoder.frames(key)
            frame = next((f for f in itertools.islice(decoded, _REORDERING) if f.opaque == key), None)
            if frame is None or not frame.key_frame or is_damaged(frame):
                continue
            # The packets between the key frame and the first one shown after it are all shown before it.
            ahead, after = [], len(self.packets)
            for later in itertools.islice(decoded, _REORDERING):
                ahead.append(later)
                after = min(after, packet_number(later))
                if self._before[after] <= self._before[key + 1]:
                    break
            first = int(self._before[after]) - 1
            if first <= index:
                return enumerate(itertools.chain([frame], ahead, decoded), first)
        return enumerate(decoder.frames(0))

    def _count_frames(self, stream: av.VideoStream, decoder: Decoder, jumps: np.ndarray) -> None:
        """Expect a frame of each packet, and decode wherever that is in doubt."""
        packets, codec, total = self.packets, stream.cctx.codec, len(self.packets)
        self._counts = (~packets["hidden"]).astype(int)

        def count(start: int, stop: int) -> int:
            stop = min(stop, total)
            key = self._key_packet(start - _REORDERING)
            shown = [packet_number(frame) for frame in decoder.frames(key, stop)]
            # Some decoders credit a frame to another packet, which is harmless if the sum is right.
            if len(shown) != self._counts[key:stop].sum():
                self._counts[start:stop] = np.bincount(shown, minlength=stop)[start:stop]
            return stop

        # A recording may start between key frames, or store each field as a packet.
        small = min(_HEAD_PIXELS // max(stream.cctx.width * stream.cctx.height, 1), _HEAD_FRAMES)
        done = total
        if codec.canonical_name in _ONE_FRAME_A_PACKET or codec.intra_only:
            done = max(int(np.argmax(packets["key"])) + _REORDERING + 8, small)
        done = count(0, done)
        if done < total and (self._counts != ~packets["hidden"])[done - 8 : done].any():
            done = count(done - 8, total)
        empty = (packets["size"] < _EMPTY_MPEG4_BYTES) & (codec.canonical_name == "mpeg4")
        for number in map(int, np.union1d(np.flatnonzero(packets["corrupt"] | empty), jumps)):
            # After a splice, frames may be lost up to the next key frame and just beyond it.
            key = int(self._keys[self._keys >= number].min(initial=total))
            if min(key + _REORDERING, total) > done:
                done = count(max(number - 1, done), key + _REORDERING)

    def _key_packet(self, number: int) -> int:
        return int(self._keys[max(int(np.searchsorted(self._keys, number, side="right")) - 1, 0)])


def _clock_jumps(packets: np.ndarray) -> np.ndarray:
    """Return the packets at which the decoding clock goes back, as where two recordings were joined."""
    stated = np.flatnonzero(~np.isnan(packets["dts"]) & ~packets["hidden"])
    return stated[1:][np.diff(packets["dts"][stated]) < 0]


def _frame_times(
    packets: np.ndarray, counts: np.ndarray, jumps: np.ndarray, time_base: float, step: float
) -> np.ndarray:
    """Return the stated times in order, with missing and repeated ones interpolated and jumps closed."""
    # Where some display times are missing, the decoding times run as evenly, and are in order.
    stamps = packets["dts" if np.isnan(packets["pts"][counts > 0]).any() else "pts"] * time_base
    parts, start = [], 0.0
    for part, repeats in zip(np.split(stamps, jumps), np.split(counts, jumps), strict=True):
        times = np.repeat(part, repeats)
        if not len(times):
            continue
        stated = np.flatnonzero(~np.isnan(times))
        values, firsts = np.unique(np.sort(times[stated]), return_index=True)
        places = stated[firsts]
        # Interpolate the departure from a steady rate, so that the ends go on at that rate.
        steady = step * np.arange(len(times))
        times = steady + (np.interp(steady, steady[places], values - steady[places]) if len(places) else 0)
        parts.append(start + times - times[0])
        start = parts[-1][-1] + step
    return np.concatenate(parts)
