"""Train the built-in face network from FairFace, the fetched portraits and any photographs of scenes."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter

from sk_halluc.datasets import fetch_congress_faces, load_fairface, make_text_pages
from sk_halluc.faces import eyes_for_pose
from sk_halluc.imaging.color import cast_like
from sk_halluc.imaging.random_cameras import log_uniform
from sk_halluc.io.atomic import atomic_write
from sk_halluc.io.images import read_image
from sk_halluc.priors.patches.appearance import Appearance
from sk_halluc.priors.patches.mirrors import with_mirrors

from .building import dead_leaves, network_for, parser_for, write_weights

# The shares of the examples. The last four teach it to leave alone what is not a face.
_SHARES = {"everyday": 0.67, "portraits": 0.2, "scenes": 0.06, "soft": 0.03, "textures": 0.03, "pages": 0.01}


def softened(scene: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Defocus a scene, and give it grain. What is soft in truth must not be taken for a camera's blur."""
    soft = np.asarray(Image.fromarray(scene).filter(ImageFilter.GaussianBlur(log_uniform(rng, 2, 20))))
    grain = rng.normal(0, rng.uniform(0, 4), scene.shape[:2])
    return cast_like((soft.T + grain.T).T, scene.dtype)


def training_photos(fairface: Path, scenes: Path) -> list[tuple[np.ndarray, np.ndarray | None]]:
    """Return photographs with their eyes, each source repeated to its share."""
    everyday, portraits = load_fairface(fairface), fetch_congress_faces()
    train = portraits.split == "train"
    streets = [read_image(path).pixels for path in sorted(scenes.glob("*.jpg"))]
    rng = np.random.default_rng(0)
    sources = {
        "everyday": list(zip(everyday.photos, map(eyes_for_pose, everyday.landmarks), strict=True)),
        "portraits": [
            (read_image(name).pixels, points[:2])
            for name, points in zip(portraits.filenames[train], portraits.landmarks[train], strict=True)
        ],
        "scenes": [(scene, None) for scene in streets],
        "soft": [(softened(scene, rng), None) for scene in streets],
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
