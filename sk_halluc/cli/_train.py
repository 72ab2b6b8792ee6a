"""``sk-halluc train``: fit a model, measure it and save it."""

from pathlib import Path
from typing import Any

import click

from ..imaging.simulate import cubic_spline, degrade
from ..io.images import list_images
from ..metrics import rms_error
from ..persistence import save_model
from ..pipeline import make_hallucinator
from ._messages import progress, say, working
from ._outputs import Outputs
from ._training_sets import faces_from_photos, faces_from_table, text_from_font, text_from_pages

_FONT_SUFFIXES = (".ttf", ".otf", ".ttc", ".otc", ".woff", ".woff2")
_FONT_SIZES = (6, 8, 11)
_FACE_SCALES = (2, 4, 8, 16)


def compare(truth: Any, result: Any, spline: Any) -> str:
    """Word the error of a result beside the spline's."""
    return (
        f"RMS error {rms_error(truth, result):.1f} grey levels, cubic spline {rms_error(truth, spline):.1f}"
    )


def run(
    source: Path,
    output: Path,
    text: bool,
    landmarks: Path | None,
    prior: str | None,
    scale: int,
    font_sizes: tuple[int, ...],
    overwrite: bool,
) -> None:
    """The parameters are the command's arguments."""
    font = source.is_file() and source.suffix.lower() in _FONT_SUFFIXES
    faces = not (font or text)
    if faces and not source.is_dir():
        raise ValueError(f"{source} is neither a folder of faces nor a font. For a page of text, add --text.")
    if faces and scale not in _FACE_SCALES:
        raise click.UsageError(f"--scale must be 2, 4, 8 or 16 for faces, got {scale}. The model serves any.")
    if landmarks and not faces:
        raise click.UsageError("--landmarks is only for faces.")
    if font_sizes and not font:
        raise click.UsageError("--font-size is only for a font file.")
    files = list_images(source) if source.is_dir() else [source]
    if faces and not landmarks:
        landmarks = next((p for p in list_images(source, [".csv"]) if p.stem.lower() == "landmarks"), None)
    if not (files or landmarks):
        raise ValueError(f"The folder {source} holds no pictures.")
    Outputs([*files, landmarks], overwrite).check(output)

    if font:
        split = text_from_font(source, font_sizes or _FONT_SIZES, scale)
    elif text:
        split = text_from_pages(files, scale)
    else:
        split = faces_from_table(source, landmarks) if landmarks else faces_from_photos(files)
    prior = prior or ("mixture" if faces else "neighbors")
    model = make_hallucinator(prior, search="per_pixel" if faces else "global")
    with working(f"Fitting on {len(split.train)} images"):
        model.fit(degrade(split.train, scale), split.train)
    low = degrade(split.held_out, scale)
    results = [model.predict([image])[0] for image in progress(low, "Measuring", "image")]
    save_model(model, output, overwrite=overwrite)

    errors = compare(split.held_out, results, cubic_spline(low, scale))
    click.echo(f"Fitted the {prior} prior on {len(split.train)} images at scale {scale}.")
    click.echo(f"Held out: {len(low)} {split.description}.\n{errors}")
    say(f"Wrote {output}.")
    if prior != "mixture" and not font:
        say(
            "This model contains its training images: whoever gets the file can see them. "
            "To share a model, use --prior mixture, which keeps none."
        )
