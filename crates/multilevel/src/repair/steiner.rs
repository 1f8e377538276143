//! Connects the fixed vertices of each block by vertex-disjoint Steiner trees.
//!
//! It uses negotiated congestion, as circuit routers do. Each tree takes its cheapest paths, at first even through
//! other trees. A vertex costs (base + history)·(1 + penalty·trees), where `trees` counts the other trees on it, and
//! `history` grows in each round in which it is shared. The rounds stop once no vertex is shared, or after
//! [`MAX_ROUNDS`].

use rand::RngExt;
use rand::seq::SliceRandom;

use crate::level::Level;
use crate::workspace::Workspace;
use tightcut_linalg::NONE;

/// Maximum number of rounds in which the overlapping trees are rebuilt.
const MAX_ROUNDS: usize = 200;
/// The base cost of a vertex for the tree of its current block. For other trees it is 1.
const SAME_BLOCK_COST: f64 = 0.1;
/// The relative surcharge for each other tree on a vertex, in the first round.
const INITIAL_CONGESTION_PENALTY: f64 = 0.5;
/// The factor by which that surcharge grows in each round.
const CONGESTION_PENALTY_GROWTH: f64 = 1.05;

/// The state of Dijkstra's algorithm, with a growing tree as its source.
struct TreeBuilder {
    /// The cost of the cheapest known path from the tree to each vertex. It is 0 on the tree.
    distances: Vec<f64>,
    /// The previous vertex on that path.
    predecessors: Vec<u32>,
    /// The vertices with a finite distance.
    reached_vertices: Vec<u32>,
}

impl TreeBuilder {
    fn new(vertex_count: usize) -> Self {
        Self {
            distances: vec![f64::INFINITY; vertex_count],
            predecessors: vec![NONE; vertex_count],
            reached_vertices: Vec::new(),
        }
    }

    /// The vertices of a tree through `terminals`, which are fixed to one block. It grows from a random terminal by the
    /// cheapest path to the nearest other one, and omits those that it cannot reach.
    fn build_tree(
        &mut self,
        level: &Level<'_>,
        terminals: &[u32],
        compute_cost: impl Fn(usize) -> f64,
        workspace: &mut Workspace<'_>,
    ) -> Vec<u32> {
        let root = terminals[workspace.rng.random_range(0..terminals.len())] as usize;
        let block = level.fixed_blocks[root];
        let is_terminal = |v: usize| level.fixed_blocks[v] == block;
        let mut missing_terminal_count = terminals.len() - 1;
        let mut tree = vec![root as u32];
        for v in self.reached_vertices.drain(..) {
            self.distances[v as usize] = f64::INFINITY;
        }
        self.reached_vertices.push(root as u32);
        self.distances[root] = 0.0;
        let queue = &mut workspace.queue;
        queue.clear();
        queue.push(root, 0.0);
        while let Some(u) = queue.pop()
            && missing_terminal_count > 0
        {
            if is_terminal(u) {
                let mut v = u;
                while self.distances[v] > 0.0 {
                    if is_terminal(v) {
                        missing_terminal_count -= 1;
                    }
                    self.distances[v] = 0.0;
                    tree.push(v as u32);
                    queue.push(v, 0.0);
                    v = self.predecessors[v] as usize;
                }
            }
            for v in level.iter_neighbors(u) {
                let distance = self.distances[u] + compute_cost(v);
                if distance < self.distances[v] && (is_terminal(v) || !level.is_fixed(v)) {
                    if self.distances[v].is_infinite() {
                        self.reached_vertices.push(v as u32);
                    }
                    self.distances[v] = distance;
                    self.predecessors[v] = u as u32;
                    queue.push(v, -distance);
                }
            }
        }
        tree
    }
}

/// Changes a few `labels` so that, if possible, the fixed vertices of each block are in one component of that block.
/// `labels` must already agree with the fixed vertices.
pub(crate) fn connect_fixed_vertices(level: &Level<'_>, labels: &mut [u32], k: usize, workspace: &mut Workspace<'_>) {
    if !level.has_fixed_vertices() {
        return;
    }
    let n = level.vertex_count();
    let mut terminals = vec![Vec::new(); k];
    for v in (0..n).filter(|&v| level.is_fixed(v)) {
        terminals[level.fixed_blocks[v] as usize].push(v as u32);
    }
    let mut builder = TreeBuilder::new(n);
    let mut trees: Vec<Vec<u32>> = vec![Vec::new(); k];
    let mut tree_counts = vec![0u32; n];
    let mut history_costs = vec![0.0; n];
    let mut congestion_penalty = INITIAL_CONGESTION_PENALTY;
    let mut pending_blocks: Vec<usize> = (0..k).filter(|&block| terminals[block].len() > 1).collect();
    for _ in 0..MAX_ROUNDS {
        pending_blocks.shuffle(workspace.rng);
        for &block in &pending_blocks {
            if workspace.control.observer.cancelled() {
                break;
            }
            for &v in &trees[block] {
                tree_counts[v as usize] -= 1;
            }
            let compute_cost = |v: usize| {
                let base_cost = if labels[v] as usize == block { SAME_BLOCK_COST } else { 1.0 };
                (base_cost + history_costs[v]) * (1.0 + congestion_penalty * f64::from(tree_counts[v]))
            };
            trees[block] = builder.build_tree(level, &terminals[block], compute_cost, workspace);
            for &v in &trees[block] {
                tree_counts[v as usize] += 1;
            }
        }
        let is_shared = |v: u32| tree_counts[v as usize] > 1;
        pending_blocks = (0..k).filter(|&block| trees[block].iter().any(|&v| is_shared(v))).collect();
        if pending_blocks.is_empty() || workspace.control.should_abort() {
            break;
        }
        for &v in pending_blocks.iter().flat_map(|&block| &trees[block]).filter(|&&v| is_shared(v)) {
            history_costs[v as usize] += workspace.rng.random::<f64>();
        }
        congestion_penalty *= CONGESTION_PENALTY_GROWTH;
    }
    for (block, tree) in (0..).zip(trees) {
        for v in tree {
            labels[v as usize] = block;
        }
    }
}
