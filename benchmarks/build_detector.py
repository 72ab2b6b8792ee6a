"""Rebuild the face detector from three folders of photos. docs/detector_card.rst describes them."""

import argparse
import csv
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from sk_halluc import datasets
from sk_halluc.faces.detection._collages import Photo, Sources
from sk_halluc.faces.detection._training import train_detector
from sk_halluc.network import Budget

SCENES = Path(__file__).with_name("scenes.csv")
PORTRAITS, CROPS = (Path(datasets.__file__).with_name(name) for name in ("congress.csv", "fairface.csv"))
POINTS = ("right_eye", "left_eye", "nose", "right_mouth", "left_mouth")
SURE_SCORE = 0.8
"""A label with a lower score is doubtful: neither a face nor background."""


def read_table(table: Path, split: str | None) -> dict[str, list[dict[str, str]]]:
    """Return the rows of each picture in a split. A picture without a face has one row without landmarks."""
    pictures = defaultdict(list)
    with open(table, newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            if split in (None, row.get("split")):
                pictures[row["file"]].append(row)
    return pictures


def labelled_photos(
    table: Path, folder: Path, split: str | None
) -> Iterator[tuple[Image.Image, list[dict[str, str]]]]:
    """Yield each picture of a split, at the size at which it was labelled, and a row for each face."""
    for name, rows in read_table(table, split).items():
        with Image.open(folder / name) as file:
            image = file.convert("RGB")
        if "picture_width" in rows[0]:
            image = image.resize((int(rows[0]["picture_width"]), int(rows[0]["picture_height"])))
        yield image, [row for row in rows if row["right_eye_x"]]


def landmarks_in(row: dict[str, str]) -> np.ndarray:
    """Return five complex landmarks. A table without the mouth gets it where it usually is."""
    points = [
        complex(float(row[f"{name}_x"]), float(row[f"{name}_y"])) for name in POINTS if f"{name}_x" in row
    ]
    if len(points) == 3:
        points += [points[0] + (points[1] - points[0]) * (along + 1.1j) for along in (0.05, 0.95)]
    return np.array(points)


def read_photos(table: Path, folder: Path, shrink: int, trust: list[float]) -> list[Photo]:
    """Read the training photos, ``shrink`` times smaller, with this trust in each sure face's landmarks."""
    photos = []
    for image, rows in labelled_photos(table, folder, "train"):
        landmarks = np.reshape([landmarks_in(row) for row in rows], (-1, 5))
        sure = np.array([float(row.get("score", 1)) >= SURE_SCORE for row in rows])
        small = image.reduce(shrink)
        photos.append(Photo(small, (landmarks + 0.5 + 0.5j) / shrink - 0.5 - 0.5j, np.outer(sure, trust)))
    return photos


def read_sources(scenes: Path, portraits: Path, crops: Path) -> Sources:
    # The portraits' eyes are the most exact labels, and their mouths are only a guess.
    return Sources(
        read_photos(SCENES, scenes, 1, [0.4] * 5),
        read_photos(PORTRAITS, portraits, 2, [4, 4, 1, 0.3, 0.3]),
        read_photos(CROPS, crops, 4, [1.3, 1.3, 0.8, 0.8, 0.8]),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", type=Path, help="the Open Images photos that scenes.csv names")
    parser.add_argument("portraits", type=Path, help="the Congress portraits")
    parser.add_argument("crops", type=Path, help="FairFace, with padding 0.25")
    parser.add_argument("output", type=Path, help="the package reads sk_halluc/faces/detection/weights.npz")
    parser.add_argument("--steps", type=int, default=39_000)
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
