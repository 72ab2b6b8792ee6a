"""What every step of the pipeline has in common, and what makes it and its fitted parts savable."""

import inspect
from dataclasses import fields
from typing import Any, ClassVar

from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import RegressorTags, Tags

MAX_SCALE = 16

SAVABLE: dict[str, type] = {}
"""The package's own steps and fitted parts, by name: all that a model file may hold."""


def new_part(name: str) -> Any:
    """Return an empty step or fitted part, for pickle to fill. Pickles call this by its public path."""
    return object.__new__(SAVABLE[name])


new_part.__module__ = "sk_halluc.persistence"


class _Savable:
    """Is saved under its class's name alone, so that moving the class breaks no file."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.__module__.startswith("sk_halluc."):
            if SAVABLE.get(cls.__name__, cls).__module__ != cls.__module__:
                raise TypeError(f"Two savable classes are named {cls.__name__}.")
            SAVABLE[cls.__name__] = cls

    def __reduce_ex__(self, protocol: Any) -> Any:
        name = type(self).__name__
        if SAVABLE.get(name) is not type(self):
            return super().__reduce_ex__(protocol)
        return new_part, (name,), self.__getstate__()


class Step(_Savable, BaseEstimator):
    """An estimator whose samples are images or bursts, and whose targets are images."""

    _parameter_constraints: ClassVar[dict] = {}
    _fitted: ClassVar[tuple[str, ...]] = ()
    """The attributes that ``fit`` sets and a model file keeps."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        tags.input_tags.allow_nan = True
        tags.target_tags.required = tags.target_tags.multi_output = True
        tags.target_tags.single_output = False
        if hasattr(self, "predict"):
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags(poor_score=True)
        return tags

    @property
    def holds_images(self) -> bool:
        """Whether a training image could be got back from this fitted step."""
        return False

    def __setstate__(self, state: dict[str, Any]) -> None:
        parameters = inspect.signature(type(self)).parameters.values()
        defaults = {p.name: p.default for p in parameters if p.default is not p.empty}
        super().__setstate__(defaults | state)
        if any(name.endswith("_") for name in state) and not state.keys() >= set(self._fitted):
            self._migrate()

    def _migrate(self) -> None:
        """Fill in the fitted attributes that a file from an earlier release lacks."""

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


class Learned(_Savable):
    """A dataclass of fitted values. What it derives from them and caches is never saved."""

    _renamed: ClassVar[dict[str, str]] = {}
    """The present name of each field that an earlier release saved under another."""

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}  # type: ignore[arg-type]

    def __setstate__(self, state: dict[str, Any]) -> None:
        type(self).__init__(self, **{self._renamed.get(name, name): value for name, value in state.items()})
