//! The environment of the stages: settings, deadline, the cached embedding and the recorder.

use std::rc::Rc;
use std::time::Instant;

use tightcut_model::control::{Control, Stage};
use tightcut_model::partition::Problem;
use tightcut_model::settings::Settings;
use tightcut_spectral::Embedding;

use super::incumbent::Incumbent;
use super::recorder::{Recorder, create_span};
use crate::budget::{ResourceBudget, has_time_for_setup};
use crate::plan::Plan;

/// Fraction of the remaining time for the eigensolver.
pub(super) const EMBEDDING_TIME_FRACTION: f64 = 0.5;

/// What all stages of a run share.
pub(crate) struct StageContext<'a> {
    /// The resolved settings.
    pub(crate) settings: &'a Settings,
    /// The number of eigenvectors that the run may compute.
    pub(crate) budget: ResourceBudget,
    /// The observer and the deadline of the run.
    pub(crate) control: Control<'a>,
    /// The log of durations, notes and the trace.
    pub(crate) recorder: Recorder,
    /// The embedding, once computed. It is independent of the constraints, so it stays valid if size limits are added.
    embedding: Option<Rc<Embedding>>,
}

impl<'a> StageContext<'a> {
    pub(crate) fn new(settings: &'a Settings, budget: ResourceBudget, control: &Control<'a>) -> Self {
        Self { settings, budget, control: *control, recorder: Recorder::new(), embedding: None }
    }

    /// The context for executing `plan`, with the duration of its model selection recorded.
    ///
    /// It uses the leading columns of `shared_embedding`, unless that has only the constant eigenvector.
    pub(crate) fn from_plan(plan: &'a Plan<'_>, shared_embedding: Option<&Embedding>, control: &Control<'a>) -> Self {
        let mut context = Self::new(plan.settings(), plan.budget, control);
        if let Some(embedding) = shared_embedding
            && embedding.values.len() > 1
        {
            let budget = &mut context.budget;
            if embedding.values.len() < budget.subspace_columns {
                budget.max_columns = budget.max_columns.min(embedding.values.len());
            }
            context.embedding = Some(Rc::new(embedding.copy_leading_columns(budget.subspace_columns)));
        }
        if let Some(duration) = plan.selection.duration {
            context.recorder.record_duration(Stage::Choice, duration);
        }
        context.recorder.record_stop_reason(control.stop_reason());
        context
    }

    /// Runs `work` in the span of `stage` with `time_fraction` of the remaining time, and records its duration.
    pub(super) fn run_timed<T>(&mut self, stage: Stage, time_fraction: f64, work: impl FnOnce(&Control<'_>) -> T) -> T {
        let _span = create_span(stage).entered();
        let start_time = Instant::now();
        let control = self.control.with_time_fraction(time_fraction);
        control.report_progress(stage, 0, 1);
        let result = work(&control);
        self.recorder.record_stop_reason(control.stop_reason());
        self.recorder.record_duration(stage, start_time.elapsed());
        result
    }

    /// Passes the labels and the cut of `incumbent` to the observer, and records the cut.
    pub(crate) fn report_incumbent(&mut self, incumbent: &Incumbent<'_>) {
        let partition = &incumbent.partition;
        self.recorder.record_cut(partition);
        self.control.observer.partition(&incumbent.problem.labels(partition), partition.value);
    }

    /// Whether the embedding is cached.
    pub(super) fn has_embedding(&self) -> bool {
        self.embedding.is_some()
    }

    /// Whether the full subspace is within the budget, and is either cached or computable in the time for it.
    pub(super) fn can_embed_full_subspace(&self, problem: &Problem<'_>) -> bool {
        self.budget.allows_full_subspace()
            && (self.has_embedding()
                || has_time_for_setup(problem, &self.control.with_time_fraction(EMBEDDING_TIME_FRACTION)))
    }

    /// Returns the cached embedding, or computes and caches it.
    pub(super) fn get_or_compute_embedding(&mut self, problem: &Problem<'_>) -> Rc<Embedding> {
        if let Some(embedding) = &self.embedding {
            return Rc::clone(embedding);
        }
        let settings = self.settings;
        let column_count = self.budget.embedding_columns();
        let embedding = self.run_timed(Stage::Embedding, EMBEDDING_TIME_FRACTION, |control| {
            tightcut_spectral::embed_columns(problem, column_count, settings, control)
        });
        Rc::clone(self.embedding.insert(Rc::new(embedding)))
    }

    /// Frees the memory of the cached embedding.
    pub(super) fn release_embedding(&mut self) {
        self.embedding = None;
    }
}
