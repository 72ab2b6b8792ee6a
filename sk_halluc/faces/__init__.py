"""The canonical face, and how to find it in a frame."""

from ._aligner import FaceAligner
from ._canonical import FACE_SHAPE, align_faces, canonical_points, eyes_for_pose, face_warp
from ._eyes import EyeFinder
from ._locating import LIKELY, locate_face, with_nose

__all__ = [
    "FACE_SHAPE",
    "LIKELY",
    "EyeFinder",
    "FaceAligner",
    "align_faces",
    "canonical_points",
    "eyes_for_pose",
    "face_warp",
    "locate_face",
    "with_nose",
]
