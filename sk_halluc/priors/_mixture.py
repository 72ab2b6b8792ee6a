"""A mixture of low-rank Gaussians over patches of one size, and which of them suit a patch."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._base import Learned, require
from ..imaging.footprint import shrinking
from ._conditioning import inverse_cholesky
from ._patches import PatchEvidence, change_basis, patch_basis

LOG_WEIGHT_STEP = 1 / 12
_LARGEST_CODE = 35  # Finer steps gain nothing that can be measured, and compress worse.
TAIL = 4.0  # Components are Student's t with these degrees of freedom, so that contrast may vary.
VIEW_SIDE = 4
_VIEW_POWER = (TAIL + VIEW_SIDE**2 - 1) / 2
_LEAST_MISFIT = 1e-3  # Rounding can take a very good fit below zero.
_SCREEN_NOISE = 0.4  # grey levels
_N_CANDIDATES, _LOG_ODDS_KEPT = 6, 3.0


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
    def with_mirrors(self) -> "Mixture":
        """Each component and its mirror image: for a symmetric class, twice as many for no storage."""
        signs = np.tile(np.resize(np.array([1, -1], np.int8), self.n_cosines), self.n_cosines)
        return Mixture(
            self.size,
            np.concatenate([self.codes, self.codes * signs]),
            np.tile(self.scales, (2, 1)),
            np.tile(self.remainder, 2),
            np.dstack([self.surprise, self.surprise[:, ::-1]]),
        )

    @cached_property
    def _rarity(self) -> np.ndarray:
        """What a component's weight at each place multiplies its :meth:`_misfits` by."""
        steps = np.asarray(self.surprise).reshape(-1, len(self.codes))
        return np.exp(steps * np.float32(LOG_WEIGHT_STEP / _VIEW_POWER))

    @cached_property
    def roughness(self) -> np.ndarray:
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

    def _misfits(self, cosines: np.ndarray, blur: float, noise: float) -> np.ndarray:
        """Return each view's likelihood under each component, to the power ``-1 / _VIEW_POWER``.

        Under Student's t that is linear in the views' :func:`quadratic_terms`, so it takes no logarithm.
        """
        if (blur, noise) not in self._cache:
            _, means, covariances = self._coarse_view(blur)
            forms, log_determinants = quadratic_forms(means, covariances, noise)
            forms[-1] += TAIL
            self._cache[blur, noise] = (forms * np.exp(log_determinants / np.float32(2 * _VIEW_POWER)),)
        return quadratic_terms(cosines) @ self._cache[blur, noise][0]

    def log_likelihood(self, views: np.ndarray, origins: np.ndarray, blur: float, noise: float) -> float:
        """Return its mean, less a constant, over ``(n, 4, 4)`` views of the patches at ``origins``."""
        cosines = change_basis(views, patch_basis(VIEW_SIDE, VIEW_SIDE)).reshape(len(views), -1)[:, 1:]
        misfits = self._misfits(cosines, blur, noise).clip(_LEAST_MISFIT)
        costs = _VIEW_POWER * np.log(misfits * self._rarity[cell_of(origins, self.size, self.surprise.shape)])
        least = costs.min(1, keepdims=True)
        return float(np.mean(np.log(np.exp(np.maximum(least - costs, -30)).sum(1, keepdims=True)) - least))

    def candidates(self, evidence: PatchEvidence, noise: float) -> tuple[np.ndarray, ...]:
        """Shortlist by a coarse view of the current estimate; return patch, slot, component, log weight."""
        noise = _SCREEN_NOISE * 2 ** round(np.log2(np.hypot(1, noise / _SCREEN_NOISE)))
        scores = self._misfits(evidence.current @ self._coarse_view(0)[0], 0, noise)
        if evidence.coverage.min() < 1:
            # The current estimate of a hole is only a guess, so its place counts for more.
            scores = scores.clip(_LEAST_MISFIT) ** evidence.coverage[:, None]
        rarity = self._rarity[cell_of(evidence.origins, self.size, self.surprise.shape)]
        scores *= rarity
        bar = abs(scores.min(1, keepdims=True)) * np.float32(np.exp(_LOG_ODDS_KEPT / _VIEW_POWER))
        likely, count = np.flatnonzero(scores <= bar), len(self.codes)
        patch, component = np.divmod(likely[np.lexsort((scores.take(likely), likely // count))], count)
        slot = np.arange(len(patch)) - np.searchsorted(patch, patch)
        patch, slot, component = (values[slot < _N_CANDIDATES] for values in (patch, slot, component))
        return patch, slot, component, -_VIEW_POWER * np.log(rarity[patch, component])
