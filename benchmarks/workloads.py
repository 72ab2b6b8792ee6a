"""The jobs that :mod:`benchmarks.speed` times. Each prepares its input and returns the work and its count."""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image
from scipy import ndimage
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import NearestNeighbors

from sk_halluc import (
    Burst,
    cubic_spline,
    degrade,
    enhance,
    load_face_model,
    load_text_model,
    make_hallucinator,
)
from sk_halluc.datasets import fetch_congress_faces, load_sample_portraits, make_text_pages
from sk_halluc.metrics import rms_error
from sk_halluc.model_selection import cross_val_priors, predict_batches

from .tlcr import tlcr_rl

Job = tuple[Callable[[], Any], int]


def portraits(color: bool = False) -> tuple[np.ndarray, np.ndarray]:
    faces = fetch_congress_faces(color=color)
    return faces.images[faces.split == "train"], faces.images[faces.split == "test"]


def fitted(prior: str, train: np.ndarray) -> Any:
    model = (
        load_face_model(aligned=True)
        if prior == "built-in"
        else make_hallucinator(prior).fit(degrade(train, 4), train)
    )
    model.predict(degrade(train[:1], 4))
    return model


def peer() -> Job:
    train, test = portraits()
    low, high = np.asarray(degrade(test, 4)), test

    def work() -> None:
        error = rms_error(high, tlcr_rl(low, train, 4).clip(0, 255)) / rms_error(high, cubic_spline(low, 4))
        print(f"TLcR-RL's error on these faces is {error:.3f} of the spline's", file=sys.stderr)

    return work, len(low)


def faces(
    prior: str, count: int = 20, color: bool = False, scale: float = 4, known: bool = True, **camera: Any
) -> Job:
    train, test = portraits(color)
    X = degrade(np.resize(test, (count, *test.shape[1:])), scale, random_state=0, **camera)
    return partial(fitted(prior, train).predict, X if known else [Burst(burst.frames) for burst in X]), count


def workers(prior: str, count: int, n_jobs: int) -> Job:
    train, test = portraits()
    model, X = fitted(prior, train), np.resize(degrade(test, 4), (count, 32, 24))
    predict_batches(model, X[:96], n_jobs=n_jobs)
    return partial(predict_batches, model, X, n_jobs=n_jobs), count


def training(prior: str, count: int) -> Job:
    """Fit and predict ten faces, which builds the keys. Past 596, portraits repeat, turned a little."""
    train, test = portraits()
    high = np.array(
        [
            ndimage.rotate(train[i % len(train)], i // len(train), reshape=False, mode="nearest", order=1)
            for i in range(count)
        ]
    )
    return lambda: make_hallucinator(prior).fit(degrade(high, 4), high).predict(degrade(test[:10], 4)), 1


def sigma_search(n_points: int) -> Job:
    high = portraits()[0][:60]
    model, grid = make_hallucinator(), {"sigma_gradient": np.geomspace(3, 12, n_points)}
    return lambda: GridSearchCV(model["map"], grid, cv=3).fit(
        cross_val_priors(model, degrade(high, 4), high, cv=3), high
    ), 1


def text_pages(shape: tuple[int, int], font_size: int) -> list[np.ndarray]:
    """Return a page to train on, and another of ``shape``."""
    sizes = (1168, 512), shape
    return [make_text_pages(shape=size, font_size=font_size, random_state=i) for i, size in enumerate(sizes)]


def text(
    shape: tuple[int, int], font_size: int, scale: int, algorithm: str = "auto", prior: str = "neighbors"
) -> Job:
    train, page = text_pages(shape, font_size)
    model = (
        make_hallucinator(prior, search="global")
        .set_params(prior__algorithm=algorithm)
        .fit(degrade(train, scale), train)
    )
    model.predict(degrade(train[:, :16, :64], scale))
    return partial(model.predict, degrade(page, scale)), 1


def any_font(shape: tuple[int, int], interface: str, n_frames: int = 1) -> Job:
    """Enlarge a page to ``shape`` with the built-in text model."""
    page, model = make_text_pages(shape=shape, font_size=42, random_state=0), load_text_model()
    low = degrade(page, 4, n_frames=n_frames, random_state=0)[0]
    frames = np.rint(low.frames if isinstance(low, Burst) else low[None]).astype(np.uint8)
    if interface == "command":
        return enhance_files(frames, "--text")
    return partial(enhance, frames, model=model) if interface == "enhance" else partial(
        model.predict, [Burst(frames)]
    ), 1


def exhaustive_text(shape: tuple[int, int], font_size: int, scale: int) -> Job:
    """The search alone, done plainly: each 5×5 window against all training windows at every phase."""

    def windows(page: np.ndarray) -> np.ndarray:
        rows, columns = np.array(page.shape) // scale * scale
        return sliding_window_view(degrade([page[:rows, :columns]], scale)[0], (5, 5)).reshape(-1, 25)

    (train,), (page,) = text_pages(shape, font_size)
    keys = np.vstack([windows(train[y:, x:]) for y in range(scale) for x in range(scale)]).astype("f4")
    search = NearestNeighbors(n_neighbors=4, algorithm="brute").fit(keys)
    return partial(search.kneighbors, windows(page).astype("f4")), 1


def photograph(apart: float) -> tuple[Image.Image, tuple[int, ...]]:
    """Return a colour portrait with its eyes this far apart, and a box around its face."""
    samples = load_sample_portraits()
    photo, eyes = Image.fromarray(samples.photos[0]), samples.landmarks[0][:2]
    zoom = apart / np.linalg.norm(eyes[1] - eyes[0])
    box = np.append(eyes.mean(0) * zoom - (1.2 * apart, 0.85 * apart), [2.4 * apart] * 2)
    return photo.resize((round(photo.width * zoom),) * 2, Image.Resampling.BOX), tuple(
        box.round().astype(int).tolist()
    )


def footage(apart: float, n_frames: int = 1, interface: str = "enhance") -> Job:
    photo, box = photograph(apart)
    shifts = np.random.default_rng(0).uniform(-2, 2, (n_frames - 1, 2))
    frames = [np.asarray(photo), *(ndimage.shift(photo, (*shift, 0), mode="nearest") for shift in shifts)]
    if interface in ("command", "report"):
        return enhance_files(frames, "--box", ",".join(map(str, box)), report=interface == "report")
    if interface == "Pipeline":
        return partial(load_face_model().predict, [Burst(np.array(frames), box=box)]), 1
    enhance(frames[:1], box=box)
    return partial(enhance, frames, box=box), 1


def process(*arguments: str) -> Job:
    return partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True), 1


def enhance_files(frames: Any, *options: str, report: bool = False) -> Job:
    """Write the frames as PNG files, for the command to enhance."""
    folder = tempfile.TemporaryDirectory()
    names = [f"{folder.name}/{i}.png" for i in range(len(frames))]
    for frame, name in zip(frames, names, strict=True):
        Image.fromarray(frame).save(name)
    outputs = ["-o", f"{folder.name}/out.png", *(["--report", f"{folder.name}/out.html"] if report else [])]
    run = process("-m", "sk_halluc", "enhance", *names, *outputs, "--overwrite", *options)[0]
    return lambda: (run(), folder), 1


def command(size: tuple[int, int] | None, apart: float, with_box: bool) -> Job:
    folder, (photo, box) = tempfile.TemporaryDirectory(), photograph(apart)
    canvas = photo.resize((4, 4)).resize(size or photo.size)
    canvas.paste(photo)
    canvas.save(Path(folder.name, "in.jpg"), quality=92)
    options = ["--overwrite", *(["--box", ",".join(map(str, box))] if with_box else [])]
    run = process(
        "-m", "sk_halluc", "enhance", f"{folder.name}/in.jpg", "-o", f"{folder.name}/out.png", *options
    )[0]
    return lambda: (run(), folder), 1


VARIANTS: dict[str, dict[str, Any]] = {
    "1 frame": {},
    "one face alone": {"count": 1},
    "colour": {"color": True},
    "×3.2": {"scale": 3.2},
    "4 frames": {"n_frames": 4},
    "4 frames, shifts unknown": {"n_frames": 4, "known": False},
    "4 rotated frames": {"n_frames": 4, "max_rotation": 5},
    "25 frames": {"n_frames": 25, "count": 10},
}
WORKLOADS: dict[str, Callable[[], Job]] = {
    "peer: TLcR-RL, 1 frame": peer,
    **{
        f"{prior}: {name}": partial(faces, prior, **options)
        for prior in ("built-in", "neighbors", "paper")
        for name, options in VARIANTS.items()
        if prior == "built-in" or "scale" not in options
    },
    **{
        f"text: 160×512 ×2, {name}": partial(text, (160, 512), 14, 2, name)
        for name in ("auto", "kd_tree", "brute")
    },
    **{
        f"text: 160×512 ×2, paper, {name}": partial(text, (160, 512), 14, 2, name, "paper")
        for name in ("auto", "kd_tree", "brute")
    },
    "text: 160×512 ×2, exhaustive search": partial(exhaustive_text, (160, 512), 14, 2),
    "text: a tenth of A4 ×4": partial(text, (352, 2480), 42, 4),
    "text: A4 at 300 dpi ×4": partial(text, (3508, 2480), 42, 4),
    **{
        f"any font: {name}, {interface}": partial(any_font, shape, interface, n_frames)
        for name, shape, n_frames in [
            ("a plate", (80, 240), 1),
            ("a plate, 9 frames", (80, 240), 9),
            ("A4", (3508, 2480), 1),
        ]
        for interface in ("Pipeline", "enhance", "command")
    },
    **{
        f"eyes {n} px apart, {k} frame(s), {interface}": partial(footage, n, k, interface)
        for n in (4, 8, 100)
        for k in (1, 9)
        for interface in ("Pipeline", "enhance", "command", "report")
    },
    "command: import sklearn.pipeline": partial(process, "-c", "import sklearn.pipeline"),
    "command: --help": partial(process, "-m", "sk_halluc", "--help"),
    "command: small photo": partial(command, None, 8, False),
    "command: 40 megapixels, --box": partial(command, (7744, 5184), 8, True),
    "command: 40 megapixels, detected": partial(command, (7744, 5184), 80, False),
    **{f"search: {n} value(s) of σ": partial(sigma_search, n) for n in (1, 20)},
    **{f"workers: 480 faces, n_jobs={n}": partial(workers, "built-in", 480, n) for n in (1, 2)},
    **{f"scale: fit neighbors to {n}": partial(training, "neighbors", n) for n in (600, 6000)},
    "scale: fit mixture to 600": partial(training, "mixture", 600),
    **{f"scale: {n} inputs, paper": partial(faces, "paper", n) for n in (1000, 10_000)},
}
