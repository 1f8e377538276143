//! Approximate unconstrained partitions for other k than the problem's. The solver uses their objective values to
//! choose k, and to decide whether the clusters are well separated.

use crate::context::PartitionContext;
use crate::level::Level;
use crate::memory::compute_max_concurrency;
use crate::parallel::run_tasks;
use crate::partitioned_graph::{PartitionedGraph, select_best};
use crate::preset::Preset;
use crate::strategy::{create_sweep_cycle, list_sweep_refiners};
use crate::workspace::Workspace;
use tightcut_model::clustering::Clustering;
use tightcut_model::control::{Control, Stage};
use tightcut_model::graph::components::find_components;
use tightcut_model::partition::{BalanceConstraints, ObjectiveFunction, Partition, Problem};
use tightcut_model::preset::Effort;
use tightcut_model::random::create_rng;
use tightcut_model::settings::Settings;

/// The id of the random stream of the final refinement. It is also the upper half of the stream id of each V-cycle.
const SWEEP_STREAM_ID: u64 = 0x1add;

/// The quality of an approximate partition.
pub struct CutEstimate {
    /// The value of the objective.
    pub value: f64,
    /// The maximum term of a cluster in the objective.
    pub max_term: f64,
    /// The size of each cluster.
    pub sizes: Vec<f64>,
}

/// The bisection of one block.
struct BlockSplit<'a> {
    /// The vertices of the block.
    members: &'a [u32],
    /// The side, 0 or 1, of each of them.
    sides: Vec<u32>,
    /// The increase of the objective.
    objective_increase: f64,
}

struct KSweep<'a> {
    /// The problem, of which only the graph and the objective count.
    problem: &'a Problem<'a>,
    /// The finest level.
    finest: Level<'a>,
    /// The configuration of the V-cycles and the refiners.
    preset: &'static Preset,
    /// The seed of the run.
    seed: u64,
    /// Number of V-cycles that may run at the same time.
    max_concurrency: usize,
    /// The deadline and the cancellation of the run.
    control: Control<'a>,
}

impl<'a> KSweep<'a> {
    fn new(problem: &'a Problem<'a>, settings: &Settings, control: Control<'a>) -> Self {
        Self {
            problem,
            finest: Level::from_problem(problem),
            preset: Preset::for_effort(settings.effort),
            seed: settings.seed,
            max_concurrency: compute_max_concurrency(problem, settings),
            control,
        }
    }

    fn create_context(&self, k: usize) -> PartitionContext {
        PartitionContext::new(ObjectiveFunction { k, ..self.problem.objective_function }, BalanceConstraints::default())
    }

    /// The best partition of `level` into `k` blocks from `cycle_count` V-cycles. `task_id` selects the random stream.
    fn partition_level(&self, level: &Level<'_>, k: usize, cycle_count: usize, task_id: usize) -> Vec<u32> {
        let context = self.create_context(k);
        let mut rng = create_rng(self.seed, SWEEP_STREAM_ID << 32 | task_id as u64);
        let mut workspace = Workspace::new(level.vertex_count(), self.control, &mut rng);
        let cycle = create_sweep_cycle(level, &context, self.preset);
        let candidates = (0..cycle_count)
            .map(|_| PartitionedGraph::new(level, &context, cycle.run(level, &context, &[], &mut workspace)));
        select_best(candidates, PartitionedGraph::compute_fitness).labels
    }

    /// Refines `labels`, a partition of the finest level into `k` blocks, and returns its quality.
    fn estimate_cut(&self, labels: Vec<u32>, k: usize) -> CutEstimate {
        let context = self.create_context(k);
        let mut rng = create_rng(self.seed, SWEEP_STREAM_ID);
        let mut workspace = Workspace::new(self.finest.vertex_count(), self.control, &mut rng);
        let partition = list_sweep_refiners(self.preset).refine_labels(&self.finest, &context, labels, &mut workspace);
        CutEstimate {
            value: partition.compute_fitness().objective,
            max_term: partition.blocks.iter().map(|stats| stats.term).fold(0.0, f64::max),
            sizes: partition.blocks.iter().map(|stats| stats.size).collect(),
        }
    }

    /// Bisects `block`, whose vertices are `members`.
    fn split_block<'b>(&self, block: usize, members: &'b [u32]) -> BlockSplit<'b> {
        let subgraph = self.finest.induce_subgraph(members);
        let sides = self.partition_level(&subgraph, 2, 1, block);
        let mut side_cuts = [0.0; 2];
        let mut side_masses = [0.0; 2];
        let mut block_cut = 0.0;
        for (local_index, (&v, &side)) in members.iter().zip(&sides).enumerate() {
            let external_degree = self.finest.degrees[v as usize] - subgraph.degrees[local_index];
            side_cuts[side as usize] +=
                external_degree + subgraph.adjacency.compute_external_degree(local_index, &sides);
            side_masses[side as usize] += subgraph.masses[local_index];
            block_cut += external_degree;
        }
        let objective_function = &self.problem.objective_function;
        let side_terms = [0, 1].map(|side| objective_function.evaluate_term(side_cuts[side], side_masses[side]));
        let block_term = objective_function.evaluate_term(block_cut, side_masses[0] + side_masses[1]);
        BlockSplit { members, sides, objective_increase: side_terms[0] + side_terms[1] - block_term }
    }

    /// The labels of `partition` after the bisection of one block that increases the objective least. Returns `None` if
    /// no block has two vertices.
    fn split_cheapest_block(&self, partition: &Partition) -> Option<Vec<u32>> {
        let k = self.problem.k();
        let member_rows = Clustering { labels: partition.labels.clone(), cluster_count: k }.list_members(|_| 0f32);
        let splits = run_tasks(k, self.max_concurrency, |block| {
            let members = member_rows.neighbors(block);
            (members.len() > 1).then(|| self.split_block(block, members))
        });
        let best = splits.into_iter().flatten().min_by(|a, b| a.objective_increase.total_cmp(&b.objective_increase))?;
        let mut labels = partition.labels.clone();
        for (&v, side) in best.members.iter().zip(best.sides) {
            if side == 1 {
                labels[v as usize] = k as u32;
            }
        }
        Some(labels)
    }
}

/// Estimates the cut with one cluster more than `problem` has, from `partition` with one cluster bisected and from a
/// new partition. The result is the better one, with the lower `max_term` of the two. Returns `None` if there are too
/// few vertices.
pub fn estimate_next_k_cut(
    problem: &Problem<'_>,
    partition: &Partition,
    settings: &Settings,
    control: &Control<'_>,
) -> Option<CutEstimate> {
    let sweep = KSweep::new(problem, settings, *control);
    let k = problem.k() + 1;
    let estimates = run_tasks(2, sweep.max_concurrency, |task_index| {
        let labels = if task_index == 0 {
            sweep.split_cheapest_block(partition)
        } else {
            (k <= problem.vertex_count()).then(|| sweep.partition_level(&sweep.finest, k, 1, k))
        };
        labels.map(|labels| sweep.estimate_cut(labels, k))
    });
    estimates.into_iter().flatten().reduce(|first, second| {
        let max_term = first.max_term.min(second.max_term);
        let better = if first.value <= second.value { first } else { second };
        CutEstimate { max_term, ..better }
    })
}

/// Estimates the cut for each k of `cluster_counts`. If the run must stop, it returns the estimates for a prefix.
///
/// A few partitions into many blocks show which edges a cut is likely to use. The graph is contracted by their overlay
/// and partitioned for each k, and each partition is refined once on the original graph.
pub fn estimate_cuts(
    problem: &Problem<'_>,
    cluster_counts: &[usize],
    settings: &Settings,
    control: &Control<'_>,
) -> Vec<CutEstimate> {
    let mut sweep = KSweep::new(problem, settings, *control);
    let config = sweep.preset.k_sweep;
    let finest = &sweep.finest;
    let max_k = cluster_counts.iter().copied().max().unwrap_or(1);
    let partitions = run_tasks(config.overlay_partition_count, sweep.max_concurrency, |index| {
        let k = if index % 2 == 0 { max_k } else { 2 * max_k };
        sweep.partition_level(finest, k.min(finest.vertex_count()), 1, index)
    });
    let overlay = finest.compute_overlay(&partitions.iter().map(Vec::as_slice).collect::<Vec<_>>());
    let mut aggregates = find_components(&finest.adjacency, |u, v| overlay[u] == overlay[v]);
    let mut coarse_level = finest.contract(&aggregates);
    let max_arc_count =
        config.max_overlay_arcs.max((config.max_overlay_arc_fraction * finest.arc_count() as f64) as usize);
    if coarse_level.arc_count() > max_arc_count {
        // Partitions of a random graph agree on little, so each k would cost as much as on the original graph. A
        // partition with twice the blocks replaces the overlay.
        aggregates = Clustering::from_keys(partitions[1].iter());
        coarse_level = finest.contract(&aggregates);
        sweep.preset = Preset::for_effort(Effort::Fast);
    }
    let estimates = run_tasks(cluster_counts.len(), sweep.max_concurrency, |index| {
        if control.should_stop() {
            return None;
        }
        control.report_progress(Stage::Choice, index, cluster_counts.len());
        let k = cluster_counts[index];
        let coarse_labels = sweep.partition_level(&coarse_level, k, sweep.preset.k_sweep.cycle_count, k);
        Some(sweep.estimate_cut(aggregates.prolong(&coarse_labels), k))
    });
    estimates.into_iter().map_while(|estimate| estimate).collect()
}
