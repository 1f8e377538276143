//! A partitioning problem: a graph with an objective, a number of clusters and constraints.

use std::borrow::Cow;
use std::ops::RangeInclusive;
use std::sync::{Arc, OnceLock};

use tightcut_linalg::Csr;
use tightcut_proof::dual::{BoundProblem, ScalingUnits};
use tightcut_proof::objective::Objective;

use super::balance::SizeBounds;
use super::constraints::{Constraints, UserConstraints};
use super::isolated::IsolatedVertices;
use super::membership::{excludes_vertex, has_zero_volume};
use super::objective_function::ObjectiveFunction;
use super::size_limits::SizeLimits;
use crate::ensure;
use crate::error::Result;
use crate::graph::Graph;
use crate::graph::profile::GraphProfile;
use crate::message::Parameter;

/// Lower limit of a rescaled mass, relative to the mean mass.
const MIN_RESCALED_MASS: f64 = 1e-24;
/// A vertex of size 0 gets this fraction of the mean size as its mass, or less, so that all such vertices together have
/// at most this fraction of the average cluster mass. Saved certificates depend on this value.
const ZERO_SIZE_MASS_FRACTION: f64 = 0.01;
/// Estimated memory of the per-vertex arrays of a problem and its graph, in bytes per vertex.
const BYTES_PER_VERTEX: usize = 48;

/// The number of non-empty clusters that a partition may have.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ClusterCount {
    /// The number of clusters is given.
    Exactly(usize),
    /// Any number in the range. A partition with k clusters is feasible if it is feasible for
    /// [`Problem::with_cluster_count`] of k.
    Free(RangeInclusive<usize>),
}

impl ClusterCount {
    /// Any positive number of clusters.
    pub const ANY: Self = Self::Free(1..=usize::MAX);

    /// The allowed numbers of clusters.
    pub fn range(&self) -> RangeInclusive<usize> {
        match self {
            Self::Exactly(k) => *k..=*k,
            Self::Free(counts) => counts.clone(),
        }
    }
}

/// The input of every stage: the active vertices of a graph, their masses, the objective and the constraints.
///
/// The *mass* of a vertex is what it contributes to the objective's denominator: its degree or its size. If the masses
/// are degrees, isolated vertices have none and are excluded. The other vertices are *active*. The stages index them
/// from 0, and [`Problem::labels`] maps a partition back to the vertices of the graph.
#[derive(Clone, Debug)]
pub struct Problem<'a> {
    /// The adjacency matrix of the active vertices.
    #[doc(hidden)]
    pub adjacency: Cow<'a, Csr<f64>>,
    /// The mass of each active vertex.
    #[doc(hidden)]
    pub masses: Vec<f64>,
    /// The size (first vertex weight) of each active vertex.
    #[doc(hidden)]
    pub sizes: Vec<f64>,
    /// The second and later weights of the active vertices. Empty without a balance constraint.
    #[doc(hidden)]
    pub extra_sizes: Vec<Vec<f64>>,
    /// The function that is minimized.
    #[doc(hidden)]
    pub objective_function: ObjectiveFunction,
    /// The allowed number of clusters.
    #[doc(hidden)]
    pub cluster_count: ClusterCount,
    /// The constraints as the user specified them.
    #[doc(hidden)]
    pub user_constraints: Arc<UserConstraints>,
    /// The constraints on the active vertices.
    #[doc(hidden)]
    pub constraints: Constraints,
    /// The bounds on the total size of a cluster's active vertices that a proof may assume.
    #[doc(hidden)]
    pub bound_limits: Option<SizeBounds>,
    /// The bounds on the size of a cluster that a solution reports.
    #[doc(hidden)]
    pub reported_limits: Option<SizeBounds>,
    /// The input graph.
    #[doc(hidden)]
    pub graph: &'a Graph,
    /// The index in the graph of each active vertex, or `None` if all vertices are active.
    pub(super) active_vertices: Option<Vec<u32>>,
    /// The vertices without mass that still get a cluster, if there are any.
    #[doc(hidden)]
    pub isolated: Option<IsolatedVertices>,
    /// The cache of [`Self::profile`], shared with the problems that have the same active vertices.
    pub(super) profile: Arc<OnceLock<GraphProfile>>,
}

impl<'a> Problem<'a> {
    /// The problem without constraints. It uses only the first weight of each vertex.
    #[doc(hidden)]
    pub fn unconstrained(graph: &'a Graph, cluster_count: ClusterCount, objective: Objective) -> Result<Self> {
        let n = graph.vertex_count();
        let k = match cluster_count {
            ClusterCount::Exactly(k) => k,
            ClusterCount::Free(_) => 1,
        };
        ensure!(k >= 1, "k is 0, but there must be at least one cluster");
        let active_vertices = find_active_vertices(graph, objective);
        let adjacency = match &active_vertices {
            Some(vertices) => Cow::Owned(graph.adjacency().induce_submatrix(vertices)),
            None => Cow::Borrowed(graph.adjacency()),
        };
        let active_count = adjacency.row_count();
        ensure!(
            k <= active_count || active_count == n,
            "k is {k}, but only {active_count} of the {n} vertices have edges; \
             lower k, or include the isolated vertices with {}",
            Parameter::Objective.with_value(Objective::Ratio)
        );
        ensure!(k <= active_count, "k is {k}, but the graph has only {n} vertices; lower k");
        let mut masses = compute_masses(graph, objective, active_vertices.as_deref(), &adjacency);
        let zero_mass_count = masses.iter().filter(|&&mass| mass == 0.0).count();
        ensure!(
            objective == Objective::EdgeCut || zero_mass_count == 0,
            "a vertex has size 0, but {objective} divides by sizes; use positive vertex weights or the objective ncut"
        );
        let substitute_mass =
            ZERO_SIZE_MASS_FRACTION * masses.iter().sum::<f64>() / (k * zero_mass_count.max(active_count / k)) as f64;
        for mass in masses.iter_mut().filter(|mass| **mass == 0.0) {
            *mass = substitute_mass;
        }
        let objective_function = ObjectiveFunction::new(objective, masses.iter().sum(), k);
        Ok(Self::from_parts(graph, active_vertices, adjacency, masses, objective_function, cluster_count))
    }

    /// The problem without constraints on `active_vertices` of `graph`, or on all vertices if that is `None`.
    /// `cluster_count` overrides the number of clusters in `objective_function`.
    pub(super) fn from_parts(
        graph: &'a Graph,
        active_vertices: Option<Vec<u32>>,
        adjacency: Cow<'a, Csr<f64>>,
        masses: Vec<f64>,
        objective_function: ObjectiveFunction,
        cluster_count: ClusterCount,
    ) -> Self {
        let objective_function = match cluster_count {
            ClusterCount::Exactly(k) => ObjectiveFunction { k, is_k_free: false, ..objective_function },
            ClusterCount::Free(_) => ObjectiveFunction { k: 1, is_k_free: true, ..objective_function },
        };
        Self {
            adjacency,
            masses,
            sizes: select_sizes(graph, active_vertices.as_deref()),
            extra_sizes: Vec::new(),
            objective_function,
            cluster_count,
            user_constraints: Arc::default(),
            constraints: Constraints::default(),
            bound_limits: None,
            reported_limits: None,
            graph,
            active_vertices,
            isolated: None,
            profile: Arc::default(),
        }
    }

    /// The unconstrained problem with `k` clusters on a subset of the active vertices. `vertices` must be ascending.
    /// They keep their masses, which include the weight of any edges to the other vertices.
    #[doc(hidden)]
    pub fn restrict_to(&self, vertices: &[u32], k: usize) -> Self {
        let active_vertices = vertices.iter().map(|&v| self.graph_index(v as usize) as u32).collect();
        let adjacency = Cow::Owned(self.adjacency.induce_submatrix(vertices));
        let masses: Vec<f64> = vertices.iter().map(|&v| self.masses[v as usize]).collect();
        let function = ObjectiveFunction { total_mass: masses.iter().sum(), ..self.objective_function };
        Self::from_parts(self.graph, Some(active_vertices), adjacency, masses, function, ClusterCount::Exactly(k))
    }

    /// This problem with `size_limits` in place of its own.
    #[doc(hidden)]
    pub fn with_size_limits(&self, size_limits: SizeLimits) -> Result<Self> {
        self.clone().with_constraints(UserConstraints { size_limits, ..UserConstraints::clone(&self.user_constraints) })
    }

    /// Whether the objective is modularity on a graph of zero volume. Modularity is then reported as 0, and the search
    /// runs on equal masses, for which singleton clusters are optimal.
    #[doc(hidden)]
    pub fn has_undefined_modularity(&self) -> bool {
        self.objective_function.objective == Objective::Modularity && has_zero_volume(Objective::Modularity, self.graph)
    }

    /// Selects the entries of the active vertices from `values`, which must have one for each vertex of the graph.
    /// `description` names the values in the error message.
    pub(super) fn select_active_values<'b>(
        &'b self,
        values: &'b [i32],
        description: &str,
    ) -> Result<impl Iterator<Item = i32> + 'b> {
        let n = self.graph.vertex_count();
        ensure!(
            values.len() == n,
            "there are {} {description} for {n} vertices; expected one per vertex",
            values.len()
        );
        Ok((0..self.vertex_count()).map(|vertex| values[self.graph_index(vertex)]))
    }

    /// The number of active vertices.
    #[doc(hidden)]
    pub fn vertex_count(&self) -> usize {
        self.masses.len()
    }

    /// Estimates the memory of the problem and its graph, in bytes.
    #[doc(hidden)]
    pub fn estimate_bytes(&self) -> f64 {
        let matrix_count = if self.active_vertices.is_some() { 2 } else { 1 };
        let matrix_bytes =
            size_of::<u32>() * self.adjacency.nonzero_count() + size_of::<f64>() * self.adjacency.values.len();
        (matrix_count * matrix_bytes + BYTES_PER_VERTEX * self.graph.vertex_count()) as f64
    }

    /// The structural statistics of the subgraph on the active vertices. They are computed on first use.
    #[doc(hidden)]
    pub fn profile(&self) -> GraphProfile {
        *self.profile.get_or_init(|| GraphProfile::new(&self.adjacency))
    }

    /// The number of clusters.
    pub fn k(&self) -> usize {
        self.objective_function.k
    }

    /// The index in the graph of the active vertex `vertex`.
    #[doc(hidden)]
    pub fn graph_index(&self, vertex: usize) -> usize {
        self.active_vertices.as_ref().map_or(vertex, |graph_indices| graph_indices[vertex] as usize)
    }

    /// The set of partitions that a lower bound for this problem refers to. It ignores fixed vertices and connectivity,
    /// since those constraints only remove partitions.
    #[doc(hidden)]
    pub fn to_bound_problem(&self) -> BoundProblem<'_> {
        BoundProblem {
            adjacency: &self.adjacency,
            masses: &self.masses,
            sizes: &self.sizes,
            size_limits: self.bound_limits.map(|bounds| [bounds.min, bounds.max]),
            k: self.k(),
            objective: self.objective_function.objective,
            resolution: self.objective_function.modularity_resolution().unwrap_or(0.0),
            graph_indices: self.active_vertices.as_deref(),
            graph_vertex_count: self.graph.vertex_count(),
        }
    }

    /// Rescales the edge weights and the masses so that the degrees and the masses have mean 1, for heuristics in
    /// `f32`. The masses are clamped from below, which keeps their inverse square roots in range.
    #[doc(hidden)]
    pub fn rescale(&self) -> RescaledProblem {
        let ScalingUnits { weight_unit, mass_unit } = self.to_bound_problem().compute_units();
        RescaledProblem {
            adjacency: self.adjacency.map(|_, _, weight| weight / weight_unit),
            masses: self.masses.iter().map(|mass| (mass / mass_unit).max(MIN_RESCALED_MASS)).collect(),
            weight_unit,
            mass_unit,
        }
    }
}

/// The vertices of `graph` that count in `objective`, or `None` if all do.
fn find_active_vertices(graph: &Graph, objective: Objective) -> Option<Vec<u32>> {
    let iter_vertices = || 0..graph.vertex_count() as u32;
    let is_active = |vertex: u32| !excludes_vertex(objective, graph, vertex as usize);
    if iter_vertices().all(is_active) { None } else { Some(iter_vertices().filter(|&v| is_active(v)).collect()) }
}

/// The mass of each active vertex under `objective`. `adjacency` is the matrix of the active vertices.
fn compute_masses(
    graph: &Graph,
    objective: Objective,
    active_vertices: Option<&[u32]>,
    adjacency: &Csr<f64>,
) -> Vec<f64> {
    let mut masses = if !objective.uses_degrees() {
        select_sizes(graph, active_vertices)
    } else if has_zero_volume(objective, graph) {
        vec![1.0; adjacency.row_count()]
    } else {
        adjacency.compute_row_sums()
    };
    if graph.counts_self_loops(objective) && graph.self_loops().is_some() {
        for (vertex, mass) in masses.iter_mut().enumerate() {
            let graph_index = active_vertices.map_or(vertex, |graph_indices| graph_indices[vertex] as usize);
            *mass += 2.0 * graph.self_loop_weight(graph_index);
        }
    }
    masses
}

/// The sizes of `vertices` in `graph`, or of all vertices if that is `None`.
fn select_sizes(graph: &Graph, vertices: Option<&[u32]>) -> Vec<f64> {
    match (graph.sizes(), vertices) {
        (Some(sizes), Some(vertices)) => vertices.iter().map(|&vertex| sizes[vertex as usize]).collect(),
        (Some(sizes), None) => sizes.to_vec(),
        (None, _) => vec![1.0; vertices.map_or(graph.vertex_count(), <[u32]>::len)],
    }
}

/// The result of [`Problem::rescale`].
pub struct RescaledProblem {
    /// The adjacency matrix of the active vertices, in units of `weight_unit`.
    pub adjacency: Csr<f64>,
    /// The mass of each active vertex, in units of `mass_unit`.
    pub masses: Vec<f64>,
    /// The original edge weight that corresponds to a rescaled weight of 1.
    pub weight_unit: f64,
    /// The original mass that corresponds to a rescaled mass of 1.
    mass_unit: f64,
}

impl RescaledProblem {
    /// The factor that converts a rescaled eigenvalue, or a rescaled value of Σ cut/mass, to the original units.
    pub fn value_unit(&self) -> f64 {
        self.weight_unit / self.mass_unit
    }
}
