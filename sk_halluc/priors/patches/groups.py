"""Split work into groups: by count, by label, or by equal rows."""

import numpy as np


def chunks(count: int, size: int) -> list[slice]:
    """Split ``range(count)`` into near-equal parts of at most ``size``, or of one."""
    n_parts = -(-count // max(size, 1))
    return [slice(count * i // n_parts, count * (i + 1) // n_parts) for i in range(n_parts)]


def members_of(labels: np.ndarray, count: int) -> list[np.ndarray]:
    """Return the indices that carry each label from 0 to ``count - 1``."""
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.searchsorted(labels[order], np.arange(1, count)))


def distinct_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return one index for each distinct row, and the number of each row among those."""
    mix = np.random.default_rng(0).random(rows.shape[1])
    return np.unique(np.einsum("pm,m->p", rows, mix), return_index=True, return_inverse=True)[1:]
