//! Maximum flows by the Boykov–Kolmogorov algorithm, with terminals that may grow between runs.
//!
//! Two search trees grow from the source and from the sink along arcs with residual capacity. Where they touch, the
//! path is augmented, and the nodes whose parent arc it saturates become orphans, which look for new parents. Once
//! neither tree can grow, the flow is maximum and each tree is one side of a minimum cut.

use std::collections::VecDeque;

use tightcut_linalg::NONE;

/// The id of the source's tree. The ids 0 and 1 let `arc ^ tree` select the direction of an arc without a branch.
pub(crate) const SOURCE: u8 = 0;
/// The id of the sink's tree.
pub(crate) const SINK: u8 = 1;
/// The tree id of a node that is in neither tree.
pub(crate) const FREE: u8 = 2;

/// The parent arc of a node whose parent is the terminal.
const ROOT: u32 = NONE - 1;
/// The parent arc of a node that has lost its parent.
const ORPHAN: u32 = NONE;

#[derive(Clone, Copy)]
struct Node {
    /// The first of its outgoing arcs, or `NONE`.
    first_arc: u32,
    /// The arc to its parent, or [`ROOT`] or [`ORPHAN`].
    parent_arc: u32,
    /// The time at which `depth` was last known to be exact.
    timestamp: u32,
    /// Number of arcs on its path to the terminal.
    depth: u32,
    /// The residual capacity of its edge to the terminal of its tree. It is infinite if the node is part of that.
    terminal_capacity: f64,
    /// The size of its vertex.
    size: f64,
    /// [`SOURCE`], [`SINK`] or [`FREE`].
    tree: u8,
    /// Whether it is in the queue of active nodes.
    is_active: bool,
}

/// Arcs are stored in pairs, so `arc ^ 1` is the reverse of `arc`.
#[derive(Clone, Copy)]
struct Arc {
    /// The node at which it ends.
    head: u32,
    /// The next arc with the same tail, or `NONE`.
    next_arc: u32,
    /// The flow that it can still take.
    residual_capacity: f64,
}

/// The capacities of the edges between a node and the terminals.
#[derive(Clone, Copy)]
pub(crate) struct TerminalCapacities {
    /// The capacity from the source.
    pub(crate) source: f64,
    /// The capacity to the sink.
    pub(crate) sink: f64,
}

#[derive(Default)]
pub(crate) struct FlowNetwork {
    /// The nodes, without the two terminals.
    nodes: Vec<Node>,
    /// The arcs between those nodes.
    arcs: Vec<Arc>,
    /// The nodes from which a tree may still grow.
    active_nodes: VecDeque<u32>,
    /// The nodes that need a new parent.
    orphans: VecDeque<u32>,
    /// A counter that increases whenever depths may have changed.
    time: u32,
    /// The value of the current flow.
    flow: f64,
    /// The total size of the nodes with each tree id.
    tree_sizes: [f64; 3],
    /// Number of arcs and nodes that have been visited.
    pub(crate) work: usize,
}

impl FlowNetwork {
    pub(crate) fn clear(&mut self) {
        self.nodes.clear();
        self.arcs.clear();
        self.active_nodes.clear();
        self.time = 0;
        self.flow = 0.0;
        self.tree_sizes = [0.0; 3];
        self.work = 0;
    }

    /// Adds a node of this `size`. `list_edges` calls its argument with each earlier node that is adjacent and the
    /// capacity of that edge, and returns the capacities to the terminals.
    #[inline(always)]
    pub(crate) fn add_node(
        &mut self,
        size: f64,
        list_edges: impl FnOnce(&mut dyn FnMut(usize, f64)) -> TerminalCapacities,
    ) {
        let node = self.nodes.len() as u32;
        let mut first_arc = NONE;
        let TerminalCapacities { source, sink } = list_edges(&mut |neighbor, residual_capacity| {
            let arc = self.arcs.len() as u32;
            self.arcs.push(Arc { head: neighbor as u32, next_arc: first_arc, residual_capacity });
            self.arcs.push(Arc { head: node, next_arc: self.nodes[neighbor].first_arc, residual_capacity });
            first_arc = arc;
            self.nodes[neighbor].first_arc = arc + 1;
        });
        let tree = if source == sink {
            FREE
        } else if sink > source {
            SINK
        } else {
            SOURCE
        };
        let is_active = tree != FREE;
        self.nodes.push(Node {
            first_arc,
            parent_arc: ROOT,
            timestamp: 0,
            depth: 1,
            terminal_capacity: (source - sink).abs(),
            size,
            tree,
            is_active,
        });
        if is_active {
            self.active_nodes.push_back(node);
        }
        self.flow += source.min(sink);
        self.tree_sizes[tree as usize] += size;
    }

    pub(crate) fn node_count(&self) -> usize {
        self.nodes.len()
    }

    /// The id of the tree that contains `node`.
    #[inline(always)]
    pub(crate) fn tree(&self, node: usize) -> u8 {
        self.nodes[node].tree
    }

    /// The total size of the nodes in `tree`.
    pub(crate) fn tree_size(&self, tree: u8) -> f64 {
        self.tree_sizes[tree as usize]
    }

    /// Whether `node` has been made part of a terminal.
    pub(crate) fn is_terminal(&self, node: usize) -> bool {
        self.nodes[node].terminal_capacity == f64::INFINITY
    }

    /// Makes `node` part of the terminal of `tree`. It must not be part of the other terminal.
    pub(crate) fn pierce(&mut self, node: usize, tree: u8) {
        if self.nodes[node].tree != tree {
            if self.nodes[node].tree != FREE {
                self.flow += self.nodes[node].terminal_capacity;
                self.free_node(node as u32);
            }
            self.set_tree(node as u32, tree);
            self.activate_node(node as u32);
        }
        self.time += 1;
        self.nodes[node].terminal_capacity = f64::INFINITY;
        self.nodes[node].set_parent(ROOT, self.time, 1);
        self.adopt_orphans();
    }

    /// Augments the flow until it is maximum, it reaches `flow_limit`, or `work` exceeds `max_work`. Returns whether it
    /// is a maximum flow below `flow_limit`.
    pub(crate) fn compute_max_flow(&mut self, flow_limit: f64, max_work: usize) -> bool {
        while let Some(&node) = self.active_nodes.front() {
            if self.flow >= flow_limit || self.work > max_work {
                return false;
            }
            if let Some(connecting_arc) = self.grow_tree(node) {
                self.augment_path(connecting_arc);
                self.adopt_orphans();
            } else {
                self.active_nodes.pop_front();
                self.nodes[node as usize].is_active = false;
            }
        }
        self.flow < flow_limit
    }

    #[inline(always)]
    fn set_tree(&mut self, node: u32, tree: u8) {
        let node = &mut self.nodes[node as usize];
        self.tree_sizes[node.tree as usize] -= node.size;
        self.tree_sizes[tree as usize] += node.size;
        node.tree = tree;
    }

    #[inline(always)]
    fn activate_node(&mut self, node: u32) {
        if !std::mem::replace(&mut self.nodes[node as usize].is_active, true) {
            self.active_nodes.push_back(node);
        }
    }

    /// The residual capacity in the direction of the flow, for an `arc` from a child to its parent in `tree`.
    #[inline(always)]
    fn get_parent_capacity(&self, arc: u32, tree: u8) -> f64 {
        self.arcs[orient_parent_arc(arc, tree) as usize].residual_capacity
    }

    /// Adds the free neighbors of `node` to its tree. If it reaches the other tree, it returns the arc between them
    /// that leads toward the sink.
    #[inline(always)]
    fn grow_tree(&mut self, node: u32) -> Option<u32> {
        let Node { first_arc: mut arc, tree, timestamp, depth, .. } = self.nodes[node as usize];
        while arc != NONE && tree != FREE {
            let Arc { head, next_arc, .. } = self.arcs[arc as usize];
            let forward_arc = orient_parent_arc(arc ^ 1, tree);
            self.work += 1;
            if self.arcs[forward_arc as usize].residual_capacity > 0.0 {
                let neighbor = &mut self.nodes[head as usize];
                if neighbor.tree == FREE {
                    neighbor.set_parent(arc ^ 1, timestamp, depth + 1);
                    self.set_tree(head, tree);
                    self.activate_node(head);
                } else if neighbor.tree != tree {
                    return Some(forward_arc);
                } else if neighbor.timestamp <= timestamp && neighbor.depth > depth + 1 {
                    neighbor.set_parent(arc ^ 1, timestamp, depth + 1);
                }
            }
            arc = next_arc;
        }
        None
    }

    /// Sends the bottleneck capacity along the path through `connecting_arc`, and collects the orphans.
    fn augment_path(&mut self, connecting_arc: u32) {
        let source_end = self.arcs[connecting_arc as usize ^ 1].head as usize;
        let sink_end = self.arcs[connecting_arc as usize].head as usize;
        let path_ends = [(SOURCE, source_end), (SINK, sink_end)];
        let mut bottleneck = self.arcs[connecting_arc as usize].residual_capacity;
        for (tree, mut node) in path_ends {
            while let parent_arc @ ..ROOT = self.nodes[node].parent_arc {
                bottleneck = bottleneck.min(self.get_parent_capacity(parent_arc, tree));
                node = self.arcs[parent_arc as usize].head as usize;
                self.work += 1;
            }
            bottleneck = bottleneck.min(self.nodes[node].terminal_capacity);
        }
        self.push_flow(connecting_arc, bottleneck);
        for (tree, mut node) in path_ends {
            loop {
                let parent_arc = self.nodes[node].parent_arc;
                let residual_capacity = if parent_arc == ROOT {
                    self.nodes[node].terminal_capacity -= bottleneck;
                    self.nodes[node].terminal_capacity
                } else {
                    self.push_flow(orient_parent_arc(parent_arc, tree), bottleneck)
                };
                if residual_capacity == 0.0 {
                    self.nodes[node].parent_arc = ORPHAN;
                    self.orphans.push_front(node as u32);
                }
                let Some(arc) = self.arcs.get(parent_arc as usize) else { break };
                node = arc.head as usize;
            }
        }
        self.flow += bottleneck;
        self.time += 1;
    }

    /// Sends `amount` along `arc`, and returns its new residual capacity.
    #[inline(always)]
    fn push_flow(&mut self, arc: u32, amount: f64) -> f64 {
        self.arcs[arc as usize ^ 1].residual_capacity += amount;
        self.arcs[arc as usize].residual_capacity -= amount;
        self.arcs[arc as usize].residual_capacity
    }

    /// The depth of `start`, or `None` if its path to the terminal ends at an orphan. It caches the depths on that
    /// path.
    #[inline(always)]
    fn compute_depth(&mut self, start: usize) -> Option<u32> {
        let mut node = start;
        let mut step_count = 0;
        while self.nodes[node].timestamp != self.time {
            match self.nodes[node].parent_arc {
                ORPHAN => return None,
                ROOT => self.nodes[node].set_depth(self.time, 1),
                parent_arc => {
                    node = self.arcs[parent_arc as usize].head as usize;
                    step_count += 1;
                }
            }
        }
        let start_depth = self.nodes[node].depth + step_count;
        node = start;
        for step in 0..step_count {
            self.nodes[node].set_depth(self.time, start_depth - step);
            node = self.arcs[self.nodes[node].parent_arc as usize].head as usize;
        }
        self.work += step_count as usize;
        Some(start_depth)
    }

    /// Gives each orphan the valid parent of minimum depth, or frees it if there is none.
    fn adopt_orphans(&mut self) {
        while let Some(orphan) = self.orphans.pop_front() {
            let Node { first_arc: mut arc, tree, .. } = self.nodes[orphan as usize];
            let mut best_depth = u32::MAX;
            let mut best_arc = NONE;
            while arc != NONE {
                let Arc { head, next_arc, .. } = self.arcs[arc as usize];
                if self.nodes[head as usize].tree == tree
                    && self.get_parent_capacity(arc, tree) > 0.0
                    && let Some(depth) = self.compute_depth(head as usize)
                    && (depth, arc) < (best_depth, best_arc)
                {
                    best_depth = depth;
                    best_arc = arc;
                }
                arc = next_arc;
                self.work += 1;
            }
            if best_arc == NONE {
                self.free_node(orphan);
            } else {
                self.nodes[orphan as usize].set_parent(best_arc, self.time, best_depth + 1);
            }
        }
    }

    /// Removes `node` from its tree. Its children become orphans, and the neighbors that could adopt it become active.
    fn free_node(&mut self, node: u32) {
        let Node { first_arc: mut arc, tree, .. } = self.nodes[node as usize];
        self.set_tree(node, FREE);
        while arc != NONE {
            let Arc { head, next_arc, .. } = self.arcs[arc as usize];
            if self.nodes[head as usize].tree == tree {
                if self.get_parent_capacity(arc, tree) > 0.0 {
                    self.activate_node(head);
                }
                if self.nodes[head as usize].parent_arc == arc ^ 1 {
                    self.nodes[head as usize].parent_arc = ORPHAN;
                    self.orphans.push_back(head);
                }
            }
            arc = next_arc;
        }
    }
}

impl Node {
    #[inline(always)]
    fn set_depth(&mut self, timestamp: u32, depth: u32) {
        self.timestamp = timestamp;
        self.depth = depth;
    }

    #[inline(always)]
    fn set_parent(&mut self, parent_arc: u32, timestamp: u32, depth: u32) {
        self.parent_arc = parent_arc;
        self.set_depth(timestamp, depth);
    }
}

/// For an `arc` from a child to its parent in `tree`: that arc or its reverse, whichever leads toward the sink.
#[inline(always)]
fn orient_parent_arc(arc: u32, tree: u8) -> u32 {
    arc ^ 1 ^ u32::from(tree)
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use tightcut_model::random::create_rng;

    /// Number of nodes of each random network.
    const NODE_COUNT: usize = 9;

    /// The capacity of the cut whose sink side has the nodes with a bit in `sink_set`. `capacities[u]` has the edges
    /// from u to the earlier nodes.
    fn compute_cut(capacities: &[Vec<f64>], terminals: &[TerminalCapacities], sink_set: usize) -> f64 {
        let is_on_sink_side = |node: usize| sink_set >> node & 1 == 1;
        let mut cut = 0.0;
        for u in 0..NODE_COUNT {
            cut += if is_on_sink_side(u) { terminals[u].source } else { terminals[u].sink };
            cut += (0..u).filter(|&v| is_on_sink_side(u) != is_on_sink_side(v)).map(|v| capacities[u][v]).sum::<f64>();
        }
        cut
    }

    #[test]
    fn max_flow_after_piercing_matches_minimum_cut() {
        let mut network = FlowNetwork::default();
        for seed in 0..300 {
            let mut rng = create_rng(seed, 0);
            let mut draw_capacity = || f64::from(rng.random_range(-4..5).max(0));
            let capacities: Vec<Vec<f64>> =
                (0..NODE_COUNT).map(|u| (0..u).map(|_| draw_capacity()).collect()).collect();
            let mut terminals: Vec<TerminalCapacities> = (0..NODE_COUNT)
                .map(|_| TerminalCapacities { source: draw_capacity(), sink: draw_capacity() })
                .collect();
            network.clear();
            for u in 0..NODE_COUNT {
                network.add_node(1.0, |add_edge| {
                    for (v, &capacity) in capacities[u].iter().enumerate() {
                        add_edge(v, capacity);
                    }
                    terminals[u]
                });
            }
            for pierced_node in 0..5 {
                let evaluate_set = |sink_set: usize| compute_cut(&capacities, &terminals, sink_set);
                let expected = (0..1 << NODE_COUNT).map(evaluate_set).fold(f64::INFINITY, f64::min);
                assert!(network.compute_max_flow(f64::INFINITY, usize::MAX));
                let select_nodes = |is_selected: fn(u8) -> bool| -> usize {
                    (0..NODE_COUNT).filter(|&node| is_selected(network.tree(node))).map(|node| 1 << node).sum()
                };
                assert_eq!(network.flow, expected);
                assert_eq!(evaluate_set(select_nodes(|tree| tree == SINK)), expected);
                assert_eq!(evaluate_set(select_nodes(|tree| tree != SOURCE)), expected);
                if (seed >> pierced_node) % 2 == 0 {
                    terminals[pierced_node].source = f64::INFINITY;
                    network.pierce(pierced_node, SOURCE);
                } else {
                    terminals[pierced_node].sink = f64::INFINITY;
                    network.pierce(pierced_node, SINK);
                }
            }
        }
    }
}
