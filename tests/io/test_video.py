import struct

import numpy as np
import pytest

from sk_halluc.io import video
from sk_halluc.io.video import Clip
from tests.clips import write_clip


def numbered(count):
    """Frames that show their own number, in binary stripes."""
    bits = np.arange(count)[:, None] >> np.arange(12) & 1
    return np.tile((40 + 160 * bits).astype(np.uint8).repeat(8, axis=1)[:, None], (1, 32, 1))


def shown(frames):
    bits = [np.atleast_3d(frame.pixels)[16, 4::8, 0] > 120 for frame in frames]
    return [int(row @ (1 << np.arange(12))) for row in bits]


B_FRAMES = {"x264-params": "b-adapt=0:scenecut=0:open-gop=1"}


@pytest.mark.parametrize(
    ("name", "count", "options"),
    [(f"a.{suffix}", count, B_FRAMES) for suffix in ("mp4", "mkv", "ts", "avi") for count in (90, 400)]
    + [("a.avi", 90, {"codec": "mjpeg", "pix_fmt": "yuvj420p"})]
    + [("uneven.mp4", 400, {"stamps": [i + i // 3 for i in range(400)]})]
    + [("pause.mp4", 400, {"stamps": [i + 50 * (i > 310) for i in range(400)]})],
)
def test_seeking_finds_the_numbered_frames(tmp_path, name, count, options):
    clip = Clip(write_clip(tmp_path / name, numbered(count), **options))
    assert (clip.n_frames, clip.shape) == (count, (32, 96))
    for start in (0, 1, 18, 39, 40, 41, count - 2):
        frames = clip.read(start, start + 3)
        assert [frame.index for frame in frames] == shown(frames) == list(range(count))[start : start + 3]
    frames = clip.sample(4, 10, count - 16)
    assert [frame.index for frame in frames] == shown(frames)
    assert [(frame.index - 10) * 4 // (count - 26) for frame in frames] == [0, 1, 2, 3]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_time_range(tmp_path, name):
    clip = Clip(write_clip(tmp_path / name, numbered(50)))
    assert (clip.rate, clip.duration) == pytest.approx((25, 2))
    assert clip.frames_between(1, 1.4) == range(25, 35)
    assert clip.frames_between(1.9) == range(48, 50)
    assert clip.read(25, 26)[0].time == pytest.approx(1)
    assert shown(clip.sample(99, 45)) == [45, 46, 47, 48, 49]
    with pytest.raises(ValueError, match="lasts 2 s"):
        clip.frames_between(3, 4)
    with pytest.raises(ValueError, match="frames 0 to 49"):
        clip.read(50, 60)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_cost_does_not_grow_with_the_clip(tmp_path, monkeypatch, name):
    path, touched = write_clip(tmp_path / name, numbered(3000), preset="ultrafast"), []
    stored_packets = video.stored_packets

    def counted(*arguments):
        for packet in stored_packets(*arguments):
            touched.append(packet.pts)
            yield packet

    monkeypatch.setattr(video, "stored_packets", counted)
    monkeypatch.setattr("sk_halluc.io._timeline.stored_packets", counted)
    clip = Clip(path)
    assert shown(clip.read(2500, 2510)) == list(range(2500, 2510))
    assert len(clip.sample(5)) == 5
    assert len(touched) < 800


@pytest.mark.parametrize(
    ("matrix", "expected"),
    [
        ((0, 1, -1, 0), lambda x: np.rot90(x, -1)),
        ((0, -1, 1, 0), np.rot90),
        ((-1, 0, 0, -1), np.flip),
        ((-1, 0, 0, 1), np.fliplr),
    ],
)
def test_rotation_is_applied(tmp_path, matrix, expected):
    pixels = np.full((32, 64), 40, np.uint8)
    pixels[:16, :16] = 200
    path = write_clip(tmp_path / "a.mp4", [pixels], qp="0")
    content = bytearray(path.read_bytes())
    a, b, c, d = (value << 16 for value in matrix)
    struct.pack_into(">5i", content, content.index(b"tkhd") + 44, a, b, 0, c, d)
    path.write_bytes(content)
    assert Clip(path).shape == expected(pixels).shape
    np.testing.assert_allclose(Clip(path).read()[0].pixels, expected(pixels), atol=1)


@pytest.mark.parametrize(("sar", "shape"), [(2, (32, 192)), (0.5, (64, 96))])
def test_pixels_are_made_square(tmp_path, sar, shape):
    clip = Clip(write_clip(tmp_path / "a.mp4", numbered(2), sar=sar))
    assert clip.shape == clip.read()[0].pixels.shape == shape


def test_interlaced_motion_leaves_no_comb(tmp_path):
    frames = np.full((30, 64, 256), 40, np.uint8)
    for field in range(60):
        frames[field // 2, field % 2 :: 2, 4 * field : 4 * field + 16] = 200
    clip = Clip(write_clip(tmp_path / "a.ts", frames, flags="+ildct+ilme", crf="5"))
    pixels = clip.read(20, 21)[0].pixels
    assert np.abs(np.diff(pixels[8:-8].astype(int), axis=0)).max() < 16
    assert pixels[32, 170] > 180
    np.testing.assert_array_equal(pixels, clip.read()[20].pixels)


@pytest.mark.parametrize("pix_fmt", ["gray16le", "yuv420p10le"])
def test_deep_grey_stays_deep_and_grey(tmp_path, pix_fmt):
    ramp = np.tile(np.linspace(0, 65535, 512).astype(np.uint16), (16, 1))
    pixels = Clip(write_clip(tmp_path / "a.mkv", [ramp], codec="ffv1", pix_fmt=pix_fmt)).read()[0].pixels
    assert len(np.unique(pixels)) > 400
    np.testing.assert_allclose(pixels, ramp, atol=300)


@pytest.mark.parametrize(
    ("options", "step"),
    [
        ({"qp": "28", "x264-params": "ipratio=1"}, 16),
        ({"qp": "40", "x264-params": "ipratio=1"}, 64),
        ({"codec": "mpeg2video", "qmin": "5", "qmax": "5"}, 10),
        ({"codec": "libvpx-vp9"}, 16),
        ({"codec": "ffv1"}, 0),
    ],
)
def test_quantizer_is_that_of_the_encoder(tmp_path, options, step):
    assert Clip(write_clip(tmp_path / "a.mkv", numbered(3), **options)).read()[0].quantizer == step


@pytest.mark.parametrize(
    ("options", "step"),
    [({"qp": "28", "x264-params": "ipratio=1"}, 16), ({"codec": "mpeg2video", "qmin": "5", "qmax": "5"}, 10)],
)
def test_interlaced_frames_with_an_odd_number_of_block_rows(tmp_path, options, step):
    frames = np.random.default_rng(0).integers(0, 255, (3, 48, 64), np.uint8)
    clip = Clip(write_clip(tmp_path / "a.mkv", frames, flags="+ildct+ilme", **options))
    assert clip.read()[0].quantizer == step


def test_colour_stays_colour(tmp_path):
    pixels = np.full((32, 32, 3), (200, 100, 50), np.uint8)
    np.testing.assert_allclose(
        Clip(write_clip(tmp_path / "a.mp4", [pixels])).read()[0].pixels, pixels, atol=3
    )


@pytest.mark.parametrize("count", [50, 900])
@pytest.mark.parametrize(
    ("name", "muxer"), [("a.mp4", None), ("a.mp4", {"movflags": "faststart"}), ("a.mkv", None)]
)
def test_truncated_file_is_named(tmp_path, name, muxer, count):
    frames = np.random.default_rng(0).integers(0, 255, (count, 32, 32), np.uint8)
    path = write_clip(tmp_path / name, frames, muxer=muxer, preset="ultrafast")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(ValueError, match=f"{name} is truncated"):
        Clip(path)


def test_limits(tmp_path, monkeypatch):
    path = write_clip(tmp_path / "a.mp4", numbered(20))
    monkeypatch.setattr("sk_halluc.io.images.MAX_READ_PIXELS", 10 * 32 * 96)
    with pytest.raises(ValueError, match="at most 10 frames"):
        Clip(path).read()
    monkeypatch.setattr("sk_halluc.io._timeline.MAX_CLIP_FRAMES", 19)
    with pytest.raises(ValueError, match="20 frames; the limit is 19"):
        Clip(path)


def test_a_name_is_only_ever_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_clip(tmp_path / "b.ts", numbered(3))
    with pytest.raises(FileNotFoundError):
        Clip("concat:b.ts")
    write_clip(tmp_path / "a.mp4", numbered(5)).rename("concat:Мой клип %d.mp4")
    assert Clip("concat:Мой клип %d.mp4").n_frames == 5


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("list.mp4", "ffconcat version 1.0\nfile b.ts\n"),
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nb.ts\n#EXT-X-ENDLIST\n"),
    ],
)
def test_playlist_is_not_followed(tmp_path, name, content):
    write_clip(tmp_path / "b.ts", numbered(25))
    (tmp_path / name).write_text(content)
    with pytest.raises(ValueError, match="not a video"):
        Clip(tmp_path / name)


def test_a_title_in_an_old_encoding_does_no_harm(tmp_path):
    path = write_clip(tmp_path / "a.mkv", numbered(3))
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"Caf\xe9"))
    assert shown(Clip(path).read()) == [0, 1, 2]
