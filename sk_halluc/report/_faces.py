"""The faces that were found, as plain data and as a page on which to choose what to enhance."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from ..footage import SourcePicture, Subject
from ..imaging.color import white_level
from ._pages import cropped, data_url, render

_LONGEST_SIDE, _THUMBNAIL_SIDE = 4096, 128
_MOST_PIXELS = 250_000_000  # in all the frames of one page; more are shown smaller


def face_facts(face: Subject) -> dict[str, Any]:
    """Return a face's facts as data that JSON can hold. Outside a clip, its times are None."""
    first = last = face.reference
    times = {}
    if face.track:
        first, last = face.track.frames[[0, -1]]
        times = dict(zip(face.track.frames, face.track.times.round(3).tolist(), strict=True))
    return {
        "number": face.number,
        "box": list(map(int, face.box)),
        "confidence": round(face.confidence or 0, 3),
        "frame": face.reference,
        "time": times.get(face.reference),
        "first_frame": int(first),
        "last_frame": int(last),
        "start": times.get(first),
        "end": times.get(last),
    }


def render_faces(
    facts: dict[str, Any],
    faces: Sequence[Subject],
    frames: Iterable[SourcePicture],
    n_shown: int,
    command: str,
) -> str:
    """Return the page, which loads nothing.

    Parameters
    ----------
    facts : dict
        What ``sk-halluc find --json`` prints.
    faces : list of Subject
    frames : iterable of SourcePicture
        The ``n_shown`` frames to step through, in any order. They include each face's reference.
    command : str
        The quoted command to which the page adds a frame and a box.
    """
    shown, thumbnails = {}, {}
    for frame in frames:
        shape, white = frame.picture.pixels.shape[:2], white_level(frame.picture.pixels)
        side = min(_LONGEST_SIDE, int(max(shape) * math.sqrt(_MOST_PIXELS / n_shown / math.prod(shape))))
        here = [face for face in faces if face.track is None and face.reference == frame.number]
        here += [
            face.in_frame(frame.number, shape) for face in faces if face.track and face.shows_in(frame.number)
        ]
        shown[frame.number] = {
            "number": frame.number,
            "time": frame.time,
            "image": data_url(frame.picture, side, white, exact=False),
            "boxes": [{"face": face.number, "box": list(map(int, face.box))} for face in here],
        }
        for face in faces:
            if face.reference == frame.number:
                head = cropped(frame.picture, face.box)
                thumbnails[face.number] = data_url(head, _THUMBNAIL_SIDE, white)
    frames_in_order = [shown[number] for number in sorted(shown)]
    return render("faces.html", facts=facts, frames=frames_in_order, thumbnails=thumbnails, command=command)
