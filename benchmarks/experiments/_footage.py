"""``enhance`` on whole photos, given only a rough box."""

import io
from collections.abc import Callable
from functools import partial

import av
import numpy as np
from PIL import Image
from scipy import ndimage
from sklearn.utils import Bunch

from sk_halluc import degrade, enhance
from sk_halluc.datasets import load_face_folder

from ._portraits import portraits
from ._run import Run, against_spline, to_bytes

Camera = Callable[[np.ndarray, int], np.ndarray]


def _reduced(high: np.ndarray, scale: int, blur: float = 0, noise: float = 0) -> np.ndarray:
    low = degrade([ndimage.gaussian_filter(high.astype(float), blur * scale)], scale)[0]
    return to_bytes(np.random.default_rng(0).normal(low, noise))


def _jpeg(high: np.ndarray, scale: int, quality: int) -> np.ndarray:
    file = io.BytesIO()
    Image.fromarray(_reduced(high, scale)).save(file, "JPEG", quality=quality)
    return np.asarray(Image.open(file))


def _h264(high: np.ndarray, scale: int, qp: int) -> np.ndarray:
    frame, file = av.VideoFrame.from_ndarray(_reduced(high, scale), "gray"), io.BytesIO()
    with av.open(file, "w", "mp4") as video:
        stream = video.add_stream("libx264", options={"qp": str(qp)}, width=frame.width, height=frame.height)
        assert isinstance(stream, av.VideoStream)
        video.mux([*stream.encode(frame), *stream.encode()])
    file.seek(0)
    with av.open(file, "r") as video:
        return next(video.decode(video=0)).to_ndarray(format="gray")


_CAMERAS: dict[str, Camera] = {
    "blur 0.5": partial(_reduced, blur=0.5),
    "blur 1": partial(_reduced, blur=1),
    "noise 8": partial(_reduced, noise=8),
    "JPEG 75": partial(_jpeg, quality=75),
    "JPEG 40": partial(_jpeg, quality=40),
    "H.264 QP 24": partial(_h264, qp=24),
    "H.264 QP 34": partial(_h264, qp=34),
}


def _row(run: Run, faces: Bunch, apart: int, scale: int, name: str, camera: Camera = _reduced) -> dict:
    rng, misses = np.random.default_rng(0), []
    columns: dict[str, list[np.ndarray]] = {"Spline": [], "enhance": [], "Truth": []}
    for filename, points in zip(faces.filenames, faces.eyes, strict=True):
        photo = Image.open(filename).convert("L")
        size = np.rint(np.multiply(photo.size, apart * scale / np.linalg.norm(points[1] - points[0])))
        eyes = (points + 0.5) * size / photo.size / scale - 0.5
        width, height = size.astype(int) // (2 * scale) * (2 * scale)  # H.264 needs even sides.
        high = np.asarray(photo.resize(size.astype(int).tolist(), Image.Resampling.LANCZOS))[:height, :width]
        side = 2.4 * apart * rng.uniform(0.85, 1.15)
        corner = eyes.mean(0) + 0.5 + apart * rng.uniform([-0.2, 0.15], [0.2, 0.55]) - side / 2
        result = enhance([camera(high, scale)], box=np.rint([*corner, side, side]).astype(int), scale=scale)
        x, y, width, height = (scale * value for value in result.box)
        columns["Spline"].append(result.spline)
        columns["enhance"].append(result.image)
        columns["Truth"].append(high[y : y + height, x : x + width])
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
