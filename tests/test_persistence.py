import errno
import json
import pickle
import re
import subprocess
import sys
import tracemalloc
import zipfile
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from sk_halluc import degrade, load_model, make_hallucinator, persistence
from tests.synthetic import small_model

DATA = Path(__file__).parent / "data"
save_model = partial(persistence.save_model, include_images=True)
PRIORS = ["neighbors", "mixture", "paper"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.npz"


def members(preset="neighbors"):
    with zipfile.ZipFile(DATA / f"{preset}.npz") as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write(path, contents):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in contents.items():
            archive.writestr(name, data)
    return path


def edited(path, old, new):
    contents = members()
    index = json.dumps(json.loads(contents["model.json"]))
    assert old in index
    return write(path, {**contents, "model.json": index.replace(old, new, 1)})


@pytest.mark.parametrize("search", ["per_pixel", "global"])
def test_round_trip(fitted, preset, search, toy_test, path):
    model, X = fitted(preset, 4, search), degrade(toy_test[:1], 4, n_frames=2, random_state=0)
    expected = model.predict(X, return_std=True)
    save_model(model, path)
    for loaded in (load_model(str(path)), pickle.loads(pickle.dumps(model))):
        assert repr(loaded) == repr(model)
        assert_array_equal(loaded.predict(X, return_std=True), expected)


def test_settings_from_numpy_and_lone_steps_round_trip(toy_train, path):
    low = degrade(toy_train, 4)
    prior = small_model("mixture")["prior"].set_params(
        rank=np.int64(5), mirror=np.False_, random_state=np.random.RandomState(0)
    )
    save_model(prior.fit(low, toy_train), path)
    assert_array_equal(load_model(path).predict(low[:1]), prior.predict(low[:1]))


def test_using_a_model_changes_neither_of_its_files(gaussian_preset, toy_train, tmp_path):
    low = degrade(toy_train, 4)
    model = small_model(gaussian_preset).fit(low, toy_train)
    save_model(model, tmp_path / "before")
    size = len(pickle.dumps(model))
    model.predict(low[:1])
    save_model(model, tmp_path / "after")
    assert (tmp_path / "before").read_bytes() == (tmp_path / "after").read_bytes()
    assert len(pickle.dumps(model)) == size


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("name", PRIORS)
@pytest.mark.parametrize(("suffix", "load"), [("npz", load_model), ("joblib", joblib.load)])
def test_stored_models_still_open(name, suffix, load):
    with np.load(DATA / "expected.npz") as stored:
        assert abs(load(DATA / f"{name}.{suffix}").predict(stored["low"]) - stored[name]).max() < 0.05


def test_a_fresh_process_opens_released_and_new_pickles(fitted, path):
    joblib.dump(fitted("mixture"), path)
    code = "import joblib, sys; [joblib.load(name).get_params() for name in sys.argv[1:]]"
    for files in ([path], DATA.glob("*.joblib")):
        subprocess.run([sys.executable, "-c", code, *files], check=True, cwd=DATA.parents[1])


def test_new_pickles_name_no_private_module(fitted, preset):
    assert set(re.findall(rb"sk_halluc[a-z_.]*", pickle.dumps(fitted(preset), 2))) == {
        b"sk_halluc.persistence"
    }


def test_images_are_saved_only_on_request(fitted, path):
    for model in (fitted("neighbors"), fitted("paper")["prior"], make_pipeline(fitted("paper"))):
        with pytest.raises(ValueError, match="include_images=True"):
            persistence.save_model(model, path)
    assert not path.exists()
    persistence.save_model(fitted("hardie"), path)


def test_numpy_reads_the_arrays(fitted, path, toy_train):
    save_model(fitted("neighbors"), path)
    with np.load(path) as file:
        assert any(np.array_equal(file[name], toy_train.ravel()) for name in file if name.isdigit())


def test_what_cannot_be_saved_leaves_no_file(fitted, path):
    with pytest.raises(NotFittedError):
        save_model(make_hallucinator(), path)
    with pytest.raises(TypeError, match="FunctionTransformer"):
        save_model(make_pipeline(FunctionTransformer(), fitted()["map"]), path)
    with pytest.raises(TypeError, match="model must be"):
        save_model(path, fitted())
    assert list(path.parent.iterdir()) == []


def test_an_earlier_file_is_replaced_only_on_request(fitted, path):
    path.write_bytes(b"earlier")
    with pytest.raises(FileExistsError):
        save_model(fitted(), path)
    assert path.read_bytes() == b"earlier"
    save_model(fitted(), path, overwrite=True)
    assert repr(load_model(path)) == repr(fitted())


@pytest.mark.parametrize(
    "failure", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")], ids=repr
)
def test_a_failed_save_harms_nothing(fitted, path, monkeypatch, failure):
    original = zipfile.ZipFile.writestr

    def write_then_fail(*args, **kwargs):
        original(*args, **kwargs)
        raise failure

    path.write_bytes(b"earlier")
    monkeypatch.setattr(zipfile.ZipFile, "writestr", write_then_fail)
    with pytest.raises(type(failure)):
        save_model(fitted(), path, overwrite=True)
    assert [(file, file.read_bytes()) for file in path.parent.iterdir()] == [(path, b"earlier")]


def test_a_newer_file_asks_for_an_upgrade(path):
    with pytest.raises(ValueError, match=r"version 999.*Upgrade"):
        load_model(edited(path, '"version": 1', '"version": 999'))


def test_an_absent_file_is_not_called_damaged(path):
    with pytest.raises(FileNotFoundError):
        load_model(path)


def test_truncated_files_are_refused(path):
    whole = (DATA / "neighbors.npz").read_bytes()
    for length in np.linspace(0, len(whole) - 1, 40).astype(int):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match=r"model\.npz is damaged"):
            load_model(path)


def test_a_flipped_bit_is_refused_or_harmless(path):
    whole, rng = (DATA / "paper.npz").read_bytes(), np.random.default_rng(0)
    expected = joblib.hash(load_model(DATA / "paper.npz"))
    for place in [*rng.integers(len(whole), size=100), *range(len(whole) - 180, len(whole))]:
        damaged = bytearray(whole)
        damaged[place] ^= 1 << rng.integers(8)
        path.write_bytes(damaged)
        try:
            assert joblib.hash(load_model(path)) == expected
        except ValueError as error:
            assert "damaged" in str(error)


def leaves(node):
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        yield from leaves(value) if isinstance(value, dict | list) else [(node, key)]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("name", PRIORS)
def test_a_wrong_value_in_the_index_is_refused_or_still_predicts(name, path):
    contents, low, faults = members(name), np.load(DATA / "expected.npz")["low"], []
    index = json.loads(contents["model.json"])
    for node, key in list(leaves(index)):
        right = node[key]
        for node[key] in (None, -1, 10**9, "x"):
            try:
                model = load_model(write(path, {**contents, "model.json": json.dumps(index)}))
            except ValueError as error:
                assert str(path) in str(error)
                continue
            try:
                assert np.isfinite(model.predict(low)).all()
            except (TypeError, ValueError, AttributeError, MemoryError) as error:
                if "Fit again" not in str(error):  # Changing a valid setting after a fit also says so.
                    faults.append((key, right, node[key], repr(error)))
        node[key] = right
    assert faults == []


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_no_code_runs_on_loading(tmp_path):
    sprung = tmp_path / "sprung"
    (tmp_path / "pickle").write_bytes(pickle.dumps(Trap(sprung)))
    np.savez(tmp_path / "objects.npz", model=np.array([Trap(sprung)]))
    edited(tmp_path / "class", '"FaceAligner"', '"pathlib.Path.touch"')
    edited(tmp_path / "dtype", '"|u1"', '"|O"')
    edited(tmp_path / "attribute", '"eye_finder_"', '"transform"')
    write(tmp_path / "member", {**members(), "0.bin": pickle.dumps(Trap(sprung))})
    for file in list(tmp_path.iterdir()):
        with pytest.raises(ValueError, match="damaged or is not"):
            load_model(file)
    assert not sprung.exists()


@pytest.mark.parametrize("bomb", ["index", "nesting", "array", "shape", "total"])
def test_bombs_are_refused_in_little_memory(path, bomb, monkeypatch):
    if bomb == "shape":
        edited(path, '"shape": [', '"shape": [1000000000000, ')
    else:
        name, data = {"index": ("model.json", b" " * 2**25), "nesting": ("model.json", b"[" * 10**5)}.get(
            bomb, ("0.bin", bytes(2**25))
        )
        write(path, {**members(), name: data})
    if bomb == "total":
        monkeypatch.setattr(persistence, "MAX_BYTES", 2**24)
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match="limit" if bomb in ("index", "total") else "damaged"):
            load_model(path)
        assert tracemalloc.get_traced_memory()[1] < 2**23
    finally:
        tracemalloc.stop()
