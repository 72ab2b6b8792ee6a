"""``sk-halluc enhance -o OUT.mp4``."""

import json
import os
import signal
import tracemalloc
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image
from skimage.registration import phase_cross_correlation

from sk_halluc import cubic_spline, degrade, make_hallucinator, save_model
from sk_halluc.datasets import make_text_pages
from sk_halluc.footage import _video, write_video

BOX = "--box 6,8,28,30 --scale 4"


def decoded(name):
    with av.open(name) as container:
        frames = list(container.decode(video=0))
    return [frame.time for frame in frames], np.array(
        [frame.to_ndarray(format="rgb24") for frame in frames], float
    )


def rms(difference):
    return np.sqrt(np.mean(difference**2))


@pytest.fixture(scope="module")
def walk(sharp):
    """12 frames of 192×224, in which the face moves right by 3 pixels a frame."""
    scene = np.pad(sharp, ((0, 0), (64, 64), (0, 0)), "symmetric")
    return np.array([scene[:, 64 - 3 * i :][:, :224] for i in range(12)])


@pytest.fixture
def clip(cli, walk, write_clip):
    """The walk at a quarter of its size, with a pause in its timestamps."""
    frames = [np.asarray(Image.fromarray(frame).reduce(4)) for frame in walk]
    write_clip("clip.mp4", frames, stamps=[*range(6), *range(9, 15)])


@pytest.mark.parametrize("options", [BOX, "--box 12,8,28,30 --scale 4 --reference 8", "--scale 4"])
def test_region_is_steady_and_keeps_the_timing(cli, clip, options):
    (job,) = json.loads(cli("enhance clip.mp4 -o out.mp4 --json", options).out)["jobs"]
    times, frames = decoded("out.mp4")
    assert times == pytest.approx(decoded("clip.mp4")[0], abs=1e-4)
    assert frames.shape[2:0:-1] == tuple(4 * np.array(job["results"][0]["box"][2:]))
    middles = frames[:, 24:-24, 24:-24, 1] - frames.mean()
    window = np.outer(*map(np.hanning, middles.shape[1:]))
    for frame in middles:
        shift = phase_cross_correlation(
            middles[0] * window, frame * window, upsample_factor=10, normalization=None
        )[0]
        assert abs(shift).max() < 1  # a quarter of an input pixel


def test_pasted_frames_beat_the_spline_and_flicker_no_more(cli, clip, walk):
    cli("enhance clip.mp4 -o out.mkv --paste --frames 2-", "--box 8,8,28,30 --scale 4")
    times, frames = decoded("out.mkv")
    assert times[:5] == pytest.approx([0, 0.1, 0.2, 0.3, 0.7], abs=1e-3)
    spline = np.array(cubic_spline(decoded("clip.mp4")[1][2:], 4))
    errors, spline_errors = (
        np.array([error[48:136, 46 + 3 * i : 126 + 3 * i] for i, error in enumerate(video - walk[2:])])
        for video in (frames, spline)
    )
    assert rms(errors) < rms(spline_errors)
    assert rms(np.diff(errors, axis=0)) < rms(np.diff(spline_errors, axis=0))


def test_every_frame_of_the_range_is_written_for_each_track(cli, visits):
    cli("enhance visits.mp4 -o out.mp4 --face all --scale 2")
    for name, with_face, without in (("out-1.mp4", 12, 37), ("out-2.mp4", 37, 12)):
        frames = decoded(name)[1]
        assert len(frames) == 50 and frames[with_face].std() > 30 and frames[without].std() < 2


def test_nothing_crosses_a_cut(cli, small, write_clip):
    write_clip("cut.mp4", [small] * 3 + [np.full_like(small, 60)] * 3)
    cli("enhance cut.mp4 -o out.mp4", BOX)
    frames = decoded("out.mp4")[1]
    assert rms(frames[2] - frames[0]) < 3 and abs(frames[3:] - 60).max() < 6


def test_model_of_text_follows_a_sign(cli, write_clip):
    pages = make_text_pages(3, shape=(64, 128), font_size=14, random_state=0)
    model = make_hallucinator(search="global").fit(degrade(pages[:2], 2), pages[:2])
    save_model(model, "font.npz", include_images=True)
    small = degrade([np.roll(pages[2], i, 1) for i in range(5)], 2)
    write_clip("sign.mp4", small, crf="0")
    cli("enhance sign.mp4 -o out.mp4 --model font.npz --box 8,6,40,20")
    truth, spline = (image[12:52, 16:96] for image in (pages[2], cubic_spline(small[:1], 2)[0]))
    assert max(rms(frame[..., 1] - truth) for frame in decoded("out.mp4")[1]) < rms(spline - truth)


def test_memory_does_not_grow_with_length(cli, small, write_clip):
    peaks = []
    for count in (10, 10, 40):  # The first run loads the libraries.
        write_clip("still.mp4", [np.pad(small, ((0, 72), (0, 120), (0, 0)))] * count, crf="0")
        tracemalloc.start()
        cli("enhance still.mp4 -o out.mp4 --overwrite --paste --box 6,8,28,30 --scale 2")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < 5 * 120 * 160 * 3


def test_interrupt_leaves_no_file(cli, clip, monkeypatch):
    calls, cast_like = iter(range(99)), _video.cast_like

    def interrupted_later(*arguments):
        if next(calls) == 3:
            signal.raise_signal(signal.SIGTERM)
        return cast_like(*arguments)

    monkeypatch.setattr(_video, "cast_like", interrupted_later)
    assert cli("enhance clip.mp4 -o out.mp4", BOX, status=130).err.strip() == "Interrupted."
    assert os.listdir() == ["clip.mp4"]


def test_refusals(refused, clip, photo, write_clip):
    assert "only a video has the timing" in refused("enhance photo.png -o out.mp4")
    assert ".mp4, .mov or .mkv" in refused("enhance clip.mp4 -o out.webm")
    write_clip("wide.mp4", np.zeros((1, 16, 1100, 3), np.uint8))
    assert "17600×256" in refused("enhance wide.mp4 -o out.mp4 --paste --box 0,0,9,9 --scale 16")


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_writer_keeps_colours_and_length_at_any_size(tmp_path, dtype):
    colour, rate = np.array([200, 60, 90]), Fraction(30000, 1001)
    frame = np.broadcast_to((colour * (np.iinfo(dtype).max // 255)).astype(dtype), (15, 21, 3))
    assert write_video(tmp_path / "a.mp4", [(5 + float(i / rate), frame) for i in range(7)], float(rate)) == 7
    frames = decoded(str(tmp_path / "a.mp4"))[1]
    assert frames.shape == (7, 16, 22, 3) and abs(frames - colour).max() <= 3
    with av.open(Path(tmp_path, "a.mp4")) as container:
        assert container.streams.video[0].average_rate == rate
