"""Read a table of facial landmarks, as a script or a spreadsheet saves it."""

import csv
import functools
import io
import os
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

import numpy as np

__all__ = ["LandmarkTable", "read_landmarks"]

_EYES = ("right_eye_x", "right_eye_y", "left_eye_x", "left_eye_y")
_NOSE = ("nose_x", "nose_y")
_REQUIRED = ("file", *_EYES)
_NUMBER = {
    mark: re.compile(
        rf"[+-]?((\d+|[1-9]\d?[{groups}\s'’]\d{{3}})([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d\d?)?"
    )
    for mark, groups in (".,", ",.")
}

_Rows = dict[int, dict[str, str]]  # Cells by line number and column name.


@dataclass(frozen=True, eq=False)
class LandmarkTable:
    """The rows of a landmarks table.

    Attributes
    ----------
    files : list of str
        The photo of each row, with forward slashes. Here and in `columns`, accents are composed.
    landmarks : ndarray of shape (n, 2, 2) or (n, 3, 2)
        (x, y) of the eye on the image's left, the other eye and, if the table has it, the nose.
    columns : dict of str to list of str
        Every other column as text, under its name in lower case with underscores.
    lines : list of int
        The line of each row in the file, for messages.
    """

    files: list[str]
    landmarks: np.ndarray
    columns: dict[str, list[str]]
    lines: list[int]

    def paths(self, folder: str | os.PathLike[str]) -> list[Path]:
        """Find each row's photo, whether its accents are composed (é) or not (e and a mark), as on macOS.

        Parameters
        ----------
        folder : path-like
            Where the names start from.

        Returns
        -------
        paths : list of Path

        Raises
        ------
        FileNotFoundError
            With the line, if a photo is missing.
        """
        entries = functools.cache(lambda parent: {_plain(path.name): path for path in parent.iterdir()})
        paths = []
        for name, line in zip(self.files, self.lines, strict=True):
            path = Path(folder)
            for part in Path(name).parts:
                exact = (path / part).exists() or not path.is_dir()
                path = path / part if exact else entries(path).get(_plain(part), path / part)
            if not path.is_file():
                raise FileNotFoundError(
                    f"Line {line} of the landmarks table names {path}, which is not a file."
                )
            paths.append(path)
        return paths


def read_landmarks(path: str | os.PathLike[str]) -> LandmarkTable:
    """Read a CSV table with one face a row.

    Its columns, in any order, are ``file``, ``right_eye_x``, ``right_eye_y``, ``left_eye_x``,
    ``left_eye_y``, optionally ``nose_x`` and ``nose_y``, and any others. The right eye is the person's,
    on the image's left. Semicolons or tabs, decimal commas, a title and empty rows are understood.

    Parameters
    ----------
    path : path-like
        The table, in UTF-8 or as Excel saves it: UTF-16, Windows-1252 or Mac Roman.

    Returns
    -------
    table : LandmarkTable

    Raises
    ------
    ValueError
        With the line and the value, if a cell is missing, not a number or ambiguous.
    """
    import ftfy

    text, _ = ftfy.guess_bytes(Path(path).read_bytes())
    try:
        rows, delimiter = _read_rows(unicodedata.normalize("NFC", text.removeprefix("\ufeff")))
        names = list(next(iter(rows.values())))
        coordinates = _EYES + _NOSE if set(_NOSE) & set(names) else _EYES
        _require_cells(rows, ("file", *coordinates))
        landmarks = _read_numbers(rows, coordinates, delimiter).reshape(len(rows), -1, 2)
        _check_eye_order(landmarks, list(rows))
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{path}: {error}") from None
    columns = {name: [row[name] for row in rows.values()] for name in names if name not in coordinates}
    files = [name.replace("\\", "/") for name in columns.pop("file")]
    return LandmarkTable(files, landmarks, columns, list(rows))


def _plain(text: str) -> str:
    """Compose accents, and replace the likes of no-break spaces and full-width digits."""
    return unicodedata.normalize("NFKC", text)


def _column_names(cells: list[str]) -> list[str]:
    return [re.sub(r"[\s_-]+", "_", cell.strip().lower()) for cell in cells]


def _find_header(lines: list[str]) -> tuple[int, str]:
    """Return the position of the header among the lines, and its delimiter."""
    missing = list(_REQUIRED)
    for position, line in enumerate(lines):
        for delimiter in ",;\t|":
            names = _column_names(next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)))
            missing = min(missing, [name for name in _REQUIRED if name not in names], key=len)
            if not missing:
                return position, delimiter
    raise ValueError(f"no header line has the column(s) {', '.join(missing)}. Is it a CSV table?")


def _read_rows(text: str) -> tuple[_Rows, str]:
    lines = list(io.StringIO(text, newline=None))
    start, delimiter = _find_header(lines)
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
    header = _column_names(next(reader))
    if repeated := {name for name in header if name and header.count(name) > 1}:
        raise ValueError(f"line {start + 1} repeats the column(s) {', '.join(sorted(repeated))}.")
    rows = {}
    for cells in reader:
        line = start + reader.line_num
        cells = [cell.strip() for cell in cells] + [""] * (len(header) - len(cells))
        if any(cells[len(header) :]):
            raise ValueError(f"line {line} has more cells than the header's {len(header)}: {cells}.")
        if swallowed := next((cell for cell in cells if "\n" in cell and cell.count(delimiter) >= 4), None):
            raise ValueError(f"a quotation mark is left open before line {line}: {swallowed[:40]!r}.")
        if any(cells) and _column_names(cells) != header:
            rows[line] = {name: cell for name, cell in zip(header, cells, strict=False) if name}
    if not rows:
        raise ValueError("the table has no rows.")
    return rows, delimiter


def _require_cells(rows: _Rows, names: tuple[str, ...]) -> None:
    for line, row in rows.items():
        for name in names:
            if not row.get(name):
                raise ValueError(f"line {line} has no value for {name}: {list(row.values())}.")


def _read_numbers(rows: _Rows, names: tuple[str, ...], delimiter: str) -> np.ndarray:
    """Parse the coordinates with the one decimal mark that fits them all."""
    cells = {f"line {line}, {name}": _plain(row[name]) for line, row in rows.items() for name in names}
    marks = [".", ","]
    for place, cell in cells.items():
        fitting = [mark for mark in _NUMBER if _NUMBER[mark].fullmatch(cell)]
        marks = [mark for mark in marks if mark in fitting]
        if not marks:
            problem = "has another decimal mark than the numbers before it" if fitting else "is not a number"
            raise ValueError(f"{place}: {cell!r} {problem}.")
    if len(marks) == 2:  # Only whole numbers and the likes of 1,234 and 1.234.
        for place, cell in cells.items():
            if "," in cell or ("." in cell and delimiter != ","):
                raise ValueError(f"{place}: {cell!r} may be thousands or decimals. Save with two decimals.")
    mark = marks[0]
    return np.array([float(re.sub(rf"[^\d{mark}eE+-]", "", c).replace(",", ".")) for c in cells.values()])


def _check_eye_order(landmarks: np.ndarray, lines: list[int]) -> None:
    """Swapped eyes, an easy mistake, would align every face upside down."""
    for points, line in zip(landmarks, lines, strict=True):
        across = points[1] - points[0]
        down = points[2] - points[0] if len(points) == 3 else (0, 1)
        if across[0] * down[1] - across[1] * down[0] <= 0:
            raise ValueError(
                f"line {line}: the landmarks {points.tolist()} are swapped or degenerate. right_eye is the "
                "person's right eye, on the image's left, and the nose lies below the eyes."
            )
