"""Tell whether a network has learned its training pictures by heart.

Counting subjects is not enough: with a million weights and a long run it can store hundreds of pictures.
So it is asked to rebuild pictures that it was trained on, and others that were kept from it.
"""

from statistics import median_low

import numpy as np

from ._architecture import TrainedNetwork
from ._examples import Source, batch_of

_N_EXAMPLES = 32
_LEAST_RATIO = 0.8  # of the error on its own pictures to that on others


def _error_left(before: TrainedNetwork, after: TrainedNetwork, source: Source, side: int) -> float:
    """Return the share of the RMS error that training left, on examples from ``source``."""
    rng = np.random.default_rng(0)
    batch = batch_of([source(side, rng)[0] for _ in range(_N_EXAMPLES)])
    squares = [((network(batch).detail - batch["detail"]) ** 2).mean(-1) for network in (before, after)]
    errors = np.sqrt((np.array(squares) * batch["counted"]).mean((2, 3))) / batch["spline_error"]
    first, last = errors.mean(1) + 1e-6
    return last / first


def has_memorised(before: TrainedNetwork, after: TrainedNetwork, seen: Source, unseen: Source) -> bool:
    """Return whether training gained much more on the ``seen`` pictures than on the ``unseen`` ones."""
    side = min(median_low(source.sides) for source in (seen, unseen))
    own, others = (_error_left(before, after, source, side) for source in (seen, unseen))
    return bool(own < _LEAST_RATIO * others)
