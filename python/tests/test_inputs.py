"""The input types of the estimator: arrays, sparse matrices, graphs, data frames and views."""

import json
from collections.abc import Callable
from typing import Any

import networkx
import numpy as np
import pandas
import pytest
import scipy.sparse
from helpers import (
    BLOBS,
    KARATE,
    MOONS,
    TICKET_CLASSES,
    TICKET_TOPICS,
    TICKET_VECTORS,
    compute_ncut,
    create_feature_frame,
    create_planted_ratings,
    create_ticket_frame,
    create_word_counts,
    to_rating_edge_list,
)
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel
from sklearn.neighbors import kneighbors_graph
from tightcut import TightCut, TightCutWarning

# Arrays and sparse matrices


@pytest.mark.parametrize("convert", [np.asfortranarray, pandas.DataFrame, scipy.sparse.csr_matrix, np.ndarray.tolist])
@pytest.mark.parametrize("dtype", [np.int16, np.int64, np.float32, np.float64])
def test_labels_are_independent_of_container_and_dtype(convert: Callable[[np.ndarray], Any], dtype: type) -> None:
    integer_points = np.round(MOONS * 1000)
    model = TightCut(3, bound="none")
    assert np.array_equal(model.fit_predict(convert(integer_points.astype(dtype))), model.fit_predict(integer_points))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_sparse_and_dense_features_give_equivalent_models(metric: str, dtype: type) -> None:
    counts, _ = create_word_counts()
    X = counts.astype(dtype)
    X.data *= np.random.default_rng(0).uniform(1, 2, X.nnz)  # This removes ties between distances.
    sparse_model = TightCut(4, metric=metric, bound="none").fit(X)
    dense_model = TightCut(4, metric=metric, bound="none").fit(X.toarray())
    assert (sparse_model.affinity_matrix_ != dense_model.affinity_matrix_).nnz == 0
    assert (sparse_model.predict(X[:40].toarray()) == dense_model.predict(X[:40])).all()


def test_duplicate_points_keep_one_row_each() -> None:
    model = TightCut(2, bound="none").fit(np.vstack([MOONS, MOONS[:20]]))
    assert np.array_equal(model.labels_[200:], model.labels_[:20])
    assert model.cut_ == pytest.approx(compute_ncut(model.affinity_matrix_, model.labels_))


@pytest.mark.parametrize("params", [{}, {"standardize": True}, {"metric": "cosine"}])
def test_clusters_are_invariant_to_scaling_near_underflow(params: dict[str, Any]) -> None:
    model = TightCut(3, bound="none", **params).fit(BLOBS)
    scaled_model = TightCut(3, bound="none", **params).fit(BLOBS * 1e-170)
    assert scaled_model.cut_ == pytest.approx(model.cut_)
    assert np.array_equal(scaled_model.predict(BLOBS * 1.01e-170), model.predict(BLOBS * 1.01))


def test_sum_fusion_of_two_views_recovers_classes() -> None:
    points, classes = make_blobs(150, n_features=6, cluster_std=3.5, random_state=0)
    labels = TightCut(3, fusion="sum").fit_predict([points[:, :3], points[:, 3:]])
    assert adjusted_rand_score(classes, labels) > 0.7


# Values of `affinity`


def test_rbf_affinity_equals_scikit_learn_kernel() -> None:
    model = TightCut(2, affinity="rbf", gamma=2.0, bound="none").fit(MOONS)
    assert np.allclose(model.affinity_matrix_.toarray() + np.eye(200), rbf_kernel(MOONS, gamma=2.0), atol=1e-11)


def test_dense_distances_give_same_cut_as_points() -> None:
    model = TightCut(2, affinity="precomputed_nearest_neighbors").fit(euclidean_distances(MOONS))
    assert model.cut_ == pytest.approx(TightCut(2).fit(MOONS).cut_)


def test_sparse_distances_give_same_graph_as_points() -> None:
    points = TICKET_VECTORS.astype(float)
    points[:, :3] *= 0.2
    distances = kneighbors_graph(points, 20, mode="distance")
    actual = TightCut(3, affinity="precomputed_nearest_neighbors", bound="none").fit(distances).affinity_matrix_
    expected = TightCut(3, bound="none").fit(points).affinity_matrix_
    assert abs(actual - expected).max() < 1e-9


def test_sparse_distances_with_few_neighbors_recover_classes() -> None:
    distances = kneighbors_graph(TICKET_VECTORS, 4, mode="distance")
    model = TightCut(3, affinity="precomputed_nearest_neighbors").fit(distances)
    assert adjusted_rand_score(TICKET_CLASSES, model.labels_) == 1


def test_auto_affinity_rejects_adjacency_matrices() -> None:
    neighbor_graph = kneighbors_graph(MOONS, 5)
    for X in (KARATE, KARATE.toarray(), neighbor_graph, neighbor_graph.toarray(), [KARATE, KARATE]):
        with pytest.raises(ValueError, match="affinity"):
            TightCut(2).fit(X)


def test_nearest_neighbors_affinity_treats_square_matrix_as_features() -> None:
    model = TightCut(2, affinity="nearest_neighbors", bound="none").fit(kneighbors_graph(MOONS, 5))
    assert model.n_features_in_ == 200


def test_bipartite_affinity_recovers_row_and_column_classes() -> None:
    is_rated, classes = create_planted_ratings()
    model = TightCut(4, affinity="bipartite").fit(scipy.sparse.csr_array(is_rated))
    assert adjusted_rand_score(classes, [*model.labels_, *model.column_labels_]) == 1


def test_bipartite_affinity_rejects_edge_list_frame() -> None:
    is_rated, _ = create_planted_ratings()
    with pytest.raises(ValueError, match="lists edges"):
        TightCut(4, affinity="bipartite").fit(to_rating_edge_list(is_rated))


# Graphs


def test_cut_is_independent_of_graph_representation() -> None:
    int64_matrix = KARATE.copy()
    int64_matrix.indices = int64_matrix.indices.astype(np.int64)
    int64_matrix.indptr = int64_matrix.indptr.astype(np.int64)
    matrices = [KARATE, int64_matrix, KARATE.tolil(), scipy.sparse.coo_matrix(KARATE), KARATE.toarray()]
    cuts = {TightCut(2, affinity="precomputed").fit(matrix).cut_ for matrix in matrices}
    assert cuts == {TightCut(2).fit(networkx.karate_club_graph()).cut_}


@pytest.mark.parametrize(("order", "expected"), [(None, [0, 0, 0, 1, 1, 1]), ("ids", [0, 1, 1, 0, 0, 1])])
def test_order_selects_vertex_order_of_networkx_labels(order: str | None, expected: list[int]) -> None:
    graph = networkx.Graph([(0, 3), (0, 4), (1, 2), (1, 5), (2, 5), (3, 4), (4, 5)])
    assert TightCut(2, order=order).fit_predict(graph).tolist() == expected


# Data frames


@pytest.fixture
def blob_frame() -> pandas.DataFrame:
    """`BLOBS` with named rows and columns."""
    return pandas.DataFrame(BLOBS, index=[f"r{row}" for row in range(80)]).add_prefix("e")


def test_frame_id_column_is_excluded_with_warning(blob_frame: pandas.DataFrame) -> None:
    expected = TightCut(2, bound="none").fit(BLOBS).labels_
    frame = blob_frame.assign(ticket_id=1000 + 7 * np.random.default_rng(0).permutation(80))
    with pytest.warns(TightCutWarning, match="ticket_id"):
        assert np.array_equal(TightCut(2, bound="none").fit(frame).predict(frame), expected)


def test_frame_affinity_matrix_columns_are_aligned_by_name(blob_frame: pandas.DataFrame) -> None:
    expected = TightCut(2, bound="none").fit(BLOBS)
    matrix = pandas.DataFrame(expected.affinity_matrix_.toarray(), index=blob_frame.index, columns=blob_frame.index)
    assert TightCut(2, affinity="precomputed", bound="none").fit(matrix.iloc[:, ::-1]).cut_ == expected.cut_


def test_frame_views_are_aligned_by_index(blob_frame: pandas.DataFrame) -> None:
    expected = TightCut(2, bound="none").fit([blob_frame, blob_frame]).cut_
    assert TightCut(2, bound="none").fit([blob_frame, blob_frame.iloc[::-1]]).cut_ == expected


@pytest.fixture(scope="module")
def tickets() -> pandas.DataFrame:
    return create_ticket_frame().set_index("ticket_id")


@pytest.fixture(scope="module")
def ticket_model(tickets: pandas.DataFrame) -> TightCut:
    return TightCut(3).fit(tickets)


def test_frame_vector_column_provides_features(tickets: pandas.DataFrame, ticket_model: TightCut) -> None:
    assert ticket_model.firmness_.min() > 0.9
    assert ticket_model.predict(tickets[:6]).tolist() == TICKET_CLASSES[:6].tolist()


def test_cluster_summaries_list_topic_word_first(ticket_model: TightCut) -> None:
    assert [cluster["words"][0]["name"] for cluster in ticket_model.result_.clusters] == TICKET_TOPICS


def test_cluster_summaries_use_frame_ids_and_texts(tickets: pandas.DataFrame, ticket_model: TightCut) -> None:
    for cluster in ticket_model.result_.clusters:
        for member in cluster["typical"]:
            assert member["text"] == tickets.body[int(member["id"])] + " · north"


def test_cluster_summaries_use_frame_column_names() -> None:
    clusters = TightCut(3).fit(create_feature_frame()).result_.clusters
    assert [cluster["features"][0]["name"] for cluster in clusters] == ["e0", "e1", "e2"]


def test_result_of_frame_serializes_to_strict_json(ticket_model: TightCut) -> None:
    json.dumps(ticket_model.result_.to_dict(), allow_nan=False)
