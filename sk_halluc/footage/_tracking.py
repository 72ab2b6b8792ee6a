"""Follow a box through frames to the nearest pixel, and choose the frame to enhance."""

from typing import Any

import numpy as np
from scipy import ndimage

from ..faces.detection import inspect_face
from ..imaging.burst import Burst
from ..imaging.color import white_level
from ..imaging.matching import best_offset, match_scores
from ._boxes import Box, cut, grey_view
from ._detection import detect_faces
from ._frames import check_frames

_TEMPLATE_SIDE = 32
_FRONTAL = 0.95  # likeness beyond which sharpness alone decides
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


def choose_reference(frames: Any, box: Any = None, *, faces: bool = True) -> tuple[int, list[Box]]:
    """Return the index of the sharpest frame that shows a frontal face, and the faces' boxes in it.

    Parameters
    ----------
    frames : list of arrays
        In order; they may be a sample from a long clip.
    box : (x, y, width, height), optional
        The subject in the first frame, which is then followed. Otherwise faces are detected;
        the list is empty if there is none.
    faces : bool, default=True
        If false, sharpness alone decides, and with no box it is that of the whole frame.
    """
    frames = check_frames(frames)
    shape, start = (len(frames[0]), frames[0].shape[1]), 0
    if box is not None or not faces:
        boxes = [Box(0, 0, *shape[::-1]) if box is None else Box.given(box, shape)]
    else:
        tried = sorted(set(np.linspace(0, len(frames) - 1, 5).round().astype(int).tolist()))
        start, boxes = next(((i, seen) for i in tried if (seen := detect_faces(frames[i]))), (0, []))
        if not boxes:
            return 0, []
    subject = max(boxes, key=lambda face: face.width)
    candidates = []
    for i, (offset, score) in enumerate(track(frames[start:], subject, 2), start):
        moved = subject.moved(offset).within(shape)
        if score > _FOUND and moved.width * moved.height > 0.8 * subject.width * subject.height:
            grey = grey_view(frames[i][moved.pixels], max(1, min(moved.shape) // 256))
            sharpness = ndimage.gaussian_laplace(grey, 0.8).std() / (grey.std() + 10)
            likeness = inspect_face(frames[i], moved).confidence if faces else 1
            candidates.append((sharpness * np.clip(likeness / _FRONTAL, 0.05, 1) ** 2, -i, moved))
    _, earliness, moved = max(candidates)
    if len(boxes) > 1 and -earliness != start:
        seen = detect_faces(frames[-earliness])
        return (-earliness, seen) if len(seen) >= len(boxes) else (start, boxes)
    return -earliness, boxes if len(boxes) > 1 else [moved]
