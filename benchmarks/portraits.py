"""Train on the real portraits, enhance unseen ones at ×4, print the errors and write a comparison picture."""

import argparse
from pathlib import Path

from sk_halluc import cubic_spline, degrade, make_hallucinator
from sk_halluc.metrics import psnr, rms_error, ssim

from .experiments._portraits import portraits
from .experiments._run import Run

_N_FACES = 8


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.portraits", description=__doc__)
    parser.add_argument("output", type=Path, help="the folder to write portraits.png to")
    run = Run(parser.parse_args().output, _N_FACES, _N_FACES)
    run.output.mkdir(parents=True, exist_ok=True)

    train, truth = portraits("train").images, portraits("test", run.faces).images
    model, low = make_hallucinator().fit(degrade(train, 4), train), degrade(truth, 4)
    images = {"Spline": cubic_spline(low, 4), "Neighbours": model.predict(low)}

    metrics = {"RMS": rms_error, "PSNR": psnr, "SSIM": ssim}
    rows = [
        {"Method": method} | {name: f"{metric(truth, found):.3g}" for name, metric in metrics.items()}
        for method, found in images.items()
    ]
    run.table("portraits", f"{len(truth)} test faces, ×4, 1 frame", rows)
    run.picture("portraits", {"Input": low, **images, "Truth": truth})


if __name__ == "__main__":
    main()
