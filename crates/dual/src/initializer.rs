//! The coarse-to-fine warm start of the dual ascent.
//!
//! It builds the hierarchy of contracted graphs, runs the schedule's main phase on each from the coarsest on, and
//! prolongs the dual variables and eigenvectors to the next finer level. It stops on reaching the original graph.

use tightcut_linalg::MultiVector;
use tightcut_model::clustering::Clustering;
use tightcut_model::control::Control;
use tightcut_model::partition::{Problem, RescaledProblem};
use tightcut_model::random::{SeededRng, split_rng};

use crate::anchors::Anchors;
use crate::budget::Budget;
use crate::formulation::BoundFormulation;
use crate::hierarchy::DualLevel;
use crate::optimizer::{CoarseSolution, DualOptimizer, LevelProgress};
use crate::schedule::Schedule;
use crate::terms::create_terms;
use crate::tracker::EigenpairTracker;
use crate::variables::state::DualVariables;

/// The inputs of one dual ascent.
pub(crate) struct MultilevelInitializer<'a> {
    /// The problem whose objective is bounded.
    pub problem: &'a Problem<'a>,
    /// The relaxation that is optimized.
    pub formulation: &'a BoundFormulation,
    /// The resource limits and strategy choices.
    pub budget: Budget,
    /// The labels of the best partition.
    pub labels: &'a [u32],
    /// The relaxation's value for the Laplacian, which gives the spectral bound.
    pub spectral_value: f64,
}

/// A level that is finer than the current one.
struct FinerLevel {
    /// Its graph, anchors and terms.
    level: DualLevel,
    /// Maps its vertices to those of the next coarser level.
    aggregates: Clustering,
}

/// All levels, with start vectors on the coarsest.
struct LevelStack {
    /// The level on which the ascent starts.
    coarsest: DualLevel,
    /// The initial eigenvectors, restricted to `coarsest`.
    start_vectors: MultiVector<f32>,
    /// The other levels, starting with the original graph.
    finer_levels: Vec<FinerLevel>,
}

impl<'a> MultilevelInitializer<'a> {
    /// Optimizes toward `target_estimate` on the contracted graphs, and returns the optimizer for the original graph.
    /// `spectral_vectors` approximate the Laplacian's lowest eigenvectors on the complement of the relaxation's fixed
    /// vectors.
    pub fn initialize(
        &self,
        spectral_vectors: MultiVector<f32>,
        target_estimate: f64,
        mut rng: SeededRng,
        control: &Control<'_>,
    ) -> DualOptimizer<'a> {
        let &Self { problem, formulation, budget, .. } = self;
        let rescaled = problem.rescale();
        let value_unit = rescaled.value_unit();
        let primal_value = formulation.primal_value / value_unit;
        let eigenvalue_scale = primal_value / formulation.eigenvalue_count();
        let finest = self.create_finest_level(rescaled);
        let start_vectors = self.create_start_vectors(spectral_vectors, &finest.anchors, &mut rng);
        let LevelStack { coarsest, start_vectors, mut finer_levels } =
            self.build_hierarchy(finest, start_vectors, control);

        let create_variables =
            |level: DualLevel| DualVariables::new(level, eigenvalue_scale, budget.preset, budget.step_sizes);
        let mut create_optimizer = |variables: DualVariables, vectors, schedule, progress| {
            let tracker =
                EigenpairTracker::new(&variables, formulation, vectors, eigenvalue_scale, split_rng(&mut rng));
            DualOptimizer::new(variables, tracker, schedule, value_unit, progress)
        };

        let damping = if formulation.constraint_vector_count() > 0 { 0.0 } else { 1.0 / problem.vertex_count() as f32 };
        let schedule = Schedule::new(self.scale_budget(&coarsest), primal_value, eigenvalue_scale, damping);
        let progress = self.compute_progress(0, &finer_levels);
        let mut optimizer = create_optimizer(create_variables(coarsest), start_vectors, schedule, progress);
        if budget.uses_electrical_start {
            optimizer.try_electrical_start(self.spectral_value, control);
        }
        while let Some(FinerLevel { level, aggregates }) = finer_levels.pop() {
            let CoarseSolution { variables: coarse_variables, vectors: coarse_vectors, schedule, completed_work } =
                optimizer.optimize_coarse_level(target_estimate, control);
            let level_budget = self.scale_budget(&level);
            let weights = level.compute_prolongation_weights(&aggregates);
            let mut variables = create_variables(level);
            variables.prolong_from(coarse_variables, &aggregates);
            let vector_count = coarse_vectors.column_count().min(level_budget.max_vector_count);
            let vectors = MultiVector::from_fn(weights.len(), vector_count, |u, column| {
                weights[u] * coarse_vectors.row(aggregates.labels[u] as usize)[column]
            });
            let progress = self.compute_progress(completed_work, &finer_levels);
            optimizer = create_optimizer(variables, vectors, schedule.into_finer_level(level_budget), progress);
        }
        optimizer
    }

    /// The level of the original graph.
    fn create_finest_level(&self, rescaled: RescaledProblem) -> DualLevel {
        let preset = self.budget.preset;
        let spectral_value = self.spectral_value / rescaled.value_unit();
        let RescaledProblem { adjacency, masses, .. } = rescaled;
        let anchors = Anchors::new(&adjacency, &masses, self.labels, self.budget.layout, &preset.anchors);
        let terms = create_terms(self.problem, self.formulation, spectral_value, &anchors.vertex_order, &preset.terms);
        DualLevel { adjacency, masses, anchors, terms }
    }

    /// `spectral_vectors` in the anchors' vertex order, truncated or padded with random vectors to the initial count.
    fn create_start_vectors(
        &self,
        spectral_vectors: MultiVector<f32>,
        anchors: &Anchors,
        rng: &mut SeededRng,
    ) -> MultiVector<f32> {
        let mut vectors = MultiVector::random(anchors.vertex_order.len(), self.budget.initial_vector_count, rng);
        vectors.update_rows(|u, row| {
            for (entry, &spectral_entry) in row.iter_mut().zip(spectral_vectors.row(anchors.vertex_order[u] as usize)) {
                *entry = spectral_entry;
            }
        });
        vectors
    }

    /// Contracts `level` repeatedly, and restricts `vectors` to each coarser level.
    fn build_hierarchy(
        &self,
        mut level: DualLevel,
        mut vectors: MultiVector<f32>,
        control: &Control<'_>,
    ) -> LevelStack {
        let budget = &self.budget;
        let mut finer_levels = Vec::new();
        while budget.uses_hierarchy
            && !control.should_stop()
            && let Some((coarser, aggregates)) =
                level.contract(budget.min_level_vertex_count(), &budget.preset.hierarchy)
        {
            let weights = level.compute_prolongation_weights(&aggregates);
            let mut restricted = MultiVector::zeros(aggregates.cluster_count, vectors.column_count());
            aggregates.list_members(|u| weights[u]).multiply_add(&vectors, &mut restricted);
            finer_levels.push(FinerLevel { level, aggregates });
            level = coarser;
            vectors = restricted;
        }
        LevelStack { coarsest: level, start_vectors: vectors, finer_levels }
    }

    /// The budget on `level`.
    fn scale_budget(&self, level: &DualLevel) -> Budget {
        self.budget.scale_to_level(self.problem.vertex_count() as f64 / level.vertex_count() as f64)
    }

    /// The progress of the level that has `finer_levels` after it.
    fn compute_progress(&self, completed_work: usize, finer_levels: &[FinerLevel]) -> LevelProgress {
        let max_work =
            finer_levels.iter().map(|finer| finer.level.vertex_count() * self.scale_budget(&finer.level).max_steps);
        LevelProgress { level: finer_levels.len(), coarser_work: completed_work, max_finer_work: max_work.sum() }
    }
}
