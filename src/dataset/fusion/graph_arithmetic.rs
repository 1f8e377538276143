//! Elementwise sums and products of the adjacency matrices of graphs on the same vertices.

use sprs::CsMatI;

use tightcut_model::ensure;
use tightcut_model::error::Result;
use tightcut_model::graph::Graph;

/// Maximum total number of edges of the operands. Each edge has two matrix entries, and those are indexed by `u32`.
const MAX_TOTAL_EDGE_COUNT: usize = u32::MAX as usize / 2;

/// Applies `map_weight(weight, parameter)` to each edge of each `(graph, parameter)` operand, and then reduces the
/// adjacency matrices from left to right by `combine_weights`. A missing edge has the weight 0. There must be at least
/// one operand.
fn map_reduce_graphs<'a>(
    operands: impl IntoIterator<Item = (&'a Graph, f64)>,
    map_weight: fn(f64, f64) -> f64,
    combine_weights: fn(&f64, &f64) -> f64,
) -> Result<Graph> {
    let operands = Vec::from_iter(operands);
    let edge_count: usize = operands.iter().map(|(graph, _)| graph.edge_count()).sum();
    ensure!(
        edge_count <= MAX_TOTAL_EDGE_COUNT,
        "the views have {edge_count} edges in total: expected at most {MAX_TOTAL_EDGE_COUNT}"
    );
    let result: CsMatI<f64, u32> = operands
        .into_iter()
        .map(|(graph, parameter)| graph.to_sparse().map(|&weight| map_weight(weight, parameter)))
        .reduce(|left, right| sprs::binop::csmat_binop(left.view(), right.view(), combine_weights))
        .expect("there is at least one operand");
    Graph::from_sparse(result.view())
}

/// Returns Σ factor · graph over the `(graph, factor)` pairs in `terms`.
pub(super) fn compute_weighted_sum<'a>(terms: impl IntoIterator<Item = (&'a Graph, f64)>) -> Result<Graph> {
    map_reduce_graphs(terms, |weight, factor| factor * weight, |left, right| left + right)
}

/// Returns the sum of `graphs` after scaling each to a mean degree of 1.
pub(super) fn compute_normalized_sum(graphs: &[Graph]) -> Result<Graph> {
    compute_weighted_sum(graphs.iter().map(|graph| (graph, 0.5 * graph.vertex_count() as f64 / graph.total_weight())))
}

/// Returns the elementwise geometric mean of `graphs`, which has only their common edges, and the unit of its weights,
/// which is the geometric mean of `weight_units`.
pub(super) fn compute_geometric_mean(graphs: &[Graph], weight_units: &[f64]) -> Result<(Graph, f64)> {
    let exponent = (graphs.len() as f64).recip();
    let operands = graphs.iter().map(|graph| (graph, exponent));
    let mean_graph = map_reduce_graphs(operands, f64::powf, |left, right| left * right)?;
    let mean_unit = weight_units.iter().map(|unit| unit.powf(exponent)).product();
    Ok((mean_graph, mean_unit))
}
