"""Find one image in another, to the nearest pixel."""

import numpy as np
from scipy import fft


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
