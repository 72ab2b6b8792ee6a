"""Video files to test on."""

from fractions import Fraction

import av
import numpy as np


def write_clip(
    path, frames, *, codec="libx264", pix_fmt="yuv420p", stamps=None, muxer=None, sar=1, rate=25, **options
):
    if codec == "libx264":  # With AVX-512 it writes other bytes at each run.
        options["x264opts"] = "cpu-independent=1"
    with av.open(str(path), "w", options=muxer) as container:
        stream = container.add_stream(codec, rate=rate, options={"g": "20", **options})
        stream.cctx.height, stream.cctx.width = frames[0].shape[:2]
        stream.cctx.pix_fmt = pix_fmt
        stream.cctx.sample_aspect_ratio = Fraction(sar)
        for stamp, pixels in zip(stamps or range(len(frames)), frames, strict=True):
            kind = "rgb24" if pixels.ndim == 3 else "gray" if pixels.dtype == np.uint8 else "gray16le"
            frame = av.VideoFrame.from_ndarray(pixels, format=kind)
            frame.pts = stamp
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path
