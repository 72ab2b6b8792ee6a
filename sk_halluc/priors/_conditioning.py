"""Condition many small Gaussians on linear observations, all at once."""

import numpy as np

_ALL = slice(None)


def inverse_cholesky(matrices: np.ndarray) -> np.ndarray:
    """Return ``inv(L)``, with ``L L' = S``, for a stack of matrices that are at least the identity.

    LAPACK's cost for each call dwarfs the arithmetic at these sizes; halving leaves batched products.
    """
    n = matrices.shape[-1]
    if n <= 8:
        stacked = np.ascontiguousarray(matrices.transpose(1, 2, 0))
        inverse = np.zeros_like(stacked)
        for j in range(n):
            row = np.einsum("ikp,kp->ip", inverse[:j, :j], stacked[j, :j])
            inverse[j, j] = np.maximum(stacked[j, j] - np.einsum("ip,ip->p", row, row), 1) ** -0.5
            inverse[j, :j] = np.einsum("ip,ikp->kp", row, inverse[:j, :j]) * -inverse[j, j]
        return np.ascontiguousarray(inverse.transpose(2, 0, 1))
    half = (n + 15) // 16 * 8
    inverse = np.zeros_like(matrices)
    top = inverse[:, :half, :half] = inverse_cholesky(matrices[:, :half, :half])
    side = top @ matrices[:, :half, half:]
    side_t = np.ascontiguousarray(side.swapaxes(1, 2))
    bottom = inverse[:, half:, half:] = inverse_cholesky(matrices[:, half:, half:] - side_t @ side)
    inverse[:, half:, :half] = bottom @ (side_t @ -top)
    return inverse


def _transposed(matrices: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(matrices.swapaxes(1, 2))


class Posterior:
    """Models ``y = z @ responses + brightness + noise``, with ``z`` standard normal and brightness free.

    A patch ``μ + z F`` seen through rows ``A`` has ``responses = F A'`` and ``y`` less ``A μ``.
    The mean found here is then ``μ + C A' (A C A' + σ² I)⁻¹ (y - A μ)``, with ``C = F' F``.

    Parameters
    ----------
    responses : ndarray of shape (n_gaussians, rank, n_rows)
    precision : ndarray of shape (n_gaussians, n_rows)
        The noise's inverse variance; zero for a row that is not in use.
    """

    def __init__(self, responses: np.ndarray, precision: np.ndarray) -> None:
        self.total = precision.sum(1) + np.float32(1e-12)
        self.shares, self.root = precision / self.total[:, None], np.sqrt(precision)
        self.mean_response = responses @ self.shares[:, :, None]
        self.whitened = responses - self.mean_response
        self.whitened *= self.root[:, None]
        self.by_rows = responses.shape[2] <= responses.shape[1]
        other = _transposed(self.whitened)
        gram = other @ self.whitened if self.by_rows else self.whitened @ other
        np.einsum("pii->pi", gram)[:] += 1
        self.inverse_root = inverse_cholesky(gram)

    def log_determinant(self) -> np.ndarray:
        """Return that of each covariance of ``y``, with brightness integrated out."""
        rows = np.log(np.where(self.root > 0, self.root, 1)).sum(1)
        return np.log(self.total) - 2 * (rows + np.log(np.einsum("pii->pi", self.inverse_root)).sum(1))

    def _solve(
        self, white: np.ndarray, responses: np.ndarray, which: np.ndarray | slice
    ) -> tuple[np.ndarray, ...]:
        root = self.inverse_root[which]
        half = root @ (white if self.by_rows else responses @ white)
        solved, length = root.swapaxes(1, 2) @ half, (half**2).sum(1)
        if self.by_rows:
            return responses @ solved, length
        return solved, np.maximum((white**2).sum(1) - length, 0)

    def infer(self, y: np.ndarray, which: np.ndarray | slice = _ALL) -> tuple[np.ndarray, ...]:
        """Return the mean of ``z`` and of the brightness, and the squared Mahalanobis length of ``y``.

        Row ``i`` of ``y`` is an observation of Gaussian ``which[i]``.
        """
        level = np.einsum("qm,qm->q", y, self.shares[which])
        white = (y - level[:, None]) * self.root[which]
        z, length = self._solve(white[:, :, None], self.whitened[which], which)
        return z[:, :, 0], level - (z * self.mean_response[which]).sum((1, 2)), length[:, 0]

    def deviations(
        self, n: int, rng: np.random.Generator, which: np.ndarray | slice = _ALL
    ) -> tuple[np.ndarray, ...]:
        """Draw ``n`` departures of ``z`` and of the brightness from their means: ``(q, n, rank)``, ``(q, n)``."""
        responses = self.whitened[which]
        count, rank, n_rows = responses.shape
        draws = rng.standard_normal((count, rank + n_rows + 1, n), np.float32)
        z, noise = draws[:, :rank], draws[:, rank:-1]
        z = z - self._solve(responses.swapaxes(1, 2) @ z + noise, responses, which)[0]
        total = self.total[which, None]
        level = (
            draws[:, -1] * (total > 1e-9) / np.sqrt(total)
            - (self.mean_response[which].swapaxes(1, 2) @ z)[:, 0]
        )
        return z.swapaxes(1, 2), level
