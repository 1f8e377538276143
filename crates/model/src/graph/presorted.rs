//! The fast path of assembly, for entries that need no sorting and no merging.

use std::hash::BuildHasher;
use std::num::Wrapping;

use foldhash::quality::RandomState;
use tightcut_linalg::parallel::{self, ParallelTasks};
use tightcut_linalg::{Csr, split_at_ends};

use super::edge_buffer::{EdgeBuffer, EdgeSlice, count_entries, pack_pair};

/// Builds the adjacency matrix if the entries already form a symmetric matrix in row-major order, as METIS and SciPy
/// store it.
pub(super) fn try_build_presorted(vertex_count: usize, buffers: &[EdgeBuffer]) -> Option<Csr<f64>> {
    let chunks: Vec<EdgeSlice<'_>> = buffers.iter().flat_map(EdgeBuffer::split_into_chunks).collect();
    if !is_canonical_and_symmetric(&chunks) {
        return None;
    }
    let entry_count = count_entries(&chunks);
    let iter_chunk_ends = || {
        chunks.iter().scan(0, |chunk_end, chunk| {
            *chunk_end += chunk.endpoints.len();
            Some(*chunk_end)
        })
    };
    let mut offsets = vec![0; vertex_count + 1];
    let mut columns = vec![0; entry_count];
    let copy_columns = || {
        chunks.iter().zip(split_at_ends(&mut columns, iter_chunk_ends())).for_each_parallel(|(chunk, columns)| {
            for (column, &[_, v]) in columns.iter_mut().zip(chunk.endpoints) {
                *column = v;
            }
        });
    };
    parallel::join(|| fill_row_offsets(&chunks, &mut offsets), copy_columns);
    if !chunks.iter().any(EdgeSlice::is_weighted) {
        return Some(Csr::from_pattern(offsets, columns));
    }
    let mut values = vec![0.0; entry_count];
    chunks.iter().zip(split_at_ends(&mut values, iter_chunk_ends())).for_each_parallel(|(chunk, values)| {
        for (index, value) in values.iter_mut().enumerate() {
            *value = chunk.weight(index);
        }
    });
    Some(Csr { offsets, columns, values })
}

/// Writes the row offsets of the sorted entries in `chunks` to `offsets`, which must be all 0.
fn fill_row_offsets(chunks: &[EdgeSlice<'_>], offsets: &mut [u32]) {
    let mut entry_count = 0;
    for chunk in chunks {
        for &[u, _] in chunk.endpoints {
            entry_count += 1;
            offsets[u as usize + 1] = entry_count;
        }
    }
    // An empty row ends where the previous row ends.
    for row in 1..offsets.len() {
        offsets[row] = offsets[row].max(offsets[row - 1]);
    }
}

/// Whether the concatenation of `chunks` satisfies [`is_canonical`], and its symmetry checksum is 0.
fn is_canonical_and_symmetric(chunks: &[EdgeSlice<'_>]) -> bool {
    if !chunks.is_sorted_by(|previous, next| previous.endpoints.last() < next.endpoints.first()) {
        return false;
    }
    let hasher = RandomState::default();
    let checksums =
        chunks.iter().map_parallel(|chunk| is_canonical(chunk).then(|| compute_symmetry_checksum(chunk, &hasher)));
    checksums.into_iter().sum::<Option<Wrapping<u64>>>() == Some(Wrapping(0))
}

/// Whether the entries of a non-empty `chunk` are in row-major order, without duplicates, self-loops or zero weights.
fn is_canonical(chunk: &EdgeSlice<'_>) -> bool {
    let is_self_loop = |[u, v]: [u32; 2]| u == v;
    chunk.endpoints.is_sorted_by(|&previous, &next| pack_pair(previous) < pack_pair(next) && !is_self_loop(next))
        && !is_self_loop(chunk.endpoints[0])
        && !chunk.has_zero_weight()
}

/// The sum of the edge hashes over the upper triangle, minus that over the lower triangle.
///
/// The total over all chunks is 0 for a symmetric matrix. Since `hasher` is randomly seeded, that has negligible
/// probability for any other. No proof relies on this test: see [`Csr::compute_reverse_arc_indices`].
fn compute_symmetry_checksum(chunk: &EdgeSlice<'_>, hasher: &RandomState) -> Wrapping<u64> {
    let signed_hashes = chunk.endpoints.iter().enumerate().map(|(index, &[u, v])| {
        let edge = (u.min(v), u.max(v), chunk.weight(index).to_bits());
        let hash = Wrapping(hasher.hash_one(hasher.hash_one(edge)));
        // Branch-free, since the triangle of an entry is unpredictable.
        std::hint::select_unpredictable(u < v, hash, -hash)
    });
    signed_hashes.sum()
}
