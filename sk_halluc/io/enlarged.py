"""Find and undo the enlargement of a picture, as in a screenshot of a player."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from ..imaging.color import WHITE, luminance
from ._interpolation import KERNELS, Interpolation, invert
from ._lattice import Lattice, find_lattices

__all__ = ["Enlargement", "find_enlargement"]

_LINES = 96  # The most rows, and columns, that are searched.
_MIN_SIDE = 16
_MAX_STRETCH = 1.15  # Between the two factors. Past it, the true pixels would show a distorted face.
_MIN_COHERENCE, _MIN_PROMINENCE = 0.15, 4
_ROUNDING = 0.02  # A misfit, in squared grey levels, that is as good as none.

_Window = tuple[slice, slice]  # Rows, then columns.


class Enlargement:
    """How part of a file was enlarged from a picture with fewer pixels; from `find_enlargement`.

    Points are (x, y) with pixel centres at whole numbers. Boxes are (left, top, width, height), counted from
    the picture's corner. A corner at ``t`` in the true picture lies at ``origin + factor * t`` in the file.

    Attributes
    ----------
    factor : ndarray of shape (2,)
        The file's pixels to a true pixel, along x and y.
    origin : ndarray of shape (2,)
        Where the true picture's top left corner lies in the file.
    shape : (int, int)
        Height and width of the true picture. It leaves out borders, and may cover only a box's surroundings.
    kernel : str
        The interpolation that fits best, such as ``"nearest"`` or ``"bicubic"``.
    """

    def __init__(self, window: _Window, across: Interpolation, down: Interpolation, kernel: str) -> None:
        self._window, self._across, self._down, self.kernel = window, across, down, kernel
        self.factor = np.array([across.factor, down.factor])
        self.origin = np.array([window[1].start + across.origin, window[0].start + down.origin])
        self.shape = tuple(int(axis.inside.stop - axis.inside.start) for axis in (down, across))

    def recover(self, pixels: np.ndarray) -> np.ndarray:
        """Return the true pixels, by least squares.

        Parameters
        ----------
        pixels : ndarray of shape (h, w) or (h, w, channels)
            The file's uint8 or uint16 pixels, its opacity, or another frame that was enlarged alike.

        Returns
        -------
        true : ndarray
            Of `shape`, with the same channels and dtype.
        """
        white = np.iinfo(pixels.dtype).max
        planes = np.moveaxis(np.atleast_3d(pixels[self._window]), 2, 0)
        true = np.dstack([invert(plane, white, self._across, self._down)[0] for plane in planes])
        true = np.rint(true[self._down.inside, self._across.inside]).clip(0, white)
        return true.astype(pixels.dtype).reshape(self.shape + pixels.shape[2:])

    def recover_mask(self, mask: np.ndarray) -> np.ndarray:
        """Return, for an (h, w) boolean mask of the file, the true pixels that it touches."""
        return self._cell_means(mask[self._window])[self._down.inside, self._across.inside] > 0

    def to_true(self, points: ArrayLike) -> np.ndarray:
        """Take (..., 2) points from the file to the true picture."""
        return (np.add(points, 0.5) - self.origin) / self.factor - 0.5

    def to_file(self, points: ArrayLike) -> np.ndarray:
        """Take (..., 2) points from the true picture to the file."""
        return np.add(points, 0.5) * self.factor + self.origin - 0.5

    def box_to_true(self, box: Sequence[float]) -> np.ndarray:
        """Take a box from the file to the true picture, without rounding."""
        return np.concatenate([(box[:2] - self.origin) / self.factor, box[2:] / self.factor])

    def box_to_file(self, box: Sequence[float]) -> np.ndarray:
        """Take a box from the true picture to the file, without rounding."""
        return np.concatenate([self.origin + self.factor * box[:2], self.factor * box[2:]])

    def _cell_means(self, plane: np.ndarray) -> np.ndarray:
        return self._across.average(self._down.average(plane).T).T

    def _explains(self, pixels: np.ndarray, box: Sequence[float] | None) -> bool:
        """Whether the box, or else every part, lacks finer detail, as a sharp inset would have."""
        white = np.iinfo(pixels.dtype).max
        green = np.atleast_3d(pixels[self._window])[..., pixels.ndim - 2]
        true, rest = invert(green, white, self._across, self._down)
        # A drawing of a few flat colours fits many lattices, and so does a ramp or a mesh, of low rank.
        levels = _some(true) * (WHITE / white)
        strengths = np.linalg.svd(levels, compute_uv=False) / np.sqrt(levels.size)
        if len(np.unique(np.rint(levels / 4))) < 8 or np.count_nonzero(strengths > 0.3) < 6:
            return False
        misfit = ndimage.uniform_filter(self._cell_means(rest**2), 3)
        detail = ndimage.uniform_filter(sum(slope**2 for slope in np.gradient(true)), 3)
        # The usual misfit is noise, plus a share of the detail for clipping or a slightly wrong kernel.
        textured, busy = detail > (white / WHITE) ** 2 / 4, detail >= np.quantile(detail[detail > 0], 0.75)
        if not textured.any():
            return False
        noise = np.median(misfit[textured]) + 0.1 * (white / WHITE) ** 2
        share = max(np.median(misfit[busy] / detail[busy]), 1e-3)
        sharp = misfit > 5 * (noise + share * detail)
        sharp = sharp[self._down.inside, self._across.inside]
        if box is None:
            return bool(ndimage.uniform_filter(sharp.astype(float), 7, mode="constant").max() < 0.7)
        inner = sharp[_around(self.box_to_true(box), 1, sharp.shape)]
        return bool(inner.size and inner.mean() < 0.25)


def find_enlargement(pixels: np.ndarray, box: Sequence[float] | None = None) -> Enlargement | None:
    """Find out whether a picture was enlarged before it arrived, and from which pixels.

    It recognises nearest-neighbour, bilinear, bicubic and Lanczos interpolation by factors from 1.2 to 40,
    also after cropping, within flat borders, or saved as JPEG. :doc:`/files` gives the method and its limits.

    Parameters
    ----------
    pixels : ndarray of shape (h, w) or (h, w, 3)
        uint8 or uint16.
    box : (left, top, width, height), default=None
        The part that matters. Only it has to be enlarged, so the rest may show a player's controls.

    Returns
    -------
    enlargement : Enlargement or None
        None unless the pixels leave little doubt.

    Examples
    --------
    >>> small = np.random.default_rng(0).integers(0, 256, (20, 30), np.uint8)
    >>> screenshot = small.repeat(3, axis=0).repeat(3, axis=1)
    >>> found = find_enlargement(screenshot)
    >>> found.factor.round(2).tolist(), np.array_equal(found.recover(screenshot), small)
    ([3.0, 3.0], True)
    """
    if pixels.dtype not in (np.uint8, np.uint16) or pixels.ndim < 2 or pixels.shape[2:] not in ((), (3,)):
        raise ValueError(
            f"pixels must be uint8 or uint16, (h, w) or (h, w, 3); got {pixels.dtype} {pixels.shape}."
        )
    windows = [(slice(0, pixels.shape[0]), slice(0, pixels.shape[1]))]
    if box is not None:
        windows += [_around(box, times, pixels.shape) for times in (3, 1.5, 1)]
    for window, before in zip(windows, [None, *windows], strict=False):
        if window != before and min(pixels[window].shape[:2]) >= _MIN_SIDE:
            enlargement = _coarsest(pixels, _without_borders(pixels, window))
            if enlargement and enlargement._explains(pixels, box):
                return enlargement
    return None


def _around(box: Sequence[float] | np.ndarray, times: float, shape: tuple[int, ...]) -> _Window:
    corner, sides = np.reshape(box, (2, 2))
    middle, size = corner + sides / 2, sides * times
    (left, top), (right, bottom) = (
        np.rint([middle - size / 2, middle + size / 2]).clip(0, shape[1::-1]).astype(int)
    )
    return slice(int(top), int(bottom)), slice(int(left), int(right))


def _some(rows: np.ndarray) -> np.ndarray:
    return rows[:: -(-len(rows) // _LINES)]


def _lines(pixels: np.ndarray) -> list[np.ndarray]:
    """Return the brightness of some rows and of some columns, each as (n_lines, length)."""
    lines = [_some(pixels), _some(pixels.swapaxes(0, 1))]
    level = np.float32(WHITE / np.iinfo(pixels.dtype).max)
    return [level * (luminance(part) if part.ndim == 3 else part.astype(np.float32)) for part in lines]


def _without_borders(pixels: np.ndarray, window: _Window) -> _Window:
    """Cut flat bars off the sides."""
    spans = []
    for lines, span in zip(_lines(pixels[window]), window[::-1], strict=True):
        widths = [_bar_width(lines), _bar_width(lines[:, ::-1])]
        keep = lines.shape[1] - sum(widths) >= _MIN_SIDE
        spans.append(slice(span.start + widths[0], span.stop - widths[1]) if keep else span)
    return spans[1], spans[0]


def _bar_width(lines: np.ndarray) -> int:
    """Unlike a page's margin, a bar at the start of the lines ends in a step along most of the picture."""
    contrast = np.abs(lines - np.median(lines[:, 0]))
    profile = contrast.mean(axis=0)
    # Compression smears a little of the step into the bar.
    edge = int(np.argmax(profile > min(0.2 * profile.max(), 5)))
    if not edge or profile[:edge].mean() > 2 or profile[edge - 1] > 0.25 * profile[edge]:
        return 0
    extent = len(np.trim_zeros(contrast.max(axis=1) > 16))
    return edge if np.count_nonzero(contrast[:, edge] > 3) > 0.6 * extent else 0


def _least_gain(lattice: Lattice, kernel: str, lines: np.ndarray) -> float:
    """Return how many times the misfit must grow when the lattice is moved by half a cell."""
    length, fine, stepped = lines.shape[1], lattice.factor < 1.9, kernel == "nearest"
    if lattice.prominence == np.inf:
        return 3
    # Nearly as many samples as pixels fit by chance, unless the lines are long and agree clearly.
    if fine and (length < 32 * lattice.factor or lattice.prominence < 2 * _MIN_PROMINENCE):
        return np.inf
    if abs(8 / lattice.factor - round(8 / lattice.factor)) > max(0.03, 4 / length):
        return 30 if fine and stepped else 3 if lattice.prominence > 1.5 * _MIN_PROMINENCE else 6
    # The edges of JPEG's blocks fall on every lattice of 8 / k pixels, and mimic a fine one best.
    steps = np.abs(np.diff(lines, axis=1)).mean(axis=0)
    phases = np.sort([steps[phase::8].mean() for phase in range(8)])
    if fine or (lattice.factor < 6 and phases[-1] > 2 * phases[-2]):
        return np.inf
    return 6 if lattice.factor < 3 else 15 if stepped else 3


def _coarsest(pixels: np.ndarray, window: _Window) -> Enlargement | None:
    """Return the greatest enlargement that the rows and the columns agree on."""
    lines = _lines(pixels[window])

    def clear(axis: int) -> list[Lattice]:
        found = find_lattices(lines[axis])
        return [one for one in found if one.coherence > _MIN_COHERENCE and one.prominence > _MIN_PROMINENCE]

    @cache
    def fit(axis: int, lattice: Lattice, kernel: str, shift: float = 0) -> tuple[float, Interpolation]:
        fitted = Interpolation(lines[axis], lattice.factor, lattice.centre + shift * lattice.factor, kernel)
        return float(np.mean((lines[axis].T - fitted.enlarge(fitted.reduce(lines[axis].T))) ** 2)), fitted

    def misfit_if_clipped(axis: int, lattice: Lattice, kernel: str) -> float:
        # Too lenient to find a lattice by, since nearly any fits black and white print.
        return float(np.mean(invert(lines[axis], WHITE, fit(axis, lattice, kernel)[1])[1] ** 2))

    def best_fit(axis: int, lattice: Lattice, kernel: str) -> Interpolation:
        # A picture that was not cropped holds a whole number of cells, which is exact where it fits.
        factor = lines[axis].shape[1] / round(lines[axis].shape[1] / lattice.factor)
        whole = replace(lattice, factor=factor, centre=(factor - 1) / 2)
        exact = fit(axis, whole, kernel)[0] < 1.05 * fit(axis, lattice, kernel)[0] + _ROUNDING
        return fit(axis, whole if exact else lattice, kernel)[1]

    def convinces(axis: int, lattice: Lattice) -> bool:
        moved = fit(axis, lattice, "Lanczos", 0.5)[0]
        return any(
            moved > _least_gain(lattice, kernel, lines[axis]) * (fit(axis, lattice, kernel)[0] + _ROUNDING)
            for kernel in KERNELS
        )

    across = clear(0)
    pairs = itertools.product(across, clear(1) if across else [])
    for pair in sorted(pairs, key=lambda pair: -pair[0].factor):
        alike = 1 / _MAX_STRETCH < pair[0].factor / pair[1].factor < _MAX_STRETCH
        if alike and all(convinces(axis, pair[axis]) for axis in (0, 1)):
            misfits = {
                name: sum(misfit_if_clipped(axis, pair[axis], name) for axis in (0, 1)) for name in KERNELS
            }
            misfits["Mitchell"] *= 1.2  # It blurs, so undoing it by mistake would sharpen.
            kernel = min(misfits, key=misfits.__getitem__)
            return Enlargement(window, best_fit(0, pair[0], kernel), best_fit(1, pair[1], kernel), kernel)
    return None
