"""Gather sharp images for ``sk-halluc train``, and set some aside to measure the model on."""

import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.model_selection import GroupShuffleSplit

from .._records import grey_bytes
from ..datasets import load_face_folder, make_text_pages
from ..faces import FaceAligner, align_faces
from ..footage import detect_faces
from ..imaging.burst import Burst
from ..io.images import read_image
from ..pretrained import load_face_model
from ._messages import explain, progress, say, working
from ._pictures import conceal

MAX_TEXT_PIXELS = 1_000_000_000
# A model that keeps its pages indexes them each time it is loaded, in time and memory that grow with them.
_KEPT_PIXELS, _MEASURED_PIXELS, _TILE = 2_000_000, 500_000, 256
_LEAST_EYE_DISTANCE = 20  # A smaller face would teach the model blur.
_MOST_HELD_OUT_SUBJECTS, _MOST_HELD_OUT_PAGES = 30, 3
_LEAST_PAGE_SIDE = 8  # in pixels of the reduced page
_PAGES_EACH_SIZE, _PAGE_EMS = 4, (9, 20)


class Split(NamedTuple):
    """Grey images to fit on and to measure on, and what the latter are."""

    train: list[np.ndarray]
    held_out: list[np.ndarray]
    description: str


def faces_from_table(folder: Path, table: Path) -> Split:
    """Follow the table's own split if it has one, and otherwise split by subject."""
    with working("Aligning"):
        faces = load_face_folder(folder, table)
    fitted = np.isin(faces.split, ["train", "training", ""])
    if fitted.all():
        return _by_subject(faces.images, faces.subjects, "face(s) of other subjects")
    unseen = ~np.isin(faces.subjects, faces.subjects[fitted])
    if not (fitted.any() and unseen.any()):
        raise ValueError(
            f"The split column of {table} must mark some rows 'train', and leave some subject out of those."
        )
    return Split(list(faces.images[fitted]), list(faces.images[unseen]), "face(s) outside the train split")


def faces_from_photos(photos: list[Path]) -> Split:
    """Find and align the face in each photo, naming those that cannot be used."""
    aligner, faces = load_face_model()["align"], []
    for photo in progress(photos, "Finding faces", "photo"):
        try:
            faces.append(_only_face(photo, aligner))
        except (ValueError, OSError) as error:
            say(f"Skipped: {explain(error)}")
    # A copy of a photo must not end up on the other side of the split.
    subjects = np.array([zlib.crc32(face.tobytes()) for face in faces])
    return _by_subject(np.array(faces), subjects, "photo(s), each taken to show a new person")


def _only_face(photo: Path, aligner: FaceAligner) -> np.ndarray:
    pixels = conceal(read_image(photo))[0].pixels
    boxes = detect_faces(pixels)
    if len(boxes) != 1:
        raise ValueError(f"{photo} shows {len(boxes) or 'no'} faces.")
    region = boxes[0].grown(boxes[0].width // 2).within(pixels.shape)
    burst = Burst(pixels[region.pixels][None], box=np.array(boxes[0].moved(-region.corner)))
    eyes = np.asarray(aligner.transform([burst])[0].burst.landmarks) + region.corner
    if (apart := np.hypot(*(eyes[1] - eyes[0]))) < _LEAST_EYE_DISTANCE:
        raise ValueError(f"{photo} has the eyes {apart:.0f} pixels apart, under {_LEAST_EYE_DISTANCE}.")
    return grey_bytes(list(align_faces([pixels], [eyes])))[0]


def _by_subject(faces: np.ndarray, subjects: np.ndarray, description: str) -> Split:
    count = len(set(subjects))
    if count < 2:
        raise ValueError(
            f"Training needs faces of at least 2 subjects, so that one can be held out; found {count}. "
            "For pages of text, add --text."
        )
    n_held_out = min(max(count // 10, 1), _MOST_HELD_OUT_SUBJECTS)
    train, held_out = next(
        GroupShuffleSplit(1, test_size=n_held_out, random_state=0).split(faces, groups=subjects)
    )
    return Split(list(faces[train]), list(faces[held_out]), description)


def text_from_pages(files: list[Path], scale: int) -> Split:
    """Split the pages, and take a sample from both parts if they are large."""
    train, held_out, description = _split_pages(_read_pages(files, scale), scale)
    if (total := sum(page.size for page in train)) > _KEPT_PIXELS:
        say(f"Fitting on a sample of {_KEPT_PIXELS:,} of the {total:,} training pixels, for speed.")
    if sum(page.size for page in held_out) > _MEASURED_PIXELS:
        description = f"tile(s) from {len(held_out)} {description}"
    return Split(_sample(train, _KEPT_PIXELS, scale), _sample(held_out, _MEASURED_PIXELS, scale), description)


def _sample(pages: list[np.ndarray], budget: int, scale: int) -> list[np.ndarray]:
    """Return the pages or, if they hold more than ``budget`` pixels, tiles from all over their print."""
    if sum(page.size for page in pages) <= budget:
        return pages
    tiles = []
    for page in pages:
        down, across = (min(length, _TILE // scale * scale) for length in page.shape)
        tiles += [
            page[y : y + down, x : x + across]
            for y in range(0, len(page) - down + 1, down)
            for x in range(0, page.shape[1] - across + 1, across)
        ]
    contrast = np.array([tile.std() for tile in tiles])
    order = np.random.default_rng(0).permutation(np.flatnonzero(contrast >= contrast.mean() / 2))
    return [tiles[i] for i in order[np.cumsum([tiles[i].size for i in order]) <= budget]]


def _read_pages(files: list[Path], scale: int) -> list[np.ndarray]:
    pages, least, total = [], _LEAST_PAGE_SIDE * scale, 0
    for file in progress(files, "Reading", "page"):
        picture = read_image(file)
        if (total := total + len(picture.pixels) * picture.pixels.shape[1]) > MAX_TEXT_PIXELS:
            raise ValueError(
                f"With {file} the pages pass the limit of {MAX_TEXT_PIXELS:,} pixels. Use fewer."
            )
        (page,) = grey_bytes([picture.pixels])
        if picture.alpha is not None:  # Ink on nothing is ink on white paper.
            page = np.rint(255 - (255 - page) * (picture.alpha / np.iinfo(picture.alpha.dtype).max)).astype(
                np.uint8
            )
        if min(page.shape) < least:
            say(f"Skipped: {file} has a side of under {least} pixels.")
        else:
            pages.append(_cropped(page, scale))
    return pages


def _split_pages(pages: list[np.ndarray], scale: int) -> Split:
    """Hold out whole pages or, of fewer than five, a band across the middle of each."""
    least = _LEAST_PAGE_SIDE * scale
    if len(pages) >= 5:
        held_out = np.linspace(0, len(pages), min(len(pages) // 5, _MOST_HELD_OUT_PAGES) + 2, dtype=int)[1:-1]
        return Split(
            [p for i, p in enumerate(pages) if i not in held_out], [pages[i] for i in held_out], "page(s)"
        )
    train, bands = [], []
    for page in pages:
        if len(page) < 3 * least:
            train.append(page)
            continue
        band = max(len(page) // 6 // scale * scale, least)
        top = (len(page) - band) // 2 // scale * scale
        train += [page[:top], page[top + band :]]
        bands.append(page[top : top + band])
    if not bands:
        raise ValueError(f"Too little text to hold some out: give 5 pages, or one {3 * least} pixels high.")
    return Split(train, bands, "band(s) across the pages")


def _cropped(page: np.ndarray, scale: int) -> np.ndarray:
    return page[: len(page) // scale * scale, : page.shape[1] // scale * scale]


def text_from_font(font: Path | None, sizes: tuple[int, ...], scale: int) -> Split:
    """Render pages of random words at each size, and hold out one of each."""
    split = Split([], [], "rendered page(s)")
    for size in sorted(set(sizes)):
        em = size * scale
        shape = _PAGE_EMS[0] * em, _PAGE_EMS[1] * em
        pages = make_text_pages(_PAGES_EACH_SIZE + 1, shape=shape, font=font, font_size=em, random_state=size)
        split.train.extend(pages[1:])
        split.held_out.append(pages[0])
    return split
