"""Condition many small Gaussians on linear observations, all at once."""

import numpy as np

from .groups import chunks

_ALL = slice(None)
_SOLVED_AT_ONCE, _FACTORISED_AT_ONCE = 120_000, 400_000  # numbers that stay in the processor's caches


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
        count, rank, n_rows = responses.shape
        self.by_rows, side = n_rows <= rank, min(n_rows, rank)
        self.whitened = np.empty(responses.shape, responses.dtype)
        self.inverse_root = np.empty((count, side, side), responses.dtype)
        for part in self._cache_sized(count):
            white = np.subtract(responses[part], self.mean_response[part], out=self.whitened[part])
            white *= self.root[part, None]
            other = np.ascontiguousarray(white.swapaxes(1, 2))
            self.inverse_root[part] = other @ white if self.by_rows else white @ other
        np.einsum("pii->pi", self.inverse_root)[:] += 1
        for part in chunks(count, _FACTORISED_AT_ONCE // side**2):
            self.inverse_root[part] = inverse_cholesky(self.inverse_root[part])

    def _cache_sized(self, count: int) -> list[slice]:
        return chunks(count, _SOLVED_AT_ONCE // self.whitened[0].size)

    def log_determinant(self) -> np.ndarray:
        """Return that of each covariance of ``y``, with brightness integrated out."""
        rows = np.log(np.where(self.root > 0, self.root, 1)).sum(1)
        return np.log(self.total) - 2 * (rows + np.log(np.einsum("pii->pi", self.inverse_root)).sum(1))

    def _solve(
        self, white: np.ndarray, which: np.ndarray | slice, z: np.ndarray | None = None
    ) -> tuple[np.ndarray, ...]:
        """Explain the columns of ``white``, plus the response to ``z``, by the mean of the latent values."""
        solved, lengths = [], []
        for part in self._cache_sized(len(white)):
            some = part if isinstance(which, slice) else which[part]
            responses, root = self.whitened[some], self.inverse_root[some]
            y = white[part] if z is None else white[part] + responses.swapaxes(1, 2) @ z[part]
            half = root @ (y if self.by_rows else responses @ y)
            whole = root.swapaxes(1, 2) @ half
            solved.append(responses @ whole if self.by_rows else whole)
            lengths.append(half)
        length = (np.concatenate(lengths) ** 2).sum(1)
        return np.concatenate(solved), length if self.by_rows else np.maximum((white**2).sum(1) - length, 0)

    def infer(self, y: np.ndarray, which: np.ndarray | slice = _ALL) -> tuple[np.ndarray, ...]:
        """Return the mean of ``z`` and of the brightness, and the squared Mahalanobis length of ``y``.

        Row ``i`` of ``y`` is an observation of Gaussian ``which[i]``.
        """
        level = np.einsum("qm,qm->q", y, self.shares[which])
        white = (y - level[:, None]) * self.root[which]
        z, length = self._solve(white[:, :, None], which)
        return z[:, :, 0], level - (z * self.mean_response[which]).sum((1, 2)), length[:, 0]

    def deviations(
        self, n: int, rng: np.random.Generator, which: np.ndarray | slice = _ALL
    ) -> tuple[np.ndarray, ...]:
        """Draw departures from the mean, of ``z``, ``(q, n, rank)``, and of the brightness, ``(q, n)``."""
        total, (_, rank, n_rows) = self.total[which, None], self.whitened.shape
        draws = rng.standard_normal((len(total), rank + n_rows + 1, n), np.float32)
        z, noise = draws[:, :rank], draws[:, rank:-1]
        z = z - self._solve(noise, which, z)[0]
        level = (
            draws[:, -1] * (total > 1e-9) / np.sqrt(total)
            - (self.mean_response[which].swapaxes(1, 2) @ z)[:, 0]
        )
        return z.swapaxes(1, 2), level
