import struct
import zlib

import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageCms, ImageOps

from sk_halluc.io.images import Picture, list_images, read_image, write_image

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
    + [(".tif", channels, dtype) for channels in (1, 3, 4) for dtype in (np.uint8, np.uint16)]
    + [(".tif", 2, np.uint8), (".webp", 3, np.uint8), (".webp", 4, np.uint8)],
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
    [{"byteorder": ">"}, {"compression": "zlib", "predictor": True}, {"planarconfig": "separate"}],
    ids=str,
)
def test_16_bit_tiff(tmp_path, options):
    values = noise(3, np.uint16)
    stored = np.moveaxis(values, 2, 0) if "planarconfig" in options else values
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="rgb", **options)
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif").pixels, values, strict=True)


@pytest.mark.parametrize("options", [{"tile": (16, 16)}, {"bigtiff": True}], ids=str)
def test_16_bit_tiff_that_would_be_misread_is_refused(tmp_path, options):
    tifffile.imwrite(tmp_path / "a.tif", noise(3, np.uint16), **options)
    with pytest.raises(ValueError, match="tiled or a BigTIFF"):
        read_image(tmp_path / "a.tif")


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


@pytest.mark.parametrize("kind", ["JPEG", "HEIF"])
def test_phone_photo_is_upright_whatever_its_suffix(tmp_path, kind):
    pillow_heif.register_heif_opener()
    values = np.full((64, 96, 3), 30, np.uint8)
    values[:32, :32] = (200, 100, 50)
    Image.fromarray(values).save(tmp_path / "a.jpg", kind, exif=exif_with(6).tobytes(), quality=95)
    assert np.abs(read_image(tmp_path / "a.jpg").pixels - np.rot90(values, -1).astype(int)).mean() < 2


def test_10_bit_heic(tmp_path):
    values = np.broadcast_to(np.linspace(0, 65535, 512).astype(np.uint16)[:, None], (64, 512, 3))
    pillow_heif.from_bytes("RGB;16", (512, 64), values.tobytes()).save(tmp_path / "a.heic", quality=-1)
    pixels = read_image(tmp_path / "a.heic").pixels
    assert len(np.unique(pixels)) > 256
    np.testing.assert_allclose(pixels, values, atol=200)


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
    pillow_heif.register_heif_opener()
    path = tmp_path / name
    if name.startswith("16"):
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


@pytest.mark.parametrize("dtype", [np.float32, np.int16])
def test_samples_without_a_known_range_are_refused(tmp_path, dtype):
    tifffile.imwrite(tmp_path / "a.tif", np.ones((4, 4), dtype))
    with pytest.raises(ValueError, match="not unsigned integers"):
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
