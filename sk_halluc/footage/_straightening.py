"""Show what lies between four corners as a rectangle."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._validation import check_numbers
from ..imaging import homographies, warps
from ..imaging.color import by_channel
from ._boxes import Box
from ._frames import MAX_OUTPUT_PIXELS
from ._result import Enhancement

_LEAST_SIDE = 2  # frame pixels


def checked_corners(corners: Any, shape: warps.Shape) -> tuple[np.ndarray, Box]:
    """Return the corners clockwise from the first, so that nothing is mirrored, and the box around them."""
    corners = check_numbers(corners, "corners", (4, 2))
    if not warps.lies_on(corners, shape, margin=1).all():
        raise ValueError(
            f"The corners {corners.tolist()} must lie in the frame, "
            f"which is {shape[1]} wide and {shape[0]} high."
        )
    points = (corners - corners.mean(0)) @ (1, 1j)
    order = np.argsort((np.angle(points) - np.angle(points[0])) % (2 * np.pi))
    sides = np.roll(points[order], -1) - points[order]
    turns = (sides.conj() * np.roll(sides, -1)).imag
    if abs(sides).min() < _LEAST_SIDE or (turns < abs(sides)).any():
        raise ValueError(
            f"The corners {corners.tolist()} must span a convex shape "
            f"with sides of {_LEAST_SIDE} pixels or more."
        )
    return corners[order], Box.given(Box.around(corners).grown(1), shape)


def straightened_image(
    image: np.ndarray, result: Enhancement, corners: np.ndarray, order: int = 3
) -> np.ndarray:
    """Straighten an image of the result's box. Each side is as long as the longer of the two that it was."""
    places = (corners - result.box.corner + 0.5) * result.scale - 0.5
    lengths = np.linalg.norm(np.roll(places, -1, 0) - places, axis=1)
    width, height = np.rint(lengths.reshape(2, 2).max(0)).astype(int).tolist()
    if width * height > MAX_OUTPUT_PIXELS:
        raise ValueError(f"A result of {width}×{height} pixels is over the limit of {MAX_OUTPUT_PIXELS:,}.")
    homography = homographies.fit_homography(warps.corners((height, width))[[0, 1, 3, 2]], places)
    points = homographies.project(homography, warps.pixel_centres((height, width)))
    moved = by_channel(lambda plane: warps.sample(plane, points, order), image)
    return moved.astype(float).clip(image.min(), image.max())


def straightened(result: Enhancement, corners: np.ndarray) -> Enhancement:
    """Straighten the images of a result whose box holds the ``corners``."""
    return replace(
        result,
        image=straightened_image(result.image, result, corners),
        std=straightened_image(result.std, result, corners, order=1),
        spline=straightened_image(result.spline, result, corners),
        corners=corners,
    )
