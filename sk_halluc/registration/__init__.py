"""Steps that estimate what a burst does not state about its frames."""

from ._registration import FrameRegistration

__all__ = ["FrameRegistration"]
