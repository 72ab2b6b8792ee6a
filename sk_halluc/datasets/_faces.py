"""Aligned faces from photos and a landmarks table."""

import os
from pathlib import Path

import numpy as np
from sklearn.utils import Bunch

from ..faces import align_faces
from ..imaging.color import luminance
from ..imaging.warps import fill_nearest
from ..io.landmarks import LandmarkTable, read_landmarks


def load_face_folder(
    folder: str | os.PathLike[str],
    landmarks: str | os.PathLike[str] | None = None,
    *,
    color: bool = False,
    method: str = "similarity",
) -> Bunch:
    """Load and align your own photos, one face for each row of a landmarks table.

    Parameters
    ----------
    folder : path-like
        Where the photos that the table names are.
    landmarks : path-like, default=None
        The table, by default ``landmarks.csv`` in `folder`. :doc:`/files` gives
        its columns; ``subject`` and ``split`` are optional. Points refer to the upright photo.
    color : bool, default=False
        Whether to return RGB instead of grey.
    method : {"similarity", "affine"}, default="similarity"
        The warp, as in `sk_halluc.align_faces`. ``"affine"`` needs the nose.

    Returns
    -------
    faces : Bunch
        images : ndarray of shape (n, 128, 96) or (n, 128, 96, 3)
            The aligned faces, uint8 whatever the depth of the photos.
        subjects : ndarray of shape (n,)
            Who each face is, for grouped cross-validation; the file's name where the table does not say.
        split : ndarray of shape (n,)
            In lower case; ``"train"`` if the table has no such column.
        filenames : ndarray of shape (n,)
            Paths of the photos.
        landmarks : ndarray of shape (n, 2, 2) or (n, 3, 2)
            (x, y) in the photos: the eye on the image's left, the other eye, the nose.
        DESCR : str
            Where the faces came from.

        Each other column of the table is an array of text under its own name.
    """
    path = Path(folder, "landmarks.csv") if landmarks is None else Path(landmarks)
    if not Path(folder).is_dir():
        raise FileNotFoundError(f"{folder} is not a folder.")
    if not path.exists():
        raise FileNotFoundError(
            f"There is no landmarks table at {path}. load_face_folder needs a CSV file with a row for each "
            "face and the columns file, right_eye_x, right_eye_y, left_eye_x and left_eye_y; name it with "
            "landmarks=. Without one, `sk-halluc train FOLDER` finds the eyes itself."
        )
    description = f"Faces from {folder}, aligned by the landmarks in {path}."
    return load_faces(Path(folder), read_landmarks(path), description, color=color, method=method)


def load_faces(folder: Path, table: LandmarkTable, description: str, *, color: bool, method: str) -> Bunch:
    from ..io.images import read_image

    columns = dict(table.columns)
    subjects = columns.pop("subject", table.files)
    split = columns.pop("split", ["train"] * len(table.files))
    if taken := sorted(columns.keys() & {"images", "subjects", "filenames", "landmarks"}):
        raise ValueError(f"Rename the landmarks table's column(s) {taken}: the result uses those names.")
    paths = table.paths(folder)

    faces = []
    for path, points, line in zip(paths, table.landmarks, table.lines, strict=True):
        picture = read_image(path)
        # What lies under transparent pixels was meant to stay hidden.
        photo = picture.pixels if picture.alpha is None else fill_nearest(picture.pixels, picture.alpha > 0)
        height, width = photo.shape[:2]
        if (points < -0.5).any() or (points > (width - 0.5, height - 0.5)).any():
            raise ValueError(
                f"Line {line} of the landmarks table puts {points.tolist()} outside {path}, "
                f"which is {width} pixels wide and {height} high."
            )
        faces.append(aligned_face(photo, points, color=color, method=method))
    return Bunch(
        images=np.stack(faces),
        subjects=np.array([subject or name for subject, name in zip(subjects, table.files, strict=True)]),
        split=np.char.lower(split),
        filenames=np.array([str(path) for path in paths]),
        landmarks=table.landmarks,
        DESCR=description,
        **{name: np.array(values) for name, values in columns.items()},
    )


def aligned_face(photo: np.ndarray, points: np.ndarray, *, color: bool, method: str) -> np.ndarray:
    """Align one uint8 or uint16 photo, to 8-bit grey or RGB."""
    to_eight_bit = 255 / np.iinfo(photo.dtype).max
    if photo.ndim == 3 and not color:
        photo = luminance(photo)
    face = align_faces([photo], points[None], method=method)[0]
    if face.ndim == 2 and color:
        face = np.dstack([face] * 3)
    return np.rint(face * to_eight_bit).clip(0, 255).astype(np.uint8)
