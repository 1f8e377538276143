//! The neighbor graph of one point set or distance matrix, including the selection of a bandwidth by silhouette.

use super::diagnostics::Diagnostics;
use super::options::Building;
use tightcut_data::points::{DistanceSource, EdgeList, KnnResult, MetricSpace, compute_mean_silhouette};
use tightcut_model::control::Control;
use tightcut_model::error::Result;
use tightcut_model::graph::Graph;
use tightcut_model::graph_settings::{GraphSettings, Width};
use tightcut_model::memory::MemoryBudget;
use tightcut_model::message;
use tightcut_model::message::{Nested, Parameter};
use tightcut_model::preset::Effort;
use tightcut_model::settings::Settings;

/// The bandwidths that [`Width::Silhouette`] evaluates, in this order, as multiples of the mean local bandwidth.
const BANDWIDTH_FACTORS: [f64; 7] = [1.0, 2.0, 0.5, 4.0, 0.25, 8.0, 0.125];

/// A Gaussian bandwidth that was evaluated.
struct BandwidthCandidate {
    /// σ, in the units of the input.
    bandwidth: f64,
    /// The graph with that bandwidth.
    graph: Graph,
    /// The mean silhouette of a clustering of `graph`.
    silhouette: f64,
}

/// Builds the neighbor graph of `space` with `settings`, which override `options.graph`.
pub(super) fn build_knn_graph(
    space: &MetricSpace,
    settings: &GraphSettings,
    options: &Building<'_>,
    control: &Control<'_>,
    diagnostics: &mut Diagnostics,
) -> Result<Graph> {
    if space.point_count() == 1 {
        return Graph::from_edges(1, []);
    }
    let settings = &settings.resolve()?;
    let knn = KnnResult::new(space, settings, MemoryBudget::new(options.memory), control)?;
    diagnostics.add_unique_note(message!("neighbour search: {}", Nested(knn.method())));
    if settings.width == Width::Silhouette {
        let BandwidthCandidate { bandwidth, graph, silhouette } =
            select_bandwidth(space, &knn, settings, options, control)?;
        diagnostics.add_note(message!("the width {bandwidth:.4e} gave the highest silhouette, {silhouette:.3}"));
        return Ok(graph);
    }
    let edges = EdgeList::new(&knn, settings)?;
    // Freeing the neighbor lists before the assembly lowers the peak memory.
    drop(knn);
    edges.into_graph(get_distance_source(space), control)
}

/// Returns `space`, unless it is a sparse distance matrix, which lacks the distances between components.
fn get_distance_source(space: &MetricSpace) -> Option<&dyn DistanceSource> {
    if space.has_sparse_distances() { None } else { Some(space) }
}

/// Clusters the graph of each bandwidth in [`BANDWIDTH_FACTORS`], and returns the first with the highest mean
/// silhouette. It stops early at the deadline, but always evaluates the first bandwidth.
fn select_bandwidth(
    space: &MetricSpace,
    knn: &KnnResult,
    settings: &GraphSettings,
    options: &Building<'_>,
    control: &Control<'_>,
) -> Result<BandwidthCandidate> {
    let k = options.require_k(Parameter::Width.with_value("silhouette"), space.point_count())?;
    let mean_bandwidth = knn.compute_mean_bandwidth();
    let evaluate_factor = |factor: f64| -> Result<BandwidthCandidate> {
        let bandwidth = factor * mean_bandwidth;
        let solver_settings = Settings { effort: Effort::Fast, ..options.create_auxiliary_settings(k, control) };
        let edges = EdgeList::new(knn, &GraphSettings { width: Width::Fixed(bandwidth), ..settings.clone() })?;
        let graph = edges.into_graph(get_distance_source(space), control)?;
        let labels = tightcut_solver::solve(&graph, &solver_settings)?.labels;
        Ok(BandwidthCandidate { bandwidth, graph, silhouette: compute_mean_silhouette(space, &labels, k) })
    };
    let [first_factor, other_factors @ ..] = BANDWIDTH_FACTORS;
    let mut best = evaluate_factor(first_factor)?;
    for factor in other_factors {
        if control.should_stop() {
            break;
        }
        let candidate = evaluate_factor(factor)?;
        if best.silhouette >= candidate.silhouette {
            continue;
        }
        best = candidate;
    }
    Ok(best)
}
