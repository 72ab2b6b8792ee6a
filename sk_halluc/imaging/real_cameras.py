"""What a real camera does to the light that reaches its pixels: noise, sharpening and compression."""

import io
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from scipy import ndimage

from .color import WHITE, cast_like

BYTE = np.dtype(np.uint8)
CODECS = {"h264": "libx264", "hevc": "libx265", "mpeg4": "mpeg4", "mjpeg": "mjpeg"}
_BLOCK, _HEVC_BLOCK = 16, 64


def sharpened(frames: np.ndarray, amount: float, radius: float = 1.0) -> np.ndarray:
    """Apply an unsharp mask to ``(k, h, w[, 3])`` frames."""
    return frames + amount * (frames - ndimage.gaussian_filter(frames, radius, mode="nearest", axes=(1, 2)))


def through_jpeg(frames: np.ndarray, quality: int, full_chroma: bool = False) -> np.ndarray:
    """Save each 8-bit frame as a JPEG file, and read it back."""
    from PIL import Image

    def saved(frame: np.ndarray) -> np.ndarray:
        Image.fromarray(frame).save(
            file := io.BytesIO(), "JPEG", quality=quality, subsampling=0 if full_chroma else 2
        )
        return np.asarray(Image.open(file, formats=["JPEG"]))

    return np.stack([saved(frame) for frame in frames])


def quantizer_step(qp: float) -> float:
    """Return the step that H.264's quantisation parameter stands for."""
    return 2 ** ((qp - 4) / 6)


def through_video(
    frames: np.ndarray, codec: str, crf: int, fixed: bool = False, preset: str = "medium"
) -> np.ndarray:
    """Encode 8-bit frames as one clip, in order, and decode it.

    ``crf`` is on H.264's scale. With ``fixed``, and in codecs that have no rate factor, it is the
    quantisation parameter of every block.
    """
    import av

    height, width = frames.shape[1:3]
    # Codecs work on whole blocks, and x265 writes beyond its buffers if a frame is smaller than its own.
    margins = [(0, max(-n % _BLOCK, (_HEVC_BLOCK if codec == "hevc" else 0) - n)) for n in (height, width)]
    padded = np.pad(frames, [(0, 0), *margins] + [(0, 0)] * (frames.ndim - 3), "edge")
    step = str(int(np.clip(round(quantizer_step(crf) / 2), 1, 31)))
    rate = {"qp" if fixed else "crf": str(crf), "preset": preset}
    # With AVX-512, x264 would give other pixels at each run.
    options: dict[str, Any] = {
        "h264": {**rate, "x264-params": "cpu-independent=1"},
        "hevc": {**rate, "x265-params": "log-level=none:pools=none:frame-threads=1"},
    }
    encoder = av.CodecContext.create(CODECS[codec], "w")
    assert isinstance(encoder, av.VideoCodecContext)
    encoder.height, encoder.width = padded.shape[1:3]
    encoder.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
    encoder.framerate, encoder.time_base = Fraction(25), Fraction(1, 25)
    encoder.options = options.get(codec, {"qmin": step, "qmax": step})
    decoder, layout = av.CodecContext.create(codec, "r"), "rgb24" if frames.ndim == 4 else "gray"
    assert isinstance(decoder, av.VideoCodecContext)
    encoder.thread_count = decoder.thread_count = 1
    # One converter for each direction, because making one costs more than using it.
    to_video, to_pixels, packets = (
        av.video.reformatter.VideoReformatter(),
        av.video.reformatter.VideoReformatter(),
        [],
    )
    for number, pixels in enumerate(padded):
        frame = to_video.reformat(
            av.VideoFrame.from_ndarray(pixels, layout), format=encoder.pix_fmt, threads=1
        )
        frame.pts = number
        packets += encoder.encode(frame)
    decoded = [frame for packet in [*packets, *encoder.encode(), None] for frame in decoder.decode(packet)]
    return np.stack(
        [
            to_pixels.reformat(frame, format=layout, threads=1).to_ndarray()[:height, :width]
            for frame in decoded
        ]
    )


@dataclass(frozen=True)
class Processing:
    """A camera's work after the sensor, in this order. The first four are as in :func:`degrade`."""

    sharpen: float = 0.0
    jpeg: int | None = None
    codec: str | None = None
    crf: int = 23
    sharpen_radius: float = 1.0
    full_chroma: bool = False
    fixed_quantizer: bool = False
    preset: str = "medium"
    block_offset: tuple[int, int] = (0, 0)
    """How far the first pixel lies inside a block, as it does in a cut from a larger picture."""

    def __call__(self, frames: np.ndarray) -> np.ndarray:
        """Turn ``(k, h, w[, 3])`` grey levels of 255, in order of time, into 8-bit frames."""
        if self.sharpen:
            frames = sharpened(frames.clip(0, WHITE), self.sharpen, self.sharpen_radius)
        frames = cast_like(frames, BYTE)
        if self.jpeg is None and self.codec is None:
            return frames
        top, left = self.block_offset
        frames = np.pad(frames, [(0, 0), (top, 0), (left, 0)] + [(0, 0)] * (frames.ndim - 3), "symmetric")
        if self.codec is not None:
            frames = through_video(frames, self.codec, self.crf, self.fixed_quantizer, self.preset)
        if self.jpeg is not None:
            frames = through_jpeg(frames, self.jpeg, self.full_chroma)
        return frames[:, top:, left:]
