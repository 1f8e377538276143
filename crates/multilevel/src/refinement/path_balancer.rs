//! Rebalancing along paths in the quotient graph: from an overloaded block to one with remaining capacity, or from a
//! block with a surplus to an underloaded one. Each inner block of a path gives one vertex and receives one, so it may
//! be full.
//!
//! Each path is a shortest one, where the length of an edge is the loss of its best move plus a constant. A round ends
//! when no infeasible block has a path, or after a number of visited arcs that is twice that of the level.

use std::collections::BinaryHeap;

use foldhash::HashMap;

use crate::partitioned_graph::PartitionedGraph;
use crate::queue::{VertexQueue, decode_index, decode_key, encode_entry};
use crate::workspace::Workspace;
use tightcut_linalg::NONE;

/// The constant in the length of an edge, as a fraction of the mean absolute gain of a move. It favors short paths.
const EDGE_LENGTH_OFFSET: f64 = 0.05;

/// A directed edge of the quotient graph.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct QuotientEdge {
    /// The block that gives a vertex.
    source: u32,
    /// The block that receives it.
    target: u32,
}

/// What the shortest path search knows of a block.
#[derive(Clone, Copy)]
struct PathLabel {
    /// The length of the shortest known path from the infeasible block.
    distance: f64,
    /// The previous block on that path, or `NONE`.
    predecessor: u32,
}

/// The possible moves between adjacent blocks.
struct MoveCandidates {
    /// For each edge, its vertices with their gains at the time of insertion, from [`encode_entry`].
    heaps: HashMap<QuotientEdge, BinaryHeap<u64>>,
    /// For each block, the blocks with which it has an edge in either direction.
    adjacent_blocks: Vec<Vec<u32>>,
    /// The sum of the absolute gains of all inserted moves.
    absolute_gain_sum: f64,
    /// Number of inserted moves.
    move_count: usize,
}

impl MoveCandidates {
    fn new(k: usize) -> Self {
        Self { heaps: HashMap::default(), adjacent_blocks: vec![Vec::new(); k], absolute_gain_sum: 0.0, move_count: 0 }
    }

    /// Inserts the moves of `v` to all adjacent blocks.
    fn insert_vertex(&mut self, partition: &mut PartitionedGraph<'_>, v: usize) {
        let source = partition.labels[v];
        // The predicate rejects every move, so it is called for all of them.
        partition.find_best_move(v, &[], |candidate| {
            let target = candidate.target as u32;
            let heap = self.heaps.entry(QuotientEdge { source, target }).or_insert_with(|| {
                self.adjacent_blocks[source as usize].push(target);
                self.adjacent_blocks[target as usize].push(source);
                BinaryHeap::new()
            });
            heap.push(encode_entry(candidate.gain, v));
            self.absolute_gain_sum += candidate.gain.abs();
            self.move_count += 1;
            false
        });
    }

    /// Applies the best move along `edge` whose vertex fits into the target block, and returns that vertex.
    fn apply_best_move(&mut self, partition: &mut PartitionedGraph<'_>, edge: QuotientEdge) -> Option<usize> {
        let heap = self.heaps.get_mut(&edge)?;
        let target = edge.target as usize;
        loop {
            let entry = heap.pop()?;
            let v = decode_index(entry);
            if partition.labels[v] != edge.source || !partition.is_movable(v) {
                continue;
            }
            let candidate = partition.evaluate_move(v, target);
            let current_entry = encode_entry(candidate.gain, v);
            let capacity = partition.context.limits.remaining_capacity(target, partition.blocks[target].size);
            if current_entry < entry {
                heap.push(current_entry);
            } else if partition.level.sizes[v] <= capacity
                && candidate.is_adjacent()
                && partition.is_connectivity_preserved(v)
            {
                partition.apply_move(v, &candidate);
                return Some(v);
            }
        }
    }

    /// The shortest path that relieves the infeasible `start` block, by Dijkstra's algorithm. Its edges are in reverse
    /// order, so that each block gives a vertex before it receives one.
    fn find_shortest_path(
        &self,
        partition: &PartitionedGraph<'_>,
        start: usize,
        queue: &mut VertexQueue,
    ) -> Option<Vec<QuotientEdge>> {
        let is_overloaded = partition.compute_remaining_capacity(start) < 0.0;
        // The search follows the edges from an overloaded block, and goes against them from an underloaded one.
        let orient_edge = |block: u32, next_block: u32| {
            if is_overloaded {
                QuotientEdge { source: block, target: next_block }
            } else {
                QuotientEdge { source: next_block, target: block }
            }
        };
        let can_end_path = |block: usize| {
            if is_overloaded {
                partition.compute_remaining_capacity(block) > 0.0
            } else {
                partition.compute_surplus(block) > 0.0
            }
        };
        let length_offset = EDGE_LENGTH_OFFSET * self.absolute_gain_sum / self.move_count as f64;
        let mut path_labels: HashMap<u32, PathLabel> = HashMap::default();
        path_labels.insert(start as u32, PathLabel { distance: 0.0, predecessor: NONE });
        queue.clear();
        queue.push(start, 0.0);
        let mut block = queue.pop()? as u32;
        while block as usize == start || !can_end_path(block as usize) {
            for &next_block in &self.adjacent_blocks[block as usize] {
                let heap = self.heaps.get(&orient_edge(block, next_block));
                let Some(&best_entry) = heap.and_then(BinaryHeap::peek) else { continue };
                let distance = path_labels[&block].distance + (-decode_key(best_entry)).max(0.0) + length_offset;
                if path_labels.get(&next_block).is_none_or(|label| distance < label.distance) {
                    path_labels.insert(next_block, PathLabel { distance, predecessor: block });
                    queue.push(next_block as usize, -distance);
                }
            }
            block = queue.pop()? as u32;
        }
        let mut path = Vec::new();
        while let predecessor = path_labels[&block].predecessor
            && predecessor != NONE
        {
            path.push(orient_edge(predecessor, block));
            block = predecessor;
        }
        if !is_overloaded {
            path.reverse();
        }
        Some(path)
    }
}

/// Runs one round. Each path consumes at least one candidate move, and is undone unless it decreases the violation.
pub(crate) fn rebalance_along_paths(partition: &mut PartitionedGraph<'_>, workspace: &mut Workspace<'_>) {
    let level = partition.level;
    let k = partition.context.k();
    let mut candidates = MoveCandidates::new(k);
    for &v in &workspace.boundary {
        candidates.insert_vertex(partition, v as usize);
    }
    let mut arc_budget = 2 * level.arc_count() as isize;
    for block in 0..k {
        while partition.is_infeasible(block) && arc_budget > 0 && !workspace.control.should_abort() {
            let Some(path) = candidates.find_shortest_path(partition, block, &mut workspace.queue) else { break };
            let sum_violations = |partition: &PartitionedGraph<'_>| -> f64 {
                let path_blocks = path.iter().map(|edge| edge.source).chain([path[0].target]);
                path_blocks.map(|block| partition.blocks[block as usize].violation).sum()
            };
            let previous_violation = sum_violations(partition);
            let moved_vertices: Vec<usize> =
                path.iter().map_while(|&edge| candidates.apply_best_move(partition, edge)).collect();
            let moved_arc_count: usize = moved_vertices.iter().map(|&v| level.neighbor_count(v)).sum();
            arc_budget -= (path.len() + moved_arc_count) as isize;
            if sum_violations(partition) >= previous_violation {
                for (&v, edge) in moved_vertices.iter().zip(&path).rev() {
                    partition.move_vertex(v, edge.source as usize);
                }
                continue;
            }
            for v in moved_vertices {
                workspace.committed_moves.push(v as u32);
                for u in level.iter_neighbors(v) {
                    arc_budget -= level.neighbor_count(u) as isize / 4;
                    candidates.insert_vertex(partition, u);
                }
            }
        }
    }
    workspace.update_boundary(partition);
}
