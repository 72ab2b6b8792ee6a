"""Condition a patch mixture on a burst."""

from functools import cached_property, lru_cache

import numpy as np
from scipy import sparse

from ...imaging.observation import Observation
from ..patches.basis import change_basis, patch_basis
from ..patches.blend import Blend
from ..patches.conditioning import Posterior
from ..patches.evidence import PatchEvidence
from ..patches.groups import chunks
from ..patches.uncertainty import N_DRAWS
from .components import TAIL, VIEW_SIDE, Mixture

_N_SHARED_DRAWS = 8  # Variances that many bursts will share can afford more draws.
_LOST_IN_BLENDING = 1.4  # Fitting a blend of independent draws to the frames removes half their variance.
_CHUNK_ROWS = 50_000  # frames' pixels gathered at once
_LEAST_SHARE = 0.12  # Components less likely than this, relative to the best, are left out of the mean.
_MOST_SHARED_ROWS = 32  # With no more rows than this, it pays to factorise every component once.


def _pixels(mixture: Mixture, coefficients: np.ndarray) -> np.ndarray:
    side = mixture.n_cosines
    return change_basis(coefficients.reshape(-1, side, side), patch_basis(mixture.size, side).T)


def _synthesise(
    mixture: Mixture, rows: np.ndarray, component: np.ndarray, weights: np.ndarray, level: np.ndarray
) -> np.ndarray:
    """Sum ``weights @ vectors[component]``, plus a ``level``, into the sorted ``rows``."""
    width, count = weights.shape[1], rows[-1] + 1
    columns = (component[:, None] * width + np.arange(width)).astype(np.int32)
    starts = (np.searchsorted(rows, np.arange(count + 1)) * width).astype(np.int32)
    table = mixture.vectors.reshape(-1, mixture.codes.shape[2])
    patches = sparse.csr_array((weights.ravel(), columns.ravel(), starts), (count, len(table))) @ table
    patches[:, 0] += mixture.size * np.bincount(rows, level)
    return patches


class _Factorised:
    """Components as a camera sees them: ``seen[i]`` is its response to the vectors of ``component[i]``."""

    def __init__(
        self,
        mixture: Mixture,
        component: np.ndarray,
        seen: np.ndarray,
        precision: np.ndarray,
        outside: np.ndarray,
        magnification: float,
    ) -> None:
        # The variance that the factors leave out is fine detail, and counts as noise. Large pixels
        # average most of it away. It is the same in every frame, so more rows must not shrink it.
        exposure = min(1, 2 * (mixture.size / magnification / 16) ** 3) * max(1, seen.shape[2] / 200)
        extra = (exposure * mixture.remainder[component] + 2e-3)[:, None]
        extra = extra + mixture.roughness[component, None] * outside**2
        self.mixture, self.component, self.means = mixture, component, seen[:, 0]
        self.posterior = Posterior(seen[:, 1:], precision / (1 + precision * extra))
        self.log_determinants = self.posterior.log_determinant()

    def departures(self, which: np.ndarray, n: int, rng: np.random.Generator) -> np.ndarray:
        """Draw ``(len(which), n, pixels)`` departures from the posterior mean."""
        z, level = self.posterior.deviations(n, rng, which)
        coefficients = z @ self.mixture.vectors[self.component[which], 1:]
        coefficients[..., 0] += self.mixture.size * level
        return _pixels(self.mixture, coefficients).reshape(len(which), n, -1)

    def _drawn_variance(self, which: np.ndarray, n: int) -> np.ndarray:
        draws = self.departures(which, n, np.random.default_rng(0))
        return np.einsum("pnd,pnd->pd", draws, draws) / n

    def variance(self, which: np.ndarray) -> np.ndarray:
        """Return the posterior variance of each pixel."""
        distinct, copies = np.unique(which, return_inverse=True)
        return self._drawn_variance(distinct, N_DRAWS)[copies]


class _Shared(_Factorised):
    """Every component under one camera, which the next burst may well have too."""

    @cached_property
    def _variances(self) -> np.ndarray:
        return self._drawn_variance(self.component, _N_SHARED_DRAWS)

    def variance(self, which: np.ndarray) -> np.ndarray:
        return self._variances[which]


@lru_cache(maxsize=4)
def _shared(mixture: Mixture, camera: bytes, magnification: float) -> _Shared:
    count, n_vectors, length = mixture.codes.shape
    table = np.frombuffer(camera, np.float32).reshape(length + 2, -1)
    seen = (mixture.vectors.reshape(-1, length) @ table[2:]).reshape(count, n_vectors, -1)
    return _Shared(mixture, np.arange(count), seen, table[0], table[1], magnification)


def _factorised(
    mixture: Mixture, evidence: PatchEvidence, patch: np.ndarray, component: np.ndarray, magnification: float
) -> tuple[_Factorised, np.ndarray]:
    """Factorise each distinct pair of rows and component once; also give each pair's number."""
    geometry, n_components, n_rows = evidence.geometries(), len(mixture.codes), evidence.values.shape[1]
    if not geometry.any() and n_rows <= _MOST_SHARED_ROWS:
        camera = np.vstack([evidence.precision[0], evidence.outside[0], evidence.rows(slice(1))[0]])
        return _shared(mixture, camera.astype(np.float32).tobytes(), magnification), component
    _, first, which = np.unique(
        geometry[patch] * n_components + component, return_index=True, return_inverse=True
    )
    patch, component = patch[first], component[first]
    seen = np.empty((len(first), mixture.codes.shape[1], n_rows), np.float32)
    starts = np.append(np.flatnonzero(np.diff(geometry[patch], prepend=-1)), len(patch))
    for block in chunks(len(starts) - 1, 32):
        for rows, start, stop in zip(
            evidence.rows(patch[starts[block]]), starts[block], starts[1:][block], strict=False
        ):
            for low in range(start, stop, 16):
                part = slice(low, min(low + 16, stop))
                vectors = mixture.vectors[component[part]].reshape(-1, len(rows))
                np.matmul(vectors, rows, out=seen[part].reshape(-1, n_rows))
    precision, outside = evidence.precision[patch], evidence.outside[patch]
    return _Factorised(mixture, component, seen, precision, outside, magnification), which


def condition(
    mixture: Mixture,
    observation: Observation,
    current: np.ndarray,
    origins: np.ndarray,
    blend: Blend,
    rng: np.random.Generator | None,
    gain_map: np.ndarray | None,
) -> None:
    """Add each patch's posterior mean to ``blend``, or with ``rng`` one draw from its posterior.

    The mean is ``Σ r_k E[x | y, k]`` over a shortlist of components. With ``m`` rows, ``ν`` degrees of
    freedom, and ``d²`` and ``S`` the Mahalanobis length and covariance of ``y`` under component ``k``::

        log r_k = log π_k − (ν + m) / 2 · log(ν + d²) − log|S| / 2 + constant

    Student's t also widens the component's posterior variance, by ``(ν + d²) / (ν + m)``.
    """
    residual, magnification, size = (
        observation.residual(current),
        observation.camera.magnification,
        mixture.size,
    )
    noise = 0.7 * observation.noise * min(1, magnification * VIEW_SIDE / size) / np.sqrt(observation.n_frames)
    for part in chunks(len(origins), int(_CHUNK_ROWS / len(residual) / min(size / magnification, 16) ** 2)):
        evidence = PatchEvidence(
            observation, current, residual, origins[part], size, mixture.n_cosines, gain_map
        )
        patch, slot, component, log_weight = mixture.candidates(evidence, noise)
        factorised, which = _factorised(mixture, evidence, patch, component, magnification)
        z, level, length = factorised.posterior.infer(evidence.values[patch] - factorised.means[which], which)
        n_rows = np.maximum((evidence.precision > 0).sum(1) - 1, 0)[patch]
        costs = ((TAIL + n_rows) * np.log(TAIL + length) + factorised.log_determinants[which]) / 2
        scores = np.full((len(evidence.origins), slot.max() + 1), -np.inf, np.float32)
        scores[patch, slot] = log_weight - costs
        if rng:
            scores += rng.gumbel(size=scores.shape)
        shares = np.exp(scores - scores.max(1, keepdims=True))
        shares[shares < (1 if rng else _LEAST_SHARE)] = 0
        shares = (shares / shares.sum(1, keepdims=True))[patch, slot]
        kept = np.flatnonzero(shares)
        weights = np.column_stack([shares[kept], z[kept] * shares[kept, None]])
        patches = _synthesise(mixture, patch[kept], component[kept], weights, level[kept] * shares[kept])
        change = _pixels(mixture, patches - evidence.current)

        best = np.flatnonzero(slot == scores.argmax(1)[patch])
        widening = ((TAIL + length[best]) / (TAIL + n_rows[best])).astype(np.float32)[:, None]
        if rng:
            departure = factorised.departures(which[best], 1, rng)[:, 0] * np.sqrt(widening)
            blend.add(evidence, change, departure**2, _LOST_IN_BLENDING * departure)
        else:
            blend.add(evidence, change, factorised.variance(which[best]) * widening)
