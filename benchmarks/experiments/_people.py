"""Whether the result helps to recognise people, and whom it serves worse."""

from typing import Any

import numpy as np
from skimage.color import rgb2lab
from skimage.feature import hog
from sklearn.metrics import pairwise_distances_argmin

from sk_halluc import cubic_spline, degrade
from sk_halluc.datasets import load_face_folder

from ._methods import built_in, results
from ._run import Run, mean, ratio, rms, with_interval

_Y, _X = np.mgrid[:128, :96]
_FACE = np.hypot((_X - 47) / 30, (_Y - 76) / 42) <= 1
_CHEEKS = (abs(_Y - 79) <= 5) & (abs(abs(_X - 47) - 17) <= 5)
_NEUTRAL, _SMILING = "_03.jpg", "_08.jpg"


def _descriptors(faces: Any) -> np.ndarray:
    return np.array([hog(face[40:120, 16:80].astype(float), cells_per_block=(2, 2)) for face in faces])


def recognition(run: Run) -> None:
    """Match each London person's reduced smiling photo against all the neutral ones."""
    assert run.london
    faces = load_face_folder(run.london)
    neutral, smiling = (np.char.endswith(faces.filenames, ending) for ending in (_NEUTRAL, _SMILING))
    gallery, truth = _descriptors(faces.images[neutral]), faces.images[smiling]

    def matched(images: Any) -> np.ndarray:
        nearest = pairwise_distances_argmin(_descriptors(images), gallery, metric="cosine")
        return 100.0 * (faces.subjects[neutral][nearest] == faces.subjects[smiling])

    rows = {"Truth": {"From": "Truth"}}
    for scale in (4, 8):
        images = results(degrade(truth, scale), scale, ("Hardie", "Paper", "Neighbours", "Built-in"))
        hits = {method: matched(found) for method, found in (images | {"Truth": truth}).items()}
        for method, hit in hits.items():
            row = rows.setdefault(method, {"From": method})
            row[f"×{scale}"] = with_interval(mean, [hit], ".0f")
            if method != "Spline":
                row[f"Gain at ×{scale}"] = with_interval(mean, [hit - hits["Spline"]], "+.0f")
    run.table("recognition", f"Rank-1 matches of {len(truth)} people in percent, 1 frame", rows.values())


def _skin_color(faces: np.ndarray) -> np.ndarray:
    """Return the CIELAB colour of each face's cheeks."""
    return rgb2lab(faces[:, _CHEEKS].mean(1) / 255)


def fairness(run: Run) -> None:
    """The built-in model's error and drift in skin tone, for each gender and ethnicity in the London set."""
    assert run.london
    faces = load_face_folder(run.london, color=True)
    _, first_photo, person = np.unique(faces.subjects, return_index=True, return_inverse=True)
    groups = {"all": np.ones(len(first_photo), bool)}
    for labels in (faces.gender[first_photo], faces.ethnicity[first_photo]):
        groups |= {label.replace("_", " "): labels == label for label in np.unique(labels)}
    for scale in (4, 8):
        low = degrade(faces.images, scale)
        ours, spline = built_in(aligned=True).predict(low), cubic_spline(low, scale)
        drift = _skin_color(ours) - _skin_color(faces.images)
        measures = rms(ours, faces.images, _FACE), rms(spline, faces.images, _FACE)
        error, baseline, lightness, distance = (
            np.bincount(person, values) / np.bincount(person)
            for values in (*measures, drift[:, 0], np.linalg.norm(drift, axis=1))
        )
        rows = [
            {
                "Group": group,
                "People": members.sum(),
                "Error": with_interval(mean, [error[members]], ".1f"),
                "Over the spline's": with_interval(ratio, [error[members], baseline[members]], ".3f"),
                "Skin ΔL": with_interval(mean, [lightness[members]], "+.2f"),
                "Skin ΔE": f"{distance[members].mean():.2f}",
            }
            for group, members in groups.items()
        ]
        run.table(f"fairness_x{scale}", f"The built-in model at ×{scale}, 1 frame, in colour", rows)
        shown = np.argsort(_skin_color(faces.images)[:, 0])[[0, 4, len(low) // 2, -1]]
        columns = {"Input": low, "Spline": spline, "Built-in": ours, "Truth": faces.images}
        run.picture(f"fairness_x{scale}", {name: np.asarray(every)[shown] for name, every in columns.items()})
