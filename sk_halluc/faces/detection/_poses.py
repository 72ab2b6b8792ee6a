"""Where a face is, as complex numbers ``x + iy``, with pixel centres at whole numbers.

A pose is a pair ``(centre, unit)``, and puts the point ``z`` of an upright face at ``centre + unit * z``.
The centre lies midway between the eyes and the mouth. The unit's angle is the face's roll. Its length is
the distance from the eyes to the mouth, which unlike that between the eyes does not shrink in profile.
"""

import numpy as np

MEAN_FACE = np.array([-0.47 - 0.5j, 0.47 - 0.5j, 0.05j, -0.4 + 0.5j, 0.4 + 0.5j], np.complex64)
"""The two eyes, the tip of the nose and the corners of the mouth, in units."""

MIRRORED = [1, 0, 2, 4, 3]
"""The order of the landmarks in a mirror image."""

QUARTER_TURNS = np.array([1, 1j, -1, -1j])

BOX_SIDE, BOX_CENTRE = 2.55, -0.17j
"""The square that holds a face from brow to chin, in units."""


def to_complex(points: np.ndarray) -> np.ndarray:
    """Return ``x + iy`` for ``(..., 2)`` points."""
    return points[..., 0] + 1j * points[..., 1]


def to_points(numbers: np.ndarray) -> np.ndarray:
    """Undo :func:`to_complex`."""
    return np.stack([numbers.real, numbers.imag], -1)


def pose_of(landmarks: np.ndarray) -> np.ndarray:
    """Return the ``(..., 2)`` poses of ``(..., 5)`` landmarks."""
    eyes, mouth = landmarks[..., :2].mean(-1), landmarks[..., 3:].mean(-1)
    down = mouth - eyes
    # A nodding head shortens the face, but leaves the eyes as far apart.
    length = np.maximum(abs(down), abs(landmarks[..., 1] - landmarks[..., 0]))
    return np.stack([(eyes + mouth) / 2, length * np.exp(1j * np.angle(down / 1j))], -1)


def place(poses: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Move ``(k,)`` or ``(n, k)`` points of an upright face to each of ``(n, 2)`` poses."""
    return poses[:, :1] + poses[:, 1:] * points


def enlarged(poses: np.ndarray, factor: float) -> np.ndarray:
    """Return the poses in an image ``factor`` times larger."""
    return poses * factor + np.array([(factor - 1) * (0.5 + 0.5j), 0])
