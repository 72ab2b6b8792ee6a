"""Everything the commands tell the user goes to standard error, which leaves standard output to results."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from threading import Event, Thread

from tqdm import tqdm

FAILURES = (ValueError, OSError, MemoryError, ImportError)
"""What bad input, a lack of resources or a missing extra raises."""

_PATIENCE = 1.0  # seconds of work before a bar appears


def say(message: str) -> None:
    """Print one line, above any progress bar."""
    text = message.encode(errors="replace").decode()  # A file's name need not be valid text.
    tqdm.write(" ".join(text.splitlines()), sys.stderr)


def explain(error: BaseException) -> str:
    """Word one of the `FAILURES` for someone who sees no traceback."""
    if isinstance(error, FileExistsError):
        return f"{error.filename} already exists. Choose another name, or add --overwrite to replace it."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    if isinstance(error, MemoryError):
        return "Out of memory. Try a smaller box or scale, or fewer images."
    return str(error)


def comma_separated(numbers: Iterable[int]) -> str:
    """Write a box as ``--box`` takes it."""
    return ",".join(map(str, numbers))


def on_terminal() -> bool:
    """Return whether anyone would see a progress bar."""
    return sys.stderr.isatty()


def progress[T](items: Iterable[T], label: str, unit: str, total: int | None = None) -> Iterable[T]:
    """Count the items off on a terminal, if they take long."""
    return tqdm(items, label, total, unit=unit, delay=_PATIENCE, leave=False, disable=None)


@contextmanager
def working(label: str) -> Iterator[None]:
    """Show a running clock on a terminal during one long call, whose progress cannot be counted."""
    done = Event()
    with tqdm(desc=label, bar_format="{desc}: {elapsed}", delay=_PATIENCE, leave=False, disable=None) as bar:

        def tick() -> None:
            while not done.wait(_PATIENCE):
                bar.update()

        clock = Thread(target=tick, daemon=True)
        clock.start()
        try:
            yield
        finally:
            done.set()
            clock.join()
