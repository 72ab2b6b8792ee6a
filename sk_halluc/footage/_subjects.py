"""What to enhance, and in which frame: faces that were found, or boxes that were given."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import ndimage

from ..faces.detection import inspect_face
from ._boxes import Box, grey_view, head_box
from ._detection import locate_faces
from ._placing import checked_eyes
from ._sources import ClipFile, SourcePicture, pixels_of
from ._straightening import checked_corners
from ._tracking import track
from ._tracks import Track, find_tracks

_CANDIDATES = 12  # frames among which the reference for a given box is chosen
_LEAST_CORRELATION = 0.6  # Below it, a followed box shows something else.
_LEAST_VISIBLE = 0.8  # share of a followed box that must lie in the frame


@dataclass(frozen=True, eq=False)
class Subject:
    """A region in the frame whose number is ``reference``.

    ``number`` counts the subjects of one input from 1. If it was given ``by_eyes`` alone, ``box`` only
    surrounds them, as it does any ``corners``. A face that was found has a ``confidence``, and in a clip
    its ``track``.
    """

    number: int
    reference: int
    box: Box
    eyes: np.ndarray | None = None
    by_eyes: bool = False
    confidence: float | None = None
    track: Track | None = None
    corners: np.ndarray | None = None

    @classmethod
    def given(cls, number: int, frame: SourcePicture, box: Any = None, eyes: Any = None) -> Subject:
        """Return the subject that a user's box or eyes mark. With neither, it is the whole frame."""
        height, width = frame.picture.pixels.shape[:2]
        by_eyes = box is None and eyes is not None
        if eyes is not None:
            eyes = checked_eyes(np.reshape(eyes, (2, 2)), frame.picture.pixels)
        if by_eyes:
            box = Box.around(eyes).grown(int(np.ptp(eyes, axis=0).max()) + 2)
        return cls(
            number, frame.number, Box.given(box or (0, 0, width, height), (height, width)), eyes, by_eyes
        )

    @classmethod
    def from_corners(cls, number: int, frame: SourcePicture, corners: Any) -> Subject:
        """Return the flat subject between four corners."""
        corners, box = checked_corners(np.reshape(corners, (4, 2)), frame.picture.pixels.shape[:2])
        return cls(number, frame.number, box, corners=corners)

    def shows_in(self, number: int) -> bool:
        """Return whether a frame lies within the track. Without one, every frame does."""
        return self.track is None or bool(self.track.frames[0] <= number <= self.track.frames[-1])

    def in_frame(self, number: int, shape: tuple[int, int]) -> Subject:
        """Return a tracked face as it is in another frame."""
        assert self.track is not None
        return replace(self, reference=number, box=head_box(self.track.box_at(number), shape))


def faces_in_frame(frame: SourcePicture) -> list[Subject]:
    """Return the whole head of each face in one frame, from left to right."""
    pixels = frame.picture.pixels
    return [
        Subject(number, frame.number, head_box(box, pixels.shape[:2]), confidence=face.confidence)
        for number, (box, face) in enumerate(locate_faces(pixels), 1)
    ]


def faces_in_clip(source: ClipFile, span: range, progress: bool = False) -> list[Subject]:
    """Return the whole head of each tracked face, at its best moment."""
    tracks = find_tracks(source.clip, start=span.start, stop=span.stop, progress=progress)
    return [
        Subject(
            number,
            int(found.best),
            head_box(found.box, source.clip.shape),
            confidence=float(np.max(found.confidences)),
            track=found,
        )
        for number, found in enumerate(tracks, 1)
    ]


def fullest_frame(faces: Sequence[Subject]) -> int:
    """Return a frame that shows the most of the tracked faces: if possible, the best frame of one."""
    ends = [int(face.track.frames[0]) for face in faces if face.track]
    bests = [face.reference for face in sorted(faces, key=lambda face: -face.box.width)]
    return max(bests + ends, key=lambda number: sum(face.shows_in(number) for face in faces))


def at_sharpest_frame(
    source: ClipFile, span: range, subjects: Sequence[Subject], *, faces: bool
) -> list[Subject]:
    """Follow boxes from the first frame of ``span``, and return them in the frame that shows them best.

    Of a sample of frames, that is the sharpest and largest or, with ``faces``, the sharpest that is frontal.
    """
    frames = source.read(span[:1]) + source.sample(_CANDIDATES, span)
    pixels = pixels_of(frames)
    boxes, merits = [], np.ones(len(frames))
    for subject in subjects:
        box = subject.box
        followed = track(pixels, box, 2, growing=not faces)
        boxes.append([box.placed(match.middle, match.zoom).within(pixels[0].shape) for match in followed])
        for i, (moved, match) in enumerate(zip(boxes[-1], followed, strict=True)):
            visible = np.prod(moved.shape) / np.prod(box.shape) / match.zoom**2
            found = match.score > _LEAST_CORRELATION and visible > _LEAST_VISIBLE and min(moved.shape) >= 4
            merits[i] *= _merit(pixels[i], moved, faces) * match.zoom**2 if found else 0
    best = int(merits.argmax())
    return [
        replace(subject, reference=frames[best].number, box=moved[best])
        for subject, moved in zip(subjects, boxes, strict=True)
    ]


def _merit(frame: np.ndarray, box: Box, face: bool) -> float:
    grey = grey_view(frame[box.pixels], max(1, min(box.shape) // 256))
    # Dividing by the contrast keeps a brighter frame from counting as sharper.
    sharpness = float(ndimage.gaussian_laplace(grey, 0.8).std() / (grey.std() + 10))
    if not face:
        return sharpness
    seen = inspect_face(frame, box)
    return sharpness * (1 + seen.confidence * seen.frontalness)
