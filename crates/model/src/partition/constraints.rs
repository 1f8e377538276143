//! The constraints on a partition: balance, fixed vertices and connectivity. The search, the rounding and the
//! evaluation all use these definitions.

use tightcut_linalg::{Csr, NONE};

use super::balance::{BalanceConstraints, SizeBounds};
use super::fixed_vertices::{count_fixed_violations, validate_fixed_cluster};
use super::size_limits::SizeLimits;
use crate::clustering::Clustering;
use crate::error::{Error, Result};
use crate::graph::components::find_components;
use crate::message;
use crate::message::{Message, Parameter};

/// The constraints as the user specifies them, before they are evaluated for a graph and a number of clusters.
#[derive(Clone, Debug, Default)]
pub struct UserConstraints {
    /// The limits on the size of each cluster.
    pub size_limits: SizeLimits,
    /// Each cluster's target fraction of the total size. Empty for equal fractions.
    pub targets: Vec<f64>,
    /// For each vertex of the graph, the cluster that it is fixed to, or a negative number if it is free.
    pub fixed: Option<Vec<i32>>,
    /// Whether each cluster must induce a connected subgraph.
    pub connected: bool,
}

/// The constraints on the active vertices of a problem.
#[derive(Clone, Debug, Default)]
pub struct Constraints {
    /// The size bounds of each cluster.
    pub balance: BalanceConstraints,
    /// For each active vertex, the cluster that it is fixed to, or `NONE`. Empty if the user has given no such array.
    pub fixed_vertices: Vec<u32>,
    /// Whether each cluster must induce a connected subgraph.
    pub connected: bool,
}

/// The infeasibility of a partition.
pub(super) struct ConstraintViolation {
    /// The sum of the size violations, each as a fraction of the total size, plus the number of all other violations.
    pub amount: f64,
    /// A description of one violated constraint.
    pub reason: Message,
}

impl Constraints {
    /// Checks necessary conditions for a partition into `k` clusters to satisfy the fixed vertices and the
    /// connectivity.
    ///
    /// # Errors
    ///
    /// [`Error::Infeasible`] if a condition fails, and [`Error::Invalid`] if a fixed cluster is not below `k`.
    pub fn check_satisfiable(&self, adjacency: &Csr<f64>, sizes: &[f64], k: usize) -> Result<()> {
        self.check_fixed_vertices(sizes, k)?;
        if self.connected
            && let Some(reason) = self.find_connectivity_conflict(adjacency, sizes, k)
        {
            return Err(Error::Infeasible(message!(
                "{reason}; change k or the constraints, or remove {}",
                Parameter::Connected
            )));
        }
        Ok(())
    }

    /// Checks that the fixed vertices leave a vertex for every cluster, and overload none.
    fn check_fixed_vertices(&self, sizes: &[f64], k: usize) -> Result<()> {
        // The total size of each cluster's fixed vertices, or `None` if it has none.
        let mut fixed_sizes = vec![None; k];
        let mut free_count = sizes.len();
        for (&cluster, size) in self.fixed_vertices.iter().zip(sizes) {
            if cluster != NONE {
                validate_fixed_cluster(cluster, k)?;
                *fixed_sizes[cluster as usize].get_or_insert(0.0) += size;
                free_count -= 1;
            }
        }
        let empty_count = fixed_sizes.iter().filter(|size| size.is_none()).count();
        if free_count < empty_count {
            return Err(Error::Infeasible(message!(
                "{empty_count} clusters have no fixed vertex, but only {free_count} vertices are free; \
                 fix fewer vertices"
            )));
        }
        for (cluster, fixed_size) in fixed_sizes.into_iter().enumerate() {
            if let Some(size) = fixed_size
                && self.balance.remaining_capacity(cluster, size) < 0.0
            {
                let max_size = self.balance.remaining_capacity(cluster, 0.0);
                return Err(Error::Infeasible(message!(
                    "the fixed vertices of cluster {cluster} have size {size}, but its maximum size is {max_size}"
                )));
            }
        }
        Ok(())
    }

    /// The reason why the graph's components rule out `k` connected clusters, if they do.
    fn find_connectivity_conflict(&self, adjacency: &Csr<f64>, sizes: &[f64], k: usize) -> Option<String> {
        let components = find_components(adjacency, |_, _| true);
        if components.cluster_count > k {
            return Some(format!("{k} connected clusters cannot cover {} components", components.cluster_count));
        }
        self.find_component_fixing_conflict(&components, k)
            .or_else(|| self.find_component_size_conflict(&components, sizes, k))
    }

    /// The reason why the fixed vertices in `components` rule out `k` connected clusters, if they do.
    fn find_component_fixing_conflict(&self, components: &Clustering, k: usize) -> Option<String> {
        let mut component_of_cluster = vec![NONE; k];
        let mut has_fixed_vertex = vec![false; components.cluster_count];
        for (&cluster, &component) in self.fixed_vertices.iter().zip(&components.labels) {
            if cluster == NONE {
                continue;
            }
            let previous_component = std::mem::replace(&mut component_of_cluster[cluster as usize], component);
            if previous_component != NONE && previous_component != component {
                return Some(format!(
                    "cluster {cluster} has fixed vertices in two components, so it cannot be connected"
                ));
            }
            has_fixed_vertex[component as usize] = true;
        }
        let fixed_cluster_count = component_of_cluster.iter().filter(|&&component| component != NONE).count();
        let free_component_count = has_fixed_vertex.iter().filter(|&&has_fixed| !has_fixed).count();
        let required_count = fixed_cluster_count + free_component_count;
        (required_count > k).then(|| {
            format!(
                "the fixed clusters and the components without fixed vertices need {required_count} clusters, not {k}"
            )
        })
    }

    /// The reason why the size bounds rule out `k` connected clusters, if they do. Each of `components` must be split
    /// into an integer number of clusters.
    fn find_component_size_conflict(&self, components: &Clustering, sizes: &[f64], k: usize) -> Option<String> {
        let SizeBounds { min, max } = self.balance.envelope()?;
        let mut min_total_count = 0.0;
        let mut max_total_count = 0.0;
        for (size, vertex_count) in components.sum_by_cluster(sizes).into_iter().zip(components.count_members()) {
            let min_count = (size / max).ceil().max(1.0);
            let max_count = (size / min).floor().min(vertex_count as f64);
            if min_count > max_count {
                return Some(format!(
                    "a component of size {size} cannot be split into connected clusters of size {min} to {max}"
                ));
            }
            min_total_count += min_count;
            max_total_count += max_count;
        }
        if (min_total_count..=max_total_count).contains(&(k as f64)) {
            return None;
        }
        Some(format!(
            "the components allow {min_total_count} to {max_total_count} connected clusters of size {min} to {max}, \
             not {k}"
        ))
    }

    /// The violation of the constraints by `labels`, or `None` if they all hold.
    ///
    /// `vertex_counts` has the number of active vertices in each cluster. `loads[weight index][cluster]` has the
    /// cluster sizes, which are compared with `balance`; both include any isolated vertices. `misplaced_isolated_count`
    /// is the number of fixed isolated vertices that are in another cluster.
    pub(super) fn find_violation(
        &self,
        adjacency: &Csr<f64>,
        labels: &[u32],
        vertex_counts: &[usize],
        balance: &BalanceConstraints,
        loads: &[Vec<f64>],
        misplaced_isolated_count: usize,
    ) -> Option<ConstraintViolation> {
        let empty_count = vertex_counts.iter().filter(|&&count| count == 0).count();
        let misplaced_count = count_fixed_violations(&self.fixed_vertices, labels) + misplaced_isolated_count;
        let extra_component_count = if self.connected {
            let components = find_components(adjacency, |u, v| labels[u] == labels[v]);
            components.cluster_count.saturating_sub(vertex_counts.len())
        } else {
            0
        };
        let mut amount = (empty_count + misplaced_count + extra_component_count) as f64;
        let mut size_reason = None;
        for (weight_index, (constraint, sizes)) in balance.iter_weights().zip(loads).enumerate() {
            let total_size = sizes.iter().sum::<f64>().max(f64::MIN_POSITIVE);
            for (cluster, &size) in sizes.iter().enumerate() {
                let violation = constraint.violation(cluster, size);
                if violation > 0.0 {
                    amount += violation / total_size;
                    size_reason.get_or_insert_with(|| {
                        let SizeBounds { min, max } = constraint.bounds()[cluster];
                        let weight_label =
                            if loads.len() > 1 { format!(" in weight {}", weight_index + 1) } else { String::new() };
                        message!("a cluster has size {size}{weight_label}, outside the limits of {min} to {max}")
                    });
                }
            }
        }
        let reason = match size_reason {
            Some(reason) => reason,
            None if misplaced_count > 0 => "a fixed vertex is in another cluster".into(),
            None if extra_component_count > 0 => "a cluster is not connected".into(),
            None if empty_count > 0 => "a cluster is empty".into(),
            None => return None,
        };
        Some(ConstraintViolation { amount, reason })
    }
}
