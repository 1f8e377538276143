//! The creation of offspring with a given number of blocks.

use super::instance::SearchInstance;
use crate::strategy::GivenCountStrategy;
use tightcut_model::partition::Partition;
use tightcut_model::random::SeededRng;

/// Recombines `parents` in one V-cycle, and repairs the result. Without parents, it creates an initial individual.
pub(crate) fn create_offspring(
    instance: &SearchInstance<'_>,
    strategy: &GivenCountStrategy,
    parents: &[&[u32]],
    rng: &mut SeededRng,
) -> Partition {
    let mut workspace = instance.create_workspace(rng);
    let labels = strategy.cycle.run(&instance.level, &instance.cycle_context, parents, &mut workspace);
    if instance.requires_connectivity() {
        instance.repair(labels, &strategy.repair_refiners, rng)
    } else {
        instance.enforce_problem_limits(labels, &strategy.repair_refiners, &mut workspace)
    }
}
