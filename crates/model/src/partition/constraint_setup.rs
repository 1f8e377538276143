//! Conversion of the user's constraints to those of a problem with a given or free number of clusters.
//!
//! Three sets of size bounds are derived from the user's limits:
//!
//! - The search and the feasibility check use [`Constraints::balance`], which a given k tightens: if k − 1 clusters
//!   have a size of at most `max` each, the last one must contain the remainder.
//! - A proof gets [`Problem::bound_limits`], which admit every partition that its claim refers to. A bound on
//!   modularity is a claim for any k, so it gets no limit that depends on k: no tightened bound, no balance and no
//!   target.
//! - A solution reports [`Problem::reported_limits`].

use std::borrow::Cow;
use std::ops::RangeInclusive;
use std::sync::Arc;

use tightcut_linalg::NONE;
use tightcut_proof::objective::Objective;

use super::balance::{BalanceConstraints, SizeBounds};
use super::constraints::{Constraints, UserConstraints};
use super::fixed_vertices::validate_fixed_cluster;
use super::isolated::IsolatedVertices;
use super::membership::excludes_vertex;
use super::problem::{ClusterCount, Problem};
use super::size_limits::{SizeLimits, normalize_targets};
use crate::error::{Error, Result};
use crate::graph::components::find_components;
use crate::message::{Message, Nested, Parameter};
use crate::{ensure, message};

/// The allowed imbalance ε if targets are given without one.
pub const DEFAULT_IMBALANCE: f64 = 0.03;
/// Maximum number of cluster counts that [`Problem::list_nearest_subproblems`] examines.
const MAX_EXAMINED_COUNTS: usize = 64;

/// A lower or upper limit on the number of clusters.
struct CountLimit {
    /// The limit, inclusive.
    count: usize,
    /// The constraint that implies it, as a noun phrase.
    source: Message,
}

impl<'a> Problem<'a> {
    /// Adds `user_constraints` to a problem without constraints.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if a constraint is malformed, and [`Error::Infeasible`] if the constraints are found to rule
    /// out every partition.
    #[doc(hidden)]
    pub fn with_constraints(mut self, user_constraints: impl Into<Arc<UserConstraints>>) -> Result<Self> {
        let user_constraints = user_constraints.into();
        let targets = self.validate_targets(&user_constraints.targets)?;
        let mut size_limits = user_constraints.size_limits;
        if !targets.is_empty() && !size_limits.has_balance_constraint() {
            size_limits.balance = Some(DEFAULT_IMBALANCE);
        }
        self.validate_size_limits(size_limits)?;
        let fixed_vertices = match &user_constraints.fixed {
            Some(fixed) => {
                let clusters = self.select_active_values(fixed, "fixed labels")?;
                clusters.map(|cluster| u32::try_from(cluster).unwrap_or(NONE)).collect()
            }
            None => Vec::new(),
        };
        if size_limits.has_balance_constraint() {
            let select_active =
                |sizes: &Vec<f64>| (0..self.vertex_count()).map(|v| sizes[self.graph_index(v)]).collect();
            self.extra_sizes = self.graph.extra_sizes.iter().map(select_active).collect();
        }

        let isolated = self.select_isolated_members(&user_constraints, size_limits)?;
        let member_sizes = self.collect_member_sizes(isolated.as_ref());
        let bounds_for_any_k = size_limits.keep_k_independent_only().evaluate_envelope(&member_sizes[0], 1, &[])?;
        let (cluster_count, mut balance) = match self.cluster_count.clone() {
            ClusterCount::Exactly(k) => {
                if let Some(cluster) = find_max_fixed_cluster(&user_constraints) {
                    validate_fixed_cluster(cluster, k)?;
                }
                (ClusterCount::Exactly(k), build_balance_constraints(size_limits, &member_sizes, k, &targets)?)
            }
            ClusterCount::Free(counts) => {
                let counts = self.restrict_counts(counts, &user_constraints, bounds_for_any_k, &member_sizes[0])?;
                (ClusterCount::Free(counts), BalanceConstraints::new(bounds_for_any_k.map(|bounds| vec![bounds])))
            }
        };

        let mut claim_bounds = balance.envelope();
        let mut reported_bounds = claim_bounds;
        if self.objective_function.objective == Objective::Modularity {
            claim_bounds = bounds_for_any_k;
            reported_bounds = size_limits.evaluate_envelope(&member_sizes[0], self.k(), &targets)?;
        }
        // The proof covers only the active vertices, and the isolated ones could all be in one cluster.
        let isolated_size: f64 = isolated.iter().flat_map(|isolated| &isolated.sizes[0]).sum();
        self.bound_limits = claim_bounds.map(|bounds| bounds.relax_min(isolated_size));
        self.reported_limits = reported_bounds;
        self.cluster_count = cluster_count;

        self.isolated = isolated;
        if let Some(isolated) = &mut self.isolated {
            isolated.limits = balance;
            balance = isolated.compute_necessary_limits();
        }
        self.constraints = Constraints { balance, fixed_vertices, connected: user_constraints.connected };
        if let ClusterCount::Exactly(k) = self.cluster_count {
            self.constraints.check_satisfiable(&self.adjacency, &self.sizes, k)?;
        }
        self.user_constraints = user_constraints;
        Ok(self)
    }

    /// The problem with exactly `k` clusters, and the same masses and user constraints.
    #[doc(hidden)]
    pub fn with_cluster_count(&self, k: usize) -> Result<Problem<'_>> {
        let counts = self.cluster_count.range();
        if !counts.contains(&k) {
            let (min, max) = counts.into_inner();
            return Err(Error::Infeasible(message!(
                "k is {k}, but the constraints allow only {min} to {max} clusters"
            )));
        }
        let problem = Problem::from_parts(
            self.graph,
            self.active_vertices.clone(),
            Cow::Borrowed(&*self.adjacency),
            self.masses.clone(),
            self.objective_function,
            ClusterCount::Exactly(k),
        );
        Problem { profile: self.profile.clone(), ..problem }.with_constraints(self.user_constraints.clone())
    }

    /// The problems that [`Self::with_cluster_count`] accepts, by ascending distance of their cluster count from `k`.
    #[doc(hidden)]
    pub fn list_nearest_subproblems(&self, k: usize) -> impl Iterator<Item = Problem<'_>> {
        let (min, max) = self.cluster_count.range().into_inner();
        let center = k.clamp(min, max);
        let first_count = center.saturating_sub(MAX_EXAMINED_COUNTS).max(min);
        let last_count = (center + MAX_EXAMINED_COUNTS).min(max);
        let mut counts: Vec<usize> = (first_count..=last_count).collect();
        counts.sort_by_key(|count| count.abs_diff(center));
        counts.truncate(MAX_EXAMINED_COUNTS);
        counts.into_iter().filter_map(|count| self.with_cluster_count(count).ok())
    }

    /// Validates `targets`, and returns them normalized.
    fn validate_targets(&self, targets: &[f64]) -> Result<Vec<f64>> {
        ensure!(
            targets.is_empty() || !self.objective_function.is_k_free,
            "{} has one fraction for each cluster, so it requires the number of clusters as {}",
            Parameter::Targets,
            Parameter::K
        );
        normalize_targets(targets, self.k())
    }

    /// Rejects `size_limits` if they would ignore a vertex weight, or make the edge cut trivial.
    fn validate_size_limits(&self, size_limits: SizeLimits) -> Result<()> {
        let weight_count = 1 + self.graph.extra_sizes.len();
        let objective = self.objective_function.objective;
        let ignores_sizes = objective.uses_degrees() && !size_limits.any();
        ensure!(
            weight_count == 1 || size_limits.has_balance_constraint() || ignores_sizes,
            "each vertex has {weight_count} weights, of which only the first would count; \
             balance all with {}, or pass one as {}",
            Parameter::Balance.with_value(DEFAULT_IMBALANCE),
            Parameter::VertexWeights
        );
        ensure!(
            objective != Objective::EdgeCut || size_limits.any() || self.cluster_count == ClusterCount::Exactly(1),
            "edge-cut requires a size limit, or it would cut off single vertices; add {}, for example",
            Parameter::Balance.with_value(DEFAULT_IMBALANCE)
        );
        Ok(())
    }

    /// The vertices without mass that still get a cluster: the fixed ones, and all of them under a balance constraint,
    /// unless the clusters must be connected.
    fn select_isolated_members(
        &self,
        user_constraints: &UserConstraints,
        size_limits: SizeLimits,
    ) -> Result<Option<IsolatedVertices>> {
        if self.active_vertices.is_none() {
            return Ok(None);
        }
        let fixed = user_constraints.fixed.as_deref();
        let is_fixed = |vertex: usize| fixed.is_some_and(|fixed| fixed[vertex] >= 0);
        let includes_all = size_limits.has_balance_constraint() && !user_constraints.connected;
        let is_member = |&vertex: &usize| {
            excludes_vertex(self.objective_function.objective, self.graph, vertex) && (includes_all || is_fixed(vertex))
        };
        let vertices: Vec<u32> = (0..self.graph.vertex_count()).filter(is_member).map(|vertex| vertex as u32).collect();
        let Some(first_vertex) = vertices.first() else { return Ok(None) };
        if user_constraints.connected {
            return Err(Error::Infeasible(message!(
                "vertex number {} is fixed but has no edge, so its cluster cannot be connected; \
                 make it free, or remove {}",
                first_vertex + 1,
                Parameter::Connected
            )));
        }
        let graph_sizes = &self.graph.collect_all_sizes()[..=self.extra_sizes.len()];
        Ok(Some(IsolatedVertices::new(vertices, graph_sizes, fixed)))
    }

    /// For each vertex weight in use, the sizes of the active vertices followed by those of `isolated`.
    #[doc(hidden)]
    pub fn collect_member_sizes(&self, isolated: Option<&IsolatedVertices>) -> Vec<Cow<'_, [f64]>> {
        let active_sizes = std::iter::once(&self.sizes).chain(&self.extra_sizes).map(Vec::as_slice);
        match isolated {
            Some(isolated) => active_sizes
                .zip(&isolated.sizes)
                .map(|(sizes, isolated_sizes)| Cow::Owned([sizes, isolated_sizes].concat()))
                .collect(),
            None => active_sizes.map(Cow::Borrowed).collect(),
        }
    }

    /// The subrange of `counts` that no constraint rules out by a counting argument. `size_bounds` must hold for any
    /// number of clusters, and `sizes` has the size of each vertex that gets a cluster.
    fn restrict_counts(
        &self,
        counts: RangeInclusive<usize>,
        user_constraints: &UserConstraints,
        size_bounds: Option<SizeBounds>,
        sizes: &[f64],
    ) -> Result<RangeInclusive<usize>> {
        let range_source = message!("the range of {}", Parameter::K);
        let mut lower_limits = vec![CountLimit { count: (*counts.start()).max(1), source: range_source.clone() }];
        let mut upper_limits = vec![
            CountLimit { count: *counts.end(), source: range_source },
            CountLimit {
                count: self.vertex_count(),
                source: message!("the number of vertices that can form a cluster"),
            },
        ];
        if let Some(cluster) = find_max_fixed_cluster(user_constraints) {
            let source = message!("cluster {cluster} in {}", Parameter::Fixed);
            lower_limits.push(CountLimit { count: cluster as usize + 1, source });
        }
        if user_constraints.connected {
            let component_count = find_components(&self.adjacency, |_, _| true).cluster_count;
            let source = message!("{} on {component_count} components", Parameter::Connected);
            lower_limits.push(CountLimit { count: component_count, source });
        }
        if let Some(SizeBounds { min: min_size, max: max_size }) = size_bounds {
            let total_size: f64 = sizes.iter().sum();
            let required_size = sizes.iter().copied().fold(min_size, f64::max);
            if required_size > max_size {
                return Err(Error::Infeasible(message!(
                    "the size limits are infeasible: a cluster needs a size of {required_size}, \
                     but the maximum size is {max_size}"
                )));
            }
            let source = message!("a maximum size of {max_size} in a total of {total_size}");
            lower_limits.push(CountLimit { count: (total_size / max_size).ceil() as usize, source });
            if min_size > 0.0 {
                let source = message!("a minimum size of {min_size} in a total of {total_size}");
                upper_limits.push(CountLimit { count: (total_size / min_size) as usize, source });
            }
        }
        let lower = lower_limits.into_iter().max_by_key(|limit| limit.count).expect("the range gives a lower limit");
        let upper = upper_limits.into_iter().min_by_key(|limit| limit.count).expect("the range gives an upper limit");
        if lower.count > upper.count {
            return Err(Error::Infeasible(message!(
                "no number of clusters is feasible: {} needs at least {}, but {} allows at most {}",
                Nested(&lower.source),
                lower.count,
                Nested(&upper.source),
                upper.count
            )));
        }
        Ok(lower.count..=upper.count)
    }
}

/// The highest cluster that a vertex is fixed to, or `None` if no vertex is fixed.
fn find_max_fixed_cluster(user_constraints: &UserConstraints) -> Option<u32> {
    let &max_cluster = user_constraints.fixed.as_ref()?.iter().max()?;
    u32::try_from(max_cluster).ok()
}

/// The bounds of each of `k` clusters in each vertex weight. Only the balance applies to the weights after the first.
fn build_balance_constraints(
    size_limits: SizeLimits,
    member_sizes: &[Cow<'_, [f64]>],
    k: usize,
    targets: &[f64],
) -> Result<BalanceConstraints> {
    let mut bounds_by_weight = vec![size_limits.compute_bounds(&member_sizes[0], k, targets)?];
    for (weight_number, sizes) in (2..).zip(&member_sizes[1..]) {
        let add_context =
            |error: Error| Error::Infeasible(message!("in weight {weight_number}, {}", Nested(&error.message())));
        bounds_by_weight.push(size_limits.keep_balance_only().compute_bounds(sizes, k, targets).map_err(add_context)?);
    }
    Ok(BalanceConstraints::new(bounds_by_weight))
}
