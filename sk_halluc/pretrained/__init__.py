"""The built-in models."""

from importlib import resources

from sklearn.pipeline import Pipeline

from ..persistence import load_model

FACE_MODEL_FILE = resources.files(__package__) / "faces.npz"


def load_face_model(aligned: bool = False) -> Pipeline:
    """Return the built-in fitted pipeline, which predicts the 128×96 canonical face.

    Parameters
    ----------
    aligned : bool, default=False
        If true, each input without landmarks is taken to cover exactly that face.
        Otherwise its eyes are found, within its ``box`` if it has one.

    Examples
    --------
    >>> import numpy as np
    >>> load_face_model(aligned=True).predict(np.full((1, 16, 12), 90, np.uint8)).shape
    (1, 128, 96)
    """
    with resources.as_file(FACE_MODEL_FILE) as path:
        return load_model(path).set_params(align__find_eyes=not aligned)
