"""The additional searches of ``n_seeds``, run in this process or on the workers of an open Dask client."""

from copy import deepcopy
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._dask_detection import has_dask_client
from ._dataset import extract_graph
from ._inputs import convert_views
from ._parameters import SEED_MODULUS, create_parameter_error


@dataclass(frozen=True)
class _SearchProblem:
    """The input that all searches on the workers have in common. It refers to vertices, not to input rows."""

    # The sparse adjacency matrix, with its self-loops.
    adjacency: Any
    # One array of vertex weights for each balance constraint.
    vertex_weights: list[NDArray[Any]]
    # Whether the self-loops stand for identical rows.
    has_merged_points: bool
    # The solver options. They also contain the keys of the graph options.
    options: dict[str, Any]


def search_additional_seeds(
    dataset: _core.Dataset, options: dict[str, Any], n_seeds: Any, row_weights: NDArray[np.float64] | None
) -> list[NDArray[np.int32]]:
    """Search from each of the ``n_seeds - 1`` seeds after ``options["seed"]``, and return each search's row labels.

    ``row_weights`` has one row for each input row and one column for each balance constraint.
    """
    if not isinstance(n_seeds, Integral) or n_seeds < 1:
        raise create_parameter_error("n_seeds", n_seeds, "a positive integer")
    if n_seeds == 1:
        return []
    if not options["n_clusters"] or options["time_limit"] is not None:
        raise create_parameter_error("n_seeds", n_seeds, "1, unless n_clusters is an integer and time_limit is None")
    seeds = [(options["seed"] + offset) % SEED_MODULUS for offset in range(1, int(n_seeds))]
    options = options | {"bound": "none", "keep_embedding": False, "keep_certificate": False}
    if has_dask_client():
        return _search_on_workers(dataset, options, seeds, row_weights)
    return [dataset.solve(options | {"seed": seed}).copy_labels() for seed in seeds]


def _search_on_workers(
    dataset: _core.Dataset, options: dict[str, Any], seeds: list[int], row_weights: NDArray[np.float64] | None
) -> list[NDArray[np.int32]]:
    """Send the graph to the workers, with all per-row data reduced to vertices, and run one task for each seed."""
    from ._distributed import map_on_workers

    adjacency, vertex_of_row = extract_graph(dataset, include_self_loops=True)
    _, first_row_of_vertex = np.unique(vertex_of_row, return_index=True)
    if row_weights is None:
        row_weights = np.ones((len(vertex_of_row), 1))
    vertex_weights = [np.bincount(vertex_of_row, column) for column in row_weights.T]
    options = options | {"fusion": None, "init": [labels[first_row_of_vertex] for labels in options["init"]]}
    if options["fixed"] is not None:
        fixed_vertices = np.full(len(first_row_of_vertex), -1, np.int32)
        np.maximum.at(fixed_vertices, vertex_of_row, options["fixed"])
        options["fixed"] = fixed_vertices
    problem = _SearchProblem(adjacency, vertex_weights, len(vertex_of_row) > adjacency.shape[0], options)
    return [vertex_labels[vertex_of_row] for vertex_labels in map_on_workers(_search_from_seed, problem, seeds)]


def _search_from_seed(problem: _SearchProblem, seed: int) -> NDArray[np.int32]:
    """Run one single-threaded search on a worker, and return the label of each vertex."""
    # Arrays that were received over the network may be misaligned, and their copies are not.
    vertex_weights = deepcopy(problem.vertex_weights)
    options = deepcopy(problem.options)
    dataset = _core.Dataset(
        convert_views(problem.adjacency, "precomputed", order=None),
        options,
        cluster_count=None,
        vertex_weights=vertex_weights,
        true_labels=None,
        thread_count=1,
        has_merged_points=problem.has_merged_points,
    )
    return dataset.solve(options | {"seed": seed}).copy_labels()
