"""Find one image in another, to the nearest pixel."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from .warps import Grid, resample, scaling

_RUNGS = 8  # sizes tried for each doubling
_BLUR = 0.7  # pixels; without it, aliased text hardly matches itself half a pixel on
_CERTAIN, _DOUBTFUL = 0.97, 0.75  # correlations
_SIZE_COST = 0.005  # of correlation for each rung, because a small template matches more by chance


def match_scores(
    image: np.ndarray, template: np.ndarray, image_weights: np.ndarray, template_weights: np.ndarray
) -> np.ndarray:
    """Return the weighted normalised correlation with ``template`` at every offset where the two overlap.

    Entry ``(i, j)`` puts the template's last pixel on the image's ``(i, j)``. Small overlaps score less.
    """
    full = np.add(image.shape, template.shape) - 1
    size = [fft.next_fast_len(int(n), real=True) for n in full]

    def spectra(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        values = values - values.mean(dtype=float)
        return fft.rfft2(np.stack([weights, weights * values, weights * values**2]), size)

    a, b = spectra(image, image_weights), spectra(template[::-1, ::-1], template_weights[::-1, ::-1])
    sums = fft.irfft2(a[[0, 1, 0, 2, 0, 1]] * b[[0, 0, 1, 0, 2, 1]], size)[:, : full[0], : full[1]]
    overlap = sums[0].clip(1e-6)
    mean_a, mean_b, square_a, square_b, product = sums[1:] / overlap
    spread = ((square_a - mean_a**2).clip(0) + 1) * ((square_b - mean_b**2).clip(0) + 1)
    return (product - mean_a * mean_b) / np.sqrt(spread) * np.minimum(overlap / overlap.max() / 0.7, 1)


def best_offset(
    scores: np.ndarray, template_shape: tuple[int, ...], expected: np.ndarray
) -> tuple[np.ndarray, float]:
    """Return the best (x, y) of the template's first pixel, and its score. Ties go to ``expected``."""
    y, x = (np.arange(n) - (m - 1) for n, m in zip(scores.shape, template_shape, strict=True))
    distance = np.hypot(x - expected[0], (y - expected[1])[:, None]) / max(template_shape)
    row, column = np.unravel_index((scores - 0.1 * distance).argmax(), scores.shape)
    return np.array([x[column], y[row]]), float(scores[row, column])


class Match(NamedTuple):
    """Where a template's middle lies in an image, how many times larger it is there, and the correlation."""

    middle: np.ndarray
    zoom: float
    score: float


def best_match(
    image: np.ndarray,
    template: np.ndarray,
    image_weights: np.ndarray,
    template_weights: np.ndarray,
    expected: np.ndarray,
    zooms: Iterable[float],
) -> Match:
    """Find a template that may have grown or shrunk up to twofold. Ties go to the ``expected`` middle.

    The search climbs from the best of ``zooms``, and tries every size only if that finds nothing.
    """
    soft, pair = ndimage.gaussian_filter(image, _BLUR, mode="nearest"), (template, template_weights)

    @cache
    def at(rung: int) -> Match:
        zoom = 2 ** (rung / _RUNGS)
        shape, warp = Grid.covering(template.shape, zoom).shape, scaling(zoom)
        resized, weights = (resample(plane, warp, shape) if rung else plane for plane in pair)
        resized = ndimage.gaussian_filter(resized, _BLUR, mode="nearest")
        half = (np.multiply(template.shape[::-1], zoom) - 1) / 2
        scores = match_scores(soft, resized, image_weights, weights.clip(0))
        corner, score = best_offset(scores, shape, expected - half)
        return Match(corner + half, zoom, score)

    def merit(rung: int) -> float:
        return at(rung).score - _SIZE_COST * abs(rung)

    ladder = range(-_RUNGS, _RUNGS + 1)
    rung = max((round(_RUNGS * np.log2(zoom)) for zoom in zooms), key=merit)
    while at(rung).score < _CERTAIN:
        rung, before = max((r for r in (rung, rung - 1, rung + 1) if r in ladder), key=merit), rung
        if rung == before:
            break
    if at(rung).score < _DOUBTFUL and at(other := max(ladder, key=merit)).score >= _DOUBTFUL:
        return at(other)
    return at(rung)
