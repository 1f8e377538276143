//! Flow-based refinement: minimum cuts between pairs of adjacent blocks.
//!
//! A region around the boundary of the pair forms a flow network, and the rest of each block is a terminal. While no
//! minimum cut meets the size limits, the lighter terminal absorbs all nodes that it reaches and one more, as in
//! FlowCutter. That ends at a cut within the limits, or once the flow reaches the weight of the current cut. The
//! refiner may disconnect blocks.

use rand::seq::SliceRandom;

use super::max_flow::{FREE, FlowNetwork, SINK, SOURCE, TerminalCapacities};
use super::refiner::{LevelConditions, Refiner};
use crate::partitioned_graph::PartitionedGraph;
use crate::workspace::Workspace;
use tightcut_linalg::NONE;

/// Maximum number of visited arcs for one pair, as a multiple of the arcs of its region.
const MAX_PASSES: usize = 200;
/// A decrease of the cut by at most this fraction is rounding error.
const GAIN_TOLERANCE: f64 = 1e-9;

#[derive(Clone, Copy)]
pub(crate) struct FlowConfig {
    /// Maximum number of rounds. A round visits the pairs of which a block has changed in the previous round.
    pub(crate) max_rounds: usize,
    /// Maximum fraction of the vertices on the boundary. A level with more is skipped.
    pub(crate) max_boundary_fraction: f64,
    /// Maximum number of vertices of a region, for each boundary vertex of the pair. Each block gets half of them.
    pub(crate) region_vertices_per_seed: usize,
    /// Maximum fraction of the size of a block that is in a region.
    pub(crate) max_region_fraction: f64,
}

pub(crate) struct FlowRefiner {
    /// The size of the regions, and the stopping rule.
    pub(crate) config: FlowConfig,
}

/// A vertex on the boundary between two blocks.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct PairSeed {
    /// The blocks, in ascending order.
    blocks: [u32; 2],
    /// A vertex of one of them with an edge to the other.
    vertex: u32,
}

impl Refiner for FlowRefiner {
    fn refine(&self, partition: &mut PartitionedGraph<'_>, _: LevelConditions, workspace: &mut Workspace<'_>) {
        let n = partition.level.vertex_count();
        workspace.boundary = partition.collect_boundary();
        if workspace.boundary.len() as f64 > self.config.max_boundary_fraction * n as f64 {
            return;
        }
        let mut region = FlowRegion::new(n);
        let mut is_active = vec![true; partition.context.k()];
        workspace.committed_moves.clear();
        for _ in 0..self.config.max_rounds {
            let seeds = collect_pair_seeds(partition, &workspace.boundary, &is_active);
            let mut pairs: Vec<&[PairSeed]> = seeds.chunk_by(|a, b| a.blocks == b.blocks).collect();
            pairs.shuffle(workspace.rng);
            is_active.fill(false);
            for pair_seeds in pairs {
                if workspace.control.should_abort() {
                    break;
                }
                let blocks = pair_seeds[0].blocks.map(|block| block as usize);
                let seed_vertices: Vec<u32> = pair_seeds.iter().map(|seed| seed.vertex).collect();
                region.grow(partition, blocks, &seed_vertices, &self.config);
                if let Some(tree) = region.find_balanced_cut(partition)
                    && region.try_apply_cut(partition, tree, &mut workspace.committed_moves)
                {
                    for block in blocks {
                        is_active[block] = true;
                    }
                }
            }
            if workspace.committed_moves.is_empty() {
                break;
            }
            workspace.update_boundary(partition);
        }
    }
}

/// The sorted seeds of all pairs of adjacent blocks of which at least one `is_active`.
fn collect_pair_seeds(partition: &PartitionedGraph<'_>, boundary: &[u32], is_active: &[bool]) -> Vec<PairSeed> {
    let mut seeds = Vec::new();
    for &vertex in boundary {
        let block = partition.labels[vertex as usize];
        for other_block in partition.level.iter_neighbors(vertex as usize).map(|u| partition.labels[u]) {
            if other_block != block && (is_active[block as usize] || is_active[other_block as usize]) {
                seeds.push(PairSeed { blocks: [block.min(other_block), block.max(other_block)], vertex });
            }
        }
    }
    seeds.sort_unstable();
    seeds.dedup();
    seeds
}

/// The vertices around the boundary of two blocks, which a cut may assign to either.
struct FlowRegion {
    /// The block of the source and that of the sink. A side is an index into this array, and equals the id of its tree.
    blocks: [usize; 2],
    /// The vertex of each node, from the deepest in the source's block to the deepest in the sink's block.
    vertices: Vec<u32>,
    /// The node of each vertex of the level, or `NONE`.
    nodes: Vec<u32>,
    /// The flow network on those nodes.
    network: FlowNetwork,
}

impl FlowRegion {
    fn new(vertex_count: usize) -> Self {
        Self { blocks: [0; 2], vertices: Vec::new(), nodes: vec![NONE; vertex_count], network: FlowNetwork::default() }
    }

    /// Replaces the region by one that grows from `seeds` into both `blocks`.
    fn grow(&mut self, partition: &PartitionedGraph<'_>, blocks: [usize; 2], seeds: &[u32], config: &FlowConfig) {
        for v in self.vertices.drain(..) {
            self.nodes[v as usize] = NONE;
        }
        self.blocks = blocks;
        let [source_block, sink_block] = blocks;
        self.grow_into_block(partition, source_block, seeds, config);
        self.vertices.reverse();
        self.grow_into_block(partition, sink_block, seeds, config);
        for (node, &v) in (0..).zip(&self.vertices) {
            self.nodes[v as usize] = node;
        }
    }

    /// Appends vertices of `block` that are not fixed, in breadth-first order from `seeds`.
    fn grow_into_block(&mut self, partition: &PartitionedGraph<'_>, block: usize, seeds: &[u32], config: &FlowConfig) {
        let level = partition.level;
        let stats = &partition.blocks[block];
        let max_vertex_count = (config.region_vertices_per_seed * seeds.len() / 2).min(stats.vertex_count - 1);
        let max_length = self.vertices.len() + max_vertex_count;
        let mut remaining_size = config.max_region_fraction * stats.size;
        let mut next_index = self.vertices.len();
        let mut candidates = seeds;
        loop {
            for v in candidates.iter().map(|&v| v as usize) {
                if partition.block(v) == block
                    && self.nodes[v] == NONE
                    && level.sizes[v] <= remaining_size
                    && self.vertices.len() < max_length
                    && !level.is_fixed(v)
                {
                    // This only marks the vertex. `grow` assigns the nodes.
                    self.nodes[v] = 0;
                    remaining_size -= level.sizes[v];
                    self.vertices.push(v as u32);
                }
            }
            if next_index == self.vertices.len() || self.vertices.len() >= max_length {
                break;
            }
            candidates = level.adjacency.neighbors(self.vertices[next_index] as usize);
            next_index += 1;
        }
    }

    /// Builds the network, and returns the weight of the current cut in it.
    fn build_network(&mut self, partition: &PartitionedGraph<'_>) -> f64 {
        let level = partition.level;
        let [source_block, sink_block] = self.blocks;
        let mut current_cut = 0.0;
        self.network.clear();
        for (node, v) in self.vertices.iter().map(|&v| v as usize).enumerate() {
            self.network.add_node(level.sizes[v], |add_edge| {
                let mut terminals = TerminalCapacities { source: 0.0, sink: 0.0 };
                for (u, weight) in level.adjacency.row(v) {
                    let other_node = self.nodes[u];
                    let other_block = partition.block(u);
                    if (other_node as usize) < node {
                        add_edge(other_node as usize, weight);
                    } else if other_node == NONE && other_block == source_block {
                        terminals.source += weight;
                    } else if other_node == NONE && other_block == sink_block {
                        terminals.sink += weight;
                    } else {
                        continue;
                    }
                    current_cut += if other_block == partition.block(v) { 0.0 } else { weight };
                }
                terminals
            });
        }
        current_cut
    }

    /// Searches for a lower cut that does not increase the violation. Returns the tree whose nodes form one side of it.
    fn find_balanced_cut(&mut self, partition: &PartitionedGraph<'_>) -> Option<u8> {
        let level = partition.level;
        let limits = &partition.context.limits;
        let blocks = self.blocks;
        let flow_limit = self.build_network(partition) * (1.0 - GAIN_TOLERANCE);
        let arc_count: usize = self.vertices.iter().map(|&v| level.neighbor_count(v as usize)).sum();
        let block_sizes = blocks.map(|block| partition.blocks[block].size);
        let total_size = block_sizes[0] + block_sizes[1];
        let compute_violation = |side: usize, size: f64| {
            limits.violation(blocks[side], size).powi(2) + limits.violation(blocks[1 - side], total_size - size).powi(2)
        };
        let current_violation = compute_violation(0, block_sizes[0]);
        let mut terminal_sizes = block_sizes;
        for v in self.vertices.iter().map(|&v| v as usize) {
            let tree = if partition.block(v) == blocks[0] { SOURCE } else { SINK };
            terminal_sizes[tree as usize] -= level.sizes[v];
        }

        let mut piercer = Piercer::default();
        while self.network.compute_max_flow(flow_limit, MAX_PASSES * arc_count) {
            let sizes = [SOURCE, SINK].map(|tree| terminal_sizes[tree as usize] + self.network.tree_size(tree));
            // A side must reach its minimum size, and also hold what exceeds the maximum of the other side.
            let deficits = [0, 1].map(|side| {
                let other_overload = -limits.remaining_capacity(blocks[1 - side], total_size - sizes[side]);
                other_overload.max(-limits.surplus(blocks[side], sizes[side]))
            });
            let acceptable_sides = (0..2).filter(|&side| compute_violation(side, sizes[side]) <= current_violation);
            if let Some(side) = acceptable_sides.min_by(|&a, &b| deficits[a].total_cmp(&deficits[b])) {
                return Some(side as u8);
            }
            let [source_deficit, sink_deficit] = deficits;
            let lighter_tree = if sink_deficit > source_deficit { SINK } else { SOURCE };
            if !piercer.grow_terminal(&mut self.network, lighter_tree) {
                break;
            }
        }
        None
    }

    /// Moves the nodes of `tree` to its block and all others to the other block. If that improves the exact fitness, it
    /// appends the moves to `committed_moves` and returns `true`. Otherwise it undoes them.
    fn try_apply_cut(&self, partition: &mut PartitionedGraph<'_>, tree: u8, committed_moves: &mut Vec<u32>) -> bool {
        let tree_block = self.blocks[tree as usize];
        let other_block = self.blocks[1 - tree as usize];
        let previous_fitness = partition.compute_pair_fitness(self.blocks);
        let previous_move_count = committed_moves.len();
        for (node, &v) in self.vertices.iter().enumerate() {
            let target = if self.network.tree(node) == tree { tree_block } else { other_block };
            if partition.block(v as usize) != target {
                partition.move_vertex(v as usize, target);
                committed_moves.push(v);
            }
        }
        if partition.compute_pair_fitness(self.blocks) < previous_fitness {
            return true;
        }
        for v in committed_moves.drain(previous_move_count..).map(|v| v as usize) {
            let source = if partition.block(v) == tree_block { other_block } else { tree_block };
            partition.move_vertex(v, source);
        }
        false
    }
}

/// Chooses the nodes that join a terminal. The source takes them from the start of the region, and the sink from its
/// end. The arrays have one entry for each tree, which counts positions from that tree's end of the region.
#[derive(Default)]
struct Piercer {
    /// No node before this position is free.
    first_free_positions: [usize; 2],
    /// All nodes before this position are part of a terminal.
    first_non_terminal_positions: [usize; 2],
}

impl Piercer {
    /// Adds the first free node to the terminal of `tree`, which does not increase the flow. If no node is free, it
    /// adds all nodes of `tree` and one of the other tree. Returns `false` if all nodes are part of a terminal.
    fn grow_terminal(&mut self, network: &mut FlowNetwork, tree: u8) -> bool {
        let n = network.node_count();
        let side = tree as usize;
        let get_node = |position: usize| if tree == SOURCE { position } else { n - 1 - position };
        let free_position =
            (self.first_free_positions[side]..n).find(|&position| network.tree(get_node(position)) == FREE);
        if let Some(position) = free_position {
            self.first_free_positions[side] = position;
            network.pierce(get_node(position), tree);
            return true;
        }
        for node in 0..n {
            if network.tree(node) == tree && !network.is_terminal(node) {
                network.pierce(node, tree);
            }
        }
        let mut positions = self.first_non_terminal_positions[side]..n;
        let Some(position) = positions.find(|&position| !network.is_terminal(get_node(position))) else { return false };
        self.first_non_terminal_positions[side] = position;
        network.pierce(get_node(position), tree);
        self.first_free_positions = [0; 2];
        network.work += n;
        true
    }
}
