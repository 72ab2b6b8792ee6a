"""The observation operator: from a sharp image to the pixels of every frame (Eqs. 8–9)."""

from functools import cached_property

import numpy as np
from scipy import fft, sparse

from .footprint import axis_matrix, axis_taps, warped_matrix
from .warps import Shape, apply, magnification, pixel_centres

DENSE_LENGTH = 300  # Up to here BLAS on dense factors beats sparse ones.


def to_dct(image: np.ndarray) -> np.ndarray:
    """Return the orthonormal DCT, in which every mirrored filter is diagonal."""
    return fft.dctn(image, norm="ortho")


def from_dct(spectrum: np.ndarray) -> np.ndarray:
    """Undo :func:`to_dct`."""
    return fft.idctn(spectrum, norm="ortho")


class _Kronecker:
    """Frames as ``down[i] @ image @ across[i].T``, with dense ``(k, h, H)`` and ``(k, w, W)`` factors."""

    def __init__(self, down: np.ndarray, across: np.ndarray) -> None:
        self.down, self.across = down, across

    def project(self, image: np.ndarray) -> np.ndarray:
        rows = self.down.reshape(-1, len(image)) @ image
        return rows.reshape(*self.down.shape[:2], -1) @ self.across.swapaxes(1, 2)

    def backproject(self, frames: np.ndarray) -> np.ndarray:
        rows = (frames @ self.across).reshape(-1, self.across.shape[2])
        return self.down.reshape(len(rows), -1).T @ rows


class _SparseKronecker:
    """The same for a large image, with each frame's factors sparse."""

    def __init__(self, down: list[sparse.csr_array], across: list[sparse.csr_array]) -> None:
        self.down, self.across, self.up = down, across, sparse.vstack(down).T.tocsr()

    def project(self, image: np.ndarray) -> np.ndarray:
        return np.stack([(x @ (y @ image).T).T for y, x in zip(self.down, self.across, strict=True)])

    def backproject(self, frames: np.ndarray) -> np.ndarray:
        return self.up @ np.concatenate([(x.T @ f.T).T for x, f in zip(self.across, frames, strict=True)])


class _Matrix:
    """Any motion, as one sparse matrix."""

    def __init__(self, matrix: sparse.csr_array, frame_shape: Shape, shape: Shape) -> None:
        self.matrix, self.transposed, self.frame_shape, self.shape = matrix, matrix.T, frame_shape, shape

    def project(self, image: np.ndarray) -> np.ndarray:
        return (self.matrix @ image.ravel()).reshape(-1, *self.frame_shape)

    def backproject(self, frames: np.ndarray) -> np.ndarray:
        return (self.transposed @ frames.ravel()).reshape(self.shape)


class Camera:
    """A linear map from an image of ``shape`` to ``(k, h, w)`` frames.

    Parameters
    ----------
    warps : ndarray of shape (k, 2, 3)
        From each frame's pixels to the image's.
    frame_shape, shape : (int, int)
        The size of a frame and of the image.
    blur, fill_factor : float
        As in :class:`Burst`.
    flow : ndarray of shape (k, h, w, 2), optional
        Added to the warped positions, in the image's pixels.

    Attributes
    ----------
    inside : ndarray of shape (k, h, w)
        The share of each frame pixel's light that comes from inside the image.
    """

    def __init__(
        self,
        warps: np.ndarray,
        frame_shape: Shape,
        shape: Shape,
        blur: float = 0.0,
        fill_factor: float = 1.0,
        flow: np.ndarray | None = None,
    ) -> None:
        self.warps, self.frame_shape, self.shape = warps, frame_shape, shape
        self.blur, self.fill_factor, self.flow = blur, fill_factor, flow
        self.magnification = magnification(warps[0])
        self._operator: _Kronecker | _SparseKronecker | _Matrix
        if flow is not None or abs(warps[:, [0, 1], [1, 0]]).max() > 1e-9:
            parts = [
                warped_matrix(warp, centres.reshape(-1, 2), shape, blur, fill_factor)
                for warp, centres in zip(warps, self.centres, strict=True)
            ]
            self._operator = _Matrix(sparse.vstack([part[0] for part in parts], "csr"), frame_shape, shape)
            self.inside = np.stack([part[1] for part in parts]).reshape(-1, *frame_shape)
            return
        dense = max(shape) <= DENSE_LENGTH
        (down, down_inside), (across, across_inside) = (self._factors(axis, dense) for axis in (0, 1))
        self._operator = (
            _Kronecker(np.stack(down), np.stack(across)) if dense else _SparseKronecker(down, across)
        )
        self.inside = down_inside[:, :, None] * across_inside[:, None]

    def _factors(self, axis: int, dense: bool) -> tuple[list, np.ndarray]:
        matrices, shares, length = [], [], self.shape[axis]
        for scale, start in self.warps[:, 1 - axis, [1 - axis, 2]].tolist():
            centres = start + scale * np.arange(self.frame_shape[axis])
            *taps, inside = axis_taps(centres, length, abs(scale) * self.fill_factor, abs(scale) * self.blur)
            matrices.append(axis_matrix(taps[0], taps[1], length, dense))
            shares.append(inside)
        return matrices, np.array(shares, np.float32)

    @cached_property
    def centres(self) -> np.ndarray:
        """Where each frame's pixels lie in the image, ``(k, h, w, 2)``."""
        centres = apply(self.warps[:, None], pixel_centres(self.frame_shape))
        return centres if self.flow is None else centres + self.flow

    def project(self, image: np.ndarray) -> np.ndarray:
        """Return the noiseless frames that this camera takes of ``image``."""
        return self._operator.project(image)

    def backproject(self, frames: np.ndarray) -> np.ndarray:
        """Apply the transpose of :meth:`project`."""
        return self._operator.backproject(frames)

    @cached_property
    def _spectral(self) -> _Kronecker | None:
        if not isinstance(self._operator, _Kronecker):
            return None
        return _Kronecker(
            fft.dct(self._operator.down, norm="ortho"), fft.dct(self._operator.across, norm="ortho")
        )

    def normal(self, spectrum: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Project, weigh and backproject an image that is given, and returned, as its DCT."""
        if self._spectral:
            return self._spectral.backproject(weights * self._spectral.project(spectrum))
        return to_dct(self.backproject(weights * self.project(from_dct(spectrum))))

    def gain(self) -> np.ndarray:
        """Return the squared response of one frame pixel to each cosine of the image's DCT."""
        scale = self.magnification

        def along(length: int) -> np.ndarray:
            cycles = np.arange(length) / (2 * length)
            box = np.sinc(cycles * max(scale * self.fill_factor, 1)) / np.sinc(cycles)
            return (box**2 * np.exp(-((2 * np.pi * cycles * scale * self.blur) ** 2)) + 1e-12).astype(
                np.float32
            )

        return np.outer(along(self.shape[0]), along(self.shape[1]))
