"""``sk-halluc find``: list the faces in a picture or clip, and write a page on which to choose."""

import json
from itertools import chain
from pathlib import Path
from typing import Any

import click

from .. import __version__
from ..footage import ClipFile, faces_in_clip, faces_in_frame, read_frame
from ..io.atomic import atomic_write
from ..report import face_facts, plain_name, render_faces
from ._inputs import list_files, open_frames
from ._messages import comma_separated, on_terminal, progress, say, working
from ._options import FrameChoice
from ._outputs import Outputs, free_name
from ._shell import command_line

_MOST_FRAMES, _MOST_PIXELS = 300, 100_000_000  # on the page, beside the faces' best frames
_LONGEST_STEM = 40  # characters of the input's name that go into those made from it


def run(inputs: list[Path], output: Path | None, choice: FrameChoice, as_json: bool, overwrite: bool) -> None:
    """The parameters are the command's arguments."""
    files, name = list_files(inputs), inputs[0].absolute().name
    stem = Path(name).stem[:_LONGEST_STEM]
    page = Path(f"{stem}-faces.html")
    page = output or (page if overwrite else free_name(page))
    Outputs(files, overwrite).check(page)
    source, span = open_frames(files, choice)
    first = read_frame(source, span.start)
    if isinstance(source, ClipFile):
        faces = faces_in_clip(source, span, on_terminal())
    else:
        with working("Finding faces"):
            faces = faces_in_frame(first)
    height, width = first.picture.pixels.shape[:2]
    facts = {
        "version": __version__,
        "input": plain_name(name),
        "page": plain_name(page.name),
        "width": width,
        "height": height,
        "n_frames": source.n_frames,
        "first_frame": span[0],
        "last_frame": span[-1],
        "faces": [face_facts(face) for face in faces],
    }

    with working("Reading frames"):
        spread = source.sample(max(min(_MOST_FRAMES, _MOST_PIXELS // (width * height)), 1), span)
    bests = sorted({face.reference for face in faces} - {frame.number for frame in spread})
    frames, count = chain(spread, (read_frame(source, number) for number in bests)), len(spread) + len(bests)
    command = command_line("enhance", inputs, choice, free_name(Path(f"{stem}-enhanced.png")))
    text = render_faces(facts, faces, progress(frames, "Drawing", "frame", count), count, command)
    with atomic_write(page, overwrite=overwrite) as file:
        file.write(text.encode())

    if as_json:
        click.echo(json.dumps(facts, indent=2, allow_nan=False))
    else:
        click.echo("\n".join(map(_line, facts["faces"])) or "No face was found.")  # type: ignore[call-overload]
    say(f"Wrote {page}. Open it to choose a face or drag a box, and copy the command that enhances it.")


def _line(face: dict[str, Any]) -> str:
    line = f"Face {face['number']}: box {comma_separated(face['box'])}"
    if face["time"] is not None:
        line += f" in frame {face['frame']} ({face['time']:.2f} s), "
        line += f"seen from {face['start']:.2f} to {face['end']:.2f} s"
    return f"{line}, confidence {face['confidence']:.2f}"
