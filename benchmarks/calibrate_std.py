"""Fit the weights of each patch prior's variances in ``std``: ``python -m benchmarks.calibrate_std``.

It trains on the portraits' train split and measures on their validation split, at ×2, ×4 and ×8.
It prints ``CALIBRATION`` for ``sk_halluc/priors/patches/uncertainty.py``, and the share of errors within
two deviations under the present and the fitted weights.
"""

import argparse
from unittest import mock

import numpy as np
from scipy import ndimage, optimize

from sk_halluc import degrade, make_hallucinator
from sk_halluc.datasets import fetch_congress_faces
from sk_halluc.priors.mixture import _regressor
from sk_halluc.priors.neighbors import local_gaussian
from sk_halluc.priors.patches.uncertainty import CALIBRATION, calibrated

SCALES, FRAMES = (2, 4, 8), (1, 4)
CALLERS = {"neighbors": local_gaussian, "mixture": _regressor}


def errors_and_terms(model, prior, X, y):
    """Return each pixel's error, and the three terms whose weighted sum is its variance."""
    with mock.patch.object(CALLERS[prior], "calibrated", wraps=calibrated) as spy:
        errors = abs(model.predict(X) - y)
    variances = np.array([call.args[0][1:] for call in spy.call_args_list]).swapaxes(0, 1)
    within, between = ndimage.uniform_filter(variances, 3, axes=(2, 3)).clip(0)
    return errors.ravel(), np.column_stack([within.ravel(), between.ravel(), np.ones(errors.size)])


def fit_weights(errors, terms, start):
    """Make two deviations the errors' 95th percentile, by the pinball loss on their logarithms."""
    log_errors = np.log(errors + 1e-6)

    def loss(log_weights):
        excess = log_errors - np.log(4 * terms @ np.exp(log_weights)) / 2
        return np.maximum(0.95 * excess, -0.05 * excess).mean()

    return np.exp(optimize.minimize(loss, np.log(start), method="Nelder-Mead", tol=1e-3).x)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--train", type=int, default=596, help="faces to train on")
    parser.add_argument("--held-out", type=int, default=20, help="faces to measure on")
    arguments, faces = parser.parse_args(), fetch_congress_faces()
    train = faces.images[faces.split == "train"][: arguments.train]
    y = faces.images[faces.split == "validation"][: arguments.held_out]
    for prior, present in CALIBRATION.items():
        found, model = {n: [] for n in FRAMES}, None
        for scale in SCALES:
            if model is None or prior == "neighbors":  # One mixture serves every magnification.
                model = make_hallucinator(prior).fit(degrade(train, scale), train)
            for n, parts in found.items():
                parts.append(errors_and_terms(model, prior, degrade(y, scale, n_frames=n, random_state=0), y))
        fitted = []
        for (n, parts), old in zip(found.items(), present, strict=True):
            new = fit_weights(*map(np.concatenate, zip(*parts, strict=True)), old)
            fitted.append(tuple(new.round(2).tolist()))
            for name, weights in ("present", old), ("fitted", new):
                shares = [f"{np.mean(errors <= 2 * np.sqrt(terms @ weights)):.3f}" for errors, terms in parts]
                print(f"# {prior}, {n} frame(s), {name}:", *shares)
        print(f'"{prior}": {tuple(fitted)},', flush=True)


if __name__ == "__main__":
    main()
