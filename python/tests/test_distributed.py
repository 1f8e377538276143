"""Dask arrays and ``n_seeds``, on a local cluster of two worker processes."""

import os
import pickle
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import dask.array
import numpy as np
import pytest
from distributed import Client
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import NearestNeighbors
from tightcut import TightCut, _distributed, _multistart, _shards, verify

# Parameters that make a fit fast.
FAST_PARAMS = {"objective": "ncut", "effort": "fast", "bound": "none"}


@pytest.fixture(scope="module", autouse=True)
def client() -> Iterator[Client]:
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client:
        yield client


@pytest.fixture(scope="module", autouse=True)
def small_shards() -> Iterator[None]:
    """Reduce the shard size, so that a small table has several shards."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(_distributed, "SHARD_BYTES", 2**16)
        yield


def create_overlapping_blobs(row_count: int, dimension: int) -> np.ndarray:
    points, _ = make_blobs(row_count, dimension, centers=4, cluster_std=6.0, random_state=0)
    return points


class ModelPair(NamedTuple):
    """Two models of the same table, and points to predict."""

    # The model that was fitted on a NumPy array.
    local: TightCut
    # The model that was fitted on a Dask array.
    distributed: TightCut
    queries: np.ndarray


@pytest.fixture(
    scope="module",
    params=[(3, {}), (20, {}), (20, {"metric": "cosine", "standardize": True, "kernel": "gaussian"})],
    ids=["3d", "20d", "20d_cosine_standardized"],
)
def models(request: pytest.FixtureRequest) -> ModelPair:
    dimension, params = request.param
    X = create_overlapping_blobs(1500, dimension)
    queries = X[:300] + 0.5
    X[1200:1240] = X[7]  # These are duplicates of a row in another chunk.
    local_model = TightCut(4, **FAST_PARAMS, **params).fit(X)
    distributed_model = TightCut(4, **FAST_PARAMS, **params).fit(dask.array.from_array(X, chunks=(400, 2)))
    return ModelPair(local_model, distributed_model, queries)


def test_fit_dask_array_equals_fit_in_memory(models: ModelPair) -> None:
    assert abs(models.local.affinity_matrix_ - models.distributed.affinity_matrix_).max() < 1e-9
    assert models.distributed.labels_.tolist() == models.local.labels_.tolist()


def test_predict_dask_array_equals_predict_in_memory(models: ModelPair) -> None:
    expected = models.local.predict(models.queries).tolist()
    assert models.local.predict(dask.array.from_array(models.queries, chunks=100)).tolist() == expected
    assert models.distributed.predict(dask.array.from_array(models.queries, chunks=100)).tolist() == expected


def test_unpickled_dask_model_predicts_like_local_model(models: ModelPair) -> None:
    unpickled = pickle.loads(pickle.dumps(models.distributed))
    assert unpickled.predict(models.queries).tolist() == models.local.predict(models.queries).tolist()


def test_pickled_table_keeps_released_names(models: ModelPair) -> None:
    table = models.distributed._points
    assert (type(table).__module__, type(table).__name__) == ("tightcut._distributed", "Table")
    expected = {"_X", "_is_cosine", "_neighbours", "_voters", "_moments", "_centres", "_checked", "_probes"}
    assert vars(table).keys() == expected


def create_distant_blob_pairs() -> tuple[dask.array.Array, np.ndarray]:
    """Create four disconnected blobs in two distant pairs, and return the points and the pair of each."""
    points, blobs = make_blobs(800, centers=[[0, 0], [30, 0], [1000, 0], [1030, 0]], random_state=0)
    return dask.array.from_array(points, chunks=200), blobs // 2


def test_fit_dask_array_links_nearest_components() -> None:
    X, pairs = create_distant_blob_pairs()
    assert adjusted_rand_score(pairs, TightCut(2, **FAST_PARAMS).fit(X).labels_) == 1


def test_verify_accepts_certificate_of_dask_array(tmp_path: Path) -> None:
    X, _ = create_distant_blob_pairs()
    model = TightCut(6, objective="ncut", gap=0.5).fit(X, certificate=tmp_path / "proof.npz")
    assert verify(X, tmp_path / "proof.npz") == model.tightened_bound_ > 0


def test_approximate_search_keeps_recall_after_worker_crash(
    client: Client, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    call_log_path = tmp_path / "calls"
    search_shard = _shards.search_shard

    def search_shard_or_crash(*arguments: Any) -> list[_shards.NeighborLists]:
        # The workers count their calls by appending one byte each to a common file.
        with call_log_path.open("a") as call_log:
            call_log.write(".")
            call_count = call_log.tell()
        if call_count == 12:
            os._exit(1)
        return search_shard(*arguments)

    monkeypatch.setattr(_distributed, "SHARD_BYTES", 2**19)
    monkeypatch.setattr(_shards, "search_shard", search_shard_or_crash)
    X = make_blobs(30_000, 24, centers=40, cluster_std=3.0, random_state=0)[0].astype(np.float32)
    original_worker_pids = set(client.run(os.getpid).values())
    graph = TightCut(40, **FAST_PARAMS).fit(dask.array.from_array(X, chunks=5000)).affinity_matrix_
    client.wait_for_workers(2)
    assert set(client.run(os.getpid).values()) != original_worker_pids

    rows = np.arange(0, len(X), 30)
    true_neighbors = NearestNeighbors(n_neighbors=11).fit(X).kneighbors(X[rows], return_distance=False)[:, 1:]
    recall = (graph[np.repeat(rows, 10), true_neighbors.ravel()] > 0).mean()
    assert recall >= 0.99


def create_moons_with_duplicates() -> np.ndarray:
    X, _ = make_moons(1500, noise=0.2, random_state=0)
    X[-20:] = X[0]
    return X


def test_n_seeds_on_workers_equals_local_run(monkeypatch: pytest.MonkeyPatch) -> None:
    X = create_moons_with_duplicates()
    worker_labels = TightCut(12, n_seeds=4, **FAST_PARAMS).fit(X).labels_
    monkeypatch.setattr(_multistart, "has_dask_client", lambda: False)
    local_labels = TightCut(12, n_seeds=4, **FAST_PARAMS).fit(X).labels_
    assert worker_labels.tolist() == local_labels.tolist()


def test_n_seeds_is_no_worse_than_each_additional_seed() -> None:
    X = create_moons_with_duplicates()
    single_seed_cuts = [TightCut(12, random_state=seed, **FAST_PARAMS).fit(X).cut_ for seed in (1, 2, 3)]
    assert TightCut(12, n_seeds=4, **FAST_PARAMS).fit(X).cut_ <= min(single_seed_cuts)


@pytest.mark.parametrize(
    ("transform", "params", "expected_message"),
    [
        (lambda X: dask.array.where(X[333, 1] == X, np.nan, X), {}, "row 334"),
        (lambda X: dask.array.where(X[333, 1] == X, np.nan, X), {"standardize": True}, "row 334"),
        (lambda X: X[X[:, 0] > 0], {}, "compute_chunk_sizes"),
        (lambda X: X[:, 0], {}, "dense table"),
        (lambda X: dask.array.where(X[433] == X, 0, X), {"metric": "cosine"}, "row 434 is all zeros"),
        (lambda X: 0 * X, {}, "only 1 distinct"),
        (lambda X: X, {"connect": "full"}, "load it whole"),
        (lambda X: X, {"n_seeds": 0}, "invalid n_seeds=0: expected a positive integer"),
    ],
)
def test_fit_invalid_dask_input_reports_cause(
    transform: Callable[[dask.array.Array], dask.array.Array], params: dict[str, Any], expected_message: str
) -> None:
    X = transform(dask.array.from_array(create_overlapping_blobs(500, 3), chunks=200))
    with pytest.raises(ValueError, match=expected_message):
        TightCut(2, **FAST_PARAMS, **params).fit(X)
