//! A partition of one level, with the block statistics that evaluate a move in constant time.

use crate::context::PartitionContext;
use crate::level::Level;
use tightcut_model::clustering::Clustering;
use tightcut_model::clustering::rating_map::DenseRatingMap;
use tightcut_model::partition::{BalanceConstraints, stays_connected};
use tightcut_proof::objective::Objective;

/// A vertex is on the boundary if more than this fraction of its degree is external. Less is rounding error.
const BOUNDARY_TOLERANCE: f64 = 1e-12;
/// Maximum error of an incrementally updated sum, relative to the total over the level.
const INVARIANT_TOLERANCE: f64 = 1e-9;

/// The sums over the vertices of one block, and the values that follow from them.
#[derive(Clone, Copy, Default)]
pub(crate) struct BlockStats {
    /// The weight of the edges that leave the block.
    pub(crate) cut: f64,
    /// The total mass.
    pub(crate) mass: f64,
    /// The total size in the first balance constraint.
    pub(crate) size: f64,
    /// The number of vertices.
    pub(crate) vertex_count: usize,
    /// The block's term in the objective.
    pub(crate) term: f64,
    /// The squared distance of the block's sizes from their limits, summed over the balance constraints.
    pub(crate) violation: f64,
}

/// The quality of a partition, or of some of its blocks. It is ordered lexicographically, and lower is better.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub(crate) struct Fitness {
    /// The sum of [`BlockStats::violation`].
    pub(crate) violation: f64,
    /// The sum of [`BlockStats::term`].
    pub(crate) objective: f64,
}

/// The first of the `candidates` with the lowest fitness. Panics if there is none.
pub(crate) fn select_best<T>(candidates: impl Iterator<Item = T>, compute_fitness: impl Fn(&T) -> Fitness) -> T {
    candidates
        .reduce(|best, candidate| if compute_fitness(&candidate) < compute_fitness(&best) { candidate } else { best })
        .expect("expected at least one candidate partition")
}

/// The edge weight from a vertex to the two blocks of a move.
#[derive(Clone, Copy)]
struct Connectivity {
    /// The weight to its current block.
    source: f64,
    /// The weight to the target block.
    target: f64,
}

/// An evaluated move of one vertex.
#[derive(Clone, Copy)]
pub(crate) struct Move {
    /// The block that receives the vertex.
    pub(crate) target: usize,
    /// The decrease of the objective.
    pub(crate) gain: f64,
    /// The decrease of the violation.
    pub(crate) balance_gain: f64,
    /// Whether the violation of the target block increases.
    pub(crate) overloads_target: bool,
    /// The edge weights from which the gain was computed.
    connectivity: Connectivity,
}

impl Move {
    /// The decrease of the edge cut.
    #[inline(always)]
    pub(crate) fn cut_gain(&self) -> f64 {
        self.connectivity.target - self.connectivity.source
    }

    /// Whether the vertex has an edge to the target block.
    pub(crate) fn is_adjacent(&self) -> bool {
        self.connectivity.target > 0.0
    }
}

/// An entry of the undo log.
#[derive(Clone, Copy)]
pub(crate) struct LoggedMove {
    /// The vertex that moved.
    pub(crate) vertex: u32,
    /// The block that it left.
    pub(crate) source: u32,
}

/// A level with a block for each vertex.
#[derive(Clone)]
pub(crate) struct PartitionedGraph<'a> {
    /// The graph.
    pub(crate) level: &'a Level<'a>,
    /// The objective and the constraints.
    pub(crate) context: &'a PartitionContext,
    /// The block of each vertex.
    pub(crate) labels: Vec<u32>,
    /// The edge weight from each vertex to other blocks.
    pub(crate) external_degrees: Vec<f64>,
    /// The statistics of each block.
    pub(crate) blocks: Vec<BlockStats>,
    /// For each balance constraint after the first, the size of each block.
    extra_sizes: Vec<Vec<f64>>,
    /// If k is free: an empty block, if there is one.
    empty_block: Option<usize>,
    /// Scratch space for the edge weight from one vertex to each block.
    rating_map: DenseRatingMap,
    /// While it is `Some`, every applied move is appended to it.
    pub(crate) undo_log: Option<Vec<LoggedMove>>,
}

impl<'a> PartitionedGraph<'a> {
    pub(crate) fn new(level: &'a Level<'a>, context: &'a PartitionContext, labels: Vec<u32>) -> Self {
        Self::with_boundary_hint(level, context, labels, |_| true)
    }

    /// As [`Self::new`], where only the vertices for which `may_be_on_boundary` holds have an edge to another block.
    pub(crate) fn with_boundary_hint(
        level: &'a Level<'a>,
        context: &'a PartitionContext,
        labels: Vec<u32>,
        may_be_on_boundary: impl Fn(usize) -> bool + Sync,
    ) -> Self {
        let k = context.k();
        let mut blocks = vec![BlockStats::default(); k];
        let external_degrees = level.adjacency.compute_external_degrees(&labels, may_be_on_boundary);
        for (v, &block) in labels.iter().enumerate() {
            let stats = &mut blocks[block as usize];
            stats.cut += external_degrees[v];
            stats.mass += level.masses[v];
            stats.size += level.sizes[v];
            stats.vertex_count += 1;
        }
        let clustering = Clustering { labels, cluster_count: k };
        let extra_sizes = (1..level.constraint_count())
            .map(|constraint| clustering.sum_by_cluster(level.constraint_sizes(constraint)))
            .collect();
        let mut partition = Self {
            level,
            context,
            labels: clustering.labels,
            external_degrees,
            blocks,
            extra_sizes,
            empty_block: None,
            rating_map: DenseRatingMap::new(k),
            undo_log: None,
        };
        for block in 0..k {
            partition.update_block_cost(block);
        }
        if context.is_k_free() {
            partition.empty_block = partition.find_empty_block(0);
        }
        partition
    }

    /// Checks the incremental sums against a recomputation, and that no move since `earlier_labels` took a fixed vertex
    /// or emptied a block while k is given.
    pub(crate) fn assert_invariants(&self, earlier_labels: &[u32]) {
        let expected = Self::new(self.level, self.context, self.labels.clone());
        let is_close = |a: f64, b: f64, total: f64| (a - b).abs() <= INVARIANT_TOLERANCE * total;
        let total_weight = self.level.adjacency.sum();
        let total_sizes = self.level.compute_total_sizes();
        let total_mass: f64 = self.level.masses.iter().sum();
        for (block, (actual, recomputed)) in self.blocks.iter().zip(&expected.blocks).enumerate() {
            debug_assert_eq!(actual.vertex_count, recomputed.vertex_count, "vertex count of block {block}");
            debug_assert!(is_close(actual.cut, recomputed.cut, total_weight), "cut of block {block}");
            debug_assert!(is_close(actual.mass, recomputed.mass, total_mass), "mass of block {block}");
            for (constraint, &total) in total_sizes.iter().enumerate() {
                debug_assert!(
                    is_close(self.block_size(block, constraint), expected.block_size(block, constraint), total),
                    "size of block {block}"
                );
            }
        }
        for (v, &earlier_block) in earlier_labels.iter().enumerate() {
            debug_assert!(
                is_close(self.external_degrees[v], expected.external_degrees[v], total_weight),
                "external degree of vertex {v}"
            );
            debug_assert!(self.labels[v] == earlier_block || !self.level.is_fixed(v), "fixed vertex {v} moved");
            debug_assert!(
                self.context.is_k_free() || self.blocks[earlier_block as usize].vertex_count > 0,
                "block {earlier_block} was emptied"
            );
        }
    }

    /// The block of `v`.
    #[inline(always)]
    pub(crate) fn block(&self, v: usize) -> usize {
        self.labels[v] as usize
    }

    /// The size of `block` in the balance constraint with the index `constraint`.
    #[inline(always)]
    pub(crate) fn block_size(&self, block: usize, constraint: usize) -> f64 {
        if constraint == 0 { self.blocks[block].size } else { self.extra_sizes[constraint - 1][block] }
    }

    /// Whether a size of `block` is outside its limits.
    #[inline(always)]
    pub(crate) fn is_infeasible(&self, block: usize) -> bool {
        self.blocks[block].violation > 0.0
    }

    /// The size that `block` can still receive. It is negative if the block is overloaded.
    pub(crate) fn compute_remaining_capacity(&self, block: usize) -> f64 {
        self.minimize_over_constraints(block, BalanceConstraints::remaining_capacity)
    }

    /// The size that `block` can give away. It is negative if the block is underloaded.
    pub(crate) fn compute_surplus(&self, block: usize) -> f64 {
        self.minimize_over_constraints(block, BalanceConstraints::surplus)
    }

    /// The minimum over the balance constraints of the scaled `compute_margin(limits, block, size)`.
    fn minimize_over_constraints(
        &self,
        block: usize,
        compute_margin: impl Fn(&BalanceConstraints, usize, f64) -> f64,
    ) -> f64 {
        let constraints = self.context.limits.iter_weights().enumerate();
        constraints
            .map(|(constraint, limits)| {
                limits.scale * compute_margin(limits, block, self.block_size(block, constraint))
            })
            .fold(f64::INFINITY, f64::min)
    }

    /// Whether the mean remaining capacity or the mean surplus of a block is below two mean vertex sizes.
    pub(crate) fn has_no_slack(&self) -> bool {
        let k = self.context.k();
        let total_capacity: f64 = (0..k).map(|block| self.compute_remaining_capacity(block)).sum();
        let total_surplus: f64 = (0..k).map(|block| self.compute_surplus(block)).sum();
        let total_size: f64 = self.blocks.iter().map(|stats| stats.size).sum();
        total_capacity.min(total_surplus) < 2.0 * total_size * k as f64 / self.level.vertex_count() as f64
    }

    pub(crate) fn compute_fitness(&self) -> Fitness {
        self.blocks.iter().fold(Fitness::default(), |sum, stats| Fitness {
            violation: sum.violation + stats.violation,
            objective: sum.objective + stats.term,
        })
    }

    /// The part of the fitness that comes from two `blocks`.
    pub(crate) fn compute_pair_fitness(&self, blocks: [usize; 2]) -> Fitness {
        let [first, second] = blocks.map(|block| &self.blocks[block]);
        Fitness { violation: first.violation + second.violation, objective: first.term + second.term }
    }

    /// Whether more than `fraction` of the degree of `v` is external.
    #[inline(always)]
    pub(crate) fn exceeds_external_fraction(&self, v: usize, fraction: f64) -> bool {
        self.external_degrees[v] > fraction * self.level.degrees[v]
    }

    #[inline(always)]
    pub(crate) fn is_on_boundary(&self, v: usize) -> bool {
        self.exceeds_external_fraction(v, BOUNDARY_TOLERANCE)
    }

    /// The boundary vertices in ascending order.
    pub(crate) fn collect_boundary(&self) -> Vec<u32> {
        (0..)
            .zip(&self.external_degrees)
            .filter(|&(v, &external_degree)| external_degree > 0.0 && self.is_on_boundary(v as usize))
            .map(|(v, _)| v)
            .collect()
    }

    /// Whether `v` is neither fixed nor, with a given k, the last vertex of its block.
    #[inline(always)]
    pub(crate) fn is_movable(&self, v: usize) -> bool {
        (self.context.is_k_free() || self.blocks[self.block(v)].vertex_count > 1) && !self.level.is_fixed(v)
    }

    /// Whether moving `v` out of its block would respect [`PartitionContext::preserves_connectivity`].
    #[inline(always)]
    pub(crate) fn is_connectivity_preserved(&self, v: usize) -> bool {
        !self.context.preserves_connectivity || stays_connected(&self.level.adjacency, &self.labels, v)
    }

    /// The gain of moving `v` to `target` if all its external edges led there.
    #[inline(always)]
    pub(crate) fn compute_gain_upper_bound(&self, v: usize, target: usize) -> f64 {
        let external_degree = self.external_degrees[v];
        let connectivity = Connectivity { source: self.level.degrees[v] - external_degree, target: external_degree };
        self.compute_gain(v, target, connectivity)
    }

    /// The decrease of the objective if `v` moves to `target`.
    #[inline(always)]
    fn compute_gain(&self, v: usize, target: usize, connectivity: Connectivity) -> f64 {
        let objective_function = &self.context.objective_function;
        if objective_function.objective == Objective::EdgeCut {
            return connectivity.target - connectivity.source;
        }
        let source = &self.blocks[self.block(v)];
        let target = &self.blocks[target];
        let degree = self.level.degrees[v];
        let mass = self.level.masses[v];
        let source_term =
            objective_function.evaluate_term(source.cut + (2.0 * connectivity.source - degree), source.mass - mass);
        let target_term =
            objective_function.evaluate_term(target.cut + (degree - 2.0 * connectivity.target), target.mass + mass);
        (source.term - source_term) + (target.term - target_term)
    }

    /// The violation of `block` after `v` has entered it (`sign` is 1) or left it (`sign` is −1).
    #[inline(always)]
    fn compute_violation_after(&self, block: usize, v: usize, sign: f64) -> f64 {
        let limits = &self.context.limits;
        if self.extra_sizes.is_empty() {
            return limits.violation(block, self.blocks[block].size + sign * self.level.sizes[v]).powi(2);
        }
        limits.squared_violation(block, |constraint| {
            self.block_size(block, constraint) + sign * self.level.constraint_sizes(constraint)[v]
        })
    }

    /// The move of `v` to `target` with the known `gain`, and with its effect on the violation.
    #[inline(always)]
    fn create_move(&self, v: usize, target: usize, gain: f64, connectivity: Connectivity) -> Move {
        let mut candidate = Move { target, gain, balance_gain: 0.0, overloads_target: false, connectivity };
        if self.context.has_size_limits() {
            let source = self.block(v);
            let source_violation = self.compute_violation_after(source, v, -1.0);
            let target_violation = self.compute_violation_after(target, v, 1.0);
            let current_violation = self.blocks[source].violation + self.blocks[target].violation;
            candidate.balance_gain = current_violation - (source_violation + target_violation);
            candidate.overloads_target = target_violation > self.blocks[target].violation;
        }
        candidate
    }

    /// Evaluates the move of `v` to `target`.
    pub(crate) fn evaluate_move(&self, v: usize, target: usize) -> Move {
        let source_label = self.labels[v];
        let mut connectivity = Connectivity { source: 0.0, target: 0.0 };
        // This hot loop is branch-free, because the labels of the neighbors are unpredictable.
        for (u, weight) in self.level.adjacency.row(v) {
            connectivity.source += weight * f64::from(u8::from(self.labels[u] == source_label));
            connectivity.target += weight * f64::from(u8::from(self.labels[u] == target as u32));
        }
        self.create_move(v, target, self.compute_gain(v, target, connectivity), connectivity)
    }

    /// The move of `v` with the highest gain among those that `is_allowed` accepts. The targets are the adjacent
    /// blocks, `extra_targets` and, if k is free, an empty block. `is_allowed` sees only the moves that gain more than
    /// every move that it has accepted.
    #[inline(always)]
    pub(crate) fn find_best_move(
        &mut self,
        v: usize,
        extra_targets: &[usize],
        mut is_allowed: impl FnMut(&Move) -> bool,
    ) -> Option<Move> {
        let source = self.block(v);
        if !self.is_movable(v) {
            return None;
        }
        self.rating_map.add_row(&self.level.adjacency, v, |u| self.labels[u]);
        let source_weight = self.rating_map.get(source);
        let mut best_move = None;
        let mut best_gain = f64::NEG_INFINITY;
        let empty_block = if self.blocks[source].vertex_count > 1 { self.empty_block } else { None };
        let mut other_targets =
            extra_targets.iter().copied().chain(empty_block).map(|target| (target, self.rating_map.get(target)));
        let mut adjacent_targets = self.rating_map.iter();
        while let Some((target, target_weight)) = adjacent_targets.next().or_else(|| other_targets.next()) {
            let connectivity = Connectivity { source: source_weight, target: target_weight };
            if target != source
                && let gain = self.compute_gain(v, target, connectivity)
                && gain > best_gain
            {
                let candidate = self.create_move(v, target, gain, connectivity);
                if is_allowed(&candidate) {
                    best_move = Some(candidate);
                    best_gain = gain;
                }
            }
        }
        drop(adjacent_targets);
        self.rating_map.drain(|_, _| {});
        if best_move.is_some() && self.is_connectivity_preserved(v) { best_move } else { None }
    }

    /// Applies a move of `v` that was evaluated on the current partition.
    #[inline(always)]
    pub(crate) fn apply_move(&mut self, v: usize, evaluated_move: &Move) {
        let Move { target, connectivity, .. } = *evaluated_move;
        let source = self.block(v);
        if let Some(undo_log) = &mut self.undo_log {
            undo_log.push(LoggedMove { vertex: v as u32, source: source as u32 });
        }
        self.set_label(v, target as u32);
        self.update_block(source, v, -1.0, connectivity.source);
        self.update_block(target, v, 1.0, connectivity.target);
        if self.blocks[source].vertex_count == 0 && self.context.is_k_free() {
            self.empty_block = Some(source);
        } else if self.empty_block == Some(target) {
            self.empty_block = self.find_empty_block(target);
        }
    }

    /// Moves `v` to `target`, regardless of the gain and the constraints.
    pub(crate) fn move_vertex(&mut self, v: usize, target: usize) {
        self.apply_move(v, &self.evaluate_move(v, target));
    }

    /// Sets the label of `v`, and updates the external degrees and the extra sizes, but not the [`BlockStats`].
    #[inline(always)]
    pub(crate) fn set_label(&mut self, v: usize, target: u32) {
        let source = std::mem::replace(&mut self.labels[v], target);
        let mut external_degree = 0.0;
        // This hot loop is branch-free, because the labels of the neighbors are unpredictable.
        for (u, weight) in self.level.adjacency.row(v) {
            let label = self.labels[u];
            self.external_degrees[u] += weight * f64::from(i8::from(label == source) - i8::from(label == target));
            external_degree += if label == target { 0.0 } else { weight };
        }
        self.external_degrees[v] = external_degree;
        for (constraint, sizes) in (1..).zip(&mut self.extra_sizes) {
            let size = self.level.constraint_sizes(constraint)[v];
            sizes[source as usize] -= size;
            sizes[target as usize] += size;
        }
    }

    /// Adds `v` to the statistics of `block` (`sign` is 1) or removes it (`sign` is −1). `weight` is the edge weight
    /// between them.
    #[inline(always)]
    fn update_block(&mut self, block: usize, v: usize, sign: f64, weight: f64) {
        let stats = &mut self.blocks[block];
        stats.cut = (stats.cut + sign * (self.level.degrees[v] - 2.0 * weight)).max(0.0);
        stats.mass += sign * self.level.masses[v];
        stats.size += sign * self.level.sizes[v];
        stats.vertex_count = stats.vertex_count.wrapping_add_signed(sign as isize);
        self.update_block_cost(block);
    }

    /// Recomputes the term and the violation of `block` from its sums.
    #[inline(always)]
    fn update_block_cost(&mut self, block: usize) {
        let violation = self.context.limits.squared_violation(block, |constraint| self.block_size(block, constraint));
        let stats = &mut self.blocks[block];
        stats.term = self.context.objective_function.evaluate_term(stats.cut, stats.mass);
        stats.violation = violation;
    }

    /// The first empty block in cyclic order from `first_block`.
    fn find_empty_block(&self, first_block: usize) -> Option<usize> {
        (first_block..self.context.k()).chain(0..first_block).find(|&block| self.blocks[block].vertex_count == 0)
    }
}
