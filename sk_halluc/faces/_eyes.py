"""Find the eyes of a tiny face by a cascade of ridge regressions.

Points are complex numbers here, ``x + iy``, so that a similarity is a product and a sum.
A pose is the point midway between the eyes, and the vector from one eye to the other.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar

import numpy as np
from scipy import linalg, ndimage

from .._base import Learned, require
from ..imaging import warps
from ..imaging.camera import Camera

_N_ROUNDS, _MOST_POSES = 6, 30_000
_BANDS = (3.2, 5.5, 9.0, 15.0)  # One cascade serves the eye distances between each two of these.
# A box's side, and how far its middle lies below the eyes, in eye distances.
_BOX_SIDE, _BOX_DROP = 2.4, 0.35
_SIDE = 20
_WIDE_ROUNDS = 2
_CLASSIFIED_RADIUS = 0.9  # eye distances from the nose; hats and hair lie beyond it
_LOCAL_MEAN = ndimage.gaussian_filter1d(np.eye(_SIDE, dtype=np.float32), 2.0, mode="reflect")


def _grid(round_: int) -> np.ndarray:
    """Return where to look, in the pose's units: first the whole head, then the eyes and nose."""
    reach, top, bottom = (1.25, -1.1, 1.6) if round_ < _WIDE_ROUNDS else (1.1, -0.7, 1.3)
    return np.linspace(-reach, reach, _SIDE) + 1j * np.linspace(top, bottom, _SIDE)[:, None]


def _features(images: np.ndarray, which: np.ndarray, poses: np.ndarray, round_: int) -> np.ndarray:
    """Sample ``images[which]`` at each pose, and normalise the contrast locally."""
    points = poses[:, 0, None, None] + poses[:, 1, None, None] * _grid(round_)
    height, width = images.shape[1:]
    rows = points.imag.clip(0, height - 1) + height * which[:, None, None]
    patches = ndimage.map_coordinates(images.reshape(-1, width), [rows, points.real], order=1, mode="nearest")
    patches -= _LOCAL_MEAN.T @ patches @ _LOCAL_MEAN
    energy = patches**2
    patches /= np.sqrt(_LOCAL_MEAN.T @ energy @ _LOCAL_MEAN + 0.1 * energy.mean((1, 2), keepdims=True) + 0.1)
    flat = patches.reshape(len(poses), -1)
    return np.hstack([flat, abs(flat) - 0.7, np.ones((len(flat), 1), np.float32)])


def _eyes_of(pose: np.ndarray) -> np.ndarray:
    middle, across = pose
    eyes = middle + across * max(1, 2.001 / abs(across)) * np.array([-0.5, 0.5])
    return np.column_stack([eyes.real, eyes.imag])


def _corrected(poses: np.ndarray, steps: np.ndarray) -> np.ndarray:
    return poses + poses[:, 1:] * (steps[:, :2] + 1j * steps[:, 2:])


def _ridge(features: np.ndarray, targets: np.ndarray) -> np.ndarray:
    gram = (features.T @ features).astype(float) + (0.03 * len(features) + 50) * np.eye(features.shape[1])
    return linalg.solve(gram, features.T @ targets.astype(np.float32), assume_a="pos").astype(np.float32)


def _descend(
    frames: np.ndarray, which: np.ndarray, poses: np.ndarray, regressions: np.ndarray, first_round: int
) -> tuple[np.ndarray, ...]:
    """Run the cascade; return where the poses end, and the features there."""
    for round_ in range(first_round, len(regressions)):
        poses = _corrected(
            poses, (_features(frames, which, poses, round_) @ regressions[round_]).clip(-0.5, 0.5)
        )
    return poses, _features(frames, which, poses, _WIDE_ROUNDS)


def _tiny_faces(
    faces: list[np.ndarray], eyes: np.ndarray, low: float, high: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Photograph each face with its eyes ``low`` to ``high`` pixels apart; return frames and poses."""
    shape = faces[0].shape
    apart = eyes[1, 0] - eyes[0, 0]
    size = int(shape[0] * high / apart) + 1, int(shape[1] * high / apart) + 1
    frames, poses = [], []
    for face in faces:
        pitch = apart / rng.uniform(low, high)
        warp = warps.compose(warps.scaling(pitch), warps.translation(-rng.random(2)))
        frame = Camera(warp[None], size, shape, blur=max(0, rng.uniform(-0.5, 0.5))).project(
            face.astype(np.float32)
        )[0]
        frames.append(frame + rng.normal(0, max(0, rng.uniform(-4, 5)), size))
        poses.append([(eyes.mean(0) - warp[:, 2]) @ (1, 1j) / pitch, apart / pitch])
    return np.array(frames, np.float32), np.array(poses)


def _fit_cascade(frames: np.ndarray, truth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    which = rng.permutation(np.arange(len(frames)).repeat(8))[:_MOST_POSES]
    n, target, spread = len(which), truth[which], rng.uniform(0.3, 1, len(which))
    moves, turns = (
        spread * (rng.normal(0, a, n) + 1j * rng.normal(0, b, n)) for a, b in ((0.2, 0.2), (0.17, 0.25))
    )
    poses, regressions = (
        np.column_stack([target[:, 0] + target[:, 1] * moves, target[:, 1] * np.exp(turns)]),
        [],
    )
    for round_ in range(_N_ROUNDS):
        features, wanted = _features(frames, which, poses, round_), (target - poses) / poses[:, 1:]
        # Lost poses would otherwise blunt the last, fine rounds.
        miss = abs(wanted).sum(1)
        weights = (1 / np.sqrt(1 + (miss / (2 * np.median(miss))) ** 2)).astype(np.float32)[:, None]
        regressions.append(_ridge(features * weights, weights * np.hstack([wanted.real, wanted.imag])))
        # Fresh error keeps the next round from fitting what this one has memorised.
        poses = _corrected(poses, features @ regressions[-1] + rng.normal(0, 0.015, (n, 4)))
    return np.stack(regressions)


def _clutter(images: np.ndarray, n_shapes: int, largest: float, rng: np.random.Generator) -> np.ndarray:
    """Paint random grey ellipses, up to ``largest`` pixels in radius, over each image."""
    n, height, width = images.shape
    places, images = (np.arange(width) + 1j * np.arange(height)[:, None]).astype(np.complex64), images.copy()
    for x, y, angle, long, short, grey in rng.random((n_shapes, 6, n, 1, 1), np.float32):
        local = (places - x * width - 1j * y * height) * np.exp(1j * np.pi * angle)
        radius = 0.5 + largest * long * short
        inside = (
            radius * (1 - np.hypot(local.real / (0.5 + largest * long), local.imag / radius)) + 0.5
        ).clip(0, 1)
        images += inside * (255 * grey - images)
    return images


def _fit_classifier(
    frames: np.ndarray, truth: np.ndarray, regressions: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Learn to tell faces, partly hidden or not, from the most face-like spots where there is none."""
    n, which, apart = len(frames), np.arange(len(frames)), abs(truth[:, 1]).mean()
    astray = truth * np.column_stack([np.ones(n), np.exp(1j * rng.uniform(1.6, 2 * np.pi - 1.6, n))])
    astray[:, 0] += truth[:, 1] * (rng.uniform(-0.5, 0.5, n) + 1j * rng.uniform(-1, 1, n))
    clutter = _clutter(rng.normal(128, 3, frames.shape).astype(np.float32), 40, apart, rng)
    faces = [
        _descend(images, which, truth, regressions, _N_ROUNDS - 1)[1]
        for images in (frames, _clutter(frames, 8, apart, rng))
    ]
    others = [
        _descend(images, which, poses, regressions, 0)[1]
        for images, poses in ((frames, astray), (clutter, truth))
    ]
    inner = abs(_grid(_WIDE_ROUNDS) - 0.45j).ravel() < _CLASSIFIED_RADIUS
    return _ridge(
        np.vstack(faces + others) * np.concatenate([inner, inner, [True]]), np.arange(4 * n) < 2 * n
    )


@dataclass(frozen=True, eq=False)
class EyeFinder(Learned):
    """For each band of sizes, the cascade's ``regressions``, and ``classifiers`` that tell a face."""

    regressions: np.ndarray
    classifiers: np.ndarray
    _renamed: ClassVar[dict[str, str]] = {"judges": "classifiers"}

    def __post_init__(self) -> None:
        n_bands, n_features = len(_BANDS) - 1, 2 * _SIDE**2 + 1
        require(self, self.regressions.shape == (n_bands, _N_ROUNDS, n_features, 4))
        require(self, self.classifiers.shape == (n_bands, n_features))

    @classmethod
    def fit(cls, faces: list[np.ndarray], eyes: np.ndarray, rng: np.random.Generator) -> EyeFinder:
        """Learn from aligned grey faces, whose level ``eyes`` are the same in all."""
        cascades, classifiers = [], []
        for low, high in pairwise(_BANDS):
            frames, truth = _tiny_faces(faces * int(np.clip(6500 // len(faces), 1, 8)), eyes, low, high, rng)
            cascades.append(_fit_cascade(frames, truth, rng))
            classifiers.append(_fit_classifier(frames, truth, cascades[-1], rng))
        return cls(np.stack(cascades), np.stack(classifiers))

    def _view(self, frame: np.ndarray, pose: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
        """Return the frame near ``pose``, no finer than the cascades know; the way back; and the band."""
        apart = abs(pose[1])
        shrink, reach = max(1, apart / (0.85 * _BANDS[-1])), 3 * apart
        corner = np.floor(pose[0].real - reach) + 1j * np.floor(pose[0].imag - reach)
        side = int(2 * reach / shrink) + 2
        view = warps.resample(
            frame, np.array([[1, 0, -corner.real], [0, 1, -corner.imag]]) / shrink, (side, side)
        )
        return view[None], np.array([corner, shrink]), int(np.searchsorted(_BANDS[1:-1], apart / shrink))

    def _run(self, frame: np.ndarray, poses: np.ndarray, first_round: int) -> tuple[np.ndarray, np.ndarray]:
        """Return where each start ends, and its likeness to a face."""
        view, (corner, shrink), band = self._view(frame, poses.mean(0))
        poses, features = _descend(
            view,
            np.zeros(len(poses), int),
            (poses - (corner, 0)) / shrink,
            self.regressions[band],
            first_round,
        )
        return poses * shrink + (corner, 0), features @ self.classifiers[band]

    def find(self, frame: np.ndarray, box: np.ndarray) -> np.ndarray:
        """Return roughly the two eyes of the upright face that is roughly in ``box``."""
        x, y, width, height = box
        apart = min(np.sqrt(width * height), 1.1 * min(width, height)) / _BOX_SIDE
        middle = x + width / 2 - 0.5 + 1j * (y + height / 2 - 0.5 - _BOX_DROP * apart)
        moves, turns = np.array([0, 0.2, -0.2, 0.25j, -0.25j]), np.array([0, 0.25j, -0.25j, 0.2, -0.25, -0.5])
        starts = np.stack(
            np.broadcast_arrays(middle + apart * moves[:, None], apart * np.exp(turns)), -1
        ).reshape(-1, 2)
        poses, likeness = self._run(frame, starts, 0)
        close = abs(poses[:, None] - poses).sum(2) < 0.15 * abs(poses[:, 1])
        return _eyes_of(poses[close[(likeness + 0.01 * close.sum(1)).argmax()]].mean(0))

    def refine(self, frame: np.ndarray, eyes: np.ndarray) -> tuple[np.ndarray, float]:
        """Return nearly right eyes made precise, and the likeness: about 1 for a frontal face, 0 for none."""
        left, right = eyes @ (1, 1j)
        best = np.array([(left + right) / 2, right - left])
        nudges = 0.03 * np.vstack([np.eye(4), -np.eye(4)])
        starts = _corrected(np.tile(best, (len(nudges), 1)), nudges)

        def mirrored(poses: np.ndarray) -> np.ndarray:
            return (frame.shape[1] - 1, 0) + poses.conj() * (-1, 1)

        ends, likeness = self._run(frame, starts, _WIDE_ROUNDS)
        others = mirrored(self._run(frame[:, ::-1], mirrored(starts), _WIDE_ROUNDS)[0])
        return _eyes_of((ends + others).mean(0) / 2), float(likeness.mean())
