import numpy as np
import pytest
from scipy import fft

from sk_halluc import degrade
from sk_halluc.imaging.observation import Observation
from sk_halluc.imaging.solver import smoothness, solve
from sk_halluc.imaging.warps import Grid
from tests.synthetic import rms, texture


@pytest.mark.parametrize("tol", [0.01, 0.3])
@pytest.mark.parametrize(
    "camera", [{}, {"blur": 0.5}, {"fill_factor": 0.5}, {"max_rotation": 15}, {"noise": 8}]
)
def test_solution_is_within_about_tol_of_a_dense_solve(camera, tol):
    shape = (21, 18)
    burst = degrade([texture(shape)], 3, n_frames=3, random_state=0, **camera)[0]
    observation = Observation(burst, Grid.covering(burst.frame_shape, 3))
    impulses = np.eye(21 * 18).reshape(-1, *shape)
    matrix = np.stack([observation.camera.project(impulse).ravel() for impulse in impulses], 1)
    cosines = fft.dctn(impulses, axes=(1, 2), norm="ortho").reshape(len(impulses), -1)
    prior = cosines * smoothness(shape).ravel() @ cosines.T
    centre, pull = texture(shape, seed=1), np.random.default_rng(0).normal(0, 0.01, shape)
    weighted = matrix.T * observation.precision.ravel()
    expected = np.linalg.solve(
        weighted @ matrix + prior, weighted @ burst.frames.ravel() + prior @ centre.ravel() + pull.ravel()
    )
    found = solve(observation, smoothness(shape), centre=centre, linear_term=pull, tol=tol)
    assert rms(found.ravel(), expected) < 3 * tol
