import hashlib
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from sk_halluc import enhance, load_text_model
from sk_halluc.io.video import Clip
from sk_halluc.pretrained import TEXT_MODEL_FILE
from tests import signs

CORNERS = np.array([[20, 8], [84, 18], [82, 34], [17, 31.0]])
AS_OPTION = "--corners 20,8,84,18,82,34,17,31"


@pytest.fixture
def sign(cli):
    Image.fromarray(signs.view(CORNERS)).save("sign.png")


@pytest.fixture
def approach(cli, write_clip):
    frames = np.stack([signs.view(corners) for corners in signs.path(growth=0.6, n_frames=8)])
    write_clip("car.mp4", frames[..., None].repeat(3, 3))


def test_text_gives_what_the_library_does_and_names_its_model(cli, sign):
    facts = json.loads(cli("enhance sign.png -o out.png --text --json").out)
    expected = enhance([signs.view(CORNERS)], model=load_text_model()).image
    np.testing.assert_allclose(np.asarray(Image.open("out.png")), expected, atol=0.51)
    assert facts["model"]["sha256"] == hashlib.sha256(TEXT_MODEL_FILE.read_bytes()).hexdigest()


@pytest.mark.parametrize("mode", ["L", "RGBA"])
def test_corners_with_a_report(cli, sign, mode):
    image = Image.open("sign.png").convert(mode)
    if mode == "RGBA":
        image.putpixel((0, 0), (0, 0, 0, 0))
    image.save("sign.png")
    facts = json.loads(cli(f"enhance sign.png -o out.png --text {AS_OPTION} --report out.html --json").out)
    assert (Image.open("out.png").size, Image.open("out.png").mode) == ((260, 93), mode)
    assert facts["jobs"][0]["results"][0]["corners"] == CORNERS.tolist()
    assert "unsure places marked" in Path("out.html").read_text(encoding="utf-8")


def test_box_is_followed_to_where_the_plate_is_nearest(cli, approach):
    facts = json.loads(cli("enhance car.mp4 -o out.png --text --box 28,16,48,14 --json").out)
    (result,) = facts["jobs"][0]["results"]
    assert result["reference"] >= 5
    corners = signs.path(growth=0.6, n_frames=8)[result["reference"]]
    np.testing.assert_allclose(result["box"], [*(corners[0] + 0.5), *(corners[2] - corners[0])], atol=3)


def test_video_holds_a_growing_plate_at_one_size(cli, approach):
    cli("enhance car.mp4 -o out.mp4 --text --box 28,16,48,14")
    frames = [frame.pixels[8:-8, 8:-8].ravel() for frame in Clip("out.mp4").frames(0, 8)]
    assert np.corrcoef(frames[0], frames[-1])[0, 1] > 0.85


def test_evaluate_at_another_scale(cli):
    Path("pages").mkdir()
    Image.fromarray(signs.lettering(size=16, shape=(96, 192))).save("pages/one.png")
    scores = json.loads(cli("evaluate pages --text --scale 2 --json").out)
    assert scores["model"]["rms"] < scores["spline"]["rms"]


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (AS_OPTION, 1, "Add --text"),
        (f"--text {AS_OPTION} --paste", 2, "not both"),
        (f"--text {AS_OPTION} --box 1,1,9,9", 2, "not both"),
        ("--text --face 1", 2, "not both"),
        ("--text --corners 1,2,3,4", 2, "eight numbers"),
        ("--text --corners 0,0,500,0,500,9,0,9", 1, "in the frame"),
    ],
)
def test_refusals(refused, sign, options, status, message):
    assert message in refused(f"enhance sign.png -o out.png {options}", status=status)
