"""The built-in models."""

from importlib import resources
from typing import Any

from sklearn.pipeline import Pipeline

from ..faces import FACE_SHAPE, EyeFinder, canonical_points
from ..imaging.color import WHITE
from ..pipeline import make_hallucinator
from ..priors.network import SCALE, TrainedNetwork, built_in_arrays
from ..priors.patches.appearance import Appearance

FACE_MODEL_FILE = resources.files(__package__) / "faces.npz"
TEXT_MODEL_FILE = resources.files(__package__) / "text.npz"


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
    model = make_hallucinator("network").set_params(align__find_eyes=not aligned)
    vars(model["align"]).update(
        shape_=FACE_SHAPE, points_=canonical_points(), eye_finder_=EyeFinder(**built_in_arrays("eyes"))
    )
    return _fitted(model, "faces", shape_=FACE_SHAPE, appearance_=Appearance(**built_in_arrays("holes")))


def load_text_model() -> Pipeline:
    """Return the built-in fitted pipeline for Latin letters and digits in any font, and for any other scene.

    It is a global ``"network"`` preset, which predicts whole frames four times larger. :func:`enhance` takes
    it to other magnifications. To go on training it, set ``prior__init="text"`` and fit it again.

    Examples
    --------
    >>> import numpy as np
    >>> load_text_model().predict(np.full((1, 10, 30), 90, np.uint8)).shape
    (1, 40, 120)
    """
    model = make_hallucinator("network", search="global")
    vars(model["align"]).update(shape_=None, points_=None, eye_finder_=None)
    return _fitted(model, "text", shape_=None, appearance_=None)


def _fitted(model: Pipeline, name: str, **of_prior: Any) -> Pipeline:
    prior = model["prior"].set_params(cameras="simulated")
    network = TrainedNetwork(built_in_arrays(name), prior.n_channels, prior.n_blocks)
    vars(prior).update(of_prior, scale_=SCALE, network_=network, n_steps_=0, memorised_=False)
    # The network judges each input's camera itself, so the first step states none.
    camera = {"blur_": 0.0, "fill_factor_": 1.0, "offset_": (0.0, 0.0), "sharpening_": 0.0, "noise_": 0.0}
    vars(model["camera"]).update(camera, white_=WHITE, dtype_="uint8")
    model["map"].scale_ = SCALE
    return model
