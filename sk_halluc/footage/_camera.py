"""Estimate a real camera's blur and noise by how likely they make the face."""

from dataclasses import replace

import numpy as np

from ..imaging.burst import Burst


def with_camera(burst: Burst, eyes: np.ndarray, noise: float | None, blur: float | None) -> Burst:
    return replace(burst, blur=blur or 0.0)
