"""The papers' experiments on faces."""

from collections.abc import Iterator

import numpy as np
from skimage import data
from skimage.restoration import inpaint_biharmonic

from sk_halluc import Burst, cubic_spline, degrade, determined_detail

from ._methods import METHODS, TRAINED, built_in, compared, fitted, results
from ._portraits import bursts, portraits, realigned
from ._run import Run, against_spline, rms, to_bytes

# Baker and Kanade's Tables 2 and 3, by the widths of input and output: the spline's error, then their ratio.
_FERET = {
    (48, 96): (11.9, 0.77),
    (24, 48): (15.5, 0.77),
    (24, 96): (22.2, 0.56),
    (12, 24): (20.4, 0.83),
    (12, 48): (29.2, 0.58),
    (12, 96): (33.9, 0.57),
    (6, 12): (26.1, 0.91),
    (6, 24): (36.7, 0.69),
    (6, 48): (42.4, 0.68),
    (6, 96): (45.4, 0.73),
}
_WIDTH = 96
_SCENES = ("brick", "camera", "coins", "grass", "gravel", "moon")


def headline(run: Run) -> None:
    """Every method at ×4 and ×8, from one frame and from four."""
    faces, rows = portraits("test", run.faces), []
    for scale, n_frames in [(4, 1), (4, 4), (8, 1), (8, 4)]:
        X = bursts(faces, scale, n_frames)
        images = results(X, scale, TRAINED)
        images["Built-in"], std = built_in(aligned=True).predict(X, return_std=True)
        covered = np.mean(abs(images["Built-in"] - faces.images) <= 2 * std)
        cells = against_spline(images, faces.images) | {"Within 2 std": f"{covered:.1%}"}
        rows.append({"Scale": f"×{scale}", "Frames": n_frames} | cells)
        run.picture(f"headline_x{scale}_{n_frames}", compared(X, images, faces.images))
    run.table("headline", f"{len(faces.images)} test faces", rows)


def sizes(run: Run) -> None:
    """Tables 2 and 3: every pair of input and output size, from four frames."""
    faces, rows = portraits("test", run.sweep_faces), []
    for (low, high), (spline, theirs) in _FERET.items():
        reduction = _WIDTH // high
        X, methods = bursts(faces, _WIDTH // low, 4), METHODS if reduction == 1 else TRAINED
        cells = against_spline(
            results(X, high // low, methods, reduction), degrade(faces.images.astype(float), reduction)
        )
        rows.append({"Widths": f"{low} → {high}", "FERET": f"{spline}, {theirs}"} | cells)
    run.table("sizes", f"{len(faces.images)} test faces, 4 frames", rows)


def training_size(run: Run) -> None:
    """Figure 5(a): error against the number of training faces."""
    faces, rows = portraits("test", run.sweep_faces), []
    X = bursts(faces, 4)
    spline = cubic_spline(X, 4)
    for count in (10, 40, 150, None):
        train = portraits("train", count).images
        images = {
            method: fitted(method, train, 4).predict(X) for method in ("Printed", "Paper", "Neighbours")
        }
        cells = against_spline({"Spline": spline} | images, faces.images)
        for method, found in images.items():
            cells[method] += f" ({np.mean(rms(found, faces.images) > rms(spline, faces.images)):.0%})"
        rows.append({"Training faces": len(train)} | cells)
    caption = f"{len(X)} test faces, ×4, 1 frame; in brackets, the share of faces worse than the spline"
    run.table("training_size", caption, rows)


def _sweep(run: Run, name: str, conditions: list[tuple[int, int]]) -> None:
    faces = portraits("test", run.sweep_faces)
    rows = [
        {"Frames": n_frames, "Noise": noise}
        | against_spline(results(bursts(faces, 4, n_frames, noise), 4), faces.images)
        for n_frames, noise in conditions
    ]
    run.table(name, f"{len(faces.images)} test faces, ×4", rows)


def frames(run: Run) -> None:
    """Figure 11(a): error against the number of frames."""
    _sweep(run, "frames", [(n_frames, 0) for n_frames in (1, 2, 3, 9, 25)])


def pixel_noise(run: Run) -> None:
    """Figures 8(a) and 11(b): error against noise that the methods are not told of."""
    _sweep(run, "pixel_noise", [(1, 2), (1, 4), (1, 8), (1, 16), (4, 4), (4, 8), (4, 16)])


def landmark_noise(run: Run) -> None:
    """Figure 8(b): error on faces aligned by eyes that are off by some pixels of the frame."""
    faces, rows = portraits("test", run.sweep_faces), []
    for sigma in (0, 0.5, 1, 2):
        offsets = np.random.default_rng(0).normal(0, 4 * sigma, (len(faces.eyes), 1, 2, 2))
        truth = to_bytes(
            np.concatenate(list(map(realigned, faces.filenames, faces.eyes, offsets, strict=True)))
        )
        images = results(degrade(truth, 4), 4)
        rows.append({"Eye noise": sigma} | against_spline(images, truth))
    run.table("landmark_noise", f"{len(faces.images)} test faces, ×4, 1 frame", rows)


def non_faces(run: Run) -> None:
    """Figures 5(b) and 7: the face models on scenes, on random pixels and on a constant."""
    kinds = {
        "Scenes": np.stack([getattr(data, name)()[100:228, 180:276] for name in _SCENES]),
        "Random": np.random.default_rng(0).integers(0, 256, (3, 128, 96), np.uint8),
        "Constant": np.full((1, 128, 96), 128, np.uint8),
    }
    rows = []
    for kind, truth in kinds.items():
        X = [Burst(low[None]) for low in degrade(truth, 4)]
        images = results(X, 4)
        cells = {method: f"{rms(found, truth).mean():.1f}" for method, found in images.items()}
        rows.append({"Input": kind, "Images": len(truth)} | cells)
        run.picture(f"non_faces_{kind.lower()}", compared(X, images, truth))
    run.table("non_faces", "×4, 1 frame; every error in grey levels", rows)


def holes(run: Run) -> None:
    """Figure 18: holes over an eye and half the mouth, alone and with magnification."""
    truth = portraits("test", run.sweep_faces).images
    hole = np.zeros(truth.shape[1:], bool)
    hole[56:72, 20:44] = hole[92:108, 44:68] = True

    def rows() -> Iterator[dict[str, str]]:
        for scale in (1, 4):
            missing = hole[::scale, ::scale]
            low = to_bytes(degrade(truth, scale) * ~missing)
            X = [Burst(frame[None], missing=missing[None]) for frame in low]
            images = results(X, scale)
            filled = [inpaint_biharmonic(frame.astype(float), missing) for frame in low]
            images["Biharmonic"] = cubic_spline(filled, scale)
            run.picture(f"holes_x{scale}", compared(X, images, truth))
            yield {"Scale": f"×{scale}"} | against_spline(images, truth, hole)

    run.table("holes", f"{len(truth)} test faces, 1 frame; error inside the holes", rows())


def limit(run: Run) -> None:
    """The second paper's Figure 1: reconstruction alone, from as many input pixels as unknowns."""
    faces, rows, columns = portraits("test", max(1, run.sweep_faces // 4)), [], {}
    for scale in (2, 4, 8, 16):
        X = bursts(faces, scale, scale**2, blur=0.25)
        images = results(X, scale, ["Hardie"])
        details = [determined_detail(burst, scale) for burst in X]
        rows.append(
            {"Scale": f"×{scale}", "Frames": scale**2}
            | {method: f"{rms(found, faces.images).mean():.1f}" for method, found in images.items()}
            | {"Share determined": f"{np.mean([detail.share for detail in details]):.1%}"}
            | {"Magnification determined": f"{np.mean([detail.magnification for detail in details]):.1f}"}
        )
        columns[f"×{scale}"] = images["Hardie"]
    run.picture("limit", {"Truth": faces.images} | columns)
    run.table("limit", f"{len(faces.images)} test faces; both errors in grey levels", rows)
