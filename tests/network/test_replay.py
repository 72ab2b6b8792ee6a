from itertools import count, islice

import numpy as np
import pytest

from sk_halluc.network.replay import replayed

pytest.importorskip("torch")


def numbered_batches():
    """Odd batches are wider than even ones, and hold their own number."""
    for number in count():
        yield {"x": np.full((2, 3 + number % 2), number), "y": np.full(2, -number)}


def test_each_step_joins_recent_batches_of_one_shape_and_keeps_their_answers():
    steps = islice(replayed(numbered_batches(), 3, np.random.default_rng(0)), 400)
    for number, batch in enumerate(steps):
        drawn = batch["x"][:, 0].cpu().numpy()
        assert batch["x"].shape == (6, 3 + number % 2)
        assert (batch["y"].cpu().numpy() == -drawn).all()
        assert (drawn <= number).all()
        assert (drawn > number - 100).all()
        assert len(set(drawn)) == min(3, number // 2 + 1)
