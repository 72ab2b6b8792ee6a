"""Many neighbours of a patch as a local Gaussian, conditioned on every frame."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ..._base import Learned
from ..._records import Features, FeatureSpace, Prediction
from ...imaging.observation import Observation
from ...imaging.solver import rough_reconstruction
from ...imaging.warps import block_expand
from ..patches.appearance import Appearance, Guess, is_wanted
from ..patches.basis import patch_origins
from ..patches.blend import Blend
from ..patches.contrast import BLANK, Probes
from ..patches.evidence import PatchEvidence
from ..patches.groups import chunks
from ..patches.uncertainty import Estimate, calibrated, mixed, smoothed
from .bank import Found
from .examples import Examples, Neighbors
from .keys import PatchSearch
from .posterior import posterior_patches

_NARROW_SIDE = 3  # coarse pixels across a patch of the second search
_WIDE_SHARE = 0.2  # Wide and narrow patches err differently, so their average beats both.
# The shares of the keys' energy, unexplained by their nearest neighbours, over which the prior gives way.
_NOVEL_FACE, _NOVEL_REGION = (0.25, 0.5), (0.1, 0.2)
_NOVEL_OVER_USUAL = 1.5  # A region is never novel below this many times the training set's own share.
_NOVEL_NOISE = 5.0  # grey levels; more noise than this makes even a true face look novel
_KEY_MARGIN = 0.15  # by which another contrast must match better; strong keys tend to, by chance
_CHUNK_PIXELS = 1_500_000  # neighbours' pixels held at once


class _Input(NamedTuple):
    """One sample: its features' ``view`` and its ``smooth`` fusion, both at full size and without holes."""

    observation: Observation
    view: np.ndarray
    smooth: np.ndarray
    guess: Guess | None
    gain_map: np.ndarray | None


class _Matches(NamedTuple):
    """What one search ``found`` for the patches at ``origins``, and the ``energy`` of their own keys."""

    size: int
    origins: np.ndarray
    found: Found
    energy: np.ndarray


@dataclass(frozen=True, eq=False)
class LocalGaussian(Learned):
    """Two rounds of search and conditioning.

    The first matches wide patches, ``side`` coarse pixels across, on the input's own features.
    The second matches narrow ones on the first's sharper result, and cuts aligned training images
    every ``step`` pixels.
    """

    examples: Examples
    space: FeatureSpace
    side: int
    n_neighbors: int
    max_shift: int
    algorithm: str
    step: int | None = None

    @staticmethod
    def usual_step(cell: int) -> int:
        """Return the ``step`` that suits a magnification."""
        return 2 if cell <= 8 else 4

    @cached_property
    def searches(self) -> tuple[PatchSearch, PatchSearch]:
        cell = self.space.cell

        def search(cells: int, side: int, step: int) -> PatchSearch:
            size = min(cells * cell, self.examples.shapes.min())
            return PatchSearch(
                self.examples, self.space, size, min(side, size), step, self.max_shift, self.algorithm
            )

        step, long_step = self.step or self.usual_step(cell), min(cell, 4)
        if self.step and 0 < self.max_shift < long_step:
            long_step = step  # Otherwise the first search would try no shift at all.
        return search(self.side, self.side, long_step), search(_NARROW_SIDE, 2 * _NARROW_SIDE, step)

    @cached_property
    def appearance(self) -> Appearance | None:
        return Appearance.fit(self.examples.images) if self.examples.aligned else None

    def predict(self, features: list[Features], observations: list[Observation]) -> list[Prediction]:
        """Return each sample's posterior mean and standard deviation."""
        predictions = []
        for item, wide, first, narrow in self._both_searches(features, observations):
            estimate = mixed(first, self._condition(item, first.image, narrow), 1 - _WIDE_SHARE)
            estimate = smoothed(estimate, item.smooth, self._novelty(item, wide))
            estimate = item.guess.averaged(estimate) if item.guess else estimate
            predictions.append(calibrated(estimate, item.observation, "neighbors"))
        return predictions

    def kneighbors(self, features: list[Features], observations: list[Observation]) -> list[Neighbors]:
        """Return the neighbours of the second search, which give most of the result."""
        return [
            self.examples.locate(self.examples.sheet, narrow.origins, int(narrow.size), narrow.found)
            for *_, narrow in self._both_searches(features, observations)
        ]

    def _both_searches(
        self, features: list[Features], observations: list[Observation]
    ) -> list[tuple[_Input, _Matches, Estimate, _Matches]]:
        items, cell = list(map(self._prepare, features, observations, strict=True)), self.space.cell

        def search(which: PatchSearch, stride: int, images: list[np.ndarray]) -> list[_Matches]:
            origins = [self._origins(item.view, which.size, stride) for item in items]
            results = which.find(images, origins, [item.gain_map for item in items], self.n_neighbors)
            return list(map(partial(_Matches, which.size), origins, *results, strict=True))

        wide = search(self.searches[0], cell * (2 if self.examples.aligned else 1), [i.view for i in items])
        first = list(map(self._condition, items, [item.smooth for item in items], wide, strict=True))
        narrow = search(self.searches[1], cell, [estimate.image for estimate in first])
        return list(zip(items, wide, first, narrow, strict=True))

    def _prepare(self, features: Features, observation: Observation) -> _Input:
        (height, width), wide = observation.camera.shape, self.searches[0]
        if min(height, width) < wide.size:
            raise ValueError(
                f"The result, {height}×{width}, would be smaller than a patch of {wide.size} pixels."
            )
        view = block_expand(features.views[0], self.space.cell)[:height, :width]
        smooth = rough_reconstruction(observation) if features.smooth is None else features.smooth
        if not self.examples.aligned:
            gain_map = Probes(view, wide.size).best_gains(partial(wide.cost, view), _KEY_MARGIN)[0]
            return _Input(observation, view, smooth, None, gain_map)
        guess = (
            self.appearance.guess(observation, smooth) if is_wanted(observation) and self.appearance else None
        )
        if guess:
            view, smooth = guess.filled(view), guess.filled(smooth)
        return _Input(observation, view, smooth, guess, None)

    def _origins(self, view: np.ndarray, size: int, stride: int) -> np.ndarray:
        origins, cell = patch_origins(view.shape, size, min(stride, size)), self.space.cell
        if self.examples.aligned:
            return origins
        # Most of a page is blank, and stays so without a search.
        coarse, side = view[::cell, ::cell], -(-size // cell)
        busy = ndimage.morphological_gradient(coarse, side) > BLANK
        middle = np.minimum(origins // cell + side // 2, np.subtract(coarse.shape, 1))
        return origins[busy[middle[:, 0], middle[:, 1]]]

    def _condition(self, item: _Input, current: np.ndarray, matches: _Matches) -> Estimate:
        observation, (size, origins, found, _) = item.observation, matches
        # The draws follow the neighbours' order, which a search leaves to its back end and to NumPy.
        order = found[0].argsort(1)
        addresses, distances = (np.take_along_axis(values, order, 1) for values in found)
        blend, residual = Blend(observation.camera.shape), observation.residual(current)
        rng, pixels_each = np.random.default_rng(0), (addresses.shape[1] + 16 * len(residual)) * size * size
        for part in chunks(len(origins), _CHUNK_PIXELS // pixels_each):
            evidence = PatchEvidence(observation, current, residual, origins[part], size, None, item.gain_map)
            neighbours = self.examples.sheet.patches(addresses[part], size)
            blend.add(evidence, *posterior_patches(evidence, neighbours, distances[part], rng))
        change, within, between = blend.result()
        return Estimate(np.where(blend.covered, current + change, item.view), within, between)

    def _novelty(self, item: _Input, matches: _Matches) -> np.ndarray | float:
        """Return the share of the result to leave smooth, because even its nearest neighbours are far."""
        unexplained, energy = matches.found[1].min(1), matches.energy
        if self.examples.aligned:
            share = np.interp(unexplained.sum() / (energy.sum() + 1e-9), _NOVEL_FACE, (0, 0.8))
            return float(share) * (item.observation.noise < _NOVEL_NOISE)
        (height, width), cell = item.view.shape, self.space.cell
        sums = np.zeros((2, -(-height // cell), -(-width // cell)), np.float32)
        sums[:, *((matches.origins + matches.size // 2) // cell).T] = unexplained, energy
        sums = ndimage.gaussian_filter(sums, self.side, axes=(1, 2))
        # Photographs, unlike print, seldom have a close match even among their own kind.
        leniency = max(1, _NOVEL_OVER_USUAL * self.searches[0].usual_novelty / _NOVEL_REGION[0])
        share = np.interp(sums[0] / (sums[1] + 1e-9) / leniency, _NOVEL_REGION, (0, 1)).astype(np.float32)
        return block_expand(share, cell)[:height, :width]
