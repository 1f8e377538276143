//! Contraction of a graph by a clustering.

use std::hint::select_unpredictable;

use prefetch_index::prefetch_index;
use tightcut_linalg::{Csr, allocate_zeros};

use super::labels::Clustering;

/// Number of extra entries by which the coarse matrix grows when it is full.
const GROWTH_INCREMENT: usize = 512;

impl Clustering {
    /// The adjacency matrix of the quotient graph: entry (a, b) is the total edge weight between clusters a and b.
    /// Edges inside a cluster are dropped, and rows are not sorted.
    pub fn contract(&self, adjacency: &Csr<f64>) -> Csr<f64> {
        let members = self.list_members(|_| 0f32);
        let has_poor_locality = adjacency.has_poor_locality();
        let estimated_entry_count =
            if has_poor_locality { adjacency.nonzero_count() } else { adjacency.nonzero_count() / 2 };
        let mut coarse = Csr::with_capacity(self.cluster_count, estimated_entry_count + GROWTH_INCREMENT);
        // For each cluster, 1 + the index of the latest coarse entry in its column. Indices before `row_start` are
        // stale.
        let mut entry_markers = allocate_zeros::<u32>(self.cluster_count);
        let mut entry_count = 0;
        for cluster in 0..self.cluster_count {
            let row_start = entry_count;
            for member_index in members.row_range(cluster) {
                // Each of these loads depends on the previous one, so they are prefetched at decreasing distances.
                if has_poor_locality && let Some(upcoming) = members.columns[member_index..].first_chunk::<16>() {
                    prefetch_index(&adjacency.offsets, upcoming[15] as usize);
                    adjacency.prefetch_row(upcoming[9] as usize);
                    adjacency.prefetch_neighbors(upcoming[4] as usize, &self.labels);
                    for &v in adjacency.neighbors(upcoming[1] as usize) {
                        prefetch_index(&entry_markers, self.labels[v as usize] as usize);
                    }
                }
                let row = adjacency.row(members.columns[member_index] as usize);
                if coarse.nonzero_count() <= entry_count + row.len() {
                    let new_length = entry_count + row.len() + GROWTH_INCREMENT;
                    coarse.columns.resize(new_length, 0);
                    coarse.values.resize(new_length, 0.0);
                }
                // Branch-free hot loop: it always writes the next unused entry, and keeps it only for a new column.
                for (v, weight) in row {
                    let neighbor_cluster = self.labels[v];
                    let marker = entry_markers[neighbor_cluster as usize] as usize;
                    let is_external = neighbor_cluster as usize != cluster;
                    let entry = select_unpredictable(marker > row_start, marker.wrapping_sub(1), entry_count);
                    coarse.columns[entry_count] = neighbor_cluster;
                    coarse.values[entry] += f64::from_bits(select_unpredictable(is_external, weight.to_bits(), 0));
                    entry_markers[neighbor_cluster as usize] = select_unpredictable(is_external, entry as u32 + 1, 0);
                    entry_count += usize::from(is_external & (marker <= row_start));
                }
            }
            coarse.offsets.push(entry_count as u32);
        }
        coarse.columns.truncate(entry_count);
        coarse.values.truncate(entry_count);
        coarse
    }
}
