"""Read the sharp images that ``train`` and ``evaluate`` are given, showing progress."""

from pathlib import Path

from sklearn.utils import Bunch

from ..datasets import load_face_folder
from ..footage import load_portraits
from ..io.images import list_images
from ._messages import progress, working


def list_sharp_images(source: Path, table: Path | None, faces: bool) -> tuple[list[Path], Path | None]:
    """Return the pictures that ``source`` stands for, and the table that was given or lies there."""
    files = list_images(source) if source.is_dir() else [source]
    if faces and not table and source.is_dir():
        table = next(
            (path for path in list_images(source, [".csv"]) if path.stem.lower() == "landmarks"), None
        )
    if not (files or table):
        raise ValueError(f"The folder {source} holds no pictures.")
    return files, table


def read_faces(source: Path, photos: list[Path], table: Path | None, color: bool = False) -> Bunch:
    """Align the faces by the table, or find them if there is none."""
    if not table:
        return load_portraits(progress(photos, "Finding faces", "photo"), color=color)
    with working("Aligning"):
        return load_face_folder(source if source.is_dir() else source.parent, table, color=color)
