"""``sk-halluc enhance``: plan the jobs, run them, and account for them."""

import json
import os
from collections import Counter
from dataclasses import replace
from pathlib import Path

import click

from ..footage._masks import read_mask
from ..io.atomic import atomic_write
from ..report import NOTICE, illustrate, render_report
from ._facts import job_facts, plain_name, run_facts
from ._inputs import list_files, read_model
from ._job import Enhancer
from ._messages import FAILURES, explain, progress, say
from ._options import DEFAULT_WINDOW, Options
from ._outputs import Outputs

_N_ALTERNATIVES = 4


def run(
    inputs: list[Path],
    output: Path,
    options: Options,
    *,
    each: bool,
    report: Path | None,
    as_json: bool,
    overwrite: bool,
) -> int:
    """Return the exit status: 1 if any job failed."""
    files = list_files(inputs, each, options.mask)
    if inputs[0].is_dir() and not each:
        options = replace(options, window=options.window or DEFAULT_WINDOW)
    outputs = Outputs([*files, options.model, options.mask], overwrite)
    enhancer = Enhancer(
        options,
        outputs,
        read_model(options.model) if options.model else None,
        read_mask(options.mask) if options.mask else None,
        _N_ALTERNATIVES if report else 0,
    )
    if options.face and not enhancer.faces:
        raise ValueError(f"--face needs a model of faces, and {options.model} is one of text. Use --box.")
    jobs = _separate_jobs(files, output) if each else [(files, output)]
    if report:
        outputs.check(report)
        outputs.keep(report)

    figures: list[list[dict]] = []
    accounts, n_failed = [], 0
    for sources, target in progress(jobs, "Files", "file") if each else jobs:
        try:
            frames, regions = enhancer.run(sources, target)
        except FAILURES as error:
            if not each:
                raise
            n_failed += 1
            message = explain(error)
            say(f"Error: {message}" if sources[0].name in message else f"Error: {sources[0]}: {message}")
            message = _without_folders(message, [*sources, target, options.mask])
            accounts.append({"input": plain_name(sources[0].name), "error": message})
            figures.append([])
            continue
        if report or as_json:
            accounts.append(job_facts(frames, regions))
        if report:
            pictures = [frame.picture for frame in frames]
            figures.append([illustrate(region.result, pictures, region.picture) for region in regions])

    if report or as_json:
        facts = run_facts(options, accounts)
        if report:
            with atomic_write(report, overwrite=overwrite) as file:
                file.write(render_report(facts, figures).encode())
            say(f"Wrote {report}.")
        if as_json:
            click.echo(json.dumps(facts, indent=2, allow_nan=False))
    if n_failed < len(jobs):
        say(NOTICE)
    if n_failed:
        say(f"Error: {n_failed} of {len(jobs)} files failed.")
    return 1 if n_failed else 0


def _separate_jobs(files: list[Path], folder: Path) -> list[tuple[list[Path], Path]]:
    """Name a PNG in ``folder`` for each file. Files that share a stem keep their suffix in the name."""
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"With --each, the output must be a folder, and {folder} is a file.")
    folder.mkdir(parents=True, exist_ok=True)
    stems = Counter(file.stem.casefold() for file in files)
    return [
        ([file], folder / f"{file.name if stems[file.stem.casefold()] > 1 else file.stem}.png")
        for file in files
    ]


def _without_folders(message: str, paths: list[Path | None]) -> str:
    """Reports get passed on, and a folder's name may say who made them or what about."""
    for folder in sorted({str(path.parent) for path in paths if path and path.parent.name}, key=len)[::-1]:
        message = message.replace(folder + os.sep, "")
    return plain_name(message)
