import numpy as np
import pytest
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from sk_halluc import degrade, metrics
from tests.synthetic import texture, tinted

MEASURES = [metrics.rms_error, metrics.psnr, metrics.ssim]


@pytest.mark.parametrize("white", [1, 255, 65535])
@pytest.mark.parametrize("color", [False, True])
def test_psnr_and_ssim_match_scikit_image(color, white):
    true = (tinted(texture((23, 17))) if color else texture((23, 17))) * white / 255
    noisy = true + np.random.default_rng(0).normal(0, 0.05 * white, true.shape)
    expected = structural_similarity(
        true,
        noisy,
        data_range=white,
        gaussian_weights=True,
        use_sample_covariance=False,
        channel_axis=2 if color else None,
    )
    assert metrics.ssim([true], [noisy]) == pytest.approx(expected)
    assert metrics.psnr([true], [noisy]) == pytest.approx(
        peak_signal_noise_ratio(true, noisy, data_range=white)
    )


def test_errors_are_averaged_over_images_of_any_size_without_wrapping():
    true = [np.full((2, 2), 100, np.uint8), np.full((5, 3), 100, np.uint8)]
    found = [true[0] + 2, true[1] - 30]
    assert metrics.rms_error(true, found) == 16
    assert metrics.rms_error(true, found, sample_weight=[3, 1]) == 9


def test_perfect_images_score_finitely(toy_test):
    assert [measure(toy_test, toy_test) for measure in MEASURES] == pytest.approx([0, 120, 1])


@pytest.mark.parametrize("measure", MEASURES)
def test_mismatches_are_refused(measure, toy_test):
    with pytest.raises(ValueError, match="4 and 3"):
        measure(toy_test, toy_test[:3])
    with pytest.raises(ValueError, match=r"\(32, 24\) and \(16, 24\)"):
        measure(toy_test, toy_test[:, :16])
    with pytest.raises(ValueError, match="intensity scales"):
        measure(toy_test, toy_test / 255)
    with pytest.raises(ValueError, match="NaN"):
        measure(toy_test, toy_test * np.nan)


def test_ssim_needs_a_whole_window():
    with pytest.raises(ValueError, match=r"11×11.*\(8, 8\)"):
        metrics.ssim(np.ones((1, 8, 8)), np.ones((1, 8, 8)))


def test_scorers_and_score_are_greater_for_better(fitted, toy_test):
    model, low = fitted("hardie"), degrade(toy_test, 4)
    found = model.predict(low)
    assert metrics.rms_scorer(model, low, toy_test) == -metrics.rms_error(toy_test, found)
    assert metrics.ssim_scorer(model, low, toy_test) == metrics.ssim(toy_test, found)
    assert (
        metrics.psnr_scorer(model, low, toy_test)
        == model.score(low, toy_test)
        == metrics.psnr(toy_test, found)
    )
    assert model.score(low, toy_test, sample_weight=[1, 0, 0, 0]) == metrics.psnr(toy_test[:1], found[:1])
