//! The choice of the levels of the multigrid preconditioner.
//!
//! If the Cholesky factor of the whole matrix has little fill, it is the only level. Otherwise the graph is coarsened
//! by aggregation, until it has at most 150 vertices or a step would keep at least 90% of them.

use tightcut_linalg::cholesky::CholeskyFactor;
use tightcut_linalg::multigrid::{Aggregation, HierarchyBuilder};
use tightcut_linalg::{Csr, Real, SymmetricMatrix};
use tightcut_model::clustering::aggregate::aggregate_strong_edges;

use crate::sparse_cholesky::SymbolicFactorization;

/// Number of vertices at or below which coarsening stops.
const MAX_COARSEST_SIZE: usize = 150;
/// Coarsening also stops if a step would keep at least this fraction of the vertices.
const STALLED_VERTEX_FRACTION: f64 = 0.9;
/// Maximum ratio of the entries of the factor to the entries of the matrix for which the direct solver is used.
const MAX_FILL_RATIO: usize = 5;
/// Maximum mean number of neighbors in a nearly planar graph.
const MAX_PLANAR_MEAN_DEGREE: usize = 7;
/// Maximum number of neighbors of any vertex in a nearly planar graph.
const MAX_PLANAR_DEGREE: usize = 100;

/// The setup work that depends on the sparsity pattern of a graph, and can be reused when its edge weights change.
pub struct SymbolicAnalysis {
    /// The symbolic factorization of the whole matrix, if the direct solver is used.
    direct_solver: Option<SymbolicFactorization>,
}

impl SymbolicAnalysis {
    /// Chooses between the direct solver and aggregation.
    pub fn new(adjacency: &Csr<f64>, masses: &[f64]) -> Self {
        if !is_nearly_planar(adjacency, masses) {
            return Self { direct_solver: None };
        }
        let max_entry_count = MAX_FILL_RATIO * (adjacency.nonzero_count() + adjacency.row_count());
        let factorization = SymbolicFactorization::new(adjacency);
        Self { direct_solver: factorization.filter(|symbolic| symbolic.nonzero_count() <= max_entry_count) }
    }
}

/// Whether the graph is small, or its degrees stay low under repeated contraction, as in a planar graph. On other
/// graphs, a fill-reducing ordering is slow to compute and still leaves too much fill.
fn is_nearly_planar(adjacency: &Csr<f64>, masses: &[f64]) -> bool {
    let n = adjacency.row_count();
    if n <= MAX_COARSEST_SIZE {
        return true;
    }
    if adjacency.nonzero_count() > MAX_PLANAR_MEAN_DEGREE * n {
        return false;
    }
    if n <= 4 * MAX_COARSEST_SIZE {
        return true;
    }
    if (0..n).any(|row| adjacency.row_range(row).len() > MAX_PLANAR_DEGREE) {
        return false;
    }
    let aggregates = aggregate_strong_edges(adjacency, masses);
    let has_contraction_stalled = 4 * aggregates.cluster_count > 3 * n;
    has_contraction_stalled || is_nearly_planar(&aggregates.contract(adjacency), &aggregates.sum_by_cluster(masses))
}

impl<T: Real> HierarchyBuilder<T> for SymbolicAnalysis {
    #[inline(never)]
    fn coarsen(&self, adjacency: &Csr<f64>, masses: &[f64]) -> Option<Aggregation> {
        let n = adjacency.row_count();
        if self.direct_solver.is_some() || n <= MAX_COARSEST_SIZE {
            return None;
        }
        let aggregates = aggregate_strong_edges(adjacency, masses);
        if aggregates.cluster_count as f64 >= STALLED_VERTEX_FRACTION * n as f64 {
            return None;
        }
        let coarse_adjacency = aggregates.contract(adjacency);
        Some(Aggregation { labels: aggregates.labels, coarse_adjacency })
    }

    /// Falls back to the factor of the diagonal if the full factorization is too expensive or fails.
    #[inline(never)]
    fn factorize(&self, matrix: &SymmetricMatrix<f64>) -> CholeskyFactor<T> {
        let full_factor = if let Some(symbolic) = &self.direct_solver {
            symbolic.factorize(matrix)
        } else if matrix.off_diagonal.nonzero_count() <= MAX_COARSEST_SIZE * MAX_COARSEST_SIZE {
            SymbolicFactorization::new(&matrix.off_diagonal).and_then(|symbolic| symbolic.factorize(matrix))
        } else {
            None
        };
        full_factor.unwrap_or_else(|| factorize_diagonal(&matrix.diagonal))
    }
}

/// Returns the Cholesky factor of diag(`diagonal`), which gives the Jacobi preconditioner.
fn factorize_diagonal<T: Real>(diagonal: &[f64]) -> CholeskyFactor<T> {
    let n = diagonal.len();
    let inverse_diagonal =
        diagonal.iter().map(|entry| T::from_f64(entry.sqrt().recip()).max(T::min_positive_value())).collect();
    CholeskyFactor::new((0..n as u32).collect(), inverse_diagonal, Csr::from_entries(n, std::iter::empty()))
}
