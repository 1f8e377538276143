//! The neighbor search for a graph: it finds as many neighbors as the graph settings require, and the local bandwidths.

use super::heavy_tail;
use super::metric_space::MetricSpace;
use super::search::Neighbours;
use super::top_k::Neighbor;
use tightcut_linalg::parallel::ParallelTasks;
use tightcut_model::control::Control;
use tightcut_model::ensure;
use tightcut_model::error::Result;
use tightcut_model::graph_settings::{Connect, GraphSettings};
use tightcut_model::memory::MemoryBudget;
use tightcut_model::message::{Message, Parameter};

/// The local bandwidth σ_i is the distance to the neighbor with this rank among those at a nonzero distance.
pub(super) const LOCAL_BANDWIDTH_RANK: usize = 7;
/// Maximum total length of all neighbor lists.
const MAX_PAIR_COUNT: usize = 200_000_000;
/// Peak memory per entry of a neighbor list until the graph is assembled, in bytes.
const BYTES_PER_PAIR: f64 = 90.0;
/// Peak memory per entry of a dense input matrix, in bytes.
const BYTES_PER_DENSE_ENTRY: f64 = 14.0;
/// Peak memory per stored entry of a sparse input matrix, in bytes.
const BYTES_PER_SPARSE_ENTRY: f64 = 40.0;
/// Up to this dimension, the default neighbor count rarely exceeds its minimum, and a second search is cheap.
const MAX_LOW_DIMENSION: usize = 3;
/// Maximum number of points from which a radius search estimates its initial neighbor count.
const RADIUS_SAMPLE_SIZE: usize = 32;

/// The neighbors of all points, from which an [`EdgeList`](super::edge_list::EdgeList) is built.
pub struct KnnResult {
    /// The nearest other points of each point.
    pub(super) neighbors: Neighbours,
    /// σ_i for each point.
    pub(super) local_bandwidths: Vec<f64>,
    /// The factor by which the points were rescaled. It applies to all distances in this struct.
    pub(super) scale_factor: f64,
}

impl KnnResult {
    /// Searches `space`, which must have at least two points. `settings` must be resolved.
    pub fn new(
        space: &MetricSpace,
        settings: &GraphSettings,
        memory_budget: MemoryBudget,
        control: &Control<'_>,
    ) -> Result<Self> {
        ensure!(
            settings.radius.is_none() || settings.connect == Connect::Ball,
            "{} requires {}",
            Parameter::Radius,
            Parameter::Connect.with_value("ball")
        );
        let scale_factor = space.matrix().scale_factor;
        let searcher = Searcher { space, memory_budget, control };
        let neighbors = match settings.connect {
            Connect::Full => searcher.find_neighbors(space.point_count(), true)?,
            Connect::Ball => searcher.find_within_radius(settings.radius.unwrap_or(0.0) * scale_factor)?,
            _ if settings.neighbours == 0 => searcher.find_default_neighbors(settings.exact)?,
            _ => searcher.find_neighbors(settings.neighbours, settings.exact)?,
        };
        Ok(Self::from_neighbors(neighbors, scale_factor))
    }

    /// Computes the local bandwidths from the `neighbors` of all points, which were rescaled by `scale_factor`.
    pub fn from_neighbors(neighbors: Neighbours, scale_factor: f64) -> Self {
        // A point has no bandwidth if all its neighbors coincide with it, which is possible in one view of several, or
        // are at an infinite distance. It then gets the smallest bandwidth of any point.
        let min_bandwidth = neighbors.lists().filter_map(compute_local_bandwidth).reduce(f64::min).unwrap_or(1.0);
        let local_bandwidths =
            neighbors.lists().map(|list| compute_local_bandwidth(list).unwrap_or(min_bandwidth)).collect();
        Self { neighbors, local_bandwidths, scale_factor }
    }

    /// A description of the search method, for a note to the user.
    pub fn method(&self) -> &Message {
        &self.neighbors.method
    }

    /// Returns the mean of the local bandwidths, in the units of the points before rescaling.
    pub fn compute_mean_bandwidth(&self) -> f64 {
        self.local_bandwidths.iter().sum::<f64>() / self.local_bandwidths.len() as f64 / self.scale_factor
    }
}

/// Returns the [`LOCAL_BANDWIDTH_RANK`]-th positive finite distance in `list`, or the last one if there are fewer.
fn compute_local_bandwidth(list: &[Neighbor]) -> Option<f64> {
    let squared_distances = list.iter().map(|neighbor| neighbor.squared_distance);
    let usable_distances = squared_distances.filter(|&value| value > 0.0 && value.is_finite());
    usable_distances.take(LOCAL_BANDWIDTH_RANK).last().map(f64::sqrt)
}

/// Runs neighbor searches in one space, subject to the size and memory limits.
struct Searcher<'a> {
    /// The points to search.
    space: &'a MetricSpace,
    /// The memory limit for the search and the graph construction.
    memory_budget: MemoryBudget,
    /// The deadline and the observer.
    control: &'a Control<'a>,
}

impl Searcher<'_> {
    /// Finds `requested_count` neighbors of each point, but at least [`LOCAL_BANDWIDTH_RANK`] and at most all other
    /// points.
    fn find_neighbors(&self, requested_count: usize, force_exact: bool) -> Result<Neighbours> {
        let point_count = self.space.point_count();
        let neighbor_count = requested_count.max(LOCAL_BANDWIDTH_RANK).min(point_count - 1);
        let pair_count = point_count.saturating_mul(neighbor_count);
        ensure!(
            pair_count <= MAX_PAIR_COUNT,
            "{neighbor_count} neighbours for each of {point_count} points are above the limit of {MAX_PAIR_COUNT} \
             pairs; use {} with fewer neighbours",
            Parameter::Connect.with_value("neighbours")
        );
        let matrix = self.space.matrix();
        let bytes_per_entry = if matrix.is_sparse() { BYTES_PER_SPARSE_ENTRY } else { BYTES_PER_DENSE_ENTRY };
        let required_bytes = BYTES_PER_PAIR * pair_count as f64 + bytes_per_entry * matrix.entry_count() as f64;
        self.memory_budget.check_required_bytes("the neighbour graph", required_bytes)?;
        Neighbours::find_all(self.space, neighbor_count, force_exact, self.control)
    }

    /// Finds enough neighbors for the default neighbor count of the heavy-tail kernel, which depends on the search
    /// result.
    fn find_default_neighbors(&self, force_exact: bool) -> Result<Neighbours> {
        if self.space.matrix().dimension() > MAX_LOW_DIMENSION {
            return self.find_neighbors(heavy_tail::MAX_NEIGHBOR_COUNT, force_exact);
        }
        let neighbors = self.find_neighbors(heavy_tail::MIN_NEIGHBOR_COUNT, force_exact)?;
        let required_count = heavy_tail::choose_neighbor_count(&neighbors);
        if required_count.min(self.space.point_count() - 1) > neighbors.list_length {
            return self.find_neighbors(required_count, force_exact);
        }
        Ok(neighbors)
    }

    /// Finds exact neighbor lists that include all points within `radius`, by doubling their length until they do.
    fn find_within_radius(&self, radius: f64) -> Result<Neighbours> {
        ensure!(radius > 0.0, "{} requires a positive {}", Parameter::Connect.with_value("ball"), Parameter::Radius);
        let point_count = self.space.point_count();
        let squared_radius = radius * radius;
        // The initial length is 1.5 times the largest count in a sample, so a radius that is far too large fails at
        // once.
        let count_within_radius = |query: usize| {
            (0..point_count)
                .filter(|&point| self.space.compute_squared_distance(query, point) <= squared_radius)
                .count()
        };
        let sample = (0..point_count).step_by(point_count.div_ceil(RADIUS_SAMPLE_SIZE));
        let max_sample_count = sample.map_parallel(count_within_radius).into_iter().max().unwrap_or(0);
        let mut neighbors = self.find_neighbors(max_sample_count + max_sample_count / 2, true)?;
        let ends_within_radius = |list: &[Neighbor]| list[list.len() - 1].squared_distance <= squared_radius;
        while neighbors.list_length < point_count - 1 && neighbors.lists().any(ends_within_radius) {
            neighbors = self.find_neighbors(2 * neighbors.list_length, true)?;
        }
        Ok(neighbors)
    }
}
