//! The population size and the number of generations of a search.

use super::config::{MemeticConfig, PopulationConfig};
use crate::memory::{MIN_POPULATION_SIZE, limit_population_size};
use tightcut_model::partition::Problem;
use tightcut_model::settings::Settings;

/// Maximum factor on the population size of a small graph.
const MAX_SMALL_GRAPH_FACTOR: f64 = 2.0;

#[derive(Clone, Copy)]
pub(crate) struct SearchBudget {
    /// Number of individuals that are created from scratch, in addition to the initial partitions of the caller.
    pub(crate) population_size: usize,
    /// Maximum number of generations.
    pub(crate) generation_count: usize,
}

impl SearchBudget {
    /// The budget of a full search. That of the second search of a run may be smaller.
    pub(crate) fn for_search(
        problem: &Problem<'_>,
        settings: &Settings,
        population: &PopulationConfig,
        config: &MemeticConfig,
        is_second_search: bool,
    ) -> Self {
        let max_useful_size = config
            .vertices_per_individual
            .map_or(usize::MAX, |vertex_count| (problem.vertex_count() / vertex_count).max(config.initial_batch_size));
        let max_useful_generations = ((max_useful_size - config.initial_batch_size) / 2 + 1) * 2;
        let mut size_factor = compute_size_ratio(problem, population).clamp(1.0, MAX_SMALL_GRAPH_FACTOR);
        if is_second_search {
            size_factor *= config.second_search_fraction;
        }
        let scaled_size = ((population.size as f64 * size_factor) as usize).clamp(MIN_POPULATION_SIZE, max_useful_size);
        // An even number keeps two threads busy.
        let mut population_size = limit_population_size(problem, settings, scaled_size / 2 * 2);
        if let Some(large_network) = population.large_network
            && problem.adjacency.nonzero_count() > large_network.min_arc_count
            && problem.profile().has_skewed_degrees
        {
            population_size = population_size.min(large_network.max_population_size);
        }
        Self { population_size, generation_count: population.generation_count.min(max_useful_generations) }
    }

    /// The budget for recombining existing partitions. Only a small graph gets new individuals.
    pub(crate) fn for_recombination(
        problem: &Problem<'_>,
        population: &PopulationConfig,
        config: &MemeticConfig,
    ) -> Self {
        Self {
            population_size: (compute_size_ratio(problem, population) as usize)
                .min(config.max_recombination_individuals),
            generation_count: config.recombination_generation_count,
        }
    }
}

/// The ratio of [`PopulationConfig::small_graph_size`] to the number of arcs plus vertices of the graph.
fn compute_size_ratio(problem: &Problem<'_>, population: &PopulationConfig) -> f64 {
    population.small_graph_size / (problem.adjacency.nonzero_count() + problem.vertex_count()) as f64
}
