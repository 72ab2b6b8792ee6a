"""Pictures with more than 8 bits a channel, which Pillow would cut to 8. For TIFF, see `_tiff`."""

import io
import zlib
from typing import BinaryIO

import numpy as np
from PIL import Image, PngImagePlugin

_PNG_HEADER_BYTES = 33  # The signature and the IHDR chunk.


def bit_depth(image: Image.Image) -> int:
    """Return the bits a channel of an opened, not yet loaded, file."""
    match image.format:
        case "PNG":
            return 16 if ";16" in image.tile[0].args else 8  # type: ignore[attr-defined]
        case "PPM":
            arguments = image.tile[0].args  # type: ignore[attr-defined]
            deep = image.mode == "I" or (image.mode == "RGB" and arguments != "RGB" and arguments[-1] > 255)
            return 16 if deep else 8
    return image.info.get("bit_depth", 8)


def decode(file: BinaryIO, image: Image.Image, bits: int) -> np.ndarray:
    """Return the (h, w, channels) uint16 samples of the file that Pillow opened as `image`."""
    file.seek(0)
    if image.format == "HEIF":
        import pi_heif

        samples = np.array(pi_heif.open_heif(file, convert_hdr_to_8bit=False))
    elif image.format == "PPM":
        import av

        codec = av.CodecContext.create("ppm", "r")
        samples = codec.decode(av.Packet(file.read()))[0].to_ndarray()  # type: ignore[attr-defined]
    else:
        import imagecodecs

        content = file.read()
        png = image.format == "PNG"
        samples = imagecodecs.png_decode(content) if png else imagecodecs.avif_decode(content, index=0)
        samples = rescale(samples, 2**bits - 1, np.uint16)
    return np.atleast_3d(samples)


def rescale(samples: np.ndarray, white: float, dtype: type[np.unsignedinteger]) -> np.ndarray:
    """Return samples that run from 0 to `white` as ones that fill `dtype`."""
    top = np.iinfo(dtype).max
    if samples.dtype == dtype and white == top:
        return samples
    return np.rint(samples.astype(np.float32) * (top / white)).clip(0, top).astype(dtype)


def write_png(file: BinaryIO, samples: np.ndarray, icc_profile: bytes | None) -> None:
    import imagecodecs

    encoded = io.BytesIO(imagecodecs.png_encode(np.ascontiguousarray(samples)))
    file.write(encoded.read(_PNG_HEADER_BYTES))
    if icc_profile:
        PngImagePlugin.putchunk(file, b"iCCP", b"ICC Profile\0\0" + zlib.compress(icc_profile))
    file.write(encoded.read())
