//! The relaxations that can bound a problem, and the highest bound that each can attain.

use strum::VariantArray;
use tightcut_linalg::{MultiVector, dense};
use tightcut_model::partition::{Partition, Problem};
use tightcut_proof::dual::RelaxationKind;
use tightcut_proof::objective::Objective;
use tightcut_proof::relaxations::{Relaxation, create_relaxation};

use crate::config::SmoothingConfig;

/// Orthonormalization drops a vector if less than this fraction of its squared norm is outside the span of the previous
/// ones.
const MIN_INDEPENDENT_FRACTION: f64 = 0.05;

/// A relaxation together with its value at the best known partition.
pub(crate) struct BoundFormulation {
    /// Which relaxation this is.
    pub kind: RelaxationKind,
    /// The relaxation's constraint vectors, eigenvalue count and conversion to the objective.
    pub relaxation: Box<dyn Relaxation>,
    /// The objective at the partition.
    pub objective_value: f64,
    /// The relaxation's value at the partition, which no dual value exceeds.
    pub primal_value: f64,
    /// Approximate number of eigenvectors over which one unit of occupation is distributed. It is above 1 only for
    /// modularity, whose bound is a single eigenvalue that all communities have in common.
    pub multiplicity: f64,
}

impl BoundFormulation {
    /// The formulation of each relaxation that bounds the objective of `problem`.
    pub fn create_all(problem: &Problem<'_>, partition: &Partition, config: &SmoothingConfig) -> Vec<Self> {
        let clusters = problem.evaluate_clusters(&partition.labels);
        let multiplicity = if problem.objective_function.objective == Objective::Modularity {
            let total_mass = problem.objective_function.total_mass;
            let squared_fraction_sum: f64 = clusters.iter().map(|cluster| (cluster.mass / total_mass).powi(2)).sum();
            (config.community_fraction / squared_fraction_sum).max(1.0)
        } else {
            1.0
        };
        let formulations = list_relaxations(problem).map(|(kind, relaxation)| {
            let primal_value = match kind {
                RelaxationKind::RatioSum => {
                    clusters.iter().filter(|cluster| cluster.mass > 0.0).map(|cluster| cluster.cut / cluster.mass).sum()
                }
                RelaxationKind::CutSum | RelaxationKind::OneSet => partition.value / relaxation.to_objective_bound(1.0),
            };
            Self { kind, relaxation, objective_value: partition.value, primal_value, multiplicity }
        });
        formulations.collect()
    }

    pub fn constraint_vector_count(&self) -> usize {
        count_constraint_vectors(&*self.relaxation)
    }

    /// The number c of eigenvalues in the bound. A fractional part is the weight of the last one.
    pub fn eigenvalue_count(&self) -> f64 {
        self.relaxation.eigenvalue_count()
    }

    /// The highest bound on the objective that this relaxation can give.
    pub fn max_attainable_bound(&self) -> f64 {
        self.relaxation.to_objective_bound(self.primal_value)
    }
}

/// The relaxations that bound the objective of `problem`.
pub(crate) fn list_relaxations(problem: &Problem<'_>) -> impl Iterator<Item = (RelaxationKind, Box<dyn Relaxation>)> {
    RelaxationKind::VARIANTS
        .iter()
        .filter_map(|&kind| Some((kind, create_relaxation(&problem.to_bound_problem(), kind)?)))
}

/// The number of constraint vectors of `relaxation`: 1 if it deflates s, and otherwise 0.
pub(crate) fn count_constraint_vectors(relaxation: &dyn Relaxation) -> usize {
    relaxation.create_constraint_vectors(&[1.0]).column_count()
}

/// The smallest x ≥ 0 with `function(x)` ≥ `target`, for a nondecreasing `function`. It bisects the bit patterns of x.
pub(crate) fn invert_monotone(function: impl Fn(f64) -> f64, target: f64) -> f64 {
    let mut low = 0;
    let mut high = f64::MAX.to_bits();
    while low < high {
        let middle = low + (high - low) / 2;
        if function(f64::from_bits(middle)) >= target {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    f64::from_bits(high)
}

/// Orthonormalizes s followed by `vectors`, and drops those that are nearly dependent.
pub(crate) fn prepend_constant_vector(problem: &Problem<'_>, vectors: &MultiVector<f32>) -> MultiVector<f32> {
    let basis = MultiVector::from_normalized_sqrt_masses(&problem.rescale().masses).hstack(vectors);
    basis.multiply(
        dense::compute_orthonormalizer(basis.compute_gram_matrix(&basis).as_ref(), MIN_INDEPENDENT_FRACTION).as_ref(),
    )
}
