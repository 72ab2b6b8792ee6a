"""``sk-halluc train``: fit a model, measure it and save it."""

from contextlib import nullcontext
from pathlib import Path

import click

from ..datasets import load_pages, split_faces, split_font, split_pages
from ..footage import evaluate_model
from ..imaging.simulate import degrade
from ..network.training import import_torch
from ..persistence import holds_images, save_model
from ..pipeline import make_hallucinator
from ..pretrained import load_face_model, load_text_model
from ._evaluate import word_errors
from ._messages import on_terminal, progress, say, working
from ._options import TRAINING_MINUTES, NetworkOptions
from ._outputs import Outputs
from ._sharp_images import list_sharp_images, read_faces

_FONT_SUFFIXES = (".ttf", ".otf", ".ttc", ".otc", ".woff", ".woff2")
_FONT_SIZES = (6, 8, 11)
_FACE_SCALES = (2, 4, 8, 16)
_PRIORS_OF_IMAGES = ("neighbors", "paper")


def run(
    source: Path,
    output: Path,
    text: bool,
    landmarks: Path | None,
    prior: str | None,
    include_images: bool,
    scale: int,
    font_sizes: tuple[int, ...],
    network: NetworkOptions,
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
    files, table = list_sharp_images(source, landmarks, faces)
    Outputs([*files, table, network.checkpoint], overwrite).check(output)
    if network.checkpoint:
        Outputs([*files, table], overwrite=True).check(network.checkpoint)
    prior = prior or ("neighbors" if font else "mixture")
    model = make_hallucinator(prior, search="per_pixel" if faces else "global")
    from_built_in = prior == "network" and not network.from_scratch
    if prior == "network":
        import_torch()  # Its absence is reported before the images are read.
        model["prior"].set_params(
            cameras="simulated",
            init=None if not from_built_in else "faces" if faces else "text",
            max_minutes=network.minutes or (None if network.steps else TRAINING_MINUTES),
            max_steps=network.steps,
            checkpoint=network.checkpoint,
            verbose=on_terminal(),
        )

    if font:
        split = split_font(source, font_sizes or _FONT_SIZES, scale)
    elif text:
        split = split_pages(load_pages(progress(files, "Reading", "page"), scale), scale)
    else:
        found = read_faces(source, files, table, color=prior == "network")
        if not len(found.images):
            raise ValueError(f"No usable face was found in {source}. For pages of text, add --text.")
        split = split_faces(found)
    with nullcontext() if prior == "network" else working(f"Fitting on {len(split.train)} images"):
        model.fit(degrade(split.train, scale), split.train, prior__subjects=split.subjects)
    if prior == "network":
        model["prior"].set_params(checkpoint=None, verbose=False)  # A shared model must not name a folder.
    # Pages rendered from a font are nobody's pictures.
    private = holds_images(model) and not font
    if private and not (include_images or prior in _PRIORS_OF_IMAGES):
        raise ValueError(
            f"Nothing was saved: {source} shows too few different subjects, so the model could give their "
            f"pictures back. Add more, {'train for less time, ' * (prior == 'network')}"
            "or add --include-images for a model that you keep to yourself."
        )
    scores = evaluate_model(model, progress(split.held_out, "Measuring", "image"), scale)
    save_model(model, output, overwrite=overwrite, include_images=private or font)

    click.echo(f"Fitted the {prior} prior on {len(split.train)} images at scale {scale}.")
    click.echo(f"Held out: {scores.n_images} {split.description}.")
    click.echo(word_errors(scores.model.rms, scores.spline.rms))
    if from_built_in:
        built_in = load_face_model() if faces else load_text_model()
        before = evaluate_model(built_in, progress(split.held_out, "Measuring", "image"), scale)
        click.echo(f"The built-in model, which it started from: {before.model.rms:.1f}")
    say(f"Wrote {output}.")
    if private:
        say("This model contains its training images: whoever gets the file can see them.")
