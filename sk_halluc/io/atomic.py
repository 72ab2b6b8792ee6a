"""Write a file whole or not at all."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

__all__ = ["atomic_write", "check_writable"]


def check_writable(path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
    """Raise the error that `atomic_write` would, so that long work can fail before it starts.

    Parameters
    ----------
    path : path-like
        The file to be written.
    overwrite : bool, default=False
        Whether it may replace an existing file.
    """
    path = Path(path)
    if path.exists() and not path.is_file():
        raise OSError(errno.EINVAL, "Not a regular file", str(path))
    if not overwrite and os.path.lexists(path):
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(path))
    if not path.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, "No such folder", str(path.parent))
    if path.exists() and not os.access(path, os.W_OK):  # Renaming would replace a protected file.
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
    # Only trying tells: permissions say nothing of a read-only card, or of a name that is too long.
    draft = _draft_for(path)
    with _errors_naming(path, draft):
        with suppress(FileNotFoundError):
            path.lstat()
        draft.touch(exist_ok=False)
        draft.unlink()


@contextmanager
def atomic_write(path: str | os.PathLike[str], *, overwrite: bool = False) -> Iterator[BinaryIO]:
    """Open a binary file that takes the name `path` only once it is complete.

    An error, an interrupt or a full disk leaves no partial output and any earlier file as it was.
    An `OSError` of the write names `path`.

    Parameters
    ----------
    path : path-like
        The file to write. Its folder must exist.
    overwrite : bool, default=False
        Whether to replace an existing file, keeping its permissions. If not, `FileExistsError` is
        raised, also for a file that appears during the write.

    Yields
    ------
    file : binary file
        A hidden file beside `path`, open for reading and writing.
    """
    check_writable(path, overwrite=overwrite)
    target = Path(os.path.realpath(path))  # Write through a symbolic link, as `open` does.
    draft = _draft_for(target)
    try:
        with _errors_naming(path, draft):
            with open(draft, "x+b") as file:
                if overwrite and target.exists():
                    shutil.copymode(target, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            if overwrite:
                os.replace(draft, target)
            else:
                _claim_name(draft, target)
    finally:
        if draft.exists():
            draft.unlink()


def _draft_for(path: Path) -> Path:
    return Path(os.path.realpath(path)).with_name(f".{secrets.token_hex(8)}.part")


@contextmanager
def _errors_naming(path: str | os.PathLike[str], draft: Path) -> Iterator[None]:
    """The draft's name tells users nothing, and a failed write names no file at all."""
    try:
        yield
    except OSError as error:
        if error.filename not in (None, draft, str(draft)):  # It concerns another file, such as an input.
            raise
        raise OSError(error.errno or errno.EIO, error.strerror or str(error), os.fspath(path)) from error


def _claim_name(draft: Path, target: Path) -> None:
    try:
        os.link(draft, target)
    except OSError:
        # Memory cards and some network shares have no hard links. This too fails if the name is taken.
        target.touch(exist_ok=False)
        try:
            os.replace(draft, target)
        except OSError:
            target.unlink()
            raise
