import io

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from sk_halluc import Burst, cubic_spline, degrade
from tests.synthetic import block_average, overlap_matrix, rms, supersampled, texture, tinted


@pytest.mark.parametrize("scale", [1, 2, 3, 6])
def test_one_ideal_frame_is_the_block_average(scale):
    high = texture((2, 18, 12))
    assert_allclose(degrade(high, scale), block_average(high, scale), rtol=1e-5)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.int32])
def test_integers_are_rounded(toy_test, dtype):
    low = degrade(toy_test.astype(dtype), 4)
    assert low.dtype == dtype
    assert abs(low - block_average(toy_test, 4)).max() <= 0.5


def test_recorded_shifts_explain_the_frames():
    high = texture((18, 12))
    burst = degrade([high], 3, n_frames=5, max_shift=0.4, random_state=0)[0]
    assert not burst.shifts[0].any()
    assert 0.1 < abs(burst.shifts).max() <= 0.4
    for frame, shift in zip(burst.frames, burst.shifts, strict=True):
        assert_allclose(frame.ravel(), overlap_matrix((6, 4), 3, shift) @ high.ravel(), rtol=1e-5)


def test_recorded_warps_explain_the_frames():
    high = texture((48, 48))
    burst = degrade([high], 4, n_frames=3, max_rotation=10, random_state=0)[0]
    assert abs(burst.warps[1:, 0, 1]).min() > 1e-3
    for frame, warp in zip(burst.frames, burst.warps, strict=True):
        onto_high = 4 * warp + [[0, 0, 1.5], [0, 0, 1.5]]
        assert rms((frame - supersampled(high, onto_high, (12, 12)))[2:-2, 2:-2]) < 0.5


@pytest.mark.parametrize("white", [1.0, 255.0, 65535.0])
def test_noise_is_in_grey_levels_of_255(white):
    burst = degrade(np.full((1, 80, 80), 0.6 * white), 2, noise=5, random_state=0)[0]
    assert burst.noise == 5
    assert burst.frames.std() * 255 / white == pytest.approx(5, rel=0.1)


def test_noise_saturates_and_does_not_wrap():
    assert degrade(np.full((1, 20, 20), 254, np.uint8), 2, noise=10, random_state=0)[0].frames.min() > 200


def test_the_seed_decides_motion_and_noise(toy_test):
    first, again, other = (degrade(toy_test, 4, n_frames=2, noise=3, random_state=s)[1] for s in (0, 0, 1))
    assert_array_equal(first.frames, again.frames)
    assert not np.array_equal(first.shifts, other.shifts)


def test_colour_channels_and_sizes_are_kept_apart():
    images = [tinted(texture((8, 12))), tinted(texture((16, 4)))]
    for low, high in zip(degrade(images, 4), images, strict=True):
        assert_allclose(np.moveaxis(low, -1, 0), block_average(np.moveaxis(high, -1, 0), 4), rtol=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scale": 5}, r"scale=5.*\(32, 24\)"),
        ({"scale": 0}, "scale.*got 0"),
        ({"scale": 32}, "scale.*got 32"),
        ({"scale": "4"}, "scale.*got '4'"),
        ({"n_frames": 0}, "n_frames.*got 0"),
        ({"n_frames": 2.5}, "n_frames.*got 2.5"),
        ({"noise": -1}, "noise.*got -1"),
        ({"blur": np.nan}, "blur.*got nan"),
        ({"fill_factor": 0}, "fill_factor.*got 0"),
    ],
)
def test_degrade_refuses_bad_settings(toy_test, options, message):
    with pytest.raises(ValueError, match=message):
        degrade(toy_test, **{"scale": 4, **options})


def test_spline_passes_through_the_pixels():
    low = texture((1, 9, 7), sigma=0.5)
    assert_allclose(cubic_spline(low, 3)[:, 1::3, 1::3], low, atol=0.01)


def test_spline_reproduces_a_cubic():
    def cubic(x):
        return np.tile(0.01 * (x - 12) ** 3 + x + 50, (1, len(x), 1))

    large = cubic_spline(cubic(np.arange(30.0)), 4)
    assert_allclose(large[..., 40:80], cubic((np.arange(120) - 1.5) / 4)[..., 40:80], atol=1e-2)


def test_spline_uses_the_first_frame_and_skips_its_holes():
    frames = np.stack([np.full((4, 4, 3), 9.0), np.full((4, 4, 3), 99.0)])
    frames[0, 1, 2] = np.nan
    assert_allclose(cubic_spline([Burst(frames)], 2), np.full((1, 8, 8, 3), 9), rtol=1e-3)


def test_jpeg_is_what_pillow_saves():
    high = np.rint(texture((64, 64))).astype(np.uint8)
    Image.fromarray(degrade([high], 2)[0]).save(file := io.BytesIO(), "JPEG", quality=40)
    np.testing.assert_array_equal(degrade([high], 2, jpeg=40)[0], np.asarray(Image.open(file)))


@pytest.mark.parametrize("codec", ["h264", "hevc", "mpeg4", "mjpeg"])
@pytest.mark.parametrize("change", [np.copy, lambda image: tinted(image) / 255], ids=["grey", "unit colour"])
def test_a_codec_keeps_the_frames_in_order_and_harms_more_at_a_higher_rate_factor(codec, change):
    high = change(texture((60, 44)))
    clean, fine, coarse = (
        degrade([high], 4, n_frames=4, max_shift=1, random_state=0, **options)[0]
        for options in ({}, {"codec": codec, "crf": 8}, {"codec": codec, "crf": 40})
    )
    distances = ((fine.frames[:, None] - clean.frames) ** 2).reshape(4, 4, -1).mean(-1)
    assert distances.argmin(1).tolist() == [0, 1, 2, 3]
    assert distances.trace() / 4 < ((coarse.frames - clean.frames) ** 2).mean() / 2


def test_dim_light_and_sharpening():
    edge = np.repeat([[100, 200]], 8, 1).repeat(4, 0).astype(np.uint8)
    assert degrade([edge], 2, gain=0.25)[0, 0].tolist() == [25] * 4 + [50] * 4
    # A Gaussian of one pixel carries 30% of a step across it.
    assert degrade([edge], 2, sharpen=1)[0, 0, 3:5].tolist() == [70, 230]
