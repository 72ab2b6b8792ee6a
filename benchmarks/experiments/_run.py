"""One run's settings, and how it reports."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

_N_RESAMPLES = 2000
_PICTURE_ROWS = 4


@dataclass(frozen=True)
class Run:
    """The command line's options."""

    output: Path
    faces: int
    sweep_faces: int
    london: Path | None = None
    fairface: Path | None = None
    fonts: Path | None = None
    scans: Path | None = None
    plates: Path | None = None

    def table(self, name: str, caption: str, rows: Iterable[Mapping[str, Any]]) -> None:
        """Print a reStructuredText table with a column for each key, and write it to ``name.rst``."""
        rows = list(rows)
        header = list(dict.fromkeys(key for row in rows for key in row))
        cells = [header, *([str(row.get(key, "–")) for key in header] for row in rows)]
        rule = ["=" * max(map(len, column)) for column in zip(*cells, strict=True)]
        lines = [
            "   " + "  ".join(cell.ljust(len(bar)) for cell, bar in zip(line, rule, strict=True)).rstrip()
            for line in [rule, header, rule, *cells[1:], rule]
        ]
        text = "\n".join([f".. table:: {caption}", "", *lines, ""])
        print(text, flush=True)
        (self.output / f"{name}.rst").write_text(text, encoding="utf-8")

    def picture(self, name: str, columns: Mapping[str, Any]) -> None:
        """Write ``name.png``, with the first few images of each column side by side."""
        first = next(iter(columns.values()))
        n_rows, aspect = min(len(first), _PICTURE_ROWS), first[0].shape[1] / first[0].shape[0]
        figure = Figure((2.2 * aspect * len(columns), 2.2 * n_rows + 0.3), layout="constrained")
        grid = figure.subplots(n_rows, len(columns), squeeze=False)
        for axes, (title, images) in zip(grid.T, columns.items(), strict=True):
            axes[0].set_title(title)
            for axis, image in zip(axes, images, strict=False):
                axis.imshow(to_bytes(image), cmap="gray", vmin=0, vmax=255, interpolation="nearest")
                axis.set_axis_off()
        figure.savefig(self.output / f"{name}.png")


def to_bytes(images: Any) -> np.ndarray:
    """Round and clip to 8 bits."""
    return np.rint(np.clip(images, 0, 255)).astype(np.uint8)


def rms(images: Any, truth: Any, where: Any = ...) -> np.ndarray:
    """Return each image's RMS error, over the pixels ``where``."""
    pairs = zip(images, truth, strict=True)
    return np.array([np.sqrt(np.mean((image.astype(float) - true)[where] ** 2)) for image, true in pairs])


def ratio(errors: np.ndarray, baseline: np.ndarray) -> np.ndarray:
    """Return the mean error over the baseline's, along the last axis."""
    return errors.mean(-1) / baseline.mean(-1)


def against_spline(results: Mapping[str, Any], truth: Any, where: Any = ...) -> dict[str, str]:
    """Return a table's cells: the spline's error in grey levels, and each other method's as a ratio to it."""
    errors = {method: rms(images, truth, where) for method, images in results.items()}
    spline = errors.pop("Spline")
    return {"Spline": f"{spline.mean():.1f}"} | {m: f"{ratio(e, spline):.3f}" for m, e in errors.items()}


def mean(values: np.ndarray) -> np.ndarray:
    """Return the mean along the last axis."""
    return values.mean(-1)


def with_interval(statistic: Callable[..., np.ndarray], values: Sequence[np.ndarray], form: str) -> str:
    """Format a statistic of one value for each person, with its 95% bootstrap interval over the people."""
    n_people = len(values[0])
    text = format(statistic(*values), form)
    if n_people < 2:
        return text
    picks = np.random.default_rng(0).integers(n_people, size=(_N_RESAMPLES, n_people))
    low, high = np.percentile(statistic(*(value[picks] for value in values)), [2.5, 97.5])
    return f"{text} [{low:{form}}, {high:{form}}]"
