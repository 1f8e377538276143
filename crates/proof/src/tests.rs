//! Tests of the checker on a cycle graph, whose eigenvalues are known in closed form.

use std::f64::consts::TAU;

use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;
use tightcut_linalg::cholesky::CholeskyFactor;
use tightcut_linalg::multigrid::{Aggregation, HierarchyBuilder};
use tightcut_linalg::{Csr, MultiVector, SymmetricMatrix};

use crate::certified_bound::{Deflation, Proof};
use crate::definiteness::test_positive_definite;
use crate::dual::{BoundProblem, Dual, RelaxationKind};
use crate::integrality::create_integrality_rounding;
use crate::objective::Objective;

/// Number of vertices of the cycle.
const VERTEX_COUNT: usize = 12;
/// Number of arcs of the cycle.
const ARC_COUNT: usize = 2 * VERTEX_COUNT;
/// The value 1 for each vertex.
const ONES: [f64; VERTEX_COUNT] = [1.0; VERTEX_COUNT];
/// The degree of each vertex.
const DEGREES: [f64; VERTEX_COUNT] = [2.0; VERTEX_COUNT];

fn create_cycle() -> Csr<f64> {
    let pairs = (0..VERTEX_COUNT).flat_map(|u| (0..VERTEX_COUNT).map(move |v| (u, v, 1.0)));
    Csr::from_entries(VERTEX_COUNT, pairs.filter(|&(u, v, _)| [1, VERTEX_COUNT - 1].contains(&u.abs_diff(v))))
}

/// Returns the second eigenvalue of the Laplacian of the cycle, which has multiplicity 2.
fn compute_second_eigenvalue() -> f64 {
    2.0 - 2.0 * (TAU / VERTEX_COUNT as f64).cos()
}

fn create_problem(adjacency: &Csr<f64>, objective: Objective, k: usize) -> BoundProblem<'_> {
    let masses = if objective == Objective::Modularity { &DEGREES } else { &ONES };
    BoundProblem {
        adjacency,
        masses,
        sizes: &ONES,
        size_limits: None,
        k,
        objective,
        resolution: 0.0,
        graph_indices: None,
        graph_vertex_count: VERTEX_COUNT,
    }
}

/// Creates the dual solution with α = 1, whose operator is the Laplacian.
fn create_spectral_dual(relaxation: RelaxationKind) -> Dual {
    Dual {
        relaxation,
        laplacian_coefficients: vec![1.0; ARC_COUNT],
        flow_coefficients: Csr::from_entries(ARC_COUNT, std::iter::empty()),
        anchors: Csr::from_entries(1, std::iter::empty()),
        anchor_multipliers: Csr::from_entries(VERTEX_COUNT, std::iter::empty()),
        limit_multipliers: Default::default(),
        assignment_multipliers: Vec::new(),
        mass_variance_multiplier: 0.0,
        half_mass_multipliers: Vec::new(),
    }
}

/// Asserts that `Proof::prove_dense` proves a bound just below `expected`.
fn assert_dense_bound(problem: &BoundProblem<'_>, dual: &Dual, expected: f64) {
    let bound = Proof::new(problem, dual).unwrap().unwrap().prove_dense().unwrap();
    assert!(expected - 1e-10 < bound.claimed_bound(), "{bound:?}, expected {expected}");
    assert!(bound.claimed_bound() < bound.verified_bound(), "{bound:?}, expected {expected}");
    assert!(bound.verified_bound() < expected, "{bound:?}, expected {expected}");
}

#[test]
fn ratio_sum_with_laplacian_proves_sum_of_lowest_eigenvalues() {
    let cycle = create_cycle();
    let problem = create_problem(&cycle, Objective::Ratio, 3);
    assert_dense_bound(&problem, &create_spectral_dual(RelaxationKind::RatioSum), 2.0 * compute_second_eigenvalue());
}

#[test]
fn arc_coefficients_above_one_are_normalized() {
    let cycle = create_cycle();
    let dual = Dual { laplacian_coefficients: vec![8.0; ARC_COUNT], ..create_spectral_dual(RelaxationKind::RatioSum) };
    assert_dense_bound(&create_problem(&cycle, Objective::Ratio, 2), &dual, compute_second_eigenvalue());
}

#[test]
fn cut_sum_for_modularity_proves_min_of_resolution_and_second_eigenvalue() {
    let cycle = create_cycle();
    for resolution in [0.01, 1.0] {
        let problem = BoundProblem { resolution, ..create_problem(&cycle, Objective::Modularity, 2) };
        let expected = resolution.min(compute_second_eigenvalue() / 2.0);
        assert_dense_bound(&problem, &create_spectral_dual(RelaxationKind::CutSum), expected);
    }
}

#[test]
fn one_set_with_uniform_multipliers_proves_cheeger_inequality() {
    let cycle = create_cycle();
    let dual = Dual {
        half_mass_multipliers: vec![compute_second_eigenvalue() / VERTEX_COUNT as f64; VERTEX_COUNT],
        ..create_spectral_dual(RelaxationKind::OneSet)
    };
    assert_dense_bound(&create_problem(&cycle, Objective::Cheeger, 2), &dual, compute_second_eigenvalue());
}

#[test]
fn proof_with_inapplicable_relaxation_is_rejected() {
    let cycle = create_cycle();
    for (objective, k, relaxation) in [
        (Objective::Cheeger, 3, RelaxationKind::OneSet),
        (Objective::Ratio, 2, RelaxationKind::CutSum),
        (Objective::Modularity, 2, RelaxationKind::RatioSum),
    ] {
        let problem = create_problem(&cycle, objective, k);
        assert!(Proof::new(&problem, &create_spectral_dual(relaxation)).is_err(), "{objective}");
    }
}

#[test]
fn feasibility_check_accepts_spectral_dual() {
    let cycle = create_cycle();
    let problem = create_problem(&cycle, Objective::Modularity, 2);
    assert_eq!(create_spectral_dual(RelaxationKind::CutSum).check_feasibility(&problem), Ok(()));
}

#[test]
fn feasibility_check_rejects_invalid_array_and_names_its_file_key() {
    let cycle = create_cycle();
    let problem = create_problem(&cycle, Objective::Modularity, 2);
    let valid = create_spectral_dual(RelaxationKind::CutSum);
    let create_anchor = |columns: Vec<u32>, values: Vec<f64>| Csr { offsets: vec![0, 2], columns, values };
    for (invalid, expected) in [
        (Dual { laplacian_coefficients: vec![1.0; VERTEX_COUNT], ..valid.clone() }, "self_shares has length 12"),
        (Dual { laplacian_coefficients: vec![f32::NAN; ARC_COUNT], ..valid.clone() }, "NaN in self_shares"),
        (
            Dual { limit_multipliers: [vec![-1.0; VERTEX_COUNT], Vec::new()], ..valid.clone() },
            "-1 in lower_multipliers",
        ),
        (Dual { mass_variance_multiplier: 1.0, ..valid.clone() }, "spread_multiplier 1"),
        (Dual { assignment_multipliers: vec![f64::INFINITY; VERTEX_COUNT], ..valid.clone() }, "inf in diagonal"),
        (Dual { anchors: create_anchor(vec![0, 1], vec![0.5]), ..valid.clone() }, "anchors has 1 values"),
        (
            Dual { anchors: create_anchor(vec![0, 12], vec![0.5; 2]), ..valid.clone() },
            "anchors has the column index 12",
        ),
        (Dual { anchors: create_anchor(vec![3, 3], vec![0.5; 2]), ..valid.clone() }, "anchors has a duplicate entry"),
    ] {
        let message = invalid.check_feasibility(&problem).unwrap_err();
        assert!(message.contains(expected), "{message:?} does not contain {expected:?}");
    }
}

#[test]
fn rounding_with_integer_weights_raises_edge_cut_and_cheeger_bounds() {
    let cycle = create_cycle();
    assert_eq!(create_integrality_rounding(&create_problem(&cycle, Objective::EdgeCut, 2))(1.2), 2.0);
    assert_eq!(create_integrality_rounding(&create_problem(&cycle, Objective::Cheeger, 2))(0.6), 2.0 / 3.0);
}

#[test]
fn rounding_for_ratio_cut_keeps_bound() {
    assert_eq!(create_integrality_rounding(&create_problem(&create_cycle(), Objective::Ratio, 2))(1.2), 1.2);
}

#[test]
fn rounding_with_fractional_weights_keeps_bound() {
    let cycle = create_cycle().map(|_, _, _| 0.5);
    assert_eq!(create_integrality_rounding(&create_problem(&cycle, Objective::EdgeCut, 2))(1.2), 1.2);
}

/// Whether diag(`min_eigenvalue`, 1, 2, …, 99) passes the test for positive definiteness without a preconditioner.
fn passes_definiteness_test(min_eigenvalue: f64, seed: u64) -> bool {
    let n = 100;
    let apply_diagonal = |input: &MultiVector<f64>, output: &mut MultiVector<f64>| {
        *output = MultiVector::from_fn(n, input.column_count(), |row, column| {
            let eigenvalue = if row == 0 { min_eigenvalue } else { row as f64 };
            input.row(row)[column] * eigenvalue
        });
    };
    let apply_identity = |input: &MultiVector<f64>, output: &mut MultiVector<f64>| *output = input.clone();
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    test_positive_definite(&apply_diagonal, &apply_identity, &MultiVector::zeros(n, 0), &mut rng, &|| false).is_ok()
}

#[test]
fn definiteness_test_with_small_positive_eigenvalue_passes() {
    assert!((0..20).all(|seed| passes_definiteness_test(1e-6, seed)));
}

#[test]
fn definiteness_test_with_small_negative_eigenvalue_fails() {
    assert!((0..20).all(|seed| !passes_definiteness_test(-1e-6, seed)));
}

/// Builds a hierarchy with no coarse levels and the identity as its factor.
struct IdentityHierarchy;

impl HierarchyBuilder<f64> for IdentityHierarchy {
    fn coarsen(&self, _: &Csr<f64>, _: &[f64]) -> Option<Aggregation> {
        None
    }

    fn factorize(&self, _: &SymmetricMatrix<f64>) -> CholeskyFactor<f64> {
        let permutation = (0..VERTEX_COUNT as u32).collect();
        CholeskyFactor::new(permutation, ONES.to_vec(), Csr::from_entries(VERTEX_COUNT, std::iter::empty()))
    }
}

/// Tries to prove by deflation a bound of `factor` times the second eigenvalue. Returns the claimed bound.
fn prove_eigenvalue_multiple(factor: f64) -> Option<f64> {
    let cycle = create_cycle();
    let problem = create_problem(&cycle, Objective::Ratio, 2);
    let proof = Proof::new(&problem, &create_spectral_dual(RelaxationKind::RatioSum)).unwrap().unwrap();
    let preconditioner = proof.create_preconditioner(1.0, &IdentityHierarchy);
    let eigenvalue = compute_second_eigenvalue() / proof.scaled_operator.eigenvalue_unit;
    let margin = (1.0 - factor) * eigenvalue;
    let vectors = MultiVector::zeros(VERTEX_COUNT, 1);
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    let deflation =
        Deflation { ritz_vectors: &vectors, ritz_values: &[eigenvalue], max_ritz_value: eigenvalue, margin };
    let result = proof.prove_by_deflation(deflation, &preconditioner, &mut rng, &|| false);
    result.ok().map(|bound| bound.claimed_bound())
}

#[test]
fn deflation_with_threshold_below_lowest_eigenvalue_proves_threshold() {
    let bound = prove_eigenvalue_multiple(0.99).unwrap();
    assert!((bound / compute_second_eigenvalue() - 0.99).abs() < 1e-9);
}

#[test]
fn deflation_with_threshold_above_lowest_eigenvalue_fails() {
    assert_eq!(prove_eigenvalue_multiple(1.01), None);
}
