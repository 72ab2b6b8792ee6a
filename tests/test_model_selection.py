import os
import signal
import subprocess
import sys

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, GroupKFold, ShuffleSplit, cross_val_predict, learning_curve
from sklearn.pipeline import Pipeline
from sklearn.utils import estimator_html_repr

import sk_halluc as sk
from sk_halluc import Burst, degrade, make_hallucinator
from sk_halluc.metrics import rms_scorer
from sk_halluc.model_selection import cross_val_priors, predict_batches
from tests.synthetic import small_model, toy_faces

Y = toy_faces(8, (24, 20))
X = degrade(Y, 4, n_frames=2, noise=2, random_state=0)
GROUPS = np.arange(8) % 4
FOLDS = GroupKFold(2)
GRID = {"features__derivative_weight": [0.5, 3], "map__sigma_gradient": [0.05, 3]}


def grid_scores(model, grid, samples=X, **options):
    search = GridSearchCV(model, grid, cv=FOLDS, error_score="raise", **options).fit(
        samples, Y, groups=GROUPS
    )
    return search.cv_results_["mean_test_score"]


@pytest.fixture(scope="module")
def serial_scores():
    return grid_scores(make_hallucinator(), GRID)


def test_a_hand_written_pipeline_is_the_default_preset():
    steps = [
        sk.CameraCalibration,
        sk.FrameRegistration,
        sk.FaceAligner,
        sk.PyramidFeatures,
        sk.ParentStructureRegressor,
        sk.MAPSuperResolver,
    ]
    by_hand = Pipeline([(step.__name__, step()) for step in steps]).fit(X[1:], Y[1:])
    assert type(make_hallucinator()) is Pipeline
    assert_array_equal(by_hand.predict(X[:1]), make_hallucinator().fit(X[1:], Y[1:]).predict(X[:1]))


def test_grid_search_scores_are_those_of_plain_fits(serial_scores):
    model = make_hallucinator().set_params(features__derivative_weight=3, map__sigma_gradient=0.05)
    scores = [
        model.fit([X[i] for i in train], Y[train]).score([X[i] for i in test], Y[test])
        for train, test in FOLDS.split(X, Y, GROUPS)
    ]
    assert serial_scores[2] == pytest.approx(np.mean(scores))
    assert len(set(serial_scores)) == 4


def test_grid_search_on_two_processes(serial_scores):
    assert_allclose(grid_scores(make_hallucinator(), GRID, n_jobs=2), serial_scores, atol=1e-3)


def test_cross_val_predict_delivers_landmarks_and_order():
    frames = np.pad(degrade(Y, 4), [(0, 0), (2, 0), (3, 0)], "edge")
    eyes = (np.array([[31.5, 63.5], [63.5, 63.5]]) / (96, 128) * (5, 6)) - 0.5 + (3, 2)
    bursts = [Burst([frame], landmarks=eyes) for frame in frames]
    found = cross_val_predict(make_hallucinator(), bursts, Y, groups=GROUPS, cv=FOLDS)
    for train, test in FOLDS.split(X, Y, GROUPS):
        model = make_hallucinator().fit([bursts[i] for i in train], Y[train])
        assert_allclose(found[test], model.predict([bursts[i] for i in test]))


def test_cross_val_predict_on_plain_arrays(preset):
    found = cross_val_predict(small_model(preset), degrade(Y[:4], 4), Y[:4], cv=2)
    assert_allclose(found[:2], small_model(preset).fit(degrade(Y[2:4], 4), Y[2:4]).predict(degrade(Y[:2], 4)))


def test_learning_curve_rises(toy_train):
    split = [(np.arange(20), np.arange(20, 24))]
    scores = learning_curve(
        make_hallucinator(),
        degrade(toy_train, 4),
        toy_train,
        train_sizes=[1, 20],
        cv=split,
        scoring=rms_scorer,
        error_score="raise",
    )[2]
    assert scores[0, 0] < scores[1, 0] < 0


def test_clone_keeps_the_settings_and_drops_the_fit(fitted, preset):
    twin = clone(fitted(preset))
    assert repr(twin) == repr(fitted(preset))
    with pytest.raises(NotFittedError):
        twin.predict(X)


def test_html_repr_shows_each_step(fitted, preset):
    for model in (make_hallucinator(preset), fitted(preset)):
        html = estimator_html_repr(model)
        assert all(type(step).__name__ in html for _, step in model.steps if step != "passthrough")


def test_memory_reuses_fits_when_only_the_solver_changes(tmp_path, gaussian_preset):
    def fit_and_count(sigma):
        model = small_model(gaussian_preset).set_params(memory=str(tmp_path), map__sigma_gradient=sigma)
        return model.fit(X, Y).predict(X[:1]), len(list(tmp_path.rglob("output.pkl")))

    (_, stored), (found, stored_later) = fit_and_count(1), fit_and_count(2)
    assert stored == stored_later > 0
    assert_allclose(
        found, small_model(gaussian_preset).set_params(map__sigma_gradient=2).fit(X, Y).predict(X[:1])
    )


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on open files")
def test_memory_mapped_models_need_few_open_files(tmp_path, toy_train):
    low, expected = degrade(toy_train, 2), []
    for i, (name, params) in enumerate(
        [
            ("paper", {"prior__algorithm": "kd_tree"}),
            ("paper", {"prior__algorithm": "ball_tree"}),
            ("neighbors", {}),
            ("mixture", {}),
        ]
    ):
        model = small_model(name).set_params(**params).fit(low[1:], toy_train[1:])
        expected.append(model.predict(low[:1]))  # The trees now exist, and must not be saved.
        joblib.dump(model, tmp_path / f"{i}.joblib")
    np.save(tmp_path / "low.npy", low[:1])
    code = """
import resource, joblib, numpy as np
resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
models = [joblib.load(f"{i}.joblib", mmap_mode="r") for i in range(4)]
np.save("found.npy", [model.predict(np.load("low.npy")) for model in models])
"""
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=environment, check=True)
    assert_allclose(np.load(tmp_path / "found.npy"), expected, atol=1e-3)


def test_priors_computed_once_give_the_whole_searchs_scores(preset):
    model, values = small_model(preset), {"sigma_gradient": [0.5, 4]}
    priors = cross_val_priors(model, X, Y, cv=FOLDS, groups=GROUPS)
    whole = grid_scores(model, {"map__sigma_gradient": values["sigma_gradient"]}, refit=False)
    assert_allclose(grid_scores(model["map"], values, priors), whole, atol=1e-6)


def test_priors_need_each_sample_held_out_once():
    with pytest.raises(ValueError, match="exactly once"):
        cross_val_priors(make_hallucinator(), X, Y, cv=ShuffleSplit(2, random_state=0))


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_batches_equal_one_call(fitted, gaussian_preset, toy_test, n_jobs):
    model, low = fitted(gaussian_preset), degrade(toy_test, 4)
    expected = model.predict(low, return_std=True)
    assert_allclose(
        predict_batches(model, low, n_jobs=n_jobs, batch_size=3, return_std=True), expected, atol=1e-2
    )
    assert_allclose(predict_batches(model, low, n_jobs=n_jobs, batch_size=1), expected[0], atol=1e-2)


def test_batches_refuse_bad_arguments(fitted):
    with pytest.raises(NotFittedError):
        predict_batches(make_hallucinator(), X)
    with pytest.raises(ValueError, match=r"batch_size.*0"):
        predict_batches(fitted(), X, batch_size=0)


class Witness(BaseEstimator):
    """Wraps a model. It records each call, and the third call of all kills its own worker."""

    def __init__(self, model, folder, parent):
        self.model, self.folder, self.parent = model, folder, parent

    def __sklearn_is_fitted__(self):
        return True

    def _witness(self):
        with open(self.folder / "calls", "a") as file:
            print(os.getpid(), file=file)
        if len((self.folder / "calls").read_text().split()) >= 3 and os.getpid() != self.parent:
            try:
                (self.folder / "killed").touch(exist_ok=False)
            except FileExistsError:
                return
            os.kill(os.getpid(), signal.SIGKILL)

    def fit(self, X, y):
        self.model.fit(X, y)
        return self

    def predict(self, X):
        self._witness()
        return self.model.predict(X)

    def score(self, X, y):
        self._witness()
        return self.model.score(X, y)


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
class TestDask:
    @pytest.fixture
    def client(self, cluster):
        cluster.wait_for_workers(2, timeout=60)
        with sk.model_selection.on_dask(cluster):
            yield cluster

    def test_grid_search_survives_a_killed_worker(self, client, serial_scores, tmp_path):
        model, grid = (
            Witness(make_hallucinator(), tmp_path, os.getpid()),
            {f"model__{k}": v for k, v in GRID.items()},
        )
        assert_allclose(grid_scores(model, grid, n_jobs=-1, refit=False), serial_scores, atol=1e-3)
        assert (tmp_path / "killed").exists()

    def test_batches_survive_a_killed_worker(self, client, fitted, toy_train, tmp_path):
        low = degrade(toy_train[:12], 4)
        found = predict_batches(Witness(fitted(), tmp_path, os.getpid()), low, n_jobs=-1, batch_size=1)
        assert (tmp_path / "killed").exists()
        assert_allclose(found, fitted().predict(low), atol=1e-2)

    @pytest.mark.parametrize("job", ["batches", "search"])
    def test_large_data_is_not_sent_with_every_task(self, client, job, monkeypatch):
        from distributed.comm import tcp

        sent, write = [], tcp.TCP.write

        async def counted(*args, **kwargs):
            sent.append(await write(*args, **kwargs))
            return sent[-1]

        high = np.random.default_rng(0).integers(0, 256, (4000, 16, 16), np.uint8)
        low = high[:, ::4, ::4].copy()
        model = make_hallucinator("paper").set_params(prior__mirror=False)
        monkeypatch.setattr(tcp.TCP, "write", counted)
        if job == "batches":
            predict_batches(model.fit(low, high), low[:30], n_jobs=-1, batch_size=1)
        else:
            grid, split = {"map__sigma_gradient": np.arange(1, 31)}, [([0, 1], [2])]
            GridSearchCV(model, grid, cv=split, n_jobs=-1, refit=False, error_score="raise").fit(low, high)
        assert high.nbytes < sum(sent) < 10 * high.nbytes


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    with (
        # On a busy machine a killed worker can take longer to return than the cluster would wait.
        pytest.importorskip("dask").config.set({"distributed.deploy.lost-worker-timeout": "120s"}),
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, silence_logs=50
        ) as local,
        distributed.Client(local) as client,
    ):
        yield client
