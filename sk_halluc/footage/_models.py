"""What footage needs to know about a fitted pipeline."""

from functools import cache
from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from ..faces import EyeFinder, FaceAligner
from ..pretrained import load_face_model
from ..priors import NetworkRegressor
from ..registration import CameraCalibration


@cache
def built_in_model() -> Pipeline:
    """Return the one shared copy, which no caller may change."""
    return load_face_model()


def step_of[T](model: Pipeline, kind: type[T]) -> T | None:
    """Return the model's step of this class, if it has one."""
    return next((step for _, step in model.steps if isinstance(step, kind)), None)


def is_face_model(model: Any) -> bool:
    """Return whether a fitted pipeline is for aligned faces, and not for images of any size, such as text."""
    if not isinstance(model, Pipeline):
        raise TypeError(f"model must be a fitted Pipeline, got {type(model).__name__}.")
    check_is_fitted(model)
    aligner = step_of(model, FaceAligner)
    by_position = all(getattr(step, "search", None) != "global" for _, step in model.steps)
    return aligner is not None and aligner.points_ is not None and by_position


def serves_any_scale(model: Pipeline) -> bool:
    """Return whether a model can leave the magnification that it was fitted for."""
    return is_face_model(model) or step_of(model, NetworkRegressor) is not None


def eye_finder(model: Pipeline | None) -> EyeFinder:
    """Return the model's eye finder, or else the built-in one."""
    own = getattr(model and step_of(model, FaceAligner), "eye_finder_", None)
    return own or built_in_model()["align"].eye_finder_


def knows_no_camera(model: Pipeline) -> bool:
    """Return whether a model has only seen a perfect camera, and cannot judge a real one itself."""
    camera = step_of(model, CameraCalibration)
    return step_of(model, NetworkRegressor) is None and (camera is None or camera.is_ideal)
