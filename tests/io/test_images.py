import io
import struct
import zlib
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, ImageOps

from sk_halluc.io.images import Picture, list_images, read_image, write_image

# A brown square on grey, 96×64 with orientation 6, and a 10-bit ramp.
TURNED, RAMP = (Path(__file__).with_name("data") / name for name in ("turned.heic", "ramp10.heic"))
SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def noise(channels, dtype=np.uint8):
    values = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, (21, 35, channels), dtype)
    return values[..., 0] if channels == 1 else values


def samples_of(picture):
    return picture.pixels if picture.alpha is None else np.dstack([picture.pixels, picture.alpha])


def png_bytes(width, height, colour_type, rows, extra=()):
    header = struct.pack(">IIBBBBB", width, height, 16, colour_type, 0, 0, 0)
    chunks = [(b"IHDR", header), *extra, (b"IDAT", zlib.compress(rows)), (b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        for kind, data in chunks
    )


def deep_png(values, colour_type, extra=()):
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in values)
    return png_bytes(values.shape[1], values.shape[0], colour_type, rows, extra)


def exif_with(orientation):
    exif = Image.Exif()
    exif[274] = orientation
    return exif


@pytest.mark.parametrize(
    ("suffix", "channels", "dtype"),
    [(".PNG", channels, dtype) for channels in (1, 2, 3, 4) for dtype in (np.uint8, np.uint16)]
    + [(".tif", channels, dtype) for channels in (1, 2, 3, 4) for dtype in (np.uint8, np.uint16)]
    + [(".webp", 3, np.uint8), (".webp", 4, np.uint8)],
)
def test_round_trip_keeps_depth_alpha_and_profile(tmp_path, suffix, channels, dtype):
    values = noise(4, dtype)
    grey = channels < 3
    profile = SRGB[:16] + b"GRAY" + SRGB[20:] if grey else SRGB
    alpha = values[..., 3] if channels in (2, 4) else None
    picture = Picture(values[..., 0] if grey else values[..., :3], alpha, profile)
    path = tmp_path / f"Мой 写真{suffix}"
    write_image(path, picture)
    np.testing.assert_array_equal(samples_of(read_image(path)), samples_of(picture), strict=True)
    assert read_image(path).icc_profile == profile
    with pytest.raises(FileExistsError):
        write_image(path, picture)


@pytest.mark.parametrize(("channels", "colour_type"), [(1, 0), (2, 4), (3, 2), (4, 6)])
def test_16_bit_png(tmp_path, channels, colour_type):
    values = noise(channels, np.uint16)
    (tmp_path / "a.png").write_bytes(deep_png(values, colour_type))
    np.testing.assert_array_equal(samples_of(read_image(tmp_path / "a.png")), values, strict=True)


@pytest.mark.parametrize(
    "options",
    [
        {"byteorder": ">"},
        {"compression": "zlib", "predictor": True},
        {"planarconfig": "separate"},
        {"tile": (16, 16)},
        {"bigtiff": True},
        {"compression": "lzma"},
        {"compression": "lzw"},
        {"compression": "zstd"},
    ],
    ids=str,
)
def test_16_bit_tiff(tmp_path, options):
    values = noise(3, np.uint16)
    stored = np.moveaxis(values, 2, 0) if "planarconfig" in options else values
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="rgb", **options)
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif").pixels, values, strict=True)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize("colours", [1, 3])
@pytest.mark.parametrize(
    ("extras", "stored", "expected"),
    [
        (["assocalpha"], [0.2, 0.5], [0.4, 0.5]),
        (["assocalpha"], [0, 0], [0, 0]),
        (["unassalpha"], [0.2, 0.5], [0.2, 0.5]),
        (["unspecified"], [0.2, 0.5], [0.2]),
        (["unspecified", "unassalpha"], [0.2, 0.1, 0.5], [0.2, 0.5]),
    ],
)
def test_extra_tiff_channels_mean_what_the_file_says(tmp_path, extras, stored, expected, colours, dtype):
    values = np.tile(stored[:1] * colours + stored[1:], (6, 7, 1))
    values = values if dtype == np.float32 else np.rint(values * np.iinfo(dtype).max)
    photometric = "rgb" if colours == 3 else "minisblack"
    tifffile.imwrite(tmp_path / "a.tif", values.astype(dtype), photometric=photometric, extrasamples=extras)
    samples = np.atleast_3d(samples_of(read_image(tmp_path / "a.tif")))
    expected = np.tile(expected[:1] * colours + expected[1:], (6, 7, 1))
    np.testing.assert_allclose(samples / np.iinfo(samples.dtype).max, expected, atol=0.004)


@pytest.mark.parametrize(
    ("values", "options", "expected"),
    [
        (np.float32([-0.1, 0.2, 1.1]), {}, [0, 13107, 65535]),
        (np.float16([0, 0.25, 1]), {}, [0, 16384, 65535]),
        (np.float64([0, 51, 255]), {}, [0, 13107, 65535]),
        (np.int32([0, 300, 40000]), {}, [0, 300, 40000]),
        (np.uint16([0, 819, 4095]), {"bitspersample": 12}, [0, 13107, 65535]),
        (np.uint16([0, 5, 65535]), {"photometric": "miniswhite"}, [65535, 65530, 0]),
        (np.array([True, False, True]), {"photometric": "miniswhite"}, [0, 255, 0]),
    ],
)
def test_tiff_ranges(tmp_path, values, options, expected):
    tifffile.imwrite(tmp_path / "a.tif", values[None], **options)
    assert read_image(tmp_path / "a.tif").pixels.tolist() == [expected]


@pytest.mark.parametrize(
    ("mode", "compression"),
    [("1", "group4"), ("RGB", "jpeg"), ("YCbCr", "jpeg"), ("P", "packbits"), ("L", "jpeg")],
)
def test_scanners_tiff(tmp_path, mode, compression):
    values = np.zeros((32, 32), np.uint8)
    values[:16] = 255
    Image.fromarray(values).convert(mode).save(tmp_path / "a.tif", compression=compression)
    np.testing.assert_allclose(np.atleast_3d(read_image(tmp_path / "a.tif").pixels)[..., 0], values, atol=2)


def test_16_bit_lzw_tiff(tmp_path):
    values = noise(1, np.uint16)
    Image.fromarray(values).save(tmp_path / "a.tif", compression="tiff_lzw")
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif").pixels, values, strict=True)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize(("magic", "channels"), [("P5", 1), ("P6", 3)])
def test_pnm(tmp_path, magic, channels, dtype):
    values = noise(channels, dtype)
    header = f"{magic} 35 21 {np.iinfo(dtype).max}\n".encode()
    (tmp_path / "a.pnm").write_bytes(header + values.astype(values.dtype.newbyteorder(">")).tobytes())
    np.testing.assert_array_equal(read_image(tmp_path / "a.pnm").pixels, values, strict=True)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied(tmp_path, orientation):
    values, exif = noise(3), exif_with(orientation)
    image = Image.fromarray(values)
    image.save(tmp_path / "a.png", exif=exif)
    image.save(tmp_path / "a.tif", exif=exif)
    deep = values.astype(np.uint16)
    (tmp_path / "deep.png").write_bytes(deep_png(deep, 2, [(b"eXIf", exif.tobytes()[6:])]))
    tifffile.imwrite(tmp_path / "deep.tif", deep, extratags=[(274, "H", 1, orientation)])
    with Image.open(tmp_path / "a.png") as stored:
        expected = ImageOps.exif_transpose(stored)
    for path in tmp_path.iterdir():
        np.testing.assert_array_equal(read_image(path).pixels, expected, err_msg=path.name)


@pytest.mark.parametrize("kind", ["JPEG", "AVIF", "HEIF"])
def test_phone_photo_is_upright_whatever_its_suffix(tmp_path, kind):
    values = np.full((64, 96, 3), 30, np.uint8)
    values[:32, :32] = (200, 100, 50)
    if kind == "HEIF":
        (tmp_path / "a.jpg").write_bytes(TURNED.read_bytes())
    else:
        Image.fromarray(values).save(tmp_path / "a.jpg", kind, exif=exif_with(6).tobytes(), quality=95)
    picture = read_image(tmp_path / "a.jpg")
    assert np.abs(picture.pixels - np.rot90(values, -1).astype(int)).mean() < 2
    assert picture.icc_profile is None


def test_10_bit_heic_and_avif(tmp_path):
    values = np.broadcast_to(np.linspace(0, 65535, 512).astype(np.uint16)[:, None], (64, 512, 3))
    (tmp_path / "a.avif").write_bytes(imagecodecs.avif_encode(values >> 6, 100, speed=10, bitspersample=10))
    for path in (RAMP, tmp_path / "a.avif"):
        pixels = read_image(path).pixels
        assert len(np.unique(pixels)) > 256
        np.testing.assert_allclose(pixels, values, atol=200)


def retagged(content, primaries, transfer):
    return content.replace(b"nclx\0\1\0\x0d", struct.pack(">4sHH", b"nclx", primaries, transfer))


@pytest.mark.parametrize("kind", ["HEIF", "AVIF"])
@pytest.mark.parametrize(("primaries", "in_srgb"), [(12, (215, 93, 31)), (9, (241, 76, 29))])
def test_wide_colours_named_only_by_code_get_a_profile(tmp_path, kind, primaries, in_srgb):
    brown = np.full((96, 64, 3), (200, 100, 50), np.uint8)
    avif = imagecodecs.avif_encode(brown, 100, speed=10, primaries=primaries, transfer=13)
    (tmp_path / "a").write_bytes(avif if kind == "AVIF" else retagged(TURNED.read_bytes(), primaries, 13))
    picture = read_image(tmp_path / "a")
    np.testing.assert_allclose(picture.pixels[16, 48], brown[0, 0], atol=2)
    seen = ImageCms.profileToProfile(
        Image.fromarray(brown), io.BytesIO(picture.icc_profile), io.BytesIO(SRGB)
    )
    np.testing.assert_allclose(seen.getpixel((0, 0)), in_srgb, atol=2)


@pytest.mark.parametrize("transfer", [16, 18])
def test_hdr_heic_is_tone_mapped(tmp_path, transfer):
    (tmp_path / "a.hif").write_bytes(retagged(RAMP.read_bytes(), 9, transfer))
    ramp = read_image(tmp_path / "a.hif").pixels[0] / 257
    # An 18% grey card is at 38% of either signal, or 26 nits (ITU-R BT.2408), which is 100 in sRGB.
    np.testing.assert_allclose(ramp[round(511 * 0.38)], 100, atol=2)
    assert ramp[-1].min() > 253


@pytest.mark.parametrize("suffix", [".png", ".gif"])
@pytest.mark.parametrize(
    ("palette", "expected"),
    [([9, 9, 9, 70, 70, 70], [9, 70]), ([9, 9, 9, 70, 0, 0], [[9, 9, 9], [70, 0, 0]])],
)
def test_palette_with_transparent_entry(tmp_path, suffix, palette, expected):
    image = Image.frombytes("P", (2, 1), b"\0\1")
    image.putpalette(palette)
    image.save(tmp_path / f"a{suffix}", transparency=1)
    picture = read_image(tmp_path / f"a{suffix}")
    assert (picture.pixels.tolist(), picture.alpha.tolist()) == ([expected], [[255, 0]])


def test_transparent_colour(tmp_path):
    Image.frombytes("L", (2, 1), b"\5\6").save(tmp_path / "a.png", transparency=5)
    (tmp_path / "b.png").write_bytes(deep_png(np.array([[5, 6]]), 0, [(b"tRNS", b"\0\5")]))
    assert samples_of(read_image(tmp_path / "a.png")).tolist() == [[[5, 0], [6, 255]]]
    assert samples_of(read_image(tmp_path / "b.png")).tolist() == [[[5, 0], [6, 65535]]]


def test_cmyk(tmp_path):
    Image.new("CMYK", (8, 8), (0, 255, 255, 0)).save(tmp_path / "a.jpg")
    tifffile.imwrite(tmp_path / "a.tif", np.tile(np.uint16([0, 65535, 65535, 0]), (8, 8, 1)), photometric=5)
    np.testing.assert_allclose(read_image(tmp_path / "a.jpg").pixels[4, 4], (255, 0, 0), atol=2)
    np.testing.assert_allclose(samples_of(read_image(tmp_path / "a.tif"))[4, 4], (255, 0, 0), atol=2)


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "a.webp", "a.heic", "a.bmp", "16.png", "16.tif"])
@pytest.mark.parametrize("kept", [0, 0.6])
def test_truncated_file_is_named(tmp_path, name, kept):
    path = tmp_path / name
    if name == "a.heic":
        path.write_bytes(TURNED.read_bytes())
    elif name.startswith("16"):
        write_image(path, Picture(noise(3, np.uint16)))
    else:
        Image.fromarray(noise(3)).save(path)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(ValueError, match=f"{name} is truncated"):
        read_image(path)


def test_pixel_limit_is_read_from_the_header_and_lies_above_phones(tmp_path):
    pillow_limit = Image.MAX_IMAGE_PIXELS
    (tmp_path / "a.png").write_bytes(png_bytes(20_000, 20_000, 2, b""))
    with pytest.raises(ValueError, match=r"a\.png .* 250,000,000 pixels"):
        read_image(tmp_path / "a.png")
    (tmp_path / "b.png").write_bytes(png_bytes(16_320, 12_240, 2, b"")[:-18])
    with pytest.raises(ValueError, match="truncated"):
        read_image(tmp_path / "b.png")
    assert pillow_limit == Image.MAX_IMAGE_PIXELS


@pytest.mark.parametrize("values", [np.float32([0, 5]), np.float32([0, np.nan]), np.int16([-1000, 1000])])
def test_samples_without_a_known_range_are_refused(tmp_path, values):
    tifffile.imwrite(tmp_path / "a.tif", values[None])
    with pytest.raises(ValueError, match="Scale them to run from 0 to 1"):
        read_image(tmp_path / "a.tif")


@pytest.mark.parametrize(
    ("name", "picture", "cause"),
    [
        ("a.jpg", Picture(noise(3, np.uint16)), "16-bit"),
        ("a.jpg", Picture(noise(3), noise(1)), "transparency"),
        ("a.webp", Picture(noise(1)), "greyscale"),
        ("a.gif", Picture(noise(3)), "must end in"),
    ],
)
def test_format_that_would_lose_something_is_refused(tmp_path, name, picture, cause):
    with pytest.raises(ValueError, match=cause):
        write_image(tmp_path / name, picture)
    assert not list(tmp_path.iterdir())


def test_picture_rejects_floats_and_unmatched_alpha():
    with pytest.raises(ValueError, match="float64"):
        Picture(np.zeros((2, 2)))
    with pytest.raises(ValueError, match="alpha must be uint8"):
        Picture(noise(3), noise(1, np.uint16))


def test_listing_is_natural_and_skips_strays(tmp_path):
    names = [
        "2.png",
        "frame.png",
        "frame2.JPG",
        "Frame10.png",
        "кадр 9.HEIC",
        "Кадр 11.tif",
        "画２.png",
        "画10.png",
    ]
    for name in [*names, "._frame2.JPG", ".DS_Store", "Thumbs.db", "notes.txt"]:
        (tmp_path / name).touch()
    (tmp_path / "folder.png").mkdir()
    assert [path.name for path in list_images(tmp_path)] == names
