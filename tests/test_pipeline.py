"""What the presets do, from frames to finished images."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sk_halluc import Burst, PatchMixtureRegressor, cubic_spline, degrade, make_hallucinator
from sk_halluc.datasets import make_text_pages
from tests.synthetic import (
    SCENES,
    block_average,
    overlap_matrix,
    rms,
    scene,
    small_model,
    tinted,
    toy_faces,
    with_hole,
)

LEARNING = ["neighbors", "mixture", "paper"]


def relative_error(model, X, high, scale):
    return rms(model.predict(X), high) / rms(cubic_spline(X, scale), high)


def test_the_steps_have_their_fixed_names(preset):
    assert list(make_hallucinator(preset).named_steps) == [
        "camera",
        "register",
        "align",
        "features",
        "prior",
        "map",
    ]


@pytest.mark.parametrize("options", [{"prior": "magic"}, {"search": "magic"}])
def test_unknown_presets_are_refused(options):
    with pytest.raises(ValueError, match="magic"):
        make_hallucinator(**options)


@pytest.mark.parametrize("preset", LEARNING)
@pytest.mark.parametrize("scale", range(2, 17))
def test_every_whole_magnification(preset, scale):
    rows, columns = (13, 11) if scale < 5 else (7, 5)
    high = toy_faces(13, (rows * scale, columns * scale))
    low = degrade(high, scale)
    found = small_model(preset).fit(low[1:], high[1:]).predict(low[:1])
    assert found.shape == high[:1].shape
    assert rms(block_average(found, scale), low[:1]) < 1
    assert rms(found, high[:1]) < (1.25 if preset == "paper" else 1) * rms(
        cubic_spline(low[:1], scale), high[:1]
    )


def test_more_frames_give_a_better_image(fitted, preset, toy_test):
    one, six = (degrade(toy_test, 4, n_frames=n, random_state=0) for n in (1, 6))
    assert relative_error(fitted(preset), six, toy_test, 4) < 0.95 * relative_error(
        fitted(preset), one, toy_test, 4
    )


def test_unknown_shifts_still_help(fitted, preset, toy_test):
    bursts = [Burst(burst.frames) for burst in degrade(toy_test, 2, n_frames=6, random_state=0)]
    model = fitted(preset, 2)
    assert rms(model.predict(bursts), toy_test) < rms(model.predict(degrade(toy_test, 2)), toy_test)


def test_a_result_does_not_depend_on_its_batch(fitted, preset, toy_test):
    X = [
        degrade(toy_test, 4)[0],
        degrade(toy_test, 4, n_frames=3, random_state=0)[1],
        degrade(tinted(toy_test), 4)[2],
        with_hole(degrade(toy_test, 4)[3] / 255, np.s_[2:4, 2:4]),
    ]
    for sample, together in zip(X, fitted(preset).predict(X), strict=True):
        assert rms(fitted(preset).predict([sample])[0], together) < 2e-3 * together.max()


def test_colour_gives_colour(fitted, preset, toy_test):
    high = tinted(toy_test)
    found, std = fitted(preset).predict(degrade(high, 4), return_std=True)
    assert found.shape == std.shape == high.shape
    assert rms(degrade(found, 4), degrade(high, 4)) < 2
    assert rms(found, high) < 1.1 * rms(cubic_spline(degrade(high, 4), 4), high)


def test_grey_stored_as_colour_gives_the_grey_result(fitted, preset, toy_test):
    low = degrade(toy_test[:1], 4)
    assert rms(fitted(preset).predict(np.stack([low] * 3, -1)), fitted(preset).predict(low)[..., None]) < 0.3


def test_training_on_colour_serves_grey(gaussian_preset, toy_train, toy_test):
    model = small_model(gaussian_preset).fit(degrade(tinted(toy_train), 4), tinted(toy_train))
    assert relative_error(model, degrade(toy_test, 4), toy_test, 4) < 1


@pytest.mark.parametrize("preset", LEARNING)
def test_a_missing_eye_is_filled_in(fitted, preset, toy_test):
    hole = np.s_[11:18, 4:12]
    bursts = [with_hole(face, hole) for face in toy_test]
    found, smooth = (fitted(name, 1).predict(bursts) for name in (preset, "hardie"))
    assert rms(found[:, *hole], toy_test[:, *hole]) < 0.9 * rms(smooth[:, *hole], toy_test[:, *hole])
    assert rms((found - toy_test)[:, ~bursts[0].missing[0]]) < 1.5


@pytest.mark.parametrize("preset", LEARNING)
def test_a_missing_eye_is_filled_in_while_magnifying(fitted, preset, toy_test):
    bursts = [with_hole(face, np.s_[6:9, 2:6]) for face in degrade(toy_test, 2)]
    found, smooth = (fitted(name, 2).predict(bursts) for name in (preset, "hardie"))
    assert rms(found, toy_test) < 0.95 * rms(smooth, toy_test)


def test_what_lies_under_a_hole_does_not_matter(fitted, preset, toy_test):
    frames = degrade(toy_test[:1], 4, n_frames=3, random_state=0)[0].frames
    missing = np.zeros(frames.shape, bool)
    missing[:, 3:5, 2:4] = True
    bursts = [Burst(np.where(missing, value, frames), missing=missing) for value in (0.0, 1e9)]
    first, *others = fitted(preset).predict([*bursts, Burst(np.where(missing, np.nan, frames))])
    assert rms(others, first) < 0.01


@pytest.mark.parametrize("preset", LEARNING)
def test_text_on_pages_of_different_sizes(preset):
    def pages(*shapes):
        return [
            make_text_pages(shape=shape, font_size=12, text="a bad cab ebbed", random_state=0)[0]
            for shape in shapes
        ]

    train, test = pages((72, 110), (46, 150)), pages((26, 70), (42, 54))
    test = [np.roll(page, (1, 3), (0, 1)) for page in test]
    found = small_model(preset, "global").fit(degrade(train, 2), train).predict(degrade(test, 2))
    for image, page in zip(found, test, strict=True):
        assert image.shape == page.shape
        assert rms(image, page) < 0.9 * rms(cubic_spline(degrade([page], 2), 2), page)


@pytest.mark.parametrize("search", ["per_pixel", "global"])
@pytest.mark.parametrize("grey", [0, 128, 255])
def test_flat_gives_flat(fitted, gaussian_preset, search, grey):
    flat = np.full((8, 6), grey, np.uint8)
    X = [flat, Burst([flat] * 3), with_hole(flat, np.s_[3:5, 2:4])]
    assert abs(fitted(gaussian_preset, 4, search).predict(X) - grey).max(axis=(1, 2)) == pytest.approx(
        [0] * 3, abs=1
    )


def test_the_paper_paints_a_face_on_grey(fitted):
    assert fitted("paper").predict(np.full((1, 8, 6), 128, np.uint8)).std() > 1


def test_a_mark_that_no_training_face_has_is_kept(fitted, gaussian_preset, toy_test):
    marked, mark = toy_test.copy(), np.s_[:, 19:23, 5:9]
    marked[mark] = 20
    low = degrade(marked, 4)
    found = fitted(gaussian_preset).predict(low)
    assert found[mark].mean() < cubic_spline(low, 4)[mark].mean() + 5


def test_scenes_are_no_worse_than_the_spline(gaussian_preset, astronaut):
    train = np.array(
        [astronaut[0][y : y + 64, x : x + 48] for y in range(40, 200, 30) for x in range(60, 180, 30)]
    )
    model = small_model(gaussian_preset).fit(degrade(train, 4), train)
    scenes = [scene(name)[:, :64, :48] for name in SCENES]
    assert np.mean([relative_error(model, degrade(high, 4), high, 4) for high in scenes]) < 1


def test_small_text_is_not_taken_for_noise():
    pages = make_text_pages(2, shape=(256, 384), font_size=12, random_state=0)
    low = degrade(pages[:, :72, :112], 4)
    model = make_hallucinator(search="global").fit(low, pages[:, :72, :112])
    assert rms(model.predict(low[1:]), model.predict([Burst(low[1:], noise=0)])) < 3


def test_unstated_noise_is_not_magnified(fitted, gaussian_preset, toy_test):
    stated = degrade(toy_test, 2, n_frames=4, noise=12, random_state=0)
    unstated, denied = (
        [Burst(b.frames, shifts=b.shifts, noise=noise) for b in stated] for noise in (None, 0)
    )
    errors = [rms(fitted(gaussian_preset, 2).predict(X), toy_test) for X in (stated, unstated, denied)]
    assert errors[1] < (errors[0] + errors[2]) / 2


def test_std_is_larger_with_fewer_frames_and_in_holes(fitted, preset, toy_test):
    model, low = fitted(preset), degrade(toy_test, 4)
    image, one = model.predict(low, return_std=True)
    assert_allclose(image, model.predict(low))
    assert one.min() > 0
    assert (
        model.predict(degrade(toy_test, 4, n_frames=8, random_state=0), return_std=True)[1].mean()
        < one.mean()
    )
    holed = model.predict([with_hole(face, np.s_[3:6, 1:4]) for face in low], return_std=True)[1]
    assert holed[:, 12:24, 4:16].mean() > 1.1 * one[:, 12:24, 4:16].mean()


def test_std_is_larger_where_the_error_is(fitted, gaussian_preset, toy_test):
    image, std = fitted(gaussian_preset).predict(degrade(toy_test, 4), return_std=True)
    error, unsure = image - toy_test, std > np.median(std)
    assert rms(error[unsure]) > 1.3 * rms(error[~unsure])
    assert 0.4 < rms(error) / rms(std) < 2.5


@pytest.mark.parametrize(
    "change",
    [
        {"features__derivative_weight": 4},
        {"features__level_decay": 2},
        {"map__sigma_gradient": 0.05},
        {"map__sigma_noise": 30},
        {"prior__n_neighbors": 3},
    ],
    ids=str,
)
def test_each_setting_changes_the_default_score(fitted, toy_train, toy_test, change):
    changed = make_hallucinator().set_params(**change).fit(degrade(toy_train, 4), toy_train)
    X = degrade(toy_test, 4, n_frames=2, random_state=0)
    assert abs(changed.score(X, toy_test) - fitted().score(X, toy_test)) > 0.005


def test_the_solver_brings_the_prior_closer_to_the_frames(fitted, preset, toy_test):
    model, X = fitted(preset), degrade(toy_test[:1], 4, n_frames=4, random_state=0)
    cameras = np.array([overlap_matrix((8, 6), 4, shift) for shift in X[0].shifts])

    def misfit(images):
        return rms((cameras @ images[0].ravel()).reshape(4, 8, 6)[:, 1:-1, 1:-1], X[0].frames[:, 1:-1, 1:-1])

    before = cubic_spline(X, 4) if model["prior"] == "passthrough" else model[:-1].predict(X)
    assert misfit(model.predict(X)) < min(misfit(before), 1)


@pytest.mark.parametrize("preset", LEARNING)
def test_motion_given_as_flow_is_as_good_as_shifts(fitted, preset, toy_test):
    burst = degrade(toy_test[:1], 4, n_frames=4, max_shift=2, random_state=0)[0]
    flow = np.broadcast_to(burst.shifts[:, None, None], (*burst.frames.shape, 2))
    flowing = replace(burst, shifts=0 * burst.shifts, flow=flow)
    first, second = fitted(preset)[:-1].predict([burst, flowing])
    assert rms(first, second) < 0.1 * rms(first, toy_test[0])


@pytest.mark.parametrize("prior", [PatchMixtureRegressor(), "passthrough"], ids=str)
def test_features_that_no_step_reads_are_refused(prior, toy_train):
    with pytest.raises(ValueError, match=r"PyramidFeatures.*no effect"):
        make_hallucinator().set_params(prior=prior).fit(degrade(toy_train, 4), toy_train)
