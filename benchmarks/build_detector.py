"""Rebuild the face detector from three folders of labelled photos. docs/detector_card.rst describes them."""

import argparse
import csv
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image

from sk_halluc.faces.detection._collages import Photo, Sources
from sk_halluc.faces.detection._training import train_detector
from sk_halluc.network import Budget

POINTS = ("right_eye", "left_eye", "nose", "right_mouth", "left_mouth")
SURE_SCORE = 0.8
"""A label with a lower score is doubtful: neither a face nor background."""


def read_table(path: Path, split: str | None) -> dict[Path, list[dict[str, str]]]:
    """Return the rows that label a face, for each picture of a split."""
    pictures = defaultdict(list)
    with open(path, newline="") as file:
        for row in csv.DictReader(file):
            if split in (None, row.get("split")):
                pictures[path.parent / row["file"]] += [row] if row["right_eye_x"] else []
    return pictures


def landmarks_in(row: dict[str, str]) -> np.ndarray:
    """Return five complex landmarks. A table without the mouth gets it where it usually is."""
    points = [
        complex(float(row[f"{name}_x"]), float(row[f"{name}_y"])) for name in POINTS if f"{name}_x" in row
    ]
    if len(points) == 3:
        points += [points[0] + (points[1] - points[0]) * (along + 1.1j) for along in (0.05, 0.95)]
    return np.array(points)


def read_photos(table: Path, shrink: int, trust: list[float]) -> list[Photo]:
    """Read the training photos, ``shrink`` times smaller, with this trust in each sure face's landmarks."""
    photos = []
    for path, rows in read_table(table, "train").items():
        landmarks = np.reshape([landmarks_in(row) for row in rows], (-1, 5))
        sure = np.array([float(row.get("score", 1)) >= SURE_SCORE for row in rows])
        with Image.open(path) as image:
            small = image.convert("RGB").reduce(shrink)
        photos.append(Photo(small, (landmarks + 0.5 + 0.5j) / shrink - 0.5 - 0.5j, np.outer(sure, trust)))
    return photos


def read_sources(scenes: Path, portraits: Path, crops: Path) -> Sources:
    # The portraits' eyes are the most exact labels, and their mouths are only a guess.
    return Sources(
        read_photos(scenes / "faces.csv", 1, [0.4] * 5),
        read_photos(portraits / "landmarks.csv", 2, [4, 4, 1, 0.3, 0.3]),
        read_photos(crops / "landmarks.csv", 4, [1.3, 1.3, 0.8, 0.8, 0.8]),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", type=Path, help="whole scenes, with faces.csv")
    parser.add_argument("portraits", type=Path, help="the Congress portraits, with landmarks.csv")
    parser.add_argument("crops", type=Path, help="FairFace, with landmarks.csv")
    parser.add_argument("output", type=Path, help="the package reads sk_halluc/faces/detection/weights.npz")
    parser.add_argument("--steps", type=int, default=12_000)
    parser.add_argument("--start", type=Path, help="weights to train on from")
    parser.add_argument("--rate", type=float, default=1.0, help="scales the learning rates")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--checkpoint", type=Path, help="a file from which an interrupted run goes on")
    parser.add_argument("--overwrite", action="store_true", help="replace the output if it exists")
    arguments = parser.parse_args()
    if arguments.output.exists() and not arguments.overwrite:
        parser.error(f"{arguments.output} exists; --overwrite replaces it.")

    start = arguments.start and {k: v.astype(np.float32) for k, v in np.load(arguments.start).items()}
    weights = train_detector(
        read_sources(arguments.scenes, arguments.portraits, arguments.crops),
        Budget(steps=arguments.steps),
        weights=start,
        rate=arguments.rate,
        seed=arguments.seed,
        checkpoint=arguments.checkpoint,
        verbose=True,
    )
    with open(arguments.output, "wb") as file:
        np.savez_compressed(file, **{name: value.astype(np.float16) for name, value in weights.items()})


if __name__ == "__main__":
    main()
