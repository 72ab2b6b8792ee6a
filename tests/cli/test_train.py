import json
import re
import sys
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from sk_halluc import load_model
from sk_halluc.datasets import make_text_pages
from sk_halluc.persistence import holds_images

EYES = "right_eye_x,right_eye_y,left_eye_x,left_eye_y"
FONT = Path(str(files("matplotlib") / "mpl-data/fonts/ttf/DejaVuSerif.ttf"))


def errors(run):
    pairs = re.findall(r"RMS error ([\d.]+) grey levels, cubic spline ([\d.]+)", run.out)
    return np.array(pairs, float)


def test_font_model_enlarges_text(cli, refused):
    run = cli("train", FONT, "-o font.npz --scale 2 --font-size 7")
    ((error, spline),) = errors(run)
    assert error < 0.7 * spline and "contains" not in run.err

    (truth,) = make_text_pages(shape=(28, 120), font=FONT, font_size=14, text="Exit 42 north")
    low = Image.fromarray(truth).reduce(2)
    low.save("sign.png")
    cli("enhance sign.png sign.png -o out.png --model font.npz --report r.html")
    bicubic = np.asarray(low.resize((120, 28), Image.BICUBIC), float)
    assert np.std(np.asarray(Image.open("out.png"), float) - truth) < 0.7 * np.std(bicubic - truth)
    assert "Other faces" not in Path("r.html").read_text("utf-8")
    assert "fitted for scale 2" in refused("enhance sign.png -o x.png --model font.npz --scale 3")
    assert "--face needs a model of faces" in refused("enhance sign.png -o x.png --model font.npz --face 1")


@pytest.mark.parametrize(("count", "held_out"), [(1, "1 band"), (5, "1 page")])
def test_pages_of_any_size_with_ink_on_nothing(cli, count, held_out):
    for folder in ("paper", "ink"):
        Path(folder).mkdir()
    for i, page in enumerate(make_text_pages(count, shape=(97, 131), font_size=12, random_state=0)):
        Image.fromarray(page).save(f"paper/{i}.png")
        Image.fromarray(np.dstack([0 * page, 255 - page])).save(f"ink/{i}.png")
    run = cli("train paper --text --scale 2 --prior neighbors -o paper.npz")
    assert held_out in run.out and "contains its training images" in run.err
    cli("train ink --text --scale 2 --prior neighbors -o ink.npz")
    assert Path("ink.npz").read_bytes() == Path("paper.npz").read_bytes()


def test_pages_are_not_stored_by_default(cli):
    Path("pages").mkdir()
    for i, page in enumerate(make_text_pages(5, shape=(128, 256), font_size=14, random_state=0)):
        Image.fromarray(page).save(f"pages/{i}.png")
    run = cli("train pages --text --scale 2 -o pages.npz")
    ((error, spline),) = errors(run)
    assert error < spline and not holds_images(load_model("pages.npz"))

    scores = json.loads(cli("evaluate pages/2.png --model pages.npz --json").out)  # the page held out
    assert (scores["model"]["rms"], scores["spline"]["rms"]) == pytest.approx((error, spline), abs=0.05)
    assert "fitted for scale 2" in cli("evaluate pages --model pages.npz --scale 4", status=1).err


def test_large_pages_are_sampled_where_they_are_printed(cli, monkeypatch):
    for name, value in {"_KEPT_PIXELS": 4 * 32**2, "_MEASURED_PIXELS": 2 * 32**2, "_TILE": 32}.items():
        monkeypatch.setattr(f"sk_halluc.datasets._text_sets.{name}", value)
    (page,) = make_text_pages(shape=(192, 96), font_size=12, random_state=0)
    Image.fromarray(np.pad(page, ((0, 0), (0, 1600)), constant_values=255)).save("page.png")
    run = cli("train page.png --text --scale 2 --prior neighbors -o page.npz")
    assert "a sample of 4,096" in run.err and "on 4 images" in run.out and "2 tile(s) from 1 band" in run.out
    ((_, spline),) = errors(run)
    assert spline > 10  # Blank paper would give none.


@pytest.fixture
def faces(cli, portraits):
    Path("faces").mkdir()
    for name, face in zip("ab", portraits.images, strict=True):
        Image.fromarray(face).save(f"faces/{name}1.png")
        Image.fromarray(face[:, ::-1]).save(f"faces/{name}2.png")


def test_faces_are_split_by_subject_from_a_spreadsheet(cli, refused, faces, photo):
    rows = [f"{name}{i}.png;{name};31,0;63;63;63" for name in "ab" for i in (1, 2)]
    header = "File;Subject;Right eye x;Right eye y;Left eye x;Left eye y"
    Path("faces/Landmarks.csv").write_text("\n".join([header, *rows]), "utf-8-sig")
    assert "--include-images" in refused("train faces -o faces.npz")
    run = cli("train faces -o faces.npz --include-images")
    assert "mixture prior on 2 images" in run.out and "Held out: 2 face(s)" in run.out
    assert "contains its training images" in run.err
    cli("enhance photo.png -o out.png --model faces.npz --box 6,8,28,30 --scale 3")
    assert Image.open("out.png").size == (84, 90)


def test_the_tables_own_split_is_followed(cli, faces):
    rows = ["a1.png,a,train", "a2.png,a,test", "b1.png,b,test"]
    header = "right_eye_x,right_eye_y,left_eye_x,left_eye_y,file,subject,split"
    Path("eyes.csv").write_text("\n".join([header, *(f"31,63,63,63,{row}" for row in rows)]))
    run = cli("train faces -o faces.npz --landmarks eyes.csv --prior paper --scale 8")
    assert "on 1 images" in run.out and "Held out: 1 face(s)" in run.out
    assert load_model("faces.npz")[-1].scale_ == 8


def test_evaluate_scores_the_built_in_model_on_unseen_subjects(cli, refused, faces, portraits):
    header = "right_eye_x,right_eye_y,left_eye_x,left_eye_y,file,split"
    Path("faces/landmarks.csv").write_text(f"{header}\n31,63,63,63,a1.png,test\n31,63,63,63,b1.png,train")
    run = cli("evaluate faces")
    truth = np.asarray(Image.fromarray(portraits.images[0]).convert("L"))
    low = np.asarray(Image.fromarray(truth).reduce(4), float)
    enlarged = ndimage.zoom(low, 4, mode="reflect", grid_mode=True).clip(0, 255)
    ((error, spline),) = errors(run)
    assert error < spline == pytest.approx(np.sqrt(np.mean((enlarged - truth) ** 2)), abs=0.1)
    assert "1 face(s) outside the train split" in run.out and "on 0 of 1" in run.out
    Path("empty").mkdir()
    assert "holds no pictures" in refused("evaluate empty")


def test_faces_without_landmarks(cli, sharp):
    Path("photos").mkdir()
    for name, pixels in {
        "a": sharp,
        "b": sharp[:, ::-1],
        "two": np.hstack([sharp, sharp]),
        "none": 0 * sharp,
    }.items():
        Image.fromarray(pixels).reduce((1, 1) if len(name) == 1 else 2).save(f"photos/{name}.png")
    Path("photos/cut.jpg").write_bytes(b"\xff\xd8\xff")
    run = cli("train photos -o faces.npz --prior neighbors")
    assert "on 1 images" in run.out and "contains its training images" in run.err
    for reason in ("two.png shows 2 faces", "none.png shows no faces", "cut.jpg is truncated"):
        assert reason in run.err


def test_network_starts_from_the_built_in_one_and_resumes(cli, refused, faces):
    pytest.importorskip("torch")
    rows = [f"31,63,63,63,{name}{i}.png,{name}" for name in "ab" for i in (1, 2)]
    Path("faces/landmarks.csv").write_text("\n".join([f"{EYES},file,subject", *rows]))
    train = "train faces --prior network --include-images --checkpoint work.pt --steps"
    ((error, spline),) = errors(run := cli(train, "2 -o first.npz"))
    assert error < 0.9 * spline and "built-in model" in run.out
    cli(train, "1 -o second.npz")  # The checkpoint has already spent this budget.
    prior = load_model("second.npz")["prior"]
    assert (prior.n_steps_, prior.checkpoint) == (2, None)
    assert "it is an input" in refused(train, "1 -o work.pt --overwrite")


def test_network_needs_pytorch_and_its_options_need_a_network(refused, faces, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert "'train' extra" in refused("train faces -o m.npz --prior network")
    assert "need --prior network" in refused("train faces -o m.npz --minutes 3", status=2)


def test_refusals_come_before_the_work(refused, faces):
    Path("bad.ttf").write_text("no font")
    assert "already exists" in refused("train faces -o bad.ttf")
    assert "it is an input" in refused("train faces -o faces/a1.png --overwrite")
    assert "got 3" in refused("train faces -o m.npz --scale 3", status=2)
    assert "add --text" in refused("train faces/a1.png -o m.npz")
    assert "bad.ttf is not a TrueType" in refused("train bad.ttf -o m.npz")


def test_demo_beats_the_spline_and_keeps_an_earlier_picture(cli):
    Path("sk-halluc-demo.png").write_text("precious")
    found = errors(cli("demo"))
    assert found.shape == (6, 2) and (found[:, 0] < found[:, 1]).all()
    assert Path("sk-halluc-demo.png").read_text() == "precious"
    assert np.ptp(Image.open("sk-halluc-demo-2.png").convert("RGB"), axis=2).max() > 100
