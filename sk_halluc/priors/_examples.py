"""The training images that a neighbour prior keeps, and the ways to widen them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .._base import Learned, require
from ..imaging.warps import Shape


def common_shape(images: list[np.ndarray]) -> Shape:
    """Return the one shape that aligned images share."""
    shapes = sorted({image.shape for image in images})
    if len(shapes) > 1:
        raise ValueError(
            f"search='per_pixel' needs aligned images of one size, got {shapes[:4]}; try search='global'."
        )
    return shapes[0][0], shapes[0][1]


def with_mirrors(images: list[np.ndarray], aligned: bool) -> list[np.ndarray]:
    """Add each image's mirror. Aligned images turn about the axis that best maps their mean onto itself."""
    if not aligned:
        return images + [image[:, ::-1] for image in images]
    mean = np.mean(images, 0)
    flips = [(np.arange(mean.shape[1])[::-1] + offset).clip(0, mean.shape[1] - 1) for offset in (0, -1, 1)]
    slope = np.diff(mean, axis=0)
    flip = min(flips, key=lambda columns: ((slope - slope[:, columns]) ** 2).sum())
    return images + [image[:, flip] for image in images]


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
    def of(cls, images: list[np.ndarray], aligned: bool, mirror: bool) -> "Examples":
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
    def sheet(self) -> "Sheet":
        """The same, ready for cutting patches."""
        return Sheet(self.images, 0)


class Sheet:
    """Images on one strip, each with a mirrored ``margin``, so that one number addresses any patch."""

    def __init__(self, images: list[np.ndarray], margin: int) -> None:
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
