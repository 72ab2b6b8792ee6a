"""One job of ``sk-halluc enhance``: from the frames of one scene to the files that show its result."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.pipeline import Pipeline

from ..footage import (
    MAX_FRAMES,
    VIDEO_FORMATS,
    ClipFile,
    Region,
    Source,
    SourcePicture,
    Subject,
    enhance_subjects,
    enhanced_frames,
    is_face_model,
    pasted_picture,
    read_frame,
    write_video,
)
from ..io.images import SUFFIXES, Picture, output_format, write_image
from ._choices import choose_subjects
from ._inputs import open_frames
from ._messages import comma_separated, progress, say, working
from ._options import Options
from ._outputs import Outputs
from ._shell import command_line


@dataclass(frozen=True)
class Job:
    """The ``files`` of one scene, the ``inputs`` by which the user named them, and where the result goes."""

    inputs: list[Path]
    files: list[Path]
    output: Path

    @property
    def video(self) -> bool:
        return self.output.suffix.lower() in VIDEO_FORMATS


@dataclass(frozen=True)
class Enhancer:
    """What the jobs of one run share. ``model`` is None for the built-in one of faces."""

    options: Options
    outputs: Outputs
    model: Pipeline | None
    mask: np.ndarray | None
    n_alternatives: int

    @property
    def faces(self) -> bool:
        return self.model is None or is_face_model(self.model)

    def run(self, job: Job) -> list[tuple[Region, Path]]:
        """Enhance a scene and write it. Return each region with the file that holds it."""
        options = self.options
        if options.corners and job.video:
            raise ValueError(
                f"Cannot write {job.output}: --corners straightens one picture. Use .png, or --box."
            )
        self.outputs.check(self._path(job, next((n for n in options.face if n != "all"), 1)))
        source, span = open_frames(job.files, options, self.mask)
        window = self._window(job, source, span)
        first = read_frame(source, span.start if options.reference is None else options.reference)
        _check_format(job, source, first)
        find = command_line("find", job.inputs, options)
        subjects = choose_subjects(source, span, first, options, faces=self.faces, video=job.video, find=find)
        groups: dict[Path, list[Subject]] = {}
        for subject in subjects:
            groups.setdefault(self._path(job, subject.number), []).append(subject)
        for path in groups:
            self.outputs.check(path)

        results = {
            path: self._enhance(source, span, window, group)
            for path, group in progress(groups.items(), "Enhancing", "file")
        }
        self._check_mask([region for regions in results.values() for region in regions])
        for path, regions in results.items():
            if isinstance(source, ClipFile) and job.video:
                self._write_video(path, source, span, regions)
            else:
                self._write_picture(path, source, regions)
            self.outputs.keep(path)
        return [(region, path) for path, regions in results.items() for region in regions]

    def _path(self, job: Job, number: object) -> Path:
        options = self.options
        several = "all" in options.face or any(
            len(given) > 1 for given in (options.face, options.box, options.eyes, options.corners)
        )
        return (
            job.output.with_stem(f"{job.output.stem}-{number}")
            if several and not options.paste
            else job.output
        )

    def _window(self, job: Job, source: Source, span: range) -> int | None:
        reference, window = self.options.reference, self.options.window
        if reference is not None and reference not in span:
            raise ValueError(f"--reference {reference} is not among the frames {span[0]} to {span[-1]}.")
        if window is None and not (isinstance(source, ClipFile) or job.inputs[0].is_dir()):
            window = len(span)
        if window and window > MAX_FRAMES:
            raise ValueError(
                f"{window:,} frames are past the limit of {MAX_FRAMES}. Fuse fewer with --window."
            )
        return window

    def _enhance(
        self, source: Source, span: range, window: int | None, subjects: list[Subject]
    ) -> list[Region]:
        options = self.options
        with working("Enhancing"):
            return enhance_subjects(
                source,
                span,
                subjects,
                window=window,
                scale=options.scale,
                model=self.model,
                noise=options.noise,
                blur=options.blur,
                n_alternatives=self.n_alternatives,
            )

    def _check_mask(self, regions: list[Region]) -> None:
        if self.mask is None or self.options.paste:
            return
        boxes = [region.result.box for region in regions]
        if not any(self.mask[box.pixels].any() for box in boxes):
            raise ValueError(
                f"The mask {self.options.mask} lies outside the box {comma_separated(boxes[0])}, "
                "so the result would not show it filled. Add --paste, or give a --box that holds it."
            )

    def _gain(self, regions: list[Region]) -> float:
        return min(region.gain for region in regions) if self.options.brighten else 1.0

    def _write_picture(self, path: Path, source: Source, regions: list[Region]) -> None:
        if self.options.paste:
            with working("Enlarging the frame"):
                picture = pasted_picture(regions, self._gain(regions), self.mask, self.model)
        else:
            picture = regions[0].picture(regions[0].result.image, self._gain(regions))
        write_image(path, picture, overwrite=self.outputs.overwrite)
        for region in regions:
            result, reference, frames = region.result, region.shot.reference, ""
            if source.n_frames > 1:
                where = reference.path.name if reference.time is None else f"{reference.time:.2f} s"
                frames = (
                    f" of frame {reference.number} ({where}); {len(result.frames_used)} of the "
                    f"{len(region.shot.frames)} frames read counted"
                )
            say(f"Wrote {path}: ×{result.scale}, box {comma_separated(result.box)}{frames}.")
            _warn_if_no_face(region)

    def _write_video(self, path: Path, source: ClipFile, span: range, regions: list[Region]) -> None:
        options = self.options
        frames = enhanced_frames(
            source,
            span,
            regions,
            model=self.model,
            window=options.window,
            paste=options.paste,
            gain=self._gain(regions),
            noise=options.noise,
            blur=options.blur,
        )
        counted = progress(frames, "Writing", "frame", len(span))
        count = write_video(path, counted, source.clip.rate, overwrite=self.outputs.overwrite)
        say(f"Wrote {path}: ×{regions[0].result.scale}, {count} frames, from {span[0]} to {span[-1]}.")
        for region in regions:
            _warn_if_no_face(region)


def _check_format(job: Job, source: Source, first: SourcePicture) -> None:
    """Refuse an output that cannot hold the result, before any search."""
    if not isinstance(source, ClipFile):
        if job.video:
            raise ValueError(f"Cannot write {job.output}: only a video has the timing for one. Use .png.")
        output_format(job.output, first.picture)
    elif not job.video and job.output.suffix.lower() not in SUFFIXES:
        raise ValueError(
            f"Cannot write {job.output}: the name must end in .png, .tif, .jpg or .webp, "
            "or for a video in .mp4, .mov or .mkv."
        )
    elif not job.video:
        # The first frame may be grey where later ones are not.
        output_format(job.output, Picture(np.zeros((1, 1, 3), first.picture.pixels.dtype)))


def _warn_if_no_face(region: Region) -> None:
    if region.result.looks_like_face is False:
        say(
            f"Warning: the box {comma_separated(region.result.box)} of {region.shot.reference.path} does not "
            "look like a face, so the detail may be wrong. Check --box, or give --eyes; "
            "for anything but a face, add --text."
        )
