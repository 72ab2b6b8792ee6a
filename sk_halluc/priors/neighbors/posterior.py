"""Treat the neighbours of a patch as a Gaussian, and condition it on the frames."""

from functools import cache

import numpy as np

from ..patches.basis import patch_basis
from ..patches.conditioning import Posterior
from ..patches.evidence import PatchEvidence
from ..patches.uncertainty import N_DRAWS

_CONTRAST_MATCHED = 0.65  # A neighbour is scaled by the ratio of the two contrasts to this power.
_CONTRAST_FLOOR = 2.0  # grey levels added to both, so that a flat neighbour is not blown up
_GENERIC_SHARE = 0.4  # variance of ordinary image structure, relative to the neighbours' own
# Further noise, as shares of the neighbours' variance: in every row, and for light from beyond the patch.
_ROW_ERROR, _BORDER_ERROR = 0.002, 0.3


@cache
def _generic_factors(size: int) -> np.ndarray:
    """Return cosines with a photograph's falling spectrum and unit variance, as rows."""
    basis = patch_basis(size, min(size, 7))
    squares = np.arange(basis.shape[1]) ** 2
    power = (np.add.outer(squares, squares).ravel()[1:] + 9.0) ** -1.5
    return (np.kron(basis, basis).T[1:] * size * np.sqrt(power / power.sum())[:, None]).astype(np.float32)


def posterior_patches(
    evidence: PatchEvidence, neighbours: np.ndarray, distances: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return each patch's change and variance, given its ``(n, k, size, size)`` neighbours.

    Let ``p_i`` be neighbour ``i`` less its mean, ``g_i`` the gain that matches its contrast, and ``w_i``
    its weight, which falls with distance. The prior of the patch ``x`` is::

        μ = Σ w_i g_i p_i
        x = μ + Σ z_i √w_i (g_i p_i − μ) + Σ z_j f_j + brightness,    z ~ N(0, I)

    The ``f_j`` are the factors of an ordinary photograph, which keep a mark that no neighbour has.
    :class:`Posterior` gives ``z`` from the frames. Its variance is estimated from a few draws.
    """
    n, k, size, _ = neighbours.shape
    pixels, rows = neighbours.reshape(n, k, -1).astype(np.float32), evidence.rows(slice(None))
    # Means and gains go into the small weights, so that the pixels are read only three times.
    levels = (pixels.reshape(n * k, -1) @ np.full(size * size, size**-2, np.float32)).reshape(n, k, 1)
    seen = pixels @ rows - levels  # A p_i
    used = (evidence.precision > 0).astype(np.float32)
    shares = (used / np.maximum(used.sum(1, keepdims=True), 1))[:, :, None]

    def variance(values: np.ndarray) -> np.ndarray:
        return np.maximum((values * values) @ shares - (values @ shares) ** 2, 0)

    # A patch that no row sees has no contrast to match, and keeps g_i = 1.
    floor = _CONTRAST_FLOOR**2 * (1 - shares.sum(1, keepdims=True) * np.float32(0.999))
    ratio = (variance(evidence.values[:, None]) + floor) / (variance(seen) + _CONTRAST_FLOOR**2)
    gains = ratio ** (_CONTRAST_MATCHED / 2)
    softened = distances + distances.min(1, keepdims=True) / 4 + 1e-3
    weights = ((softened.min(1, keepdims=True) / softened) ** 3)[:, None]
    weights /= weights.sum(2, keepdims=True)

    seen *= gains
    mean = weights @ seen  # A μ
    seen -= mean
    seen *= np.sqrt(weights).swapaxes(1, 2)  # the rows' response to each z_i
    spread = variance(seen).sum(1)
    generic, generic_scale = _generic_factors(size), np.sqrt(_GENERIC_SHARE * spread)[:, :, None]
    extra = spread * (_ROW_ERROR + _BORDER_ERROR * evidence.outside**2)
    posterior = Posterior(
        np.concatenate([seen, generic_scale * (generic @ rows)], 1),
        evidence.precision / (1 + evidence.precision * extra),
    )
    z, level, _ = posterior.infer(evidence.values - mean[:, 0])
    departures, level_departures = posterior.deviations(N_DRAWS, rng)

    # Collect the coefficient of each p_i in x: first for the posterior mean, then for each departure.
    z = np.concatenate([z[:, None], departures], 1)
    mix = z[..., :k] * np.sqrt(weights)
    mix -= mix.sum(2, keepdims=True) * weights
    mix[:, :1] += weights
    mix *= gains.swapaxes(1, 2)
    ordinary = (z[..., k:] * generic_scale).reshape(-1, len(generic)) @ generic
    patches = mix @ pixels + ordinary.reshape(n, -1, size * size)
    patches += np.column_stack([level, level_departures])[:, :, None] - mix @ levels
    return patches[:, 0] - evidence.current, (patches[:, 1:] ** 2).mean(1)
