"""Run a command, and turn whatever stops it into one line and an exit status."""

import signal
import warnings
from collections.abc import Sequence

import click

from ._commands import commands
from ._messages import FAILURES, explain, say

_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line, by default on the process's own arguments, and return the exit status."""
    # A request to terminate unwinds like Ctrl-C, which removes any half-written file.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}")
            return commands.main(arguments, "sk-halluc", standalone_mode=False) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return error.exit_code
    except click.ClickException as error:
        say(f"Error: {error.format_message()}")
        return error.exit_code
    except click.Abort:
        say("Interrupted.")
        return _INTERRUPTED
    except FAILURES as error:
        say(f"Error: {explain(error)}")
        return 1
    finally:
        signal.signal(signal.SIGTERM, previous)
