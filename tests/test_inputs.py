"""Bad input, odd input and intensity scales, through whole pipelines."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import NotFittedError

from sk_halluc import (
    Burst,
    CameraCalibration,
    FaceAligner,
    MAPSuperResolver,
    ParentStructureRegressor,
    PatchMixtureRegressor,
    PatchRegressor,
    PyramidFeatures,
    degrade,
    make_hallucinator,
)
from tests.synthetic import block_average, overlap_matrix, rms, small_model, texture, tinted

LOW, HIGH = np.full((2, 8, 6), 100.0), np.full((2, 32, 24), 100.0)
SCALES = {
    "unit": (1 / 255, np.float32),
    "float": (1, np.float64),
    "12-bit": (4095 / 255, np.uint16),
    "16-bit": (257, np.uint16),
    "16-bit float": (257, np.float64),
}


def rescaled(images, name):
    gain, dtype = SCALES[name]
    return (images * float(gain) + (0.5 if dtype is np.uint16 else 0)).astype(dtype)


@pytest.mark.parametrize(
    ("X", "error", "message"),
    [
        (LOW[0], ValueError, r"\(8, 6\).*in a list"),
        (LOW.ravel(), ValueError, r"\(96,\)"),
        (np.ones((2, 8, 6, 4)), ValueError, "8, 6, 4"),
        (np.ones((2, 5, 8, 6)), ValueError, "5, 8, 6"),
        (tinted(texture((12, 16))), ValueError, "12, 16, 3|16, 3"),
        ([], ValueError, "0 samples"),
        (LOW[:, :0], ValueError, "empty"),
        (LOW * np.inf, ValueError, "48 infinite"),
        (LOW * np.nan, ValueError, "missing"),
        (LOW.astype(complex), TypeError, "complex"),
        (LOW.astype(bool), TypeError, "bool"),
        (["face.png"], TypeError, "<U8"),
        ([None], TypeError, "object"),
        ("face.png", TypeError, "str"),
        (Burst(LOW), TypeError, "list.*Burst"),
        (sparse.csr_array(LOW[0]), TypeError, "sparse"),
        (None, ValueError, "X"),
    ],
)
def test_bad_x(fitted, X, error, message):
    for name in ("neighbors", "hardie"):
        with pytest.raises(error, match=message):
            fitted(name).predict(X)


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (LOW, None, "y"),
        (LOW, HIGH[:1], "2 and 1"),
        (LOW, HIGH[:, :30], r"\(30, 24\).*\(8, 6\)"),
        (LOW, HIGH[:, :16], r"\(16, 24\).*\(8, 6\)"),
        (HIGH, LOW, r"\(8, 6\).*\(32, 24\)"),
        (LOW, np.full((2, 136, 102), 100), "at most 16, got 17"),
        (LOW, [HIGH[0], HIGH[0, :16, :12]], r"one magnification.*\[2, 4\]"),
        (LOW, HIGH * np.nan, "NaN"),
        (LOW, HIGH * np.inf, "infinite"),
        (LOW, HIGH / 255, "intensity scales.*100 and 0.39"),
        (LOW, HIGH * 257, "intensity scales"),
        (LOW, [1, 2], "shape"),
    ],
)
def test_bad_training_data(preset, X, y, message):
    with pytest.raises(ValueError, match=message):
        small_model(preset).fit(X, y)


@pytest.mark.parametrize("preset", ["neighbors", "mixture", "paper"])
def test_a_search_by_position_needs_one_size(fitted, preset):
    with pytest.raises(ValueError, match=r"\(16, 24\), \(32, 24\).*global"):
        small_model(preset).fit([LOW[0], LOW[0, :4]], [HIGH[0], HIGH[0, :16]])
    with pytest.raises(ValueError, match=r"\(12, 6\)"):
        fitted(preset).predict(np.ones((1, 12, 6)))


@pytest.mark.parametrize(
    "cls",
    [
        CameraCalibration,
        PatchRegressor,
        FaceAligner,
        PyramidFeatures,
        ParentStructureRegressor,
        PatchMixtureRegressor,
        MAPSuperResolver,
    ],
)
def test_unfitted_steps_say_so(cls):
    methods = [name for name in ("transform", "predict", "draw") if hasattr(cls, name)]
    assert methods
    for name in methods:
        with pytest.raises(NotFittedError, match=cls.__name__):
            getattr(cls(), name)(LOW)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("register__motion", "spin"),
        ("align__method", "spin"),
        ("features__derivative_weight", -1),
        ("prior__n_neighbors", 0),
        ("prior__algorithm", "guess"),
        ("map__sigma_gradient", 0),
        ("map__sigma_noise", np.nan),
    ],
)
def test_bad_parameters_are_quoted(name, value):
    with pytest.raises(ValueError, match=f"{name.split('__')[1]}.*{value}"):
        make_hallucinator().set_params(**{name: value}).fit(LOW, HIGH)


def test_inputs_are_never_modified(preset, toy_train):
    y = toy_train[:6].astype(np.float32)
    frames = degrade(y[:1], 4, n_frames=3, random_state=0)[0].frames * np.float32([1, 0.8, 1])[:, None, None]
    frames[1, 2, 2] = np.nan
    X = [Burst(frames, weights=np.full(frames.shape, 0.9)), Burst(tinted(frames)), *degrade(y[2:], 4)]
    y[1] = y[0]
    before = pickle.dumps((X, y))
    small_model(preset).set_params(register__n_joint=1).fit(X, y).predict(X[:3], return_std=True)
    assert pickle.dumps((X, y)) == before


def test_memory_layout_and_container_do_not_matter(fitted, preset, toy_test):
    low = degrade(toy_test[:1], 4)
    expected = fitted(preset).predict(low)
    for X in (
        np.asfortranarray(low),
        low[..., ::-1].copy()[..., ::-1],
        low.astype(">u2"),
        low.astype(np.float16),
        low.tolist(),
        tuple(low),
    ):
        assert_allclose(fitted(preset).predict(X), expected, atol=1e-3)


@pytest.mark.parametrize("name", SCALES)
def test_another_intensity_scale_gives_the_same_picture(fitted, preset, toy_test, name):
    low, gain = degrade(toy_test[:2], 4), SCALES[name][0]
    for found, expected in zip(
        *(fitted(preset).predict(X, return_std=True) for X in (rescaled(low, name), low)), strict=True
    ):
        assert found.dtype.kind == "f"
        assert rms(found / gain, expected) < 0.3


@pytest.mark.parametrize("name", SCALES)
def test_training_on_another_intensity_scale_gives_the_same_model(
    fitted, gaussian_preset, toy_train, toy_test, name
):
    y, low = rescaled(toy_train, name), degrade(toy_test[:1], 4)
    found = small_model(gaussian_preset).fit(degrade(y, 4), y).predict(low)
    assert rms(found, fitted(gaussian_preset).predict(low)) < 0.3


def test_a_training_set_on_mixed_scales_is_learned_rightly_or_refused(fitted, toy_train, toy_test):
    y, low = [rescaled(toy_train[0], "16-bit"), *toy_train[1:]], degrade(toy_test, 4)
    try:
        found = make_hallucinator().fit([block_average(image, 4) for image in y], y).predict(low)
    except ValueError as error:
        assert "intensity scale" in str(error)
    else:
        assert rms(found, toy_test) < 1.1 * rms(fitted().predict(low), toy_test)


@pytest.mark.parametrize(
    ("gain", "offset"), [(2 / 255, -1), (1 / 50, -2.5), (100 / 255, 0), (1e-6, 0), (1e6, 0)]
)
def test_an_unusual_scale_is_handled_well_or_refused(fitted, gaussian_preset, toy_test, gain, offset):
    model, low = fitted(gaussian_preset), degrade(toy_test, 4)
    try:
        found = (model.predict(low * float(gain) + offset) - offset) / gain
    except ValueError as error:
        assert "intensity scale" in str(error)
    else:
        assert rms(found, toy_test) < 1.25 * rms(model.predict(low), toy_test)


@pytest.mark.parametrize("seed", range(60))
def test_any_burst_gives_a_finite_result_that_agrees_with_it(fitted, seed):
    rng = np.random.default_rng(seed)
    preset, scale = ["neighbors", "mixture", "paper", "hardie", "schultz"][seed % 5], int(rng.choice([2, 4]))
    shape, n_frames = tuple(rng.integers(5, 12, 2)), rng.integers(1, 6)
    shifts = np.vstack([[0, 0], rng.uniform(-1, 1, (n_frames - 1, 2)) * rng.choice([0, 0.5, 3])])
    cameras = np.array([overlap_matrix(shape, scale, shift) for shift in shifts])
    scene = texture((shape[0] * scale, shape[1] * scale), seed, rng.uniform(1, 3))
    frames = (cameras @ scene.ravel()).reshape(n_frames, *shape)
    missing = rng.random(frames.shape) < rng.choice([0, 0.1, 0.6])
    color, name = rng.random() < 0.3, rng.choice(list(SCALES))
    pixels = rescaled(np.stack([frames] * 3, -1) if color else frames, name)
    burst = Burst(pixels, shifts=shifts, missing=missing, noise=0)
    image, std = (
        result[0] / SCALES[name][0]
        for result in fitted(preset, scale, "global").predict([burst], return_std=True)
    )
    assert image.shape == std.shape == scene.shape + (3,) * color
    assert np.isfinite([image, std]).all()
    misfit = cameras[0] @ (image[..., 1] if color else image).ravel() - frames[0].ravel()
    assert rms(misfit[~missing[0].ravel()]) < 2


ODD_BURSTS = {
    "one pixel": lambda: Burst([[[90.0]]]),
    "one row": lambda: Burst(texture((1, 1, 9))),
    "two by two": lambda: Burst(texture((3, 2, 2))),
    "one known pixel": lambda: Burst(LOW[:1], missing=np.arange(48).reshape(1, 8, 6) != 20),
    "no reference": lambda: Burst([LOW[0] * np.nan, LOW[0]], shifts=[[0, 0], [0.5, 0]]),
    "no reference or motion": lambda: Burst([LOW[0] * np.nan, texture((8, 6))]),
    "a frame far away": lambda: Burst(LOW, shifts=[[0, 0], [500, -500]]),
    "a frame very far away": lambda: Burst(LOW, shifts=[[0, 0], [1e12, 0]]),
    "a turned frame far away": lambda: Burst(LOW, warps=[np.eye(2, 3), [[1, 0.1, 500], [-0.1, 1, 0]]]),
    "a mirrored frame": lambda: Burst(LOW, warps=[np.eye(2, 3), [[-1, 0, 5], [0, 1, 0]]]),
    "most blur": lambda: Burst(texture((1, 8, 6)), blur=4),
    "least fill": lambda: Burst(texture((1, 8, 6)), fill_factor=0.01),
    "most noise": lambda: Burst(texture((1, 8, 6)), noise=255),
    "faint weights": lambda: Burst(texture((1, 8, 6)), weights=np.full((1, 8, 6), 1e-9)),
    "white noise": lambda: Burst(np.random.default_rng(0).integers(0, 256, (4, 8, 6))),
    "a box outside": lambda: Burst(texture((2, 8, 6)), box=(50, 50, 4, 4)),
    "eyes a pixel apart": lambda: Burst(texture((1, 8, 6)), landmarks=[[2, 4], [3, 4]]),
    "eyes far apart": lambda: Burst(texture((1, 120, 90)), landmarks=[[25, 60], [65, 60]]),
    "eyes at the edge": lambda: Burst(texture((1, 8, 6)), landmarks=[[-1, 0], [1, 0]]),
}


@pytest.mark.parametrize("search", ["per_pixel", "global"])
@pytest.mark.parametrize("preset", ["neighbors", "mixture", "paper"])
@pytest.mark.parametrize("case", ODD_BURSTS)
def test_odd_bursts_give_a_sane_result_or_this_packages_own_error(fitted, preset, search, case):
    try:
        image, std = fitted(preset, 4, search).predict([ODD_BURSTS[case]()], return_std=True)
    except ValueError as error:
        assert any(
            word in str(error)
            for word in ("smaller than a patch", "rames of size", "shifts", "reference", "magnification")
        )
    else:
        assert np.isfinite(std).all()
        assert -500 < image.min() <= image.max() < 755


def test_the_same_data_gives_the_same_result(fitted, preset, toy_train, toy_test):
    X = [Burst(degrade(toy_test, 4, n_frames=3, random_state=0)[0].frames)]
    again = small_model(preset).fit(degrade(toy_train, 4), toy_train)
    assert_array_equal(again.predict(X, return_std=True), fitted(preset).predict(X, return_std=True))


@pytest.mark.parametrize(
    ("preset", "params"),
    [
        ("neighbors", {}),
        ("neighbors", {"prior__search": "global"}),
        ("paper", {"prior__algorithm": "kd_tree"}),
        ("mixture", {}),
    ],
)
def test_threads_may_share_a_model_from_its_first_call(preset, params, toy_train, toy_test):
    model = small_model(preset).set_params(**params).fit(degrade(toy_train[:8], 4), toy_train[:8])
    jobs = [
        [burst] for noise in (1, 9) for burst in degrade(toy_test, 4, n_frames=2, noise=noise, random_state=0)
    ]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(model.predict, jobs))
    assert_allclose(together, [model.predict(job) for job in jobs], atol=1e-3)


def test_a_second_fit_forgets_the_first(fitted, preset, toy_train, toy_test):
    model = small_model(preset).fit(degrade(255 - toy_train[:5], 2), 255 - toy_train[:5])
    model.predict(degrade(toy_test[:1], 2))
    model.fit(degrade(toy_train, 4), toy_train)
    assert_array_equal(
        model.predict(degrade(toy_test[:1], 4)), fitted(preset).predict(degrade(toy_test[:1], 4))
    )
