"""Pages that show a user what was found and what was made of it."""

from ._report import NOTICE, describe, illustrate, render_report

__all__ = ["NOTICE", "describe", "illustrate", "render_report"]
