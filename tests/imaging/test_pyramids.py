import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import fft

from sk_halluc.imaging import pyramids
from tests.synthetic import derivative_matrices

SHAPES = [(8, 8), (7, 5), (13, 6), (2, 3), (1, 1), (1, 9)]


def random_image(shape):
    return np.random.default_rng(0).uniform(0, 255, shape)


def test_gaussian_pyramid_by_hand():
    levels = pyramids.gaussian_pyramid(np.array([[0, 4, 8], [4, 8, 16], [20, 40, 100]]), 3)
    assert_allclose(levels[1], [[4, 12], [30, 100]])
    assert_allclose(levels[2], [[36.5]])


@pytest.mark.parametrize("shape", SHAPES)
def test_laplacian_pyramid_adds_up_to_the_image(shape):
    image = random_image(shape)
    levels = pyramids.laplacian_pyramid(pyramids.gaussian_pyramid(image, 4))
    rows, columns = np.indices(shape)
    assert_allclose(sum(level[rows >> i, columns >> i] for i, level in enumerate(levels)), image, atol=1e-3)


@pytest.mark.parametrize("shape", SHAPES)
def test_derivatives_their_adjoint_and_their_gain_match_dense_matrices(shape):
    image, fields, matrices = random_image(shape), random_image((4, *shape)), derivative_matrices(shape)
    assert_allclose(
        pyramids.derivatives(image).reshape(4, -1), [m @ image.ravel() for m in matrices], atol=1e-4
    )
    assert_allclose(
        pyramids.derivatives_adjoint(fields).ravel(), np.vstack(matrices).T @ fields.ravel(), atol=1e-4
    )
    gram = sum(weight * m.T @ m for weight, m in zip([1, 1, 0.3, 0.3], matrices, strict=True))
    filtered = fft.idctn(pyramids.derivative_gain(shape, 0.3) * fft.dctn(image))
    assert_allclose(filtered.ravel(), gram @ image.ravel(), atol=1e-3)


def test_first_derivatives_are_blind_to_a_checkerboard_and_second_are_not():
    fields = pyramids.derivatives(np.indices((9, 9)).sum(0) % 2.0)[:, 2:-2, 2:-2]
    assert_allclose(fields[:2], 0, atol=1e-7)
    assert_allclose(abs(fields[2:]), 1 / 3, rtol=1e-6)


@pytest.mark.parametrize("shape", SHAPES)
def test_parent_structure_holds_the_weighted_features_of_each_ancestor(shape):
    image = random_image(shape)
    structures = pyramids.parent_structures(image, 3, 0.4, 0.7)
    assert structures.shape == (*shape, 15)
    gaussian = pyramids.gaussian_pyramid(image, 3)
    rows, columns = np.indices(shape)
    for depth, (level, laplacian) in enumerate(
        zip(gaussian, pyramids.laplacian_pyramid(gaussian), strict=True)
    ):
        slopes = [0.4 * (m @ level.ravel()).reshape(level.shape) for m in derivative_matrices(level.shape)]
        expected = 0.7**depth * np.stack([laplacian, *slopes], -1)[rows >> depth, columns >> depth]
        assert_allclose(structures[..., 5 * depth : 5 * depth + 5], expected, atol=1e-3)


def test_a_stack_is_described_image_by_image():
    images = random_image((3, 7, 5))
    alone = [pyramids.parent_structures(image, 3, 0.5, 0.5) for image in images]
    assert_allclose(pyramids.parent_structures(images, 3, 0.5, 0.5), alone, atol=1e-4)
