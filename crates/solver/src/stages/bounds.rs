//! The bounding stage: proves the spectral bound, and tightens it by dual ascent.

use tightcut_dual::{ComponentSplit, Proved};
use tightcut_linalg::MultiVector;
use tightcut_model::certificate::Certificate;
use tightcut_model::control::{Control, Stage, Status};
use tightcut_model::message;
use tightcut_model::message::{Message, Parameter};
use tightcut_model::partition::{Partition, Problem};
use tightcut_model::settings::{Bound, Settings};

use super::context::{EMBEDDING_TIME_FRACTION, StageContext};
use crate::budget::{ResourceBudget, compute_optional_column_limit, has_time_for_setup};

/// Fraction of the remaining time for the remainder of a [`ComponentSplit`].
const REMAINDER_TIME_FRACTION: f64 = 0.7;

/// The output of the bounding stage.
#[derive(Default)]
pub(crate) struct LowerBounds {
    /// The spectral bound, if it was requested.
    pub(crate) spectral: Option<f64>,
    /// The tightened bound, if it was requested.
    pub(crate) tightened: Option<f64>,
    /// The certificate of the better bound, if it was requested.
    pub(crate) certificate: Option<Certificate>,
    /// Why the work on the bounds ended.
    pub(crate) status: Status,
}

/// The result of bounding the remainder of a [`ComponentSplit`].
#[derive(Default)]
struct RemainderBound {
    /// The certificate, unless the remainder is empty or exceeds the memory limit.
    certificate: Option<Certificate>,
    /// The notes on this bound.
    notes: Vec<Message>,
    /// Why the work on this bound ended.
    status: Status,
}

/// Proves the bounds that the settings request, with anchors from `partition`.
///
/// If the dual ascent ran on the entire problem, this also returns the normalized square roots of the masses, followed
/// by the lowest eigenvectors of the dual operator.
pub(crate) fn prove_bounds(
    context: &mut StageContext<'_>,
    problem: &Problem<'_>,
    partition: &Partition,
) -> (LowerBounds, Option<MultiVector<f32>>) {
    let settings = context.settings;
    if settings.bound == Bound::None {
        return (LowerBounds::default(), None);
    }
    let _span = tracing::info_span!("bounding").entered();
    let is_objective_undefined = problem.has_undefined_modularity();
    let split = if is_objective_undefined { None } else { ComponentSplit::new(problem) };
    // The spectral bound on modularity is 0 for a graph with several components.
    let mut proved = if is_objective_undefined || split.is_some() || partition.value <= 0.0 {
        create_trivial_bound(problem, &context.control)
    } else {
        prove_spectral_bound(context, problem)
    };
    let spectral = Some(proved.certificate.bound);

    let mut tightened = None;
    let mut dual_eigenvectors = None;
    if settings.bound == Bound::Tight {
        if let Some(split) = split {
            proved = context.run_timed(Stage::TightenedBound, 1.0, |control| {
                prove_by_components(&split, partition, settings, control)
            });
        } else if !is_objective_undefined {
            let untimed_limit = compute_optional_column_limit(problem, settings, &context.control.without_deadline());
            let max_columns = context.budget.max_columns.min(untimed_limit);
            (proved, dual_eigenvectors) = context.run_timed(Stage::TightenedBound, 1.0, |control| {
                tightcut_dual::tighten_bound(problem, partition, proved, max_columns, settings, control)
            });
        }
        tightened = Some(proved.certificate.bound);
    }

    context.recorder.record_bound_estimates(&proved.estimates);
    for note in proved.notes {
        context.recorder.record_note(note);
    }
    let certificate = settings.keep_certificate.then_some(proved.certificate);
    (LowerBounds { spectral, tightened, certificate, status: proved.status }, dual_eigenvectors)
}

/// The bound 0, which needs no proof.
fn create_trivial_bound(problem: &Problem<'_>, control: &Control<'_>) -> Proved {
    Proved::create_trivial(problem, control.stop_reason().unwrap_or(Status::Done))
}

/// Proves the spectral bound, or returns the bound 0 if there is not enough memory or time.
fn prove_spectral_bound(context: &mut StageContext<'_>, problem: &Problem<'_>) -> Proved {
    let settings = context.settings;
    if context.budget.max_columns == 0 {
        let note =
            message!("the bounds are 0, because their eigenvectors need more memory; raise {}", Parameter::Memory);
        context.recorder.record_note(note);
        return create_trivial_bound(problem, &context.control);
    }
    // The proof has the same setup time as the eigensolver, which may have to run first.
    let time_fraction = if context.has_embedding() { 1.0 } else { EMBEDDING_TIME_FRACTION };
    if !has_time_for_setup(problem, &context.control.with_time_fraction(time_fraction)) {
        return Proved::create_trivial(problem, Status::TimeLimit);
    }
    if let Some(stop_reason) = context.control.stop_reason() {
        return Proved::create_trivial(problem, stop_reason);
    }

    let embedding = context.get_or_compute_embedding(problem);
    let eigenvalue_count = embedding.values.len();
    if eigenvalue_count < problem.k() {
        context.recorder.record_note(message!(
            "the spectral bound uses only {eigenvalue_count} eigenvalues, because k is large; for more, raise {}, the \
             time limit or the memory limit",
            Parameter::Effort
        ));
    }
    let proved = context.run_timed(Stage::SpectralBound, 1.0, |control| {
        tightcut_dual::prove_spectral_bound(problem, (&embedding.vectors, &embedding.values), settings, control)
    });
    if !settings.keep_embedding {
        context.release_embedding();
    }
    proved
}

/// Bounds the remainder of `split`, and extends its certificate to the entire problem.
fn prove_by_components(
    split: &ComponentSplit<'_>,
    partition: &Partition,
    settings: &Settings,
    control: &Control<'_>,
) -> Proved {
    let remainder = prove_remainder_bound(split, partition, settings, control).unwrap_or_default();
    let mut proved = split.prove_bound(remainder.certificate.as_ref(), settings, control);
    proved.notes.extend(remainder.notes);
    if proved.status == Status::Done {
        proved.status = remainder.status;
    }
    proved
}

/// Runs the bounding stage on the remainder of `split`, in a separate context. Returns `None` if the remainder is empty
/// or exceeds the memory limit.
fn prove_remainder_bound(
    split: &ComponentSplit<'_>,
    partition: &Partition,
    settings: &Settings,
    control: &Control<'_>,
) -> Option<RemainderBound> {
    let (problem, partition) = split.restrict_to_remainder(partition)?;
    let settings = Settings { keep_certificate: true, keep_embedding: false, ..settings.clone() };
    let control = control.with_time_fraction(REMAINDER_TIME_FRACTION);
    let budget = ResourceBudget::new(&problem, &settings, &control).ok()?;
    let mut context = StageContext::new(&settings, budget, &control);
    let (bounds, _) = prove_bounds(&mut context, &problem, &partition);
    let diagnostics = context.recorder.into_diagnostics();
    let status = diagnostics.stop_reason.unwrap_or(bounds.status);
    Some(RemainderBound { certificate: bounds.certificate, notes: diagnostics.notes, status })
}
