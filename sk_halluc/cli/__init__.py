"""The ``sk-halluc`` command. Numerical libraries load only once a command has work to do."""

from ._main import main

__all__ = ["main"]
