"""Rectangles of whole pixels, and the parts of large frames that they cut out."""

from typing import Any, NamedTuple

import numpy as np

from ..imaging.burst import check_numbers
from ..imaging.color import WHITE, luminance, white_level
from ..imaging.warps import Shape, block_mean


def centre_of(box: tuple[float, float, float, float]) -> np.ndarray:
    """Return the (x, y) of a box's middle."""
    return np.add(box[:2], np.subtract(box[2:], 1) / 2)


class Box(NamedTuple):
    """The pixels ``frame[y:y + height, x:x + width]``."""

    x: int
    y: int
    width: int
    height: int

    @classmethod
    def around(cls, points: np.ndarray) -> Box:
        """Return the least box that holds the points."""
        low, high = np.floor(points.min(0) + 0.5), np.ceil(points.max(0) + 0.5)
        return cls(*map(int, (*low, *(high - low))))

    @classmethod
    def given(cls, box: Any, shape: Shape) -> Box:
        """Return the part of a user's box that lies in a frame of ``shape``."""
        whole = cls(*map(int, np.rint(check_numbers(box, "box (x, y, width, height)", (4,)))))
        kept = whole.within(shape)
        if min(kept.shape) < 4:
            raise ValueError(
                f"The box {tuple(whole)} must cover at least 4×4 pixels of the frame, "
                f"which is {shape[1]} wide and {shape[0]} high."
            )
        return kept

    @property
    def corner(self) -> np.ndarray:
        """The (x, y) of the first pixel."""
        return np.array([self.x, self.y])

    @property
    def middle(self) -> np.ndarray:
        """The (x, y) of the middle."""
        return centre_of(self)

    @property
    def shape(self) -> Shape:
        """Height and width."""
        return self.height, self.width

    @property
    def pixels(self) -> tuple[slice, slice]:
        """The index of the box in a frame."""
        return slice(self.y, self.y + self.height), slice(self.x, self.x + self.width)

    def moved(self, offset: np.ndarray) -> Box:
        """Return the box moved by (x, y)."""
        return Box(self.x + int(offset[0]), self.y + int(offset[1]), self.width, self.height)

    def placed(self, middle: np.ndarray, zoom: float) -> Box:
        """Return the box about another (x, y), ``zoom`` times as large."""
        size = np.rint(zoom * np.array(self[2:]))
        return Box(*map(int, (*np.rint(middle - (size - 1) / 2), *size)))

    def grown(self, margin: int) -> Box:
        """Return the box with a margin on every side."""
        return Box(self.x - margin, self.y - margin, self.width + 2 * margin, self.height + 2 * margin)

    def scaled(self, factor: int) -> Box:
        """Return the box in a frame ``factor`` times larger."""
        return Box(*(value * factor for value in self))

    def joined(self, other: Box) -> Box:
        """Return the least box that holds both."""
        return Box.around(
            np.array([box.corner + end for box in (self, other) for end in (0, np.array(box[2:]) - 1)])
        )

    def within(self, shape: tuple[int, ...]) -> Box:
        """Return the part inside a frame of ``shape``, which may be empty."""
        x, y = max(self.x, 0), max(self.y, 0)
        return Box(
            x,
            y,
            max(min(self.x + self.width, shape[1]) - x, 0),
            max(min(self.y + self.height, shape[0]) - y, 0),
        )


def cut(frame: np.ndarray, box: Box, beyond: float = 0) -> np.ndarray:
    """Copy the box out of a frame, with ``beyond`` where the frame ends."""
    part, inside = np.full(box.shape + frame.shape[2:], beyond, frame.dtype), box.within(frame.shape)
    if min(inside.shape):
        part[inside.moved(-box.corner).pixels] = frame[inside.pixels]
    return part


def grey_view(pixels: np.ndarray, factor: int = 1) -> np.ndarray:
    """Return the brightness in grey levels of 255, ``factor`` times smaller, for searching in."""
    grey = luminance(pixels) if pixels.ndim == 3 else pixels.astype(np.float32)
    return block_mean(np.nan_to_num(grey, nan=0, posinf=0, neginf=0), factor) * np.float32(
        WHITE / white_level(pixels)
    )


def head_box(face: Box, shape: tuple[int, ...]) -> Box:
    """Return the part of a frame of ``shape`` that holds the hair, ears and chin around a detected face."""
    side, above = round(0.16 * face.width), round(0.5 * face.height)
    return Box(face.x - side, face.y - above, face.width + 2 * side, face.height + above + side).within(shape)
