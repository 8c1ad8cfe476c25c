"""scikit-learn's base classes where it is installed, and the little that is needed otherwise."""

import inspect
from typing import TYPE_CHECKING, Any, TypeVar

Self = TypeVar("Self", bound="Plain")


class Plain:
    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self: Self, **params: Any) -> Self:
        known = self.get_params()
        for name, value in params.items():
            if name not in known:
                raise ValueError(f"There is no parameter {name!r}, only {', '.join(known)}.")
            setattr(self, name, value)
        return self

    def fit_transform(self: Any, X: Any, y: Any = None, **fit_params: Any) -> Any:
        return self.fit(X, y, **fit_params).transform(X)


class NotFittedError(ValueError, AttributeError):
    pass


Transformer = Plain

if not TYPE_CHECKING:
    try:
        from sklearn.base import BaseEstimator, TransformerMixin
        from sklearn.exceptions import NotFittedError  # noqa: F401
    except ImportError:
        pass
    else:

        class Transformer(TransformerMixin, BaseEstimator):
            def __sklearn_tags__(self):
                tags = super().__sklearn_tags__()
                tags.input_tags.sparse = tags.input_tags.allow_nan = True
                tags.transformer_tags.preserves_dtype = ["float64", "float32"]
                return tags

            def _more_tags(self):  # scikit-learn before 1.6
                return {"allow_nan": True, "preserves_dtype": [float, "float32"]}
