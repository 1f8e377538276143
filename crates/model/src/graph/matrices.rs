//! Conversions between graphs and the matrices of `sprs` and `faer`, and from raw CSR arrays.

use std::ops::Range;

use faer::sparse::{SparseColMat, SparseColMatRef, SymbolicSparseColMat};
use tightcut_linalg::Csr;
use tightcut_linalg::multivector::split_into_tasks;
use tightcut_linalg::parallel::ParallelTasks;

use super::adjacency::Graph;
use super::edge_buffer::EdgeBuffer;
use crate::error::{Error, Result};
use crate::{ensure, message};

impl Graph {
    fn from_matrix_entries(
        row_count: usize,
        column_count: usize,
        entries: impl Iterator<Item = (usize, usize, f64)>,
    ) -> Result<Self> {
        ensure!(
            row_count == column_count,
            "invalid affinity matrix of shape {row_count} × {column_count}: expected a square matrix"
        );
        Self::from_edges(row_count, entries)
    }

    /// Builds a graph from a sparse adjacency matrix of `sprs`, by the rules of [`Self::from_edges`].
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if `matrix` is not square, or [`Self::from_edges`] rejects its entries.
    pub fn from_sparse<I: sprs::SpIndex, P: sprs::SpIndex>(matrix: sprs::CsMatViewI<'_, f64, I, P>) -> Result<Self> {
        let entries = matrix.iter().map(|(&weight, (u, v))| (u.index(), v.index(), weight));
        Self::from_matrix_entries(matrix.rows(), matrix.cols(), entries)
    }

    /// Builds a graph from a sparse adjacency matrix of `faer`, by the rules of [`Self::from_edges`].
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if `matrix` is not square, or [`Self::from_edges`] rejects its entries.
    pub fn from_faer<I: faer::Index>(matrix: SparseColMatRef<'_, I, f64>) -> Result<Self> {
        let entries = matrix.triplet_iter().map(|entry| (entry.row, entry.col, *entry.val));
        Self::from_matrix_entries(matrix.nrows(), matrix.ncols(), entries)
    }

    /// Builds a graph from a dense adjacency matrix, by the rules of [`Self::from_edges`].
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if `matrix` is not square, or [`Self::from_edges`] rejects its entries.
    pub fn from_dense(matrix: faer::MatRef<'_, f64>) -> Result<Self> {
        let entries = (0..matrix.ncols()).flat_map(|v| (0..matrix.nrows()).map(move |u| (v, u, matrix[(u, v)])));
        Self::from_matrix_entries(matrix.nrows(), matrix.ncols(), entries.filter(|&(_, _, weight)| weight != 0.0))
    }

    /// Builds a graph from CSR arrays, as METIS and SciPy store them, by the rules of [`Self::from_edges`].
    ///
    /// Vertex v has the neighbors `neighbors[offsets[v]..offsets[v + 1]]`, in any order. The values in both arrays use
    /// the index base `offsets[0]`, which is 0 or 1. `weight` maps a zero-based index into `neighbors` to that entry's
    /// weight.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if `offsets` does not start with 0 or 1, decreases, or does not end at the length of
    /// `neighbors`; if a neighbor is out of range; or if [`Self::from_edges`] would reject the entries.
    pub fn from_csr<I>(offsets: &[I], neighbors: &[I], weight: impl Fn(usize) -> f64 + Sync) -> Result<Self>
    where
        I: Copy + Into<i64> + Sync,
    {
        let index_base = offsets.first().map_or(-1, |&offset| offset.into());
        ensure!(
            index_base == 0 || index_base == 1,
            "invalid offsets: expected a first value of 0, or of 1 for one-based vertex indices"
        );
        ensure!(
            offsets.is_sorted_by_key(|&offset| offset.into()),
            "invalid offsets: a value must never fall below the previous one"
        );
        let n = offsets.len() - 1;
        let get_row_start = |row: usize| (offsets[row].into() - index_base) as usize;
        ensure!(
            get_row_start(n) == neighbors.len(),
            "the offsets end at {}, but there are {} neighbours",
            get_row_start(n),
            neighbors.len()
        );
        let read_rows = |rows: Range<usize>| {
            let mut buffer = EdgeBuffer::with_capacity(get_row_start(rows.end) - get_row_start(rows.start));
            // The high 32 bits of a key are the neighbor, and the low 32 bits are its position in the row.
            let mut sort_keys = Vec::new();
            for u in rows {
                sort_keys.clear();
                let row_start = get_row_start(u);
                for (position, &v) in (0u64..).zip(&neighbors[row_start..get_row_start(u + 1)]) {
                    let v: i64 = v.into();
                    ensure!(
                        (index_base..index_base + n as i64).contains(&v),
                        "invalid neighbour {v}: expected one of the {n} vertices, which are numbered from {index_base}"
                    );
                    sort_keys.push(((v - index_base) as u64) << 32 | position);
                }
                sort_keys.sort_unstable();
                for &key in &sort_keys {
                    let v = (key >> 32) as usize;
                    let position = key as u32 as usize;
                    buffer
                        .push(u, v, weight(row_start + position))
                        .map_err(|reason| Error::Invalid(message!("an edge of vertex {u}: {reason}")))?;
                }
            }
            Ok(buffer)
        };
        // Collected in two steps, so that the first error is reported on any number of threads.
        let results: Vec<Result<EdgeBuffer>> = split_into_tasks(n).map_parallel(read_rows);
        let buffers = results.into_iter().collect::<Result<_>>()?;
        Ok(EdgeBuffer::assemble(n, buffers)?.graph)
    }

    /// The symmetric adjacency matrix for `sprs`, with a zero diagonal.
    pub fn to_sparse(&self) -> sprs::CsMatI<f64, u32> {
        let Csr { offsets, columns, values } = self.adjacency().map(|_, _, weight| weight);
        sprs::CsMatI::new((self.vertex_count(), self.vertex_count()), offsets, columns, values)
    }

    /// The symmetric adjacency matrix for `faer`, with a zero diagonal.
    pub fn to_faer(&self) -> SparseColMat<u32, f64> {
        let n = self.vertex_count();
        let (offsets, rows, values) = self.to_sparse().into_raw_storage();
        SparseColMat::new(SymbolicSparseColMat::new_checked(n, n, offsets, None, rows), values)
    }
}
