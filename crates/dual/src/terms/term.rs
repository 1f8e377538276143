//! The interface between the optimizer and a Lagrangian term.

use tightcut_linalg::{Csr, MultiVector};
use tightcut_model::clustering::Clustering;
use tightcut_proof::dual::Dual;

use crate::step_parameters::StepParameters;

/// Minimum number of vertices in one parallel task of a term's step.
pub(super) const MIN_TASK_VERTICES: usize = 4096;

/// Converts one multiplier for each vertex from the optimizer's vertex order and units to those of the certificate.
pub(crate) type MultiplierConverter<'a> = &'a dyn Fn(&[f32]) -> Vec<f64>;

/// Multipliers at the vertices. They add to the diagonal of S, and define one column of U, whose column of Ψ is
/// constant.
pub(crate) trait DualTerm: Send + Sync {
    /// The entry at vertex `u` of the term's column of Ψ.
    fn anchor_entry(&self, u: usize) -> f32;
    /// The entry at vertex `u` of the term's column of U.
    fn flow_entry(&self, u: usize) -> f32;
    /// What the term adds to the diagonal of S at vertex `u`.
    fn diagonal_entry(&self, u: usize) -> f32;
    /// Moves the multipliers in the ascent direction.
    fn take_step(&mut self, input: &TermStepInput<'_>);
    /// Writes the multipliers to their fields of `dual`.
    fn export_multipliers(&self, convert: MultiplierConverter<'_>, dual: &mut Dual);
    fn clone_boxed(&self) -> Box<dyn DualTerm>;
    /// The same term on `aggregates` of the vertices. The multiplier of an aggregate is the sum over its vertices.
    fn contract(&self, aggregates: &Clustering) -> Box<dyn DualTerm>;
    /// The term's arrays of multipliers, each with one entry for each vertex.
    fn multipliers_mut(&mut self) -> Vec<&mut [f32]>;
}

/// The read-only inputs of a term's step.
pub(crate) struct TermStepInput<'a> {
    /// Z, the weighted eigenvectors times M^-½.
    pub embedding: &'a MultiVector<f32>,
    /// ‖Z_u‖² for each vertex u.
    pub squared_norms: &'a [f32],
    /// Zᵀψ, for the term's column ψ of Ψ.
    pub anchor_projection: &'a [f32],
    /// The diagonal of M.
    pub masses: &'a [f64],
    /// The diagonal of M^-½.
    pub inverse_sqrt_masses: &'a [f32],
    /// The off-diagonal part of M^-½ S M^-½.
    pub off_diagonal: &'a Csr<f32>,
    /// The step sizes, momentum and smoothing of this step.
    pub parameters: StepParameters,
}

/// The sum of `values` over each of the `aggregates`, accumulated in `f32`.
pub(super) fn sum_by_aggregate(aggregates: &Clustering, values: &[f32]) -> Vec<f32> {
    let mut sums = vec![0.0; aggregates.cluster_count];
    for (&aggregate, value) in aggregates.labels.iter().zip(values) {
        sums[aggregate as usize] += value;
    }
    sums
}
