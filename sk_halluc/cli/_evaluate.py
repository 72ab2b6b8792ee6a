"""``sk-halluc evaluate``: score a model on sharp images."""

import json
from pathlib import Path

import click

from ..datasets import load_pages, unseen_subjects
from ..footage import evaluate_model, is_face_model, serves_any_scale
from ..pretrained import load_face_model, load_text_model
from ._inputs import read_model
from ._messages import progress
from ._sharp_images import list_sharp_images, read_faces


def word_errors(error: float, spline_error: float) -> str:
    """Word the RMS error of a result beside the spline's."""
    return f"RMS error {error:.1f} grey levels, cubic spline {spline_error:.1f}"


def run(
    source: Path, text: bool, model: Path | None, landmarks: Path | None, scale: int | None, as_json: bool
) -> None:
    """The parameters are the command's arguments."""
    pipeline = read_model(model) if model else load_text_model() if text else load_face_model()
    faces, fitted_scale = is_face_model(pipeline), round(pipeline[-1].scale_)
    if not faces and landmarks:
        raise ValueError(f"--landmarks needs a model of faces, and {model or '--text'} is not one.")
    if not serves_any_scale(pipeline) and scale not in (None, fitted_scale):
        raise ValueError(f"{model} was fitted for scale {fitted_scale}, got --scale {scale}.")
    scale = scale or fitted_scale
    files, table = list_sharp_images(source, landmarks, faces)
    if faces:
        found = read_faces(source, files, table)
        images, description = list(found.images), "face(s)"
        if (unseen := unseen_subjects(found)).any() and not unseen.all():
            images, description = list(found.images[unseen]), "face(s) outside the train split"
    else:
        images, description = load_pages(progress(files, "Reading", "page"), scale), "page(s)"
    scores = evaluate_model(pipeline, progress(images, "Measuring", "image"), scale)

    if as_json:
        sides = {"model": scores.model._asdict(), "spline": scores.spline._asdict()}
        click.echo(json.dumps({"scale": scale, **scores._asdict(), **sides}, indent=2, allow_nan=False))
        return
    click.echo(f"{scores.n_images} {description} at scale {scale}.")
    click.echo(word_errors(scores.model.rms, scores.spline.rms))
    click.echo(f"PSNR {scores.model.psnr:.2f} dB, cubic spline {scores.spline.psnr:.2f}")
    click.echo(f"SSIM {scores.model.ssim:.3f}, cubic spline {scores.spline.ssim:.3f}")
    click.echo(f"Worse than the spline on {scores.n_worse} of {scores.n_images}.")
