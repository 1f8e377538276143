//! Tests that verification rejects malformed and infeasible certificates.

use tightcut_linalg::Csr;
use tightcut_model::certificate::Certificate;
use tightcut_model::graph::gallery;
use tightcut_model::partition::Problem;
use tightcut_model::settings::Settings;
use tightcut_proof::dual::RelaxationKind;
use tightcut_proof::objective::Objective;

use crate::verify::verify;

/// Number of vertices of the cycle on which all tests run.
const VERTEX_COUNT: usize = 9;

/// Applies `modify` to a valid spectral certificate, and asserts that verification fails with `expected_text` in its
/// error.
#[track_caller]
fn assert_rejected(expected_text: &str, modify: impl FnOnce(&mut Certificate)) {
    let graph = gallery::cycle(VERTEX_COUNT);
    let problem = Problem::new(&graph, &Settings::new(2)).unwrap();
    let mut certificate = Certificate::create_spectral(&problem, RelaxationKind::RatioSum);
    modify(&mut certificate);
    let message = verify(&graph, &certificate).unwrap_err().to_string();
    assert!(message.contains(expected_text), "expected {expected_text:?} in {message:?}");
}

#[test]
fn verify_rejects_negative_laplacian_coefficient() {
    assert_rejected("infeasible", |certificate| certificate.dual.laplacian_coefficients[3] = -0.1);
}

#[test]
fn verify_rejects_duplicate_anchor_entry() {
    let anchors = Csr::from_entries(1, [(0, 4, 0.5), (0, 4, 0.5)].into_iter());
    assert_rejected("duplicate entry", |certificate| certificate.dual.anchors = anchors);
}

#[test]
fn verify_rejects_anchor_matrix_with_more_values_than_columns() {
    let anchors = Csr { offsets: vec![0, 1], columns: vec![4], values: vec![5.0, 5.0] };
    assert_rejected("damaged", |certificate| certificate.dual.anchors = anchors);
}

#[test]
fn verify_rejects_too_many_anchors() {
    assert_rejected("more anchors", |certificate| certificate.dual.anchors.offsets = vec![0; 1000]);
}

#[test]
fn verify_rejects_unsatisfiable_size_limits() {
    assert_rejected("no partition meets", |certificate| certificate.limits = Some([1e9, 1e9]));
}

#[test]
fn verify_rejects_diagonal_of_wrong_length() {
    assert_rejected("damaged", |certificate| certificate.dual.assignment_multipliers = vec![1.0]);
}

#[test]
fn verify_rejects_nan_diagonal() {
    assert_rejected("infeasible", |certificate| certificate.dual.assignment_multipliers = vec![f64::NAN; VERTEX_COUNT]);
}

#[test]
fn verify_rejects_negative_half_mass_multipliers() {
    assert_rejected("infeasible", |certificate| certificate.dual.half_mass_multipliers = vec![-1.0; VERTEX_COUNT]);
}

#[test]
fn verify_rejects_cut_sum_relaxation_for_ncut() {
    assert_rejected("cut-sum does not bound ncut", |certificate| certificate.dual.relaxation = RelaxationKind::CutSum);
}

#[test]
fn verify_rejects_one_set_relaxation_for_three_clusters() {
    assert_rejected("does not bound", |certificate| {
        certificate.objective = Objective::Cheeger;
        certificate.k = 3;
        certificate.dual.relaxation = RelaxationKind::OneSet;
    });
}

#[test]
fn verify_rejects_resolution_for_edge_cut() {
    assert_rejected("infeasible", |certificate| {
        certificate.objective = Objective::EdgeCut;
        certificate.resolution = Some(1.0);
        certificate.dual.relaxation = RelaxationKind::CutSum;
        certificate.dual.mass_variance_multiplier = 0.0;
    });
}

#[test]
fn verify_rejects_mass_variance_multiplier_for_modularity() {
    assert_rejected("infeasible", |certificate| {
        certificate.objective = Objective::Modularity;
        certificate.resolution = Some(1.0);
        certificate.dual.relaxation = RelaxationKind::CutSum;
        certificate.dual.mass_variance_multiplier = 0.5;
    });
}
