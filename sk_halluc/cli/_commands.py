"""The commands' arguments and help. Each imports its work only when it runs."""

import gc
from pathlib import Path
from typing import Any

import click

from .. import __version__
from ._options import (
    FOLLOWED_SECONDS,
    TRAINING_MINUTES,
    FrameChoice,
    NetworkOptions,
    Options,
    eight_numbers,
    face_choice,
    finite_number,
    four_numbers,
    frame_range,
    pixel_aspect,
    time_range,
)

_SOURCE = click.Path(exists=True, path_type=Path)
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_TARGET = click.Path(path_type=Path)
_overwrite = click.option("--overwrite", is_flag=True, help="Replace existing files, but never an input.")
_inputs = click.argument("inputs", metavar="INPUT...", nargs=-1, required=True, type=_SOURCE)
_time = click.option(
    "--time", metavar="START-STOP", type=time_range, help="Part of a video: 12.5-14, 1:30-1:35."
)
_frames = click.option(
    "--frames", metavar="FIRST-LAST", type=frame_range, help="Part of the frames: 100-130, 100-."
)
_aspect = click.option(
    "--aspect",
    metavar="RATIO",
    type=pixel_aspect,
    help="A stored pixel's width over its height: 2 for a half-width recording. [default: as the file says]",
)
_model = click.option(
    "--model", type=_FILE, help="A model from 'sk-halluc train'. [default: built-in, for faces]"
)
_text = click.option(
    "--text", is_flag=True, help="Use the built-in model of text, which also serves anything but a face."
)
_landmarks = click.option(
    "--landmarks", type=_FILE, help="A table of the eyes. [default: landmarks.csv in the folder, if any]"
)


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, message="%(prog)s %(version)s")
def commands() -> None:
    """Recover a face or a line of text from a handful of pixels.

    The added detail is an estimate. It does not establish who a person is or what a text says.
    """


def _refuse_together(choices: dict[str, Any], *pairs: tuple[str, str]) -> None:
    for first, second in pairs:
        if choices[first] and choices[second]:
            raise click.UsageError(f"Give either --{first} or --{second}, not both.")


@commands.command(no_args_is_help=True)
@_inputs
@click.option("-o", "--output", metavar="FILE.html", type=_TARGET, help="[default: NAME-faces.html, here]")
@_time
@_frames
@_aspect
@click.option("--json", "as_json", is_flag=True, help="Print the list as JSON.")
@_overwrite
def find(
    inputs: tuple[Path, ...], output: Path | None, as_json: bool, overwrite: bool, **choices: Any
) -> None:
    """List the faces in a picture or video, and write a page that shows them.

    On the page, which works offline, you can step through the frames, click a face or drag a box round
    anything, and copy the command that enhances it. INPUT is as for 'enhance', and so are the faces' numbers.

    \b
    Examples:
      sk-halluc find group.jpg
      sk-halluc find door.mp4 --time 10:00-12:00 -o door.html
    """
    _refuse_together(choices, ("time", "frames"))
    from ._find import run

    run(list(inputs), output, FrameChoice(**choices), as_json, overwrite)


@commands.command(no_args_is_help=True)
@_inputs
@click.option(
    "-o",
    "--output",
    required=True,
    type=_TARGET,
    help="A .png, .tif, .jpg or .webp picture; an .mp4, .mov or .mkv video; with --each, a folder.",
)
@click.option(
    "--box",
    metavar="X,Y,W,H",
    type=four_numbers,
    multiple=True,
    help="A region: left, top, width and height, in pixels of the upright picture. Repeat it for several. "
    "[default: the head that is found]",
)
@click.option(
    "--eyes",
    metavar="X1,Y1,X2,Y2",
    type=four_numbers,
    multiple=True,
    help="The eyes' centres, the one on the picture's left first. [default: found]",
)
@click.option(
    "--corners",
    metavar="X1,Y1,...,X4,Y4",
    type=eight_numbers,
    multiple=True,
    help="For text, in place of --box: a sign's four corners, its top left one first. It is straightened.",
)
@click.option(
    "--face",
    metavar="N|all",
    type=face_choice,
    multiple=True,
    help="Which face, as 'sk-halluc find' numbers them: from the left, or in a video as they appear.",
)
@click.option(
    "--scale",
    metavar="N",
    type=click.IntRange(1, 16),
    help="Magnification. By default the least, from 2, that puts the eyes 32 pixels apart; 4 for --text.",
)
@_text
@_model
@_time
@_frames
@_aspect
@click.option("--reference", metavar="N", type=click.IntRange(0), help="The frame to enhance.")
@click.option(
    "--window",
    metavar="N",
    type=click.IntRange(1),
    help="How many frames to fuse. By default all files named, or 9 of a video or folder, and more if "
    "they are noisy or repeated.",
)
@click.option("--brighten", is_flag=True, help="Lift the shadows of a dark result.")
@click.option("--paste", is_flag=True, help="Write the whole frame enlarged, with the result blended in.")
@click.option("--mask", type=_FILE, help="A picture of the frame's size: white where to fill, else black.")
@click.option(
    "--noise", metavar="SIGMA", type=finite_number, help="In grey levels of 255. [default: estimated]"
)
@click.option("--blur", metavar="SIGMA", type=finite_number, help="In input pixels. [default: estimated]")
@click.option("--each", is_flag=True, help="Treat every file as its own job, and go on past a bad one.")
@click.option("--report", metavar="FILE.html", type=_TARGET, help="Also write a page with the evidence.")
@click.option("--json", "as_json", is_flag=True, help="Print the report's facts to standard output.")
@_overwrite
def enhance(
    inputs: tuple[Path, ...],
    output: Path,
    each: bool,
    report: Path | None,
    as_json: bool,
    overwrite: bool,
    **choices: Any,
) -> int:
    """Enhance a face, or with --text a page, a sign, a plate or anything else.

    INPUT is a picture, several frames of one scene, a folder of frames, or a video. Frames count from 0.
    The result shows the reference frame: the first picture, or a face's best moment in a video.
    A video as output shows every frame of the range, with the region held steady.

    Coordinates and --mask refer to the --reference frame if you give one, and otherwise to the first frame of
    the range. In a video, a box is followed from there to the best frame (for {followed} seconds, unless the
    range has an end), whereas --eyes, --corners or --mask makes that first frame the reference.

    \b
    Examples:
      sk-halluc enhance photo.jpg -o face.png
      sk-halluc enhance group.jpg -o large.png --face all --paste
      sk-halluc enhance clip.mp4 -o face.png --time 1:30-1:35 --report face.html
      sk-halluc enhance clip.mp4 -o face.mp4 --face 2 --time 1:30-1:35
      sk-halluc enhance street.mp4 -o plate.png --text --box 610,402,48,14
      sk-halluc enhance photos -o results --each
    """
    options = Options(**choices)
    _refuse_together(choices, ("time", "frames"), ("face", "box"), ("face", "eyes"))
    _refuse_together(choices, *(("text", other) for other in ("model", "face", "eyes")))
    _refuse_together(choices, *(("corners", other) for other in ("box", "face", "eyes", "paste")))
    if options.box and options.eyes and len(options.box) != len(options.eyes):
        raise click.UsageError("Give --eyes once for each --box, or not at all.")

    # Imports are most of a small job, and the collector would search their objects in vain, now and at exit.
    gc.disable()
    from ._enhance import run

    gc.freeze()
    gc.enable()

    return run(list(inputs), output, options, each=each, report=report, as_json=as_json, overwrite=overwrite)


enhance.help = str(enhance.help).format(followed=FOLLOWED_SECONDS)


@commands.command(no_args_is_help=True)
@click.argument("source", type=_SOURCE)
@click.option("-o", "--output", required=True, type=_TARGET, help="The model file, usually named *.npz.")
@click.option("--text", is_flag=True, help="SOURCE is a page of text or a folder of them.")
@_landmarks
@click.option(
    "--prior",
    type=click.Choice(["mixture", "network", "neighbors", "paper"]),
    help="A neighbors or paper model holds its training images. [default: mixture; for a font, neighbors]",
)
@click.option(
    "--include-images", is_flag=True, help="Save the model even if it has too few subjects to hide them."
)
@click.option(
    "--scale",
    metavar="N",
    type=click.IntRange(2, 16),
    default=4,
    show_default=True,
    help="Magnification: 2, 4, 8 or 16 for faces. A text model serves no other, unless it is a network.",
)
@click.option(
    "--font-size",
    "font_sizes",
    metavar="PIXELS",
    type=click.IntRange(3, 32),
    multiple=True,
    help="For a font: its size in the pictures to be enlarged. Repeat for several, by default 6, 8 and 11.",
)
@click.option(
    "--minutes",
    metavar="N",
    type=click.FloatRange(0, 1e6, min_open=True),
    help=f"For a network: how long to train. [default: {TRAINING_MINUTES}, unless --steps is given]",
)
@click.option("--steps", metavar="N", type=click.IntRange(1), help="For a network: the most steps to take.")
@click.option(
    "--checkpoint",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="For a network: save progress here, and resume from it if it exists.",
)
@click.option("--from-scratch", is_flag=True, help="For a network: do not start from the built-in one.")
@_overwrite
def train(
    minutes: float | None, steps: int | None, checkpoint: Path | None, from_scratch: bool, **arguments: Any
) -> None:
    """Fit a model for 'enhance --model', and print its error on held-out images.

    SOURCE is a folder of sharp photos with one face each, sharp pages (with --text), or a font file.

    A landmarks table is a CSV file with the columns file, right_eye_x, right_eye_y, left_eye_x and
    left_eye_y (the right eye is the person's), and optionally subject and split. With none, eyes are found.

    \b
    Examples:
      sk-halluc train portraits -o faces.npz
      sk-halluc train portraits -o faces.npz --prior network --minutes 30 --checkpoint faces.pt
      sk-halluc train scans --text --scale 2 -o book.npz
      sk-halluc train DejaVuSans.ttf -o signs.npz
    """
    if (minutes or steps or checkpoint or from_scratch) and arguments["prior"] != "network":
        raise click.UsageError("--minutes, --steps, --checkpoint and --from-scratch need --prior network.")
    from ._train import run

    run(network=NetworkOptions(minutes, steps, checkpoint, from_scratch), **arguments)


@commands.command(no_args_is_help=True)
@click.argument("source", metavar="FOLDER", type=_SOURCE)
@_text
@_model
@_landmarks
@click.option(
    "--scale",
    metavar="N",
    type=click.IntRange(2, 16),
    help="How many times smaller the images are made. [default: what the model was fitted for]",
)
@click.option("--json", "as_json", is_flag=True, help="Print the scores as JSON.")
def evaluate(**arguments: Any) -> None:
    """Score a model on sharp images, beside the cubic spline.

    Each image is reduced, enlarged again and compared with itself. For a model of faces, FOLDER holds photos
    with one face each, as for 'train'; otherwise it holds pages. Use images that the model has not seen.

    \b
    Example:
      sk-halluc evaluate portraits --model faces.npz
    """
    _refuse_together(arguments, ("text", "model"))
    from ._evaluate import run

    run(**arguments)


@commands.command()
def demo() -> None:
    """Enhance two portraits and two lines of text, offline.

    Prints the errors, and writes sk-halluc-demo.png (numbered, if that exists) in the current folder.
    """
    from ._demo import run

    run()
