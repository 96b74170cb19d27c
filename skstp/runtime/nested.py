"""Estimators that hold other estimators."""

from copy import copy
from typing import Any, Self

from sklearn.utils.validation import check_is_fitted

from skstp.runtime.estimator import VideoEstimator


class NestedEstimator(VideoEstimator):
    """A step with parts. A part that is None stands for a default, whose parameters can be read and set all the same.

    scikit-learn forbids an estimator as a parameter's default, and on its own would hide what is behind the None.
    """

    def _default_parts(self) -> dict[str, Any]:
        """Return, by parameter, a new copy of the part that None stands for."""
        raise NotImplementedError

    def _part(self, name: str) -> Any:
        return self._default_parts()[name] if (part := getattr(self, name)) is None else part

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters. With ``deep``, those of the parts too, whether given or default."""
        found = super().get_params(deep)
        for name, part in self._default_parts().items() if deep else ():
            if found[name] is None and hasattr(part, "get_params"):
                found |= {f"{name}__{key}": value for key, value in part.get_params().items()}
        return found

    def set_params(self, **params: Any) -> Self:
        """Set parameters, those of the parts included."""
        for name, part in self._default_parts().items():
            if params.get(name, getattr(self, name)) is None and any(key.startswith(f"{name}__") for key in params):
                params[name] = part
        return super().set_params(**params)


def with_current_parameters(name: str, part: Any, fitted: Any, **shared: Any) -> Any:
    """Return what ``fitted`` has learned under the parameters that ``part``, which it was cloned from, has now.

    Parameters that only act in ``predict`` thus need no refit. ``shared`` fills those that the part leaves at None.
    """
    if type(fitted) is not type(part):
        check_is_fitted(part, msg=f"The part {name!r} is a %(name)s that was not there in fit. Fit again.")
        fitted = part  # it learns nothing, or was fitted elsewhere
    parameters = part.get_params(deep=False)
    parameters |= {key: value for key, value in shared.items() if parameters.get(key, ...) is None}
    return copy(fitted).set_params(**parameters)
