import dataclasses

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sk_halluc import Burst

FRAMES = np.full((2, 10, 6), 100.0)
STILL = np.eye(2, 3)


@pytest.mark.parametrize(
    ("frames", "error", "message"),
    [
        (np.zeros((10, 6)), ValueError, r"\(10, 6\)"),
        (np.zeros((10, 12, 3)), ValueError, r"\(10, 12, 3\)"),
        (np.zeros((2, 10, 6, 4)), ValueError, "alpha"),
        ([], ValueError, "empty"),
        (np.zeros((0, 10, 6)), ValueError, r"empty.*\(0, 10, 6\)"),
        ([np.zeros((4, 4)), np.zeros((5, 4))], ValueError, r"\(4, 4\), \(5, 4\)"),
        (FRAMES * np.inf, ValueError, "120 infinite"),
        (FRAMES * np.nan, ValueError, "Every pixel"),
        (FRAMES.astype(complex), TypeError, "complex"),
        (FRAMES.astype(bool), TypeError, "bool"),
        (FRAMES.astype(str), TypeError, "<U"),
    ],
)
def test_bad_frames(frames, error, message):
    with pytest.raises(error, match=message):
        Burst(frames)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shifts": [[0, 0]]}, r"shifts.*\(2, 2\).*\(1, 2\)"),
        ({"shifts": [[1, 0], [0, 0]]}, r"first row.*\[1.0, 0.0\]"),
        ({"shifts": [[0, 0], [np.nan, 0]]}, "shifts must be finite"),
        ({"shifts": np.zeros((2, 2)), "warps": [STILL, STILL]}, "not both"),
        ({"warps": [2 * STILL, STILL]}, "identity"),
        ({"warps": [STILL, 0 * STILL]}, "stretch"),
        ({"flow": np.zeros((2, 10, 6))}, "flow"),
        ({"landmarks": [1, 2, 3, 4]}, r"landmarks.*\(4,\)"),
        ({"landmarks": [[1, 2], [np.inf, 4]]}, "landmarks must be finite"),
        ({"box": (0, 0, 0, 4)}, "box.*positive"),
        ({"missing": np.zeros((10, 6), bool)}, r"missing.*\(10, 6\)"),
        ({"missing": np.zeros((2, 10, 6))}, "missing.*float64"),
        ({"missing": np.ones((2, 10, 6), bool)}, "Every pixel"),
        ({"weights": FRAMES}, "weights.*100"),
        ({"blur": -1}, "blur.*-1"),
        ({"fill_factor": 1.5}, "fill_factor.*1.5"),
        ({"noise": np.nan}, "noise.*nan"),
        ({"white": 0}, "white.*0"),
    ],
)
def test_bad_camera(options, message):
    with pytest.raises(ValueError, match=message):
        Burst(FRAMES, **options)


def test_nan_a_mask_and_missing_mean_the_same():
    missing = np.zeros(FRAMES.shape, bool)
    missing[1, 2:4] = True
    for burst in (
        Burst(np.where(missing, 1e6, FRAMES), missing=missing),
        Burst(np.where(missing, np.nan, FRAMES)),
        Burst(np.ma.array(FRAMES, mask=missing)),
    ):
        assert_array_equal(burst.trust() == 0, missing)
        assert_allclose(burst.filled(), FRAMES)


@pytest.mark.parametrize(
    ("peak", "dtype", "white"),
    [
        (3, np.uint8, 255),
        (0.7, float, 1),
        (1.1, float, 1),
        (270, float, 255),
        (4000, np.uint16, 4095),
        (60000, np.uint16, 65535),
    ],
)
def test_white_is_read_from_the_data(peak, dtype, white):
    assert Burst(np.full((1, 4, 4), peak, dtype)).white == white


def test_a_burst_is_frozen():
    with pytest.raises(dataclasses.FrozenInstanceError):
        Burst(FRAMES).blur = 1
