//! The dual ascent on one relaxation, alternating with proofs of its result.
//!
//! Each round maximizes the dual, exports a certificate and proves it. If the proved value is well below the estimate
//! of an earlier checkpoint, that checkpoint is proved too, and the ascent ends. If the estimate reached its target but
//! the proved value did not, the ascent resumes with a higher target, at most `ProofConfig::max_resumptions` times.

use std::time::{Duration, Instant};

use tightcut_linalg::MultiVector;
use tightcut_model::certificate::Certificate;
use tightcut_model::control::{Control, GracePeriod, Stage, Status};
use tightcut_model::partition::Problem;
use tightcut_model::random::{SeededRng, create_rng};
use tightcut_model::settings::Settings;
use tightcut_proof::integrality::create_integrality_rounding;

use crate::bound::Proved;
use crate::budget::Budget;
use crate::certify::{CertificationResult, CertificationTarget, Certifier};
use crate::config::TimeConfig;
use crate::formulation::{BoundFormulation, invert_monotone};
use crate::initializer::MultilevelInitializer;
use crate::optimizer::DualOptimizer;

/// Identifier of the optimizer's random stream.
const OPTIMIZER_STREAM_ID: u64 = 0xa5ce;
/// Identifier of the proofs' random stream for the first relaxation. Each relaxation adds its index.
const PROOF_STREAM_ID: u64 = 0x9200f;
/// Time for which a proof may continue after a cancellation, in addition to twice the time that is reserved for it.
const BASE_GRACE_PERIOD: Duration = Duration::from_secs(1);

/// Maximizes the dual from `start_vectors`, until the relaxation's value `target_value` is proved or the schedule ends.
///
/// It stores the highest bound, the status and the estimates in `best`. It returns the eigenvectors of the last proof
/// that passed in the final round, if one did.
pub(crate) fn run_dual_ascent(
    initializer: &MultilevelInitializer<'_>,
    start_vectors: MultiVector<f32>,
    target_value: f64,
    best: &mut Proved,
    settings: &Settings,
    control: &Control<'_>,
) -> Option<MultiVector<f32>> {
    let &MultilevelInitializer { problem, formulation, budget, .. } = initializer;
    let preset = budget.preset;
    let proof_reserve = preset.time.proof_reserve_factor * best.spectral_proof_duration;
    let optimizer_control = control.with_time_fraction(compute_time_fraction(proof_reserve, &preset.time, control));
    let grace_period = GracePeriod::new(2 * proof_reserve + BASE_GRACE_PERIOD);
    let proof_control = control.with_grace_period(&grace_period);

    let target_gap = 1.0 - target_value / formulation.primal_value;
    let min_margin = (preset.proof.target_gap_margin * target_gap).min(preset.proof.max_target_margin);
    let target_estimate = target_value * (1.0 + 2.0 * min_margin);
    let optimizer_rng = create_rng(settings.seed, OPTIMIZER_STREAM_ID);
    let optimizer = initializer.initialize(start_vectors, target_estimate, optimizer_rng, &optimizer_control);

    let mut ascent = DualAscent {
        problem,
        formulation,
        budget,
        target_value,
        target_estimate,
        min_margin,
        certifier: Certifier::new(problem.to_bound_problem(), settings, &proof_control),
        proof_rng: create_rng(settings.seed, PROOF_STREAM_ID + formulation.kind as u64),
        optimizer_control: &optimizer_control,
        control,
        best,
    };
    let Some(proof) = ascent.run_rounds(optimizer) else {
        best.status = control.stop_reason().unwrap_or(Status::Unproved);
        return None;
    };
    proof.vectors
}

/// The fraction of the remaining time that the optimizer gets, so that about `proof_reserve` is left for the proof.
fn compute_time_fraction(proof_reserve: Duration, config: &TimeConfig, control: &Control<'_>) -> f64 {
    let Some(remaining_time) = control.remaining_time() else { return 1.0 };
    (1.0 - proof_reserve.div_duration_f64(remaining_time)).clamp(config.min_ascent_fraction, config.max_ascent_fraction)
}

/// The state that the rounds have in common.
struct DualAscent<'a> {
    /// The problem whose objective is bounded.
    problem: &'a Problem<'a>,
    /// The relaxation that is optimized.
    formulation: &'a BoundFormulation,
    /// The resource limits and strategy choices.
    budget: Budget,
    /// The relaxation's value that should be proved.
    target_value: f64,
    /// The estimate at which the optimizer stops. It exceeds `target_value`, as a proof gives up its margin.
    target_estimate: f64,
    /// Minimum initial margin of a proof, as a fraction of the estimate.
    min_margin: f64,
    /// Its control has a grace period after a cancellation.
    certifier: Certifier<'a>,
    /// The random stream of the proofs, which the optimizer does not use.
    proof_rng: SeededRng,
    /// Has an earlier deadline than `control`, which leaves time for the proof.
    optimizer_control: &'a Control<'a>,
    /// The caller's control.
    control: &'a Control<'a>,
    /// The highest bound so far, in any relaxation.
    best: &'a mut Proved,
}

/// A certificate that has not been proved yet.
struct Candidate {
    /// The exported dual variables and eigenvectors.
    certificate: Certificate,
    /// The initial margin for which its eigenvectors are accurate enough, as a fraction of the estimate.
    margin: f64,
}

/// The result of a proof that passed.
struct CertifiedDual {
    /// The relaxation's value that was proved.
    value: f64,
    /// The eigenvectors that the proof used.
    vectors: Option<MultiVector<f32>>,
}

impl DualAscent<'_> {
    /// Alternates between the optimizer and the proof. Returns `None` if no proof of the final round passed.
    fn run_rounds(&mut self, mut optimizer: DualOptimizer<'_>) -> Option<CertifiedDual> {
        let proof_control = self.certifier.control;
        let mut resumption_count = 0;
        loop {
            self.run_optimizer(&mut optimizer);
            self.control.report_progress(Stage::Proof, 0, 1);
            let candidate = self.export_candidate(&mut optimizer);
            let may_resume =
                self.best.status == Status::Gap && resumption_count < self.budget.preset.proof.max_resumptions;
            if !may_resume && !self.budget.keeps_fallback {
                // Freeing the dual variables before the proof lowers the peak memory.
                drop(optimizer);
                return self.certify_candidate(candidate);
            }

            let proof = self.certify_candidate(candidate);
            let proved_value = proof.as_ref().map_or(0.0, |proof| proof.value);
            if !proof_control.should_stop() && optimizer.restore_fallback_above(proved_value, proof_control) {
                return self.certify_fallback(&mut optimizer).or(proof);
            }
            let should_resume = may_resume && proof.is_some() && proved_value < self.target_value;
            if !should_resume {
                return proof;
            }
            self.raise_target_estimate(proved_value);
            resumption_count += 1;
        }
    }

    /// Runs `optimizer` until it stops. Records each estimate and its status in `best`, and reports each gap to the
    /// observer.
    fn run_optimizer(&mut self, optimizer: &mut DualOptimizer<'_>) {
        let mut record_estimate = |estimate: f64| {
            let estimated_bound = self.formulation.relaxation.to_objective_bound(estimate);
            self.best.estimates.push((Instant::now(), estimated_bound));
            let highest_bound = estimated_bound.max(self.best.certificate.bound);
            self.control.observer.gap(1.0 - highest_bound / self.formulation.objective_value);
        };
        self.best.status = optimizer.maximize_dual(self.target_estimate, self.optimizer_control, &mut record_estimate);
    }

    /// Chooses a margin from the remaining gap, and exports the best dual variables of `optimizer`.
    fn export_candidate(&self, optimizer: &mut DualOptimizer<'_>) -> Candidate {
        let remaining_gap = 1.0 - optimizer.estimate() / self.formulation.primal_value;
        let gap_margin =
            self.budget.step_shortfall_factor * self.budget.preset.proof.remaining_gap_margin * remaining_gap;
        let margin = self.min_margin.max(gap_margin);
        Candidate { certificate: optimizer.export_certificate(self.problem, margin, self.certifier.control), margin }
    }

    /// Proves `candidate`, and stores it in `best` if it raises the bound. Returns `None` if the proof fails.
    fn certify_candidate(&mut self, candidate: Candidate) -> Option<CertifiedDual> {
        let Candidate { mut certificate, margin } = candidate;
        let target = CertificationTarget::Maximum { initial_margin: margin };
        let CertificationResult::Proved(certified_bound) =
            self.certifier.certify(&mut certificate, target, &mut self.proof_rng)
        else {
            return None;
        };
        let vectors = certificate.eigenvectors.clone();
        let round_up = create_integrality_rounding(&self.certifier.bound_problem);
        let bound = round_up(certified_bound.claimed_bound());
        if bound > self.best.certificate.bound {
            self.best.certificate = Certificate { bound, ..certificate };
        }
        let value = invert_monotone(
            |value| self.formulation.relaxation.to_objective_bound(value),
            certified_bound.claimed_bound(),
        );
        Some(CertifiedDual { value, vectors })
    }

    /// Proves the fallback checkpoint, which `optimizer` has just restored.
    fn certify_fallback(&mut self, optimizer: &mut DualOptimizer<'_>) -> Option<CertifiedDual> {
        let candidate = self.export_candidate(optimizer);
        let proof = self.certify_candidate(candidate);
        self.best.status = self.control.stop_reason().unwrap_or(Status::Stalled);
        proof
    }

    /// Raises the target estimate by twice the shortfall of `proved_value`, but at most halfway to the primal value.
    fn raise_target_estimate(&mut self, proved_value: f64) {
        let shortfall = self.target_value - proved_value;
        let max_target = 0.5 * (self.target_estimate + self.formulation.primal_value);
        self.target_estimate = (self.target_estimate + 2.0 * shortfall).min(max_target);
    }
}
