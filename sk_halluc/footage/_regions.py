"""Enhance the subjects of a shot, and make pictures of the results that are like the input."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from ..imaging.color import cast_like
from ..io.enlarged import Enlargement, find_enlargement
from ..io.images import Picture
from ._boxes import Box
from ._brightness import brighten, brightening_gain
from ._enhance import enhance
from ._masks import bounds, enlarged_alpha
from ._models import is_face_model, serves_any_scale
from ._paste import paste_back
from ._placing import default_scale
from ._result import Enhancement
from ._selection import Shot, read_shot
from ._sources import Source, SourcePicture, pixels_of
from ._straightening import straightened, straightened_image
from ._subjects import Subject
from ._true_pixels import in_file_pixels, true_box, true_picture, true_scale

_LEAST_SIDE = 4  # true pixels; enhance refuses a smaller box
_MASK_MARGIN = 8  # pixels around a mask from which it is filled


@dataclass(frozen=True)
class Region:
    """A subject, the frames that were read for it, and the result of fusing those that are not repeats."""

    subject: Subject
    shot: Shot
    result: Enhancement

    @property
    def white(self) -> int:
        """The greatest value that the input's file can hold."""
        return int(np.iinfo(self.shot.reference.picture.pixels.dtype).max)

    @property
    def gain(self) -> float:
        """What brightening multiplies the shadows by. It is 1 for a result that is not dark."""
        return brightening_gain(self.result.image, self.white)

    def picture(self, image: np.ndarray, gain: float = 1.0, box: Box | None = None) -> Picture:
        """Give an enlarged ``box``, by default the result's, the input's depth, alpha and profile."""
        source, part = self.shot.reference.picture, (box or self.result.box).pixels
        alpha = None if source.alpha is None else enlarged_alpha(source.alpha, part, self.result.scale)
        if alpha is not None and self.result.corners is not None:
            alpha = cast_like(straightened_image(alpha, self.result, self.result.corners), alpha.dtype)
        image = image if gain == 1 else brighten(image, gain, self.white)
        return Picture(cast_like(image, source.pixels.dtype), alpha, source.icc_profile)


def enhance_subjects(
    source: Source,
    span: range,
    subjects: Sequence[Subject],
    *,
    window: int | None = None,
    scale: int | None = None,
    **settings: Any,
) -> list[Region]:
    """Return a region for each subject. All get the scale that the smallest needs, so they can be pasted.

    Subjects in one frame share their shot. ``span`` and ``window`` are as in :func:`read_shot`, and ``scale``
    and the other ``settings`` as in :func:`~sk_halluc.enhance`.
    """
    shots = {
        reference: read_shot(
            source, span, reference, [s.box for s in subjects if s.reference == reference], window
        )
        for reference in {subject.reference for subject in subjects}
    }
    regions = {}
    for subject in sorted(subjects, key=lambda subject: subject.box.width):
        regions[subject] = _region(shots[subject.reference], subject, scale, **settings)
        scale = regions[subject].result.scale
    return [regions[subject] for subject in subjects]


def _region(shot: Shot, subject: Subject, scale: int | None, **settings: Any) -> Region:
    reference, box = shot.reference, subject.box
    if reference.unknown[box.pixels].all():
        raise ValueError(f"The box {tuple(box)} of {reference.path} is all transparent or masked.")
    enlargement = find_enlargement(reference.picture.pixels, box) if reference.time is None else None
    if enlargement and min(true_box(box, enlargement).shape) >= _LEAST_SIDE:
        result = _from_true_pixels(shot, subject, enlargement, scale, **settings)
    else:
        result = _enhanced(
            shot.fused, box=None if subject.by_eyes else box, eyes=subject.eyes, scale=scale, **settings
        )
    return Region(subject, shot, result if subject.corners is None else straightened(result, subject.corners))


def _from_true_pixels(
    shot: Shot,
    subject: Subject,
    enlargement: Enlargement,
    scale: int | None,
    model: Pipeline | None = None,
    blur: float | None = None,
    **settings: Any,
) -> Enhancement:
    pixels, box = shot.reference.picture.pixels, subject.box
    run = partial(
        _enhanced,
        [true_picture(frame, enlargement) for frame in shot.fused],
        box=None if subject.by_eyes else true_box(box, enlargement),
        eyes=None if subject.eyes is None else enlargement.to_true(subject.eyes),
        model=model,
        blur=blur and blur / enlargement.factor.mean(),
        **settings,
    )
    if model is None or is_face_model(model):
        scale = scale or default_scale(enlargement.to_file(np.asarray(run().eyes)))
        result = run(scale=true_scale(scale, enlargement))
    elif serves_any_scale(model):
        scale = scale or model[-1].scale_
        result = run(scale=true_scale(scale, enlargement))
    else:
        result = run()  # at the one scale that the model serves
    if subject.by_eyes:
        box = Box.given(enlargement.box_to_file(result.box), pixels.shape[:2])
    return in_file_pixels(result, enlargement, pixels, box, scale or result.scale)


def _enhanced(frames: list[SourcePicture], **settings: Any) -> Enhancement:
    missing = None
    if any(frame.missing is not None for frame in frames):
        missing = np.stack([frame.unknown for frame in frames])
    return enhance(pixels_of(frames), missing=missing, quantizer=frames[0].quantizer, **settings)


def pasted_picture(
    regions: Sequence[Region],
    gain: float = 1.0,
    mask: np.ndarray | None = None,
    model: Pipeline | None = None,
) -> Picture:
    """Return the whole reference frame enlarged, with the regions of one shot blended in.

    ``model`` fills whatever of the ``mask`` lies outside them.
    """
    reference, results = regions[0].shot.reference, [region.result for region in regions]
    frame, scale = reference.picture.pixels.copy(), results[0].scale
    if mask is not None:
        # The frame shows through outside the boxes and along their seams, so it needs filling too.
        rows, columns = bounds(mask, _MASK_MARGIN)
        box = columns.start, rows.start, columns.stop - columns.start, rows.stop - rows.start
        whole = enhance(
            [frame], box=box, eyes=results[0].eyes, scale=scale, model=model, missing=reference.missing
        )
        for result in (whole, *results):
            part, holes = frame[result.box.pixels], mask[result.box.pixels]
            blocks = result.image.reshape(len(part), scale, -1, scale, *part.shape[2:])
            part[holes] = cast_like(blocks.mean((1, 3)), frame.dtype)[holes]
    return regions[0].picture(paste_back(frame, results), gain, Box(0, 0, frame.shape[1], len(frame)))
