"""Look for faces through a clip, a few times a second, and only where the picture has changed."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy import ndimage

from ..faces.detection import Detection
from ..imaging import warps
from ._boxes import Box, grey_view
from ._detection import locate_faces

if TYPE_CHECKING:
    from ..io.video import Clip, DecodedFrame

_SECONDS_BETWEEN_LOOKS = 0.24  # A visit of one second is seen four times.
_LEAST_LOOKS = 8
_FAINT_CONFIDENCE = 0.4  # enough to carry a track on, though not to make one
_CELL = 6  # Change is measured on means of this many pixels across, so that the smallest face covers one.
_LEAST_CHANGE, _SURE_CHANGE = 2, 8  # grey levels; between them, the clip's noise decides
_MARGIN = 24  # pixels around a change, which the detector needs to see
_PIXELS_FOR_A_CALL = 40_000  # A search costs as much to start as to cover this many pixels.
_SHARPNESS_SIDE = 32


class Sighting(NamedTuple):
    """A face in one frame. Of one face's sightings, that of highest ``quality`` is the best to enhance."""

    box: Box
    confidence: float
    quality: float


class Look(NamedTuple):
    """All the faces in one frame."""

    frame: int
    time: float
    faces: list[Sighting]


def _quality(pixels: np.ndarray, box: Box, face: Detection) -> float:
    """Return a product of the face's size, sharpness and frontalness."""
    side = _SHARPNESS_SIDE
    zoom = warps.scaling(side / min(box.shape))
    grey = warps.resample(grey_view(pixels[box.pixels]), zoom, (side, side))
    # The slight blur keeps noise from passing for detail.
    sharpness = ndimage.gaussian_gradient_magnitude(grey, 1).mean() / (grey.std() + 1)
    return float(min(box.shape) * sharpness * (0.5 + face.frontalness) * face.confidence)


def _overlap(first: Box, second: Box) -> bool:
    return min(first.moved(-second.corner).within(second.shape).shape) > 0


def _with_context(box: Box) -> Box:
    return box.grown(_MARGIN + min(box.shape) // 4)


def _changed_cells(preview: np.ndarray, before: np.ndarray) -> np.ndarray:
    change = abs(preview - before)
    return change > np.clip(8 * np.median(change), _LEAST_CHANGE, _SURE_CHANGE)


def _regions_to_search(changed: np.ndarray, known: list[Box], shape: warps.Shape) -> list[Box]:
    """Return boxes that do not overlap, hold every changed cell, and cut through no ``known`` face."""
    whole, zoom = Box(0, 0, *shape[::-1]), np.divide(shape, changed.shape)[::-1]
    labels, _ = ndimage.label(ndimage.maximum_filter(changed, 3))
    waiting = [
        _with_context(Box.around(zoom * [[columns.start, rows.start], [columns.stop, rows.stop]]))
        for rows, columns in ndimage.find_objects(labels)
    ]
    regions: list[Box] = []
    while waiting:
        region = waiting.pop()
        faces, others = ([box for box in boxes if _overlap(box, region)] for boxes in (known, regions))
        if not faces and not others:
            regions.append(region)
            continue
        known = [box for box in known if box not in faces]
        regions = [box for box in regions if box not in others]
        for box in [*map(_with_context, faces), *others]:
            region = region.joined(box)
        waiting.append(region)
    regions = [region.within(shape) for region in regions]
    cost = sum(region.width * region.height + _PIXELS_FOR_A_CALL for region in regions)
    return regions if cost < whole.width * whole.height else [whole]


def _frames_to_look_at(clip: Clip, frames: range) -> Iterator[DecodedFrame]:
    """Yield frames at even times, whatever the frame rate does, with the first and the last."""
    interval, due = min(_SECONDS_BETWEEN_LOOKS, len(frames) / clip.rate / _LEAST_LOOKS), -np.inf
    for frame in clip.scan(frames.start, frames.stop):
        if frame.time >= due or frame.index == frames[-1]:
            due = frame.time + 0.9 * interval
            yield frame


def look_through(clip: Clip, frames: range) -> Iterator[Look]:
    """Yield the faces in some of the ``frames``. Where nothing has changed, the last faces still stand."""
    faces: list[Sighting] = []
    searched = None  # each cell as it was when it last changed, so that slow changes add up
    for frame in _frames_to_look_at(clip, frames):
        preview = frame.preview(max(max(clip.shape) // _CELL, 16)).astype(np.float32)
        if searched is None:
            searched, changed = preview, np.ones(preview.shape, bool)
        else:
            changed = _changed_cells(preview, searched)
        if changed.any():
            pixels = frame.convert().pixels
            searched[changed] = preview[changed]
            for region in _regions_to_search(changed, [face.box for face in faces], clip.shape):
                part = pixels[region.pixels]
                faces = [face for face in faces if not _overlap(face.box, region)] + [
                    Sighting(box.moved(region.corner), face.confidence, _quality(part, box, face))
                    for box, face in locate_faces(part, _FAINT_CONFIDENCE)
                ]
        yield Look(frame.index, frame.time, faces)
