"""Training examples: evidence with the right answer, and batches of them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from ...imaging.burst import Burst
from ...imaging.color import from_planes
from ...imaging.interpolation import enlarged_planes
from ...imaging.observation import Observation
from ...imaging.warps import Grid
from ...network.training import Batch
from ._architecture import blocks_of, network_inputs
from ._evidence import SCALE, Evidence

_PIXELS_PER_BATCH = 7000
_BATCHES_PER_ROUND = 8
_LEAST_SPLINE_ERROR = 0.7  # grey levels; an image that a spline gets right must not outweigh all others


@dataclass(frozen=True, eq=False)
class Example:
    """``evidence`` with its ``(3, 4h, 4w)`` ``detail``, which is true at the ``counted`` frame pixels."""

    evidence: Evidence
    detail: np.ndarray
    counted: np.ndarray
    camera: tuple[float, float, float]
    """The blur, and how far the reference and the other frames are from the truth seen through that blur."""

    @classmethod
    def of(cls, burst: Burst, evidence: Evidence, truth: np.ndarray, counted: np.ndarray) -> "Example":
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

    def cut(self, top: int, left: int, height: int, width: int) -> "Example":
        """Return a rectangle of frame pixels."""
        detail = self.detail[:, top * SCALE : (top + height) * SCALE, left * SCALE : (left + width) * SCALE]
        counted = self.counted[top : top + height, left : left + width]
        return Example(self.evidence.cut(top, left, height, width), detail, counted, self.camera)

    def mirrored(self) -> "Example":
        """Swap left and right."""
        return Example(self.evidence.mirrored(), self.detail[..., ::-1], self.counted[:, ::-1], self.camera)


def batch_of(examples: list[Example]) -> Batch:
    """Return the network's inputs, and what its loss compares it with."""
    batch = network_inputs([example.evidence for example in examples])
    contrast = batch["contrast"]
    errors = [np.sqrt(np.mean(from_planes(example.detail[:, ::3, ::3]) ** 2)) for example in examples]
    targets = {
        "detail": [
            blocks_of(example.detail / c, SCALE) for example, c in zip(examples, contrast, strict=True)
        ],
        "counted": [example.counted for example in examples],
        "spline_error": (np.array(errors) + _LEAST_SPLINE_ERROR) / contrast,
        "camera": [(example.camera[0], *np.log(example.camera[1:])) for example in examples],
    }
    return batch | {name: np.asarray(value, np.float32) for name, value in targets.items()}


Source = Callable[[int, np.random.Generator], list[Example]]
"""Given a side in frame pixels, draws one example, and returns it as many times as it should be used."""


def _groups(source: Source, side: int, mirror: bool, seed: list[int]) -> list[list[Example]]:
    """Draw ``_BATCHES_PER_ROUND`` batches, with the uses of each example in different ones."""
    rng, pool = np.random.default_rng(seed), list[Example]()
    count = _BATCHES_PER_ROUND * int(np.clip(_PIXELS_PER_BATCH // side**2, 4, 48))
    while len(pool) < count:
        uses = enumerate(source(side, rng), int(rng.integers(2)))
        pool += [example.mirrored() if mirror and i % 2 else example for i, example in uses]
    return [pool[first:count:_BATCHES_PER_ROUND] for first in range(_BATCHES_PER_ROUND)]


def batches(source: Source, sides: list[int], mirror: bool, seed: int, first_step: int) -> Iterator[Batch]:
    """Yield batches in rounds, each with ``_BATCHES_PER_ROUND`` for every one of ``sides``, shuffled.

    A round depends only on the seed and its own number, so a resumed run sees what an unbroken one would.
    """
    length = _BATCHES_PER_ROUND * len(sides)
    number, skipped = divmod(first_step, length)
    while True:
        groups: dict[int, list[list[Example]]] = {}
        for place in np.random.default_rng([seed, number]).permutation(length)[skipped:].tolist():
            which, group = divmod(place, _BATCHES_PER_ROUND)
            if which not in groups:
                groups[which] = _groups(source, sides[which], mirror, [seed, number, 1 + which])
            yield batch_of(groups[which][group])
        number, skipped = number + 1, 0
