"""Recover a face or a line of text from a handful of pixels, with scikit-learn estimators."""

from importlib import import_module
from typing import Any

# Names load on first use, so that the command line's help needs no numerical library.
_HOMES = {
    "Burst": "imaging.burst",
    "Enhancement": "footage",
    "FaceAligner": "alignment",
    "FrameRegistration": "alignment",
    "MAPSuperResolver": "reconstruction",
    "ParentStructureRegressor": "priors",
    "PatchMixtureRegressor": "priors",
    "PyramidFeatures": "priors",
    "align_faces": "alignment",
    "cubic_spline": "imaging.simulate",
    "degrade": "imaging.simulate",
    "detect_faces": "footage",
    "determined_detail": "imaging.limits",
    "enhance": "footage",
    "load_face_model": "pipeline",
    "load_model": "persistence",
    "make_hallucinator": "pipeline",
    "sample_images": "pipeline",
    "save_model": "persistence",
}
_MODULES = ("datasets", "metrics", "model_selection")

__all__ = list(_HOMES)
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f".{_HOMES[name]}", __name__), name)
    if name in _MODULES:
        return import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*__all__, *_MODULES])
