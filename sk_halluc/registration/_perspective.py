"""The motion of a flat thing, such as a plate or a sign, that turns and comes nearer."""

import numpy as np

from ..imaging import homographies, warps
from ..imaging.matching import best_match
from ._motion import BLUR, MATCH_SIDE, Interpolant, blurs_for, refined, smoothed

_CLEARLY_LESS = 0.9  # of the affine misfit; a homography that gains less than this is only noisier
_MOST_DEPTH_CHANGE, _MOST_STRETCH = 0.5, 3.0
_WELL_MATCHED = 0.95  # a correlation


def estimate_perspective(
    frames: np.ndarray, known: np.ndarray, focus: np.ndarray
) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the homography from each grey frame to the first, as an affine warp and the flow that is left.

    ``focus`` weighs the first frame's pixels. The flow is None if no frame needs one.
    """
    focus, grid = focus * known[0], warps.pixel_centres(frames.shape[1:3])
    starts = _similarities(frames, known, focus)
    found = _fitted(starts, frames, known, focus)
    scores = _correlations(found, frames, known, focus)
    # A frame that has turned too far from the first still resembles its neighbour in time. That is one
    # of the last two, whether the frames are in order of time or of nearness to the reference.
    for i in range(2, len(frames)):
        pair = [0, i]
        for j in (i - 1, i - 2):
            if j and scores[i] < _WELL_MATCHED < scores[j]:
                start = _like(found[j], frames[pair], known[i], focus)
                again = _fitted(np.stack([np.eye(3), start]), frames[pair], known[pair], focus)
                if (score := _correlations(again, frames[pair], known[pair], focus)[1]) > scores[i]:
                    found[i], scores[i] = again[1], score
    motion = np.stack([_nearest_affine(homography, focus) for homography in found])
    if not found[:, 2, :2].any():
        return motion, None
    return motion, homographies.project(found[:, None], grid) - warps.apply(motion[:, None], grid)


def _similarities(frames: np.ndarray, known: np.ndarray, focus: np.ndarray) -> np.ndarray:
    """Return each frame's shift and change of size, to about a pixel."""
    factor = -(-max(frames.shape[1:]) // MATCH_SIDE) if min(frames.shape[1:]) > MATCH_SIDE else 1
    small, masks, weights = (warps.block_mean(array, factor) for array in (frames, known, focus))
    middle, zooms, starts = np.subtract(small.shape[:0:-1], 1) / 2, [1.0], [np.eye(2, 3)]
    for frame, mask in zip(small[1:], masks[1:], strict=True):
        match = best_match(frame, small[0], mask, weights, middle, [1, *zooms[-2:]])
        zooms.append(match.zoom)
        starts.append(np.column_stack([np.eye(2) / match.zoom, middle - match.middle / match.zoom]))
    enlarge = homographies.from_affine(warps.scaling(factor))
    return enlarge @ homographies.from_affine(np.array(starts)) @ np.linalg.inv(enlarge)


def _like(homography: np.ndarray, pair: np.ndarray, known: np.ndarray, focus: np.ndarray) -> np.ndarray:
    """Return a start for the second frame of ``pair``: another frame's homography, shifted to fit."""
    points = homographies.project(homography, warps.pixel_centres(focus.shape))
    reference = Interpolant(pair[0], 0)
    seen = np.stack([reference(points), pair[1]])
    shift = _similarities(
        seen, np.stack([known] * 2), warps.sample(focus, points, 0) * reference.covers(points)
    )
    return homography @ shift[1]


def _fitted(starts: np.ndarray, frames: np.ndarray, known: np.ndarray, focus: np.ndarray) -> np.ndarray:
    """Refine each start to an affine warp, and then to a homography if the frame clearly needs one."""
    blurs = blurs_for(frames, affine=True)
    affine = refined(starts, frames, known, focus, "affine", blurs)
    bent = refined(affine, frames, known, focus, "perspective", blurs[-2:])
    for fit, simpler in ((affine, starts), (bent, affine)):
        lost = [not _plausible(homography, focus) for homography in fit]
        fit[lost] = simpler[lost]
    rough, exact = (1 - _correlations(fit, frames, known, focus) for fit in (affine, bent))
    return np.where((exact < _CLEARLY_LESS * rough)[:, None, None], bent, affine)


def _nearest_affine(homography: np.ndarray, focus: np.ndarray) -> np.ndarray:
    """Return the warp that agrees with a homography at the middle of ``focus``."""
    weights = focus + 1e-9
    middle = [weights.sum(axis) @ np.arange(focus.shape[1 - axis]) / weights.sum() for axis in (0, 1)]
    return homographies.tangent(
        homography, homographies.project(np.linalg.inv(homography), np.array([middle]))[0]
    )


def _plausible(homography: np.ndarray, focus: np.ndarray) -> bool:
    """Only a frame of something else drives the fit beyond these limits, and its weights will say so."""
    depths = warps.corners(focus.shape) @ homography[2, :2] + homography[2, 2]
    if (
        not abs(depths - depths.mean()).max() < _MOST_DEPTH_CHANGE * depths.mean()
        or np.linalg.det(homography) < 1e-3
    ):
        return False
    stretches = np.linalg.svd(_nearest_affine(homography, focus)[:, :2], compute_uv=False)
    return bool(stretches[1] > 1 / _MOST_STRETCH and stretches[0] < min(_MOST_STRETCH, 2 * stretches[1]))


def _correlations(found: np.ndarray, frames: np.ndarray, known: np.ndarray, focus: np.ndarray) -> np.ndarray:
    """Return how well each moved frame matches the first, from -1 to 1."""
    reference, step = Interpolant(frames[0], BLUR), 1 + max(focus.shape) // MATCH_SIDE
    some, scores = np.s_[::step, ::step], np.ones(len(frames))
    for i in range(1, len(frames)):
        points = homographies.project(found[i], warps.pixel_centres(focus.shape)[some])
        weights = known[i][some] * reference.covers(points) * warps.sample(focus, points, 0) + 1e-9
        pair = reference(points).ravel(), smoothed(frames[i], BLUR)[some].ravel()
        (first, both), (_, second) = np.cov(*pair, aweights=weights.ravel(), bias=True)
        scores[i] = both / np.sqrt(first * second + 1)
    return scores
