import struct
import wave

import av
import numpy as np
import pytest
from PIL import Image

from sk_halluc.io import _container
from sk_halluc.io._video_pixels import Display
from sk_halluc.io.video import Clip, is_clip
from tests.clips import write_clip
from tests.io.stripes import numbered, shown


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


def test_streaming_converts_only_what_it_yields(tmp_path, monkeypatch):
    clip, converted, rgb = Clip(write_clip(tmp_path / "a.mp4", numbered(90))), [], Display.rgb
    monkeypatch.setattr(Display, "rgb", lambda *arguments: converted.append(0) or rgb(*arguments))
    frames = clip.frames(5, 80, 7)
    assert next(frames).pixels.shape == (32, 96, 3) and len(converted) == 1
    assert shown(frames) == list(range(12, 80, 7)) and len(converted) == 11
    kept = list(clip.scan(40, 60))
    assert len(converted) == 11
    np.testing.assert_allclose(kept[5].preview(12), numbered(46)[45, :4, ::8], atol=3)
    assert (kept[5].index, kept[5].time, shown([kept[5].convert()])) == (45, pytest.approx(1.8), [45])
    with pytest.raises(ValueError, match="step must be"):
        clip.scan(step=0)


def test_a_damaged_frame_is_marked_and_never_fused(tmp_path):
    path = write_clip(tmp_path / "a.mp4", np.random.default_rng(0).integers(0, 255, (30, 64, 64), np.uint8))
    with av.open(path) as container:
        middle = next(packet.pos + packet.size // 2 for packet in container.demux())
    content = path.read_bytes()
    path.write_bytes(content[:middle] + bytes(200) + content[middle + 200 :])
    clip = Clip(path)
    assert next(clip.frames()).damaged and len(clip.read(20)) == 10
    assert 0 not in [frame.index for frame in clip.sample(30)]
    with pytest.raises(ValueError, match="damaged at frame 0"):
        clip.read()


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
    np.testing.assert_allclose(next(Clip(path).scan()).preview(), expected(pixels), atol=1)


@pytest.mark.parametrize(("sar", "shape"), [(2, (32, 192)), (0.5, (64, 96))])
def test_pixels_are_made_square(tmp_path, sar, shape):
    clip = Clip(write_clip(tmp_path / "a.mp4", numbered(2), sar=sar))
    assert clip.shape == clip.read()[0].pixels.shape == shape


def test_aspect_replaces_the_flag(tmp_path):
    path = write_clip(tmp_path / "a.mp4", numbered(2), sar=0.5)
    assert Clip(path, aspect=2).read()[0].pixels.shape == (32, 192)
    assert Clip(path, aspect=1).shape == (32, 96)
    for aspect in (0, -1, 100, np.nan):
        with pytest.raises(ValueError, match="from 1/8 to 8"):
            Clip(path, aspect=aspect)


def test_container_crop_applies(tmp_path):
    pixels = np.random.default_rng(0).integers(16, 235, (32, 64), np.uint8)
    path = write_clip(tmp_path / "a.mov", [pixels], qp="0", sar=2)
    # A clean aperture of 50×20, its centre 3 right and 2 up, in the place of the pixel aspect.
    content = bytearray(path.read_bytes())
    aperture = struct.pack(">I4s8i", 40, b"clap", 50, 1, 20, 1, 3, 1, -2, 1)
    for parent in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", b"avc1"):
        at = content.rindex(parent) - 4
        struct.pack_into(">I", content, at, struct.unpack_from(">I", content, at)[0] + 40 - 16)
    content[content.rindex(b"pasp") - 4 : content.rindex(b"pasp") + 12] = aperture
    path.write_bytes(content)
    clip = Clip(path, aspect=1)
    assert clip.shape == next(clip.scan()).preview().shape == (20, 50)
    np.testing.assert_allclose(clip.read()[0].pixels, pixels[4:24, 10:60], atol=1)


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
        ({"qp": "40", "x264-params": "ipratio=1", "pix_fmt": "yuv420p10le"}, 16),  # x264 counts from -12.
        ({"codec": "mpeg1video", "qmin": "5", "qmax": "5"}, 10),
        ({"codec": "mpeg4", "qmin": "5", "qmax": "5", "bf": "2"}, 10),
        ({"codec": "libvpx-vp9", "qmin": "32", "qmax": "32", "crf": "32"}, 22),
        ({"codec": "libvpx"}, 0),
        ({"codec": "ffv1"}, 0),
    ],
)
@pytest.mark.parametrize("count", [1, 4])
def test_quantizer_is_that_of_the_encoder(tmp_path, options, step, count):
    frames = Clip(write_clip(tmp_path / "a.mkv", numbered(count), **options)).read()
    assert frames[0].quantizer == step
    assert frames[-1].quantizer == step or "qp" in options


@pytest.mark.parametrize(
    "options",
    [
        {"qp": "28", "x264-params": "ipratio=1"},
        {"qp": "40", "x264-params": "ipratio=1", "pix_fmt": "yuv420p10le"},
        {"codec": "libvpx-vp9", "qmin": "28", "qmax": "28", "crf": "28"},
    ],
    ids=str,
)
def test_quantizer_predicts_the_error_alike_in_h264_and_vp9(tmp_path, options):
    noise = np.random.default_rng(0).normal(128, 35, (64, 64)).clip(0, 255).astype(np.uint8)
    frame = Clip(write_clip(tmp_path / "a.mkv", [noise], **options)).read()[0]
    error = frame.pixels / np.iinfo(frame.pixels.dtype).max * 255 - noise
    assert 0.9 < error.std() / (frame.quantizer / np.sqrt(12)) < 2  # Dead zones add to plain rounding.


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


@pytest.mark.parametrize(
    ("shape", "tag", "weights"),
    [
        ((720, 1280), 2, (0.2126, 0.0722)),
        ((1280, 720), 2, (0.2126, 0.0722)),
        ((576, 720), 2, (0.299, 0.114)),
        ((720, 1280), 6, (0.299, 0.114)),
        ((64, 64), 1, (0.2126, 0.0722)),
    ],
)
def test_untagged_hd_is_bt709_and_a_tag_wins(tmp_path, shape, tag, weights):
    colour = np.broadcast_to([200, 100, 50], (*shape, 3))
    path = write_coded(tmp_path / "a.mkv", colour / 255, weights, tag)
    np.testing.assert_allclose(Clip(path).read()[0].pixels[::50, ::50] / 257, colour[::50, ::50], atol=1.5)


@pytest.mark.parametrize("curve", ["PQ", "HLG"])
def test_hdr_keeps_its_colours_and_its_highlights(tmp_path, curve):
    colours = np.array([[200, 150, 120], [90, 60, 40], [30, 90, 200], [128, 128, 128], [20, 20, 20]])
    to_bt2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]])
    nits = 203 * ((colours / 255 + 0.055) / 1.055) ** 2.4 @ to_bt2020.T
    nits = np.vstack([nits, np.outer([203, 400, 1000], [1, 1, 1])])
    if curve == "PQ":
        power = (nits / 10_000) ** 0.1593017578125
        signal = ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
    else:
        scene = nits / 1000 * (nits @ [0.2627, 0.678, 0.0593] / 1000)[:, None] ** (-1 / 6)
        signal = np.where(
            scene < 1 / 12, np.sqrt(3 * scene), 0.178833 * np.log(abs(12 * scene - 0.284669)) + 0.559911
        )
    path = write_coded(
        tmp_path / "a.mkv", np.stack([signal] * 8), (0.2627, 0.0593), 9, 9, 16 if curve == "PQ" else 18
    )
    seen = Clip(path).read()[0].pixels[0] / 257
    np.testing.assert_allclose(seen[:5], colours, atol=3)
    assert 235 < seen[5, 0] < seen[6, 0] - 2 < seen[7, 0] - 3 and seen[7, 0] > 253


def write_coded(path, signal, weights, matrix, primaries=2, transfer=2):
    """Store R'G'B' from 0 to 1 as 10-bit Y'CbCr, by the weights of red and blue, under the given tags."""
    red, blue = weights
    luma = signal @ [red, 1 - red - blue, blue]
    chroma = [512 + 448 * (signal[..., i] - luma) / (1 - weight) for i, weight in ((2, blue), (0, red))]
    frame = av.VideoFrame(*luma.shape[::-1], "yuv444p10le")
    for plane, values in zip(frame.planes, [64 + 876 * luma, *chroma], strict=True):
        np.ndarray(luma.shape, "<u2", plane, 0, (plane.line_size, 2))[:] = np.rint(values)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("ffv1", width=frame.width, height=frame.height, pix_fmt="yuv444p10le")
        for tagged in (frame, stream.cctx):
            tagged.colorspace, tagged.color_primaries, tagged.color_trc = matrix, primaries, transfer
        container.mux(stream.encode(frame) + stream.encode())
    return path


def test_what_lies_under_transparent_pixels_stays_hidden(tmp_path):
    first, second = (Image.new("RGBA", (8, 8), (200, 100, 50, alpha)) for alpha in (0, 255))
    first.save(tmp_path / "a.png", save_all=True, append_images=[second])
    assert [f.pixels[0, 0].tolist() for f in Clip(tmp_path / "a.png").read()] == [[0, 0, 0], [200, 100, 50]]


def test_stills_and_other_files_are_not_clips(tmp_path):
    picture = Image.fromarray(numbered(2)[1])
    for suffix in ("jpg", "png", "gif", "webp", "avif", "bmp", "ppm"):
        picture.save(tmp_path / f"still.{suffix}")
    for name in ("pages.tif", "stereo.mpo"):
        picture.save(tmp_path / name, save_all=True, append_images=[picture] * 2)
    photo, video = (
        (tmp_path / "still.jpg").read_bytes(),
        write_clip(tmp_path / "a.mp4", numbered(9)).read_bytes(),
    )
    (tmp_path / "a.mp4").write_bytes(photo)
    (tmp_path / "motion photo.jpg").write_bytes(photo + video)
    (tmp_path / "broken.png").write_bytes((tmp_path / "still.png").read_bytes()[:20])
    (tmp_path / "notes.txt").write_text("Nothing to see.\n" * 500)
    (tmp_path / "empty").touch()
    with wave.open(str(tmp_path / "sound.wav"), "w") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(8000))
    assert [path.name for path in tmp_path.iterdir() if is_clip(path)] == []
    (tmp_path / "cut.mp4").write_bytes(video[:100])
    assert is_clip(tmp_path / "cut.mp4")


def test_limits(tmp_path, monkeypatch):
    path = write_clip(tmp_path / "a.mp4", numbered(20))
    monkeypatch.setattr("sk_halluc.io.images.MAX_READ_PIXELS", 10 * 32 * 96)
    with pytest.raises(ValueError, match="at most 10 frames"):
        Clip(path).read()
    monkeypatch.setattr("sk_halluc.io._decoding.MAX_CLIP_FRAMES", 19)
    with pytest.raises(ValueError, match="limit of 19 frames"):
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
@pytest.mark.parametrize("formats_allowed", [False, True])
def test_playlist_is_not_followed(tmp_path, monkeypatch, name, content, formats_allowed):
    monkeypatch.chdir(tmp_path)
    if formats_allowed:  # As for a kind of playlist that a later FFmpeg adds.
        monkeypatch.delitem(_container._OPTIONS, "format_whitelist")
    write_clip(tmp_path / "b.ts", numbered(25))
    (tmp_path / name).write_text(content)
    with pytest.raises(ValueError, match="not a video"):
        Clip(tmp_path / name)


def test_a_title_in_an_old_encoding_does_no_harm(tmp_path):
    path = write_clip(tmp_path / "a.mkv", numbered(3))
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"Caf\xe9"))
    assert shown(Clip(path).read()) == [0, 1, 2]
