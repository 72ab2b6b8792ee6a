"""Turn a decoded video frame into the array that a player would show."""

import struct

import av
import numpy as np
from av.sidedata.encparams import VideoEncParams, VideoEncParamsType

from ._colour import needs_mapping, to_srgb
from ._filters import apply_filters

_UNSPECIFIED = 2  # The code point of a colour matrix that is not stated.
# VP9's table of steps for AC coefficients, at enough of its indices to interpolate it within 2%.
_VP9_INDICES = (0, 1, 95, 112, 128, 144, 160, 176, 192, 208, 224, 240, 255)
_VP9_STEPS = (4, 8, 102, 136, 176, 231, 305, 408, 550, 743, 1007, 1369, 1828)


class Display:
    """How a clip's frames are shown: cropped, deinterlaced, with square pixels, upright and in sRGB."""

    def __init__(self, stream: av.VideoStream, first: av.VideoFrame, aspect: float | None) -> None:
        cropping = stream.cctx.coded_side_data.get("frame_cropping", bytes(16))
        top, bottom, left, right = struct.unpack("<4I", cropping)
        if top + bottom >= first.height or left + right >= first.width:
            top = bottom = left = right = 0
        self._crop = ("crop", f"iw-{left + right}:ih-{top + bottom}:{left}:{top}:exact=1")
        width, height = first.width - left - right, first.height - top - bottom
        aspect = aspect or float(stream.sample_aspect_ratio or 1)
        # Only stretch, to lose no detail.
        self._size = round(width * max(aspect, 1)), round(height / min(aspect, 1))
        self._deep = first.format.components[0].bits > 8
        self.interlaced = first.interlaced_frame
        # The 2×2 matrix that takes a stored (x, y) row to where it is shown.
        turn = first.side_data.get("DISPLAYMATRIX")
        self._turn = np.eye(2) if turn is None else np.frombuffer(bytes(turn), np.int32).reshape(3, 3)[:2, :2]
        self.shape = self._upright(np.broadcast_to(0, self._size[::-1])).shape

    def rgb(self, frames: list[av.VideoFrame], position: int) -> np.ndarray:
        """Convert ``frames[position]``; the others are its neighbours in time, for deinterlacing."""
        frame = frames[position]
        # The scaler's fast paths round badly enough to tint grey.
        scale = "{}:{}:flags=bicubic+accurate_rnd+full_chroma_int".format(*self._size)
        sides = frame.width, frame.height
        if frame.colorspace == _UNSPECIFIED and (max(sides) >= 1280 or min(sides) > 576):
            scale += ":in_color_matrix=bt709"
        alpha = frame.format.has_palette or any(part.is_alpha for part in frame.format.components)
        layout = ("rgba64le" if alpha else "rgb48le") if self._deep else ("rgba" if alpha else "rgb24")
        filters = [self._crop, ("scale", scale), ("format", layout)]
        if frame.interlaced_frame and len({(f.width, f.height, f.format.name) for f in frames}) > 1:
            frames, position = [frame], 0
        pixels: np.ndarray
        if frame.interlaced_frame:
            pixels = apply_filters(frames, [("bwdif", "mode=send_frame"), *filters], position).to_ndarray()
        else:
            pixels = apply_filters([frame], filters).to_ndarray()
        if alpha:  # Over black, so that what lies under transparent pixels stays hidden.
            opacity = pixels[..., 3:].astype(np.float32) / (65535 if self._deep else 255)
            pixels = np.rint(pixels[..., :3] * opacity).astype(pixels.dtype)
        if needs_mapping(frame.color_primaries, frame.color_trc):
            pixels = to_srgb(pixels, frame.color_primaries, frame.color_trc)
        return self._upright(pixels)

    def preview(self, frame: av.VideoFrame, size: int) -> np.ndarray:
        width, height = (max(round(side * min(size / max(self._size), 1)), 1) for side in self._size)
        filters = [self._crop, ("scale", f"{width}:{height}:flags=area"), ("format", "gray")]
        return self._upright(apply_filters([frame], filters).to_ndarray())

    def _upright(self, pixels: np.ndarray) -> np.ndarray:
        turn = self._turn
        if np.abs(turn[0]).argmax() == 1:
            pixels, turn = pixels.swapaxes(0, 1), turn[::-1]
        return pixels[:: -1 if turn[1, 1] < 0 else 1, :: -1 if turn[0, 0] < 0 else 1]


def quantizer(frame: av.VideoFrame) -> float:
    """Return the typical step of the frame's orthonormal coefficients in 8-bit levels, or 0 if unknown."""
    coding = frame.side_data.get("VIDEO_ENC_PARAMS")
    if not isinstance(coding, VideoEncParams):
        return 0.0
    # qp_map() refuses the extra row of blocks that pads an interlaced frame.
    changes = [coding.block_params(block).delta_qp for block in range(coding.nb_blocks)]
    index = coding.qp + float(np.median(changes or 0))
    if coding.codec_type == VideoEncParamsType.H264:
        # The step doubles every 6, and the index includes 6 for each bit past the eighth.
        return 2 ** ((index - 4) / 6 - (frame.format.components[0].bits - 8))
    if coding.codec_type == VideoEncParamsType.VP9:  # Its transforms are 8 times orthonormal.
        return float(np.interp(index, _VP9_INDICES, _VP9_STEPS)) / 8 if index > 0 else 0.0
    return index
