import subprocess
import sys

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

from sk_halluc import (
    Burst,
    MAPSuperResolver,
    NetworkRegressor,
    cubic_spline,
    degrade,
    load_model,
    load_text_model,
    make_hallucinator,
    save_model,
)
from sk_halluc.network import Layers
from sk_halluc.priors.network._architecture import forward, initial_weights, network_inputs
from sk_halluc.priors.network._evidence import gather_evidence
from tests.signs import lettering
from tests.synthetic import rms, texture, tinted, toy_faces

FACES = toy_faces(24, (32, 24))
POSE = np.array([3 + 4j, 7 + 5j, 4 + 8.5j])


def tiny(**params):
    pytest.importorskip("torch")
    prior = NetworkRegressor(n_channels=8, n_blocks=1, max_steps=2).set_params(**params)
    return Pipeline([("prior", prior), ("map", MAPSuperResolver(sigma_gradient=1))])


def evidence_of(frames, shifts, pose=POSE):
    return gather_evidence(Burst(frames, shifts=shifts), pose)


@pytest.fixture(scope="module")
def burst():
    return degrade([tinted(texture((48, 40)))], 4, n_frames=3, random_state=0)[0]


def test_numpy_and_pytorch_run_the_same_network(burst):
    torch, rng = pytest.importorskip("torch"), np.random.default_rng(0)
    weights = {
        n: w + rng.normal(0, 0.05, w.shape).astype("f4") for n, w in initial_weights(8, 1, rng).items()
    }
    inputs = network_inputs(
        [evidence_of(burst.frames, burst.shifts), evidence_of(burst.frames[:1], None, None)]
    )
    ours = forward(Layers(weights), inputs, 8, 1)
    tensors = [{name: torch.from_numpy(x) for name, x in arrays.items()} for arrays in (weights, inputs)]
    theirs = forward(Layers(tensors[0]), tensors[1], 8, 1)
    assert ours.detail.std() > 0.05
    for name in ("detail", "camera"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-4)
    assert_allclose(ours.log_std[-1], theirs.log_std[-1], atol=1e-4)


def test_turned_evidence_is_that_of_turned_frames(burst):
    turned = evidence_of(burst.frames, burst.shifts).turned(1)
    # np.rot90 takes (x, y) to (y, width - 1 - x).
    pose = POSE.imag + 1j * (9 - POSE.real)
    direct = evidence_of(np.rot90(burst.frames, 1, (1, 2)), burst.shifts[:, ::-1] * (1, -1), pose)
    assert_allclose(turned.pose, direct.pose)
    assert_allclose(turned.density, direct.density, atol=1e-4)
    assert rms(turned.fusions, direct.fusions) < 0.05 * direct.fusions.std()


def test_a_mirrored_face_keeps_its_left_eye_first(burst):
    assert_allclose(evidence_of(burst.frames[:1], None).mirrored().pose, [2 + 5j, 6 + 4j, 5 + 8.5j])


@pytest.mark.parametrize("scale", [2, 4])
def test_it_learns_a_camera_from_pairs(scale):
    def camera(faces):
        return degrade(np.roll(faces, 1, 2), scale)

    model = tiny(max_steps=60, learning_rate=3, mirror=False).fit(camera(FACES[4:]), FACES[4:])
    low = camera(FACES[:4])
    assert rms(model.predict(low), FACES[:4]) < 0.85 * rms(cubic_spline(low, scale), FACES[:4])


@pytest.mark.parametrize("cameras", ["pairs", "simulated"])
def test_a_seed_and_a_budget_of_steps_fix_the_model(cameras, tmp_path):
    X = degrade(FACES, 4)
    model = tiny(cameras=cameras).fit(X, FACES)
    save_model(model, tmp_path / "model.npz", include_images=True)
    joblib.dump(model, tmp_path / "model.joblib")
    expected = model.predict(X[:2])
    for twin in (
        clone(model).fit(X, FACES),
        load_model(tmp_path / "model.npz"),
        joblib.load(tmp_path / "model.joblib"),
    ):
        assert_array_equal(twin.predict(X[:2]), expected)
    assert model["prior"].n_steps_ == 2
    assert (clone(model).set_params(prior__random_state=1).fit(X, FACES).predict(X[:2]) != expected).any()


def test_a_search_prefers_the_trained_network():
    search = GridSearchCV(
        tiny(learning_rate=3),
        {"prior__max_steps": [1, 30]},
        cv=[(np.arange(4, 24), np.arange(4))],
        refit=False,
    )
    assert search.fit(degrade(FACES, 4), FACES).best_params_ == {"prior__max_steps": 30}


def test_a_global_network_takes_any_size():
    pages = [texture((32, 48)), texture((40, 40), seed=1)]
    model = tiny(search="global").fit(degrade(pages, 2), pages)
    images, std = model.predict([np.zeros((5, 131)) + 9, tinted(texture((7, 3)))], return_std=True)
    assert [image.shape for image in images] == [s.shape for s in std] == [(10, 262), (14, 6, 3)]


def test_training_can_start_from_the_text_model():
    pytest.importorskip("torch")
    pages = [texture((32, 48))]
    model = make_hallucinator("network", search="global")
    model.set_params(prior__init="text", prior__max_steps=1, prior__learning_rate=1e-6)
    low = degrade([lettering()], 4)
    assert rms(model.fit(degrade(pages, 4), pages).predict(low), load_text_model().predict(low)) < 0.5


def test_without_pytorch_fit_names_the_extra():
    code = """
import sys, numpy as np
from sk_halluc import NetworkRegressor
sys.modules["torch"] = None
NetworkRegressor().fit(np.zeros((1, 4, 4)), np.zeros((1, 8, 8)))
"""
    assert (
        "install the 'train' extra"
        in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    )


def test_a_network_of_one_subject_counts_as_holding_its_images(tmp_path):
    one = np.repeat(FACES[:1], 30, 0)
    with pytest.raises(ValueError, match="include_images"):
        save_model(tiny().fit(degrade(one, 4), one), tmp_path / "model.npz")
