"""Run predictions and searches on many workers: local processes, or a Dask cluster."""

import pickle
import threading
import warnings
from typing import Any

import joblib
import numpy as np
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted

from ._records import Sample, as_samples, stack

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


class _DurableClient:
    """A Dask client whose shared data outlives a worker.

    joblib scatters each large argument to one worker, and it is lost with that worker.
    As the result of a task it is also sent once, and the scheduler can make it again. joblib has no
    setting for this, so its backend is given a client whose ``scatter`` submits such a task.
    """

    def __init__(self, client: Any) -> None:
        self._client = client

    def __getattr__(self, name: str) -> Any:
        return getattr(self._client, name)

    async def scatter(self, data: Any, **_: Any) -> Any:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(pickle.loads, pickle.dumps(data), pure=False)


def on_dask(client: Any) -> joblib.parallel_config:
    """Return a context in which every ``n_jobs`` runs on a Dask cluster, and survives losing a worker.

    Parameters
    ----------
    client : distributed.Client
        Its workers need this package installed.
    """
    return joblib.parallel_config(backend="dask", client=_DurableClient(client))
