//! Integrality rounding (section 6, Lemma 7): with integer edge weights, a lower bound can be raised to the next value
//! that the objective can take.

use crate::dual::BoundProblem;
use crate::objective::Objective;

/// The total edge weight must be below this value, so that every cut is an exactly representable integer.
const TOTAL_WEIGHT_LIMIT: f64 = (1u64 << 52) as f64;
/// Maximum total vertex size for which a Cheeger bound is rounded. Above it, the possible values are too close together
/// to justify a loop over all cluster sizes.
const MAX_TOTAL_SIZE: f64 = 1e5;

/// Returns the function that rounds up a bound for `bound_problem`. It is monotone, never decreases a bound, and is the
/// identity if Lemma 7 does not apply.
pub fn create_integrality_rounding(bound_problem: &BoundProblem<'_>) -> impl Fn(f64) -> f64 + Copy + use<> {
    let BoundProblem { adjacency, sizes, objective, k, .. } = *bound_problem;
    let total_size: f64 = sizes.iter().sum();
    let has_integer_cuts = are_integers(&adjacency.values) && adjacency.sum() < TOTAL_WEIGHT_LIMIT;
    let rounds_edge_cut = has_integer_cuts && objective == Objective::EdgeCut;
    let rounds_cheeger_sum = has_integer_cuts
        && objective == Objective::Cheeger
        && k == 2
        && are_integers(sizes)
        && total_size <= MAX_TOTAL_SIZE;
    move |bound: f64| {
        if rounds_edge_cut {
            bound.ceil()
        } else if rounds_cheeger_sum {
            round_up_cheeger_sum(bound, total_size as u64)
        } else {
            bound
        }
    }
}

fn are_integers(values: &[f64]) -> bool {
    values.iter().all(|value| value.fract() == 0.0)
}

/// Returns the minimum of 2⌈`bound`·a/2⌉/a over all sizes a of the smaller cluster, and at least `bound`.
fn round_up_cheeger_sum(bound: f64, total_size: u64) -> f64 {
    let candidates = (1..=total_size / 2).map(|size| {
        let size = size as f64;
        // The last factor keeps rounding error from raising the product above an integer.
        let min_cut = (bound / 2.0 * size * (1.0 - 4.0 * f64::EPSILON)).ceil();
        2.0 * min_cut / size
    });
    candidates.reduce(f64::min).unwrap_or(0.0).max(bound)
}
