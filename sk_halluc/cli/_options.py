"""The values that options take."""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

FOLLOWED_SECONDS = 4
TRAINING_MINUTES = 10


@dataclass(frozen=True)
class FrameChoice:
    """Which frames to read, and how. The fields are options of both ``find`` and ``enhance``."""

    time: tuple[float, float | None] | None
    frames: tuple[int, int | None] | None
    aspect: float | None


@dataclass(frozen=True)
class Options(FrameChoice):
    """How to enhance an input. The fields are the options of ``sk-halluc enhance``."""

    box: tuple[tuple[float, ...], ...]
    eyes: tuple[tuple[float, ...], ...]
    corners: tuple[tuple[float, ...], ...]
    face: tuple[int | Literal["all"], ...]
    scale: int | None
    model: Path | None
    text: bool
    reference: int | None
    window: int | None
    paste: bool
    brighten: bool
    mask: Path | None
    noise: float | None
    blur: float | None


@dataclass(frozen=True)
class NetworkOptions:
    """How to train a network. The fields are options of ``sk-halluc train``."""

    minutes: float | None
    steps: int | None
    checkpoint: Path | None
    from_scratch: bool


def _numbers(text: str, count: int, in_words: str) -> tuple[float, ...]:
    parts = [part.strip("()[] ") for part in text.split(",")]
    if len(parts) != count or not all(re.fullmatch(r"-?\d{1,9}(\.\d*)?", part) for part in parts):
        raise ValueError(f"{text!r} is not {in_words} numbers with commas between them.")
    return tuple(map(float, parts))


def four_numbers(text: str) -> tuple[float, ...]:
    """Parse a box or two points.

    >>> four_numbers("(10, 20.5, 30, 40)")
    (10.0, 20.5, 30.0, 40.0)
    """
    return _numbers(text, 4, "four")


def eight_numbers(text: str) -> tuple[float, ...]:
    """Parse four points."""
    return _numbers(text, 8, "eight")


def finite_number(text: str) -> float:
    """Parse a number that is zero or more."""
    if not 0 <= float(text) < math.inf:
        raise ValueError(f"{text!r} is not a number from 0 up.")
    return float(text)


def pixel_aspect(text: str) -> float:
    """Parse a pixel's width over its height.

    >>> pixel_aspect("2"), pixel_aspect("3:4"), pixel_aspect("3/2")
    (2.0, 0.75, 1.5)
    """
    match = re.fullmatch(r"(\d*\.?\d+)(?:[:/]([1-9]\d*))?", text.strip())
    if not match or not 1 / 8 <= (aspect := float(match[1]) / float(match[2] or 1)) <= 8:
        raise ValueError(f"{text!r} is not a number or a ratio from 1:8 to 8, such as 2 or 4:3.")
    return aspect


def face_choice(text: str) -> int | str:
    """Parse a face's number, or ``all``."""
    if not re.fullmatch(r"all|[1-9]\d*", text.lower()):
        raise ValueError(f"{text!r} is neither a number from 1 nor 'all'.")
    return int(text) if text.isdecimal() else "all"


def frame_range(text: str) -> tuple[int, int | None]:
    """Parse the first and the last frame.

    >>> frame_range("10-19"), frame_range("10-"), frame_range("-5")
    ((10, 19), (10, None), (0, 5))
    """
    first, last = _ends(text, r"\d{1,12}", "100-130")
    return int(first or 0), int(last) if last else None


def time_range(text: str) -> tuple[float, float | None]:
    """Parse a start and a stop, to seconds.

    >>> time_range("1:02:03.5-"), time_range("12-1:30")
    ((3723.5, None), (12.0, 90.0))
    """

    def seconds(clock: str) -> float:
        return sum(float(part) * 60**power for power, part in enumerate(reversed(clock.split(":"))))

    start, stop = _ends(text, r"(?:\d{1,6}:){0,2}\d{1,9}(?:\.\d+)?", "12.5-14 or 1:30-1:35")
    return seconds(start or "0"), seconds(stop) if stop else None


def _ends(text: str, end: str, example: str) -> tuple[str, ...]:
    match = re.fullmatch(f"({end}|)-({end}|)", text.replace(" ", ""))
    if not match:
        raise ValueError(f"{text!r} is not a range such as {example}.")
    return match.groups()
