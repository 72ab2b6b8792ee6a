"""Run the networks on frames of any size."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np
from scipy.special import expit, logit

from ...imaging.color import WHITE, white_level
from ...network import Layers, Weights, read_arrays
from . import _networks as networks
from ._networks import CELL, UNITS
from ._poses import BOX_CENTRE, BOX_SIDE, MIRRORED, QUARTER_TURNS, enlarged, place, pose_of, to_points

FACE_CONFIDENCE = 0.67
"""The least confidence at which `find_faces` reports a face, chosen on the validation scenes."""

_PROPOSAL_LOGIT = -2.3
_PIXELS_FOR_EACH_CHECK = 25_000  # bounds the time that a frame full of clutter takes
_LEAST_CHECKS = 60
_STRONG_LOGIT = 1.0  # Such a proposal is always checked, however large the crowd.
_SECOND_LOOK_LOGIT = -1.0
_PROPOSER_SHARE = 0.33
_TILE, _TILE_MARGIN = 640, 72  # The margin is the proposer's reach, with its greatest offset.
_BORDER = 2 * CELL
_VIEWS_AT_ONCE = 64


@dataclass(frozen=True, eq=False)
class Detection:
    """A face in a frame.

    Attributes
    ----------
    box : tuple of float
        The (x, y, width, height) of a square from brow to chin. It may reach beyond the frame.
    confidence : float
        From 0 to 1, that this is a face.
    landmarks : ndarray of shape (5, 2)
        The (x, y) of the eyes, the tip of the nose and the corners of the mouth, with pixel centres at whole
        numbers. Of each pair, the one on the left of the upright face comes first.
    """

    box: tuple[float, float, float, float]
    confidence: float
    landmarks: np.ndarray

    @property
    def roll(self) -> float:
        """The angle from upright, clockwise in radians: ``pi / 2`` if the top of the head points right."""
        return float(np.angle(pose_of(self.landmarks @ [1, 1j])[1]))

    @property
    def frontalness(self) -> float:
        """From 0 in profile to 1 for a face that looks at the camera, by how central the nose is."""
        left, right, nose = (self.landmarks[:3] @ [1, 1j] * np.exp(-1j * self.roll)).real
        return float(np.clip(2 * min(nose - left, right - nose) / max(right - left, 1e-6), 0, 1))


def _detection(landmarks: np.ndarray, face_logit: float) -> Detection:
    centre, unit = pose_of(landmarks)
    # A turned head lies behind its features, on the side away from the nose.
    nose = ((landmarks[2] - centre) / unit).real
    side = float(BOX_SIDE * abs(unit))
    corner = complex(centre + unit * (BOX_CENTRE - nose) + (1 - side) * (0.5 + 0.5j))
    return Detection((corner.real, corner.imag, side, side), float(expit(face_logit)), to_points(landmarks))


def _turn_prior(landmarks: np.ndarray) -> np.ndarray:
    """Return what to add to each face's logit: faces on their side are rarer in use than in training."""
    return np.where(abs(np.angle(pose_of(landmarks)[:, 1])) > np.pi / 3, -1.0, 0.0)


def _poses_in(box: tuple[float, float, float, float]) -> np.ndarray:
    """Return the pose of a face that fills the box, at each quarter turn."""
    x, y, width, height = box
    units = min(np.sqrt(width * height), 1.1 * min(width, height)) / BOX_SIDE * QUARTER_TURNS
    return np.stack([complex(x + (width - 1) / 2, y + (height - 1) / 2) - units * BOX_CENTRE, units], -1)


def _halved(image: np.ndarray) -> np.ndarray:
    """Average blocks of 2×2 pixels, a band at a time. An odd last row or column is dropped."""
    height, width = len(image) // 2, image.shape[1] // 2
    half = np.empty((height, width, image.shape[2]), np.float32)
    for top in range(0, height, 64):
        band = image[2 * top : 2 * min(top + 64, height), : 2 * width]
        rows = np.add(band[::2], band[1::2], dtype=np.float32)
        half[top : top + 64] = (rows[:, ::2] + rows[:, 1::2]) / 4
    return half


def _pyramid(frame: np.ndarray) -> list[np.ndarray]:
    """Return the frame in grey levels of 255, with a last axis of 1 or 3, at each halving of its size."""
    image = np.ascontiguousarray(np.atleast_3d(frame))
    if image.dtype != np.uint8:
        image = np.nan_to_num(image.astype(np.float32), copy=False, nan=0, posinf=0, neginf=0)
        image *= WHITE / white_level(image if frame.dtype.kind == "f" else frame)
    levels = [image]
    while min(levels[-1].shape[:2]) >= 16:
        levels.append(_halved(levels[-1]))
    return levels


def _rgb(images: np.ndarray) -> np.ndarray:
    return images if images.shape[-1] == 3 else images.repeat(3, -1)


def _tiles(image: np.ndarray) -> Iterator[tuple[np.ndarray, complex, tuple[range, range]]]:
    """Yield overlapping parts of an image, where each begins, and the rows and columns it answers for."""

    def spans(length: int) -> Iterator[tuple[int, int, range]]:
        limit = length + _BORDER + -length % (2 * CELL)
        for start in range(0, length, _TILE):
            first, last = start == 0, start + _TILE >= length
            begin, end = max(start - _TILE_MARGIN, -_BORDER), min(start + _TILE + _TILE_MARGIN, limit)
            yield begin, end, range(begin if first else start, end if last else start + _TILE)

    height, width = image.shape[:2]
    for top, bottom, rows in spans(height):
        for left, right, columns in spans(width):
            beyond = (max(-top, 0), max(bottom - height, 0)), (max(-left, 0), max(right - width, 0)), (0, 0)
            tile = np.pad(image[max(top, 0) : bottom, max(left, 0) : right], beyond, "edge")
            yield tile, complex(left, top), (rows, columns)


def _distinct(poses: np.ndarray, repeats: np.ndarray) -> np.ndarray:
    """Suppress non-maxima: return the indices of the poses that repeat no earlier one that was kept."""
    alive = np.ones(len(poses), bool)
    for index in range(len(poses)):
        if alive[index]:
            alive[index + 1 :] &= ~repeats[index, index + 1 :]
    return np.flatnonzero(alive)


class Detector:
    """The two networks, with their ``weights``."""

    def __init__(self, weights: Weights) -> None:
        self._layers = Layers({name: np.asarray(value, np.float32) for name, value in weights.items()})

    def find(self, frame: np.ndarray, least_confidence: float = FACE_CONFIDENCE) -> list[Detection]:
        """See `find_faces`."""
        pyramid = _pyramid(frame)
        poses, proposed = self._propose(pyramid)
        first, landmarks = self._check(pyramid, poses)
        hopeful = first > min(_SECOND_LOOK_LOGIT, logit(least_confidence))
        second, landmarks = self._check_with_mirror(pyramid, pose_of(landmarks[hopeful]))
        logits = (first[hopeful] + 2 * second) / 3
        # The networks make different mistakes, so the proposer keeps a say.
        logits += _PROPOSER_SHARE * (proposed[hopeful] - logits) + _turn_prior(landmarks)
        order = np.argsort(-logits, kind="stable")[: np.sum(expit(logits) >= least_confidence)]
        centres, units = pose_of(landmarks[order]).T
        overlap = abs(centres[:, None] - centres) < 1.1 * np.maximum.outer(abs(units), abs(units))
        return [_detection(landmarks[i], logits[i]) for i in order[_distinct(centres, overlap)]]

    def inspect(self, frame: np.ndarray, box: tuple[float, float, float, float]) -> Detection:
        """See `inspect_face`."""
        x, y, width, height = box
        reach = 1.5 * min(width, height)
        left, top = max(0, int(x - reach)), max(0, int(y - reach))
        pyramid = _pyramid(frame[top : int(y + height + reach) + 1, left : int(x + width + reach) + 1])
        _, landmarks = self._check(pyramid, _poses_in((x - left, y - top, width, height)))
        logits, landmarks = self._check(pyramid, pose_of(landmarks))
        best = np.argmax(logits + 2 * _turn_prior(landmarks))
        pose = pose_of(self._check(pyramid, pose_of(landmarks[[best]]))[1])
        logits, landmarks = self._check_with_mirror(pyramid, pose * np.array([[1, 0.9], [1, 1], [1, 1.1]]))
        return _detection(landmarks.mean(0) + complex(left, top), logits.mean())

    def _propose(self, pyramid: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """Return the poses that are worth a check, and their logits."""
        found, strengths = [], []
        for level, image in enumerate(pyramid):
            for tile, corner, (rows, columns) in _tiles(image):
                output = networks.proposer(self._layers, networks.cell_features(_rgb(tile)[None]))
                _, poses, logits = networks.proposals(output, _PROPOSAL_LOGIT)
                poses[:, 0] += corner
                x, y = poses[:, 0].real, poses[:, 0].imag
                own = (columns.start <= x) & (x < columns.stop) & (rows.start <= y) & (y < rows.stop)
                found.append(enlarged(poses[own], 2**level))
                strengths.append(logits[own])
        poses, logits = np.concatenate(found), np.concatenate(strengths)
        height, width = pyramid[0].shape[:2]
        most = max(_LEAST_CHECKS + height * width // _PIXELS_FOR_EACH_CHECK, np.sum(logits > _STRONG_LOGIT))
        best = np.argsort(-logits, kind="stable")[:most]
        # The proposer looks for whole heads, but a tight crop is all face.
        whole = _poses_in((0, 0, width, height))
        return np.concatenate([poses[best], whole]), np.append(logits[best], [_STRONG_LOGIT] * len(whole))

    def _check(
        self, pyramid: list[np.ndarray], poses: np.ndarray, mirror: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the logit of a face at each pose, and its landmarks."""
        sizes = np.maximum(abs(poses[:, 1]), 1)
        levels = np.ceil(np.log2(sizes / UNITS[1])).clip(0, len(pyramid) - 1).astype(int)
        output = np.empty((len(poses), 11), np.float32)
        for start in range(0, len(poses), _VIEWS_AT_ONCE):
            part = slice(start, start + _VIEWS_AT_ONCE)
            squares = np.empty((len(poses[part]), networks.VIEW_SIDE, networks.VIEW_SIDE, 3), np.float32)
            for level in np.unique(levels[part]):
                here = levels[part] == level
                squares[here] = networks.views(pyramid[level], enlarged(poses[part][here], 0.5**level))
            features = networks.view_features(squares[:, :, ::-1] if mirror else squares)
            output[part] = networks.checker(self._layers, features)
        seen = networks.landmarks_of(output)
        return output[:, 0], place(poses, -seen[:, MIRRORED].conj() if mirror else seen)

    def _check_with_mirror(
        self, pyramid: list[np.ndarray], poses: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the mean of a check and of one in a mirror, whose errors partly cancel."""
        (logits, landmarks), (other_logits, others) = (self._check(pyramid, poses, m) for m in (False, True))
        return (logits + other_logits) / 2, (landmarks + others) / 2


@cache
def _built_in() -> Detector:
    return Detector(read_arrays(files(__package__) / "weights.npz"))


def find_faces(frame: np.ndarray, least_confidence: float = FACE_CONFIDENCE) -> list[Detection]:
    """Find the faces in a frame, the surest first.

    Parameters
    ----------
    frame : ndarray of shape (h, w) or (h, w, 3)
        Integers or floats, on any usual scale. NaN counts as black.
    least_confidence : float
        A lower value finds more faces, and more things that are none.
    """
    return _built_in().find(frame, least_confidence)


def inspect_face(frame: np.ndarray, box: tuple[float, float, float, float]) -> Detection:
    """Return the best face that is roughly in ``box``. If there is none, its confidence is low.

    Parameters
    ----------
    frame : ndarray of shape (h, w) or (h, w, 3)
        As for `find_faces`. Only the part near the box is read.
    box : (x, y, width, height)
        Its centre lies in the frame. It may be off by a quarter of the face's box, in place and in size.
    """
    return _built_in().inspect(frame, box)
