"""Link the faces in a clip into tracks, by their positions alone."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import logit

from ._boxes import Box
from ._tracks_scan import Look, Sighting, look_through

if TYPE_CHECKING:
    from ..io.video import Clip

_LONGEST_GAP = 1.1  # seconds unseen, after which a track has ended
_RUNNING_SPEED, _SWERVING_SPEED = 12, 4  # faces' widths a second
_MOST_GROWTH = 1.8  # from one sighting to the next
_SURE_CONFIDENCE = 0.8
_NO_LINK = 1e6


@dataclass(frozen=True, eq=False)
class Track:
    """One face, followed through a clip by its position. It says nothing of who that is.

    Attributes
    ----------
    frames : ndarray of int
        The frames in which the face was sighted, about four for each second.
    times : ndarray
        Their times, in seconds from the clip's first frame.
    boxes : list of (x, y, width, height)
        The face in each of them.
    confidences : ndarray
        The detector's confidence in each, from 0 to 1.
    best : int
        The frame in which the face is largest, sharpest and most frontal.
    """

    frames: np.ndarray = field(repr=False)
    times: np.ndarray = field(repr=False)
    boxes: list[Box] = field(repr=False)
    confidences: np.ndarray = field(repr=False)
    best: int

    @property
    def box(self) -> Box:
        """The face in frame ``best``."""
        return self.box_at(self.best)

    def box_at(self, frame: int) -> Box:
        """Return the box in any frame: between sightings it is interpolated, and beyond them it stays."""
        edges = np.array([(x, y, x + width, y + height) for x, y, width, height in self.boxes])
        left, top, right, bottom = (int(np.interp(frame, self.frames, edge) + 0.5) for edge in edges.T)
        return Box(left, top, right - left, bottom - top)

    def __repr__(self) -> str:
        return f"Track(frames {self.frames[0]} to {self.frames[-1]}, best={self.best}, box={tuple(self.box)})"


def _centre(box: Box) -> complex:
    return complex(box.x + box.width / 2, box.y + box.height / 2)


@dataclass(eq=False)
class _Trail:
    """A track in the making."""

    frames: list[int] = field(default_factory=list)
    times: list[float] = field(default_factory=list)
    sightings: list[Sighting] = field(default_factory=list)

    def add(self, look: Look, face: Sighting) -> None:
        self.frames.append(look.frame)
        self.times.append(look.time)
        self.sightings.append(face)

    def cost(self, time: float, box: Box) -> float:
        """Return how far ``box`` is from where the face should be by now, in the face's widths."""
        last, elapsed = self.sightings[-1].box, time - self.times[-1]
        expected, speed = _centre(last), _RUNNING_SPEED
        if len(self.times) > 1:
            velocity = (expected - _centre(self.sightings[-2].box)) / (self.times[-1] - self.times[-2])
            expected, speed = expected + velocity * elapsed, _SWERVING_SPEED
        size = max(last.shape)
        distance, growth = abs(_centre(box) - expected) / size, abs(np.log(max(box.shape) / size))
        within_reach = distance < 0.7 + speed * min(elapsed, 0.3) and growth < np.log(_MOST_GROWTH)
        return distance + growth if within_reach else _NO_LINK

    def is_face(self, n_looks: int) -> bool:
        """Return whether the surest tenth of the sightings, and at least two, are sure on average.

        A long clip gives clutter many chances to pass for a face once.
        """
        logits = np.sort(logit(np.clip([face.confidence for face in self.sightings], 1e-4, 1 - 1e-4)))[::-1]
        count = min(n_looks, max(2, len(logits) // 10))
        return bool(logits[:count].sum() / count >= logit(_SURE_CONFIDENCE))

    def finished(self) -> Track:
        boxes, confidences, qualities = zip(*self.sightings, strict=True)
        # Of equally good moments the middle one has the most frames to draw on, on both sides.
        good = np.flatnonzero(np.array(qualities) >= 0.95 * max(qualities))
        best = self.frames[good[len(good) // 2]]
        return Track(np.array(self.frames), np.array(self.times), list(boxes), np.array(confidences), best)


def link(looks: Iterable[Look]) -> list[Track]:
    """Assign each look's faces to the trails that expect them, at least total cost (Bewley et al., 2016)."""
    trails: list[_Trail] = []
    active: list[_Trail] = []
    n_looks, previous = 0, None
    for look in looks:
        # However slow the frame rate, a face that was in the last look has not been missed yet.
        active = [t for t in active if t.frames[-1] == previous or look.time - t.times[-1] <= _LONGEST_GAP]
        costs = np.array([[trail.cost(look.time, face.box) for face in look.faces] for trail in active])
        costs = costs.reshape(len(active), len(look.faces))
        pairs = zip(*linear_sum_assignment(costs), strict=True)
        owners = {face: active[trail] for trail, face in pairs if costs[trail, face] < _NO_LINK}
        for index, face in enumerate(look.faces):
            if index not in owners:
                owners[index] = _Trail()
                trails.append(owners[index])
                active.append(owners[index])
            owners[index].add(look, face)
        n_looks, previous = n_looks + 1, look.frame
    tracks = [trail.finished() for trail in trails if trail.is_face(n_looks)]
    return sorted(tracks, key=lambda track: (track.frames[0], track.boxes[0]))


def find_tracks(
    source: "str | os.PathLike[str] | Clip",  # noqa: UP037  Unquoted, inspect.signature cannot find Clip.
    start: int = 0,
    stop: int | None = None,
    *,
    progress: bool = False,
) -> list[Track]:
    """Find every face in a clip, and follow each for as long as it stays in view.

    The clip is decoded once, a frame at a time. About four frames a second are searched, and only where
    they have changed. Faces are linked by position alone: someone who is out of sight for more than a second
    comes back as a new track, and two people who cross or change places at a cut may swap tracks.

    Parameters
    ----------
    source : path-like or Clip
        A video file or an animation.
    start, stop : int, optional
        The first frame to search, and the one after the last.
    progress : bool, default=False
        Whether to show a progress bar.

    Returns
    -------
    tracks : list of Track
        In order of appearance, and then from left to right.
    """
    from tqdm import tqdm

    from ..io.video import Clip

    clip = source if isinstance(source, Clip) else Clip(source)
    frames = range(start, clip.n_frames if stop is None else min(stop, clip.n_frames))
    with tqdm(
        total=len(frames), desc="Finding faces", unit="frame", disable=not progress, leave=False
    ) as bar:

        def looks() -> Iterable[Look]:
            for look in look_through(clip, frames):
                bar.update(look.frame + 1 - start - bar.n)
                yield look

        return link(looks())
