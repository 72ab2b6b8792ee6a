"""Tell whether a video file breaks off. FFmpeg mostly takes that for the end, and reports nothing."""

import os
from pathlib import Path
from typing import BinaryIO

from av.container import InputContainer

from ._container import TRANSPORT_BYTES, transport_syncs

_END_TOLERANCE = 0.25  # Seconds by which the packets of a whole file may end before its stated duration.
_SEGMENT = bytes.fromhex("18538067")  # The Matroska element that holds everything.


def breaks_off(path: Path, container: InputContainer, end_time: float, end_byte: int) -> bool:
    """Whether the container promises more than the file holds; its packets end at that time and byte."""
    with open(path, "rb") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - TRANSPORT_BYTES, 0))
        tail = file.read()
        file.seek(0)
        match container.format.name.split(",")[0]:
            case "mov":
                samples = (
                    stream.index_entries[-1] for stream in container.streams if len(stream.index_entries)
                )
                return any(sample.pos + sample.size > size for sample in samples)
            case "matroska":
                return _ebml_end(file) > size
            case "avi" | "webp_anim":
                return _riff_end(file) > size
            case "mpegts":
                syncs = transport_syncs(tail)
                return bool(syncs) and len(tail) - syncs[-1] < 188
            case "gif":
                return b"\0;" not in tail.rstrip(b"\0")[-16:]
            case "apng":
                return b"IEND" not in tail
            case "jpeg_pipe" | "mjpeg":
                return tail.rfind(b"\xff\xd9") <= tail.rfind(b"\xff\xd8")  # No end after the last start.
            case "ogg":
                return _ogg_end(file) > size
            case "mxf":
                return _klv_end(file) > size
            case "yuv4mpegpipe":
                return end_byte < size
            case "flv" | "asf" | "rm":
                return end_time < (container.duration or 0) / 1e6 - _END_TOLERANCE
    return False


def _riff_end(file: BinaryIO) -> int:
    """Return where the chunks say that they end. An AVI file of several gigabytes has more than one."""
    end = 0
    while (header := file.read(8))[:4] == b"RIFF":
        length = int.from_bytes(header[4:], "little")
        if length == 0xFFFFFFFF:  # Written to a pipe.
            break
        end = file.tell() + length
        file.seek(end + length % 2)
    return end


def _ogg_end(file: BinaryIO) -> int:
    """Return where the pages say that they end (RFC 3533)."""
    end = 0
    while (header := file.read(27))[:4] == b"OggS":
        end = file.seek(end + 27 + header[-1] + sum(file.read(header[-1])))
    return end


def _klv_end(file: BinaryIO) -> int:
    """Return where MXF's triplets of key, length and value say that they end."""
    end = 0
    while (header := file.read(17))[:4] == b"\x06\x0e\x2b\x34":
        # A length from 128 on says how many bytes hold the real one.
        extra = max(header[-1] - 128, 0)
        end += 17 + extra + (int.from_bytes(file.read(extra)) if extra else header[-1])
        file.seek(min(end, 2**40))
    return end


def _ebml_end(file: BinaryIO) -> int:
    """Return where the elements say that they end (RFC 8794). Live recordings state only the inner sizes."""
    end = 0
    while (header := file.read(12))[:1] not in (b"", b"\0"):
        # An element has a name, then a size. The first set bit of each gives its length in bytes.
        header = header.ljust(18, b"\x80")
        split = 9 - header[0].bit_length()
        length = 9 - header[split].bit_length()
        unknown = (1 << 7 * length) - 1
        size = int.from_bytes(header[split : split + length]) & unknown
        end += split + length + (0 if size == unknown else size)
        if header[:split] == _SEGMENT and size != unknown:
            break
        file.seek(min(end, 2**40))
    return end
