"""`TightCut`: the scikit-learn interface, fitted attributes, constraints, errors and side effects."""

import doctest
import importlib
import multiprocessing
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable
from typing import Any

import igraph
import networkx
import numpy as np
import pytest
from helpers import BLOBS, KARATE, MOONS, PROJECT_ROOT, compute_ncut
from sklearn.base import clone
from sklearn.datasets import make_moons
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from tightcut import TightCut, TightCutWarning, score

# The scikit-learn interface


@pytest.mark.filterwarnings("ignore::tightcut.TightCutWarning")
@parametrize_with_checks([TightCut(n_clusters=3, effort="fast")])
def test_estimator_passes_scikit_learn_check(estimator: TightCut, check: Callable[[TightCut], None]) -> None:
    check(estimator)


@pytest.fixture
def pipeline() -> Pipeline:
    return clone(make_pipeline(StandardScaler(), TightCut(2, bound="none"))).fit(MOONS)


def test_unpickled_pipeline_predicts_training_labels(pipeline: Pipeline) -> None:
    unpickled = pickle.loads(pickle.dumps(pipeline))
    assert np.array_equal(unpickled.predict(MOONS), pipeline[-1].labels_)


def test_unpickled_pipeline_predicts_classes_of_new_points(pipeline: Pipeline) -> None:
    unpickled = pickle.loads(pickle.dumps(pipeline))
    queries, classes = make_moons(100, noise=0.05, random_state=1)
    assert adjusted_rand_score(classes, unpickled.predict(queries)) > 0.9


def test_unpickled_model_provides_embedding_and_report(pipeline: Pipeline) -> None:
    model = pickle.loads(pickle.dumps(pipeline))[-1]
    assert model.embedding_.shape == (200, 5)
    assert "<svg" in model.result_.to_html()


@pytest.mark.parametrize("module_name", ["tightcut", "tightcut._estimator", "tightcut._functions"])
def test_docstring_examples_pass(module_name: str) -> None:
    results = doctest.testmod(importlib.import_module(module_name))
    assert results.failed == 0
    assert results.attempted > 0


# Fitted attributes


@pytest.fixture(scope="module")
def moons_model() -> TightCut:
    return TightCut(2).fit(MOONS)


def test_cut_equals_ncut_of_affinity_matrix(moons_model: TightCut) -> None:
    assert moons_model.cut_ == pytest.approx(compute_ncut(moons_model.affinity_matrix_, moons_model.labels_))


def test_bounds_are_ordered_below_cut(moons_model: TightCut) -> None:
    assert 0 < moons_model.spectral_bound_ < moons_model.tightened_bound_ <= moons_model.cut_


def test_gap_is_relative_distance_from_tightened_bound(moons_model: TightCut) -> None:
    assert moons_model.gap_ == pytest.approx(1 - moons_model.tightened_bound_ / moons_model.cut_)


def test_embedding_has_k_plus_extra_vectors_columns(moons_model: TightCut) -> None:
    assert moons_model.embedding_.shape == (200, 5)


@pytest.mark.parametrize("objective", ["auto", "modularity"])
def test_auto_cluster_count_equals_clique_count(objective: str) -> None:
    model = TightCut("auto", objective=objective).fit(networkx.ring_of_cliques(5, 9))
    assert model.n_clusters_ == 5
    assert model.embedding_.shape == (45, 8)


def test_modularity_equals_networkx_modularity() -> None:
    graph = networkx.ring_of_cliques(5, 9)
    model = TightCut("auto", objective="modularity").fit(graph)
    communities = [np.flatnonzero(model.labels_ == label) for label in range(5)]
    assert model.result_.modularity == pytest.approx(networkx.community.modularity(graph, communities))


@pytest.mark.parametrize("convert", [networkx.Graph.copy, igraph.Graph.from_networkx], ids=["networkx", "igraph"])
def test_modularity_with_self_loops_equals_networkx_and_igraph(convert: Callable[[networkx.Graph], Any]) -> None:
    graph = networkx.read_weighted_edgelist(PROJECT_ROOT / "tests/stored/3e720f8/self_loops.edges", nodetype=int)
    model = TightCut("auto", objective="modularity", bound="none").fit(convert(graph))
    communities = networkx.utils.groups(dict(zip(graph, model.labels_, strict=True))).values()
    modularity = model.result_.modularity
    assert modularity == pytest.approx(networkx.community.modularity(graph, communities))
    assert modularity == pytest.approx(igraph.Graph.from_networkx(graph).modularity(model.labels_, "weight"))
    assert model.affinity_matrix_.diagonal().sum() == 23
    assert model.embedding_.shape == (21, model.n_clusters_ + 3)


# Constraints


def test_min_size_and_fixed_vertices_hold_together() -> None:
    fixed = np.full(200, -1)
    fixed[:2] = [2, 0]
    labels = TightCut(3, min_size="30%", bound="none").fit(MOONS, fixed=fixed).labels_
    assert np.bincount(labels).min() >= 60
    assert labels[:2].tolist() == [2, 0]


def create_unequal_cliques() -> networkx.Graph:
    """Create cliques of 89 and 11 vertices that one edge joins."""
    graph = networkx.disjoint_union(networkx.complete_graph(89), networkx.complete_graph(11))
    graph.add_edge(0, 99)
    return graph


@pytest.mark.parametrize("min_size", [0.11, np.float32(0.11), "11%"])
def test_min_size_fraction_admits_cluster_exactly_at_limit(min_size: float | str) -> None:
    model = TightCut(2, min_size=min_size, bound="none")
    assert model.fit(create_unequal_cliques(), vertex_weights=np.full(100, 0.5)).result_.sizes == [44.5, 5.5]


def test_min_size_fraction_excludes_cluster_below_limit() -> None:
    model = TightCut(2, min_size=0.12, bound="none")
    assert min(model.fit(create_unequal_cliques(), vertex_weights=np.full(100, 0.5)).result_.sizes) >= 6


# Errors and warnings


@pytest.mark.parametrize(
    ("params", "X", "expected_message"),
    [
        ({"affinity": "precomputed"}, -KARATE, "negative"),
        ({"affinity": "precomputed", "n_clusters": 40}, KARATE, "only 34 vertices"),
        ({"objective": "best"}, MOONS, 'invalid objective="best": expected one of auto, ncut'),
        ({"n_clusters": -1}, MOONS, "invalid n_clusters=-1: expected a positive integer"),
        ({"n_clusters": 0}, networkx.ring_of_cliques(5, 9), "invalid n_clusters=0: expected a positive integer"),
        ({"n_jobs": 0}, MOONS, "invalid n_jobs=0: expected a nonzero integer"),
        ({"min_size": 150}, MOONS, "are infeasible"),
        ({"balance": 1.03}, MOONS, "3%"),
        ({"memory": 5}, MOONS, r"invalid memory=5: expected at least 1e\+06 bytes"),
        ({"init": [0, 1]}, MOONS, "2 labels for 200"),
    ],
)
def test_fit_invalid_input_reports_cause(params: dict[str, Any], X: Any, expected_message: str) -> None:
    with pytest.raises(ValueError, match=expected_message):
        TightCut(**({"n_clusters": 2} | params)).fit(X)


def test_fit_wrong_vertex_weight_count_raises_value_error() -> None:
    with pytest.raises(ValueError, match="50 vertex weights for 100 rows"):
        TightCut(2).fit(create_unequal_cliques(), vertex_weights=np.ones((50, 2)))


@pytest.mark.parametrize(
    ("params", "expected_message"),
    [
        ({"memory": 1e6}, "raise memory$"),
        ({"objective": "edge-cut"}, "add balance=0.03,"),
        ({"radius": 1.0}, 'radius requires connect="ball"'),
    ],
)
def test_library_errors_use_python_keywords(params: dict[str, Any], expected_message: str) -> None:
    points = np.random.default_rng(0).normal(size=(20_000, 3))
    with pytest.raises(ValueError, match=expected_message):
        TightCut(2, **params).fit(points)


def test_fit_disconnected_graph_emits_warning() -> None:
    with pytest.warns(TightCutWarning, match="3 components"):
        TightCut(2).fit(networkx.disjoint_union_all([networkx.cycle_graph(4)] * 3))


# Side effects, signals and processes


def test_predict_is_unaffected_by_mutation_of_training_data() -> None:
    X = BLOBS.copy()
    model = TightCut(2, bound="none").fit(X)
    X[:] = X[::-1].copy()
    assert np.array_equal(model.predict(BLOBS), model.labels_)


def test_predict_is_unaffected_by_set_params_after_fit() -> None:
    model = TightCut(2, bound="none").fit(BLOBS)
    assert np.array_equal(model.set_params(metric="other").predict(BLOBS), model.labels_)


def test_default_random_state_does_not_advance_global_generator() -> None:
    expected_state = pickle.dumps(np.random.get_state())
    assert TightCut(2, bound="none").fit(BLOBS).embedding_.shape == (80, 5)
    score(BLOBS, [0, 1] * 40, bound="none")
    assert pickle.dumps(np.random.get_state()) == expected_state


def test_html_repr_does_not_compute_lazy_attributes() -> None:
    model = TightCut(2, objective="edge-cut", balance="10%", bound="none")
    model.fit(networkx.cycle_graph(8), vertex_weights=[0] + [1] * 7)._repr_html_()
    assert model._graph.list_pending_attributes() == ["affinity_matrix_", "embedding_"]
    assert model.embedding_.shape == (8, 5)


def test_sigint_from_another_thread_interrupts_fit() -> None:
    grid = networkx.to_scipy_sparse_array(networkx.grid_2d_graph(200, 200))
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts with SIGINT ignored.
    threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        TightCut(40, affinity="precomputed", effort="strong").fit(grid)


def run_fit_predict_and_score() -> tuple[float, list[int], float]:
    model = TightCut(2).fit(MOONS)
    return model.cut_, model.predict(MOONS).tolist(), score(KARATE.toarray(), [0, 1] * 17, bound="none").cut


@pytest.mark.skipif(sys.platform != "linux", reason="requires fork")
def test_forked_process_gives_same_results_as_parent() -> None:
    expected = run_fit_predict_and_score()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(run_fit_predict_and_score).get(timeout=120) == expected


def test_affinity_matrix_with_identical_rows_gives_the_same_cut():
    points = np.r_[np.zeros((30, 2)), np.random.default_rng(0).normal(size=(80, 2)) + 2]
    model = TightCut(3, objective="ncut", bound="none").fit(points)
    result = score(model.affinity_matrix_, model.labels_, objective="ncut", bound="none")
    assert result.cut == pytest.approx(model.cut_)
