from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from sk_halluc.cli import main
from sk_halluc.datasets import load_sample_portraits
from tests import clips


@dataclass
class Run:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Run a command that must succeed, in an empty folder. Only a string is split at spaces."""
    monkeypatch.chdir(tmp_path)

    def run(*parts, status=0):
        words = []
        for part in parts:
            words += (
                part.split() if isinstance(part, str) else part if isinstance(part, list) else [str(part)]
            )
        result = Run(main(words), *capsys.readouterr())
        assert result.status == status, result.err
        return result

    return run


@pytest.fixture
def refused(cli):
    """Run a command that must fail with one line and change no file, and return that line."""

    def files():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    def run(*parts, status=1):
        before, result = files(), cli(*parts, status=status)
        (line,) = result.err.splitlines()
        assert (result.out, files()) == ("", before)
        return line

    return run


@pytest.fixture(scope="session")
def portraits():
    return load_sample_portraits(color=True)


@pytest.fixture(scope="session")
def sharp(portraits):
    """192×160 pixels around a face."""
    return portraits.photos[0][16:208, 144:304]


@pytest.fixture(scope="session")
def small(sharp):
    """48×40 pixels, with the face in the box 6,8,28,30."""
    return np.asarray(Image.fromarray(sharp).reduce(4))


@pytest.fixture
def photo(cli, small):
    Image.fromarray(small).save("photo.png")


@pytest.fixture(scope="session")
def write_clip():
    return partial(clips.write_clip, rate=10, crf="12", g="250")


@pytest.fixture
def visits(cli, small, write_clip):
    """50 frames of 128×64 in 5 s, with a face at the left in frames 5 to 19 and at the right in 30 to 44."""
    frames = np.full((50, 64, 128, 3), 170, np.uint8)
    frames[5:20, 8:56, 8:48], frames[30:45, 8:56, 80:120] = small, small[:, ::-1]
    write_clip("visits.mp4", frames)
