"""Pictures of pages, screens, signs and number plates, in random fonts, colours and perspectives."""

import string
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont
from scipy import ndimage

from sk_halluc.datasets._words import generated_words
from sk_halluc.imaging.real_cameras import sharpened, through_jpeg

HELD_OUT = ("Lato", "Caladea", "Carlito", "Cabin", "PT ")
"""Families that are kept for testing, and never trained on."""

SIDE = 176
"""The side of each picture, whose pixels are four times as fine as a frame's."""

_NOT_LATIN = (
    "STIXSize",
    "STIXInt",
    "STIXVar",
    "STIXNon",
    "D050",
    "Symbols",
    "Tamil",
    "Initials",
    "Keyb",
    "Keyf",
)
_ROAD = (
    "Roadgeek",
    "DIN",
    "osifont",
    "Routed",
    "Bebas",
    "Condensed",
    "Narrow",
    "B612",
    "Signfont",
    "Sans Mono",
)
_FINE = 2  # What is warped is drawn this many times as fine.


def font_families(folder: Path) -> dict[str, list[Path]]:
    """Return the files of each Latin family under ``folder``, the usual styles more than once."""
    families = defaultdict(list)
    for path in sorted(folder.rglob("*.[ot]tf")):
        if not path.is_symlink():
            name, style = map(str, ImageFont.truetype(path).getname())
            if not name.startswith(HELD_OUT) and not any(word in name for word in _NOT_LATIN):
                families[name] += [path] * (
                    6
                    if style in ("Regular", "Book", "Roman")
                    else 1
                    if "lic" in style or "lique" in style
                    else 2
                )
    return dict(families)


def random_code(rng: np.random.Generator) -> str:
    """Draw groups of capitals and digits, as on a plate."""
    alphabets = [string.ascii_uppercase, string.digits, string.ascii_uppercase + string.digits]
    groups = [
        "".join(rng.choice(list(rng.choice(alphabets)), rng.integers(1, 5)))
        for _ in range(rng.integers(2, 4))
    ]
    return str(rng.choice([" ", " ", " ", "-", "", "·", ":", "."])).join(groups)


def _words(rng: np.random.Generator) -> Iterator[str]:
    """Yield words, most of them scrambled, so that the network learns letters and cannot guess words."""
    capitals, codes = rng.random() < 0.12, rng.choice([0.03, 0.8], p=[0.9, 0.1])
    for word in generated_words(np.random.RandomState(rng.integers(2**31))):
        if len(word) > 3 and rng.random() < 0.6:
            word = word[0] + "".join(rng.permutation(list(word[1:-1]))) + word[-1]
        if rng.random() < 0.02:
            word = word.translate(str.maketrans("aeiouncs", str(rng.choice(["áéíóúñçs", "äèîöüncß"]))))
        yield random_code(rng) if rng.random() < codes else word.upper() if capitals else word


def _log_normal(rng: np.random.Generator, median: float, spread: float) -> float:
    return float(median * np.exp(spread * rng.standard_normal()))


def _colours(rng: np.random.Generator, plain_share: float) -> tuple[np.ndarray, np.ndarray]:
    """Draw the colours of the paper and of the ink."""
    if rng.random() < plain_share:
        paper, ink = np.full(3, 255.0), np.zeros(3)
    elif rng.random() < 0.65:
        paper = rng.uniform(140, 260) + rng.normal(0, rng.choice([0, 8, 25]), 3)
        ink = paper * rng.uniform(0, 0.8) ** 1.5 + rng.normal(0, rng.choice([0, 8, 25]), 3)
    else:
        paper, ink = (
            rng.uniform(-30, 285, 3),
            rng.choice([0.0, 255, *rng.uniform(0, 255, 4)], 3 if rng.random() < 0.4 else 1) * np.ones(3),
        )
        if abs(paper.mean() - ink.mean()) < 40:
            ink = np.full(3, 255.0 * (paper.mean() < 128))
    pair = (ink, paper) if rng.random() < 0.2 else (paper, ink)
    return pair[0].clip(0, 255), pair[1].clip(0, 255)


def _viewed(flat: Image.Image, middle: np.ndarray, slant: float, rng: np.random.Generator) -> np.ndarray:
    """Return a finely drawn plane as a camera sees it at about ``slant``, centred on ``middle``."""
    angle = rng.uniform(-np.pi, np.pi) if rng.random() < 0.04 else rng.normal(0, 0.1 * slant)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    stretch = [[_log_normal(rng, 1 + 0.1 * slant, 0.06 + 0.12 * slant), rng.normal(0, 0.1 * slant)], [0, 1]]
    back = np.eye(3)
    back[:2, :2], back[2, :2] = stretch @ turn, rng.normal(0, 0.1 * slant / (SIDE * _FINE), 2)
    onto, away = np.eye(3), np.eye(3)
    onto[:2, 2], away[:2, 2] = np.divide(flat.size, 2), -middle * _FINE
    back = onto @ back @ away
    size, factors = (SIDE * _FINE,) * 2, (back / back[2, 2]).ravel()[:8].tolist()
    seen = flat.transform(size, Image.Transform.PERSPECTIVE, factors, Image.Resampling.BILINEAR)
    return np.asarray(seen.reduce(_FINE), np.float32)


def _printed(ink: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Let the ink spread or wear unevenly, as in an old book or a photocopy."""
    soft = np.asarray(ink.filter(ImageFilter.GaussianBlur(rng.uniform(0.6, 1.5))), np.float32)
    grain = Image.fromarray(rng.standard_normal((ink.height // 3, ink.width // 3), np.float32)).resize(
        ink.size
    )
    edge = (soft + rng.uniform(5, 22) * np.asarray(grain) - rng.uniform(70, 130)) * rng.uniform(2, 6) + 128
    return Image.fromarray(edge.clip(0, 255).astype(np.uint8))


def _photographed(picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Add what even a sharp photograph has: uneven light, a cast, glare, softness, grain and compression."""
    light = np.asarray(Image.fromarray(rng.standard_normal((4, 4), np.float32)).resize((SIDE, SIDE)))
    picture = picture * np.exp(light * rng.uniform(0, 0.25))[..., None]
    picture = ndimage.gaussian_filter(
        picture, rng.uniform(0.3, 0.8) if rng.random() < 0.6 else rng.uniform(0.8, 1.4), axes=(0, 1)
    )
    if rng.random() < 0.35:
        veil = rng.uniform(0.1, 0.75)
        picture = picture * (1 - veil) + veil * rng.uniform(20, 230) * np.exp(rng.normal(0, 0.25, 3))
    picture = picture * _log_normal(rng, 1, 0.25) * np.exp(rng.normal(0, rng.choice([0.04, 0.25]), 3))
    picture = picture + rng.uniform(0, 3) * rng.standard_normal((SIDE, SIDE, 1), np.float32)
    if rng.random() < 0.3:
        picture = sharpened(picture[None], rng.uniform(0.2, 1), rng.uniform(1, 2.5))[0]
    picture = picture.clip(0, 255).round().astype(np.uint8)
    return through_jpeg(picture[None], int(rng.integers(70, 96)))[0] if rng.random() < 0.4 else picture


@dataclass(frozen=True, eq=False)
class Lettering:
    """Draws 8-bit RGB pictures from font ``families`` and from photographs of ``scenes``."""

    families: dict[str, list[Path]]
    scenes: Sequence[np.ndarray]

    def _font(self, size: float, rng: np.random.Generator, road: bool = False) -> ImageFont.FreeTypeFont:
        names = [name for name in self.families if not road or any(word in name for word in _ROAD)]
        files = self.families[str(rng.choice(names or list(self.families)))]
        return ImageFont.truetype(
            files[rng.integers(len(files))], round(size), layout_engine=ImageFont.Layout.BASIC
        )

    def scene(self, rng: np.random.Generator) -> np.ndarray:
        """Return a part of a photograph, mostly reduced so that it is sharp."""
        photo = Image.fromarray(self.scenes[rng.integers(len(self.scenes))])
        width = min(SIDE * 0.8 * 4.4 ** rng.random(), *photo.size)
        corner = rng.random(2) * (np.array(photo.size) - width)
        box = np.minimum([*corner, *(corner + width)], photo.size * 2)
        part = photo.resize((SIDE, SIDE), Image.Resampling.LANCZOS, tuple(box)).convert("RGB")
        return np.asarray(part)[:, :: rng.choice([-1, 1])]

    def _lines(self, side: int, size: float, rng: np.random.Generator) -> Image.Image:
        """Return the ink of lines of text, sometimes with margins, rules and a change of font."""
        ink, words = Image.new("L", (side, side)), _words(rng)
        draw, font, leading = ImageDraw.Draw(ink), self._font(size, rng), rng.uniform(1.05, 1.55)
        ragged, left = rng.random() < 0.15, rng.uniform(0, side / 2) if rng.random() < 0.12 else None
        top = rng.uniform(0, side / 2) if rng.random() < 0.08 else -size * rng.random()
        while top < side:
            if rng.random() < 0.05:
                font = self._font(size * _log_normal(rng, 1, 0.15), rng)
            start, line = -2 * size * rng.random() if left is None else left, next(words)
            end = side * (rng.random() if ragged else 1)
            while start + 0.38 * font.size * len(line) < end:
                line += " " + next(words)
            draw.text((round(start), round(top)), line, 255, font)
            top += font.size * leading
            if rng.random() < 0.03:
                draw.line([0, top, side, top], int(rng.integers(90, 256)), int(1 + rng.random() * size / 8))
        if rng.random() < 0.05:
            corner = rng.uniform(-side / 2, side, 2)
            draw.rounded_rectangle(
                [*corner, *(corner + side * rng.uniform(0.2, 1, 2))],
                int(rng.integers(9)),
                outline=255,
                width=int(1 + rng.random() * size / 8),
            )
        return ink

    def page(self, rng: np.random.Generator) -> np.ndarray:
        """Return a part of a screen, a scan or a photographed page."""
        size, kind = (
            float(np.clip(_log_normal(rng, 29, 0.33 if rng.random() < 0.9 else 0.9), 12, 170)),
            rng.choice(["screen", "scan", "photo"], p=[0.55, 0.22, 0.23]),
        )
        if kind == "screen":
            ink = np.asarray(self._lines(SIDE, size, rng), np.float32)
        else:
            fine = self._lines(int(1.2 * SIDE * _FINE), size * _FINE, rng)
            fine = _printed(fine, rng) if rng.random() < (0.7 if kind == "scan" else 0.15) else fine
            ink = _viewed(fine, np.full(2, SIDE / 2), 0.1 if kind == "scan" else rng.uniform(0.2, 1.5), rng)
        paper, colour = _colours(rng, 0 if kind == "photo" else 0.55)
        if rng.random() < 0.08:
            paper = paper + rng.uniform(0.1, 1) * (self.scene(rng) - paper)
        picture = paper + ink[..., None] / 255 * (colour - paper)
        if kind == "screen" and rng.random() < 0.1:
            banner = np.s_[slice(*np.sort(rng.integers(SIDE, size=2)))]
            paper, colour = _colours(rng, 0)
            picture[banner] = colour + ink[banner, :, None] / 255 * (paper - colour)
        return _photographed(picture, rng) if kind == "photo" else picture.round().astype(np.uint8)

    def _panel(self, size: float, rng: np.random.Generator) -> Image.Image:
        """Return a plate or a sign, with a border, a badge and bolts, or letters with no panel at all."""
        plate, words = rng.random() < 0.65, _words(rng)
        font = self._font(size, rng, road=rng.random() < (0.55 if plate else 0.15))
        text = random_code(rng) if plate else f"{next(words)} {next(words)}"
        text = text.upper() if rng.random() < 0.4 else text
        advances = np.array([font.getlength(letter) for letter in text]) + size * rng.uniform(-0.01, 0.14)
        margin, badge = size * rng.uniform(0.08, 0.4), size * 0.45 * (plate and rng.random() < 0.5)
        width, height = advances.sum() + 2 * margin + badge, 0.75 * size + 2 * margin
        paper, ink, other = (
            tuple(c.astype(int).tolist()) for c in (*_colours(rng, 0.1), rng.uniform(0, 220, 3))
        )
        panel = Image.new("RGBA", (int(width) + 2, int(height) + 2), (*paper, 0))
        draw, bare = ImageDraw.Draw(panel), not plate and rng.random() < 0.35
        if not bare:
            border = int(size * rng.uniform(0.02, 0.1)) * (rng.random() < 0.7)
            draw.rounded_rectangle([1, 1, width, height], size * rng.uniform(0, 0.2), paper, ink, border)
            if badge:
                draw.rectangle([1 + border, 1 + border, badge, height - border], other)
                draw.text(
                    (badge / 2, height * 0.7),
                    random_code(rng)[:2],
                    paper,
                    font.font_variant(size=size / 3.5),
                    "mm",
                )
            for place in rng.random((rng.choice([0, 0, 2, 4]), 2)) * (width, height):
                draw.circle(tuple(place), size * rng.uniform(0.02, 0.06), other)
        stroke = size * rng.uniform(0.01, 0.04) * (rng.random() < (0.5 if bare else 0.15))
        for letter, left in zip(text, margin + badge + advances.cumsum() - advances, strict=True):
            draw.text(
                (left, height - margin),
                letter,
                ink,
                font,
                "ls",
                stroke_width=stroke,
                stroke_fill=paper if bare else ink,
            )
        return panel

    def signs(self, rng: np.random.Generator) -> np.ndarray:
        """Return a photograph of a few plates and signs in a scene."""
        picture = self.scene(rng).astype(np.float32)
        if rng.random() < 0.55:  # Paintwork and walls are calmer than a street.
            ground = rng.uniform(0, 230) * np.exp(rng.normal(0, rng.choice([0.05, 0.4]), 3))
            picture = ground + rng.uniform(0.05, 0.6) * (picture - picture.mean((0, 1)))
        top, slant = rng.uniform(-15, 10), rng.uniform(0.15, 1.2)
        while top < SIDE - 15:
            size = float(np.clip(_log_normal(rng, 32, 0.36), 13, 110))
            middle = np.array([SIDE * rng.uniform(0.35, 0.65), top + 0.7 * size])
            seen = _viewed(self._panel(size * _FINE, rng), middle, slant, rng)
            picture += seen[..., 3:] / 255 * (seen[..., :3] - picture)
            top += size * rng.uniform(1.3, 2.1)
        return _photographed(picture, rng)
