import numpy as np
import pytest

from sk_halluc.network.muon import muon_step, orthogonalised

torch = pytest.importorskip("torch")


@pytest.mark.parametrize("shape", [(8, 40), (40, 8), (1, 5)])
def test_singular_values_come_near_one_and_the_vectors_stay(shape):
    matrix = np.random.default_rng(0).normal(0, 1e-3, shape).astype(np.float32)
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    values = left.T @ orthogonalised(torch.from_numpy(matrix)).numpy() @ right.T
    np.testing.assert_allclose(values, np.diag(np.diag(values)), atol=1e-4)
    assert (abs(np.diag(values) - 1) < 0.35).all()


@pytest.mark.parametrize("shape", [(8, 40), (40, 8)])
def test_steps_agree_with_those_of_pytorch(shape):
    ours, momenta = torch.ones((2, *shape)), torch.zeros((2, *shape))
    first, second = (torch.ones(shape, requires_grad=True) for _ in range(2))
    optimizer = torch.optim.Muon([first, second], lr=0.1, weight_decay=0.02)
    for gradients in np.random.default_rng(0).standard_normal((4, 2, *shape), np.float32):
        gradients[1] *= 100
        first.grad, second.grad = map(torch.tensor, gradients)
        muon_step(ours, torch.tensor(gradients), momenta, 0.1)
        optimizer.step()
    theirs = torch.stack([first, second])
    # Theirs rounds to bfloat16, which has two or three digits.
    assert (ours - theirs).norm() < 0.05 * (theirs - 1).norm()
