"""Tell whether each frame was really taken of the sharp image that it is paired with."""

import numpy as np

from .._validation import check_same_scale
from ._camera_fit import Optics, Pair, photograph

_LEAST_SLOPE = 0.5  # halfway between an unrelated frame's and a true one's
_MOST_DOUBTED = 0.25  # Mixed cameras may put this share of true pairs in doubt.
_OUTLIER = 3.0  # times the median misfit
_MOST_GAIN = 1.25  # Frames may be this much brighter or darker than their sharp images.


def _is_unrelated(seen: np.ndarray, expected: np.ndarray) -> bool:
    """Regress a frame on what was expected. Noise leaves the slope at 1; a wrong partner makes it 0."""
    seen, expected = seen - seen.mean(), expected - expected.mean()
    energy = float(expected @ expected)
    if energy < len(expected):  # Under a grey level of contrast tells nothing.
        return False
    slope = float(seen @ expected) / energy
    standard_error = float((seen - slope * expected).std()) / energy**0.5
    return slope + 3 * standard_error < _LEAST_SLOPE


def check_pairs(pairs: list[Pair], optics: Optics, numbers: list[int]) -> None:
    """Refuse pairs that ``optics`` does not join. ``numbers`` are their places in ``X``."""
    expected = photograph(pairs, optics)
    views = [(p.frame[p.known], image[p.known]) for p, image in zip(pairs, expected, strict=True)]
    doubted = np.array([_is_unrelated(*view) for view in views])
    if len({image.shape for image in expected}) == 1:
        # Any two aligned faces are alike, so also compare how each departs from their mean.
        mean = np.mean(expected, 0)
        doubted |= [
            _is_unrelated(seen - mean[pair.known], image - mean[pair.known])
            for pair, (seen, image) in zip(pairs, views, strict=True)
        ]
    misfits = np.array([(seen - image).std() for seen, image in views])
    wrong = doubted if doubted.mean() > _MOST_DOUBTED else doubted & (misfits > _OUTLIER * np.median(misfits))
    if wrong.any():
        first = numbers[wrong.argmax()]
        raise ValueError(
            f"X and y do not belong together: X[{first}] is not a reduced copy of y[{first}] "
            f"({wrong.sum()} of {len(pairs)} pairs are like that). Check their order and alignment."
        )
    low, high = np.mean([[abs(part).mean() for part in view] for view in views], 0)
    if abs(low - high) > np.median(misfits) + 1:  # Clipped noise alone brightens a dark frame.
        check_same_scale(low, high, "X and y", _MOST_GAIN)
