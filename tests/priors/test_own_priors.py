"""A researcher's own prior: a scikit-learn regressor, or a subclass of Prior."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import BayesianRidge, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from sk_halluc import (
    PatchRegressor,
    Prediction,
    Prior,
    cubic_spline,
    degrade,
    make_hallucinator,
    sample_images,
)
from tests.synthetic import block_average, rms, tinted, toy_faces, with_hole


def with_regressor(*args, **params):
    return make_hallucinator().set_params(prior=PatchRegressor(*args, **params))


@pytest.mark.parametrize("estimator", [None, make_pipeline(PCA(60), Ridge()), BayesianRidge()], ids=str)
def test_any_regressor_beats_the_spline_and_agrees_with_the_frames(estimator, toy_train):
    test = toy_faces(12, seed=1)
    model, low = with_regressor(estimator).fit(degrade(toy_train, 2), toy_train), degrade(test, 2)
    images, std = pickle.loads(pickle.dumps(model)).predict(low, return_std=True)
    assert rms(images, test) < 0.95 * rms(cubic_spline(low, 2), test)
    assert rms(block_average(images, 2), low) < 1
    assert 0.9 < np.mean(abs(images - test) <= 2 * std) < 0.99


def test_a_regressor_of_no_detail_gives_the_spline(toy_train):
    low, nothing = degrade(toy_train, 4), DummyRegressor(strategy="constant", constant=np.zeros(16))
    assert_allclose(PatchRegressor(nothing).fit(low, toy_train).predict(low), cubic_spline(low, 4), atol=1e-3)


def test_a_regressor_serves_bursts_colour_holes_and_other_sizes(toy_train, toy_test):
    model, low = with_regressor().fit(degrade(toy_train, 4), toy_train), degrade(toy_test, 4)
    burst = degrade(toy_test[:1], 4, n_frames=6, random_state=0)[0]
    one, six, colour, holed, part = model.predict(
        [low[0], burst, tinted(low[0]), with_hole(low[0], np.s_[:1, :1]), low[0, :5, :4]]
    )
    assert rms(six, toy_test[0]) < 0.9 * rms(one, toy_test[0])
    assert rms(colour, tinted(toy_test[0])) < rms(one, toy_test[0])
    assert rms(holed, toy_test[0]) < rms(cubic_spline([with_hole(low[0], np.s_[:1, :1])], 4), toy_test[0])
    assert part.shape == (20, 16)


def test_a_grid_reaches_into_the_regressor(toy_train):
    search = GridSearchCV(with_regressor(Ridge()), {"prior__estimator__alpha": [1e12, 100]}, cv=2)
    assert search.fit(degrade(toy_train, 4), toy_train).best_params_ == {"prior__estimator__alpha": 100}


class Fixed(Prior):
    def __init__(self, image=None):
        self.image = image

    def predict_sample(self, sample):
        return Prediction(self.image, std=np.full(sample.grid.shape, 3.0))

    def draw(self, X, random_state):
        noise = random_state.normal(0, 9, self.image.shape)
        return [sample.with_prediction(Prediction(self.image + noise)) for sample in self.transform(X)]


def with_prior(prior, y):
    return make_hallucinator().set_params(features="passthrough", prior=prior).fit(degrade(y, 4), y)


def test_a_subclass_is_followed_as_far_as_the_frames_allow(toy_test):
    model, low = with_prior(Fixed(toy_test[0] + 30.0), toy_test), block_average(toy_test[:1], 4)
    image, std = model.predict(low, return_std=True)
    assert_allclose(image, toy_test[:1], atol=0.1)
    assert_allclose(std, 3, rtol=0.1)
    assert sample_images(model, low, 2, random_state=0).shape == (1, 2, 32, 24)


@pytest.mark.parametrize(
    ("image", "message"), [(np.ones((8, 6)), "shape"), (np.full((32, 24), np.nan), "finite")]
)
def test_a_wrong_prediction_is_refused(image, message, toy_test):
    with pytest.raises(ValueError, match=message):
        with_prior(Fixed(image), toy_test).predict(degrade(toy_test, 4))


def test_a_step_that_returns_plain_images_is_refused(toy_test):
    with pytest.raises(TypeError, match=r"plain images.*Prior"):
        with_prior(FunctionTransformer(lambda X: cubic_spline(X, 4)), toy_test)
