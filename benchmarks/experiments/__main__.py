"""Regenerate the manual's quality figures: print each table, and write it and its pictures to a folder."""

import argparse
from pathlib import Path

from . import _everyday, _faces, _footage, _people, _reading, _text
from ._run import Run

_EXPERIMENTS = {
    experiment.__name__: experiment
    for experiment in (
        _everyday.everyday,
        _everyday.groups,
        _faces.headline,
        _footage.stills,
        _footage.clips,
        _faces.sizes,
        _faces.training_size,
        _faces.frames,
        _faces.pixel_noise,
        _faces.landmark_noise,
        _faces.non_faces,
        _faces.holes,
        _faces.limit,
        _text.text,
        _reading.unseen,
        _reading.moving,
        _reading.codes,
        _people.recognition,
        _people.fairness,
    )
}
_NEEDS = {"recognition": "london", "fairness": "london", "everyday": "fairface", "groups": "fairface"}
_NEEDS |= dict.fromkeys(["unseen", "moving", "codes"], "fonts")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.experiments", description=__doc__)
    names = ", ".join(_EXPERIMENTS)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{names}; by default all that can run")
    parser.add_argument("-o", "--output", type=Path, required=True, help="the folder to write to")
    parser.add_argument("--faces", type=int, default=100, help="test faces for the headline (100)")
    parser.add_argument("--sweep-faces", type=int, default=20, help="test faces for the other tables (20)")
    parser.add_argument("--london", type=Path, help="the folder of the London set, with its landmarks.csv")
    parser.add_argument("--fairface", type=Path, help="the folder that holds FairFace's train and val")
    parser.add_argument("--fonts", type=Path, help="a folder of fonts that the text model has not seen")
    parser.add_argument("--scans", type=Path, help="a folder of JPEG scans of book pages")
    parser.add_argument("--plates", type=Path, help="a folder of PNG number plates, 176×64 pixels each")
    options = vars(parser.parse_args())
    lacking = {name: need for name, need in _NEEDS.items() if options[need] is None}
    chosen = options.pop("names") or [name for name in _EXPERIMENTS if name not in lacking]
    for name in chosen:
        if name not in _EXPERIMENTS:
            parser.error(f"no experiment is called {name!r}; choose from {names}")
        if name in lacking:
            parser.error(f"{name} needs --{lacking[name]}")
    if min(options["faces"], options["sweep_faces"]) < 1:
        parser.error("--faces and --sweep-faces must be at least 1")
    run = Run(**options)
    run.output.mkdir(parents=True, exist_ok=True)
    for name in chosen:
        print(f".. {name}: {_EXPERIMENTS[name].__doc__}\n", flush=True)
        _EXPERIMENTS[name](run)


if __name__ == "__main__":
    main()
