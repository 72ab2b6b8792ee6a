"""The evidence for an enhancement, as plain data and as one self-contained HTML page."""

import base64
import io
import math
from collections.abc import Sequence
from dataclasses import replace
from importlib import resources
from typing import Any

import numpy as np
from PIL import Image

from ..footage._boxes import Box
from ..footage._result import Enhancement
from ..imaging.color import WHITE, cast_like, white_level
from ..io.images import Picture

NOTICE = "The added detail is estimated, not recorded. It does not establish identity, or what a text says."

_PANEL_SIDE, _THUMBNAIL_SIDE = 1024, 160
_BYTE = np.dtype(np.uint8)


def _rounded(value: float | None) -> float | None:
    return None if value is None or not math.isfinite(value) else round(float(value), 3)


def describe(result: Enhancement, origins: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Return a result's facts as data that JSON can hold.

    Parameters
    ----------
    result : Enhancement
    origins : list of dict
        For each frame given to :func:`enhance`, its ``number``, its ``file`` and its ``time`` or None.
    """
    used = result.frames_used
    return {
        "box": list(map(int, result.box)),
        "scale": result.scale,
        "eyes": None if result.eyes is None else result.eyes.astype(float).round(2).tolist(),
        "face_likeness": _rounded(result.face_likeness),
        "looks_like_face": None if result.looks_like_face is None else bool(result.looks_like_face),
        "noise": _rounded(result.noise),
        "blur": _rounded(result.blur),
        "frames": [
            {
                **origin,
                "used": i in used,
                "weight": _rounded(result.frame_weights[i]),
                "residual": _rounded(result.residuals[i]),
            }
            for i, origin in enumerate(origins)
        ],
    }


def _embedded(picture: Picture, side: int = _PANEL_SIDE, white: float = WHITE) -> str:
    """Return an 8-bit PNG of at most ``side`` pixels a side as a data URL."""
    image = Image.fromarray(cast_like(picture.pixels * np.float32(WHITE / white), _BYTE))
    if picture.alpha is not None:
        image.putalpha(
            Image.fromarray(cast_like(picture.alpha * (WHITE / np.iinfo(picture.alpha.dtype).max), _BYTE))
        )
    image.thumbnail((side, side))
    image.save(encoded := io.BytesIO(), "PNG", icc_profile=picture.icc_profile)
    return f"data:image/png;base64,{base64.b64encode(encoded.getbuffer()).decode()}"


def _cut(picture: Picture, box: Box) -> Picture:
    alpha = None if picture.alpha is None else picture.alpha[box.pixels]
    return Picture(picture.pixels[box.pixels], alpha, picture.icc_profile)


def illustrate(result: Enhancement, frames: Sequence[Picture], enhanced: Picture) -> dict[str, Any]:
    """Return the pictures that :func:`render_report` shows for one result.

    Parameters
    ----------
    result : Enhancement
    frames : list of Picture
        Those given to :func:`enhance`.
    enhanced : Picture
        ``result.image``, with the transparency and colour profile of the first frame.
    """
    from matplotlib import colormaps

    white, surroundings = white_level(frames[0].pixels), result.box.grown(min(result.box.shape) // 4)

    def panel(image: np.ndarray) -> str:
        return _embedded(replace(enhanced, pixels=cast_like(image, enhanced.pixels.dtype)), white=white)

    def coloured(shares: np.ndarray) -> str:
        return _embedded(Picture(colormaps["magma"](shares, bytes=True)[..., :3]))

    std = np.atleast_3d(result.std)[..., 0] * (WHITE / white)
    top = max(math.ceil(np.percentile(std, 99.5)), 1)
    return {
        "input": _embedded(_cut(frames[0], result.box), white=white),
        "spline": panel(result.spline),
        "result": panel(result.image),
        "uncertainty": coloured(std / top),
        "legend": coloured(np.linspace(0, 1, 64)[None]),
        "legend_top": top,
        "alternatives": [] if result.alternatives is None else list(map(panel, result.alternatives)),
        "frames": [
            _embedded(_cut(frame, surroundings.within(frame.pixels.shape)), _THUMBNAIL_SIDE, white)
            for frame in frames
        ],
    }


def render_report(facts: dict[str, Any], figures: Sequence[Sequence[dict[str, Any]]]) -> str:
    """Return the page, which loads nothing and runs no script.

    Parameters
    ----------
    facts : dict
        What ``sk-halluc enhance --json`` prints.
    figures : list of lists of dict
        From :func:`illustrate`, for each result of each job.
    """
    import jinja2

    template = (resources.files(__package__) / "report.html").read_text("utf-8")
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    return environment.from_string(template).render(facts, figures=figures)
