"""Ready-made pipelines."""

from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.utils import check_random_state

from ._records import Images, as_samples, stack
from .faces import FaceAligner
from .priors import NetworkRegressor, ParentStructureRegressor, PatchMixtureRegressor, PyramidFeatures
from .priors.network import TOLERANCE
from .reconstruction import MAPSuperResolver
from .registration import CameraCalibration, FrameRegistration

PRIORS = ("neighbors", "mixture", "network", "paper", "hardie", "schultz")


def make_hallucinator(prior: str = "neighbors", *, search: str = "per_pixel") -> Pipeline:
    """Return an unfitted pipeline: ``camera``, ``register``, ``align``, ``features``, ``prior``, ``map``.

    Parameters
    ----------
    prior : {"neighbors", "mixture", "network", "paper", "hardie", "schultz"}, default="neighbors"
        Many neighbours as a local Gaussian; a mixture of Gaussians; a convolutional network, whose ``fit``
        needs PyTorch; the paper's one copied neighbour; or the papers' baselines, quadratic and Huber
        smoothness.
        A step that a preset does not need is ``"passthrough"``.
    search : {"per_pixel", "global"}, default="per_pixel"
        For aligned images such as faces, or for any others such as text.

    Examples
    --------
    >>> from sk_halluc import degrade
    >>> from sk_halluc.datasets import make_text_pages
    >>> pages = make_text_pages(2, shape=(64, 128), random_state=0)
    >>> model = make_hallucinator(search="global").fit(degrade(pages[:1], 2), pages[:1])
    >>> model.predict(degrade(pages[1:], 2)).shape
    (1, 64, 128)
    """
    if prior not in PRIORS:
        raise ValueError(f"prior must be one of {PRIORS}, got {prior!r}.")
    if search not in ("per_pixel", "global"):
        raise ValueError(f"search must be 'per_pixel' or 'global', got {search!r}.")
    features, regressor, solver = {
        "neighbors": (PyramidFeatures(), ParentStructureRegressor(search=search), MAPSuperResolver()),
        "mixture": ("passthrough", PatchMixtureRegressor(search=search), MAPSuperResolver()),
        "network": ("passthrough", NetworkRegressor(search=search), MAPSuperResolver(sigma_gradient=10.0)),
        "paper": (
            PyramidFeatures(per_frame=True),
            ParentStructureRegressor(1, search=search),
            MAPSuperResolver(sigma_gradient=20.0, second_derivative_weight=3.0),
        ),
        "hardie": ("passthrough", "passthrough", MAPSuperResolver(sigma_gradient=15.0)),
        "schultz": ("passthrough", "passthrough", MAPSuperResolver(sigma_gradient=13.0, huber_threshold=4.0)),
    }[prior]
    registration = FrameRegistration("auto")
    if prior == "network":  # It judges the noise itself, and was trained on frames that agree less well.
        registration.set_params(estimate_noise=False, tolerance=TOLERANCE)
    steps = {
        "camera": CameraCalibration(),
        "register": registration,
        "align": FaceAligner(points=None if search == "global" else "auto"),
        "features": features,
        "prior": regressor,
        "map": solver,
    }
    return Pipeline(list(steps.items()))


def sample_images(model: Pipeline, X: Any, n_samples: int = 4, *, random_state: Any = None) -> Images:
    """Draw different images that all agree with each input, to show what its pixels leave open.

    Parameters
    ----------
    model : Pipeline
        Fitted, with a prior that has ``draw``, such as :class:`PatchMixtureRegressor`, before its last step.
    X : array-like, or list of images or Burst
    n_samples : int, default=4
        Draws for each input.
    random_state : int, RandomState or None

    Returns
    -------
    images : ndarray of shape (len(X), n_samples, H, W[, 3]), or a list if their sizes differ

    Examples
    --------
    >>> import numpy as np
    >>> from sk_halluc import load_face_model
    >>> sample_images(load_face_model(aligned=True), np.eye(16, 12)[None], 3).shape
    (1, 3, 128, 96)
    """
    if not can_sample(model):
        raise TypeError("This pipeline's prior cannot draw samples; a PatchMixtureRegressor can.")
    if n_samples < 1:
        raise ValueError(f"n_samples must be at least 1, got {n_samples}.")
    rng, samples = check_random_state(random_state), as_samples(X)
    for _, step in model.steps[:-2]:
        samples = samples if step in (None, "passthrough") else step.transform(samples)
    return stack([model[-1].predict(model[-2].draw([sample] * n_samples, rng)) for sample in samples])


def can_sample(model: Pipeline) -> bool:
    """Return whether :func:`sample_images` works with ``model``."""
    return len(model) > 1 and hasattr(model[-2], "draw")
