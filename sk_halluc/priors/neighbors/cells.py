"""Approximate nearest neighbours among many keys: cluster them, and search only the nearest clusters."""

import numpy as np

from ..patches.groups import chunks, members_of
from ..patches.index import NeighborIndex, k_means, smallest, with_norms

_CELL_SIZE, _MOST_CELLS = 400, 2048  # keys in a cluster, on average, and clusters in all
_CELLS_SEARCHED = 8  # for each query
_QUERIES_AT_ONCE, _DISTANCES_AT_ONCE = 20_000, 200_000
_FAR = 1e30  # the distance of a neighbour that was not found


class CellIndex:
    """Answers as :class:`NeighborIndex` does, for ``(n, d)`` points.

    Within the clusters that it searches, the nearest point is always found. Each cluster offers the best
    of each of ``k`` interleaved groups, not its best ``k``, which spares sorting. If too few points are
    offered, the rest of the list is immensely far away.
    """

    def __init__(self, points: np.ndarray) -> None:
        count = min(max(1, len(points) // _CELL_SIZE), _MOST_CELLS)
        centres = k_means(points[np.random.default_rng(0).permutation(len(points))[: 30 * count]], count, 3)
        labels = NeighborIndex(with_norms(centres.T), "brute").query(points, 1)[0][:, 0]
        self.members = [members for members in members_of(labels, len(centres)) if len(members)]
        self.centres = NeighborIndex(with_norms(centres[np.unique(labels)].T), "brute")
        # With both squared norms among the coordinates, one product gives squared distances.
        extended = np.column_stack(
            [points, np.einsum("nd,nd->n", points, points), np.ones(len(points), "f4")]
        )
        self.cells = [extended[members] for members in self.members]

    def query(self, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the numbers of ``k`` near points, in no order, and their squared distances."""
        parts = [self._query(queries[part], k) for part in chunks(len(queries), _QUERIES_AT_ONCE)]
        numbers, distances = map(np.concatenate, zip(*parts, strict=True))
        return numbers, distances

    def _query(self, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        nearest = self.centres.query(queries, _CELLS_SEARCHED)[0]
        probes = np.column_stack(
            [-2 * queries, np.ones(len(queries), "f4"), np.einsum("qd,qd->q", queries, queries)]
        )
        numbers, distances = (
            np.zeros((nearest.size, k), np.int32),
            np.full((nearest.size, k), _FAR, np.float32),
        )
        for members, cell, visits in zip(
            self.members, self.cells, members_of(nearest.ravel(), len(self.cells)), strict=True
        ):
            width, mask = min(k, len(cell)), np.int32(2 ** len(cell).bit_length() - 1)
            whole = len(cell) // width * width
            for part in chunks(len(visits), _DISTANCES_AT_ONCE // len(cell)):
                # Positive floats order as their bits do, so each can carry its row in its last bits.
                packed = (cell @ probes[visits[part] // nearest.shape[1]].T).view(np.int32)
                packed &= ~mask
                packed |= np.arange(len(cell), dtype=np.int32)[:, None]
                best = packed[:whole].reshape(-1, width, packed.shape[1]).min(0)
                np.minimum(best[: len(cell) - whole], packed[whole:], out=best[: len(cell) - whole])
                numbers[visits[part], :width] = members[best & mask].T
                distances[visits[part], :width] = best.view(np.float32).T
        numbers, distances = numbers.reshape(len(queries), -1), distances.reshape(len(queries), -1)
        best = smallest(distances, k)
        return np.take_along_axis(numbers, best, 1), np.take_along_axis(distances, best, 1).clip(0)
