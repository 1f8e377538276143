"""The functions `score`, `compare` and `verify`.

Each takes the parameters of `TightCut` as keywords. If ``affinity`` is not given, a symmetric matrix or a NetworkX
graph is treated as a graph, and a non-square table as points. Any other square matrix, and one that looks like a
distance matrix, raises a ValueError that asks for ``affinity``.
"""

import json
import warnings
from collections.abc import Mapping
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _core, _inputs, _parameters
from ._dataset import build_dataset
from ._estimator import TightCut
from ._matrices import to_dense
from ._result import Result, TightCutWarning, finalize_result

# Parameters that limit the cluster sizes.
_SIZE_LIMIT_PARAMETERS = {"min_size", "max_size", "balance", "targets"}


def score(
    X: Any,
    labels: ArrayLike,
    *,
    truth: ArrayLike | None = None,
    vertex_weights: ArrayLike | None = None,
    certificate: str | PathLike[str] | None = None,
    **parameters: Any,
) -> Result:
    """Compute the cut of the partition ``labels``, from any source, and bound its distance from the optimum.

    >>> import networkx
    >>> score(networkx.cycle_graph(12), [0, 1] * 6).gap > 0.8
    True
    """
    params = _resolve_params(X, parameters)
    labels = _parameters.encode_labels(labels, "labels")
    dataset = build_dataset(
        X,
        params,
        cluster_count=len(np.unique(labels[labels >= 0])),
        vertex_weights=vertex_weights,
        true_labels=truth,
        certificate_path=certificate,
    )
    options = _parameters.build_solver_options(params, keep_certificate=certificate is not None)
    return finalize_result(dataset.score(labels, options), certificate)


def compare(
    X: Any,
    n_clusters: int,
    *,
    labels: Mapping[str, ArrayLike] | None = None,
    repeats: int = 1,
    truth: ArrayLike | None = None,
    vertex_weights: ArrayLike | None = None,
    **parameters: Any,
) -> Result:
    """Compare all methods, and the named partitions in ``labels``, against one proved bound.

    The result describes the partition with the lowest cut. Its ``methods`` has one row for each method and partition.

    >>> import networkx
    >>> compare(networkx.cycle_graph(12), 2).methods[-1]["method"]
    'auto'
    """
    params = _resolve_params(X, parameters | {"n_clusters": n_clusters})
    named_partitions = [
        (str(name), _parameters.encode_labels(partition, name)) for name, partition in (labels or {}).items()
    ]
    dataset = build_dataset(
        X,
        params,
        cluster_count=_parameters.to_cluster_count(n_clusters),
        vertex_weights=vertex_weights,
        true_labels=truth,
    )
    return finalize_result(dataset.compare(named_partitions, max(repeats, 0), _parameters.build_solver_options(params)))


def verify(
    X: Any, certificate: str | PathLike[str], *, vertex_weights: ArrayLike | None = None, **parameters: Any
) -> float:
    """Check a saved certificate against the graph of X, and return the bound that it proves.

    The graph is built with the options that the certificate records, unless ``parameters`` override them.
    For modularity the bound is on 1 - modularity, and holds for any number of clusters.

    Raises
    ------
    ValueError
        With the reason, if the certificate is for another graph, is corrupt, or claims a higher bound than it proves.
        Also if ``n_clusters``, ``objective``, ``resolution`` or a size limit is given and the claim does not cover it.
    """
    proof = _core.Certificate(certificate)
    recorded_params = _parameters.extract_graph_params(json.loads(proof.recipe_json)) | {
        "n_clusters": proof.cluster_count,
        "objective": proof.objective,
        "order": proof.vertex_order,
    }
    params = _resolve_params(X, recorded_params | parameters)
    if params["objective"] == "auto":
        params["objective"] = "ncut"
    options = _parameters.build_solver_options(params)
    _check_problem_matches(proof, params)
    if proof.uses_dense_features and _inputs.INPUT_KINDS.get(params["affinity"]) == "points":
        X = [to_dense(view) for view in X] if _inputs.is_view_list(X) else to_dense(X)

    dataset = build_dataset(X, params, cluster_count=proof.cluster_count, vertex_weights=vertex_weights)
    bound = dataset.verify(proof)

    if dataset.are_self_loops_ignored(proof):
        warnings.warn("the certificate is for the graph without its self-loops", TightCutWarning, stacklevel=2)
    if proof.has_vertex_weights and vertex_weights is None:
        message = "using the vertex weights stored in the certificate; pass vertex_weights to check it against yours"
        warnings.warn(message, TightCutWarning, stacklevel=2)
    if proof.size_limits is not None:
        min_size, max_size = proof.size_limits
        message = f"the certificate is only valid for clusters of size {min_size:.17g} to {max_size:.17g}"
        if not parameters.keys() & _SIZE_LIMIT_PARAMETERS:
            warnings.warn(message, TightCutWarning, stacklevel=2)
        elif not dataset.are_size_limits_covered(proof, options):
            raise ValueError(f"{message}, but the given limits allow other sizes")
    return bound


def _resolve_params(X: Any, overrides: dict[str, Any]) -> dict[str, Any]:
    """Return the defaults of `TightCut` with ``overrides`` applied, and with ``affinity="auto"`` resolved for X."""
    params = dict(TightCut(**overrides).get_params(deep=False))
    return params | {"affinity": _inputs.resolve_affinity(X, params["affinity"], symmetric_is_graph=True)}


def _check_problem_matches(proof: _core.Certificate, params: dict[str, Any]) -> None:
    """Raise ValueError if ``params`` has another resolution, objective or cluster count than the certificate."""
    if params["resolution"] not in (None, proof.resolution):
        raise ValueError(f"the certificate is for resolution={proof.resolution!r}, not {params['resolution']!r}")
    certified_params: dict[str, str | int] = {"objective": proof.objective}
    if proof.objective != "modularity":  # A bound on modularity holds for any cluster count.
        certified_params["n_clusters"] = proof.cluster_count
    for name, certified_value in certified_params.items():
        if str(params[name]).replace("_", "-") not in (str(certified_value), "auto"):
            raise ValueError(f"the certificate is for {name}={certified_value!r}, not {params[name]!r}")
