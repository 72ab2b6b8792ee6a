"""Train the built-in face network from FairFace, the fetched portraits and any photographs of scenes."""

from pathlib import Path

import numpy as np

from sk_halluc.datasets import fetch_congress_faces, load_fairface, make_text_pages
from sk_halluc.faces import eyes_for_pose
from sk_halluc.io.atomic import atomic_write
from sk_halluc.io.images import read_image
from sk_halluc.priors.patches.appearance import Appearance
from sk_halluc.priors.patches.mirrors import with_mirrors

from .building import dead_leaves, network_for, parser_for, write_weights

# The shares of the examples. The last three teach it to leave alone what is not a face.
_SHARES = {"everyday": 0.66, "portraits": 0.23, "scenes": 0.07, "textures": 0.03, "pages": 0.01}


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
    source_help = "the folder that holds FairFace's train and val"
    arguments = parser_for("faces", __doc__, "fairface", source_help, 300).parse_args()
    photos, eyes = zip(*training_photos(arguments.fairface, arguments.scenes), strict=True)
    network = network_for(arguments, init="faces" if arguments.go_on else None)
    write_weights(network.fit(None, photos, eyes=eyes), arguments.output)
    write_hole_model(arguments.output.with_name("holes.npz"))


if __name__ == "__main__":
    main()
