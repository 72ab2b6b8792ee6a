"""Estimate a real camera's blur and noise, by which of them make the face most likely."""

from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..faces import FACE_SHAPE, canonical_points
from ..imaging import warps
from ..imaging.burst import Burst
from ..imaging.noise import estimate_noise, most_noise
from ._jpeg import jpeg_damage
from ._models import built_in_model

_BLURS, _NOISES = (0.0, 0.25, 0.4, 0.6, 0.8, 1.1), (0.4, 1.0, 2.0, 3.0, 4.5, 7.0, 10.0, 15.0)
_MOST_MAGNIFICATION = 4.6  # In a smaller face, spectacles or a hat look just like noise.
_SLIGHT = 3.5
_SIDE, _MOST_VIEWS = 4, 250
_CONVINCING = 60.0  # log-likelihood, over all the views, to be gained over a perfect camera
_LEAST_MAGNIFICATION = 1.7  # A larger face is as soft as it was meant to be.
_COMPRESSION_BLUR, _COMPRESSION_HARM = 0.4, 1.7
# The noise that stands for a video's quantiser, in one frame and in several, which share their errors.
_VIDEO_HARM, _VIDEO_POWER = (1.0, 1.8), 0.6
# Eye distances, and the least noise there: no frames of a face ever quite agree.
_UNTRACKED = (4, 16), (0.0, 1.5)


def _likeliest_camera(grey: np.ndarray, known: np.ndarray, eyes: np.ndarray) -> tuple[float, float]:
    """Return the blur and noise under which the built-in mixture best explains the face."""
    warp = warps.fit_warp(eyes, canonical_points()[:2])
    pitch = warps.magnification(warp)
    mixture = min(
        built_in_model()["prior"].mixtures_, key=lambda mixture: abs(np.log(mixture.size / _SIDE / pitch))
    )
    views, whole = (sliding_window_view(image, (_SIDE, _SIDE)) for image in (grey, known))
    middles = warps.apply(warp, warps.pixel_centres((len(views), views.shape[1])) + (_SIDE - 1) / 2)
    origins = middles[..., ::-1] - (mixture.size - 1) / 2
    usable = whole.all((2, 3)) & ((origins >= 0) & (origins <= np.subtract(FACE_SHAPE, mixture.size))).all(-1)
    count = int(usable.sum())
    if count == 0 or pitch < _LEAST_MAGNIFICATION:
        return 0.0, 0.0
    views, origins = (array[usable][:: -(-count // _MOST_VIEWS)] for array in (views, origins))

    @cache
    def likelihood(camera: tuple[int, ...]) -> float:
        return mixture.log_likelihood(views, origins, _BLURS[camera[0]], _NOISES[camera[1]])

    best, before = (0, 0), None
    while best != before:
        near = (
            range(max(i - 1, 0), min(i + 2, len(grid)))
            for i, grid in zip(best, (_BLURS, _NOISES), strict=True)
        )
        best, before = max(product(*near), key=likelihood), best  # type: ignore[assignment]
    if (likelihood(best) - likelihood((0, 0))) * min(count, 600) < _CONVINCING:
        return 0.0, 0.0
    return _BLURS[best[0]], _NOISES[best[1]] if best[1] and pitch < _MOST_MAGNIFICATION else 0.0


def with_camera(
    burst: Burst,
    surroundings: np.ndarray,
    eyes: np.ndarray | None,
    noise: float | None,
    blur: float | None,
    quantizer: float,
) -> Burst:
    """Return the burst with its noise and blur, given or estimated. Blur needs a face's ``eyes``.

    ``surroundings`` is a wider cut of the reference, which has more to say about the camera.
    """
    if noise is None or blur is None:
        frames, known = burst.planes()[0], burst.trust() > 0
        grain = min(
            estimate_noise(frames, known), most_noise(surroundings[None], np.isfinite(surroundings[None]))
        )
        jpeg = jpeg_damage(np.nan_to_num(surroundings))
        softness, misfit = (0.0, 0.0) if eyes is None else _likeliest_camera(frames[0], known[0], eyes)
        # Compression leaves flat parts clean. It looks like a little blur, which must not be undone.
        compression = misfit - grain if misfit > 1.5 * grain + 0.5 else 0.0
        if jpeg or compression > 1:
            softness = np.sqrt(max(softness**2 - _COMPRESSION_BLUR**2, 0)) * (softness > 0.7 or not jpeg)
        if noise is None:
            harm = _COMPRESSION_HARM * compression
            noise = max(jpeg, grain + (harm if len(frames) > 1 or harm > _SLIGHT else 0))
            noise = max(noise, _VIDEO_HARM[len(frames) > 1] * quantizer**_VIDEO_POWER)
            if len(frames) > 1 and eyes is not None:
                noise = max(noise, float(np.interp(np.hypot(*(eyes[1] - eyes[0])), *_UNTRACKED)))
        blur = float(softness) * (softness > _BLURS[1]) if blur is None else blur
    return replace(burst, noise=noise, blur=float(blur))
