"""Muon (Jordan et al., 2024): momentum whose every step is made nearly orthogonal.

PyTorch's own works in bfloat16, which takes most of the training time on a processor that lacks it.
"""

from .layers import Array

_MOMENTUM, _WEIGHT_DECAY = 0.95, 0.02
_QUINTIC, _N_ITERATIONS = (3.4445, -4.775, 2.0315), 5


def orthogonalised(matrix: Array) -> Array:
    """Bring a tensor's singular values near 1, by the Newton–Schulz steps ``X ← (a + b G + c G²) X``.

    ``G = X X'`` is far smaller than ``X``, so the steps are multiplied together first and applied once.
    """
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-7)
    (a, b, c), gram = _QUINTIC, matrix @ matrix.T
    product = identity = gram.new_ones(len(gram)).diag()
    for _ in range(_N_ITERATIONS):
        step = a * identity + b * gram + c * gram @ gram
        product, gram = step @ product, step @ gram @ step
    return product @ matrix


def muon_step(weight: Array, momentum: Array, rate: float) -> None:
    """Move a matrix against its ``grad``, with Nesterov's ``momentum``. Both are changed in place."""
    momentum.lerp_(weight.grad, 1 - _MOMENTUM)
    direction = orthogonalised(weight.grad.lerp(momentum, _MOMENTUM))
    tallness = max(1, len(weight) / weight.shape[1]) ** 0.5
    weight.data.mul_(1 - rate * _WEIGHT_DECAY).sub_(direction, alpha=rate * tallness)
