"""The prior that is a convolutional network."""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from importlib import resources
from itertools import compress
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import joblib
import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted

from ..._base import require
from ..._records import Prediction, Sample, as_samples, check_images, check_training, grey_bytes
from ...faces import FACE_SHAPE, canonical_points
from ...imaging import warps
from ...imaging.burst import Burst
from ...imaging.color import WHITE, cast_like, white_level
from ...imaging.interpolation import resampled
from ...imaging.observation import ROUNDING_NOISE, Observation
from ...imaging.warps import Grid
from ...network import Budget, Weights, read_arrays, train
from ...network.replay import replayed
from ...network.training import Batch, import_torch
from .._aligned import aligned_grid, common_shape
from .._base import Prior
from .._subjects import has_enough_subjects, held_out
from ..patches.appearance import Appearance
from ._architecture import TrainedNetwork, initial_weights
from ._evidence import SCALE
from ._examples import Source, batches
from ._holes import prefilled
from ._inference import CLEAN_NOISE, Inference
from ._loss import loss
from ._memory import has_memorised
from ._pairs import Pairs, example_from_pair

_RATE_FROM_BUILT_IN = 0.1  # Full steps would first undo much of what the built-in network knows.
_DEFAULT_STEPS = 3000
_OF_SEVERAL_FRAMES: dict[str, Any] = dict.fromkeys(["shifts", "warps", "flow", "missing", "weights"])
_MOST_WARPED_PIXELS = 400_000  # Fitting frames that turn takes about 500 bytes for each of their pixels.
_MUCH_CLIPPED, _N_BACK_PROJECTIONS = 0.05, 4
_LEAST_BLUR = 0.1  # pixels; less makes no difference, and none is far quicker to solve


def built_in_arrays(name: str) -> Weights:
    """Return fitted arrays that come with the package."""
    return read_arrays(resources.files("sk_halluc") / "pretrained" / f"{name}.npz")


class NetworkRegressor(Prior):
    """Predict detail, colour, a deviation and the camera with a convolutional network.

    It reads the reference frame's own pixels beside a fusion of all the frames, and needs no statement
    of noise or blur. One model serves every magnification. Predicting needs only NumPy; ``fit`` needs
    PyTorch, from the ``train`` extra, and uses a GPU if there is one.

    Parameters
    ----------
    cameras : {"pairs", "simulated"}, default="pairs"
        Learn from ``X`` and ``y`` as they are, or from ``y`` alone through random simulated cameras:
        blur, noise, dim light, sharpening, JPEG and video, with bursts and holes.
    search : {"per_pixel", "global"}, default="per_pixel"
        Whether the images are aligned, so that the network also learns what lies where. If so, an input
        without landmarks is taken to cover the whole image.
    init : {"faces", "text"}, optional
        Start from that built-in model, and not from random weights.
    max_steps : int, optional
    max_minutes : float, optional
        Training ends at whichever comes first; with neither, after 3,000 steps. Only a budget of steps
        gives the same model every time.
    learning_rate : float or "auto", default="auto"
        Relative to the usual one. ``"auto"`` is 1, or 0.1 with ``init``.
    mirror : bool or "auto", default="auto"
        Also learn from each example's mirror. ``"auto"`` does so only for ``search="per_pixel"``.
    n_channels : int, default=64
    n_blocks : int, default=3
        The width of the network, and the residual blocks in each of its three parts.
    batch_pixels : int, default=7000
        About how many frame pixels of new examples are made for each step.
    n_uses : int, default=1
        Each step learns from this many batches, drawn from the recent ones, which keeps a GPU busy.
        Memory grows with ``batch_pixels * n_uses``. A checkpoint does not keep these batches.
    checkpoint : path-like, optional
        A file that is written every two minutes. If it exists, ``fit`` goes on from there.
    n_jobs : int, optional
        Processes: one trains, and the others make examples for it. The model does not depend on it.
    verbose : bool, default=False
        Whether to show progress.
    random_state : int, RandomState or None, default=0
        Seeds the first weights and the examples.

    Attributes
    ----------
    network_ : object
        Its ``weights`` are a dict of arrays.
    n_steps_ : int
        The steps that it was trained for, not counting those of ``init``.
    appearance_ : object or None
        One Gaussian over whole aligned images, for filling wide holes.
    memorised_ : bool
        Whether it counts as holding its images: it saw fewer than 20 subjects, or it rebuilds them much
        better than a few that ``fit`` sets aside for this test, at most a tenth.
    scale_ : int
        The magnification between the training ``X`` and ``y``, used by a global model.
    shape_ : (int, int) or None
        The size of the aligned images.
    """

    _parameter_constraints: ClassVar[dict] = {
        "cameras": [StrOptions({"pairs", "simulated"})],
        "search": [StrOptions({"per_pixel", "global"})],
        "init": [StrOptions({"faces", "text"}), None],
        "max_steps": [Interval(Integral, 1, None, closed="left"), None],
        "max_minutes": [Interval(Real, 0, None, closed="neither"), None],
        "learning_rate": [Interval(Real, 0, None, closed="neither"), StrOptions({"auto"})],
        "mirror": ["boolean", StrOptions({"auto"})],
        "n_channels": [Interval(Integral, 4, 512, closed="both")],
        "n_blocks": [Interval(Integral, 1, 32, closed="both")],
        "batch_pixels": [Interval(Integral, 1, None, closed="left")],
        "n_uses": [Interval(Integral, 1, None, closed="left")],
        "checkpoint": [str, os.PathLike, None],
        "n_jobs": [Integral, None],
        "verbose": ["verbose"],
        "random_state": ["random_state"],
    }
    _fitted = ("scale_", "shape_", "network_", "appearance_", "n_steps_", "memorised_")

    def __init__(
        self,
        cameras: str = "pairs",
        *,
        search: str = "per_pixel",
        init: str | None = None,
        max_steps: int | None = None,
        max_minutes: float | None = None,
        learning_rate: float | str = "auto",
        mirror: bool | str = "auto",
        n_channels: int = 64,
        n_blocks: int = 3,
        batch_pixels: int = 7000,
        n_uses: int = 1,
        checkpoint: str | os.PathLike[str] | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.cameras = cameras
        self.search = search
        self.init = init
        self.max_steps = max_steps
        self.max_minutes = max_minutes
        self.learning_rate = learning_rate
        self.mirror = mirror
        self.n_channels = n_channels
        self.n_blocks = n_blocks
        self.batch_pixels = batch_pixels
        self.n_uses = n_uses
        self.checkpoint = checkpoint
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def fit(self, X: Any, y: Any, subjects: Any = None, eyes: Any = None) -> Self:
        """Train the network.

        Parameters
        ----------
        X : array-like, list of images or Burst, or None
            None is allowed with simulated cameras, and stands for a magnification of 4.
        y : array-like or list of images
        subjects : array-like of shape (n,), optional
            Who each image shows; see ``memorised_``.
        eyes : list, optional
            With simulated cameras, ``y`` may be photographs that are not aligned. Each then has its
            ``(2, 2)`` eyes here, or None if it shows no face.
        """
        self._validate_params()
        import_torch()
        simulated, aligned = self.cameras == "simulated", self.search == "per_pixel"
        if eyes is not None and not (simulated and aligned and len(eyes) == len(y)):
            raise ValueError(
                "eyes needs cameras='simulated', search='per_pixel' and one entry for each of y."
            )
        samples, images, self.scale_ = (
            ([], check_images(y, "y"), SCALE) if X is None and simulated else check_training(X, y)
        )
        self.shape_ = None if not aligned else FACE_SHAPE if eyes is not None else common_shape(images)

        def source_of(chosen: np.ndarray) -> Source:
            own_samples, own_images = list(compress(samples, chosen)), list(compress(images, chosen))
            if simulated:
                level = max(map(white_level, images))
                return self._simulated(
                    own_images, level, None if eyes is None else list(compress(eyes, chosen))
                )
            return self._pairs(own_samples, own_images)

        enough = has_enough_subjects(images, subjects)
        aside = held_out(images, subjects) if enough else np.zeros(len(images), bool)
        source = source_of(~aside)
        seed = check_random_state(self.random_state).randint(2**31)
        start = self._first_network(seed)
        automatic_rate = 1 if self.init is None else _RATE_FROM_BUILT_IN
        weights, self.n_steps_ = train(
            start.weights,
            partial(loss, n_channels=self.n_channels, n_blocks=self.n_blocks),
            partial(self._batches, source, seed),
            Budget(self.max_steps or (None if self.max_minutes else _DEFAULT_STEPS), self.max_minutes),
            rate=automatic_rate if self.learning_rate == "auto" else float(self.learning_rate),
            checkpoint=self.checkpoint,
            task=joblib.hash(
                (self.cameras, self.init, self.scale_, len(images), images[:: 1 + len(images) // 20])
            ),
            verbose=bool(self.verbose),
        )
        self.network_ = TrainedNetwork(weights, self.n_channels, self.n_blocks)
        self.appearance_ = None
        if self.shape_ == FACE_SHAPE and self.init is not None:
            self.appearance_ = Appearance(**built_in_arrays("holes"))
        elif aligned and eyes is None:
            self.appearance_ = Appearance.fit(grey_bytes(images), distinct=1.0)
        self.memorised_ = not enough or has_memorised(start, self.network_, source, source_of(aside))
        return self

    def _batches(self, source: Source, seed: int, first_step: int) -> Iterator[Batch]:
        mirror = self.search == "per_pixel" if self.mirror == "auto" else bool(self.mirror)
        n_workers = joblib.effective_n_jobs(self.n_jobs) - 1
        new = batches(source, mirror, self.batch_pixels, seed, n_workers, first_step)
        return new if self.n_uses == 1 else replayed(new, self.n_uses, np.random.default_rng(seed))

    def _first_network(self, seed: int) -> TrainedNetwork:
        weights = initial_weights(self.n_channels, self.n_blocks, np.random.default_rng(seed))
        if self.init is not None:
            built_in = built_in_arrays(self.init)
            if _shapes(built_in) != _shapes(weights):
                raise ValueError(f"init={self.init!r} needs the default n_channels and n_blocks.")
            weights = built_in
        return TrainedNetwork(weights, self.n_channels, self.n_blocks)

    def _simulated(self, images: list[np.ndarray], white: float, eyes: Any) -> Source:
        from ._simulated import SimulatedCameras  # It needs Pillow, which predicting does not.

        gain, byte = WHITE / white, np.dtype(np.uint8)
        photos = [image if image.dtype == byte else cast_like(image * gain, byte) for image in images]
        if eyes is None and self.shape_ is not None:
            eyes = [canonical_points(self.shape_)[:2]] * len(images)
        return SimulatedCameras(photos, eyes, self.scale_)

    def _pairs(self, samples: list[Sample], images: list[np.ndarray]) -> Pairs:
        examples = []
        for sample, image in zip(samples, images, strict=True):
            grid = self._grid(sample)
            examples.append(
                example_from_pair(sample.burst, self._pose(grid), image / sample.burst.level, grid)
            )
        return Pairs(examples)

    @property
    def holds_images(self) -> bool:
        """Whether it learned from few subjects, or learned its pictures by heart."""
        return self.memorised_

    def _check_fitted_state(self) -> None:
        super()._check_fitted_state()
        network = self.network_
        require(self, self.appearance_ is None or self.appearance_.mean.shape == self.shape_)
        # The first check keeps a small file from asking for a huge network.
        require(
            self,
            sum(w.size for w in network.weights.values()) > 100 * network.n_blocks * network.n_channels**2,
        )
        expected = initial_weights(network.n_channels, network.n_blocks, np.random.default_rng(0))
        require(self, _shapes(network.weights) == _shapes(expected))

    def _grid(self, sample: Sample) -> Grid:
        return aligned_grid(sample, self.shape_, self.scale_)

    def _pose(self, grid: Grid) -> np.ndarray | None:
        """Return where the eyes of the aligned images, and a point below them, lie in the reference."""
        if self.shape_ is None:
            return None
        left, right = canonical_points(self.shape_)[:2]
        below = (left + right) / 2 + (0, right[0] - left[0])
        return warps.apply(warps.invert(grid.warp), np.array([left, right, below])) @ (1, 1j)

    def transform(self, X: Any) -> list[Sample]:
        """Attach the prediction to each sample, and to its burst the camera that the network found."""
        return self._predicted(X, None)

    def draw(self, X: Any, random_state: Any = None) -> list[Sample]:
        """Like ``transform``, but attach a random alternative in place of each mean."""
        return self._predicted(X, np.random.default_rng(check_random_state(random_state).randint(2**31)))

    def _predicted(self, X: Any, rng: np.random.Generator | None) -> list[Sample]:
        check_is_fitted(self)
        results, previous = [], None
        for sample in as_samples(X):
            if sample is not previous:
                inference, previous = Inference(self.network_, rng), sample
            burst, own = sample.burst, self._grid(sample)
            grid = burst.output or own
            filled = self.appearance_ and prefilled(burst, own, self.appearance_, rng)
            planes, camera = inference.estimate(filled[0] if filled else burst, self._pose(own), grid)
            if filled:
                hole_std = resampled(filled[1][None], grid.warp, grid.shape)[0]
                planes[3] = np.hypot(planes[3], hole_std)
            sample = replace(sample, burst=_with_camera(burst, *camera), grid=grid)
            planes[0] = _within_range(planes[0], sample.burst, grid, clean=camera[1] < CLEAN_NOISE)
            results.append(sample.with_prediction(Prediction(planes[0], planes[3], chroma=planes[1:3])))
        return results


def _within_range(brightness: np.ndarray, burst: Burst, grid: Grid, clean: bool) -> np.ndarray:
    """Cut off ringing past black or white. Done after the MAP step, that would spoil the fit.

    Where much is cut, as in ink on white paper, it alternates with back-projecting a clean frame's residual
    (Irani and Peleg, 1991), so that the MAP step has little left to add.
    """
    black, white = (limit / burst.level for limit in burst.value_range())
    image = brightness.clip(black, white)
    if clean and np.mean(image != brightness) > _MUCH_CLIPPED:
        observation = Observation(burst, grid)
        spread, precision = observation.camera.backproject, observation.precision
        coverage = spread(precision) + 1e-9
        for _ in range(_N_BACK_PROJECTIONS):
            image = (image + spread(precision * observation.residual(image)) / coverage).clip(black, white)
    return image


def _with_camera(burst: Burst, blur: float, noise: float, other_noise: float) -> Burst:
    """Tell the MAP step how far each frame can be trusted, so that it does not fit their compression."""
    if burst.fill_factor not in (None, 1) and burst.noise is not None:
        return burst  # The network cannot be told of a fill factor, and takes its aliasing for noise.
    weights = burst.trust()
    weights[1:] *= min(1, (noise / other_noise) ** 2)
    # The network has already weighed the noise, so fitting a noisy frame again would count it twice.
    weights /= 1 + (noise / CLEAN_NOISE) ** 4
    affordable = burst.warps is None or weights.size <= _MOST_WARPED_PIXELS
    exact = other_noise < CLEAN_NOISE and burst.flow is None and affordable and weights[1:].any()
    if not exact and weights[0].any():
        # The network has taken what the other frames hold. Fitting them again would add only their errors.
        burst, weights = replace(burst, frames=burst.frames[:1], **_OF_SEVERAL_FRAMES), weights[:1]
    blur, noise = float(blur) * (blur > _LEAST_BLUR), float(np.sqrt(max(noise**2 - ROUNDING_NOISE**2, 0)))
    return replace(burst, weights=weights, blur=float(blur), fill_factor=None, noise=noise)


def _shapes(weights: Weights) -> dict[str, tuple[int, ...]]:
    return {name: value.shape for name, value in weights.items()}
