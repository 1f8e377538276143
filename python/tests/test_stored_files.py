"""Backward compatibility with the pickles and certificates that earlier releases wrote."""

import pickle
from pathlib import Path

import networkx
import numpy as np
import pytest
from helpers import PROJECT_ROOT
from sklearn.base import clone
from tightcut import TightCut, TightCutWarning, verify

RELEASE_0_1_0 = PROJECT_ROOT / "tests" / "stored" / "0.1.0"
RELEASE_3E720F8 = PROJECT_ROOT / "tests" / "stored" / "3e720f8"


def load_model(path: Path) -> TightCut:
    return pickle.loads(path.read_bytes())


def load_points(release_directory: Path) -> np.ndarray:
    return np.loadtxt(release_directory / "points.csv", delimiter=",", skiprows=1)


def test_point_model_of_0_1_0_loads_completely() -> None:
    X = load_points(RELEASE_0_1_0)
    model = load_model(RELEASE_0_1_0 / "points.pickle")
    assert model.predict(X).tolist() == np.loadtxt(RELEASE_0_1_0 / "points.labels.txt").tolist()
    assert model.result_.cut == model.cut_ == pytest.approx(clone(model).fit(X).cut_)
    assert model.embedding_.shape == (40, 5)
    assert "<svg" in model.result_.to_html()


def test_graph_model_of_0_1_0_loads_completely() -> None:
    model = load_model(RELEASE_0_1_0 / "graph.pickle")
    assert model.cut_ == 3
    assert model.affinity_matrix_.nnz == 90
    assert model.embedding_.shape == (18, 6)
    assert "edge-cut" in model._repr_html_()


def test_point_certificate_of_0_1_0_verifies() -> None:
    assert verify(load_points(RELEASE_0_1_0), RELEASE_0_1_0 / "points.npz") == pytest.approx(0.15500902280246853)


def test_graph_certificate_of_0_1_0_verifies() -> None:
    graph = networkx.read_edgelist(RELEASE_0_1_0 / "numbered.edges")
    assert verify(graph, RELEASE_0_1_0 / "numbered.npz") == pytest.approx(0.19995531605033853)


def test_point_model_of_3e720f8_loads_completely() -> None:
    X = load_points(RELEASE_3E720F8)
    model = load_model(RELEASE_3E720F8 / "points.pickle")
    assert np.array_equal(model.predict(X), model.labels_)
    assert model.cut_ == pytest.approx(clone(model).fit(X).cut_)
    assert model.embedding_.shape == (24, 5)


def test_modularity_model_of_3e720f8_loads_completely() -> None:
    model = load_model(RELEASE_3E720F8 / "modularity.pickle")
    assert model.labels_[20] == -1
    assert model.affinity_matrix_.nnz == 88
    assert model.embedding_.shape == (21, 7)
    assert model.result_.modularity == pytest.approx(29 / 44)


def test_modularity_certificate_of_3e720f8_verifies_with_self_loop_warning() -> None:
    graph = networkx.read_weighted_edgelist(RELEASE_3E720F8 / "self_loops.edges", nodetype=int)
    with pytest.warns(TightCutWarning, match="without its self-loops"):
        assert verify(graph, RELEASE_3E720F8 / "modularity.npz") == pytest.approx(0.3404992000341125)
