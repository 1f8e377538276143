//! Compares results on small graphs with an enumeration of all partitions, which shares no code with the library.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use proptest::prelude::*;
use strum::VariantArray;
use tightcut::{Error, Graph, Method, Objective, Settings, SizeLimits, solve, verify};

use crate::constraints::create_absolute_limits;

/// The range of cluster sizes without size limits.
const ANY_SIZE: RangeInclusive<f64> = 0.0..=f64::INFINITY;

/// The definition of a problem, independent of the library's.
struct ReferenceProblem<'a> {
    graph: &'a Graph,
    k: usize,
    objective: Objective,
    /// The allowed total vertex size of a cluster.
    size_range: RangeInclusive<f64>,
}

impl<'a> ReferenceProblem<'a> {
    /// The problem of 1 − modularity at resolution 1, without size limits.
    fn for_modularity(graph: &'a Graph, k: usize) -> Self {
        Self { graph, k, objective: Objective::Modularity, size_range: ANY_SIZE }
    }

    /// The objective's value for `labels`, or `None` if the size of a cluster is outside `size_range`.
    fn evaluate(&self, labels: &[i32]) -> Option<f64> {
        let Self { graph, k, objective, .. } = *self;
        let mut cuts = vec![0.0; k];
        let mut internal_degrees = vec![0.0; k];
        let mut sizes = vec![0.0; k];
        for (u, &label) in labels.iter().enumerate() {
            let cluster = label as usize;
            sizes[cluster] += graph.sizes().map_or(1.0, |sizes| sizes[u]);
            if objective == Objective::Modularity {
                internal_degrees[cluster] += 2.0 * graph.self_loops().map_or(0.0, |weights| weights[u]);
            }
            for (v, weight) in graph.neighbours(u) {
                if labels[v] == label {
                    internal_degrees[cluster] += weight;
                } else {
                    cuts[cluster] += weight;
                }
            }
        }
        let get_mass = |j: usize| if objective.uses_degrees() { cuts[j] + internal_degrees[j] } else { sizes[j] };
        let compute_term = |j: usize| {
            let mass = get_mass(j);
            let other_mass: f64 = (0..k).filter(|&other| other != j).map(get_mass).sum();
            let total_mass = mass + other_mass;
            let denominator = match objective {
                Objective::Modularity => return cuts[j] / total_mass + (mass / total_mass).powi(2),
                Objective::Auto | Objective::Ncut | Objective::Ratio => mass,
                Objective::Ncheeger | Objective::Cheeger => mass.min(other_mass),
                Objective::AsymmetricCheeger => ((k - 1) as f64 * mass).min(other_mass),
                Objective::Minmax => internal_degrees[j],
                Objective::EdgeCut => 2.0,
            };
            if cuts[j] == 0.0 { 0.0 } else { cuts[j] / denominator }
        };
        sizes.iter().all(|size| self.size_range.contains(size)).then(|| (0..k).map(compute_term).sum())
    }

    /// The minimum over all feasible partitions into exactly k clusters, or infinity if there is none.
    fn compute_optimum(&self) -> f64 {
        self.minimize_over_completions(&mut Vec::new())
    }

    /// The minimum over all partitions whose first labels are `prefix`, with clusters numbered by first appearance.
    fn minimize_over_completions(&self, prefix: &mut Vec<i32>) -> f64 {
        let used_count = prefix.iter().max().map_or(0, |&label| label as usize + 1);
        if prefix.len() == self.graph.vertex_count() {
            return if used_count == self.k { self.evaluate(prefix).unwrap_or(f64::INFINITY) } else { f64::INFINITY };
        }
        let mut minimum = f64::INFINITY;
        for label in 0..self.k.min(used_count + 1) {
            prefix.push(label as i32);
            minimum = minimum.min(self.minimize_over_completions(prefix));
            prefix.pop();
        }
        minimum
    }
}

/// Graphs with up to 10 vertices and none isolated, with edge weights over several orders of magnitude, and optionally
/// with vertex sizes.
fn generate_graph() -> impl Strategy<Value = Graph> {
    let weight = prop_oneof![Just(1.0), 0.001..10.0];
    (3..=10usize).prop_flat_map(move |n| {
        // Each vertex u has an edge to u + offset, so that none is isolated.
        let offset_edges = prop::collection::vec((1..n, weight.clone()), n);
        let extra_edges = prop::collection::vec((0..n, 0..n, weight.clone()), 0..2 * n);
        let sizes = prop::option::of(prop::collection::vec(1..4u8, n));
        (offset_edges, extra_edges, sizes).prop_map(move |(offset_edges, extra_edges, sizes)| {
            let edges = offset_edges.into_iter().enumerate().map(|(u, (offset, weight))| (u, (u + offset) % n, weight));
            let mut graph = Graph::from_edges(n, edges.chain(extra_edges)).unwrap();
            if let Some(sizes) = sizes {
                graph.set_sizes(sizes.into_iter().map(f64::from).collect()).unwrap();
            }
            graph
        })
    })
}

fn create_modularity_settings(k: usize) -> Settings {
    Settings { objective: Objective::Modularity, resolution: Some(1.0), ..Settings::new(k) }
}

proptest! {
    #![proptest_config(crate::create_proptest_config(400))]

    /// The bounds are at most the optimum with any method, and `Method::Auto` reaches the optimum.
    #[test]
    fn solution_agrees_with_enumerated_optimum(
        graph in generate_graph(),
        k in 1..=4usize,
        // All objectives except the first and the last, which are `Auto` and `Modularity`.
        objective in prop::sample::select(&Objective::VARIANTS[1..Objective::VARIANTS.len() - 1]),
        has_size_limits: bool,
        other_method in prop::sample::select(Method::VARIANTS),
    ) {
        let n = graph.vertex_count();
        let k = k.min(n);
        let mut reference = ReferenceProblem { graph: &graph, k, objective, size_range: ANY_SIZE };
        let mut limits = SizeLimits::default();
        if has_size_limits || objective == Objective::EdgeCut {
            let mean_size = graph.sizes().map_or(n as f64, |sizes| sizes.iter().sum()) / k as f64;
            let min_size = (0.7 * mean_size).floor();
            let max_size = (1.2 * mean_size).ceil();
            reference.size_range = min_size..=max_size;
            limits = create_absolute_limits(Some(min_size), Some(max_size));
        }
        let optimum = reference.compute_optimum();
        for method in [Method::Auto, other_method] {
            let settings = Settings { objective, limits, method, keep_certificate: true, ..Settings::new(k) };
            match solve(&graph, &settings) {
                Ok(solution) => {
                    let cut = solution.cut;
                    prop_assert_eq!(solution.labels.iter().collect::<HashSet<_>>().len(), k);
                    prop_assert!((reference.evaluate(&solution.labels).unwrap() - cut).abs() <= 1e-12 * cut);
                    prop_assert!(method != Method::Auto || cut <= optimum * (1.0 + 1e-12), "{cut} > {optimum}");
                    let spectral = solution.spectral_bound.unwrap();
                    let tightened = solution.tightened_bound.unwrap();
                    prop_assert!((0.0..=tightened).contains(&spectral), "spectral {spectral}, tightened {tightened}");
                    prop_assert!(tightened <= optimum, "{tightened} > {optimum}");
                    prop_assert_eq!(verify(&graph, &solution.certificate.unwrap()).unwrap(), tightened);
                }
                Err(Error::Infeasible(_)) => prop_assert!(method != Method::Auto || optimum.is_infinite()),
                Err(error) => prop_assert!(false, "{error}"),
            }
        }
    }

    #[test]
    fn modularity_with_free_k_is_no_worse_than_optimum_for_any_k(graph in generate_graph(), k in 1..=4usize) {
        let solution = solve(&graph, &create_modularity_settings(0)).unwrap();
        let reference = ReferenceProblem::for_modularity(&graph, solution.clusters.len());
        prop_assert!((reference.evaluate(&solution.labels).unwrap() - solution.cut).abs() < 1e-12);
        prop_assert_eq!(solution.modularity(), Some(1.0 - solution.cut));
        let optimum = ReferenceProblem::for_modularity(&graph, k.min(graph.vertex_count())).compute_optimum();
        prop_assert!(solution.cut <= optimum + 1e-12);
    }

    #[test]
    fn modularity_with_given_k_has_k_clusters(graph in generate_graph(), k in 1..=4usize) {
        let k = k.min(graph.vertex_count());
        prop_assert_eq!(solve(&graph, &create_modularity_settings(k)).unwrap().clusters.len(), k);
    }
}
