"""Construction of the extension module's dataset from X, and extraction of its graph."""

from os import PathLike
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, NDArray

from . import _core, _parameters
from ._dask_detection import is_dask_array, is_distributed_table
from ._inputs import convert_views
from ._matrices import create_diagonal_matrix


def build_dataset(
    X: Any,
    params: dict[str, Any],
    *,
    cluster_count: int | None = None,
    vertex_weights: ArrayLike | None = None,
    true_labels: ArrayLike | None = None,
    certificate_path: str | PathLike[str] | None = None,
) -> _core.Dataset:
    """Build the graph of X. If a certificate could not be saved to ``certificate_path``, fail before any work."""
    if certificate_path is not None:
        if params["bound"] == "none":
            raise ValueError('invalid bound="none": expected "tight" or "spectral", as a certificate proves a bound')
        _core.check_writable(certificate_path)
    options = _parameters.build_graph_options(params)
    encoded_true_labels = None if true_labels is None else _parameters.encode_labels(true_labels, "truth")
    X = wrap_dask_points(X, params)
    thread_count = _parameters.to_thread_count(params["n_jobs"])
    weight_matrix = _parameters.to_vertex_weight_matrix(vertex_weights)
    if is_distributed_table(X):
        source = X.create_dataset_source()
    else:
        source = convert_views(X, params["affinity"], params.get("order"))
    return _core.Dataset(
        source,
        options,
        cluster_count=cluster_count,
        vertex_weights=[] if weight_matrix is None else list(weight_matrix.T.copy()),
        true_labels=encoded_true_labels,
        thread_count=thread_count,
    )


def wrap_dask_points(X: Any, params: dict[str, Any]) -> Any:
    """Wrap a Dask array of points in a `_distributed.Table`. Any other X is returned unchanged."""
    if not is_dask_array(X) or params["affinity"] != "nearest_neighbors":
        return X
    if params["fusion"] is not None:
        expected = "None for a Dask array, as a fusion needs its views in memory"
        raise _parameters.create_parameter_error("fusion", params["fusion"], expected)
    from ._distributed import Table

    return Table(X, _parameters.build_graph_options(params))


def extract_graph(dataset: _core.Dataset, *, include_self_loops: bool) -> tuple[Any, NDArray[np.intp]]:
    """Return the adjacency matrix of ``dataset`` as a CSR array, and the vertex of each input row.

    Identical rows have the same vertex.
    """
    csr = dataset.copy_adjacency()
    vertex_count = len(csr["offsets"]) - 1
    adjacency = scipy.sparse.csr_array(
        (csr["weights"], csr["columns"].astype(np.int32), csr["offsets"].astype(np.int32)),
        shape=(vertex_count, vertex_count),
    )
    if include_self_loops and (self_loop_weights := dataset.copy_self_loop_weights()) is not None:
        adjacency = adjacency + create_diagonal_matrix(self_loop_weights)
    return adjacency, dataset.copy_vertex_of_row().astype(np.intp)


def extract_row_graph(dataset: _core.Dataset, *, include_self_loops: bool) -> Any:
    """Return an adjacency matrix with one row for each input row, on which the labels have the same cut."""
    adjacency, vertex_of_row = extract_graph(dataset, include_self_loops=False)
    row_count = len(vertex_of_row)
    if row_count == adjacency.shape[0]:
        return extract_graph(dataset, include_self_loops=True)[0] if include_self_loops else adjacency

    # Divide each vertex equally among its identical rows.
    copy_counts = np.bincount(vertex_of_row)
    prolongation = scipy.sparse.csr_array((1 / copy_counts[vertex_of_row], (np.arange(row_count), vertex_of_row)))
    matrix = prolongation @ adjacency @ prolongation.T
    if (self_loop_weights := dataset.copy_self_loop_weights()) is None:
        return matrix
    # Divide each self-loop among the edges from the first of the identical rows to the others.
    _, first_row_of_vertex = np.unique(vertex_of_row, return_index=True)
    later_rows = np.setdiff1d(np.flatnonzero(self_loop_weights[vertex_of_row]), first_row_of_vertex)
    vertices = vertex_of_row[later_rows]
    weights = self_loop_weights[vertices] / (copy_counts[vertices] - 1)
    stars = scipy.sparse.csr_array((weights, (first_row_of_vertex[vertices], later_rows)), shape=matrix.shape)
    return matrix + stars + stars.T
