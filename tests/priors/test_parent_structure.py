import numpy as np
import pytest
from numpy.testing import assert_allclose

from sk_halluc import Burst, ParentStructureRegressor, PyramidFeatures, degrade, make_hallucinator
from sk_halluc.imaging.pyramids import derivatives, parent_structures
from sk_halluc.priors.patches.index import NeighborIndex
from tests.synthetic import block_average, rms, texture, toy_faces


def noise_images(n, shape=(24, 18), seed=0):
    return np.random.default_rng(seed).integers(0, 256, (n, *shape), np.uint8)


def fit(high, scale, *args, **params):
    return ParentStructureRegressor(*args, **params).fit(block_average(high, scale), high)


def test_features_are_the_parent_structures_of_the_input(toy_test):
    low = degrade(toy_test, 4)
    step = PyramidFeatures(derivative_weight=0.3, level_decay=0.8, n_levels=2).fit(low, toy_test)
    found = [sample.features.parent_structures[0] for sample in step.transform(low)]
    assert_allclose(found, parent_structures(low, 2, 0.3, 0.8), atol=1e-3)


@pytest.mark.parametrize("algorithm", ["auto", "brute", "kd_tree", "ball_tree"])
@pytest.mark.parametrize("scale", [2, 3])
def test_equation_5_against_an_exhaustive_search(algorithm, scale):
    high, low = noise_images(12), block_average(noise_images(1, seed=1), scale)
    known, wanted = (parent_structures(images, 3, 0.5, 0.5) for images in (block_average(high, scale), low))
    nearest = ((known - wanted) ** 2).sum(-1).argmin(0)
    rows, columns = np.indices(high.shape[1:])
    cell = rows // scale, columns // scale
    source = nearest[cell]
    expected = low[0][cell] + high[source, rows, columns] - block_average(high, scale)[source, *cell]
    model = fit(high, scale, 1, algorithm=algorithm, mirror=False)
    assert_allclose(model.predict(low)[0], expected, atol=1e-2)
    gradients = derivatives(high.astype(float))[:, source, rows, columns]
    assert_allclose(model.transform(low)[0].prediction.gradients, gradients, rtol=1e-3, atol=1e-2)


@pytest.mark.parametrize("algorithm", ["brute", "kd_tree", "ball_tree"])
def test_a_global_search_copies_detail_from_anywhere(algorithm):
    page = noise_images(1, (96, 96))
    part = page[:, 16:80, 32:96]
    found = fit(page, 2, 1, search="global", algorithm=algorithm).predict(block_average(part, 2))
    assert_allclose(found[:, 16:-16, 16:-16], part[:, 16:-16, 16:-16], atol=1e-2)


@pytest.mark.parametrize("search", ["per_pixel", "global"])
@pytest.mark.parametrize("algorithm", ["auto", "kd_tree", "ball_tree"])
def test_back_ends_give_the_same_local_gaussian(search, algorithm):
    high = np.array([texture((24, 20), seed, sigma=1) for seed in range(9)])
    first, second = (
        fit(high[1:], 2, 12, search=search, algorithm=name).predict(block_average(high[:1], 2))
        for name in ("brute", algorithm)
    )
    assert rms(first, second) < 0.02 * rms(first, high[:1])


def test_the_order_of_the_neighbours_does_not_matter(monkeypatch):
    high = np.array([texture((24, 20), seed, sigma=1) for seed in range(9)])
    model, low, query = fit(high[1:], 2, 12), block_average(high[:1], 2), NeighborIndex.query
    expected = model.predict(low)
    monkeypatch.setattr(NeighborIndex, "query", lambda *given: [part[:, ::-1] for part in query(*given)])
    assert_allclose(model.predict(low), expected, atol=1e-3)


@pytest.mark.parametrize("n_neighbors", [1, 4])
@pytest.mark.parametrize("search", ["per_pixel", "global"])
def test_mirrors_are_searched_only_when_wanted(n_neighbors, search):
    high = np.array([texture((32, 32), seed, sigma=1) for seed in range(3)])
    high = np.concatenate([high, 250 - high])  # A flat mean favours no axis over the middle.
    high[:, :, [0, -1]] += 30 * (np.arange(32) % 2)[:, None]
    mirrored = high[:1, :, ::-1]
    off, auto, on = (
        rms(fit(high, 4, n_neighbors, search=search, mirror=mirror).predict(degrade(mirrored, 4)), mirrored)
        for mirror in (False, "auto", True)
    )
    assert on < 0.7 * off
    assert auto == (on if search == "per_pixel" else off)


def test_faces_are_mirrored_about_their_own_axis():
    faces = np.pad(toy_faces(6, (32, 23)), [(0, 0), (0, 0), (0, 1)], "edge")
    mirrored = np.pad(faces[:1, :, -2::-1], [(0, 0), (0, 0), (0, 1)], "edge")
    assert rms(fit(faces, 4, 1).predict(block_average(mirrored, 4)), mirrored) < 0.5


@pytest.mark.parametrize(("n_neighbors", "step"), [(1, 2), (4, 4)])
def test_shifts_widen_the_training_set(n_neighbors, step):
    high = np.array([texture((40, 40), seed, sigma=1) for seed in range(5)])
    moved = np.pad(high[:1], [(0, 0), (step, 0), (0, step)], "symmetric")[:, :40, step:]
    still, shifted = (
        rms(fit(high, 4, n_neighbors, max_shift=shift, mirror=False).predict(block_average(moved, 4)), moved)
        for shift in (0, step)
    )
    assert shifted < 0.95 * still


def test_predicted_gradients_move_with_their_frame():
    """A second frame, half a pixel on, finds the moved copy; its detail must land on the first's."""
    high = np.array([texture((48, 48), seed, sigma=1) for seed in range(3)]).round()
    moved = np.pad(high[0], (0, 2), "symmetric")[2:, 2:]
    burst = Burst(block_average([high[0], moved], 4), shifts=[[0, 0], [0.5, 0.5]])
    found = fit(high, 4, 1, max_shift=2, mirror=False).transform([burst])[0].prediction.gradients
    expected, inner = derivatives(high[0]), np.s_[:, 12:-12, 12:-12]
    assert rms(found[inner], expected[inner]) < 0.2 * rms(expected[inner])


def test_a_training_image_is_never_predicted_from_itself(toy_train):
    low, model = degrade(toy_train, 4), make_hallucinator()
    samples = model[:-1].fit_transform(low, toy_train)
    assert all(sample.prediction is None for sample in samples)
    with pytest.raises(ValueError, match="fit_transform"):
        model[-1].fit(samples, toy_train).predict(samples)


def test_more_neighbours_than_examples(toy_train, toy_test):
    for search in ("per_pixel", "global"):
        found = fit(toy_train[:1], 4, 500, search=search).predict(degrade(toy_test[:1], 4))
        assert rms(found, toy_test[:1]) < 0.6 * toy_test.std()


def test_features_changed_after_the_fit_are_refused(toy_train):
    low = degrade(toy_train, 4)
    with pytest.raises(ValueError, match="Fit again"):
        make_hallucinator().fit(low, toy_train).set_params(features__level_decay=0.9).predict(low[:1])


def test_the_table_of_parent_structures_has_named_columns():
    ramp = np.tile(10.0 * np.arange(8), (1, 8, 1))
    step = PyramidFeatures(derivative_weight=1, n_levels=2).fit(ramp, ramp.repeat(2, 1).repeat(2, 2))
    row = dict(zip(step.get_feature_names_out(), step.parent_structures(ramp)[3 * 8 + 4], strict=True))
    assert [row[name] for name in ("laplacian_0", "dx_0", "dy_0", "dxx_0")] == pytest.approx([-5, 7.5, 0, 0])


@pytest.mark.parametrize("n_neighbors", [1, 3])
@pytest.mark.parametrize("search", ["per_pixel", "global"])
@pytest.mark.parametrize("mirrored", [False, True])
def test_kneighbors_finds_where_each_patch_was_cut(n_neighbors, search, mirrored):
    high = np.array([texture((40, 32), seed, sigma=1.5) for seed in range(3)]).round()
    high = np.concatenate([high, 250 - high])  # A flat mean favours no axis over the middle.
    wanted = high[2, :, ::-1] if mirrored else high[2]
    model = fit(high, 4, n_neighbors, search=search, mirror=True)
    (found,) = model.kneighbors(block_average(wanted[None], 4))
    assert found.image.shape == (len(found.patch), n_neighbors)
    assert (np.diff(found.distance) >= 0).all()
    expected = found.patch * (-1, 1) + (32 - found.size, 0) if mirrored else found.patch
    assert (found.image[:, 0] == 2).all()
    assert (found.mirrored[:, 0] == mirrored).all()
    assert_allclose(found.position[:, 0], expected)


def test_a_shift_of_one_pixel_is_searched():
    high = np.array([texture((40, 40), seed, sigma=1.5) for seed in range(3)])
    low = block_average(np.pad(high[:1], [(0, 0), (0, 0), (1, 0)], "edge")[..., :40], 4)
    for max_shift in (0, 1):
        (found,) = fit(high, 4, 2, max_shift=max_shift, mirror=False).kneighbors(low)
        assert np.median(found.patch - found.position[:, 0], 0).tolist() == [max_shift, 0]
    with pytest.raises(ValueError, match="max_shift=1"):
        fit(high, 4, search="global", max_shift=1)
