"""scikit-learn's checks feed tables, so they reach the steps through an adapter from rows to images."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils import estimator_checks, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

import sk_halluc as sk

STEPS = [
    sk.CameraCalibration(),
    sk.FrameRegistration(),
    sk.FaceAligner(),
    sk.PyramidFeatures(),
    sk.ParentStructureRegressor(3),
    sk.ParentStructureRegressor(1),
    sk.PatchMixtureRegressor(2, rank=4, n_iter=1),
    sk.PatchRegressor(),
    sk.MAPSuperResolver(),
]
DATA_FREE = [
    "check_do_not_raise_errors_in_init_or_set_params",
    "check_estimator_cloneable",
    "check_estimator_repr",
    "check_estimator_tags_renamed",
    "check_get_params_invariance",
    "check_mixin_order",
    "check_no_attributes_set_in_init",
    "check_parameters_default_constructible",
    "check_set_params",
    "check_valid_tag_types",
]


class Adapter(BaseEstimator):
    """Tiles each row into a 4×4 image. The dtype and every bad value reach the step as they are."""

    def __init__(self, step):
        self.step = step

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = get_tags(self.step).input_tags.allow_nan
        return tags

    def _images(self, X, reset):
        if sparse.issparse(X):
            return X
        X = validate_data(self, X, reset=reset, dtype=None, ensure_all_finite=False)
        if X.dtype.kind in "if":
            X = abs(X)  # Pixels are never negative.
        return X[:, np.arange(16).reshape(4, 4) % X.shape[1]]

    def fit(self, X, y=None):
        low = self._images(X, True)
        high = None if sparse.issparse(low) else np.nan_to_num(low.repeat(2, 1).repeat(2, 2))
        self.step_ = clone(self.step).fit(low, high)
        return self

    def transform(self, X):
        check_is_fitted(self)
        low = self._images(X, False)
        if hasattr(self.step_, "predict"):
            return self.step_.predict(low).reshape(len(low), -1)
        return np.array([_numbers(record).ravel() for record in self.step_.transform(low)], float)


def _numbers(record):
    features = getattr(record, "features", None)
    return features.parent_structures if features else getattr(record, "burst", record).filled()


class TableTransformer(TransformerMixin, Adapter):
    pass


def expected_failures(adapter):
    failures = {
        "check_dtype_object": "An array of objects is a list of samples here, and never holds pixels."
    }
    if isinstance(adapter.step, sk.ParentStructureRegressor) and adapter.step.n_neighbors != 1:
        reason = "Batched float32 products round differently by about 1e-6; these checks allow 1e-7."
        failures["check_methods_sample_order_invariance"] = failures["check_methods_subset_invariance"] = (
            reason
        )
    return failures


@pytest.mark.parametrize("check", DATA_FREE)
@pytest.mark.parametrize("step", STEPS, ids=repr)
def test_data_free_checks(step, check):
    getattr(estimator_checks, check)(type(step).__name__, clone(step))


@estimator_checks.parametrize_with_checks(
    [TableTransformer(step) for step in STEPS], expected_failed_checks=expected_failures
)
def test_checks_through_the_adapter(estimator, check):
    check(estimator)
