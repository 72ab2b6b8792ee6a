"""``enhance`` on whole photos and clips, given only a rough box."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from PIL import Image
from scipy import ndimage
from sklearn.utils import Bunch

from sk_halluc import degrade, enhance
from sk_halluc.datasets import load_face_folder
from sk_halluc.imaging.real_cameras import through_video

from ._portraits import portraits
from ._run import Run, against_spline, rms, to_bytes

Camera = Callable[[np.ndarray, int], np.ndarray]


def _reduced(high: np.ndarray, scale: int, blur: float = 0, noise: float = 0) -> np.ndarray:
    low = degrade([ndimage.gaussian_filter(high.astype(float), blur * scale)], scale)[0]
    return to_bytes(np.random.default_rng(0).normal(low, noise))


def _jpeg(high: np.ndarray, scale: int, quality: int) -> np.ndarray:
    return degrade([high], scale, jpeg=quality)[0]


_CAMERAS: dict[str, Camera] = {
    "blur 0.5": partial(_reduced, blur=0.5),
    "blur 1": partial(_reduced, blur=1),
    "noise 8": partial(_reduced, noise=8),
    "JPEG 75": partial(_jpeg, quality=75),
    "JPEG 40": partial(_jpeg, quality=40),
}


def _scenes(faces: Bunch, apart: int, scale: int) -> Iterator[tuple[np.ndarray, ...]]:
    """Yield each sharp photo, and its eyes and a rough box in a frame ``scale`` times smaller."""
    rng = np.random.default_rng(0)
    for filename, points in zip(faces.filenames, faces.eyes, strict=True):
        photo = Image.open(filename).convert("L")
        size = np.rint(np.multiply(photo.size, apart * scale / np.linalg.norm(points[1] - points[0])))
        eyes = (points + 0.5) * size / photo.size / scale - 0.5
        width, height = size.astype(int) // (2 * scale) * (2 * scale)
        high = np.asarray(photo.resize(size.astype(int).tolist(), Image.Resampling.LANCZOS))[:height, :width]
        side = 2.4 * apart * rng.uniform(0.85, 1.15)
        corner = eyes.mean(0) + 0.5 + apart * rng.uniform([-0.2, 0.15], [0.2, 0.55]) - side / 2
        yield high, eyes, np.rint([*corner, side, side]).astype(int)


def _row(run: Run, faces: Bunch, apart: int, scale: int, name: str, camera: Camera = _reduced) -> dict:
    misses = []
    columns: dict[str, list[np.ndarray]] = {"Spline": [], "enhance": [], "Truth": []}
    for high, eyes, box in _scenes(faces, apart, scale):
        result = enhance([camera(high, scale)], box=box, scale=scale)
        columns["Spline"].append(result.spline)
        columns["enhance"].append(result.image)
        columns["Truth"].append(high[result.box.scaled(scale).pixels])
        misses.append(np.linalg.norm(result.eyes - eyes, axis=1).mean() / apart)
    run.picture(f"stills_{apart}_{name.replace(' ', '_')}", columns)
    truth = columns.pop("Truth")
    cells = against_spline(columns, truth) | {"Eye error": f"{np.median(misses):.1%}"}
    return {"Input": name, "Eye distance": apart, "Scale": f"×{scale}"} | cells


def stills(run: Run) -> None:
    """Error by the distance between the eyes, and on blurred, noisy and compressed input."""
    faces = portraits("test", run.sweep_faces)
    rows = [_row(run, faces, apart, 32 // apart, "clean") for apart in (4, 8, 16)]
    if run.london:  # The portraits are too small to be the truth for a larger face.
        london, chosen = load_face_folder(run.london), slice(0, 2 * run.sweep_faces, 2)
        large = Bunch(filenames=london.filenames[chosen], eyes=london.landmarks[chosen, :2])
        rows.append(_row(run, large, 32, 2, "clean London"))
    rows += [_row(run, faces, 8, 4, name, camera) for name, camera in _CAMERAS.items()]
    run.table("stills", f"{len(faces.eyes)} faces a row, 1 frame; error inside the box", rows)


def _moved(high: np.ndarray, step: int, rng: np.random.Generator) -> np.ndarray:
    """Drift, shake, roll and bend a photo, the more the further ``step`` is from the reference."""
    middle = (high.shape[1] + 1j * len(high)) / 2
    points = np.arange(high.shape[1]) + 1j * np.arange(len(high))[:, None] - middle
    points = points * np.exp(0.01j * step) + middle + step * (2.5 + 1j) + rng.normal(size=2) @ (1, 1j)
    bend = 12 * step * ndimage.gaussian_filter(rng.normal(size=(2, *high.shape)), (0, 12, 12))
    return ndimage.map_coordinates(
        high.astype(float), bend + np.stack([points.imag, points.real]), mode="nearest"
    )


def _covered(frame: np.ndarray, eyes: np.ndarray, place: tuple, size: tuple, value: float) -> np.ndarray:
    """Paint an ellipse; ``place`` and ``size`` are in eye distances, from between the eyes."""
    points = (np.dstack(np.indices(frame.shape)[::-1]) - eyes.mean(0)) / np.linalg.norm(eyes[1] - eyes[0])
    inside = ndimage.gaussian_filter(1.0 * (np.linalg.norm((points - place) / size, axis=2) < 1), 1)
    return frame + inside * (value - frame)


_CODECS = {
    "H.264 CRF 18": ("h264", 18),
    "H.264 CRF 23": ("h264", 23),
    "H.264 CRF 32": ("h264", 32),
    "HEVC CRF 18": ("hevc", 18),
    "HEVC CRF 28": ("hevc", 28),
}
# What happens to every frame but the reference.
_EVENTS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    **dict.fromkeys(["motion alone", *_CODECS], lambda high, eyes: high),
    "exposure": lambda high, eyes: 0.7 * high + 20,
    "blink": partial(_covered, place=(0, 0), size=(0.75, 0.1), value=150),
    "open mouth": partial(_covered, place=(0, 1.1), size=(0.35, 0.15), value=30),
    "hand": partial(_covered, place=(-0.4, 0.6), size=(0.5, 1), value=190),
    "cut": lambda high, eyes: high[::-1],
}


def clips(run: Run) -> None:
    """Nine frames of a face that drifts, rolls and bends, against the middle one alone."""
    faces, apart, scale, rows = portraits("test", run.sweep_faces), 8, 4, []
    for name, event in _EVENTS.items():
        rng, truth = np.random.default_rng(0), []
        columns: dict[str, list[np.ndarray]] = {"Spline": [], "1 frame": [], "9 frames": []}
        for high, eyes, box in _scenes(faces, apart, scale):
            changed = event(high, (eyes + 0.5) * scale - 0.5)
            frames = [_reduced(_moved(changed, step, rng) if step else high, scale) for step in range(-4, 5)]
            if name in _CODECS:
                frames = list(through_video(np.array(frames), *_CODECS[name]))
            frames.insert(0, frames.pop(4))
            one, nine = (enhance(frames[:count], box=box, scale=scale) for count in (1, 9))
            for column, image in zip(columns.values(), (one.spline, one.image, nine.image), strict=True):
                column.append(image)
            truth.append(high[one.box.scaled(scale).pixels])
        worst = (rms(columns["9 frames"], truth) / rms(columns["1 frame"], truth)).max()
        rows.append({"Clip": name} | against_spline(columns, truth) | {"Worst 9 over 1": f"{worst:.3f}"})
        run.picture(f"clips_{name.replace(' ', '_')}", columns | {"Truth": truth})
    run.table("clips", f"{len(faces.eyes)} faces a row, eyes {apart} pixels apart, ×{scale}", rows)
