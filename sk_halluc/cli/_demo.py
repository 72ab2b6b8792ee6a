"""``sk-halluc demo``: the built-in models on two portraits and two lines of text."""

import itertools
from pathlib import Path
from typing import Any

import click
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image, ImageDraw, ImageFont

from ..datasets import load_sample_portraits
from ..footage import enhance
from ..imaging.color import cast_like
from ..imaging.simulate import cubic_spline, degrade
from ..io.atomic import atomic_write
from ..metrics import rms_error
from ..pretrained import load_face_model, load_text_model
from ..report import NOTICE
from ._evaluate import word_errors
from ._messages import say
from ._outputs import free_name

_SCALE = 4
_CLIP: dict[str, Any] = {"n_frames": 9, "codec": "h264", "crf": 20, "blur": 0.3, "noise": 2}
_FONT_SIZE = 28
_CREDIT = (
    "Portraits: Eileen Collins (NASA) and Grace Hopper (US Navy), public domain, not in the training set."
)

_Panels = list[tuple[str, np.ndarray]]


def run() -> None:
    """Print the errors, and write the comparison under the first free name."""
    path = free_name(Path("sk-halluc-demo.png"))
    with atomic_write(path) as file:
        _draw(_faces(), _text()).savefig(file, format="png")
    say(f"Wrote {path}.")
    say(NOTICE)


def _panels(subject: str, kind: str, truth: np.ndarray, low: Any, result: np.ndarray) -> _Panels:
    spline, size = cubic_spline([low], len(truth) // len(low))[0], f"{low.shape[1]}×{len(low)}"
    errors = word_errors(rms_error([truth], [result]), rms_error([truth], [spline]))
    click.echo(f"{subject} ({kind}, {size} pixels): {errors}")
    return [(f"{kind}, {size}", low), ("Cubic spline", spline), ("sk-halluc", result)]


def _faces() -> list[_Panels]:
    portraits, model, rows = load_sample_portraits(color=True), load_face_model(aligned=True), []
    for name, face in zip(portraits.subjects, portraits.images, strict=True):
        low = np.asarray(degrade([face], _SCALE))[0]
        clip: Any = degrade([face], _SCALE, **_CLIP, random_state=0)[0]
        fused = enhance(clip.frames, box=(0, 0, *low.shape[1::-1]), scale=_SCALE).image
        groups = [
            _panels(name, "One frame", face, low, model.predict([low])[0]),
            _panels(name, "H.264 clip", face, clip.frames[0], fused),
        ]
        rows.append([*itertools.chain(*groups), ("Truth, 96×128", face)])
    return rows


def _text() -> list[_Panels]:
    model, rows = load_text_model(), []
    for kind, line, ink, paper, camera in [
        ("One frame", "Pack my box with five jugs", "black", "white", {}),
        ("H.264 clip", "Harbour Road 47, gate B2", "white", "#1d4f91", _CLIP),
    ]:
        sign = Image.new("RGB", (384, 48), paper)
        # Pillow's own font is Aileron.
        ImageDraw.Draw(sign).text((192, 24), line, ink, ImageFont.load_default(_FONT_SIZE), "mm")
        truth = np.asarray(sign)
        low: Any = degrade([truth], _SCALE, **camera, random_state=0)[0]
        frames = low.frames if camera else [low]
        rows.append(
            [*_panels("Text", kind, truth, frames[0], enhance(frames, model=model).image), ("Truth", truth)]
        )
    return rows


def _draw(faces: list[_Panels], text: list[_Panels]) -> Figure:
    figure = Figure((12, 7.2), dpi=110, layout="constrained")
    above, below = figure.subfigures(2, squeeze=False, height_ratios=(5, 2)).flat
    above.suptitle("Faces", weight="bold")
    below.suptitle("Text, in a font that the model has never seen", weight="bold")
    axes = [*above.subplots(len(faces), len(faces[0])).flat, *below.subplots(len(text), len(text[0])).flat]
    for axis, (title, image) in zip(axes, itertools.chain(*faces, *text), strict=True):
        _show(axis, title, image)
    below.supxlabel(f"{_CREDIT}\n{NOTICE}", fontsize=9)
    return figure


def _show(axis: Axes, title: str, image: np.ndarray) -> None:
    axis.imshow(cast_like(image, np.dtype(np.uint8)), "gray", vmin=0, vmax=255, interpolation="nearest")
    axis.set_title(title, fontsize=10)
    axis.set_axis_off()
