//! Certificates: a claimed lower bound, with the dual solution that proves it.

use std::borrow::Cow;

use tightcut_linalg::{Csr, MultiVector};
use tightcut_proof::dual::{Dual, RelaxationKind};
use tightcut_proof::objective::Objective;

use crate::error::{Error, Result};
use crate::graph::{Graph, Order};
use crate::message;
use crate::partition::{ClusterCount, Problem, SizeBounds, SizeLimits, UserConstraints};
use crate::recipe::Recipe;

/// The initial value of the 64-bit FNV-1a hash.
const FNV_OFFSET_BASIS: u64 = 0xcbf2_9ce4_8422_2325;
/// The multiplier of the 64-bit FNV-1a hash.
const FNV_PRIME: u64 = 0x100_0000_01b3;

/// A claimed lower bound, with the dual variables that prove it.
///
/// `tightcut::verify` checks a certificate, and `tightcut::io::write_certificate` saves it. Its arrays use the vertex
/// indices of the graph.
#[derive(Clone, Debug)]
pub struct Certificate {
    /// The number of clusters.
    pub k: usize,
    /// The objective that is bounded.
    pub objective: Objective,
    /// The claimed lower bound. For modularity it is a bound on 1 − modularity, and holds for any number of clusters.
    pub bound: f64,
    /// The resolution, if the objective is modularity.
    pub resolution: Option<f64>,
    /// The vertex order, if the graph was read from an edge list.
    pub order: Option<Order>,
    /// The options with which the graph was built, if it came from a `tightcut::Dataset`.
    pub recipe: Option<Recipe>,
    /// Whether the claim counts the graph's self-loops. Otherwise it refers to the graph without them.
    #[doc(hidden)]
    pub counts_self_loops: bool,
    /// A hash of the graph. It is only used to explain a failed verification on a different graph.
    #[doc(hidden)]
    pub fingerprint: Option<u64>,
    /// The `[minimum, maximum]` size of a cluster, if the claim assumes size limits.
    #[doc(hidden)]
    pub limits: Option<[f64; 2]>,
    /// The dual variables.
    #[doc(hidden)]
    pub dual: Dual,
    /// Approximate eigenvectors on the active vertices. They speed up the proof, which does not trust them.
    #[doc(hidden)]
    pub eigenvectors: Option<MultiVector<f32>>,
}

/// The FNV-1a hash of the 64-bit words of the adjacency matrix, the sizes and, with `counts_self_loops`, the
/// self-loops.
fn compute_fingerprint(graph: &Graph, counts_self_loops: bool) -> u64 {
    let adjacency = graph.adjacency();
    let indices = adjacency.offsets.iter().chain(&adjacency.columns).map(|&index| u64::from(index));
    let edge_weights = (0..adjacency.nonzero_count()).map(|entry| adjacency.value(entry));
    let sizes = graph.sizes().unwrap_or_default();
    let self_loops = if counts_self_loops { graph.self_loops().unwrap_or_default() } else { &[] };
    let values = edge_weights.chain(sizes.iter().chain(self_loops).copied());
    indices.chain(values.map(f64::to_bits)).fold(FNV_OFFSET_BASIS, |hash, word| (hash ^ word).wrapping_mul(FNV_PRIME))
}

/// A sparse matrix with `row_count` rows and no entries.
fn create_zero_matrix<T>(row_count: usize) -> Csr<T> {
    Csr { offsets: vec![0; row_count + 1], ..Csr::default() }
}

impl Certificate {
    /// The certificate of the spectral bound: α = 1 and all other dual variables are 0, which gives the Laplacian. Its
    /// claimed bound is initially 0.
    #[doc(hidden)]
    pub fn create_spectral(problem: &Problem<'_>, form: RelaxationKind) -> Self {
        let bound_problem = problem.to_bound_problem();
        let arc_count = bound_problem.adjacency.nonzero_count();
        let limit_multiplier_count =
            if bound_problem.size_limits.is_some() { bound_problem.graph_vertex_count } else { 0 };
        let dual = Dual {
            relaxation: form,
            laplacian_coefficients: vec![1.0; arc_count],
            flow_coefficients: create_zero_matrix(arc_count),
            anchors: create_zero_matrix(1),
            anchor_multipliers: create_zero_matrix(bound_problem.graph_vertex_count),
            limit_multipliers: [vec![0.0; limit_multiplier_count], vec![0.0; limit_multiplier_count]],
            assignment_multipliers: Vec::new(),
            mass_variance_multiplier: 0.0,
            half_mass_multipliers: Vec::new(),
        };
        let counts_self_loops = problem.graph.counts_self_loops(bound_problem.objective);
        Self {
            k: bound_problem.k,
            objective: bound_problem.objective,
            bound: 0.0,
            resolution: problem.objective_function.modularity_resolution(),
            order: problem.graph.ordering.as_ref().map(|ordering| ordering.order),
            recipe: None,
            counts_self_loops,
            fingerprint: Some(compute_fingerprint(problem.graph, counts_self_loops)),
            limits: bound_problem.size_limits,
            dual,
            eigenvectors: None,
        }
    }

    /// The `(minimum, maximum)` cluster size, if the bound holds only for partitions within size limits.
    pub fn size_limits(&self) -> Option<(f64, f64)> {
        self.limits.map(Into::into)
    }

    /// Whether `graph` has self-loops that the objective counts, but the claim refers to the graph without them.
    pub fn ignores_self_loops_of(&self, graph: &Graph) -> bool {
        !self.counts_self_loops && graph.counts_self_loops(self.objective) && graph.self_loops().is_some()
    }

    /// The graph that the claim refers to: `graph`, whose self-loops count only if the claim counts them.
    #[doc(hidden)]
    pub fn select_graph<'a>(&self, graph: &'a Graph) -> Cow<'a, Graph> {
        let has_merged_points = self.recipe.as_ref().is_some_and(|recipe| recipe.weights_identical_points);
        // Self-loops lower every objective except modularity, so a bound that counts them also holds without them.
        if has_merged_points && self.counts_self_loops && !graph.counts_self_loops(self.objective) {
            Cow::Owned(graph.restore_merged_points())
        } else if self.ignores_self_loops_of(graph) {
            graph.without_self_loops()
        } else {
            Cow::Borrowed(graph)
        }
    }

    /// Whether the claim applies to all partitions of `graph` within `limits`. For modularity, these are the partitions
    /// into any number of clusters.
    ///
    /// # Errors
    ///
    /// As for [`Self::covers_targets`].
    pub fn covers(&self, graph: &Graph, limits: SizeLimits) -> Result<bool> {
        self.covers_targets(graph, limits, &[])
    }

    /// Like [`Self::covers`], for clusters with the target fractions `targets`, as in
    /// [`Settings::targets`](crate::settings::Settings::targets).
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] or [`Error::Infeasible`] if the certificate has size limits, and `limits` and `targets` do
    /// not define a valid problem on `graph` with its k and objective.
    pub fn covers_targets(&self, graph: &Graph, limits: SizeLimits, targets: &[f64]) -> Result<bool> {
        let Some([certified_min, certified_max]) = self.limits else { return Ok(true) };
        if !limits.any() && targets.is_empty() {
            return Ok(false);
        }
        let graph = self.select_graph(graph);
        let is_for_any_k = self.objective == Objective::Modularity && targets.is_empty();
        let cluster_count = if is_for_any_k { ClusterCount::ANY } else { ClusterCount::Exactly(self.k) };
        let constraints =
            UserConstraints { size_limits: limits, targets: targets.to_vec(), ..UserConstraints::default() };
        let problem = Problem::unconstrained(&graph, cluster_count, self.objective)?.with_constraints(constraints)?;
        let requested = problem.bound_limits.unwrap_or(SizeBounds::UNBOUNDED);
        Ok(certified_min <= requested.min && requested.max <= certified_max)
    }

    /// Estimates the memory of the certificate, in bytes.
    pub(crate) fn estimate_bytes(&self) -> usize {
        let Dual { laplacian_coefficients, flow_coefficients, anchors, anchor_multipliers: multipliers, .. } =
            &self.dual;
        let coefficient_count = laplacian_coefficients.len() + flow_coefficients.nonzero_count();
        let sparse_entry_count = anchors.nonzero_count() + multipliers.nonzero_count();
        let vector_entry_count =
            self.eigenvectors.as_ref().map_or(0, |vectors| vectors.row_count() * vectors.column_count());
        // Each coefficient and each sparse entry is counted with one index.
        (size_of::<u32>() + size_of::<f32>()) * coefficient_count
            + (size_of::<u32>() + size_of::<f64>()) * sparse_entry_count
            + size_of::<f32>() * vector_entry_count
    }

    /// Checks the vertex count, the edge count and the fingerprint of `graph` against the certificate.
    ///
    /// # Errors
    ///
    /// [`Error::Unproved`], which describes the difference, if the certificate was made for another graph.
    #[doc(hidden)]
    pub fn check_graph(&self, graph: &Graph) -> Result<()> {
        let vertex_count = self.dual.anchor_multipliers.row_count();
        let edge_count = self.dual.laplacian_coefficients.len() / 2;
        let difference = if vertex_count != graph.vertex_count() || edge_count != graph.edge_count() {
            format!(
                ", with {vertex_count} vertices and {edge_count} edges, not {} and {}",
                graph.vertex_count(),
                graph.edge_count()
            )
        } else if self.fingerprint.is_some_and(|hash| hash != compute_fingerprint(graph, self.counts_self_loops)) {
            ": the counts agree, but edges, weights, self-loops or sizes differ".into()
        } else {
            return Ok(());
        };
        let hint = "pass the same input, and only the options that it was built with";
        Err(Error::Unproved(message!("the certificate is for another graph{difference}; {hint}")))
    }
}
