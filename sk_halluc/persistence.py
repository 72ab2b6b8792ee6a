"""A model file that holds only arrays and JSON, so that opening one runs no code.

The file is a zip archive. ``model.json`` holds the format's version and a tree of objects, each named
from a fixed list of classes. Each array's bytes are a member of their own, with type and shape in the tree.
"""

import json
import math
import os
import zipfile
import zlib
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from ._records import FeatureSpace
from .faces import EyeFinder, FaceAligner
from .io.atomic import atomic_write
from .priors import LEARNED_PARTS, ParentStructureRegressor, PatchMixtureRegressor, PyramidFeatures
from .reconstruction import MAPSuperResolver
from .registration import FrameRegistration

FORMAT, VERSION = "sk-halluc model", 1
MAX_BYTES = 2 * 2**30
_MAX_JSON_BYTES = 2**20
_INDEX = "model.json"
_DTYPES = ("|u1", "|i1", "<i8", "<f4", "<f8")
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, OverflowError)
_DAMAGE += (ValueError, TypeError, LookupError, AttributeError)  # type: ignore[assignment]
_FITTED = {
    FrameRegistration: set(),
    FaceAligner: {"shape_", "eye_finder_"},
    PyramidFeatures: {"scale_"},
    ParentStructureRegressor: {"scale_", "model_"},
    PatchMixtureRegressor: {"scale_", "shape_", "mixtures_", "appearance_"},
    MAPSuperResolver: {"scale_"},
}
_CLASSES = {cls.__name__: cls for cls in (*_FITTED, *LEARNED_PARTS, EyeFinder, FeatureSpace, Pipeline)}


def _encode(value: Any, arrays: list[np.ndarray]) -> Any:
    def each(items: dict[str, Any]) -> dict[str, Any]:
        return {name: _encode(item, arrays) for name, item in items.items()}

    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list):
        return [_encode(item, arrays) for item in value]
    if isinstance(value, tuple):
        return {"tuple": _encode(list(value), arrays)}
    if isinstance(value, np.ndarray):
        arrays.append(np.ascontiguousarray(value, value.dtype.newbyteorder("<")))
        return {"array": len(arrays) - 1, "dtype": arrays[-1].dtype.str, "shape": value.shape}
    if isinstance(value, np.random.RandomState):
        return None  # It served only the fit, and has moved on since.
    name = type(value).__name__
    if _CLASSES.get(name) is not type(value):
        raise TypeError(
            f"Only this package's estimators and a Pipeline of them can be saved, got {name}. Use joblib."
        )
    if is_dataclass(value):
        return {
            "class": name,
            "params": each({field.name: getattr(value, field.name) for field in fields(value)}),
        }
    check_is_fitted(value)
    assert isinstance(value, BaseEstimator)
    if isinstance(value, Pipeline):
        return {"class": name, "params": each({"steps": list(value.steps)})}
    fitted = {attribute: getattr(value, attribute) for attribute in sorted(_FITTED[type(value)])}
    return {"class": name, "params": each(value.get_params(deep=False)), "fitted": each(fitted)}


def save_model(model: BaseEstimator, path: str | os.PathLike, *, overwrite: bool = False) -> None:
    """Write a fitted pipeline, or one of its steps, as arrays and JSON.

    The file appears whole or not at all. That of a neighbour model contains the training images.

    Parameters
    ----------
    model : Pipeline or estimator
        Made of this package's steps. A pipeline's ``memory`` and ``verbose`` are not saved.
    path : path-like
        Used as given; ``.npz`` is the usual suffix.
    overwrite : bool, default=False
        Whether an existing file may be replaced.
    """
    if not isinstance(model, BaseEstimator):
        raise TypeError(f"model must be a fitted pipeline or estimator, got {type(model).__name__}.")
    arrays: list[np.ndarray] = []
    index = json.dumps({"format": FORMAT, "version": VERSION, "model": _encode(model, arrays)}, indent=1)
    _check_size(sum(array.nbytes for array in arrays), MAX_BYTES)
    with atomic_write(path, overwrite=overwrite) as file, zipfile.ZipFile(file, "w") as archive:
        for name, data in [
            (_INDEX, index.encode()),
            *((f"{i}.bin", array.tobytes()) for i, array in enumerate(arrays)),
        ]:
            # A ZipInfo of our own has a fixed date, so that equal models give equal files.
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise ValueError(f"it holds {size:,} bytes, and the limit is {limit:,}")


def _read(archive: zipfile.ZipFile, name: str) -> bytes:
    member = archive.getinfo(name)
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} is compressed in a way that this format does not use")
    with archive.open(member) as file:
        return file.read(member.file_size)


def _decode(node: Any, archive: zipfile.ZipFile, unread: set[str]) -> Any:
    def each(items: dict[str, Any]) -> dict[str, Any]:
        return {name: _decode(item, archive, unread) for name, item in items.items()}

    if isinstance(node, list):
        return [_decode(item, archive, unread) for item in node]
    if not isinstance(node, dict):
        return node
    if "tuple" in node:
        return tuple(_decode(node["tuple"], archive, unread))
    if "array" in node:
        name = f"{node['array']}.bin"
        unread.remove(name)  # Reading one member many times would get round the limit on size.
        if node["dtype"] not in _DTYPES:
            raise ValueError(f"{name} has the type {node['dtype']!r}")
        if (
            archive.getinfo(name).file_size
            != math.prod(map(int, node["shape"])) * np.dtype(node["dtype"]).itemsize
        ):
            raise ValueError(f"{name} does not have the size of its shape {node['shape']}")
        array = np.frombuffer(_read(archive, name), node["dtype"]).reshape(node["shape"])
        if array.dtype.kind == "f" and not math.isfinite(array.sum(dtype=float)):
            raise ValueError(f"{name} holds values that are not finite")
        return array
    if node["class"] not in _CLASSES:
        raise ValueError(f"it names the unknown class {node['class']!r}")
    cls = _CLASSES[node["class"]]
    if cls is Pipeline:
        steps = _decode(node["params"]["steps"], archive, unread)
        if not all(type(step) in (*_FITTED, Pipeline) or step in (None, "passthrough") for _, step in steps):
            raise ValueError("a step of its pipeline is not an estimator")
        return Pipeline(steps)
    value = cls(**each(node["params"]))
    if cls in _FITTED:
        value._validate_params()
        if set(node["fitted"]) != _FITTED[cls]:
            raise ValueError(f"{cls.__name__} has the fitted attributes {sorted(node['fitted'])}")
        vars(value).update(each(node["fitted"]))
        value._check_fitted_state()
    return value


def load_model(path: str | os.PathLike) -> Any:
    """Read a file from :func:`save_model`. Nothing in it is executed.

    Raises
    ------
    ValueError
        If the file is damaged, is not a model, comes from a newer release or unpacks to over 2 GiB.
    """
    with open(path, "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                _check_size(sum(member.file_size for member in archive.infolist()), MAX_BYTES)
                _check_size(archive.getinfo(_INDEX).file_size, _MAX_JSON_BYTES)
                index = json.loads(_read(archive, _INDEX))
                if index["format"] != FORMAT:
                    raise ValueError(f"its format is {index['format']!r}")
                if index["version"] <= VERSION:
                    model = _decode(index["model"], archive, set(archive.namelist()))
                    check_is_fitted(model)
                    return model
        except _DAMAGE as error:
            raise ValueError(
                f"{os.fspath(path)} is damaged or is not an sk-halluc model file: {error}"
            ) from error
    raise ValueError(
        f"{os.fspath(path)} has format version {index['version']}, "
        f"newer than the {VERSION} that this release reads. Upgrade sk-halluc."
    )
