"""The evidence for an enhancement, as plain data and as one self-contained HTML page."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..footage import Region
from ..imaging.color import WHITE, cast_like, white_level
from ..io.images import Picture
from ._pages import cropped, data_url, plain_name, render

NOTICE = "The added detail is estimated, not recorded. It does not establish identity, or what a text says."

_PANEL_SIDE, _THUMBNAIL_SIDE = 1024, 160
_MARK, _MARK_OPACITY = np.array([255, 0, 60], np.float32), 0.45
_DARK_GAIN = 2.0  # A result that brightening would change by this much is also shown brightened.


def _rounded(value: float | None) -> float | None:
    return None if value is None or not math.isfinite(value) else round(float(value), 3)


def region_facts(region: Region) -> dict[str, Any]:
    """Return a region's facts as data that JSON can hold."""
    result = region.result
    return {
        "number": region.subject.number,
        "reference": region.shot.reference.number,
        "box": list(map(int, result.box)),
        "scale": result.scale,
        "eyes": None if result.eyes is None else result.eyes.astype(float).round(2).tolist(),
        "corners": None if result.corners is None else result.corners.astype(float).round(2).tolist(),
        "unsure_share": _rounded(result.unsure.mean()) if result.eyes is None else None,
        "face_likeness": _rounded(result.face_likeness),
        "looks_like_face": None if result.looks_like_face is None else bool(result.looks_like_face),
        "noise": _rounded(result.noise),
        "blur": _rounded(result.blur),
        "frames": _frame_facts(region),
    }


def _frame_facts(region: Region) -> list[dict[str, Any]]:
    result, shot, rows = region.result, region.shot, []
    fused = {frame.number: i for i, frame in enumerate(shot.fused)}
    for frame in shot.frames:
        i = fused.get(frame.number)
        rows.append(
            {
                "number": frame.number,
                "file": plain_name(frame.path.name),
                "time": _rounded(frame.time),
                "used": i in result.frames_used,
                "weight": 0.0 if i is None else _rounded(result.frame_weights[i]),
                "residual": None if i is None else _rounded(result.residuals[i]),
                "note": f"It repeats frame {shot.repeats[frame.number]}."
                if i is None
                else result.frame_notes[i],
            }
        )
    return rows


def region_figures(region: Region) -> dict[str, Any]:
    """Return the pictures that :func:`render_report` shows for one region."""
    from matplotlib import colormaps

    result, reference = region.result, region.shot.reference.picture
    white, surroundings = white_level(reference.pixels), result.box.grown(min(result.box.shape) // 4)
    gain = region.gain
    dark = gain >= _DARK_GAIN

    def panel(image: np.ndarray) -> str:
        return data_url(region.picture(image), _PANEL_SIDE, white)

    def bright_panel(image: np.ndarray) -> str:
        return data_url(region.picture(image, gain), _PANEL_SIDE, region.white) if dark else panel(image)

    def coloured(shares: np.ndarray) -> str:
        return data_url(Picture(colormaps["magma"](shares, bytes=True)[..., :3]), _PANEL_SIDE, WHITE)

    def marked(places: np.ndarray) -> str:
        pixels = region.picture(result.image, gain if dark else 1).pixels
        shown = np.atleast_3d(pixels) * np.full(3, WHITE / (region.white if dark else white), np.float32)
        shown[places] += _MARK_OPACITY * (_MARK - shown[places])
        return data_url(Picture(cast_like(shown, np.dtype(np.uint8))), _PANEL_SIDE, WHITE)

    std = np.atleast_3d(result.std)[..., 0] * (WHITE / white)
    top = max(math.ceil(np.percentile(std, 99.5)), 1)
    return {
        "whole": data_url(reference, _PANEL_SIDE, white),
        "shape": reference.pixels.shape[:2],
        "input": data_url(cropped(reference, result.box), _PANEL_SIDE, white),
        "spline": panel(result.spline),
        "result": panel(result.image),
        "gain": gain,
        "brightened": [bright_panel(result.spline), bright_panel(result.image)] if dark else [],
        "uncertainty": coloured(std / top),
        "marked": marked(result.unsure) if result.eyes is None else None,
        "legend": coloured(np.linspace(0, 1, 64)[None]),
        "legend_top": top,
        "alternatives": [] if result.alternatives is None else list(map(bright_panel, result.alternatives)),
        "frames": [
            data_url(cropped(frame.picture, surroundings), _THUMBNAIL_SIDE, white)
            for frame in region.shot.frames
        ],
    }


def render_report(facts: dict[str, Any], figures: Sequence[Sequence[dict[str, Any]]]) -> str:
    """Return the page, which loads nothing and runs no script.

    Parameters
    ----------
    facts : dict
        What ``sk-halluc enhance --json`` prints.
    figures : list of lists of dict
        From :func:`region_figures`, for each result of each job.
    """
    return render("report.html", **facts, figures=figures)
