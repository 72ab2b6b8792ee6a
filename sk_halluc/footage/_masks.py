"""Masks and transparency: pixels that carry no information about the scene."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import ndimage

from ..imaging.warps import fill_nearest
from ..io.images import Picture, read_image

_MOST_MID_TONES, _MOST_MASKED = 0.2, 0.75


def read_mask(path: Path) -> np.ndarray:
    """Return where a mask is bright and not transparent."""
    mask = read_image(path)
    strength = np.atleast_3d(mask.pixels).max(2)
    if mask.alpha is not None:
        strength = np.minimum(strength, mask.alpha)
    peak = int(strength.max())
    marked = strength > peak // 2
    if not peak:
        problem = "marks nothing"
    elif ((strength > peak // 4) & (strength < peak - peak // 4)).mean() > _MOST_MID_TONES:
        problem = "is not black and white"
    elif marked.mean() > _MOST_MASKED:
        problem = f"marks {marked.mean():.0%} of the frame"
    else:
        return marked
    raise ValueError(f"The mask {path} {problem}. It must be white where to fill, and black elsewhere.")


def bounds(marked: np.ndarray, margin: int) -> tuple[slice, slice]:
    """Return the index of the least rectangle that holds the marked pixels, with a margin."""
    rows, columns = np.flatnonzero(marked.any(1)), np.flatnonzero(marked.any(0))
    down, across = (slice(max(ends[0] - margin, 0), ends[-1] + 1 + margin) for ends in (rows, columns))
    return down, across


def conceal(picture: Picture, mask: np.ndarray | None = None) -> tuple[Picture, np.ndarray]:
    """Paint over transparent and masked pixels, so that nothing can use their colour, and say where they are.

    Masked pixels become opaque, since they are to be filled.
    """
    unknown = np.zeros(picture.pixels.shape[:2], bool) if mask is None else mask
    if picture.alpha is not None:
        unknown = unknown | (picture.alpha == 0)
        if mask is not None:
            picture = replace(picture, alpha=picture.alpha | mask * ~picture.alpha.dtype.type(0))
    if not unknown.any():
        return picture, unknown
    pixels, near = picture.pixels.copy(), bounds(unknown, 1)
    pixels[unknown] = 0
    pixels[near] = fill_nearest(pixels[near], ~unknown[near])
    return replace(picture, pixels=pixels), unknown


def enlarged_alpha(alpha: np.ndarray, part: tuple[slice, slice], scale: int) -> np.ndarray:
    """Enlarge part of an alpha channel linearly: a spline would ring into opaque and clear areas."""
    padded = tuple(slice(max(axis.start - 1, 0), axis.stop + 1) for axis in part)
    large = ndimage.zoom(alpha[padded], scale, order=1, mode="nearest", grid_mode=True)
    return large[
        tuple(
            slice((axis.start - wide.start) * scale, (axis.stop - wide.start) * scale)
            for axis, wide in zip(part, padded, strict=True)
        )
    ]
