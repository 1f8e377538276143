//! Multi-view fusion: one graph, and for some methods a clustering, from several views of the same objects.

mod anchors;
mod concatenation;
mod consensus;
mod coregularization;
mod embedding;
mod graph_arithmetic;
mod rank_constrained;

use super::diagnostics::Diagnostics;
use super::knn_graph::build_knn_graph;
use super::options::Building;
use super::views::{View, ViewData};
use graph_arithmetic::{compute_geometric_mean, compute_normalized_sum, compute_weighted_sum};
use rank_constrained::learn_graph;
use tightcut_data::points::{MetricSpace, Points};
use tightcut_model::control::Control;
use tightcut_model::error::{Error, Result};
use tightcut_model::graph::Graph;
use tightcut_model::graph_settings::{Connect, DEFAULT_NEIGHBOR_COUNT, GraphSettings};
use tightcut_model::memory::MemoryBudget;
use tightcut_model::message::Parameter;
use tightcut_model::recipe::Fusion;
use tightcut_model::{ensure, message};
use tightcut_solver::compute_time_column_limit;

/// Peak memory of a fusion per edge of a view, in bytes.
const BYTES_PER_EDGE: f64 = 150.0;
/// Peak memory of a fusion per entry of the eigenvectors of a view, in bytes.
const BYTES_PER_EIGENVECTOR_ENTRY: f64 = 80.0;
/// Number of eigenvectors per view beyond k that the memory estimate assumes.
const ESTIMATED_EXTRA_VECTOR_COUNT: f64 = 4.0;
/// The factor on the neighbor count for [`Fusion::Product`], which keeps only the edges that all views have.
const PRODUCT_NEIGHBOR_FACTOR: usize = 4;

/// The result of a fusion.
pub(super) struct FusionResult {
    /// The graph to which the cut and the bounds refer.
    pub graph: Graph,
    /// The cluster of each vertex, if the fusion computes a clustering.
    pub labels: Option<Vec<i32>>,
    /// The value of [`Dataset::rounds`](super::Dataset::rounds).
    pub history: Vec<(usize, f64)>,
}

impl FusionResult {
    /// Creates a result without a clustering.
    pub fn from_graph(graph: Graph) -> Self {
        Self { graph, labels: None, history: Vec::new() }
    }

    /// Creates a result with a clustering, but without a history.
    fn with_labels(graph: Graph, labels: Vec<i32>) -> Self {
        Self { graph, labels: Some(labels), history: Vec::new() }
    }
}

/// Fuses `views` by `options.fusion`, or by the default method for their types.
pub(super) fn fuse_views(
    views: Vec<View>,
    options: &Building<'_>,
    control: &Control<'_>,
    diagnostics: &mut Diagnostics,
) -> Result<FusionResult> {
    let has_only_points = views.iter().all(|view| matches!(view.data, ViewData::Space(MetricSpace::Euclidean(_))));
    let fusion = options.fusion.unwrap_or(if has_only_points { Fusion::Joined } else { Fusion::Sum });
    diagnostics.add_note(message!("{} views were fused by {fusion}", views.len()));
    if views.iter().any(|view| matches!(&view.data, ViewData::Graph(graph) if graph.self_loops().is_some())) {
        diagnostics
            .add_note("the fused graph omits the self-loops of its views, so modularity does not count them".into());
    }
    match fusion {
        Fusion::Joined => {
            let points = concatenation::concatenate_features(&extract_points(views, fusion)?)?;
            let graph = build_knn_graph(&MetricSpace::Euclidean(points), options.graph, options, control, diagnostics)?;
            Ok(FusionResult::from_graph(graph))
        }
        Fusion::Anchors => {
            let views = extract_points(views, fusion)?;
            let k = options.require_k(Parameter::Fusion.with_value(fusion), views[0].len())?;
            let result = anchors::fuse_by_anchors(&views, k, MemoryBudget::new(options.memory), control)?;
            let view_weights = result.view_weights;
            diagnostics.add_note(message!("the views' learned weights are {view_weights:.3?}"));
            Ok(FusionResult::with_labels(result.graph, result.labels))
        }
        _ => fuse_graphs(views, fusion, options, control, diagnostics),
    }
}

/// Returns the points of each view. Fails if a view is a graph or a distance matrix, which `fusion` cannot use.
fn extract_points(views: Vec<View>, fusion: Fusion) -> Result<Vec<Points>> {
    let extract_from_view = |View { name, data }: View| match data {
        ViewData::Space(MetricSpace::Euclidean(points)) => Ok(points),
        _ => Err(Error::Invalid(message!(
            "{} requires feature columns, but {name} is not a table of points; use {}",
            Parameter::Fusion.with_value(fusion),
            Parameter::Fusion.with_value("sum")
        ))),
    };
    views.into_iter().map(extract_from_view).collect()
}

/// Returns the settings for the neighbor graph of each view under `fusion`.
fn adapt_graph_settings(settings: &GraphSettings, fusion: Fusion) -> GraphSettings {
    let mut settings = settings.clone();
    match fusion {
        Fusion::Snn => settings.connect = Connect::Shared,
        Fusion::Product => {
            let neighbor_count = if settings.neighbours == 0 { DEFAULT_NEIGHBOR_COUNT } else { settings.neighbours };
            settings.neighbours = neighbor_count.saturating_mul(PRODUCT_NEIGHBOR_FACTOR);
        }
        _ => {}
    }
    settings
}

/// Returns the estimated peak memory of `fusion` on `graphs`, in bytes.
fn estimate_memory(graphs: &[Graph], fusion: Fusion, k: Option<usize>) -> f64 {
    let vertex_count = graphs[0].vertex_count() as f64;
    let edge_count = graphs.iter().map(Graph::edge_count).sum::<usize>() as f64;
    let eigenvector_count = match fusion {
        Fusion::Sum | Fusion::Product => 0.0,
        _ => k.unwrap_or(0) as f64 + ESTIMATED_EXTRA_VECTOR_COUNT,
    };
    BYTES_PER_EDGE * edge_count + BYTES_PER_EIGENVECTOR_ENTRY * vertex_count * eigenvector_count * graphs.len() as f64
}

/// Runs one of the fusions that start from a graph for each view.
fn fuse_graphs(
    views: Vec<View>,
    fusion: Fusion,
    options: &Building<'_>,
    control: &Control<'_>,
    diagnostics: &mut Diagnostics,
) -> Result<FusionResult> {
    let settings = adapt_graph_settings(options.graph, fusion);
    let mut graphs = Vec::new();
    // The unit of the edge weights of each view: the mean weight of an input graph, and 1 for dimensionless kernel
    // weights.
    let mut weight_units = Vec::new();
    for View { name, data } in views {
        match data {
            ViewData::Graph(graph) => {
                ensure!(graph.edge_count() > 0, "invalid view {name}: it has no edges; remove it from the inputs");
                weight_units.push(graph.total_weight() / graph.edge_count() as f64);
                graphs.push(graph);
            }
            ViewData::Space(space) => {
                weight_units.push(1.0);
                graphs.push(build_knn_graph(&space, &settings, options, control, diagnostics)?);
            }
        }
    }
    let required_bytes = estimate_memory(&graphs, fusion, options.k);
    MemoryBudget::new(options.memory).check_required_bytes(&format!("the fusion {fusion}"), required_bytes)?;
    let sum_graph = compute_normalized_sum(&graphs)?;
    if fusion == Fusion::Sum || sum_graph.edge_count() == 0 {
        return Ok(FusionResult::from_graph(sum_graph));
    }
    if fusion == Fusion::Product {
        let (mean_graph, mean_unit) = compute_geometric_mean(&graphs, &weight_units)?;
        let graph = compute_weighted_sum([(&mean_graph, mean_unit.recip()), (&sum_graph, 1.0)])?;
        return Ok(FusionResult::from_graph(graph));
    }
    cluster_graphs(graphs, sum_graph, fusion, options, control, diagnostics)
}

/// Runs one of the fusions that compute a clustering from the eigenvectors of `graphs`. The graph of the result is
/// their normalized sum, `sum_graph`. If the remaining time is too short, the result has no clustering.
fn cluster_graphs(
    graphs: Vec<Graph>,
    sum_graph: Graph,
    fusion: Fusion,
    options: &Building<'_>,
    control: &Control<'_>,
    diagnostics: &mut Diagnostics,
) -> Result<FusionResult> {
    let k = options.require_k(Parameter::Fusion.with_value(fusion), sum_graph.vertex_count())?;
    // Co-regularization, which the consensus fusion also uses, needs about 2k eigenvectors for each view.
    let eigenvector_count = if matches!(fusion, Fusion::Coreg | Fusion::Consensus) { 2 * k * graphs.len() } else { k };
    if eigenvector_count > compute_time_column_limit(sum_graph.vertex_count(), control) {
        diagnostics.add_warning(message!(
            "the time limit is too short for {}, so the views' graphs were only summed",
            Parameter::Fusion.with_value(fusion)
        ));
        return Ok(FusionResult::from_graph(sum_graph));
    }
    let learned = match fusion {
        Fusion::Coreg => {
            let centroid = coregularization::compute_embeddings(&graphs, k, control)?.centroid;
            let labels = embedding::round_embedding(&centroid, &sum_graph, k, control)?;
            return Ok(FusionResult::with_labels(sum_graph, labels));
        }
        Fusion::Consensus => {
            learn_graph(&[consensus::build_consensus_graph(&graphs, &sum_graph, k, control)?], k, control)?
        }
        Fusion::Learned => learn_graph(&graphs, k, control)?,
        // `Fusion::Snn` learns a graph from each view, and then one from the sum of those.
        _ => {
            let learned_graphs = graphs.into_iter().map(|graph| Ok(learn_graph(&[graph], k, control)?.graph));
            let learned_graphs = learned_graphs.collect::<Result<Vec<_>>>()?;
            learn_graph(&[compute_normalized_sum(&learned_graphs)?], k, control)?
        }
    };
    let labels = learned.extract_labels(&sum_graph, &options.create_auxiliary_settings(k, control), diagnostics)?;
    Ok(FusionResult { graph: sum_graph, labels: Some(labels), history: learned.history })
}
