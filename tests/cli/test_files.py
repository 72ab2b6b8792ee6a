"""Files as people have them. Rotated, interlaced and very long video are tested in tests/io."""

import json
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms

BOX = "--box 6,8,28,30 --scale 2"


@pytest.fixture
def enhanced(cli):
    def run(name, options=""):
        cli("enhance", Path(name), "-o out.png --overwrite", BOX, options)
        return np.asarray(Image.open("out.png")).astype(int)

    return run


def test_grey_stays_grey(enhanced, small):
    grey = Image.fromarray(small).convert("L")
    grey.save("grey.png")
    grey.convert("RGB").save("grey as colour.png")
    assert enhanced("grey.png").shape == (60, 56)
    assert not np.ptp(enhanced("grey as colour.png"), axis=2).any()


@pytest.mark.parametrize("options", ["", "--paste"])
def test_transparency_is_kept_and_hides_its_colour(enhanced, small, options):
    results = []
    for hidden in ((0, 255, 0, 0), (0, 0, 0, 0)):
        cutout = np.dstack([small, np.full((48, 40), 255, np.uint8)])
        cutout[:, :12] = hidden
        Image.fromarray(cutout).save("cutout.png")
        results.append(enhanced("cutout.png", options))
    np.testing.assert_array_equal(*results)
    edge = 24 if options else 12
    alpha = results[0][..., 3]
    assert (alpha == [0] * (edge - 1) + [64, 191] + [255] * (alpha.shape[1] - edge - 1)).all()
    rim = results[0][slice(16, 76) if options else slice(None), edge : edge + 2, :3]
    np.testing.assert_allclose(rim.mean((0, 1)), small[8:38, 12].mean(0), atol=6)


def test_wholly_transparent_picture(refused):
    Image.new("RGBA", (40, 48)).save("clear.png")
    assert "all transparent" in refused("enhance clear.png -o out.png", BOX)


def test_sixteen_bits_are_kept(cli, refused, enhanced, photo, small):
    tifffile.imwrite("deep.tif", small * np.uint16(257), photometric="rgb")
    cli("enhance deep.tif -o out.tif", BOX)
    deep = tifffile.imread("out.tif")
    assert deep.dtype == np.uint16 and len(np.unique(deep)) > 1000
    assert abs(deep / 257 - enhanced("photo.png")).mean() < 1.5
    assert "16-bit depth" in refused("enhance deep.tif -o out.jpg", BOX)


@pytest.mark.parametrize(("name", "mode"), [("a.gif", "P"), ("a.jpg", "CMYK")])
def test_other_kinds_of_picture(enhanced, photo, small, name, mode):
    image = Image.fromarray(small)
    (image.quantize() if mode == "P" else image.convert(mode)).save(name, quality=98)
    assert abs(enhanced(name) - enhanced("photo.png")).mean() < 5


def test_orientation_comes_before_the_box_and_only_the_profile_is_passed_on(enhanced, photo, small):
    exif, profile = Image.Exif(), ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(small)).save("phone.png", exif=exif, icc_profile=profile)
    np.testing.assert_array_equal(enhanced("photo.png"), enhanced("phone.png"))
    with Image.open("out.png") as result:
        assert (result.info["icc_profile"], dict(result.getexif())) == (profile, {})


def test_folder_with_any_names_and_strays(cli, small):
    folder = Path("Мои кадры")
    (folder / "old.png").mkdir(parents=True)
    for name in ("Thumbs.db", "._顔 1.png", "notes.txt"):
        (folder / name).write_text("stray")
    names = ["顔 2.png", "顔 9.PNG", "顔 10.png"]
    for name in names:
        Image.fromarray(small).save(folder / name)
    (job,) = json.loads(cli("enhance", folder, "-o", Path("Résultat 1.PNG"), BOX, "--json").out)["jobs"]
    assert [file["name"] for file in job["files"]] == names
    assert Image.open("Résultat 1.PNG").size == (56, 60)


def test_face_at_the_edge(cli, small):
    Image.fromarray(small[12:, 10:]).save("edge.png")
    cli("enhance edge.png -o out.png --box -4,-4,28,30 --scale 2")
    assert abs(np.asarray(Image.open("out.png").reduce(2), int) - small[12:38, 10:34]).mean() < 4


def test_the_rest_of_a_large_photo_changes_nothing(cli, small):
    for name, side in (("near", 200), ("far", 6400)):
        canvas = Image.new("L", (side, side), 128)
        canvas.paste(Image.fromarray(small), (64, 64))
        canvas.save(f"{name}.bmp")
        cli(f"enhance {name}.bmp -o {name}.png --box 70,72,28,30")
    np.testing.assert_allclose(Image.open("near.png"), Image.open("far.png"), atol=1)


def test_bad_files_are_named(refused, photo, small, write_clip):
    write_clip("whole.mp4", [small] * 5)
    for source, name in (("photo.png", "cut.png"), ("whole.mp4", "cut.mp4")):
        Path(name).write_bytes(Path(source).read_bytes()[:1200])
        assert f"{name} is truncated" in refused("enhance -o out.png", name, BOX)
    Image.fromarray(small[:30]).save("other.png")
    assert "other.png is 40×30" in refused("enhance photo.png other.png -o out.png")
    Path("empty").mkdir()
    assert "holds no pictures" in refused("enhance empty -o out.png")


def test_limits(refused, photo, monkeypatch):
    Path("huge.pgm").write_bytes(b"P5 20000 20000 255 ")
    assert "limit of 250,000,000 pixels" in refused("enhance huge.pgm -o out.png")
    Image.new("L", (1000, 1000)).save("wide.png")
    assert "over the limit" in refused("enhance wide.png -o out.png --box 0,0,1000,1000 --scale 16")
    monkeypatch.setattr("sk_halluc.io.images.MAX_READ_PIXELS", 48 * 40)
    Path("unread.png").touch()
    assert "2 frames of 40×48 are past the limit" in refused("enhance photo.png unread.png -o out.png")


def test_any_decodable_file_is_a_clip(cli, small, write_clip):
    frames = [np.roll(small, i, 1) for i in range(3)]
    write_clip(Path("camera.h264"), frames).rename("camera.dav")
    first, *others = map(Image.fromarray, frames)
    first.save("loop.png", save_all=True, append_images=others, duration=40)
    for name in ("camera.dav", "loop.png"):
        (job,) = json.loads(cli("enhance -o out.png --overwrite --json", name, BOX).out)["jobs"]
        assert len(job["results"][0]["frames"]) == 3


def test_half_width_recording_equals_one_with_a_flag(enhanced, refused, photo, small, write_clip):
    narrow = [np.asarray(Image.fromarray(small).reduce((2, 1)))]
    write_clip("flagged.mp4", narrow, sar=2)
    write_clip("bare.mp4", narrow)
    np.testing.assert_array_equal(enhanced("bare.mp4", "--aspect 2:1"), enhanced("flagged.mp4"))
    assert "--aspect is for a video" in refused("enhance photo.png -o x.png --aspect 2")


@pytest.mark.parametrize("method", [Image.NEAREST, Image.BICUBIC])
def test_screenshot_gives_what_its_original_does(cli, photo, small, method):
    screen = Image.new("RGB", (150, 144))
    screen.paste(Image.fromarray(small).resize((120, 144), method), (30, 0))
    screen.save("screen.png")
    cli("enhance photo.png -o original.png --box 6,8,28,30 --scale 6")
    (job,) = json.loads(cli("enhance screen.png -o out.png --box 48,24,84,90 --json").out)["jobs"]
    (result,) = job["results"]
    assert (result["box"], result["scale"]) == ([48, 24, 84, 90], 2)
    assert result["eyes"][0] == pytest.approx([30 + 3 * 14.8, 3 * 21.3], abs=4)
    assert abs(np.asarray(Image.open("out.png"), float) - Image.open("original.png")).mean() < 1.5
    cli("enhance screen.png -o bar.png --box 20,24,112,90 --scale 1")
    assert np.asarray(Image.open("bar.png"))[:, :10].max() == 0
