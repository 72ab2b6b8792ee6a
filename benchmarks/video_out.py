"""Measure the speed, error and flicker of video out: ``python benchmarks/video_out.py CLIP...``.

Each clip must show one sharp face. It is reduced until the eyes are about 8 pixels apart, given noise,
compressed, and enhanced again. Error is the RMS difference from the original in the head's box. Flicker is
the RMS change of that difference from one frame to the next. Both are given over the cubic spline's.
"""

import tempfile
import time
from pathlib import Path

import av
import click
import numpy as np

from sk_halluc import cubic_spline, degrade
from sk_halluc.faces.detection import find_faces
from sk_halluc.footage import ClipFile, enhance_subjects, enhanced_frames, faces_in_clip, write_video
from sk_halluc.io.video import Clip

EYE_DISTANCE = 8
# Whether the clip moves as it was filmed or is its first frame, panned; the noise; and x264's CRF.
CASES = {
    "as filmed, lossless": (False, 0, 0),
    "as filmed, CRF 18": (False, 2, 18),
    "as filmed, CRF 26": (False, 2, 26),
    "panned, CRF 18": (True, 2, 18),
    "panned, noisy": (True, 8, 18),
}


def record(path: Path, frames: np.ndarray, crf: int) -> ClipFile:
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", 25, {"crf": str(crf)})
        stream.cctx.height, stream.cctx.width = frames.shape[1:3]
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        container.mux(stream.encode())
    return ClipFile(path)


def rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(values**2)))


def speed(source: ClipFile, window: int | None) -> float:
    """Return how many frames of the steadied head are read, enhanced and written in a second of CPU time."""
    span = range(source.n_frames)
    regions = enhance_subjects(source, span, faces_in_clip(source, span)[:1])
    start = time.process_time()
    write_video(source.path.with_name("out.mp4"), enhanced_frames(source, span, regions, window=window), 25)
    return len(span) / (time.process_time() - start)


def quality(truth: np.ndarray, source: ClipFile, scale: int, window: int | None) -> tuple[float, float]:
    """Return the error and the flicker, over the spline's."""
    span = range(len(truth))
    face = faces_in_clip(source, span)[0]
    regions = enhance_subjects(source, span, [face], scale=scale)
    pasted = [pixels for _, pixels in enhanced_frames(source, span, regions, window=window, paste=True)]
    spline = np.clip(cubic_spline([frame.picture.pixels for frame in source.stream(span)], scale), 0, 255)
    head = (slice(None), *face.box.scaled(scale).pixels)
    ours, theirs = (np.subtract(video, truth, dtype=np.float32)[head] for video in (pasted, spline))
    return rms(ours) / rms(theirs), rms(np.diff(ours, axis=0)) / rms(np.diff(theirs, axis=0))


@click.command(help=__doc__)
@click.argument("clips", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False))
@click.option("--frames", default=50, show_default=True, help="How many of each clip.")
@click.option("--window", type=int, help="As for sk-halluc enhance.")
def main(clips: tuple[str, ...], frames: int, window: int | None) -> None:
    rows: dict[str, list] = {name: [] for name in CASES}
    speeds = []
    rng = np.random.default_rng(0)
    for path in clips:
        sharp = np.array([frame.pixels for frame in Clip(path).frames(0, frames)])
        eyes = find_faces(sharp[0])[0].landmarks[:2]
        scale = round(np.linalg.norm(eyes[1] - eyes[0]) / EYE_DISTANCE)
        height, width = (length // (2 * scale) * 2 * scale for length in sharp.shape[1:3])
        filmed = sharp[:, :height, :width]
        pan = np.array([np.roll(filmed[0], i // 2, 1) for i in range(len(filmed))])
        for name, (panned, noise, crf) in CASES.items():
            truth = pan if panned else filmed
            small = np.asarray(degrade(truth, scale))
            noisy = np.rint(small + rng.normal(0, noise, small.shape)).clip(0, 255).astype(np.uint8)
            with tempfile.TemporaryDirectory() as folder:
                source = record(Path(folder, "in.mp4"), noisy, crf)
                rows[name].append(quality(truth, source, scale, window))
                if name == "as filmed, CRF 18":
                    speeds.append(speed(source, window))
    print(f"{'Case':20} {'Error':>6} {'Flicker':>8} {'Worst flicker':>14}")
    for name, results in rows.items():
        (error, flicker), worst = np.mean(results, 0), np.max(results, 0)[1]
        print(f"{name:20} {error:6.2f} {flicker:8.2f} {worst:14.2f}")
    print(f"{np.mean(speeds):.1f} frames a second")


if __name__ == "__main__":
    main()
