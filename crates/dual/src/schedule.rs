//! The schedule of the step size and the smoothing μ.
//!
//! The *main phase* takes large steps, with μ proportional to the relative gap. It ends when the gain per step falls
//! below a threshold, when the decay phase is predicted to reach the target, or when the step limit requires it. In the
//! *decay phase*, μ and the step size fall geometrically. Its length is a fraction of the main phase's, so the total
//! number of steps adapts to the gains.

use crate::budget::Budget;
use crate::config::DecayFactors;
use crate::step_parameters::StepParameters;
use crate::tracker::EigenpairTracker;

/// Maximum number of times that the smoothing is reduced in one step.
const MAX_SMOOTHING_BACKOFFS: usize = 12;

/// The running maxima after one step of the main phase.
#[derive(Clone, Copy)]
struct RunningMaxima {
    /// The highest estimate.
    estimate: f64,
    /// The highest value that the decay phase was predicted to reach.
    predicted_value: f64,
}

#[derive(Clone, Copy)]
struct DecayPhase {
    /// Number of steps before it.
    start_step: usize,
    /// Its number of steps, without extensions.
    length: usize,
}

/// The schedule on one hierarchy level. All values are in rescaled units.
pub(crate) struct Schedule {
    /// The resource limits and strategy choices.
    pub budget: Budget,
    /// The parameters of the latest step.
    pub parameters: StepParameters,
    /// The estimate after each step.
    pub estimates: Vec<f64>,
    /// The relaxation's value at the best partition.
    pub primal_value: f64,
    /// Number of steps after which the ascent ends, as currently planned.
    pub end_step: usize,
    /// The highest estimate so far, on any level.
    highest_estimate: f64,
    /// The typical size of an eigenvalue in the bound.
    eigenvalue_scale: f64,
    /// The smoothed value before the latest step. `None` if the next step has no momentum.
    previous_smoothed_value: Option<f64>,
    /// One entry for each step of the main phase.
    running_maxima: Vec<RunningMaxima>,
    /// `None` during the main phase.
    decay_phase: Option<DecayPhase>,
}

impl Schedule {
    pub fn new(budget: Budget, primal_value: f64, eigenvalue_scale: f64, damping: f32) -> Self {
        Self {
            budget,
            parameters: StepParameters { smoothing: eigenvalue_scale as f32, damping, ..StepParameters::default() },
            estimates: Vec::new(),
            primal_value,
            end_step: budget.max_steps,
            highest_estimate: 0.0,
            eigenvalue_scale,
            previous_smoothed_value: None,
            running_maxima: Vec::new(),
            decay_phase: None,
        }
    }

    /// The schedule for the next finer level, which has this `budget`.
    pub fn into_finer_level(self, budget: Budget) -> Self {
        Self {
            parameters: self.parameters,
            highest_estimate: self.highest_estimate,
            ..Self::new(budget, self.primal_value, self.eigenvalue_scale, self.parameters.damping)
        }
    }

    pub fn is_before_decay(&self) -> bool {
        self.decay_phase.is_none()
    }

    /// The number of steps so far on this level.
    pub fn step_count(&self) -> usize {
        self.estimates.len()
    }

    pub fn smoothing(&self) -> f64 {
        f64::from(self.parameters.smoothing)
    }

    /// The scale against which a change of `estimate` is measured: its gap, or the estimate itself if that is smaller.
    pub fn compute_change_scale(&self, estimate: f64) -> f64 {
        (self.primal_value - estimate).min(estimate)
    }

    /// Makes the next step one without momentum.
    pub fn reset_momentum(&mut self) {
        self.previous_smoothed_value = None;
    }

    /// Adds a few steps with the final decay factors. Larger steps would lose more than they gain.
    pub fn extend_decay(&mut self) {
        self.end_step += (self.budget.preset.missed_vector.extension_fraction * self.end_step as f64).ceil() as usize;
    }

    /// Records the estimate after a step, and starts the decay phase if the main phase should end.
    pub fn record_step(&mut self, tracker: &EigenpairTracker<'_>, target_estimate: f64) {
        let preset = self.budget.preset;
        let estimate = tracker.estimate_value();
        self.estimates.push(estimate);
        self.highest_estimate = self.highest_estimate.max(estimate);
        if !self.is_before_decay() {
            return;
        }
        let step_count = self.step_count();
        // The smoothing of the first step is only an initial guess, so no prediction is made from it.
        let smoothing_loss =
            if step_count > 1 { tracker.compute_weighted_value(self.smoothing()) - estimate } else { 0.0 };
        let predicted_value = estimate + preset.schedule.recovery_fraction * smoothing_loss;
        let previous = self.running_maxima.last().copied().unwrap_or(RunningMaxima { estimate, predicted_value });
        self.running_maxima.push(RunningMaxima {
            estimate: previous.estimate.max(estimate),
            predicted_value: previous.predicted_value.max(predicted_value),
        });

        let length =
            ((preset.decay.length_fraction * step_count as f64).ceil() as usize).max(self.budget.min_decay_steps);
        let is_target_reachable = predicted_value >= target_estimate
            && target_estimate < preset.schedule.max_early_target_fraction * self.primal_value;
        if is_target_reachable || !self.is_improving() || step_count + length >= self.budget.max_steps {
            self.decay_phase = Some(DecayPhase { start_step: step_count, length });
            self.end_step = step_count + length;
        }
    }

    /// Whether the recent steps of the main phase gained enough, relative to the estimate or to the gap.
    fn is_improving(&self) -> bool {
        let preset = self.budget.preset;
        let config = &preset.schedule;
        let step_count = self.running_maxima.len();
        let latest = self.running_maxima[step_count - 1];
        // At a large gap a plateau is usually temporary, so the window is longer.
        let gap_window = config.stall_window_per_gap * (1.0 - latest.estimate / self.primal_value).clamp(0.0, 1.0);
        let stall_window = (self.budget.min_decay_steps / 2)
            .max((config.stall_window_fraction * step_count as f64 + gap_window) as usize);
        let Some(window_start) = step_count.checked_sub(stall_window + 1) else { return true };
        let earlier = self.running_maxima[window_start];

        // An estimate that is not positive needs a positive threshold too.
        let scale =
            if latest.estimate > 0.0 { latest.estimate } else { preset.smoothing.min_progress * self.primal_value };
        let gap = self.primal_value - self.estimates[step_count - 1];
        let min_gain_per_step = (self.budget.min_relative_gain * scale).min(config.min_gap_gain * gap.abs());
        let min_gain = min_gain_per_step * stall_window as f64;
        latest.estimate - earlier.estimate >= min_gain || latest.predicted_value - earlier.predicted_value >= min_gain
    }

    /// Sets the parameters of the next step, and adds vectors to `tracker` if its subspace is nearly saturated.
    pub fn prepare_step(&mut self, tracker: &mut EigenpairTracker<'_>) {
        let Budget { preset, step_sizes, max_vector_count, .. } = self.budget;
        let decay = self.compute_decay_factors();
        let step_size = self.compute_step_size(tracker, decay.step_size);
        let momentum = self.compute_momentum();
        let updates_anchors = self.step_count().is_multiple_of(preset.step.anchor_update_interval);

        let mut smoothing = self.compute_smoothing(tracker.estimate_value(), decay.smoothing);
        let needs_more_vectors = tracker.is_saturated(preset.smoothing.expansion_fraction * smoothing);
        for _ in 0..MAX_SMOOTHING_BACKOFFS {
            if !tracker.is_saturated(smoothing) {
                break;
            }
            smoothing *= preset.smoothing.backoff_factor;
        }

        self.parameters = StepParameters {
            step_size,
            momentum,
            extrapolation: momentum * preset.step.extrapolation_factor,
            min_alpha_ratio: (1.0 - step_sizes.max_alpha_decrease * decay.alpha_decrease) as f32,
            smoothing: smoothing as f32,
            anchor_step_size: if updates_anchors {
                (step_sizes.anchor_step_size * decay.anchor_step_size) as f32
            } else {
                0.0
            },
            damping: self.parameters.damping,
        };
        self.previous_smoothed_value = Some(tracker.compute_smoothed_value(self.smoothing()));
        if needs_more_vectors {
            tracker.add_random_vectors(max_vector_count);
        }
    }

    /// The factors for the next step. They are 1 in the main phase.
    fn compute_decay_factors(&self) -> DecayFactors {
        let config = &self.budget.preset.decay;
        let exponent = self.decay_phase.map_or(0.0, |DecayPhase { start_step, length }| {
            let elapsed_steps = (self.step_count() + 1 - start_step).min(length);
            elapsed_steps as f64 / (length as f64).min(config.max_steps_to_final_factors)
        });
        DecayFactors {
            smoothing: config.final_factors.smoothing.powf(exponent),
            step_size: config.final_factors.step_size.powf(exponent),
            alpha_decrease: config.final_factors.alpha_decrease.powf(exponent),
            anchor_step_size: config.final_factors.anchor_step_size.powf(exponent),
        }
    }

    /// The step size, which shrinks if the latest step lowered the smoothed value, and otherwise grows.
    fn compute_step_size(&self, tracker: &EigenpairTracker<'_>, decay_factor: f64) -> f32 {
        let config = &self.budget.preset.step;
        let factor = match self.previous_smoothed_value {
            None => 1.0,
            Some(previous) if tracker.compute_smoothed_value(self.smoothing()) < previous => config.step_size_backoff,
            Some(_) => config.step_size_growth,
        };
        let step_size = if self.step_count() == 1 { 1.0 } else { factor * self.parameters.step_size };
        // The smoothed value also falls when the eigensolver converges further, so the step size has a minimum.
        let min_step_size = (self.budget.step_sizes.min_step_size * decay_factor) as f32;
        let max_step_size = (self.budget.step_sizes.max_step_size * decay_factor) as f32;
        step_size.min(max_step_size).max(min_step_size)
    }

    /// The momentum coefficient, which rises with the step count as in Nesterov's method.
    fn compute_momentum(&self) -> f32 {
        if self.previous_smoothed_value.is_none() {
            return 0.0;
        }
        let config = &self.budget.preset.step;
        let step_count = self.step_count() as f32;
        config.max_momentum.min(step_count / (step_count + config.momentum_ramp_steps))
    }

    /// The smoothing μ before any backoff. Smoothing lowers the bound by a fraction of μ, so μ is proportional to the
    /// gap. That is the gap of the current `estimate` and not of the highest, so μ rises again after a loss.
    fn compute_smoothing(&self, estimate: f64, decay_factor: f64) -> f64 {
        let config = &self.budget.preset.smoothing;
        let relative_gap = (1.0 - estimate / self.primal_value).max(config.min);
        let gap_limit = (self.budget.smoothing_gap_factor * relative_gap).min(config.max);
        let progress = (self.highest_estimate / self.primal_value).max(config.min_progress);
        let progress_limit = config.progress_factor * progress;
        self.eigenvalue_scale * (decay_factor * gap_limit.min(progress_limit)).max(config.min)
    }
}
