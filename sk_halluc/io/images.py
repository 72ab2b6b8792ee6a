"""Read, write and list pictures, keeping their depth, transparency and colour profile."""

import io
import os
import re
import struct
import threading
import unicodedata
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Literal

import numpy as np
from PIL import ExifTags, Image

from . import _colour, _deep_samples
from .atomic import atomic_write

__all__ = [
    "MAX_PIXELS",
    "MAX_READ_PIXELS",
    "SUFFIXES",
    "Picture",
    "check_read_size",
    "list_images",
    "output_format",
    "picture_kind",
    "read_image",
    "write_image",
]

MAX_PIXELS = 250_000_000
MAX_READ_PIXELS = 1_000_000_000  # in all the frames that are held at once

_FORMATS = {
    "JPEG": (".jpg", ".jpeg", ".jpe", ".jfif"),
    "PNG": (".png",),
    "BMP": (".bmp",),
    "GIF": (".gif",),
    "PPM": (".pbm", ".pgm", ".ppm", ".pnm"),
    "TIFF": (".tif", ".tiff"),
    "WEBP": (".webp",),
    "AVIF": (".avif",),
    "HEIF": (".heic", ".heif", ".hif"),
}
SUFFIXES = frozenset(suffix for suffixes in _FORMATS.values() for suffix in suffixes)

_SAVE_OPTIONS: dict[str, dict[str, Any]] = {
    "PNG": {},
    "TIFF": {},
    "JPEG": {"quality": 95, "subsampling": 0},
    "WEBP": {"lossless": True, "exact": True},
}
_TIFF = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_SIGNATURES = re.compile(
    rb"II[*+]\0|MM\0[*+]|\x89PNG|\xff\xd8\xff|GIF8|RIFF....WEBP|....ftyp(hei|mif|avif)", re.S
)
# The decoders meet nonsense in a broken header in many ways.
_DECODING_ERRORS = (
    *(OSError, ValueError, SyntaxError, EOFError, RuntimeError, LookupError, TypeError, ArithmeticError),
    *(struct.error, Image.DecompressionBombError),
)
_pillow_limit_lock = threading.Lock()


@dataclass(frozen=True, eq=False)
class Picture:
    """An upright picture with what is needed to write it back.

    Attributes
    ----------
    pixels : ndarray of shape (h, w) or (h, w, 3)
        Grey or RGB values, uint8 or uint16.
    alpha : ndarray of shape (h, w) or None
        Opacity, of the same dtype and not premultiplied.
    icc_profile : bytes or None
        The colour profile that describes `pixels`.
    """

    pixels: np.ndarray
    alpha: np.ndarray | None = None
    icc_profile: bytes | None = None

    def __post_init__(self) -> None:
        shape, dtype = self.pixels.shape, self.pixels.dtype
        if dtype not in (np.uint8, np.uint16) or len(shape) < 2 or shape[2:] not in ((), (3,)) or 0 in shape:
            raise ValueError(f"pixels must be uint8 or uint16, (h, w) or (h, w, 3); got {dtype} {shape}.")
        if self.alpha is not None and (self.alpha.shape, self.alpha.dtype) != (shape[:2], dtype):
            raise ValueError(f"alpha must be {dtype} {shape[:2]}; got {self.alpha.dtype} {self.alpha.shape}.")


def read_image(path: str | os.PathLike[str]) -> Picture:
    """Read a picture as a viewer shows it, with its EXIF orientation applied.

    Palette and CMYK files become 8-bit RGB, or grey if the palette is. Of several pages, the first is read.
    HDR is tone-mapped to sRGB. See :doc:`/files`.

    Parameters
    ----------
    path : path-like
        A JPEG, PNG, TIFF, HEIC, AVIF, WebP, GIF, BMP or PNM file of at most `MAX_PIXELS` pixels.

    Returns
    -------
    picture : Picture
        uint16 if the file has more than 8 bits a channel, else uint8.

    Raises
    ------
    ValueError
        If the file is not a picture, or is truncated, damaged or too large.
    """
    with open(path, "rb") as file, _own_pixel_limit():
        try:
            return _decode(file)
        except Image.DecompressionBombError:
            raise ValueError(f"{path} has more than the limit of {MAX_PIXELS:,} pixels. Crop it.") from None
        except Image.UnidentifiedImageError:
            raise ValueError(
                f"{path} is truncated, or not a picture in a supported form of {', '.join(_FORMATS)}."
            ) from None
        except _DECODING_ERRORS as error:
            reason = " ".join(str(error).split())
            raise ValueError(f"{path} is truncated, damaged or of an unsupported kind: {reason}") from error


def picture_kind(path: str | os.PathLike[str]) -> Literal["still", "animation", "jpeg"] | None:
    """Tell from its header what a file is, or return None if it is in none of the picture formats.

    ``"jpeg"`` is a still unless more JPEGs follow it, which the header does not say.
    """
    with open(path, "rb") as file, _own_pixel_limit():
        try:
            image = _open(file)
            if image.format in ("GIF", "PNG", "WEBP", "AVIF") and getattr(image, "is_animated", False):
                return "animation"
        except _DECODING_ERRORS as error:
            # Pillow also disowns some broken pictures, and kinds of TIFF that it cannot decode.
            file.seek(0)
            named = _SIGNATURES.match(file.read(12)) or not isinstance(error, Image.UnidentifiedImageError)
            return "still" if named else None
    return "jpeg" if image.format == "JPEG" and "mp" not in image.info else "still"


def check_read_size(source: str | os.PathLike[str], count: int, height: int, width: int) -> None:
    """Refuse to read `count` frames from `source` if they hold more than `MAX_READ_PIXELS` together."""
    if count * height * width > MAX_READ_PIXELS:
        raise ValueError(
            f"{source}: {count:,} frames of {width}×{height} are past the limit of "
            f"{MAX_READ_PIXELS:,} pixels. Choose at most {MAX_READ_PIXELS // (height * width):,} frames."
        )


@contextmanager
def _own_pixel_limit() -> Iterator[None]:
    """Pillow's limit, a global, is below a phone's 200 megapixels. It warns at it and raises at twice it."""
    with _pillow_limit_lock, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="PIL")  # Also broken EXIF, which leaves the pixels sound.
        previous, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, MAX_PIXELS // 2
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = previous


def _open(file: BinaryIO) -> Image.Image:
    import pi_heif

    pi_heif.register_heif_opener()
    return Image.open(file, formats=list(_FORMATS))


def _decode(file: BinaryIO) -> Picture:
    decoded = None
    if file.peek(4)[:4] in _TIFF:  # type: ignore[attr-defined]
        from ._tiff import read_tiff

        decoded = read_tiff(file, MAX_PIXELS)
    samples, orientation, profile = decoded or _decode_with_pillow(file)
    if orientation in (5, 6, 7, 8):
        samples = samples.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        samples = samples[:, ::-1]
    if orientation in (3, 4, 7, 8):
        samples = samples[::-1]

    channels = samples.shape[2]
    applies = _colour_space(profile) == (b"GRAY" if channels < 3 else b"RGB ")
    return Picture(
        samples[..., 0] if channels < 3 else samples[..., :3],
        samples[..., -1] if channels in (2, 4) else None,
        profile if applies else None,
    )


def _decode_with_pillow(file: BinaryIO) -> tuple[np.ndarray, int | None, bytes | None]:
    """Return the (h, w, channels) samples, the EXIF orientation and the colour profile."""
    image = _open(file)
    if image.format == "AVIF":
        image.info.update(_describe_avif(file).items())
    if (bits := _deep_samples.bit_depth(image)) > 8:
        orientation = image.getexif().get(ExifTags.Base.Orientation)
        samples = _deep_samples.decode(file, image, bits)
    else:
        image.load()  # Comes first because loading a TIFF applies its orientation and removes the tag.
        orientation = image.getexif().get(ExifTags.Base.Orientation)
        samples = _eight_bit_samples(image)

    profile, named = image.info.get("icc_profile"), image.info.get("nclx_profile")
    if named and not profile and samples.shape[2] >= 3:
        primaries, transfer = named["color_primaries"], named["transfer_characteristics"]
        if transfer in (_colour.PQ, _colour.HLG):
            samples = np.dstack([_colour.to_srgb(samples[..., :3], primaries, transfer), samples[..., 3:]])
        elif primaries in _colour.WIDE_PRIMARIES:
            profile = _colour.icc_profile(primaries)
    return samples, orientation, profile


def _describe_avif(file: BinaryIO) -> dict[str, Any]:
    """Return the depth and the colour space, which Pillow leaves out, as they are given for HEIC."""
    from ._container import open_clip

    with open_clip(Path(file.name)) as (_, stream):
        codec: Any = stream.cctx
        named = {"color_primaries": codec.color_primaries, "transfer_characteristics": codec.color_trc}
        return {"bit_depth": codec.format.components[0].bits, "nclx_profile": named}


def _colour_space(icc_profile: object) -> bytes | None:
    return icc_profile[16:20] if isinstance(icc_profile, bytes) else None


def _eight_bit_samples(image: Image.Image) -> np.ndarray:
    if image.mode[0] in "IF":
        raise ValueError("its samples are not unsigned integers of 8 or 16 bits.")
    profile = image.info.get("icc_profile")
    if image.mode == "CMYK" and _colour_space(profile) == b"CMYK":
        from PIL import ImageCms

        inks = ImageCms.ImageCmsProfile(io.BytesIO(image.info["icc_profile"]))
        srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB"))
        image = ImageCms.ImageCmsTransform(inks, srgb, "CMYK", "RGB").apply(image)
    grey = image.mode in ("1", "L", "LA")
    if image.mode in ("P", "PA"):
        used = np.flatnonzero(image.histogram()[:256])
        palette = np.reshape(image.getpalette() or [], (-1, 3))
        grey = not np.ptp(palette[used[used < len(palette)]], axis=1).any()
    mode = ("L" if grey else "RGB") + ("A" if image.has_transparency_data else "")
    return np.atleast_3d(np.asarray(image if image.mode == mode else image.convert(mode)))


def output_format(path: str | os.PathLike[str], picture: Picture) -> str:
    """Name the format that `write_image` would use, or raise if it cannot hold the picture.

    Parameters
    ----------
    path : path-like
        The file to be written.
    picture : Picture
        A picture of the kind to be written; its size does not matter.

    Returns
    -------
    format : {"PNG", "TIFF", "JPEG", "WEBP"}
    """
    suffix = Path(path).suffix.lower()
    name = next((name for name in _SAVE_OPTIONS if suffix in _FORMATS[name]), None)
    if name is None:
        raise ValueError(f"Cannot write {path}: the name must end in .png, .tif, .jpg or .webp.")
    deep, grey, alpha = picture.pixels.dtype == np.uint16, picture.pixels.ndim == 2, picture.alpha is not None
    losses = {
        "16-bit depth": deep and name in ("JPEG", "WEBP"),
        "transparency": alpha and name == "JPEG",
        "greyscale": grey and name == "WEBP",
    }
    if lost := [feature for feature, is_lost in losses.items() if is_lost]:
        raise ValueError(
            f"Cannot write {path}: {name} would lose the picture's {' and '.join(lost)}. Use .png."
        )
    return name


def write_image(path: str | os.PathLike[str], picture: Picture, *, overwrite: bool = False) -> None:
    """Write a picture atomically, with its depth, transparency and colour profile.

    Parameters
    ----------
    path : path-like
        The suffix chooses the format: .png, which holds every picture, .tif, .jpg or .webp.
    picture : Picture
        What to write. A format that would lose part of it raises `ValueError`.
    overwrite : bool, default=False
        Whether to replace an existing file.
    """
    name = output_format(path, picture)
    samples = picture.pixels if picture.alpha is None else np.dstack([picture.pixels, picture.alpha])
    with atomic_write(path, overwrite=overwrite) as file:
        if name == "TIFF":
            from ._tiff import write_tiff

            write_tiff(file, samples, picture.icc_profile)
        elif samples.dtype == np.uint16:
            _deep_samples.write_png(file, samples, picture.icc_profile)
        else:
            # Given a real file, Pillow's C encoders do not notice every short write on a full disk.
            encoded = io.BytesIO()
            Image.fromarray(samples).save(
                encoded, name, icc_profile=picture.icc_profile, **_SAVE_OPTIONS[name]
            )
            file.write(encoded.getbuffer())


def list_images(folder: str | os.PathLike[str], suffixes: Collection[str] = SUFFIXES) -> list[Path]:
    """List a folder's pictures in natural order, ``frame2`` before ``frame10``.

    Parameters
    ----------
    folder : path-like
        Subfolders, hidden files and files with another suffix are skipped.
    suffixes : collection of str, default=SUFFIXES
        In lower case, each with its dot.

    Returns
    -------
    paths : list of Path
    """
    paths = (path for path in Path(folder).iterdir() if path.suffix.lower() in suffixes)
    return sorted((path for path in paths if path.is_file() and path.name[0] != "."), key=_natural_key)


def _natural_key(path: Path) -> tuple[list[int | str], str]:
    parts = re.split(r"(\d+)", unicodedata.normalize("NFKC", path.stem).casefold())
    return [int(part) if part.isdecimal() else part for part in parts], path.name
