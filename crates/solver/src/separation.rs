//! The separation ratio of a partition, which the public interface calls its *contrast*.
//!
//! Let a cluster's term be cut/a, its cut over its mass. The ratio is the larger of two quotients:
//!
//! - The largest term of the best partition into k + 1 clusters, over the largest term with k clusters. It is high for
//!   well-separated clusters. It is low for the whiskers of a network, because a similar whisker is always available.
//! - The gain of the k-th cluster over the gain of the next one. A cluster's *gain*, between 0 and 1, is the amount by
//!   which it raises the normalized association Σ (1 − cut/a). Splitting a true cluster gains about 0. This quotient
//!   serves dense graphs, where all terms are near 1 and the first quotient is uninformative.
//!
//! Each quotient adds a small offset to its numerator and denominator, so that values near 0 do not inflate it.

use tightcut_model::partition::Problem;

/// The offset that is added to a term is this number of edges divided by the number of arcs.
const NEGLIGIBLE_EDGE_COUNT: f64 = 3.0;

/// The quantities that the separation ratio compares between k and k + 1 clusters.
#[derive(Clone, Copy)]
pub(crate) struct CutMetrics {
    /// The term cut/a of one cluster, or the largest term of a partition.
    pub(crate) term: f64,
    /// The increase in the normalized association.
    pub(crate) gain: f64,
}

/// The separation ratio of `current`, with k clusters, against `next`, with k + 1.
pub(crate) fn compute_separation_ratio(problem: &Problem<'_>, current: CutMetrics, next: CutMetrics) -> f64 {
    let arc_count = problem.adjacency.nonzero_count().max(1) as f64;
    // The offset of a gain is the inverse of the mean unweighted degree.
    let gain_offset = problem.vertex_count() as f64 / arc_count;
    let term_ratio = divide_with_offset(next.term, current.term, compute_negligible_term(problem));
    let gain_ratio = divide_with_offset(current.gain, next.gain, gain_offset);
    term_ratio.max(gain_ratio)
}

/// The term below which differences between cuts are no evidence.
pub(crate) fn compute_negligible_term(problem: &Problem<'_>) -> f64 {
    NEGLIGIBLE_EDGE_COUNT / problem.adjacency.nonzero_count().max(1) as f64
}

fn divide_with_offset(numerator: f64, denominator: f64, offset: f64) -> f64 {
    (numerator.max(0.0) + offset) / (denominator.max(0.0) + offset)
}
