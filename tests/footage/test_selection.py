from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from sk_halluc.footage import ClipFile, PictureFiles, read_shot
from sk_halluc.footage._boxes import Box
from sk_halluc.footage._selection import temporal_noise
from tests.clips import write_clip

BOX = Box(8, 8, 32, 32)


def moving(count, noise=0.0):
    """Smooth shapes with sharp edges, which drift by 0.3 pixels a frame."""
    rng = np.random.default_rng(0)
    field = ndimage.gaussian_filter(rng.normal(size=(48, 48)), 5, mode="wrap")
    scene = 120 + 45 * np.tanh(3 * field / field.std())
    frames = [ndimage.shift(scene, (0, 0.3 * i), mode="grid-wrap") for i in range(count)]
    return np.rint(frames + rng.normal(0, noise, np.shape(frames))).astype(np.uint8)


def folder(path, frames):
    paths = [Path(path, f"{i}.png") for i in range(len(frames))]
    for name, frame in zip(paths, frames, strict=True):
        Image.fromarray(frame).save(name)
    return PictureFiles(paths)


def numbers(frames):
    return sorted(frame.number for frame in frames)


@pytest.mark.parametrize("noise", [0, 3, 10])
def test_noise_is_measured_in_spite_of_motion(noise):
    assert temporal_noise(moving(9, noise).astype(float)) == pytest.approx(noise, abs=0.5, rel=0.1)


@pytest.mark.parametrize(("noise", "window", "count"), [(1, None, 9), (12, None, 25), (12, 5, 5)])
def test_window_grows_with_noise_unless_it_is_given(tmp_path, noise, window, count):
    shot = read_shot(folder(tmp_path, moving(41, noise)), range(41), 20, [BOX], window)
    assert numbers(shot.fused) == [*range(20 - count // 2, 21 + count // 2)]


@pytest.mark.parametrize("in_clip", [False, True])
def test_repeats_are_made_up_for(tmp_path, in_clip):
    frames = moving(20, 1).repeat(3, 0)
    source = (
        ClipFile(write_clip(tmp_path / "a.mp4", frames, crf="0")) if in_clip else folder(tmp_path, frames)
    )
    shot = read_shot(source, range(60), 31, [BOX])
    assert [number // 3 for number in numbers(shot.fused)] == [*range(6, 15)]
    assert shot.repeats[30] == shot.repeats[32] == shot.reference.number == 31


def test_a_still_scene_keeps_the_usual_window(tmp_path):
    shot = read_shot(folder(tmp_path, moving(1).repeat(100, 0)), range(100), 50, [BOX])
    assert numbers(shot.frames) == [*range(46, 55)] and numbers(shot.fused) == [50]
