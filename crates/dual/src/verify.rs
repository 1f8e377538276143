//! Verification of a saved certificate.

use tightcut_model::certificate::Certificate;
use tightcut_model::control::{Control, Observer};
use tightcut_model::error::{Error, Result};
use tightcut_model::graph::Graph;
use tightcut_model::partition::{ClusterCount, Problem};
use tightcut_proof::dual::BoundProblem;
use tightcut_proof::integrality::create_integrality_rounding;
use tightcut_proof::relaxations::create_relaxation;

use crate::certify::{CertificationResult, CertificationTarget, Certifier};
use crate::formulation::invert_monotone;

/// Maximum number of a certificate's anchors for each vertex. It limits the memory, as each anchor needs a dense row.
const MAX_ANCHORS_PER_VERTEX: usize = 100;
/// Relative tolerance with which the size limits must contain the mean cluster size.
const SIZE_LIMIT_TOLERANCE: f64 = 1e-9;

/// Checks that `certificate` proves its claimed bound for `graph`, and returns that bound.
///
/// Nothing in the certificate is trusted. The operator is rebuilt from the graph, and the eigenvalue test uses new
/// random vectors. A claim with [`Certificate::size_limits`] holds under those limits.
/// A graph from an edge list may have been read in either vertex order.
///
/// # Errors
///
/// Returns [`Error::Unproved`] if the certificate is for another graph, is malformed or infeasible, or claims more than
/// can be proved from it.
///
/// # Examples
///
/// ```
/// use tightcut::{Settings, graph::gallery};
///
/// let graph = gallery::cycle(30);
/// let solution = tightcut::solve(&graph, &Settings { keep_certificate: true, ..Settings::new(3) })?;
/// let mut certificate = solution.certificate.unwrap();
/// assert_eq!(Some(tightcut::verify(&graph, &certificate)?), solution.tightened_bound);
/// certificate.bound = 1.1 * solution.cut;
/// assert!(tightcut::verify(&graph, &certificate).is_err());
/// # Ok::<(), tightcut::Error>(())
/// ```
pub fn verify(graph: &Graph, certificate: &Certificate) -> Result<f64> {
    verify_observed(graph, certificate, &())
}

/// Like [`verify`], but `observer` can cancel it.
///
/// # Errors
///
/// Returns the errors of [`verify`], and [`Error::Cancelled`] if `observer` cancels before there is a result.
pub fn verify_observed(graph: &Graph, certificate: &Certificate, observer: &dyn Observer) -> Result<f64> {
    let graph = &*graph.reorder_vertices(certificate.order)?;
    let graph = &*certificate.select_graph(graph);
    certificate.check_graph(graph)?;
    let k = certificate.k;
    let problem = Problem::unconstrained(graph, ClusterCount::Exactly(k), certificate.objective).map_err(|_| {
        create_error(format!("the certificate does not fit the graph, which cannot be partitioned into {k} clusters"))
    })?;
    let resolution = certificate.resolution.unwrap_or(0.0);
    let bound_problem = BoundProblem { size_limits: certificate.limits, resolution, ..problem.to_bound_problem() };
    let relaxation_kind = certificate.dual.relaxation;
    let relaxation = create_relaxation(&bound_problem, relaxation_kind).ok_or_else(|| {
        let objective = bound_problem.objective;
        create_error(format!(
            "the certificate is infeasible: {relaxation_kind} does not bound {objective} at k = {}",
            bound_problem.k
        ))
    })?;
    check_size_limits(&problem, certificate)?;
    check_anchor_count(graph, certificate)?;

    let claim = certificate.bound;
    let round_up = create_integrality_rounding(&bound_problem);
    let control = Control::new(observer, None);
    let result = match certificate.dual.check_feasibility(&bound_problem) {
        Err(reason) => CertificationResult::Invalid(reason),
        Ok(()) if !claim.is_finite() => {
            CertificationResult::Invalid(format!("infeasible: it claims {claim}, which is not finite"))
        }
        Ok(()) if claim <= 0.0 => return Ok(claim),
        Ok(()) if problem.has_undefined_modularity() && claim > 1.0 => CertificationResult::Refuted { max_bound: 1.0 },
        Ok(()) => {
            let target = CertificationTarget::Value(invert_monotone(
                |value| round_up(relaxation.to_objective_bound(value)),
                claim,
            ));
            let certifier = Certifier::with_default_settings(bound_problem, &control);
            certifier.certify(&mut certificate.clone(), target, &mut rand::make_rng())
        }
    };
    let describe_inflated_claim = |max_bound: f64| {
        format!("the claim {claim} is inflated: the certificate supports at most {}", round_up(max_bound))
    };
    let message = match result {
        CertificationResult::Proved(certified_bound) if claim <= round_up(certified_bound.verified_bound()) => {
            return Ok(claim);
        }
        CertificationResult::Proved(certified_bound) => describe_inflated_claim(certified_bound.verified_bound()),
        CertificationResult::Refuted { max_bound } => describe_inflated_claim(max_bound),
        CertificationResult::Invalid(reason) => format!("the certificate is {reason}"),
        CertificationResult::Undecided if control.should_stop() => return Err(Error::Cancelled),
        CertificationResult::Undecided => {
            format!("the claim {claim} could not be proved: the eigenvalue test did not pass")
        }
    };
    Err(create_error(message))
}

/// Rejects size limits that exclude the mean cluster size, under which any claim would be vacuously true.
fn check_size_limits(problem: &Problem<'_>, certificate: &Certificate) -> Result<()> {
    let Some([min_size, max_size]) = certificate.limits else { return Ok(()) };
    let mean_size = problem.sizes.iter().sum::<f64>() / certificate.k as f64;
    if min_size > mean_size * (1.0 + SIZE_LIMIT_TOLERANCE) || max_size < mean_size * (1.0 - SIZE_LIMIT_TOLERANCE) {
        return Err(create_error(format!(
            "the certificate is vacuous: no partition meets its size limits [{min_size}, {max_size}], \
             as the mean cluster size is {mean_size}"
        )));
    }
    Ok(())
}

fn check_anchor_count(graph: &Graph, certificate: &Certificate) -> Result<()> {
    let anchor_count = certificate.dual.anchors.row_count();
    if anchor_count > MAX_ANCHORS_PER_VERTEX * graph.vertex_count() {
        return Err(create_error(format!(
            "the certificate has more anchors ({anchor_count}) than the limit of {MAX_ANCHORS_PER_VERTEX} per vertex"
        )));
    }
    Ok(())
}

fn create_error(message: String) -> Error {
    Error::Unproved(message.into())
}
