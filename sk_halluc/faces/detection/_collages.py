"""Training pictures for the detector: cuts of scenes, with faces and decoys pasted in."""

import string
from dataclasses import dataclass, field
from functools import cache, cached_property

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from ...imaging.color import WHITE, luminance
from ...imaging.random_cameras import log_uniform, random_processing
from ...imaging.real_cameras import Processing
from ._networks import UNITS
from ._poses import MIRRORED, QUARTER_TURNS, pose_of

SIDE = 128
"""Of a collage, in pixels."""

_TURN_SHARES = (0.74, 0.09, 0.08, 0.09)
_KINDS = ("passer-by", "portrait", "new head", "crop", "framed crop", "decoy")
_KIND_SHARES = np.cumsum((0.17, 0.11, 0.24, 0.14, 0.12))  # Decoys are the rest.
_MOST_ENLARGED = 1.2  # A face that is enlarged by more is a blur.
_HALF = 0.5 + 0.5j


@dataclass(frozen=True, eq=False)
class Photo:
    """An RGB picture with every face in it labelled.

    ``landmarks`` is complex, ``(n, 5)``. ``trust``, of the same shape, weights each point in the loss.
    A face whose trust is all zero is doubtful: it counts as neither a face nor background.
    """

    image: Image.Image
    landmarks: np.ndarray
    trust: np.ndarray

    @cached_property
    def poses(self) -> np.ndarray:
        return pose_of(self.landmarks)


@dataclass(frozen=True, eq=False)
class Sources:
    """Whole ``scenes``, head-and-shoulders ``portraits``, and ``crops`` that hold a face and no more."""

    scenes: list[Photo]
    portraits: list[Photo]
    crops: list[Photo]


@dataclass(eq=False)
class Collage:
    """A training picture and its faces. ``frames`` holds the corners of each face's own photo."""

    pixels: np.ndarray
    landmarks: list[np.ndarray] = field(default_factory=list)
    trust: list[np.ndarray] = field(default_factory=list)
    frames: list[np.ndarray] = field(default_factory=list)
    poses: np.ndarray = field(default_factory=lambda: np.zeros((0, 2), complex))

    def add(self, landmarks: np.ndarray, trust: np.ndarray, frame: np.ndarray | None = None) -> None:
        self.landmarks.append(landmarks)
        self.poses = np.concatenate([self.poses, pose_of(landmarks[None])])
        self.trust.append(trust)
        self.frames.append(np.array([0, (SIDE - 1) * (1 + 1j)]) if frame is None else frame)


@dataclass(frozen=True)
class _Move:
    """Takes ``source`` to ``target``, mirroring if ``flip``, and then scaling and turning by ``factor``."""

    source: complex
    target: complex
    factor: complex
    flip: bool

    def points(self, points: np.ndarray) -> np.ndarray:
        offsets = points - self.source
        return self.target + self.factor * (-offsets.conj() if self.flip else offsets)

    def landmarks(self, landmarks: np.ndarray) -> np.ndarray:
        return self.points(landmarks[..., MIRRORED] if self.flip else landmarks)

    def back(self, points: np.ndarray) -> np.ndarray:
        offsets = (points - self.target) / self.factor
        return self.source + (-offsets.conj() if self.flip else offsets)

    def image(self, image: Image.Image, corner: complex, side: int) -> np.ndarray:
        """Return a square of the moved image, as RGBA. It is sampled finely and averaged, as by a sensor."""
        fine = 2 if abs(self.factor) < 0.9 else 1
        # Pillow counts from the corners of pixels.
        reach = self.back(corner - _HALF + side * np.array([0, 1, 1j, 1 + 1j])) + _HALF
        shrink = max(1, int(0.75 / abs(self.factor)))
        left, top = (
            int(np.clip(v.min() - 2, 0, n - 1))
            for v, n in zip((reach.real, reach.imag), image.size, strict=True)
        )
        right, bottom = (
            min(image.width, int(reach.real.max()) + 3),
            min(image.height, int(reach.imag.max()) + 3),
        )
        part = image.reduce(shrink, (left, top, max(right, left + 1), max(bottom, top + 1))).convert("RGBA")
        origin = (reach[0] - complex(left, top)) / shrink
        across, down = (reach[1:3] - reach[0]) / (side * fine * shrink)
        matrix = (across.real, down.real, origin.real, across.imag, down.imag, origin.imag)
        # Premultiplied, so that Pillow does not convert on the way.
        moved = part.convert("RGBa").transform(
            (side * fine,) * 2, Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR
        )
        return np.asarray(moved.reduce(fine), np.float32)


@cache
def _pixel_places() -> np.ndarray:
    return (np.arange(SIDE) + 1j * np.arange(SIDE)[:, None]).astype(np.complex64)


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def _drawing(rng: np.random.Generator) -> Photo:
    """Draw signs, plates and wheels, whose dark spots on a light ground resemble eyes."""

    def colour() -> tuple[int, ...]:
        return tuple(int(v) for v in np.clip(rng.uniform(-30, 300) + rng.normal(0, 25, 3), 0, WHITE))

    image = Image.new("RGB", (2 * SIDE, 2 * SIDE), colour())
    draw = ImageDraw.Draw(image)
    for x, y, size in zip(*rng.uniform(-20, 2 * SIDE, (2, 14)), rng.integers(4, 24, 14) * 2, strict=True):
        if rng.random() < 0.3:
            for radius in size * np.sort(rng.random(3))[::-1]:
                draw.circle((x, y), radius, colour())
        else:
            letters = string.ascii_uppercase + string.digits + string.ascii_lowercase * int(rng.integers(2))
            text = "".join(rng.choice(list(letters), rng.integers(1, 9)))
            draw.rectangle((x - size / 3, y, x + 0.7 * size * len(text), y + 1.2 * size), colour())
            draw.text((x, y), text, colour(), _font(int(size)))
    return Photo(image, np.zeros((0, 5), complex), np.zeros((0, 5)))


def _yaw(photo: Photo, index: int) -> float:
    """Return how far the nose lies to the right of the face's middle: about half a unit in profile."""
    centre, unit = photo.poses[index]
    return ((photo.landmarks[index, 2] - centre) / unit).real


class _Faces:
    """Draws sure faces. Profiles, which are rare in the photos and common in the street, come more often."""

    def __init__(self, photos: list[Photo], rng: np.random.Generator) -> None:
        faces = [
            (photo, index)
            for photo in photos
            for index, unit in enumerate(abs(photo.poses[:, 1]))
            if photo.trust[index].any() and unit * _MOST_ENLARGED > UNITS[0]
        ]
        self._faces, self._rng = sorted(faces, key=lambda face: abs(_yaw(*face))), rng
        self._yaws = np.array([abs(_yaw(*face)) for face in self._faces])
        bands = np.digitize(self._yaws, (0.1, 0.2, 0.3, 0.4))
        # A small face can only be shown small, and must not crowd out the rest.
        sizes = np.minimum([abs(photo.poses[index, 1]) for photo, index in self._faces], UNITS[1])
        self._cumulative = np.cumsum(sizes / np.bincount(bands)[bands] ** 0.75)

    def draw(self) -> tuple[Photo, int]:
        return self._faces[np.searchsorted(self._cumulative, self._rng.uniform(0, self._cumulative[-1]))]

    def turned_like(self, yaw: float) -> tuple[Photo, int]:
        """Draw a face that is turned about as far, to either side."""
        low, high = np.searchsorted(self._yaws, abs(yaw) + np.array([-0.07, 0.07])).tolist()
        return self._faces[self._rng.integers(max(0, min(low, high - 200)), max(high, 1))]


class Collages:
    """Draws random collages from labelled photos."""

    def __init__(self, sources: Sources, rng: np.random.Generator) -> None:
        self._sources, self._rng = sources, rng
        self._drawings = [_drawing(rng) for _ in range(len(sources.scenes) // 2 + 1)]
        self._passers_by, self._portraits, self._crops = (
            _Faces(photos, rng) for photos in (sources.scenes, sources.portraits, sources.crops)
        )

    def draw(self) -> Collage:
        """Return a collage of 8-bit pixels, as a camera might have recorded it."""
        rng = self._rng
        collage = self._background()
        for _ in range(0 if rng.random() < 0.25 else 14):
            self._paste_something(collage)
        collage.pixels = _photographed(collage.pixels, rng)
        return collage

    def _pick(self, photos: list[Photo]) -> Photo:
        return photos[self._rng.integers(len(photos))]

    def _roll(self, spread: float) -> complex:
        rng = self._rng
        angle = rng.uniform(-np.pi / 4, np.pi / 4) if rng.random() < 0.1 else rng.normal(0, spread)
        return QUARTER_TURNS[rng.choice(4, p=_TURN_SHARES)] * np.exp(1j * angle)

    def _backdrop(self) -> Photo:
        sources = self._sources
        kinds = (sources.scenes, sources.portraits, sources.crops, self._drawings)
        return self._pick(kinds[self._rng.choice(4, p=(0.87, 0.05, 0.02, 0.06))])

    def _background(self) -> Collage:
        rng = self._rng
        if rng.random() < 0.3:  # around a real face, which has no seam, and has ears, hands and hair nearby
            photo, index = self._passers_by.draw()
            scale = self._unit_for(photo, index) / abs(photo.poses[index, 1])
            source = photo.poses[index, 0] + complex(*rng.uniform(-0.35, 0.35, 2)) * SIDE / scale
        else:
            photo = self._backdrop()
            least = SIDE / min(photo.image.size)
            scale = log_uniform(rng, least, max(1.25, 1.25 * least))
            margin = SIDE / scale / 2
            source = complex(*(rng.uniform(margin - 1, size - margin + 1) for size in photo.image.size))
        move = _Move(source, (SIDE - 1) * _HALF, scale * self._roll(0.04), rng.random() < 0.5)
        rgba = move.image(photo.image, 0, SIDE)
        collage = Collage(rgba[..., :3] + (WHITE - rgba[..., 3:]) * np.float32(rng.random()))
        near = abs(photo.poses[:, 0] - source) < 0.75 * SIDE / scale + abs(photo.poses[:, 1])
        for landmarks, trust in zip(move.landmarks(photo.landmarks[near]), photo.trust[near], strict=True):
            collage.add(landmarks, trust)
        if not collage.landmarks and rng.random() < 0.12:  # a wall, the sky or a studio's backdrop
            collage.pixels = 0.1 * rng.random() * collage.pixels + rng.uniform(60, 230) + rng.normal(0, 8, 3)
            collage.pixels = collage.pixels.astype(np.float32)
        return collage

    def _unit_for(self, photo: Photo, index: int) -> float:
        largest = min(UNITS[1], _MOST_ENLARGED * abs(photo.poses[index, 1]))
        return UNITS[0] + (largest - UNITS[0]) * self._rng.random() ** 0.8

    def _paste_something(self, collage: Collage) -> None:
        rng = self._rng
        kind = _KINDS[np.searchsorted(_KIND_SHARES, rng.random())]
        in_street = kind == "passer-by" or (kind == "new head" and rng.random() < 0.75)
        photo, index = (self._passers_by if in_street else self._portraits).draw()
        unit = self._unit_for(photo, index)
        centre, reach = complex(*rng.uniform(unit, SIDE - 1 - unit, 2)), rng.uniform(2.4, 3.4)
        if (abs(collage.poses[:, 0] - centre) < reach * unit + 1.2 * abs(collage.poses[:, 1])).any():
            return
        pose = np.array([centre, unit * self._roll(0.16)])
        head = (0.2j, reach * rng.uniform(0.8, 1), reach)
        face = (complex(*rng.normal((0, -0.1), 0.06)), rng.uniform(1.1, 1.5), rng.uniform(1.25, 1.6))
        move = self._onto(photo, index, pose, rng.random() < 0.5)
        if kind == "decoy":  # so that the seam of a pasted patch says nothing
            photo = self._backdrop()
            source, scale = complex(*rng.uniform(0.1, 0.9, 2) * photo.image.size), log_uniform(rng, 0.12, 1)
            if rng.random() < 0.25:  # a patch of skin or hair
                photo, scale = self._pick(self._sources.portraits), rng.uniform(0.8, 1.5)
                source = photo.poses[0, 0] + photo.poses[0, 1] * complex(*rng.normal(0, 1, 2))
            move = _Move(source, centre, scale * self._roll(0.1), move.flip)
            self._paste(collage, photo, None, move, pose, [head, face, face, None][rng.integers(4)])
        elif kind in ("passer-by", "portrait"):
            self._paste(collage, photo, index, move, pose, head)
        elif kind == "new head":  # The crops have the variety, but no hair or shoulders.
            self._paste(collage, photo, index, move, pose, head, hidden=True)
            crop, _ = self._crops.turned_like(_yaw(photo, index))
            flip = move.flip != (_yaw(photo, index) * _yaw(crop, 0) < 0)
            inner = (face[0], 0.85 * face[1], 0.9 * face[2])
            self._paste(collage, crop, 0, self._onto(crop, 0, pose, flip), pose, inner)
        else:
            crop, _ = self._crops.draw()
            move = self._onto(crop, 0, pose, move.flip)
            self._paste(collage, crop, 0, move, pose, None if kind == "framed crop" else face)
        if kind not in ("decoy", "passer-by") and rng.random() < 0.22:
            self._cover(collage, pose)

    def _onto(self, photo: Photo, index: int, pose: np.ndarray, flip: bool) -> _Move:
        centre, unit = photo.poses[index]
        return _Move(centre, pose[0], pose[1] / (unit.conjugate() if flip else unit), flip)

    def _paste(
        self,
        collage: Collage,
        photo: Photo,
        index: int | None,
        move: _Move,
        pose: np.ndarray,
        ellipse: tuple[complex, float, float] | None,
        hidden: bool = False,
    ) -> None:
        """Paste under a soft ``ellipse`` (centre and radii, in units), or else as a square.

        Face ``index`` of the photo lands on ``pose``. It is ``hidden`` if another will be pasted over it.
        """
        rng, (centre, unit) = self._rng, pose
        radius = int(abs(unit) * (max(ellipse[1:]) + 0.2 if ellipse else rng.uniform(1.1, 1.5))) + 1
        left, top = (int(np.clip(v - radius, 0, SIDE - 2 * radius)) for v in (centre.real, centre.imag))
        window = np.s_[top : top + 2 * radius, left : left + 2 * radius]
        rgba = move.image(photo.image, complex(left, top), 2 * radius)
        local = (_pixel_places()[window] - np.complex64(centre)) / np.complex64(unit)
        mask = np.ones(local.shape, np.float32)
        if ellipse:
            offsets = local - ellipse[0]
            distance = np.hypot(offsets.real / ellipse[1], offsets.imag / ellipse[2])
            mask = np.clip((1 - distance) / rng.uniform(0.1, 0.35), 0, 1)
        gain = rng.lognormal(0, 0.05, 3) * rng.lognormal(-0.1, 0.2)
        # Light from one side, and at times a head far darker than what is behind it.
        light = 1 + np.clip((local * complex(*rng.normal(0, 0.12, 2))).real, -0.5, 0.5)
        if rng.random() < 0.2:
            light *= 1 - rng.uniform(0.2, 0.6) * np.clip(
                3.5 - 2 * np.hypot(1.25 * local.real, local.imag + 0.2), 0, 1
            )
        pixels = collage.pixels[window]
        pixels *= (1 - mask * rgba[..., 3] / WHITE)[..., None]
        pixels += (mask * light)[..., None] * rgba[..., :3] * gain.astype(np.float32)
        for other in np.flatnonzero(abs(move.points(photo.poses[:, 0]) - centre) < 1.2 * radius):
            landmarks = move.landmarks(photo.landmarks[other])
            if other != index:
                collage.add(landmarks, np.zeros(5))
            elif not hidden:
                frame = complex(left, top) + np.array([0, (2 * radius - 1) * (1 + 1j)])
                collage.add(landmarks, photo.trust[index], None if ellipse else frame)

    def _cover(self, collage: Collage, pose: np.ndarray) -> None:
        """Hide a part of a face, as a hat, dark glasses or a hand would."""
        rng, (centre, unit) = self._rng, pose
        hand = rng.uniform(0.5, 1.3) * np.exp(2j * np.pi * rng.random())
        middle, across, down, lightest = [
            (-1j * rng.uniform(1.25, 1.6), rng.uniform(1, 1.6), 0.65, WHITE),
            (-0.5j, 0.95, rng.uniform(0.15, 0.3), 60),
            (hand, *rng.uniform(0.2, 0.55, 2), 230),
        ][rng.choice(3, p=(0.5, 0.15, 0.35))]
        left, top = (max(0, int(v - 3 * abs(unit))) for v in (centre.real, centre.imag))
        window = np.s_[top : top + int(6 * abs(unit)), left : left + int(6 * abs(unit))]
        offsets = (_pixel_places()[window] - centre) / unit - middle
        mask = np.clip(5 * (1 - np.hypot(offsets.real / across, offsets.imag / down)), 0, 1)[..., None]
        colour = lightest * rng.random() ** 1.5 + rng.normal(0, 10, 3)
        collage.pixels[window] += mask * (colour - collage.pixels[window])


def _photographed(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Change the light and the colour, and pass the picture through a random camera."""
    luma = luminance(pixels)[..., None]
    pixels = luma + (pixels - luma) * np.float32(0 if rng.random() < 0.38 else rng.lognormal(0, 0.25))
    pixels = WHITE * (pixels.clip(0, WHITE) / WHITE) ** np.float32(rng.lognormal(0, 0.2))
    gain = rng.uniform(0.1, 0.7) if rng.random() < 0.15 else rng.uniform(0.85, 1.1)
    pixels = pixels * gain + (rng.uniform(0, 60) if rng.random() < 0.15 else 0)
    if rng.random() < 0.5:  # as sharp and clean as a level of the pyramid, where pasting has blurred it
        return Processing(sharpen=1.3 * rng.random(), sharpen_radius=0.7)(pixels[None])[0]
    pixels = ndimage.gaussian_filter(pixels, 0.8 * rng.random() ** 2, axes=(0, 1))
    pixels += rng.standard_normal((SIDE, SIDE, 1), np.float32) * 7 * rng.random() ** 2 * gain**0.5
    return random_processing(rng, video_share=0.2)(pixels[None])[0]
