"""Open one local video file, and nothing that it names."""

import errno
import io
import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
from av.container import InputContainer

_PLAYLISTS = {"concat", "dash", "hls", "imf", "rtp", "rtsp", "sap", "sdp", "vobsub", "webm_dash_manifest"}
_TEXT_ART = {"adf", "bin", "idf", "tty", "xbin"}  # FFmpeg would draw a text file as a video.
_OPTIONS = {
    "format_whitelist": ",".join(sorted(av.formats_available - _PLAYLISTS - _TEXT_ART)),
    # FFmpeg reads through a Python file. With no protocol, it cannot open another file or an address.
    "protocol_whitelist": "none",
    "fflags": "-genpts",  # Invented timestamps would pass for stated ones.
}
TRANSPORT_BYTES = 2048  # Enough for `transport_syncs`.


@contextmanager
def open_clip(path: Path) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    """Yield the container and its video stream; FFmpeg's errors become ones that name the file."""
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise ValueError(f"{path} is not a regular file. Save the video first.")
    with io.FileIO(str(path)) as file:
        file.name = ""  # Only the content decides the format.
        # FFmpeg takes a transport stream of a few packets for something else. It starts within 4 bytes.
        syncs = transport_syncs(file.read(TRANSPORT_BYTES))
        kind = "mpegts" if syncs and syncs[0] in (0, 4) else None
        file.seek(0)
        try:
            with av.open(file, "r", format=kind, container_options=_OPTIONS) as container:
                yield container, _main_stream(path, container)
        except (av.FFmpegError, OSError) as error:
            if not isinstance(error, av.FFmpegError) and error.errno != errno.EINVAL:  # A seek to nowhere.
                raise
            raise ValueError(
                f"{path} is truncated, damaged or not a video ({error.strerror}). Playlists are not followed."
            ) from error


def _main_stream(path: Path, container: InputContainer) -> av.VideoStream:
    cover = av.stream.Disposition.attached_pic
    streams = [s for s in container.streams.video if s.cctx is not None and not s.disposition & cover]
    if not streams:
        raise ValueError(f"{path} holds no video that can be decoded.")
    best = container.streams.best("video")
    return max(streams, key=lambda stream: (stream.frames != 1, stream is best))  # AVIF has a still first.


def stored_packets(container: InputContainer, *streams: av.VideoStream) -> Iterator[av.Packet]:
    """Yield packets up to PyAV's empty end markers, which fail for a stream that appears mid-file."""
    packets = itertools.takewhile(lambda p: p.size or p.dts is not None, container.demux(*streams))
    return (packet for packet in packets if packet.size)


def transport_syncs(content: bytes) -> range:
    """Return where the packets of an MPEG transport stream start in `content`, if it is part of one."""
    for size in (188, 192, 204):  # Plain, with a camcorder's clock, and with error correction.
        for first in range(size):
            syncs = range(first, len(content), size)
            if len(syncs) >= 3 and all(content[at] == 0x47 for at in syncs):
                return syncs
    return range(0)
