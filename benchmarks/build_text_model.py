"""Train the built-in text network from a folder of fonts and any photographs of scenes."""

from pathlib import Path

import numpy as np
from tqdm import trange

from sk_halluc.io.images import read_image

from .building import dead_leaves, network_for, parser_for, write_weights
from .lettering import SIDE, Lettering, font_families

# The shares of the pictures. The last two teach it to draw no letters where there are none.
_SHARES = {"page": 0.47, "signs": 0.34, "scene": 0.17, "texture": 0.02}
_N_PICTURES = 14_000


def training_pictures(fonts: Path, scenes: Path, seed: int) -> list[np.ndarray]:
    """Return pictures of each kind, by its share."""
    photos = [read_image(path).pixels for path in sorted(scenes.glob("*.jpg"))]
    lettering, rng = Lettering(font_families(fonts), photos), np.random.default_rng(seed)
    makers = [lettering.page, lettering.signs, lettering.scene, lambda rng: dead_leaves(rng, SIDE, 0.4)]
    kinds = rng.choice(len(makers), _N_PICTURES, p=list(_SHARES.values()))
    return [makers[kinds[i]](rng) for i in trange(_N_PICTURES, desc="Drawing")]


def main() -> None:
    arguments = parser_for(
        "text", __doc__, "fonts", "a folder of TrueType and OpenType files", 122
    ).parse_args()
    pictures = training_pictures(arguments.fonts, arguments.scenes, arguments.seed)
    # The face network already knows noise, compression and fusion.
    network = network_for(arguments, search="global", init="text" if arguments.go_on else "faces")
    write_weights(network.fit(None, pictures), arguments.output)


if __name__ == "__main__":
    main()
