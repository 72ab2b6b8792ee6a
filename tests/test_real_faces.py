"""Safe margins on real portraits. The benchmarks hold the exact figures."""

import os
from functools import cache

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV

from sk_halluc import Burst, cubic_spline, degrade, make_hallucinator
from sk_halluc.datasets import fetch_congress_faces
from sk_halluc.metrics import rms_error
from tests.synthetic import SCENES, scene

pytestmark = pytest.mark.skipif(not os.environ.get("SK_HALLUC_DATA"), reason="SK_HALLUC_DATA is not set")


@cache
def faces():
    data = fetch_congress_faces(download_if_missing=False)
    return data.images[data.split == "train"], data.images[data.split == "validation"][:12]


@cache
def trained(preset, n_faces):
    high = faces()[0][:n_faces]
    model = make_hallucinator(preset)
    if preset == "mixture":
        model.set_params(prior__n_components=64, prior__n_iter=3)
    return model.fit(degrade(high, 4), high)


def relative_error(model, X):
    return rms_error(faces()[1], model.predict(X)) / rms_error(faces()[1], cubic_spline(X, 4))


@pytest.mark.parametrize(
    ("preset", "n_faces", "n_frames", "limit"),
    [
        ("neighbors", 596, 1, 0.85),
        ("neighbors", 596, 4, 0.62),
        ("neighbors", 20, 1, 0.97),
        ("mixture", 100, 1, 0.92),
        ("mixture", 100, 4, 0.65),
        ("mixture", 20, 1, 0.97),
        ("paper", 596, 4, 0.75),
        ("hardie", 20, 4, 0.75),
        ("schultz", 20, 4, 0.75),
    ],
)
def test_each_prior_beats_the_spline(preset, n_faces, n_frames, limit):
    assert (
        relative_error(trained(preset, n_faces), degrade(faces()[1], 4, n_frames=n_frames, random_state=0))
        < limit
    )


@pytest.mark.parametrize("name", SCENES)
def test_scenes_are_no_worse_than_the_spline(name):
    high, low = scene(name), degrade(scene(name), 4)
    assert rms_error(high, trained("neighbors", 596).predict(low)) < 1.02 * rms_error(
        high, cubic_spline(low, 4)
    )


def test_frames_with_unknown_shifts_beat_the_spline():
    bursts = [Burst(burst.frames) for burst in degrade(faces()[1], 4, n_frames=4, random_state=0)]
    assert relative_error(trained("neighbors", 596), bursts) < 0.68


@pytest.mark.parametrize("n_frames", [1, 4])
@pytest.mark.parametrize(("preset", "n_faces"), [("neighbors", 596), ("mixture", 100)])
def test_std_is_calibrated(preset, n_faces, n_frames):
    X = degrade(faces()[1], 4, n_frames=n_frames, random_state=0)
    image, std = trained(preset, n_faces).predict(X, return_std=True)
    misses = abs(image - faces()[1]) / std
    assert 0.6 < np.mean(misses < 1) < 0.87
    assert 0.9 < np.mean(misses < 2) < 0.99


def test_the_manuals_search_tells_weights_and_sigmas_apart():
    y = faces()[0][:40]
    grid = {"features__derivative_weight": [0.1, 2], "map__sigma_gradient": [1, 5]}
    search = GridSearchCV(make_hallucinator("paper"), grid, cv=2, refit=False)
    search.fit(degrade(y, 4, n_frames=2, noise=4, random_state=0), y)
    scores = search.cv_results_["mean_test_score"].reshape(2, 2)
    assert np.ptp(scores, axis=0).min() > 0.3
    assert np.ptp(scores, axis=1).min() > 0.3
