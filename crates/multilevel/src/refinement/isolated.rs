//! Moves each vertex without edges to the block that gains most from its mass. That may disconnect blocks.

use super::refiner::{LevelConditions, Refiner};
use crate::partitioned_graph::{Move, PartitionedGraph};
use crate::workspace::Workspace;

pub(crate) struct IsolatedVertexRefiner;

impl Refiner for IsolatedVertexRefiner {
    fn refine(&self, partition: &mut PartitionedGraph<'_>, _: LevelConditions, _: &mut Workspace<'_>) {
        let level = partition.level;
        if !level.degrees.contains(&0.0) {
            return;
        }
        let all_blocks: Vec<usize> = (0..partition.context.k()).collect();
        let is_improving = |candidate: &Move| candidate.balance_gain >= 0.0 && candidate.gain > 0.0;
        for v in (0..level.vertex_count()).filter(|&v| level.degrees[v] == 0.0) {
            if let Some(best_move) = partition.find_best_move(v, &all_blocks, is_improving) {
                partition.apply_move(v, &best_move);
            }
        }
    }
}
