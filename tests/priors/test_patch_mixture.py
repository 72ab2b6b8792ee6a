import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sk_halluc import PatchMixtureRegressor, degrade, sample_images
from tests.synthetic import tinted


def test_the_seed_decides_the_fit(toy_train):
    low = degrade(toy_train, 4)
    first, again, other = (
        PatchMixtureRegressor(8, rank=8, n_iter=2, random_state=seed).fit(low, toy_train).predict(low[:1])
        for seed in (3, 3, 4)
    )
    assert_array_equal(first, again)
    assert not np.array_equal(first, other)


def test_draws_follow_their_seed_and_keep_colour(fitted, toy_test):
    low = degrade(tinted(toy_test[:2]), 4)
    first, again, other = (sample_images(fitted("mixture"), low, 2, random_state=seed) for seed in (0, 0, 1))
    assert first.shape == (2, 2, 32, 24, 3)
    assert_array_equal(first, again)
    assert not np.array_equal(first, other)


def test_only_a_mixture_draws(fitted, toy_test):
    with pytest.raises(TypeError, match="PatchMixtureRegressor"):
        sample_images(fitted("neighbors"), degrade(toy_test, 4))
    with pytest.raises(ValueError, match=r"n_samples.*0"):
        sample_images(fitted("mixture"), degrade(toy_test, 4), 0)
