import numpy as np
import pytest
from scipy import ndimage
from skimage import data

from sk_halluc import degrade, detect_faces, enhance, make_hallucinator
from sk_halluc.datasets import load_sample_portraits, make_text_pages
from sk_halluc.footage import is_face_model, paste_back

SIZES = [(4, 8), (6, 6), (8, 4), (13, 3), (20, 2), (40, 2), (100, 2)]
TOO_CRISP = pytest.mark.xfail(reason="This portrait has more fine contrast than the network expects.")


@pytest.mark.parametrize(("apart", "scale"), SIZES)
def test_every_size_reproduces_the_input_and_beats_the_spline(scene, apart, scale):
    face = scene(apart, scale)
    result = enhance([face.frame()], box=face.box, scale=scale)
    x, y, width, height = result.box
    assert (
        np.sqrt(np.mean((face.shrunk(result.image) - face.frame()[y : y + height, x : x + width]) ** 2)) < 1.5
    )
    assert face.gain(result) < (0.95 if apart < 30 else 1)
    assert np.linalg.norm(result.eyes - face.eyes, axis=1).max() < 0.1 * apart
    assert result.looks_like_face


@pytest.mark.parametrize(("person", "apart", "scale"), [
    *((0, *size) for size in SIZES),
    pytest.param(1, *SIZES[0], marks=TOO_CRISP),
    *((1, *size) for size in SIZES[1:]),
])  # fmt: skip
def test_the_deviation_covers_the_error_at_every_size(scene, person, apart, scale):
    face = scene(apart, scale, person=person)
    result = enhance([face.frame()], box=face.box, scale=scale)
    assert (abs(result.image - face.truth(result)) <= 2 * result.std).mean() > 0.85


@pytest.mark.parametrize(("apart", "scale"), [(4, 8), (7, 5), (8, 4), (15.9, 3), (16, 2), (60, 2)])
def test_default_scale_puts_the_eyes_32_pixels_apart(apart, scale):
    frame = np.full((40, 90), 100, np.uint8)
    assert enhance([frame], eyes=[[10, 20], [10 + apart, 20]], box=(10, 15, 8, 8)).scale == scale


@pytest.mark.parametrize("roll", [-20, 20])
def test_eyes_are_found_under_roll(scene, roll):
    face = scene(6, 4, roll)
    result = enhance([face.frame()], box=face.box, scale=4)
    assert np.linalg.norm(result.eyes - face.eyes, axis=1).max() < 0.7
    assert face.gain(result) < 0.95


def test_blur_is_estimated_and_undone(scene):
    face = scene()
    result = enhance([face.frame(ndimage.gaussian_filter(face.sharp, 0.8 * 4))], box=face.box, scale=4)
    assert result.blur == pytest.approx(0.8, abs=0.21)
    assert face.gain(result) < 0.85


@pytest.mark.parametrize("person", [0, pytest.param(1, marks=TOO_CRISP)])
def test_noise_is_estimated(scene, person):
    face = scene(person=person)
    noisy = (
        (face.frame() + np.random.default_rng(0).normal(0, 6, face.frame().shape)).clip(0, 255).astype("u1")
    )
    result = enhance([noisy], box=face.box, scale=4)
    assert 3 < result.noise < 12
    assert face.gain(result) < 1


@pytest.mark.parametrize("crop", [0, 3])
def test_jpeg_damage_is_not_sharpened(scene, crop):
    face = scene(12, 3)
    x, y, width, height = face.box
    result = enhance([face.as_jpeg(40)[crop:, crop:]], box=(x - crop, y - crop, width, height), scale=3)
    truth = face.sharp[3 * y : 3 * (y + height), 3 * x : 3 * (x + width)]
    assert result.noise > 5
    assert result.blur < 0.4
    assert np.std(result.image - truth) < np.std(result.spline - truth)


def test_face_at_the_edge_of_the_frame(scene):
    face = scene()
    x, y, width, height = face.box
    result = enhance([face.frame()[y + 2 :, x + 2 :]], box=(-2, -2, width, height), scale=4)
    assert result.box == (0, 0, width - 2, height - 2)
    truth = face.sharp[4 * (y + 2) : 4 * (y + height), 4 * (x + 2) : 4 * (x + width)]
    assert np.std(result.image - truth) < np.std(result.spline - truth)


@pytest.mark.parametrize("unit", [np.float32(1 / 255), np.uint16(257)])
def test_intensity_scale_does_not_matter(scene, unit):
    face = scene()
    plain, scaled = (enhance([frame], box=face.box) for frame in (face.frame(), face.frame() * unit))
    assert np.std(scaled.image / unit - plain.image) < 0.5


def test_grey_in_rgb_gains_no_tint(scene):
    face = scene()
    result = enhance([np.dstack([face.frame()] * 3)], box=face.box)
    assert result.image.shape == result.std.shape
    assert np.ptp(result.image, axis=2).max() < 0.01


def test_masked_pixels_are_ignored_and_less_sure(scene):
    face = scene(16, 2)
    mask = np.zeros(face.frame().shape, bool)
    column, row = np.rint(face.eyes[0]).astype(int)
    mask[row - 3 : row + 3, column - 4 : column + 4] = True
    black, white = (
        enhance([np.where(mask, np.uint8(v), face.frame())], box=face.box, missing=mask, scale=2)
        for v in (0, 255)
    )
    np.testing.assert_allclose(black.image, white.image, atol=1e-3)
    x, y, width, height = black.box
    hole = np.kron(mask[y : y + height, x : x + width], np.ones((2, 2))) > 0
    assert black.std[hole].mean() > 2 * black.std[~hole].mean()


def test_alternatives_differ_and_fit_the_input(scene):
    face = scene()
    result = enhance([face.frame()], box=face.box, scale=4, n_alternatives=3)
    assert result.alternatives.std(0).mean() > 2
    for other in result.alternatives:
        assert np.std(face.shrunk(other - result.image)) < 1


def test_a_users_neighbour_model_serves_any_size_and_roll(scene):
    high = load_sample_portraits().images[:1]
    model = make_hallucinator().fit(degrade(high, 4), high)
    face = scene(6, 5, roll=12)
    result = enhance([face.frame()], box=face.box, scale=5, model=model, n_alternatives=1)
    assert result.face.shape == (128, 96)
    assert result.alternatives.shape == (1, *result.image.shape)
    assert face.gain(result) < 1.02


def test_a_text_model_needs_no_face():
    pages = make_text_pages(3, shape=(96, 192), random_state=0)
    model = make_hallucinator(search="global").fit(degrade(pages[:2], 2), pages[:2])
    result = enhance(degrade(pages[2:], 2), model=model)
    assert result.eyes is result.looks_like_face is None
    assert np.std(result.image - pages[2]) < 0.8 * np.std(result.spline - pages[2])
    with pytest.raises(ValueError, match="fitted for scale 2"):
        enhance(degrade(pages[2:], 2), model=model, scale=3)


def test_a_wall_does_not_look_like_a_face():
    assert not enhance([data.brick()[::4, ::4]], box=(40, 40, 24, 24)).looks_like_face


def test_a_masked_array_is_read_as_missing_pixels(scene):
    face = scene()
    frame, mask = face.frame(), np.zeros(face.frame().shape, bool)
    frame[18:22, 24:28], mask[18:22, 24:28] = 255, True
    told = enhance([frame], box=face.box, missing=mask).image
    for masked in [np.ma.array(frame, mask=mask)], np.ma.array(frame, mask=mask):
        np.testing.assert_array_equal(enhance(masked, box=face.box).image, told)
    assert abs(enhance([frame], box=face.box).image - told).max() > 50


def test_the_default_box_holds_the_whole_head(scene):
    face = scene(person=0)
    x, y, width, height = enhance([face.frame()]).box
    # The top of her hair, her chin and both ears, in eye distances from between the eyes.
    outline = face.eyes.mean(0) + 8 * np.array([[0, -1.9], [0, 1.7], [-1.2, 0.3], [1.2, 0.3]])
    assert np.all((outline > (x, y)) & (outline < (x + width, y + height)))


@pytest.mark.parametrize("blur", [0.0, 1.5, 4.0])
def test_a_wrong_guess_at_the_blur_does_not_ruin_the_picture(scene, blur):
    face = scene()
    result = enhance(
        [face.frame(ndimage.gaussian_filter(face.sharp, 0.5 * 4))], box=face.box, scale=4, blur=blur
    )
    assert result.blur == blur
    assert face.gain(result) < 1


def test_a_large_soft_face_is_sharpened(scene):
    face = scene(48, 1)
    result = enhance([face.frame(ndimage.gaussian_filter(face.sharp, 3))], box=face.box, scale=1)
    assert result.blur == pytest.approx(3, rel=0.35)
    assert face.gain(result) < 0.9


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_a_face_on_its_side_gives_the_same_result(scene, quarters):
    face = scene()
    upright = enhance([face.frame()], box=face.box, scale=4)
    inside = np.zeros(face.frame().shape, bool)
    inside[upright.box.pixels] = True
    (top, left), (bottom, right) = np.argwhere(np.rot90(inside, quarters))[[0, -1]]
    turned = enhance(
        [np.rot90(face.frame(), quarters)], box=(left, top, right - left + 1, bottom - top + 1), scale=4
    )
    assert np.std(np.rot90(turned.image, -quarters) - upright.image) < 0.5 * face.error(upright)
    assert np.corrcoef(turned.face.ravel(), upright.face.ravel())[0, 1] > 0.95


def test_a_model_records_whether_it_is_of_faces(scene):
    squares = load_sample_portraits().images[:, 24:120]
    pages = make_text_pages(2, shape=(96, 96), random_state=0)
    model = make_hallucinator("hardie").fit(degrade(squares, 4), squares)
    np.testing.assert_allclose(model["align"].points_[:2], [[31, 39], [63, 39]], atol=2.5)
    face = scene()
    assert enhance([face.frame()], box=face.box, model=model).face.shape == (96, 96)
    assert not is_face_model(model.fit(degrade(pages, 4), pages))
    assert is_face_model(model.set_params(align__points=[[30, 40], [60, 40]]).fit(degrade(pages, 4), pages))


def test_detection_finds_each_face_once(scene):
    face = scene(12, 2)
    frame = face.frame()
    (x, y, width, height), second = detect_faces(np.hstack([frame, frame]))
    assert np.all((face.eyes > (x, y)) & (face.eyes < (x + width, y + height)))
    assert abs(second.x - x - frame.shape[1]) <= 2
    with pytest.raises(ValueError, match="2 faces were found"):
        enhance([np.hstack([frame, frame])])
    with pytest.raises(ValueError, match=r"No face.*box="):
        enhance([np.full((30, 30), 9, np.uint8)])


def test_pasting_leaves_no_seam(scene):
    face = scene()
    result = enhance([face.frame()], box=face.box, scale=4)
    pasted = paste_back(face.frame(), [result])
    x, y, width, height = (4 * value for value in result.box)
    inside = pasted[y : y + height, x : x + width]
    assert abs(inside - result.spline)[[0, -1]].mean() < 0.5
    np.testing.assert_allclose(inside[10:-10, 10:-10], result.image[10:-10, 10:-10], atol=0.01)


FRAME = np.zeros((40, 50), np.uint8)


@pytest.mark.parametrize(
    ("frames", "options", "message"),
    [
        ([], {}, "from 1 to 200 images, got 0"),
        ([FRAME] * 201, {}, "got 201"),
        ([FRAME, FRAME[1:]], {}, "Frame 1 is"),
        ([np.zeros((40, 50, 4))], {}, "no alpha"),
        ([FRAME], {"box": (60, 0, 10, 10)}, "50 wide and 40 high"),
        ([FRAME], {"box": (1, 2, 3)}, "box"),
        ([FRAME], {"eyes": [[30, 20], [20, 20]]}, "swapped"),
        ([FRAME], {"eyes": [[30, 20], [30, 20]]}, "Degenerate"),
        ([FRAME], {"scale": 2.5}, "whole number"),
        ([FRAME], {"missing": np.zeros((4, 4), bool)}, "missing must be"),
        ([np.full((40, 50), np.inf)], {"box": (5, 5, 20, 20)}, "infinite"),
        ([np.broadcast_to(np.uint8(0), (5000, 5000))], {"box": (0, 0, 5000, 5000)}, "over the limit"),
    ],
)
def test_bad_input_is_named(frames, options, message):
    with pytest.raises(ValueError, match=message):
        enhance(frames, **options)
