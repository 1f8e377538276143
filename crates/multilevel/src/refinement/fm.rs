//! Fiduccia–Mattheyses (FM) local search on the exact objective.
//!
//! A search repeatedly moves the vertex with the highest gain, even a negative one, and finally rolls back to the best
//! partition that it has seen. It stops after a maximum number of moves without a new best. With the adaptive rule, it
//! also stops after p such moves once p·μ² > α·σ², where μ and σ² are the mean and the variance of their gains, because
//! a random walk with that drift is unlikely to return.

use rand::seq::SliceRandom;

use super::refiner::{LevelConditions, Refiner};
use crate::partitioned_graph::{BlockStats, PartitionedGraph};
use crate::workspace::Workspace;

/// A pass may visit twice the level's arcs plus this number. Without a limit, dense graphs and hubs make it quadratic.
const EXTRA_ARC_BUDGET: isize = 2000;
/// Number of intervals into which the level's arc count is divided. Localized FM checks its gain after each.
const CHECK_INTERVAL_COUNT: usize = 16;
/// Minimum number of visited arcs between two such checks.
const MIN_CHECK_INTERVAL_ARCS: usize = 50_000;
/// Boundary FM ends after a round that keeps the violation and decreases the objective by less than this fraction.
const MIN_ROUND_GAIN: f64 = 1e-3;
/// Boundary FM allows one non-improving move for each this number of boundary vertices.
const SEEDS_PER_NON_IMPROVING_MOVE: usize = 8;
/// Number of visited arcs between two polls for cancellation.
const POLL_INTERVAL_ARCS: isize = 100_000;
/// The adaptive rule needs more than this number of moves, because the variance of fewer gains is meaningless.
const MIN_ADAPTIVE_MOVES: f64 = 4.0;
/// A gain up to this fraction of the objective, or of the largest gain of a move, is rounding error.
const GAIN_TOLERANCE: f64 = 1e-12;

#[derive(Clone, Copy)]
pub(crate) struct BoundaryFmConfig {
    /// Maximum number of rounds.
    pub(crate) max_rounds: usize,
    /// Minimum of the limit on consecutive non-improving moves, which grows with the size of the boundary.
    pub(crate) min_non_improving_moves: usize,
    /// Maximum of that limit.
    pub(crate) max_non_improving_moves: usize,
}

/// Each round is one search that starts from all boundary vertices.
pub(crate) struct BoundaryFmRefiner {
    /// The stopping rules.
    pub(crate) config: BoundaryFmConfig,
}

impl Refiner for BoundaryFmRefiner {
    fn refine(&self, partition: &mut PartitionedGraph<'_>, _: LevelConditions, workspace: &mut Workspace<'_>) {
        let config = &self.config;
        for _ in 0..config.max_rounds {
            let before = partition.compute_fitness();
            let max_non_improving_moves = (workspace.boundary.len() / SEEDS_PER_NON_IMPROVING_MOVE)
                .clamp(config.min_non_improving_moves, config.max_non_improving_moves);
            let stopping_rule = StoppingRule { max_non_improving_moves, adaptive_alpha: None };
            let mut pass = FmPass::start(partition, stopping_rule, workspace);
            let seeds = take_shuffled_boundary(workspace);
            pass.run_search(partition, &seeds, before.objective, workspace);
            workspace.boundary = seeds;
            if workspace.committed_moves.is_empty() || workspace.control.should_abort() {
                break;
            }
            workspace.update_boundary(partition);
            let after = partition.compute_fitness();
            if after.violation == before.violation && after.objective > before.objective * (1.0 - MIN_ROUND_GAIN) {
                break;
            }
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct LocalizedFmConfig {
    /// Number of rounds.
    pub(crate) round_count: usize,
    /// A round ends once it gains less than this fraction of the objective for each pass over the arcs.
    pub(crate) min_gain_rate: f64,
    /// Maximum number of consecutive non-improving moves in a search.
    pub(crate) max_non_improving_moves: usize,
    /// The factor α of the adaptive stopping rule.
    pub(crate) adaptive_stop_alpha: f64,
    /// A search starts only from a vertex with more than this fraction of its degree in other blocks.
    pub(crate) min_external_fraction: f64,
}

/// Each round is many short searches that start from one vertex each. The first round takes its seeds from the
/// boundary, and each later one from the neighborhood of the moves that the previous round committed.
pub(crate) struct LocalizedFmRefiner {
    /// The choice of seeds, and the stopping rules.
    pub(crate) config: LocalizedFmConfig,
}

impl Refiner for LocalizedFmRefiner {
    fn refine(&self, partition: &mut PartitionedGraph<'_>, _: LevelConditions, workspace: &mut Workspace<'_>) {
        self.run_rounds(partition, workspace);
    }
}

impl LocalizedFmRefiner {
    /// Refines `partition` from the seeds in [`Workspace::boundary`].
    pub(crate) fn run_rounds(&self, partition: &mut PartitionedGraph<'_>, workspace: &mut Workspace<'_>) {
        for round in 0..self.config.round_count {
            if workspace.control.should_abort() {
                break;
            }
            if round > 0 {
                workspace.update_boundary(partition);
            }
            self.run_round(partition, workspace);
        }
    }

    fn run_round(&self, partition: &mut PartitionedGraph<'_>, workspace: &mut Workspace<'_>) {
        let config = &self.config;
        let arc_count = partition.level.arc_count();
        // The seeds are in random order, so the gain of one interval predicts that of the rest.
        let check_interval_arcs = (arc_count / CHECK_INTERVAL_COUNT).max(MIN_CHECK_INTERVAL_ARCS) as isize;
        let stopping_rule = StoppingRule {
            max_non_improving_moves: config.max_non_improving_moves,
            adaptive_alpha: Some(config.adaptive_stop_alpha),
        };
        let mut pass = FmPass::start(partition, stopping_rule, workspace);
        let mut objective = partition.compute_fitness().objective;
        let mut next_check = pass.arc_budget - check_interval_arcs;
        for seed in take_shuffled_boundary(workspace) {
            if !workspace.marker.contains(seed as usize)
                && partition.exceeds_external_fraction(seed as usize, config.min_external_fraction)
            {
                pass.run_search(partition, &[seed], objective, workspace);
            }
            if pass.arc_budget < next_check.max(0) {
                let previous_objective = objective;
                objective = partition.compute_fitness().objective;
                let min_gain =
                    config.min_gain_rate * previous_objective * check_interval_arcs as f64 / arc_count as f64;
                if pass.arc_budget < 0 || previous_objective - objective < min_gain || workspace.control.should_abort()
                {
                    break;
                }
                next_check = pass.arc_budget - check_interval_arcs;
            }
        }
    }
}

/// Returns the boundary in random order, and leaves it empty in `workspace`.
fn take_shuffled_boundary(workspace: &mut Workspace<'_>) -> Vec<u32> {
    workspace.boundary.shuffle(workspace.rng);
    std::mem::take(&mut workspace.boundary)
}

/// The sums over the moves since the best partition of a search.
#[derive(Default)]
struct GainSums {
    /// The decrease of the objective.
    gain: f64,
    /// The sum of the squares of the gains.
    squared_gain: f64,
    /// The decrease of the violation.
    balance_gain: f64,
}

/// When a search stops looking for a new best partition.
struct StoppingRule {
    /// Maximum number of moves since the best partition.
    max_non_improving_moves: usize,
    /// The factor α, if the adaptive rule applies.
    adaptive_alpha: Option<f64>,
}

impl StoppingRule {
    #[inline(always)]
    fn should_stop(&self, move_count: usize, sums: &GainSums) -> bool {
        let p = move_count as f64;
        // This is p·μ² > α·σ², multiplied by p².
        let has_drift = |alpha: f64| sums.gain * sums.gain * (p + alpha) > alpha * sums.squared_gain * p;
        move_count >= self.max_non_improving_moves
            || (p > MIN_ADAPTIVE_MOVES && self.adaptive_alpha.is_some_and(has_drift))
    }
}

/// What is needed to undo a move without rounding error.
struct UndoEntry {
    /// The vertex that moved.
    vertex: u32,
    /// The block that it left.
    source: u32,
    /// The block that it entered.
    target: u32,
    /// The statistics of `source` before the move.
    source_stats: BlockStats,
    /// The statistics of `target` before the move.
    target_stats: BlockStats,
}

/// A sequence of searches in which each vertex moves at most once. [`Workspace::marker`] holds those that have moved.
struct FmPass {
    /// When each search stops.
    stopping_rule: StoppingRule,
    /// Number of arcs that the pass may still visit.
    arc_budget: isize,
    /// The moves since the best partition of the current search.
    undo_log: Vec<UndoEntry>,
}

impl FmPass {
    /// Clears the marker and the committed moves of `workspace`.
    fn start(partition: &PartitionedGraph<'_>, stopping_rule: StoppingRule, workspace: &mut Workspace<'_>) -> Self {
        workspace.marker.clear();
        workspace.committed_moves.clear();
        let arc_budget = 2 * partition.level.arc_count() as isize + EXTRA_ARC_BUDGET;
        Self { stopping_rule, arc_budget, undo_log: Vec::new() }
    }

    /// Runs one search from `seeds`. `objective` is the approximate current value, which scales [`GAIN_TOLERANCE`].
    fn run_search(
        &mut self,
        partition: &mut PartitionedGraph<'_>,
        seeds: &[u32],
        objective: f64,
        workspace: &mut Workspace<'_>,
    ) {
        let level = partition.level;
        // Without slack, a search from several seeds may exceed the limits by one vertex, so full blocks can swap.
        let needs_swaps = seeds.len() > 1 && partition.has_no_slack();
        workspace.queue.clear();
        for &seed in seeds {
            if let Some(best_move) = partition.find_best_move(seed as usize, &[], |_| true) {
                workspace.queue.push(seed as usize, best_move.gain);
            }
        }
        let mut next_poll = self.arc_budget - POLL_INTERVAL_ARCS;
        let mut sums = GainSums::default();
        let mut gain_scale = objective;
        while let Some(v) = workspace.queue.pop()
            && self.arc_budget > 0
        {
            if self.arc_budget < next_poll {
                next_poll = self.arc_budget - POLL_INTERVAL_ARCS;
                if workspace.control.should_abort() {
                    break;
                }
            }
            self.arc_budget -= level.neighbor_count(v) as isize;
            let allows_overload = needs_swaps && sums.balance_gain >= 0.0;
            let best_move =
                partition.find_best_move(v, &[], |candidate| allows_overload || candidate.balance_gain >= 0.0);
            let Some(best_move) = best_move else { continue };
            if !workspace.queue.is_highest_key(best_move.gain) {
                workspace.queue.push(v, best_move.gain);
                continue;
            }

            let target = best_move.target;
            self.undo_log.push(UndoEntry {
                vertex: v as u32,
                source: partition.labels[v],
                target: target as u32,
                source_stats: partition.blocks[partition.block(v)],
                target_stats: partition.blocks[target],
            });
            partition.apply_move(v, &best_move);
            workspace.marker.insert(v);
            self.arc_budget -= level.neighbor_count(v) as isize;
            sums.gain += best_move.gain;
            sums.balance_gain += best_move.balance_gain;
            sums.squared_gain += best_move.gain * best_move.gain;
            gain_scale = gain_scale.max(best_move.gain.abs());
            if sums.balance_gain > 0.0 || (sums.balance_gain == 0.0 && sums.gain > GAIN_TOLERANCE * gain_scale) {
                workspace.committed_moves.extend(self.undo_log.drain(..).map(|entry| entry.vertex));
                sums = GainSums::default();
            } else if self.stopping_rule.should_stop(self.undo_log.len(), &sums) {
                break;
            }
            for u in level.iter_neighbors(v) {
                if !workspace.marker.contains(u) && partition.block(u) != target {
                    workspace.queue.push(u, partition.compute_gain_upper_bound(u, target));
                }
            }
        }
        for entry in self.undo_log.drain(..).rev() {
            partition.set_label(entry.vertex as usize, entry.source);
            partition.blocks[entry.source as usize] = entry.source_stats;
            partition.blocks[entry.target as usize] = entry.target_stats;
        }
    }
}
