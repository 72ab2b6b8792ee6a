"""Real photographs and clips: find the face, follow it, and enhance it in its own pose."""

from ._detection import detect_faces, locate_faces
from ._enhance import enhance
from ._evaluation import evaluate_model
from ._frames import MAX_FRAMES, MAX_OUTPUT_PIXELS
from ._models import is_face_model
from ._paste import paste_back
from ._portraits import load_portraits
from ._result import Enhancement
from ._tracking import choose_reference
from ._tracks import Track, find_tracks

__all__ = [
    "MAX_FRAMES",
    "MAX_OUTPUT_PIXELS",
    "Enhancement",
    "Track",
    "choose_reference",
    "detect_faces",
    "enhance",
    "evaluate_model",
    "find_tracks",
    "is_face_model",
    "load_portraits",
    "locate_faces",
    "paste_back",
]
