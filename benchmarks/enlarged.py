"""How often `find_enlargement` is right: ``python -m benchmarks.enlarged FOLDER``, a folder of photos."""

import io
import sys
from collections import Counter
from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from sk_halluc.io.enlarged import find_enlargement
from sk_halluc.io.images import list_images

METHODS = [Image.Resampling[name] for name in ("NEAREST", "BILINEAR", "BICUBIC", "LANCZOS")]
rng = np.random.default_rng(0)


def as_jpeg(image: Image.Image, quality: int) -> Image.Image:
    image.save(file := io.BytesIO(), "JPEG", quality=int(quality))
    return Image.open(file)


def reduced(photo: Image.Image) -> Image.Image:
    width = int(rng.integers(24, 101))
    return photo.resize((width, round(width * photo.height / photo.width)), Image.Resampling.BOX)


def is_found(photo: Image.Image, quality: int | None) -> bool:
    small, factor = reduced(photo), rng.choice([1.5, 2, 3, 4, 8, *rng.uniform(2, 10, 3)])
    large = small.resize([round(factor * side) for side in small.size], METHODS[rng.integers(4)])
    cut = large.crop((*rng.integers(0, 2 * factor, 2).tolist(), *large.size))
    found = find_enlargement(np.asarray(as_jpeg(cut, quality) if quality else cut))
    return found is not None and np.allclose(found.factor, np.divide(large.size, small.size), rtol=0.02)


def not_enlarged(photo: Image.Image) -> Iterator[tuple[str, Image.Image]]:
    soft = photo.filter(ImageFilter.GaussianBlur(rng.uniform(1, 5)))
    yield "photos", photo
    yield "reduced", reduced(photo)
    yield "blurred", soft
    yield "JPEG 5 to 60", as_jpeg([photo, soft, reduced(photo)][rng.integers(3)], rng.integers(5, 61))
    page, size = Image.new("L", rng.integers(30, 200, 2).tolist(), 255), int(rng.integers(7, 40))
    text = "\n".join(map("".join, rng.choice(list("etaoinshrdlu HE0123 "), (20, 50))))
    ImageDraw.Draw(page).text((2, 2), text, 0, ImageFont.load_default(size))
    yield "text", page


def main(folder: str) -> None:
    paths, counts = list_images(folder), Counter[str]()
    for path in paths:
        photo = Image.open(path).convert("RGB")
        for quality in (None, 90, 75):
            counts[f"found, {f'JPEG {quality}' if quality else 'lossless'}"] += is_found(photo, quality)
        for kind, image in not_enlarged(photo):
            box = np.tile(image.size, 2) // 3 if rng.random() < 0.5 else None
            counts[f"false alarms, {kind}"] += find_enlargement(np.asarray(image), box) is not None
    for name, count in counts.items():
        print(f"{name}: {count} of {len(paths)}")


if __name__ == "__main__":
    main(sys.argv[1])
