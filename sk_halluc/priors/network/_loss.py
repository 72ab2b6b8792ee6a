"""What training minimises."""

from functools import cache

import numpy as np

from ...imaging.color import from_planes
from ...network.layers import Array, Layers
from ...network.training import Batch, on_device
from ._architecture import STD_SCALES, forward
from ._evidence import SCALE

_STD_WEIGHTS, _CAMERA_WEIGHTS = (0.006, 0.009, 0.03), (0.04, 0.02, 0.02)
_TAIL = (
    60.0  # variances; beyond it an error's cost grows only slowly, so that one wild pixel cannot rule a batch
)
_LEAST_STD = 0.1  # grey levels


def _to_rgb(scale: int) -> np.ndarray:
    """Return the matrix from a block of detail to its RGB values at this magnification."""
    along = np.eye(scale).repeat(SCALE // scale, 0) * scale / SCALE
    return np.kron(np.kron(along, along), from_planes(np.eye(3)))


@cache
def _constants() -> Batch:
    """They are copied to a GPU only once, because each copy waits for it."""
    arrays = {"camera": np.array(_CAMERA_WEIGHTS)}
    for scale in STD_SCALES:
        arrays |= {f"rgb{scale}": _to_rgb(scale), f"mean{scale}": np.eye(scale**2).repeat(3, 0) / 3}
    return on_device({name: array.astype(np.float32) for name, array in arrays.items()})


def loss(layers: Layers, batch: Batch, n_channels: int, n_blocks: int) -> Array:
    """Return each image's RMS error over the spline's, with small terms for the deviations and the camera.

    A deviation σ costs ``log σ + e² / 2σ²``, the Gaussian likelihood of the error ``e``, which is held fixed.
    """
    from torch.nn.functional import softplus

    outputs, counted = forward(layers, batch, n_channels, n_blocks), batch["counted"]
    error, constants = outputs.detail - batch["detail"], _constants()
    rgb = (error @ constants[f"rgb{SCALE}"]).float()
    total = ((((rgb * rgb).mean(-1) * counted).mean((1, 2)) + 1e-8).sqrt() / batch["spline_error"]).mean()
    floor = (_LEAST_STD / batch["contrast"][:, None, None, None]) ** 2
    for scale, log_std, weight in zip(STD_SCALES, outputs.log_std, _STD_WEIGHTS, strict=True):
        errors = error.detach() @ constants[f"rgb{scale}"]
        squares, log_std = (errors * errors) @ constants[f"mean{scale}"] + floor, log_std.float()
        misfit = _TAIL * softplus(squares.log() - 2 * log_std - np.log(_TAIL))
        total = total + weight * ((log_std + misfit / 2).mean(-1) * counted).mean()
    # Absolute errors give the median, which for a clean image is no blur at all.
    return total + ((outputs.camera - batch["camera"]).abs() * constants["camera"]).sum(1).mean()
