"""The canonical face, and how to find it in a frame."""

from ._aligner import FaceAligner
from ._canonical import FACE_SHAPE, align_faces, canonical_points, eyes_for_pose, face_warp
from ._eyes import EyeFinder

__all__ = [
    "FACE_SHAPE",
    "EyeFinder",
    "FaceAligner",
    "align_faces",
    "canonical_points",
    "eyes_for_pose",
    "face_warp",
]
