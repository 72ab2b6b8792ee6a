"""The methods under comparison, by the names that the tables use."""

from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from sk_halluc import cubic_spline, degrade, load_face_model, make_hallucinator

from ._portraits import portraits

_PRESETS: dict[str, tuple[str, dict[str, Any]]] = {
    "Hardie": ("hardie", {}),
    "Schultz": ("schultz", {}),
    "Printed": ("paper", {"map__second_derivative_weight": 0}),
    "Paper": ("paper", {}),
    "Neighbours": ("neighbors", {}),
}
TRAINED = tuple(_PRESETS)
METHODS = (*TRAINED, "Built-in")
built_in = cache(load_face_model)


def fitted(method: str, high: Any, scale: int, search: str = "per_pixel") -> Pipeline:
    """Fit one of ``TRAINED`` to magnify by ``scale``."""
    preset, parameters = _PRESETS[method]
    return make_hallucinator(preset, search=search).set_params(**parameters).fit(degrade(high, scale), high)


@lru_cache(len(METHODS))
def face_model(method: str, scale: int, reduction: int) -> Pipeline:
    """Return the model that predicts faces ``reduction`` times smaller than the canonical one."""
    if method == "Built-in":
        return built_in(aligned=True)
    return fitted(method, degrade(portraits("train").images, reduction), scale)


def results(X: Any, scale: int, methods: Iterable[str] = METHODS, reduction: int = 1) -> dict[str, Any]:
    """Return the spline's faces and each method's."""
    predicted = {method: face_model(method, scale, reduction).predict(X) for method in methods}
    return {"Spline": np.asarray(cubic_spline(X, scale))} | predicted


def compared(X: Any, images: dict[str, Any], truth: Any) -> dict[str, Any]:
    """Return a picture's columns: the first frames, the results and the truth."""
    return {"Input": [burst.frames[0] for burst in X], **images, "Truth": truth}
