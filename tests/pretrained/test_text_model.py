from importlib import resources

import numpy as np
import pytest
from PIL import Image
from skimage import data

from sk_halluc import degrade, enhance, load_model, load_text_model, save_model
from sk_halluc.footage import paste_back
from tests import signs


@pytest.fixture(scope="module")
def model():
    return load_text_model()


def over_spline(result, truth):
    return np.sqrt(np.mean((result.image - truth) ** 2) / np.mean((result.spline - truth) ** 2))


def enhanced(model, truth, scale=4, **camera):
    low = degrade([truth], scale, random_state=0, **camera)[0]
    return enhance(getattr(low, "frames", [low]), model=model, scale=scale)


@pytest.mark.parametrize(
    ("ink", "paper"),
    [(0, 255), (240, 20), (110, 150), ((250, 220, 0), (0, 60, 160)), ((200, 0, 0), (255,) * 3)],
)
def test_unseen_font_in_any_colours(model, ink, paper):
    truth = signs.lettering(ink=ink, paper=paper)
    result = enhanced(model, truth)
    assert over_spline(result, truth) < 0.75
    assert np.mean(abs(result.image - truth) <= 2 * result.std) > 0.9


def test_negative_gives_the_negative(model):
    low = np.asarray(degrade([signs.lettering()], 4)).round().astype(np.uint8)
    np.testing.assert_allclose(255 - model.predict(255 - low), model.predict(low), atol=0.2)


@pytest.mark.parametrize("scale", [2, 3, 8])
def test_any_magnification(model, scale):
    truth = signs.lettering(size=8 * scale, shape=(16 * scale, 80 * scale))
    assert over_spline(enhanced(model, truth, scale), truth) < 0.8


def test_result_reproduces_a_clean_frame(model):
    assert enhanced(model, signs.lettering()).residuals[0] < 1


@pytest.mark.parametrize("picture", [data.coffee, data.brick, data.moon])
def test_scenes_are_no_worse_than_the_spline(model, picture):
    truth = picture()[100:260, 200:360]
    assert over_spline(enhanced(model, truth), truth) < 1


def test_no_strokes_are_drawn_in_noise(model):
    result = enhanced(model, np.full((128, 128), 120, np.uint8), noise=6, jpeg=70)
    assert np.ptp(result.image) < np.ptp(result.spline) / 2


def test_tiny_characters_are_marked_and_large_ones_are_not(model):
    shares = []
    for size in (14, 44):
        truth = signs.lettering("B8 S5 0O", size, (64, 224))
        result = enhanced(model, truth)
        shares.append(result.unsure[truth < 128].mean())
        assert not result.unsure[:4].any()
    assert shares[0] > 0.9
    assert shares[1] < 0.05


@pytest.mark.parametrize(("growth", "turn"), [(0, 1), (0.7, 0.5)])
def test_frames_of_a_plate_in_perspective_beat_one(model, growth, turn):
    corners, rng = signs.path(growth, turn), np.random.default_rng(0)
    frames = [(signs.view(c) + rng.normal(0, 3, (48, 112))).round().astype(np.uint8) for c in corners]
    truth = signs.sharp_view(corners[0])[64:120, 112:304]
    one, several = (enhance(some, box=(28, 16, 48, 14), model=model) for some in (frames[:1], frames))
    assert len(several.frames_used) == len(frames)
    assert over_spline(several, truth) < 0.9 * over_spline(one, truth)


@pytest.mark.parametrize("order", [[0, 1, 2, 3], [0, 3, 2, 1], [0, 1, 3, 2]])
def test_corners_straighten_without_mirroring(model, order):
    corners = np.array([[20, 8], [84, 18], [82, 34], [17, 31.0]])
    result = enhance([signs.view(corners)], corners=corners[order], model=model)
    assert result.image.shape == result.std.shape == result.spline.shape == (93, 260)
    truth = np.asarray(Image.fromarray(signs.plate()).resize((260, 93)))
    assert np.corrcoef(result.image[6:-6, 6:-6].ravel(), truth[6:-6, 6:-6].ravel())[0, 1] > 0.95
    with pytest.raises(ValueError, match="straightened"):
        paste_back(signs.view(corners), [result])


@pytest.mark.parametrize(
    ("corners", "message"),
    [
        ([[0, 0], [10, 0], [20, 0], [30, 0]], "convex"),
        ([[0, 0], [30, 0], [8, 8], [0, 30]], "convex"),
        ([[5, 5], [5, 5], [20, 20], [5, 20]], "convex"),
        ([[0, 0], [300, 0], [300, 9], [0, 9]], "in the frame"),
        ([[0, 0], [9, 0], [9, 9]], "corners"),
    ],
)
def test_bad_corners_are_refused(model, corners, message):
    with pytest.raises(ValueError, match=message):
        enhance([np.zeros((40, 40), np.uint8)], corners=corners, model=model)


def test_saved_copy_predicts_the_same(model, tmp_path):
    low = np.asarray(degrade([signs.lettering()], 4))
    save_model(model, tmp_path / "text.npz")
    np.testing.assert_array_equal(load_model(tmp_path / "text.npz").predict(low), model.predict(low))


def test_all_built_in_weights_are_under_20_megabytes():
    with resources.as_file(resources.files("sk_halluc")) as folder:
        assert sum(path.stat().st_size for path in folder.rglob("*.npz")) < 20e6
