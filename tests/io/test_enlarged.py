import io

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageFont
from skimage import data

from sk_halluc.io.enlarged import find_enlargement

PHOTO = Image.fromarray(data.astronaut())
SMALL = PHOTO.crop((96, 0, 352, 288)).reduce(8)
METHODS = [Image.NEAREST, Image.BILINEAR, Image.BICUBIC, Image.LANCZOS]


def enlarged(image, factor, method=Image.BICUBIC):
    return image.resize((round(image.width * factor), round(image.height * factor)), method)


def as_jpeg(image, quality):
    image.save(file := io.BytesIO(), "JPEG", quality=quality)
    return Image.open(file)


def error(found, pixels, corner, original=SMALL):
    """The RMS error of what is recovered, if the original's corner lies at `corner` in the file."""
    place = (found.origin - corner) / found.factor
    np.testing.assert_allclose(place, place.round(), atol=0.2)
    left, top = place.round().astype(int)
    expected = np.asarray(original, float)[top : top + found.shape[0], left : left + found.shape[1]]
    return np.sqrt(np.mean((found.recover(np.asarray(pixels)) - expected) ** 2))


def page(size, mode="L"):
    image = Image.new("L", (12 * size, 7 * size), 255)
    draw = ImageDraw.Draw(image)
    draw.fontmode = mode
    text = "Fill the hill with light\nHH 1111 IIII EEEE\nQuick brown foxes jump\nKX51 PNE 0808"
    draw.text((size, size), text, 0, ImageFont.load_default(size))
    return image


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("factor", "cut"), [(1.5, 0), (2, 1), (2.5, 0), (3.25, 5), (4, 0), (8, 3), (13.75, 0)]
)
def test_original_pixels_come_back(method, factor, cut):
    pixels = np.asarray(enlarged(SMALL, factor, method))[cut:, 2 * cut :]
    found = find_enlargement(pixels)
    np.testing.assert_allclose(found.factor, factor, rtol=0.01)
    # At ×2, bilinear is exactly bicubic of a slightly softer picture.
    limit = 1e-9 if method == Image.NEAREST else 6 if (method, factor) == (Image.BILINEAR, 2) else 1.5
    assert error(found, pixels, (-2 * cut, -cut)) < limit
    assert cut or (found.shape, found.factor.tolist()) == ((36, 32), [factor, factor])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("factor", [4, 5.5])
def test_within_borders_and_saved_as_jpeg(method, factor):
    screen = Image.new("RGB", (320, 240), (250, 250, 250))
    screen.paste(enlarged(SMALL, factor, method), (61, 18))
    pixels = np.asarray(as_jpeg(screen, 90))
    found = find_enlargement(pixels)
    assert found.shape == (36, 32)
    assert error(found, pixels, (61, 18)) < 4


@pytest.mark.parametrize("method", METHODS)
def test_text_keeps_its_margins_and_its_clipped_edges(method):
    original = page(9)
    pixels = np.asarray(enlarged(original, 3, method))
    found = find_enlargement(pixels)
    assert found.shape == original.size[::-1]
    assert error(found, pixels, (0, 0), original) < 2.5


def test_16_bits_stay_16_bits():
    small = np.asarray(SMALL.convert("L"), np.float32) * 200 + 5000
    pixels = np.rint(enlarged(Image.fromarray(small), 3)).astype(np.uint16)
    found = find_enlargement(pixels)
    assert found.recover(pixels).dtype == np.uint16
    assert error(found, pixels, (0, 0), small) < 100


def test_a_box_tells_an_enlarged_face_from_sharp_surroundings():
    screen = PHOTO.copy()
    screen.paste(enlarged(SMALL, 4), (301, 250))
    assert find_enlargement(np.asarray(screen)) is None
    found = find_enlargement(np.asarray(screen), (330, 280, 70, 70))
    np.testing.assert_allclose(found.box_to_true((330, 280, 70, 70))[2:], 17.5, rtol=0.01)


@pytest.mark.parametrize("factor", [1.5, 3.2])
def test_a_sharp_face_on_an_enlarged_ground_keeps_its_pixels(factor):
    screen = enlarged(PHOTO.reduce(4), factor)
    screen.paste(SMALL, (70, 80))
    assert find_enlargement(np.asarray(screen)) is None
    assert find_enlargement(np.asarray(screen), (78, 88, 16, 16)) is None
    assert find_enlargement(np.asarray(screen), (10, 10, 40, 40)).factor[0] == pytest.approx(factor, rel=0.01)


def test_coordinates_and_masks():
    pixels = np.pad(enlarged(SMALL, 4, Image.NEAREST), ((10, 10), (7, 7), (0, 0)))
    found = find_enlargement(pixels)
    np.testing.assert_allclose(found.to_file([[0, 0], [2, 1]]), [[8.5, 11.5], [16.5, 15.5]], atol=0.01)
    np.testing.assert_allclose(found.to_true([16.5, 15.5]), [2, 1], atol=0.01)
    np.testing.assert_allclose(found.box_to_true((15, 14, 8, 12)), [2, 1, 2, 3], atol=0.01)
    np.testing.assert_allclose(found.box_to_file((2, 1, 2, 3)), [15, 14, 8, 12], atol=0.01)
    mask = np.zeros(pixels.shape[:2], bool)
    mask[14, 18:20] = True
    assert np.argwhere(found.recover_mask(mask)).tolist() == [[1, 2], [1, 3]]


X, Y = np.meshgrid(np.arange(160), np.arange(120))
FACE = PHOTO.crop((96, 0, 352, 256))
NOT_ENLARGED = {
    "photo": lambda: FACE,
    "tiny": lambda: SMALL,
    "one pixel": lambda: SMALL.resize((1, 1)),
    "soft": lambda: FACE.filter(ImageFilter.GaussianBlur(3)),
    **{f"JPEG {quality}": lambda quality=quality: as_jpeg(FACE, quality) for quality in (1, 5, 20, 60)},
    **{
        f"soft JPEG {q}": lambda q=q: as_jpeg(FACE.filter(ImageFilter.GaussianBlur(4)), q)
        for q in (5, 20, 60)
    },
    **{f"text {size} {mode}": lambda a=(size, mode): page(*a) for size in (8, 14, 40) for mode in "L1"},
    "flat": lambda: np.full(X.shape, 77),
    "ramp": lambda: (X + Y) // 4,
    "checks": lambda: 200 * ((X // 8 + Y // 8) % 2),
    "mesh": lambda: 128 + 50 * np.sin(X * 0.7) + 50 * np.sin(Y * 0.7),
    "noise": lambda: np.random.default_rng(0).integers(0, 256, X.shape),
}


@pytest.mark.parametrize("name", NOT_ENLARGED)
def test_other_pictures_are_left_alone(name):
    pixels = np.asarray(NOT_ENLARGED[name]()).astype(np.uint8)
    height, width = pixels.shape[:2]
    assert find_enlargement(pixels) is None
    assert find_enlargement(pixels, (width // 3, height // 3, width // 3, height // 3)) is None
