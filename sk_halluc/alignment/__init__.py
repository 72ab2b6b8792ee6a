"""Steps that find where the frames lie: on each other, and on the canonical face."""

from ._aligner import FaceAligner
from ._canonical import FACE_SHAPE, align_faces, canonical_points, face_warp
from ._eyes import EyeFinder
from ._registration import FrameRegistration

__all__ = [
    "FACE_SHAPE",
    "EyeFinder",
    "FaceAligner",
    "FrameRegistration",
    "align_faces",
    "canonical_points",
    "face_warp",
]
