//! The consensus graph of several views, after MCGC (Zhan, Nie, Wang and Yang 2019).
//!
//! The embeddings of the views are co-regularized first. Each edge (u, v) of any view then gets the weight max(c,
//! [`MIN_COSINE`])^[`COSINE_EXPONENT`], where c is the mean over the views of the cosine between the rows u and v of
//! the embedding. The caller learns a graph with k components from the result.

use super::coregularization::compute_embeddings;
use tightcut_linalg::dot;
use tightcut_model::control::Control;
use tightcut_model::error::Result;
use tightcut_model::graph::Graph;
use tightcut_spectral::normalize_rows;

/// The exponent of the mean cosine. With a low exponent, edges that only one view supports keep too much weight.
const COSINE_EXPONENT: i32 = 16;
/// The lower limit on the mean cosine, so that every vertex keeps its edges.
const MIN_COSINE: f64 = 0.01;

/// Builds the consensus graph of `views`. `sum_graph` is their sum, and determines the edge set.
pub(super) fn build_consensus_graph(
    views: &[Graph],
    sum_graph: &Graph,
    k: usize,
    control: &Control<'_>,
) -> Result<Graph> {
    let unit_embeddings: Vec<_> = compute_embeddings(views, k, control)?.views.iter().map(normalize_rows).collect();
    let edges = sum_graph.edges().map(|(u, v, _)| {
        let cosine_sum: f64 =
            unit_embeddings.iter().map(|embedding| f64::from(dot(embedding.row(u), embedding.row(v)))).sum();
        let mean_cosine = cosine_sum / views.len() as f64;
        (u, v, mean_cosine.max(MIN_COSINE).powi(COSINE_EXPONENT))
    });
    Graph::from_edges(sum_graph.vertex_count(), edges)
}
