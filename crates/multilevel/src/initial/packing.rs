//! Assignments that meet the size limits and the fixed vertices, regardless of the cut.
//!
//! Local moves can miss the few feasible partitions of a small problem with heavy vertices. This depth-first search
//! assigns the largest vertices first and backtracks, so it is complete unless it reaches its work limit.

use std::borrow::Cow;

use tightcut_linalg::NONE;
use tightcut_model::partition::{BalanceConstraints, Partition, Problem};

/// Maximum number of vertices, which is also the depth of the recursion.
const MAX_VERTEX_COUNT: usize = 1000;
/// Maximum number of evaluated (vertex, block) pairs in one search.
const MAX_EVALUATIONS: usize = 2_000_000;

/// The size constraints on the active vertices of a problem, followed by its isolated vertices if those are included.
pub(crate) struct PackingProblem<'a> {
    /// The problem, whose active vertices come first.
    problem: &'a Problem<'a>,
    /// For each balance constraint, the size of each vertex.
    pub(crate) sizes: Vec<Cow<'a, [f64]>>,
    /// The block of each vertex, or `NONE` if it is free.
    pub(crate) fixed_blocks: Vec<u32>,
    /// The size limits of each block.
    pub(crate) limits: &'a BalanceConstraints,
}

impl<'a> PackingProblem<'a> {
    /// Includes the isolated vertices if the total is then at most `max_vertex_count`. Returns `None` if the active
    /// vertices alone exceed that number.
    pub(crate) fn new(problem: &'a Problem<'a>, max_vertex_count: usize) -> Option<Self> {
        let spare_count = max_vertex_count.checked_sub(problem.vertex_count())?;
        let isolated = problem.isolated.as_ref().filter(|isolated| isolated.vertices.len() <= spare_count);
        let mut fixed_blocks = problem.constraints.fixed_vertices.clone();
        fixed_blocks.resize(problem.vertex_count(), NONE);
        fixed_blocks.extend(isolated.iter().flat_map(|isolated| &isolated.fixed_clusters));
        let limits = isolated.map_or(&problem.constraints.balance, |isolated| &isolated.limits);
        Some(Self { problem, sizes: problem.collect_member_sizes(isolated), fixed_blocks, limits })
    }

    pub(crate) fn vertex_count(&self) -> usize {
        self.fixed_blocks.len()
    }

    fn is_active(&self, v: usize) -> bool {
        v < self.problem.vertex_count()
    }

    /// Adds the sizes of `v` to `totals`, which has an entry for each balance constraint.
    fn add_vertex_sizes(&self, v: usize, totals: &mut [f64]) {
        for (total, sizes) in totals.iter_mut().zip(&self.sizes) {
            *total += sizes[v];
        }
    }

    /// Evaluates `labels`, which has a block for each vertex of this packing problem.
    pub(crate) fn evaluate_labels(&self, mut labels: Vec<u32>) -> Partition {
        let isolated_labels = labels.split_off(self.problem.vertex_count());
        if isolated_labels.is_empty() {
            self.problem.evaluate(labels)
        } else {
            self.problem.evaluate_with_isolated(labels, isolated_labels)
        }
    }
}

/// A partition within the size limits, if one is found. The search first tries to stay close to `preferred_labels`.
pub(crate) fn find_packing(problem: &Problem<'_>, preferred_labels: &[u32]) -> Option<Partition> {
    let packing = PackingProblem::new(problem, MAX_VERTEX_COUNT)?;
    let labels =
        [preferred_labels, &[]].into_iter().find_map(|preferred| DepthFirstSearch::new(&packing, preferred).run())?;
    Some(packing.evaluate_labels(labels))
}

/// The contents of one block.
#[derive(Clone, PartialEq)]
struct BlockLoad {
    /// Its size in each balance constraint.
    sizes: Vec<f64>,
    /// Whether it has a vertex that is not isolated, as every block must.
    has_active_vertex: bool,
}

struct DepthFirstSearch<'a> {
    /// The sizes and the limits.
    packing: &'a PackingProblem<'a>,
    /// The block that is tried first for each vertex that has an entry.
    preferred_labels: &'a [u32],
    /// The fixed vertices, and then the free ones by descending size.
    order: Vec<usize>,
    /// The block of each assigned vertex.
    labels: Vec<u32>,
    /// The contents of each block.
    blocks: Vec<BlockLoad>,
    /// For each position in `order`, the sums over the vertices from that position on.
    remainders: Vec<Remainder>,
    /// Number of (vertex, block) pairs that have been evaluated.
    evaluation_count: usize,
}

/// The sums over the vertices that are not yet assigned.
#[derive(Clone)]
struct Remainder {
    /// The total size in each balance constraint.
    sizes: Vec<f64>,
    /// Number of active vertices.
    active_count: usize,
}

impl<'a> DepthFirstSearch<'a> {
    fn new(packing: &'a PackingProblem<'a>, preferred_labels: &'a [u32]) -> Self {
        let compute_scaled_size = |v: usize| -> f64 {
            packing.limits.iter_weights().zip(&packing.sizes).map(|(limits, sizes)| limits.scale * sizes[v]).sum()
        };
        let mut order: Vec<usize> = (0..packing.vertex_count()).collect();
        order.sort_by(|&a, &b| compute_scaled_size(b).total_cmp(&compute_scaled_size(a)));
        order.sort_by_key(|&v| packing.fixed_blocks[v] == NONE);

        let zeros = vec![0.0; packing.sizes.len()];
        let mut remainders = vec![Remainder { sizes: zeros.clone(), active_count: 0 }];
        for &v in order.iter().rev() {
            let mut remainder = remainders[remainders.len() - 1].clone();
            packing.add_vertex_sizes(v, &mut remainder.sizes);
            if packing.is_active(v) {
                remainder.active_count += 1;
            }
            remainders.push(remainder);
        }
        remainders.reverse();

        let blocks = vec![BlockLoad { sizes: zeros, has_active_vertex: false }; packing.problem.k()];
        Self {
            packing,
            preferred_labels,
            labels: vec![NONE; order.len()],
            order,
            blocks,
            remainders,
            evaluation_count: 0,
        }
    }

    fn run(mut self) -> Option<Vec<u32>> {
        self.assign_from(0).then_some(self.labels)
    }

    /// Assigns the vertices from `position` on, and returns whether all limits then hold.
    fn assign_from(&mut self, position: usize) -> bool {
        self.evaluation_count += self.blocks.len();
        if self.evaluation_count > MAX_EVALUATIONS || !self.can_fill_blocks(&self.remainders[position]) {
            return false;
        }
        let Some(&v) = self.order.get(position) else { return true };
        for index in self.list_candidate_blocks(v) {
            let previous = self.blocks[index].clone();
            let block = &mut self.blocks[index];
            self.packing.add_vertex_sizes(v, &mut block.sizes);
            block.has_active_vertex |= self.packing.is_active(v);
            self.labels[v] = index as u32;
            if self.assign_from(position + 1) {
                return true;
            }
            self.blocks[index] = previous;
        }
        false
    }

    /// Whether `remainder` suffices to give each block an active vertex and its minimum size.
    fn can_fill_blocks(&self, remainder: &Remainder) -> bool {
        let covers_deficit = |(constraint, limits): (usize, &BalanceConstraints)| {
            let deficits =
                self.blocks.iter().enumerate().map(|(index, block)| -limits.surplus(index, block.sizes[constraint]));
            deficits.map(|deficit| deficit.max(0.0)).sum::<f64>() <= remainder.sizes[constraint]
        };
        self.blocks.iter().filter(|block| !block.has_active_vertex).count() <= remainder.active_count
            && self.packing.limits.iter_weights().enumerate().all(covers_deficit)
    }

    /// The blocks that can hold `v`: its preferred block, and then the others by descending remaining capacity. Of
    /// consecutive interchangeable blocks, only the first is listed.
    fn list_candidate_blocks(&self, v: usize) -> Vec<usize> {
        let PackingProblem { sizes, fixed_blocks, limits, .. } = self.packing;
        let compute_capacity_after = |index: usize| {
            let compute_in_constraint = |(constraint, limits): (usize, &BalanceConstraints)| {
                limits.scale
                    * limits.remaining_capacity(index, self.blocks[index].sizes[constraint] + sizes[constraint][v])
            };
            limits.iter_weights().enumerate().map(compute_in_constraint).fold(f64::INFINITY, f64::min)
        };
        let is_allowed =
            |&index: &usize| [NONE, index as u32].contains(&fixed_blocks[v]) && compute_capacity_after(index) >= 0.0;
        let mut candidates: Vec<usize> = (0..self.blocks.len()).filter(is_allowed).collect();
        candidates.sort_by(|&a, &b| compute_capacity_after(b).total_cmp(&compute_capacity_after(a)));
        candidates.sort_by_key(|&index| self.preferred_labels.get(v) != Some(&(index as u32)));
        candidates.dedup_by(|&mut a, &mut b| {
            self.blocks[a] == self.blocks[b]
                && limits.iter_weights().all(|limits| limits.bounds()[a] == limits.bounds()[b])
        });
        candidates
    }
}
