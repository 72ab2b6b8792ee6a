import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from sk_halluc import Burst, FrameRegistration, align_faces, degrade
from sk_halluc.imaging.warps import apply, pixel_centres
from tests.synthetic import rms, similarity, supersampled, texture, tinted


def register(burst, *args, **params):
    return FrameRegistration(*args, **params).transform([burst])[0]


def photograph(scene, shifts, frame_shape, scale=4):
    """Return rounded frames of the middle of a larger scene."""
    corner = (np.array(scene.shape) - scale * np.array(frame_shape))[::-1] / 2 + (scale - 1) / 2
    warps = [similarity(scale, 0, corner + scale * np.array(shift)) for shift in shifts]
    return np.rint([supersampled(scene, warp, frame_shape, n=5 * scale) for warp in warps])


SHIFTS = np.array([[0, 0], [0.4, -0.25], [-0.3, 0.5], [0.15, 0.35]])
SCENE = texture((160, 140), sigma=4)


@pytest.mark.parametrize("n_joint", [0, 2])
@pytest.mark.parametrize("frame_shape", [(32, 24), (16, 12)])
def test_sub_pixel_shifts_of_an_aliased_face(astronaut, frame_shape, n_joint):
    frames = photograph(astronaut[0][:220], SHIFTS, frame_shape, scale=192 // frame_shape[0])
    assert_allclose(register(Burst(frames), n_joint=n_joint).shifts, SHIFTS, atol=0.06)


@pytest.mark.parametrize(
    "change",
    [np.copy, tinted, lambda frames: frames / 255, lambda frames: frames.astype(np.uint16) * 257],
    ids=["grey", "colour", "unit", "16-bit"],
)
def test_shifts_of_several_pixels(change):
    shifts = [[0, 0], [3.4, -2.25], [-2.7, 1.5]]
    assert_allclose(register(Burst(change(photograph(SCENE, shifts, (28, 24))))).shifts, shifts, atol=0.05)


def test_holes_do_not_pull_the_motion():
    frames = photograph(SCENE, SHIFTS, (28, 24))
    frames[:, 8:14, 6:14] = np.nan
    found = register(Burst(frames))
    assert_allclose(found.shifts, SHIFTS, atol=0.06)
    assert not found.trust()[:, 8:14, 6:14].any()


def test_affine_motion():
    truth = degrade([SCENE], 4, n_frames=3, max_rotation=6, random_state=0)[0]
    found, points = register(Burst(truth.frames, missing=truth.missing), "affine"), pixel_centres((40, 35))
    assert rms(apply(found.warps[:, None], points), apply(truth.warps[:, None], points)) < 0.05


def test_local_motion_explains_more_than_an_affine_warp():
    image, points = texture((40, 40)), pixel_centres((40, 40))
    moved = points + 0.7 * np.sin(points[..., ::-1] / 6)
    burst = Burst([image, ndimage.map_coordinates(image, [moved[..., 1], moved[..., 0]], mode="nearest")])
    affine, local = register(burst, "affine"), register(burst, "local")
    miss = rms(apply(local.warps[1], points) + local.flow[1], moved)
    assert miss < 0.6 * rms(apply(affine.warps[1], points), moved)


def test_the_box_chooses_which_motion_counts():
    frames = photograph(SCENE, [[0, 0], [0, 0]], (32, 30))
    frames[:, 6:24, 6:22] = photograph(texture((100, 100), seed=1, sigma=4), [[0, 0], [0.6, -0.4]], (18, 16))
    assert_allclose(register(Burst(frames, box=(7, 7, 14, 16))).shifts[1], [0.6, -0.4], atol=0.15)


def test_what_is_stated_is_kept():
    frames = photograph(SCENE, SHIFTS, (16, 12))
    found = register(Burst(frames, shifts=-SHIFTS, noise=7, blur=0.2))
    assert_array_equal(found.shifts, -SHIFTS)
    assert_array_equal(found.frames, frames)
    assert (found.noise, found.blur) == (7, 0.2)


@pytest.mark.parametrize("white", [1, 255])
def test_unstated_noise_is_estimated_in_grey_levels(white):
    frame = texture((48, 48), sigma=6) + np.random.default_rng(1).normal(0, 8, (48, 48))
    assert register(frame * white / 255).noise == pytest.approx(8, rel=0.4)


def test_exposure_is_matched_to_the_reference():
    frames = photograph(SCENE, SHIFTS, (28, 24))
    dimmed = frames * np.array([1, 0.7, 1.1, 1])[:, None, None] + np.array([0, 10, 0, -15])[:, None, None]
    assert rms(register(Burst(dimmed)).frames, frames) < 1


def test_repeated_and_foreign_frames_get_no_weight():
    frames = photograph(SCENE, SHIFTS, (28, 24))
    frames[2], frames[3] = frames[1], texture((28, 24), seed=5, sigma=1)
    trust = register(Burst(frames)).trust().mean((1, 2))
    assert trust[0] == 1
    assert trust[2:].max() < trust[1] / 20


def test_a_region_that_changed_is_distrusted():
    frames = photograph(SCENE, SHIFTS, (28, 24))
    frames[1, 10:14, 10:14] = 255
    trust = register(Burst(frames)).trust()[1]
    assert trust[10:14, 10:14].mean() < trust[18:26, 2:-2].mean() / 20


@pytest.mark.parametrize("motion", ["translation", "affine", "local"])
@pytest.mark.parametrize("shape", [(12, 10), (3, 2), (1, 1)])
def test_featureless_frames_stay_where_they_are(shape, motion):
    assert_allclose(
        register(Burst(np.full((3, *shape), 90.0)), motion).motion(), [np.eye(2, 3)] * 3, atol=1e-3
    )


def test_a_wholly_missing_frame_is_ignored():
    frames = photograph(SCENE, SHIFTS, (16, 12))
    frames[2] = np.nan
    assert_allclose(register(Burst(frames)).shifts[[1, 3]], SHIFTS[[1, 3]], atol=0.08)


def test_estimated_motion_recovers_most_of_what_known_motion_does(astronaut, aligned_face_model):
    face = align_faces([astronaut[0]], [astronaut[1]])
    known = degrade(np.rint(face).astype(np.uint8), 4, n_frames=6, random_state=0)[0]
    one, estimated, stated = aligned_face_model.predict([known.frames[0], Burst(known.frames), known])
    assert rms(estimated, face) < (rms(one, face) + rms(stated, face)) / 2
