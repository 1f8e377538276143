//! The quotient graph of the cells on one anchor level: its coarsening, and the assignment of slots to its cells.

use std::collections::BinaryHeap;

use tightcut_linalg::parallel::ParallelTasks;
use tightcut_linalg::{Csr, NONE};
use tightcut_model::clustering::Clustering;
use tightcut_model::clustering::aggregate::aggregate_vertices;

/// Maximum number of neighbors of one cell that the search for nearby cells visits.
const MAX_VISITED_NEIGHBORS: usize = 1000;
/// Number of nearby cells that a cell considers for each of its slots.
const CANDIDATES_PER_SLOT: usize = 3;

/// A graph with one vertex for each cell.
pub(crate) struct CellGraph {
    /// The total edge weight between each two cells.
    adjacency: Csr<f64>,
    /// The total mass of each cell.
    masses: Vec<f64>,
    /// The cluster of the partition that each cell belongs to.
    pub clusters: Vec<u32>,
}

impl CellGraph {
    /// Makes each vertex a separate cell.
    pub fn new(adjacency: &Csr<f64>, masses: &[f64], labels: &[u32]) -> Self {
        Self { adjacency: adjacency.clone(), masses: masses.to_vec(), clusters: labels.to_vec() }
    }

    fn cell_count(&self) -> usize {
        self.masses.len()
    }

    /// Merges light cells into neighbors in the same cluster, until about `target_count` cells are left. Returns the
    /// map from the old cells to the new ones.
    pub fn coarsen(&mut self, target_count: usize, weak_cell_exponent: i32) -> Clustering {
        let mut cell_map = match self.pack_small_clusters(target_count) {
            Some(packing) => {
                self.contract(&packing);
                packing
            }
            None => Clustering { labels: (0..self.cell_count() as u32).collect(), cluster_count: self.cell_count() },
        };
        while cell_map.cluster_count > target_count {
            let n = cell_map.cluster_count;
            let merge_order = self.compute_merge_order(weak_cell_exponent);
            let min_count = target_count.max(n / 2);
            let score = |_, weight: f64, mass: f64| weight / mass;
            let mut aggregates = aggregate_vertices(
                &self.adjacency,
                &self.masses,
                &self.clusters,
                merge_order.iter().copied(),
                min_count,
                score,
            );
            // If nothing merged, then no two cells of a cluster are adjacent.
            let has_stalled = aggregates.cluster_count == n;
            if has_stalled {
                aggregates = self.merge_by_cluster(&merge_order[..n - target_count / 2]);
            }
            self.contract(&aggregates);
            cell_map =
                Clustering { labels: cell_map.prolong(&aggregates.labels), cluster_count: aggregates.cluster_count };
            if has_stalled {
                break;
            }
        }
        cell_map
    }

    /// The cells in ascending order of mass·(mass / edge weight to the same cluster)^`weak_cell_exponent`.
    fn compute_merge_order(&self, weak_cell_exponent: i32) -> Vec<usize> {
        let compute_key = |cell: usize| {
            let internal_edges =
                self.adjacency.row(cell).filter(|&(neighbor, _)| self.clusters[neighbor] == self.clusters[cell]);
            let internal_weight: f64 = internal_edges.map(|(_, weight)| weight).sum();
            self.masses[cell] * (self.masses[cell] / internal_weight).powi(weak_cell_exponent)
        };
        let keys: Vec<f64> = (0..self.cell_count()).map(compute_key).collect();
        let mut order: Vec<usize> = (0..self.cell_count()).collect();
        order.sort_by(|&a, &b| keys[a].total_cmp(&keys[b]));
        order
    }

    /// Merges those of `cells` that are in the same cluster, whether or not they are adjacent.
    fn merge_by_cluster(&self, cells: &[usize]) -> Clustering {
        let mut representatives = foldhash::HashMap::default();
        let mut labels: Vec<u32> = (0..self.cell_count() as u32).collect();
        for &cell in cells {
            labels[cell] = *representatives.entry(self.clusters[cell]).or_insert(cell as u32);
        }
        Clustering::from_labels(labels, self.cell_count())
    }

    fn contract(&mut self, aggregates: &Clustering) {
        *self = Self {
            adjacency: aggregates.contract(&self.adjacency),
            masses: aggregates.sum_by_cluster(&self.masses),
            clusters: aggregates.restrict(&self.clusters),
        };
    }

    /// If there are too many clusters for `target_count` cells, packs entire light clusters into cells of about the
    /// mean mass.
    fn pack_small_clusters(&self, target_count: usize) -> Option<Clustering> {
        let n = self.cell_count();
        let clusters = Clustering::from_keys(self.clusters.iter());
        if n <= target_count || 2 * clusters.cluster_count <= target_count {
            return None;
        }
        let target_cell_mass = self.masses.iter().sum::<f64>() / target_count as f64;
        let mut packed_mass = 0.0;
        let mut bins = vec![None; clusters.cluster_count];
        for (bin, cluster_mass) in bins.iter_mut().zip(clusters.sum_by_cluster(&self.masses)) {
            if cluster_mass < target_cell_mass {
                packed_mass += cluster_mass;
                *bin = Some((packed_mass / target_cell_mass) as usize);
            }
        }
        let keys = (0..n).map(|cell| bins[clusters.labels[cell] as usize].map_or(cell, |bin| n + bin));
        Some(Clustering::from_keys(keys))
    }

    /// For each cell, the nearest cell in each of `slot_count` slots, or [`NONE`].
    pub fn assign_slots(&self, slot_count: usize) -> Vec<Vec<u32>> {
        let n = self.cell_count();
        if n <= slot_count {
            return vec![(0..slot_count).map(|slot| if slot < n { slot as u32 } else { NONE }).collect(); n];
        }
        let degrees = self.adjacency.compute_row_sums();
        let nearby_cells: Vec<Vec<u32>> =
            (0..n).map_parallel(|cell| self.find_nearest_cells(cell, CANDIDATES_PER_SLOT * slot_count, &degrees));
        // Greedy coloring: each cell gets the slot whose nearest cell is farthest away.
        let mut assigned_slots = vec![NONE; n];
        for cell in 0..n {
            let ranks = find_nearest_rank_per_slot(&nearby_cells[cell], &assigned_slots, slot_count);
            let rotated_slots = (0..slot_count).map(|slot| (slot + cell) % slot_count);
            assigned_slots[cell] = rotated_slots.max_by_key(|&slot| ranks[slot]).unwrap_or(0) as u32;
        }
        let list_slot_cells = |candidates: &Vec<u32>| {
            let ranks = find_nearest_rank_per_slot(candidates, &assigned_slots, slot_count);
            ranks.iter().map(|&rank| candidates.get(rank).copied().unwrap_or(NONE)).collect()
        };
        nearby_cells.iter().map(list_slot_cells).collect()
    }

    /// Up to `count` cells, in descending order of the probability of the likeliest lazy random walk to them from
    /// `start_cell`, which is the first.
    fn find_nearest_cells(&self, start_cell: usize, count: usize, degrees: &[f64]) -> Vec<u32> {
        let mut nearest_cells = Vec::with_capacity(count);
        // The bit patterns of non-negative floats have the same order as their values.
        let mut heap = BinaryHeap::from([(1f64.to_bits(), start_cell as u32)]);
        while nearest_cells.len() < count
            && let Some((probability_bits, cell)) = heap.pop()
        {
            if !nearest_cells.contains(&cell) {
                nearest_cells.push(cell);
                let probability_per_weight = 0.5 * f64::from_bits(probability_bits) / degrees[cell as usize];
                let neighbors = self.adjacency.row(cell as usize).take(MAX_VISITED_NEIGHBORS);
                heap.extend(
                    neighbors.map(|(neighbor, weight)| ((probability_per_weight * weight).to_bits(), neighbor as u32)),
                );
            }
        }
        nearest_cells
    }
}

/// For each slot, the first index in `candidates` of a cell that is assigned to that slot, or `usize::MAX`.
fn find_nearest_rank_per_slot(candidates: &[u32], assigned_slots: &[u32], slot_count: usize) -> Vec<usize> {
    let mut ranks = vec![usize::MAX; slot_count];
    for (rank, &cell) in candidates.iter().enumerate().rev() {
        let slot = assigned_slots[cell as usize];
        if slot != NONE {
            ranks[slot as usize] = rank;
        }
    }
    ranks
}
