"""Helpers for dense and sparse matrices, and their conversion to the layout of the extension module."""

from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import DTypeLike, NDArray
from sklearn.utils import check_array

# Sparse formats that scikit-learn's validation passes through. It converts any other format to the first.
SPARSE_FORMATS = ["csr", "csc", "coo"]
# Element types that scikit-learn's validation passes through. It converts any other type to the first.
FLOAT_DTYPES = [np.float64, np.float32]
# Largest difference between a symmetric matrix and its transpose, relative to the largest absolute entry.
SYMMETRY_TOLERANCE = 1e-5


def to_core_array(array: NDArray[Any], dtype: DTypeLike | None = None) -> NDArray[Any]:
    """Return ``array`` in C order and aligned, as the extension module requires. It is copied only if necessary.

    An array that was received over the network can start at any offset of its buffer, and so be misaligned.
    """
    return np.require(array, dtype, ["C", "A"])


def to_core_matrix(X: Any) -> Any:
    """Convert X to a ``Matrix`` of the extension module: a float array, or the COO entries of a sparse matrix."""
    X = check_array(X, accept_sparse=SPARSE_FORMATS, dtype=FLOAT_DTYPES, ensure_all_finite=False)
    if not scipy.sparse.issparse(X):
        return to_core_array(X)
    return {
        "row_count": X.shape[0],
        "column_count": X.shape[1],
        "entries": extract_coo_entries(X),
        "is_float32": X.dtype == np.float32,
    }


def extract_coo_entries(sparse_matrix: Any) -> dict[str, NDArray[Any]]:
    """Return the stored entries of ``sparse_matrix`` as the ``CooEntries`` of the extension module."""
    coo_matrix = sparse_matrix.tocoo(copy=False)
    return {
        "rows": to_core_array(coo_matrix.row, np.uint32),
        "columns": to_core_array(coo_matrix.col, np.uint32),
        "values": to_core_array(coo_matrix.data, np.float64),
    }


def to_dense(X: Any) -> Any:
    """Convert a sparse matrix to an array. Any other X is returned unchanged."""
    return X.toarray() if scipy.sparse.issparse(X) else X


def create_diagonal_matrix(diagonal: NDArray[np.float64]) -> Any:
    """Create a CSR array with the given diagonal."""
    return scipy.sparse.dia_array((diagonal[None], [0]), shape=(len(diagonal), len(diagonal))).tocsr()


def is_square(X: Any) -> bool:
    """Return whether X, which must have a ``shape``, is a square matrix."""
    return bool(len(X.shape) == 2 and X.shape[0] == X.shape[1])


def is_symmetric(X: Any) -> bool:
    """Return whether a sparse or dense matrix is non-empty and equals its transpose within `SYMMETRY_TOLERANCE`."""
    if not is_square(X) or X.shape[0] == 0:
        return False
    X = scipy.sparse.csr_array(X, dtype=float) if scipy.sparse.issparse(X) else np.asarray(X, dtype=float)
    return bool(abs(X - X.T).max() <= SYMMETRY_TOLERANCE * abs(X).max())
