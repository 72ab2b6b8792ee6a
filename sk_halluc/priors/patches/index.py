"""Nearest-neighbour search over one set of keys, by trees or by batched products."""

from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from .groups import chunks, members_of

_DISTANCES_IN_MEMORY, _DISTANCES_IN_CACHE = 4_000_000, 150_000
_GROUP = 64  # A long row is searched by the minima of groups of this many values.


def with_norms(keys: np.ndarray) -> np.ndarray:
    """Append the squared norm to ``(..., d, n)`` keys, so that one product ranks them all."""
    return np.concatenate([keys, np.einsum("...dn,...dn->...n", keys, keys)[..., None, :]], -2)


def _probe(queries: np.ndarray) -> np.ndarray:
    return np.concatenate([-2 * queries, np.ones((*queries.shape[:-1], 1), np.float32)], -1)


def _distances(scores: np.ndarray, queries: np.ndarray) -> np.ndarray:
    return np.maximum(scores + np.einsum("...d,...d->...", queries, queries)[..., None], 0)


def smallest(values: np.ndarray, k: int) -> np.ndarray:
    """Return the columns of each row's ``k`` least values, in no order."""
    if k == 1:
        return values.argmin(1)[:, None]
    n_rows, n = values.shape
    if n > 4 * k * _GROUP:
        width = n // _GROUP
        chosen = _smallest_of_layers(values[:, : width * _GROUP].reshape(n_rows, _GROUP, width), k)
        chosen = np.hstack([chosen, np.broadcast_to(np.arange(width * _GROUP, n), (n_rows, n % _GROUP))])
        return np.take_along_axis(chosen, smallest(np.take_along_axis(values, chosen, 1), k), 1)
    return np.argpartition(values, k - 1, 1)[:, :k]


def _smallest_of_layers(values: np.ndarray, k: int) -> np.ndarray:
    """The same for ``(rows, layers, n)``. The ``k`` least lie in the ``k`` stacks with the least minima."""
    n_rows, n_layers, n = values.shape
    if n_layers == 1 or n <= k:
        return smallest(values.reshape(n_rows, -1), k)
    stacks = smallest(values.min(1), k)
    inner = smallest(values[np.arange(n_rows)[:, None], :, stacks].reshape(n_rows, -1), k)
    return inner % n_layers * n + np.take_along_axis(stacks, inner // n_layers, 1)


class NeighborIndex:
    """Searches ``(..., d + 1, n)`` keys from :func:`with_norms`, numbered along all their other axes.

    ``algorithm`` is ``"brute"``, ``"kd_tree"`` or ``"ball_tree"``. All three are exact.
    """

    def __init__(self, keys: np.ndarray, algorithm: str) -> None:
        self.keys, self.algorithm = keys, algorithm
        self.size = keys.size // keys.shape[-2]

    def query(self, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the numbers of the ``k`` nearest keys, in no order, and their squared distances."""
        k = min(k, self.size)
        if self.algorithm in ("kd_tree", "ball_tree"):
            distances, numbers = self._tree.query(queries, k)
            return numbers.reshape(-1, k), (distances.reshape(-1, k) ** 2).astype(np.float32)
        parts = [
            self._brute(_probe(queries[part]), k)
            for part in chunks(len(queries), max(_DISTANCES_IN_MEMORY // self.size, 24))
        ]
        numbers, scores = map(np.concatenate, zip(*parts, strict=True))
        return numbers, _distances(scores, queries)

    def _points(self) -> np.ndarray:
        return self.keys[..., :-1, :].swapaxes(-1, -2).reshape(self.size, -1)

    @cached_property
    def _tree(self) -> KDTree:
        if self.algorithm == "kd_tree":
            return KDTree(self._points(), 32, balanced_tree=False)
        from sklearn.neighbors import BallTree  # Slow to import, and seldom wanted.

        return BallTree(self._points())

    def _brute(self, probes: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        n = self.keys.shape[-1]
        scores = (probes @ self.keys).reshape(-1, len(probes), n).swapaxes(0, 1)
        numbers = _smallest_of_layers(scores, k)
        return numbers, scores[np.arange(len(probes))[:, None], numbers // n, numbers % n]


def nearest_in_each(keys: np.ndarray, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Find the one nearest of ``(p, d + 1, n)`` keys for ``(p, q, d)`` queries, in all ``p`` sets at once."""
    probes, shape = _probe(queries), (*queries.shape[:2], 1)
    numbers, least = np.empty(shape, np.intp), np.empty(shape, np.float32)
    for part in chunks(len(keys), _DISTANCES_IN_CACHE // (queries.shape[1] * keys.shape[2])):
        scores = probes[part] @ keys[part]
        numbers[part] = scores.argmin(2, keepdims=True)
        least[part] = np.take_along_axis(scores, numbers[part], 2)
    return numbers, _distances(least, queries)


def k_means(points: np.ndarray, count: int, n_steps: int) -> np.ndarray:
    """Return up to ``count`` centres, starting from the first points."""
    centres = points[:count]
    for _ in range(n_steps):
        labels = NeighborIndex(with_norms(centres.T), "brute").query(points, 1)[0][:, 0]
        centres = np.stack([points[members].mean(0) for members in members_of(labels, count) if len(members)])
    return centres
