"""Follow a box through frames to the nearest pixel."""

import numpy as np

from ..imaging.burst import Burst
from ..imaging.color import white_level
from ..imaging.matching import Match, best_match, best_offset, match_scores
from ._boxes import Box, cut, grey_view

_TEMPLATE_SIDE = 32
_FOUND = 0.6  # least correlation at which a match moves the search on


def track(frames: list[np.ndarray], box: Box, reach: float = 1.0, growing: bool = False) -> list[Match]:
    """Return where the first frame's box is in each frame. With ``growing``, its size may change too.

    The search goes ``reach`` box sides beyond every place where the box has been found so far.
    """
    factor = max(1, min(box.shape) // _TEMPLATE_SIDE)
    template = grey_view(frames[0][box.pixels], factor)
    # A plate is low, and a car moves further than that between frames.
    side = np.sqrt(2 * box.width * box.height) if growing else min(box.shape)
    half = np.subtract(template.shape[::-1], 1) / 2
    found, visited, last = [Match(box.middle, 1.0, 1.0)], box, box.middle
    for frame in frames[1:]:
        window = visited.grown(int(reach * side) // factor * factor).within(frame.shape)
        image = grey_view(frame[window.pixels], factor)
        planes = image, template, np.ones_like(image), np.ones_like(template)
        expected = (box.corner + (last - box.middle) / 2 - window.corner) / factor
        if growing:
            middle, zoom, score = best_match(*planes, expected + half, [1, *(m.zoom for m in found[-2:])])
            place = middle - half
        else:
            zoom, (place, score) = 1.0, best_offset(match_scores(*planes), template.shape, expected)
        found.append(Match(box.middle + window.corner + place * factor - box.corner, zoom, score))
        if score > _FOUND:
            last = found[-1].middle
            visited = visited.joined(box.placed(last, zoom))
    return found


def room_to_grow(box: Box, matches: list[Match]) -> Box:
    """Return the box at the greatest size at which it was found."""
    return box.joined(box.placed(box.middle, max(match.zoom for match in matches if match.score > _FOUND)))


def tracked_burst(
    frames: list[np.ndarray], missing: np.ndarray, box: Box, region: Box, matches: list[Match]
) -> Burst:
    """Cut ``region`` out of each frame, following the ``matches`` of the ``box`` inside it."""
    cuts = [region.moved(np.rint(match.middle - box.middle)) for match in matches]
    step = max(1, max(frames[0].shape) // 256)
    pixels = np.stack(list(map(cut, frames, cuts, strict=True)))
    return Burst(
        pixels,
        missing=np.stack([cut(mask, part, True) for mask, part in zip(missing, cuts, strict=True)]),
        box=np.array(box.moved(-region.corner)),
        # A dark face in a deep image says little about the scale, so the whole frame is asked too.
        white=white_level(np.append(pixels, np.nan_to_num(frames[0][::step, ::step], posinf=0, neginf=0))),
    )
