"""Search keys for patches: their pixels' parent structures, reduced to a few principal components."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..._records import FeatureSpace
from ...imaging.footprint import shrinking
from ..patches.basis import cut_patches
from ..patches.contrast import gains_at
from ..patches.groups import chunks
from ..patches.index import with_norms
from .bank import Found, GlobalBank, PositionBank
from .examples import Examples

_KEY_LENGTH = 20  # principal components kept
_FAINT_KEY = 8.0  # grey levels; keys fainter than this are not stretched to full contrast
_CONTRAST_REMOVED = 0.7  # A key is divided by its length to this power.
_EXACT_MATCH = 0.02  # the share of a key's energy below which a closer match says nothing more


def _normalised(keys: np.ndarray) -> np.ndarray:
    """Remove most of the contrast from ``(..., d, n)`` keys, so that shape decides the match."""
    energy = np.einsum("...dn,...dn->...n", keys, keys) + np.float32(_FAINT_KEY**2)
    return keys * energy[..., None, :] ** np.float32(-_CONTRAST_REMOVED / 2)


class PatchSearch:
    """Finds training patches of ``size`` pixels, compared at a resolution of ``side`` by ``side``.

    Each patch has a pyramid of its own, so that its key does not depend on the parity of its position.
    That makes the key a linear map of the patch. Aligned examples are cut every ``step`` pixels and
    searched within ``max_shift`` of the query; others are cut at every pixel.
    """

    def __init__(
        self,
        examples: Examples,
        space: FeatureSpace,
        size: int,
        side: int,
        step: int,
        max_shift: int,
        algorithm: str,
    ) -> None:
        self.size, self.step, self.examples = size, step, examples
        self.shrink = shrinking(size, side)
        self.projection = self._principal_components(space, side)
        self.bank: PositionBank | GlobalBank
        if examples.aligned:
            self.bank = self._position_bank(max_shift // step, algorithm)
        else:
            self.bank = GlobalBank(self._all_keys(), algorithm)

    def _coarse(self, patches: np.ndarray) -> np.ndarray:
        return (self.shrink @ patches.astype(np.float32) @ self.shrink.T).reshape(len(patches), -1)

    def _patches(self, addresses: np.ndarray) -> np.ndarray:
        return self.examples.sheet.patches(addresses, self.size)

    def _random_addresses(self, count: int) -> np.ndarray:
        sheet, images, rng = self.examples.sheet, self.examples.images, np.random.default_rng(0)
        which = rng.integers(len(images), size=count)
        origins = rng.integers(0, np.array([image.shape for image in images])[which] - self.size + 1)
        return sheet.starts[which] + origins @ (sheet.width, 1)

    def _principal_components(self, space: FeatureSpace, side: int) -> np.ndarray:
        """Return the map from a coarse patch to its key.

        Parent structures are linear in the patch, ``p S``, so their distances are those of ``p M`` for any
        ``M M' = S S'``. The key is the leading principal components of that.
        """
        patches = self._coarse(self._patches(self._random_addresses(4000)))
        impulses = np.eye(side * side) - 1 / side**2
        structures = (
            space.parent_structures(impulses.reshape(-1, side, side)).reshape(side * side, -1).astype(float)
            / side
        )
        values, vectors = np.linalg.eigh(structures @ structures.T)
        metric = (vectors * np.sqrt(values.clip(0)))[:, 1:]
        keys = _normalised((patches @ metric).T)
        projection = metric @ np.linalg.eigh(keys @ keys.T)[1][:, ::-1][:, :_KEY_LENGTH]
        return (projection - projection.mean(0)).astype(np.float32)

    def _rows_of_keys(self, images: np.ndarray, step: int) -> Iterator[np.ndarray]:
        """Yield ``(columns, d, n)`` keys for each row of positions in ``(H, W, n)`` images."""
        (height, _, n), side = images.shape, len(self.shrink)
        across = np.einsum("uvd,vx->dxu", self.projection.reshape(side, side, -1), self.shrink).reshape(
            -1, self.size * side
        )
        for top in range(0, height - self.size + 1, step):
            band = self.shrink @ images[top : top + self.size].swapaxes(0, 1) - np.float32(128)
            windows = sliding_window_view(band.reshape(-1, n), self.size * side, 0)[:: step * side]
            yield _normalised(across @ (windows.swapaxes(1, 2) if n > 1 else windows[:, 0].T.copy()))

    def _position_bank(self, reach: int, algorithm: str) -> PositionBank:
        sheet, images = self.examples.sheet, self.examples.images
        rows, columns = (np.arange(0, n - self.size + 1, self.step) for n in self.examples.shape)
        keys = np.empty((len(rows), len(columns), self.projection.shape[1] + 1, len(images)), np.float32)
        for part in chunks(len(images), 256):
            stack = np.stack(images[part], -1).astype(np.float32)
            for i, row in enumerate(self._rows_of_keys(stack, self.step)):
                keys[i, ..., part] = with_norms(row if row.ndim == 3 else row.T[..., None])
        return PositionBank(keys, np.add.outer(rows * sheet.width, columns), sheet.starts, reach, algorithm)

    def _all_keys(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        sheet = self.examples.sheet
        for start, image in zip(sheet.starts, self.examples.images, strict=True):
            keys = np.hstack(list(self._rows_of_keys(image[..., None].astype(np.float32), 1))).T
            rows, columns = (np.arange(n - self.size + 1) for n in image.shape)
            yield keys, start + np.add.outer(rows * sheet.width, columns).ravel()

    def keys(self, image: np.ndarray, origins: np.ndarray, gains: np.ndarray) -> np.ndarray:
        """Return the key of each patch of ``image``, multiplied by its gain."""
        keys = np.empty((len(origins), self.projection.shape[1]), np.float32)
        for part in chunks(len(origins), 4096):
            coarse = self._coarse(cut_patches(image, origins[part], self.size)) - np.float32(128)
            keys[part] = _normalised(self.projection.T @ coarse.T * gains[part]).T
        return keys

    def find(
        self, images: list[np.ndarray], origins: list[np.ndarray], gain_maps: list[np.ndarray | None], k: int
    ) -> tuple[list[Found], list[np.ndarray]]:
        """Return the ``k`` training patches nearest to each patch of each image, and its key's energy."""
        queries = [
            self.keys(image, places, gains_at(gain_map, places, self.size))
            for image, places, gain_map in zip(images, origins, gain_maps, strict=True)
        ]
        found = self.bank.search(queries, np.rint(origins[0] / self.step).astype(int), k)
        return found, [(keys**2).sum(1) for keys in queries]

    def cost(self, image: np.ndarray, origins: np.ndarray, gain: float) -> np.ndarray:
        """Return how far each patch, times ``gain``, is from its nearest neighbour in shape and contrast."""
        keys = self.keys(image, origins, np.full(len(origins), gain, np.float32))
        addresses, distances = (part[:, 0] for part in self.bank.search([keys], origins, 1)[0])
        own, found = (
            np.hypot(self._coarse(patches).std(1), _FAINT_KEY)
            for patches in (gain * cut_patches(image, origins, self.size), self._patches(addresses))
        )
        shape = np.log(distances / ((keys**2).sum(1) + 1e-9) + _EXACT_MATCH)
        return (shape + np.log(own / found) ** 2) / 2

    @cached_property
    def usual_novelty(self) -> float:
        """The share of a training key's energy that the rest of the training set leaves unexplained."""
        addresses, width = self._random_addresses(500), self.examples.sheet.width
        keys = _normalised(self.projection.T @ self._coarse(self._patches(addresses)).T).T
        found, distances = self.bank.search([keys], addresses, 64)[0]
        rows, columns = (
            abs(a - b[:, None]) for a, b in zip(divmod(found, width), divmod(addresses, width), strict=True)
        )
        overlapping = np.maximum(rows, columns) < self.size // 2
        energy = (keys**2).sum(1)
        nearest = np.minimum(np.where(overlapping, np.inf, distances).min(1), energy)
        return float(nearest.sum() / (energy.sum() + 1e-9))
