import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from sklearn.datasets import load_digits

from sk_halluc import Burst, CameraCalibration, cubic_spline, degrade, make_hallucinator
from tests.synthetic import block_average, rms, texture, tinted, toy_faces

SHARP = np.array([texture((96, 80), seed, sigma=1.5) for seed in range(6)])


def blurred(images, sigma):
    return ndimage.gaussian_filter(images.astype(float), (0, sigma, sigma))


def noisy(images, noise):
    return images + np.random.default_rng(0).normal(0, noise, images.shape)


def sharpened(images):
    return 2 * images - blurred(images, 1)


@pytest.mark.parametrize(
    ("X", "expected"),
    [
        (block_average(blurred(SHARP, 2.4), 4), {"blur_": 0.6, "fill_factor_": 1, "noise_": 0}),
        (noisy(block_average(SHARP, 4), 5), {"blur_": 0, "offset_": (0, 0), "noise_": 5}),
        (SHARP[:, ::4, 3::4], {"blur_": 0, "offset_": (0.375, -0.375), "noise_": 0}),
        (SHARP.reshape(6, 12, 8, 10, 8)[:, :, 2:6, :, 2:6].mean((2, 4)), {"blur_": 0, "fill_factor_": 0.5}),
        (sharpened(block_average(SHARP, 4)), {"blur_": 0, "sharpening_": 1}),
    ],
    ids=["blur", "noise", "offset", "fill factor", "sharpening"],
)
def test_a_camera_is_learned(X, expected):
    camera = CameraCalibration().fit(X, SHARP)
    assert not camera.is_ideal
    for name, value in expected.items():
        assert getattr(camera, name) == pytest.approx(value, rel=0.05, abs=0.02)


@pytest.mark.parametrize("scale", [1, 2, 4])
def test_ideal_pairs_change_nothing(toy_train, scale):
    for y in (toy_train, tinted(toy_train).astype(np.uint8), toy_train / 255):
        camera, burst = CameraCalibration().fit(degrade(y, scale), y), Burst(degrade(y[:1], scale))
        assert camera.is_ideal
        assert camera.transform([burst])[0].burst is burst


def test_a_parameter_beats_the_burst_and_the_burst_beats_what_was_learned():
    X = noisy(blurred(SHARP, 2)[:, ::4, ::4], 3)
    camera, stated = CameraCalibration().fit(X, SHARP), Burst(X[:1], blur=0, fill_factor=1, noise=1)
    plain, own = (sample.burst for sample in camera.transform([X[0], stated]))
    assert (plain.blur, plain.noise, tuple(plain.offset)) == (camera.blur_, camera.noise_, camera.offset_)
    assert (own.blur, own.fill_factor, own.noise, own.offset) == (0, 1, 1, None)
    forced = camera.set_params(noise=7, blur=1.5).transform([stated])[0].burst
    assert (forced.noise, forced.blur) == (7, 1.5)


def test_a_much_noisier_input_gets_its_own_noise():
    camera = CameraCalibration().fit(noisy(block_average(SHARP, 4), 1), SHARP)
    frame = noisy(texture((48, 48), sigma=8), 12)
    assert camera.transform([frame])[0].burst.noise == pytest.approx(12, rel=0.25)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda X: X * 0,
        lambda X: np.roll(X, 1, 0),
        lambda X: X[[1, 0, *range(2, len(X))]],
        lambda X: 255 - X,
    ],
    ids=["blank", "shuffled", "two swapped", "negative"],
)
def test_pairs_that_do_not_belong_together_are_refused(spoil, toy_train):
    with pytest.raises(ValueError, match=r"do not belong together: X\[\d+\]"):
        make_hallucinator().fit(spoil(degrade(toy_train, 4)), toy_train)


def test_frames_upside_down_are_refused():
    with pytest.raises(ValueError, match="do not belong together"):
        CameraCalibration().fit(degrade(SHARP, 4)[:, ::-1], SHARP)


def test_darker_frames_are_refused(toy_train):
    with pytest.raises(ValueError, match="intensity scales"):
        CameraCalibration().fit(degrade(toy_train, 4) * 0.6, toy_train)


@pytest.mark.parametrize("camera", [{"noise": 40}, {"blur": 2.5}, {"blur": 1, "noise": 15}], ids=str)
def test_a_poor_camera_is_not_refused(camera, toy_train):
    found = CameraCalibration().fit(degrade(toy_train, 4, random_state=0, **camera), toy_train)
    assert found.noise_ == pytest.approx(camera.get("noise", 0), rel=0.15)


@pytest.mark.parametrize(
    "camera",
    [
        lambda y: block_average(blurred(y, 2), 2),
        lambda y: y[:, ::2, ::2] * 1.0,
        lambda y: sharpened(block_average(y, 2)),
    ],
    ids=["blurred", "decimated", "sharpened"],
)
def test_real_pairs_beat_the_ideal_camera_and_are_calibrated(camera):
    y, test = np.split(toy_faces(28, (48, 40)), [24])
    images, std = make_hallucinator().fit(camera(y), y).predict(camera(test), return_std=True)
    assert rms(images, test) < 0.8 * rms(cubic_spline(camera(test), 2), test)
    assert rms(images, test) < 0.8 * rms(
        make_hallucinator().fit(degrade(y, 2), y).predict(camera(test)), test
    )
    assert np.mean(abs(images - test) <= 2 * std) > 0.9


def test_digits_give_one_model_and_one_score_on_any_scale():
    def results(y):
        model = make_hallucinator().fit(degrade(y[:100], 2), y[:100])
        return model.predict(degrade(y[-5:], 2)), model.score(degrade(y[-5:], 2), y[-5:])

    (images, score), (unit_images, unit_score) = map(
        results, (load_digits().images, load_digits().images / 16)
    )
    assert_allclose(images / 16, unit_images, atol=1e-4)
    assert score == pytest.approx(unit_score, abs=0.01)


def test_a_dark_input_shares_the_training_scale(toy_train):
    y = toy_train * 1.001
    camera, dark = CameraCalibration().fit(degrade(y, 4), y), degrade(y[:1], 4) / 4
    inputs = [dark[0], Burst(dark, white=64), dark[0] / 64]
    assert_array_equal([sample.burst.white for sample in camera.transform(inputs)], [255, 64, 1])
