import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from sk_halluc.priors.neighbors.cells import CellIndex
from sk_halluc.priors.patches.index import NeighborIndex, with_norms


@pytest.mark.parametrize("algorithm", ["brute", "kd_tree", "ball_tree"])
@pytest.mark.parametrize("k", [1, 5, 80])
@pytest.mark.parametrize("layout", [(1,), (30,), (3001,), (2, 3, 4), (3, 3, 100)])
@pytest.mark.parametrize("ties", [False, True])
def test_exact_back_ends_find_the_least_distances(algorithm, k, layout, ties):
    rng = np.random.default_rng(0)
    points, queries = (rng.normal(size=(*shape, 4)).astype(np.float32) for shape in (layout, (20,)))
    points = points.round() if ties else points
    numbers, distances = NeighborIndex(with_norms(points.swapaxes(-1, -2)), algorithm).query(queries, k)
    every = cdist(queries, points.reshape(-1, 4), "sqeuclidean")
    assert_allclose(np.sort(distances), np.sort(every)[:, :k], atol=1e-4)
    assert_allclose(np.take_along_axis(every, numbers, 1), distances, atol=1e-4)
    assert np.diff(np.sort(numbers)).all()


def test_clustered_search_finds_most_true_neighbours():
    rng = np.random.default_rng(0)
    points, queries = (rng.normal(size=(n, 6)).astype(np.float32) for n in (12_000, 100))
    numbers, distances = CellIndex(points).query(queries, 10)
    every = cdist(queries, points, "sqeuclidean")
    assert_allclose(np.take_along_axis(every, numbers, 1), distances, rtol=1e-3)
    assert np.mean(distances <= np.sort(every)[:, 9:10] * 1.001) > 0.8
    assert np.mean(distances.min(1) <= every.min(1) * 1.001) > 0.95
