"""Choose and read the frames to fuse, from pictures or a video."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sklearn.pipeline import Pipeline

from ..footage import MAX_FRAMES, choose_reference
from ..io.images import SUFFIXES, Picture, check_read_size, list_images, read_image
from ..persistence import load_model
from ._messages import progress, working
from ._options import DEFAULT_WINDOW, FOLLOWED_SECONDS, Options

_VIDEO_SUFFIXES = frozenset(
    ".3gp .asf .avi .dv .flv .m2ts .m2v .m4v .mkv .mov .mp4 .mpeg .mpg .mts .mxf .ogv .ts .vob .webm .wmv .y4m".split()  # noqa: E501, SIM905
)
_CANDIDATES = 12  # frames of a video among which the reference is chosen


@dataclass(frozen=True)
class Frame:
    """A picture and where it came from. ``time`` is None unless that is a video."""

    picture: Picture
    path: Path
    number: int
    time: float | None = None


@dataclass(frozen=True)
class Shot:
    """The frames to fuse: the reference, then the others by nearness. ``boxes`` is None if yet unknown."""

    frames: list[Frame]
    n_available: int
    boxes: list[Any] | None = None
    quantizer: float = 0.0


def list_files(inputs: list[Path], each: bool, mask: Path | None) -> list[Path]:
    """Return the files named, with each folder replaced by its pictures, and with ``each`` its videos too."""
    if not each and len(inputs) > 1 and (whole := [p for p in inputs if p.is_dir() or _is_video(p)]):
        raise ValueError(f"{whole[0]} must be the only input. To enhance several one by one, add --each.")
    files = []
    for path in inputs:
        if not path.is_dir():
            files.append(path)
            continue
        found = list_images(path, SUFFIXES | _VIDEO_SUFFIXES if each else SUFFIXES)
        found = [file for file in found if not (mask and file.samefile(mask))]
        if not found:
            wanted = "pictures or videos" if each else "pictures. For a folder of videos, add --each"
            raise ValueError(f"The folder {path} holds no {wanted}.")
        files += found
    return files


def read_shot(files: list[Path], options: Options, faces: bool) -> Shot:
    """Read the window of frames around the reference, from one video or from pictures."""
    if _is_video(files[0]):
        return _read_video(files[0], options, faces)
    if options.time:
        raise ValueError(f"--time is for a video, and {files[0]} is not one. Use --frames.")
    span = _span(options, len(files))
    reference = span.start if options.reference is None else options.reference
    numbers = _window(span, reference, options.window or len(span))
    frames: list[Frame] = []
    for number in progress(sorted(numbers, key=lambda n: abs(n - reference)), "Reading", "frame"):
        frames.append(Frame(_read_picture(files[number]), files[number], number))
        first, last = frames[0], frames[-1]
        check_read_size(first.path, len(numbers), *first.picture.pixels.shape[:2])
        if _kind(last.picture) != _kind(first.picture):
            raise ValueError(
                f"{last.path} is {_kind(last.picture)}, but {first.path} is {_kind(first.picture)}. "
                "Frames of one scene must match; for separate photos, add --each."
            )
    return Shot(frames, len(files))


def _is_video(path: Path) -> bool:
    return path.suffix.lower() in _VIDEO_SUFFIXES


def _read_picture(path: Path) -> Picture:
    try:
        return read_image(path)
    except ValueError as error:
        if path.suffix.lower() in SUFFIXES:
            raise
        raise ValueError(f"{error} A video needs a suffix such as .mp4, .mov, .mkv or .avi.") from None


def _kind(picture: Picture) -> str:
    pixels = picture.pixels
    colour = "grey" if pixels.ndim == 2 else "colour"
    return f"{pixels.shape[1]}×{len(pixels)} {8 * pixels.itemsize}-bit {colour}"


def _span(options: Options, count: int) -> range:
    first, last = options.frames or (0, None)
    span = range(first, count if last is None else min(last + 1, count))
    if not span:
        asked = f"{first}-{'' if last is None else last}"
        raise ValueError(f"--frames {asked} selects nothing: the input has frames 0 to {count - 1}.")
    return span


def _window(span: range, reference: int, size: int) -> range:
    if reference not in span:
        raise ValueError(f"--reference {reference} is not among the frames {span[0]} to {span[-1]}.")
    if size > MAX_FRAMES:
        raise ValueError(f"{size:,} frames are past the limit of {MAX_FRAMES}. Fuse fewer with --window.")
    start = max(min(reference - (size - 1) // 2, span.stop - size), span.start)
    return range(start, min(start + size, span.stop))


def _read_video(path: Path, options: Options, faces: bool) -> Shot:
    from ..io.video import Clip

    clip, size = Clip(path), options.window or DEFAULT_WINDOW
    span = _span(options, clip.n_frames)
    if options.time:
        span = clip.frames_between(options.time[0], math.inf if options.time[1] is None else options.time[1])
    reference, boxes = span.start if options.reference is None else options.reference, None
    check_read_size(path, len(_window(span, reference, size)), *clip.shape)
    if options.reference is None and not (options.eyes or options.mask):
        with working("Choosing a frame"):
            stop, candidates = span.stop, []
            if options.box:
                candidates = clip.read(span.start, span.start + 1)
                # Much later, whoever stands at that place is likely to be someone else.
                if (options.time or options.frames or (0, None))[1] is None:
                    stop = min(stop, span.start + math.ceil(FOLLOWED_SECONDS * clip.rate))
            candidates += clip.sample(_CANDIDATES, span.start, stop)
            # A clip may open on a frame that reads as grey, such as a black one.
            colour = max(frame.pixels.ndim for frame in candidates)
            pixels = [
                f.pixels if f.pixels.ndim == colour else f.pixels[..., None].repeat(3, 2) for f in candidates
            ]
            best, boxes = choose_reference(pixels, options.box, faces=faces)
        reference = candidates[best].index if boxes else reference
    numbers = _window(span, reference, size)
    read = sorted(clip.read(numbers.start, numbers.stop), key=lambda frame: abs(frame.index - reference))
    if read[0].index != reference:
        raise ValueError(f"Frame {reference} is missing from {path}. The nearest is {read[0].index}.")
    frames = [Frame(Picture(f.pixels), path, f.index, f.time) for f in read]
    return Shot(frames, clip.n_frames, boxes, read[0].quantizer)


def read_model(path: Path) -> Pipeline:
    """Open a model file, which must hold a whole pipeline."""
    model = load_model(path)
    if not isinstance(model, Pipeline):
        raise ValueError(f"{path} holds one {type(model).__name__}, not a whole pipeline.")
    return model
