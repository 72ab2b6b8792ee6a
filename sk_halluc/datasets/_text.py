"""Rendered pages of text."""

import io
import itertools
import os
from collections.abc import Callable, Iterator
from importlib.resources import files
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils import check_random_state, check_scalar

from ._words import generated_words

_MAX_PIXELS = 1_000_000_000


def make_text_pages(
    n_pages: int = 1,
    *,
    shape: tuple[int, int] = (256, 384),
    font: str | os.PathLike[str] | None = None,
    font_size: float = 16,
    text: str | None = None,
    random_state: int | np.random.RandomState | None = None,
    return_text: bool = False,
) -> Any:
    """Render pages of black text on white.

    Parameters
    ----------
    n_pages : int, default=1
        The pages may hold a billion pixels together.
    shape : (int, int), default=(256, 384)
        Height and width of a page.
    font : path-like, default=None
        A TrueType or OpenType file. By default DejaVu Sans, which comes with Matplotlib.
    font_size : float, default=16
        The font's em size in pixels.
    text : str, default=None
        Its words flow from page to page, and repeat until all are full. By default, random English words,
        numbers and symbols that between them use every printable ASCII character.
    random_state : int, RandomState or None, default=None
        Seeds the default text.
    return_text : bool, default=False
        Whether to return what each page says too.

    Returns
    -------
    pages : ndarray of shape (n_pages, height, width), uint8
    texts : list of str
        Only if `return_text`: each page's lines, joined by newlines.

    Examples
    --------
    >>> pages, texts = make_text_pages(1, shape=(48, 96), text="Hello, world!", return_text=True)
    >>> pages.shape, texts[0].splitlines()
    ((1, 48, 96), ['Hello,', 'world!'])
    """
    from PIL import Image, ImageDraw, ImageFont

    check_scalar(n_pages, "n_pages", Integral, min_val=1)
    check_scalar(font_size, "font_size", Real, min_val=1)
    if np.shape(shape) != (2,):
        raise ValueError(f"shape must be (height, width); got {shape!r}.")
    height, width = (int(check_scalar(side, "shape", Integral, min_val=1)) for side in shape)
    if n_pages * height * width > _MAX_PIXELS:
        raise ValueError(f"{n_pages:,} pages of shape {shape} are past the limit of {_MAX_PIXELS:,} pixels.")
    if text is not None and not text.strip():
        raise ValueError(f"text must hold at least one word; got {text!r}.")

    source = files("matplotlib") / "mpl-data/fonts/ttf/DejaVuSans.ttf" if font is None else Path(font)
    content = io.BytesIO(source.read_bytes())
    try:
        # The other layout engine is not in every build of Pillow, and would move the glyphs.
        face = ImageFont.truetype(content, font_size, layout_engine=ImageFont.Layout.BASIC)
    except OSError as error:
        raise ValueError(f"{source} is not a TrueType or OpenType font: {error}.") from None
    margin, line_height = max(round(font_size / 4), 1), sum(face.getmetrics())
    tops = range(margin, height - margin - line_height + 1, line_height)
    if not tops or width < 2 * (margin + font_size):
        raise ValueError(f"A page of shape {shape} is too small for font_size={font_size}.")

    words = (
        generated_words(check_random_state(random_state)) if text is None else itertools.cycle(text.split())
    )
    lines = _wrap(words, lambda line: face.getlength(line) <= width - 2 * margin)
    pages, texts = np.empty((n_pages, height, width), np.uint8), []
    for page in pages:
        canvas = Image.new("L", (width, height), 255)
        page_lines = list(itertools.islice(lines, len(tops)))
        for top, line in zip(tops, page_lines, strict=True):
            ImageDraw.Draw(canvas).text((margin, top), line, fill=0, font=face)
        page[:] = np.asarray(canvas)
        texts.append("\n".join(page_lines))
    return (pages, texts) if return_text else pages


def _wrap(words: Iterator[str], fits: Callable[[str], bool]) -> Iterator[str]:
    line = ""
    for word in words:
        if line and fits(f"{line} {word}"):
            line += f" {word}"
            continue
        if line:
            yield line
        line = word[0]
        for character in word[1:]:  # A word longer than a line is broken.
            if not fits(line + character):
                yield line
                line = ""
            line += character
