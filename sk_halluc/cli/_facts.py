"""The facts of a run, as plain data for ``--json`` and the report. Files appear by name, without folders."""

import hashlib
from dataclasses import asdict
from importlib import resources
from pathlib import Path
from typing import Any

from .. import __version__
from ..footage import Region
from ..pretrained import FACE_MODEL_FILE, TEXT_MODEL_FILE
from ..report import NOTICE, plain_name, region_facts
from ._options import Options

_REPEATABLE = ("box", "eyes", "corners", "face")


def _file(path: Path) -> dict[str, str]:
    with open(path, "rb") as file:
        return {"name": plain_name(path.name), "sha256": hashlib.file_digest(file, "sha256").hexdigest()}


def job_facts(results: list[tuple[Region, Path]]) -> dict[str, Any]:
    """Describe one job, from its regions and the files that hold them."""
    reference = results[0][0].shot.reference
    paths = dict.fromkeys(frame.path for region, _ in results for frame in region.shot.frames)
    outputs = {path: _file(path) for path in {path for _, path in results}}
    return {
        "input": plain_name(reference.path.name),
        "error": None,
        "files": list(map(_file, paths)),
        "reference": reference.number,
        "results": [{"output": outputs[path], **region_facts(region)} for region, path in results],
    }


def run_facts(options: Options, jobs: list[dict[str, Any]]) -> dict[str, Any]:
    """Describe a whole run. ``settings`` holds the options that were set."""
    with resources.as_file(TEXT_MODEL_FILE if options.text else FACE_MODEL_FILE) as built_in:
        model = _file(options.model or built_in)
    settings = {}
    for name, value in asdict(options).items():
        if name in _REPEATABLE and len(value) < 2:
            value = value[0] if value else None
        if value is not None and value is not False:
            settings[name] = plain_name(value.name) if isinstance(value, Path) else value
    return {
        "version": __version__,
        "notice": NOTICE,
        "model": {**model, "built_in": options.model is None},
        "mask": options.mask and _file(options.mask),
        "settings": settings,
        "jobs": jobs,
    }
