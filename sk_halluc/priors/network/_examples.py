"""Training examples: evidence with the right answer, and batches of them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from typing import Protocol

import numpy as np

from ...imaging.burst import Burst
from ...imaging.color import from_planes
from ...imaging.interpolation import enlarged_planes
from ...imaging.observation import Observation
from ...imaging.warps import Grid
from ...network.layers import fold
from ...network.training import Batch, prefetched
from ._architecture import network_inputs
from ._evidence import SCALE, Evidence

_LEAST_EXAMPLES = 4
_LEAST_COUNTED_SIDE = 12  # Smaller examples cost as much to make.
_BATCHES_PER_ROUND = 8
_LEAST_SPLINE_ERROR = 0.7  # grey levels; an image that a spline gets right must not outweigh all others


@dataclass(frozen=True, eq=False)
class Example:
    """``evidence`` with its ``(3, 4h, 4w)`` ``detail``, which is true at the ``counted`` frame pixels."""

    evidence: Evidence
    detail: np.ndarray
    counted: np.ndarray
    camera: tuple[float, ...]
    """The blur, and how far the reference and the other frames are from the truth seen through that blur."""

    @classmethod
    def of(cls, burst: Burst, evidence: Evidence, truth: np.ndarray, counted: np.ndarray) -> Example:
        """``truth`` is three planes, and ``burst`` states the real blur."""
        observation = Observation(
            replace(burst, fill_factor=None), Grid.covering(burst.frame_shape, SCALE), 1.0
        )
        weights = observation.precision * counted
        squares, totals = (weights * observation.residual(truth[0]) ** 2).sum((1, 2)), weights.sum((1, 2))
        noises = [
            np.sqrt(squares[part].sum() / (totals[part].sum() + 1e-6) + 0.05)
            for part in (np.s_[:1], np.s_[-max(len(totals) - 1, 1) :])
        ]
        return cls(
            evidence, truth - enlarged_planes(evidence.reference, SCALE), counted, (burst.blur or 0, *noises)
        )

    def cut(self, top: int, left: int, height: int, width: int) -> Example:
        """Return a rectangle of frame pixels."""
        detail = self.detail[:, top * SCALE : (top + height) * SCALE, left * SCALE : (left + width) * SCALE]
        counted = self.counted[top : top + height, left : left + width]
        return Example(self.evidence.cut(top, left, height, width), detail, counted, self.camera)

    def mirrored(self) -> Example:
        """Swap left and right."""
        return Example(self.evidence.mirrored(), self.detail[..., ::-1], self.counted[:, ::-1], self.camera)


def batch_of(examples: list[Example]) -> Batch:
    """Return the network's inputs, and what its loss compares it with."""
    batch = network_inputs([example.evidence for example in examples])
    contrast = batch["contrast"]
    errors = [np.sqrt(np.mean(from_planes(example.detail[:, ::3, ::3]) ** 2)) for example in examples]
    targets = {
        "detail": [
            fold((example.detail / c).transpose(1, 2, 0)[None], SCALE)[0]
            for example, c in zip(examples, contrast, strict=True)
        ],
        "counted": [example.counted for example in examples],
        "spline_error": (np.array(errors) + _LEAST_SPLINE_ERROR) / abs(contrast),
        "camera": [(example.camera[0], *np.log(example.camera[1:])) for example in examples],
    }
    return batch | {name: np.asarray(value, np.float32) for name, value in targets.items()}


class Source(Protocol):
    """Where examples come from."""

    @property
    def sides(self) -> list[int]:
        """The sides of the examples, in frame pixels, each as often as it should occur."""

    def __call__(self, side: int, rng: np.random.Generator) -> list[Example]:
        """Draw one example, and return it as many times as it should be used."""


def _batches_of_one_side(
    source: Source, mirror: bool, pixels: int, seed: int, key: tuple[int, int, int]
) -> list[Batch]:
    """Draw those of one round and one side, with the uses of each example in different batches."""
    (number, which, side), pool = key, list[Example]()
    rng = np.random.default_rng([seed, number, 1 + which])
    size = _BATCHES_PER_ROUND * max(pixels // max(side, _LEAST_COUNTED_SIDE) ** 2, _LEAST_EXAMPLES)
    while len(pool) < size:
        uses = enumerate(source(side, rng), int(rng.integers(2)))
        pool += [example.mirrored() if mirror and i % 2 else example for i, example in uses]
    return [batch_of(pool[first:size:_BATCHES_PER_ROUND]) for first in range(_BATCHES_PER_ROUND)]


def batches(
    source: Source, mirror: bool, pixels: int, seed: int, n_workers: int, first_step: int
) -> Iterator[Batch]:
    """Yield batches of about so many ``pixels``, in shuffled rounds of ``_BATCHES_PER_ROUND`` for each side.

    A round depends only on the seed and its own number, so a resumed run sees what an unbroken one would.
    """
    sides = source.sides
    length = _BATCHES_PER_ROUND * len(sides)
    first, skipped = divmod(first_step, length)

    def order(number: int) -> list[tuple[int, int]]:
        places = np.random.default_rng([seed, number]).permutation(length)[skipped * (number == first) :]
        return [divmod(place, _BATCHES_PER_ROUND) for place in places.tolist()]

    keys = ((number, which, sides[which]) for number in count(first) for which in dict(order(number)))
    drawn = prefetched(partial(_batches_of_one_side, source, mirror, pixels, seed), keys, n_workers)
    for number in count(first):
        ready: dict[int, list[Batch]] = {}
        for which, place in order(number):
            if which not in ready:
                ready[which] = next(drawn)
            yield ready[which][place]
