//! Functions that several test modules use.

use tightcut_model::certificate::Certificate;
use tightcut_model::control::Control;
use tightcut_model::partition::Problem;
use tightcut_model::random::SeededRng;
use tightcut_proof::integrality::create_integrality_rounding;

use crate::certify::{CertificationResult, CertificationTarget, Certifier};

/// The bound that `certificate` proves. Panics if the proof fails.
pub(super) fn prove_bound(problem: &Problem<'_>, certificate: &mut Certificate, rng: &mut SeededRng) -> f64 {
    let control = Control::default();
    let certifier = Certifier::with_default_settings(problem.to_bound_problem(), &control);
    match certifier.certify(certificate, CertificationTarget::Maximum { initial_margin: 1e-3 }, rng) {
        CertificationResult::Proved(certified_bound) => {
            create_integrality_rounding(&problem.to_bound_problem())(certified_bound.verified_bound())
        }
        result => panic!("expected a proof, got {result:?}"),
    }
}
