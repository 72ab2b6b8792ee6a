import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sk_halluc.imaging import warps
from sk_halluc.imaging.matching import best_offset, match_scores
from tests.synthetic import similarity, texture

POINTS = np.array([[1.0, 2], [7, 3], [4, 9]])


def test_compose_and_invert_match_homogeneous_matrices():
    outer, inner = np.random.default_rng(0).normal(size=(2, 2, 3))
    square = [np.vstack([warp, [0, 0, 1]]) for warp in (outer, inner)]
    assert_allclose(warps.compose(outer, inner), (square[0] @ square[1])[:2])
    assert_allclose(warps.invert(outer), np.linalg.inv(square[0])[:2])


def test_scaling_keeps_the_top_left_corner():
    assert_allclose(
        warps.apply(warps.scaling(4), np.array([[-0.5, -0.5], [0, 1]])), [[-0.5, -0.5], [1.5, 5.5]]
    )


@pytest.mark.parametrize(
    ("warp", "n"), [(similarity(2, 30, (4, -1)), 2), (np.array([[1, 0.4, 2], [0.1, 3, 5]]), 3)]
)
def test_fit_warp_recovers_the_warp(warp, n):
    assert_allclose(warps.fit_warp(POINTS[:n], POINTS[:n] @ warp[:, :2].T + warp[:, 2]), warp, atol=1e-12)


def test_resample_moves_the_picture_forwards():
    image = texture((20, 20))
    assert_allclose(
        warps.resample(image, warps.translation([3, 1]), (20, 20))[1:, 3:], image[:-1, :-3], atol=0.01
    )


def test_shrinking_does_not_alias():
    stripes = np.tile([0.0, 200], (60, 30))
    assert_allclose(warps.resample(stripes, warps.scaling(1 / 5), (12, 12))[2:-2, 2:-2], 100, atol=1)


def test_fill_nearest():
    row = np.array([[1, 0, 0, 0, 0, 9]])
    assert_array_equal(warps.fill_nearest(row, row > 0), [[1, 1, 1, 9, 9, 9]])


def test_a_template_is_found_whatever_its_exposure():
    image = texture((30, 40))
    template = 0.5 * image[7:19, 21:31] + 40
    scores = match_scores(image, template, np.ones(image.shape), np.ones(template.shape))
    offset, score = best_offset(scores, template.shape, np.array([18, 9]))
    assert offset.tolist() == [21, 7]
    assert score > 0.95
