"""Pages of text to train on, from scans or from a font."""

import warnings
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from .._records import grey_bytes
from ._splits import Split
from ._text import make_text_pages

MAX_TEXT_PIXELS = 1_000_000_000
# A model that keeps its pages indexes them each time it is loaded, in time and memory that grow with them.
_KEPT_PIXELS, _MEASURED_PIXELS, _TILE = 2_000_000, 500_000, 256
_MOST_HELD_OUT_PAGES = 3
_LEAST_PAGE_SIDE = 8  # in pixels of the reduced page
_PAGES_EACH_SIZE, _PAGE_EMS = 4, (9, 20)


def load_pages(files: Iterable[Path], scale: int) -> list[np.ndarray]:
    """Read pages as 8-bit grey, cropped to a multiple of ``scale``. A tiny one is skipped with a warning."""
    from ..io.images import read_image

    pages, least, total = [], _LEAST_PAGE_SIDE * scale, 0
    for file in files:
        picture = read_image(file)
        if (total := total + len(picture.pixels) * picture.pixels.shape[1]) > MAX_TEXT_PIXELS:
            raise ValueError(
                f"With {file} the pages pass the limit of {MAX_TEXT_PIXELS:,} pixels. Use fewer."
            )
        (page,) = grey_bytes([picture.pixels])
        if picture.alpha is not None:  # A transparent background counts as white paper.
            opacity = picture.alpha / np.iinfo(picture.alpha.dtype).max
            page = np.rint(255 - (255 - page) * opacity).astype(np.uint8)
        if min(page.shape) < least:
            warnings.warn(f"Skipped {file}, which has a side of under {least} pixels.", stacklevel=2)
        else:
            pages.append(_cropped(page, scale))
    return pages


def split_pages(pages: list[np.ndarray], scale: int) -> Split:
    """Hold out part of the pages. Either part is cut down to a seeded sample of tiles if it is large."""
    train, held_out, description, _ = _hold_out(pages, scale)
    if (total := sum(page.size for page in train)) > _KEPT_PIXELS:
        warnings.warn(
            f"Fitting on a sample of {_KEPT_PIXELS:,} of the {total:,} training pixels, for speed.",
            stacklevel=2,
        )
    if sum(page.size for page in held_out) > _MEASURED_PIXELS:
        description = f"tile(s) from {len(held_out)} {description}"
    return Split(
        _sample_tiles(train, _KEPT_PIXELS, scale),
        _sample_tiles(held_out, _MEASURED_PIXELS, scale),
        description,
    )


def _sample_tiles(pages: list[np.ndarray], budget: int, scale: int) -> list[np.ndarray]:
    """Return the pages or, if they hold more than ``budget`` pixels, tiles from all over their print."""
    if sum(page.size for page in pages) <= budget:
        return pages
    tiles = []
    for page in pages:
        down, across = (min(length, _TILE // scale * scale) for length in page.shape)
        tiles += [
            page[y : y + down, x : x + across]
            for y in range(0, len(page) - down + 1, down)
            for x in range(0, page.shape[1] - across + 1, across)
        ]
    contrast = np.array([tile.std() for tile in tiles])
    order = np.random.default_rng(0).permutation(np.flatnonzero(contrast >= contrast.mean() / 2))
    return [tiles[i] for i in order[np.cumsum([tiles[i].size for i in order]) <= budget]]


def _hold_out(pages: list[np.ndarray], scale: int) -> Split:
    """Hold out whole pages or, of fewer than five, a band across the middle of each."""
    least = _LEAST_PAGE_SIDE * scale
    if len(pages) >= 5:
        held_out = np.linspace(0, len(pages), min(len(pages) // 5, _MOST_HELD_OUT_PAGES) + 2, dtype=int)[1:-1]
        return Split(
            [p for i, p in enumerate(pages) if i not in held_out], [pages[i] for i in held_out], "page(s)"
        )
    train, bands = [], []
    for page in pages:
        if len(page) < 3 * least:
            train.append(page)
            continue
        band = max(len(page) // 6 // scale * scale, least)
        top = (len(page) - band) // 2 // scale * scale
        train += [page[:top], page[top + band :]]
        bands.append(page[top : top + band])
    if not bands:
        raise ValueError(f"Too little text to hold some out: give 5 pages, or one {3 * least} pixels high.")
    return Split(train, bands, "band(s) across the pages")


def _cropped(page: np.ndarray, scale: int) -> np.ndarray:
    return page[: len(page) // scale * scale, : page.shape[1] // scale * scale]


def split_font(font: Path | None, sizes: Iterable[int], scale: int) -> Split:
    """Render pages of random words at each size, and hold out one of each."""
    split = Split([], [], "rendered page(s)")
    for size in sorted(set(sizes)):
        em = size * scale
        shape = _PAGE_EMS[0] * em, _PAGE_EMS[1] * em
        pages = make_text_pages(_PAGES_EACH_SIZE + 1, shape=shape, font=font, font_size=em, random_state=size)
        split.train.extend(pages[1:])
        split.held_out.append(pages[0])
    return split
