"""Faces and text to train and test on."""

from ._congress import fetch_congress_faces
from ._faces import load_face_folder
from ._fairface import load_fairface
from ._samples import load_sample_portraits
from ._splits import Split, split_faces, unseen_subjects
from ._text import make_text_pages
from ._text_sets import load_pages, split_font, split_pages

__all__ = [
    "Split",
    "fetch_congress_faces",
    "load_face_folder",
    "load_fairface",
    "load_pages",
    "load_sample_portraits",
    "make_text_pages",
    "split_faces",
    "split_font",
    "split_pages",
    "unseen_subjects",
]
