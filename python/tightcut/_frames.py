"""Interpretation of pandas data frames: selection of the feature columns, and alignment by row and column names.

pandas is not imported here: if the caller has not imported it, X cannot be a data frame.
"""

import sys
import warnings
from typing import Any

import numpy as np

from . import _core
from ._result import RowMetadata, TightCutWarning

# Number of leading rows from which a column's role is inferred.
SAMPLE_ROW_COUNT = 200


def is_frame(X: Any) -> bool:
    """Return whether X is a pandas data frame."""
    return "pandas" in sys.modules and isinstance(X, sys.modules["pandas"].DataFrame)


def has_default_index(frame: Any) -> bool:
    """Return whether the index of ``frame`` is 0, 1, 2, …, in which case it holds no row ids."""
    return bool(frame.index.equals(sys.modules["pandas"].RangeIndex(len(frame))))


def split_frame(X: Any) -> tuple[Any, RowMetadata]:
    """Split a data frame into its features and the ids and texts of its rows. Any other X is returned unchanged.

    If a column holds vectors, those are the only features, and they are returned as an array. Otherwise the features
    are a frame of the numeric columns, and a warning names the other columns.
    """
    if not is_frame(X) or X.empty:
        return X, RowMetadata()
    columns = [X.iloc[:, index] for index in range(X.shape[1])]
    non_numeric_indices = [index for index, column in enumerate(columns) if not _is_numeric_column(column)]
    vector_indices = [index for index in non_numeric_indices if _is_vector_column(columns[index])]
    if len(vector_indices) > 1:
        raise ValueError(f"invalid X with the vector columns {list(X.columns[vector_indices])}: expected at most one")
    text_columns = [columns[index] for index in non_numeric_indices if _is_text_column(columns[index])]
    metadata = RowMetadata(ids=X.index, texts=_join_text_columns(text_columns))

    if vector_indices:
        return _stack_vectors(columns[vector_indices[0]]), metadata
    if len(non_numeric_indices) == len(columns):
        raise ValueError("invalid X without features: expected at least one column of numbers or vectors")
    if non_numeric_indices:
        names = ", ".join(repr(name) for name in X.columns[non_numeric_indices])
        warnings.warn(f"excluded non-numeric columns from the features: {names}", TightCutWarning, stacklevel=3)
        X = X.iloc[:, [index for index in range(len(columns)) if index not in non_numeric_indices]]
    return X, metadata


def find_feature_columns(X: Any) -> list[int] | None:
    """Return the indices of a data frame's columns other than its id columns, and warn about the id columns.

    Return None if X is not a data frame, or has no id column.
    """
    if not is_frame(X):
        return None
    candidate_indices = [
        index for index, dtype in enumerate(X.dtypes) if dtype.kind in "iuf" and isinstance(X.columns[index], str)
    ]
    column_samples = X.iloc[:SAMPLE_ROW_COUNT, candidate_indices].to_numpy(float, na_value=np.nan).T
    id_indices = [
        index
        for index, values in zip(candidate_indices, column_samples, strict=True)
        if _core.is_id_column(X.columns[index], values.tolist())
    ]
    if not id_indices:
        return None
    names = ", ".join(repr(X.columns[index]) for index in id_indices)
    message = f"excluded id columns from the features: {names}; pass an array to keep them"
    warnings.warn(message, TightCutWarning, stacklevel=3)
    return [index for index in range(X.shape[1]) if index not in id_indices]


def align_columns_to_rows(frame: Any) -> Any:
    """Reorder the columns of a square frame to match its rows, if both have the same names."""
    row_names = frame.index
    column_names = frame.columns
    if row_names.equals(column_names) or not column_names.isin(row_names).any():
        return frame
    if row_names.is_unique and column_names.is_unique and set(row_names) == set(column_names):
        return frame[row_names]
    if has_default_index(frame) or has_default_index(frame.T):
        return frame
    raise ValueError(
        "invalid matrix whose column names differ from its row names: expected the same unique names on both axes; "
        "reindex both axes with one list of names"
    )


def align_rows_to_ids(frame: Any, ids: list[Any], is_pairwise: bool) -> Any:
    """Reorder the rows of ``frame`` to match ``ids``, if its index holds exactly those ids.

    If ``is_pairwise``, the columns are reordered in the same way.
    """
    has_unique_ids = not has_default_index(frame) and frame.index.is_unique
    if not has_unique_ids or len(ids) != len(frame) or set(ids) != set(frame.index):
        return frame
    permutation = frame.index.get_indexer(ids)
    return frame.iloc[permutation, permutation] if is_pairwise else frame.iloc[permutation]


def to_biadjacency_frame(frame: Any) -> Any:
    """Interpret ``frame`` as the biadjacency matrix of a bipartite graph, in which a missing value means no edge."""
    if frame.shape[1] > 1 and all(_core.is_id_column(str(name), []) for name in frame.columns[:2]):
        pivot_call = f"frame.pivot(index={frame.columns[0]!r}, columns={frame.columns[1]!r}, values=...)"
        raise ValueError(f"invalid frame that lists edges: expected a biadjacency matrix, such as {pivot_call}")
    return frame.fillna(0)


def _is_numeric_column(column: Any) -> bool:
    if column.dtype.kind != "O":
        return bool(column.dtype.kind in "biufc")
    try:
        column.iloc[:SAMPLE_ROW_COUNT].astype(float)
    except (TypeError, ValueError):
        return False
    return True


def _is_vector_column(column: Any) -> bool:
    first_cell = np.asarray(column.iloc[0])
    return first_cell.ndim == 1 and first_cell.size > 0 and first_cell.dtype.kind in "iuf"


def _is_text_column(column: Any) -> bool:
    return np.asarray(column.iloc[0]).dtype.kind == "U"


def _join_text_columns(columns: list[Any]) -> list[str]:
    """Join the non-empty cells of each row into one string. The result is empty if there are no columns."""
    string_columns = [column.astype(object).fillna("").map(str) for column in columns]
    return [" · ".join(filter(None, cells)) for cells in zip(*string_columns, strict=True)]


def _stack_vectors(column: Any) -> Any:
    if len({np.shape(vector) for vector in column}) > 1:
        raise ValueError(
            f"invalid column {column.name!r} with a missing vector or vectors of different lengths: "
            "expected a vector of the same length in every row"
        )
    return np.stack(list(column))
