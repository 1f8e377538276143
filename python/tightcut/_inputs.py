"""Resolution of ``affinity="auto"``, and conversion of X to the views that the extension module takes."""

from typing import Any

import numpy as np
import scipy.sparse

from . import _core, _frames
from ._graph_objects import build_adjacency_matrix, get_vertex_names, is_graph_object, order_vertex_names
from ._matrices import extract_coo_entries, is_square, is_symmetric, to_core_matrix
from ._parameters import create_parameter_error

# The Rust library's input kind for each value of `affinity` other than "auto".
INPUT_KINDS = {
    "nearest_neighbors": "points",
    "rbf": "points",
    "precomputed": "affinity",
    "precomputed_nearest_neighbors": "distance",
    "bipartite": "bipartite",
}
# Number of leading rows and columns from which the content of a dense square matrix is inferred.
SAMPLE_SIZE = 200


def is_view_list(X: Any) -> bool:
    """Return whether X is a list of matrices or graphs, as opposed to one matrix given as a list of rows."""
    if not isinstance(X, list | tuple) or len(X) == 0:
        return False
    return all(is_graph_object(view) or getattr(view, "ndim", 0) == 2 for view in X)


def list_views(X: Any) -> list[Any]:
    """Return the views of X. A single matrix or graph is one view."""
    return list(X) if is_view_list(X) else [X]


def resolve_affinity(X: Any, affinity: str, *, symmetric_is_graph: bool) -> str:
    """Replace ``affinity="auto"`` by the value that X implies, or raise ValueError if X is ambiguous.

    A square matrix is ambiguous if it could hold either features or pairwise values. With ``symmetric_is_graph``, a
    symmetric matrix is an adjacency matrix unless it looks like a distance matrix, and any other square matrix is
    ambiguous.
    """
    if affinity != "auto":
        return affinity
    affinities = {_infer_affinity(view, symmetric_is_graph) for view in list_views(X) if not is_graph_object(view)}
    inferred = affinities.pop() if affinities else "nearest_neighbors"
    if inferred is None or affinities:
        raise ValueError(
            "X has a square matrix, which could hold features or pairwise values; "
            'pass affinity="nearest_neighbors" for features, "precomputed" for similarities, '
            'or "precomputed_nearest_neighbors" for distances'
        )
    return inferred


def convert_views(X: Any, affinity: str, order: str | None) -> list[dict[str, Any]]:
    """Convert each view of X to a ``View`` of the extension module.

    All graphs are ordered like the nodes of the first graph. Data frames are aligned to the ids of the first view, if
    it has any: its nodes, or its index.
    """
    if affinity not in INPUT_KINDS:
        raise create_parameter_error("affinity", affinity, f"one of auto, {', '.join(INPUT_KINDS)}")
    views = list_views(X)
    graphs = [view for view in views if is_graph_object(view)]
    vertex_names = order_vertex_names(get_vertex_names(graphs[0]) if graphs else [], order)
    row_ids = vertex_names if is_graph_object(views[0]) else None

    core_views = []
    for view_index, view in enumerate(views):
        input_kind = INPUT_KINDS[affinity]
        if is_graph_object(view):
            view = build_adjacency_matrix(view, vertex_names)
            input_kind = "affinity"
        elif _frames.is_frame(view):
            is_pairwise = input_kind in ("affinity", "distance") and is_square(view)
            if is_pairwise:
                view = _frames.align_columns_to_rows(view)
            elif input_kind == "bipartite":
                view = _frames.to_biadjacency_frame(view)
            elif feature_indices := _frames.find_feature_columns(view):
                view = view.iloc[:, feature_indices]
            if row_ids is not None:
                view = _frames.align_rows_to_ids(view, row_ids, is_pairwise)
            elif view_index == 0 and not _frames.has_default_index(view):
                row_ids = list(view.index)
        core_views.append(_to_core_view(view, input_kind))
    return core_views


def _infer_affinity(view: Any, symmetric_is_graph: bool) -> str | None:
    """Infer the value of ``affinity`` for one matrix. Return None if the matrix is ambiguous."""
    if not hasattr(view, "shape"):
        view = np.asarray(view)
    if not is_square(view):
        return "nearest_neighbors"
    if scipy.sparse.issparse(view):
        return "precomputed" if symmetric_is_graph and is_symmetric(view) else None
    if view.shape[0] <= 2 and not symmetric_is_graph:
        return "nearest_neighbors"

    has_matching_axis_names = (
        _frames.is_frame(view) and not _frames.has_default_index(view) and set(view.index) == set(view.columns)
    )
    matrix = np.asarray(_frames.align_columns_to_rows(view) if has_matching_axis_names else view)
    sample = np.nan_to_num(to_core_matrix(matrix[:SAMPLE_SIZE, :SAMPLE_SIZE]), nan=0, posinf=0, neginf=0)
    properties = _core.inspect_square_matrix(sample)
    if symmetric_is_graph:
        return "precomputed" if is_symmetric(matrix) and not properties["is_distance_like"] else None
    return None if properties["is_pairwise_candidate"] or has_matching_axis_names else "nearest_neighbors"


def _to_core_view(matrix: Any, input_kind: str) -> dict[str, Any]:
    if not scipy.sparse.issparse(matrix) or input_kind != "affinity":
        return {"matrix": to_core_matrix(matrix), "input_kind": input_kind}
    if not is_square(matrix) or matrix.dtype.kind == "c":
        raise ValueError(
            f"invalid affinity matrix with shape {matrix.shape} and dtype {matrix.dtype}: "
            "expected a square matrix of real numbers"
        )
    return {"vertex_count": matrix.shape[0], "entries": extract_coo_entries(matrix)}
