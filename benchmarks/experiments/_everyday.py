"""``enhance`` on everyday faces through real cameras, told nothing but a rough box."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from sklearn.utils import Bunch

from sk_halluc import Burst, degrade, enhance
from sk_halluc.datasets import load_fairface

from ._run import Run, mean, ratio, rms, with_interval

_SIDE = 96  # The eyes of a frontal face are then about 36 pixels apart.
_LENS = {"blur": 0.3, "noise": 2}
_CLIP = {**_LENS, "n_frames": 9, "max_shift": 0.8, "max_rotation": 0.5}
_CAMERAS: dict[str, dict[str, Any]] = {
    "clean ×4": {},
    "clean ×8": {"scale": 8},
    "JPEG 85": {**_LENS, "jpeg": 85},
    "JPEG 50": {**_LENS, "jpeg": 50},
    "soft": {"blur": 0.8, "noise": 1, "jpeg": 92},
    "sharpened": {**_LENS, "sharpen": 1, "jpeg": 92},
    "dim": {**_LENS, "gain": 0.2, "jpeg": 85},
    "noise 8": {"blur": 0.3, "noise": 8},
    "noise 8, 9 frames": {**_CLIP, "noise": 8},
    "H.264 CRF 18, 9 frames": {**_CLIP, "codec": "h264", "crf": 18},
    "H.264 CRF 28, 9 frames": {**_CLIP, "codec": "h264", "crf": 28},
}


@cache
def _test_faces(folder: Path) -> Bunch:
    return load_fairface(folder, "test")


@cache
def _outcomes(folder: Path, camera: str, step: int) -> Bunch:
    """Enhance every ``step``-th test face. The box is the frame less a border on some sides."""
    options, rng = {"scale": 4, **_CAMERAS[camera]}, np.random.default_rng(0)
    scale, found = options["scale"], Bunch(spline=[], image=[], std=[], truth=[])
    for number, photo in list(enumerate(_test_faces(folder).photos))[::step]:
        high = np.asarray(Image.fromarray(photo).resize((_SIDE, _SIDE), Image.Resampling.LANCZOS))
        low, side = degrade([high], random_state=number, **options)[0], _SIDE // scale
        box = (*rng.integers(0, side // 6 + 1, 2), side - side // 6, side - side // 6)
        result = enhance(low.frames if isinstance(low, Burst) else [low], box=box, scale=scale)
        truth = options.get("gain", 1) * high[result.box.scaled(scale).pixels]
        for name, image in zip(found, (result.spline, result.image, result.std, truth), strict=True):
            found[name].append(image)
    return Bunch(**found, error=rms(found.image, found.truth), baseline=rms(found.spline, found.truth))


def everyday(run: Run) -> None:
    """FairFace's test faces through each camera."""
    assert run.fairface
    rows = []
    for camera in _CAMERAS:
        found = _outcomes(run.fairface, camera, 1 if camera.startswith("clean") else 3)
        covered = np.mean(abs(np.subtract(found.image, found.truth)) <= 2 * np.array(found.std))
        rows.append(
            {
                "Camera": camera,
                "Faces": len(found.error),
                "Spline": f"{found.baseline.mean():.1f}",
                "enhance": with_interval(ratio, [found.error, found.baseline], ".3f"),
                "Worse than the spline": np.sum(found.error > found.baseline),
                "Within 2 std": f"{covered:.1%}",
            }
        )
        columns = {"Spline": found.spline, "enhance": found.image, "Truth": found.truth}
        run.picture(f"everyday_{len(rows)}", columns)
    run.table("everyday", "Everyday faces, ×4 unless stated; error inside the box", rows)


def groups(run: Run) -> None:
    """The same faces, clean, by the set's own labels and by pose."""
    assert run.fairface
    faces = _test_faces(run.fairface)
    eyes, mouths = faces.landmarks[:, :2], faces.landmarks[:, 3:].mean(1)
    width = np.linalg.norm(eyes[:, 1] - eyes[:, 0], axis=1) / np.linalg.norm(mouths - eyes.mean(1), axis=1)
    pose = np.select([width < 0.5, width < 0.8], ["Near profile", "Turned"], "Frontal")
    age = np.where(np.isin(faces.age, ["20-29", "30-39"]), "Under 40", "40 and over")
    members = {"All": np.ones(len(pose), bool)}
    for labels in (faces.race, faces.gender, age, pose):
        members |= {label.replace("_", " or "): labels == label for label in np.unique(labels)}
    four, eight = (_outcomes(run.fairface, camera, 1) for camera in ("clean ×4", "clean ×8"))
    rows = [
        {
            "Group": group,
            "Faces": chosen.sum(),
            "Error at ×4": with_interval(mean, [four.error[chosen]], ".1f"),
            "Over the spline's": with_interval(ratio, [four.error[chosen], four.baseline[chosen]], ".3f"),
            "The same at ×8": with_interval(ratio, [eight.error[chosen], eight.baseline[chosen]], ".3f"),
        }
        for group, chosen in members.items()
    ]
    run.table("groups", "FairFace's test faces, 1 clean frame, in colour", rows)
