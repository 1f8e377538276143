//! The inputs of the checker: the partitioning problem, and the dual variables of a certificate (section 1).

use tightcut_linalg::Csr;

use crate::objective::Objective;
use crate::string_enum;

/// The problem that a bound applies to: partitioning a graph into k non-empty clusters, with optional size limits.
#[derive(Clone, Copy)]
pub struct BoundProblem<'a> {
    /// The edge weights w. The matrix must be symmetric, with sorted rows.
    pub adjacency: &'a Csr<f64>,
    /// The mass m of each vertex.
    pub masses: &'a [f64],
    /// The size z of each vertex.
    pub sizes: &'a [f64],
    /// `[lo, hi]`: the minimum and maximum size of a cluster.
    pub size_limits: Option<[f64; 2]>,
    /// The number of clusters. A bound on modularity holds for any k.
    pub k: usize,
    /// The objective to bound.
    pub objective: Objective,
    /// The resolution ρ of modularity, and 0 for any other objective.
    pub resolution: f64,
    /// The index of each vertex in the input graph, which the dual variables use. `None` is the identity.
    pub graph_indices: Option<&'a [u32]>,
    /// The number of vertices of the input graph, including isolated vertices that are in no cluster.
    pub graph_vertex_count: usize,
}

/// The divisors of weights and masses that scale the entries of the operator to about 1.
#[derive(Clone, Copy)]
pub struct ScalingUnits {
    /// The mean degree.
    pub weight_unit: f64,
    /// The mean mass.
    pub mass_unit: f64,
}

impl BoundProblem<'_> {
    /// The index of `vertex` in the input graph.
    pub fn graph_index(&self, vertex: usize) -> usize {
        self.graph_indices.map_or(vertex, |indices| indices[vertex] as usize)
    }

    /// Computes the mean degree and the mean mass.
    pub fn compute_units(&self) -> ScalingUnits {
        let compute_mean = |total: f64| (total / self.masses.len() as f64).max(f64::MIN_POSITIVE);
        let mass_unit = compute_mean(self.masses.iter().sum());
        // For modularity the masses are the degrees including self-loops, which `adjacency` does not store.
        let weight_unit =
            if self.objective == Objective::Modularity { mass_unit } else { compute_mean(self.adjacency.sum()) };
        ScalingUnits { weight_unit, mass_unit }
    }
}

string_enum! {
    /// The eigenvalue relaxation that a certificate uses (section 2). Its file key is `form`.
    RelaxationKind {
        /// Bounds Σ cut/a (Theorem 2)
        #[default]
        RatioSum,
        /// Bounds Σ cut + ρ·Σ a²/V (Theorem 5)
        CutSum,
        /// Bounds the Cheeger constant (Theorem 6)
        OneSet,
    }
}

/// The dual variables of a certificate. Any values that pass [`Dual::check_feasibility`] give a valid bound.
///
/// Per-vertex arrays are indexed by [`BoundProblem::graph_index`]. An empty one is equivalent to all zeros.
#[derive(Clone, Debug)]
pub struct Dual {
    /// The relaxation that the variables belong to.
    pub relaxation: RelaxationKind,
    /// α, one value for each arc. File key: `self_shares`.
    pub laplacian_coefficients: Vec<f32>,
    /// β, arcs × anchors. File key: `anchor_shares`.
    pub flow_coefficients: Csr<f32>,
    /// Ψᵀ, anchors × vertices. File key: `anchors`.
    pub anchors: Csr<f64>,
    /// Λ, vertices × anchors. File key: `multipliers`.
    pub anchor_multipliers: Csr<f64>,
    /// `[γ, η]`, each with one value for each vertex. Used only with size limits. File keys: `lower_multipliers` and
    /// `upper_multipliers`.
    pub limit_multipliers: [Vec<f64>; 2],
    /// δ, one value for each vertex. Used only by `cut-sum`. File key: `diagonal`.
    pub assignment_multipliers: Vec<f64>,
    /// ν. Used only by `cut-sum`. File key: `spread_multiplier`.
    pub mass_variance_multiplier: f64,
    /// η′, one value for each vertex. Used only by `one-set`. File key: `half_multipliers`.
    pub half_mass_multipliers: Vec<f64>,
}

impl Dual {
    /// Checks the assumptions of sections 1 and 2 that the operator does not enforce by normalization.
    ///
    /// # Errors
    ///
    /// If an array has the wrong shape, the operator would have too many entries, a value is not finite, a value other
    /// than δ is negative, or ρ or ν is nonzero for an objective that requires 0. The message completes the sentence
    /// "the certificate is …", and names arrays by their file keys.
    pub fn check_feasibility(&self, bound_problem: &BoundProblem<'_>) -> Result<(), String> {
        self.check_shapes(bound_problem)?;
        self.check_entry_count(bound_problem)?;
        self.check_values(bound_problem)
    }

    fn check_shapes(&self, bound_problem: &BoundProblem<'_>) -> Result<(), String> {
        let vertex_count = bound_problem.graph_vertex_count;
        let arc_count = bound_problem.adjacency.nonzero_count();
        let anchor_count = self.anchors.row_count();
        check_length("self_shares", self.laplacian_coefficients.len(), arc_count)?;
        check_length("anchor_shares", self.flow_coefficients.row_count(), arc_count)?;
        check_length("multipliers", self.anchor_multipliers.row_count(), vertex_count)?;
        let [lower_multipliers, upper_multipliers] = &self.limit_multipliers;
        for (key, values) in [
            ("lower_multipliers", lower_multipliers),
            ("upper_multipliers", upper_multipliers),
            ("half_multipliers", &self.half_mass_multipliers),
            ("diagonal", &self.assignment_multipliers),
        ] {
            if !values.is_empty() {
                check_length(key, values.len(), vertex_count)?;
            }
        }
        check_sparse_structure("anchor_shares", &self.flow_coefficients, anchor_count)?;
        check_sparse_structure("multipliers", &self.anchor_multipliers, anchor_count)?;
        check_sparse_structure("anchors", &self.anchors, vertex_count)
    }

    /// Checks that the offsets of U and Ψ fit in `u32`.
    fn check_entry_count(&self, bound_problem: &BoundProblem<'_>) -> Result<(), String> {
        let flow_entry_count = 2 * self.flow_coefficients.nonzero_count() + self.anchor_multipliers.nonzero_count();
        // Each of the at most two constraint terms adds a dense column to U and to Ψ.
        let max_entry_count = flow_entry_count.max(self.anchors.nonzero_count()) + 2 * bound_problem.masses.len();
        if max_entry_count > u32::MAX as usize {
            return Err(format!("too large: its operator may exceed the limit of {} entries", u32::MAX));
        }
        Ok(())
    }

    fn check_values(&self, bound_problem: &BoundProblem<'_>) -> Result<(), String> {
        let objective = bound_problem.objective;
        let rho = bound_problem.resolution;
        let nu = self.mass_variance_multiplier;
        // The term with ν depends on k, but a bound on modularity must hold for any k (section 2).
        if objective == Objective::Modularity && nu != 0.0 {
            return Err(format!(
                "infeasible: invalid spread_multiplier {nu}: expected 0 for the objective {objective}"
            ));
        }
        if objective != Objective::Modularity && rho != 0.0 {
            return Err(format!("infeasible: invalid resolution {rho}: expected 0 for the objective {objective}"));
        }
        let [lower_multipliers, upper_multipliers] = &self.limit_multipliers;
        check_non_negative("self_shares", &self.laplacian_coefficients)?;
        check_non_negative("anchor_shares", &self.flow_coefficients.values)?;
        check_non_negative("anchors", &self.anchors.values)?;
        check_non_negative("multipliers", &self.anchor_multipliers.values)?;
        check_non_negative("lower_multipliers", lower_multipliers)?;
        check_non_negative("upper_multipliers", upper_multipliers)?;
        check_non_negative("half_multipliers", &self.half_mass_multipliers)?;
        if let Some(size_limits) = &bound_problem.size_limits {
            check_non_negative("size_limits", size_limits)?;
        }
        check_non_negative("resolution", &[rho])?;
        check_non_negative("spread_multiplier", &[nu])?;
        // δ multiplies equality constraints, so it may have either sign.
        if let Some(value) = self.assignment_multipliers.iter().find(|value| !value.is_finite()) {
            return Err(format!("infeasible: invalid value {value} in diagonal: expected a finite value"));
        }
        Ok(())
    }
}

/// Checks the length of an array, or the row count of a matrix.
fn check_length(key: &str, length: usize, expected: usize) -> Result<(), String> {
    if length != expected {
        return Err(format!("damaged: {key} has length {length}: expected {expected}"));
    }
    Ok(())
}

/// Checks that each entry of `matrix` has a stored value, and that the column indices of each row are distinct and less
/// than `column_count`.
fn check_sparse_structure<T>(key: &str, matrix: &Csr<T>, column_count: usize) -> Result<(), String> {
    let value_count = matrix.values.len();
    if value_count != matrix.nonzero_count() {
        return Err(format!("damaged: {key} has {value_count} values: expected {}", matrix.nonzero_count()));
    }
    let mut last_row_by_column = vec![usize::MAX; column_count];
    for row in 0..matrix.row_count() {
        for &column in matrix.neighbors(row) {
            let Some(last_row) = last_row_by_column.get_mut(column as usize) else {
                return Err(format!("damaged: {key} has the column index {column}: expected less than {column_count}"));
            };
            if *last_row == row {
                return Err(format!("damaged: {key} has a duplicate entry in row {row}, column {column}"));
            }
            *last_row = row;
        }
    }
    Ok(())
}

/// Checks that all `values` are finite and non-negative.
fn check_non_negative<T: Copy + Into<f64>>(key: &str, values: &[T]) -> Result<(), String> {
    for &value in values {
        let value: f64 = value.into();
        if !(value.is_finite() && value >= 0.0) {
            return Err(format!("infeasible: invalid value {value} in {key}: expected a finite, non-negative value"));
        }
    }
    Ok(())
}
