"""Find faces and their landmarks with two small networks: one proposes places, and one checks each."""

from ._detector import FACE_CONFIDENCE, Detection, Detector, find_faces, inspect_face

__all__ = ["FACE_CONFIDENCE", "Detection", "Detector", "find_faces", "inspect_face"]
