"""Balanced k-way partitioning: `part_graph`, multiple balance constraints and unequal targets."""

from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import networkx
import numpy as np
import pytest
from tightcut import TightCut, TightCutWarning, part_graph, verify

# The adjacency matrix of a grid with 600 vertices.
GRID = networkx.to_scipy_sparse_array(networkx.grid_2d_graph(20, 30))
# Two weights for each vertex of `GRID`. The second is nonzero only in the first quarter of the grid.
VERTEX_WEIGHTS = np.c_[np.ones(600), np.arange(600) < 150]
# Each part's target fraction of the total weight.
TARGET_FRACTIONS = np.array([0.5, 0.3, 0.2])
# The parameters that make the estimator minimize the edge cut of an adjacency matrix.
EDGE_CUT_PARAMS = {"affinity": "precomputed", "objective": "edge-cut"}


class CertifiedModel(NamedTuple):
    """A fitted model, and the path of its certificate."""

    model: TightCut
    path: Path


@pytest.fixture(scope="module")
def unequal_partition(tmp_path_factory: pytest.TempPathFactory) -> CertifiedModel:
    path = tmp_path_factory.mktemp("targets") / "proof"
    model = TightCut(3, targets=["50%", 0.3, 0.2], **EDGE_CUT_PARAMS)
    return CertifiedModel(model.fit(GRID, vertex_weights=VERTEX_WEIGHTS, certificate=path), path)


def assert_within_targets(labels: np.ndarray) -> None:
    for weights in VERTEX_WEIGHTS.T:
        assert (np.bincount(labels, weights) <= 1.03 * TARGET_FRACTIONS * weights.sum()).all()


def test_part_graph_is_independent_of_graph_representation() -> None:
    neighbor_lists = [GRID.indices[start:end][::-1] for start, end in pairwise(GRID.indptr)]
    expected = part_graph(4, GRID)
    for actual in (
        part_graph(4, neighbor_lists),
        part_graph(4, dict(enumerate(neighbor_lists))),
        part_graph(4, None, GRID.indptr, GRID.indices),
    ):
        assert actual.edge_cuts == expected.edge_cuts
        assert (actual.vertex_part == expected.vertex_part).all()


def test_part_graph_returns_edge_cut_of_its_partition() -> None:
    edge_cut, labels = part_graph(4, GRID)
    rows, columns = GRID.nonzero()
    assert edge_cut == (labels[rows] != labels[columns]).sum() / 2


def test_part_graph_default_imbalance_is_3_percent() -> None:
    assert np.bincount(part_graph(4, GRID).vertex_part).max() <= 154


def test_part_graph_meets_targets_for_each_weight() -> None:
    assert_within_targets(part_graph(3, GRID, vweights=VERTEX_WEIGHTS.ravel(), tpwgts=TARGET_FRACTIONS).vertex_part)


def test_part_graph_infeasible_balance_warns_and_returns_partition() -> None:
    with pytest.warns(TightCutWarning, match="outside the limits"):
        labels = part_graph(3, GRID, vweights=[5000] + [1] * 599).vertex_part
    assert (labels == labels[0]).sum() == 1


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ({"xadj": [0, 1, 2], "adjncy": [1, 2]}, "neighbour 2"),
        ({"xadj": [0, 2, 1], "adjncy": [1]}, "never fall"),
        ({"xadj": [0, 1, 2]}, "both xadj and adjncy"),
        ({"adjacency": GRID, "vweights": [1, 2]}, "vweights"),
        ({"adjacency": GRID, "tpwgts": [1, 1]}, "add up to 2"),
        ({"adjacency": GRID, "balance": 1.03}, "3%"),
    ],
)
def test_part_graph_invalid_argument_reports_cause(arguments: dict[str, Any], expected_message: str) -> None:
    with pytest.raises(ValueError, match=expected_message):
        part_graph(2, **arguments)


def test_estimator_meets_targets_for_each_weight(unequal_partition: CertifiedModel) -> None:
    assert_within_targets(unequal_partition.model.labels_)


def test_verify_accepts_targets_of_certificate(unequal_partition: CertifiedModel) -> None:
    bound = verify(GRID, unequal_partition.path, targets=TARGET_FRACTIONS, **EDGE_CUT_PARAMS)
    assert bound == unequal_partition.model.tightened_bound_ <= unequal_partition.model.cut_


def test_verify_rejects_targets_outside_certificate_limits(unequal_partition: CertifiedModel) -> None:
    with pytest.raises(ValueError, match="allow other sizes"):
        verify(GRID, unequal_partition.path, targets=[0.8, 0.1, 0.1], **EDGE_CUT_PARAMS)
