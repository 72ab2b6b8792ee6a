"""One Gaussian over whole aligned images. It sees what no patch does: across a hole, or a whole tiny face."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from .._base import Learned, require
from ..imaging.observation import Observation
from ..imaging.solver import smoothness, solve
from ._conditioning import Posterior
from ._mixture import quantised
from ._uncertainty import Estimate, mixed

_MOST_COSINES = (56, 42)
_MOST_IMAGES, _MOST_FACTORS = 2000, 256
_IMAGES_EACH = 5  # Far fewer factors than images, so that none of the images can be rebuilt from them.
_MISFIT = 300.0  # variance, in each pixel, of what the factors cannot hold, inflated for its correlation
_REACH, _FAR = 3.0, 0.03  # Pixels count by exp(-distance to the hole / reach) + far.
_SHARE = 0.6
_N_DRAWS = 8


class Guess(NamedTuple):
    """An ``image`` with its ``variance``, its ``share`` of the result, and where the ``holes`` are."""

    image: np.ndarray
    variance: np.ndarray
    share: np.ndarray
    holes: np.ndarray

    def filled(self, image: np.ndarray) -> np.ndarray:
        """Return ``image`` with this guess in its holes."""
        return image + self.holes * (self.image - image)

    def averaged(self, estimate: Estimate) -> Estimate:
        """Average with the patches' estimate, whose errors are different ones."""
        return mixed(estimate, (self.image, self.variance, np.zeros_like(self.image)), self.share)


def _share_outside_holes(observation: Observation) -> float:
    """Return more, the fewer pixels the frames have."""
    pixels = np.prod(observation.camera.shape) / observation.camera.magnification**2 * observation.n_frames
    return float(np.interp(pixels, (48, 192, 400), (0.55, 0.2, 0)))


def is_wanted(observation: Observation) -> bool:
    """Return whether a guess would count anywhere."""
    return bool(_share_outside_holes(observation) or observation.holes.any())


@dataclass(frozen=True, eq=False)
class Appearance(Learned):
    """``codes * scales`` holds the lowest cosines of the covariance's factors; ``mean`` is an image."""

    mean: np.ndarray
    codes: np.ndarray
    scales: np.ndarray

    def __post_init__(self) -> None:
        require(
            self, self.mean.ndim == 2 and self.codes.ndim == 3 and self.scales.shape == self.codes.shape[:1]
        )
        require(self, 0 < len(self.codes) <= _MOST_FACTORS)

    @classmethod
    def fit(cls, images: list[np.ndarray]) -> "Appearance | None":
        """Return the principal components of aligned images, or None if they are too few."""
        images = images[:: -(-len(images) // _MOST_IMAGES)]
        rank = min(len(images) // _IMAGES_EACH, _MOST_FACTORS)
        if rank < 4:
            return None
        mean = np.stack(images).mean(0).astype(np.float32)
        spectra = np.stack(
            [fft.dctn(i - mean, norm="ortho")[: _MOST_COSINES[0], : _MOST_COSINES[1]] for i in images]
        )
        spectra[:, 0, 0] = 0
        flat = spectra.reshape(len(images), -1) / np.float32(len(images) ** 0.5)
        codes, scales = quantised(np.linalg.eigh(flat @ flat.T)[1][:, -rank:].T @ flat)
        return cls(mean, codes.reshape(rank, *spectra.shape[1:]), scales)

    @cached_property
    def _factors(self) -> np.ndarray:
        return fft.idctn(
            self.codes * self.scales[:, None, None], s=self.mean.shape, axes=(1, 2), norm="ortho"
        )

    def guess(
        self, observation: Observation, smooth: np.ndarray, rng: np.random.Generator | None = None
    ) -> Guess | None:
        """Return the posterior mean, or with ``rng`` a draw; or None if patches do better everywhere."""
        if not is_wanted(observation):
            return None
        camera, holes, rows = observation.camera, observation.holes, observation.precision > 0
        pitch, share = camera.magnification, _share_outside_holes(observation)
        misfit = _MISFIT * observation.n_frames / pitch**2
        if not share:
            nearness = np.exp(-ndimage.distance_transform_edt(~holes) / _REACH / np.sqrt(pitch)) + _FAR
            misfit /= camera.project(nearness.astype(np.float32))[rows]
        precision = 1 / (misfit + 2 * pitch + 1 / observation.precision[rows])
        responses = np.stack([camera.project(factor)[rows] for factor in self._factors])
        posterior = Posterior(responses[None], precision.astype(np.float32)[None])
        # A faint image is a faint face, and a flat one is none.
        seen = ~holes if not holes.all() else holes
        gain = np.float32(min(1, 2 * smooth[seen].std() / (self.mean[seen].std() + 1e-3)) + 1e-6)
        brightness = smooth[seen].mean()
        z, level, _ = posterior.infer(
            ((observation.planes[0] - brightness) / gain - camera.project(self.mean))[rows][None]
        )
        departures = posterior.deviations(_N_DRAWS, rng or np.random.default_rng(0))[0][0]
        departures = gain * np.tensordot(departures, self._factors, 1)
        centre = brightness + gain * (self.mean + np.tensordot(z[0], self._factors, 1) + level[0])
        image = solve(
            observation,
            10 * smoothness(camera.shape),
            centre=centre + (departures[0] / _SHARE if rng else 0),
            tol=1,
        )
        inside = hole_share(observation)
        return Guess(image, (departures**2).mean(0), share + (_SHARE - share) * inside, inside)


def hole_share(observation: Observation) -> np.ndarray:
    """Return 1 in the holes and 0 elsewhere, with an edge as soft as a frame's pixel is wide."""
    width = 2 * round(observation.camera.magnification / 2) + 1
    return ndimage.uniform_filter(observation.holes.astype(np.float32), width).clip(0, 1)
