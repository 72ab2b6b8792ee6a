import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sk_halluc import Burst, FaceAligner, align_faces, degrade, load_face_model, make_hallucinator
from sk_halluc.imaging.warps import apply, invert
from tests.synthetic import rms, similarity, supersampled, texture, tinted

CANONICAL = np.array([[31, 63], [63, 63], [47, 83]])
LANDMARKS = np.array([[40.0, 52], [71, 60], [47, 80]])
BLANK = np.zeros((1, 128, 96))


@pytest.mark.parametrize(("method", "n_points"), [("similarity", 2), ("affine", 3)])
def test_landmarks_land_on_the_canonical_points(method, n_points):
    photo = np.dstack(
        [pixels.astype(float) for pixels in (*np.meshgrid(range(120), range(140)), np.ones((140, 120)))]
    )
    x, y = CANONICAL[:n_points].T
    assert_allclose(
        align_faces([photo], [LANDMARKS], method=method)[0][y, x, :2], LANDMARKS[:n_points], atol=0.01
    )
    sample = FaceAligner(method).fit(BLANK, BLANK).transform([Burst([photo], landmarks=LANDMARKS)])[0]
    assert_allclose(apply(sample.grid.warp, LANDMARKS)[:n_points], CANONICAL[:n_points])
    assert np.array_equal(sample.burst.frames[0], photo)


def test_an_aligned_photo_is_unchanged():
    photo = tinted(texture((128, 96))).astype(np.uint8)
    faces = align_faces([photo], [CANONICAL])
    assert faces.dtype == np.uint8
    assert np.array_equal(faces[0], photo)


@pytest.mark.parametrize(
    ("landmarks", "method", "message"),
    [
        ([[40, 50], [40, 50]], "similarity", r"Degenerate.*40.0, 50.0"),
        ([[40, 50], [60, 50], [50, 50]], "affine", "Degenerate.*nose"),
        ([[60, 50], [40, 50]], "similarity", "swapped"),
        ([[60, 50], [40, 50], [50, 70]], "affine", "left first"),
        ([[400, 50], [440, 50]], "similarity", r"outside.*\(128, 96\)"),
        ([[40, 50], [60, 50]], "affine", "three landmarks"),
        ([[40, np.nan], [60, 50]], "similarity", "finite"),
        ([[40, 50], [60, 50]], "projective", "projective"),
    ],
)
def test_bad_landmarks(landmarks, method, message):
    with pytest.raises(ValueError, match=message):
        align_faces(BLANK, [landmarks], method=method)
    with pytest.raises(ValueError, match=message):
        FaceAligner(method).fit(BLANK, BLANK).transform([Burst(BLANK, landmarks=landmarks)])


def test_landmarks_without_an_aligner_are_refused():
    model = make_hallucinator("hardie").set_params(align="passthrough").fit(BLANK, BLANK)
    with pytest.raises(ValueError, match="FaceAligner"):
        model.predict([Burst(BLANK, landmarks=LANDMARKS)])


def turned(face, degrees, scale=3.3, frame_shape=(16, 16)):
    """Photograph an aligned face askew, and say where its eyes are."""
    warp = similarity(scale, degrees)
    warp[:, 2] = np.array(face.shape[::-1]) / 2 - warp[:, :2] @ frame_shape[::-1] / 2
    eyes = (CANONICAL[:2] + 0.5) * len(face) / 128 - 0.5
    return Burst([supersampled(face, warp, frame_shape)], landmarks=apply(invert(warp), eyes))


def test_every_preset_gives_the_canonical_face_from_a_turned_frame(fitted, preset, toy_test):
    bursts = [turned(face, degrees) for face, degrees in zip(toy_test, [-25, 0, 10, 40], strict=True)]
    assert rms(fitted(preset).predict(bursts), toy_test) < 0.6 * toy_test.std()


def test_training_bursts_may_have_landmarks(toy_train, toy_test):
    model = make_hallucinator().fit([turned(face, 10, 4) for face in toy_train], toy_train)
    assert rms(model.predict(degrade(toy_test, 4)), toy_test) < 0.5 * toy_test.std()


@pytest.mark.parametrize("degrees", [-15, 0, 15])
def test_the_built_in_model_finds_eyes_eight_pixels_apart(astronaut, degrees):
    photo, eyes = astronaut
    warp = similarity(5.4, degrees)
    warp[:, 2] = eyes.mean(0) - warp[:, :2] @ (19, 17)
    burst = Burst([supersampled(photo, warp, (40, 40), n=10)], box=(10, 10, 20, 20))
    found = load_face_model()["align"].transform([burst])[0].burst.landmarks
    assert_allclose(found, apply(invert(warp), eyes), atol=0.8)


def test_finding_eyes_needs_its_own_fit(fitted, toy_test):
    with pytest.raises(ValueError, match=r"find_eyes.*Fit again"):
        copy.deepcopy(fitted("hardie")).set_params(align__find_eyes=True).predict(degrade(toy_test, 4))
