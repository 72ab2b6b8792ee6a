"""Search keys for patches: their pixels' parent structures, reduced to a few principal components."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .._records import FeatureSpace
from ..imaging.footprint import shrinking
from ._bank import Found, GlobalBank, PositionBank
from ._examples import Examples
from ._groups import chunks
from ._index import with_norms
from ._patches import cut_patches

_N_COMPONENTS = 20
_FAINT = 8.0  # grey levels; keys fainter than this are not stretched to full contrast
_CONTRAST_REMOVED = 0.7


def _normalised(keys: np.ndarray) -> np.ndarray:
    """Remove most of the contrast from ``(..., d, n)`` keys, so that shape decides the match."""
    energy = np.einsum("...dn,...dn->...n", keys, keys) + np.float32(_FAINT**2)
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

    def _principal_components(self, space: FeatureSpace, side: int) -> np.ndarray:
        sheet, images, rng = self.examples.sheet, self.examples.images, np.random.default_rng(0)
        which = rng.integers(len(images), size=4000)
        origins = rng.integers(0, np.array([image.shape for image in images])[which] - self.size + 1)
        patches = self._coarse(sheet.patches(sheet.starts[which] + origins @ (sheet.width, 1), self.size))
        impulses = np.eye(side * side) - 1 / side**2
        structures = (
            space.describe(impulses.reshape(-1, side, side)).reshape(side * side, -1).astype(float) / side
        )
        values, vectors = np.linalg.eigh(structures @ structures.T)
        metric = (vectors * np.sqrt(values.clip(0)))[:, 1:]
        keys = _normalised((patches @ metric).T)
        projection = metric @ np.linalg.eigh(keys @ keys.T)[1][:, ::-1][:, :_N_COMPONENTS]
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

    def keys(self, image: np.ndarray, origins: np.ndarray) -> np.ndarray:
        """Return the key of each patch of ``image``."""
        keys = np.empty((len(origins), self.projection.shape[1]), np.float32)
        for part in chunks(len(origins), 4096):
            coarse = self._coarse(cut_patches(image, origins[part], self.size)) - np.float32(128)
            keys[part] = _normalised(self.projection.T @ coarse.T).T
        return keys

    def find(
        self, images: list[np.ndarray], origins: list[np.ndarray], k: int
    ) -> tuple[list[Found], list[float]]:
        """Return the ``k`` training patches nearest to each patch of each image, and its strangeness.

        That is the share of its keys' energy that their nearest neighbours leave unexplained.
        """
        queries = list(map(self.keys, images, origins))
        found = self.bank.search(queries, np.rint(origins[0] / self.step).astype(int), k)
        return found, [
            d.min(1).sum() / ((keys**2).sum() + 1e-9) for (_, d), keys in zip(found, queries, strict=True)
        ]
