"""A mixture of low-rank Gaussians over patches of one size, and which of them suit a patch."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from ..._base import Learned, require
from ...imaging.footprint import shrinking
from ...imaging.solver import photograph_precision
from ..patches.basis import change_basis, cut_patches, patch_basis
from ..patches.conditioning import inverse_cholesky
from ..patches.evidence import PatchEvidence

LOG_WEIGHT_STEP = 1 / 12  # Log weights are stored as bytes, in these steps.
TAIL = 4.0  # Components are Student's t with these degrees of freedom, so that contrast may vary.
VIEW_SIDE = 4  # Components are shortlisted on a view of the patch this many pixels across.
_VIEW_POWER = (TAIL + VIEW_SIDE**2 - 1) / 2  # the exponent of Student's t over a view's cosines
_LEAST_MISFIT = 1e-3  # Rounding can take a very good fit below zero.
_SCREEN_NOISE = 0.4  # grey levels; the least noise that the shortlist allows for
_N_CANDIDATES, _LOG_ODDS_KEPT = 6, 3.0  # The shortlist's length, and its worst log odds against the best.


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


def _cosines(views: np.ndarray) -> np.ndarray:
    return change_basis(views, patch_basis(VIEW_SIDE, VIEW_SIDE)).reshape(len(views), -1)[:, 1:]


def _screen_noise(noise: float) -> float:
    """Round a noise to an octave, so that few tables need caching."""
    return _SCREEN_NOISE * 2 ** round(np.log2(np.hypot(1, noise / _SCREEN_NOISE)))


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
    neg_log_weights : ndarray of shape (rows, columns, n_components)
        Minus the log of the mixing weights at each place, in steps of ``LOG_WEIGHT_STEP``.
    """

    _renamed: ClassVar = {"surprise": "neg_log_weights"}

    size: int
    codes: np.ndarray
    scales: np.ndarray
    remainder: np.ndarray
    neg_log_weights: np.ndarray

    def __post_init__(self) -> None:
        count, n_vectors, n_coefficients = self.codes.shape
        require(self, count > 0 and n_vectors > 1 and self.scales.shape == (count, n_vectors))
        require(
            self,
            self.remainder.shape == self.neg_log_weights.shape[2:] == (count,) and self.neg_log_weights.size,
        )
        require(self, n_coefficients == self.n_cosines**2 and VIEW_SIDE <= self.n_cosines <= self.size)

    @property
    def n_cosines(self) -> int:
        return round(self.codes.shape[2] ** 0.5)

    @cached_property
    def vectors(self) -> np.ndarray:
        return np.asarray(self.codes) * np.asarray(self.scales)[:, :, None]

    @cached_property
    def with_mirrors(self) -> Mixture:
        """Each component and its mirror image: for a symmetric class, twice as many for no storage."""
        signs = np.tile(np.resize(np.array([1, -1], np.int8), self.n_cosines), self.n_cosines)
        return Mixture(
            self.size,
            np.concatenate([self.codes, self.codes * signs]),
            np.tile(self.scales, (2, 1)),
            np.tile(self.remainder, 2),
            np.dstack([self.neg_log_weights, self.neg_log_weights[:, ::-1]]),
        )

    @cached_property
    def _weight_penalty(self) -> np.ndarray:
        """What a component's weight at each place multiplies its :meth:`_misfits` by."""
        steps = np.asarray(self.neg_log_weights).reshape(-1, len(self.codes))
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

    def _log_likelihoods(
        self, views: np.ndarray, origins: np.ndarray, blur: float, noise: float
    ) -> np.ndarray:
        misfits = self._misfits(_cosines(views), blur, noise).clip(_LEAST_MISFIT)
        penalty = self._weight_penalty[cell_of(origins, self.size, self.neg_log_weights.shape)]
        costs = _VIEW_POWER * np.log(misfits * penalty)
        least = costs.min(1)
        return np.log(np.exp(np.maximum(least[:, None] - costs, -30)).sum(1)) - least

    def log_likelihood(self, views: np.ndarray, origins: np.ndarray, blur: float, noise: float) -> float:
        """Return its mean, less a constant, over ``(n, 4, 4)`` views of the patches at ``origins``."""
        return float(self._log_likelihoods(views, origins, blur, noise).mean())

    def _views(self, image: np.ndarray, origins: np.ndarray) -> np.ndarray:
        return change_basis(cut_patches(image, origins, self.size), shrinking(self.size, VIEW_SIDE).T)

    def cost(self, image: np.ndarray, noise: float, origins: np.ndarray, gain: float) -> np.ndarray:
        """Return each patch's negative log-likelihood, for each cosine of its view, if scaled by ``gain``."""
        views, noise = self._views(image, origins) * np.float32(gain), _screen_noise(noise) * abs(gain)
        log_likelihoods = self._log_likelihoods(views, origins, 0, noise)
        return -log_likelihoods / (VIEW_SIDE**2 - 1) - np.log(abs(gain))  # with the scaling's Jacobian

    def photograph_cost(self, image: np.ndarray, noise: float, origins: np.ndarray) -> np.ndarray:
        """Return the same under one component with a photograph's spectrum, at the best of many contrasts."""
        cycles = np.arange(VIEW_SIDE) / (2 * VIEW_SIDE)
        spectrum = 1 / photograph_precision(cycles[:, None], cycles).ravel()[1:]
        variances = np.geomspace(1e-4, 1e3, 15)[:, None] * spectrum + _screen_noise(noise) ** 2
        lengths = _cosines(self._views(image, origins)) ** 2 @ (1 / variances.T)
        costs = _VIEW_POWER * np.log(TAIL + lengths) + np.log(variances).sum(1) / 2
        return costs.min(1) / (VIEW_SIDE**2 - 1)

    def candidates(self, evidence: PatchEvidence, noise: float) -> tuple[np.ndarray, ...]:
        """Shortlist by a coarse view of the current estimate; return patch, slot, component, log weight."""
        noise = _screen_noise(noise * float(np.median(abs(evidence.gains))))
        scores = self._misfits(evidence.current @ self._coarse_view(0)[0], 0, noise)
        if evidence.coverage.min() < 1:
            # The current estimate of a hole is only a guess, so its place counts for more.
            scores = scores.clip(_LEAST_MISFIT) ** evidence.coverage[:, None]
        penalty = self._weight_penalty[cell_of(evidence.origins, self.size, self.neg_log_weights.shape)]
        scores *= penalty
        bar = abs(scores.min(1, keepdims=True)) * np.float32(np.exp(_LOG_ODDS_KEPT / _VIEW_POWER))
        likely, count = np.flatnonzero(scores <= bar), len(self.codes)
        patch, component = np.divmod(likely[np.lexsort((scores.take(likely), likely // count))], count)
        slot = np.arange(len(patch)) - np.searchsorted(patch, patch)
        patch, slot, component = (values[slot < _N_CANDIDATES] for values in (patch, slot, component))
        return patch, slot, component, -_VIEW_POWER * np.log(penalty[patch, component])
