//! Progress reports, cancellation and deadlines.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

/// The termination status of a run. With every status, the run returns a valid partition and valid bounds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display, serde::Serialize)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Status {
    /// The run completed all the work that its effort level allows.
    #[default]
    Done,
    /// The cut is proved optimal to within 0.1%.
    Optimal,
    /// The requested optimality gap is proved.
    Gap,
    /// The lower bound stopped improving.
    Stalled,
    /// A proof reached its iteration limit, so the bound is the last one that was proved, or 0.
    Unproved,
    /// The time limit was reached.
    TimeLimit,
    /// The observer cancelled the run.
    Interrupted,
    /// The labels that were scored violate a constraint, so no gap is reported.
    Infeasible,
}

/// A stage of the solver pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Stage {
    /// Model selection: choosing k, a resolution, or size limits.
    Choice,
    /// Computing the eigenvectors with the smallest eigenvalues.
    Embedding,
    /// Rounding the embedding to a partition, as in classic spectral clustering.
    Rounding,
    /// Refinement in the subspace of the eigenvectors.
    Subspace,
    /// Total-variation minimization.
    TotalVariation,
    /// The multilevel search.
    Search,
    /// Proving the spectral bound.
    SpectralBound,
    /// The dual ascent that tightens the bound. Its time includes that of the proof.
    TightenedBound,
    /// Proving the tightened bound.
    Proof,
}

/// Callbacks that monitor a run and can cancel it. They may be called from any thread.
pub trait Observer: Sync {
    /// Reports the completed fraction of a stage's work, in [0, 1].
    fn progress(&self, _stage: Stage, _fraction: f64) {}

    /// Reports an estimate of the optimality gap after each iteration of the dual ascent. The estimate is not proved.
    fn gap(&self, _gap: f64) {}

    /// Reports the incumbent (the best partition so far), with a label for every vertex. It is called before the bounds
    /// are computed, and again if the partition improves.
    fn partition(&self, _labels: &[i32], _cut: f64) {}

    /// Polled during the run. Return `true` to end it soon, with the best result so far.
    fn cancelled(&self) -> bool {
        false
    }
}

/// The observer that ignores all reports and never cancels.
impl Observer for () {}

/// The run context that is passed to each stage: an observer and a deadline.
#[derive(Clone, Copy)]
pub struct Control<'a> {
    /// The observer of the run.
    #[doc(hidden)]
    pub observer: &'a dyn Observer,
    /// The end of the time that is allotted to the current stage.
    stage_deadline: Option<Instant>,
    /// The end of the time limit of the entire run.
    run_deadline: Option<Instant>,
    /// The time for which work may continue after a cancellation.
    grace_period: Option<&'a GracePeriod>,
}

/// A time interval that starts when a cancellation is first observed.
pub struct GracePeriod {
    /// The length of the interval.
    duration: Duration,
    /// The time at which the cancellation was first observed.
    start: OnceLock<Instant>,
}

impl GracePeriod {
    pub fn new(duration: Duration) -> Self {
        Self { duration, start: OnceLock::new() }
    }

    /// Starts the interval on the first call, and returns whether it has elapsed.
    fn poll_expired(&self) -> bool {
        self.start.get_or_init(Instant::now).elapsed() >= self.duration
    }
}

impl Default for Control<'_> {
    fn default() -> Self {
        Self::new(&(), None)
    }
}

impl<'a> Control<'a> {
    /// Creates a context whose `time_limit` is measured from now.
    pub fn new(observer: &'a dyn Observer, time_limit: Option<Duration>) -> Self {
        let deadline = time_limit.and_then(|limit| Instant::now().checked_add(limit));
        Self { observer, stage_deadline: deadline, run_deadline: deadline, grace_period: None }
    }

    /// The time until the stage's deadline, if there is one.
    #[doc(hidden)]
    pub fn remaining_time(&self) -> Option<Duration> {
        self.stage_deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()))
    }

    /// A context for a stage that gets only `fraction` of the remaining time.
    #[doc(hidden)]
    pub fn with_time_fraction(&self, fraction: f64) -> Self {
        let stage_deadline = self.remaining_time().map(|remaining| Instant::now() + remaining.mul_f64(fraction));
        Self { stage_deadline, ..*self }
    }

    /// A context in which a cancellation stops the stage only after `grace_period`.
    #[doc(hidden)]
    pub fn with_grace_period(&self, grace_period: &'a GracePeriod) -> Self {
        Self { grace_period: Some(grace_period), ..*self }
    }

    /// The reason why the stage must stop now, or `None` if it may continue.
    #[doc(hidden)]
    pub fn stop_reason(&self) -> Option<Status> {
        if self.observer.cancelled() && self.grace_period.is_none_or(GracePeriod::poll_expired) {
            Some(Status::Interrupted)
        } else if self.remaining_time() == Some(Duration::ZERO) {
            Some(Status::TimeLimit)
        } else {
            None
        }
    }

    /// Whether the stage must stop now.
    #[doc(hidden)]
    pub fn should_stop(&self) -> bool {
        self.stop_reason().is_some()
    }

    /// Whether the run is cancelled or past its time limit. Work that must still return a result then takes the fastest
    /// path.
    #[doc(hidden)]
    pub fn should_abort(&self) -> bool {
        self.observer.cancelled() || self.run_deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    /// A context without deadlines, for work whose partial result is useless.
    #[doc(hidden)]
    pub fn without_deadline(&self) -> Self {
        Self { stage_deadline: None, run_deadline: None, ..*self }
    }

    /// Reports that `completed_steps` of the `total_steps` of `stage` are done.
    #[doc(hidden)]
    pub fn report_progress(&self, stage: Stage, completed_steps: usize, total_steps: usize) {
        self.observer.progress(stage, (completed_steps as f64 / total_steps.max(1) as f64).min(1.0));
    }
}
