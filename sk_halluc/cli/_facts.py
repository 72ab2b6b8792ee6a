"""The facts of a run, as plain data for ``--json`` and the report. Files appear by name, without folders."""

import hashlib
import os
from dataclasses import asdict
from importlib import resources
from pathlib import Path
from typing import Any

from .. import __version__
from ..pretrained import FACE_MODEL_FILE
from ..report import NOTICE, describe
from ._inputs import Frame
from ._job import Region
from ._options import Options


def plain_name(name: str) -> str:
    """Replace the bytes of a file's name that are not valid text."""
    return os.fsencode(name).decode(errors="replace")


def _file(path: Path) -> dict[str, str]:
    with open(path, "rb") as file:
        return {"name": plain_name(path.name), "sha256": hashlib.file_digest(file, "sha256").hexdigest()}


def job_facts(frames: list[Frame], regions: list[Region]) -> dict[str, Any]:
    """Describe one job. Its first frame is the reference."""
    origins = [
        {"number": f.number, "file": plain_name(f.path.name), "time": f.time and round(f.time, 3)}
        for f in frames
    ]
    return {
        "input": origins[0]["file"],
        "error": None,
        "files": [_file(path) for path in dict.fromkeys(frame.path for frame in frames)],
        "reference": frames[0].number,
        "results": [
            {"output": _file(region.output), **describe(region.result, origins)} for region in regions
        ],
    }


def run_facts(options: Options, jobs: list[dict[str, Any]]) -> dict[str, Any]:
    """Describe a whole run. ``settings`` holds the options that were set."""
    with resources.as_file(FACE_MODEL_FILE) as built_in:
        model = _file(options.model or built_in)
    settings = {
        name: plain_name(value.name) if isinstance(value, Path) else value
        for name, value in asdict(options).items()
        if value is not None and value is not False
    }
    return {
        "version": __version__,
        "notice": NOTICE,
        "model": {**model, "built_in": options.model is None},
        "mask": options.mask and _file(options.mask),
        "settings": settings,
        "jobs": jobs,
    }
