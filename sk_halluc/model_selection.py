"""Search over the solver's parameters without repeating the prior, and predict on many workers."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils.parallel import Parallel, delayed

from ._parallel import on_dask, predict_batches
from ._records import Sample, as_samples, check_images

__all__ = ["cross_val_priors", "on_dask", "predict_batches"]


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
