"""The worker side of the distributed nearest-neighbor search, which `_distributed` schedules.

Each public function is one Dask task, on arrays that fit in one worker's memory.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import leaves_list, linkage
from sklearn.preprocessing import normalize

from . import _core
from ._matrices import to_core_array

IndexArray = NDArray[np.uint32]

# Largest absolute feature value that the Rust library accepts.
MAX_MAGNITUDE = 1e100
# Absolute feature value below which squared distances start to underflow.
MIN_MAGNITUDE = 1e-130


# `_distributed.Table` has an attribute of this class, so pickles may store its module, name and field names.
@dataclass(frozen=True)
class Rows:
    """A subset of the table's rows."""

    # The index of each row in the table.
    ids: IndexArray
    # The features, with shape (row count, feature count).
    values: NDArray[Any]
    # The nearest cells of each row, with shape (row count, cell count). A row of a shard has one cell, to which it
    # belongs. A query has the cells that it probes, or no cells if it probes all.
    cells: IndexArray

    def __getitem__(self, selection: Any) -> "Rows":
        return Rows(self.ids[selection], self.values[selection], self.cells[selection])

    def __sizeof__(self) -> int:
        # Dask uses the size of a result to schedule tasks and to spill to disk.
        return self.ids.nbytes + self.values.nbytes + self.cells.nbytes


@dataclass(frozen=True)
class NeighborLists:
    """The nearest neighbors of a set of queries."""

    # The row index of each query.
    query_ids: IndexArray
    # The row indices of the neighbors, with shape (query count, neighbor count).
    neighbor_ids: IndexArray
    # The squared distance to each neighbor. It is infinite for the entries that pad a short list.
    squared_distances: NDArray[np.float64]

    def __sizeof__(self) -> int:
        return self.query_ids.nbytes + self.neighbor_ids.nbytes + self.squared_distances.nbytes


class Duplicates(NamedTuple):
    """The rows that are identical to an earlier row."""

    # The index of each duplicate row.
    ids: IndexArray
    # For each duplicate, the index of the first row with the same values.
    first_occurrence_ids: IndexArray


class Shard(NamedTuple):
    """The rows of a range of consecutive cells."""

    # The distinct rows, sorted by cell.
    rows: Rows
    # The rows that `rows` omits.
    duplicates: Duplicates


def prepare_chunk(chunk: Any, first_row_id: int, moments: NDArray[np.float64] | None, is_cosine: bool) -> Rows:
    """Validate and scale the chunk that starts at row ``first_row_id`` of the table.

    ``moments`` holds the column means and the column standard deviations as its two rows, or is None to skip
    standardization. If ``is_cosine``, each row is scaled to unit length. Errors count rows from 1.
    """
    values = np.ascontiguousarray(chunk, np.float32 if chunk.dtype == np.float32 else np.float64)
    row_magnitudes = np.maximum(values.max(axis=1), -values.min(axis=1)).astype(np.float64)
    invalid_rows = np.flatnonzero(~(row_magnitudes <= MAX_MAGNITUDE))  # The negation also selects NaN.
    if invalid_rows.size:
        raise ValueError(
            f"row {first_row_id + invalid_rows[0] + 1} contains NaN or a number beyond ±{MAX_MAGNITUDE:.0e}; "
            "fix or remove that row"
        )
    if 0 < row_magnitudes.max() < MIN_MAGNITUDE:
        raise ValueError(
            f"the chunk that starts at row {first_row_id + 1} has no magnitude above {MIN_MAGNITUDE:.0e}, "
            "so its distances underflow; scale the features up"
        )
    if moments is not None:
        means, deviations = moments
        values = ((values - means) / np.where(deviations > 0, deviations, np.inf)).astype(values.dtype)
    if is_cosine:
        zero_rows = np.flatnonzero(~values.any(axis=1))
        if zero_rows.size:
            raise ValueError(
                f"row {first_row_id + zero_rows[0] + 1} is all zeros, so its cosine distance is undefined; "
                'use metric="euclidean"'
            )
        values = normalize(values.astype(np.float64)).astype(values.dtype)
    ids = np.arange(first_row_id, first_row_id + len(values), dtype=np.uint32)
    return Rows(ids, values, cells=np.zeros((len(values), 0), np.uint32))


def concatenate_rows(subsets: list[Rows]) -> Rows:
    """Concatenate ``subsets`` in order. A single subset is not copied."""
    if len(subsets) == 1:
        return subsets[0]
    return Rows(
        np.concatenate([subset.ids for subset in subsets]),
        np.concatenate([subset.values for subset in subsets]),
        np.concatenate([subset.cells for subset in subsets]),
    )


def select_rows_by_id(rows: Rows, ids: NDArray[Any]) -> Rows:
    """Select the rows whose index is in ``ids``."""
    return rows[np.isin(rows.ids, ids)]


def select_rows_by_cell(rows: Rows, cell_range: range) -> Rows:
    """Select the rows that belong to, or probe, a cell in ``cell_range``."""
    mask = _compute_cell_mask(rows, cell_range)
    return rows if mask.all() else rows[mask]


def count_rows_by_shard(rows: Rows, cell_ranges: list[range]) -> list[int]:
    """Count, for each shard's range of cells, the rows that `select_rows_by_cell` selects."""
    return [int(_compute_cell_mask(rows, cell_range).sum()) for cell_range in cell_ranges]


def compute_cell_centers(sample: list[Rows], cell_count: int) -> NDArray[np.float64]:
    """Run k-means on ``sample``. The centers are in the leaf order of Ward's linkage, so consecutive ones are close."""
    values = concatenate_rows(sample).values
    centers = _core.compute_cell_centers(to_core_array(values), cell_count).reshape(-1, values.shape[1])
    return centers[leaves_list(linkage(centers, "ward"))] if len(centers) > 1 else centers


def assign_nearest_cells(rows: Rows, centers: NDArray[np.float64], cell_count: int) -> Rows:
    """Return ``rows`` with the ``cell_count`` nearest cells of each row, by ascending distance."""
    if cell_count == 0:
        cells = np.zeros(0, np.uint32)
    else:
        cells = _core.find_nearest_cells(to_core_array(centers), to_core_array(rows.values), cell_count)
    return Rows(rows.ids, rows.values, cells.reshape(len(rows.ids), cell_count))


def build_shard(subsets: list[Rows]) -> Shard:
    """Concatenate ``subsets``, remove the duplicate rows, and sort the remaining rows by cell."""
    rows = concatenate_rows(subsets)
    group_of_row = _core.group_identical_rows(to_core_array(rows.values))
    _, first_of_group = np.unique(group_of_row, return_index=True)
    first_occurrences = first_of_group[group_of_row]
    is_duplicate = first_occurrences != np.arange(len(group_of_row))
    duplicates = Duplicates(rows.ids[is_duplicate], rows.ids[first_occurrences[is_duplicate]])
    cell_order = np.argsort(rows.cells[first_of_group, 0], kind="stable")
    return Shard(rows[first_of_group[cell_order]], duplicates)


def search_shard(
    shard_rows: Rows, cell_range: range, query_groups: list[Rows], neighbor_count: int
) -> list[NeighborLists]:
    """Find the ``neighbor_count`` nearest of ``shard_rows`` for each query, and return one result for each group.

    ``cell_range`` holds the cells of the shard.
    """
    queries = concatenate_rows(query_groups)
    probes = None
    if queries.cells.size:
        probes = {
            "cell_ends": np.searchsorted(shard_rows.cells[:, 0], cell_range, side="right").tolist(),
            # Indices relative to the shard. Those of earlier cells wrap around, so they too are out of range.
            "probed_cells": queries.cells - np.uint32(cell_range.start),
        }
    result = _core.search_shard(
        to_core_array(shard_rows.values),
        to_core_array(queries.values),
        probes,
        min(neighbor_count, len(shard_rows.ids)),
    )
    neighbor_ids = shard_rows.ids[result["indices"]].reshape(len(queries.ids), -1)
    squared_distances = result["squared_distances"].reshape(len(queries.ids), -1)
    group_offsets = np.cumsum([0, *(len(group.ids) for group in query_groups)])
    return [
        NeighborLists(queries.ids[start:end], neighbor_ids[start:end], squared_distances[start:end])
        for start, end in pairwise(group_offsets)
    ]


def merge_neighbor_lists(shard_results: list[NeighborLists], neighbor_count: int, exclude_self: bool) -> NeighborLists:
    """Keep the ``neighbor_count`` nearest neighbors of each query over all shards. Ties go to the lower row index.

    If ``exclude_self``, the queries are rows of the table, and a query is not its own neighbor. Padding entries then
    have the query's index; otherwise they have index 0.
    """
    query_ids = np.unique(np.concatenate([result.query_ids for result in shard_results]))
    neighbor_ids = np.repeat(query_ids[:, None], neighbor_count, axis=1)
    squared_distances = np.full((len(query_ids), neighbor_count), np.inf)
    for result in shard_results:
        positions = np.searchsorted(query_ids, result.query_ids)
        new_distances = result.squared_distances
        if exclude_self:
            new_distances = np.where(result.neighbor_ids == result.query_ids[:, None], np.inf, new_distances)
        candidate_ids = np.hstack([neighbor_ids[positions], result.neighbor_ids])
        candidate_distances = np.hstack([squared_distances[positions], new_distances])
        nearest = np.lexsort((candidate_ids, candidate_distances))[:, :neighbor_count]
        neighbor_ids[positions] = np.take_along_axis(candidate_ids, nearest, axis=1)
        squared_distances[positions] = np.take_along_axis(candidate_distances, nearest, axis=1)
    padding_ids = query_ids[:, None] if exclude_self else np.uint32(0)
    return NeighborLists(query_ids, np.where(np.isinf(squared_distances), padding_ids, neighbor_ids), squared_distances)


def _compute_cell_mask(rows: Rows, cell_range: range) -> NDArray[np.bool_]:
    """Return for each row whether it has a cell in ``cell_range``. Rows without cells probe every cell."""
    if rows.cells.size == 0:
        return np.ones(len(rows.ids), dtype=np.bool_)
    return np.asarray(((rows.cells >= cell_range.start) & (rows.cells < cell_range.stop)).any(axis=1))
