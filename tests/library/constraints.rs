//! Size limits, fixed vertices, connectivity and initial partitions, for every method.

use proptest::prelude::*;
use strum::VariantArray;
use tightcut::graph::gallery;
use tightcut::stages::Problem;
use tightcut::{Bound, Effort, Graph, Method, Objective, Settings, Size, SizeLimits, score, solve};

use crate::create_settings_without_bounds;

/// Grids, power-law graphs and stars.
fn generate_graph() -> impl Strategy<Value = Graph> {
    prop_oneof![
        (6..25usize, 6..25usize).prop_map(|(width, height)| gallery::grid(&[width, height])),
        (40..500usize, 1..4usize, any::<u64>()).prop_map(|(n, links, seed)| gallery::power_law(n, links, seed)),
        (40..300usize).prop_map(|n| Graph::from_edges(n, (1..n).map(|leaf| (0, leaf, 1.0))).unwrap()),
    ]
}

/// Settings with any method, at the fast effort and without constraints.
fn generate_settings() -> impl Strategy<Value = Settings> {
    let objective = prop::sample::select(&[Objective::Ncut, Objective::Ratio, Objective::Cheeger][..]);
    (2..9usize, prop::sample::select(Method::VARIANTS), objective, any::<u64>()).prop_map(
        |(k, method, objective, seed)| Settings {
            method,
            objective,
            seed,
            effort: Effort::Fast,
            ..create_settings_without_bounds(k)
        },
    )
}

pub(crate) fn create_absolute_limits(min: Option<f64>, max: Option<f64>) -> SizeLimits {
    SizeLimits { min: min.map(Size::Absolute), max: max.map(Size::Absolute), balance: None }
}

pub(crate) fn create_balance_limits(imbalance: f64) -> SizeLimits {
    SizeLimits { balance: Some(imbalance), ..SizeLimits::default() }
}

fn create_balanced_settings(imbalance: f64, objective: Objective, k: usize) -> Settings {
    Settings { objective, limits: create_balance_limits(imbalance), ..create_settings_without_bounds(k) }
}

/// The number of connected components after the cut edges are removed. It is k if every cluster is connected.
pub(crate) fn count_cluster_components(graph: &Graph, labels: &[i32]) -> usize {
    let internal_edges = graph.edges().filter(|&(u, v, _)| labels[u] == labels[v]);
    Graph::from_edges(labels.len(), internal_edges).unwrap().component_count()
}

fn respects_fixed_vertices(labels: &[i32], fixed: &[i32]) -> bool {
    fixed.iter().zip(labels).all(|(&fixed_label, &label)| fixed_label < 0 || fixed_label == label)
}

/// Whether the sum of `weights` in each cluster j is at most `get_max_weight(targets[j] * total)`.
fn meets_targets(labels: &[i32], weights: &[f64], targets: &[f64], get_max_weight: impl Fn(f64) -> f64) -> bool {
    let total_weight: f64 = weights.iter().sum();
    (0..).zip(targets).all(|(cluster, target)| {
        let members = labels.iter().zip(weights).filter(|&(&label, _)| label == cluster);
        members.map(|(_, weight)| weight).sum::<f64>() <= get_max_weight(target * total_weight)
    })
}

fn get_error_message(graph: &Graph, settings: &Settings) -> String {
    solve(graph, settings).unwrap_err().to_string()
}

proptest! {
    #![proptest_config(crate::create_proptest_config(150))]

    #[test]
    fn size_limits_and_fixed_vertices_hold_exactly(
        graph in generate_graph(),
        settings in generate_settings(),
        slack in prop::sample::select(&[0.0, 0.03, 0.5][..]),
        has_fixed_vertices: bool,
    ) {
        let n = graph.vertex_count();
        let k = settings.k;
        let min_size = (n / k) as f64 * (1.0 - slack);
        let max_size = (1.0 + slack) * n.div_ceil(k) as f64;
        let limits = SizeLimits { min: Some(Size::Absolute(min_size)), max: None, balance: Some(slack) };
        let get_fixed_label = |v: usize| if v.is_multiple_of(11) { (v / 11 % k) as i32 } else { -1 };
        let fixed: Option<Vec<i32>> = has_fixed_vertices.then(|| (0..n).map(get_fixed_label).collect());
        let labels = solve(&graph, &Settings { limits, fixed: fixed.clone(), ..settings }).unwrap().labels;
        for cluster in 0..k as i32 {
            let size = labels.iter().filter(|&&label| label == cluster).count() as f64;
            prop_assert!((min_size..=max_size).contains(&size));
        }
        prop_assert!(fixed.is_none_or(|fixed| respects_fixed_vertices(&labels, &fixed)));
    }

    #[test]
    fn connected_setting_gives_connected_clusters(graph in generate_graph(), settings in generate_settings()) {
        let k = settings.k;
        let labels = solve(&graph, &Settings { connected: true, ..settings }).unwrap().labels;
        prop_assert_eq!(count_cluster_components(&graph, &labels), k);
    }

    #[test]
    fn result_is_no_worse_than_initial_partition(graph in generate_graph(), settings in generate_settings()) {
        let search_settings = Settings { method: Method::Multilevel, effort: Effort::Default, ..settings.clone() };
        let initial = solve(&graph, &search_settings).unwrap();
        let improved = solve(&graph, &Settings { init: vec![initial.labels], ..settings }).unwrap();
        prop_assert!(improved.cut <= initial.cut * (1.0 + 1e-12));
    }
}

proptest! {
    #![proptest_config(crate::create_proptest_config(60))]

    #[test]
    fn each_vertex_weight_meets_targets(mut graph in generate_graph(), settings in generate_settings()) {
        let n = graph.vertex_count();
        let targets = vec![0.2, 0.5, 0.3];
        let vertex_weights = vec![vec![1.0; n], (0..n).map(|v| f64::from(v < n / 2)).collect()];
        graph.set_vertex_weights(vertex_weights.clone()).unwrap();
        let settings = Settings { k: 3, targets: targets.clone(), limits: create_balance_limits(0.1), ..settings };
        let labels = solve(&graph, &settings).unwrap().labels;
        for weights in &vertex_weights {
            prop_assert!(meets_targets(&labels, weights, &targets, |target| 1.1 * target.ceil() + 1e-9));
        }
    }

    #[test]
    fn tileable_grid_gets_equal_connected_clusters(
        tile_width in 2..7usize,
        tile_height in 2..6usize,
        tile_row_count in 2..5usize,
        seed: u64,
    ) {
        let graph = gallery::grid(&[3 * tile_width, tile_row_count * tile_height]);
        let k = 3 * tile_row_count;
        let balanced = create_balanced_settings(0.0, Objective::Ncut, k);
        let solution = solve(&graph, &Settings { connected: true, seed, effort: Effort::Fast, ..balanced }).unwrap();
        prop_assert_eq!(count_cluster_components(&graph, &solution.labels), k);
        prop_assert_eq!(solution.imbalance(), 0.0);
    }

    /// The fixed vertices come from a connected partition of a reweighted copy, so a feasible partition exists.
    #[test]
    fn satisfiable_fixed_vertices_get_connected_clusters(seed: u64) {
        let graph = gallery::grid(&[18, 18]);
        let get_weight = |u: usize, v: usize| 1.0 + ((seed % 1000 + 7) as f64 * (u * v) as f64).sin().abs() * 99.0;
        let reweighted = Graph::from_edges(324, graph.edges().map(|(u, v, _)| (u, v, get_weight(u, v)))).unwrap();
        let balanced = create_balanced_settings(0.5, Objective::EdgeCut, 6);
        let settings = Settings { connected: true, seed, effort: Effort::Fast, ..balanced };
        let planted_labels = solve(&reweighted, &settings).unwrap().labels;
        let fixed: Vec<i32> = (0..324).map(|v| if v % 5 == 0 { planted_labels[v] } else { -1 }).collect();
        let labels = solve(&graph, &Settings { fixed: Some(fixed.clone()), ..settings }).unwrap().labels;
        prop_assert_eq!(count_cluster_components(&graph, &labels), 6);
        prop_assert!(respects_fixed_vertices(&labels, &fixed));
    }

    /// The last two vertices have no edges. The optimum comes from all 3⁹ labelings.
    #[test]
    fn bound_holds_with_targets_and_isolated_vertices(seed: u64, uses_degrees: bool) {
        let mut graph = Graph::from_edges(9, gallery::power_law(7, 2, seed).edges()).unwrap();
        let vertex_weights: Vec<Vec<f64>> = vec![(0..9).map(|v| 1.0 + (seed >> v & 1) as f64).collect(), vec![1.0; 9]];
        graph.set_vertex_weights(vertex_weights.clone()).unwrap();
        let objective = if uses_degrees { Objective::Ncut } else { Objective::EdgeCut };
        let targets = vec![0.5, 0.3, 0.2];
        let settings = Settings { targets: targets.clone(), ..create_balanced_settings(0.2, objective, 3) };
        let solution = solve(&graph, &Settings { bound: Bound::Tight, ..settings.clone() }).unwrap();

        let get_max_weight = |target: f64| 1.2 * (target - 1e-9).ceil() + 1e-9;
        let is_feasible = |labels: &Vec<i32>| {
            vertex_weights.iter().all(|weights| meets_targets(labels, weights, &targets, get_max_weight))
        };
        let problem = Problem::new(&graph, &settings).unwrap();
        let optimum = (0..3i32.pow(9))
            .map(|code| (0..9).map(|v| code / 3i32.pow(v) % 3).collect())
            .filter(is_feasible)
            .filter_map(|labels| problem.partition(&labels).ok())
            .map(|partition| partition.cut())
            .fold(f64::INFINITY, f64::min);
        prop_assert!(is_feasible(&solution.labels));
        prop_assert!(solution.labels.iter().all(|&label| label >= 0));
        prop_assert!(solution.tightened_bound.unwrap() <= optimum * (1.0 + 1e-12));
    }
}

#[test]
fn balance_fixed_vertices_and_connectivity_hold_together() {
    let graph = gallery::grid(&[30, 30]);
    let mut fixed = vec![-1; 900];
    fixed[0] = 2;
    fixed[29] = 2;
    fixed[899] = 0;
    let balanced = create_balanced_settings(0.05, Objective::EdgeCut, 4);
    let solution = solve(&graph, &Settings { fixed: Some(fixed.clone()), connected: true, ..balanced }).unwrap();
    assert_eq!(count_cluster_components(&graph, &solution.labels), 4);
    assert!(respects_fixed_vertices(&solution.labels, &fixed));
    assert!(solution.imbalance() <= 0.05);
}

#[test]
fn min_size_above_mean_size_is_rejected() {
    let settings = Settings { limits: create_absolute_limits(Some(8.0), None), ..create_settings_without_bounds(2) };
    let message = get_error_message(&gallery::cycle(15), &settings);
    assert!(message.contains("2 clusters of at least 8 need 16"), "{message}");
}

#[test]
fn max_size_below_mean_size_is_rejected() {
    let settings = Settings { limits: create_absolute_limits(None, Some(7.0)), ..create_settings_without_bounds(2) };
    let message = get_error_message(&gallery::cycle(15), &settings);
    assert!(message.contains("hold 14, but the total size is 15"), "{message}");
}

#[test]
fn indivisible_vertex_sizes_give_infeasibility_error() {
    let mut graph = gallery::cycle(15);
    graph.set_sizes(vec![2.0; 15]).unwrap();
    let settings = Settings { limits: create_absolute_limits(None, Some(15.0)), ..create_settings_without_bounds(2) };
    let message = get_error_message(&graph, &settings);
    assert!(message.contains("no feasible partition found"), "{message}");
}

#[test]
fn component_below_min_size_is_named_in_error() {
    let graph = Graph::from_edges(102, gallery::grid(&[10, 10]).edges().chain([(100, 101, 1.0)])).unwrap();
    let settings = Settings { connected: true, ..create_balanced_settings(0.03, Objective::Ncut, 4) };
    let message = get_error_message(&graph, &settings);
    assert!(message.contains("a component of size 2 "), "{message}");
}

#[test]
fn each_method_supports_k_from_1_to_vertex_count() {
    let graph = gallery::power_law(40, 2, 1);
    for &method in Method::VARIANTS {
        for k in [1, 2, 20, 39, 40] {
            let solution = solve(&graph, &Settings { method, effort: Effort::Fast, ..Settings::new(k) }).unwrap();
            assert_eq!(solution.clusters.len(), k, "{method}");
            assert!(solution.clusters.iter().all(|cluster| cluster.vertices > 0), "{method}, k = {k}");
            assert!(solution.tightened_bound.unwrap() <= solution.cut, "{method}, k = {k}");
        }
    }
}

#[test]
fn other_methods_have_lower_cut_than_spectral_clustering() {
    let graph = gallery::power_law(1500, 2, 5);
    let compute_cut = |method: Method| {
        solve(&graph, &Settings { method, objective: Objective::Ncut, ..create_settings_without_bounds(4) })
            .unwrap()
            .cut
    };
    let spectral_cut = compute_cut(Method::Spectral);
    for method in [Method::Subspace, Method::SubspaceFree, Method::Tv, Method::Multilevel] {
        assert!(compute_cut(method) < spectral_cut, "{method}");
    }
}

#[test]
fn tight_balance_with_irregular_sizes_gives_connected_clusters() {
    let mut graph = gallery::grid(&[16, 16]);
    graph.set_sizes((0..256).map(|v| (50 + v * v * 7919 % 2000) as f64).collect()).unwrap();
    let settings = Settings { connected: true, ..create_balanced_settings(0.001, Objective::EdgeCut, 6) };
    let solution = solve(&graph, &settings).unwrap();
    assert_eq!(count_cluster_components(&graph, &solution.labels), 6);
    assert!(solution.imbalance() < 0.0011);
}

#[test]
fn balanced_partition_has_no_nearly_empty_cluster() {
    // Nineteen clusters could contain all cliques, and the cut would be lowest with one vertex in the last cluster.
    let settings = Settings { effort: Effort::Fast, ..create_balanced_settings(0.1, Objective::EdgeCut, 20) };
    let solution = solve(&gallery::ring_of_cliques(19, 20, 1.0), &settings).unwrap();
    assert!(solution.clusters.iter().all(|cluster| cluster.vertices >= 10));
}

#[test]
fn communication_volume_counts_each_adjacent_cluster_once() {
    let star = Graph::from_edges(5, (1..5).map(|leaf| (0, leaf, 9.0))).unwrap();
    let settings = Settings { objective: Objective::Ratio, ..create_settings_without_bounds(3) };
    assert_eq!(score(&star, &[0, 0, 1, 1, 2], &settings).unwrap().communication_volume, 2 + 3);
}
