"""Everyday faces from a folder of FairFace."""

import csv
import os
from pathlib import Path

import numpy as np
from sklearn.utils import Bunch

_MANIFEST = Path(__file__).with_name("fairface.csv")
_SPLITS = ("train", "validation", "test")
_POINTS = ("right_eye", "left_eye", "nose", "right_mouth", "left_mouth")
_SHAPE = (224, 224, 3)
_DESCRIPTION = """\
FairFace

16,572 faces of adults in all poses and lights, 224 pixels square: 16,012 to train on, 350 for validation and
210 for testing, nearly balanced over seven groups. The set has no identities, so a person may recur.

They are the sharper ones of Kärkkäinen and Joo (2021), FairFace, https://github.com/joojs/fairface,
CC BY 4.0, in its version with padding 0.25. The photographs come from Flickr users. Age, gender and race are
the set's own labels. The landmarks are model-labelled, by YuNet.
"""


def load_fairface(folder: str | os.PathLike[str], split: str = "train") -> Bunch:
    """Load the faces of FairFace that the built-in model was trained or tested on.

    Parameters
    ----------
    folder : path-like
        FairFace's pictures with padding 0.25, in its own subfolders ``train`` and ``val``.
        Nothing is downloaded.
    split : {"train", "validation", "test"}, default="train"
        The first takes 2.4 GB of memory.

    Returns
    -------
    faces : Bunch
        photos : list of ndarray
            The whole pictures, uint8 RGB. They are not aligned.
        landmarks : ndarray of shape (n, 5, 2)
            The eye on the image's left, the other eye, the nose and the mouth's corners.
        age, gender, race, filenames : ndarray of shape (n,)
            The set's own labels, and the pictures' paths.
        DESCR : str
            The credit.
    """
    from ..io.images import read_image

    if split not in _SPLITS:
        raise ValueError(f"split must be one of {_SPLITS}, got {split!r}.")
    with _MANIFEST.open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == split]
    paths = [Path(folder, row["file"]) for row in rows]
    if absent := [path for path in paths if not path.is_file()]:
        raise FileNotFoundError(
            f"{len(absent)} of the {len(paths)} pictures are missing, such as {absent[0]}. "
            "The folder must hold FairFace's subfolders train and val."
        )
    photos = [read_image(path).pixels for path in paths]
    for path, photo in zip(paths, photos, strict=True):
        if photo.shape != _SHAPE:
            raise ValueError(
                f"{path} has shape {photo.shape}, not {_SHAPE}. Use the version with padding 0.25."
            )
    return Bunch(
        photos=photos,
        landmarks=np.array(
            [[(row[f"{point}_x"], row[f"{point}_y"]) for point in _POINTS] for row in rows], float
        ),
        filenames=np.array([str(path) for path in paths]),
        DESCR=_DESCRIPTION,
        **{name: np.array([row[name] for row in rows]) for name in ("age", "gender", "race")},
    )
