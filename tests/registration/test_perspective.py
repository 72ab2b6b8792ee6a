import numpy as np
import pytest

from sk_halluc import Burst, FrameRegistration
from sk_halluc.imaging import homographies, warps
from tests import signs


def registered(corners):
    burst = Burst(np.stack([signs.view(c) for c in corners]), box=(28, 16, 48, 14))
    return FrameRegistration("auto").transform([burst])[0]


@pytest.mark.parametrize(("growth", "turn"), [(0, 0), (0, 1), (0.8, 0), (-0.35, 0), (0.6, -1)])
def test_pixels_of_a_plate_are_placed_where_the_true_homography_puts_them(growth, turn):
    corners = signs.path(growth, turn)
    burst, pixels = registered(corners), warps.pixel_centres((48, 112))
    found = warps.apply(burst.warps[:, None], pixels) + (0 if burst.flow is None else burst.flow)
    for seen, places, trust in zip(corners, found, burst.trust(), strict=True):
        true = signs.homography(seen, corners[0])(pixels.reshape(-1, 2)).reshape(pixels.shape)
        on_letters = (abs(true - (51.5, 22.5)) < (20, 4)).all(-1)
        assert np.sqrt(np.mean((places - true)[on_letters] ** 2)) < 0.1
        assert trust[on_letters].mean() > 0.5
    assert turn == 0 or burst.flow is not None


@pytest.mark.parametrize("other", [np.zeros, np.random.default_rng(0).random])
def test_frame_of_something_else_gets_no_weight(other):
    frames = [signs.view(c) for c in signs.path(n_frames=4)]
    frames[2] = (255 * other((48, 112))).astype(np.uint8)
    (burst,) = FrameRegistration("perspective").transform([Burst(frames, box=(28, 16, 48, 14))])
    weights = burst.trust()[:, 16:30, 28:76].mean((1, 2))
    assert weights[2] < 0.01
    assert weights[[1, 3]].min() > 0.5


def test_homography_agrees_with_scikit_image_and_its_tangent_with_differences():
    rng = np.random.default_rng(0)
    source, target = signs.OUTLINE + rng.normal(0, 2, (2, 4, 2))
    fitted, points = homographies.fit_homography(source, target), rng.normal(0, 5, (9, 2))
    true = signs.homography(source, target)
    np.testing.assert_allclose(homographies.project(fitted, points), true(points), atol=1e-8)
    near = points[0] + 1e-4 * points
    np.testing.assert_allclose(
        warps.apply(homographies.tangent(fitted, points[0]), near), true(near), atol=1e-6
    )
