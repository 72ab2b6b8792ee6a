"""The built-in models."""

from importlib import resources

from sklearn.pipeline import Pipeline

from ..faces import FACE_SHAPE, EyeFinder, canonical_points
from ..imaging.color import WHITE
from ..pipeline import make_hallucinator
from ..priors.network import SCALE, TrainedNetwork, built_in_arrays
from ..priors.patches.appearance import Appearance

FACE_MODEL_FILE = resources.files(__package__) / "faces.npz"


def load_face_model(aligned: bool = False) -> Pipeline:
    """Return the built-in fitted pipeline, a ``"network"`` preset, which predicts the 128×96 canonical face.

    To go on training it, set ``prior__init="faces"`` and fit it again.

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
    model = make_hallucinator("network").set_params(align__find_eyes=not aligned, prior__cameras="simulated")
    prior = model["prior"]
    # The network judges each input's camera itself, so the first step states none.
    camera = {"blur_": 0.0, "fill_factor_": 1.0, "offset_": (0.0, 0.0), "sharpening_": 0.0, "noise_": 0.0}
    fitted = {
        "camera": camera | {"white_": WHITE, "dtype_": "uint8"},
        "align": {
            "shape_": FACE_SHAPE,
            "points_": canonical_points(),
            "eye_finder_": EyeFinder(**built_in_arrays("eyes")),
        },
        "prior": {
            "scale_": SCALE,
            "shape_": FACE_SHAPE,
            "network_": TrainedNetwork(built_in_arrays("faces"), prior.n_channels, prior.n_blocks),
            "appearance_": Appearance(**built_in_arrays("holes")),
            "n_steps_": 0,
            "few_subjects_": False,
        },
        "map": {"scale_": SCALE},
    }
    for name, attributes in fitted.items():
        vars(model[name]).update(attributes)
    return model
