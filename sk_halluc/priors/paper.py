"""The paper's prior: for each coarse pixel, copy the detail of the one nearest parent structure."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy import ndimage

from .._base import Learned
from .._records import Features, FeatureSpace, Prediction
from ..imaging.pyramids import derivatives
from ..imaging.warps import Shape, block_expand, block_mean, fill_nearest
from .neighbors.bank import GlobalBank, PositionBank
from .neighbors.examples import Examples, Neighbors, Sheet
from .patches.index import with_norms

_KERNEL_REACH = 2  # pixels that a derivative of Eq. 6 reads to each side


@dataclass(frozen=True, eq=False)
class CopiedNeighbor(Learned):
    """Gradient prediction, from sections 2.2, 2.3.3 and 3.4 of [1]_.

    For each pixel ``p`` of a frame, find the training image ``j`` whose parent structure is nearest::

        j = argmin_i ‖PS(frame)(p) − PS(T_i)(p)‖

    The block under ``p`` then takes the Laplacian detail of ``T_j`` (Eq. 5) and its derivatives (Eq. 13).

    References
    ----------
    .. [1] S. Baker and T. Kanade, "Hallucinating Faces", CMU-RI-TR-99-32, 1999.
    """

    examples: Examples
    space: FeatureSpace
    max_shift: int
    algorithm: str

    @cached_property
    def sheet(self) -> Sheet:
        return Sheet(self.examples.images, self.max_shift + 2 * self.space.cell + _KERNEL_REACH)

    @cached_property
    def bank(self) -> PositionBank | GlobalBank:
        sheet, scale = self.sheet, self.space.cell
        shifts = (
            np.unique([-self.max_shift, 0, self.max_shift])
            if self.examples.aligned
            else np.arange(0, scale, -(-scale // 4))
        )
        flat, moves = sheet.pixels.ravel(), np.add.outer(shifts * sheet.width, shifts).ravel()

        def keys_of(starts: np.ndarray, shape: Shape) -> tuple[np.ndarray, np.ndarray]:
            places = np.add.outer(np.arange(shape[0]) * sheet.width, np.arange(shape[1]))
            return self.space.parent_structures(
                block_mean(flat[np.add.outer(starts, places)], scale)
            ), places[::scale, ::scale]

        if not self.examples.aligned:
            pairs = zip(sheet.starts, self.examples.images, strict=True)
            pages = (
                (start + move, *keys_of(start + move, image.shape))
                for start, image in pairs
                for move in moves
            )
            parts = ((keys.reshape(places.size, -1), start + places.ravel()) for start, keys, places in pages)
            return GlobalBank(parts, self.algorithm)
        starts = np.add.outer(moves, sheet.starts).ravel()
        first, places = keys_of(starts[0], self.examples.shape)
        keys = np.empty((*places.shape, first.shape[-1] + 1, len(starts)), np.float32)
        for i in range(0, len(starts), 256):
            keys[..., i : i + 256] = with_norms(
                np.moveaxis(keys_of(starts[i : i + 256], self.examples.shape)[0], 0, -1)
            )
        return PositionBank(keys, places, starts, 0, self.algorithm)

    def predict(self, features: list[Features], shapes: list[Shape]) -> list[Prediction]:
        """Return Eq. 5's image and Eq. 13's gradients for each sample."""
        structures = [view for item in features for view in item.parent_structures]
        queries = [view.reshape(-1, view.shape[-1]) for view in structures]
        positions = np.indices(structures[0].shape[:2]).reshape(2, -1).T
        found = iter(self.bank.search(queries, positions, 1))
        return [
            self._assemble(item, [next(found)[0][:, 0] for _ in item.views], shape)
            for item, shape in zip(features, shapes, strict=True)
        ]

    def kneighbors(self, features: Features) -> Neighbors:
        """Return the one neighbour of each pixel of the first view."""
        view, cell = features.parent_structures[0], self.space.cell
        positions = np.indices(view.shape[:2]).reshape(2, -1).T
        found = self.bank.search([view.reshape(len(positions), -1)], positions, 1)[0]
        return self.examples.locate(self.sheet, positions * cell, cell, found)

    def _assemble(self, features: Features, matches: list[np.ndarray], shape: Shape) -> Prediction:
        scale, (rows, columns) = self.space.cell, features.views.shape[1:]
        total = np.zeros((5, *shape), np.float32)
        for view, offset, known, addresses in zip(
            features.views, features.offsets, features.known, matches, strict=True
        ):
            if not known.all():
                addresses = self._continued(addresses.reshape(known.shape), known).ravel()
            wide = self.sheet.patches(
                addresses - _KERNEL_REACH * (self.sheet.width + 1), scale + 2 * _KERNEL_REACH
            )
            blocks = wide.reshape(len(wide), -1).astype(np.float32) @ _block_filters(scale)
            fields = (
                blocks.reshape(rows, columns, 5, scale, scale)
                .transpose(2, 0, 3, 1, 4)
                .reshape(5, rows * scale, -1)
            )
            fields[0] += block_expand(view, scale)
            # Eq. 13 as printed moves these the other way; this agrees with Eq. 9.
            total += _moved(_moved(fields, offset[1] * scale, 1, shape[0]), offset[0] * scale, 2, shape[1])
        total /= len(matches)
        # A whole batch's predictions are held at once, and half precision is ample for a copied gradient.
        return Prediction(total[0].copy(), gradients=total[1:].astype(np.float16))

    def _continued(self, addresses: np.ndarray, known: np.ndarray) -> np.ndarray:
        """Carry the nearest decision made outside a hole on into it, through the same training image."""
        width, cell = self.sheet.width, self.space.cell
        places = cell * np.add.outer(np.arange(len(known)) * width, np.arange(known.shape[1]))
        trusted = ndimage.binary_erosion(known, np.ones((3, 3)), border_value=1)
        margin = (cell + _KERNEL_REACH) * (width + 1)
        return (fill_nearest(addresses - places, trusted if trusted.any() else ~trusted) + places).clip(
            margin, self.sheet.pixels.size - margin
        )


@cache
def _block_filters(scale: int) -> np.ndarray:
    """Return the map from a patch to the Laplacian detail and the four derivatives of its middle block."""
    side, inner = scale + 2 * _KERNEL_REACH, slice(_KERNEL_REACH, -_KERNEL_REACH)
    impulses = np.eye(side * side, dtype=np.float32).reshape(-1, side, side)
    fields = np.concatenate([impulses[None], derivatives(impulses)])[..., inner, inner]
    fields[0] -= fields[0].mean((1, 2), keepdims=True)
    return fields.swapaxes(0, 1).reshape(side * side, -1)


def _moved(fields: np.ndarray, distance: float, axis: int, length: int) -> np.ndarray:
    whole = int(np.floor(distance + 1e-6))
    part, source = np.float32(distance - whole), np.arange(length) - whole
    near = fields.take(source, axis, mode="clip")
    return near + part * (fields.take(source - 1, axis, mode="clip") - near) if part > 1e-6 else near
