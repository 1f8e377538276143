"""Nearest-neighbor search in a Dask array. The rows stay on the workers, and only the neighbor lists are collected.

The index is an inverted file. Each row belongs to the cell of its nearest k-means center, and a range of consecutive
cells forms a shard. A query probes its nearest cells, in the shards that hold them. The number of probed cells is
calibrated so that they contain 99.3% of the true neighbors of a sample. Every step is a pure task, so Dask can schedule
it on any worker, spill its result to disk, and run it again when a worker is lost.

This module imports Dask, which is an optional dependency, so other modules import it only inside functions.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import dask
import dask.array
import numpy as np
from dask.delayed import Delayed, delayed
from numpy.typing import NDArray

from . import _core, _shards
from ._matrices import to_core_array

# Target size of a shard, of a chunk and of a batch of queries, in bytes.
SHARD_BYTES = 2**26
# Maximum size of the k-means sample, in bytes.
MAX_SAMPLE_BYTES = 2**28
# Target number of rows for each cell in the k-means sample.
SAMPLE_ROWS_PER_CELL = 40
# Minimum number of rows for each cell in the k-means sample. A small sample therefore reduces the cell count.
MIN_SAMPLE_ROWS_PER_CELL = 8
# Maximum number of cells. Ordering the cells takes memory that is quadratic in their number.
MAX_CELL_COUNT = 8192


@dataclass(frozen=True)
class _ShardIndex:
    """The rows of a table, sorted into shards that the workers keep in memory."""

    # The distinct rows of each shard, as persisted `_shards.Rows`.
    shards: list[Delayed]
    # The cells of each shard.
    cell_ranges: list[range]
    # The cell of each row of the table.
    cell_of_row: NDArray[np.uint32]
    # For each row of the table, the index of the first row with the same values.
    first_occurrences: NDArray[np.uint32]


class Table:
    """A Dask array of points with the parameters of its neighbor search. It holds no rows once it is calibrated."""

    # Pickles store this class's module, its name and the names of its instance attributes, so none may be renamed.
    def __init__(self, X: Any, graph_options: dict[str, Any]) -> None:
        X = _validate_and_rechunk(X)
        plan = _core.plan_search(X.shape[0], X.shape[1], graph_options)
        # The points, in chunks of complete rows.
        self._X = X
        # Whether the metric is the cosine distance.
        self._is_cosine = graph_options["metric"] == "cosine"
        # The number of neighbors of each row in the graph.
        self._neighbours = plan["graph_neighbor_count"]
        # The number of neighbors that determine the label of a new row.
        self._voters = plan["prediction_neighbor_count"]
        # The column means and standard deviations, as two rows, or None without standardization.
        self._moments = _compute_column_moments(X) if graph_options["standardize"] else None

        max_sample_size = max(1, _compute_rows_per_shard(X) * MAX_SAMPLE_BYTES // SHARD_BYTES)
        sample_size = min(X.shape[0], SAMPLE_ROWS_PER_CELL * plan["cell_count"], max_sample_size)
        sample_ids = np.sort(np.random.default_rng(0).choice(X.shape[0], sample_size, replace=False))
        sample = self._select_rows(sample_ids)
        cell_count = min(plan["cell_count"], MAX_CELL_COUNT, max(1, sample_size // MIN_SAMPLE_ROWS_PER_CELL))
        centers_task = delayed(_shards.compute_cell_centers)(sample, cell_count)
        calibration_task = None
        if plan["calibration_row_count"] > 0:
            stride = max(1, sample_size // plan["calibration_row_count"])
            calibration_task = delayed(_shards.concatenate_rows)(_select_from_each(sample, sample_ids[::stride]))
        centers, calibration_rows = dask.compute(centers_task, calibration_task)

        # The center of each cell, with shape (cell count, feature count).
        self._centres: NDArray[np.float64] = centers
        # The rows whose true neighbors calibrate `_probes`. None for an exact search, and after the calibration.
        self._checked: _shards.Rows | None = calibration_rows
        # The number of cells that each query probes. 0 means all cells.
        self._probes = 0

    def create_dataset_source(self) -> dict[str, Any]:
        """Build the index, and return the ``NeighborSource`` from which the extension module builds the graph.

        The vertices of the graph are the distinct rows, in the order of their first occurrence.
        """
        index = self._build_index()
        if self._checked is not None:
            self._probes = self._calibrate_probe_count(index, self._checked)
            self._checked = None
        row_of_vertex, inverse = np.unique(index.first_occurrences, return_inverse=True)
        vertex_of_row = inverse.astype(np.uint32)
        vertex_count = len(row_of_vertex)
        neighbor_count = max(1, min(self._neighbours, vertex_count - 1))

        def search_neighbors() -> dict[str, NDArray[Any]]:
            indices = np.empty((vertex_count, neighbor_count), np.uint32)
            squared_distances = np.empty((vertex_count, neighbor_count))
            for lists in self._search(index, index.shards, neighbor_count, exclude_self=True):
                vertices = vertex_of_row[lists.query_ids]
                indices[vertices] = vertex_of_row[lists.neighbor_ids]
                squared_distances[vertices] = lists.squared_distances
            return {"indices": indices, "squared_distances": squared_distances}

        def fetch_points(vertices: list[int]) -> NDArray[Any]:
            row_ids = row_of_vertex[vertices]
            rows = _shards.concatenate_rows(list(dask.compute(*_select_from_each(index.shards, row_ids))))
            id_order = np.argsort(rows.ids)
            return np.asarray(rows.values[id_order[np.searchsorted(rows.ids, row_ids, sorter=id_order)]])

        return {"search_neighbors": search_neighbors, "vertex_of_row": vertex_of_row, "fetch_points": fetch_points}

    def predict(self, X: Any, labels: NDArray[np.int32]) -> NDArray[np.int32]:
        """Label each row of X, a Dask or NumPy array, by the ``labels`` of its nearest rows in this table."""
        query_groups = _prepare_chunks(_validate_and_rechunk(dask.array.asarray(X)), self._moments, self._is_cosine)
        index = self._build_index()
        copy_counts = np.bincount(index.first_occurrences, minlength=len(labels))
        predictions = []
        for lists in self._search(index, query_groups, self._voters, exclude_self=False):
            # The index has only distinct rows, but each copy of a row is a voter.
            list_shape = lists.neighbor_ids.shape
            voter_ends = np.minimum(copy_counts[lists.neighbor_ids].clip(min=1).cumsum(axis=1), list_shape[1])
            repeat_counts = np.diff(voter_ends, prepend=0).ravel()
            neighbors = {
                "indices": to_core_array(lists.neighbor_ids.repeat(repeat_counts).reshape(list_shape)),
                "squared_distances": to_core_array(lists.squared_distances.repeat(repeat_counts).reshape(list_shape)),
            }
            predictions.append(_core.predict_from_neighbors(neighbors, labels))
        return np.concatenate(predictions)

    def _select_rows(self, row_ids: NDArray[Any]) -> list[Delayed]:
        """Select the rows with the ascending indices ``row_ids``, in one task for each chunk that holds any."""
        chunks = _prepare_chunks(self._X, self._moments, self._is_cosine)
        ids_by_chunk = np.split(row_ids, np.searchsorted(row_ids, np.cumsum(self._X.chunks[0][:-1])))
        return [
            delayed(_shards.select_rows_by_id)(chunk, chunk_ids)
            for chunk, chunk_ids in zip(chunks, ids_by_chunk, strict=True)
            if len(chunk_ids)
        ]

    def _assign_nearest_cells(self, groups: list[Delayed], cell_count: int) -> list[Delayed]:
        """Find the ``cell_count`` nearest cells of each row in ``groups``, and persist the result on the workers."""
        centers = delayed(self._centres)
        tasks = [delayed(_shards.assign_nearest_cells)(group, centers, cell_count) for group in groups]
        return list(dask.persist(*tasks))

    def _build_index(self) -> _ShardIndex:
        """Sort the rows into shards, and find the duplicate rows."""
        chunks = self._assign_nearest_cells(_prepare_chunks(self._X, self._moments, self._is_cosine), 1)
        cells_by_chunk = [cells.ravel() for cells in dask.compute(*[chunk.cells for chunk in chunks])]
        cell_of_row = np.concatenate(cells_by_chunk)
        cell_sizes = np.bincount(cell_of_row, minlength=len(self._centres))
        cell_ranges = list(_split_into_batches(cell_sizes, _compute_rows_per_shard(self._X)))
        shards, duplicates_by_shard = _shuffle_into_shards(chunks, cells_by_chunk, cell_ranges)
        del chunks  # This lets the workers release the unsorted rows.

        first_occurrences = np.arange(len(cell_of_row), dtype=np.uint32)
        for duplicates in dask.compute(*duplicates_by_shard):
            first_occurrences[duplicates.ids] = duplicates.first_occurrence_ids
        return _ShardIndex(shards, cell_ranges, cell_of_row, first_occurrences)

    def _search(
        self, index: _ShardIndex, query_groups: list[Delayed], neighbor_count: int, *, exclude_self: bool
    ) -> Iterator[_shards.NeighborLists]:
        """Find the ``neighbor_count`` nearest rows of each query. The iterator collects one group's lists at a time.

        If ``exclude_self``, the queries are rows of this table, and a query is not its own neighbor.
        """
        query_groups = self._assign_nearest_cells(query_groups, self._probes)
        count_tasks = [delayed(_shards.count_rows_by_shard)(group, index.cell_ranges) for group in query_groups]
        query_counts_by_shard = np.array(dask.compute(*count_tasks)).T
        candidate_count = neighbor_count + 1 if exclude_self else neighbor_count

        results_by_group: list[list[Delayed]] = [[] for _ in query_groups]
        for shard, cell_range, query_counts in zip(index.shards, index.cell_ranges, query_counts_by_shard, strict=True):
            for batch in _split_into_batches(query_counts, _compute_rows_per_shard(self._X)):
                group_indices = [group_index for group_index in batch if query_counts[group_index] > 0]
                queries = [
                    delayed(_shards.select_rows_by_cell)(query_groups[group_index], cell_range)
                    for group_index in group_indices
                ]
                batch_results = delayed(_shards.search_shard)(shard, cell_range, queries, candidate_count)
                for position, group_index in enumerate(group_indices):
                    results_by_group[group_index].append(batch_results[position])

        merge_tasks = [
            delayed(_shards.merge_neighbor_lists)(results, neighbor_count, exclude_self) for results in results_by_group
        ]
        persisted_lists = dask.persist(*merge_tasks)
        return (lists.compute() for lists in persisted_lists)

    def _calibrate_probe_count(self, index: _ShardIndex, calibration_rows: _shards.Rows) -> int:
        """Return the number of cells that a query must probe, or 0 for all. `_probes` must be 0, for exact results."""
        queries = delayed(calibration_rows, traverse=False)
        true_lists = next(self._search(index, [queries], self._neighbours, exclude_self=True))
        cell_count = len(self._centres)
        cells_by_distance = _shards.assign_nearest_cells(calibration_rows, self._centres, cell_count).cells
        rank_of_cell = np.argsort(cells_by_distance, axis=1)
        neighbor_cell_ranks = np.take_along_axis(rank_of_cell, index.cell_of_row[true_lists.neighbor_ids], axis=1)
        return _core.choose_probe_count(neighbor_cell_ranks.ravel().tolist(), cell_count) or 0


def predict_by_chunk(predict: Callable[[Any], NDArray[np.int32]], X: Any) -> NDArray[np.int32]:
    """Call ``predict`` on each chunk of the Dask array X, on the workers, and concatenate the labels."""
    delayed_predict = delayed(predict, traverse=False)
    chunks = _validate_and_rechunk(X).to_delayed().ravel()
    return np.concatenate(dask.compute(*[delayed_predict(chunk) for chunk in chunks]))


def map_on_workers(function: Callable[..., Any], common_argument: Any, items: list[Any]) -> list[Any]:
    """Call ``function(common_argument, item)`` for each item, on the workers. ``common_argument`` is sent once."""
    delayed_argument = delayed(common_argument, traverse=False)
    return list(dask.compute(*[delayed(function)(delayed_argument, item) for item in items]))


def _validate_and_rechunk(X: Any) -> Any:
    """Validate the Dask array X, and return it in chunks of complete rows that are about as large as a shard."""
    if X.ndim != 2 or X.dtype.kind not in "biuf" or not isinstance(dask.array.utils.meta_from_array(X), np.ndarray):
        raise ValueError(f"invalid X={X!r}: expected a dense table of real numbers")
    if np.isnan(X.shape).any():
        raise ValueError("the chunk sizes of X are unknown; call X.compute_chunk_sizes() first")
    if not (0 < X.shape[0] < 2**31 and X.shape[1] > 0):
        raise ValueError(f"invalid Dask array with shape {X.shape}: expected 1 to 2³¹ - 1 rows and at least 1 column")
    rows_per_shard = _compute_rows_per_shard(X)
    chunk_sizes = X.chunks[0]
    # The existing row chunks are kept unless one is empty, one is too large, or there are too many.
    max_chunk_size = 2 * rows_per_shard
    max_chunk_count = 4 * (X.shape[0] // rows_per_shard + 1)
    if min(chunk_sizes) > 0 and max(chunk_sizes) <= max_chunk_size and len(chunk_sizes) <= max_chunk_count:
        return X.rechunk((chunk_sizes, -1))
    return X.rechunk((rows_per_shard, -1))


def _compute_rows_per_shard(X: Any) -> int:
    bytes_per_value = 4 if X.dtype == np.float32 else 8
    return max(1, SHARD_BYTES // (int(X.shape[1]) * bytes_per_value))


def _compute_column_moments(X: Any) -> NDArray[np.float64]:
    """Return the column means and the column standard deviations of X, as the two rows of an array."""
    # Validate the rows first, so that an error names the row with a NaN before the NaN propagates to its column.
    dask.compute([chunk.ids for chunk in _prepare_chunks(X, moments=None, is_cosine=False)])
    return np.array(dask.compute(X.mean(axis=0, dtype=np.float64), X.std(axis=0, dtype=np.float64)))


def _prepare_chunks(X: Any, moments: NDArray[np.float64] | None, is_cosine: bool) -> list[Delayed]:
    """Create one `_shards.prepare_chunk` task for each chunk of X."""
    first_row_ids = np.cumsum([0, *X.chunks[0][:-1]]).tolist()
    return [
        delayed(_shards.prepare_chunk)(chunk, first_row_id, moments, is_cosine)
        for chunk, first_row_id in zip(X.to_delayed().ravel(), first_row_ids, strict=True)
    ]


def _select_from_each(subsets: list[Delayed], row_ids: NDArray[Any]) -> list[Delayed]:
    """Create one task for each of ``subsets`` that selects its rows with an index in ``row_ids``."""
    delayed_ids = delayed(row_ids)
    return [delayed(_shards.select_rows_by_id)(subset, delayed_ids) for subset in subsets]


def _shuffle_into_shards(
    chunks: list[Delayed], cells_by_chunk: list[NDArray[np.uint32]], cell_ranges: list[range]
) -> tuple[list[Delayed], list[Delayed]]:
    """Move each row to the shard of its cell. Return each shard's `Rows` and each shard's `Duplicates`, persisted."""
    range_ends = [cell_range.stop for cell_range in cell_ranges]
    subsets_by_shard: list[list[Delayed]] = [[] for _ in cell_ranges]
    for chunk, cells in zip(chunks, cells_by_chunk, strict=True):
        for shard_index in np.unique(np.searchsorted(range_ends, cells, side="right")):
            subsets_by_shard[shard_index].append(delayed(_shards.select_rows_by_cell)(chunk, cell_ranges[shard_index]))
    shards = [delayed(_shards.build_shard)(subsets) for subsets in subsets_by_shard]
    persisted = dask.persist(*[shard.rows for shard in shards], *[shard.duplicates for shard in shards])
    return list(persisted[: len(shards)]), list(persisted[len(shards) :])


def _split_into_batches(sizes: NDArray[Any], target_total: int) -> Iterator[range]:
    """Split the indices of ``sizes`` into consecutive ranges, each of which ends once its sum reaches ``target_total``.

    The last range may have a smaller sum. It is omitted if that sum is 0.
    """
    start = 0
    total = 0
    for end, size in enumerate(sizes.tolist(), 1):
        total += size
        if total >= target_total or (end == len(sizes) and total > 0):
            yield range(start, end)
            start = end
            total = 0
