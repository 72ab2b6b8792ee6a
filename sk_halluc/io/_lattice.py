"""Find the spacing of the pixels from which lines were interpolated.

Interpolating samples at ``c + k f`` with any symmetric kernel mirrors their spectrum about ``1 / 2f``. The
analytic signal ``a(x)`` of a band round that frequency is then a real signal on a fixed carrier, and the
phase of ``a(x)²`` is ``2π (x − c) / f`` in every line. In a picture that was not enlarged it is random.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft

MIN_FACTOR, MAX_FACTOR = 1.2, 40
_MIN_CELLS = 8
_BAND_RATIO = 1.15  # Between the frequencies of neighbouring bands.
_BAND_WIDTH = 0.45  # To either side, as a share of the middle frequency.
_PADDING = 16


@dataclass(frozen=True)
class Lattice:
    """Samples at ``centre + k * factor``.

    ``coherence`` is the share of the phases that agree, and ``prominence`` its ratio to that at other
    spacings. Both are infinite for pixels that repeat exactly.
    """

    factor: float
    centre: float
    coherence: float
    prominence: float


def find_lattices(lines: np.ndarray) -> list[Lattice]:
    """Return the likeliest lattices of (n_lines, length) pixels, at most one from each band."""
    steps = np.diff(lines, axis=1)
    length = steps.shape[1]
    ends = np.minimum(np.arange(length) + 0.5, length - 0.5 - np.arange(length))
    taper = np.sin(np.pi / 2 * np.minimum(ends / (0.1 * length), 1)).astype(np.float32) ** 2
    size = fft.next_fast_len(length + length // 4, real=True)
    spectra = fft.rfft(steps * taper, size)
    # Whitened, so that a regular pattern such as a fence has no more say than any other frequency.
    spectra /= np.sqrt(np.mean(np.abs(spectra) ** 2, axis=0)) + 1e-6

    lattices = _repeats(steps)
    frequency = 1 / min(MAX_FACTOR, length / _MIN_CELLS)
    while frequency < 1 / MIN_FACTOR:
        if rough := _strongest(spectra, size, frequency, reach=np.sqrt(_BAND_RATIO)):
            lattices.append(rough)
            if rough.prominence > 2.5:  # Worth a second look, through a band that is centred on it.
                lattices[-1] = _strongest(spectra, size, 1 / rough.factor, reach=1.02) or rough
        frequency *= _BAND_RATIO
    # A strong peak has side lobes, in the neighbouring bands too.
    return [
        one
        for one in lattices
        if one.factor > MIN_FACTOR - 0.005
        and not any(
            other.coherence > one.coherence and 1 / _BAND_RATIO < other.factor / one.factor < _BAND_RATIO
            for other in lattices
        )
    ]


def _repeats(steps: np.ndarray) -> list[Lattice]:
    """Return the lattice of exactly repeated pixels, if any. Their uneven runs blur it in the spectrum."""
    ends = np.flatnonzero(steps.any(axis=0)) + 0.5
    if not _MIN_CELLS <= len(ends) <= steps.shape[1] / MIN_FACTOR:
        return []
    factor, first = np.polyfit(np.arange(len(ends)), ends, 1)
    even = np.abs(first + factor * np.arange(len(ends)) - ends).max() < 0.75
    return (
        [Lattice(factor, (first + factor / 2) % factor, np.inf, np.inf)]
        if even and factor >= MIN_FACTOR
        else []
    )


def _strongest(spectra: np.ndarray, size: int, frequency: float, reach: float) -> Lattice | None:
    """Return the most coherent lattice whose frequency is within a ratio `reach` of `frequency`."""
    middle = size * frequency / 2
    half = min(_BAND_WIDTH * middle, size / 2 - middle)
    bins = np.arange(int(np.ceil(middle - half)), int(middle + half) + 1)
    if len(bins) < 4:
        return None
    # The band is moved down to frequency 0, where few samples hold it.
    count = fft.next_fast_len(2 * len(bins))
    band = fft.ifft(spectra[:, bins] * np.cos(np.pi / 2 * (bins - middle) / half).astype(np.float32), count)
    power = np.abs(band) ** 2
    # A strong edge counts no more than moderate texture, and a flat part not at all.
    weights = 1 / (power + 0.25 * power.mean() + 1e-20)
    sums = fft.fft(np.sum(band**2 * weights, axis=0), _PADDING * count)
    coherence = np.abs(sums) / (np.sum(power * weights) + 1e-20)
    frequencies = (2 * bins[0] + np.arange(len(sums)) / _PADDING) / size

    inside = (frequencies > frequency / reach) & (frequencies < frequency * reach)
    peaks = np.flatnonzero(
        inside & (coherence > np.roll(coherence, 1)) & (coherence >= np.roll(coherence, -1))
    )
    if not len(peaks):
        return None
    peak = peaks[np.argmax(coherence[peaks])]
    before, top, after = coherence.take([peak - 1, peak, peak + 1], mode="wrap")
    shift = (after - before) / (2 * (2 * top - before - after))
    factor = 1 / (frequencies[peak] + shift / _PADDING / size)
    phase = np.angle(sums[peak]) + shift * np.angle(sums[(peak + 1) % len(sums)] / sums[peak])
    # Differences lie between the samples, and their carrier is a quarter turn ahead.
    centre = (0.5 + factor * (0.5 - phase / (2 * np.pi))) % factor
    others = np.median(coherence[np.abs(frequencies - frequency) < half / size])
    return Lattice(float(factor), float(centre), float(top), float(top / others))
