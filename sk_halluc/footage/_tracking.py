"""Follow a box through frames to the nearest pixel."""

import numpy as np

from ..imaging.burst import Burst
from ..imaging.color import white_level
from ..imaging.matching import best_offset, match_scores
from ._boxes import Box, cut, grey_view

_TEMPLATE_SIDE = 32
_FOUND = 0.6  # least correlation at which a match moves the search on


def track(frames: list[np.ndarray], box: Box, reach: float = 1.0) -> list[tuple[np.ndarray, float]]:
    """Return, for each frame, the (x, y) by which the first frame's box has moved, and the correlation there.

    The search goes ``reach`` box sides beyond every place where the box has been found so far.
    """
    factor = max(1, min(box.shape) // _TEMPLATE_SIDE)
    template = grey_view(frames[0][box.pixels], factor)
    found, visited, last = [(np.zeros(2, int), 1.0)], box, np.zeros(2, int)
    for frame in frames[1:]:
        window = visited.grown(int(reach * min(box.shape)) // factor * factor).within(frame.shape)
        image = grey_view(frame[window.pixels], factor)
        scores = match_scores(image, template, np.ones_like(image), np.ones_like(template))
        place, score = best_offset(scores, template.shape, (box.corner + last / 2 - window.corner) / factor)
        found.append((window.corner + place * factor - box.corner, score))
        if score > _FOUND:
            last = found[-1][0]
            visited = visited.joined(box.moved(last))
    return found


def tracked_burst(frames: list[np.ndarray], missing: np.ndarray, box: Box, region: Box) -> Burst:
    """Cut ``region`` out of each frame, following the ``box`` inside it."""
    cuts = [region.moved(offset) for offset, _ in track(frames, box)]
    step = max(1, max(frames[0].shape) // 256)
    pixels = np.stack(list(map(cut, frames, cuts)))
    return Burst(
        pixels,
        missing=np.stack([cut(mask, part, True) for mask, part in zip(missing, cuts, strict=True)]),
        box=np.array(box.moved(-region.corner)),
        # A dark face in a deep image says little about the scale, so the whole frame is asked too.
        white=white_level(np.append(pixels, np.nan_to_num(frames[0][::step, ::step], posinf=0, neginf=0))),
    )
