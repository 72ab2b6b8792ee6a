"""What the pages share: pictures that are part of the page, and templates that keep text as text."""

import base64
import io
import os
from typing import Any

import numpy as np
from PIL import Image

from ..footage._boxes import Box
from ..imaging.color import WHITE, cast_like
from ..io.images import Picture

_BYTE = np.dtype(np.uint8)


def plain_name(name: str) -> str:
    """Replace the bytes of a file's name that are not valid text."""
    return os.fsencode(name).decode(errors="replace")


def data_url(picture: Picture, side: int, white: float, *, exact: bool = True) -> str:
    """Return an 8-bit picture of at most ``side`` pixels a side: a PNG or, unless ``exact``, a small WebP."""
    pixels = picture.pixels
    if pixels.dtype != _BYTE or white != WHITE:
        pixels = cast_like(pixels * np.float32(WHITE / white), _BYTE)
    image = Image.fromarray(pixels)
    if picture.alpha is not None:
        opacity = picture.alpha * np.float32(WHITE / np.iinfo(picture.alpha.dtype).max)
        image.putalpha(Image.fromarray(cast_like(opacity, _BYTE)))
    image.thumbnail((side, side))
    kind, encoded = "png" if exact else "webp", io.BytesIO()
    image.save(encoded, kind, icc_profile=picture.icc_profile, quality=85, method=0)
    return f"data:image/{kind};base64,{base64.b64encode(encoded.getbuffer()).decode()}"


def cropped(picture: Picture, box: Box) -> Picture:
    """Return the part of a picture that lies in a box."""
    part = box.within(picture.pixels.shape).pixels
    return Picture(
        picture.pixels[part], None if picture.alpha is None else picture.alpha[part], picture.icc_profile
    )


def render(template: str, **values: Any) -> str:
    """Fill in one of this package's templates, escaping every value."""
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(template).render(values)
