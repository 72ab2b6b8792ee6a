"""``sk-halluc enhance``: plan the jobs, run them, and account for them."""

import json
import os
import unicodedata
from collections import Counter
from itertools import count
from pathlib import Path

import click

from ..footage import MismatchedFrames, read_mask
from ..io.atomic import atomic_write, check_writable
from ..pretrained import load_text_model
from ..report import NOTICE, plain_name, region_figures, render_report
from ._choices import SEE_THE_PAGE
from ._facts import job_facts, run_facts
from ._inputs import list_files, read_model
from ._job import Enhancer, Job
from ._messages import FAILURES, explain, progress, say
from ._options import Options
from ._outputs import Outputs, free_name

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
    outputs = Outputs([*files, options.model, options.mask], overwrite)
    enhancer = Enhancer(
        options,
        outputs,
        read_model(options.model) if options.model else load_text_model() if options.text else None,
        read_mask(options.mask) if options.mask else None,
        _N_ALTERNATIVES if report else 0,
    )
    if options.face and not enhancer.faces:
        raise ValueError(f"--face needs a model of faces, and {options.model} is one of text. Use --box.")
    if options.corners and enhancer.faces:
        raise ValueError("--corners is for signs and plates. Add --text, or give a --model of text.")
    jobs = _separate_jobs(files, output) if each else [Job(inputs, files, output)]
    if report:
        outputs.check(report)
        outputs.keep(report)

    figures: list[list[dict]] = []
    accounts, n_failed = [], 0
    for job in progress(jobs, "Files", "file") if each else jobs:
        try:
            results = enhancer.run(job)
        except MismatchedFrames as error:
            raise ValueError(f"{error} For separate photos, add --each.") from None
        except FAILURES as error:
            if not each:
                raise
            n_failed += 1
            message, source = explain(error), job.files[0]
            say(f"Error: {message}" if source.name in message else f"Error: {source}: {message}")
            message = _without_folders(message, [source, job.output, options.mask])
            accounts.append({"input": plain_name(source.name), "error": message})
            figures.append([])
            continue
        if report or as_json:
            accounts.append(job_facts(results))
        if report:
            figures.append([region_figures(region) for region, _ in results])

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


def _separate_jobs(files: list[Path], folder: Path) -> list[Job]:
    """Name a PNG in ``folder`` for each file.

    Files that differ only in their suffix keep it in the name. Those of one name are numbered from ``_2``.
    """
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"With --each, the output must be a folder, and {folder} is a file.")
    folder.mkdir(parents=True, exist_ok=True)
    check_writable(free_name(folder / "result.png"))
    n_suffixes = Counter(stem for stem, _ in {(_folded(file.stem), file.suffix) for file in files})
    wanted = [file.name if n_suffixes[_folded(file.stem)] > 1 else file.stem for file in files]
    reserved, taken, jobs = set(map(_folded, wanted)), set(), []
    for file, stem in zip(files, wanted, strict=True):
        if _folded(stem) in taken:
            stem = next(f"{stem}_{n}" for n in count(2) if _folded(f"{stem}_{n}") not in reserved)
        reserved.add(_folded(stem))
        taken.add(_folded(stem))
        jobs.append(Job([file], [file], folder / f"{stem}.png"))
    return jobs


def _folded(name: str) -> str:
    """Return what is left of a name on a disk that ignores case and how accents are composed."""
    return unicodedata.normalize("NFC", name).casefold()


def _without_folders(message: str, paths: list[Path | None]) -> str:
    """Reports get passed on, and a folder's name may say who made them or what about."""
    message = message.partition(SEE_THE_PAGE)[0]  # The command after it has its folders quoted.
    for folder in sorted({str(path.parent) for path in paths if path and path.parent.name}, key=len)[::-1]:
        message = message.replace(folder + os.sep, "")
    return plain_name(message)
