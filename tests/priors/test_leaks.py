"""A mixture or a network either hides its training pictures, or says that it holds them."""

from pathlib import Path

import numpy as np
import pytest

from sk_halluc import NetworkRegressor, PatchMixtureRegressor, cubic_spline, degrade, load_model, save_model
from sk_halluc.priors._subjects import count_subjects, has_enough_subjects, held_out
from sk_halluc.priors.patches.appearance import Appearance
from tests.synthetic import rms, texture, toy_faces

SUBJECTS = np.array([texture((32, 32), seed, sigma=0.9) for seed in range(24)])


def frames_of(images, n):
    copies = np.repeat(images, n, 0)
    return np.rint(copies + np.random.default_rng(0).normal(0, 3, copies.shape)).astype(np.uint8)


def fit(y, subjects=None, **params):
    return PatchMixtureRegressor(n_iter=2, **params).fit(degrade(y, 4), y, subjects)


def rebuilding_error(model, picture):
    """Return the least error, over the spline's, of the model's results and of all that it stores."""
    low = degrade(picture[None], 4)
    attempts = [model.predict(low)[0]]
    if model.appearance_:
        mean, basis = model.appearance_.mean, model.appearance_._factors.reshape(-1, picture.size).T
        weights = np.linalg.lstsq(basis, (picture - mean).ravel(), rcond=None)[0]
        attempts.append(mean + (basis @ weights).reshape(picture.shape))
    return min(rms(image, picture) for image in attempts) / rms(cubic_spline(low, 4), picture)


def test_frames_of_one_subject_come_back_and_count_as_held(tmp_path):
    model = fit(frames_of(SUBJECTS[:1], 12))
    assert rebuilding_error(model, SUBJECTS[0]) < 0.5
    with pytest.raises(ValueError, match="include_images"):
        save_model(model, tmp_path / "model.npz")
    del model.memorised_  # as in a file of release 0.2
    model._migrate()
    assert model.holds_images


@pytest.mark.parametrize(
    ("n_subjects", "n_frames", "search"),
    [(24, 1, "per_pixel"), (24, 8, "per_pixel"), (2, 1, "global"), (2, 30, "global")],
)
def test_a_model_that_may_be_shared_gives_no_picture_back(n_subjects, n_frames, search, tmp_path):
    save_model(fit(frames_of(SUBJECTS[:n_subjects], n_frames), search=search), tmp_path / "model.npz")
    model = load_model(tmp_path / "model.npz")
    assert min(rebuilding_error(model, picture) for picture in SUBJECTS[: min(n_subjects, 6)]) > 0.7


@pytest.mark.parametrize(("n_steps", "comes_back"), [(10, False), (250, True)])
def test_a_network_of_many_subjects_is_held_if_a_picture_comes_back(n_steps, comes_back):
    pytest.importorskip("torch")
    y = frames_of(SUBJECTS, 1)
    model = NetworkRegressor(n_channels=24, n_blocks=1, max_steps=n_steps, learning_rate=3, mirror=False)
    error = rebuilding_error(model.fit(degrade(y, 4), y), SUBJECTS[1])
    assert error < 0.5 if comes_back else error > 0.7
    assert model.holds_images == comes_back


def test_subjects_are_set_aside_with_their_copies_mirrors_and_other_photos():
    images = [*SUBJECTS, frames_of(SUBJECTS[:1], 1)[0], SUBJECTS[0][:, ::-1]]
    assert np.flatnonzero(held_out(images)).tolist() == [0, 13, 24, 25]
    assert np.flatnonzero(held_out(images, [0, 1, 0, *range(3, 26)])).tolist() == [0, 2, 13, 24, 25]


def test_an_unusual_subject_gets_no_component_of_its_own():
    y = frames_of([SUBJECTS[0], *(125 + (SUBJECTS[1:] - 125) / 2)], 1)

    def best_portrait(appearance):
        return abs(np.corrcoef(y[0].ravel(), appearance._factors.reshape(-1, y[0].size))[0, 1:]).max()

    assert best_portrait(Appearance.fit(list(y))) > 0.9
    assert best_portrait(fit(y, mirror=False).appearance_) ** 2 < 0.6


def test_a_picture_no_larger_than_a_patch_counts_as_held():
    assert fit(frames_of(SUBJECTS[:1, :8, :8], 40), search="global").holds_images


def test_subjects_are_counted_by_their_looks_their_labels_and_their_shares():
    assert count_subjects(frames_of(SUBJECTS[:5], 7)) == 5
    assert count_subjects(SUBJECTS, np.arange(24) % 3) == 3
    assert count_subjects([*frames_of(SUBJECTS[:1], 23), *SUBJECTS[1:]]) == pytest.approx(
        46**2 / (23**2 + 23)
    )
    assert has_enough_subjects(SUBJECTS)
    assert not has_enough_subjects(SUBJECTS[:19])
    assert fit(frames_of(SUBJECTS, 1), subjects=["one"] * 24).holds_images
    with pytest.raises(ValueError, match="each of 24"):
        count_subjects(SUBJECTS, [0, 1])


def test_different_pictures_whose_mean_is_sharp_are_not_enough():
    assert not has_enough_subjects(0.5 * SUBJECTS[0] + 0.5 * SUBJECTS[1:])
    assert not has_enough_subjects(toy_faces(60))


def test_a_released_mixture_of_a_dozen_pictures_counts_as_held():
    assert load_model(Path(__file__).parents[1] / "data" / "mixture.npz")["prior"].holds_images
