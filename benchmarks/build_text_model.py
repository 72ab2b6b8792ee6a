"""Train the built-in text network from a folder of fonts and any photographs of scenes."""

from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from sk_halluc.io.images import read_image

from .building import dead_leaves, network_for, parser_for, write_weights
from .lettering import SIDE, Lettering, font_families

# The shares of the pictures. The last two teach it to draw no letters where there are none.
_SHARES = {"page": 0.47, "signs": 0.34, "scene": 0.17, "texture": 0.02}
_N_PICTURES, _N_PARTS = 12_000, 16


def _drawn(fonts: Path, scenes: list[Path], rng: np.random.Generator) -> list[np.ndarray]:
    """Return one part of the pictures, with each kind by its share."""
    lettering = Lettering(font_families(fonts), [read_image(path).pixels for path in scenes])
    makers = [lettering.page, lettering.signs, lettering.scene, lambda rng: dead_leaves(rng, SIDE, 0.4)]
    kinds = rng.choice(len(makers), _N_PICTURES // _N_PARTS, p=list(_SHARES.values()))
    return [makers[kind](rng) for kind in kinds]


def training_pictures(fonts: Path, scenes: Path, seed: int, n_jobs: int | None) -> list[np.ndarray]:
    """Draw the pictures in parts, each from its own share of the scenes."""
    paths, rngs = sorted(scenes.glob("*.jpg")), np.random.default_rng(seed).spawn(_N_PARTS)
    parts = Parallel(n_jobs, verbose=1)(
        delayed(_drawn)(fonts, paths[i::_N_PARTS] or paths, rng) for i, rng in enumerate(rngs)
    )
    return [picture for part in parts for picture in part]


def main() -> None:
    arguments = parser_for(
        "text", __doc__, "fonts", "a folder of TrueType and OpenType files", 121
    ).parse_args()
    pictures = training_pictures(arguments.fonts, arguments.scenes, arguments.seed, arguments.jobs)
    # The face network already knows noise, compression and fusion.
    network = network_for(arguments, search="global", init="text" if arguments.go_on else "faces")
    write_weights(network.fit(None, pictures), arguments.output)


if __name__ == "__main__":
    main()
