"""Search over the solver's parameters without repeating the prior, and predict on many workers."""

import pickle
import threading
from dataclasses import replace
from typing import Any

import joblib
import numpy as np
from sklearn.base import clone
from sklearn.model_selection import check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted

from .imaging.sample import Sample, as_samples, check_images, stack

__all__ = ["cross_val_priors", "predict_batches"]


def _held_out_priors(
    steps: Pipeline, X: list[Sample], y: list[np.ndarray], held_out: list[Sample]
) -> list[Sample]:
    return steps.fit(X, y).transform(held_out)


def cross_val_priors(
    model: Pipeline, X: Any, y: Any, *, cv: Any = 5, groups: Any = None, n_jobs: int | None = None
) -> list[Sample]:
    """Run every step but the last once, each sample with a fit to the other folds.

    The result is an ``X`` for :class:`~sk_halluc.MAPSuperResolver` alone. A search over its parameters,
    with the same folds, gives the scores of a search over the whole pipeline and costs only the solves.

    Parameters
    ----------
    model : Pipeline
    X, y : as for ``model.fit``
    cv : int or cross-validation splitter, default=5
        It must hold each sample out exactly once.
    groups : array-like of shape (n,), optional
        For ``GroupKFold``: who each image shows.
    n_jobs : int, optional
        Folds to run at once.

    Examples
    --------
    >>> from sklearn.model_selection import GridSearchCV
    >>> from sk_halluc import degrade, make_hallucinator
    >>> from sk_halluc.datasets import make_text_pages
    >>> y = make_text_pages(2, shape=(48, 96), random_state=0)
    >>> model = make_hallucinator(search="global")
    >>> priors = cross_val_priors(model, degrade(y, 2), y, cv=2)
    >>> search = GridSearchCV(model["map"], {"sigma_gradient": [0.01, 3]}, cv=2).fit(priors, y)
    >>> search.best_params_
    {'sigma_gradient': 3}
    """
    samples, images = as_samples(X), check_images(y, "y")
    folds = list(check_cv(cv).split(samples, images, groups))
    order = np.concatenate([test for _, test in folds])
    if sorted(order) != list(range(len(samples))):
        raise ValueError(f"cv must hold out each of the {len(samples)} samples exactly once.")
    parts = Parallel(n_jobs)(
        delayed(_held_out_priors)(
            clone(model[:-1]),
            [samples[i] for i in train],
            [images[i] for i in train],
            [samples[i] for i in test],
        )
        for train, test in folds
    )
    found = as_samples([sample for part in parts for sample in part])
    return [replace(found[i], features=None) for i in np.argsort(order)]


_loading = threading.Lock()
_loaded: dict[str, Any] = {}


def _predict(token: str, packed: np.ndarray, batch: list[Sample], options: dict[str, bool]) -> Any:
    """Predict on a worker, which unpacks the model, and rebuilds its search keys, only once."""
    with _loading:
        if token not in _loaded:
            _loaded.clear()
            _loaded[token] = pickle.loads(packed.data)
        model = _loaded[token]
    return model.predict(batch, **options)


def predict_batches(
    model: Any, X: Any, *, n_jobs: int | None = None, batch_size: int = 24, return_std: bool = False
) -> Any:
    """Return ``model.predict(X)``, computed in batches on joblib's workers: processes, or a Dask cluster.

    The model travels as one array, which joblib shares between local processes and sends once to each
    Dask worker. Intermediate results exist for one batch at a time, so memory stays small.

    Parameters
    ----------
    model : fitted pipeline
    X : array-like, or list of images or Burst
    n_jobs : int, optional
        Workers, as in scikit-learn. The result does not depend on it.
    batch_size : int, default=24
        Samples in each task.
    return_std : bool, default=False
        Also return each pixel's standard deviation.
    """
    check_is_fitted(model)
    if batch_size < 1:
        raise ValueError(f"batch_size must be at least 1, got {batch_size}.")
    samples, options = as_samples(X), {"return_std": True} if return_std else {}
    batches = [samples[i : i + batch_size] for i in range(0, len(samples), batch_size)]
    if joblib.effective_n_jobs(n_jobs) == 1:
        results = [model.predict(batch, **options) for batch in batches]
    else:
        packed = np.frombuffer(pickle.dumps(model, pickle.HIGHEST_PROTOCOL), np.uint8)
        token = joblib.hash(packed)
        results = Parallel(n_jobs)(delayed(_predict)(token, packed, batch, options) for batch in batches)

    def joined(parts: Any) -> Any:
        return stack([image for part in parts for image in part])

    return tuple(map(joined, zip(*results, strict=True))) if return_std else joined(results)
