"""The observation operator: from a sharp image to the pixels of every frame (Eqs. 8–9)."""

from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import ndtr

from .warps import Shape, apply, magnification, pixel_centres

_BLUR_REACH = 3  # standard deviations
_DENSE_LENGTH = 400  # Up to here BLAS on a dense factor beats a sparse one.
_TABLE_STEPS = 256


def footprint(distance: np.ndarray, width: float, blur: float) -> np.ndarray:
    """Return the share of a blurred box of ``width`` that falls on a unit pixel ``distance`` away.

    Without blur this is Eq. 9's length of overlap, divided by ``width``.

    >>> footprint(np.array([0, 1, 2]), width=2, blur=0)
    array([0.5 , 0.25, 0.  ])
    """
    if blur < 1e-3:
        return np.clip((width + 1) / 2 - abs(distance), 0, min(width, 1)) / width

    def ramp(t: np.ndarray) -> np.ndarray:
        return t * ndtr(t / blur) + blur * np.exp(-0.5 * (t / blur) ** 2) / np.sqrt(2 * np.pi)

    near, outer, inner = -abs(distance), (width + 1) / 2, (width - 1) / 2
    share = (ramp(near + outer) + ramp(near - outer) - ramp(near + inner) - ramp(near - inner)) / width
    return np.where(-near < outer + _BLUR_REACH * blur, share, 0)


def _taps(centres: np.ndarray, reach: float) -> np.ndarray:
    """Return the pixels less than ``reach`` from each centre."""
    return np.floor(centres - reach).astype(np.int32)[:, None] + np.arange(1, np.ceil(2 * reach) + 1, dtype="i4")


def _rows(weights: np.ndarray, columns: np.ndarray, n_columns: int) -> sparse.csr_array:
    starts = np.arange(0, weights.size + 1, weights.shape[1], dtype=np.int64 if weights.size >> 31 else np.int32)
    return sparse.csr_array((weights.ravel(), columns.ravel(), starts), (len(weights), n_columns))


def axis_weights(centres: np.ndarray, length: int, width: float, blur: float) -> tuple[sparse.csr_array, np.ndarray]:
    """Return the one-dimensional observation matrix, and the share of each row that lies inside.

    What falls beyond an end is given to the last pixel, so that every row sums to one.
    """
    taps = _taps(centres, (width + 1) / 2 + _BLUR_REACH * blur)
    weights = footprint(taps - centres[:, None], width, blur)
    weights /= weights.sum(1, keepdims=True)
    clamped = np.clip(taps, 0, length - 1)
    return _rows(weights.astype(np.float32), clamped, length), (weights * (clamped == taps)).sum(1)


class Camera:
    """A linear map from an image of ``shape`` to ``(k, h, w)`` frames.

    Frames whose axes lie along the image's are a Kronecker product of two small factors.
    Any other motion makes one sparse matrix.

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
        self.separable = flow is None and abs(warps[:, [0, 1], [1, 0]]).max() < 1e-9

    @cached_property
    def centres(self) -> np.ndarray:
        """Where each frame's pixels lie in the image, ``(k, h, w, 2)``."""
        centres = apply(self.warps[:, None], pixel_centres(self.frame_shape))
        return centres if self.flow is None else centres + self.flow

    @cached_property
    def inside(self) -> np.ndarray:
        """The share of each frame pixel's light that comes from inside the image, ``(k, h, w)``."""
        if self.separable:
            return np.stack([np.outer(down, across) for (_, down), (_, across) in self._axes])
        return self._sparse[1].reshape(-1, *self.frame_shape)

    @cached_property
    def _axes(self) -> list[list[tuple[sparse.csr_array, np.ndarray]]]:
        def along(axis: int, pitch: float, start: float) -> tuple[sparse.csr_array, np.ndarray]:
            centres = start + pitch * np.arange(self.frame_shape[axis])
            return axis_weights(centres, self.shape[axis], abs(pitch) * self.fill_factor, abs(pitch) * self.blur)

        return [[along(0, w[1, 1], w[1, 2]), along(1, w[0, 0], w[0, 2])] for w in self.warps]

    @cached_property
    def _factors(self) -> list[list[np.ndarray | sparse.csr_array]]:
        dense = max(self.shape) <= _DENSE_LENGTH
        return [[matrix.toarray() if dense else matrix for matrix, _ in frame] for frame in self._axes]

    @cached_property
    def _sparse(self) -> tuple[sparse.csr_array, np.ndarray]:
        blocks, shares = zip(*map(self._warped_frame, self.warps, self.centres), strict=True)
        return sparse.vstack(blocks, "csr"), np.concatenate(shares)

    def _warped_frame(self, warp: np.ndarray, centres: np.ndarray) -> tuple[sparse.csr_array, np.ndarray]:
        """Weigh each nearby image pixel by its distance along the frame's own two axes."""
        (height, width), centres = self.shape, centres.reshape(-1, 2)
        back = np.linalg.inv(warp[:, :2])
        pitch = 1 / np.hypot(*back.T)
        half = (pitch * self.fill_factor + 1) / 2 + _BLUR_REACH * pitch * self.blur
        seen = (abs(centres - (width / 2 - 0.5, height / 2 - 0.5)) < (width / 2, height / 2) + pitch / 2).all(1)
        x, y = centres[seen].T
        reach = abs(warp[:, :2]) @ (half / pitch)
        # Pixels run along the last axis, where NumPy's loops are long.
        columns, rows = _taps(x, reach[0]).T, _taps(y, reach[1]).T
        dx, dy = (columns - x).astype("f4", order="C"), (rows - y).astype("f4", order="C")
        weights = np.ones((len(dy), *dx.shape), np.float32)
        for (along_x, along_y), step in zip((back * pitch[:, None]).astype("f4"), pitch.tolist(), strict=True):
            distance = (along_y * dy)[:, None] + along_x * dx
            if self.blur:
                table = np.arange(0, 2 * reach.max() + 4, 1 / _TABLE_STEPS)
                table = footprint(table, step * self.fill_factor, step * self.blur).astype("f4")
                weights *= table.take((abs(distance) * _TABLE_STEPS + 0.5).astype(np.intp))
            else:
                weights *= footprint(distance, step * self.fill_factor, 0)
        weights /= weights.sum((0, 1))
        kept_columns, kept_rows = np.clip(columns, 0, width - 1), np.clip(rows, 0, height - 1)
        inside = np.zeros(len(centres))
        inside[seen] = ((weights * (kept_columns == columns)).sum(1) * (kept_rows == rows)).sum(0)
        n_taps = len(dx) * len(dy)
        places = (kept_rows * width)[:, None] + kept_columns
        matrix = _rows(weights.reshape(n_taps, -1).T, places.reshape(n_taps, -1).T, height * width)
        matrix.eliminate_zeros()
        starts = matrix.indptr[np.concatenate([[0], np.cumsum(seen)])]
        return sparse.csr_array((matrix.data, matrix.indices, starts), (len(centres), height * width)), inside

    def matrix(self) -> sparse.csr_array:
        """Return the operator as an explicit matrix, one row for each pixel of each frame."""
        if self.separable:
            return sparse.vstack([sparse.kron(down, across) for (down, _), (across, _) in self._axes], "csr")
        return self._sparse[0]

    def project(self, image: np.ndarray) -> np.ndarray:
        """Return the noiseless frames that this camera takes of ``image``."""
        if self.separable:
            return np.stack([(across @ (down @ image).T).T for down, across in self._factors])
        return (self.matrix() @ image.ravel()).reshape(-1, *self.frame_shape)

    def backproject(self, frames: np.ndarray) -> np.ndarray:
        """Apply the transpose of :meth:`project`."""
        if not self.separable:
            return (self._transposed @ frames.ravel()).reshape(self.shape)
        widened = [(across.T @ frame.T).T for (_, across), frame in zip(self._factors, frames, strict=True)]
        return self._transposed @ np.concatenate(widened)

    @cached_property
    def _transposed(self) -> np.ndarray | sparse.csr_array:
        if not self.separable:
            return self.matrix().T
        down = [down for down, _ in self._factors]
        return sparse.vstack(down).T.tocsr() if sparse.issparse(down[0]) else np.vstack(down).T

    def gain(self) -> np.ndarray:
        """Return the squared response of one frame pixel to each cosine of the image's DCT."""
        pitch = self.magnification

        def along(length: int) -> np.ndarray:
            cycles = np.arange(length) / (2 * length)
            box = np.sinc(cycles * max(pitch * self.fill_factor, 1)) / np.sinc(cycles)
            return box**2 * np.exp(-((2 * np.pi * cycles * pitch * self.blur) ** 2))

        return np.outer(along(self.shape[0]), along(self.shape[1]))
