"""Enhance a picture that was enlarged before it arrived from its true pixels, but answer in the file's."""

import math
from dataclasses import replace

import numpy as np

from .._base import MAX_SCALE
from ..imaging import warps
from ..imaging.interpolation import resampled, spline_enlarged
from ..io.enlarged import Enlargement
from ..io.images import Picture
from ._boxes import Box
from ._frames import check_size
from ._result import Enhancement
from ._sources import SourcePicture


def true_picture(frame: SourcePicture, enlargement: Enlargement) -> SourcePicture:
    """Return a frame as it was before it was enlarged."""
    missing = None if frame.missing is None else enlargement.recover_mask(frame.missing)
    return replace(frame, picture=Picture(enlargement.recover(frame.picture.pixels)), missing=missing)


def _warp_to_true(enlargement: Enlargement) -> np.ndarray:
    """Return the warp from the file's pixels to the true ones."""
    return np.column_stack([np.diag(1 / enlargement.factor), enlargement.to_true(np.zeros(2))])


def true_box(box: Box, enlargement: Enlargement) -> Box:
    """Return the true pixels that a box of the file touches."""
    x, y, width, height = enlargement.box_to_true(box)
    corners = np.array([[x, y], [x + width, y + height]]) - 0.5
    return Box.around(corners.round(2)).within(enlargement.shape)


def true_scale(scale: int, enlargement: Enlargement) -> int:
    """Return the magnification of the true pixels that is at least as fine as ``scale`` of the file's."""
    return min(math.ceil(scale * enlargement.factor.max() - 0.01), MAX_SCALE)


def in_file_pixels(
    result: Enhancement, enlargement: Enlargement, pixels: np.ndarray, box: Box, scale: int
) -> Enhancement:
    """Resample a result of true pixels to the ``box`` of the file's ``pixels``, ``scale`` times larger."""
    check_size(box, scale, 1)
    onto_result = warps.compose(box_warp(result.box, result.scale), _warp_to_true(enlargement))
    warp, shape = warps.compose(box_warp(box, scale), warps.invert(onto_result)), box.scaled(scale).shape
    # A player's black bars are no part of the true picture, and stay as the file has them.
    rows, columns = (
        abs((np.arange(shape[axis]) - warp[1 - axis, 2]) / warp[1 - axis, 1 - axis] - (length - 1) / 2)
        > length / 2
        for axis, length in enumerate(result.image.shape[:2])
    )
    beyond, white = rows[:, None] | columns, np.iinfo(pixels.dtype).max
    plain = spline_enlarged(pixels[box.pixels], scale, np.float32)

    def moved(image: np.ndarray, outside: np.ndarray = plain) -> np.ndarray:
        planes = resampled(np.moveaxis(np.atleast_3d(image), -1, 0).astype(np.float32), warp, shape)
        large = np.moveaxis(planes, 0, -1).reshape(outside.shape)
        large[beyond] = outside[beyond]
        return large.clip(0, white)

    return replace(
        result,
        image=moved(result.image),
        std=moved(result.std, np.zeros_like(plain)),
        spline=moved(result.spline),
        alternatives=None if result.alternatives is None else np.stack(list(map(moved, result.alternatives))),
        box=box,
        scale=scale,
        eyes=None if result.eyes is None else enlargement.to_file(result.eyes),
        blur=result.blur * float(enlargement.factor.mean()),
    )


def box_warp(box: Box, scale: int) -> np.ndarray:
    """Return the warp from a frame onto the enlargement of one box of it."""
    return warps.compose(warps.scaling(scale), warps.translation(-box.corner))
