//! Mirror ascent on the smoothed dual, on one hierarchy level.
//!
//! The sum of the c lowest eigenvalues θ_i is not differentiable where eigenvalues cross, so the optimizer maximizes
//!
//! ```text
//! Σ f_i θ_i + (μ/2) Σ (f_i² − f_i),      f_i = clip((τ − θ_i)/μ + ½, 0, 1),
//! ```
//!
//! where τ is chosen so that the occupations f_i sum to c. Dual variables, anchors and eigenvectors are updated
//! together: each step is followed by a few LOBPCG iterations, usually one. The optimizer stops when the estimate
//! reaches its target, or at the end of its schedule.

use tightcut_linalg::MultiVector;
use tightcut_model::certificate::Certificate;
use tightcut_model::control::{Control, Stage, Status};
use tightcut_model::partition::Problem;

use crate::preset::Preset;
use crate::schedule::Schedule;
use crate::tracker::{EigenpairTracker, StoppingRule};
use crate::variables::state::{DualVariables, VariableSnapshot};

/// The fallback is replaced once its gap is this multiple of the current gap.
const FALLBACK_GAP_RATIO: f64 = 3.0;
/// Minimum gap in comparisons with the fallback, as a fraction of the primal value. Smaller differences are noise.
const MIN_FALLBACK_GAP: f64 = 1e-3;
/// Minimum number of eigensolver iterations before a decision that depends on accurate Ritz values.
const MIN_REFINEMENT_ITERATIONS: usize = 2;

/// The state after an earlier step.
struct Checkpoint {
    /// The dual variables.
    variables: VariableSnapshot,
    /// The tracked eigenvectors.
    vectors: MultiVector<f32>,
    /// The index of that step in [`Schedule::estimates`].
    step: usize,
}

/// The position of a level in the hierarchy, for progress reports. *Work* is steps times vertices.
#[derive(Clone, Copy)]
pub(crate) struct LevelProgress {
    /// Number of contractions from the original graph.
    pub level: usize,
    /// The work that was done on the coarser levels.
    pub coarser_work: usize,
    /// Maximum work on the finer levels.
    pub max_finer_work: usize,
}

/// The result of the optimization on a contracted graph.
pub(crate) struct CoarseSolution {
    /// The dual variables.
    pub variables: DualVariables,
    /// The tracked eigenvectors.
    pub vectors: MultiVector<f32>,
    /// The step parameters and the history of estimates.
    pub schedule: Schedule,
    /// Steps times vertices, summed over this level and the coarser ones.
    pub completed_work: usize,
}

/// The optimizer. Its public methods take and return values in the problem's units, and its private ones rescaled
/// values.
pub(crate) struct DualOptimizer<'a> {
    /// The value in the problem's units of an eigenvalue that is 1 in rescaled units.
    value_unit: f64,
    /// The dual variables.
    variables: DualVariables,
    /// The lowest eigenpairs of their operator.
    tracker: EigenpairTracker<'a>,
    /// The step parameters and the history of estimates.
    schedule: Schedule,
    /// The most recent checkpoint.
    checkpoint: Option<Checkpoint>,
    /// An earlier checkpoint, in case the final dual variables prove less than its estimate.
    fallback: Option<Checkpoint>,
    /// The position of this level in the hierarchy.
    progress: LevelProgress,
    /// The tracing span of this level.
    span: tracing::Span,
}

impl<'a> DualOptimizer<'a> {
    pub fn new(
        variables: DualVariables,
        tracker: EigenpairTracker<'a>,
        schedule: Schedule,
        value_unit: f64,
        progress: LevelProgress,
    ) -> Self {
        let span = tracing::debug_span!("level", level = progress.level, vertex_count = variables.vertex_count());
        Self { value_unit, variables, tracker, schedule, checkpoint: None, fallback: None, progress, span }
    }

    fn preset(&self) -> &'static Preset {
        self.schedule.budget.preset
    }

    /// The relaxation's value computed from the Ritz values of the last step. It is slightly above what can be proved.
    pub fn estimate(&self) -> f64 {
        self.schedule.estimates.last().map_or(0.0, |estimate| estimate * self.value_unit)
    }

    /// Initializes β with electrical flows. It reverts them if the estimate is then below `spectral_value`, which
    /// happens with flows between connected components.
    pub fn try_electrical_start(&mut self, spectral_value: f64, control: &Control<'_>) {
        let _span = self.span.clone().entered();
        let snapshot = self.variables.create_snapshot();
        let vectors = self.tracker.vectors().clone();
        let spectral_value = spectral_value / self.value_unit;
        let mean_eigenvalue = spectral_value / self.tracker.formulation.eigenvalue_count();
        self.variables.apply_electrical_start(mean_eigenvalue, &self.tracker.analysis, &|| control.should_stop());
        self.tracker.rebuild_preconditioner(&self.variables);
        let is_finite = self.refine_eigenpairs(self.preset().tracking.max_iterations, 0.0, control).is_some();
        if !is_finite || self.tracker.estimate_value() < spectral_value {
            self.variables.restore_snapshot(snapshot);
            self.tracker.set_vectors(vectors);
            self.tracker.rebuild_preconditioner(&self.variables);
        }
    }

    /// Runs the schedule's main phase toward `target_estimate`.
    pub fn optimize_coarse_level(mut self, target_estimate: f64, control: &Control<'_>) -> CoarseSolution {
        let _span = self.span.clone().entered();
        while self.schedule.is_before_decay() && !control.should_stop() {
            if self.take_step(target_estimate / self.value_unit, control).is_none() {
                break;
            }
        }
        self.select_final_variables(control);
        let completed_work = self.compute_work(self.schedule.step_count());
        CoarseSolution {
            variables: self.variables,
            vectors: self.tracker.into_vectors(),
            schedule: self.schedule,
            completed_work,
        }
    }

    /// Takes steps until the estimate reaches `target_estimate` or the schedule ends, and returns why it stopped. It
    /// passes each estimate to `on_estimate`. A later call resumes the ascent.
    pub fn maximize_dual(
        &mut self,
        target_estimate: f64,
        control: &Control<'_>,
        on_estimate: &mut dyn FnMut(f64),
    ) -> Status {
        let _span = self.span.clone().entered();
        let mut extension_count = 0;
        loop {
            if self.schedule.step_count() >= self.schedule.end_step {
                // A missed eigenvector would make the proof fail. Once it is tracked, a few steps raise its eigenvalue.
                if extension_count == self.preset().missed_vector.max_extensions || !self.detect_missed_vector(control)
                {
                    return Status::Done;
                }
                self.schedule.extend_decay();
                extension_count += 1;
            }
            if self.take_step(target_estimate / self.value_unit, control).is_none() {
                return Status::Stalled;
            }
            on_estimate(self.estimate());
            if let Some(status) = control.stop_reason() {
                return status;
            }
            if self.estimate() >= target_estimate {
                return Status::Gap;
            }
        }
    }

    /// Restores the fallback if its estimate is well above `proved_value`, and returns whether it did.
    pub fn restore_fallback_above(&mut self, proved_value: f64, control: &Control<'_>) -> bool {
        let proved_value = proved_value / self.value_unit;
        let threshold = self.preset().checkpoint.final_rollback_threshold;
        let min_estimate = proved_value + threshold * self.compute_fallback_gap(proved_value);
        self.checkpoint = self.fallback.take_if(|fallback| self.schedule.estimates[fallback.step] > min_estimate);
        let is_better = self.checkpoint.is_some();
        self.restore_checkpoint(control);
        is_better
    }

    /// Exports the best dual variables, with eigenvectors that are accurate enough for a proof with this relative
    /// `margin`.
    pub fn export_certificate(&mut self, problem: &Problem<'_>, margin: f64, control: &Control<'_>) -> Certificate {
        self.select_final_variables(control);
        let config = &self.preset().proof;
        let formulation = self.tracker.formulation;
        let tolerance =
            config.final_tolerance * margin * self.tracker.estimate_value().abs() / formulation.eigenvalue_count();
        let max_iterations = (config.max_final_iterations as f64 / self.schedule.budget.step_shortfall_factor) as usize;
        self.refine_eigenpairs(max_iterations, tolerance, control);
        self.tracker.release_workspace();
        let weight_unit = problem.to_bound_problem().compute_units().weight_unit;
        self.variables.export_certificate(problem, formulation.kind, weight_unit, self.tracker.vectors())
    }

    /// Takes and records one step. If a value is not finite, it restores the checkpoint and returns `None`.
    fn take_step(&mut self, target_estimate: f64, control: &Control<'_>) -> Option<()> {
        let step = self.schedule.step_count();
        if self.update_variables_and_eigenpairs(step, control).is_none() {
            self.restore_checkpoint(control);
            return None;
        }
        if self.tracker.estimate_value() >= target_estimate {
            self.confirm_target_reached(target_estimate, control);
        }
        self.schedule.record_step(&self.tracker, target_estimate);
        self.update_checkpoint(control);
        tracing::trace!(
            step,
            estimate = self.estimate(),
            step_size = self.schedule.parameters.step_size,
            smoothing = self.schedule.smoothing() * self.value_unit,
            "dual ascent step"
        );
        let total_work = self.compute_work(self.schedule.end_step) + self.progress.max_finer_work;
        control.report_progress(Stage::TightenedBound, self.compute_work(step + 1), total_work);
        Some(())
    }

    /// The work on the coarser levels plus that of `step_count` steps on this one.
    fn compute_work(&self, step_count: usize) -> usize {
        self.progress.coarser_work + self.variables.vertex_count() * step_count
    }

    /// Step 0 updates only the eigenpairs. Returns `None` if a value is not finite.
    fn update_variables_and_eigenpairs(&mut self, step: usize, control: &Control<'_>) -> Option<()> {
        let config = &self.preset().tracking;
        if step > 0 {
            self.schedule.prepare_step(&mut self.tracker);
            let weighted_vectors = self.tracker.compute_weighted_vectors(self.schedule.smoothing());
            self.variables.take_step(weighted_vectors, self.schedule.parameters);
        }
        if step.is_multiple_of(self.schedule.budget.restart_interval) {
            if step > 0 {
                self.tracker.rebuild_preconditioner(&self.variables);
            }
            self.tracker.randomize_highest_vectors(config.restarted_vector_count);
        }
        let rule = StoppingRule {
            min_iterations: if step == 0 { config.max_iterations / 2 } else { 1 },
            max_iterations: config.max_iterations,
            tolerance: config.relative_tolerance * self.schedule.smoothing(),
        };
        self.update_eigenpairs(rule, control)
    }

    /// Refines the Ritz values after they have reached `target_estimate`, since they overestimate the eigenvalues.
    fn confirm_target_reached(&mut self, target_estimate: f64, control: &Control<'_>) {
        let Preset { proof, tracking, .. } = self.preset();
        let eigenvalue_count = self.tracker.formulation.eigenvalue_count();
        let tolerance = proof.final_tolerance * proof.max_target_margin * target_estimate / eigenvalue_count;
        self.refine_eigenpairs(tracking.max_iterations, tolerance, control);
    }

    fn refine_eigenpairs(&mut self, max_iterations: usize, tolerance: f64, control: &Control<'_>) -> Option<()> {
        self.update_eigenpairs(
            StoppingRule { min_iterations: MIN_REFINEMENT_ITERATIONS, max_iterations, tolerance },
            control,
        )
    }

    fn update_eigenpairs(&mut self, rule: StoppingRule, control: &Control<'_>) -> Option<()> {
        self.tracker.update_eigenpairs(&self.variables, rule, self.schedule.smoothing(), control)
    }

    /// Runs the eigensolver from some random vectors. Returns whether that or the last step lowered the estimate
    /// significantly.
    fn detect_missed_vector(&mut self, control: &Control<'_>) -> bool {
        self.select_final_variables(control);
        let Preset { missed_vector: config, tracking, .. } = self.preset();
        let previous_estimate = self.schedule.estimates.iter().rev().take(2).copied().fold(f64::MIN, f64::max);
        self.tracker.randomize_highest_vectors(2 * tracking.restarted_vector_count);
        self.tracker.rebuild_preconditioner(&self.variables);
        self.update_eigenpairs(StoppingRule::from_iteration_count(config.iteration_count), control);
        let threshold = config.gap_threshold * self.schedule.compute_change_scale(previous_estimate)
            + config.primal_threshold * self.schedule.primal_value;
        let has_missed_vector = previous_estimate - self.tracker.estimate_value() > threshold;
        if has_missed_vector {
            self.schedule.reset_momentum();
        }
        has_missed_vector
    }

    /// Keeps the current dual variables unless the checkpoint is much better, and discards the checkpoint. A slightly
    /// higher estimate of the checkpoint is often caused by a missed eigenvector.
    fn select_final_variables(&mut self, control: &Control<'_>) {
        let estimate = self.tracker.estimate_value();
        let max_loss = self.preset().checkpoint.final_rollback_threshold * self.schedule.compute_change_scale(estimate);
        if let Some(checkpoint) = &self.checkpoint
            && self.schedule.estimates[checkpoint.step] - estimate > max_loss
        {
            self.restore_checkpoint(control);
        }
        self.checkpoint = None;
    }

    /// Restores the checkpoint after a large loss. Otherwise it periodically saves a new one, if the estimate has
    /// risen.
    fn update_checkpoint(&mut self, control: &Control<'_>) {
        let config = &self.preset().checkpoint;
        let step = self.schedule.step_count() - 1;
        let estimate = self.tracker.estimate_value();
        if let Some(checkpoint) = &self.checkpoint {
            let saved_estimate = self.schedule.estimates[checkpoint.step];
            if estimate < saved_estimate - config.rollback_threshold * saved_estimate.abs() {
                self.restore_checkpoint(control);
                self.save_checkpoint(step);
                return;
            }
            if step - checkpoint.step < config.interval || estimate <= saved_estimate {
                return;
            }
        }
        if self.schedule.budget.has_checkpoints {
            // The old checkpoint is freed before the new one is allocated.
            self.retire_checkpoint(estimate);
            self.save_checkpoint(step);
        }
    }

    fn save_checkpoint(&mut self, step: usize) {
        let variables = self.variables.create_snapshot();
        self.checkpoint = Some(Checkpoint { variables, vectors: self.tracker.vectors().clone(), step });
    }

    /// Drops the checkpoint, or makes it the fallback if the present fallback is far below `estimate`.
    fn retire_checkpoint(&mut self, estimate: f64) {
        let max_gap = FALLBACK_GAP_RATIO * self.compute_fallback_gap(estimate);
        let Schedule { budget, primal_value, estimates, .. } = &self.schedule;
        let is_outdated = |fallback: &Checkpoint| primal_value - estimates[fallback.step] > max_gap;
        let checkpoint = self.checkpoint.take();
        if budget.keeps_fallback && self.fallback.as_ref().is_none_or(is_outdated) {
            self.fallback = checkpoint;
        }
    }

    /// The gap of `value`, but at least [`MIN_FALLBACK_GAP`] of the primal value.
    fn compute_fallback_gap(&self, value: f64) -> f64 {
        let primal_value = self.schedule.primal_value;
        (primal_value - value).max(MIN_FALLBACK_GAP * primal_value)
    }

    /// Consumes the checkpoint, if there is one, and continues from it with half the step size and no momentum.
    fn restore_checkpoint(&mut self, control: &Control<'_>) {
        let Some(checkpoint) = self.checkpoint.take() else { return };
        self.variables.restore_snapshot(checkpoint.variables);
        self.tracker.set_vectors(checkpoint.vectors);
        self.update_eigenpairs(StoppingRule::from_iteration_count(MIN_REFINEMENT_ITERATIONS), control);
        self.schedule.parameters.step_size *= 0.5;
        self.schedule.reset_momentum();
        if let Some(last_estimate) = self.schedule.estimates.last_mut() {
            *last_estimate = self.tracker.estimate_value();
        }
    }
}
