"""The training images that a neighbour prior keeps, and the ways to widen them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..._base import Learned, require
from ...imaging.warps import Shape
from .._aligned import common_shape
from ..patches.mirrors import mirror_offset, with_mirrors
from .bank import Found


@dataclass(frozen=True, eq=False)
class Neighbors:
    """Where the ``k`` neighbours of each of a result's ``p`` patches came from, the nearest first.

    Attributes
    ----------
    size : int
        The side of a patch, in pixels of the result.
    patch : ndarray of shape (p, 2)
        The (x, y) of each patch's first pixel in the result.
    image : ndarray of shape (p, k)
        Each neighbour's index in the training ``y``.
    position : ndarray of shape (p, k, 2)
        The (x, y) of its first pixel there. That of a moved or mirrored copy may lie just outside.
    mirrored : boolean ndarray of shape (p, k)
        Whether the patch at that position was used mirrored.
    distance : ndarray of shape (p, k)
        Between the two patches' search keys.
    """

    size: int
    patch: np.ndarray
    image: np.ndarray
    position: np.ndarray
    mirrored: np.ndarray
    distance: np.ndarray


@dataclass(frozen=True, eq=False)
class Examples(Learned):
    """Grey training images, one below the other in ``pixels``; ``shapes`` is ``(n, 2)``."""

    pixels: np.ndarray
    shapes: np.ndarray
    aligned: bool
    mirror: bool

    def __post_init__(self) -> None:
        require(
            self, self.pixels.dtype == np.uint8 and self.shapes.shape[1:] == (2,) and self.shapes.min() > 0
        )
        require(self, self.pixels.shape == (self.shapes.prod(1, float).sum(),))
        require(self, not self.aligned or (self.shapes == self.shapes[0]).all())

    @classmethod
    def of(cls, images: list[np.ndarray], aligned: bool, mirror: bool) -> Examples:
        """Pack ``uint8`` images."""
        if aligned:
            common_shape(images)
        return cls(
            np.concatenate([i.ravel() for i in images]),
            np.array([i.shape for i in images], np.int64),
            aligned,
            mirror,
        )

    @property
    def shape(self) -> Shape:
        """The size of the first image, which aligned images share."""
        return int(self.shapes[0, 0]), int(self.shapes[0, 1])

    @cached_property
    def images(self) -> list[np.ndarray]:
        """The images, and their mirrors if they are wanted."""
        parts = np.split(np.asarray(self.pixels), np.cumsum(self.shapes.prod(1))[:-1])
        images = [part.reshape(shape) for part, shape in zip(parts, self.shapes, strict=True)]
        return with_mirrors(images, self.aligned) if self.mirror else images

    @cached_property
    def sheet(self) -> Sheet:
        """The same, ready for cutting patches."""
        return Sheet(self.images, 0)

    def locate(self, sheet: Sheet, origins: np.ndarray, size: int, found: Found) -> Neighbors:
        """Trace the addresses on ``sheet`` that a search found back to the training images."""
        order = found[1].argsort(1, kind="stable")
        addresses, distances = (np.take_along_axis(values, order, 1) for values in found)
        rows, columns = np.divmod(addresses, sheet.width)
        tops = sheet.starts // sheet.width
        number = np.searchsorted(tops - sheet.margin, rows, "right") - 1
        mirrored, image = np.divmod(number, len(self.shapes))
        x = columns - sheet.margin
        if self.mirror:
            offset = mirror_offset(self.images[: len(self.shapes)], self.aligned)
            x = np.where(mirrored, self.shapes[image, 1] + offset - size - x, x)
        position = np.stack([x, rows - tops[number]], -1)
        return Neighbors(size, origins[:, ::-1], image, position, mirrored > 0, np.sqrt(distances))


class Sheet:
    """Images on one strip, each with a mirrored ``margin``, so that one number addresses any patch."""

    def __init__(self, images: list[np.ndarray], margin: int) -> None:
        self.margin = margin
        self.width = max(image.shape[1] for image in images) + 2 * margin
        tops = np.cumsum([0] + [len(image) + 2 * margin for image in images])
        self.pixels = np.zeros((tops[-1], self.width), np.uint8)
        for top, image in zip(tops, images, strict=False):
            padded = np.pad(image, margin, "symmetric")
            self.pixels[top : top + len(padded), : padded.shape[1]] = padded
        self.starts = (tops[:-1] + margin) * self.width + margin
        """The address of each image's first pixel."""

    def patches(self, addresses: np.ndarray, size: int) -> np.ndarray:
        """Return the ``(..., size, size)`` patches whose first pixels are at ``addresses``."""
        # Taking each row of a patch as one item copies it in one move.
        flat = self.pixels.reshape(-1)
        rows = np.ndarray(len(flat) - size + 1, f"V{size}", flat, strides=1)
        patches = sliding_window_view(rows, (size - 1) * self.width + 1)[:, :: self.width][addresses]
        return patches.view(np.uint8).reshape(*addresses.shape, size, size)
