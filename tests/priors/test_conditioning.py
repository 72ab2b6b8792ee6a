import numpy as np
import pytest
from numpy.testing import assert_allclose

from sk_halluc.priors.patches.conditioning import Posterior, inverse_cholesky

FREE = 1e7  # a prior variance for the brightness that leaves it free
SIZES = pytest.mark.parametrize(("rank", "n_rows"), [(9, 4), (4, 9), (6, 6), (30, 45), (45, 30)])


def problem(rank, n_rows):
    rng = np.random.default_rng(0)
    precision = rng.uniform(0.5, 2, (3, n_rows))
    precision[1, :2] = 0
    arrays = rng.normal(0, 2, (3, rank, n_rows)), precision, rng.normal(50, 5, (3, n_rows))
    return [array.astype(np.float32) for array in arrays]


def textbook(responses, precision, y):
    """Return the mean and covariance of (z, brightness), the squared length of y and the log-determinant."""
    used = precision > 0
    rows = np.vstack([responses, np.ones(len(y))]).T[used]
    prior = np.diag([*np.ones(len(responses)), FREE])
    covariance = rows @ prior @ rows.T + np.diag(1 / precision[used])
    gain = np.linalg.solve(covariance, rows @ prior).T
    length = y[used] @ np.linalg.solve(covariance, y[used])
    return (
        gain @ y[used],
        prior - gain @ rows @ prior,
        length,
        np.linalg.slogdet(covariance)[1] - np.log(FREE),
    )


@SIZES
def test_mean_and_likelihood_match_the_textbook(rank, n_rows):
    responses, precision, y = problem(rank, n_rows)
    posterior, which = Posterior(responses, precision), np.array([2, 1, 1])
    z, level, length = posterior.infer(y, which)
    for i, gaussian in enumerate(which):
        mean, _, expected, log_determinant = textbook(responses[gaussian], precision[gaussian], y[i])
        assert_allclose([*z[i], level[i]], mean, atol=2e-3)
        assert length[i] == pytest.approx(expected, rel=2e-3, abs=2e-3)
        assert posterior.log_determinant()[gaussian] == pytest.approx(log_determinant, abs=2e-3)


@SIZES
def test_draws_have_the_posterior_covariance(rank, n_rows):
    responses, precision, y = problem(rank, n_rows)
    z, level = Posterior(responses, precision).deviations(8000, np.random.default_rng(0))
    for i in range(3):
        draws, expected = np.column_stack([z[i], level[i]]), textbook(responses[i], precision[i], y[i])[1]
        scale = np.sqrt(np.outer(np.diag(expected), np.diag(expected)))
        assert_allclose(draws.T @ draws / len(draws) / scale, expected / scale, atol=0.07)


def test_no_evidence_leaves_the_prior():
    responses, precision, y = problem(5, 7)
    assert_allclose(Posterior(responses, 0 * precision).infer(y)[0], 0, atol=1e-6)


@pytest.mark.parametrize("n", [1, 2, 7, 16, 41])
@pytest.mark.parametrize("count", [1, 200])
def test_inverse_cholesky(n, count):
    factors = np.random.default_rng(0).normal(size=(count, n, n))
    matrices = factors @ factors.swapaxes(1, 2) + np.eye(n)
    assert_allclose(inverse_cholesky(matrices.copy()), np.linalg.inv(np.linalg.cholesky(matrices)), atol=1e-5)
