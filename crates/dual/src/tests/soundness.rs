//! Tests that no certificate proves a bound above the optimum.

use proptest::prelude::*;
use rand::RngExt;
use tightcut_linalg::{Csr, MultiVector, Operator};
use tightcut_model::certificate::Certificate;
use tightcut_model::control::Control;
use tightcut_model::graph::{Graph, gallery};
use tightcut_model::partition::{Cluster, Problem, Size, SizeBounds, SizeLimits};
use tightcut_model::random::{SeededRng, create_rng};
use tightcut_model::settings::Settings;
use tightcut_proof::dual::RelaxationKind;
use tightcut_proof::objective::Objective;
use tightcut_proof::operator::ScaledOperator;

use super::support::prove_bound;
use crate::formulation::list_relaxations;
use crate::verify::verify;

/// The objectives that can have a relaxation other than `ratio-sum`.
const OBJECTIVES: &[Objective] =
    &[Objective::EdgeCut, Objective::Modularity, Objective::Cheeger, Objective::Ncheeger, Objective::AsymmetricCheeger];
/// Number of vertices of a cycle that is too large for the dense eigensolver.
const CYCLE_LENGTH: usize = 600;

/// A certificate with random dual variables. Their sums often exceed 1, so the proof must normalize them.
fn generate_certificate(problem: &Problem<'_>, relaxation_kind: RelaxationKind, rng: &mut SeededRng) -> Certificate {
    let n = problem.graph.vertex_count();
    let arc_count = problem.adjacency.nonzero_count();
    let anchor_count = 3;
    let scale = 0.1f64.powi(rng.random_range(0..3));
    let mut generate_matrix = |row_count: usize, column_count: usize, scale: f64| {
        let entries: Vec<_> = (0..row_count * column_count)
            .map(|index| (index / column_count, index % column_count, scale * rng.random::<f64>().powi(3)))
            .collect();
        Csr::from_entries(row_count, entries.into_iter())
    };
    let mut certificate = Certificate::create_spectral(problem, relaxation_kind);
    let dual = &mut certificate.dual;
    dual.laplacian_coefficients =
        generate_matrix(arc_count, 1, scale).values.iter().map(|&value| (1.2 - value) as f32).collect();
    dual.flow_coefficients = generate_matrix(arc_count, anchor_count, scale).map(|_, _, value| value as f32);
    dual.anchors = generate_matrix(anchor_count, n, 1.0);
    dual.anchor_multipliers = generate_matrix(n, anchor_count, scale);
    dual.limit_multipliers = [generate_matrix(n, 1, scale).values, generate_matrix(n, 1, scale).values];
    dual.half_mass_multipliers = generate_matrix(n, 1, scale).values;
    perturb_multipliers(&mut certificate, scale, rng);
    certificate
}

/// Changes each δ by up to `scale`, and sets ν to a random value up to `scale` unless the objective is modularity.
fn perturb_multipliers(certificate: &mut Certificate, scale: f64, rng: &mut SeededRng) {
    let dual = &mut certificate.dual;
    dual.assignment_multipliers.resize(dual.anchor_multipliers.row_count(), 0.0);
    for delta in &mut dual.assignment_multipliers {
        *delta += scale * rng.random_range(-0.5..1.0);
    }
    dual.mass_variance_multiplier = if certificate.resolution.is_some() { 0.0 } else { scale * rng.random::<f64>() };
}

/// A connected graph with integer or real weights and optional vertex sizes, and settings with optional size limits and
/// fixed vertices.
fn generate_instance(n: usize, k: usize, objective: Objective, rng: &mut SeededRng) -> (Graph, Settings) {
    let is_integral: bool = rng.random();
    let generate_number = |rng: &mut SeededRng, min: f64| {
        let number: f64 = rng.random_range(min..3.5);
        if is_integral { number.round() } else { (number - 0.4).max(0.0) }
    };
    let pairs: Vec<_> = iter_vertex_pairs(n).filter(|&(u, v)| u == v + 1 || rng.random_bool(0.3)).collect();
    let edges: Vec<_> = pairs.into_iter().map(|(u, v)| (u, v, generate_number(rng, 0.5))).collect();
    let mut graph = Graph::from_edges(n, edges).unwrap();
    if rng.random() {
        let min_size = |v: usize| if v > 0 && objective == Objective::EdgeCut { 0.0 } else { 0.5 };
        graph.set_sizes((0..n).map(|v| generate_number(rng, min_size(v))).collect()).unwrap();
    }
    let limits = SizeLimits {
        balance: (objective == Objective::EdgeCut || rng.random()).then(|| rng.random_range(0.0..0.6)),
        min: rng.random_bool(0.3).then_some(Size::Percent(50.0 / k as f64)),
        max: None,
    };
    let fixed = rng.random_bool(0.3).then(|| (0..n as i32).map(|v| if v < 2 { v } else { -1 }).collect());
    let resolution = (objective == Objective::Modularity).then(|| rng.random_range(0.2..3.0));
    (graph, Settings { objective, limits, fixed, resolution, keep_certificate: true, ..Settings::new(k) })
}

/// A graph that is connected on its first `n` vertices, and settings for the ratio cut or the normalized cut.
fn generate_ratio_sum_instance(
    n: usize,
    k: usize,
    is_ratio_cut: bool,
    is_balanced: bool,
    rng: &mut SeededRng,
) -> (Graph, Settings) {
    let edges = iter_vertex_pairs(n).map(|(u, v)| {
        let is_edge = u == v + 1 || rng.random::<f64>() < 0.3;
        (u, v, if is_edge { rng.random_range(0.01..3.0) } else { 0.0 })
    });
    // The normalized cut gets an additional isolated vertex, which is inactive because its mass is 0.
    let vertex_count = if is_ratio_cut { n } else { n + 1 };
    let graph = Graph::from_edges(vertex_count, edges.collect::<Vec<_>>()).unwrap();
    let objective = if is_ratio_cut { Objective::Ratio } else { Objective::Ncut };
    let limits = SizeLimits { balance: is_balanced.then_some(0.3), ..SizeLimits::default() };
    (graph, Settings { objective, limits, ..Settings::new(k) })
}

/// All pairs (u, v) with v < u < `n`.
fn iter_vertex_pairs(n: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..n).flat_map(|u| (0..u).map(move |v| (u, v)))
}

/// The problem that a bound applies to. For modularity it allows any number of clusters.
fn create_bounded_problem<'a>(graph: &'a Graph, settings: &Settings) -> Problem<'a> {
    let mut problem = Problem::new(graph, settings).unwrap();
    problem.objective_function.is_k_free = settings.objective == Objective::Modularity;
    problem
}

/// The minimum objective of all partitions within the size limits whose labels start with `labels`. It ignores fixed
/// vertices.
fn compute_optimum(problem: &Problem<'_>, labels: &mut Vec<u32>) -> f64 {
    if labels.len() == problem.vertex_count() {
        let clusters = problem.evaluate_clusters(labels);
        let bounds = problem.bound_limits.unwrap_or(SizeBounds::UNBOUNDED);
        let is_feasible = |cluster: &Cluster| cluster.vertices > 0 && (bounds.min..=bounds.max).contains(&cluster.size);
        return if clusters.iter().all(is_feasible) {
            clusters.iter().map(|cluster| cluster.term).sum()
        } else {
            f64::MAX
        };
    }
    let used_label_count = labels.iter().max().map_or(0, |max_label| max_label + 1);
    let objective_function = problem.objective_function;
    let mut optimum = f64::MAX;
    for label in
        (0..=used_label_count).filter(|&label| objective_function.is_k_free || label < objective_function.k as u32)
    {
        labels.push(label);
        optimum = optimum.min(compute_optimum(problem, labels));
        labels.pop();
    }
    optimum
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn solver_certificate_verifies_and_does_not_exceed_optimum(
        n in 4..=7usize,
        k in 2..=3usize,
        objective in prop::sample::select(OBJECTIVES),
        seed: u64,
    ) {
        let (graph, settings) = generate_instance(n, k, objective, &mut create_rng(seed, 0));
        let solution = tightcut_solver::solve(&graph, &settings).map_err(|_| TestCaseError::reject("infeasible"))?;
        let optimum = compute_optimum(&create_bounded_problem(&graph, &settings), &mut Vec::new());
        let certificate = solution.certificate.unwrap();
        prop_assert!(optimum <= solution.cut * (1.0 + 1e-12), "{optimum} > {}", solution.cut);
        prop_assert!(certificate.bound <= optimum, "{} > {optimum}", certificate.bound);
        prop_assert_eq!(verify(&graph, &certificate).unwrap(), certificate.bound);
    }

    #[test]
    fn bound_of_perturbed_or_random_dual_in_any_relaxation_does_not_exceed_optimum(
        n in 4..=7usize,
        k in 2..=3usize,
        objective in prop::sample::select(OBJECTIVES),
        seed: u64,
    ) {
        let mut rng = create_rng(seed, 0);
        let (graph, settings) = generate_instance(n, k, objective, &mut rng);
        let solution = tightcut_solver::solve(&graph, &settings).map_err(|_| TestCaseError::reject("infeasible"))?;
        let problem = create_bounded_problem(&graph, &settings);
        let optimum = compute_optimum(&problem, &mut Vec::new());
        let mut perturbed = solution.certificate.unwrap();
        perturb_multipliers(&mut perturbed, 0.01, &mut rng);
        prop_assert!(prove_bound(&problem, &mut perturbed, &mut rng) <= optimum);
        for (relaxation_kind, _) in list_relaxations(&problem) {
            let mut certificate = generate_certificate(&problem, relaxation_kind, &mut rng);
            prop_assert!(prove_bound(&problem, &mut certificate, &mut rng) <= optimum);
        }
    }

    #[test]
    fn quadratic_form_of_random_dual_does_not_exceed_cut_of_any_set(
        n in 4..=10usize,
        k in 2..=3usize,
        is_ratio_cut: bool,
        is_balanced: bool,
        seed: u64,
    ) {
        let mut rng = create_rng(seed, 0);
        let (graph, settings) = generate_ratio_sum_instance(n, k, is_ratio_cut, is_balanced, &mut rng);
        let problem = Problem::new(&graph, &settings).unwrap();
        let certificate = generate_certificate(&problem, RelaxationKind::RatioSum, &mut rng);
        let scaled_operator = ScaledOperator::new(&problem.to_bound_problem(), &certificate.dual);
        let weight_unit = problem.to_bound_problem().compute_units().weight_unit;

        // Column `set` is M^½ times the indicator vector of the set with that bit mask.
        let is_member = |set: usize, v: usize| set >> v & 1 == 1;
        let indicators =
            MultiVector::from_fn(n, 1 << n, |v, set| if is_member(set, v) { scaled_operator.masses[v].sqrt() } else { 0.0 });
        let mut products = MultiVector::zeros(n, 1 << n);
        scaled_operator.operator.apply(&indicators, &mut products);
        for (set, quadratic_form) in indicators.compute_column_dots(&products).into_iter().enumerate() {
            if problem.constraints.balance.violation(0, f64::from(set.count_ones())) == 0.0 {
                let cut_edges = graph.edges().filter(|&(u, v, _)| is_member(set, u) != is_member(set, v));
                let cut: f64 = cut_edges.map(|(_, _, weight)| weight).sum();
                prop_assert!(quadratic_form * weight_unit <= cut + 1e-12, "set {set:b}");
            }
        }
    }

    #[test]
    fn bound_of_random_ratio_sum_dual_does_not_exceed_optimum(
        n in 4..=10usize,
        k in 2..=3usize,
        is_ratio_cut: bool,
        is_balanced: bool,
        seed: u64,
    ) {
        let mut rng = create_rng(seed, 0);
        let (graph, settings) = generate_ratio_sum_instance(n, k, is_ratio_cut, is_balanced, &mut rng);
        let problem = Problem::new(&graph, &settings).unwrap();
        let mut certificate = generate_certificate(&problem, RelaxationKind::RatioSum, &mut rng);
        let optimum = tightcut_multilevel::search(&problem, Vec::new(), &settings, &Control::default()).value;
        prop_assert!(prove_bound(&problem, &mut certificate, &mut rng) <= optimum);
    }
}

/// A cycle with a spectral certificate for k = 3 that lacks its lowest eigenvectors.
struct CycleFixture {
    /// The graph under test.
    graph: Graph,
    /// The spectral certificate, with a claim of 0.
    certificate: Certificate,
    /// The exact spectral bound.
    spectral_bound: f64,
}

impl CycleFixture {
    /// The certificate has 8 exact eigenvectors, which follow the lowest `skipped_count` nonconstant ones.
    fn new(skipped_count: usize) -> Self {
        let frequency = |index: usize| std::f64::consts::TAU * (index / 2 + 1) as f64 / CYCLE_LENGTH as f64;
        let vectors = MultiVector::from_fn(CYCLE_LENGTH, 8, |v, column| {
            let index = column + skipped_count;
            let angle = frequency(index) * v as f64;
            (if index.is_multiple_of(2) { angle.cos() } else { angle.sin() }) as f32
        });
        let graph = gallery::cycle(CYCLE_LENGTH);
        let mut certificate =
            Certificate::create_spectral(&Problem::new(&graph, &Settings::new(3)).unwrap(), RelaxationKind::RatioSum);
        certificate.eigenvectors = Some(vectors);
        Self { graph, certificate, spectral_bound: 2.0 * (1.0 - frequency(0).cos()) }
    }

    /// The certificate with a claim of `factor` times the spectral bound.
    fn create_claim(&self, factor: f64) -> Certificate {
        Certificate { bound: factor * self.spectral_bound, ..self.certificate.clone() }
    }
}

#[test]
fn proof_with_missing_eigenvectors_recovers_spectral_bound() {
    for skipped_count in 1..=3 {
        for seed in 0..5 {
            let CycleFixture { graph, mut certificate, spectral_bound: expected } = CycleFixture::new(skipped_count);
            let problem = Problem::new(&graph, &Settings::new(3)).unwrap();
            let bound = prove_bound(&problem, &mut certificate, &mut create_rng(seed, 0));
            assert!((0.95 * expected..=expected).contains(&bound), "expected about {expected}, got {bound}");
        }
    }
}

#[test]
fn verify_with_missing_eigenvector_rejects_inflated_claim() {
    let fixture = CycleFixture::new(1);
    for factor in [1.000_01, 1.01, 2.0] {
        assert!(verify(&fixture.graph, &fixture.create_claim(factor)).is_err(), "{factor}");
    }
}

#[test]
fn verify_with_missing_eigenvector_accepts_true_claim() {
    let fixture = CycleFixture::new(1);
    assert!(verify(&fixture.graph, &fixture.create_claim(0.999)).is_ok());
}

#[test]
fn verify_without_eigenvectors_accepts_true_claim() {
    let fixture = CycleFixture::new(1);
    assert!(verify(&fixture.graph, &Certificate { eigenvectors: None, ..fixture.create_claim(0.999) }).is_ok());
}

/// With both size limits at n/k, a constant γ adds large terms that cancel exactly. Their rounding error must not raise
/// the bound.
#[test]
fn rounding_error_bound_covers_cancellation_of_large_terms() {
    let n = 400_000;
    let graph = gallery::cycle(n);
    let limits = SizeLimits { balance: Some(0.0), ..SizeLimits::default() };
    let problem = Problem::new(&graph, &Settings { objective: Objective::Ratio, limits, ..Settings::new(2) }).unwrap();
    for gamma in [1.1e9, 1.37e9, 1.9e9] {
        let mut certificate = Certificate::create_spectral(&problem, RelaxationKind::RatioSum);
        certificate.dual.limit_multipliers[0].fill(gamma);
        let scaled_operator = ScaledOperator::new(&problem.to_bound_problem(), &certificate.dual);
        let constant_vector = MultiVector::from_normalized_sqrt_masses(&scaled_operator.masses);
        let mut product = MultiVector::zeros(n, 1);
        scaled_operator.operator.apply(&constant_vector, &mut product);
        let error =
            constant_vector.compute_column_dots(&product)[0] + gamma * (n / 2) as f64 / scaled_operator.eigenvalue_unit;
        assert!(error.abs() < 0.1 * scaled_operator.rounding_error_factor * f64::EPSILON, "{error}");
    }
}
