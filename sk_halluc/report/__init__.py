"""Pages that show a user what was found and what was made of it."""

from ._enhancement import NOTICE, region_facts, region_figures, render_report
from ._faces import face_facts, render_faces
from ._pages import plain_name

__all__ = [
    "NOTICE",
    "face_facts",
    "plain_name",
    "region_facts",
    "region_figures",
    "render_faces",
    "render_report",
]
