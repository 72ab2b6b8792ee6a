from numpy.testing import assert_array_equal

from sk_halluc import degrade, load_face_model, load_model, save_model


def test_the_built_in_model_round_trips_with_its_eye_finder(astronaut, tmp_path):
    model, X = load_face_model(), degrade([astronaut[0][20:200, 50:200]], 5)
    save_model(model, tmp_path / "model.npz")
    assert_array_equal(load_model(tmp_path / "model.npz").predict(X), model.predict(X))


def test_each_built_in_model_is_the_callers_own():
    load_face_model().set_params(map__sigma_gradient=99)
    assert load_face_model()["map"].sigma_gradient != 99
