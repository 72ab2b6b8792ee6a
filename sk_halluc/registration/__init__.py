"""Steps that estimate what a burst does not state about its frames."""

from ._agreement import repeated_frames
from ._camera import CameraCalibration
from ._registration import FrameRegistration

__all__ = ["CameraCalibration", "FrameRegistration", "repeated_frames"]
