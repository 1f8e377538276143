//! The objectives and the constraints as the user documentation defines them. This shares no code with the library.

use std::ops::RangeInclusive;

use tightcut::{Objective, Size};

use super::case::Case;

/// The absolute tolerance in a comparison of sizes, which are multiples of 1/4.
const SIZE_TOLERANCE: f64 = 1e-9;

/// A set of vertices, with one bit for each.
pub type VertexSet = u32;

/// Evaluates partitions of one case from the definitions.
pub struct Oracle<'a> {
    /// The graph and the constraints.
    case: &'a Case,
    /// The objective, which may differ from the case's if that is automatic.
    objective: Objective,
    /// The resolution, if the objective is modularity.
    resolution: f64,
    /// The mass of each vertex: its degree or its size, depending on the objective.
    masses: Vec<f64>,
    /// The vertices that count toward the objective.
    pub active: VertexSet,
    /// The vertices that get a cluster.
    pub members: VertexSet,
}

fn contains(set: VertexSet, vertex: usize) -> bool {
    set >> vertex & 1 == 1
}

fn sum_over(set: VertexSet, values: &[f64]) -> f64 {
    (0..values.len()).filter(|&v| contains(set, v)).map(|v| values[v]).sum()
}

/// The clusters of `labels`, by ascending label, within `vertices`. An unused label gives an empty set.
pub fn collect_clusters(labels: &[i32], vertices: VertexSet) -> Vec<VertexSet> {
    let collect_cluster =
        |label: i32| (0..labels.len()).filter(|&v| labels[v] == label).map(|v| 1 << v).sum::<VertexSet>() & vertices;
    (0..=labels.iter().copied().max().unwrap()).map(collect_cluster).collect()
}

/// Every partition of `vertices` into non-empty sets.
pub fn enumerate_partitions(vertices: VertexSet) -> Vec<Vec<VertexSet>> {
    let mut partitions = vec![Vec::new()];
    for vertex_bit in (0..VertexSet::BITS).map(|v| 1 << v).filter(|bit| vertices & bit != 0) {
        // The vertex joins each existing set in turn, and then forms a new one.
        let extend_partition = |partition: Vec<VertexSet>| {
            (0..=partition.len()).map(move |index| {
                let mut extended = partition.clone();
                extended.resize(partition.len().max(index + 1), 0);
                extended[index] |= vertex_bit;
                extended
            })
        };
        partitions = partitions.into_iter().flat_map(extend_partition).collect();
    }
    partitions
}

impl<'a> Oracle<'a> {
    pub fn new(case: &'a Case, objective: Objective, resolution: f64) -> Self {
        let settings = &case.settings;
        let n = case.sizes.len();
        let mut masses = if objective.uses_degrees() { vec![0.0; n] } else { case.sizes.clone() };
        for &(u, v, weight) in &case.edges {
            if objective.uses_degrees() && (u != v || objective == Objective::Modularity) {
                masses[u] += weight;
                masses[v] += weight;
            }
        }
        let is_massless = masses.iter().all(|&mass| mass == 0.0);
        let are_all_active = !objective.uses_degrees() || n == 1 || (objective == Objective::Modularity && is_massless);
        let is_balanced = settings.limits.balance.is_some() || !settings.targets.is_empty();
        let select_vertices = |includes: &dyn Fn(usize) -> bool| (0..n).filter(|&v| includes(v)).map(|v| 1 << v).sum();
        let active = select_vertices(&|v| are_all_active || masses[v] > 0.0);
        let is_fixed = |v: usize| settings.fixed.as_ref().is_some_and(|fixed| fixed[v] >= 0);
        let members = active | select_vertices(&|v| is_fixed(v) || (is_balanced && !settings.connected));
        Self { case, objective, resolution, masses, active, members }
    }

    pub fn compute_size(&self, set: VertexSet) -> f64 {
        sum_over(set, &self.case.sizes)
    }

    /// The objective's value for `clusters`.
    pub fn evaluate(&self, clusters: &[VertexSet]) -> f64 {
        let total_mass: f64 = self.masses.iter().sum();
        if self.objective == Objective::Modularity && total_mass == 0.0 {
            return 1.0;
        }
        let evaluate_cluster = |&set: &VertexSet| {
            let mut cut = 0.0;
            let mut internal_weight = 0.0;
            for &(u, v, weight) in &self.case.edges {
                if contains(set, u) != contains(set, v) {
                    cut += weight;
                } else if u != v && contains(set, u) {
                    internal_weight += weight;
                }
            }
            let mass = sum_over(set, &self.masses);
            let other_mass = sum_over(!set, &self.masses);
            let denominator = match self.objective {
                Objective::Modularity => return cut / total_mass + self.resolution * (mass / total_mass).powi(2),
                Objective::Auto | Objective::Ncut | Objective::Ratio => mass,
                Objective::Ncheeger | Objective::Cheeger => mass.min(other_mass),
                Objective::AsymmetricCheeger => ((clusters.len() - 1) as f64 * mass).min(other_mass),
                Objective::Minmax => 2.0 * internal_weight,
                Objective::EdgeCut => 2.0,
            };
            if cut == 0.0 { 0.0 } else { cut / denominator.abs() }
        };
        clusters.iter().map(evaluate_cluster).sum()
    }

    /// The range from the explicit minimum to the explicit maximum size, which are independent of k.
    pub fn get_explicit_limits(&self) -> RangeInclusive<f64> {
        let to_absolute = |size: Size| match size {
            Size::Absolute(size) => size,
            Size::Percent(percent) => percent / 100.0 * self.compute_size(self.members),
            Size::AboveEven(_) => unreachable!("no case has this limit"),
        };
        let limits = self.case.settings.limits;
        limits.min.map_or(0.0, to_absolute)..=limits.max.map_or(f64::INFINITY, to_absolute)
    }

    pub fn are_sizes_within(&self, clusters: &[VertexSet], limits: &RangeInclusive<f64>) -> bool {
        let allowed_sizes = limits.start() - SIZE_TOLERANCE..=limits.end() + SIZE_TOLERANCE;
        clusters.iter().all(|&set| allowed_sizes.contains(&self.compute_size(set)))
    }

    fn is_connected(&self, set: VertexSet) -> bool {
        let mut reached = set.isolate_lowest_one();
        for _ in 0..self.masses.len() {
            for &(u, v, _) in &self.case.edges {
                if contains(reached, u) || contains(reached, v) {
                    reached |= (1 << u | 1 << v) & set;
                }
            }
        }
        reached == set
    }

    /// Whether `set` satisfies the constraints on the cluster `label`, in a partition into `k` clusters.
    fn is_allowed(&self, set: VertexSet, label: usize, k: usize) -> bool {
        let settings = &self.case.settings;
        let balance = settings.limits.balance.or((!settings.targets.is_empty()).then_some(0.03));
        let fraction = settings.targets.get(label).copied().unwrap_or(1.0 / k as f64);
        let target = (fraction * self.compute_size(self.members) - SIZE_TOLERANCE).ceil();
        let mut fixed = settings.fixed.iter().flatten().enumerate();
        set & self.active != 0
            && self.are_sizes_within(&[set], &self.get_explicit_limits())
            && balance.is_none_or(|balance| self.are_sizes_within(&[set], &(0.0..=(1.0 + balance) * target)))
            && fixed.all(|(v, &cluster)| cluster < 0 || contains(set, v) == (cluster as usize == label))
            && (!settings.connected || self.is_connected(set))
    }

    /// Whether `clusters`, numbered in that order, satisfy every constraint.
    pub fn is_feasible(&self, clusters: &[VertexSet]) -> bool {
        self.allows_count(clusters.len())
            && clusters.iter().sum::<VertexSet>() == self.members
            && clusters.iter().enumerate().all(|(label, &set)| self.is_allowed(set, label, clusters.len()))
    }

    /// Whether the settings, the range and the fixed vertices allow `k` clusters.
    fn allows_count(&self, k: usize) -> bool {
        let settings = &self.case.settings;
        k > 0
            && [0, k].contains(&settings.k)
            && self.case.range.as_ref().is_none_or(|range| range.contains(&k))
            && settings.fixed.iter().flatten().all(|&cluster| cluster < k as i32)
    }

    /// Whether some numbering of `clusters` satisfies every constraint.
    pub fn has_feasible_numbering(&self, clusters: &[VertexSet]) -> bool {
        let k = clusters.len();
        if !self.allows_count(k) {
            return false;
        }
        // Each entry is a bit set of labels that can be assigned to the clusters processed so far.
        let mut label_sets = vec![0u32];
        for &set in clusters {
            let labels = (0..k).filter(|&label| self.is_allowed(set, label, k));
            let extend_label_sets = |label: usize| {
                label_sets.iter().filter(move |&&used| !contains(used, label)).map(move |used| used | 1 << label)
            };
            label_sets = labels.flat_map(extend_label_sets).collect();
            label_sets.sort_unstable();
            label_sets.dedup();
        }
        !label_sets.is_empty()
    }
}
