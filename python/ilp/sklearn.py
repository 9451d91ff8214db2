"""A scikit-learn classifier over one data frame or several related ones."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from ._ilp import Error, learn, learn_weighted

Frames = dict[str, Any]

# A sparse matrix is converted to a dense one, up to this many cells.
MAX_SPARSE_CELL_COUNT = 50_000_000


class RuleClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Learns a theory, which is `theory_` once it is fitted.

    `X` is a data frame, an array, or a dict of frames of which `table`, or else the first, is classified.
    scikit-learn cannot split a dict, so for cross-validation give the other frames as `related`.
    `class_weight` is "balanced" or a dict of weights by class. `settings` takes any further flag of
    `ilp learn`.
    """

    def __init__(
        self,
        method: str | None = None,
        *,
        max_body: int | None = None,
        max_clauses: int | None = None,
        class_weight: Mapping[Any, float] | str | None = None,
        table: str | None = None,
        related: Frames | None = None,
        settings: dict[str, object] | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.method = method
        self.max_body = max_body
        self.max_clauses = max_clauses
        self.class_weight = class_weight
        self.table = table
        self.related = related
        self.settings = settings
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        tags.input_tags.string = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "theory_")

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "RuleClassifier":
        """Learns `theory_`. A row of weight 0 is removed, and integer weights repeat rows."""
        # A failed fit must not leave the previous theory with the new classes and columns.
        if hasattr(self, "theory_"):
            delattr(self, "theory_")
        self.table_ = self.table or (next(iter(X), "data") if _is_frame_dict(X) else "data")
        rows = self._validate_rows(X, reset=True)
        self.classes_, codes = np.unique(_validate_labels(y), return_inverse=True)
        check_consistent_length(rows, codes)
        sample_weights = _validate_sample_weight(sample_weight, len(rows))
        class_weights = self._compute_class_weights(codes, sample_weights)[codes]
        is_kept = (sample_weights > 0) & (class_weights > 0)
        if not is_kept.any():
            raise ValueError("`sample_weight` and `class_weight` give every row the weight zero")

        self.target_ = _choose_target_name(getattr(y, "name", None), rows.columns)
        self._class_names = _format_class_names(self.classes_)
        labelled = rows.copy(deep=False)
        labelled[self.target_] = np.array(self._class_names, dtype=object)[codes]
        labelled = labelled[is_kept]
        self.theory_ = learn_weighted(
            self._collect_frames(X, labelled),
            sample_weights[is_kept].tolist(),
            class_weights[is_kept].tolist(),
            target=f"{self.table_}.{self.target_}",
            **self._collect_settings(),
        )
        self.known_ = labelled if self.theory_.has_self_join else None
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        frames, row_count = self._build_prediction_input(X)
        class_indices = {name: index for index, name in enumerate(self._class_names)}
        results = self.theory_.predict(frames)[:row_count]
        indices = [class_indices[str(class_name)] for _, class_name, _, _ in results]
        predictions: NDArray[Any] = self.classes_[indices]
        return predictions

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        frames, row_count = self._build_prediction_input(X)
        # The theory lacks a class whose rows all have the weight 0.
        probabilities = np.zeros((row_count, len(self.classes_)))
        columns = [self._class_names.index(name) for name in self.theory_.classes]
        probabilities[:, columns] = self.theory_.probabilities(frames)[:row_count]
        return probabilities

    def _validate_rows(self, X: Any, *, reset: bool) -> Any:
        """The target table as a frame with the column names of `fit`, which `reset` records."""
        if _is_frame_dict(X):
            if self.table_ not in X:
                raise ValueError(f"`X` has no table {self.table_!r}; its keys are {list(X)}")
            X = pd.DataFrame(X[self.table_])
        rows = _convert_to_frame(X)
        validate_data(self, X if hasattr(X, "columns") else rows, reset=reset, skip_check_array=True)
        if reset:
            names = getattr(self, "feature_names_in_", rows.columns)
            self._column_names = [name if isinstance(name, str) else f"x{name}" for name in names]
        return rows.set_axis(self._column_names, axis="columns")

    def _compute_class_weights(
        self, codes: NDArray[np.intp], sample_weights: NDArray[np.float64]
    ) -> NDArray[np.float64]:
        """The weight of each of `classes_`."""
        if isinstance(self.class_weight, str) and self.class_weight == "balanced":
            totals = np.bincount(codes, weights=sample_weights)
            return np.asarray(1 / np.where(totals > 0, totals, np.inf), dtype=np.float64)
        weights = compute_class_weight(self.class_weight, classes=self.classes_, y=self.classes_)
        return _validate_weights(weights, "class_weight")

    def _collect_settings(self) -> dict[str, object]:
        seed = self.random_state
        if isinstance(seed, np.random.RandomState):
            seed = int(seed.randint(2**31))
        settings = {
            "method": self.method,
            "max_body": self.max_body,
            "max_clauses": self.max_clauses,
            "seed": seed,
            "allow_leaks": True,
            **(self.settings or {}),
        }
        for name in ("target", "abstain"):
            if settings.get(name):
                raise ValueError(f"`settings` cannot set `{name}`: every row is given a class of `y`")
        settings.pop("target", None)
        return {**settings, "abstain": False}

    def _collect_frames(self, X: Any, rows: Any) -> Frames:
        """All the frames, with `rows` first as the target table."""
        frames = {**(self.related or {}), **(X if _is_frame_dict(X) else {})}
        frames.pop(self.table_, None)
        return {self.table_: rows, **frames}

    def _build_prediction_input(self, X: Any) -> tuple[Frames, int]:
        """The frames, with the rows to classify first and unlabelled, and the number of those rows."""
        check_is_fitted(self)
        rows = self._validate_rows(X, reset=False)
        if self.known_ is None:
            return self._collect_frames(X, rows), len(rows)
        training_index = pd.MultiIndex.from_frame(self.known_[self._column_names])
        is_predicted = training_index.isin(pd.MultiIndex.from_frame(rows))
        return self._collect_frames(X, pd.concat([rows, self.known_[~is_predicted]])), len(rows)


def _is_frame_dict(X: Any) -> bool:
    """SciPy's dictionary-of-keys matrices are also dicts."""
    return isinstance(X, dict) and not issparse(X)


def _convert_to_frame(X: Any) -> Any:
    """Rejects what is not a non-empty table of real, finite or missing values."""
    if issparse(X):
        if np.prod(X.shape, dtype=float) > MAX_SPARSE_CELL_COUNT:
            raise ValueError(
                f"sparse `X` of shape {X.shape} has more than {MAX_SPARSE_CELL_COUNT} cells; "
                "pass categorical columns without one-hot encoding, or select features"
            )
        X = X.toarray()
    if not isinstance(X, pd.DataFrame) or X.empty:
        X = pd.DataFrame(check_array(X, dtype=None, ensure_all_finite=False, input_name="X"))
    if X.columns.has_duplicates:
        raise ValueError(f"`X` has duplicate column names: {list(X.columns[X.columns.duplicated()])}")
    for name, column in X.items():
        if column.dtype.kind == "c":
            raise ValueError(f"Complex data not supported: column {name!r} of `X`")
        if column.dtype.kind == "f" and np.isinf(column).any():
            raise ValueError(f"column {name!r} of `X` contains infinity; a missing value is NaN")
    return X


def _validate_labels(y: Any) -> NDArray[Any]:
    if y is None:
        raise ValueError("RuleClassifier requires y to be passed, but the target y is None")
    labels: NDArray[Any] = column_or_1d(y, warn=True)
    if pd.isna(labels).any():
        raise ValueError("Input y contains NaN or another missing value")
    check_classification_targets(labels)
    return labels


def _validate_sample_weight(sample_weight: Any, row_count: int) -> NDArray[np.float64]:
    if sample_weight is None:
        return np.ones(row_count)
    weights = _validate_weights(sample_weight, "sample_weight")
    if weights.shape not in {(), (row_count,)}:
        raise ValueError(f"`sample_weight` has shape {weights.shape}, expected ({row_count},)")
    return np.broadcast_to(weights, row_count)


def _validate_weights(values: Any, parameter_name: str) -> NDArray[np.float64]:
    weights = np.asarray(values, dtype=np.float64)
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError(f"`{parameter_name}` must be finite and not negative")
    return weights


def _choose_target_name(label_name: object, feature_names: Any) -> str:
    """`label_name`, or else "label", with a suffix if a feature has that name in any letter case."""
    name = str(label_name or "").strip() or "label"
    folded_names = {feature_name.strip().casefold() for feature_name in feature_names}
    while name.casefold() in folded_names:
        name += "_class"
    return name


def _format_class_names(classes: NDArray[Any]) -> list[str]:
    """The class names in the theory. All get their index if one would be read as missing or as another."""
    names = [str(label).strip() for label in classes]
    # The reader decides which values are missing or equal. It accepts many classes only if they recur.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            if sorted(learn({"data": {"label": names * 2}}, target="label").classes) == sorted(names):
                return names
        except Error:
            pass
    return [f"{name}({index})" for index, name in enumerate(names)]
