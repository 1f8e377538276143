//! Refinement of connected blocks by cutting random spanning trees, as in the ReCom Markov chain.
//!
//! Two adjacent blocks are merged, and a random spanning tree of their union is cut at its best edge. Both parts are
//! connected by construction, and among many trees some meet size limits that no single vertex move can reach. The
//! refiner stops once it has visited a fixed number of arcs without improvement.

use std::ops::Range;

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::refiner::{LevelConditions, Refiner};
use crate::partitioned_graph::{Fitness, PartitionedGraph};
use crate::workspace::Workspace;
use tightcut_linalg::{Csr, NONE};
use tightcut_model::clustering::Clustering;
use tightcut_model::clustering::union_find::find_root;
use tightcut_model::random::SeededRng;

/// Maximum factor on the random key of an edge that is currently cut. A high factor preserves most of the cut.
const MAX_CUT_EDGE_PENALTY: f64 = 100.0;
/// The total number of visited arcs is at most this multiple of the stall limit of an infeasible partition.
const MAX_TOTAL_WORK_FACTOR: usize = 100;
/// Perturbation starts after the stall limit of an infeasible partition, divided by this.
const PERTURBATION_DIVISOR: usize = 100;
/// Maximum number of steps from an infeasible block to the pair that is perturbed.
const MAX_WALK_LENGTH: i32 = 3;
/// A level with fewer arcs plus vertices than this has few spanning trees, so its stall limits are scaled down.
const SMALL_GRAPH_SIZE: f64 = 200.0;
/// A decrease of the objective by at most this fraction is rounding error.
const GAIN_TOLERANCE: f64 = 1e-9;

#[derive(Clone, Copy)]
pub(crate) struct SpanningTreeConfig {
    /// Number of arcs that are visited without improvement while a size limit is violated.
    pub(crate) infeasible_stall_arcs: usize,
    /// Number of passes over all arcs that are added to `infeasible_stall_arcs`.
    pub(crate) infeasible_stall_passes: usize,
    /// Number of arcs that are visited without improvement while the size limits hold.
    pub(crate) feasible_stall_arcs: usize,
}

/// It does nothing if the size limits hold and leave slack for single vertex moves.
pub(crate) struct SpanningTreeRefiner {
    /// The stopping rule.
    pub(crate) config: SpanningTreeConfig,
}

impl Refiner for SpanningTreeRefiner {
    fn refine(&self, partition: &mut PartitionedGraph<'_>, _: LevelConditions, workspace: &mut Workspace<'_>) {
        if partition.compute_fitness().violation == 0.0 && !partition.has_no_slack() {
            return;
        }
        let level = partition.level;
        let k = partition.context.k();
        let size_ratio = ((level.arc_count() + level.vertex_count()) as f64 / SMALL_GRAPH_SIZE).min(1.0);
        let scale_limit = |arc_count: usize| (arc_count as f64 * size_ratio.powi(3)) as usize;
        let feasible_stall_limit = scale_limit(self.config.feasible_stall_arcs);
        let infeasible_stall_limit =
            scale_limit(self.config.infeasible_stall_arcs) + self.config.infeasible_stall_passes * level.arc_count();

        let member_rows = Clustering { labels: partition.labels.clone(), cluster_count: k }.list_members(|_| 0f32);
        let mut members: Vec<Vec<u32>> = (0..k).map(|block| member_rows.neighbors(block).to_vec()).collect();
        let mut infeasible_blocks: Vec<usize> = (0..k).filter(|&block| partition.is_infeasible(block)).collect();
        let mut local_indices = vec![NONE; level.vertex_count()];
        let mut stalled_arc_count = 0;
        let mut visited_arc_count = 0;
        while visited_arc_count < MAX_TOTAL_WORK_FACTOR * infeasible_stall_limit {
            let is_feasible = infeasible_blocks.is_empty();
            let stall_limit = if is_feasible { feasible_stall_limit } else { infeasible_stall_limit };
            if stalled_arc_count >= stall_limit || workspace.control.should_abort() {
                break;
            }
            // Once the pairs with an infeasible block stop improving, nearby pairs are perturbed.
            let is_perturbing = !is_feasible && stalled_arc_count > infeasible_stall_limit / PERTURBATION_DIVISOR;
            let rng = &mut *workspace.rng;
            let start = infeasible_blocks.choose(rng).copied().unwrap_or_else(|| rng.random_range(0..k));
            let walk_length = if is_perturbing { rng.random_range(1..=MAX_WALK_LENGTH) } else { 1 };
            let mut blocks = [start; 2];
            for _ in 0..walk_length {
                let [_, current] = blocks;
                blocks = [current, draw_adjacent_block(partition, current, &members[current], rng)];
            }
            let vertices = blocks.map(|block| &members[block][..]).concat();
            let arc_count = vertices.iter().map(|&v| 1 + level.neighbor_count(v as usize)).sum::<usize>().max(1);
            stalled_arc_count += arc_count;
            visited_arc_count += arc_count;
            if blocks[0] == blocks[1] {
                continue;
            }

            let adjacency = level.adjacency.induce_submatrix_with(&vertices, &mut local_indices);
            let pair = BlockPair { blocks, vertices, adjacency };
            let Some(split) = pair.draw_split(partition, rng) else { continue };
            let mut required_fitness = partition.compute_pair_fitness(blocks);
            required_fitness.objective *= 1.0 - GAIN_TOLERANCE;
            let has_same_violation = split.fitness.violation == required_fitness.violation;
            if split.fitness < required_fitness || (is_perturbing && has_same_violation) {
                if is_feasible || !has_same_violation {
                    stalled_arc_count = 0;
                }
                pair.apply_split(partition, &split, &mut members);
                infeasible_blocks.retain(|block| !blocks.contains(block));
                infeasible_blocks.extend(blocks.into_iter().filter(|&block| partition.is_infeasible(block)));
            }
        }
        workspace.boundary = partition.collect_boundary();
    }
}

/// The block at the other end of a random cut edge of `block`, or `block` if it has no cut edge.
fn draw_adjacent_block(partition: &PartitionedGraph<'_>, block: usize, members: &[u32], rng: &mut SeededRng) -> usize {
    let neighbors = members.iter().flat_map(|&v| partition.level.iter_neighbors(v as usize));
    let adjacent_blocks: Vec<usize> = neighbors.map(|u| partition.block(u)).filter(|&other| other != block).collect();
    adjacent_blocks.choose(rng).copied().unwrap_or(block)
}

/// The sums over a subtree. The arrays have one entry for each block of the pair.
#[derive(Clone, Copy, Default)]
struct SubtreeStats {
    /// The weight of the edges that leave the subtree.
    cut: f64,
    /// The part of `cut` that leads to the other vertices of the pair.
    internal_cut: f64,
    /// The total mass.
    mass: f64,
    /// Number of vertices that are currently in each block.
    vertex_counts: [u32; 2],
    /// Number of those that are fixed.
    fixed_counts: [u32; 2],
}

impl SubtreeStats {
    fn add_subtree(&mut self, child: Self) {
        self.cut += child.cut;
        self.internal_cut += child.internal_cut;
        self.mass += child.mass;
        for side in 0..2 {
            self.vertex_counts[side] += child.vertex_counts[side];
            self.fixed_counts[side] += child.fixed_counts[side];
        }
    }
}

/// An edge with its position in the order of Kruskal's algorithm.
#[derive(Clone, Copy)]
struct KeyedEdge {
    /// The bits of the non-negative key, which sort as the key does.
    key_bits: u32,
    /// The smaller endpoint.
    u: u32,
    /// The larger endpoint.
    v: u32,
}

/// A spanning tree that is rooted at vertex 0.
struct SpanningTree {
    /// The vertices in postorder: each subtree is a contiguous range that ends with its root.
    postorder: Vec<u32>,
    /// The parent of each vertex, or `NONE` for the root.
    parents: Vec<u32>,
}

impl SpanningTree {
    /// The minimum spanning tree under `compute_key(u, v, weight)`, or `None` if the graph is not connected.
    fn new(adjacency: &Csr<f64>, mut compute_key: impl FnMut(usize, usize, f64) -> f32) -> Option<Self> {
        let n = adjacency.row_count();
        let mut edges: Vec<KeyedEdge> = adjacency
            .triplets()
            .filter(|&(u, v, _)| u < v)
            .map(|(u, v, weight)| KeyedEdge { key_bits: compute_key(u, v, weight).to_bits(), u: u as u32, v: v as u32 })
            .collect();
        edges.sort_unstable_by_key(|edge| edge.key_bits);
        let mut union_find: Vec<u32> = (0..n as u32).collect();
        edges.retain(|edge| {
            let u_root = find_root(&mut union_find, edge.u as usize);
            let v_root = find_root(&mut union_find, edge.v as usize);
            union_find[u_root.max(v_root)] = u_root.min(v_root) as u32;
            u_root != v_root
        });
        let arcs = edges
            .iter()
            .flat_map(|&KeyedEdge { u, v, .. }| [(u as usize, v as usize, 0f32), (v as usize, u as usize, 0.0)]);
        let tree_adjacency = Csr::from_entries(n, arcs);

        let mut postorder = Vec::with_capacity(n);
        let mut parents = vec![NONE; n];
        let mut stack = vec![0];
        while let Some(u) = stack.pop() {
            postorder.push(u);
            let parent = parents[u as usize];
            for &v in tree_adjacency.neighbors(u as usize).iter().filter(|&&v| v != parent) {
                parents[v as usize] = u;
                stack.push(v);
            }
        }
        postorder.reverse();
        (postorder.len() == n).then_some(Self { postorder, parents })
    }

    /// Turns the `stats` and the `sizes` of each vertex into those of its subtree. `sizes` has a row of
    /// `constraint_count` values for each vertex. An edge stops being cut at the lowest common ancestor of its
    /// endpoints.
    fn accumulate_subtrees(
        &self,
        adjacency: &Csr<f64>,
        stats: &mut [SubtreeStats],
        sizes: &mut [f64],
        constraint_count: usize,
    ) {
        let mut union_find: Vec<u32> = (0..adjacency.row_count() as u32).collect();
        for v in self.postorder.iter().map(|&v| v as usize) {
            for (u, weight) in adjacency.row(v) {
                let is_finished = union_find[u] as usize != u;
                if is_finished {
                    let ancestor = &mut stats[find_root(&mut union_find, u)];
                    ancestor.cut -= 2.0 * weight;
                    ancestor.internal_cut -= 2.0 * weight;
                }
            }
            if self.parents[v] != NONE {
                let parent = self.parents[v] as usize;
                union_find[v] = parent as u32;
                let child = stats[v];
                stats[parent].add_subtree(child);
                for constraint in 0..constraint_count {
                    sizes[parent * constraint_count + constraint] += sizes[v * constraint_count + constraint];
                }
            }
        }
    }
}

/// A new division of a [`BlockPair`] into its two blocks.
struct Split {
    /// The fitness of the two blocks.
    fitness: Fitness,
    /// The new block of each vertex of the pair.
    labels: Vec<usize>,
}

/// A subtree that could become one block of a [`BlockPair`].
struct TreeCut {
    /// The fitness of the two blocks.
    fitness: Fitness,
    /// The positions of the subtree in the postorder.
    positions: Range<usize>,
    /// The index in [`BlockPair::blocks`] of the block that gets the subtree.
    side: usize,
}

/// Two adjacent blocks.
struct BlockPair {
    /// The blocks. A side is an index into this array.
    blocks: [usize; 2],
    /// The vertices of both blocks. A local index is an index into this list.
    vertices: Vec<u32>,
    /// The subgraph that they induce, by local indices.
    adjacency: Csr<f64>,
}

impl BlockPair {
    fn get_side(&self, partition: &PartitionedGraph<'_>, local_index: usize) -> usize {
        if partition.block(self.vertices[local_index] as usize) == self.blocks[1] { 1 } else { 0 }
    }

    /// The best split at an edge of a random spanning tree, or `None` if there is no valid one.
    fn draw_split(&self, partition: &PartitionedGraph<'_>, rng: &mut SeededRng) -> Option<Split> {
        let cut_edge_penalty = MAX_CUT_EDGE_PENALTY.powf(rng.random::<f64>().powi(2));
        let mean_weight = self.adjacency.sum() / self.adjacency.nonzero_count() as f64;
        let tree = SpanningTree::new(&self.adjacency, |u, v, weight| {
            let is_cut = self.get_side(partition, u) != self.get_side(partition, v);
            let penalty = if is_cut { cut_edge_penalty } else { 1.0 };
            (rng.random::<f64>() * mean_weight / weight * penalty) as f32
        })?;
        let TreeCut { fitness, positions, side } = self.find_best_cut(partition, &tree)?;
        let mut labels = vec![self.blocks[1 - side]; self.vertices.len()];
        for &local_index in &tree.postorder[positions] {
            labels[local_index as usize] = self.blocks[side];
        }
        Some(Split { fitness, labels })
    }

    /// The best cut of `tree` that keeps each fixed vertex in its block and differs from the current partition.
    fn find_best_cut(&self, partition: &PartitionedGraph<'_>, tree: &SpanningTree) -> Option<TreeCut> {
        let level = partition.level;
        let limits = &partition.context.limits;
        let objective_function = &partition.context.objective_function;
        let constraint_count = level.constraint_count();
        let mut stats = Vec::with_capacity(self.vertices.len());
        let mut sizes = Vec::with_capacity(self.vertices.len() * constraint_count);
        for (local_index, internal_cut) in self.adjacency.compute_row_sums().into_iter().enumerate() {
            let v = self.vertices[local_index] as usize;
            let side = self.get_side(partition, local_index);
            let mut vertex_stats =
                SubtreeStats { cut: level.degrees[v], internal_cut, mass: level.masses[v], ..SubtreeStats::default() };
            vertex_stats.vertex_counts[side] = 1;
            vertex_stats.fixed_counts[side] = u32::from(level.is_fixed(v));
            stats.push(vertex_stats);
            sizes.extend((0..constraint_count).map(|constraint| level.constraint_sizes(constraint)[v]));
        }
        tree.accumulate_subtrees(&self.adjacency, &mut stats, &mut sizes, constraint_count);

        let total = &stats[0];
        let total_sizes = &sizes[..constraint_count];
        let mut best_cut: Option<TreeCut> = None;
        for (position, root) in tree.postorder.iter().map(|&root| root as usize).enumerate() {
            let subtree = &stats[root];
            let subtree_sizes = &sizes[root * constraint_count..][..constraint_count];
            let vertex_count = subtree.vertex_counts.iter().sum::<u32>() as usize;
            if vertex_count == self.vertices.len() {
                continue;
            }
            for side in 0..2 {
                let has_exactly_side =
                    |counts: [u32; 2], totals: [u32; 2]| counts[side] == totals[side] && counts[1 - side] == 0;
                let keeps_fixed_vertices = has_exactly_side(subtree.fixed_counts, total.fixed_counts);
                let is_current_block = has_exactly_side(subtree.vertex_counts, total.vertex_counts);
                if !keeps_fixed_vertices || is_current_block {
                    continue;
                }
                let get_remaining_size = |constraint: usize| total_sizes[constraint] - subtree_sizes[constraint];
                let violation = limits.squared_violation(self.blocks[side], |constraint| subtree_sizes[constraint])
                    + limits.squared_violation(self.blocks[1 - side], get_remaining_size);
                let remaining_cut = (total.cut - subtree.cut + 2.0 * subtree.internal_cut).max(0.0);
                let objective = objective_function.evaluate_term(subtree.cut.max(0.0), subtree.mass)
                    + objective_function.evaluate_term(remaining_cut, total.mass - subtree.mass);
                let fitness = Fitness { violation, objective };
                if best_cut.as_ref().is_none_or(|best| fitness < best.fitness) {
                    best_cut = Some(TreeCut { fitness, positions: position + 1 - vertex_count..position + 1, side });
                }
            }
        }
        best_cut
    }

    /// Moves the vertices to their blocks in `split`, and updates the lists of `members` of those blocks.
    fn apply_split(&self, partition: &mut PartitionedGraph<'_>, split: &Split, members: &mut [Vec<u32>]) {
        for block in self.blocks {
            members[block].clear();
        }
        for (&v, &target) in self.vertices.iter().zip(&split.labels) {
            members[target].push(v);
            if partition.block(v as usize) != target {
                partition.move_vertex(v as usize, target);
            }
        }
    }
}
