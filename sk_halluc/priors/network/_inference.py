"""Run the network on a burst of any size and pose, for a result on any grid."""

from dataclasses import dataclass, field, replace
from itertools import pairwise, product
from typing import NamedTuple

import joblib
import numpy as np
from scipy import ndimage

from ...imaging import warps
from ...imaging.burst import MAX_BLUR, Burst
from ...imaging.color import from_planes
from ...imaging.cutting import binned, cut_around
from ...imaging.interpolation import enlarged_planes, resampled
from ...imaging.observation import Observation
from ...imaging.warps import Grid
from ...network.layers import unfold
from ._architecture import STD_SCALES, TrainedNetwork, network_inputs
from ._evidence import SCALE, Evidence, gather_evidence

CLEAN_NOISE = 0.8
"""Grey levels of noise, rounding included, under which a frame counts as clean."""

_TILE, _OVERLAP, _CONTEXT, _SAMPLE = 112, 4, 6, 48  # frame pixels
# The network learned holes this deep and blur this wide, in pixels. For more it looks at larger pixels.
_DEEPEST_HOLE, _MOST_BLUR = 3.2, 1.15
_LEAST_BINNED_SIDE, _LARGE = 24, 18  # the second is an eye distance
_BEND, _BEND_WIDTH, _MOST_GAIN = 0.2, 1.5, 1.3  # The first two are in frame pixels.


class Estimate(NamedTuple):
    """``planes`` is brightness, two colour differences and the standard deviation, on some grid."""

    planes: np.ndarray
    camera: np.ndarray
    """The blur, the reference's noise and the other frames' noise."""


def _moved(pose: np.ndarray | None, warp: np.ndarray) -> np.ndarray | None:
    return None if pose is None else warps.apply(warp, np.column_stack([pose.real, pose.imag])) @ (1, 1j)


def _sample_of(burst: Burst, pose: np.ndarray | None) -> Grid:
    """Return a small square of the reference: about the face, or else where it has the most contrast."""
    if pose is None:
        grey = burst.filled()[0]
        variance = (
            ndimage.uniform_filter(grey**2, _SAMPLE // 2) - ndimage.uniform_filter(grey, _SAMPLE // 2) ** 2
        )
        middle = np.unravel_index(variance.argmax(), grey.shape)[::-1]
    else:
        middle = pose.mean().real, pose.mean().imag
    corner = np.clip(
        np.subtract(middle, _SAMPLE / 2), 0, np.subtract(burst.frame_shape[::-1], _SAMPLE).clip(0)
    )
    return Grid((_SAMPLE, _SAMPLE), warps.translation(-corner.round()))


@dataclass(frozen=True, eq=False)
class Inference:
    """Applies a network. With ``rng`` it gives a random alternative in place of the mean."""

    network: TrainedNetwork
    rng: np.random.Generator | None = None
    _means: dict[str, tuple[np.ndarray, ...]] = field(default_factory=dict)
    """What each tile's alternatives depart from, kept so that it is computed only for the first of them."""

    def estimate(self, burst: Burst, pose: np.ndarray | None, grid: Grid) -> Estimate:
        """Return the image on ``grid``, working from larger pixels where the frames' own are too fine."""
        magnification, roomy = warps.magnification(grid.warp), min(burst.frame_shape) >= _LEAST_BINNED_SIDE
        if roomy and magnification < 0.55:
            return self._from_binned(
                burst, pose, grid, min(int(1.1 / magnification), min(burst.frame_shape) // 12)
            )
        most_noise, coarse = np.inf, self._coarse_camera(burst, pose)
        if coarse is not None and coarse[0] > _MOST_BLUR:
            return self._from_binned(burst, pose, grid, 2)
        if coarse is not None and burst.noise is None and coarse[1] < 2 * CLEAN_NOISE:
            # Noise would show in the larger pixels too. What looks like it here is skin and hair.
            burst, most_noise = replace(burst, noise=0.0), coarse[1] / 2
        hole_std: np.ndarray | float = 0
        if roomy and not burst.trust()[0].all():
            burst, hole_std = self._deep_holes_filled(burst, pose, grid)
        estimate = self._in_tiles(burst, pose, grid)
        estimate.planes[3] = np.maximum(estimate.planes[3], hole_std)
        estimate.camera[1] = min(estimate.camera[1], most_noise)
        return estimate

    def _coarse_camera(self, burst: Burst, pose: np.ndarray | None) -> np.ndarray | None:
        """Return the camera as it looks in pixels twice as large, or None if the subject is too small.

        Wide blur is plain to see only there, and is undone best there. A sample of the picture shows it.
        """
        large = min(burst.frame_shape) / 2 if pose is None else abs(pose[1] - pose[0])
        if min(burst.frame_shape) < _LEAST_BINNED_SIDE or large < _LARGE:
            return None
        burst, pose = binned(burst, 2), _moved(pose, warps.scaling(1 / 2))
        camera = self._coarse_camera(burst, pose)
        if camera is None or camera[0] <= _MOST_BLUR:
            part, corner = cut_around(burst, _sample_of(burst, pose), 0)
            evidence = gather_evidence(part, _moved(pose, warps.translation(-corner)))
            camera = replace(self, rng=None)._upright(evidence, SCALE)[1]
        return 2 * camera

    def _from_binned(self, burst: Burst, pose: np.ndarray | None, grid: Grid, factor: int) -> Estimate:
        coarse = Grid(grid.shape, warps.compose(grid.warp, warps.scaling(factor)))
        planes, camera = self.estimate(binned(burst, factor), _moved(pose, warps.scaling(1 / factor)), coarse)
        return Estimate(planes, np.minimum(camera * factor, (MAX_BLUR, 255, 255)))

    def _deep_holes_filled(
        self, burst: Burst, pose: np.ndarray | None, grid: Grid
    ) -> tuple[Burst, np.ndarray | float]:
        """Fill the middle of each wide hole from a coarser view, and give the deviation there on ``grid``."""
        trust, own = burst.trust(), Grid.covering(burst.frame_shape, 1)
        # A pixel that another frame shows needs no guess.
        unseen = Observation(burst, own).unseen & (trust[0] == 0) if len(trust) > 1 else trust[0] == 0
        depth = ndimage.distance_transform_edt(unseen)
        if depth.max() <= _DEEPEST_HOLE:
            return burst, 0
        factor = int(min(np.ceil(depth.max() / _DEEPEST_HOLE), min(own.shape) // 12))
        planes, deep = self._from_binned(burst, pose, own, factor).planes, depth > 1.5
        frames = burst.frames.astype(np.float32)
        frames[0][deep] = from_planes(planes[: 3 if burst.color else 1])[deep] * burst.level
        trust[0][deep] = 1
        std = resampled(planes[3:] * unseen, grid.warp, grid.shape)[0]
        return replace(burst, frames=frames, missing=None, weights=trust), std

    def _in_tiles(self, burst: Burst, pose: np.ndarray | None, grid: Grid) -> Estimate:
        """Estimate overlapping parts of the grid, each from its own cut of the frames, and blend them."""
        magnification = warps.magnification(grid.warp)
        overlap = int(np.ceil(_OVERLAP * magnification))

        def spans(length: int) -> list[tuple[int, int]]:
            edges = np.linspace(0, length, 1 + int(np.ceil(length / magnification / _TILE))).astype(int)
            return [(max(start - overlap, 0), stop) for start, stop in pairwise(edges)]

        def fade(start: int, stop: int) -> np.ndarray:
            steps = np.arange(stop - start, dtype=np.float32) + 0.5
            return np.minimum(steps / overlap, 1) if start else np.ones_like(steps)

        planes, cameras, contrasts = np.zeros((4, *grid.shape), np.float32), [], []
        for (top, bottom), (left, right) in product(*map(spans, grid.shape)):
            tile = Grid(
                (bottom - top, right - left), warps.compose(warps.translation((-left, -top)), grid.warp)
            )
            part, corner = cut_around(burst, tile, _CONTEXT)
            evidence = gather_evidence(part, _moved(pose, warps.translation(-corner)))
            fine, camera = self._upright(evidence, magnification)
            onto = warps.compose(
                tile.warp, warps.compose(warps.translation(corner), warps.scaling(1 / SCALE))
            )
            own = planes[:, top:bottom, left:right]
            own += np.outer(fade(top, bottom), fade(left, right)) * (resampled(fine, onto, tile.shape) - own)
            cameras.append(camera)
            contrasts.append(evidence.reference[0].std() + 1e-3)
        planes[3] = np.exp(planes[3])
        # Flat tiles say little about the camera.
        return Estimate(planes, np.average(cameras, 0, np.square(contrasts)))

    def _upright(self, evidence: Evidence, magnification: float) -> tuple[np.ndarray, np.ndarray]:
        """Turn a face upright by quarter turns and give it even sides, run the network, and undo both."""
        quarters = (
            0 if evidence.pose is None else round(np.angle(evidence.pose[1] - evidence.pose[0]) / (np.pi / 2))
        )
        evidence = evidence.turned(quarters)
        height, width = evidence.known.shape
        evidence = evidence.padded(height % 2, width % 2)
        if self.rng is None:
            detail, log_std, camera = self._run(evidence, magnification)
        else:
            if (key := joblib.hash((evidence, magnification))) not in self._means:
                self._means[key] = self._run(evidence, magnification)
            detail, log_std, camera = self._means[key]
            detail = detail + self._departure(evidence, detail, np.exp(log_std), self.rng)
        planes = np.concatenate([enlarged_planes(evidence.reference, SCALE) + detail, log_std[None]])
        return np.rot90(planes[:, : height * SCALE, : width * SCALE], -quarters, (1, 2)), camera

    def _run(self, evidence: Evidence, magnification: float) -> tuple[np.ndarray, ...]:
        """Return the detail, the log of the deviation of pixels at ``magnification``, and the camera."""
        inputs = network_inputs([evidence])
        outputs, contrast = self.network(inputs), inputs["contrast"][0]
        detail = unfold(outputs.detail, SCALE)[0].transpose(2, 0, 1)
        detail[1:] *= evidence.reference[1:].any()  # Grey stays grey.
        log_std = np.log(abs(contrast))
        for scale, values, own in zip(STD_SCALES, outputs.log_std, np.eye(len(STD_SCALES)), strict=True):
            if share := float(np.interp(np.log(magnification), np.log(STD_SCALES), own)):
                log_std = log_std + share * warps.block_expand(
                    unfold(values, scale)[0, ..., 0], SCALE // scale
                )
        blur, *log_noises = outputs.camera[0]
        return (
            detail * contrast,
            log_std,
            np.array([np.clip(blur, 0, MAX_BLUR), *np.exp(log_noises).clip(0, 255)]),
        )

    def _departure(
        self, evidence: Evidence, detail: np.ndarray, std: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Return a random change to the detail that the frames cannot see.

        The network is shown slightly different pixels, which changes what it adds in ways that it has
        learned, such as the shape of an eyelid. Its result is then bent a little, which moves the edges.
        """
        reference, spline = evidence.reference.copy(), enlarged_planes(evidence.reference[:1], SCALE)[0]
        spread = ndimage.uniform_filter(warps.block_mean(std, SCALE), 3)
        reference[0] += spread * ndimage.gaussian_filter(rng.standard_normal(spread.shape), 0.6)
        other = spline + self._run(replace(evidence, reference=reference), SCALE)[0][0]
        bend = ndimage.gaussian_filter(rng.standard_normal((*std.shape, 2)), _BEND_WIDTH * SCALE, axes=(0, 1))
        bent = warps.sample(other, warps.pixel_centres(std.shape) + bend * (_BEND * SCALE / bend.std()))
        change = (bent - spline - detail[0])[None]
        for _ in range(3):
            change -= enlarged_planes(warps.block_mean(change, SCALE) * evidence.known, SCALE)
        # It may not go beyond the deviation, or be blown up into grain where the network sees no choice.
        wanted, found = (ndimage.gaussian_filter(x**2, 2 * SCALE) for x in (std, change[0]))
        gain = np.minimum(np.sqrt(wanted / (found + 1e-6)), _MOST_GAIN)
        return np.concatenate([change * gain, np.zeros_like(detail[1:])])
