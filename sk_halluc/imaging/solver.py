"""The MAP estimate by preconditioned conjugate gradients, and the smooth image that it gives alone.

Equation numbers in this package are those of S. Baker and T. Kanade, "Hallucinating Faces",
CMU-RI-TR-99-32, 1999. Its Eq. 14 is the cost that :func:`solve` minimises.
"""

import warnings
from collections.abc import Callable

import numpy as np
from scipy import ndimage
from scipy.sparse.linalg import LinearOperator, cg
from sklearn.exceptions import ConvergenceWarning

from .burst import Burst
from .camera import from_dct, to_dct
from .closed_form import tiled_solution
from .color import from_planes
from .observation import Observation
from .warps import Shape

Operator = Callable[[np.ndarray], np.ndarray]

# A photograph's power spectrum is taken as sigma² / (the Laplacian's gain) ** power.
_SMOOTH_POWER, _SMOOTH_SIGMA = 1.6, 15.0
_ROUGH_NOISE = 1.0  # grey levels; a rough solve assumes at least this much, which speeds it up
_HOLE_EDGE = 7  # pixels; the preconditioner's longer step in a hole fades in over this distance


def warn_unconverged(effort: str, tol: float) -> None:
    """Say that a solver stopped early."""
    warnings.warn(f"The solver stopped after {effort}, short of tol={tol}.", ConvergenceWarning, stacklevel=2)


def solve(
    observation: Observation,
    prior_precision: np.ndarray,
    *,
    plane: int = 0,
    centre: np.ndarray | None = None,
    linear_term: np.ndarray | None = None,
    penalty: Operator | None = None,
    start: np.ndarray | None = None,
    tol: float = 0.02,
    max_iter: int = 1000,
) -> np.ndarray:
    """Minimise ``|y - A x|²_W + (x - centre)' D (x - centre) - 2 linear_term' x``.

    With ``x = centre + s``, that is the linear system ``(A' W A + D) s = A' W (y - A centre) + linear_term``.

    Parameters
    ----------
    observation : Observation
        Gives ``A``, ``W`` and, for the colour ``plane``, ``y``.
    prior_precision : ndarray
        ``D`` in the DCT, where it is diagonal.
    centre, linear_term, start : ndarray, optional
        Images; ``start`` is the first guess.
    penalty : callable, optional
        Applies a ``D`` that is not diagonal; ``prior_precision`` then only approximates it.
    tol : float
        Roughly the RMS distance from the exact solution at which to stop, in grey levels.
    """
    camera, precision, shape = observation.camera, observation.precision, observation.camera.shape
    unseen = observation.unseen
    diagonal = prior_precision + observation.density[~unseen].mean() * camera.gain()
    # The frames say little beyond their own Nyquist frequency, so the prior there sets the weakest mode.
    nyquist = min(1 / camera.magnification, 0.5)
    weakest = (
        prior_precision[max(round(nyquist * (shape[0] - 1)), shape[0] > 1), 0] + prior_precision.mean() * 1e-3
    )
    dtype = np.float32 if diagonal[0, 0] * 1e-5 < weakest * tol * 50 else np.float64
    prior_precision, diagonal = prior_precision.astype(dtype), diagonal.astype(dtype)

    def normal(spectrum: np.ndarray) -> np.ndarray:
        prior = to_dct(penalty(from_dct(spectrum))) if penalty else prior_precision * spectrum
        return camera.normal(spectrum, precision) + prior

    def precondition(spectrum: np.ndarray) -> np.ndarray:
        step = spectrum / diagonal
        if has_holes:
            # In a hole only the prior resists, so it takes a much longer step of its own.
            inner = to_dct(from_dct(spectrum) * depth) / (prior_precision + dtype(weakest / 1000))
            step += to_dct(from_dct(inner) * depth)
        return step

    def flat(operator: Operator) -> LinearOperator:
        return LinearOperator((unseen.size,) * 2, lambda v: operator(v.reshape(shape)).ravel(), dtype=dtype)

    has_holes = bool(unseen.any())
    if has_holes:
        depth = (
            np.sin(np.pi / 2 * np.minimum(ndimage.distance_transform_edt(unseen) / _HOLE_EDGE, 1)) ** 2
        ).astype(dtype)
    if centre is None:
        centre = np.full(shape, np.average(observation.planes[plane], weights=precision))
    centre = centre.astype(dtype)
    residual, linear_term = (
        observation.residual(centre, plane),
        None if linear_term is None else to_dct(linear_term).astype(dtype),
    )
    right_side = to_dct(camera.backproject(precision * residual)) + (
        0 if linear_term is None else linear_term
    )
    first = (
        tiled_solution(observation, prior_precision, residual, linear_term)
        if start is None
        else to_dct(start - centre)
    )
    step, unconverged = cg(
        flat(normal),
        right_side.astype(dtype).ravel(),
        x0=None if first is None else first.astype(dtype).ravel(),
        rtol=0,
        atol=tol * weakest * np.sqrt(unseen.size) / (10 if has_holes else 1) + 1e-20,
        maxiter=max_iter,
        M=flat(precondition),
    )
    if unconverged:
        warn_unconverged(f"max_iter={max_iter} steps", tol)
    return centre + from_dct(step.reshape(shape))


def photograph_precision(down: np.ndarray, across: np.ndarray) -> np.ndarray:
    """Return the inverse power spectrum of an ordinary photograph, at frequencies in cycles per pixel."""
    return (
        4 * np.sin(np.pi * down) ** 2 + 4 * np.sin(np.pi * across) ** 2
    ) ** _SMOOTH_POWER / _SMOOTH_SIGMA**2


def smoothness(shape: Shape) -> np.ndarray:
    """Return the same on the frequencies of an image's DCT."""
    down, across = (np.arange(n, dtype=np.float32) / (2 * n) for n in shape)
    return photograph_precision(down[:, None], across)


def smooth_reconstruction(observation: Observation, plane: int = 0) -> np.ndarray:
    """Return the best estimate that knows nothing of what the image shows."""
    return solve(observation, smoothness(observation.camera.shape), plane=plane, tol=0.3)


def rough_reconstruction(observation: Observation, plane: int = 0) -> np.ndarray:
    """Return a slightly softer one, which takes a quarter of the steps."""
    prior_precision = smoothness(observation.camera.shape) * max(1, (_ROUGH_NOISE / observation.noise) ** 2)
    return solve(observation, prior_precision, plane=plane, tol=2)


def finished_image(
    brightness: np.ndarray, observation: Observation, burst: Burst, chroma: np.ndarray | None = None
) -> np.ndarray:
    """Add colour if the frames have any, and return to their units. By default ``chroma`` is smooth."""
    colours = [
        rough_reconstruction(observation, plane) if chroma is None else chroma[plane - 1]
        for plane in range(1, len(observation.planes))
    ]
    return from_planes(np.stack([brightness, *colours])).astype(float) * burst.level


def finished_std(std: np.ndarray, burst: Burst) -> np.ndarray:
    """Give the brightness's standard deviation the shape and the units of the finished image."""
    return (
        np.stack([std] * 3, -1).astype(float) * burst.level
        if burst.color
        else std.astype(float) * burst.level
    )


def smooth_std(image: np.ndarray, observation: Observation) -> np.ndarray:
    """Return a rule-of-thumb standard deviation for an estimate whose prior gives none.

    Error gathers at edges, grows with the magnification and with the depth of a hole,
    and falls slowly with more frames.
    """
    camera = observation.camera
    magnification = camera.magnification * np.hypot(1, 2 * camera.blur)
    n_frames = observation.n_frames
    slope = sum(ndimage.correlate1d(image, [-0.5, 0, 0.5], axis) ** 2 for axis in (0, 1))
    edges = ndimage.uniform_filter(slope, 2 * round(magnification / 2) + 1).clip(0)
    variance = (0.13 * edges * max(magnification**2 - 1, 0) + 0.5 * (magnification - 1) ** 2) / n_frames
    variance += observation.noise**2 / n_frames * 0.5
    if observation.unseen.any():
        variance += 150 * np.minimum(ndimage.distance_transform_edt(observation.unseen), 20)
    return np.sqrt(variance)
