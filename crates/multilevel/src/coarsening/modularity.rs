//! Coarsening that joins vertices only where that increases modularity.
//!
//! A vertex v joins the adjacent aggregate A with the highest positive w(v, A) − γ·m(v)·m(A)/M, where w is the edge
//! weight, m the mass, M the total mass and γ the resolution. Coarsening ends when no vertex joins an aggregate.

use super::coarsener::{Coarsener, CoarseningInput, create_chunked_random_order};
use crate::context::PartitionContext;
use tightcut_model::clustering::Clustering;
use tightcut_model::clustering::aggregate::aggregate_with_size_limit;
use tightcut_model::random::SeededRng;

pub(crate) struct ModularityCoarsener {
    /// The resolution divided by the total mass, γ/M.
    null_model_factor: f64,
    /// Maximum size of an aggregate, if blocks have one.
    max_size: Option<f64>,
}

impl ModularityCoarsener {
    pub(crate) fn new(context: &PartitionContext) -> Self {
        Self {
            null_model_factor: context.objective_function.resolution / context.objective_function.total_mass,
            max_size: context.limits.envelope().map(|bounds| bounds.max),
        }
    }
}

impl Coarsener for ModularityCoarsener {
    fn compute_aggregates(&self, input: &CoarseningInput<'_>, rng: &mut SeededRng) -> Option<Clustering> {
        let level = input.level;
        let compute_gain = |v: usize, weight: f64, aggregate_mass: f64| {
            weight - self.null_model_factor * level.masses[v] * aggregate_mass
        };
        let size_limit = self.max_size.map(|max_size| (&*level.sizes, max_size));
        let order = create_chunked_random_order(level.vertex_count(), rng);
        let aggregates = aggregate_with_size_limit(
            &level.adjacency,
            &level.masses,
            input.overlay,
            order,
            1,
            size_limit,
            compute_gain,
        );
        (aggregates.cluster_count < level.vertex_count()).then_some(aggregates)
    }
}
