"""What the estimators share: scikit-learn's tags, and checks of parameters and of records."""

import inspect
import math
import os
import warnings
from collections.abc import Callable, Hashable, Iterable
from numbers import Integral, Real
from typing import Any, ClassVar, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted


class Rule(NamedTuple):
    """The values that a parameter may take. Combine rules with ``|``."""

    accepts: Callable[[Any], bool]
    wording: str

    def __or__(self, other: Rule) -> Rule:
        return Rule(lambda value: self.accepts(value) or other.accepts(value), f"{self.wording}, or {other.wording}")


def _bounded(kind: Any, noun: str, low: float, high: float) -> Rule:
    def accepts(value: Any) -> bool:
        return isinstance(value, kind) and not isinstance(value, bool) and low <= value <= high and value < math.inf

    return Rule(accepts, f"{noun} of at least {low}" if high == math.inf else f"{noun} from {low} to {high}")


def integer(low: int, high: float = math.inf) -> Rule:
    return _bounded(Integral, "an integer", low, high)


def number(low: float, high: float = math.inf) -> Rule:
    return _bounded(Real, "a number", low, high)


def one_of(*options: str | bool | None) -> Rule:
    return Rule(lambda value: isinstance(value, Hashable) and value in options, " or ".join(map(repr, options)))


def one_or_several(rule: Rule) -> Rule:
    def accepts(value: Any) -> bool:
        return isinstance(value, tuple | list) and len(value) > 0 and all(map(rule.accepts, value))

    return rule | Rule(accepts, "a tuple of such")


def as_tuple(value: Any) -> tuple[Any, ...]:
    """Return the values of a parameter that follows `one_or_several`."""
    return tuple(value) if isinstance(value, tuple | list) else (value,)


BOOLEAN = one_of(True, False)
CALLABLE = Rule(callable, "a callable")
PATH = Rule(lambda value: isinstance(value, str | os.PathLike), "a path")
N_JOBS = Rule(lambda value: value is None or (isinstance(value, Integral) and value != 0), "None or a non-zero integer")
RANDOM_STATE = (
    integer(0, 2**32 - 1) | one_of(None) | Rule(lambda value: isinstance(value, np.random.RandomState), "a RandomState")
)


class VideoEstimator(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """A step that maps a list with one record per video to another such list."""

    _rules: ClassVar[dict[str, Rule]] = {}
    _learns: ClassVar[bool] = False

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**{"auto_wrap_output_keys": None} | kwargs)  # records are not tables
        if inspect.isfunction(init := vars(cls).get("__init__")):  # get_params would work it out anew at each call
            init.__signature__ = inspect.signature(init)  # type: ignore[attr-defined]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.requires_fit = tags.target_tags.required = self._learns
        return tags

    def _check_parameters(self) -> None:
        for name, rule in self._rules.items():
            if not rule.accepts(value := getattr(self, name)):
                raise ValueError(f"{type(self).__name__}: {name} must be {rule.wording}; got {value!r}.")

    def _check_state(self) -> None:
        """Raise unless the fitted attributes, which may come from a file, are all there and agree with each other."""

    def _warn_unused(self, names: Iterable[str], mode: str) -> None:
        """Warn of those of the parameters that are not at their defaults, since they do nothing in ``mode``."""
        defaults = inspect.signature(type(self)).parameters
        changed = [f"{name}={value!r}" for name in names if (value := getattr(self, name)) != defaults[name].default]
        if changed:
            verb = "has" if len(changed) == 1 else "have"
            warnings.warn(f"{type(self).__name__}: {', '.join(changed)} {verb} no effect with {mode}.", stacklevel=2)

    def _check_fitted(self) -> None:
        check_is_fitted(self, msg="%(name)s is not fitted. Fit it on labelled videos, or use skstp.load_pipeline().")

    def _check_records[T](self, X: Any, kind: type[T], maker: str) -> list[T]:
        """Check the parameters, and return X as a list of the records that the step ``maker`` gives."""
        self._check_parameters()
        step = type(self).__name__
        if isinstance(X, kind):
            raise TypeError(f"{step} takes one {kind.__name__} per video, and got a single one. Wrap it in a list.")
        records = list(X) if isinstance(X, Iterable) and not isinstance(X, str) else [X]
        if not records:
            raise ValueError(f"{step} got an empty X. Pass at least one video.")
        for index, record in enumerate(records):
            if not isinstance(record, kind):
                raise TypeError(
                    f"{step} takes the {kind.__name__} that {maker} makes of each video, but X[{index}] is a "
                    f"{type(record).__name__}. Order the steps as SupervoxelSegmenter, UESFlattener (optional), "
                    "PairFeatureExtractor, MergeClassifier, TubeProposer."
                )
        return records
