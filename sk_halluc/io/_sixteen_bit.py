"""Pictures with 16 bits a channel, which Pillow would cut to 8."""

import io
import zlib
from typing import Any, BinaryIO

import numpy as np
from PIL import ExifTags, Image, PngImagePlugin

_PNG_HEADER_BYTES = 33  # The signature and the IHDR chunk.
_PIXEL_FORMATS = {1: "gray16be", 2: "ya16be", 3: "rgb48be", 4: "rgba64be"}


def is_deep(image: Image.Image) -> bool:
    """Whether an opened, not yet loaded, file has more than 8 bits a channel."""
    match image.format:
        case "PNG":
            return ";16" in image.tile[0].args  # type: ignore[attr-defined]
        case "TIFF":
            # "I" is signed, and only Pillow converts inks through their profile.
            bits = np.max(image.getexif().get(ExifTags.Base.BitsPerSample, 1))
            return bits == 16 and image.mode not in ("I", "CMYK")
        case "PPM":
            arguments = image.tile[0].args  # type: ignore[attr-defined]
            return image.mode == "I" or (image.mode == "RGB" and arguments != "RGB" and arguments[-1] > 255)
    return image.info.get("bit_depth", 8) > 8


def decode(file: BinaryIO, image: Image.Image) -> np.ndarray:
    """Return the (h, w, channels) samples of the file that Pillow opened as `image`."""
    file.seek(0)
    if image.format == "HEIF":
        import pillow_heif

        return np.atleast_3d(np.array(pillow_heif.open_heif(file, convert_hdr_to_8bit=False)))

    content = file.read()
    if image.format == "TIFF" and (b"+" in content[2:4] or ExifTags.Base.TileWidth in image.getexif()):
        raise ValueError("a 16-bit TIFF cannot be tiled or a BigTIFF. Save it as PNG.")

    import av

    codec: Any = av.CodecContext.create(str(image.format).lower(), "r")
    try:
        frame = codec.decode(av.Packet(content))[0]
    except av.FFmpegError as error:
        raise ValueError(error.strerror) from error
    sample = ">u2" if frame.format.is_big_endian else "<u2"
    per_plane = len(frame.format.components) // len(frame.planes)
    planes = [
        np.ndarray(
            (frame.height, frame.width, per_plane), sample, plane, 0, (plane.line_size, 2 * per_plane, 2)
        )
        for plane in frame.planes
    ]
    if frame.format.name.startswith("gbr"):
        planes.insert(0, planes.pop(2))
    return np.concatenate(planes, axis=2, dtype=np.uint16)


def write_png(file: BinaryIO, samples: np.ndarray, icc_profile: bytes | None) -> None:
    import av

    height, width, channels = samples.shape
    frame = av.VideoFrame(width, height, _PIXEL_FORMATS[channels])
    plane: Any = frame.planes[0]
    np.ndarray(samples.shape, ">u2", plane, 0, (plane.line_size, 2 * channels, 2))[:] = samples
    codec = av.CodecContext.create("png", "w")
    codec.width, codec.height, codec.pix_fmt = width, height, frame.format.name
    encoded = io.BytesIO(b"".join(map(bytes, codec.encode(frame) + codec.encode(None))))
    file.write(encoded.read(_PNG_HEADER_BYTES))
    if icc_profile:
        PngImagePlugin.putchunk(file, b"iCCP", b"ICC Profile\0\0" + zlib.compress(icc_profile))
    file.write(encoded.read())


def write_tiff(file: BinaryIO, samples: np.ndarray, icc_profile: bytes | None) -> None:
    import tifffile

    channels = samples.shape[2]
    tifffile.imwrite(
        file,
        samples[..., 0] if channels == 1 else samples,
        photometric="minisblack" if channels == 1 else "rgb",
        extrasamples=["unassalpha"] if channels == 4 else None,
        iccprofile=icc_profile,
        metadata=None,
    )
