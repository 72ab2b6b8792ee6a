"""Write commands that a user can paste into a shell, whatever the files are called."""

import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from ._options import FrameChoice


def quoted(word: str, powershell: bool = os.name == "nt") -> str:
    r"""Quote one argument for a POSIX shell or for PowerShell.

    >>> print(quoted("a b", False), quoted("two\nlines", False), quoted("it's $5", True))
    'a b' $'two\x0alines' 'it''s $5'
    """
    if powershell:
        return word if re.fullmatch(r"[\w-]+", word) else "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'"
    if word.isprintable():
        return shlex.quote(word)
    # Line breaks, and bytes that are not text, would not survive a page and a clipboard.
    characters = (chr(byte) for byte in os.fsencode(word))
    return "$'" + "".join(c if c.isascii() and c.isalnum() else f"\\x{ord(c):02x}" for c in characters) + "'"


def command_line(
    command: str, inputs: Sequence[Path], choice: FrameChoice, output: Path | None = None
) -> str:
    """Return a command on the same frames of the same inputs."""
    words = ["sk-halluc", command, *map(_argument, inputs)]
    if output:
        words += ["-o", _argument(output)]
    for option, ends in (("--time", choice.time), ("--frames", choice.frames)):
        if ends:
            words += [
                option,
                "-".join("" if end is None else f"{end:f}".rstrip("0").rstrip(".") for end in ends),
            ]
    if choice.aspect:
        words += ["--aspect", str(choice.aspect)]
    return " ".join(map(quoted, words))


def _argument(path: Path) -> str:
    """A name that starts with a dash would be read as an option."""
    return os.path.join(os.curdir, path) if str(path).startswith("-") else str(path)
