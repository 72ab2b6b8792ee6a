"""A model file that holds only arrays and JSON, so that opening one runs no code.

The file is a zip archive that ``np.load`` also opens. ``model.json`` holds the format's version and a tree
of objects, each named from the package's own steps and fitted parts. Each array is a ``.npy`` member.
In version 1 it was a ``.bin`` member of bare bytes, with its type and shape in the tree.
"""

import io
import json
import math
import os
import zipfile
import zlib
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.lib import format as npy
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from . import faces, priors, reconstruction, registration  # noqa: F401  (Importing them fills SAVABLE.)
from ._base import SAVABLE, Learned, Step, new_part
from .io.atomic import atomic_write

__all__ = ["holds_images", "load_model", "new_part", "save_model"]

FORMAT, VERSION = "sk-halluc model", 2
MAX_BYTES = 2 * 2**30
_MAX_JSON_BYTES = 2**20
_INDEX = "model.json"
_DTYPES = ("|b1", "|u1", "|i1", "<u2", "<i2", "<i4", "<i8", "<f2", "<f4", "<f8")
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, OverflowError, TokenError)
_DAMAGE += (ValueError, TypeError, LookupError, AttributeError, SyntaxError)  # type: ignore[assignment]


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
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {"dict": each(value)}
    if isinstance(value, np.ndarray):
        arrays.append(np.asarray(value, value.dtype.newbyteorder("<"), order="C"))
        if arrays[-1].dtype.str not in _DTYPES:
            raise TypeError(f"A model file cannot hold an array of {value.dtype}. Use joblib.")
        return {"array": len(arrays) - 1}
    if isinstance(value, np.random.RandomState | os.PathLike):
        return None  # Both served only the fit, and a path would tell of the machine that it ran on.
    name = type(value).__name__
    if type(value) not in (Pipeline, SAVABLE.get(name)):
        raise TypeError(
            f"Only this package's estimators and a Pipeline of them can be saved, got {name}. Use joblib."
        )
    if isinstance(value, Learned):
        return {"class": name, "params": each(value.__getstate__())}
    check_is_fitted(value)
    if isinstance(value, Pipeline):
        return {"class": name, "params": each({"steps": list(value.steps)})}
    fitted = {attribute: getattr(value, attribute) for attribute in sorted(value._fitted)}
    return {"class": name, "params": each(value.get_params(deep=False)), "fitted": each(fitted)}


def holds_images(model: Any) -> bool:
    """Return whether a training image could be got back from a fitted pipeline or step."""
    if isinstance(model, Pipeline):
        return any(holds_images(step) for _, step in model.steps)
    return isinstance(model, Step) and model.holds_images


def save_model(
    model: BaseEstimator, path: str | os.PathLike, *, overwrite: bool = False, include_images: bool = False
) -> None:
    """Write a fitted pipeline, or one of its steps, as arrays and JSON.

    The file appears whole or not at all.

    Parameters
    ----------
    model : Pipeline or estimator
        Made of this package's steps. A pipeline's ``memory`` and ``verbose`` are not saved.
    path : path-like
        Used as given; ``.npz`` is the usual suffix.
    overwrite : bool, default=False
        Whether an existing file may be replaced.
    include_images : bool, default=False
        Whether to save a model that gives its training images away: any neighbour model,
        any other that was fitted to too few distinct subjects, and a network that learned them by heart.
    """
    if not isinstance(model, BaseEstimator):
        raise TypeError(f"model must be a fitted pipeline or estimator, got {type(model).__name__}.")
    arrays: list[np.ndarray] = []
    index = json.dumps({"format": FORMAT, "version": VERSION, "model": _encode(model, arrays)}, indent=1)
    if holds_images(model) and not include_images:
        raise ValueError(
            "This model holds its training images: it searches them, or it learned from too few distinct "
            "subjects to hide them. Pass include_images=True to save it all the same."
        )
    members = {_INDEX: index.encode()}
    for number, array in enumerate(arrays):
        npy.write_array(buffer := io.BytesIO(), array, (1, 0), allow_pickle=False)
        members[f"{number}.npy"] = buffer.getvalue()
    _check_size(sum(map(len, members.values())), MAX_BYTES)
    with atomic_write(path, overwrite=overwrite) as file, zipfile.ZipFile(file, "w") as archive:
        for name, data in members.items():
            # A ZipInfo of our own has a fixed date, so that equal models give equal files.
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise ValueError(f"it holds {size:,} bytes, and the limit is {limit:,}")


def _member(archive: zipfile.ZipFile, name: str) -> zipfile.ZipInfo:
    member = archive.getinfo(name)
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} is compressed in a way that this format does not use")
    return member


def _read(archive: zipfile.ZipFile, name: str) -> bytes:
    member = _member(archive, name)
    with archive.open(member) as file:
        return file.read(member.file_size)


def _read_array(node: dict[str, Any], archive: zipfile.ZipFile, unread: set[str]) -> np.ndarray:
    bare = "dtype" in node  # as in version 1
    name = f"{node['array']}.{'bin' if bare else 'npy'}"
    unread.remove(name)  # Reading one member many times would get round the limit on size.
    if bare:
        shape, by_columns, dtype, start = node["shape"], False, np.dtype(node["dtype"]), 0
    else:
        with archive.open(_member(archive, name)) as file:
            npy.read_magic(file)
            (shape, by_columns, dtype), start = npy.read_array_header_1_0(file), file.tell()
    if dtype.str not in _DTYPES or by_columns:
        raise ValueError(f"{name} has the type {dtype.str!r}, or is stored by columns")
    if archive.getinfo(name).file_size != start + math.prod(map(int, shape)) * dtype.itemsize:
        raise ValueError(f"{name} does not have the size of its shape {shape}")
    array = np.frombuffer(_read(archive, name), dtype, offset=start).reshape(shape)
    if array.dtype.kind == "f" and not math.isfinite(array.sum(dtype=float)):
        raise ValueError(f"{name} holds values that are not finite")
    return array


def _restore_step(cls: type[Step], params: dict[str, Any], fitted: dict[str, Any]) -> Step:
    step = cls(**params)
    step._validate_params()
    if not all(name.endswith("_") and not name.startswith("_") for name in fitted):
        raise ValueError(f"{cls.__name__} has the fitted attributes {sorted(fitted)}")
    step.__setstate__(vars(step) | fitted)
    if {name for name in vars(step) if name.endswith("_")} != set(cls._fitted):
        raise ValueError(f"{cls.__name__} needs the fitted attributes {cls._fitted}, got {sorted(fitted)}")
    step._check_fitted_state()
    return step


def _decode(node: Any, archive: zipfile.ZipFile, unread: set[str]) -> Any:
    def each(items: dict[str, Any]) -> dict[str, Any]:
        return {name: _decode(item, archive, unread) for name, item in items.items()}

    if isinstance(node, list):
        return [_decode(item, archive, unread) for item in node]
    if not isinstance(node, dict):
        return node
    if "tuple" in node:
        return tuple(_decode(node["tuple"], archive, unread))
    if "dict" in node:
        return each(node["dict"])
    if "array" in node:
        return _read_array(node, archive, unread)
    if node["class"] == Pipeline.__name__:
        steps = _decode(node["params"]["steps"], archive, unread)
        if not all(isinstance(step, Step | Pipeline) or step in (None, "passthrough") for _, step in steps):
            raise ValueError("a step of its pipeline is not an estimator")
        return Pipeline(steps)
    if node["class"] not in SAVABLE:
        raise ValueError(f"it names the unknown class {node['class']!r}")
    if issubclass(cls := SAVABLE[node["class"]], Step):
        return _restore_step(cls, each(node["params"]), each(node["fitted"]))
    part = new_part(node["class"])
    part.__setstate__(each(node["params"]))
    return part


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
