"""Compare a fit of a Dask array on two single-threaded workers with a fit of the same table in memory on two threads.

    python benches/chunks.py [ROWS FEATURES]

Like embeddings, the rows lie near a curved manifold, here of 12 dimensions and with 20 clusters. Each fit runs in a
separate process.
"""

import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import dask.array
import numpy as np
import tightcut
from distributed import Client
from sklearn.metrics import pairwise_distances

# Number of clusters, both planted and requested.
CLUSTER_COUNT = 20
# Dimension of the manifold.
LATENT_DIMENSION = 12
# Number of rows in each chunk of the Dask array.
CHUNK_ROW_COUNT = 15_000
# Number of leading rows on which the recall is measured.
RECALL_ROW_COUNT = 500
# Number of true nearest neighbors of each of those rows.
RECALL_NEIGHBOR_COUNT = 10


class FitMeasurement(NamedTuple):
    """The resource usage and the result of one fit."""

    seconds: float
    # Maximum resident set size of the fitting process, excluding the workers.
    peak_megabytes: float
    cut: float
    # The graph neighbors of each of the first `RECALL_ROW_COUNT` rows.
    neighbors: list[np.ndarray]


def write_table(directory: Path, row_count: int, feature_count: int) -> None:
    rng = np.random.default_rng(0)
    centers = 2 * rng.normal(size=(CLUSTER_COUNT, LATENT_DIMENSION))
    projection = rng.normal(size=(LATENT_DIMENSION, feature_count)) / LATENT_DIMENSION

    def generate_chunk(block: np.ndarray, block_id: tuple[int, int]) -> np.ndarray:
        chunk_rng = np.random.default_rng(block_id[0] + 1)
        clusters = chunk_rng.integers(CLUSTER_COUNT, size=len(block))
        latent_points = centers[clusters] + chunk_rng.normal(size=(len(block), LATENT_DIMENSION))
        noise = 0.02 * chunk_rng.standard_normal(block.shape, np.float32)
        return (np.tanh(latent_points @ projection) + noise).astype(np.float32)

    table = dask.array.empty((row_count, feature_count), chunks=(CHUNK_ROW_COUNT, -1), dtype=np.float32)
    dask.array.to_npy_stack(directory, table.map_blocks(generate_chunk, meta=np.empty((0, 0), np.float32)))


def measure_fit(X: object) -> FitMeasurement:
    start_time = time.perf_counter()
    model = tightcut.TightCut(CLUSTER_COUNT, bound="none", n_jobs=2).fit(X)
    seconds = time.perf_counter() - start_time
    peak_megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    leading_rows = model.affinity_matrix_[:RECALL_ROW_COUNT]
    neighbors = np.split(leading_rows.indices, leading_rows.indptr[1:-1])
    return FitMeasurement(seconds, peak_megabytes, model.cut_, neighbors)


def measure_fit_in_memory(directory: Path) -> FitMeasurement:
    return measure_fit(dask.array.from_npy_stack(directory).compute())


def measure_fit_on_workers(directory: Path) -> FitMeasurement:
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None):
        return measure_fit(dask.array.from_npy_stack(directory))


def find_true_neighbors(directory: Path) -> np.ndarray:
    """Find the exact nearest neighbors of the first `RECALL_ROW_COUNT` rows, excluding each row itself."""
    X = dask.array.from_npy_stack(directory)
    queries = X[:RECALL_ROW_COUNT].compute()
    distances = np.hstack([pairwise_distances(queries, block.compute()) for block in X.blocks])
    candidate_count = RECALL_NEIGHBOR_COUNT + 1
    return np.argpartition(distances, range(candidate_count), axis=1)[:, 1:candidate_count]


def run_in_subprocess(function: Callable[..., Any], *arguments: object) -> Any:
    """Call ``function`` in a new process, so that its peak memory is independent of earlier calls."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        return executor.submit(function, *arguments).result()


def main() -> None:
    row_count, feature_count = map(int, sys.argv[1:] or (300_000, 1024))
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        run_in_subprocess(write_table, directory, row_count, feature_count)
        true_neighbors = run_in_subprocess(find_true_neighbors, directory)
        for name, measure in (("on workers", measure_fit_on_workers), ("in memory", measure_fit_in_memory)):
            fit = run_in_subprocess(measure, directory)
            neighbor_pairs = zip(true_neighbors, fit.neighbors, strict=True)
            recall = np.mean([np.isin(expected, actual).mean() for expected, actual in neighbor_pairs])
            print(
                f"{name}: {fit.seconds:.1f} s, {fit.peak_megabytes:.0f} MB, cut {fit.cut:.5f}, recall {recall:.4f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
