"""A model of one font, on pages and pictures unlike its training set."""

from functools import cache

import numpy as np
import pytest

from sk_halluc import cubic_spline, degrade
from sk_halluc.datasets import make_text_pages
from tests.synthetic import rms, scene, small_model

PAGES = make_text_pages(3, shape=(128, 192), font_size=24, random_state=0)
LOWER_HALF = np.arange(128)[:, None] >= 64


@cache
def font_model(preset):
    return small_model(preset, "global").fit(degrade(PAGES[:2], 4), PAGES[:2])


def error(preset, image):
    high = np.rint(image).astype(np.uint8)
    low = degrade(high, 4)
    return rms(font_model(preset).predict(low), high) / rms(cubic_spline(low, 4), high)


@pytest.mark.parametrize(
    "change",
    [
        lambda page: 255 - page,
        lambda page: 110 + 0.3 * page,
        lambda page: 140 - 0.15 * page,
        lambda page: np.where(LOWER_HALF, 255 - page, page),
    ],
    ids=["negative", "faded", "faint negative", "both polarities"],
)
def test_any_polarity_and_contrast_keeps_most_of_the_gain(gaussian_preset, change):
    assert 1 - error(gaussian_preset, change(PAGES[2:])) > 0.75 * (1 - error(gaussian_preset, PAGES[2:]))


@pytest.mark.parametrize("name", ["camera", "coins", "gravel"])
def test_no_letters_are_drawn_on_a_photograph(gaussian_preset, name):
    assert error(gaussian_preset, scene(name)) < 1.02
