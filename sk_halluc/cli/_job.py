"""One job of ``sk-halluc enhance``: from the frames of one scene to the files that show its result."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from ..footage import Enhancement, detect_faces, enhance, is_face_model, paste_back
from ..footage._masks import bounds, conceal, enlarged_alpha
from ..imaging.color import cast_like
from ..io.images import Picture, output_format, write_image
from ._inputs import Frame, Shot, read_shot
from ._messages import progress, say, working
from ._options import Options
from ._outputs import Outputs

_MASK_MARGIN = 8  # pixels around a mask from which it is filled


@dataclass(frozen=True)
class Region:
    """An enhanced box, as a result and as a picture like the input, and the file that holds it."""

    result: Enhancement
    picture: Picture
    output: Path


@dataclass(frozen=True)
class Enhancer:
    """What the jobs of one run share. ``model`` is None for the built-in one."""

    options: Options
    outputs: Outputs
    model: Pipeline | None
    mask: np.ndarray | None
    n_alternatives: int

    @property
    def faces(self) -> bool:
        return self.model is None or is_face_model(self.model)

    def run(self, files: list[Path], output: Path) -> tuple[list[Frame], list[Region]]:
        """Enhance the scene in ``files`` and write it. Return the frames fused, and each box's result."""
        options = self.options
        numbered = options.face == "all" and not options.paste
        self.outputs.check(_numbered(output, 1) if numbered else output)
        shot, missing = self._concealed(read_shot(files, options, self.faces))
        reference = shot.frames[0].picture
        output_format(output, reference)
        boxes = self._boxes(shot)
        paths = [_numbered(output, n) if numbered else output for n in range(1, len(boxes) + 1)]
        for path in paths:
            self.outputs.check(path)

        results = self._enhance(shot, missing, boxes)
        self._check_holes(shot.frames[0], missing, results)
        regions = [
            Region(result, _like(reference, result.image, result.box.pixels, result.scale), path)
            for result, path in zip(results, paths, strict=True)
        ]
        pictures = {region.output: region.picture for region in regions}
        if options.paste:
            with working("Enlarging the frame"):
                pictures = {output: self._pasted(reference, missing, results)}
        for path, picture in pictures.items():
            write_image(path, picture, overwrite=self.outputs.overwrite)
            self.outputs.keep(path)
        for region in regions:
            _announce(shot, region)
        return shot.frames, regions

    def _concealed(self, shot: Shot) -> tuple[Shot, np.ndarray | None]:
        height, width = shot.frames[0].picture.pixels.shape[:2]
        if self.mask is None and all(frame.picture.alpha is None for frame in shot.frames):
            return shot, None
        if self.mask is not None and self.mask.shape != (height, width):
            raise ValueError(
                f"The mask {self.options.mask} is {self.mask.shape[1]}×{len(self.mask)}, "
                f"but {shot.frames[0].path} is {width}×{height}."
            )
        pictures, unknown = zip(*(conceal(frame.picture, self.mask) for frame in shot.frames), strict=True)
        if unknown[0].all():
            raise ValueError(f"{shot.frames[0].path} is all transparent or masked.")
        frames = [replace(frame, picture=new) for frame, new in zip(shot.frames, pictures, strict=True)]
        return replace(shot, frames=frames), np.stack(unknown)

    def _boxes(self, shot: Shot) -> list[Any]:
        options, reference = self.options, shot.frames[0]
        if options.box or options.eyes or not self.faces:
            return shot.boxes or [options.box]
        boxes = detect_faces(reference.picture.pixels) if shot.boxes is None else shot.boxes
        place = (
            str(reference.path) if reference.time is None else f"frame {reference.number} of {reference.path}"
        )
        if not boxes:
            raise ValueError(
                f"No face was found in {reference.path}. Say where it is with --box X,Y,W,H: its left, top, "
                f"width and height in pixels of {'that picture' if reference.time is None else place}."
            )
        if options.face == "all" or (options.face is None and len(boxes) == 1):
            return boxes
        if options.face is None or options.face > len(boxes):
            listed = "; ".join(f"{n} at {_numbers(box)}" for n, box in enumerate(boxes, 1))
            raise ValueError(
                f"Found {len(boxes)} face{'s' * (len(boxes) > 1)} in {place}: {listed} (X,Y,W,H). "
                "Choose with --face N, or --face all."
            )
        return [boxes[options.face - 1]]

    def _enhance(self, shot: Shot, missing: Any, boxes: list[Any]) -> list[Enhancement]:
        options, scale, results = self.options, self.options.scale, {}
        enhance_box = partial(
            enhance,
            [frame.picture.pixels for frame in shot.frames],
            eyes=options.eyes and (options.eyes[:2], options.eyes[2:]),
            model=self.model,
            missing=missing,
            noise=options.noise,
            blur=options.blur,
            quantizer=shot.quantizer,
            n_alternatives=self.n_alternatives,
        )
        # Faces pasted into one frame share the scale that the smallest needs.
        order = sorted(range(len(boxes)), key=lambda i: boxes[i] and boxes[i][2])
        for i in progress(order, "Faces", "face") if len(boxes) > 1 else order:
            with working("Enhancing"):
                results[i] = enhance_box(box=boxes[i], scale=scale)
            scale = results[i].scale if options.paste else scale
        return [results[i] for i in range(len(boxes))]

    def _check_holes(self, reference: Frame, missing: np.ndarray | None, results: list[Enhancement]) -> None:
        for box in (result.box for result in results):
            if missing is not None and missing[0][box.pixels].all():
                raise ValueError(f"The box {_numbers(box)} of {reference.path} is all transparent or masked.")
        if self.mask is None or self.options.paste:
            return
        if not any(self.mask[result.box.pixels].any() for result in results):
            raise ValueError(
                f"The mask {self.options.mask} lies outside the box {_numbers(results[0].box)}, so "
                "the result would not show it filled. Add --paste, or give a --box that holds it."
            )

    def _pasted(self, reference: Picture, missing: Any, results: list[Enhancement]) -> Picture:
        frame, scale = reference.pixels.copy(), results[0].scale
        if self.mask is not None:
            # The frame shows through outside the boxes and along their seams, so it needs filling too.
            rows, columns = bounds(self.mask, _MASK_MARGIN)
            box = columns.start, rows.start, columns.stop - columns.start, rows.stop - rows.start
            whole = enhance(
                [frame], box=box, eyes=results[0].eyes, scale=scale, model=self.model, missing=missing[0]
            )
            for result in (whole, *results):
                part, holes = frame[result.box.pixels], self.mask[result.box.pixels]
                blocks = result.image.reshape(len(part), scale, -1, scale, *part.shape[2:])
                part[holes] = cast_like(blocks.mean((1, 3)), frame.dtype)[holes]
        everything = slice(0, len(frame)), slice(0, frame.shape[1])
        return _like(reference, paste_back(frame, results), everything, scale)


def _like(source: Picture, image: np.ndarray, part: tuple[slice, slice], scale: int) -> Picture:
    """Give an enlarged ``part`` of ``source`` its depth, transparency and colour profile."""
    alpha = None if source.alpha is None else enlarged_alpha(source.alpha, part, scale)
    return Picture(cast_like(image, source.pixels.dtype), alpha, source.icc_profile)


def _numbered(path: Path, number: int) -> Path:
    return path.with_stem(f"{path.stem}-{number}")


def _numbers(box: Any) -> str:
    return ",".join(map(str, box))


def _announce(shot: Shot, region: Region) -> None:
    result, reference, frames = region.result, shot.frames[0], ""
    if shot.n_available > 1:
        where = reference.path.name if reference.time is None else f"{reference.time:.2f} s"
        frames = (
            f" of frame {reference.number} ({where}); {len(result.frames_used)} of the "
            f"{len(shot.frames)} frames read counted"
        )
    say(f"Wrote {region.output}: ×{result.scale}, box {_numbers(result.box)}{frames}.")
    if result.looks_like_face is False:
        say(
            f"Warning: the box {_numbers(result.box)} of {reference.path} does not look like a frontal face, "
            "so the detail may be wrong. Check --box, or give --eyes."
        )
