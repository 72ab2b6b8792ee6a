from functools import cache

import numpy as np
import pytest
from skimage import data

from sk_halluc import degrade, load_face_model
from tests.synthetic import small_model, toy_faces


def read_only(array):
    array.setflags(write=False)
    return array


@pytest.fixture(scope="session")
def toy_train():
    return read_only(toy_faces(24))


@pytest.fixture(scope="session")
def toy_test():
    return read_only(toy_faces(4, seed=1))


@pytest.fixture(scope="session")
def fitted(toy_train):
    """Return a function that gives a shared fitted pipeline. Copy it before changing it."""

    @cache
    def fit(preset="neighbors", scale=4, search="per_pixel"):
        return small_model(preset, search).fit(degrade(toy_train, scale), toy_train)

    return fit


@pytest.fixture(params=["neighbors", "mixture", "paper", "hardie", "schultz"])
def preset(request):
    return request.param


@pytest.fixture(params=["neighbors", "mixture"])
def gaussian_preset(request):
    return request.param


@pytest.fixture(scope="session")
def aligned_face_model():
    return load_face_model(aligned=True)


@pytest.fixture(scope="session")
def astronaut():
    """Return scikit-image's public-domain portrait in grey, and its eyes."""
    return read_only(data.astronaut()[:280, 100:360] @ [0.299, 0.587, 0.114]), np.array(
        [[103.5, 101], [146.5, 103.5]]
    )
