"""Turn the names and ranges on a command line into files, frames and models."""

import math
from pathlib import Path

import numpy as np
from sklearn.pipeline import Pipeline

from ..footage import ClipFile, PictureFiles, Source
from ..io.images import SUFFIXES, list_images, picture_kind
from ..persistence import load_model
from ._options import FrameChoice


def _is_clip(path: Path) -> bool:
    if picture_kind(path) == "still":
        return False  # which spares loading FFmpeg
    from ..io.video import is_clip

    return is_clip(path)


def list_files(inputs: list[Path], each: bool = False, mask: Path | None = None) -> list[Path]:
    """Return the files named, with each folder replaced by its pictures, and with ``each`` its clips too."""
    if not each and len(inputs) > 1 and (whole := [p for p in inputs if p.is_dir() or _is_clip(p)]):
        raise ValueError(f"{whole[0]} must be the only input. To enhance several one by one, add --each.")
    files = []
    for path in inputs:
        if not path.is_dir():
            files.append(path)
            continue
        listed = list_images(path, {file.suffix.lower() for file in path.iterdir()} if each else SUFFIXES)
        found = [file for file in listed if file.suffix.lower() in SUFFIXES or _is_clip(file)]
        found = [file for file in found if not (mask and file.samefile(mask))]
        if not found:
            wanted = "pictures or videos" if each else "pictures. For a folder of videos, add --each"
            raise ValueError(f"The folder {path} holds no {wanted}.")
        files += found
    return files


def open_frames(
    files: list[Path], choice: FrameChoice, mask: np.ndarray | None = None
) -> tuple[Source, range]:
    """Return the frames of one scene, and the numbers of those that were asked for."""
    source: Source
    if len(files) == 1 and _is_clip(files[0]):
        source = ClipFile(files[0], mask, choice.aspect)
        if choice.time:
            start, stop = choice.time
            return source, source.clip.frames_between(start, math.inf if stop is None else stop)
    elif choice.time or choice.aspect:
        raise ValueError(
            f"--{'time' if choice.time else 'aspect'} is for a video, and {files[0]} is not one."
        )
    else:
        source = PictureFiles(files, mask)
    first, last = choice.frames or (0, None)
    span = range(source.n_frames)[first : None if last is None else last + 1]
    if not span:
        asked = f"{first}-{'' if last is None else last}"
        raise ValueError(
            f"--frames {asked} selects nothing: the input has frames 0 to {source.n_frames - 1}."
        )
    return source, span


def read_model(path: Path) -> Pipeline:
    """Open a model file, which must hold a whole pipeline."""
    model = load_model(path)
    if not isinstance(model, Pipeline):
        raise ValueError(f"{path} holds one {type(model).__name__}, not a whole pipeline.")
    return model
