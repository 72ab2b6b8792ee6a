"""Decide, before any long work, whether a file may be written."""

import itertools
import os
from collections.abc import Iterable
from pathlib import Path

from ..io.atomic import check_writable


def _identity(path: Path) -> object:
    """Return what all the names of one file share, through links and on disks that ignore case."""
    if not path.exists():
        return os.path.realpath(path)
    status = path.stat()
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(path)


def free_name(path: Path) -> Path:
    """Return ``path`` or, if that is taken, the first of NAME-2, NAME-3 and so on that is not."""
    numbered = (path.with_stem(f"{path.stem}-{n}") for n in itertools.count(2))
    return next(name for name in itertools.chain([path], numbered) if not os.path.lexists(name))


class Outputs:
    """Keeps one run from writing over its inputs, its own results or, unless asked to, any other file."""

    def __init__(self, inputs: Iterable[Path | None], overwrite: bool) -> None:
        self.overwrite = overwrite
        self._taken = {_identity(path): "an input" for path in inputs if path}

    def check(self, path: Path) -> None:
        """Raise unless ``path`` may be written."""
        if use := self._taken.get(_identity(path)):
            raise ValueError(f"Cannot write {path}: it is {use} of this command. Choose another name.")
        check_writable(path, overwrite=self.overwrite)

    def keep(self, path: Path) -> None:
        """Refuse any later output at ``path``."""
        self._taken[_identity(path)] = "another output"
