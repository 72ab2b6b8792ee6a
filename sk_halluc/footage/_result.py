"""What :func:`enhance` returns."""

from dataclasses import dataclass

import numpy as np

from ..faces import LIKELY
from ._account import COUNTED
from ._boxes import Box
from ._legibility import unsure_places


@dataclass(frozen=True, eq=False)
class Enhancement:
    """An enhanced region, with the evidence for it. The detail is an estimate, never proof of identity.

    Images are floats in the units of the frames, within their range. The attributes about a face are
    None for a model of text.

    Attributes
    ----------
    image : ndarray
        The ``box`` of the first frame, in that frame's pose, ``scale`` times larger.
    std : ndarray
        The standard deviation of each pixel of ``image``, in the same shape.
    spline : ndarray
        The same box enlarged by a cubic spline, to compare with.
    box : (x, y, width, height)
        Cut to the frame.
    scale : int
    frame_weights : ndarray of shape (k,)
        How much each frame counted in the box, from 0 to 1.
    residuals : ndarray of shape (k,)
        The RMS difference, in grey levels of 255, between each frame and the result photographed again,
        over the pixels that counted. NaN for a frame that did not.
    noise, blur : float
        As given or estimated: in grey levels of 255, and in pixels of the frames.
    face : ndarray or None
        The canonical face.
    alternatives : ndarray or None
        Other versions of ``image`` that fit the frames as well, if they were asked for.
    eyes : ndarray of shape (2, 2) or None
        Their (x, y) in the first frame, the one on the image's left first.
    face_likeness : float or None
        The detector's confidence, from 0 to 1, that the box holds a face.
    frame_notes : tuple of str
        For each frame, why it was left out; empty if it counted.
    corners : ndarray of shape (4, 2) or None
        If they were given, clockwise from the top left. The images then show what lies between them as a
        rectangle, and ``box`` surrounds them.
    """

    image: np.ndarray
    std: np.ndarray
    spline: np.ndarray
    box: Box
    scale: int
    frame_weights: np.ndarray
    residuals: np.ndarray
    noise: float
    blur: float
    face: np.ndarray | None = None
    alternatives: np.ndarray | None = None
    eyes: np.ndarray | None = None
    face_likeness: float | None = None
    frame_notes: tuple[str, ...] = ()
    corners: np.ndarray | None = None

    @property
    def unsure(self) -> np.ndarray:
        """True, in shape ``(H, W)``, around the strokes that the pixels leave open. Do not read those."""
        return unsure_places(self.image, self.std, self.scale)

    @property
    def frames_used(self) -> list[int]:
        """The indices of the frames that counted."""
        return np.flatnonzero(self.frame_weights >= COUNTED * self.frame_weights.max()).tolist()

    @property
    def looks_like_face(self) -> bool | None:
        """Whether the input looks like a face at all."""
        return None if self.face_likeness is None else self.face_likeness >= LIKELY
