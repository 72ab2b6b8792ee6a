import numpy as np
from skimage import data

from sk_halluc import Burst, Grid, cubic_spline, degrade, load_face_model
from sk_halluc.datasets import load_sample_portraits
from sk_halluc.imaging.warps import compose, translation
from tests.synthetic import rms


def on_grid(burst, grid):
    options = {"shifts": burst.shifts, "landmarks": [[60, 40], [70, 40]], "output": grid}
    return load_face_model().predict([Burst(burst.frames, **options)])[0]


def test_tiles_leave_no_seam_and_a_part_agrees_with_the_whole():
    high = data.camera()[100:260, :500].astype(float)
    burst = degrade([high], 2, n_frames=2, max_shift=2, random_state=0)[0]
    grid = Grid.covering(burst.frame_shape, 2)
    whole = on_grid(burst, grid)
    error, spline_error = (abs(image - high).mean(0) for image in (whole, cubic_spline([burst], 2)[0]))
    assert (np.convolve(error - spline_error, np.ones(8), "valid") < 0).all()
    part = on_grid(burst, Grid((60, 80), compose(translation((-130, -50)), grid.warp)))
    assert rms(part, whole[50:110, 130:210]) < 0.5 * rms(part, high[50:110, 130:210])


def test_a_mark_that_the_input_shows_is_kept(aligned_face_model):
    plain = load_sample_portraits().images[:1].astype(float)
    marked, mark = plain.copy(), np.s_[0, 78:83, 25:30]
    marked[mark] -= 70
    change = aligned_face_model.predict(degrade(marked, 4)) - aligned_face_model.predict(degrade(plain, 4))
    assert change[mark].mean() < -30


def test_a_flat_colour_stays_flat():
    frame = np.full((1, 32, 24, 3), (200, 30, 60), np.uint8)
    assert abs(load_face_model(aligned=True).predict(frame) - (200, 30, 60)).max() < 0.01


def test_a_hidden_eye_comes_back_as_an_eye(aligned_face_model):
    face = load_sample_portraits().images[0].astype(float)
    hidden = face.copy()
    hidden[54:72, 20:42] = np.nan
    found = aligned_face_model.predict([hidden])[0]
    iris, cheek = np.s_[61:66, 29:34], np.s_[74:80, 26:36]
    assert found[cheek].mean() - found[iris].mean() > (face[cheek].mean() - face[iris].mean()) / 2
