"""Numbered frames of one scene, from picture files or from a clip."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..io.images import Picture, check_read_size, read_image
from ._masks import conceal

if TYPE_CHECKING:
    from ..io import video


@dataclass(frozen=True)
class SourcePicture:
    """A picture and where it came from.

    ``missing`` marks its transparent and masked pixels, which are painted over, and is None if it can have
    none. ``time`` is None unless it is from a clip.
    """

    picture: Picture
    missing: np.ndarray | None
    path: Path
    number: int
    time: float | None = None
    quantizer: float = 0.0

    @property
    def unknown(self) -> np.ndarray:
        """``missing``, as an array even if it is None."""
        return np.broadcast_to(False, self.picture.pixels.shape[:2]) if self.missing is None else self.missing


class PictureFiles:
    """Picture files as the frames of one scene, numbered from 0. Only those asked for are opened."""

    def __init__(self, paths: Sequence[Path], mask: np.ndarray | None = None) -> None:
        self.paths, self.path, self.n_frames, self.mask = paths, paths[0], len(paths), mask
        self._last_read: dict[int, SourcePicture] = {}

    def read(self, numbers: range) -> list[SourcePicture]:
        """Read these frames, which must be of one size and kind."""
        frames: list[SourcePicture] = []
        for number in numbers:
            frames.append(self._last_read.get(number) or self._open(number))
            first, last = frames[0], frames[-1]
            check_read_size(first.path, len(numbers), *first.picture.pixels.shape[:2])
            if _kind(last.picture) != _kind(first.picture):
                raise MismatchedFrames(
                    f"{last.path} is {_kind(last.picture)}, but {first.path} is {_kind(first.picture)}. "
                    "Frames of one scene must match."
                )
        self._last_read = {frame.number: frame for frame in frames}
        return frames

    def sample(self, count: int, span: range) -> list[SourcePicture]:
        """Read at most ``count`` frames, spread over ``span``."""
        return self.read(span[:: math.ceil(len(span) / count)])

    def _open(self, number: int) -> SourcePicture:
        path = self.paths[number]
        return SourcePicture(*_concealed(read_image(path), self.mask, path), path, number)


class ClipFile:
    """A clip as the frames of one scene. ``aspect`` is as in :class:`~sk_halluc.io.video.Clip`."""

    def __init__(self, path: Path, mask: np.ndarray | None = None, aspect: float | None = None) -> None:
        from ..io.video import Clip

        self.clip = Clip(path, aspect=aspect)
        self.path, self.n_frames, self.mask = path, self.clip.n_frames, mask

    def read(self, numbers: range) -> list[SourcePicture]:
        """Read consecutive frames."""
        return list(map(self._picture, self.clip.read(numbers.start, numbers.stop)))

    def sample(self, count: int, span: range) -> list[SourcePicture]:
        """Read at most ``count`` frames, spread over ``span``."""
        return list(map(self._picture, self.clip.sample(count, span.start, span.stop)))

    def stream(self, span: range) -> Iterator[SourcePicture]:
        """Yield consecutive frames, always in RGB, holding one at a time."""
        return map(self._picture, self.clip.frames(span.start, span.stop))

    def _picture(self, frame: video.Frame) -> SourcePicture:
        picture, missing = _concealed(Picture(frame.pixels), self.mask, self.path)
        return SourcePicture(picture, missing, self.path, frame.index, frame.time, frame.quantizer)


Source = PictureFiles | ClipFile


class MismatchedFrames(ValueError):
    """Picture files differ in size or kind, and so are probably separate photos."""


def read_frame(source: Source, number: int) -> SourcePicture:
    """Read one frame."""
    return source.read(range(number, number + 1))[0]


def _concealed(picture: Picture, mask: np.ndarray | None, path: Path) -> tuple[Picture, np.ndarray | None]:
    height, width = picture.pixels.shape[:2]
    if mask is not None and mask.shape != (height, width):
        raise ValueError(f"The mask is {mask.shape[1]}×{len(mask)}, but {path} is {width}×{height}.")
    return (picture, None) if mask is None and picture.alpha is None else conceal(picture, mask)


def _kind(picture: Picture) -> str:
    pixels = picture.pixels
    colour = "grey" if pixels.ndim == 2 else "colour"
    return f"{pixels.shape[1]}×{len(pixels)} {8 * pixels.itemsize}-bit {colour}"


def pixels_of(frames: Sequence[SourcePicture]) -> list[np.ndarray]:
    """Return the frames' pixels, all in colour if any is: a black frame of a colour clip reads as grey."""
    arrays = [frame.picture.pixels for frame in frames]
    ndim = max(array.ndim for array in arrays)
    return [array if array.ndim == ndim else array[..., None].repeat(3, 2) for array in arrays]
