"""Split work into groups: by count, by label, or by equal rows."""

import numpy as np


def chunks(count: int, size: int) -> list[slice]:
    """Split ``range(count)`` into near-equal parts of at most ``size``, or of one."""
    edges = np.linspace(0, count, -(-count // max(size, 1)) + 1).round().astype(int).tolist()
    return list(map(slice, edges, edges[1:]))


def members_of(labels: np.ndarray, count: int) -> list[np.ndarray]:
    """Return the indices that carry each label from 0 to ``count - 1``."""
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.searchsorted(labels[order], np.arange(1, count)))


def distinct_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return one index for each distinct row, and the number of each row among those."""
    mix = np.random.default_rng(0).random(rows.shape[1])
    return np.unique(np.einsum("pm,m->p", rows, mix), return_index=True, return_inverse=True)[1:]
