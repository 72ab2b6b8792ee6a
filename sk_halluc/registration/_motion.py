"""Sub-pixel motion between aliased frames: one warp for each frame, then a small local flow."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from ..imaging import warps
from ..imaging.burst import Burst
from ..imaging.matching import best_offset, match_scores
from ..imaging.observation import Observation
from ..imaging.solver import smoothness, solve
from ..imaging.warps import Grid

_BLUR = 0.8  # frame pixels; enough to damp aliasing, and no more
_FLOW_WINDOW, _FLOW_STIFFNESS = 2.0, 1.0
_JOINT_NOISE = 0.7
_MATCH_SIDE = 128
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
        return np.minimum(points, np.subtract(self.shape[::-1], 1) - points).min(-1).clip(0, 1)


def smoothed(image: np.ndarray, blur: float) -> np.ndarray:
    """Blur the last two axes by this standard deviation."""
    if blur > _WIDE:
        # Two boxes cost the same at any width.
        for _ in range(2):
            image = ndimage.uniform_filter(image, 2 * round(1.22 * blur) + 1, mode="nearest", axes=(-2, -1))
        return image
    return ndimage.gaussian_filter(image, blur, mode="nearest", axes=(-2, -1)) if blur else image


def _slopes(image: np.ndarray) -> np.ndarray:
    kernel = np.array([1, -8, 0, 8, -1]) / 12
    return np.stack([ndimage.correlate1d(image, kernel, axis, mode="nearest") for axis in (1, 0)], -1)


def _whole_pixel_shift(
    frame: np.ndarray, reference: np.ndarray, known: np.ndarray, focus: np.ndarray
) -> np.ndarray:
    factor = -(-max(frame.shape) // _MATCH_SIDE) if min(frame.shape) > _MATCH_SIDE else 1
    small = [warps.block_mean(image, factor) for image in (frame, reference, known, focus)]
    return -factor * best_offset(match_scores(*small), small[1].shape, np.zeros(2))[0]


def _refine(
    warp: np.ndarray,
    frame: np.ndarray,
    known: np.ndarray,
    reference: Interpolant,
    focus: np.ndarray,
    affine: bool,
) -> np.ndarray:
    """Gauss–Newton on the warp and the exposure, with outlying pixels weighted down."""
    step = int(np.ceil(np.sqrt(frame.size / _MOST_PIXELS)))
    some = np.s_[::step, ::step]
    points, slopes = (
        array[some].reshape(-1, 2)
        for array in (warps.pixel_centres((len(frame), frame.shape[1])), _slopes(frame))
    )
    values, base = frame[some].ravel(), known[some].ravel() * reference.covers(points)
    middle, radius = points.mean(0), max(frame.shape) / 2
    motion = (
        slopes[:, :, None]
        * (
            np.column_stack([(points - middle) / radius, np.ones(len(points))]) if affine else np.ones((1, 1))
        )[:, None]
    )
    jacobian = np.column_stack(
        [motion.reshape(len(points), -1), values - values.mean(), np.ones(len(points))]
    )
    tolerance = 2 + 0.25 * np.hypot(*slopes.T)
    for _ in range(_MOST_STEPS):
        moved = warps.apply(warp, points)
        weights = base * reference.covers(moved) * warps.sample(focus, moved, 0)
        if weights.sum() < 4:
            break
        error = values - reference(moved)
        exposure = jacobian[:, -2:] * weights[:, None]
        misfit = error - jacobian[:, -2:] @ np.linalg.solve(
            exposure.T @ jacobian[:, -2:] + 1e-3 * np.eye(2), exposure.T @ error
        )
        typical = np.median(abs(misfit / tolerance)[weights > 0.3 * weights.max()])
        weights = weights / (1 + (misfit / tolerance / (4 * typical + 0.2)) ** 2) / tolerance
        weighted = jacobian * weights[:, None]
        change = np.linalg.solve(weighted.T @ jacobian + 0.1 * np.eye(jacobian.shape[1]), weighted.T @ error)[
            :-2
        ]
        update = warps.translation(change[-2:])
        if affine:
            linear, shift = change.reshape(2, 3)[:, :2] / radius, change[2::3]
            update = np.column_stack([np.eye(2) + linear, shift - linear @ middle])
        warp = warps.compose(warp, update)
        if abs(change).max() < 0.003:
            break
    return warp


def estimate_warps(frames: np.ndarray, known: np.ndarray, focus: np.ndarray, affine: bool) -> np.ndarray:
    """Return the warp from each grey frame to the first. ``focus`` weighs the first frame's pixels."""
    blurs = [
        _BLUR * 2**i for i in range(6) if i == 0 or 2**i * (12 if affine else 64) <= min(frames.shape[1:])
    ][::-1]
    references = [Interpolant(frames[0], blur) for blur in blurs]
    focus, found = focus * known[0], [np.eye(2, 3)]
    for frame, mask in zip(frames[1:], known[1:], strict=True):
        warp = start = warps.translation(_whole_pixel_shift(frame, frames[0], mask, focus))
        for blur, reference in zip(blurs, references, strict=True):
            warp = _refine(warp, smoothed(frame, blur), mask, reference, focus, affine)
        # Only a frame of something else drives the fit this far, and its weights will say so.
        found.append(
            warp if abs(np.log(np.linalg.svd(warp[:, :2], compute_uv=False) + 1e-9)).max() < 0.4 else start
        )
    return np.stack(found)


def estimate_flow(frames: np.ndarray, known: np.ndarray, motion: np.ndarray) -> np.ndarray:
    """Return the smooth displacement of each pixel that the frames' warps leave unexplained."""
    reference, window = Interpolant(frames[0], _BLUR), max(_FLOW_WINDOW, min(frames.shape[1:]) / 20)
    flow, grid = np.zeros((*frames.shape, 2)), warps.pixel_centres((frames.shape[1], frames.shape[2]))
    for frame, mask, warp, field in zip(
        smoothed(frames[1:], _BLUR), known[1:], motion[1:], flow[1:], strict=True
    ):
        slopes, points = _slopes(frame) @ np.linalg.inv(warp[:, :2]), warps.apply(warp, grid)
        x, y = np.moveaxis(slopes, -1, 0)
        for _ in range(3):
            error = frame - reference(points + field)
            tolerance = 1 + 0.02 * (x * x + y * y)
            weights = mask * reference.covers(points + field) / (tolerance + smoothed(error**2, 1))
            error += (slopes * field).sum(-1)
            xx, xy, yy, xe, ye = smoothed(
                weights * np.stack([x * x, x * y, y * y, x * error, y * error]), window
            )
            xx, yy = xx + _FLOW_STIFFNESS, yy + _FLOW_STIFFNESS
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
