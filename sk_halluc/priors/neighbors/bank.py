"""Keys for every training patch, and the search among them: near one position, or everywhere."""

from collections.abc import Iterable

import numpy as np

from ..patches.groups import distinct_rows
from ..patches.index import NeighborIndex, nearest_in_each, with_norms
from .cells import CellIndex

Found = tuple[np.ndarray, np.ndarray]
"""The addresses of each query's neighbours, and their squared distances."""

_TREE_BYTES = 2**30  # Trees are kept for later queries up to this size in all.
_FEW_KEYS = 20_000  # Up to here brute force is as fast as clustering.


class PositionBank:
    """Searches the training patches that lie near the query's own position.

    ``keys`` is ``(rows, columns, d + 1, n)``. The patch for ``keys[i, j, :, n]`` has the address
    ``places[i, j] + starts[n]``. A query at ``(i, j)`` sees ``reach`` rows and columns to each side.
    """

    def __init__(
        self, keys: np.ndarray, places: np.ndarray, starts: np.ndarray, reach: int, algorithm: str
    ) -> None:
        self.keys, self.places, self.starts, self.reach = keys, places, starts, reach
        self.algorithm = "brute" if algorithm == "auto" else algorithm
        self._indexes: dict[tuple[int, int], NeighborIndex] = {}

    def search(self, queries: list[np.ndarray], positions: np.ndarray, k: int) -> list[Found]:
        """Return addresses and squared distances for each ``(n, d)`` set of queries; all share positions."""
        batch = np.stack(queries, 1)
        everywhere = np.array_equal(positions, np.argwhere(np.ones(self.places.shape)))
        if everywhere and (self.algorithm, self.reach, k) == ("brute", 0, 1):
            numbers, distances = nearest_in_each(self.keys.reshape(-1, *self.keys.shape[2:]), batch)
            addresses = self.places.reshape(-1, 1, 1) + self.starts[numbers]
        else:
            addresses, distances = self._search_each(batch, positions, k)
        return list(zip(addresses.swapaxes(0, 1), distances.swapaxes(0, 1), strict=True))

    def _search_each(self, batch: np.ndarray, positions: np.ndarray, k: int) -> Found:
        reach, n = self.reach, len(self.starts)
        fewest = n * int(np.minimum(reach + 1, self.places.shape).prod())
        k = min(k, fewest)
        addresses, distances = (
            np.empty((*batch.shape[:2], k), np.intp),
            np.empty((*batch.shape[:2], k), np.float32),
        )
        spots = np.minimum(positions, np.subtract(self.places.shape, 1)).tolist()
        for p, (row, column) in enumerate(spots):
            near = np.s_[max(row - reach, 0) : row + reach + 1, max(column - reach, 0) : column + reach + 1]
            index = self._indexes.get((row, column)) or NeighborIndex(self.keys[near], self.algorithm)
            if self.algorithm == "brute" or 2 * index.keys.nbytes * len(self._indexes) < _TREE_BYTES:
                self._indexes[row, column] = index
            numbers, distances[p] = index.query(batch[p], k)
            addresses[p] = self.places[near].ravel()[numbers // n] + self.starts[numbers % n]
        return addresses, distances


class GlobalBank:
    """Searches every distinct training patch. ``parts`` yields ``(n, d)`` keys with their addresses."""

    def __init__(self, parts: Iterable[tuple[np.ndarray, np.ndarray]], algorithm: str) -> None:
        def distinct(keys: np.ndarray, addresses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            first = distinct_rows(keys.round(3))[0]
            return keys[first], addresses[first]

        keys, self.addresses = distinct(
            *map(np.concatenate, zip(*(distinct(*part) for part in parts), strict=True))
        )
        self.index: CellIndex | NeighborIndex
        if algorithm == "auto" and len(keys) > _FEW_KEYS:
            self.index = CellIndex(keys)
        else:
            self.index = NeighborIndex(
                with_norms(keys.T.copy()), "brute" if algorithm == "auto" else algorithm
            )

    def search(self, queries: list[np.ndarray], positions: np.ndarray, k: int) -> list[Found]:
        """Return addresses and squared distances for each ``(n, d)`` set of queries."""
        found: list[Found] = []
        for part in queries:
            if len(part) == 0:
                found.append((np.empty((0, k), np.intp), np.empty((0, k), np.float32)))
                continue
            first, copies = distinct_rows(part.round(3))
            numbers, distances = self.index.query(part[first], k)
            found.append((self.addresses[numbers][copies], distances[copies]))
        return found
