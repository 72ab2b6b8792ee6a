"""One sample: the frames of one subject, with what is known about the camera."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from .._validation import check_numbers, check_pixels, check_range
from .color import WHITE, to_planes, white_level
from .warps import Grid, Shape, fill_nearest, translation

MAX_BLUR, MAX_OFFSET, MIN_FILL_FACTOR = 4.0, 2.0, 0.01
_CAMERA_LIMITS = {
    "blur": (0, MAX_BLUR),
    "fill_factor": (MIN_FILL_FACTOR, 1),
    "noise": (0, WHITE),
    "quantizer": (0, 10_000),
}


class _Guess(float):
    """A value that was read from the data. It stays marked so when a burst is copied."""


@dataclass(frozen=True, eq=False, repr=False)
class Burst:
    """Frames of one subject. The first is the reference, in whose pose the result is given.

    Parameters
    ----------
    frames : array-like of shape (k, h, w) or (k, h, w, 3)
        Grey or RGB, on any intensity scale. NaN marks an unknown pixel.
    shifts : array-like of shape (k, 2), optional
        The (x, y) motion in pixels, the first row zero: pixel ``m`` of a frame covers
        ``[m + x, m + x + 1]`` of the reference (Eq. 9). Estimated if not given.
    warps : array-like of shape (k, 2, 3), optional
        In place of ``shifts``: affine maps from each frame's pixels to the reference's,
        the first the identity.
    flow : array-like of shape (k, h, w, 2), optional
        A further (x, y) displacement of each pixel, added after its frame's warp.
    landmarks : array-like of shape (2, 2) or (3, 2), optional
        In the reference: the eye on the image's left, the other eye, the tip of the nose.
    box : (x, y, width, height), optional
        Roughly where the face is in the reference, for an aligner that finds the eyes.
    missing : boolean array-like of shape (k, h, w), optional
        True where a pixel is unknown.
    weights : array-like of shape (k, h, w), optional
        Trust in each pixel, from 0 to 1. Its noise variance is divided by this.
    blur : float, optional
        Standard deviation of the Gaussian optical blur, in pixels of the frames. By default the model's.
    fill_factor : float, optional
        Side of a pixel's light-sensitive square, as a share of the pixel's side. By default the model's.
    offset : (x, y), optional
        Where the frames lie on a result that covers them whole, up to 2 of their pixels, with the sign of
        a shift. Taking every fourth pixel from the first gives -0.375. By default the model's.
    noise : float, optional
        Standard deviation of the noise, in grey levels of 255. Estimated if not given.
    quantizer : float, optional
        The step with which a video codec quantised the reference. Only a network reads it.
    white : float, optional
        The value of white. By default it is read from the data.
    output : Grid, optional
        The pixels to recover. By default those of the model: its canonical face, or the whole frame.

    Examples
    --------
    >>> Burst(np.zeros((2, 16, 12), np.uint8), shifts=[[0, 0], [0.5, 0.25]])
    Burst(2 grey frame(s) of 16×12)
    """

    frames: np.ndarray
    _: KW_ONLY
    shifts: np.ndarray | None = None
    warps: np.ndarray | None = None
    flow: np.ndarray | None = None
    landmarks: np.ndarray | None = None
    box: np.ndarray | None = None
    missing: np.ndarray | None = None
    weights: np.ndarray | None = None
    blur: float | None = None
    fill_factor: float | None = None
    offset: np.ndarray | None = None
    noise: float | None = None
    quantizer: float | None = None
    white: float | None = None
    output: Grid | None = None

    def __post_init__(self) -> None:
        store = self.__dict__
        frames = store["frames"] = check_pixels(self.frames, "frames")
        lone_color_image = frames.ndim == 3 and frames.shape[2] == 3 and frames.shape[1] > 8
        if frames.ndim < 3 or frames.shape[3:] not in ((), (3,)) or lone_color_image:
            raise ValueError(
                f"frames must have shape (k, h, w) or (k, h, w, 3), got {frames.shape}. "
                "Put a single image in a list, and drop any alpha channel."
            )
        k, pixels = len(frames), frames.shape[:3]
        shapes_of: dict[str, list[tuple[int, ...]]] = {
            "shifts": [(k, 2)],
            "warps": [(k, 2, 3)],
            "flow": [(*pixels, 2)],
            "landmarks": [(2, 2), (3, 2)],
            "box": [(4,)],
            "offset": [(2,)],
            "weights": [pixels],
        }
        for name, shapes in shapes_of.items():
            if store[name] is not None:
                store[name] = check_numbers(store[name], name, *shapes)
        if self.missing is not None:
            missing = store["missing"] = np.ascontiguousarray(self.missing)
            if missing.dtype != bool or missing.shape != pixels:
                raise ValueError(
                    f"missing must be boolean with shape {pixels}, got {missing.dtype} with {missing.shape}."
                )
        if self.weights is not None:
            check_range(self.weights.min(), "The least of weights", 0, 1)
            check_range(self.weights.max(), "The greatest of weights", 0, 1)
        if self.box is not None and self.box[2:].min() <= 0:
            raise ValueError(f"box must have a positive width and height, got {self.box.tolist()}.")
        if self.offset is not None:
            check_range(abs(self.offset).max(), "The greater part of offset", 0, MAX_OFFSET)
        for name, limits in _CAMERA_LIMITS.items():
            if store[name] is not None:
                check_range(store[name], name, *limits)
        self._check_motion()
        known = self.trust() > 0
        if not known.any():
            raise ValueError(f"Every pixel of the burst is missing ({known.size} in all).")
        if self.white is None:
            values = frames if known.all() else frames[known]
            store["white"] = (float if frames.dtype == np.uint8 else _Guess)(white_level(values))
            if values.min() < -store["white"] / 2:
                raise ValueError(
                    f"The frames' intensity scale must start near 0, got {values.min():g} to "
                    f"{values.max():g}. Shift them, or state the span with Burst(white=...)."
                )
        check_range(self.white, "white", 1e-30, 1e30)

    def _check_motion(self) -> None:
        if self.shifts is not None and self.warps is not None:
            raise ValueError("Give shifts or warps, not both.")
        if self.shifts is not None and abs(self.shifts[0]).max() > 1e-6:
            raise ValueError(f"The first row of shifts must be zero, got {self.shifts[0].tolist()}.")
        if self.registered:
            check_range(abs(self.motion()[:, :, 2]).max(), "The greatest of the shifts", 0, 1e6)
        if self.warps is not None:
            if abs(self.warps[0] - np.eye(2, 3)).max() > 1e-6:
                raise ValueError(f"The first of warps must be the identity, got {self.warps[0].tolist()}.")
            stretch = np.linalg.svd(self.warps[:, :, :2], compute_uv=False)
            check_range(stretch.min(), "The least stretch of warps", 0.25, 4)
            check_range(stretch.max(), "The greatest stretch of warps", 0.25, 4)

    def __repr__(self) -> str:
        kind, (height, width) = "colour" if self.color else "grey", self.frame_shape
        return f"Burst({len(self.frames)} {kind} frame(s) of {height}×{width})"

    @property
    def color(self) -> bool:
        """Whether the frames are RGB."""
        return self.frames.ndim == 4

    @property
    def frame_shape(self) -> Shape:
        """Height and width of a frame."""
        return self.frames.shape[1], self.frames.shape[2]

    @property
    def level(self) -> float:
        """The size, in the frames' units, of one grey level of 255."""
        assert self.white is not None
        return self.white / WHITE

    @property
    def states_white(self) -> bool:
        """Whether ``white`` was given or follows from the type, and was not guessed from the values."""
        return not isinstance(self.white, _Guess)

    @property
    def registered(self) -> bool:
        """Whether the motion between the frames is known."""
        return self.shifts is not None or self.warps is not None or len(self.frames) == 1

    def motion(self) -> np.ndarray:
        """Return the ``(k, 2, 3)`` warps from each frame to the reference."""
        if not self.registered:
            raise ValueError(
                f"The motion between these {len(self.frames)} frames is unknown: "
                "give shifts or warps, or put FrameRegistration first in the pipeline."
            )
        if self.warps is not None:
            return self.warps
        return translation(np.zeros((1, 2)) if self.shifts is None else self.shifts)

    def trust(self) -> np.ndarray:
        """Return each pixel's weight, zero where it is unknown."""
        trust = np.ones(self.frames.shape[:3], np.float32)
        if self.weights is not None:
            trust[:] = self.weights
        if self.missing is not None:
            trust[self.missing] = 0
        if self.frames.dtype.kind == "f":
            trust[np.isnan(self.frames).reshape(*trust.shape, -1).any(-1)] = 0
        return trust

    def value_range(self) -> tuple[float, float]:
        """Return what the frames can hold: from black to white, or further if the reference goes further."""
        known = self.frames[0][self.trust()[0] > 0]
        return float(known.min(initial=0)), max(float(known.max(initial=0)), self.white or 0)

    def filled(self) -> np.ndarray:
        """Return the brightness, with each unknown pixel copied from the nearest known one."""
        return np.stack(list(map(fill_nearest, self.planes()[0], self.trust() > 0, strict=True)))

    def planes(self) -> np.ndarray:
        """Return ``(1 or 3, k, h, w)`` grey levels of 255, brightness first and zero where unknown."""
        pixels = np.where((self.trust() > 0)[(...,) + (None,) * self.color], self.frames, 0)
        return to_planes(pixels.astype(np.float32) / np.float32(self.level), self.color)
