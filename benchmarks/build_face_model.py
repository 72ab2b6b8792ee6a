"""Rebuild the built-in face model from the fetched portraits. It is seeded, and takes a few minutes."""

import argparse

import numpy as np

from sk_halluc import degrade, make_hallucinator, save_model
from sk_halluc.datasets import fetch_congress_faces


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", help="the file to write; the package reads sk_halluc/pretrained/faces.npz")
    parser.add_argument(
        "--train-only", action="store_true", help="leave the validation portraits out, to tune on"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace the file if it exists")
    arguments = parser.parse_args()

    faces = fetch_congress_faces()
    high = faces.images[np.isin(faces.split, ["train"] if arguments.train_only else ["train", "validation"])]
    model = make_hallucinator("mixture").set_params(
        prior__n_components=1024, prior__n_iter=8, align__find_eyes=True
    )
    save_model(model.fit(degrade(high, 4), high), arguments.output, overwrite=arguments.overwrite)


if __name__ == "__main__":
    main()
