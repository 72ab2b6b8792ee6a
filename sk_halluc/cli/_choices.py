"""Decide from the options of ``sk-halluc enhance`` what to enhance, or ask the user to."""

import math
from itertools import zip_longest

from ..footage import (
    ClipFile,
    Source,
    SourcePicture,
    Subject,
    at_sharpest_frame,
    faces_in_clip,
    faces_in_frame,
    fullest_frame,
)
from ._messages import comma_separated, on_terminal, say, working
from ._options import FOLLOWED_SECONDS, Options

SEE_THE_PAGE = " To see the frames and click on a face or drag a box, run: "
_MOST_LISTED = 12


def choose_subjects(
    source: Source,
    span: range,
    first: SourcePicture,
    options: Options,
    *,
    faces: bool,
    video: bool,
    find: str,
) -> list[Subject]:
    """Return the subjects, each in the frame to enhance.

    ``first`` is the frame that coordinates refer to, ``faces`` says whether the model is one of faces,
    ``video`` whether the output is a video, and ``find`` is the command that shows the choices.
    """
    if options.corners:
        return [Subject.from_corners(n, first, corners) for n, corners in enumerate(options.corners, 1)]
    fixed = options.reference is not None or bool(options.eyes) or (bool(options.mask) and not video)
    if options.box or options.eyes or not faces:
        marks = list(zip_longest(options.box, options.eyes)) or [(None, None)]
        subjects = [Subject.given(number, first, box, eyes) for number, (box, eyes) in enumerate(marks, 1)]
        if fixed or video or not isinstance(source, ClipFile):
            return subjects
        return _followed(source, span, subjects, options, faces)

    if not isinstance(source, ClipFile):
        with working("Finding faces"):
            return _picked(faces_in_frame(first), source, options, find)
    # One face in a frame that the user names is no reason to scan the whole clip.
    if fixed and not (options.face or video) and len(found := faces_in_frame(first)) == 1:
        return found
    found = faces_in_clip(source, span, on_terminal())
    if fixed and not set(options.face) - {"all"}:
        found = [face for face in found if face.shows_in(first.number)]
    found = _picked(found, source, options, find)
    if fixed or (options.paste and not video):
        return _in_one_frame(found, first.number if fixed else fullest_frame(found), source, options)
    return found


def _followed(
    source: ClipFile, span: range, subjects: list[Subject], options: Options, faces: bool
) -> list[Subject]:
    # Much later, whoever stands at that place is likely to be someone else.
    if options.box and (options.time or options.frames or (0, None))[1] is None:
        span = span[: math.ceil(FOLLOWED_SECONDS * source.clip.rate)]
    groups = [subjects] if options.paste else [[subject] for subject in subjects]
    with working("Choosing a frame"):
        return [found for group in groups for found in at_sharpest_frame(source, span, group, faces=faces)]


def _picked(found: list[Subject], source: Source, options: Options, find: str) -> list[Subject]:
    place = str(source.path) if options.reference is None else f"frame {options.reference} of {source.path}"
    if not found:
        raise ValueError(
            f"No face was found in {place}. Say where it is with --box X,Y,W,H "
            "(left, top, width and height), or for anything but a face add --text."
            f"{SEE_THE_PAGE}{find}"
        )
    numbered = {face.number: face for face in found}
    if "all" in options.face or (not options.face and len(found) == 1):
        return found
    if options.face and numbered.keys() >= set(options.face):
        return [face for face in found if face.number in options.face]
    listed = [
        f"{face.number} at {comma_separated(face.box)}"
        + (f" in frame {face.reference}" if face.track else "")
        for face in found[:_MOST_LISTED]
    ]
    raise ValueError(
        f"Found {len(found)} face{'s' * (len(found) > 1)} in {source.path}: {'; '.join(listed)}"
        f"{' and more' * (len(found) > _MOST_LISTED)} (X,Y,W,H). "
        f"Choose with --face N or --face all.{SEE_THE_PAGE}{find}"
    )


def _in_one_frame(found: list[Subject], number: int, source: ClipFile, options: Options) -> list[Subject]:
    for face in found:
        if face.track and not face.shows_in(number):
            first, last = face.track.frames[[0, -1]]
            absence = f"Face {face.number} shows in frames {first} to {last}, not in frame {number}"
            if "all" not in options.face:
                raise ValueError(f"{absence} of {source.path}.")
            say(f"Warning: {absence}, which is the one that is pasted.")
    return [face.in_frame(number, source.clip.shape) for face in found if face.shows_in(number)]
