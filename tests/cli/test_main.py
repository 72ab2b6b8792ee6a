import errno
import os
import pickle
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

import sk_halluc

BOX = "--box 6,8,28,30 --scale 2"


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "sk_halluc", *arguments]
    environment = {**os.environ, "PYTHONPATH": str(Path(sk_halluc.__file__).parents[1])}
    log = subprocess.run(command, capture_output=True, text=True, check=True, env=environment).stderr
    return {line.split("|")[-1].strip().split(".")[0] for line in log.splitlines()}


@pytest.mark.parametrize(
    "arguments", ["--help", "--version", "enhance --help", "train -h", "find -h", "demo -h"]
)
def test_help_imports_no_numerical_library(arguments):
    modules = imported_by(*arguments.split())
    assert "click" in modules
    assert not modules & {"numpy", "scipy", "sklearn", "skimage", "matplotlib", "PIL", "av"}


def test_a_photo_needs_neither_plots_nor_video(photo):
    assert not imported_by("enhance", "photo.png", "-o", "out.png", *BOX.split()) & {
        "matplotlib",
        "jinja2",
        "av",
    }


def test_version_and_bare_call(cli):
    assert cli("--version").out == f"sk-halluc {sk_halluc.__version__}\n"
    assert "Commands:" in cli(status=2).err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--box 1,2,3", "'1,2,3' is not four numbers"),
        ("--eyes 1,2,3,nan", "is not four numbers"),
        ("--scale 17", "17 is not in the range"),
        ("--face 0", "neither a number from 1"),
        ("--noise nan", "'nan' is not a number"),
        ("--time 5", "not a range such as"),
        ("--time 1-2 --frames 1-2", "either --time or --frames"),
        ("--face 1 --box 1,2,3,4", "either --face or --box"),
        ("absent.png", "'absent.png' does not exist"),
    ],
)
def test_bad_arguments(refused, photo, arguments, cause):
    assert cause in refused("enhance photo.png -o out.png", arguments, status=2)


def test_library_errors_are_one_line(refused, photo):
    assert "40 wide and 48 high" in refused("enhance photo.png -o out.png --box 90,90,20,20")
    assert "swapped" in refused("enhance photo.png -o out.png --eyes 25,21,14,21")


def test_files_are_replaced_only_on_request_and_inputs_never(cli, refused, photo):
    Path("old.png").write_text("precious")
    os.link("photo.png", "alias.png")
    for options, cause in {
        "-o old.png": "--overwrite",
        "-o new.png --report old.png": "--overwrite",
        "-o photo.png --overwrite": "it is an input",
        "-o alias.png --overwrite": "it is an input",
        "-o new.png --report photo.png --overwrite": "it is an input",
        "-o new.png --report new.png --overwrite": "it is another output",
        "-o new.png --report nowhere/r.html": "No such folder",
        "-o new.pdf": "must end in .png",
        "-o old.png --each": "must be a folder",
    }.items():
        assert cause in refused("enhance photo.png", BOX, options)
    cli("enhance photo.png -o old.png --overwrite", BOX)
    assert Image.open("old.png").size == (56, 60)


def test_unwritable_output_is_found_before_the_input_is_read(refused):
    Path("broken.png").write_text("no picture")
    name = "n" * 300 + ".png"
    for command in ("enhance", "find"):
        assert f"{name}: File name too long" in refused(command, "broken.png -o", name)


def test_a_pickle_is_not_opened(refused, photo):
    class MakesFile:
        def __reduce__(self):
            return open, ("unpickled", "w")

    Path("model.pkl").write_bytes(pickle.dumps(MakesFile()))
    assert "not an sk-halluc model" in refused("enhance photo.png -o out.png --model model.pkl")


def test_full_disk_leaves_the_earlier_file(refused, photo, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    Path("out.png").write_text("precious")
    monkeypatch.setattr(os, "fsync", full)
    assert "out.png: No space left" in refused("enhance photo.png -o out.png --overwrite", BOX)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_interrupt_leaves_no_partial_file(cli, photo, monkeypatch, request, number):
    # A shell starts background jobs with SIGINT ignored.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, previous))
    monkeypatch.setattr(os, "fsync", lambda _: signal.raise_signal(number))
    assert cli("enhance photo.png -o out.png", BOX, status=130).err.strip() == "Interrupted."
    assert os.listdir() == ["photo.png"]
