//! A proved bound, and the proof of the spectral bound.

use std::time::{Duration, Instant};

use tightcut_linalg::MultiVector;
use tightcut_model::certificate::Certificate;
use tightcut_model::control::{Control, Stage, Status};
use tightcut_model::message::Message;
use tightcut_model::partition::Problem;
use tightcut_model::random::create_rng;
use tightcut_model::settings::Settings;
use tightcut_proof::relaxations::Relaxation;

use crate::certify::{CertificationResult, CertificationTarget, Certifier};
use crate::formulation::{count_constraint_vectors, list_relaxations};

/// Identifier of the random stream of the spectral bound's proof.
const SPECTRAL_PROOF_STREAM_ID: u64 = 0x59ec;

/// A proved lower bound, with the status and the diagnostics of its computation.
#[derive(Clone, Debug)]
pub struct Proved {
    /// The certificate. Its bound is 0 if nothing was proved.
    pub certificate: Certificate,
    /// Why the computation stopped.
    pub status: Status,
    /// Diagnostic messages about the bound.
    pub notes: Vec<Message>,
    /// The time and the estimated bound after each step of the dual ascent. Estimates are not proved.
    pub estimates: Vec<(Instant, f64)>,
    /// The duration of the spectral bound's proof.
    pub(crate) spectral_proof_duration: Duration,
}

impl Proved {
    /// The bound 0, which needs no proof.
    #[doc(hidden)]
    pub fn create_trivial(problem: &Problem<'_>, status: Status) -> Self {
        let (relaxation_kind, _) = list_relaxations(problem).next().expect("each objective has a relaxation");
        Self {
            certificate: Certificate::create_spectral(problem, relaxation_kind),
            status,
            notes: Vec::new(),
            estimates: Vec::new(),
            spectral_proof_duration: Duration::ZERO,
        }
    }
}

/// Proves the spectral bound, in the relaxation that gives the highest bound for these `eigenpairs`.
///
/// `eigenpairs` has the approximate lowest eigenvectors of the normalized Laplacian, starting with s, and their
/// eigenvalues.
pub fn prove_spectral_bound(
    problem: &Problem<'_>,
    eigenpairs: (&MultiVector<f32>, &[f64]),
    settings: &Settings,
    control: &Control<'_>,
) -> Proved {
    control.report_progress(Stage::SpectralBound, 0, 1);
    let start_time = Instant::now();
    let (eigenvectors, eigenvalues) = eigenpairs;
    let estimate_bound = |relaxation: &dyn Relaxation| match &eigenvalues[count_constraint_vectors(relaxation)..] {
        [] => 0.0,
        values => relaxation.to_objective_bound(relaxation.sum_lowest_eigenvalues(values)),
    };
    let (relaxation_kind, relaxation) = list_relaxations(problem)
        .reduce(|best, next| if estimate_bound(&*next.1) > estimate_bound(&*best.1) { next } else { best })
        .expect("each objective has a relaxation");
    let _span = tracing::debug_span!("spectral_bound", relaxation = %relaxation_kind).entered();

    let mut proved = Proved::create_trivial(problem, Status::Done);
    proved.certificate.dual.relaxation = relaxation_kind;
    proved.certificate.eigenvectors =
        Some(eigenvectors.copy_columns(count_constraint_vectors(&*relaxation)..eigenvectors.column_count()));
    let certifier = Certifier::new(problem.to_bound_problem(), settings, control);
    let target = CertificationTarget::Maximum { initial_margin: certifier.config.spectral_margin };
    let mut rng = create_rng(settings.seed, SPECTRAL_PROOF_STREAM_ID);
    match certifier.certify(&mut proved.certificate, target, &mut rng) {
        CertificationResult::Proved(certified_bound) => proved.certificate.bound = certified_bound.claimed_bound(),
        _ => proved.status = control.stop_reason().unwrap_or(Status::Unproved),
    }
    proved.spectral_proof_duration = start_time.elapsed();
    proved
}
