//! The tightened bound: which relaxations the dual ascent optimizes, and in which order.

use tightcut_linalg::MultiVector;
use tightcut_model::control::{Control, Status};
use tightcut_model::memory::MemoryBudget;
use tightcut_model::message;
use tightcut_model::message::{Message, Parameter};
use tightcut_model::partition::{Partition, Problem};
use tightcut_model::preset::Effort;
use tightcut_model::settings::Settings;
use tightcut_model::solution::OPTIMAL_GAP;
use tightcut_proof::integrality::create_integrality_rounding;

use crate::ascent::run_dual_ascent;
use crate::bound::Proved;
use crate::budget::Budget;
use crate::config::TimeConfig;
use crate::formulation::{BoundFormulation, invert_monotone, prepend_constant_vector};
use crate::initializer::MultilevelInitializer;
use crate::preset::Preset;

/// Tightens the `spectral` bound by dual ascent, with anchors from `partition` and at most `vector_limit` eigenvectors.
///
/// It optimizes the relaxation with the highest attainable bound, and then any other relaxation that could still
/// improve the result. If an ascent ran, it also returns s followed by the eigenvectors of the best ascent.
pub fn tighten_bound(
    problem: &Problem<'_>,
    partition: &Partition,
    spectral: Proved,
    vector_limit: usize,
    settings: &Settings,
    control: &Control<'_>,
) -> (Proved, Option<MultiVector<f32>>) {
    let preset = Preset::from_effort(settings.effort);
    let round_up = create_integrality_rounding(&problem.to_bound_problem());
    let target_bound = (1.0 - settings.gap) * partition.value;
    let spectral_bound = spectral.certificate.bound;
    let mut best = spectral;
    best.certificate.bound = round_up(spectral_bound);
    if let Some(status) = find_stop_reason(&best, problem, target_bound, &preset.time, control) {
        return (Proved { status, ..best }, None);
    }
    let mut spectral_vectors = match &best.certificate.eigenvectors {
        Some(vectors) => prepend_constant_vector(problem, vectors),
        None => MultiVector::from_normalized_sqrt_masses(&problem.masses),
    };
    if !settings.keep_certificate {
        best.certificate.eigenvectors = None;
    }

    let mut formulations = BoundFormulation::create_all(problem, partition, &preset.smoothing);
    formulations.sort_by(|a, b| b.max_attainable_bound().total_cmp(&a.max_attainable_bound()));
    let mut best_vectors = None;
    for (index, formulation) in formulations.iter().enumerate() {
        if let Some(status) = find_stop_reason(&best, problem, target_bound, &preset.time, control) {
            best.status = status;
            break;
        }
        let previous_bound = best.certificate.bound;
        if index > 0 && predict_bound(formulation, &formulations[0], previous_bound, preset) <= previous_bound {
            break;
        }
        let _span = tracing::debug_span!("relaxation", kind = %formulation.kind).entered();

        let spectral_value = invert_monotone(|value| formulation.relaxation.to_objective_bound(value), spectral_bound);
        let spectral_fraction = spectral_value / formulation.primal_value;
        let memory = MemoryBudget::new(settings.memory);
        let budget = Budget::new(problem, formulation, preset, memory, vector_limit, spectral_fraction);
        if index == 0 {
            best.notes.extend(describe_budget(budget.as_ref(), settings.effort));
        }
        let Some(budget) = budget else { break };

        let start_vectors =
            spectral_vectors.copy_columns(formulation.constraint_vector_count()..spectral_vectors.column_count());
        if index + 1 == formulations.len() {
            // No later relaxation needs them, so their memory is freed before the ascent.
            spectral_vectors = MultiVector::default();
        }
        // Some objectives exceed the relaxation's value, so their gap may never close. The ascent then closes the
        // relaxation's gap.
        let target_value =
            invert_monotone(|value| round_up(formulation.relaxation.to_objective_bound(value)), target_bound)
                .min((1.0 - settings.gap.min(OPTIMAL_GAP)) * formulation.primal_value);
        let initializer =
            MultilevelInitializer { problem, formulation, budget, labels: &partition.labels, spectral_value };
        let vectors = run_dual_ascent(&initializer, start_vectors, target_value, &mut best, settings, control);
        if best.certificate.bound > previous_bound || best_vectors.is_none() {
            best_vectors = vectors;
        }
    }
    if best.status == Status::Gap && best.certificate.bound < target_bound {
        best.status = Status::Stalled;
    }
    (best, best_vectors.map(|vectors| prepend_constant_vector(problem, &vectors)))
}

/// The status to report if no further ascent should start.
fn find_stop_reason(
    best: &Proved,
    problem: &Problem<'_>,
    target_bound: f64,
    config: &TimeConfig,
    control: &Control<'_>,
) -> Option<Status> {
    // Neither the initialization of an ascent nor its proof can be interrupted.
    let min_start_time = config.min_start_factor * best.spectral_proof_duration;
    let lacks_time = control.remaining_time().is_some_and(|remaining_time| remaining_time < min_start_time);
    let interruption = control.stop_reason();
    if best.certificate.bound >= target_bound {
        Some(Status::Gap)
    } else if interruption.is_some() {
        interruption
    } else if problem.masses.contains(&0.0) {
        Some(best.status)
    } else if lacks_time || best.status == Status::TimeLimit {
        Some(Status::TimeLimit)
    } else {
        None
    }
}

/// An optimistic prediction of the bound from `formulation`, after the ascent on `first` has proved `proved_bound`.
fn predict_bound(formulation: &BoundFormulation, first: &BoundFormulation, proved_bound: f64, preset: &Preset) -> f64 {
    let relative_gap = preset.second_relaxation_gap_fraction * (1.0 - proved_bound / first.max_attainable_bound());
    formulation.max_attainable_bound() * (1.0 - relative_gap.max(OPTIMAL_GAP))
}

/// The notes on how `budget` limits the ascent. `None` means that no ascent fits.
fn describe_budget(budget: Option<&Budget>, effort: Effort) -> Vec<Message> {
    let Some(budget) = budget else {
        return vec![message!(
            "the bound was not tightened, as the ascent for this k and graph exceeds the budget; raise {}, {} or {}",
            Parameter::Memory,
            Parameter::TimeLimit,
            Parameter::Effort
        )];
    };
    let mut notes = Vec::new();
    if budget.step_shortfall_factor > 1.0 && effort != Effort::Strong {
        let max_steps = budget.max_steps;
        notes.push(message!(
            "the graph is large, so the dual ascent takes at most {max_steps} steps; {} takes more",
            Parameter::Effort.with_value(Effort::Strong)
        ));
    }
    if budget.has_reduced_anchors {
        notes.push(message!(
            "the dual ascent uses fewer anchors to stay within its memory budget; {} allows more",
            Parameter::Memory
        ));
    }
    notes
}
