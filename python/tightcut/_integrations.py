"""Entry points that return clusters in the data structures of scanpy, NetworkX and igraph."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._estimator import TightCut
from ._graph_objects import build_adjacency_matrix, get_vertex_names, is_graph_object
from ._parameters import create_parameter_error

# Keys of the result that `cluster_anndata` copies to `adata.uns`, unless their value is None or absent.
_ANNDATA_RESULT_KEYS = (
    "objective",
    "k",
    "cut",
    "spectral_bound",
    "tightened_bound",
    "gap",
    "modularity",
    "modularity_bound",
    "resolution",
)


def communities(
    graph: Any, n_clusters: int | str | None = None, *, weight: str | None = "weight", **parameters: Any
) -> list[set[Any]]:
    """Cluster a NetworkX or igraph graph, and return each cluster as a set of vertex names, by descending size.

    If ``n_clusters`` is None, the clusters are communities that maximize modularity. ``weight`` names the edge
    attribute that holds the weights. Other keywords are parameters of `TightCut`.
    No bound is computed, because none is returned; use `TightCut` to obtain the bounds.

    >>> import networkx
    >>> graph = networkx.Graph(["ab", "bc", "ca", "cd", "de", "ef", "fg", "gd"])
    >>> [sorted(community) for community in communities(graph)]
    [['d', 'e', 'f', 'g'], ['a', 'b', 'c']]
    """
    if not is_graph_object(graph):
        raise ValueError(f"invalid graph of type {type(graph).__name__}: expected a NetworkX or igraph graph")
    vertex_names = get_vertex_names(graph)
    if not vertex_names:
        return []
    adjacency = build_adjacency_matrix(graph, vertex_names, weight)
    model = _fit_adjacency_matrix(adjacency, n_clusters, {"bound": "none"} | parameters)
    labels = _relabel_by_size(model.labels_)
    clusters: list[set[Any]] = [set() for _ in range(labels.max() + 1)]
    for name, label in zip(vertex_names, labels, strict=True):
        clusters[label].add(name)
    return clusters


def cluster_anndata(
    adata: Any,
    n_clusters: int | str | None = None,
    *,
    key_added: str = "tightcut",
    neighbors_key: str | None = None,
    obsp: str | None = None,
    copy: bool = False,
    **parameters: Any,
) -> Any:
    """Cluster the neighbor graph that scanpy stored in ``adata``, as ``scanpy.tl.leiden`` does.

    The labels go to ``adata.obs[key_added]``, as the categories "0", "1", … by descending cluster size. The firmness
    of each row goes to ``adata.obs[key_added + "_firmness"]``, and the cut and the bounds to ``adata.uns[key_added]``.
    If ``n_clusters`` is None, the clusters are communities that maximize modularity at ``resolution``. Other keywords
    are parameters of `TightCut`. With ``copy``, return a modified copy; otherwise modify ``adata`` and return None.
    """
    import pandas as pd

    model = _fit_adjacency_matrix(_get_connectivities(adata, neighbors_key, obsp), n_clusters, parameters)
    labels = _relabel_by_size(model.labels_)
    report = model.result_.to_dict()
    if copy:
        adata = adata.copy()
    adata.obs[key_added] = pd.Categorical.from_codes(labels, [str(label) for label in range(labels.max() + 1)])
    adata.obs[f"{key_added}_firmness"] = model.firmness_
    adata.uns[key_added] = {key: report[key] for key in _ANNDATA_RESULT_KEYS if report.get(key) is not None}
    return adata if copy else None


def _get_connectivities(adata: Any, neighbors_key: str | None, obsp: str | None) -> Any:
    """Return the adjacency matrix that ``neighbors_key`` or ``obsp`` selects, by scanpy's conventions."""
    if obsp is not None and neighbors_key is not None:
        raise ValueError("pass either obsp or neighbors_key, not both")
    if neighbors_key is not None and neighbors_key not in adata.uns:
        expected = "a key of adata.uns; run scanpy.pp.neighbors with that key_added first"
        raise create_parameter_error("neighbors_key", neighbors_key, expected)
    key = obsp or adata.uns.get(neighbors_key or "neighbors", {}).get("connectivities_key", "connectivities")
    if key not in adata.obsp:
        raise ValueError(f"adata.obsp has no key {key!r}; run scanpy.pp.neighbors first")
    return adata.obsp[key]


def _fit_adjacency_matrix(adjacency: Any, n_clusters: int | str | None, parameters: dict[str, Any]) -> TightCut:
    """Fit a model to ``adjacency``. If ``n_clusters`` is None, modularity determines it, as in the Leiden algorithm."""
    defaults = {"n_clusters": "auto", "objective": "modularity"} if n_clusters is None else {"n_clusters": n_clusters}
    params = defaults | parameters | {"affinity": "precomputed"}
    return TightCut(**params).fit(adjacency)


def _relabel_by_size(labels: NDArray[np.int32]) -> NDArray[np.intp]:
    """Renumber the clusters by descending size. Each unassigned vertex (label -1) becomes a singleton cluster."""
    labels_with_singletons = np.where(labels < 0, -1 - np.arange(len(labels)), labels)
    _, cluster_indices, cluster_sizes = np.unique(labels_with_singletons, return_inverse=True, return_counts=True)
    size_ranks = np.argsort(np.argsort(-cluster_sizes, kind="stable"))
    return size_ranks[cluster_indices]
