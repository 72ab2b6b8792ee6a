"""A mixture of low-rank Gaussians over patches of one size, conditioned on a burst."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from ..imaging.footprint import shrinking
from ..imaging.observation import Observation
from ..imaging.step import Learned, require
from ._conditioning import Posterior, inverse_cholesky
from ._groups import chunks
from ._patches import Blend, PatchEvidence, change_basis, patch_basis

LOG_WEIGHT_STEP = 1 / 12
_LARGEST_CODE = 35  # Finer steps gain nothing that can be measured, and compress worse.
_TAIL = 4.0  # Components are Student's t with these degrees of freedom, so that contrast may vary.
VIEW_SIDE = 4
_SCREEN_NOISE = 0.4  # grey levels
_N_CANDIDATES, _LOG_ODDS_KEPT = 6, 3.7
_UNMODELLED, _BEYOND_PATCH = 1.0, 1.0
_N_DRAWS = 2
_LOST_IN_BLENDING = 1.4  # Fitting a blend of independent draws to the frames removes half their variance.
_CHUNK_ROWS = 50_000


def quantised(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return small integers, and for each vector along the last axis the scale that restores it."""
    scales = (abs(vectors).max(-1) / _LARGEST_CODE + 1e-9).astype(np.float32)
    return np.rint(vectors / scales[..., None]).astype(np.int8), scales


def quadratic_terms(points: np.ndarray) -> np.ndarray:
    """Return the product of each pair of coordinates, with one as a last coordinate."""
    extended = np.vstack([points.T, np.ones(len(points), np.float32)])
    return np.concatenate([extended[i:] * row for i, row in enumerate(extended)]).T


def quadratic_forms(
    means: np.ndarray, covariances: np.ndarray, noise: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return what turns :func:`quadratic_terms` into squared Mahalanobis lengths, and the log-determinants.

    ``noise`` is a standard deviation added to every coordinate.
    """
    n = means.shape[1]
    root = inverse_cholesky(covariances / noise**2 + np.eye(n, dtype=covariances.dtype))
    centring = np.concatenate([root, -root @ means[:, :, None]], 2) / noise
    forms = centring.swapaxes(1, 2).copy() @ centring * (2 - np.eye(n + 1, dtype=np.float32))
    log_determinants = -2 * np.log(np.einsum("kii->ki", root) / noise).sum(1)
    return forms[(..., *np.triu_indices(n + 1))].T.astype(np.float32), log_determinants.astype(np.float32)


def cell_of(origins: np.ndarray, size: int, cells: tuple[int, ...]) -> np.ndarray:
    """Return the number of the nearest place, a quarter of a patch apart, that has its own mixing weights."""
    row, column = np.minimum(np.rint(origins * (4 / size)).astype(np.intp), np.subtract(cells[:2], 1)).T
    return row * cells[1] + column


def _cost(length: np.ndarray, log_determinant: np.ndarray, n_rows: np.ndarray | int) -> np.ndarray:
    """Return minus the log-likelihood under Student's t, in place of the squared Mahalanobis ``length``."""
    np.log(np.add(abs(length), _TAIL, out=length), out=length)
    length *= np.float32((_TAIL + n_rows) / 2)
    length += log_determinant / 2
    return length


@dataclass(frozen=True, eq=False)
class Mixture(Learned):
    """Patches of ``size`` pixels, as their lowest ``c`` by ``c`` cosine coefficients.

    Attributes
    ----------
    codes, scales : ndarray of shape (n_components, 1 + rank, c * c) and (n_components, 1 + rank)
        Their product holds each component's mean, then the factors of its covariance. Codes are bytes.
    remainder : ndarray of shape (n_components,)
        The variance of a pixel that the factors leave out.
    surprise : ndarray of shape (rows, columns, n_components)
        Minus the log of the mixing weights at each place, in steps of ``LOG_WEIGHT_STEP``.
    """

    size: int
    codes: np.ndarray
    scales: np.ndarray
    remainder: np.ndarray
    surprise: np.ndarray

    def __post_init__(self) -> None:
        count, n_vectors, n_coefficients = self.codes.shape
        require(self, count > 0 and n_vectors > 1 and self.scales.shape == (count, n_vectors))
        require(self, self.remainder.shape == self.surprise.shape[2:] == (count,) and self.surprise.size)
        require(self, n_coefficients == self.n_cosines**2 and VIEW_SIDE <= self.n_cosines <= self.size)

    @property
    def n_cosines(self) -> int:
        return round(self.codes.shape[2] ** 0.5)

    @cached_property
    def vectors(self) -> np.ndarray:
        return np.asarray(self.codes) * np.asarray(self.scales)[:, :, None]

    @cached_property
    def mirrored(self) -> "Mixture":
        """The model of the mirror image: for a symmetric class, a second opinion that needs no storage."""
        signs = np.resize(np.array([1, -1], np.int8), self.n_cosines)
        return replace(
            self, codes=self.codes * np.tile(signs, self.n_cosines), surprise=self.surprise[:, ::-1]
        )

    @cached_property
    def _surprise(self) -> np.ndarray:
        return np.asarray(self.surprise).reshape(-1, len(self.codes)) * np.float32(LOG_WEIGHT_STEP)

    @cached_property
    def _roughness(self) -> np.ndarray:
        """The variance of a pixel that a patch's three strongest factors do not explain."""
        return np.einsum("krd,krd->k", self.vectors[:, 4:], self.vectors[:, 4:]) / self.size**2

    @cached_property
    def _cache(self) -> dict[tuple, tuple[np.ndarray, ...]]:
        return {}

    def _coarse_view(self, blur: float) -> tuple[np.ndarray, ...]:
        """Return the map from a patch to the cosines of a 4×4 view, and each component's moments there."""
        if (blur,) not in self._cache:
            along = (
                patch_basis(VIEW_SIDE, VIEW_SIDE).T
                @ shrinking(self.size, VIEW_SIDE, blur)
                @ patch_basis(self.size, self.n_cosines)
            )
            view = np.kron(along, along)[1:].T.copy()
            seen = (self.vectors.reshape(-1, len(view)) @ view).reshape(*self.codes.shape[:2], -1)
            self._cache[blur,] = view, seen[:, 0].copy(), seen[:, 1:].swapaxes(1, 2) @ seen[:, 1:]
        return self._cache[blur,]

    def _view_costs(self, cosines: np.ndarray, blur: float, noise: float) -> np.ndarray:
        """Return minus the log-likelihood of each view under each component."""
        if (blur, noise) not in self._cache:
            _, means, covariances = self._coarse_view(blur)
            self._cache[blur, noise] = quadratic_forms(means, covariances, noise)
        forms, log_determinants = self._cache[blur, noise]
        return _cost(quadratic_terms(cosines) @ forms, log_determinants, cosines.shape[1])

    def log_likelihood(self, views: np.ndarray, origins: np.ndarray, blur: float, noise: float) -> float:
        """Return its mean, less a constant, over ``(n, 4, 4)`` views of the patches at ``origins``."""
        cosines = change_basis(views, patch_basis(VIEW_SIDE, VIEW_SIDE)).reshape(len(views), -1)[:, 1:]
        costs = (
            self._view_costs(cosines, blur, noise)
            + self._surprise[cell_of(origins, self.size, self.surprise.shape)]
        )
        least = costs.min(1, keepdims=True)
        return float(np.mean(np.log(np.exp(np.maximum(least - costs, -30)).sum(1, keepdims=True)) - least))

    def _candidates(self, evidence: PatchEvidence, noise: float) -> tuple[np.ndarray, ...]:
        """Shortlist by a coarse view of the current estimate; return patch, slot, component, log weight."""
        octave = round(np.log2(np.hypot(1, noise / _SCREEN_NOISE)))
        scores = self._view_costs(evidence.current @ self._coarse_view(0)[0], 0, _SCREEN_NOISE * 2**octave)
        if evidence.coverage.min() < 1:
            # The current estimate of a hole is only a guess, so its place counts for more.
            scores *= evidence.coverage[:, None]
        surprise = self._surprise[cell_of(evidence.origins, self.size, self.surprise.shape)]
        scores += surprise
        likely = np.flatnonzero(scores < scores.min(1, keepdims=True) + _LOG_ODDS_KEPT)
        patch, component = np.divmod(likely, len(self.codes))
        order = np.lexsort((scores.take(likely), patch))
        patch, component = patch[order], component[order]
        slot = np.arange(len(patch)) - np.searchsorted(patch, patch)
        patch, slot, component = (values[slot < _N_CANDIDATES] for values in (patch, slot, component))
        return patch, slot, component, -surprise[patch, component]

    def _posterior(
        self, evidence: PatchEvidence, patch: np.ndarray, component: np.ndarray, pitch: float
    ) -> tuple[Posterior, np.ndarray, np.ndarray]:
        """Factorise each distinct pair of rows and component once; also give each pair's number and mean."""
        geometry = evidence.geometries()
        _, first, which = np.unique(
            geometry[patch] * len(self.codes) + component, return_index=True, return_inverse=True
        )
        patch, component = patch[first], component[first]
        seen = np.empty((len(first), self.codes.shape[1], evidence.values.shape[1]), np.float32)
        starts = np.append(np.flatnonzero(np.diff(geometry[patch], prepend=-1)), len(patch))
        for block in chunks(len(starts) - 1, 32):
            for rows, start, stop in zip(
                evidence.rows(patch[starts[block]]), starts[block], starts[1:][block], strict=False
            ):
                for low in range(start, stop, 16):
                    part = slice(low, min(low + 16, stop))
                    np.matmul(
                        self.vectors[component[part]].reshape(-1, len(rows)),
                        rows,
                        out=seen[part].reshape(-1, rows.shape[1]),
                    )
        # Few rows see little of the remainder; many see the same of it again and again.
        exposure = min(1, 2 * (self.size / pitch / 16) ** 3) * max(1, seen.shape[2] / 200)
        extra = (_UNMODELLED * exposure * self.remainder[component] + 2e-3)[:, None]
        extra = extra + _BEYOND_PATCH * self._roughness[component, None] * evidence.outside[patch] ** 2
        precision = evidence.precision[patch]
        return Posterior(seen[:, 1:], precision / (1 + precision * extra)), which, seen[:, 0]

    def _synthesise(
        self, rows: np.ndarray, component: np.ndarray, weights: np.ndarray, level: np.ndarray
    ) -> np.ndarray:
        """Sum ``weights @ vectors[component]``, plus a ``level``, into the sorted ``rows``."""
        width, count = weights.shape[1], rows[-1] + 1
        columns = (component[:, None] * width + np.arange(width)).astype(np.int32)
        starts = (np.searchsorted(rows, np.arange(count + 1)) * width).astype(np.int32)
        table = self.vectors.reshape(-1, self.codes.shape[2])
        patches = sparse.csr_array((weights.ravel(), columns.ravel(), starts), (count, len(table))) @ table
        patches[:, 0] += self.size * np.bincount(rows, level)
        return patches

    def _pixels(self, coefficients: np.ndarray) -> np.ndarray:
        side = self.n_cosines
        return change_basis(coefficients.reshape(-1, side, side), patch_basis(self.size, side).T)

    def condition(
        self,
        observation: Observation,
        current: np.ndarray,
        origins: np.ndarray,
        blend: Blend,
        rng: np.random.Generator | None,
    ) -> None:
        """Add each patch's posterior mean to ``blend``, or with ``rng`` one draw from its posterior."""
        residual, pitch = observation.residual(current), observation.camera.magnification
        noise = 0.7 * observation.noise * min(1, pitch * VIEW_SIDE / self.size) / np.sqrt(len(residual))
        for part in chunks(len(origins), int(_CHUNK_ROWS / len(residual) / min(self.size / pitch, 16) ** 2)):
            evidence = PatchEvidence(observation, current, residual, origins[part], self.size, self.n_cosines)
            patch, slot, component, log_weight = self._candidates(evidence, noise)
            posterior, which, means = self._posterior(evidence, patch, component, pitch)
            z, level, length = posterior.infer(evidence.values[patch] - means[which], which)
            n_rows = np.maximum((evidence.precision > 0).sum(1) - 1, 0)[patch]
            scores = np.full((len(evidence.origins), slot.max() + 1), -np.inf, np.float32)
            scores[patch, slot] = log_weight - _cost(
                length.copy(), posterior.log_determinant()[which], n_rows
            )
            if rng:
                scores += rng.gumbel(size=scores.shape)
            best = np.flatnonzero(slot == scores.argmax(1)[patch])
            shares = np.exp(scores - scores.max(1, keepdims=True))
            shares[shares < (1 if rng else 0.03)] = 0
            shares = (shares / shares.sum(1, keepdims=True))[patch, slot]
            kept = np.flatnonzero(shares)
            weights = np.column_stack([shares[kept], z[kept] * shares[kept, None]])
            change = self._pixels(
                self._synthesise(patch[kept], component[kept], weights, level[kept] * shares[kept])
                - evidence.current
            )

            n_draws = 1 if rng else _N_DRAWS
            dz, dlevel = posterior.deviations(n_draws, rng or np.random.default_rng(0), which[best])
            spread = np.sqrt((_TAIL + length[best]) / (_TAIL + n_rows[best]), dtype=np.float32)[:, None]
            dz = np.pad(dz * spread[:, :, None], [(0, 0), (0, 0), (1, 0)]).reshape(-1, self.codes.shape[1])
            draws = self._synthesise(
                np.arange(len(dz)), component[best].repeat(n_draws), dz, (dlevel * spread).ravel()
            )
            draws = self._pixels(draws).reshape(len(best), n_draws, -1)
            if rng:
                blend.add(evidence, change, draws[:, 0] ** 2, _LOST_IN_BLENDING * draws[:, 0])
            else:
                blend.add(evidence, change, np.einsum("pnd,pnd->pd", draws, draws) / n_draws)
