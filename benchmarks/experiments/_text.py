"""Text: Figures 19 and 20, and whether the result is easier to read."""

import io
import subprocess
from typing import Any

import numpy as np
from PIL import Image

from sk_halluc import cubic_spline, degrade
from sk_halluc.datasets import make_text_pages

from ._methods import TRAINED, fitted
from ._run import Run, against_spline, to_bytes

# Scale, frames, and the published errors of the spline and of the paper's method.
_CONDITIONS = [(2, 1, (51.3, 24.5)), (4, 1, None), (4, 3, (65.4, 56.8))]
_N_TRAINING_PAGES, _N_TEST_PAGES = 4, 2


def edit_distance(first: str, second: str) -> int:
    """Return the fewest insertions, deletions and substitutions that turn one into the other.

    >>> edit_distance("kitten", "sitting")
    3
    """
    row = list(range(len(second) + 1))
    for i, a in enumerate(first, 1):
        above, row = row, [i]
        for j, b in enumerate(second):
            row.append(min(above[j] + (a != b), above[j + 1] + 1, row[j] + 1))
    return row[-1]


def read_text(image: np.ndarray, one_line: bool = False) -> str:
    """Return what Tesseract reads, with single spaces."""
    Image.fromarray(to_bytes(image)).save(file := io.BytesIO(), "PNG")
    command = ["tesseract", "stdin", "stdout", "--psm", "7" if one_line else "6"]
    read = subprocess.run(command, input=file.getvalue(), capture_output=True, check=True).stdout.decode()
    return " ".join(read.split())


def _character_error_rate(pages: Any, text: str) -> str:
    # Tesseract is made for larger print than a screen's.
    read = read_text(cubic_spline([to_bytes(np.vstack(pages))], 2)[0])
    return f"{edit_distance(read, text) / len(text):.1%}"


def text(run: Run) -> None:
    """Error and Tesseract's character error rate on rendered pages."""
    train = make_text_pages(_N_TRAINING_PAGES, random_state=0)
    truth, texts = make_text_pages(_N_TEST_PAGES, random_state=1, return_text=True)
    said = " ".join(" ".join(texts).split())
    ceiling, errors, misread = _character_error_rate(truth, said), [], []
    for scale, n_frames, published in _CONDITIONS:
        X = degrade(truth, scale, n_frames=n_frames, random_state=0)
        images = {"Spline": cubic_spline(X, scale)}
        images |= {method: fitted(method, train, scale, "global").predict(X) for method in TRAINED}
        condition = {"Scale": f"×{scale}", "Frames": n_frames}
        theirs = f"{published[0]}, {published[1] / published[0]:.2f}" if published else "–"
        errors.append(condition | {"Published": theirs} | against_spline(images, truth))
        rates = {method: _character_error_rate(pages, said) for method, pages in images.items()}
        misread.append(condition | rates | {"Truth": ceiling})
        corners = {
            name: np.asarray(pages)[:, :96, :128] for name, pages in (images | {"Truth": truth}).items()
        }
        run.picture(f"text_x{scale}_{n_frames}", corners)
    run.table("text", f"{len(truth)} test pages", errors)
    run.table("reading", f"Character error rate over {len(said):,} characters", misread)
