//! The graph type: an adjacency matrix with optional self-loops and vertex weights.

use std::borrow::Cow;
use std::ops::Range;

use tightcut_linalg::Csr;
use tightcut_linalg::multivector::split_into_tasks;
use tightcut_linalg::parallel::ParallelTasks;
use tightcut_proof::objective::Objective;

use super::components::find_components;
use super::edge_buffer::MAX_WEIGHT;
use super::ordering::VertexOrdering;
use crate::error::{Error, Result};
use crate::{ensure, message};

/// An undirected graph with positive edge weights.
///
/// Self-loops are stored separately from the edges, and by default only modularity counts them: see
/// [`Graph::self_loops`].
///
/// ```
/// let graph = tightcut::Graph::from_edges(3, [(0, 1, 2.0), (1, 0, 2.0), (1, 2, 0.5)])?;
/// assert_eq!((graph.edge_count(), graph.total_weight()), (2, 2.5));
/// # Ok::<(), tightcut::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Graph {
    /// The symmetric adjacency matrix, with ascending columns in each row.
    pub(super) adjacency: Csr<f64>,
    /// The weight of the self-loop at each vertex, or `None` if the graph has no self-loop.
    pub(super) self_loops: Option<Vec<f64>>,
    /// Whether the self-loops stand for the edges among merged identical points, and so count in every degree.
    #[doc(hidden)]
    pub has_merged_points: bool,
    /// The size (first vertex weight) of each vertex, or `None` if all sizes are 1.
    pub(super) sizes: Option<Vec<f64>>,
    /// The second and later vertex weights, each as a vector over the vertices. A balance constraint applies to each.
    #[doc(hidden)]
    pub extra_sizes: Vec<Vec<f64>>,
    /// The vertex order in which the graph was read, if its file allows more than one.
    #[doc(hidden)]
    pub ordering: Option<VertexOrdering>,
}

/// Compares edges, self-loops and vertex weights. The vertex order of the source file is ignored.
impl PartialEq for Graph {
    fn eq(&self, other: &Self) -> bool {
        self.adjacency == other.adjacency
            && self.self_loops == other.self_loops
            && self.has_merged_points == other.has_merged_points
            && self.sizes == other.sizes
            && self.extra_sizes == other.extra_sizes
    }
}

impl Graph {
    /// Wraps `adjacency`, which must be symmetric and have sorted rows.
    pub(super) fn from_adjacency(adjacency: Csr<f64>) -> Self {
        Self {
            adjacency,
            self_loops: None,
            has_merged_points: false,
            sizes: None,
            extra_sizes: Vec::new(),
            ordering: None,
        }
    }

    /// Sets the size (vertex weight) of each vertex. Size limits apply to sums of sizes, and the objectives that count
    /// vertices count sizes instead.
    ///
    /// # Errors
    ///
    /// As for [`Self::set_vertex_weights`].
    pub fn set_sizes(&mut self, sizes: Vec<f64>) -> Result<()> {
        self.set_vertex_weights(vec![sizes])
    }

    /// Sets several weights per vertex, for multi-constraint partitioning. Each element of `weights` is a vector over
    /// the vertices, and the first holds the sizes. A balance constraint applies to each of them.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if a vector's length is not the vertex count, or a weight is not in [0, [`MAX_WEIGHT`]].
    pub fn set_vertex_weights(&mut self, mut weights: Vec<Vec<f64>>) -> Result<()> {
        let n = self.vertex_count();
        for sizes in &weights {
            ensure!(
                sizes.len() == n,
                "there are {} vertex weights for {n} vertices; expected one per vertex",
                sizes.len()
            );
            if let Some(size) = sizes.iter().find(|size| !(0.0..=MAX_WEIGHT).contains(*size)) {
                return Err(Error::Invalid(message!(
                    "invalid vertex weight {size}: expected a non-negative number of at most {MAX_WEIGHT:e}"
                )));
            }
        }
        self.extra_sizes = weights.split_off(weights.len().min(1));
        self.sizes = weights.pop().filter(|sizes| sizes.iter().any(|&size| size != 1.0));
        Ok(())
    }

    /// Copies every vertex weight as a vector over the vertices, starting with the sizes.
    #[doc(hidden)]
    pub fn collect_all_sizes(&self) -> Vec<Vec<f64>> {
        let sizes = self.sizes.clone().unwrap_or_else(|| vec![1.0; self.vertex_count()]);
        std::iter::once(sizes).chain(self.extra_sizes.iter().cloned()).collect()
    }

    /// The total communication volume: the sum over the vertices u of `cost(u)` times the number of other clusters that
    /// contain a neighbor of u.
    ///
    /// `labels` has the cluster of each vertex, where a negative label means no cluster. If it is too short, the
    /// missing labels count as −1.
    pub fn communication_volume(&self, labels: &[i32], cost: impl Fn(usize) -> f64 + Sync) -> f64 {
        let mut labels = Cow::Borrowed(labels);
        if labels.len() < self.vertex_count() {
            labels.to_mut().resize(self.vertex_count(), -1);
        }
        let labels: &[i32] = &labels;
        let compute_partial_sum = |vertices: Range<usize>| {
            let mut adjacent_clusters = Vec::new();
            let compute_vertex_volume = |u: usize| {
                adjacent_clusters.clear();
                let neighbor_labels = self.adjacency.neighbors(u).iter().map(|&v| labels[v as usize]);
                adjacent_clusters.extend(neighbor_labels.filter(|&label| label != labels[u] && label >= 0));
                adjacent_clusters.sort_unstable();
                adjacent_clusters.dedup();
                cost(u) * adjacent_clusters.len() as f64
            };
            vertices.map(compute_vertex_volume).sum::<f64>()
        };
        let partial_sums: Vec<f64> = split_into_tasks(self.vertex_count()).map_parallel(compute_partial_sum);
        partial_sums.into_iter().sum()
    }

    /// The number of vertices, including isolated ones.
    pub fn vertex_count(&self) -> usize {
        self.adjacency.row_count()
    }

    /// The number of undirected edges.
    pub fn edge_count(&self) -> usize {
        self.adjacency.nonzero_count() / 2
    }

    /// The sum of the edge weights, with each edge counted once.
    pub fn total_weight(&self) -> f64 {
        self.adjacency.sum() / 2.0
    }

    /// The neighbors of `vertex` in ascending order, each with its edge weight.
    ///
    /// # Panics
    ///
    /// If `vertex` is not below [`Self::vertex_count`].
    pub fn neighbours(&self, vertex: usize) -> impl ExactSizeIterator<Item = (usize, f64)> + '_ {
        self.adjacency.row(vertex)
    }

    /// Each edge once, as `(u, v, weight)` with `u < v`.
    pub fn edges(&self) -> impl Iterator<Item = (usize, usize, f64)> + '_ {
        self.adjacency.triplets().filter(|&(u, v, _)| u < v)
    }

    /// The weight of the self-loop at each vertex, or `None` if the graph has no self-loop.
    ///
    /// For modularity a self-loop of weight w adds 2w to the degree of its vertex, as in NetworkX and igraph. The other
    /// objectives count only the self-loops that a `Dataset` adds for identical points. This type's counts, edges and
    /// matrices ignore self-loops.
    pub fn self_loops(&self) -> Option<&[f64]> {
        self.self_loops.as_deref()
    }

    /// Whether the degrees include the self-loops under `objective`.
    #[doc(hidden)]
    pub fn counts_self_loops(&self, objective: Objective) -> bool {
        objective == Objective::Modularity || (self.has_merged_points && objective.uses_degrees())
    }

    /// Records that each vertex stands for `point_counts` identical points, which become its size.
    #[doc(hidden)]
    pub fn set_point_counts(&mut self, point_counts: Vec<f64>) -> Result<()> {
        self.add_self_loops_for_copies(&point_counts);
        self.set_sizes(point_counts)
    }

    /// Each further copy of a point would have edges mostly to the other copies, so it adds a self-loop that raises the
    /// degree by the mean degree. Counts are relative to their median, so that repeating every point changes no cut.
    fn add_self_loops_for_copies(&mut self, point_counts: &[f64]) {
        let mut sorted_counts = point_counts.to_vec();
        let (_, &mut median_count, _) =
            sorted_counts.select_nth_unstable_by((point_counts.len() - 1) / 2, f64::total_cmp);
        let mean_degree = self.adjacency.sum() / self.vertex_count() as f64;
        let compute_loop_weight = |count: &f64| (count / median_count - 1.0).max(0.0) * mean_degree / 2.0;
        let loop_weights: Vec<f64> = point_counts.iter().map(compute_loop_weight).collect();
        self.has_merged_points = loop_weights.iter().any(|&weight| weight > 0.0);
        self.self_loops = self.has_merged_points.then_some(loop_weights);
    }

    /// The graph of merged points that was saved as this one. A file does not record why it has self-loops, and the
    /// METIS format has only the sizes from which they follow.
    pub(crate) fn restore_merged_points(&self) -> Self {
        let mut graph = self.clone();
        if let (None, Some(point_counts)) = (&self.self_loops, &self.sizes) {
            graph.add_self_loops_for_copies(point_counts);
        }
        graph.has_merged_points = graph.self_loops.is_some();
        graph
    }

    /// The weight of the self-loop at `vertex`, or 0 if it has none.
    #[doc(hidden)]
    pub fn self_loop_weight(&self, vertex: usize) -> f64 {
        self.self_loops.as_ref().map_or(0.0, |weights| weights[vertex])
    }

    /// The entries of [`Self::edges`], followed by `(u, u, weight)` for each self-loop.
    #[doc(hidden)]
    pub fn edges_and_self_loops(&self) -> impl Iterator<Item = (usize, usize, f64)> + '_ {
        let weights = self.self_loops().unwrap_or_default().iter().copied().enumerate();
        self.edges().chain(weights.filter(|&(_, weight)| weight > 0.0).map(|(u, weight)| (u, u, weight)))
    }

    /// The graph with its self-loops removed.
    #[doc(hidden)]
    pub fn without_self_loops(&self) -> Cow<'_, Self> {
        match self.self_loops {
            Some(_) => Cow::Owned(Self { self_loops: None, has_merged_points: false, ..self.clone() }),
            None => Cow::Borrowed(self),
        }
    }

    /// The size (first vertex weight) of each vertex, or `None` if all sizes are 1.
    pub fn sizes(&self) -> Option<&[f64]> {
        self.sizes.as_deref()
    }

    /// Whether a size differs from 1, or the vertices have more than one weight.
    #[doc(hidden)]
    pub fn has_sizes(&self) -> bool {
        self.sizes.is_some() || !self.extra_sizes.is_empty()
    }

    /// The number of connected components. Each isolated vertex is one.
    pub fn component_count(&self) -> usize {
        find_components(&self.adjacency, |_, _| true).cluster_count
    }

    /// The number of vertices without an edge.
    pub fn isolated_count(&self) -> usize {
        (0..self.vertex_count()).filter(|&vertex| self.adjacency.row_range(vertex).is_empty()).count()
    }

    /// The graph with the edges of `self` and of `other`. The two must have the same vertices and no edge in common.
    #[doc(hidden)]
    pub fn union(&self, other: &Self) -> Self {
        let entry_count = self.adjacency.nonzero_count() + other.adjacency.nonzero_count();
        let mut adjacency = Csr::with_capacity(self.vertex_count(), entry_count);
        let mut row = Vec::new();
        for u in 0..self.vertex_count() {
            row.extend(self.neighbours(u).chain(other.neighbours(u)));
            row.sort_by_key(|&(v, _)| v);
            for (v, weight) in row.drain(..) {
                adjacency.push(v, weight);
            }
            adjacency.end_row();
        }
        Self::from_adjacency(adjacency)
    }

    /// The symmetric adjacency matrix, with ascending columns in each row.
    #[doc(hidden)]
    pub fn adjacency(&self) -> &Csr<f64> {
        &self.adjacency
    }
}
