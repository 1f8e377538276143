//! Restores the size limits by the moves that lose the least objective per unit of size.
//!
//! It repeats each [`RebalanceMethod`] in turn while that decreases the violation, and stops once the limits hold.

use super::path_balancer::rebalance_along_paths;
use super::refiner::{BalanceMode, LevelConditions, Refiner};
use crate::partitioned_graph::{Move, PartitionedGraph};
use crate::workspace::Workspace;
use tightcut_proof::objective::Objective;

/// A method ends when the total number of rounds reaches a multiple of this.
const MAX_ROUNDS: usize = 200;
/// If non-adjacent moves can follow, the paths end after a round that removes at most this fraction of the violation.
const MIN_PATH_GAIN: f64 = 0.2;
/// Minimum number of non-adjacent target blocks for each balance constraint.
const MIN_EXTRA_TARGETS: usize = 4;
/// There is one more non-adjacent target for each this number of blocks.
const BLOCKS_PER_EXTRA_TARGET: usize = 4;
/// Maximum number of consecutive reinsertions into the queue. Except for the edge cut, each move changes all gains.
const MAX_REINSERTIONS: usize = 4;
/// A vertex with at least this number of neighbors is not queued again after each move of a neighbor.
const HUB_NEIGHBOR_COUNT: usize = 100;

#[derive(Clone, Copy)]
pub(crate) struct RebalancerConfig {
    /// [`RebalanceMethod::Direct`] runs on levels that start with at least this fraction of vertices on the boundary.
    pub(crate) direct_boundary_fraction: f64,
}

/// The blocks to which the rebalancer may move a vertex.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum MoveTargets {
    /// Only blocks to which it has an edge, because the blocks must be connected in the result.
    Adjacent,
    /// Also blocks to which it has no edge.
    Any,
}

#[derive(Clone, Copy)]
pub(crate) struct Rebalancer {
    /// The choice of methods.
    pub(crate) config: RebalancerConfig,
    /// The blocks to which a vertex may move.
    pub(crate) targets: MoveTargets,
}

/// The methods that decrease the violation, in the order in which they are tried.
#[derive(Clone, Copy, PartialEq)]
enum RebalanceMethod {
    /// Vertices move only to blocks with remaining capacity, including non-adjacent ones if those are allowed.
    Direct,
    /// Vertices also move to full adjacent blocks, so an overload spreads until it reaches remaining capacity.
    Diffusion,
    /// Vertices move along shortest paths in the quotient graph.
    Paths,
    /// As `Diffusion`, and vertices also move to non-adjacent blocks.
    NonAdjacent,
}

impl Refiner for Rebalancer {
    fn refine(&self, partition: &mut PartitionedGraph<'_>, conditions: LevelConditions, workspace: &mut Workspace<'_>) {
        let preserves_connectivity = partition.context.preserves_connectivity;
        let mut round_count = 0;
        for method in self.select_methods(conditions, partition.level.vertex_count()) {
            while let violation = partition.compute_fitness().violation
                && violation >= f64::MIN_POSITIVE
            {
                // Connected blocks have no fast fallback, so only a cancellation stops their rebalancing.
                let must_stop = if preserves_connectivity {
                    workspace.control.observer.cancelled()
                } else {
                    workspace.control.should_abort()
                };
                if round_count > 0 && must_stop {
                    if conditions.balance_mode == BalanceMode::Enforced && !preserves_connectivity {
                        rebalance_first_fit(partition);
                    }
                    return;
                }
                self.run_round(partition, method, workspace);
                round_count += 1;
                let has_successor = method == RebalanceMethod::Paths && self.targets == MoveTargets::Any;
                let min_gain = if has_successor { MIN_PATH_GAIN } else { 0.0 };
                if partition.compute_fitness().violation >= violation * (1.0 - min_gain)
                    || round_count % MAX_ROUNDS == 0
                {
                    break;
                }
            }
        }
    }
}

impl Rebalancer {
    /// The methods for a level with `vertex_count` vertices, in order.
    fn select_methods(
        &self,
        conditions: LevelConditions,
        vertex_count: usize,
    ) -> impl Iterator<Item = RebalanceMethod> {
        use RebalanceMethod::{Diffusion, Direct, NonAdjacent, Paths};
        let has_large_boundary =
            conditions.initial_boundary_size as f64 >= self.config.direct_boundary_fraction * vertex_count as f64;
        let is_enforced = conditions.balance_mode == BalanceMode::Enforced;
        [Direct, Diffusion, Paths, NonAdjacent].into_iter().filter(move |method| match method {
            Direct => has_large_boundary,
            Diffusion => true,
            Paths => is_enforced,
            NonAdjacent => is_enforced && self.targets == MoveTargets::Any,
        })
    }

    fn run_round(&self, partition: &mut PartitionedGraph<'_>, method: RebalanceMethod, workspace: &mut Workspace<'_>) {
        match method {
            RebalanceMethod::Paths => rebalance_along_paths(partition, workspace),
            RebalanceMethod::Diffusion => run_greedy_round(partition, method, MoveTargets::Adjacent, workspace),
            RebalanceMethod::Direct | RebalanceMethod::NonAdjacent => {
                run_greedy_round(partition, method, self.targets, workspace);
            }
        }
    }
}

/// For each balance constraint in turn, the `count` blocks with the most remaining capacity.
fn find_lightest_blocks(partition: &PartitionedGraph<'_>, count: usize) -> Vec<usize> {
    let mut lightest_blocks = Vec::new();
    for (constraint, limits) in partition.context.limits.iter_weights().enumerate() {
        let get_capacity = |block: usize| limits.remaining_capacity(block, partition.block_size(block, constraint));
        let mut blocks: Vec<usize> = (0..partition.context.k()).collect();
        blocks.sort_by(|&a, &b| get_capacity(b).total_cmp(&get_capacity(a)));
        lightest_blocks.extend(blocks.into_iter().take(count));
    }
    lightest_blocks
}

fn is_underloaded(partition: &PartitionedGraph<'_>, block: usize) -> bool {
    partition.is_infeasible(block) && partition.compute_surplus(block) < 0.0
}

/// Decides from which blocks a move can decrease the violation.
struct SourceFilter {
    /// The blocks that are below a minimum size.
    underloaded_blocks: Vec<usize>,
    /// For each block, whether it could give a vertex to an underloaded block at the start of the round.
    is_donor: Vec<bool>,
}

impl SourceFilter {
    fn new(partition: &PartitionedGraph<'_>, targets: MoveTargets, boundary: &[u32]) -> Self {
        let k = partition.context.k();
        let underloaded_blocks: Vec<usize> = (0..k).filter(|&block| is_underloaded(partition, block)).collect();
        let mut is_donor = vec![targets == MoveTargets::Any; k];
        if targets == MoveTargets::Adjacent && !underloaded_blocks.is_empty() {
            for v in boundary.iter().map(|&v| v as usize) {
                if is_underloaded(partition, partition.block(v)) {
                    for u in partition.level.iter_neighbors(v) {
                        is_donor[partition.block(u)] = true;
                    }
                }
            }
        }
        Self { underloaded_blocks, is_donor }
    }

    #[inline(always)]
    fn accepts_vertex(&self, partition: &PartitionedGraph<'_>, v: usize) -> bool {
        let block = partition.block(v);
        partition.is_infeasible(block) || (self.is_donor[block] && !self.underloaded_blocks.is_empty())
    }
}

/// One round of greedy moves. It starts from the boundary or, if non-adjacent `targets` are allowed, from all vertices.
/// A vertex is queued with an upper bound on its priority, and evaluated exactly only when it is popped.
fn run_greedy_round(
    partition: &mut PartitionedGraph<'_>,
    method: RebalanceMethod,
    targets: MoveTargets,
    workspace: &mut Workspace<'_>,
) {
    let level = partition.level;
    let context = partition.context;
    let k = context.k();
    let compute_size = |v: usize| {
        if level.constraint_count() == 1 {
            return level.sizes[v];
        }
        let constraints = context.limits.iter_weights().enumerate();
        constraints.map(|(constraint, limits)| limits.scale * level.constraint_sizes(constraint)[v]).sum()
    };
    let compute_priority = |v: usize, gain: f64| if gain > 0.0 { gain } else { gain / compute_size(v) };
    let is_allowed = |candidate: &Move| {
        candidate.balance_gain > 0.0 && !(method == RebalanceMethod::Direct && candidate.overloads_target)
    };

    let mut sources = SourceFilter::new(partition, targets, &workspace.boundary);
    let create_item = |v: usize| {
        let other_block = (partition.block(v) + 1) % k;
        (v, compute_priority(v, partition.compute_gain_upper_bound(v, other_block)))
    };
    let is_source = |&v: &usize| sources.accepts_vertex(partition, v);
    let mut lightest_blocks = Vec::new();
    if targets == MoveTargets::Any {
        lightest_blocks = find_lightest_blocks(partition, MIN_EXTRA_TARGETS + k / BLOCKS_PER_EXTRA_TARGET);
        workspace.queue.refill((0..level.vertex_count()).filter(is_source).map(create_item));
    } else {
        workspace.queue.refill(workspace.boundary.iter().map(|&v| v as usize).filter(is_source).map(create_item));
    }
    workspace.committed_moves.clear();

    let mut infeasible_count = (0..k).filter(|&block| partition.is_infeasible(block)).count();
    let mut reinsertion_count = 0;
    // The direct method fills the lightest blocks one after another. This is the index of the current one.
    let mut fill_index = 0;
    while let Some(v) = workspace.queue.pop()
        && infeasible_count > 0
        && !workspace.control.observer.cancelled()
    {
        if !sources.accepts_vertex(partition, v) {
            continue;
        }
        let extra_targets = if method == RebalanceMethod::NonAdjacent {
            &lightest_blocks[..]
        } else {
            lightest_blocks.get(fill_index..=fill_index).unwrap_or_default()
        };
        let Some(best_move) = partition.find_best_move(v, extra_targets, is_allowed) else { continue };
        let priority = compute_priority(v, best_move.gain);
        let may_reinsert =
            reinsertion_count < MAX_REINSERTIONS || context.objective_function.objective == Objective::EdgeCut;
        if may_reinsert && !workspace.queue.is_highest_key(priority) {
            reinsertion_count += 1;
            workspace.queue.push(v, priority);
            continue;
        }
        reinsertion_count = 0;

        let target = best_move.target;
        let changed_blocks = [partition.block(v), target];
        let count_infeasible = |partition: &PartitionedGraph<'_>| {
            changed_blocks.iter().filter(|&&block| partition.is_infeasible(block)).count()
        };
        infeasible_count -= count_infeasible(partition);
        partition.apply_move(v, &best_move);
        infeasible_count += count_infeasible(partition);
        sources.underloaded_blocks.retain(|&block| block != target || is_underloaded(partition, block));
        if extra_targets.contains(&target) && partition.compute_remaining_capacity(target) < compute_size(v) {
            fill_index += 1;
        }
        workspace.committed_moves.push(v as u32);
        for u in level.iter_neighbors(v) {
            if partition.block(u) != target
                && sources.accepts_vertex(partition, u)
                && level.neighbor_count(u) < HUB_NEIGHBOR_COUNT
            {
                workspace.queue.push(u, compute_priority(u, partition.compute_gain_upper_bound(u, target)));
            }
        }
    }
    workspace.update_boundary(partition);
}

/// The fallback for an aborted run. It restores the limits of the first balance constraint in two passes over the
/// vertices, regardless of the objective.
fn rebalance_first_fit(partition: &mut PartitionedGraph<'_>) {
    let limits = &partition.context.limits;
    // Overloaded blocks give vertices to blocks with remaining capacity.
    move_first_fit(
        partition,
        |block, block_size, _| limits.remaining_capacity(block, block_size) < 0.0,
        |block, block_size, vertex_size| limits.remaining_capacity(block, block_size) < vertex_size,
    );
    // Blocks with a surplus give vertices to underloaded blocks.
    move_first_fit(
        partition,
        |block, block_size, vertex_size| limits.surplus(block, block_size) >= vertex_size,
        |block, block_size, _| limits.surplus(block, block_size) >= 0.0,
    );
}

/// Moves each vertex whose block `is_source` to the first block that has never been `is_filled`. Both predicates take a
/// block, its size, and the size of the vertex.
fn move_first_fit(
    partition: &mut PartitionedGraph<'_>,
    is_source: impl Fn(usize, f64, f64) -> bool,
    is_filled: impl Fn(usize, f64, f64) -> bool,
) {
    let level = partition.level;
    let mut targets = (0..partition.context.k()).peekable();
    for (v, &vertex_size) in level.sizes.iter().enumerate() {
        let source = partition.block(v);
        if !is_source(source, partition.blocks[source].size, vertex_size)
            || vertex_size == 0.0
            || !partition.is_movable(v)
        {
            continue;
        }
        while targets.next_if(|&block| is_filled(block, partition.blocks[block].size, vertex_size)).is_some() {}
        let Some(&target) = targets.peek() else { break };
        partition.move_vertex(v, target);
    }
}
