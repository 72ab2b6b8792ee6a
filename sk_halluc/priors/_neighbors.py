"""Many neighbours of a patch as a local Gaussian, conditioned on every frame."""

from dataclasses import dataclass
from functools import cache, cached_property, partial

import numpy as np
from scipy import ndimage

from .._base import Learned
from .._records import Features, FeatureSpace, Prediction
from ..imaging.observation import Observation
from ..imaging.solver import rough_reconstruction
from ..imaging.warps import block_expand
from ._appearance import Appearance, is_wanted
from ._bank import Found
from ._conditioning import Posterior
from ._examples import Examples
from ._groups import chunks
from ._keys import PatchSearch
from ._patches import Blend, PatchEvidence, patch_basis, patch_origins
from ._uncertainty import calibrated, mixed

FINE_SIDE = 3  # coarse pixels across a patch of the second search
_FIRST_SHARE = 0.2  # Wide and narrow patches err differently, so their average beats both.
_CONTRAST_MATCHED = 0.65
_FAINT = 2.0  # grey levels
_GENERIC = 0.4  # variance of ordinary image structure, relative to the neighbours' own
_UNMODELLED, _BEYOND_PATCH = 0.002, 0.3
_STRANGE, _STRANGE_NOISE = (0.25, 0.5), 5.0  # More noise than that makes a true face strange too.
_N_DRAWS = 2
_CHUNK_PIXELS = 1_500_000
_CALIBRATION = (0.95, 3.0, 0.2), (0.62, 2.0, 0.12)


@cache
def _generic_factors(size: int) -> np.ndarray:
    """Return cosines with a photograph's falling spectrum and unit variance, as rows."""
    basis = patch_basis(size, min(size, 7))
    squares = np.arange(basis.shape[1]) ** 2
    power = (np.add.outer(squares, squares).ravel()[1:] + 9.0) ** -1.5
    return (np.kron(basis, basis).T[1:] * size * np.sqrt(power / power.sum())[:, None]).astype(np.float32)


def _posterior_patches(
    evidence: PatchEvidence, neighbours: np.ndarray, distances: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return each patch's change and variance, given its ``(n, k, size, size)`` neighbours."""
    n, k, size, _ = neighbours.shape
    pixels, rows = neighbours.reshape(n, k, -1).astype(np.float32), evidence.rows(slice(None))
    # Means and gains go into the small weights, so that the pixels are read only three times.
    levels = (pixels.reshape(n * k, -1) @ np.full(size * size, size**-2, np.float32)).reshape(n, k, 1)
    seen = pixels @ rows - levels
    used = (evidence.precision > 0).astype(np.float32)
    shares = (used / np.maximum(used.sum(1, keepdims=True), 1))[:, :, None]

    def variance(values: np.ndarray) -> np.ndarray:
        return np.maximum((values * values) @ shares - (values @ shares) ** 2, 0)

    faint = _FAINT**2 * (1 - shares.sum(1, keepdims=True) * np.float32(0.999))
    gains = ((variance(evidence.values[:, None]) + faint) / (variance(seen) + _FAINT**2)) ** (
        _CONTRAST_MATCHED / 2
    )
    softened = distances + distances.min(1, keepdims=True) / 4 + 1e-3
    weights = ((softened.min(1, keepdims=True) / softened) ** 3)[:, None]
    weights /= weights.sum(2, keepdims=True)
    seen *= gains
    mean = weights @ seen
    seen -= mean
    seen *= np.sqrt(weights).swapaxes(1, 2)
    spread = variance(seen).sum(1)
    generic, generic_scale = _generic_factors(size), np.sqrt(_GENERIC * spread)[:, :, None]
    extra = spread * (_UNMODELLED + _BEYOND_PATCH * evidence.outside**2)
    posterior = Posterior(
        np.concatenate([seen, generic_scale * (generic @ rows)], 1),
        evidence.precision / (1 + evidence.precision * extra),
    )
    z, level, _ = posterior.infer(evidence.values - mean[:, 0])
    departures, level_departures = posterior.deviations(_N_DRAWS, rng)
    z = np.concatenate([z[:, None], departures], 1)
    mix = z[..., :k] * np.sqrt(weights)
    mix -= mix.sum(2, keepdims=True) * weights
    mix[:, :1] += weights
    mix *= gains.swapaxes(1, 2)
    patches = mix @ pixels + ((z[..., k:] * generic_scale).reshape(-1, len(generic)) @ generic).reshape(
        n, -1, size * size
    )
    patches += np.column_stack([level, level_departures])[:, :, None] - mix @ levels
    return patches[:, 0] - evidence.current, (patches[:, 1:] ** 2).mean(1)


@dataclass(frozen=True, eq=False)
class LocalGaussian(Learned):
    """Two rounds of search and conditioning.

    The first matches wide patches, ``side`` coarse pixels across, on the input's own features.
    The second matches narrow ones on the first's sharper result.
    """

    examples: Examples
    space: FeatureSpace
    side: int
    n_neighbors: int
    max_shift: int
    algorithm: str

    @cached_property
    def searches(self) -> tuple[PatchSearch, PatchSearch]:
        cell = self.space.cell
        step = 2 if cell <= 8 else 4

        def search(cells: int, side: int, step: int) -> PatchSearch:
            size = min(cells * cell, self.examples.shapes.min())
            return PatchSearch(
                self.examples, self.space, size, min(side, size), step, self.max_shift, self.algorithm
            )

        return search(self.side, self.side, min(cell, 4)), search(FINE_SIDE, 2 * FINE_SIDE, step)

    @cached_property
    def appearance(self) -> Appearance | None:
        return Appearance.fit(self.examples.images) if self.examples.aligned else None

    def predict(self, features: list[Features], observations: list[Observation]) -> list[Prediction]:
        """Return each sample's posterior mean and standard deviation."""
        cell, (wide, narrow) = self.space.cell, self.searches
        views, smooth, guesses = [], [], []
        for item, observation in zip(features, observations, strict=True):
            height, width = observation.camera.shape
            if min(height, width) < wide.size:
                raise ValueError(
                    f"The result, {height}×{width}, would be smaller than a patch of {wide.size} pixels."
                )
            views.append(block_expand(item.views[0], cell)[:height, :width])
            smooth.append(rough_reconstruction(observation) if item.smooth is None else item.smooth)
            guess = (
                self.appearance.guess(observation, smooth[-1])
                if is_wanted(observation) and self.appearance
                else None
            )
            guesses.append(guess)
            if guess:
                smooth[-1], views[-1] = guess.filled(smooth[-1]), guess.filled(views[-1])

        def refine(
            search: PatchSearch, stride: int, queries: list[np.ndarray], starts: list[np.ndarray]
        ) -> tuple[list, list]:
            origins = [
                self._origins(item, view, search.size, stride)
                for item, view in zip(features, views, strict=True)
            ]
            found, strangeness = search.find(queries, origins, self.n_neighbors)
            return list(
                map(partial(self._condition, search.size), observations, starts, views, origins, found)
            ), strangeness

        first, strangeness = refine(wide, cell * (2 if self.examples.aligned else 1), views, smooth)
        sharper = [image for image, _, _ in first]
        predictions = []
        for i, second in enumerate(refine(narrow, cell, sharper, sharper)[0]):
            estimate = mixed(first[i], second, 1 - _FIRST_SHARE)
            if self.examples.aligned and observations[i].noise < _STRANGE_NOISE:
                # Neighbours that are far away mean an image of something else, about which they know little.
                estimate = mixed(
                    estimate, (smooth[i], *estimate[1:]), float(np.interp(strangeness[i], _STRANGE, (0, 0.8)))
                )
            predictions.append(
                calibrated(
                    guess.averaged(estimate) if (guess := guesses[i]) else estimate,
                    observations[i],
                    _CALIBRATION,
                )
            )
        return predictions

    def _origins(self, features: Features, view: np.ndarray, size: int, stride: int) -> np.ndarray:
        origins, cell = (
            patch_origins((view.shape[0], view.shape[1]), size, min(stride, size)),
            self.space.cell,
        )
        if self.examples.aligned:
            return origins
        # Most of a page is blank, and stays so without a search.
        coarse, side = features.views[0], -(-size // cell)
        busy = ndimage.morphological_gradient(coarse, side) > 0.5
        middle = np.minimum(origins // cell + side // 2, np.subtract(coarse.shape, 1))
        return origins[busy[middle[:, 0], middle[:, 1]]]

    def _condition(
        self,
        size: int,
        observation: Observation,
        current: np.ndarray,
        view: np.ndarray,
        origins: np.ndarray,
        found: Found,
    ) -> tuple[np.ndarray, ...]:
        # The draws follow the neighbours' order, which a search leaves to its back end and to NumPy.
        order = found[0].argsort(1)
        addresses, distances = (np.take_along_axis(values, order, 1) for values in found)
        blend, residual, rng = (
            Blend(observation.camera.shape),
            observation.residual(current),
            np.random.default_rng(0),
        )
        for part in chunks(
            len(origins), _CHUNK_PIXELS // ((addresses.shape[1] + 16 * len(residual)) * size * size)
        ):
            evidence = PatchEvidence(observation, current, residual, origins[part], size)
            neighbours = self.examples.sheet.patches(addresses[part], size)
            blend.add(evidence, *_posterior_patches(evidence, neighbours, distances[part], rng))
        change, variance, between = blend.result()
        return np.where(blend.covered, current + change, view), variance, between
