"""Carry what a prior predicts on its own grid, such as the canonical face, to another grid."""

import numpy as np

from .._records import Prediction
from ..imaging import warps
from ..imaging.interpolation import resampled
from ..imaging.observation import Observation
from ..imaging.solver import rough_reconstruction, smooth_std

_FEATHER = 0.05  # of the height of the prior's grid
# Magnifications, and the share of the detail kept there: a grid as coarse as the frame has none to add.
_GAIN = (1.1, 1.6), (0.0, 1.0)


def carried(prediction: Prediction, source: Observation, target: Observation) -> Prediction:
    """Add the prediction's detail to the smooth reconstruction on the target's grid, fading it at its edge.

    The two observations are of one burst.
    """
    shape = source.camera.shape
    onto = warps.compose(target.camera.warps[0], warps.invert(source.camera.warps[0]))
    down, across = (np.minimum(np.arange(n), np.arange(n)[::-1]) / (_FEATHER * shape[0]) for n in shape)
    share = np.outer(down.clip(0, 1), across.clip(0, 1))
    share *= np.maximum(np.interp(source.camera.magnification, *_GAIN), source.holes)
    smooth = rough_reconstruction(target)
    std = smooth_std(smooth, target)
    if not share.any():
        return Prediction(smooth, std)
    own_std = smooth_std(prediction.image, source) if prediction.std is None else prediction.std
    planes = np.stack([np.ones(shape), prediction.image - rough_reconstruction(source), own_std]) * share
    share, detail, own_std = resampled(planes.astype(np.float32), onto, target.camera.shape)
    return Prediction(smooth + detail, own_std.clip(0) + (1 - share).clip(0, 1) * std)
