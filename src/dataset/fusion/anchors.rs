//! Fusion through shared anchors, after MVSC (Li, Nie, Huang and Huang 2015). Its running time is linear in the point
//! count.
//!
//! The anchors are k-means centers of a sample of the concatenated views. In each view v, each point distributes a
//! total weight of 1 over its nearest anchors, which gives a bipartite graph Z_v. The algorithm alternates between two
//! updates. F becomes the k lowest eigenvectors of the normalized Laplacian of Σ a_v^r Z_v. The view coefficients
//! become a_v ∝ h_v^(1/(1 − r)), where h_v is the Dirichlet energy of F on Z_v. It stops after [`ITERATION_COUNT`]
//! updates of F, or at the deadline.

use rand::seq::SliceRandom;

use super::concatenation::concatenate_features;
use super::embedding::{compute_normalized_eigenvectors, round_embedding};
use super::graph_arithmetic::compute_weighted_sum;
use tightcut_data::points::{Neighbours, Points};
use tightcut_linalg::MultiVector;
use tightcut_model::clustering::Clustering;
use tightcut_model::clustering::centers::{assign_to_centers, prepare_centers};
use tightcut_model::control::Control;
use tightcut_model::ensure;
use tightcut_model::error::Result;
use tightcut_model::graph::Graph;
use tightcut_model::memory::MemoryBudget;
use tightcut_model::message::Parameter;
use tightcut_model::random::{SeededRng, create_rng};
use tightcut_model::settings::Rounding;
use tightcut_spectral::run_lloyd_iterations;

/// Number of anchors, unless the cluster count requires more or the point count allows fewer.
const DEFAULT_ANCHOR_COUNT: usize = 400;
/// Minimum number of anchors per cluster, if the point count allows it.
const MIN_ANCHORS_PER_CLUSTER: usize = 5;
/// Minimum number of points per anchor, unless that leaves fewer anchors than clusters.
const MIN_POINTS_PER_ANCHOR: usize = 4;
/// Number of k-means training points per anchor.
const SAMPLE_SIZE_PER_ANCHOR: usize = 20;
/// Number of anchors to which each point has an edge in each view.
const ANCHORS_PER_POINT: usize = 8;
/// The natural logarithm of the ratio between the weights of a point's shortest and longest anchor edge.
const LOG_WEIGHT_RATIO: f64 = 4.0;
/// The exponent r. A higher value makes the view weights more uniform.
const VIEW_EXPONENT: f64 = 8.0;
/// The lower limit on h_v, which keeps the view weights finite.
const MIN_ENERGY: f64 = 1e-6;
/// Number of eigenvector computations. The view weights are updated between them.
const ITERATION_COUNT: usize = 3;
/// Peak memory per edge between a point and an anchor, in bytes.
const BYTES_PER_ANCHOR_EDGE: f64 = 200.0;
/// The id of the random stream that draws the k-means sample and the point graph.
const STREAM_ID: u64 = 0xa2c4;

/// The result of [`fuse_by_anchors`].
pub(super) struct AnchorFusion {
    /// A graph on the points, without the anchors.
    pub graph: Graph,
    /// The cluster of each point.
    pub labels: Vec<i32>,
    /// a_v^r for each view, normalized to a sum of 1.
    pub view_weights: Vec<f64>,
}

/// Fuses `views`, which must be dense, and clusters their points into `k` clusters.
pub(super) fn fuse_by_anchors(
    views: &[Points],
    k: usize,
    memory_budget: MemoryBudget,
    control: &Control<'_>,
) -> Result<AnchorFusion> {
    ensure!(
        !views.iter().any(Points::is_sparse),
        "{} requires dense features; use {}",
        Parameter::Fusion.with_value("anchors"),
        Parameter::Fusion.with_value("consensus")
    );
    let point_count = views[0].len();
    let anchor_edge_count = point_count * ANCHORS_PER_POINT * views.len();
    memory_budget.check_required_bytes("the fusion anchors", BYTES_PER_ANCHOR_EDGE * anchor_edge_count as f64)?;
    let anchor_count =
        DEFAULT_ANCHOR_COUNT.max(MIN_ANCHORS_PER_CLUSTER * k).min(point_count / MIN_POINTS_PER_ANCHOR).max(k);
    let mut rng = create_rng(0, STREAM_ID);
    let view_anchors = compute_anchors(views, anchor_count, &mut rng, control)?;
    let view_graphs = views
        .iter()
        .zip(&view_anchors)
        .map(|(points, anchors)| build_anchor_graph(points, anchors))
        .collect::<Result<Vec<_>>>()?;

    let mut view_weights = vec![(views.len() as f64).recip(); views.len()];
    let mut iteration = 1;
    loop {
        let fused_graph = compute_weighted_sum(view_graphs.iter().zip(view_weights.iter().copied()))?;
        let eigenvectors = compute_normalized_eigenvectors(&fused_graph, k, control)?;
        if iteration == ITERATION_COUNT || control.should_stop() {
            let graph = sample_point_graph(&fused_graph, point_count, &mut rng)?;
            let point_embedding = MultiVector::from_fn(point_count, k, |row, column| eigenvectors.row(row)[column]);
            let labels = round_embedding(&point_embedding, &graph, k, control)?;
            return Ok(AnchorFusion { graph, labels, view_weights });
        }
        view_weights = compute_view_weights(&view_graphs, &fused_graph, &eigenvectors);
        iteration += 1;
    }
}

/// Runs k-means on a random sample of the concatenated `views`, starting from its first `anchor_count` points. Returns
/// the cluster means in the coordinates of each view.
fn compute_anchors(
    views: &[Points],
    anchor_count: usize,
    rng: &mut SeededRng,
    control: &Control<'_>,
) -> Result<Vec<Points>> {
    let point_count = views[0].len();
    let sample_size = point_count.min(SAMPLE_SIZE_PER_ANCHOR * anchor_count);
    let sample_rows: Vec<u32> =
        rand::seq::index::sample(rng, point_count, sample_size).iter().map(|row| row as u32).collect();
    let view_samples: Vec<Points> = views.iter().map(|points| points.select_rows(&sample_rows)).collect();
    let concatenated = concatenate_features(&view_samples)?;
    let dimension = concatenated.dimension();
    let coordinates = MultiVector::from_fn(sample_size, dimension, |row, column| concatenated.get(row, column) as f32);
    let (centers, offsets) = prepare_centers(anchor_count, dimension, |anchor, column| coordinates.row(anchor)[column]);
    let initial_labels = assign_to_centers(&coordinates, &centers, &offsets);
    let labels = run_lloyd_iterations(&coordinates, initial_labels, anchor_count, Rounding::Kmeans, control);
    let clustering = Clustering { labels, cluster_count: anchor_count };
    view_samples.iter().map(|sample| compute_cluster_means(sample, &clustering)).collect()
}

/// Returns the mean of the `points` of each cluster.
fn compute_cluster_means(points: &Points, clustering: &Clustering) -> Result<Points> {
    let member_counts = clustering.count_members();
    let dimension = points.dimension();
    let mut means = vec![0.0; clustering.cluster_count * dimension];
    for (row, column, value) in points.triples() {
        let cluster = clustering.labels[row] as usize;
        means[cluster * dimension + column] += value / member_counts[cluster] as f64;
    }
    Points::new(means, dimension)
}

/// Builds the bipartite graph Z_v, whose vertices are the `points` followed by the `anchors`. The edge weights of each
/// point are Gaussian with a bandwidth for that point, and sum to 1.
fn build_anchor_graph(points: &Points, anchors: &Points) -> Result<Graph> {
    let point_count = points.len();
    let neighbors = Neighbours::find_for_queries(anchors, points, ANCHORS_PER_POINT.min(anchors.len()));
    let create_edges = |point: usize| {
        let list = neighbors.get_list(point);
        let min_squared_distance = list[0].squared_distance;
        let max_squared_distance = list[list.len() - 1].squared_distance;
        let squared_bandwidth = (max_squared_distance - min_squared_distance).max(f64::MIN_POSITIVE) / LOG_WEIGHT_RATIO;
        let compute_weight =
            move |squared_distance: f64| ((min_squared_distance - squared_distance) / squared_bandwidth).exp();
        let total_weight: f64 = list.iter().map(|anchor| compute_weight(anchor.squared_distance)).sum();
        list.iter().map(move |anchor| {
            (point, point_count + anchor.index as usize, compute_weight(anchor.squared_distance) / total_weight)
        })
    };
    Graph::from_edges(point_count + anchors.len(), (0..point_count).flat_map(create_edges))
}

/// Returns a_v^r for each of the `view_graphs`, normalized to a sum of 1.
///
/// h_v is Σ w(u, v)·‖F_u/√d_u − F_v/√d_v‖² over the edges of the view, for the `eigenvectors` F and the degrees d of
/// `fused_graph`.
fn compute_view_weights(view_graphs: &[Graph], fused_graph: &Graph, eigenvectors: &MultiVector<f32>) -> Vec<f64> {
    let scales: Vec<f64> =
        fused_graph.adjacency().compute_row_sums().iter().map(|degree| degree.sqrt().recip()).collect();
    let compute_squared_distance = |u: usize, v: usize| -> f64 {
        let pairs = eigenvectors.row(u).iter().zip(eigenvectors.row(v));
        pairs
            .map(|(&u_value, &v_value)| (scales[u] * f64::from(u_value) - scales[v] * f64::from(v_value)).powi(2))
            .sum()
    };
    let compute_view_weight = |graph: &Graph| {
        let energy: f64 = graph.edges().map(|(u, v, weight)| weight * compute_squared_distance(u, v)).sum();
        energy.max(MIN_ENERGY).powf(VIEW_EXPONENT / (1.0 - VIEW_EXPONENT))
    };
    let weights: Vec<f64> = view_graphs.iter().map(compute_view_weight).collect();
    let total_weight: f64 = weights.iter().sum();
    weights.iter().map(|weight| weight / total_weight).collect()
}

/// Returns a sparse random graph on the first `point_count` vertices of `anchor_graph`. Its expectation is the graph of
/// the two-step walks from a point through an anchor to another point. The points of each anchor form a cycle in random
/// order.
fn sample_point_graph(anchor_graph: &Graph, point_count: usize, rng: &mut SeededRng) -> Result<Graph> {
    let mut edges = Vec::new();
    for anchor in point_count..anchor_graph.vertex_count() {
        let mut cycle: Vec<(usize, f64)> = anchor_graph.neighbours(anchor).collect();
        cycle.shuffle(rng);
        let anchor_degree: f64 = cycle.iter().map(|&(_, weight)| weight).sum();
        // Two of the m points of the anchor are adjacent in the cycle with probability 2/(m − 1).
        let factor = (cycle.len() as f64 - 1.0) / 2.0 / anchor_degree;
        for (&(u, u_weight), &(v, v_weight)) in cycle.iter().zip(cycle.iter().cycle().skip(1)) {
            edges.push((u.min(v), u.max(v), factor * u_weight * v_weight));
        }
    }
    Graph::from_edges(point_count, edges)
}
