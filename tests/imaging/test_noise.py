import numpy as np
import pytest

from sk_halluc.imaging.noise import estimate_noise
from tests.synthetic import texture


def noisy(sigma):
    return np.rint(texture((1, 48, 48), sigma=6) + np.random.default_rng(1).normal(0, sigma, (1, 48, 48)))


@pytest.mark.parametrize("sigma", [4, 8, 15])
def test_white_noise_is_measured(sigma):
    # It errs low on purpose, so as not to take detail for noise.
    assert 0.5 < estimate_noise(noisy(sigma), np.ones((1, 48, 48), bool)) / sigma < 1.3


def test_edges_are_not_noise(toy_test):
    assert estimate_noise(toy_test.astype(float), np.ones(toy_test.shape, bool)) < 1


def test_unknown_pixels_do_not_count():
    frames, known = noisy(8), np.ones((1, 48, 48), bool)
    frames[:, :24], known[:, :24] = 0, False
    assert estimate_noise(frames, known) == pytest.approx(8, rel=0.4)


def test_too_few_pixels_give_no_noise():
    assert estimate_noise(noisy(8)[:, :2, :2], np.ones((1, 2, 2), bool)) == 0
    assert estimate_noise(noisy(8), np.indices((1, 48, 48)).sum(0) % 2 == 0) == 0
