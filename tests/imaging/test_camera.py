import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import fft, ndimage

from sk_halluc.imaging.camera import Camera
from sk_halluc.imaging.warps import compose, scaling, translation
from tests.synthetic import overlap_matrix, rms, similarity, supersampled, texture


def shifted_camera(shifts, frame_shape, scale, **optics):
    shape = frame_shape[0] * scale, frame_shape[1] * scale
    return Camera(compose(scaling(scale), translation(shifts)), frame_shape, shape, **optics)


def test_equation_9_by_hand():
    image = np.tile([0.0, 10, 20, 40, 80, 160], (2, 1))
    frames = shifted_camera([[0, 0], [0.25, 0], [-0.5, 0]], (1, 3), 2).project(image)
    assert_allclose(frames[0, 0], [5, 30, 120])
    assert_allclose(frames[1, 0, :2], [(0 / 2 + 10 + 20 / 2) / 2, (20 / 2 + 40 + 80 / 2) / 2])
    assert_allclose(frames[2, 0, 1:], [15, 60])


@pytest.mark.parametrize("shift", [(1, 0), (0, 1)])
def test_a_positive_shift_looks_further_right_or_down(shift):
    first, second = shifted_camera([(0, 0), shift], (5, 5), 3).project(texture((15, 15)))
    x, y = shift
    assert_allclose(second[: 5 - y, : 5 - x], first[y:, x:], rtol=1e-5)


@pytest.mark.parametrize(("frame_shape", "scale"), [((5, 4), 1), ((5, 4), 3), ((2, 3), 16), ((2, 170), 2)])
def test_shifted_frames_are_overlap_averages(frame_shape, scale):
    shifts = [(0, 0), (0.37, -0.21), (-1.4, 0.5)]
    camera = shifted_camera(shifts, frame_shape, scale)
    image = texture(camera.shape, sigma=0.5)
    expected = [overlap_matrix(frame_shape, scale, shift) @ image.ravel() for shift in shifts]
    assert_allclose(camera.project(image).reshape(3, -1), expected, rtol=1e-5)


@pytest.mark.parametrize(
    "optics", [{}, {"blur": 0.6}, {"fill_factor": 0.4}, {"blur": 0.3, "fill_factor": 0.7}]
)
@pytest.mark.parametrize("kind", ["dense", "large", "warped", "flow", "fractional"])
class TestEveryOperator:
    @pytest.fixture
    def camera(self, kind, optics):
        rng = np.random.default_rng(0)
        frame_shape = (4, 110) if kind == "large" else (7, 5)
        scale = 2.6 if kind == "fractional" else 3
        warps = compose(scaling(scale), translation(rng.uniform(-1, 1, (3, 2))))
        if kind == "warped":
            warps[:, :, :2] += rng.normal(0, 0.3, (3, 2, 2))
        flow = rng.normal(0, 0.5, (3, *frame_shape, 2)) if kind == "flow" else None
        return Camera(warps, frame_shape, tuple(round(n * scale) for n in frame_shape), flow=flow, **optics)

    def test_backproject_is_the_adjoint(self, camera):
        rng = np.random.default_rng(1)
        image, frames = rng.normal(size=camera.shape), rng.normal(size=(3, *camera.frame_shape))
        assert np.vdot(camera.project(image), frames) == pytest.approx(
            np.vdot(image, camera.backproject(frames)), rel=1e-4, abs=1e-5
        )

    def test_flat_stays_flat(self, camera):
        assert_allclose(camera.project(np.full(camera.shape, 7.0))[camera.inside > 0], 7, rtol=1e-5)

    def test_normal_operator_in_the_cosine_basis(self, camera):
        image, weights = texture(camera.shape), np.random.default_rng(1).random((3, *camera.frame_shape))
        expected = fft.dctn(camera.backproject(weights * camera.project(image)), norm="ortho")
        assert_allclose(camera.normal(fft.dctn(image, norm="ortho"), weights), expected, atol=2e-3)


@pytest.mark.parametrize("fill_factor", [1, 0.5])
@pytest.mark.parametrize(
    "warp",
    [
        similarity(4, 0, (9.3, 8.1)),
        similarity(2.7, 0, (9.3, 8.1)),
        similarity(4, 12, (16, 6)),
        similarity(3, 45, (30, 5)),
        similarity(4, 90, (50, 6.4)),
        np.array([[4.0, 0.8, 5], [-0.3, 3, 12]]),
        np.array([[-4.0, 0, 50.2], [0, 3, 12]]),
    ],
)
def test_warped_camera_matches_supersampling(warp, fill_factor):
    image = texture((64, 64), sigma=1.5)
    frame = Camera(warp[None], (9, 8), image.shape, fill_factor=fill_factor).project(image)[0]
    assert rms(frame, supersampled(image, warp, (9, 8), fill_factor)) < 0.005 * np.ptp(image)


@pytest.mark.parametrize("degrees", [0, 20])
def test_blur_is_a_gaussian_in_frame_pixels(degrees):
    image, warp = texture((80, 80)), similarity(4, degrees, (28.3, 18))
    frame = Camera(warp[None], (8, 7), image.shape, blur=0.5).project(image)[0]
    assert rms(frame, supersampled(ndimage.gaussian_filter(image, 2.0), warp, (8, 7))) < 0.3


def test_constant_flow_is_a_shift():
    image, flow = texture((24, 18)), np.broadcast_to([0.9, -0.6], (1, 8, 6, 2))
    flowing = Camera(scaling(3)[None], (8, 6), (24, 18), flow=flow)
    assert_allclose(
        flowing.project(image).ravel(), overlap_matrix((8, 6), 3, (0.3, -0.2)) @ image.ravel(), 1e-4
    )


def test_inside_is_the_share_of_light_from_the_image():
    inside = shifted_camera([[0.25, -0.5]], (2, 2), 4).inside[0]
    assert_allclose(inside, [[0.5, 0.375], [1, 0.75]])
