"""Train the built-in face network from FairFace, the fetched portraits and any photographs of scenes."""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from sk_halluc import NetworkRegressor
from sk_halluc.datasets import fetch_congress_faces, load_fairface, make_text_pages
from sk_halluc.faces import eyes_for_pose
from sk_halluc.io.atomic import atomic_write
from sk_halluc.io.images import read_image
from sk_halluc.priors.patches.appearance import Appearance
from sk_halluc.priors.patches.mirrors import with_mirrors

# The shares of the examples. The last three teach it to leave alone what is not a face.
_SHARES = {"everyday": 0.66, "portraits": 0.23, "scenes": 0.07, "textures": 0.03, "pages": 0.01}
_RATE = 0.7  # A run of hours does better with smaller steps than one of minutes.


def dead_leaves(rng: np.random.Generator, side: int = 384) -> np.ndarray:
    """Pile up grains or blades. In a few pixels such texture looks like noise, and must not be smoothed."""
    image = Image.new("RGB", (side, side))
    draw, size, length, contrast = (
        ImageDraw.Draw(image),
        rng.uniform(5, 18),
        rng.choice([0, 0, 3, 6]),
        rng.uniform(15, 70),
    )
    ground = rng.uniform(70, 170) + rng.normal(0, 15, 3)
    for place in rng.uniform(-size, side + size, (int(3 * (side / size) ** 2 / (1 + length / 3)), 2)):
        colour = tuple((ground + rng.normal(0, contrast) + rng.normal(0, 4, 3)).clip(0, 255).astype(int))
        reach = size * np.exp(rng.normal(0, 0.4, 2))
        if length:
            draw.line([*place, *(place + rng.normal(0, length, 2) * reach)], colour, int(reach[0] / 2 + 1))
        else:
            draw.ellipse([*(place - reach), *(place + reach)], colour, outline=tuple(c // 2 for c in colour))
    return np.asarray(image)


def training_photos(fairface: Path, scenes: Path) -> list[tuple[np.ndarray, np.ndarray | None]]:
    """Return photographs with their eyes, each source repeated to its share."""
    everyday, portraits = load_fairface(fairface), fetch_congress_faces()
    train = portraits.split == "train"
    sources = {
        "everyday": list(zip(everyday.photos, map(eyes_for_pose, everyday.landmarks), strict=True)),
        "portraits": [
            (read_image(name).pixels, points[:2])
            for name, points in zip(portraits.filenames[train], portraits.landmarks[train], strict=True)
        ],
        "scenes": [(read_image(path).pixels, None) for path in sorted(scenes.glob("*.jpg"))],
        "textures": [(dead_leaves(np.random.default_rng(seed)), None) for seed in range(60)],
        "pages": [
            (make_text_pages(shape=(384, 384), font_size=size, random_state=size)[0], None)
            for size in range(40, 100, 3)
        ],
    }
    total = len(sources["everyday"]) / _SHARES["everyday"]
    return [
        items[i % len(items)] for name, items in sources.items() for i in range(round(total * _SHARES[name]))
    ]


def write_hole_model(path: Path) -> None:
    """Fit one Gaussian to the aligned portraits and their mirrors."""
    portraits = fetch_congress_faces()
    appearance = Appearance.fit(with_mirrors(list(portraits.images[portraits.split == "train"]), True))
    with atomic_write(path, overwrite=True) as file:
        np.savez_compressed(file, **vars(appearance))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fairface", type=Path, help="the folder that holds FairFace's train and val")
    parser.add_argument("scenes", type=Path, help="a folder of JPEG photographs of anything")
    parser.add_argument(
        "output", type=Path, help="the file to write; the package reads sk_halluc/pretrained/faces.npz"
    )
    parser.add_argument("--minutes", type=float, default=300)
    parser.add_argument(
        "--go-on",
        type=float,
        metavar="RATE",
        help="start from the built-in weights, at this share of the learning rate",
    )
    parser.add_argument("--seed", type=int, default=0, help="give another with --go-on, for new examples")
    parser.add_argument("--checkpoint", type=Path, default=Path("checkpoints/faces.pt"))
    parser.add_argument("--jobs", type=int, help="processes; all but one make examples")
    arguments = parser.parse_args()

    photos, eyes = zip(*training_photos(arguments.fairface, arguments.scenes), strict=True)
    network = NetworkRegressor(
        "simulated",
        init="faces" if arguments.go_on else None,
        learning_rate=arguments.go_on or _RATE,
        max_minutes=arguments.minutes,
        checkpoint=arguments.checkpoint,
        n_jobs=arguments.jobs,
        verbose=True,
        random_state=arguments.seed,
    ).fit(None, photos, eyes=eyes)
    with atomic_write(arguments.output, overwrite=True) as file:
        np.savez_compressed(
            file, **{name: weight.astype(np.float16) for name, weight in network.network_.weights.items()}
        )
    write_hole_model(arguments.output.with_name("holes.npz"))
    print(f"Trained for {network.n_steps_:,} steps.")


if __name__ == "__main__":
    main()
