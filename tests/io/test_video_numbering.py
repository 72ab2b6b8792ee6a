"""Frame n is the n-th frame that a plain decode gives, and a truncated file says so."""

import contextlib

import av
import numpy as np
import pytest
from PIL import Image

from sk_halluc.io import _decoding
from sk_halluc.io.video import Clip, is_clip
from tests.clips import write_clip
from tests.io.stripes import number_on, numbered, shown

OPEN_H264 = {"x264-params": "b-adapt=0:scenecut=0:open-gop=1"}
HEVC = {"codec": "libx265", "preset": "ultrafast", "x265-params": "log-level=none:pools=none:scenecut=0"}
MPEG1, MPEG2, MPEG4 = (
    {"codec": codec, "bf": "2", "sc_threshold": "1000000000"}
    for codec in ("mpeg1video", "mpeg2video", "mpeg4")
)
MJPEG = {"codec": "mjpeg", "pix_fmt": "yuvj420p"}
VP9 = {"codec": "libvpx-vp9", "cpu-used": "8"}
KINDS = [
    *[(f"a.{s}", OPEN_H264) for s in ("mp4", "mkv", "ts", "m2ts", "avi", "mpg", "flv", "asf", "nut", "h264")],
    *[(f"a.{s}", HEVC) for s in ("mov", "mkv", "ts", "hevc")],
    *[(f"a.{s}", MPEG2) for s in ("ts", "vob", "m2v", "mxf", "mkv")],
    *[(f"a.{s}", MPEG4) for s in ("avi", "mp4")],
    *[(f"a.{s}", MJPEG) for s in ("avi", "mjpeg")],
    *[(f"a.{s}", VP9) for s in ("webm", "ivf")],
    ("a.mpg", MPEG1),
    ("a.mpg", {"bf": "0"}),
    ("a.ts", {"x264-params": "intra-refresh=1"}),
    ("a.mp4", {"muxer": {"movflags": "faststart"}}),
    ("a.mp4", {"muxer": {"movflags": "frag_keyframe+empty_moov"}}),
    ("a.mkv", {"muxer": {"live": "1"}}),
    ("a.webm", {"codec": "libvpx"}),
    ("a.ogv", {"codec": "libvpx"}),
    ("a.wmv", {"codec": "wmv2"}),
    ("a.y4m", {"codec": "rawvideo"}),
]


@pytest.fixture(autouse=True)
def as_if_large(monkeypatch):
    """Small clips would be decoded whole when opened, and hardly ever be sought in."""
    monkeypatch.setattr("sk_halluc.io._timeline._HEAD_PIXELS", 0)
    monkeypatch.setattr("sk_halluc.io.video._SEEK_COST", 0)


def plain_decode(path):
    numbers = []
    with av.open(path) as container:
        for packet in container.demux(video=0):
            with contextlib.suppress(av.InvalidDataError):
                numbers += [number_on(frame.to_ndarray(format="rgb24")) for frame in packet.decode()]
    return numbers


def check(path, expected):
    clip = Clip(path)
    assert clip.n_frames == len(expected)
    frames = list(clip.frames())
    assert shown(frames) == expected
    assert [frame.index for frame in frames] == list(range(len(expected)))
    for start in [*range(1, len(expected), max(len(expected) // 8, 1)), *range(36, 43), len(expected) - 1]:
        if start < len(expected):
            assert shown(clip.frames(start, start + 2)) == expected[start : start + 2], start
    assert shown(clip.frames(3 % len(expected), None, 29)) == expected[3 % len(expected) :: 29]
    sample = clip.sample(3)
    assert shown(sample) == [expected[frame.index] for frame in sample]
    times = np.array([frame.time for frame in frames])
    assert times[0] == 0 and (np.diff(times) > 0).all()
    return times


@pytest.mark.parametrize(("name", "options"), KINDS, ids=str)
def test_every_kind_whatever_its_suffix(tmp_path, name, options):
    path = write_clip(tmp_path / name, numbered(100), **options).rename(tmp_path / "clip.jpg")
    assert is_clip(path)
    np.testing.assert_allclose(check(path, list(range(100))), np.arange(100) / 25, atol=1e-3)


@pytest.mark.parametrize("name", ["a.gif", "a.png", "a.webp", "a.avif"])
def test_animation(tmp_path, name):
    first, *others = map(Image.fromarray, numbered(50))
    durations = [40, 120] * 25
    first.save(
        tmp_path / name, save_all=True, append_images=others, duration=durations, lossless=True, speed=10
    )
    assert is_clip(tmp_path / name)
    np.testing.assert_allclose(np.diff(check(tmp_path / name, list(range(50)))) * 1000, durations[:-1])
    content = (tmp_path / name).read_bytes()
    for kept in range(len(content) // 2, len(content) - 8, len(content) // 31):
        (tmp_path / name).write_bytes(content[:kept])
        with pytest.raises(ValueError, match="truncated"):
            Clip(tmp_path / name)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.avi", "a.flv"])
@pytest.mark.parametrize(
    "gaps",
    [[2] * 50 + [1] * 40 + [2] * 50, [1, 1, 2] * 30, [1] * 70 + [500] + [1] * 30],
    ids=["fast", "drops", "pause"],
)
def test_uneven_times(tmp_path, name, gaps):
    stamps = np.cumsum([0, *gaps])
    options = {"bf": "0"} if name == "a.avi" else OPEN_H264
    path = write_clip(tmp_path / name, numbered(len(stamps)), stamps=stamps.tolist(), **options)
    np.testing.assert_allclose(check(path, list(range(len(stamps)))), stamps / 25, atol=1e-3)


@pytest.mark.parametrize("before_wrap", [-50, 2, 100])
def test_clock_that_wraps_at_33_bits(tmp_path, before_wrap):
    muxer = {"output_ts_offset": str(2**33 / 90_000 - before_wrap)}
    path = write_clip(tmp_path / "a.ts", numbered(100), muxer=muxer, **OPEN_H264)
    np.testing.assert_allclose(check(path, list(range(100))), np.arange(100) / 25, atol=1e-3)


@pytest.mark.parametrize(
    ("name", "options"), [("a.ts", OPEN_H264), ("a.mpg", MPEG2), ("a.hevc", HEVC)], ids=str
)
def test_recordings_joined_end_to_end(tmp_path, name, options):
    halves = [
        write_clip(tmp_path / name, half, **options).read_bytes() for half in np.split(numbered(140), 2)
    ]
    (tmp_path / name).write_bytes(b"".join(halves))
    np.testing.assert_allclose(check(tmp_path / name, list(range(140))), np.arange(140) / 25, atol=1e-3)


@pytest.mark.parametrize("options", [OPEN_H264, HEVC, MPEG2], ids=str)
@pytest.mark.parametrize("lost", [(0, 11), (0, 40), (70, 90)])
def test_broadcast_that_starts_late_or_loses_packets(tmp_path, options, lost):
    path = write_clip(tmp_path / "a.ts", numbered(200), **options)
    content = path.read_bytes()
    path.write_bytes(content[: 188 * lost[0]] + content[188 * lost[1] :])
    expected = plain_decode(path)
    assert 150 < len(expected) < 200
    check(path, expected)


def test_mpeg4_packets_that_show_nothing(tmp_path):
    source = write_clip(
        tmp_path / "source.avi", numbered(100), codec="mpeg4", bf="0", sc_threshold="1000000000"
    )
    with av.open(source) as old, av.open(tmp_path / "a.avi", "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for packet in list(old.demux())[:100]:
            if packet.dts == 59:
                packet = av.Packet(bytes.fromhex("000001b654cf"))  # A frame with the flag "not coded".
                packet.pts, packet.dts, packet.time_base = 59, 59, old.streams.video[0].time_base
            packet.stream = stream
            new.mux(packet)
    check(tmp_path / "a.avi", [*range(59), *range(60, 100)])


def test_frames_hidden_by_an_edit_list(tmp_path):
    path = write_clip(tmp_path / "a.mp4", numbered(100), stamps=range(-7, 93), **OPEN_H264)
    check(path, list(range(7, 100)))


@pytest.mark.parametrize("count", [1, 2, 4])
@pytest.mark.parametrize(
    ("name", "options"), [("a.ts", MPEG2), ("a.ts", {}), ("a.mpg", MPEG1), ("a.h264", {})]
)
def test_tiny_clip(tmp_path, name, options, count):
    clip = Clip(write_clip(tmp_path / name, np.full((count, 50, 70), 90, np.uint8), **options))
    np.testing.assert_allclose([frame.pixels for frame in clip.read()], np.full((count, 50, 70), 90), atol=2)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.h264", "a.mpg", "a.avi"])
def test_little_of_a_long_clip_is_decoded(tmp_path, monkeypatch, name):
    path, decoded = write_clip(tmp_path / name, numbered(2000), preset="ultrafast"), []
    frames = _decoding.Decoder.frames
    monkeypatch.setattr(_decoding.Decoder, "frames", lambda *a: (decoded.append(0) or f for f in frames(*a)))
    clip = Clip(path)
    assert shown(clip.read(1500, 1510)) == list(range(1500, 1510))
    assert [frame.index // 400 for frame in clip.sample(5)] == [0, 1, 2, 3, 4]
    assert len(decoded) < 150


@pytest.mark.parametrize(("name", "options"), KINDS, ids=str)
def test_truncated_file_says_so(tmp_path, name, options):
    frames = np.random.default_rng(0).integers(0, 255, (45, 64, 96), np.uint8)
    path = write_clip(tmp_path / name, frames, **options)
    content = path.read_bytes()
    for share in (0.41, 0.67, 0.88):
        path.write_bytes(content[: int(share * len(content))])
        with pytest.raises(ValueError, match=f"{name} is truncated"):
            Clip(path)


@pytest.mark.parametrize("options", [OPEN_H264, HEVC, MPEG2], ids=str)
def test_transport_stream_cut_between_its_packets(tmp_path, options):
    path = write_clip(
        tmp_path / "a.ts", np.random.default_rng(0).integers(0, 255, (45, 64, 64), np.uint8), **options
    )
    with av.open(path) as container:
        starts = [packet.pos for packet in container.demux() if packet.size > 600]
    content = path.read_bytes()
    for start in starts[-5:]:
        path.write_bytes(content[: start + 2 * 188])
        with pytest.raises(ValueError, match="truncated"):
            Clip(path)
