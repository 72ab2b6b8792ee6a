"""Muon (Jordan et al., 2024): momentum whose every step is made nearly orthogonal.

PyTorch's own works in bfloat16, which takes most of the training time on a processor that lacks it.
"""

from .layers import Array

_MOMENTUM, _WEIGHT_DECAY = 0.95, 0.02
_QUINTIC, _N_ITERATIONS = (3.4445, -4.775, 2.0315), 5


def orthogonalised(matrix: Array) -> Array:
    """Bring each matrix's singular values near 1, by the Newton–Schulz steps ``X ← (a + b G + c G²) X``.

    ``G = X X'`` is far smaller than ``X``, so the steps are multiplied together first and applied once.
    """
    if matrix.shape[-2] > matrix.shape[-1]:
        return orthogonalised(matrix.mT).mT
    matrix = matrix / (matrix.norm(dim=(-2, -1), keepdim=True) + 1e-7)
    (a, b, c), gram = _QUINTIC, matrix @ matrix.mT
    product = identity = gram.new_ones(gram.shape[-1]).diag()
    for _ in range(_N_ITERATIONS):
        step = a * identity + b * gram + c * gram @ gram
        product, gram = step @ product, step @ gram @ step
    return product @ matrix


def muon_step(weights: Array, gradients: Array, momenta: Array, rate: float) -> None:
    """Move a stack of matrices against their gradients, with Nesterov's momenta. Both change in place."""
    momenta.lerp_(gradients, 1 - _MOMENTUM)
    directions = orthogonalised(gradients.lerp(momenta, _MOMENTUM))
    tallness = max(1, weights.shape[-2] / weights.shape[-1]) ** 0.5
    weights.mul_(1 - rate * _WEIGHT_DECAY).sub_(directions, alpha=rate * tallness)
