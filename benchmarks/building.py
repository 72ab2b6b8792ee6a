"""What the scripts that train the built-in face and text networks share."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from sk_halluc import NetworkRegressor
from sk_halluc.io.atomic import atomic_write

_RATE = 0.7  # A run of hours does better with smaller steps than one of minutes.


def parser_for(
    name: str, description: str | None, source: str, source_help: str, minutes: float
) -> argparse.ArgumentParser:
    """Return the arguments for the network that the package reads as ``name``."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(source, type=Path, help=source_help)
    parser.add_argument("scenes", type=Path, help="a folder of JPEG photographs of anything")
    parser.add_argument(
        "output", type=Path, help=f"the file to write; the package reads sk_halluc/pretrained/{name}.npz"
    )
    parser.add_argument("--minutes", type=float, default=minutes)
    parser.add_argument("--batch-pixels", type=int, default=7000, help="raise it for a GPU")
    parser.add_argument("--uses", type=int, default=1, help="of each batch; raise it for a GPU")
    parser.add_argument(
        "--go-on",
        type=float,
        metavar="RATE",
        help="start from the built-in weights, at this share of the learning rate",
    )
    parser.add_argument("--seed", type=int, default=0, help="give another with --go-on, for new examples")
    parser.add_argument("--checkpoint", type=Path, default=Path(f"checkpoints/{name}.pt"))
    parser.add_argument("--jobs", type=int, help="processes; all but one make examples")
    return parser


def network_for(arguments: argparse.Namespace, **parameters: Any) -> NetworkRegressor:
    """Return the network to fit."""
    return NetworkRegressor(
        "simulated",
        learning_rate=arguments.go_on or _RATE,
        batch_pixels=arguments.batch_pixels,
        n_uses=arguments.uses,
        max_minutes=arguments.minutes,
        checkpoint=arguments.checkpoint,
        n_jobs=arguments.jobs,
        verbose=True,
        random_state=arguments.seed,
        **parameters,
    )


def write_weights(network: NetworkRegressor, path: Path) -> None:
    """Write them in half precision."""
    with atomic_write(path, overwrite=True) as file:
        np.savez_compressed(
            file, **{name: weight.astype(np.float16) for name, weight in network.network_.weights.items()}
        )
    print(f"Trained for {network.n_steps_:,} steps.")


def dead_leaves(rng: np.random.Generator, side: int = 384, scale: float = 1) -> np.ndarray:
    """Pile up grains or blades. In a few pixels such texture looks like noise, and must not be smoothed."""
    image = Image.new("RGB", (side, side))
    draw, size, length, contrast = (
        ImageDraw.Draw(image),
        scale * rng.uniform(5, 18),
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
