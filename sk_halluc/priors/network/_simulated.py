"""Examples made from sharp pictures alone, through cameras drawn at random."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image, ImageDraw

from ...imaging.burst import Burst
from ...imaging.color import luminance, to_planes
from ...imaging.random_cameras import Shot, random_shot
from ...imaging.real_cameras import sharpened
from ...imaging.warps import compose, translation
from ...registration import FrameRegistration
from ._evidence import SCALE, TOLERANCE, gather_evidence
from ._examples import Example

SIDES = (8, 12, 12, 16, 16, 20, 24, 24, 24, 24, 32)
"""The sides of the frames, each as often as it should occur."""

_GLOBAL_SIDES = (10, 16, 16, 20, 20, 24, 24, 32, 32, 40)  # Pages and scenes come larger than faces.
_BURST_SHARE = 0.22
_USES, _BURST_USES = 2, 4  # A burst costs far more to make than to learn from.


def _cut(
    photo: np.ndarray, eyes: np.ndarray | None, side: int, rng: np.random.Generator
) -> tuple[Image.Image, np.ndarray | None]:
    """Return a random square of the photo, ``side`` pixels wide, and the eyes in it as ``x + iy``."""
    size, angle = np.array(photo.shape[1::-1]), rng.normal(0, 0.2) * (rng.random() < 0.15)
    slack = abs(np.cos(angle)) + abs(np.sin(angle))
    if eyes is None:
        width = min(side * rng.uniform(1.3, 5), size.min() / slack)
    else:
        # Mostly the whole face; sometimes a part of one that is large in the frame.
        share = (
            rng.uniform(0.3, 0.6)
            if rng.random() < 0.05
            else max(1 - 0.4 * rng.random() ** 2, min(side / size.min(), 1))
        )
        width = size.min() * min(share, 1 / slack)
    middle = size / 2 + (rng.random(2) - 0.5) * (size - width * slack)
    reach = width * slack / 2 + 6
    corner, end = (middle - reach).clip(0).astype(int), (middle + reach).astype(int)
    image = Image.fromarray(photo[corner[1] : end[1], corner[0] : end[0]])
    if angle:
        image = image.rotate(np.degrees(angle), Image.Resampling.BICUBIC, center=tuple(middle - corner))
    box = np.clip([*(middle - corner - width / 2), *(middle - corner + width / 2)], 0, image.size * 2)
    method = Image.Resampling.LANCZOS if rng.random() < 0.75 else Image.Resampling.BICUBIC
    if eyes is not None:
        eyes = (
            ((eyes + 0.5 - middle) @ (1, 1j) * np.exp(-1j * angle) / width + 0.5 + 0.5j) * side - 0.5 - 0.5j
        )
    return image.resize((side, side), method, tuple(box)).convert("RGB"), eyes


def _cut_to_scale(photo: np.ndarray, side: int, scale: int, rng: np.random.Generator) -> Image.Image:
    """Return a random square of ``side`` frame pixels, each ``scale`` of the photo's own pixels wide."""
    width = min(side * scale, *photo.shape[:2])
    top, left = rng.integers(np.array(photo.shape[:2]) - width + 1)
    image = Image.fromarray(photo[top : top + width, left : left + width])
    return image.resize((side * SCALE,) * 2, Image.Resampling.LANCZOS).convert("RGB")


def _marked(image: Image.Image, rng: np.random.Generator) -> None:
    """Paint a few spots and strokes, so that what no training face has is still kept."""
    draw = ImageDraw.Draw(image)
    for _ in range(rng.integers(1, 4)):
        place, reach = rng.random(2) * image.size, rng.uniform(1.5, 7)
        colour = tuple((rng.integers(256) + rng.normal(0, 30, 3)).clip(0, 255).astype(int))
        if rng.random() < 0.6:
            draw.ellipse([*(place - reach), *(place + reach)], colour)
        else:
            draw.line([*place, *(place + rng.normal(0, 4 * reach, 2))], colour, int(reach))


def _relit(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Sometimes dim, fade or tint an image, or give it the crisp look of hard light."""
    chance = rng.random()
    if chance < 0.14:
        return image * np.float32(0.06 * 12 ** rng.random())
    if chance < 0.18:
        contrast = rng.uniform(0.15, 0.7)
        return image * np.float32(contrast) + np.float32(rng.uniform(0, 255 * (1 - contrast)))
    if chance < 0.28:
        return (image * rng.uniform(0.7, 1.25, 3).astype(np.float32)).clip(0, 255)
    if chance < 0.36:
        return sharpened(image[None], rng.uniform(0.3, 1), rng.uniform(1.5, 6))[0].clip(0, 255)
    return image


def _guessed_pose(eyes: np.ndarray | None, side: int, rng: np.random.Generator) -> np.ndarray | None:
    """Return the pose as an eye finder might give it: mostly close, sometimes wrong, or none."""
    if rng.random() < (0.3 if eyes is None else 0.06):
        return None
    if eyes is None:
        eyes = (rng.uniform(0.2, 0.8, 2) @ (1, 1j)) * side + np.array([-0.5, 0.5]) * rng.uniform(3, 12)
    else:
        eyes = (eyes + 0.5 + 0.5j) / SCALE - 0.5 - 0.5j
    error = rng.choice([0.01, 0.03, 0.08, 0.25], p=[0.3, 0.42, 0.22, 0.06]) * max(
        abs(eyes[1] - eyes[0]), side / 4
    )
    left, right = eyes + rng.normal(0, error, (2, 2)) @ (1, 1j)
    return np.array([left, right, (left + right) / 2 + 1j * (right - left)])


def _holes(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    missing = rng.random(shape[1:]) < rng.uniform(0.02, 0.4) * (rng.random() < 0.2)
    for _ in range(rng.integers(1, 3)):
        top, left = rng.integers(shape[1:]) - 1
        height, width = rng.integers(1, 2 + np.array(shape[1:]) * 0.4)
        missing[max(top, 0) : top + height, max(left, 0) : left + width] = True
    missing = np.repeat(missing[None], shape[0], 0)
    missing[1:] &= rng.random() < 0.7
    return missing


def _registered(shot: Shot, frames: np.ndarray, flat: bool, rng: np.random.Generator) -> Burst:
    """Return the frames with their true motion, or with the motion that registration finds."""
    missing = _holes(frames.shape[:3], rng) if rng.random() < 0.07 else None
    if missing is not None and missing[0].mean() > 0.8:
        missing = None
    if (shot.warps[:, 0, 0] != 1).any():  # Finding a change of size is slow, so its error is imitated.
        errors = translation(rng.normal(0, 0.1 * rng.random() ** 2, (len(frames), 2)))
        errors[0] = np.eye(2, 3)
        return Burst(frames, warps=compose(errors, shot.warps), missing=missing, blur=shot.blur)
    if len(frames) == 1 or (shot.rigid and rng.random() < (0.8 if shot.ideal else 0.4 if flat else 0.2)):
        return Burst(frames, warps=shot.warps, missing=missing, blur=shot.blur)
    motion = "local" if rng.random() < (0.15 if flat else 0.65) else "translation"
    registration = FrameRegistration(motion, estimate_noise=False, tolerance=TOLERANCE)
    return registration.transform([Burst(frames, missing=missing, blur=shot.blur)])[0]


def _stated(example: Example, shot: Shot, rng: np.random.Generator) -> tuple[float | None, ...]:
    """Return what a user might say of the camera: mostly nothing, and sometimes something wrong."""
    noise = np.sqrt(max(example.camera[1] ** 2 - 0.15, 0)) * np.exp(rng.normal(0, 0.25))
    choices = [
        (None, noise, 20 * rng.random() ** 3),
        (None, shot.blur * np.exp(rng.normal(0, 0.1)), max(0, rng.uniform(-0.5, 2))),
    ]
    return *(options[rng.choice(3, p=[0.75, 0.2, 0.05])] for options in choices), shot.quantizer


@dataclass(frozen=True, eq=False)
class SimulatedCameras:
    """Draws examples from 8-bit ``photos``, each with its ``(2, 2)`` ``eyes`` or None."""

    photos: Sequence[np.ndarray]
    eyes: Sequence[np.ndarray | None] | None
    """None for a global network, which is told no pose and learns the photos at their own size."""
    scale: int = SCALE
    """For a global network, the pixels of a photo along one pixel of a frame."""

    @property
    def sides(self) -> list[int]:
        """The sides that the photos can fill."""
        sides, scale = (_GLOBAL_SIDES, self.scale) if self.eyes is None else (SIDES, SCALE)
        largest = max(np.median([min(photo.shape[:2]) for photo in self.photos]) // (2 * scale) * 2, 2)
        return [int(min(side, largest)) for side in sides]

    def __call__(self, side: int, rng: np.random.Generator) -> list[Example]:
        which = int(rng.integers(len(self.photos)))
        if self.eyes is None:
            picture, pose = _cut_to_scale(self.photos[which], side, self.scale, rng), None
        else:
            picture, eyes = _cut(self.photos[which], self.eyes[which], side * SCALE, rng)
            pose = _guessed_pose(eyes, side, rng)
        if rng.random() < 0.04:
            _marked(picture, rng)
        image, grey = (
            _relit(np.asarray(picture, np.float32), rng),
            self.photos[which].ndim == 2 or rng.random() < 0.16,
        )
        if grey:
            image = np.repeat(luminance(image)[..., None], 3, -1)
        n_frames = int(rng.choice([2, 3, 4, 4, 5, 7, 9, 9, 9, 9, 15])) if rng.random() < _BURST_SHARE else 1
        flat = self.eyes is None
        shot = random_shot(image, SCALE, n_frames, rng, flat)
        burst = _registered(shot, shot.frames[..., 1] if grey else shot.frames, flat, rng)
        evidence = gather_evidence(burst, pose)
        example = Example.of(burst, evidence, to_planes(image, True), np.ones((side, side), bool))
        uses = _USES if n_frames == 1 else _BURST_USES
        return [
            replace(example, evidence=replace(evidence, stated=_stated(example, shot, rng)))
            for _ in range(uses)
        ]
