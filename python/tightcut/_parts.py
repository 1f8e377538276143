"""Balanced k-way partitioning with the interface of pymetis."""

import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._matrices import is_square
from ._parameters import SEED_MODULUS, create_parameter_error, to_thread_count
from ._result import TightCutWarning


# Pickles store this class's module and name, so neither may be renamed.
class Parts(NamedTuple):
    """The total weight of the edges between parts, and the part of each vertex."""

    edge_cuts: float
    vertex_part: NDArray[np.int32]


class _CsrArrays(NamedTuple):
    """A graph in CSR form, before validation."""

    # The start of each vertex's range in `neighbors`, followed by the total length.
    offsets: Any
    # The concatenated neighbor lists.
    neighbors: Any
    # One weight for each entry of `neighbors`, or None for unit weights.
    edge_weights: Any = None


def part_graph(
    nparts: int,
    adjacency: Any = None,
    xadj: ArrayLike | None = None,
    adjncy: ArrayLike | None = None,
    vweights: ArrayLike | None = None,
    eweights: ArrayLike | None = None,
    tpwgts: ArrayLike | None = None,
    *,
    contiguous: bool | None = False,
    balance: float | str = 0.03,
    effort: str = "fast",
    seed: int = 0,
    n_jobs: int | None = None,
) -> Parts:
    """Compute a balanced k-way partition with a low edge cut, from the arguments of ``pymetis.part_graph``.

    The graph is either ``adjacency`` (a weighted SciPy sparse matrix, or one neighbor list for each vertex) or the CSR
    arrays ``xadj`` and ``adjncy``. ``vweights`` may have several weights for each vertex, and each is balanced.
    ``tpwgts`` has each part's target fraction of the total weight. If the balance constraints cannot be met, the
    function warns and returns the best-balanced partition that it found.

    >>> part_graph(2, [[1], [0, 2], [1, 3], [2]]).vertex_part.tolist()
    [0, 0, 1, 1]
    """
    if (adjacency is None) == (xadj is None) or (xadj is None) != (adjncy is None):
        raise ValueError("pass either adjacency, or both xadj and adjncy")
    csr = _CsrArrays(xadj, adjncy) if adjacency is None else _to_csr_arrays(adjacency)
    offsets = _to_index_array(csr.offsets, "xadj")
    neighbors = _to_index_array(csr.neighbors, "adjncy")
    edge_weights = csr.edge_weights if eweights is None else eweights
    if edge_weights is not None:
        edge_weights = np.ascontiguousarray(edge_weights, dtype=np.float64)
        if edge_weights.shape != neighbors.shape:
            raise ValueError(
                f"invalid eweights with shape {edge_weights.shape}: "
                f"expected one weight for each of the {neighbors.size} entries of the neighbor lists"
            )
    if not isinstance(nparts, int | np.integer) or nparts < 1:
        raise create_parameter_error("nparts", nparts, "a positive integer")

    vertex_count = max(len(offsets) - 1, 0)
    request = {
        "offsets": offsets,
        "neighbors": neighbors,
        "edge_weights": edge_weights,
        "vertex_weights": _split_columns(vweights, vertex_count, "vweights"),
        "part_count": nparts,
        "target_fractions": [column.tolist() for column in _split_columns(tpwgts, nparts, "tpwgts")],
        "balance": str(balance),
        "connected": bool(contiguous),
        "effort": effort,
        "seed": int(seed) % SEED_MODULUS,
        "thread_count": to_thread_count(n_jobs),
    }
    result = _core.partition_kway(request)
    if result["constraint_violation"] is not None:
        message = f"returning the best partition found, but {result['constraint_violation']}"
        warnings.warn(message, TightCutWarning, stacklevel=2)
    edge_cut = result["edge_cut"]
    return Parts(int(edge_cut) if edge_cut.is_integer() else edge_cut, result["labels"])


def _to_csr_arrays(adjacency: Any) -> _CsrArrays:
    """Convert a sparse matrix, a ``pymetis.CSRAdjacency``, or a sequence or mapping of neighbor lists."""
    if scipy.sparse.issparse(adjacency):
        if not is_square(adjacency) or adjacency.dtype.kind == "c":
            raise ValueError(
                f"invalid adjacency with shape {adjacency.shape} and dtype {adjacency.dtype}: "
                "expected a square matrix of real numbers"
            )
        matrix = adjacency.tocsr()
        return _CsrArrays(matrix.indptr, matrix.indices, matrix.data)
    if hasattr(adjacency, "adj_starts"):
        return _CsrArrays(adjacency.adj_starts, adjacency.adjacent)
    if isinstance(adjacency, np.ndarray) and is_square(adjacency):
        raise ValueError(
            "adjacency is a square array, which could be a matrix or neighbor lists; "
            "pass a sparse matrix or a list of lists"
        )
    if isinstance(adjacency, Mapping) and set(adjacency) != set(range(len(adjacency))):
        raise ValueError(f"invalid keys in adjacency: expected the vertex indices 0 to {len(adjacency) - 1}")
    neighbor_lists = [list(adjacency[vertex]) for vertex in range(len(adjacency))]
    offsets = np.cumsum([0, *map(len, neighbor_lists)])
    return _CsrArrays(offsets, [neighbor for neighbor_list in neighbor_lists for neighbor in neighbor_list])


def _to_index_array(values: Any, name: str) -> NDArray[np.int64]:
    array = np.asarray(values)
    if array.ndim != 1 or (array.size > 0 and array.dtype.kind not in "iu"):
        raise ValueError(
            f"invalid {name} with shape {array.shape} and dtype {array.dtype}: expected a 1-D array of integers"
        )
    return np.ascontiguousarray(array, dtype=np.int64)


def _split_columns(values: ArrayLike | None, row_count: int, name: str) -> list[NDArray[np.float64]]:
    """Split a matrix with ``row_count`` rows into its columns. The matrix may be flattened in row-major order."""
    if values is None or row_count == 0:
        return []
    matrix = np.asarray(values, dtype=np.float64)
    if matrix.size == 0 or matrix.size % row_count != 0 or (matrix.ndim != 1 and len(matrix) != row_count):
        raise ValueError(
            f"invalid {name} with shape {matrix.shape}: expected {row_count} rows of one or more numbers each"
        )
    return list(matrix.reshape(row_count, -1).T.copy())
