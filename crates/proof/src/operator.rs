//! The operator A = M^-½ C M^-½ with C = S + ½(UΨᵀ + ΨUᵀ), assembled from its terms (sections 1 and 2), and the bound
//! on the rounding error of its eigenvalues (section 5).

use std::sync::OnceLock;

use tightcut_linalg::parallel;
use tightcut_linalg::{Csr, MultiVector, Operator, Real, SymmetricMatrix};

use crate::dual::{BoundProblem, Dual, RelaxationKind, ScalingUnits};
use crate::terms::arcs::ArcTerm;
use crate::terms::assignment::build_assignment_term;
use crate::terms::size_limits::build_size_term;
use crate::terms::term::ConstraintTerm;

/// The constant summand of the sum length ℓ in section 5.
const BASE_SUM_LENGTH: f64 = 64.0;
/// Lower limit on the computed norm of a column of M^-½ Ψ. It covers entries whose squares underflow.
const MIN_ANCHOR_NORM: f64 = 1e-140;

/// The operator A, as a sparse matrix plus a symmetric low-rank product.
pub struct QuadraticOperator<T> {
    /// M^-½ S M^-½.
    pub sparse_part: SymmetricMatrix<T>,
    /// ½ M^-½ U.
    pub flows: Csr<T>,
    /// M^-½ Ψ.
    pub anchors: Csr<T>,
    /// R, the number of columns of U and of Ψ.
    pub column_count: usize,
}

impl<T: Real> Operator<T> for QuadraticOperator<T> {
    #[inline(never)]
    fn apply(&self, input: &MultiVector<T>, output: &mut MultiVector<T>) {
        self.sparse_part.apply(input, output);
        if self.flows.nonzero_count() == 0 {
            return;
        }
        let multiply_transposed = |factor: &Csr<T>| {
            let mut projections = MultiVector::zeros(self.column_count, input.column_count());
            factor.transposed_multiply_add(input, &mut projections);
            projections
        };
        let (anchor_projections, flow_projections) =
            parallel::join(|| multiply_transposed(&self.anchors), || multiply_transposed(&self.flows));
        self.flows.multiply_add(&anchor_projections, output);
        self.anchors.multiply_add(&flow_projections, output);
    }
}

/// The operator A, rebuilt in `f64` from the graph and a certificate. Weights and masses are divided by the units from
/// [`BoundProblem::compute_units`].
pub struct ScaledOperator {
    /// The scaled operator.
    pub operator: QuadraticOperator<f64>,
    /// The off-diagonal part of −S, from which the preconditioner is built.
    pub adjacency: Csr<f64>,
    /// The scaled vertex masses.
    pub masses: Vec<f64>,
    /// The factor that converts an eigenvalue of `operator` to the units of the input graph.
    pub eigenvalue_unit: f64,
    /// ℓ·N₁ + (ℓ + n + R)·N₂ from section 5: the bound on the rounding error of one eigenvalue, in machine epsilons.
    /// Each summand is the norm of a part of A without cancellation, times the length of the sums that compute it.
    pub rounding_error_factor: f64,
}

impl ScaledOperator {
    /// Assembles the operator. `dual` must have passed [`Dual::check_feasibility`].
    pub fn new(bound_problem: &BoundProblem<'_>, dual: &Dual) -> Self {
        let n = bound_problem.masses.len();
        let ScalingUnits { weight_unit, mass_unit } = bound_problem.compute_units();
        let masses: Vec<f64> = bound_problem.masses.iter().map(|mass| mass / mass_unit).collect();
        let inverse_sqrt_masses: Vec<f64> = masses.iter().map(|mass| mass.sqrt().recip()).collect();
        let arc_term = ArcTerm::new(bound_problem, dual, weight_unit);
        let constraint_terms = build_constraint_terms(bound_problem, dual, weight_unit);

        let compute_diagonal_entry = |u: usize| {
            let constraint_sum: f64 = constraint_terms.iter().map(|term| term.rows[u].diagonal).sum();
            (arc_term.compute_diagonal_entry(u) + constraint_sum) / masses[u]
        };
        let adjacency = arc_term.build_adjacency();
        let sparse_part = SymmetricMatrix {
            diagonal: (0..n).map(compute_diagonal_entry).collect(),
            off_diagonal: adjacency.map(|u, v, weight| -weight * inverse_sqrt_masses[u] * inverse_sqrt_masses[v]),
        };
        let transposed_anchors = build_transposed_anchors(&arc_term, &constraint_terms, &inverse_sqrt_masses);
        let FlowFactor { flows, low_rank_norm } =
            build_flows(&arc_term, &constraint_terms, &transposed_anchors, &inverse_sqrt_masses);
        let column_count = transposed_anchors.row_count();
        let operator = QuadraticOperator { sparse_part, flows, anchors: transposed_anchors.transpose(n), column_count };

        // N₁.
        let sparse_norm = compute_max(n, |u| {
            let degree: f64 = bound_problem.adjacency.row(u).map(|(_, weight)| weight / weight_unit).sum();
            2.0 * degree / masses[u]
        });
        // N₂ is `constraint_diagonal_norm + low_rank_norm`.
        let constraint_diagonal_norm = compute_max(n, |u| {
            constraint_terms.iter().map(|term| term.rows[u].diagonal_magnitude).sum::<f64>() / masses[u]
        });
        let short_sum_length = compute_short_sum_length(bound_problem, dual);
        // The error of a sum over all vertices can grow with its full length, because equal terms round the same way.
        let long_sum_length = short_sum_length + (n + column_count) as f64;
        let rounding_error_factor =
            short_sum_length * sparse_norm + long_sum_length * (constraint_diagonal_norm + low_rank_norm);

        let eigenvalue_unit = weight_unit / mass_unit;
        Self { operator, adjacency, masses, eigenvalue_unit, rounding_error_factor }
    }
}

/// Returns the maximum of 0 and of `value(index)` for each index below `count`.
fn compute_max(count: usize, value: impl Fn(usize) -> f64) -> f64 {
    (0..count).map(value).fold(0.0, f64::max)
}

/// Returns ℓ from section 5: the length that the rounding error bound assumes for sums other than those over all
/// vertices.
fn compute_short_sum_length(bound_problem: &BoundProblem<'_>, dual: &Dual) -> f64 {
    let n = bound_problem.masses.len();
    let arc_count = bound_problem.adjacency.nonzero_count();
    let max_flows_per_arc = compute_max(arc_count, |arc| dual.flow_coefficients.row_range(arc).len() as f64);
    let max_neighbor_count = compute_max(n, |u| bound_problem.adjacency.row_range(u).len() as f64);
    BASE_SUM_LENGTH + (n as f64).sqrt() + max_flows_per_arc + 2.0 * max_neighbor_count
}

/// Builds the term of the size limits, if there are any, and the term that the relaxation adds, if it has one.
fn build_constraint_terms<'a>(
    bound_problem: &BoundProblem<'a>,
    dual: &Dual,
    weight_unit: f64,
) -> Vec<ConstraintTerm<'a>> {
    let BoundProblem { masses, sizes, size_limits, k, resolution, .. } = *bound_problem;
    let n = masses.len();
    // Selects the multipliers of the problem's vertices and scales them. An empty array gives zeros.
    let select_multipliers = |multipliers: &[f64]| -> Vec<f64> {
        (0..n).map(|u| multipliers.get(bound_problem.graph_index(u)).map_or(0.0, |value| value / weight_unit)).collect()
    };
    let mut terms = Vec::new();
    if let Some([min_size, max_size]) = size_limits {
        let [gamma, eta] = &dual.limit_multipliers;
        terms.push(build_size_term(sizes, min_size, max_size, &select_multipliers(gamma), &select_multipliers(eta)));
    }
    match dual.relaxation {
        RelaxationKind::RatioSum => {}
        RelaxationKind::CutSum => {
            let delta = select_multipliers(&dual.assignment_multipliers);
            let rho = resolution / weight_unit;
            let nu = dual.mass_variance_multiplier / weight_unit;
            terms.push(build_assignment_term(masses, k, &delta, rho, nu));
        }
        RelaxationKind::OneSet => {
            // The lighter of two clusters satisfies 0 ≤ ⟨m, x⟩ ≤ V/2. Only the upper limit has multipliers, η′.
            let half_mass = masses.iter().sum::<f64>() / 2.0;
            let eta = select_multipliers(&dual.half_mass_multipliers);
            terms.push(build_size_term(masses, 0.0, half_mass, &vec![0.0; n], &eta));
        }
    }
    terms
}

/// Builds (M^-½ Ψ)ᵀ, with one row for each anchor of the certificate, followed by one for each constraint term.
fn build_transposed_anchors(
    arc_term: &ArcTerm<'_>,
    constraint_terms: &[ConstraintTerm<'_>],
    inverse_sqrt_masses: &[f64],
) -> Csr<f64> {
    let mut transposed_anchors = arc_term.normalize_anchors().map(|_, u, value| value * inverse_sqrt_masses[u]);
    for term in constraint_terms {
        for (u, value) in term.anchor.iter().enumerate() {
            transposed_anchors.push(u, value * inverse_sqrt_masses[u]);
        }
        transposed_anchors.end_row();
    }
    transposed_anchors
}

/// The result of [`build_flows`].
struct FlowFactor {
    /// ½ M^-½ U.
    flows: Csr<f64>,
    /// An upper bound on the norm of M^-½ UΨᵀ M^-½ that holds when every summand of U is replaced by its absolute
    /// value. It bounds each row by the triangle inequality, and the matrix by its Frobenius norm.
    low_rank_norm: f64,
}

/// The partial sums of one row of a sparse matrix.
struct SparseAccumulator {
    /// The sum for each column, or `None` if the column has no summand.
    sums: Vec<Option<f64>>,
    /// The columns that have a sum.
    nonzero_columns: Vec<usize>,
}

/// Builds ½ M^-½ U, with its columns in the order of the rows of `transposed_anchors`.
fn build_flows(
    arc_term: &ArcTerm<'_>,
    constraint_terms: &[ConstraintTerm<'_>],
    transposed_anchors: &Csr<f64>,
    inverse_sqrt_masses: &[f64],
) -> FlowFactor {
    let n = inverse_sqrt_masses.len();
    let column_count = transposed_anchors.row_count();
    let first_constraint_column = column_count - constraint_terms.len();
    let squared_anchor_norms = transposed_anchors.map(|_, _, value| value * value).compute_row_sums();
    let anchor_norms: Vec<f64> = squared_anchor_norms.iter().map(|sum| sum.sqrt().max(MIN_ANCHOR_NORM)).collect();
    // Each element is set once, by the task that builds that row.
    let row_norms: Vec<OnceLock<f64>> = (0..n).map(|_| OnceLock::new()).collect();
    let create_accumulator = || SparseAccumulator { sums: vec![None; column_count], nonzero_columns: Vec::new() };
    let flows = Csr::from_rows(n, create_accumulator, |u, SparseAccumulator { sums, nonzero_columns }, flows| {
        let mut row_norm = 0.0;
        let mut add_summand = |column: usize, summand: f64| {
            if sums[column].is_none() {
                nonzero_columns.push(column);
            }
            *sums[column].get_or_insert(0.0) += summand;
            row_norm += summand.abs() * anchor_norms[column] * inverse_sqrt_masses[u];
        };
        arc_term.visit_flow_summands(u, &mut add_summand);
        for (column, term) in (first_constraint_column..).zip(constraint_terms) {
            for summand in term.rows[u].flow_summands {
                if summand != 0.0 {
                    add_summand(column, summand);
                }
            }
        }
        row_norms[u].get_or_init(|| row_norm);
        for column in nonzero_columns.drain(..) {
            flows.push(column, 0.5 * inverse_sqrt_masses[u] * sums[column].take().unwrap_or(0.0));
        }
    });
    let frobenius_norm = row_norms.iter().filter_map(OnceLock::get).map(|norm| norm * norm).sum::<f64>().sqrt();
    FlowFactor { flows, low_rank_norm: frobenius_norm }
}
