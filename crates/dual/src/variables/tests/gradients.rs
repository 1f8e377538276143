//! Tests that a step follows the gradient of the smoothed value.

use tightcut_linalg::spectrum::densify_on_complement;
use tightcut_linalg::{MultiVector, Operator, dense, dot};
use tightcut_model::graph::{Graph, gallery};
use tightcut_model::partition::{Problem, SizeLimits};
use tightcut_model::settings::Settings;
use tightcut_proof::operator::ScaledOperator;

use super::support::{create_level, export_dual, get_preset};
use crate::anchors::SLOT_ALIGNMENT;
use crate::config::AnchorLevels;
use crate::hierarchy::DualLevel;
use crate::step_parameters::StepParameters;
use crate::terms::size_limits::{OneSidedLimit, SizeLimitStepConfig, SizeLimitTerm};
use crate::terms::term::{DualTerm, TermStepInput};
use crate::tracker::{compute_occupations, compute_smoothed_sum};
use crate::variables::edge::Edge;
use crate::variables::state::DualVariables;

/// The smoothing parameter μ.
const SMOOTHING: f64 = 0.2;
/// Number of clusters.
const CLUSTER_COUNT: usize = 3;
/// Anchor step sizes in the ascent direction and in the opposite one.
const ANCHOR_STEP_SIZES: [f32; 2] = [0.01, -0.01];

/// A small planted partition with size limits.
struct Fixture {
    /// The graph under test.
    graph: Graph,
    /// The planted clusters.
    labels: Vec<u32>,
}

/// The result of a dense `f64` eigendecomposition of the exported operator.
struct Evaluation {
    /// The value that a step should increase.
    smoothed_value: f64,
    /// The input of [`DualVariables::take_step`].
    weighted_vectors: MultiVector<f32>,
}

impl Fixture {
    fn new() -> Self {
        let (graph, labels) = gallery::planted(24, CLUSTER_COUNT, 6, 0.3, 2);
        Self { graph, labels: labels.iter().map(|&label| label as u32).collect() }
    }

    fn create_problem(&self) -> Problem<'_> {
        let limits = SizeLimits { balance: Some(0.2), ..SizeLimits::default() };
        Problem::new(&self.graph, &Settings { limits, ..Settings::new(CLUSTER_COUNT) }).unwrap()
    }

    fn create_level(&self) -> DualLevel {
        let levels =
            AnchorLevels { min_coarse_cells: 16, fine_level_count: 0, slots_per_fine_level: 0, refinement_ratio: 1.0 };
        create_level(&self.create_problem(), &self.labels, levels)
    }

    /// The term with positive γ and η.
    fn create_size_term(&self) -> SizeLimitTerm {
        let problem = self.create_problem();
        let [min_size, max_size] = problem.to_bound_problem().size_limits.unwrap();
        let config = SizeLimitStepConfig { step_size: get_preset().terms.size_limit_step_size, coupling_weight: 0.0 };
        let vertex_order = self.create_level().anchors.vertex_order;
        let mut term = SizeLimitTerm::new(&problem.sizes, CLUSTER_COUNT, min_size..=max_size, &vertex_order, config);
        term.lower.multipliers.fill(0.01);
        term.upper.multipliers.fill(0.01);
        term
    }

    /// Dual variables in the interior of the feasible set.
    fn create_variables(&self) -> DualVariables {
        let level = DualLevel { terms: vec![Box::new(self.create_size_term())], ..self.create_level() };
        let mut variables = DualVariables::new(level, 0.3, get_preset(), get_preset().step.default_sizes);
        for edge in &mut variables.edges {
            edge.alpha = [0.6, 0.7];
        }
        variables.flows.data_mut().fill(0.01);
        variables.multipliers.data_mut().fill(0.01);
        variables
    }

    /// The variables after one small step without momentum, which leaves the gradients in the velocities.
    fn create_stepped_variables(&self) -> DualVariables {
        let mut variables = self.create_variables();
        variables.take_step(self.evaluate_variables(&variables).weighted_vectors, create_step_parameters());
        variables
    }

    fn evaluate_variables(&self, variables: &DualVariables) -> Evaluation {
        let problem = self.create_problem();
        let n = problem.vertex_count();
        let eigenvalue_count = CLUSTER_COUNT as f64 - 1.0;
        let scaled_operator = ScaledOperator::new(&problem.to_bound_problem(), &export_dual(variables, &problem));
        let constant_vector = MultiVector::<f64>::from_normalized_sqrt_masses(&scaled_operator.masses);
        let mut product = MultiVector::zeros(n, 1);
        scaled_operator.operator.apply(&constant_vector, &mut product);
        let matrix = densify_on_complement(&scaled_operator.operator, &constant_vector);
        let (eigenvalues, eigenvectors) = dense::compute_eigendecomposition(matrix.as_ref()).unwrap();
        let occupations = compute_occupations(&eigenvalues, eigenvalue_count, SMOOTHING);
        let weighted_vectors = MultiVector::from_fn(n, n, |u, column| {
            let v = variables.anchors.vertex_order[u] as usize;
            let entry = if column == 0 {
                constant_vector.row(v)[0]
            } else {
                occupations[column - 1].sqrt() * eigenvectors[(v, column - 1)]
            };
            entry as f32
        });
        let smoothed_sum = compute_smoothed_sum(&eigenvalues, eigenvalue_count, SMOOTHING);
        Evaluation { smoothed_value: constant_vector.compute_column_dots(&product)[0] + smoothed_sum, weighted_vectors }
    }

    /// Asserts that `gradient` equals the central difference of the smoothed value in the variable that `perturb`
    /// changes.
    #[track_caller]
    fn assert_gradient(&self, gradient: f32, perturb: impl Fn(&mut DualVariables, f32)) {
        let [value_above, value_below] = [1e-3, -1e-3].map(|change| {
            let mut variables = self.create_variables();
            perturb(&mut variables, change);
            self.evaluate_variables(&variables).smoothed_value
        });
        let expected = (value_above - value_below) / 2e-3;
        let error = (f64::from(gradient) - expected).abs();
        assert!(error < 1e-5 + 1e-3 * expected.abs(), "expected {expected}, got {gradient}");
    }

    /// Calls `check` for each of [`ANCHOR_STEP_SIZES`], with the variables after a step of only the anchors, the change
    /// of the smoothed value, and the step size.
    fn check_anchor_steps(&self, check: impl Fn(&DualVariables, f64, f32)) {
        let mut variables = self.create_stepped_variables();
        let Evaluation { smoothed_value, weighted_vectors } = self.evaluate_variables(&variables);
        for anchor_step_size in ANCHOR_STEP_SIZES {
            let snapshot = variables.create_snapshot();
            let parameters = StepParameters { step_size: 0.0, anchor_step_size, ..create_step_parameters() };
            variables.take_step(weighted_vectors.clone(), parameters);
            check(&variables, self.evaluate_variables(&variables).smoothed_value - smoothed_value, anchor_step_size);
            variables.restore_snapshot(snapshot);
        }
    }
}

fn create_step_parameters() -> StepParameters {
    StepParameters { step_size: 1e-4, smoothing: SMOOTHING as f32, ..StepParameters::default() }
}

/// Every fifth edge, with its index.
fn sample_edges(variables: &DualVariables) -> impl Iterator<Item = (usize, &Edge)> {
    variables.edges.iter().enumerate().step_by(5)
}

#[test]
fn alpha_gradient_matches_finite_difference() {
    let fixture = Fixture::new();
    for (index, edge) in sample_edges(&fixture.create_stepped_variables()) {
        for side in 0..2 {
            let gradient = edge.weight * edge.alpha_velocity[side];
            fixture.assert_gradient(gradient, |variables, change| variables.edges[index].alpha[side] += change);
        }
    }
}

#[test]
fn flow_gradient_matches_finite_difference() {
    let fixture = Fixture::new();
    let stepped = fixture.create_stepped_variables();
    for (index, edge) in sample_edges(&stepped) {
        let slot = index % SLOT_ALIGNMENT;
        let [potential_u, potential_v] =
            edge.endpoints.map(|endpoint| stepped.potential_velocities.row(endpoint as usize)[slot]);
        let gradient = edge.weight * (potential_u - potential_v);
        fixture.assert_gradient(gradient, |variables, change| variables.flows.row_mut(index)[slot] += change);
    }
}

#[test]
fn multiplier_gradient_matches_finite_difference() {
    let fixture = Fixture::new();
    let stepped = fixture.create_stepped_variables();
    for (index, edge) in sample_edges(&stepped) {
        let u = edge.endpoints[0] as usize;
        let slot = index % SLOT_ALIGNMENT;
        let gradient = -stepped.potential_velocities.row(u)[slot];
        fixture.assert_gradient(gradient, |variables, change| variables.multipliers.row_mut(u)[slot] += change);
    }
}

#[test]
fn size_limit_gradients_match_finite_differences() {
    let fixture = Fixture::new();
    let variables = fixture.create_variables();
    let weighted_vectors = fixture.evaluate_variables(&variables).weighted_vectors;
    let embedding = MultiVector::from_fn(weighted_vectors.row_count(), weighted_vectors.column_count(), |u, column| {
        weighted_vectors.row(u)[column] * variables.inverse_sqrt_masses[u]
    });
    let squared_norms: Vec<f32> = (0..embedding.row_count()).map(|u| dot(embedding.row(u), embedding.row(u))).collect();
    let anchor_projections = variables.project_on_anchors(&weighted_vectors);
    let mut stepped_term = fixture.create_size_term();
    stepped_term.take_step(&TermStepInput {
        embedding: &embedding,
        squared_norms: &squared_norms,
        anchor_projection: anchor_projections.row(variables.anchors.first_term_column()),
        masses: &variables.masses,
        inverse_sqrt_masses: &variables.inverse_sqrt_masses,
        off_diagonal: &variables.operator.sparse_part.off_diagonal,
        parameters: create_step_parameters(),
    });

    // The order is that of `DualTerm::multipliers_mut`.
    for (side, OneSidedLimit { limit, velocities, .. }) in
        [&stepped_term.lower, &stepped_term.upper].into_iter().enumerate()
    {
        for (_, edge) in sample_edges(&variables) {
            let v = edge.endpoints[1] as usize;
            let gradient =
                velocities[v] * stepped_term.curvature_model.estimate_curvature(*limit, squared_norms[v], 0.0);
            fixture
                .assert_gradient(gradient, |variables, change| variables.terms[0].multipliers_mut()[side][v] += change);
        }
    }
}

#[test]
fn anchor_step_changes_value_in_direction_of_step_size() {
    Fixture::new().check_anchor_steps(|_, value_change, step_size| assert!(value_change / f64::from(step_size) > 1e-3));
}

#[test]
fn anchor_step_keeps_anchors_normalized() {
    Fixture::new().check_anchor_steps(|variables, _, _| {
        let weights = variables.operator.anchors.map(|u, _, entry| entry / variables.inverse_sqrt_masses[u]);
        let weight_sums = weights.transpose(variables.operator.column_count).compute_row_sums();
        assert!(weight_sums[..variables.anchors.anchor_count].iter().all(|sum| (sum - 1.0).abs() < 1e-5));
    });
}
