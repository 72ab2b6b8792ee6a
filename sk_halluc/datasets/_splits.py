"""Set some sharp images aside, to measure a model on."""

from typing import NamedTuple

import numpy as np
from sklearn.model_selection import GroupShuffleSplit
from sklearn.utils import Bunch

_MOST_HELD_OUT_SUBJECTS = 30


class Split(NamedTuple):
    """Images to fit on, images to measure on, and a few words that say what the latter are.

    ``subjects`` says whom each image to fit on shows, if they are faces.
    """

    train: list[np.ndarray]
    held_out: list[np.ndarray]
    description: str
    subjects: np.ndarray | None = None


def marked_for_training(faces: Bunch) -> np.ndarray:
    """Return which faces their table marks for training. Without a ``split`` column, all are."""
    return np.isin(faces.split, ["train", "training", ""])


def unseen_subjects(faces: Bunch) -> np.ndarray:
    """Return which faces show a subject who has no face that is marked for training."""
    return ~np.isin(faces.subjects, faces.subjects[marked_for_training(faces)])


def split_faces(faces: Bunch) -> Split:
    """Follow the faces' own split if they have one. Otherwise hold out a tenth of the subjects, at most 30.

    Parameters
    ----------
    faces : Bunch
        With ``images``, ``subjects`` and ``split``, as from :func:`load_face_folder`.
    """
    fitted = marked_for_training(faces)
    if not fitted.all():
        unseen = unseen_subjects(faces)
        if not (fitted.any() and unseen.any()):
            raise ValueError(
                "The table's split column must mark some rows 'train', and leave some subject out of those."
            )
        return Split(
            list(faces.images[fitted]),
            list(faces.images[unseen]),
            "face(s) outside the train split",
            faces.subjects[fitted],
        )
    count = len(set(faces.subjects))
    if count < 2:
        raise ValueError(
            f"Training needs faces of at least 2 subjects, so that one can be held out; found {count}."
        )
    splitter = GroupShuffleSplit(
        1, test_size=min(max(count // 10, 1), _MOST_HELD_OUT_SUBJECTS), random_state=0
    )
    train, held_out = next(splitter.split(faces.images, groups=faces.subjects))
    return Split(
        list(faces.images[train]),
        list(faces.images[held_out]),
        "face(s) of other subjects",
        faces.subjects[train],
    )
