"""Real photographs and clips: find the face, follow it, and enhance it in its own pose."""

from ._detection import detect_faces, locate_faces
from ._enhance import enhance
from ._evaluation import evaluate_model
from ._frames import MAX_FRAMES, MAX_OUTPUT_PIXELS
from ._masks import read_mask
from ._models import is_face_model, serves_any_scale
from ._paste import paste_back
from ._portraits import load_portraits
from ._regions import Region, enhance_subjects, pasted_picture
from ._result import Enhancement
from ._selection import read_shot
from ._sources import ClipFile, MismatchedFrames, PictureFiles, Source, SourcePicture, read_frame
from ._subjects import Subject, at_sharpest_frame, faces_in_clip, faces_in_frame, fullest_frame
from ._tracks import Track, find_tracks
from ._video import enhanced_frames
from ._video_writer import VIDEO_FORMATS, write_video

__all__ = [
    "MAX_FRAMES",
    "MAX_OUTPUT_PIXELS",
    "VIDEO_FORMATS",
    "ClipFile",
    "Enhancement",
    "MismatchedFrames",
    "PictureFiles",
    "Region",
    "Source",
    "SourcePicture",
    "Subject",
    "Track",
    "at_sharpest_frame",
    "detect_faces",
    "enhance",
    "enhance_subjects",
    "enhanced_frames",
    "evaluate_model",
    "faces_in_clip",
    "faces_in_frame",
    "find_tracks",
    "fullest_frame",
    "is_face_model",
    "load_portraits",
    "locate_faces",
    "paste_back",
    "pasted_picture",
    "read_frame",
    "read_mask",
    "read_shot",
    "serves_any_scale",
    "write_video",
]
