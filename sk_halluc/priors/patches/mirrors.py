"""Double a training set with its mirror images."""

import numpy as np


def _flip(width: int, offset: int) -> np.ndarray:
    return (width - 1 + offset - np.arange(width)).clip(0, width - 1)


def mirror_offset(images: list[np.ndarray], aligned: bool) -> int:
    """Return ``d`` such that column ``x`` of a mirror image is column ``width - 1 + d - x`` of its original.

    Aligned images turn about the axis that best maps their mean onto itself.
    """
    if not aligned:
        return 0
    slope = np.diff(np.mean(images, 0), axis=0)
    return min((0, -1, 1), key=lambda d: ((slope - slope[:, _flip(slope.shape[1], d)]) ** 2).sum())


def with_mirrors(images: list[np.ndarray], aligned: bool) -> list[np.ndarray]:
    """Return the images, followed by their mirror images."""
    offset = mirror_offset(images, aligned)
    return images + [image[:, _flip(image.shape[1], offset)] for image in images]
