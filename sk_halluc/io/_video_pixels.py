"""Turn a decoded video frame into the array that a player would show."""

from fractions import Fraction

import av
import av.filter
import numpy as np
from av.sidedata.encparams import VideoEncParams, VideoEncParamsType

# Lossy, but their decoders do not say how lossy. The step is that of their encoders' usual settings.
_SILENT_CODECS, _USUAL_STEP = ("hevc", "av1", "vp8", "vp9", "vc1", "wmv3", "theora"), 16.0


def display_size(frame: av.VideoFrame, pixel_aspect: av.AVRational) -> tuple[int, int]:
    """Return (width, height) with square pixels, before rotation. Only stretches, to lose no detail."""
    aspect = float(pixel_aspect or 1)
    return round(frame.width * max(aspect, 1)), round(frame.height / min(aspect, 1))


def display_matrix(frame: av.VideoFrame) -> np.ndarray:
    """Return the 2×2 matrix that takes a stored (x, y) row to where it is shown."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    return np.eye(2) if matrix is None else np.frombuffer(bytes(matrix), np.int32).reshape(3, 3)[:2, :2]


def quantizer(frame: av.VideoFrame, codec: str) -> float:
    """Return the typical step to which the encoder rounded the frame's coefficients, or 0 if unknown."""
    if codec in _SILENT_CODECS:
        return _USUAL_STEP
    coding = frame.side_data.get("VIDEO_ENC_PARAMS")
    if not isinstance(coding, VideoEncParams):
        return 0.0
    # qp_map() refuses the extra row of blocks that pads an interlaced frame.
    changes = [coding.block_params(block).delta_qp for block in range(coding.nb_blocks)]
    index = coding.qp + float(np.median(changes or 0))
    return 2 ** ((index - 4) / 6) if coding.codec_type == VideoEncParamsType.H264 else index


def upright(pixels: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    if abs(matrix[0, 1]) > abs(matrix[0, 0]):
        pixels, matrix = pixels.swapaxes(0, 1), matrix[::-1]
    return pixels[:: -1 if matrix[1, 1] < 0 else 1, :: -1 if matrix[0, 0] < 0 else 1]


def to_rgb(frames: list[av.VideoFrame], position: int, size: tuple[int, int], deep: bool) -> np.ndarray:
    """Convert ``frames[position]``; the others are its neighbours in time, for deinterlacing."""
    frame = frames[position]
    # The scaler's fast paths round badly enough to tint grey.
    filters = [
        ("scale", f"{size[0]}:{size[1]}:flags=bicubic+accurate_rnd+full_chroma_int"),
        ("format", "rgb48le" if deep else "rgb24"),
    ]
    if frame.interlaced_frame:
        filters.insert(0, ("bwdif", "mode=send_frame"))
    else:
        frames, position = [frame], 0
    graph = av.filter.Graph()
    source = graph.add_buffer(
        width=frame.width, height=frame.height, format=frame.format, time_base=frame.time_base or Fraction(1)
    )
    graph.link_nodes(source, *(graph.add(*step) for step in filters), graph.add("buffersink")).configure()
    for neighbour in [*frames, None]:
        graph.vpush(neighbour)
    return [graph.vpull() for _ in range(position + 1)][-1].to_ndarray()
