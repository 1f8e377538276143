//! Selection of the k nearest candidates of a query.

use tightcut_linalg::dispatch_simd;
use tightcut_linalg::parallel::ParallelTasks;
use tightcut_model::control::Control;

/// Two squared distances whose relative difference exceeds this value never have the same sort key.
const TIE_TOLERANCE: f64 = 2e-7;
/// Number of low mantissa bits that the sort key rounds away. 24 of the 52 bits remain.
const DISCARDED_BIT_COUNT: u32 = 28;
/// Number of queries per parallel task in [`search_each_query`].
const QUERIES_PER_TASK: usize = 32;
/// The `excluded_index` with which [`TopK::scan_points`] excludes no point.
pub(super) const NO_EXCLUSION: usize = usize::MAX;

/// An entry of a neighbor list.
#[derive(Clone, Copy, Debug, Default)]
pub struct Neighbor {
    /// The squared distance from the query.
    pub squared_distance: f64,
    /// The index of the point.
    pub index: u32,
}

impl Neighbor {
    /// The squared distance rounded to 24 mantissa bits, and then the index. The rounding makes the order of tied
    /// neighbors invariant under rescaling of the data.
    #[inline(always)]
    fn sort_key(&self) -> (u64, u32) {
        let rounded_bits = (self.squared_distance.to_bits() + (1 << (DISCARDED_BIT_COUNT - 1))) >> DISCARDED_BIT_COUNT;
        (rounded_bits, self.index)
    }
}

/// Whether the squared distances `lower` and `higher` may have the same sort key.
pub(super) fn is_possible_tie(lower: f64, higher: f64) -> bool {
    higher <= lower * (1.0 + TIE_TOLERANCE)
}

/// The `k` nearest of the candidates that were inserted so far.
pub(super) struct TopK {
    /// Number of neighbors to select.
    k: usize,
    /// An unsorted buffer, which is reduced to the `k` nearest whenever its length exceeds 1.5·`k`.
    candidates: Vec<Neighbor>,
    /// A candidate with a larger squared distance cannot be among the `k` nearest.
    pub pruning_threshold: f64,
}

impl TopK {
    pub fn new(k: usize) -> Self {
        Self { k, candidates: Vec::with_capacity(k + k / 2 + 2), pruning_threshold: f64::INFINITY }
    }

    /// Adds the point `index` as a candidate. A negative `squared_distance` counts as 0, and NaN is ignored.
    #[inline(always)]
    pub fn insert(&mut self, index: usize, squared_distance: f64) {
        if squared_distance <= self.pruning_threshold {
            self.candidates.push(Neighbor { squared_distance: squared_distance.max(0.0), index: index as u32 });
            if self.candidates.len() > self.k + self.k / 2 {
                self.candidates.select_nth_unstable_by_key(self.k - 1, Neighbor::sort_key);
                self.candidates.truncate(self.k);
                self.pruning_threshold = self.candidates[self.k - 1].squared_distance * (1.0 + TIE_TOLERANCE);
            }
        }
    }

    /// Fills the list up to `k` entries with the point `index` at an infinite distance.
    pub fn pad_with(&mut self, index: usize) {
        for _ in 0..self.k {
            self.insert(index, f64::INFINITY);
        }
    }

    /// Returns the up to `k` nearest candidates, by ascending distance.
    pub fn sort_neighbors(&mut self) -> &[Neighbor] {
        self.candidates.sort_unstable_by_key(Neighbor::sort_key);
        self.candidates.truncate(self.k);
        &self.candidates
    }

    pub fn clear(&mut self) {
        self.candidates.clear();
        self.pruning_threshold = f64::INFINITY;
    }

    /// Replaces the candidates by the result of a linear scan of all indices below `point_count` except
    /// `excluded_index`.
    pub fn scan_points(
        &mut self,
        point_count: usize,
        excluded_index: usize,
        compute_squared_distance: impl Fn(usize) -> f64,
    ) {
        self.clear();
        dispatch_simd(
            #[inline(always)]
            || {
                for index in (0..point_count).filter(|&index| index != excluded_index) {
                    self.insert(index, compute_squared_distance(index));
                }
            },
        );
    }
}

/// Calls `insert_candidates` for each query in parallel, and returns the concatenated neighbor lists.
///
/// `insert_candidates` must insert at least `neighbor_count` candidates. If `control` stops the search, the remaining
/// lists are left at their default value.
pub(super) fn search_each_query(
    query_count: usize,
    neighbor_count: usize,
    control: &Control<'_>,
    insert_candidates: impl Fn(usize, &mut TopK) + Sync,
) -> Vec<Neighbor> {
    let mut neighbors = vec![Neighbor::default(); query_count * neighbor_count];
    neighbors.chunks_mut(QUERIES_PER_TASK * neighbor_count).enumerate().for_each_parallel(|(task, lists)| {
        if control.should_stop() {
            return;
        }
        let mut top_k = TopK::new(neighbor_count);
        for (query, list) in (QUERIES_PER_TASK * task..).zip(lists.chunks_mut(neighbor_count)) {
            top_k.clear();
            insert_candidates(query, &mut top_k);
            list.copy_from_slice(top_k.sort_neighbors());
        }
    });
    neighbors
}
