//! Tests of each refiner on a partition that it is designed to improve.

use super::flow::{FlowConfig, FlowRefiner};
use super::fm::{BoundaryFmConfig, BoundaryFmRefiner, LocalizedFmConfig, LocalizedFmRefiner};
use super::isolated::IsolatedVertexRefiner;
use super::jet::{JetConfig, JetRefiner};
use super::label_propagation::{LabelPropagationConfig, LabelPropagationRefiner};
use super::merge_split::MergeSplitRefiner;
use super::path_balancer::rebalance_along_paths;
use super::rebalancer::{MoveTargets, Rebalancer};
use super::refiner::{BalanceMode, LevelConditions, Refiner};
use super::spanning_tree::SpanningTreeRefiner;
use crate::context::PartitionContext;
use crate::level::Level;
use crate::partitioned_graph::PartitionedGraph;
use crate::preset::DEFAULT_PRESET;
use crate::workspace::Workspace;
use tightcut_model::control::{Control, Observer};
use tightcut_model::graph::Graph;
use tightcut_model::graph::gallery;
use tightcut_model::partition::{Partition, Problem, SizeLimits};
use tightcut_model::random::create_rng;
use tightcut_model::settings::Settings;
use tightcut_proof::objective::Objective;

/// Number of columns of the test grid.
const WIDTH: usize = 24;
/// Number of rows of the test grid, which is also its minimum bisection.
const HEIGHT: usize = 8;

struct CancellingObserver;

impl Observer for CancellingObserver {
    fn cancelled(&self) -> bool {
        true
    }
}

/// Adapts an algorithm that needs no [`LevelConditions`] to the interface of the refiners.
struct FunctionRefiner(fn(&mut PartitionedGraph<'_>, &mut Workspace<'_>));

impl Refiner for FunctionRefiner {
    fn refine(&self, partition: &mut PartitionedGraph<'_>, _: LevelConditions, workspace: &mut Workspace<'_>) {
        self.0(partition, workspace);
    }
}

fn create_boundary_fm() -> BoundaryFmRefiner {
    BoundaryFmRefiner { config: BoundaryFmConfig { max_rounds: 3, ..DEFAULT_PRESET.clustering.boundary_fm } }
}

fn create_localized_fm() -> LocalizedFmRefiner {
    let config = LocalizedFmConfig { round_count: 3, min_gain_rate: 0.0, ..DEFAULT_PRESET.clustering.localized_fm };
    LocalizedFmRefiner { config }
}

fn create_rebalancer() -> Rebalancer {
    Rebalancer { config: DEFAULT_PRESET.refinement.rebalancer, targets: MoveTargets::Any }
}

fn create_jet(max_non_improving_rounds: usize) -> JetRefiner {
    let config = JetConfig { max_non_improving_rounds, ..DEFAULT_PRESET.kway.jet };
    JetRefiner { config, rebalancer: create_rebalancer() }
}

fn create_flow_refiner() -> FlowRefiner {
    FlowRefiner { config: FlowConfig { max_rounds: 2, ..DEFAULT_PRESET.kway.flow } }
}

fn create_label_propagation() -> LabelPropagationRefiner {
    let config = LabelPropagationConfig { min_gain_rate: 0.0, ..DEFAULT_PRESET.refinement.label_propagation };
    LabelPropagationRefiner { config }
}

fn create_settings(k: usize, balance: f64) -> Settings {
    let limits = SizeLimits { balance: Some(balance), ..SizeLimits::default() };
    Settings { objective: Objective::EdgeCut, limits, ..Settings::new(k) }
}

/// Runs `refiner` once, checks the invariants of the partition, and evaluates the result.
fn run_refiner(
    refiner: &dyn Refiner,
    graph: &Graph,
    settings: &Settings,
    labels: &[u32],
    observer: &dyn Observer,
) -> Partition {
    let problem = Problem::new(graph, settings).unwrap();
    let level = Level::from_problem(&problem);
    let context = PartitionContext {
        objective_function: problem.objective_function,
        limits: problem.constraints.balance.clone(),
        preserves_connectivity: settings.connected,
    };
    let mut partition = PartitionedGraph::new(&level, &context, labels.to_vec());
    let mut rng = create_rng(0, 0);
    let mut workspace = Workspace::new(level.vertex_count(), Control::new(observer, None), &mut rng);
    workspace.boundary = partition.collect_boundary();
    // An initial boundary size of 0 makes the rebalancer start with diffusion on every graph.
    let conditions = LevelConditions { balance_mode: BalanceMode::Enforced, initial_boundary_size: 0 };
    refiner.refine(&mut partition, conditions, &mut workspace);
    partition.assert_invariants(labels);
    problem.evaluate(partition.labels)
}

/// Runs `refiner` on the test grid, where the vertex in column x and row y starts in the block `get_label(x, y)`.
fn refine_grid(refiner: &dyn Refiner, settings: &Settings, get_label: impl Fn(usize, usize) -> usize) -> Partition {
    let labels: Vec<u32> = (0..WIDTH * HEIGHT).map(|v| get_label(v % WIDTH, v / WIDTH) as u32).collect();
    run_refiner(refiner, &gallery::grid(&[WIDTH, HEIGHT]), settings, &labels, &())
}

/// A balanced bisection whose boundary is shifted by two columns in every second row.
fn get_jagged_label(x: usize, y: usize) -> usize {
    usize::from(x + y % 2 * 2 > WIDTH / 2)
}

fn assert_finds_minimum_bisection(refiner: &dyn Refiner) {
    let partition = refine_grid(refiner, &create_settings(2, 0.1), get_jagged_label);
    assert_eq!(partition.cut(), HEIGHT as f64);
    assert!(partition.is_feasible());
}

#[test]
fn boundary_fm_on_jagged_boundary_finds_minimum_bisection() {
    assert_finds_minimum_bisection(&create_boundary_fm());
}

#[test]
fn localized_fm_on_jagged_boundary_finds_minimum_bisection() {
    assert_finds_minimum_bisection(&create_localized_fm());
}

#[test]
fn jet_on_jagged_boundary_finds_minimum_bisection() {
    assert_finds_minimum_bisection(&create_jet(8));
}

#[test]
fn flow_refiner_on_jagged_boundary_finds_minimum_bisection() {
    assert_finds_minimum_bisection(&create_flow_refiner());
}

#[test]
fn label_propagation_with_misplaced_vertices_finds_minimum_bisection() {
    let get_label = |x: usize, y: usize| usize::from((x >= WIDTH / 2) != (x % 6 == 3 && y == 4));
    let partition = refine_grid(&create_label_propagation(), &create_settings(2, 0.1), get_label);
    assert_eq!(partition.cut(), HEIGHT as f64);
}

#[test]
fn rebalancer_with_overloaded_block_restores_size_limits() {
    assert!(refine_grid(&create_rebalancer(), &create_settings(3, 0.0), |x, _| x.min(2)).is_feasible());
}

#[test]
fn path_balancer_with_full_inner_block_restores_size_limits() {
    let get_label = |x: usize, _| usize::from(x >= 9) + usize::from(x >= 17);
    assert!(refine_grid(&FunctionRefiner(rebalance_along_paths), &create_settings(3, 0.0), get_label).is_feasible());
}

#[test]
fn spanning_tree_refiner_with_connected_blocks_restores_size_limits() {
    let settings = Settings { connected: true, ..create_settings(3, 0.0) };
    let refiner = SpanningTreeRefiner { config: DEFAULT_PRESET.connected.spanning_tree };
    assert!(refine_grid(&refiner, &settings, |x, _| x.min(2)).is_feasible());
}

#[test]
fn refiners_with_fixed_boundary_vertices_stay_feasible() {
    let fixed = (0..WIDTH * HEIGHT)
        .map(|v| if v % WIDTH == WIDTH / 2 { get_jagged_label(WIDTH / 2, v / WIDTH) as i32 } else { -1 });
    let settings = Settings { fixed: Some(fixed.collect()), ..create_settings(2, 0.1) };
    let refiners: [&dyn Refiner; 4] =
        [&create_boundary_fm(), &create_localized_fm(), &create_jet(8), &create_flow_refiner()];
    for (index, refiner) in refiners.into_iter().enumerate() {
        assert!(refine_grid(refiner, &settings, get_jagged_label).is_feasible(), "refiner {index}");
    }
}

#[test]
fn isolated_vertex_refiner_with_ratio_cut_fills_lighter_block() {
    let graph = Graph::from_edges(7, (0..5).map(|v| (v, v + 1, 1.0))).unwrap();
    let settings = Settings { objective: Objective::Ratio, ..Settings::new(2) };
    let partition = run_refiner(&IsolatedVertexRefiner, &graph, &settings, &[0, 0, 0, 0, 1, 1, 0], &());
    assert_eq!(partition.labels, [0, 0, 0, 0, 1, 1, 1]);
}

#[test]
fn merge_split_refiner_with_split_clique_reunites_it() {
    let graph = gallery::ring_of_cliques(3, 6, 0.1);
    let settings = Settings { objective: Objective::Ncut, ..Settings::new(3) };
    let labels: Vec<u32> = (0..18).map(|v| (v / 3).min(2)).collect();
    let refiner = FunctionRefiner(|partition, workspace| {
        MergeSplitRefiner { config: DEFAULT_PRESET.clustering.merge_split }.refine(partition, workspace);
    });
    let partition = run_refiner(&refiner, &graph, &settings, &labels, &());
    assert!(partition.labels.chunks(6).all(|clique| clique.iter().all(|&label| label == clique[0])));
}

#[test]
fn refiners_after_cancellation_stop_before_convergence() {
    let (graph, _) = gallery::planted(40_000, 4, 8, 0.3, 0);
    let labels: Vec<u32> = (0..40_000).map(|v| v % 4).collect();
    let refiners: [&dyn Refiner; 4] =
        [&create_label_propagation(), &create_boundary_fm(), &create_localized_fm(), &create_jet(4)];
    for (index, refiner) in refiners.into_iter().enumerate() {
        let compute_cut =
            |observer: &dyn Observer| run_refiner(refiner, &graph, &create_settings(4, 0.1), &labels, observer).cut();
        assert!(compute_cut(&CancellingObserver) > 1.05 * compute_cut(&()), "refiner {index}");
    }
}
