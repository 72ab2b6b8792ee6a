"""What the priors of aligned images share: one size of image, which each input is taken to cover."""

import numpy as np

from .._base import MAX_SCALE
from .._records import Sample, grid_of
from ..imaging.warps import Grid, Shape


def common_shape(images: list[np.ndarray]) -> Shape:
    """Return the one height and width that aligned images share."""
    shapes = sorted({image.shape[:2] for image in images})
    if len(shapes) > 1:
        raise ValueError(
            f"search='per_pixel' needs aligned images of one size, got {shapes[:4]}; try search='global'."
        )
    return shapes[0][0], shapes[0][1]


def aligned_grid(sample: Sample, shape: Shape | None, scale: int) -> Grid:
    """Return the sample's grid. Without one its frames cover ``shape``, or else grow by ``scale``."""
    grid, (height, width) = grid_of(sample, scale), sample.burst.frame_shape
    if sample.grid is not None or shape is None:
        return grid
    down, across = shape[0] / height, shape[1] / width
    if abs(height * down / across - height) > 1.2 or max(down, across) > MAX_SCALE:
        raise ValueError(
            f"Frames of size {(height, width)} cannot cover this model's {shape} images: "
            f"they need the same proportions, at a magnification of at most {MAX_SCALE}. "
            "Give landmarks or crop them."
        )
    warp = np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2]])
    return Grid(shape, warp).offset_by(sample.burst.offset)
