"""Checks on whole frames, which may be large, so that only the part in use is ever read."""

from typing import Any

import numpy as np

from ._boxes import Box

MAX_FRAMES = 200
MAX_OUTPUT_PIXELS = 40_000_000
_MAX_BURST_PIXELS = 12_000_000


def _listed(frames: Any) -> Any:
    """One image on its own counts as one frame."""
    if hasattr(frames, "__array_interface__"):
        frames = np.asanyarray(frames)
        frames = [frames] if frames.ndim == 2 or (frames.ndim == 3 and frames.shape[2] in (3, 4)) else frames
    return frames


def check_frames(frames: Any) -> list[np.ndarray]:
    """Return frames of one shape and type."""
    frames = _listed(frames)
    if isinstance(frames, str) or not hasattr(frames, "__len__"):
        raise TypeError(f"frames must be a list of images, got {type(frames).__name__}.")
    if not 0 < len(frames) <= MAX_FRAMES:
        raise ValueError(f"frames must hold from 1 to {MAX_FRAMES} images, got {len(frames)}.")
    frames = [np.asarray(frame) for frame in frames]
    first = frames[0]
    if first.dtype.kind not in "iuf":
        raise TypeError(f"Each frame must hold integers or floats, got dtype {first.dtype}.")
    if first.ndim < 2 or first.shape[2:] not in ((), (3,)) or min(first.shape[:2]) < 4:
        raise ValueError(
            f"Each frame must have shape (h, w) or (h, w, 3), 4×4 or more, with no alpha; got {first.shape}."
        )
    for i, frame in enumerate(frames):
        if (frame.shape, frame.dtype) != (first.shape, first.dtype):
            raise ValueError(
                f"Frame {i} is {frame.shape} {frame.dtype}, but the first is {first.shape} {first.dtype}."
            )
    return frames


def check_size(box: Box, scale: int, n_frames: int) -> None:
    """Refuse a job that is past the limits, before any work is done."""
    pixels, name = box.width * box.height, f"{box.width}×{box.height} box"
    for count, limit, job, remedy in [
        (pixels * scale**2, MAX_OUTPUT_PIXELS, f"A {name} at scale {scale}", "a smaller box or scale"),
        (
            pixels * n_frames,
            _MAX_BURST_PIXELS,
            f"A {name} in {n_frames} frame(s)",
            "a smaller box or fewer frames",
        ),
    ]:
        if count > limit:
            raise ValueError(f"{job} has {count:,} pixels, over the limit of {limit:,}. Choose {remedy}.")


def check_missing(missing: Any, frames: Any) -> np.ndarray:
    """Return a ``(k, h, w)`` mask from one for each frame or for all, and from the frames' own masks."""
    frames = _listed(frames)
    shape = (len(frames), *np.shape(frames[0])[:2])
    missing = np.asarray(False if missing is None else missing)
    if missing.dtype != bool or missing.shape not in ((), shape, shape[1:]):
        raise ValueError(
            f"missing must be boolean, {shape[1:]} or {shape}; got {missing.dtype}, {missing.shape}."
        )
    if any(map(np.ma.is_masked, frames)):
        missing = missing | np.stack([np.atleast_3d(np.ma.getmaskarray(frame)).any(2) for frame in frames])
    return np.broadcast_to(missing, shape)
