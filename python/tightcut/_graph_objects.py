"""Conversion of NetworkX and igraph graphs to adjacency matrices.

Neither library is imported here: if the caller has not imported one, X cannot be a graph of it.
"""

import sys
from typing import Any

import numpy as np
import scipy.sparse

from ._matrices import create_diagonal_matrix
from ._parameters import create_parameter_error


def is_graph_object(X: Any) -> bool:
    """Return whether X is a NetworkX or igraph graph."""
    return _is_igraph(X) or ("networkx" in sys.modules and isinstance(X, sys.modules["networkx"].Graph))


def get_vertex_names(graph: Any) -> list[Any]:
    """Return the nodes of a NetworkX graph, or the ``name`` attributes (by default the indices) of an igraph graph."""
    if not _is_igraph(graph):
        return list(graph)
    names = list(graph.vs["name"] if "name" in graph.vs.attributes() else range(graph.vcount()))
    if len(set(names)) < len(names):
        raise ValueError("invalid graph with duplicate vertex names: expected a unique name for each vertex")
    return names


def order_vertex_names(names: list[Any], order: str | None) -> list[Any]:
    """Sort ``names`` if ``order`` is "ids": numerically if all are integers, and otherwise as strings."""
    if order not in (None, "ids", "appearance"):
        raise create_parameter_error("order", order, "one of ids, appearance")
    if order != "ids":
        return names
    if all(str(name).removeprefix("-").isdecimal() for name in names):
        return sorted(names, key=lambda name: (int(name), str(name)))
    return sorted(names, key=str)


def build_adjacency_matrix(graph: Any, vertex_names: list[Any], weight: str | None = "weight") -> Any:
    """Build the sparse adjacency matrix of ``graph``, with its rows and columns in the order of ``vertex_names``.

    ``weight`` names the edge attribute that holds the weights. An edge without that attribute has weight 1.
    """
    if not vertex_names:
        raise ValueError("invalid graph with 0 nodes: expected at least 1 node")
    graph_names = get_vertex_names(graph)
    if set(vertex_names) != set(graph_names):
        raise ValueError("invalid views with different nodes: expected the same nodes in every graph")
    if not _is_igraph(graph):
        return sys.modules["networkx"].to_scipy_sparse_array(graph, vertex_names, float, weight)

    index_of_name = {name: index for index, name in enumerate(vertex_names)}
    matrix_indices = np.array([index_of_name[name] for name in graph_names])
    endpoints = matrix_indices[np.array(graph.get_edgelist(), dtype=np.intp).reshape(-1, 2)]
    attribute_values = graph.es[weight] if weight in graph.es.attributes() else [1.0] * len(endpoints)
    weights = np.array([1.0 if value is None else value for value in attribute_values], dtype=np.float64)
    matrix = scipy.sparse.csr_array((weights, tuple(endpoints.T)), shape=(len(vertex_names), len(vertex_names)))
    if graph.is_directed():
        return matrix
    return matrix + matrix.T - create_diagonal_matrix(matrix.diagonal())


def _is_igraph(X: Any) -> bool:
    return "igraph" in sys.modules and isinstance(X, sys.modules["igraph"].Graph)
