//! Jet refinement (Gilbert, Madduri, Boman and Rajamanickam): each round ignores the size limits, and then rebalances.
//!
//! Each boundary vertex proposes its best move, even one that increases the cut by up to a fraction of its internal
//! degree. The move is applied if it does not increase the cut, assuming that all better proposals are applied. So hubs
//! and entire vertex sets can move where full blocks prevent every single move. The refiner stops after a number of
//! rounds without improvement, and rolls back to the best partition. It may disconnect blocks.

use std::cmp::Reverse;

use super::rebalancer::Rebalancer;
use super::refiner::{BalanceMode, LevelConditions, Refiner};
use crate::partitioned_graph::{Fitness, LoggedMove, Move, PartitionedGraph};
use crate::queue::{decode_index, encode_entry};
use crate::workspace::Workspace;
use tightcut_linalg::NONE;

/// Maximum number of rounds on one level.
const MAX_ROUNDS: u8 = 99;

#[derive(Clone, Copy)]
pub(crate) struct JetConfig {
    /// Maximum increase of the cut by a proposal, as a fraction of the vertex's internal degree, under enforced limits.
    pub(crate) negative_gain_factor: f64,
    /// The same fraction under relaxed limits.
    pub(crate) relaxed_negative_gain_factor: f64,
    /// Maximum number of consecutive rounds without improvement, for each balance constraint.
    pub(crate) max_non_improving_rounds: usize,
    /// A round improves if it decreases the violation, or the objective by more than this fraction.
    pub(crate) min_relative_gain: f64,
    /// A block receives vertices until its size exceeds this multiple of its limit.
    pub(crate) max_overload_factor: f64,
}

pub(crate) struct JetRefiner {
    /// The filter on proposals, and the stopping rule.
    pub(crate) config: JetConfig,
    /// Restores the size limits after each round.
    pub(crate) rebalancer: Rebalancer,
}

/// A move that a vertex proposes.
#[derive(Clone, Copy)]
struct Proposal {
    /// The decrease of the cut and the vertex, from [`encode_entry`].
    entry: u64,
    /// The block that would receive the vertex.
    target: u32,
}

impl Proposal {
    fn vertex(&self) -> usize {
        decode_index(self.entry)
    }
}

impl Refiner for JetRefiner {
    fn refine(&self, partition: &mut PartitionedGraph<'_>, conditions: LevelConditions, workspace: &mut Workspace<'_>) {
        let config = &self.config;
        let level = partition.level;
        let negative_gain_factor = match conditions.balance_mode {
            BalanceMode::Enforced => config.negative_gain_factor,
            BalanceMode::Relaxed => config.relaxed_negative_gain_factor,
        };
        let mut best_fitness = partition.compute_fitness();
        let mut non_improving_rounds = 0;
        let mut target_blocks = vec![NONE; level.vertex_count()];
        // A vertex that has moved proposes nothing in the next round.
        let mut locked_until_round = vec![0; level.vertex_count()];
        partition.undo_log = Some(Vec::new());
        for round in 1..=MAX_ROUNDS {
            let unlocked = workspace.boundary.iter().map(|&v| v as usize).filter(|&v| locked_until_round[v] < round);
            let proposals = collect_proposals(partition, unlocked, negative_gain_factor);
            workspace.committed_moves.clear();
            for proposal in filter_proposals(partition, &proposals, &mut target_blocks) {
                let v = proposal.vertex();
                let target = proposal.target as usize;
                let scaled_size = partition.blocks[target].size / config.max_overload_factor;
                if partition.is_movable(v) && partition.context.limits.remaining_capacity(target, scaled_size) >= 0.0 {
                    partition.move_vertex(v, target);
                    locked_until_round[v] = round + 1;
                    workspace.committed_moves.push(v as u32);
                }
            }
            workspace.update_boundary(partition);
            self.rebalancer.refine(partition, conditions, workspace);

            let fitness = partition.compute_fitness();
            let required_objective = best_fitness.objective * (1.0 - config.min_relative_gain);
            if fitness < (Fitness { objective: required_objective, ..best_fitness }) {
                non_improving_rounds = 0;
            } else {
                non_improving_rounds += 1;
            }
            if fitness < best_fitness {
                best_fitness = fitness;
                partition.undo_log = Some(Vec::new());
            }
            if non_improving_rounds >= config.max_non_improving_rounds * level.constraint_count()
                || workspace.control.should_abort()
            {
                break;
            }
        }
        for LoggedMove { vertex, source } in partition.undo_log.take().unwrap_or_default().into_iter().rev() {
            partition.move_vertex(vertex as usize, source as usize);
            workspace.committed_moves.push(vertex);
        }
        workspace.update_boundary(partition);
    }
}

/// The proposals of `vertices`, by descending decrease of the cut.
fn collect_proposals(
    partition: &mut PartitionedGraph<'_>,
    vertices: impl Iterator<Item = usize>,
    negative_gain_factor: f64,
) -> Vec<Proposal> {
    let mut proposals = Vec::new();
    for v in vertices {
        let degree = partition.level.degrees[v];
        let external_degree = partition.external_degrees[v];
        let min_cut_gain = -negative_gain_factor * (degree - external_degree);
        let is_allowed = |candidate: &Move| candidate.cut_gain() > min_cut_gain || candidate.gain >= 0.0;
        if 2.0 * external_degree - degree > min_cut_gain
            && let Some(best_move) = partition.find_best_move(v, &[], is_allowed)
        {
            proposals.push(Proposal { entry: encode_entry(best_move.cut_gain(), v), target: best_move.target as u32 });
        }
    }
    proposals.sort_unstable_by_key(|proposal| Reverse(proposal.entry));
    proposals
}

/// The `proposals` that do not increase the cut if all earlier ones are applied. `target_blocks` is scratch space with
/// `NONE` for each vertex, before and after the call.
fn filter_proposals(
    partition: &PartitionedGraph<'_>,
    proposals: &[Proposal],
    target_blocks: &mut [u32],
) -> Vec<Proposal> {
    let mut accepted = Vec::new();
    for &proposal in proposals {
        let v = proposal.vertex();
        // This hot loop is branch-free, because the labels of the neighbors are unpredictable.
        let compute_edge_gain = |(u, weight): (usize, f64)| {
            let label = if target_blocks[u] == NONE { partition.labels[u] } else { target_blocks[u] };
            weight * f64::from(i8::from(label == proposal.target) - i8::from(label == partition.labels[v]))
        };
        if partition.level.adjacency.row(v).map(compute_edge_gain).sum::<f64>() >= 0.0 {
            accepted.push(proposal);
        }
        target_blocks[v] = proposal.target;
    }
    for proposal in proposals {
        target_blocks[proposal.vertex()] = NONE;
    }
    accepted
}
