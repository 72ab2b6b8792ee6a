"""Put enhanced regions back into their frame."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..imaging.interpolation import spline_enlarged
from ._boxes import Box
from ._frames import check_frames
from ._result import Enhancement

_MAX_PIXELS = 250_000_000
_FEATHER = 0.08  # of the box's shorter side


def paste_back(frame: Any, results: Sequence[Enhancement]) -> np.ndarray:
    """Return the whole frame enlarged by a cubic spline, with each result faded into it.

    Parameters
    ----------
    frame : array-like of shape (h, w) or (h, w, 3)
        The first frame that :func:`enhance` was given.
    results : list of Enhancement
        All at one scale.
    """
    frame, scales = check_frames([frame])[0], sorted({result.scale for result in results})
    if len(scales) != 1:
        raise ValueError(f"The results must share one scale, got {scales}.")
    if any(result.corners is not None for result in results):
        raise ValueError("A straightened result does not fit into its frame. Enhance it without corners.")
    pixels = len(frame) * frame.shape[1] * scales[0] ** 2
    if pixels > _MAX_PIXELS:
        raise ValueError(
            f"The enlarged frame would have {pixels:,} pixels, over the limit of {_MAX_PIXELS:,}."
        )
    large = spline_enlarged(frame, scales[0], np.float32)
    for result in results:
        blend_in(large, result.image, result.box.scaled(result.scale))
    return large


def blend_in(large: np.ndarray, image: np.ndarray, box: Box) -> None:
    """Write ``image`` over the ``box`` of an enlarged frame, fading out towards its edges."""

    def ramp(start: int, length: int, whole: int) -> np.ndarray:
        # There is nothing to fade into at the edge of the frame.
        steps, reach = np.arange(length) + 0.5, _FEATHER * min(box.shape)
        inward = np.minimum(steps if start else np.inf, steps[::-1] if start + length < whole else np.inf)
        return np.broadcast_to(np.sin(np.pi / 2 * np.minimum(inward / reach, 1)) ** 2, length)

    share = np.outer(ramp(box.y, box.height, len(large)), ramp(box.x, box.width, large.shape[1]))
    large[box.pixels] += (image - large[box.pixels]) * share[(...,) + (None,) * (large.ndim - 2)]
