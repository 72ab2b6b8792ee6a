"""Checks on arrays, numbers and lists of images, each with a message that names the argument."""

from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse


def check_pixels(pixels: Any, name: str) -> np.ndarray:
    """Return a contiguous array of real numbers, none of them infinite."""
    if np.ma.isMaskedArray(pixels):
        pixels = np.ma.filled(pixels.astype(float), np.nan)
    try:
        pixels = np.asarray(pixels, order="C")
    except ValueError:
        shapes = sorted({np.shape(part) for part in pixels})
        raise ValueError(f"{name} must all have one shape, got {shapes[:4]}.") from None
    if pixels.dtype.kind not in "iuf":
        raise TypeError(f"{name} must hold integers or floats, got dtype {pixels.dtype}.")
    if pixels.size == 0:
        raise ValueError(f"{name} must not be empty, got shape {pixels.shape}.")
    if pixels.dtype.kind == "f" and np.isinf(pixels).any():
        raise ValueError(f"{name} must be finite, got {np.isinf(pixels).sum()} infinite value(s).")
    return pixels


def check_numbers(values: Any, name: str, *shapes: tuple[int, ...]) -> np.ndarray:
    """Return finite floats that have one of ``shapes``."""
    values = np.array(values, float, order="C")
    if values.shape not in shapes:
        raise ValueError(f"{name} must have shape {' or '.join(map(str, shapes))}, got {values.shape}.")
    if not np.isfinite(values).all():
        raise ValueError(f"{name} must be finite, got {np.array2string(values, threshold=12)}.")
    return values


def check_range(value: Any, name: str, low: float, high: float) -> None:
    """Refuse anything but one number from ``low`` to ``high``."""
    if not (isinstance(value, Real) and low <= float(value) <= high):
        raise ValueError(f"{name} must be a number from {low:g} to {high:g}, got {value!r}.")


def check_batch(images: Any, name: str) -> Any:
    """Return an array or a list with one item for each sample."""
    if images is None:
        raise ValueError(f"This step requires {name} to be passed, but the target {name} is None.")
    if sparse.issparse(images):
        raise TypeError(f"{name} must be dense; sparse input is not supported.")
    if isinstance(images, str) or not (hasattr(images, "__len__") or hasattr(images, "__array__")):
        raise TypeError(f"{name} must be an array or a list of images, got {type(images).__name__}.")
    if not isinstance(images, list | tuple):
        images = np.asanyarray(images)
        if images.dtype != object and images.ndim not in (3, 4):
            raise ValueError(
                f"{name} must have shape (n, h, w) or (n, h, w, 3), got {images.shape}. "
                "Put a single image in a list."
            )
    if len(images) == 0:
        raise ValueError(f"{name} holds 0 samples; at least 1 is needed.")
    return images


def check_images(images: Any, name: str) -> list[np.ndarray]:
    """Return complete grey or RGB images."""
    images = [check_pixels(image, name) for image in check_batch(images, name)]
    for image in images:
        if image.ndim < 2 or image.shape[2:] not in ((), (3,)):
            raise ValueError(f"Each image in {name} must have shape (h, w) or (h, w, 3), got {image.shape}.")
        if image.dtype.kind == "f" and np.isnan(image).any():
            raise ValueError(
                f"{name} must be complete, got {np.isnan(image).sum()} NaN value(s) in one image."
            )
    return images


def check_same_scale(first: float, second: float, names: str, ratio: float = 3) -> None:
    """Refuse two mean intensities that cannot belong to the same pictures."""
    if max(first, second) > ratio * min(first, second) > 0:
        raise ValueError(
            f"{names} are on different intensity scales: they average {first:.4g} and {second:.4g}."
        )
