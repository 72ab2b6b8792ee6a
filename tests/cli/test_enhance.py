import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageFilter
from skimage.transform import rescale

BOX = "--box 6,8,28,30 --scale 4"


def pixels(name):
    return np.asarray(Image.open(name)).astype(float)


def rms(difference):
    return np.sqrt(np.mean(difference**2))


def job(run):
    (only,) = json.loads(run.out)["jobs"]
    return only


def numbers(run):
    return [frame["number"] for frame in job(run)["results"][0]["frames"]]


def test_result_is_closer_to_the_truth_than_bicubic(cli, photo, sharp):
    run = cli("enhance photo.png -o out.png", BOX)
    bicubic = np.asarray(Image.open("photo.png").resize((160, 192), Image.BICUBIC)).astype(float)
    assert rms(pixels("out.png") - sharp[32:152, 24:136]) < rms((bicubic - sharp)[32:152, 24:136])
    assert run.out == "" and "estimated" in run.err and "Warning" not in run.err


def test_given_settings_are_used(cli, photo):
    run = cli("enhance photo.png -o out.png --eyes 14.3,20.8,25.1,21.3 --noise 3 --blur 0.4 --json")
    (result,) = job(run)["results"]
    assert result["eyes"] == [[14.3, 20.8], [25.1, 21.3]]
    assert (result["noise"], result["blur"], result["scale"]) == (3, 0.4, 3)


def test_several_faces(cli, refused, small):
    Image.fromarray(np.hstack([small, small[:, ::-1]])).save("two.png")
    line = refused("enhance two.png -o out.png")
    assert "2 faces" in line and "--face N" in line and "--face all" in line
    assert line.endswith("sk-halluc find two.png")
    assert "2 faces" in refused("enhance two.png -o out.png --face 3")

    left, right = job(cli("enhance two.png -o out.png --face all --json"))["results"]
    assert left["box"][0] < 20 < 40 <= right["box"][0]
    cli("enhance two.png -o second.png --face 2")
    assert Path("second.png").read_bytes() == Path("out-2.png").read_bytes()
    Path("out-1.png").unlink()
    assert "out-2.png already exists" in refused("enhance two.png -o out.png --face all")

    cli("enhance two.png -o both.png --face all --paste --scale 2")
    assert pixels("both.png").shape == (96, 160, 3)


def test_several_boxes(cli, refused, small):
    Image.fromarray(np.hstack([small, small])).save("two.png")
    results = job(cli("enhance two.png -o out.png --json --box 46,8,28,30", BOX))["results"]
    assert [(r["output"]["name"], r["box"][0]) for r in results] == [("out-1.png", 46), ("out-2.png", 6)]
    cli("enhance two.png -o both.png --paste --box 46,8,28,30", BOX)
    for left, name in ((46, "out-1.png"), (6, "out-2.png")):
        inside = pixels("both.png")[48:136, 4 * left + 16 : 4 * left + 96]
        np.testing.assert_allclose(inside, pixels(name)[16:-16, 16:-16], atol=1)
    assert "once for each" in refused("enhance two.png -o x.png --box 1,1,9,9 --eyes 1,2,3,4", BOX, status=2)


def test_default_crop_holds_the_whole_head(cli, portraits):
    Image.fromarray(portraits.photos[0]).reduce(4).save("whole.png")
    x, y, width, height = job(cli("enhance whole.png -o out.png --json"))["results"][0]["box"]
    # In the full photo, the hair spans x from 165 to 285 and starts at y = 25, and the chin is at y = 175.
    assert 4 * x <= 165 and 4 * (x + width) >= 285 and 4 * y <= 25 and 4 * (y + height) >= 175


@pytest.mark.parametrize("options", ["", "--paste"])
def test_brighten_lifts_only_a_dark_result(cli, photo, small, options):
    Image.fromarray(small // 8).save("dark.png")
    for name in ("photo", "dark"):
        cli(f"enhance {name}.png -o {name}-plain.png", BOX, options)
        cli(f"enhance {name}.png -o {name}-bright.png --brighten", BOX, options)
    np.testing.assert_array_equal(pixels("photo-bright.png"), pixels("photo-plain.png"))
    assert pixels("dark-plain.png").mean() < 25 and 70 < pixels("dark-bright.png").mean() < 130
    # Brightening the rounded picture would leave at most its 32 levels.
    assert len(np.unique(pixels("dark-bright.png").max(2))) > 80


def test_faces_of_a_clip_are_its_tracks(cli, refused, visits):
    assert refused("enhance visits.mp4 -o out.png --frames 1-").endswith("find visits.mp4 --frames 1-")
    first, second = job(cli("enhance visits.mp4 -o out.png --face all --json"))["results"]
    assert 5 <= first["reference"] < 20 and 30 <= second["reference"] < 45
    assert job(cli("enhance visits.mp4 -o b.png --face 2 --json"))["results"][0]["box"] == second["box"]
    assert job(cli("enhance visits.mp4 -o c.png --face 2 --reference 38 --json"))["reference"] == 38
    assert job(cli("enhance visits.mp4 -o d.png --reference 38 --json"))["results"][0]["box"][0] > 64
    assert "not in frame 10" in refused("enhance visits.mp4 -o e.png --face 2 --reference 10")
    assert "Warning: Face" in cli("enhance visits.mp4 -o f.png --face all --paste").err


def test_no_face(cli, refused):
    Image.linear_gradient("L").resize((40, 48)).save("ramp.png")
    assert "--box X,Y,W,H" in refused("enhance ramp.png -o out.png")
    assert "does not look like a face" in cli("enhance ramp.png -o out.png", BOX).err


def test_pasted_frame_holds_the_result_and_has_no_seam(cli, photo, small):
    cli("enhance photo.png -o face.png", BOX)
    cli("enhance photo.png -o whole.png --paste", BOX)
    whole = pixels("whole.png")
    np.testing.assert_allclose(whole[48:136, 40:120], pixels("face.png")[16:-16, 16:-16], atol=1)
    surround = np.ones((192, 160), bool)
    surround[33:151, 25:135] = False  # This leaves the box's outermost pixels in.
    spline = rescale(small, 4, 3, "symmetric", clip=False, preserve_range=True, channel_axis=2).clip(0, 255)
    np.testing.assert_allclose(whole[surround], spline[surround], atol=2)


def test_mask_is_filled_inside_and_outside_the_box(cli, photo, small):
    mask = np.zeros((48, 40), bool)
    mask[30:32] = True
    Image.fromarray(mask).save("mask.png")
    Image.fromarray(np.where(mask[..., None], np.uint8([0, 255, 0]), small)).save("scratched.png")
    cli("enhance scratched.png -o out.png --mask mask.png --paste", BOX)
    cli("enhance photo.png -o same.png --mask mask.png --paste", BOX)
    np.testing.assert_array_equal(pixels("out.png"), pixels("same.png"))
    assert rms(np.asarray(Image.open("out.png").reduce(4), float)[mask] - small[mask]) < 30


@pytest.mark.parametrize(
    ("mask", "cause"),
    [
        (np.zeros((48, 40)), "marks nothing"),
        (255 - 255 * np.eye(48, 40), "marks 98%"),
        (np.tile(np.arange(40) * 6, (48, 1)), "not black and white"),
        (255 * np.eye(20), "is 20×20, but photo.png is 40×48"),
        (255 * np.eye(48, 40, -44), "outside the box"),
    ],
)
def test_unusable_mask(refused, photo, mask, cause):
    Image.fromarray(mask.astype(np.uint8)).save("mask.png")
    assert cause in refused("enhance photo.png -o out.png --mask mask.png", BOX)


@pytest.fixture
def clip(cli, sharp, write_clip):
    """30 frames in 3 s, in which the face moves right by half a pixel a frame. Only 14 to 19 are sharp."""
    scene = np.pad(sharp, ((0, 0), (64, 64), (0, 0)), "edge")
    frames = [Image.fromarray(scene[:, 64 - 2 * i :][:, :224]) for i in range(30)]
    frames = [f if 14 <= i < 20 else f.filter(ImageFilter.GaussianBlur(4)) for i, f in enumerate(frames)]
    write_clip("clip.mp4", [np.asarray(frame.reduce(4)) for frame in frames])


def test_box_is_followed_to_the_sharpest_frame(cli, clip):
    run = cli("enhance clip.mp4 -o out.png --json", BOX)
    best = job(run)["reference"]
    assert 14 <= best < 20
    assert [number - best for number in numbers(run)] == [0, -1, 1, -2, 2, -3, 3, -4, 4]
    assert job(run)["results"][0]["box"][0] == pytest.approx(6 + best / 2, abs=1)


def test_face_is_detected_in_a_video(cli, clip):
    found = job(cli("enhance clip.mp4 -o out.png --window 1 --json"))
    assert 14 <= found["reference"] < 20
    assert found["results"][0]["eyes"][0] == pytest.approx([14.3 + found["reference"] / 2, 20.8], abs=1.5)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--reference 1 --window 4 --box 6,8,28,30", [1, 0, 2, 3]),
        ("--reference 3 --frames 2-4 --box 6,8,28,30", [3, 2, 4]),
        ("--time 0:00.2-0.4 --eyes 15,21,26,21", [2, 3]),
    ],
)
def test_choice_of_frames(cli, clip, options, expected):
    assert numbers(cli("enhance clip.mp4 -o out.png --json", options)) == expected


def test_compression_counts_as_noise(cli, clip):
    facts = json.loads(cli("enhance clip.mp4 -o out.png --json --window 1 --box 6,8,28,30").out)
    assert facts["jobs"][0]["results"][0]["noise"] >= 1


def test_impossible_choice_of_frames(refused, clip, photo):
    for options, cause in {
        "--frames 30-": "frames 0 to 29",
        "--frames 9-3": "selects nothing",
        "--time 5-6": "lasts 3 s",
        "--frames 0-5 --reference 6": "not among the frames 0 to 5",
        "--window 201": "limit of 200",
        "photo.png": "must be the only input",
    }.items():
        assert cause in refused("enhance clip.mp4 -o out.png", options)
    assert "is for a video" in refused("enhance photo.png -o out.png --time 1-2")


def test_long_folder_is_read_only_around_the_reference(cli, refused, small):
    Path("frames").mkdir()
    for number in range(250):
        Path(f"frames/{number}.png").touch()
    for number in range(96, 105):
        Image.fromarray(small).save(f"frames/{number}.png")
    assert sorted(numbers(cli("enhance frames -o out.png --reference 100 --json", BOX))) == [*range(96, 105)]
    assert "limit of 200" in refused("enhance -o all.png", *Path("frames").iterdir())


def test_each_keeps_inputs_of_one_name_apart(cli, small, write_clip):
    for folder, level in (("x", 1), ("y", 2)):
        Path(folder).mkdir()
        Image.fromarray(small // level).save(f"{folder}/a.png")
    write_clip(Path("clip.mkv"), [small // 4] * 2).rename("y/a_2.rec")
    Path("y/notes.txt").write_text("no clip")
    cli("enhance x y -o out --each", BOX)
    means = {path.name: pixels(path).mean() for path in Path("out").iterdir()}
    assert sorted(means, key=means.get) == ["a_2.png", "a_3.png", "a.png"]


def test_each_goes_on_past_a_bad_file(cli, small, tmp_path):
    Path("in").mkdir()
    for name in ("a.jpg", "a.png", "c.png"):
        Image.fromarray(small).save(f"in/{name}")
    Path("in/b.png").write_bytes(Path("in/c.png").read_bytes()[:900])
    run = cli("enhance", tmp_path / "in", "-o out --each --json --report r.html", BOX, status=1)
    assert sorted(path.name for path in Path("out").iterdir()) == ["a.jpg.png", "a.png.png", "c.png"]
    assert [bool(job["error"]) for job in json.loads(run.out)["jobs"]] == [False, False, True, False]
    assert "b.png is truncated" in run.err and "1 of 4 files failed" in run.err
    page = Path("r.html").read_text("utf-8")
    assert "b.png is truncated" in page and tmp_path.name not in run.out + page
