//! The population: its creation, and its improvement by recombination.
//!
//! In each generation, the best individuals each have one offspring with random other individuals, and are replaced by
//! it unless it is worse. The search stops after the generations of its budget, at the deadline, or at a feasible
//! partition whose objective is 0.

use rand::RngExt;
use tracing::debug_span;

use super::budget::SearchBudget;
use super::config::HighCutRatioConfig;
use super::instance::SearchInstance;
use super::{free_count, given_count};
use crate::initial::lpt::assign_lpt;
use crate::memory::compute_max_concurrency;
use crate::parallel::run_tasks;
use crate::preset::Preset;
use crate::strategy::Strategy;
use tightcut_model::control::{Control, Stage};
use tightcut_model::partition::{ContingencyTable, Partition, Problem};
use tightcut_model::random::{SeededRng, split_rng};
use tightcut_model::settings::Settings;

/// Maximum number of vertices on which the adjusted Rand index of two partitions is computed.
const MAX_SAMPLE_SIZE: usize = 50_000;
/// Two objective values tie if they differ by at most this fraction.
const TIE_TOLERANCE: f64 = 1e-12;

/// The result of a search.
pub struct SearchResult {
    /// The best partition. It may be infeasible.
    pub best: Partition,
    /// Whether a large fraction of the edge weight is cut and the initial individuals disagree. Coarsening may then
    /// have hidden the clusters.
    pub has_low_consensus: bool,
}

/// The population before the first generation.
struct InitialPopulation {
    /// The partitions.
    individuals: Vec<Partition>,
    /// Number of generations that are worth running on it.
    generation_count: usize,
    /// See [`SearchResult::has_low_consensus`].
    has_low_consensus: bool,
}

pub(crate) struct MemeticSearch<'a> {
    /// The problem.
    pub(crate) instance: SearchInstance<'a>,
    /// The algorithms that create individuals.
    pub(crate) strategy: Strategy,
    /// Number of V-cycles that may run at the same time.
    max_concurrency: usize,
}

impl<'a> MemeticSearch<'a> {
    pub(crate) fn new(problem: &'a Problem<'a>, settings: &Settings, control: Control<'a>) -> Self {
        let instance = SearchInstance::new(problem, Preset::for_effort(settings.effort), control);
        let strategy = Strategy::new(&instance);
        Self { instance, strategy, max_concurrency: compute_max_concurrency(problem, settings) }
    }

    /// Runs the search. Its result is never worse than the best of `initial_partitions`.
    pub(crate) fn run(
        &self,
        initial_partitions: Vec<Partition>,
        budget: SearchBudget,
        rng: &mut SeededRng,
    ) -> SearchResult {
        let control = &self.instance.control;
        let InitialPopulation { individuals: mut population, generation_count, has_low_consensus } =
            self.create_initial_population(&initial_partitions, budget, rng);
        let initial_size = population.len();
        // After the deadline, the task that adds the best initial partition may have been skipped.
        if let Some(best_initial) = initial_partitions.into_iter().min_by(Partition::compare_quality)
            && control.should_stop()
        {
            population.push(best_initial);
        }
        if !population.iter().any(Partition::is_feasible) {
            self.add_packings(&mut population, rng);
        }
        for generation in 0..generation_count {
            control.report_progress(Stage::Search, generation + 1, generation_count + 1);
            population.sort_by(Partition::compare_quality);
            population.dedup_by(|a, b| is_tie(a, b));
            if control.should_stop() || (population[0].is_feasible() && population[0].value == 0.0) {
                break;
            }
            // The number of offspring decreases, which shifts the work from exploration to the best individuals.
            let remaining_fraction = 1.0 - generation as f64 / generation_count as f64;
            let scaled_count =
                initial_size as f64 * self.instance.preset.memetic.offspring_fraction * remaining_fraction;
            let offspring_count = (scaled_count as usize).max(1).next_multiple_of(2);
            let vertex_count = self.instance.level.vertex_count();
            let _span = debug_span!(
                "generation",
                generation,
                vertex_count,
                population_size = population.len(),
                offspring_count
            )
            .entered();
            self.run_generation(&mut population, offspring_count, rng);
        }
        SearchResult { best: find_best(&population).clone(), has_low_consensus }
    }

    fn create_initial_population(
        &self,
        initial_partitions: &[Partition],
        budget: SearchBudget,
        rng: &mut SeededRng,
    ) -> InitialPopulation {
        let SearchBudget { population_size, mut generation_count } = budget;
        let config = &self.instance.preset.memetic;
        let vertex_count = self.instance.level.vertex_count();
        let _span = debug_span!("initial_population", vertex_count, population_size).entered();
        let batch_size = population_size.min(config.initial_batch_size);
        let mut individuals =
            self.create_in_parallel(initial_partitions.len() + batch_size, rng, |index, rng| match initial_partitions
                .get(index)
            {
                Some(partition) => self.improve_partition(partition, rng),
                None => self.create_offspring(&[], rng),
            });
        let has_full_batch = population_size >= config.initial_batch_size;
        if has_full_batch && !self.instance.control.should_stop() {
            if let Some(high_cut_ratio) = &self.strategy.population().high_cut_ratio
                && has_high_cut_ratio(self.instance.problem, find_best(&individuals), high_cut_ratio)
            {
                return select_for_high_cut_ratio(individuals, high_cut_ratio);
            }
            let remaining_count = population_size - batch_size;
            individuals.extend(self.create_in_parallel(remaining_count, rng, |_, rng| self.create_offspring(&[], rng)));
        }
        if has_full_batch && let Some(consensus_fraction) = config.consensus_fraction {
            let best = find_best(&individuals);
            let new_individuals = individuals.iter().skip(initial_partitions.len());
            let tie_count = new_individuals.filter(|individual| is_tie(individual, best)).count();
            if best.is_feasible() && tie_count as f64 >= consensus_fraction * population_size as f64 {
                generation_count = 0;
            }
        }
        InitialPopulation { individuals, generation_count, has_low_consensus: false }
    }

    /// With a given k, adds two individuals that are built for the size limits, regardless of the cut.
    fn add_packings(&self, population: &mut Vec<Partition>, rng: &mut SeededRng) {
        let Strategy::GivenCount(strategy) = &self.strategy else { return };
        let problem = self.instance.problem;
        population.push(self.instance.repair(assign_lpt(&problem.sizes, problem.k()), &strategy.repair_refiners, rng));
        population.push(self.instance.repack(find_best(population).clone(), &strategy.repair_refiners, rng));
    }

    /// Creates `offspring_count` offspring of the sorted `population`. Each competes with the individual at its index.
    /// One whose index is beyond the population recombines the best individual with a new one, and is appended.
    fn run_generation(&self, population: &mut Vec<Partition>, offspring_count: usize, rng: &mut SeededRng) {
        let offspring = self.create_in_parallel(offspring_count, rng, |index, rng| {
            let Some(individual) = population.get(index) else {
                let new_individual = self.create_offspring(&[], rng);
                return self.create_offspring(&[&population[0].labels, &new_individual.labels], rng);
            };
            let mut parents = vec![&individual.labels[..]];
            for _ in 0..rng.random_range(1..=self.instance.preset.memetic.max_extra_parents) {
                let offset = rng.random_range(1..population.len().max(2));
                parents.push(&population[(index + offset) % population.len()].labels);
            }
            self.create_offspring(&parents, rng)
        });
        for (index, child) in offspring.into_iter().enumerate() {
            match population.get_mut(index) {
                Some(individual) if child.compare_quality(individual).is_le() => *individual = child,
                Some(_) => {}
                None => population.push(child),
            }
        }
    }

    /// Recombines `parents`, or creates an initial individual if there are none.
    pub(crate) fn create_offspring(&self, parents: &[&[u32]], rng: &mut SeededRng) -> Partition {
        match &self.strategy {
            Strategy::GivenCount(strategy) => given_count::create_offspring(&self.instance, strategy, parents, rng),
            Strategy::Modularity(strategy) => free_count::create_offspring(&self.instance, strategy, parents, rng),
        }
    }

    /// The better of `partition` and the result of refining it.
    fn improve_partition(&self, partition: &Partition, rng: &mut SeededRng) -> Partition {
        let refined = match &self.strategy {
            Strategy::GivenCount(strategy) => {
                self.instance.repair(partition.labels.clone(), &strategy.repair_refiners, rng)
            }
            Strategy::Modularity(_) => self.create_offspring(&[&partition.labels], rng),
        };
        partition.clone().min_by_quality(refined)
    }

    /// Runs `create_individual` in parallel for the indices below `count`, each with a separate random stream. Once the
    /// run must stop, all indices but 0 are skipped.
    fn create_in_parallel(
        &self,
        count: usize,
        rng: &mut SeededRng,
        create_individual: impl Fn(usize, &mut SeededRng) -> Partition + Sync,
    ) -> Vec<Partition> {
        let task_rngs: Vec<SeededRng> = (0..count).map(|_| split_rng(rng)).collect();
        let results = run_tasks(count, self.max_concurrency, |index| {
            let should_run = index == 0 || !self.instance.control.should_stop();
            should_run.then(|| create_individual(index, &mut task_rngs[index].clone()))
        });
        results.into_iter().flatten().collect()
    }
}

fn find_best(population: &[Partition]) -> &Partition {
    population.iter().min_by(|a, b| a.compare_quality(b)).expect("expected a non-empty population: task 0 always runs")
}

fn is_tie(a: &Partition, b: &Partition) -> bool {
    a.violation == b.violation && (a.value - b.value).abs() <= TIE_TOLERANCE * b.value
}

fn has_high_cut_ratio(problem: &Problem<'_>, partition: &Partition, config: &HighCutRatioConfig) -> bool {
    let compute_cut = || problem.evaluate_clusters(&partition.labels).iter().map(|block| block.cut).sum::<f64>();
    problem.adjacency.nonzero_count() > config.min_arc_count
        && compute_cut() > config.min_cut_fraction * problem.adjacency.sum()
}

/// The initial population on a graph with a high cut ratio: the first batch of `individuals`, or only its best members
/// if those agree.
fn select_for_high_cut_ratio(mut individuals: Vec<Partition>, config: &HighCutRatioConfig) -> InitialPopulation {
    individuals.sort_by(Partition::compare_quality);
    let best = &individuals[0];
    let mut runners_up = individuals.iter().take(config.consensus_count).skip(1);
    if best.is_feasible() && runners_up.all(|other| estimate_rand_index(best, other) > config.min_rand_index) {
        individuals.truncate(config.consensus_count);
        InitialPopulation { individuals, generation_count: config.consensus_generation_count, has_low_consensus: false }
    } else {
        InitialPopulation { individuals, generation_count: config.generation_count, has_low_consensus: true }
    }
}

/// The adjusted Rand index of two partitions, on an evenly spaced sample of the vertices.
fn estimate_rand_index(a: &Partition, b: &Partition) -> f64 {
    let sample_labels = |partition: &Partition| -> Vec<i32> {
        let step = partition.labels.len() / MAX_SAMPLE_SIZE + 1;
        partition.labels.iter().step_by(step).map(|&label| label as i32).collect()
    };
    ContingencyTable::new(&sample_labels(a), &sample_labels(b)).compute_ari()
}

#[cfg(test)]
mod tests {
    use strum::VariantArray;

    use super::*;
    use crate::exact::solve_exactly;
    use tightcut_model::graph::gallery;
    use tightcut_model::partition::SizeLimits;
    use tightcut_model::preset::Effort;
    use tightcut_model::random::create_rng;
    use tightcut_proof::objective::Objective;

    /// The entry points solve such small graphs exactly, so this test calls the memetic search directly.
    #[test]
    fn memetic_search_on_small_graphs_finds_optimum() {
        for (seed, &objective) in (0..70).zip(Objective::VARIANTS[1..].iter().cycle()) {
            let graph = gallery::power_law(12, 2, seed);
            let balance = (objective == Objective::EdgeCut || seed % 2 == 0).then_some(0.2);
            let settings = Settings {
                objective,
                limits: SizeLimits { balance, ..SizeLimits::default() },
                ..Settings::new(2 + seed as usize % 2)
            };
            let problem = Problem::new(&graph, &settings).unwrap();
            let optimum = solve_exactly(&problem).unwrap().value;
            let search =
                MemeticSearch::new(&problem, &Settings { effort: Effort::Strong, ..settings }, Control::default());
            let budget = SearchBudget { population_size: 48, generation_count: 8 };
            let best = search.run(Vec::new(), budget, &mut create_rng(seed, 0)).best;
            assert!(
                best.is_feasible() && best.value <= optimum * (1.0 + 1e-12),
                "{objective}, seed {seed}: {} > {optimum}",
                best.value
            );
        }
    }
}
