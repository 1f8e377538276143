//! Coarsening into aggregates of similar load. The load of a vertex is its size or its mass.
//!
//! A vertex v joins the adjacent aggregate A with the highest rating w(v, A)/load(A), among those that stay within a
//! maximum load. Coarsening ends near the target vertex count, or when a level no longer shrinks.

use std::borrow::Cow;

use rand::RngExt;

use super::coarsener::{Coarsener, CoarseningInput, create_chunked_random_order};
use super::label_propagation::{LabelPropagationCoarseningConfig, cluster_by_label_propagation};
use crate::level::Level;
use tightcut_model::clustering::Clustering;
use tightcut_model::clustering::aggregate::aggregate_vertices;
use tightcut_model::graph::profile::has_skewed_degrees;
use tightcut_model::random::SeededRng;

/// Maximum number of vertices of a small level. Such a level is cheap, so it is coarsened with [`SLOW_GROWTH`].
const SMALL_LEVEL_VERTEX_COUNT: usize = 2048;
/// The growth of aggregates on small levels.
const SLOW_GROWTH: GrowthConfig = GrowthConfig { max_load_factor: 1.0, min_rated_load: 0.0 };
/// A load that is added to [`GrowthConfig::min_rated_load`] to keep ratings finite, in mean vertex loads.
const LOAD_EPSILON: f64 = 1e-3;
/// Number of sampled vertices from which a median is estimated.
const MEDIAN_SAMPLE_SIZE: usize = 101;

#[derive(Clone, Copy)]
pub(crate) struct AggregationConfig {
    /// Lower end of the range from which each level draws the maximum load of an aggregate, in mean vertex loads.
    pub(crate) min_load_limit: f64,
    /// Upper end of that range, in mean vertex loads.
    pub(crate) max_load_limit: f64,
    /// Maximum load of an aggregate on any level, in mean vertex loads of a level with the target vertex count.
    pub(crate) coarsest_load_limit: f64,
    /// The growth on large levels.
    pub(crate) growth: GrowthConfig,
    /// The growth on large levels that have kept most arcs, as on random graphs. Without it, each further level would
    /// cost as much as the last.
    pub(crate) aggressive_growth: GrowthConfig,
    /// `aggressive_growth` applies if a level has more than this fraction of the arcs of the next finer level.
    pub(crate) aggressive_arc_fraction: f64,
    /// A vertex is a whisker if its ratio of degree to mass is below this fraction of the median ratio.
    pub(crate) whisker_degree_fraction: f64,
    /// Two-hop matching runs if the number of aggregates exceeds this fraction of the vertices.
    pub(crate) two_hop_vertex_fraction: f64,
    /// Coarsening ends if the number of aggregates still reaches this fraction of the vertices.
    pub(crate) stall_vertex_fraction: f64,
}

/// How fast aggregates grow on one level.
#[derive(Clone, Copy)]
pub(crate) struct GrowthConfig {
    /// The factor on the maximum load that was drawn for the level.
    pub(crate) max_load_factor: f64,
    /// A lighter aggregate is rated as if it had this load, in mean vertex loads.
    pub(crate) min_rated_load: f64,
}

/// The quantity in which aggregates are kept similar.
#[derive(Clone, Copy)]
pub(crate) enum LoadMeasure {
    /// The vertex sizes, as size limits require.
    Size,
    /// The vertex masses.
    Mass,
}

pub(crate) struct SizeConstrainedCoarsener {
    /// The limits on aggregates.
    pub(crate) config: AggregationConfig,
    /// The number of vertices at which coarsening ends.
    pub(crate) target_vertex_count: usize,
    /// What the load of a vertex is.
    pub(crate) load_measure: LoadMeasure,
    /// Whether whiskers, the small and weakly attached vertex sets, are contracted completely and kept separate from
    /// the rest. Social networks have their lowest cuts there.
    pub(crate) preserves_whiskers: bool,
    /// If set, large levels with skewed degrees get their aggregates from label propagation.
    pub(crate) label_propagation: Option<LabelPropagationCoarseningConfig>,
}

impl Coarsener for SizeConstrainedCoarsener {
    fn compute_aggregates(&self, input: &CoarseningInput<'_>, rng: &mut SeededRng) -> Option<Clustering> {
        let CoarseningInput { level, overlay, .. } = *input;
        let config = &self.config;
        let n = level.vertex_count();
        if 10 * self.target_vertex_count >= 9 * n {
            return None;
        }
        let loads: &[f64] = &match self.load_measure {
            LoadMeasure::Size => level.compute_combined_sizes(),
            LoadMeasure::Mass => Cow::Borrowed(&*level.masses),
        };
        let total_load: f64 = loads.iter().sum();
        let mean_load = total_load / n as f64;
        let growth = self.select_growth(input);
        let load_limit = rng.random_range(config.min_load_limit..config.max_load_limit);
        let max_coarsest_load = config.coarsest_load_limit * total_load / self.target_vertex_count as f64;
        let max_load = (growth.max_load_factor * load_limit * mean_load).min(max_coarsest_load);
        // The limit for a vertex that has most of its degree in one aggregate, which lets a whisker become one vertex.
        let max_whisker_load = match self.load_measure {
            LoadMeasure::Size => 2.0 * total_load / self.target_vertex_count as f64,
            LoadMeasure::Mass => f64::INFINITY,
        };
        let whisker_ratio = if self.preserves_whiskers {
            config.whisker_degree_fraction * estimate_median_degree_ratio(level, rng)
        } else {
            0.0
        };
        let is_whisker = |v: usize| level.degrees[v] < whisker_ratio * level.masses[v];
        let order = create_chunked_random_order(n, rng).filter(|&v| !is_whisker(v));
        let min_rated_load = (growth.min_rated_load + LOAD_EPSILON) * mean_load + f64::MIN_POSITIVE;
        // The rating is branch-free, because it runs for each aggregate next to each vertex.
        let rate_aggregate = |v: usize, weight: f64, load: f64| {
            let has_majority = self.preserves_whiskers & (2.0 * weight > level.degrees[v]);
            let fits = load + loads[v] <= if has_majority { max_whisker_load } else { max_load };
            f64::from(u8::from(fits)) * weight / if load > min_rated_load { load } else { min_rated_load }
        };

        let mut aggregates = if let Some(propagation) = self.label_propagation
            && n > propagation.min_vertex_count
            && has_skewed_degrees(&level.adjacency)
        {
            cluster_by_label_propagation(input, loads, max_coarsest_load, propagation.round_count, rng)
        } else {
            aggregate_vertices(&level.adjacency, loads, overlay, order, self.target_vertex_count, rate_aggregate)
        };
        if aggregates.cluster_count as f64 > config.two_hop_vertex_fraction * n as f64 {
            let is_matchable = |v: usize| 2.0 * loads[v] <= max_load && !(level.degrees[v] > 0.0 && is_whisker(v));
            aggregates = self.match_two_hop(input, aggregates, is_matchable);
        }
        ((aggregates.cluster_count as f64) < config.stall_vertex_fraction * n as f64).then_some(aggregates)
    }
}

impl SizeConstrainedCoarsener {
    fn select_growth(&self, input: &CoarseningInput<'_>) -> GrowthConfig {
        let has_high_arc_ratio = input.finer_arc_count.is_some_and(|finer_arc_count| {
            input.level.arc_count() as f64 > self.config.aggressive_arc_fraction * finer_arc_count as f64
        });
        if input.level.vertex_count() <= SMALL_LEVEL_VERTEX_COUNT {
            SLOW_GROWTH
        } else if has_high_arc_ratio {
            self.config.aggressive_growth
        } else {
            self.config.growth
        }
    }

    /// Matches pairs of singletons whose heaviest edges lead to the same aggregate, and pairs of singletons without
    /// edges. That shrinks a level on which aggregation stalls, as it does around hubs.
    fn match_two_hop(
        &self,
        input: &CoarseningInput<'_>,
        mut aggregates: Clustering,
        is_matchable: impl Fn(usize) -> bool,
    ) -> Clustering {
        let member_counts = aggregates.count_members();
        let mut unmatched = foldhash::HashMap::default();
        let mut aggregate_count = aggregates.cluster_count;
        for v in 0..input.level.vertex_count() {
            let is_singleton = member_counts[aggregates.labels[v] as usize] == 1;
            if aggregate_count > self.target_vertex_count && is_singleton && is_matchable(v) {
                let heaviest_edge = input.level.adjacency.row(v).max_by(|(_, a), (_, b)| a.total_cmp(b));
                let key = (heaviest_edge.map(|(u, _)| aggregates.labels[u]), input.overlay.get(v));
                if let Some(partner) = unmatched.remove(&key) {
                    aggregates.labels[v] = partner;
                    aggregate_count -= 1;
                } else {
                    unmatched.insert(key, aggregates.labels[v]);
                }
            }
        }
        Clustering::from_labels(aggregates.labels, aggregates.cluster_count)
    }
}

/// The median ratio of degree to mass in a random sample of the vertices.
fn estimate_median_degree_ratio(level: &Level<'_>, rng: &mut SeededRng) -> f64 {
    let mut ratios: [f64; MEDIAN_SAMPLE_SIZE] = std::array::from_fn(|_| {
        let v = rng.random_range(0..level.vertex_count());
        level.degrees[v] / level.masses[v].max(f64::MIN_POSITIVE)
    });
    let (_, median, _) = ratios.select_nth_unstable_by(MEDIAN_SAMPLE_SIZE / 2, f64::total_cmp);
    *median
}
