"""How much detail the frames determine with no help from a prior: the second paper's limit."""

from dataclasses import dataclass

import numpy as np

from .._base import MAX_SCALE
from .burst import Burst, check_range
from .footprint import axis_taps
from .observation import ROUNDING_NOISE
from .solver import photograph_precision

_FREQUENCIES = 8  # sampled along each axis of the frames' own band


@dataclass(frozen=True)
class DeterminedDetail:
    """The result of :func:`determined_detail`.

    Attributes
    ----------
    share : float
        Of the result's unknowns, the share that the frames determine, from 0 to 1.
    magnification : float
        The magnification whose every pixel that many measurements would fix.
    """

    share: float
    magnification: float


def determined_detail(burst: Burst, scale: int) -> DeterminedDetail:
    """Say how much of a ``scale`` times larger image the frames determine; a prior supplies the rest.

    A pattern counts as determined to the degree that, at its strength in an ordinary photograph,
    it stands above the noise. Only the burst's shifts, blur, fill factor, noise and mean weights matter,
    not its pixels, and edges are ignored. Rounding to 8 bits always counts as noise (Theorem 1).

    Parameters
    ----------
    burst : Burst
        With its motion stated, or from :class:`FrameRegistration`. Of a warp, only the shift counts.
    scale : int
        From 1 to 16.

    Examples
    --------
    One frame fixes at most one in 16 of the unknowns at ×4:

    >>> round(determined_detail(Burst(np.zeros((1, 8, 8))), 4).magnification, 1)
    1.0
    """
    check_range(scale, "scale", 1, MAX_SCALE)
    if scale != int(scale):
        raise ValueError(f"scale must be a whole number, got {scale}.")
    scale, shifts = int(scale), burst.motion()[:, :, 2] % 1
    # Sampling folds each frequency onto the scale² that differ from it by whole cycles per frame pixel.
    cycles = ((np.arange(_FREQUENCIES)[:, None] + 0.5) / _FREQUENCIES + np.arange(scale)) / scale

    def responses(axis: int) -> np.ndarray:
        margin = 16 * scale
        centres = margin + (shifts[:, axis] + 0.5) * scale - 0.5
        weights, pixels, _ = axis_taps(
            centres, 2 * margin + scale, scale * (burst.fill_factor or 1), scale * (burst.blur or 0)
        )
        return np.einsum("kt,ktfa->fka", weights, np.exp(2j * np.pi * np.multiply.outer(pixels, cycles)))

    rows = np.einsum("fka,gkb->fgkab", responses(1), responses(0))
    strength = photograph_precision(cycles[:, None, :, None], cycles[None, :, None, :]) ** -0.5
    precision = burst.trust().mean((1, 2)) / ((burst.noise or 0) ** 2 + ROUNDING_NOISE**2)
    rows = rows * strength[:, :, None] * np.sqrt(precision)[:, None, None] / scale
    power = np.linalg.svd(rows.reshape(-1, len(shifts), scale**2), compute_uv=False) ** 2
    measurements = float((power / (1 + power)).sum(1).mean())
    return DeterminedDetail(measurements / scale**2, measurements**0.5)
