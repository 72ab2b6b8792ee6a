"""Faces and text to train and test on."""

from ._congress import fetch_congress_faces
from ._faces import load_face_folder
from ._samples import load_sample_portraits
from ._text import make_text_pages

__all__ = ["fetch_congress_faces", "load_face_folder", "load_sample_portraits", "make_text_pages"]
