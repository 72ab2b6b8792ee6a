"""Tell whether a training set shows enough distinct subjects for its statistics to hide each of them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import fft

MIN_SUBJECTS = 20
"""The fewer they are, the more of each subject a model's means and covariances hold."""

MOST_LIKENESS = 0.33
"""The mean likeness of two aligned images, above which their average is somebody's portrait.

It is about 0.14 among studio portraits of different people, and 0.95 among frames of one.
"""

MOST_SHARE = 0.5
"""The most that any stored mean or direction may owe to one subject."""

_BAND = 5, 24  # Cosines that outline eyes, nose and mouth. Lower ones are lighting, higher ones noise.
_SAME_SUBJECT = 0.7  # Portraits of two people stay below this likeness, and nearby frames of one above it.
_MOST_COMPARED = 2000
_MOST_HELD_OUT = 8


def outlines(spectra: np.ndarray) -> np.ndarray:
    """Return the part of ``(..., h, w)`` DCTs that tells subjects apart, as vectors of one length."""
    low, high = _BAND
    corner = np.zeros((*spectra.shape[:-2], high, high), np.float32)
    corner[..., : spectra.shape[-2], : spectra.shape[-1]] = spectra[..., :high, :high]
    frequency = np.hypot(*np.indices((high, high), np.float32))
    # A photograph's spectrum falls with frequency; this evens it out.
    return (corner * frequency * (frequency >= low)).reshape(*corner.shape[:-2], -1)


def count_subjects(images: Sequence[np.ndarray], subjects: Any = None) -> float:
    """Return the effective number of subjects in grey or RGB images: Simpson's ``1 / Σ share²``.

    Two images show one subject if they look alike, or have the same label in ``subjects``.
    A subject that fills half of the set keeps the count under 4, however many others there are.
    """
    count, compared = _count(_likeness(images), subjects, len(images)), len(images[:: _stride(len(images))])
    # If hardly any two of an even sample are alike, neither are the images between them.
    return count * len(images) / compared if count > 0.9 * compared else count


def has_enough_subjects(images: Sequence[np.ndarray], subjects: Any = None) -> bool:
    """Return whether a model may learn ``images`` without counting as holding them."""
    likeness = _likeness(images)
    return _count(likeness, subjects, len(images)) >= MIN_SUBJECTS and bool(likeness.mean() < MOST_LIKENESS)


def subject_labels(images: Sequence[np.ndarray], subjects: Any = None) -> np.ndarray:
    """Number the images by subject: by the given labels, or else by the first near image that is alike."""
    if subjects is not None:
        return np.unique(subjects, return_inverse=True)[1]
    starts = range(0, len(images), _MOST_COMPARED)
    return np.concatenate(
        [i + (_likeness(images[i : i + _MOST_COMPARED]) > _SAME_SUBJECT).argmax(1) for i in starts]
    )


def held_out(images: Sequence[np.ndarray], subjects: Any = None) -> np.ndarray:
    """Mark every image of a tenth of the subjects, or of 8 if that is fewer. Mirrored copies count too."""
    count = min(round(count_subjects(images, subjects) / 10), _MOST_HELD_OUT)
    chosen = np.linspace(0, len(images), count, endpoint=False).astype(int)
    probes = _unit_outlines([images[i][:, ::step] for i in chosen for step in (1, -1)])
    marked = (_unit_outlines(images) @ probes.T > _SAME_SUBJECT).any(1)
    return marked if subjects is None else marked | np.isin(subjects, np.asarray(subjects)[chosen])


def _stride(count: int) -> int:
    return -(-count // _MOST_COMPARED)


def _unit_outlines(images: Sequence[np.ndarray]) -> np.ndarray:
    greys = (np.atleast_3d(image).mean(2, np.float32) for image in images)
    vectors = np.stack([outlines(fft.dctn(grey - grey.mean(), norm="ortho")) for grey in greys])
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.where(lengths > 0, vectors / np.maximum(lengths, 1e-30), vectors.shape[1] ** -0.5)


def _likeness(images: Sequence[np.ndarray]) -> np.ndarray:
    """Return the correlations between the outlines of the images, or of an even sample of them."""
    vectors = _unit_outlines(images[:: _stride(len(images))])
    return vectors @ vectors.T


def _count(likeness: np.ndarray, subjects: Any, n_images: int) -> float:
    same = likeness > _SAME_SUBJECT
    if subjects is not None:
        if np.shape(subjects) != (n_images,):
            raise ValueError(
                f"subjects must hold one label for each of {n_images} images, got {np.shape(subjects)}."
            )
        labels = np.asarray(subjects)[:: _stride(n_images)]
        same |= labels[:, None] == labels
    return same.size / int(same.sum())
