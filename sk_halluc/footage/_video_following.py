"""Follow a region from frame to frame, to a fraction of a pixel."""

from dataclasses import dataclass, replace

import numpy as np

from ..faces import eyes_for_pose
from ..faces.detection import FACE_CONFIDENCE, inspect_face
from ..imaging import warps
from ..imaging.burst import Burst
from ..imaging.color import WHITE
from ..registration import FrameRegistration
from ._boxes import Box, centre_of, cut, grey_view
from ._detection import box_of_face
from ._regions import Region
from ._sources import SourcePicture

_LOOK_EVERY = 4  # frames from one use of the detector to the next
_PULL = 0.1  # the share of its distance from the detector's answer that a place moves in each frame
# The detector's own errors, which a place must not follow: in widths of the face, and in log size.
_POSITION_SLACK, _SIZE_SLACK = 0.08, 0.15
_ELSEWHERE = 0.5  # widths of the face; so far from its track, a place has lost it
_LEAST_CORRELATION = 0.5  # Below it, two frames do not show the same thing.
_MOST_ZOOM = 4.0
_REGISTERED_SIDE = 256  # A larger region is registered at reduced size.


@dataclass(frozen=True, eq=False)
class Place:
    """Where a region is in one frame.

    Attributes
    ----------
    centre : ndarray of shape (2,)
    zoom : float
        The region's size, over that in the reference frame.
    eyes : ndarray of shape (2, 2) or None
    to_previous : ndarray of shape (2, 3) or None
        The affine warp onto the frame before, or None if that shows something else.
    repeated : bool
        Whether the region has exactly the pixels of the frame before.
    """

    centre: np.ndarray
    zoom: float
    eyes: np.ndarray | None
    to_previous: np.ndarray | None = None
    repeated: bool = False

    def box(self, size: np.ndarray) -> Box:
        """Return the box about the centre whose width and height are ``size`` in the reference frame."""
        return Box.around(self.centre + np.outer([-0.5, 0.5], (self.zoom * size).clip(4) - 1))


def _beyond(error: np.ndarray, slack: np.ndarray) -> np.ndarray:
    return error - error.clip(-slack, slack)


class Follower:
    """Finds a region's place in each frame that it is given, in order, forwards or backwards.

    Registration is steady but drifts, and the detector does not drift but jitters. So a place moves as
    registration says, and is drawn slowly towards the detector's answer once it is clearly off.
    """

    def __init__(self, region: Region) -> None:
        result, self._subject = region.result, region.subject
        self.size = np.array(result.box[2:], float)
        self._home = self._place = Place(centre_of(result.box), 1.0, result.eyes)
        self._previous: SourcePicture | None = None
        self._velocity, self._error, self._eye_error = np.zeros(2), np.zeros(3), np.zeros((2, 2))
        self._face = None  # its box in the reference frame
        if result.looks_like_face or self._subject.track:
            track, reference = self._subject.track, region.shot.reference
            guess = track.box_at(reference.number) if track else box_of_face(np.asarray(result.eyes))
            self._face = inspect_face(reference.picture.pixels, guess).box

    def follow(self, frame: SourcePicture) -> Place:
        """Return the place in the next frame."""
        place, previous, self._previous = self._place, self._previous, frame
        shows = self._subject.shows_in(frame.number)
        if previous is not None and shows and self._subject.shows_in(previous.number):
            place = self._registered(previous, frame)
        else:
            place = replace(place, to_previous=None, repeated=False)
        if self._face and (shows or previous is None) and not place.repeated:
            place = self._corrected(place, frame)
        centre = place.centre.clip(0, np.subtract(frame.picture.pixels.shape[1::-1], 1))
        eyes = None if place.eyes is None else place.eyes + centre - place.centre
        self._place = replace(place, centre=centre, eyes=eyes)
        return self._place

    def turn_round(self) -> None:
        """Get ready to go the other way, starting with the same frame again."""
        self._previous, self._velocity = None, -self._velocity

    def _registered(self, previous: SourcePicture, frame: SourcePicture) -> Place:
        """Move the place by the affine motion of its middle."""
        place, shape = self._place, frame.picture.pixels.shape
        middle = place.box(self.size * (0.7 if self._face else 1))
        around = place.box(self.size).grown(min(middle.shape) // 4).within(shape)
        if np.array_equal(previous.picture.pixels[around.pixels], frame.picture.pixels[around.pixels]):
            return replace(place, to_previous=np.eye(2, 3), repeated=True)
        factor = 1 + max(around.shape) // _REGISTERED_SIDE
        boxes = around, around.moved(np.rint(self._velocity))
        pair = np.stack([_grey(*part, factor) for part in zip((previous, frame), boxes, strict=True)])
        motion = _motion(pair, np.array(middle.moved(-around.corner)) / factor)
        if motion is None:
            self._velocity = np.zeros(2)
            return replace(place, to_previous=None, repeated=False)
        from_cut = [warps.compose(warps.translation(box.corner), warps.scaling(factor)) for box in boxes]
        to_previous = warps.compose(from_cut[0], warps.compose(motion, warps.invert(from_cut[1])))
        onward = warps.invert(to_previous)
        (centre,) = warps.apply(onward, place.centre[None])
        self._velocity = centre - place.centre
        eyes = None if place.eyes is None else warps.apply(onward, place.eyes)
        zoom = float(np.clip(place.zoom * warps.magnification(onward), 1 / _MOST_ZOOM, _MOST_ZOOM))
        return Place(centre, zoom, eyes, to_previous)

    def _corrected(self, place: Place, frame: SourcePicture) -> Place:
        """Draw the place towards the face, or put it there at once if it cannot have come smoothly."""
        assert self._face is not None and place.eyes is not None
        jump = place.to_previous is None
        if jump or frame.number % _LOOK_EVERY == 0:
            jump = self._look(place, frame) or jump
        step, eye_step = (error * (1 if jump else _PULL) for error in (self._error, self._eye_error))
        self._error, self._eye_error = self._error - step, self._eye_error - eye_step
        zoom = float(np.clip(place.zoom * np.exp(step[2]), 1 / _MOST_ZOOM, _MOST_ZOOM))
        return replace(place, centre=place.centre + step[:2], zoom=zoom, eyes=place.eyes + eye_step)

    def _look(self, place: Place, frame: SourcePicture) -> bool:
        """Ask the detector how far off the place is, and return whether it had lost the face."""
        assert self._face is not None and self._home.eyes is not None
        offset, width, track = centre_of(self._face) - self._home.centre, self._face[2], self._subject.track
        expected = replace(place, centre=place.centre + place.zoom * offset).box(np.full(2, width))
        face: tuple[float, float, float, float] = expected.within(frame.picture.pixels.shape)
        lost = False
        if track:
            tracked = track.box_at(frame.number)
            lost = np.hypot(*(centre_of(tracked) - centre_of(expected))) > _ELSEWHERE * expected.width
            face = tracked if lost or place.to_previous is None else face
        if not min(face[2:]):
            return False
        seen = inspect_face(frame.picture.pixels, face)
        sure = seen.confidence >= FACE_CONFIDENCE
        if not (sure or track):
            return False
        face = seen.box if sure else tracked
        zoom = face[2] / width
        centre = centre_of(face) - zoom * offset
        slack = np.array([_POSITION_SLACK * face[2]] * 2 + [_SIZE_SLACK])
        if track and place.to_previous is None:
            slack[:] = 0  # There is no earlier place to be steady with.
        self._error = _beyond(np.append(centre - place.centre, np.log(zoom / place.zoom)), slack)
        eyes = (
            eyes_for_pose(seen.landmarks) if sure else centre + zoom * (self._home.eyes - self._home.centre)
        )
        self._eye_error = eyes - place.eyes
        return bool(lost)


def _grey(frame: SourcePicture, box: Box, factor: int) -> np.ndarray:
    """Return a box's brightness at reduced size, with NaN where it is unknown."""
    grey = grey_view(cut(frame.picture.pixels, box), factor)
    return np.where(warps.block_mean(cut(frame.unknown, box, True), factor) > 0, np.nan, grey)


def _motion(pair: np.ndarray, focus: np.ndarray) -> np.ndarray | None:
    """Return the warp from the second grey frame to the first, or None if they show different things."""
    if np.isnan(pair).all((1, 2)).any():
        return None
    burst = Burst(pair, box=focus, noise=0, white=WHITE)
    motion = FrameRegistration("affine", robust=False).transform([burst])[0].motion()[1]
    first, second = burst.filled()
    part = Box.given(focus, first.shape).pixels if min(focus[2:]) >= 8 else np.s_[:, :]
    a, b = (
        image[part] - image[part].mean() for image in (first, warps.resample(second, motion, first.shape))
    )
    return motion if (a * b).sum() > _LEAST_CORRELATION * np.sqrt((a * a).sum() * (b * b).sum()) else None
