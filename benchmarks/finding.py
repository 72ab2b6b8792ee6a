"""Measure the face detector: its speed, and with the folders of labelled photos its rates and its eyes."""

import argparse
import tempfile
import time
import tracemalloc
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import av
import numpy as np
from PIL import Image
from scipy.stats import binomtest
from skimage import data

from sk_halluc import detect_faces, find_tracks
from sk_halluc.faces.detection import inspect_face
from sk_halluc.faces.detection._poses import pose_of, to_points
from sk_halluc.imaging.real_cameras import through_jpeg

from .build_detector import CROPS, PORTRAITS, SCENES, SURE_SCORE, labelled_photos, landmarks_in

Trials = Iterator[tuple[list[str], bool]]
"""For each face, the rows of the table that it counts in, and whether it was found."""

Photos = list[tuple[Image.Image, list[dict[str, str]]]]

HALF = 0.5 + 0.5j


def print_rates(title: str, trials: Trials) -> None:
    """Print the share found in each row, with Wilson's 95% interval."""
    rows = defaultdict(list)
    for names, found in trials:
        for name in names:
            rows[name].append(found)
    print(f"\n{title}")
    for name, found in sorted(rows.items()):
        count, total = int(sum(found)), len(found)
        low, high = binomtest(count, total).proportion_ci(method="wilson")
        print(f"{name:<36}{count:>5} of {total:<5}{count / total:>5.0%} [{low:.0%}, {high:.0%}]", flush=True)


def matches(labels: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """Return, for each labelled box and each that is found, whether they agree in place and size."""
    found = np.reshape(detect_faces(frame), (-1, 4))
    sides, own = labels[:, 2:].mean(1)[:, None], found[:, 2:].mean(1)
    offsets = (labels[:, :2] + labels[:, 2:] / 2)[:, None] - found[:, :2] - found[:, 2:] / 2
    return (np.linalg.norm(offsets, axis=-1) < sides / 2) & (own > sides / 2) & (own < 2.5 * sides)


def pose_name(landmarks: np.ndarray) -> str:
    """Name the turn of a head by how close together its eyes appear."""
    apart = abs(landmarks[1] - landmarks[0]) / abs(pose_of(landmarks)[1])
    return "pose: " + ("profile" if apart < 0.5 else "turned" if apart < 0.8 else "frontal")


def scenes(folder: Path, split: str) -> Trials:
    false = []
    for photo, rows in labelled_photos(SCENES, folder, split):
        boxes = np.reshape(
            [[float(row[key]) for key in ("x", "y", "width", "height")] for row in rows], (-1, 4)
        )
        same = matches(boxes, np.asarray(photo))
        false.append(np.sum(~same.any(0)))
        for row, width, found in zip(rows, boxes[:, 2], same.any(1), strict=True):
            if float(row["score"]) >= SURE_SCORE and width >= 12:
                size = "12 to 19" if width < 20 else "20 or more"
                yield ["all from 12 pixels wide", f"width: {size}", pose_name(landmarks_in(row))], found
            elif float(row["score"]) >= SURE_SCORE and width >= 9:
                yield ["width: 9 to 11"], found
    print(f"\n{sum(false)} false faces in {len(false)} scenes")


def reduced(photos: Photos, unit: float) -> Iterator[tuple[dict, np.ndarray, np.ndarray]]:
    """Yield each photo's labels, the photo with ``unit`` pixels from eyes to mouth, and its landmarks."""
    for photo, (row,) in photos:
        landmarks = landmarks_in(row)
        factor = abs(pose_of(landmarks)[1]) / unit
        size = np.array(photo.size) // factor
        small = photo.resize(tuple(4 * size.astype(int)), Image.LANCZOS, (0, 0, *(size * factor))).reduce(4)
        yield row, np.asarray(small), (landmarks + HALF) / factor - HALF


def label_box(landmarks: np.ndarray) -> np.ndarray:
    centre, unit = pose_of(landmarks)
    return np.array([*to_points(centre + HALF) - 1.2 * abs(unit), 2.4 * abs(unit), 2.4 * abs(unit)])


def groups(photos: Photos, unit: float) -> Trials:
    for row, frame, landmarks in reduced(photos, unit):
        names = [f"{column}: {row[column]}" for column in ("race", "ethnicity", "gender") if column in row]
        yield ["all", pose_name(landmarks), *names], matches(label_box(landmarks)[None], frame).any()


def conditions(photos: Photos, unit: float) -> Trials:
    rng = np.random.default_rng(0)
    for _, frame, landmarks in reduced(photos, unit):
        box, grey = label_box(landmarks), np.asarray(Image.fromarray(frame).convert("L"))
        dark = np.rint(0.15 * grey + rng.normal(0, 1.5, grey.shape)).clip(0).astype(np.uint8)
        turned = np.array([box[1], frame.shape[1] - box[0] - box[2], *box[2:]])
        for name, changed, where in [
            ("as it is", frame, box),
            ("grey", grey, box),
            ("JPEG 50", through_jpeg(frame[None], 50)[0], box),
            ("grey, dark, noisy, JPEG 85", through_jpeg(dark[None], 85)[0], box),
            ("a quarter turn", np.rot90(frame), turned),
        ]:
            yield [name], matches(where[None], changed).any()


def print_eye_errors(photos: Photos) -> None:
    """Print the error of `inspect_face` from a box that is off by up to a quarter, in place and size."""
    rng = np.random.default_rng(0)
    for unit in (4, 8):
        errors = []
        for _, frame, landmarks in reduced(photos, unit):
            x, y, side, _ = label_box(landmarks)
            rough = side * rng.uniform(0.75, 1.25)
            corner = np.array([x, y]) + (side - rough) / 2 + side * rng.uniform(-0.25, 0.25, 2)
            eyes = inspect_face(frame, (*corner, rough, rough)).landmarks[:2] @ [1, 1j]
            errors.append(abs(eyes - landmarks[:2]).mean() / unit)
        median, worst = np.quantile(errors, [0.5, 0.9])
        print(f"Eye error, {unit} pixels above the mouth: median {median:.1%}, 90th {worst:.1%}")


def print_time(name: str, job: Callable[[], object], repeats: int) -> None:
    """Print the least processor time of ``repeats`` runs, and the peak memory of one more."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    tracemalloc.start()
    job()
    print(f"{name:<48}{min(times):>8.3f} s{tracemalloc.get_traced_memory()[1] / 1e6:>6.0f} MB", flush=True)
    tracemalloc.stop()


def write_visit(path: Path, room: Image.Image, visitor: Image.Image) -> None:
    """Write a minute of a still room with sensor noise. Someone crosses it in five seconds."""
    rng, stills = np.random.default_rng(0), []
    for _ in range(8):
        noisy = np.asarray(room) + rng.normal(0, 2, (room.height, room.width, 1))
        stills.append(noisy.clip(0, 255).astype(np.uint8))
    coded = [av.VideoFrame.from_ndarray(still).reformat(format="yuv420p") for still in stills]
    with av.open(str(path), "w") as file:
        stream = file.add_stream("libx264", rate=25, options={"crf": "26", "preset": "ultrafast", "g": "50"})
        stream.cctx.width, stream.cctx.height = room.size
        for number in range(1500):
            frame = coded[number % 8]
            if 600 <= number < 725:
                picture = Image.fromarray(stills[number % 8])
                picture.paste(visitor, (14 * (number - 600), 400))
                frame = av.VideoFrame.from_image(picture)
            frame.pts = number
            file.mux(stream.encode(frame))
        file.mux(stream.encode())


def print_speeds() -> None:
    room = Image.fromarray(data.coffee()).resize((1920, 1080), Image.BICUBIC)
    visitor = Image.fromarray(data.astronaut()[:256, 96:352]).reduce(4)
    busy = np.tile(data.stereo_motorcycle()[0], (3, 3, 1))[:1080, :1920].copy()
    print_time("detect_faces, a plain 1080p frame", lambda: detect_faces(np.asarray(room)), 5)
    print_time("detect_faces, a cluttered 1080p frame", lambda: detect_faces(busy), 5)
    print_time("inspect_face", lambda: inspect_face(np.asarray(visitor), (18, 16, 28, 28)), 20)
    with tempfile.TemporaryDirectory() as folder:
        write_visit(path := Path(folder, "door.mp4"), room, visitor)
        print_time("find_tracks, a minute of mostly still 1080p", lambda: print(find_tracks(path)), 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--speed", action="store_true", help="time it, in processor seconds")
    for name in ("scenes", "portraits", "crops", "london"):
        parser.add_argument(f"--{name}", type=Path, metavar="FOLDER")
    parser.add_argument("--split", choices=["validation", "test"], default="test")
    arguments = parser.parse_args()
    split = arguments.split
    if arguments.speed:
        print_speeds()
    if arguments.scenes:
        print_rates("Scenes", scenes(arguments.scenes, split))
    if arguments.crops:
        photos = list(labelled_photos(CROPS, arguments.crops, split))
        for unit in (5, 9):
            print_rates(f"FairFace, {unit} pixels from eyes to mouth", groups(photos, unit))
        print_eye_errors(photos)
    if arguments.london:
        photos = list(labelled_photos(arguments.london / "landmarks.csv", arguments.london, None))
        print_rates("London, 5 pixels from eyes to mouth", groups(photos, 5))
    if arguments.portraits:
        photos = list(labelled_photos(PORTRAITS, arguments.portraits, split))
        print_rates("Congress, 6 pixels from eyes to mouth", conditions(photos, 6))
        print_eye_errors(photos)


if __name__ == "__main__":
    main()
