import numpy as np
import pytest
from scipy import ndimage

from sk_halluc import degrade, enhance, load_face_model


@pytest.fixture(scope="module")
def face(scene):
    return scene()


@pytest.fixture(scope="module")
def alone(face):
    return face.error(enhance([face.frame()], box=face.box, scale=4))


def fused(face, others):
    return enhance([face.frame(), *others], box=face.box, scale=4)


def painted(face, offset, size, value):
    """Return a change that paints an ellipse at ``offset`` from between the eyes."""
    x, y = face.sharp_eyes.mean(0) + offset
    rows, columns = np.indices(face.sharp.shape)
    inside = ndimage.gaussian_filter((np.hypot((columns - x) / size[0], (rows - y) / size[1]) < 1) * 1.0, 1)
    return lambda image: image + inside * (value - image)


def test_more_frames_help_and_are_reported(face, alone):
    result = fused(face, face.moved(4))
    assert face.error(result) < 0.85 * alone
    assert result.frames_used == [0, 1, 2, 3, 4]
    assert result.residuals.max() < 3


@pytest.mark.parametrize("count", [1, 4])
@pytest.mark.parametrize(
    ("offset", "size", "value"),
    [((0, 0), (24, 3), 150), ((0, 36), (11, 5), 30), ((-12, 20), (16, 34), 190)],
    ids=["blink", "open mouth", "hand"],
)
def test_a_change_in_every_other_frame_does_no_harm(face, alone, count, offset, size, value):
    assert face.error(fused(face, face.moved(count, painted(face, offset, size, value)))) < 1.02 * alone


def test_a_change_of_exposure_is_undone(face, alone):
    assert face.error(fused(face, face.moved(3, lambda image: 0.7 * image + 20))) < 0.9 * alone


@pytest.mark.parametrize("kind", ["repeat", "cut", "black"])
def test_useless_frames_do_not_count(face, alone, scene, kind):
    other = {
        "repeat": face.frame(),
        "cut": np.resize(scene(person=0).frame().T, face.frame().shape),
        "black": np.zeros_like(face.frame()),
    }[kind]
    result = fused(face, [other, other])
    assert face.error(result) < 1.02 * alone
    assert result.frames_used == [0]


@pytest.mark.parametrize(("apart", "scale"), [(4, 8), (16, 2)])
def test_a_cut_gives_what_the_reference_alone_does(scene, apart, scale):
    face = scene(apart, scale)
    one, five = (
        enhance([face.frame(), *face.moved(count, np.flipud)], box=face.box, scale=scale) for count in (0, 4)
    )
    np.testing.assert_allclose(five.image, one.image, atol=0.01)
    assert five.frame_weights[1:].tolist() == [0] * 4
    assert np.isnan(five.residuals[1:]).all()


@pytest.mark.parametrize(("apart", "scale"), [(4, 8), (8, 4)])
def test_heavy_compression_needs_no_quantizer(scene, apart, scale):
    face = scene(apart, scale)
    frames = degrade([face.sharp], scale, n_frames=9, codec="h264", crf=32, random_state=0)[0].frames
    assert face.gain(enhance(frames, box=face.box, scale=scale)) < 1


def test_noisy_frames_all_count_and_beat_their_plain_mean(scene):
    face = scene(person=0)
    frames = np.random.default_rng(0).normal(face.frame(), 10, (9, *face.frame().shape)).clip(0, 255)
    result = enhance(frames, box=face.box, scale=4)
    assert result.frames_used == list(range(9))
    assert face.error(result) < face.error(result, enhance([frames.mean(0)], box=face.box, scale=4).spline)


def test_each_frame_that_is_left_out_has_its_reason(face):
    frames = [face.frame(), *face.moved(3), face.frame(), np.flipud(face.frame()), *face.moved(1)]
    missing = np.zeros(np.shape(frames), bool)
    missing[-1] = True
    notes = enhance(frames, box=face.box, missing=missing).frame_notes
    assert notes[:4] == ("",) * 4
    assert all(word in note for word, note in zip(["repeats", "differs", "masked"], notes[4:], strict=True))


@pytest.mark.parametrize(
    "change",
    [
        {"camera__blur": 1.0},
        {"register__robust": False},
        {"register__motion": "translation"},
        {"align__method": "affine"},
        {"map__sigma_noise": 1000},
    ],
    ids=str,
)
def test_every_step_of_the_model_acts(face, change):
    frames = [face.frame(), *face.moved(2, painted(face, (0, 36), (11, 5), 30))]
    usual, changed = (
        enhance(frames, box=face.box, model=load_face_model().set_params(**params)).image
        for params in ({}, change)
    )
    assert abs(changed - usual).max() > 1


def test_the_face_is_followed_far_across_the_frame(face, alone):
    others = [np.roll(frame, 7 * (i + 1), 1) for i, frame in enumerate(face.moved(3))]
    assert face.error(fused(face, others)) < 0.9 * alone
