//! Collects the diagnostics of a run: stage durations, notes, the trace and the stop reason.

use std::time::{Duration, Instant};

use tightcut_model::control::{Stage, Status};
use tightcut_model::message::Message;
use tightcut_model::partition::Partition;
use tightcut_model::solution::Trace;
use tracing::{Span, info_span};

/// What a [`Recorder`] has collected.
#[derive(Default)]
pub(crate) struct Diagnostics {
    /// The total seconds of each stage, in the order in which the stages first ran.
    pub(crate) stage_seconds: Vec<(Stage, f64)>,
    /// The notes, in the order in which they were recorded.
    pub(crate) notes: Vec<Message>,
    /// The best cut and the estimated bound over time.
    pub(crate) trace: Trace,
    /// The reason of the last stage that ended by a deadline or a cancellation, if any did.
    pub(crate) stop_reason: Option<Status>,
}

/// A write-only log. Reading it consumes it, so it cannot affect the control flow of a run.
pub(crate) struct Recorder {
    /// The origin of the times in the trace.
    start_time: Instant,
    /// What has been recorded.
    diagnostics: Diagnostics,
}

impl Recorder {
    pub(crate) fn new() -> Self {
        Self { start_time: Instant::now(), diagnostics: Diagnostics::default() }
    }

    /// A recorder for a different problem in the same run. It keeps only what describes the whole run: the start time,
    /// the stage durations and the stop reason.
    pub(crate) fn fork(&self) -> Self {
        let stage_seconds = self.diagnostics.stage_seconds.clone();
        let stop_reason = self.diagnostics.stop_reason;
        let diagnostics = Diagnostics { stage_seconds, stop_reason, ..Diagnostics::default() };
        Self { start_time: self.start_time, diagnostics }
    }

    /// Adds `duration` to the total of `stage`.
    pub(crate) fn record_duration(&mut self, stage: Stage, duration: Duration) {
        let stage_seconds = &mut self.diagnostics.stage_seconds;
        match stage_seconds.iter_mut().find(|(recorded_stage, _)| *recorded_stage == stage) {
            Some((_, seconds)) => *seconds += duration.as_secs_f64(),
            None => stage_seconds.push((stage, duration.as_secs_f64())),
        }
    }

    /// Replaces the stop reason, unless `stop_reason` is `None`.
    pub(crate) fn record_stop_reason(&mut self, stop_reason: Option<Status>) {
        self.diagnostics.stop_reason = stop_reason.or(self.diagnostics.stop_reason);
    }

    pub(crate) fn record_note(&mut self, note: Message) {
        self.diagnostics.notes.push(note);
    }

    /// Appends the lowest cut so far to the trace, if `partition` is feasible and its cut is finite.
    pub(crate) fn record_cut(&mut self, partition: &Partition) {
        if partition.is_feasible() && partition.value.is_finite() {
            let cuts = &mut self.diagnostics.trace.cuts;
            let best_cut = cuts.last().map_or(partition.value, |&(_, cut)| cut.min(partition.value));
            cuts.push((self.start_time.elapsed().as_secs_f64(), best_cut));
        }
    }

    /// Appends the dual ascent's estimates of the bound to the trace.
    pub(crate) fn record_bound_estimates(&mut self, estimates: &[(Instant, f64)]) {
        for &(time, estimate) in estimates {
            self.diagnostics.trace.estimates.push(((time - self.start_time).as_secs_f64(), estimate));
        }
    }

    pub(crate) fn into_diagnostics(self) -> Diagnostics {
        self.diagnostics
    }
}

/// The tracing span of `stage`, which is named like its key in the JSON report. Span names must be literals.
pub(crate) fn create_span(stage: Stage) -> Span {
    match stage {
        Stage::Choice => info_span!("choice"),
        Stage::Embedding => info_span!("embedding"),
        Stage::Rounding => info_span!("rounding"),
        Stage::Subspace => info_span!("subspace"),
        Stage::TotalVariation => info_span!("total_variation"),
        Stage::Search => info_span!("search"),
        Stage::SpectralBound => info_span!("spectral_bound"),
        Stage::TightenedBound => info_span!("tightened_bound"),
        _ => info_span!("stage", name = %stage),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fork_keeps_the_stop_reason() {
        let mut recorder = Recorder::new();
        recorder.record_stop_reason(Some(Status::TimeLimit));
        assert_eq!(recorder.fork().into_diagnostics().stop_reason, Some(Status::TimeLimit));
    }
}
