"""Sub-pixel motion between aliased frames: one warp for each frame, then a small local flow."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from ..imaging import homographies, warps
from ..imaging.burst import Burst
from ..imaging.matching import best_offset, match_scores
from ..imaging.observation import Observation
from ..imaging.solver import smoothness, solve
from ..imaging.warps import Grid

BLUR = 0.8  # frame pixels; enough to damp aliasing, and no more
PIXEL_BLUR = 0.42  # frame pixels; what any frame has, from its pixels' area and its lens
_LEAST_ZOOM = 0.05
_FLOW_WINDOW, _FLOW_RIDGE, _FLOW_STEPS = 2.0, 1.0, 3
_JOINT_NOISE = 0.7
MATCH_SIDE = 128
_MOST_PIXELS = 40_000
_WIDE = 4
_MOST_STEPS = 15


class Interpolant:
    """A cubic spline through an image that has been smoothed, to damp its aliasing."""

    def __init__(self, image: np.ndarray, blur: float) -> None:
        self.shape = image.shape
        self._coefficients = ndimage.spline_filter(smoothed(image, blur), output=np.float32, mode="reflect")

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return ndimage.map_coordinates(
            self._coefficients, [points[..., 1], points[..., 0]], prefilter=False, mode="reflect"
        )

    def covers(self, points: np.ndarray) -> np.ndarray:
        """Return 1 well inside the image, falling to 0 at its outermost pixels."""
        x, y, (height, width) = points[..., 0], points[..., 1], self.shape
        return np.minimum(np.minimum(x, width - 1 - x), np.minimum(y, height - 1 - y)).clip(0, 1)


def smoothed(image: np.ndarray, blur: float) -> np.ndarray:
    """Blur the last two axes by this standard deviation."""
    if blur > _WIDE:
        # Two boxes cost the same at any width.
        for _ in range(2):
            image = ndimage.uniform_filter(image, 2 * round(1.22 * blur) + 1, mode="nearest", axes=(-2, -1))
        return image
    return ndimage.gaussian_filter(image, blur, mode="nearest", axes=(-2, -1)) if blur else image


def zooms_of(motion: np.ndarray) -> np.ndarray:
    """Return how many times larger the scene is in each frame than in the reference; 1 if it is close."""
    zooms = abs(np.linalg.det(motion[:, :2, :2])).clip(1 / 16, 16) ** -0.5
    return np.where(abs(zooms - 1) < _LEAST_ZOOM, 1, zooms)


def each_smoothed(frames: np.ndarray, blurs: np.ndarray) -> np.ndarray:
    """Blur ``(..., k, h, w)`` frames, each by its own standard deviation."""
    if not np.ptp(blurs):
        return smoothed(frames, blurs[0])
    return np.stack([smoothed(frames[..., i, :, :], blur) for i, blur in enumerate(blurs)], -3)


def equally_smoothed(frames: np.ndarray, motion: np.ndarray, blur: float) -> np.ndarray:
    """Make each frame show the scene as softly as the reference does after ``blur``."""
    variances = (blur**2 + PIXEL_BLUR**2) * zooms_of(motion) ** 2 - PIXEL_BLUR**2
    return each_smoothed(frames, np.sqrt(variances.clip(0)))


def _slopes(images: np.ndarray) -> np.ndarray:
    """Return the (x, y) gradient of the last two axes, along a new one."""
    kernel = np.array([1, -8, 0, 8, -1]) / 12
    return np.stack([ndimage.correlate1d(images, kernel, axis, mode="nearest") for axis in (-1, -2)], -1)


def masked_quantile(values: np.ndarray, counted: np.ndarray, share: float = 0.5) -> np.ndarray:
    """Return a quantile of the ``counted`` values of each frame, or 0 where none is."""
    values, counts = (
        np.where(counted, values, np.inf).reshape(len(values), -1),
        counted.reshape(len(values), -1).sum(1),
    )
    return np.where(counts > 0, np.sort(values)[np.arange(len(values)), (share * counts).astype(int)], 0)


def _whole_pixel_shift(
    frame: np.ndarray, reference: np.ndarray, known: np.ndarray, focus: np.ndarray
) -> np.ndarray:
    factor = -(-max(frame.shape) // MATCH_SIDE) if min(frame.shape) > MATCH_SIDE else 1
    small = [warps.block_mean(image, factor) for image in (frame, reference, known, focus)]
    return -factor * best_offset(match_scores(*small), small[1].shape, np.zeros(2))[0]


def _least_squares(columns: np.ndarray, weights: np.ndarray, targets: np.ndarray, ridge: float) -> np.ndarray:
    """Solve one weighted ridge regression for each frame; ``columns`` is ``(k, d, n)``."""
    weighted = columns * weights[:, None]
    normal = weighted @ columns.swapaxes(1, 2) + ridge * np.eye(columns.shape[1])
    return np.linalg.solve(normal, weighted @ targets[..., None])[..., 0]


def _refine(
    motion: np.ndarray,
    frames: np.ndarray,
    known: np.ndarray,
    reference: Interpolant,
    focus: np.ndarray,
    kind: str,
    precision: float,
) -> np.ndarray:
    """Improve each homography, with a free gain and offset, until a step moves it by under ``precision``.

    This is the Gauss–Newton method of Lucas and Kanade (1981), with Cauchy weights against outliers.
    """
    k, height, width = frames.shape
    step = int(np.ceil(np.sqrt(height * width / _MOST_PIXELS)))
    points = warps.pixel_centres((height, width))[::step, ::step].reshape(-1, 2)
    values, base = (array[:, ::step, ::step].reshape(k, -1) for array in (frames, known))
    slopes = _slopes(frames)[:, ::step, ::step].reshape(k, -1, 2).swapaxes(1, 2)
    middle, radius, ones = points.mean(0), max(height, width) / 2, np.ones((1, len(points)))
    places = (points - middle).T / radius
    basis = ones if kind == "translation" else np.vstack([places, ones])
    exposure = np.stack([values - values.mean(1, keepdims=True), np.ones_like(values)], 1)
    tilts = [(slopes * places).sum(1, keepdims=True) * places] if kind == "perspective" else []
    jacobian = np.concatenate([(slopes[:, :, None] * basis).reshape(k, -1, len(points)), *tilts, exposure], 1)
    to_places = np.array([[1, 0, -middle[0]], [0, 1, -middle[1]], [0, 0, radius]]) / radius
    to_pixels = np.linalg.inv(to_places)
    # Aliasing leaves errors in proportion to the slope.
    base, expected_error = base * reference.covers(points), 2 + 0.25 * np.hypot(slopes[:, 0], slopes[:, 1])
    motion, active = motion.copy(), np.arange(k)
    for _ in range(_MOST_STEPS):
        moved = homographies.project(motion[active], points)
        weights = base[active] * reference.covers(moved) * warps.sample(focus, moved, 0)
        weights *= weights.sum(1, keepdims=True) >= 4
        error = values[active] - reference(moved)
        lighting = _least_squares(exposure[active], weights, error, 1e-3)
        misfit = (error - (lighting[:, None] @ exposure[active])[:, 0]) / expected_error[active]
        typical = masked_quantile(abs(misfit), weights > 0.3 * weights.max(1, keepdims=True))[:, None]
        weights /= (1 + (misfit / (4 * typical + 0.2)) ** 2) * expected_error[active]
        change = _least_squares(jacobian[active], weights, error, 0.1)[:, :-2]
        update = np.zeros((len(active), 3, 3))
        update[:, :2, 3 - len(basis) :] = change[:, : 2 * len(basis)].reshape(len(active), 2, -1)
        if tilts:
            update[:, 2, :2] = -change[:, -2:]
        motion[active] += motion[active] @ to_pixels @ update @ to_places / radius
        active = active[abs(change).max(1) >= precision]
        if not len(active):
            break
    return motion


def blurs_for(frames: np.ndarray, affine: bool) -> list[float]:
    """Return the blurs at which to compare the frames, from coarse to fine."""
    side = min(frames.shape[1:])
    return [BLUR * 2**i for i in range(5, -1, -1) if i == 0 or 2**i * (12 if affine else 64) <= side]


def refined(
    start: np.ndarray, frames: np.ndarray, known: np.ndarray, focus: np.ndarray, kind: str, blurs: list[float]
) -> np.ndarray:
    """Improve the homography from each frame to the first by a ``kind`` of motion, at each of ``blurs``."""
    motion = start.copy()
    for blur in blurs:
        reference, precision = Interpolant(frames[0], blur), 0.005 if blur == BLUR else 0.1 * blur
        for part in _few_at_once(frames):
            soft = equally_smoothed(frames[part], start[part], blur)
            motion[part] = _refine(motion[part], soft, known[part], reference, focus, kind, precision)
    return motion


def estimate_warps(frames: np.ndarray, known: np.ndarray, focus: np.ndarray, affine: bool) -> np.ndarray:
    """Return the warp from each grey frame to the first. ``focus`` weighs the first frame's pixels."""
    focus, kind = focus * known[0], "affine" if affine else "translation"
    shifts = [
        _whole_pixel_shift(frame, frames[0], mask, focus)
        for frame, mask in zip(frames[1:], known[1:], strict=True)
    ]
    start = warps.translation([np.zeros(2), *shifts])
    motion = refined(homographies.from_affine(start), frames, known, focus, kind, blurs_for(frames, affine))[
        :, :2
    ]
    # Only a frame of something else drives the fit this far, and its weights will say so.
    lost = abs(np.log(np.linalg.svd(motion[:, :, :2], compute_uv=False) + 1e-9)).max(1) >= 0.4
    motion[lost] = start[lost]
    return motion


def _few_at_once(frames: np.ndarray) -> list[slice]:
    """Split the frames after the first into groups that take little memory."""
    count = max(1, 4 * _MOST_PIXELS // frames[0].size)
    return [slice(first, first + count) for first in range(1, len(frames), count)]


def estimate_flow(frames: np.ndarray, known: np.ndarray, motion: np.ndarray) -> np.ndarray:
    """Return the smooth displacement of each pixel that the frames' warps leave unexplained.

    It is Lucas and Kanade's flow in a Gaussian window, drawn towards zero where the frames say little.
    """
    reference, window = Interpolant(frames[0], BLUR), max(_FLOW_WINDOW, min(frames.shape[1:]) / 20)
    flow, grid = np.zeros((*frames.shape, 2)), warps.pixel_centres((frames.shape[1], frames.shape[2]))
    for part in _few_at_once(frames):
        some, field, points = smoothed(frames[part], BLUR), flow[part], warps.apply(motion[part, None], grid)
        x, y = np.moveaxis(_slopes(some) @ np.linalg.inv(motion[part, None, :, :2]), -1, 0)
        for _ in range(_FLOW_STEPS):
            error = some - reference(points + field)
            variance = 1 + 0.02 * (x * x + y * y) + smoothed(error**2, 1)
            weights = known[part] * reference.covers(points + field) / variance
            error += x * field[..., 0] + y * field[..., 1]
            xx, xy, yy, xe, ye = smoothed(
                weights * np.stack([x * x, x * y, y * y, x * error, y * error]), window
            )
            xx, yy = xx + _FLOW_RIDGE, yy + _FLOW_RIDGE
            field[:] = np.stack([yy * xe - xy * ye, xx * ye - xy * xe], -1) / (xx * yy - xy**2)[..., None]
    return flow


def refine_jointly(burst: Burst, n_rounds: int) -> np.ndarray:
    """Alternate between one sharp image and each frame's shift against it, after Hardie et al."""
    motion, scale = burst.motion().copy(), 3
    grid = Grid.covering(burst.frame_shape, scale)
    for _ in range(n_rounds):
        observation = Observation(
            replace(burst, shifts=None, warps=motion), grid, np.hypot(burst.noise or 0, _JOINT_NOISE)
        )
        image = solve(observation, smoothness(grid.shape))
        slopes = np.stack(
            [observation.camera.project(slope) * scale for slope in np.moveaxis(_slopes(image), -1, 0)], -1
        )
        weighted = slopes * (observation.precision * (observation.camera.inside > 0.99))[..., None]
        normal = np.einsum("khwi,khwj->kij", weighted, slopes) + 1e-3 * np.eye(2)
        steps = np.linalg.solve(
            normal, np.einsum("khwi,khw->ki", weighted, observation.residual(image))[..., None]
        )[..., 0]
        motion[:, :, 2] += steps - steps[0]
    return motion
