import numpy as np
import pytest
from scipy import optimize
from sklearn.exceptions import ConvergenceWarning

from sk_halluc import Burst, MAPSuperResolver, cubic_spline, degrade
from sk_halluc._records import Prediction, Sample
from tests.synthetic import derivative_matrices, overlap_matrix, rms, texture, toy_faces

SHAPE, SCALE = (18, 15), 3
TRUTH = toy_faces(1, SHAPE)[0].astype(float)
SHIFTS = [(0, 0), (0.3, 0.45), (-0.4, 0.2)]
CAMERA = np.vstack([overlap_matrix((6, 5), SCALE, shift) for shift in SHIFTS])
DERIVATIVES = np.vstack(derivative_matrices(SHAPE))


def solver(**params):
    return MAPSuperResolver(**params).fit(degrade([TRUTH], SCALE), [TRUTH])


def three_frames(hole=False, **camera):
    """The moved frames' borders are left out: they also saw what lies beyond the image."""
    missing = np.ones((3, 6, 5), bool)
    missing[0] = missing[:, 1:-1, 1:-1] = False
    missing[:, 2:4, 1:3] |= hole
    return Burst(np.rint(CAMERA @ TRUTH.ravel()).reshape(3, 6, 5), shifts=SHIFTS, missing=missing, **camera)


def data_rows(burst):
    root = np.sqrt(burst.trust().ravel())
    return CAMERA * root[:, None], burst.frames.ravel() * root


def equation_14(burst, sigma_noise, sigma_gradient, second_weight, gradients=0.0):
    rows, values = data_rows(burst)
    root = np.repeat([1, second_weight**0.5], 2 * TRUTH.size) / sigma_gradient
    system = np.vstack([rows / sigma_noise, DERIVATIVES * root[:, None]])
    return np.linalg.lstsq(system, np.append(values / sigma_noise, root * np.ravel(gradients)), rcond=None)[
        0
    ].reshape(SHAPE)


@pytest.mark.parametrize("hole", [False, True])
@pytest.mark.parametrize("second_weight", [0, 0.2, 1])
@pytest.mark.parametrize("prior", ["none", "image", "gradients"])
def test_matches_a_dense_solve(prior, second_weight, hole):
    burst, image = three_frames(hole), texture(SHAPE)
    gradients = np.random.default_rng(0).normal(0, 3, (4, *SHAPE))
    prediction, wanted = {
        "none": (None, 0.0),
        "image": (Prediction(image), DERIVATIVES @ image.ravel()),
        "gradients": (Prediction(image, gradients=gradients), gradients),
    }[prior]
    model = solver(sigma_noise=1, sigma_gradient=5, second_derivative_weight=second_weight, tol=1e-4)
    found = model.predict([Sample(burst, prediction=prediction)])[0]
    assert rms(found, equation_14(burst, 1, 5, second_weight, wanted)) < 0.05


@pytest.mark.parametrize("hole", [False, True])
def test_default_tolerance_is_a_fraction_of_a_grey_level(hole):
    burst = three_frames(hole)
    found = solver(sigma_noise=0.3, sigma_gradient=10, second_derivative_weight=1).predict([burst])[0]
    assert rms(found, equation_14(burst, 0.3, 10, 1)) < 0.5


def test_weights_divide_the_noise_variance():
    burst = three_frames(weights=np.random.default_rng(0).uniform(0.05, 1, (3, 6, 5)))
    found = solver(sigma_noise=2, sigma_gradient=5, second_derivative_weight=1, tol=1e-3).predict([burst])[0]
    assert rms(found, equation_14(burst, 2, 5, 1)) < 0.05


def test_stated_noise_is_used_unless_overridden():
    burst, params = three_frames(noise=6), {"sigma_gradient": 5, "second_derivative_weight": 1, "tol": 1e-3}
    assert (
        rms(solver(**params).predict([burst])[0], equation_14(burst, 6, 5, 1)) < 0.3
    )  # A small floor is added.
    assert rms(solver(sigma_noise=1, **params).predict([burst])[0], equation_14(burst, 1, 5, 1)) < 0.05


def test_only_the_ratio_of_the_sigmas_matters():
    bursts = degrade([TRUTH], SCALE, n_frames=4, random_state=0)
    first, second = (solver(sigma_noise=s, sigma_gradient=8 * s, tol=1e-3).predict(bursts) for s in (0.5, 4))
    assert rms(first, second) < 0.05


def test_huber_matches_a_general_optimiser():
    burst, threshold = three_frames(), 3.0
    rows, values = data_rows(burst)

    def cost(x):
        misfit, slopes = rows @ x - values, DERIVATIVES @ x
        clipped = slopes.clip(-threshold, threshold)
        return (
            misfit @ misfit + clipped @ (2 * slopes - clipped) / 25,
            2 * rows.T @ misfit + 2 * DERIVATIVES.T @ clipped / 25,
        )

    quadratic = equation_14(burst, 1, 5, 1)
    expected = optimize.minimize(cost, quadratic.ravel(), jac=True, method="L-BFGS-B", tol=1e-13).x
    model = solver(
        sigma_noise=1, sigma_gradient=5, second_derivative_weight=1, huber_threshold=threshold, tol=0.01
    )
    assert rms(model.predict([burst]).ravel(), expected) < 0.1 * rms(quadratic.ravel(), expected)


def test_stopping_early_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        solver(max_iter=1, tol=1e-4).predict([three_frames()])


def test_each_sample_has_its_own_frames_and_more_are_better():
    bursts = [Burst(degrade([TRUTH], SCALE))]
    bursts += [degrade([TRUTH], SCALE, n_frames=n, random_state=0)[0] for n in (4, 16)]
    errors = [rms(image, TRUTH) for image in solver(sigma_noise=0.5).predict(bursts)]
    assert errors[2] < errors[1] < errors[0]
    assert errors[2] < 0.6 * rms(cubic_spline(bursts[:1], SCALE), TRUTH)


def test_frames_of_a_finer_scene_beat_the_spline_at_scale_2():
    scene, offsets = texture((136, 136), sigma=3), np.array([(0, 0), (3, 1), (-1, 3), (2, -3)])
    views = np.stack([scene[4 + y : 132 + y, 4 + x : 132 + x] for x, y in offsets])
    truth, burst = degrade(views[:1], 4), Burst(np.rint(degrade(views, 8)), shifts=offsets / 8)
    found = MAPSuperResolver().fit(degrade(truth, 2), truth).predict([burst])
    assert rms(found, truth) < 0.9 * rms(cubic_spline([burst], 2), truth)


def test_a_page_too_large_for_dense_factors():
    page = texture((24, 330), sigma=3)
    assert rms(solver().predict(degrade([page], SCALE, n_frames=4, random_state=0))[0], page) < 2


def test_unknown_motion_is_refused():
    with pytest.raises(ValueError, match=r"3 frames.*FrameRegistration"):
        solver().predict([Burst(three_frames().frames)])
