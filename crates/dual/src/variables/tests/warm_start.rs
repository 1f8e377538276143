//! Tests of the electrical start and the prolongation, and of the variables that they produce.

use tightcut_linalg::{MultiVector, Operator};
use tightcut_model::clustering::Clustering;
use tightcut_model::graph::{Graph, gallery};
use tightcut_model::partition::Problem;
use tightcut_model::settings::Settings;
use tightcut_proof::operator::ScaledOperator;
use tightcut_spectral::hierarchy::SymbolicAnalysis;

use super::support::{create_level, export_dual, get_preset};
use crate::config::AnchorLevels;
use crate::step_parameters::StepParameters;
use crate::variables::state::DualVariables;

/// The dual variables on a graph and on its contraction.
struct TwoLevels {
    /// The variables on the original graph.
    fine: DualVariables,
    /// The variables on the contracted graph.
    coarse: DualVariables,
    /// Maps the vertices of `fine` to those of `coarse`.
    aggregates: Clustering,
}

fn create_grid() -> Graph {
    gallery::grid(&[48, 30])
}

fn create_problem(graph: &Graph) -> Problem<'_> {
    Problem::new(graph, &Settings::new(2)).unwrap()
}

/// Both levels start as the Laplacian.
fn create_two_levels(problem: &Problem<'_>) -> TwoLevels {
    let n = problem.vertex_count();
    let preset = get_preset();
    let labels: Vec<u32> = (0..n).map(|v| u32::from(2 * v >= n)).collect();
    let levels =
        AnchorLevels { min_coarse_cells: 16, fine_level_count: 2, slots_per_fine_level: 8, refinement_ratio: 9.0 };
    let fine_level = create_level(problem, &labels, levels);
    let (coarse_level, aggregates) = fine_level.contract(0, &preset.hierarchy).unwrap();
    let create_variables = |level| DualVariables::new(level, 0.02, preset, preset.step.mesh_sizes);
    TwoLevels { fine: create_variables(fine_level), coarse: create_variables(coarse_level), aggregates }
}

fn apply_electrical_start(variables: &mut DualVariables) {
    let analysis = SymbolicAnalysis::new(&variables.adjacency, &variables.masses);
    variables.apply_electrical_start(0.002, &analysis, &|| false);
}

/// The variables on the original graph after an electrical start on its contraction, a prolongation and one step.
fn create_stepped_variables(problem: &Problem<'_>) -> DualVariables {
    let TwoLevels { mut fine, mut coarse, aggregates } = create_two_levels(problem);
    apply_electrical_start(&mut coarse);
    fine.prolong_from(coarse, &aggregates);
    let weighted_vectors = MultiVector::from_fn(problem.vertex_count(), 3, |u, column| sample_sine(u, column) / 30.0);
    let parameters = StepParameters {
        step_size: 0.5,
        min_alpha_ratio: 0.9,
        smoothing: 0.01,
        anchor_step_size: 0.1,
        ..StepParameters::default()
    };
    fine.take_step(weighted_vectors, parameters);
    fine
}

/// Entry `u` of a test vector, whose frequency rises with `column`.
fn sample_sine(u: usize, column: usize) -> f32 {
    ((u * (column + 1)) as f32 / 200.0).sin()
}

/// Σ (M^½x)ᵀA(M^½x) over `column_count` vectors x, whose entries in the anchors' vertex order are `entry(u, column)`.
fn compute_energy(variables: &DualVariables, column_count: usize, entry: impl Fn(usize, usize) -> f32 + Sync) -> f64 {
    let vectors = MultiVector::from_fn(variables.vertex_count(), column_count, |u, column| {
        entry(u, column) / variables.inverse_sqrt_masses[u]
    });
    let mut products = vectors.clone();
    variables.apply(&vectors, &mut products);
    vectors.compute_column_dots(&products).iter().sum()
}

/// [`compute_energy`] with the `f64` operator that the proof rebuilds from the exported dual.
fn compute_rebuilt_energy(
    variables: &DualVariables,
    problem: &Problem<'_>,
    column_count: usize,
    entry: impl Fn(usize, usize) -> f32 + Sync,
) -> f64 {
    let n = problem.vertex_count();
    let scaled_operator = ScaledOperator::new(&problem.to_bound_problem(), &export_dual(variables, problem));
    let mut local_indices = vec![0; n];
    for (u, &v) in variables.anchors.vertex_order.iter().enumerate() {
        local_indices[v as usize] = u;
    }
    let vectors = MultiVector::from_fn(n, column_count, |v, column| {
        f64::from(entry(local_indices[v], column)) * scaled_operator.masses[v].sqrt()
    });
    let mut products = vectors.clone();
    scaled_operator.operator.apply(&vectors, &mut products);
    vectors.compute_column_dots(&products).iter().sum()
}

#[test]
fn electrical_start_adds_flows_that_keep_set_energy_below_cut() {
    let graph = create_grid();
    let mut variables = create_two_levels(&create_problem(&graph)).coarse;
    let compute_set_energy = |variables: &DualVariables| {
        compute_energy(variables, 1, |u, _| f32::from(variables.anchors.finest_cells[u] < 70))
    };
    // Under the Laplacian, the energy of an indicator vector is its cut.
    let cut = compute_set_energy(&variables);
    apply_electrical_start(&mut variables);
    assert!(variables.flows.data().iter().any(|flow| flow.abs() > 0.01));
    assert!(compute_set_energy(&variables) <= cut * 1.0001);
}

#[test]
fn prolongation_on_aggregate_constant_vectors_blends_coarse_operator_with_laplacian() {
    let graph = create_grid();
    let TwoLevels { mut fine, mut coarse, aggregates } = create_two_levels(&create_problem(&graph));
    apply_electrical_start(&mut coarse);
    let prolonged_entry = |u: usize, column: usize| sample_sine(aggregates.labels[u] as usize, column);
    let coarse_energy = compute_energy(&coarse, 24, sample_sine);
    let laplacian_energy = compute_energy(&fine, 24, prolonged_entry);
    let retained_fraction = f64::from(get_preset().hierarchy.retained_fraction);
    let expected = retained_fraction * coarse_energy + (1.0 - retained_fraction) * laplacian_energy;

    fine.prolong_from(coarse, &aggregates);
    assert!((compute_energy(&fine, 24, prolonged_entry) / expected - 1.0).abs() < 1e-3);
}

#[test]
fn arc_coefficient_sums_after_warm_start_do_not_exceed_one() {
    let graph = create_grid();
    let problem = create_problem(&graph);
    let dual = export_dual(&create_stepped_variables(&problem), &problem);
    let beta_sums = dual.flow_coefficients.compute_row_sums();
    assert!(
        beta_sums
            .iter()
            .zip(&dual.laplacian_coefficients)
            .all(|(beta_sum, &alpha)| beta_sum + f64::from(alpha) < 1.0001)
    );
}

#[test]
fn operator_after_warm_start_matches_rebuilt_operator() {
    let graph = create_grid();
    let problem = create_problem(&graph);
    let variables = create_stepped_variables(&problem);
    for column_count in [5, 16, 24] {
        let expected = compute_rebuilt_energy(&variables, &problem, column_count, sample_sine);
        assert!(
            (compute_energy(&variables, column_count, sample_sine) / expected - 1.0).abs() < 1e-4,
            "{column_count}"
        );
    }
}

#[test]
fn constant_quotient_after_warm_start_matches_rebuilt_operator() {
    let graph = create_grid();
    let problem = create_problem(&graph);
    let variables = create_stepped_variables(&problem);
    let expected = compute_rebuilt_energy(&variables, &problem, 1, |_, _| 1.0) / problem.vertex_count() as f64;
    let quotient = variables.compute_constant_quotient();
    assert!(quotient < 0.0);
    assert!((quotient - expected).abs() < 1e-7);
}
