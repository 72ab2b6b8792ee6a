from dataclasses import replace

import numpy as np
import pytest

from sk_halluc import Burst, align_faces, cubic_spline, degrade, sample_images
from tests.synthetic import SCENES, block_average, rms, scene, with_hole


@pytest.fixture(scope="module")
def face(astronaut):
    return np.rint(align_faces([astronaut[0]], [astronaut[1]])).clip(0, 255)


@pytest.mark.parametrize("scale", [4, 8])
def test_draws_differ_and_agree_with_the_input(aligned_face_model, face, scale):
    low = degrade(face, scale)
    draws = sample_images(aligned_face_model, [Burst(low, noise=0, blur=0)], 3, random_state=0)[0]
    assert min(rms(draws[i], draws[i - 1]) for i in range(3)) > 2
    assert rms(block_average(draws, scale), low) < 1
    assert rms(draws, face) < 2 * rms(aligned_face_model.predict(low), face)


def test_draws_that_share_their_work_equal_draws_made_apart(aligned_face_model, face):
    prior, (sample,) = aligned_face_model["prior"], aligned_face_model[:-2].transform(degrade(face, 8))
    shared, apart = (prior.draw(samples, 0) for samples in ([sample] * 2, [sample, replace(sample)]))
    np.testing.assert_array_equal(shared[1].prediction.image, apart[1].prediction.image)


def test_draws_differ_in_a_hole_and_not_around_it(aligned_face_model, face):
    hole = np.s_[52:76, 20:44]
    first, second = sample_images(aligned_face_model, [with_hole(face[0], hole)], 2, random_state=0)[0]
    assert rms(first[hole], second[hole]) > 3
    assert rms(first[90:], second[90:]) < 1


@pytest.mark.parametrize("scale", [4 / 3, 2, 8 / 3, 3.2, 4, 16 / 3, 6.4, 8, 32 / 3, 16])
def test_the_built_in_model_beats_the_spline_at_any_magnification(aligned_face_model, face, scale):
    low = degrade(face, scale)
    assert rms(aligned_face_model.predict(low), face) < rms(cubic_spline(low, scale), face)


@pytest.mark.parametrize(
    "camera",
    [
        {"blur": 0.7},
        {"fill_factor": 0.4},
        {"noise": 12},
        {"n_frames": 3, "max_rotation": 15},
        {"n_frames": 25},
    ],
    ids=str,
)
def test_the_built_in_model_serves_any_camera(aligned_face_model, face, camera):
    bursts = degrade(face, 4, random_state=0, **camera)
    assert rms(aligned_face_model.predict(bursts), face) < 0.95 * rms(cubic_spline(bursts, 4), face)


@pytest.mark.parametrize("hole", [np.s_[54:72, 20:42], np.s_[90:110, 30:66]], ids=["eye", "mouth"])
def test_the_built_in_model_fills_holes(aligned_face_model, face, hole):
    burst = with_hole(face[0], hole)
    found = aligned_face_model.predict([burst])[0]
    assert rms(found[hole], face[0][hole]) < rms(cubic_spline([burst], 1)[0][hole], face[0][hole])
    assert rms((found - face[0])[~burst.missing[0]]) < 1.5


@pytest.mark.parametrize("scale", [4, 8])
@pytest.mark.parametrize("name", SCENES)
def test_the_built_in_model_is_no_worse_than_the_spline_on_scenes(aligned_face_model, name, scale, request):
    if (name, scale) == ("gravel", 8):
        request.applymarker(pytest.mark.xfail(reason="In 16×12 pixels, gravel is taken for noise."))
    high = scene(name)
    low = degrade(high, scale)
    assert rms(aligned_face_model.predict(low), high) < 1.02 * rms(cubic_spline(low, scale), high)


@pytest.mark.parametrize("shape", [(128, 96), (32, 24), (8, 6)])
def test_the_built_in_model_paints_no_face_on_grey(aligned_face_model, shape):
    assert abs(aligned_face_model.predict(np.full((1, *shape), 128, np.uint8)) - 128).max() < 0.5


@pytest.mark.parametrize("shape", [(32, 32), (4, 3)])
def test_frames_that_cannot_cover_the_face_are_refused(aligned_face_model, shape):
    with pytest.raises(ValueError, match=rf"{shape[0]}, {shape[1]}.*128, 96"):
        aligned_face_model.predict(np.ones((1, *shape)))
