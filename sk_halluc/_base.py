"""What every step of the pipeline has in common."""

from dataclasses import fields
from typing import Any

from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import RegressorTags, Tags

MAX_SCALE = 16


class Step(BaseEstimator):
    """An estimator whose samples are images or bursts, and whose targets are images."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        tags.input_tags.allow_nan = True
        tags.target_tags.required = tags.target_tags.multi_output = True
        tags.target_tags.single_output = False
        if hasattr(self, "predict"):
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags(poor_score=True)
        return tags

    def _check_fitted_state(self) -> None:
        """Refuse fitted attributes, read from a file, that no fit could have set."""
        require(self, getattr(self, "scale_", 1) in range(1, MAX_SCALE + 1))
        shape = getattr(self, "shape_", None)
        require(
            self, shape is None or (len(shape) == 2 and all(type(n) is int and 0 < n < 2**20 for n in shape))
        )


class TransformerStep(TransformerMixin, Step):
    """A step that passes on records, which ``set_output`` must not turn into a table."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__(auto_wrap_output_keys=None)


def require(part: object, consistent: Any) -> None:
    """Refuse a fitted ``part`` whose values do not belong together."""
    if not consistent:
        raise ValueError(f"the values in {type(part).__name__} do not belong together")


class Learned:
    """A dataclass of fitted arrays. What it derives from them and caches is never saved."""

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}  # type: ignore[arg-type]
