//! One level of the multilevel hierarchy.

use std::borrow::Cow;

use tightcut_linalg::{Csr, NONE};
use tightcut_model::clustering::Clustering;
use tightcut_model::partition::Problem;

/// A graph whose vertices are aggregates of the problem's vertices.
#[derive(Clone)]
pub(crate) struct Level<'a> {
    /// The symmetric matrix of edge weights.
    pub(crate) adjacency: Cow<'a, Csr<f64>>,
    /// The mass of each vertex in the objective.
    pub(crate) masses: Cow<'a, [f64]>,
    /// The size of each vertex in the first balance constraint.
    pub(crate) sizes: Cow<'a, [f64]>,
    /// For each balance constraint after the first, the size of each vertex.
    extra_sizes: Cow<'a, [Vec<f64>]>,
    /// The weighted degree of each vertex.
    pub(crate) degrees: Vec<f64>,
    /// The block to which each vertex is fixed, or `NONE`. Empty if the problem has no fixed vertices.
    pub(crate) fixed_blocks: Cow<'a, [u32]>,
}

impl<'a> Level<'a> {
    /// The finest level, which borrows the arrays of `problem`.
    pub(crate) fn from_problem(problem: &'a Problem<'_>) -> Self {
        Self {
            adjacency: Cow::Borrowed(&problem.adjacency),
            masses: Cow::Borrowed(&problem.masses),
            sizes: Cow::Borrowed(&problem.sizes),
            extra_sizes: Cow::Borrowed(&problem.extra_sizes),
            degrees: problem.adjacency.compute_row_sums(),
            fixed_blocks: Cow::Borrowed(&problem.constraints.fixed_vertices),
        }
    }

    #[inline(always)]
    pub(crate) fn vertex_count(&self) -> usize {
        self.degrees.len()
    }

    #[inline(always)]
    pub(crate) fn arc_count(&self) -> usize {
        self.adjacency.nonzero_count()
    }

    #[inline(always)]
    pub(crate) fn neighbor_count(&self, v: usize) -> usize {
        self.adjacency.row_range(v).len()
    }

    #[inline(always)]
    pub(crate) fn iter_neighbors(&self, v: usize) -> impl Iterator<Item = usize> {
        self.adjacency.neighbors(v).iter().map(|&u| u as usize)
    }

    pub(crate) fn has_fixed_vertices(&self) -> bool {
        !self.fixed_blocks.is_empty()
    }

    #[inline(always)]
    pub(crate) fn is_fixed(&self, v: usize) -> bool {
        self.fixed_blocks.get(v).is_some_and(|&block| block != NONE)
    }

    /// The number of balance constraints, which is the number of sizes of each vertex.
    #[inline(always)]
    pub(crate) fn constraint_count(&self) -> usize {
        1 + self.extra_sizes.len()
    }

    /// The size of each vertex in the balance constraint with the index `constraint`.
    #[inline(always)]
    pub(crate) fn constraint_sizes(&self, constraint: usize) -> &[f64] {
        if constraint == 0 { &self.sizes } else { &self.extra_sizes[constraint - 1] }
    }

    /// The total size in each balance constraint.
    pub(crate) fn compute_total_sizes(&self) -> Vec<f64> {
        (0..self.constraint_count()).map(|constraint| self.constraint_sizes(constraint).iter().sum()).collect()
    }

    /// One size for each vertex. With several balance constraints, it is the sum of its fractions of their totals.
    pub(crate) fn compute_combined_sizes(&self) -> Cow<'_, [f64]> {
        if self.extra_sizes.is_empty() {
            return Cow::Borrowed(&self.sizes);
        }
        let totals = self.compute_total_sizes();
        let compute_fraction = |constraint: usize, v: usize| {
            self.constraint_sizes(constraint)[v] / totals[constraint].max(f64::MIN_POSITIVE)
        };
        let sum_fractions = |v: usize| (0..totals.len()).map(|constraint| compute_fraction(constraint, v)).sum();
        (0..self.vertex_count()).map(sum_fractions).collect()
    }

    /// The level with one vertex for each aggregate. The vertices of an aggregate must agree in `fixed_blocks`.
    pub(crate) fn contract(&self, aggregates: &Clustering) -> Level<'static> {
        let fixed_blocks = if self.has_fixed_vertices() { aggregates.restrict(&self.fixed_blocks) } else { Vec::new() };
        let adjacency = aggregates.contract(&self.adjacency);
        self.derive_level(adjacency, fixed_blocks, |values| aggregates.sum_by_cluster(values))
    }

    /// The subgraph that `vertices` induce. None of its vertices is fixed.
    pub(crate) fn induce_subgraph(&self, vertices: &[u32]) -> Level<'static> {
        let select_values = |values: &[f64]| vertices.iter().map(|&v| values[v as usize]).collect();
        self.derive_level(self.adjacency.induce_submatrix(vertices), Vec::new(), select_values)
    }

    /// The level with `adjacency` and `fixed_blocks`, whose masses and sizes are these after `map_values`.
    fn derive_level(
        &self,
        adjacency: Csr<f64>,
        fixed_blocks: Vec<u32>,
        map_values: impl Fn(&[f64]) -> Vec<f64>,
    ) -> Level<'static> {
        Level {
            degrees: adjacency.compute_row_sums(),
            adjacency: Cow::Owned(adjacency),
            masses: map_values(&self.masses).into(),
            sizes: map_values(&self.sizes).into(),
            extra_sizes: self.extra_sizes.iter().map(|sizes| map_values(sizes)).collect(),
            fixed_blocks: fixed_blocks.into(),
        }
    }

    /// The overlay of `partitions` and `fixed_blocks`: two vertices have the same label if they do in each of those.
    /// Empty if there are neither partitions nor fixed vertices.
    pub(crate) fn compute_overlay(&self, partitions: &[&[u32]]) -> Vec<u32> {
        let fixed_blocks = self.has_fixed_vertices().then_some(&*self.fixed_blocks);
        let mut labelings = partitions.iter().copied().chain(fixed_blocks);
        let first = Clustering { labels: labelings.next().unwrap_or_default().to_vec(), cluster_count: 0 };
        labelings.fold(first, |overlay, labels| overlay.overlay(labels)).labels
    }
}
