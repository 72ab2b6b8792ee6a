"""Use each batch many times, for a GPU that learns faster than the processors can make examples.

This is the data echoing of Choi et al. (2019).
"""

from collections import defaultdict, deque
from collections.abc import Iterator
from typing import Any

import numpy as np

from .training import Batch, import_torch, on_device

_MEMORY = 16  # Steps' worth of batches are kept of each shape, so that the uses of one lie far apart.


def replayed(batches: Iterator[Batch], n_uses: int, rng: np.random.Generator) -> Iterator[Batch]:
    """For each new batch, yield ``n_uses`` recent ones of its shape, drawn at random and joined."""
    torch = import_torch()
    recent: dict[Any, deque[Batch]] = defaultdict(lambda: deque(maxlen=_MEMORY * n_uses))
    for batch in map(on_device, batches):
        alike = recent[tuple(x.shape for x in batch.values())]
        alike.append(batch)
        drawn = [alike[i] for i in np.resize(rng.permutation(len(alike)), n_uses)]
        yield {name: torch.cat([other[name] for other in drawn]) for name in batch}
