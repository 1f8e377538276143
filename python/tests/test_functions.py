"""`score`, `compare` and `verify`."""

from pathlib import Path
from typing import Any, NamedTuple

import networkx
import numpy as np
import pandas
import pytest
from helpers import KARATE, MOON_CLASSES, MOONS, compute_ncut
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.neighbors import kneighbors_graph
from tightcut import Result, TightCut, TightCutWarning, compare, score, verify

# The name of the club that each vertex of `KARATE` joined. That partition is not optimal.
KARATE_CLUBS = [club for _, club in networkx.karate_club_graph().nodes(data="club")]


class CertifiedResult(NamedTuple):
    """The result of a run, and the path of its certificate."""

    result: Result
    path: Path


@pytest.fixture(scope="module")
def karate_score(tmp_path_factory: pytest.TempPathFactory) -> CertifiedResult:
    path = tmp_path_factory.mktemp("karate") / "proof.npz"
    with pytest.warns(TightCutWarning, match="a partition with a cut"):
        return CertifiedResult(score(KARATE, KARATE_CLUBS, certificate=path), path)


def test_score_string_labels_returns_their_ncut(karate_score: CertifiedResult) -> None:
    assert karate_score.result.cut == pytest.approx(compute_ncut(KARATE, karate_score.result.labels))


def test_score_ambiguous_square_matrix_requires_affinity() -> None:
    for matrix in (kneighbors_graph(MOONS, 5), euclidean_distances(MOONS)):
        with pytest.raises(ValueError, match="affinity"):
            score(matrix, MOON_CLASSES)


@pytest.fixture(scope="module")
def karate_comparison() -> Result:
    return compare(KARATE, 2, labels={"<b>clubs": KARATE_CLUBS}, truth=KARATE_CLUBS)


def test_compare_partition_equal_to_truth_has_nmi_1(karate_comparison: Result) -> None:
    methods = pandas.DataFrame(karate_comparison.methods).set_index("method")
    assert methods.loc["<b>clubs", "nmi"] == pytest.approx(1)


def test_compare_report_escapes_partition_names(karate_comparison: Result) -> None:
    assert "<b>clubs" not in karate_comparison.to_html()


def test_result_html_repr_is_iframe(karate_comparison: Result) -> None:
    assert karate_comparison._repr_html_().startswith("<iframe")


def test_verify_returns_bound_of_score(karate_score: CertifiedResult) -> None:
    assert verify(KARATE, karate_score.path) == karate_score.result.tightened_bound < karate_score.result.cut


def test_verify_rejects_another_graph(karate_score: CertifiedResult) -> None:
    with pytest.raises(ValueError, match="another graph"):
        verify(2 * KARATE, karate_score.path)


@pytest.mark.parametrize("params", [{"n_neighbors": 6, "metric": "cosine"}, {"affinity": "rbf", "gamma": 0.3}])
def test_verify_rebuilds_graph_from_recorded_options(tmp_path: Path, params: dict[str, Any]) -> None:
    points = np.random.default_rng(0).normal(size=(80, 3))
    path = tmp_path / "proof.npz"
    model = TightCut(3, objective="ratio", **params).fit(points, vertex_weights=[1, 2] * 40, certificate=path)
    with pytest.warns(TightCutWarning, match="vertex weights stored in the certificate"):
        assert verify(points, path) == model.tightened_bound_


@pytest.fixture(scope="module")
def balanced_cycle(tmp_path_factory: pytest.TempPathFactory) -> CertifiedResult:
    """A cycle of 30 vertices in 3 clusters, with an imbalance of up to 0.2."""
    path = tmp_path_factory.mktemp("cycle") / "proof.npz"
    return CertifiedResult(TightCut(3, balance=0.2).fit(networkx.cycle_graph(30), certificate=path).result_, path)


def test_verify_accepts_stricter_size_limits(balanced_cycle: CertifiedResult) -> None:
    bound = verify(networkx.cycle_graph(30), balanced_cycle.path, n_clusters=3, objective="ncut", balance=0.1)
    assert bound == balanced_cycle.result.tightened_bound


def test_verify_without_size_limits_warns_about_recorded_limits(balanced_cycle: CertifiedResult) -> None:
    with pytest.warns(TightCutWarning, match="size 6 to 12"):
        assert verify(networkx.cycle_graph(30), balanced_cycle.path) == balanced_cycle.result.tightened_bound


@pytest.mark.parametrize("params", [{"n_clusters": 2}, {"objective": "ratio"}, {"balance": 0.3}, {"balance": None}])
def test_verify_rejects_another_problem(balanced_cycle: CertifiedResult, params: dict[str, Any]) -> None:
    with pytest.raises(ValueError, match="certificate is"):
        verify(networkx.cycle_graph(30), balanced_cycle.path, **params)


@pytest.fixture(scope="module")
def karate_modularity(tmp_path_factory: pytest.TempPathFactory) -> CertifiedResult:
    """The communities of the karate club at resolution 0.8."""
    path = tmp_path_factory.mktemp("modularity") / "proof.npz"
    model = TightCut("auto", objective="modularity", resolution=0.8)
    return CertifiedResult(model.fit(networkx.karate_club_graph(), certificate=path).result_, path)


def test_modularity_upper_bound_is_tight_on_karate_club(karate_modularity: CertifiedResult) -> None:
    assert 0 <= karate_modularity.result.modularity_bound - karate_modularity.result.modularity < 0.005


def test_verify_modularity_accepts_any_cluster_count(karate_modularity: CertifiedResult) -> None:
    bound = verify(networkx.karate_club_graph(), karate_modularity.path, n_clusters=9, resolution=0.8)
    assert bound == karate_modularity.result.tightened_bound


def test_verify_modularity_rejects_another_resolution(karate_modularity: CertifiedResult) -> None:
    with pytest.raises(ValueError, match=r"resolution=0\.8"):
        verify(networkx.karate_club_graph(), karate_modularity.path, resolution=1)
