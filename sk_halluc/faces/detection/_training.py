"""Train both networks at once, so that the checker learns from the proposer's own mistakes."""

import os
from collections import deque
from collections.abc import Iterator
from functools import partial

import numpy as np

from ...network import Budget, Layers, Weights, train
from ...network.layers import Array
from ...network.training import Batch, import_torch
from . import _networks as networks
from ._collages import SIDE, Collage, Collages, Sources
from ._networks import CELL, TYPICAL_UNIT, UNITS, VIEW_SIDE
from ._poses import MEAN_FACE, QUARTER_TURNS, place, pose_of, to_points

_N_COLLAGES = 16
# Drawing a collage costs more than learning from it, so each stays in a pool and is used about three times.
_N_NEW_COLLAGES, _POOL_SIZE = 5, 1500
_N_FACE_VIEWS, _N_MINED_VIEWS, _N_OTHER_VIEWS = 56, 48, 8
_N_RECALLED_VIEWS, _MOST_MISTAKES, _MISTAKEN_LOGIT = 16, 4000, -1.0
_CENTRES = networks.cell_centres(*np.indices((SIDE // CELL, SIDE // CELL)))
_WHOLE_FRAME = np.array([[0, (SIDE - 1) * (1 + 1j)]])


def initial_weights(rng: np.random.Generator) -> Weights:
    """Draw the weights to start from."""
    layers = Layers({}, rng)
    networks.proposer(layers, networks.cell_features(np.zeros((1, 8, 8, 3), np.float32)))
    networks.checker(layers, np.zeros((1, VIEW_SIDE, VIEW_SIDE, 3), np.float32))
    layers.weights["proposer.last.bias"].reshape(4, -1)[:, :4] = -5  # Few cells hold a face.
    return layers.weights


def _learnable(collage: Collage) -> np.ndarray:
    """Return which faces are sure, of a size to learn, and inside the picture."""
    centres, units = to_points(collage.poses[:, 0]), abs(collage.poses[:, 1])
    inside = (abs(centres - (SIDE - 1) / 2).max(1) < SIDE / 2 - 0.5 * units) & np.reshape(
        collage.trust, (-1, 5)
    ).any(1)
    return inside & (units > 0.99 * UNITS[0]) & (units < 1.01 * UNITS[1])


def _cell_targets(collage: Collage) -> tuple[np.ndarray, np.ndarray]:
    """Return each cell's label for each turn (1 for a face, 0 for none, -1 for either), and its shape.

    A shape is the offset to the centre, the log size, and their weight in the loss. Every cell near a face
    learns one, because the proposer's peak may fall on any of them.
    """
    labels, shapes = np.zeros((2, *_CENTRES.shape, 4), np.float32)
    for (centre, unit), trust, learnable in zip(
        collage.poses, collage.trust, _learnable(collage), strict=True
    ):
        offsets, size = centre - _CENTRES, abs(unit)
        distance, alike = abs(offsets), (unit / size / QUARTER_TURNS).real
        if size >= 1.6 * UNITS[1]:
            continue
        near = distance < size + 2
        labels[near[..., None] & ((alike > 0.55) | ~learnable) & (labels == 0)] = -1
        if learnable:
            labels[distance < max(0.75 * CELL, 0.4 * size), alike.argmax()] = 1
        weights = near * trust.any() * (1.25 - distance / (size + 2)) * (1 if learnable else 0.3)
        own = weights > shapes[..., 3]
        shapes[own, :2], shapes[own, 2] = to_points(offsets[own]) / CELL, np.log(size / TYPICAL_UNIT)
        shapes[own, 3] = weights[own]
    return labels, shapes


def _jittered(poses: np.ndarray, rng: np.random.Generator, spreads: tuple[float, ...]) -> np.ndarray:
    """Return poses that are off: at a spread of 1 as far as a rough box, and at 0.2 as a second look."""
    n = len(poses)
    spread = rng.choice(spreads, n)
    shifts = spread * (rng.normal(0, 0.33, n) + 1j * rng.normal(0, 0.33, n))
    changes = spread * (rng.normal(0, 0.2, n) + 1j * rng.normal(0, 0.35, n).clip(-0.8, 0.8))
    return np.stack([poses[:, 0] + poses[:, 1] * shifts, poses[:, 1] * np.exp(changes)], -1)


def _view_features(
    pixels: np.ndarray, which: np.ndarray, poses: np.ndarray, frames: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return views of collages ``which``. Faces and others alike are at times cut off by a frame's edge."""
    n = len(poses)
    margins = np.where(rng.random((n, 1, 1)) < 0.15, rng.uniform(1, 2.2, (n, 2, 2)), SIDE) * [[-1], [1]]
    edges = np.rint(to_points(poses[:, :1]) + abs(poses[:, 1, None, None]) * margins)
    edges = edges.clip(to_points(frames[:, :1]), to_points(frames[:, 1:]))
    down = 1j * SIDE * which[:, None]  # The collages are stacked into one tall image.
    bounds = edges[..., 0] + 1j * edges[..., 1] + down
    return networks.view_features(networks.views(pixels.reshape(-1, SIDE, 3), poses + down * [1, 0], bounds))


def _batches(sources: Sources, seed: int, first_step: int) -> Iterator[Batch]:
    rng = np.random.default_rng([seed, first_step])
    source = Collages(sources, rng)
    pool: deque[tuple[Collage, np.ndarray, np.ndarray, np.ndarray]] = deque(maxlen=_POOL_SIZE)
    while True:
        for _ in range(_N_NEW_COLLAGES):
            new = source.draw()
            pool.append((new, _learnable(new), *_cell_targets(new)))
        drawn = (pool[index] for index in rng.integers(len(pool), size=_N_COLLAGES))
        collages, flags, labels, shapes = zip(*drawn, strict=True)
        learnable = np.flatnonzero(np.concatenate(flags))
        if not len(learnable):
            continue
        pixels = np.stack([collage.pixels for collage in collages])
        owners = np.repeat(np.arange(_N_COLLAGES), [len(collage.landmarks) for collage in collages])
        landmarks, trust, frames = (
            np.array([item for collage in collages for item in getattr(collage, name)])
            for name in ("landmarks", "trust", "frames")
        )
        chosen = np.resize(rng.permutation(learnable), _N_FACE_VIEWS + _N_OTHER_VIEWS // 2)
        poses = _jittered(pose_of(landmarks[chosen]), rng, (0.2, 0.3, 0.6, 1, 1.25))
        # The last views show a face the wrong way up, which the checker must refuse.
        poses[_N_FACE_VIEWS:, 1] *= rng.choice(QUARTER_TURNS[1:], _N_OTHER_VIEWS // 2)
        seen = (landmarks[chosen] - poses[:, :1]) / poses[:, 1:]
        yield {
            "pixels": pixels,
            "cells": networks.cell_features(pixels),
            "labels": np.stack(labels),
            "shapes": np.stack(shapes),
            "owners": owners,
            "poses": pose_of(landmarks),
            "views": _view_features(pixels, owners[chosen], poses, frames[chosen], rng),
            "offsets": to_points(seen - MEAN_FACE)[:_N_FACE_VIEWS].astype(np.float32),
            "trust": trust[chosen[:_N_FACE_VIEWS]].astype(np.float32),
        }


def _false_places(
    output: np.ndarray, batch: Batch, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return the collage and pose of the proposer's strongest false peaks, and of some random places."""
    owners, faces = (batch[name].cpu().numpy() for name in ("owners", "poses"))
    which, poses, _ = networks.proposals(output, np.quantile(output[..., :4].ravel()[::7], 0.95))
    n = 4 * _N_OTHER_VIEWS
    anywhere = np.stack([rng.uniform(0, SIDE, n) + 1j * rng.uniform(0, SIDE, n), rng.uniform(*UNITS, n)], -1)
    kept = []
    for images, places, count in (
        (which, poses, _N_MINED_VIEWS),
        (rng.integers(len(output), size=n), anywhere, _N_OTHER_VIEWS // 2),
    ):
        sizes, true_sizes = abs(places[:, 1:]), abs(faces[:, 1])
        on_face = (abs(places[:, :1] - faces[:, 0]) < 1.3 * true_sizes + 1) & (true_sizes < 2.2 * sizes)
        free = np.flatnonzero(~(on_face & (images[:, None] == owners)).any(1))[:count]
        kept.append((images[free], places[free]))
    which, poses = map(np.concatenate, zip(*kept, strict=True))
    return which, poses


def _proposer_loss(output: Array, batch: Batch) -> Array:
    softplus = import_torch().nn.functional.softplus
    logits, on = output[..., :4], batch["labels"] == 1
    missed = softplus(-logits[on]).sum()
    # A focal loss (Lin et al., 2017) on the background only, because a missed face cannot be won back.
    invented = (softplus(logits) * logits.sigmoid() * (batch["labels"] == 0)).sum()
    shapes, weights = batch["shapes"][..., :3], batch["shapes"][..., 3]
    misplaced = ((output[..., 4:] - shapes).abs().sum(-1) * weights).sum() / weights.sum().clamp(min=1)
    return (missed + invented) / on.sum().clamp(min=1) + 0.7 * misplaced


def _checker_loss(output: Array, batch: Batch) -> Array:
    softplus = import_torch().nn.functional.softplus
    faces, others = output[:_N_FACE_VIEWS], output[_N_FACE_VIEWS:]
    wrong = (softplus(-faces[:, 0]).sum() + softplus(others[:, 0]).sum()) / len(output)
    distances = (faces[:, 1:].reshape(-1, 5, 2) - batch["offsets"]).norm(dim=-1)
    return wrong + (distances * batch["trust"]).mean()


class _Loss:
    """The loss of both networks. It keeps what has fooled the checker, to show it again."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._mistakes: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=_MOST_MISTAKES)

    def __call__(self, layers: Layers, batch: Batch) -> Array:
        torch, rng, pixels = import_torch(), self._rng, batch["pixels"].cpu().numpy()
        proposed = networks.proposer(layers, batch["cells"]).float()
        which, poses = _false_places(proposed.detach().cpu().numpy(), batch, rng)
        false = [_view_features(pixels, which, poses, _WHOLE_FRAME, rng), *self._recalled()]
        views = torch.cat([batch["views"], torch.from_numpy(np.concatenate(false)).to(proposed.device)])
        checked = networks.checker(layers, views).float()

        answers = checked[len(batch["views"]) :][: len(poses)].detach().cpu().numpy()
        # A mistake is kept at the pose that the checker saw in it, which is where a second look goes.
        seen = pose_of(place(poses, networks.landmarks_of(answers)))
        for index in np.flatnonzero(answers[:, 0] > _MISTAKEN_LOGIT):
            self._mistakes.append((pixels[which[index]].copy(), seen[index]))
        return 0.4 * _proposer_loss(proposed, batch) + 2 * _checker_loss(checked, batch)

    def _recalled(self) -> list[np.ndarray]:
        if not self._mistakes:
            return []
        rng, n = self._rng, _N_RECALLED_VIEWS
        drawn = (self._mistakes[index] for index in rng.integers(len(self._mistakes), size=n))
        pixels, poses = map(np.stack, zip(*drawn, strict=True))
        views = _view_features(pixels, np.arange(n), _jittered(poses, rng, (0.2, 0.3)), _WHOLE_FRAME, rng)
        return [views[::2], views[1::2, :, ::-1]]


def train_detector(
    sources: Sources,
    budget: Budget,
    *,
    weights: Weights | None = None,
    rate: float = 1.0,
    seed: int = 0,
    checkpoint: str | os.PathLike[str] | None = None,
    verbose: bool = False,
) -> Weights:
    """Return the weights of both networks, trained afresh or on from ``weights``."""
    rng = np.random.default_rng(seed)
    return train(
        weights or initial_weights(rng),
        _Loss(rng),
        partial(_batches, sources, seed),
        budget,
        rate=rate,
        checkpoint=checkpoint,
        task="face detector",
        verbose=verbose,
    )[0]
