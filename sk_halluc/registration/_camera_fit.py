"""Fit a camera to pairs of small and sharp images, by least squares on Eq. 8."""

from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import optimize

from ..imaging.burst import MAX_BLUR, MAX_OFFSET
from ..imaging.camera import Camera, from_dct, to_dct
from ..imaging.observation import ROUNDING_NOISE
from ..imaging.warps import Grid, Shape

MAX_SHARPENING = 5.0
_TILE_SIDE, _N_TILES = 40, 24  # Five numbers need no more of the frames than this.
_NEGLIGIBLE_NOISE = 0.25  # grey levels; less than this is lost in the rounding to 8 bits
_AS_GOOD = 1.02  # A simpler camera is preferred if its misfit is within this factor.


class Optics(NamedTuple):
    """What decides a pixel's footprint, as in :class:`CameraCalibration`. The defaults are ideal."""

    blur: float = 0.0
    fill_factor: float = 1.0
    x: float = 0.0
    y: float = 0.0
    sharpening: float = 0.0


_START = Optics(0.3, 0.8, sharpening=0.1)  # Off the bounds, where the misfit has no slope.


@dataclass(frozen=True)
class Pair:
    """A frame, where it is ``known``, and its ``sharp`` image, in grey levels of 255."""

    frame: np.ndarray
    known: np.ndarray
    sharp: np.ndarray

    @property
    def scale(self) -> int:
        return len(self.sharp) // len(self.frame)

    @property
    def usable(self) -> np.ndarray:
        """The known pixels, less a border that also saw what lies beyond the sharp image."""
        down, across = (min(int(MAX_BLUR), n // 6) for n in self.frame.shape)
        inner = np.zeros_like(self.known)
        inner[down : len(inner) - down, across : inner.shape[1] - across] = True
        return self.known & inner if (self.known & inner).any() else self.known

    def tiles(self) -> list[Pair]:
        """Cut a large pair into small ones."""
        tiles = []
        for corner in product(*(range(0, max(n - _TILE_SIDE, 0) + 1, _TILE_SIDE) for n in self.frame.shape)):
            small, large = (
                tuple(slice(n * k, (n + _TILE_SIDE) * k) for n in corner) for k in (1, self.scale)
            )
            tiles.append(Pair(self.frame[small], self.known[small], self.sharp[large]))
        return [tile for tile in tiles if tile.known.any()]


def unsharp(image: np.ndarray, amount: float, undo: bool = False) -> np.ndarray:
    """Apply or undo the unsharp mask ``x + amount * (x - G x)``, where ``G`` blurs by one pixel."""
    down, across = (np.exp(-0.5 * (np.pi * np.arange(n) / n) ** 2) for n in image.shape)
    gain = 1 + amount * (1 - np.outer(down, across))
    return from_dct(to_dct(image) * (1 / gain if undo else gain))


def photograph(pairs: list[Pair], optics: Optics) -> list[np.ndarray]:
    """Return the frames that ``optics`` would take of the sharp images."""

    @cache
    def camera(shape: Shape, scale: int) -> Camera:
        grid = Grid.covering(shape, scale).offset_by((optics.x, optics.y))
        return Camera(grid.warp[None], shape, grid.shape, optics.blur, optics.fill_factor)

    frames = [camera(pair.frame.shape, pair.scale).project(pair.sharp)[0] for pair in pairs]
    return [unsharp(frame, optics.sharpening) for frame in frames] if optics.sharpening else frames


def fit_camera(pairs: list[Pair]) -> tuple[Optics, float]:
    """Return the simplest optics that explain the frames, and the noise that is left beyond rounding."""
    tiles = [tile for pair in pairs[:: max(1, len(pairs) // _N_TILES)] for tile in pair.tiles()] or pairs
    tiles = sorted(tiles, key=lambda tile: -tile.sharp.std())[:_N_TILES]  # Blank paper shows no blur.
    # The sharp images cannot show a sensitive square that is smaller than one of their own pixels.
    least = Optics(0, min(1 / tiles[0].scale, 0.99), -MAX_OFFSET, -MAX_OFFSET)
    bounds = np.array([least, Optics(MAX_BLUR, 1, MAX_OFFSET, MAX_OFFSET, MAX_SHARPENING)])
    usable = [tile.usable for tile in tiles]

    def residuals(optics: Optics, undone: float = 0) -> np.ndarray:
        parts = []
        for tile, expected, used in zip(tiles, photograph(tiles, optics), usable, strict=True):
            part = np.where(used, tile.frame - expected, 0)
            part = (unsharp(part, undone, undo=True) if undone else part)[used]
            parts.append(part - part.mean())
        return np.concatenate(parts, dtype=float)

    def misfit(optics: Optics) -> float:
        return float(residuals(optics).std())

    def noise(optics: Optics) -> float:
        # Later steps see the frames with their sharpening undone, which also softens the noise.
        excess = float(np.sqrt(max(residuals(optics, optics.sharpening).var() - ROUNDING_NOISE**2, 0)))
        return excess if excess > _NEGLIGIBLE_NOISE else 0.0

    def refined(start: Optics, free: list[int]) -> Optics:
        def with_values(values: np.ndarray) -> Optics:
            full = np.array(Optics())
            full[free] = values
            return Optics(*full.tolist())

        def errors(values: np.ndarray) -> np.ndarray:
            return residuals(with_values(values))

        if not free:
            return Optics()
        # The camera's weights are float32, so slopes need a longer step than SciPy's own.
        found = optimize.least_squares(
            errors,
            np.clip(start, *bounds)[free],
            lambda values: optimize.approx_fprime(values, errors, 1e-3).reshape(-1, len(free)),
            bounds[:, free],
            ftol=1e-4,
            xtol=1e-4,
            max_nfev=30,
        )
        return with_values(found.x)

    if noise(Optics()) == 0:
        return Optics(), 0.0
    free = [0, 1, 2, 3, 4]
    best = refined(_START, free)
    limit = _AS_GOOD * misfit(best)
    # Blur and fill factor can stand in for each other, so each is kept only if the frames need it.
    for fixed in ([4], [2, 3], [1], [0]):
        fewer = [index for index in free if index not in fixed]
        simpler = refined(best._replace(blur=max(best.blur, 0.1)), fewer)
        if misfit(simpler) <= limit:
            best, free = simpler, fewer
    return best, noise(best)
