"""The values that options take."""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

DEFAULT_WINDOW = 9
FOLLOWED_SECONDS = 4


@dataclass(frozen=True)
class Options:
    """How to enhance an input. The fields are the options of ``sk-halluc enhance``."""

    box: tuple[float, ...] | None
    eyes: tuple[float, ...] | None
    face: int | Literal["all"] | None
    scale: int | None
    model: Path | None
    time: tuple[float, float | None] | None
    frames: tuple[int, int | None] | None
    reference: int | None
    window: int | None
    paste: bool
    mask: Path | None
    noise: float | None
    blur: float | None


def four_numbers(text: str) -> tuple[float, ...]:
    """Parse a box or two points.

    >>> four_numbers("(10, 20.5, 30, 40)")
    (10.0, 20.5, 30.0, 40.0)
    """
    parts = [part.strip() for part in text.strip("()[] ").split(",")]
    if len(parts) != 4 or not all(re.fullmatch(r"-?\d{1,9}(\.\d*)?", part) for part in parts):
        raise ValueError(f"{text!r} is not four numbers with commas between them.")
    return tuple(map(float, parts))


def finite_number(text: str) -> float:
    """Parse a number that is zero or more."""
    if not 0 <= float(text) < math.inf:
        raise ValueError(f"{text!r} is not a number from 0 up.")
    return float(text)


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
