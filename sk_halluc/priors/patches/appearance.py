"""One Gaussian over whole aligned images. It sees what no patch does: across a hole, or a whole tiny face."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from ..._base import Learned, require
from ...imaging.observation import Observation
from ...imaging.solver import smoothness, solve
from .._subjects import MOST_SHARE, outlines, subject_labels
from .basis import quantised
from .conditioning import Posterior
from .uncertainty import Estimate, mixed

_MOST_COSINES = (56, 42)  # kept of each factor, down and across
_MOST_IMAGES, _MOST_FACTORS = 2000, 256  # These bound the time of a fit and the size of a file.
_IMAGES_EACH = 5  # Far fewer factors than images, so that none of the images can be rebuilt from them.
_MISFIT = 300.0  # variance, in each pixel, of what the factors cannot hold, inflated for its correlation
_REACH, _FAR = 3.0, 0.03  # Pixels count by exp(-distance to the hole / reach) + far.
_HOLE_SHARE = 0.6  # of the result in a hole; the patches give the rest
_N_IMAGE_DRAWS = 8  # that estimate the variance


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
        return mixed(estimate, Estimate(self.image, self.variance, np.zeros_like(self.image)), self.share)


def _share_outside_holes(observation: Observation) -> float:
    """Return the guess's share outside holes, which grows as the frames have fewer pixels."""
    pixels = np.prod(observation.camera.shape) / observation.camera.magnification**2 * observation.n_frames
    return float(np.interp(pixels, (48, 192, 400), (0.55, 0.2, 0)))


def is_wanted(observation: Observation) -> bool:
    """Return whether a guess would count anywhere."""
    return bool(_share_outside_holes(observation) or observation.holes.any())


def _hiding_weights(gram: np.ndarray, rank: int, labels: np.ndarray) -> np.ndarray:
    """Weigh unusual subjects down, or each would get a principal component that is its own portrait.

    A subject's leverage is the share of it that the leading components hold because of its own images.
    """
    weights = np.ones(len(gram), np.float32)
    for _ in range(10):
        leading = np.linalg.eigh(gram * np.outer(weights, weights))[1][:, -rank:]
        leverage = np.bincount(labels, (leading**2).sum(1))[labels]
        if leverage.max() <= MOST_SHARE:
            break
        weights[leverage > 0.9 * MOST_SHARE] *= 0.8
    return weights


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
    def fit(cls, images: list[np.ndarray], distinct: float | None = None) -> Appearance | None:
        """Return the principal components of aligned images, or None if they are too few.

        Give ``distinct``, the share of them that are not repeats of a subject, if they must stay hidden.
        """
        rank = min(round((distinct or 1) * len(images)) // _IMAGES_EACH, _MOST_FACTORS)
        images = images[:: -(-len(images) // _MOST_IMAGES)]
        rank = min(rank, len(images) // _IMAGES_EACH)
        if rank < 4:
            return None
        mean = np.stack(images).mean(0).astype(np.float32)
        spectra = np.stack(
            [fft.dctn(i - mean, norm="ortho")[: _MOST_COSINES[0], : _MOST_COSINES[1]] for i in images]
        )
        spectra[:, 0, 0] = 0
        flat = spectra.reshape(len(images), -1) / np.float32(len(images) ** 0.5)
        if distinct:
            flat *= _hiding_weights(flat @ flat.T, rank, subject_labels(images))[:, None]
        codes, scales = quantised(np.linalg.eigh(flat @ flat.T)[1][:, -rank:].T @ flat)
        return cls(mean, codes.reshape(rank, *spectra.shape[1:]), scales)

    @property
    def n_images(self) -> int:
        """At least how many images it was fitted to."""
        return len(self.codes) * _IMAGES_EACH

    @property
    def likeness(self) -> float:
        """The share of the images' outlines that lies in their mean: how alike any two of them are."""
        common = (outlines(fft.dctn(self.mean, norm="ortho")) ** 2).sum()
        return float(
            common / (common + (outlines(self.codes * self.scales[:, None, None]) ** 2).sum() + 1e-9)
        )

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
        magnification, share = camera.magnification, _share_outside_holes(observation)
        misfit = _MISFIT * observation.n_frames / magnification**2
        if not share:
            nearness = (
                np.exp(-ndimage.distance_transform_edt(~holes) / _REACH / np.sqrt(magnification)) + _FAR
            )
            misfit /= camera.project(nearness.astype(np.float32))[rows]
        precision = 1 / (misfit + 2 * magnification + 1 / observation.precision[rows])
        responses = np.stack([camera.project(factor)[rows] for factor in self._factors])
        posterior = Posterior(responses[None], precision.astype(np.float32)[None])
        # Scale the model down to the input's contrast, so that no face is painted on a flat input.
        seen = ~holes if not holes.all() else holes
        gain = np.float32(min(1, 2 * smooth[seen].std() / (self.mean[seen].std() + 1e-3)) + 1e-6)
        brightness = smooth[seen].mean()
        z, level, _ = posterior.infer(
            ((observation.planes[0] - brightness) / gain - camera.project(self.mean))[rows][None]
        )
        departures = posterior.deviations(_N_IMAGE_DRAWS, rng or np.random.default_rng(0))[0][0]
        departures = gain * np.tensordot(departures, self._factors, 1)
        likeliest = self.mean + np.tensordot(z[0], self._factors, 1)
        likeliest = likeliest + level[0]
        centre = brightness + gain * likeliest
        image = solve(
            observation,
            10 * smoothness(camera.shape),
            centre=centre + (departures[0] / _HOLE_SHARE if rng else 0),
            tol=1,
        )
        inside = hole_share(observation)
        return Guess(image, (departures**2).mean(0), share + (_HOLE_SHARE - share) * inside, inside)


def hole_share(observation: Observation) -> np.ndarray:
    """Return 1 in the holes and 0 elsewhere, with an edge as soft as a frame's pixel is wide."""
    width = 2 * round(observation.camera.magnification / 2) + 1
    return ndimage.uniform_filter(observation.holes.astype(np.float32), width).clip(0, 1)
