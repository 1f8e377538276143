//! The optimum of a problem with very few vertices, by dynamic programming over vertex sets in time O(k·3ⁿ).
//!
//! The minimum objective of j + 1 blocks that cover a set S is f(j + 1, S) = min f(j, S ∖ B) + term(B), over the
//! subsets B of S that are allowed as block j. A set is a bit mask.

use crate::initial::packing::PackingProblem;
use tightcut_linalg::NONE;
use tightcut_model::partition::{Partition, Problem};

/// Maximum number of vertices of a problem that is solved exactly.
const MAX_VERTEX_COUNT: usize = 12;
/// It replaces infinite terms, so that the sum over all blocks is finite. An infinite sum means infeasible.
const MAX_TERM: f64 = f64::MAX / 64.0;

/// An optimal partition. Returns `None` if the problem has more than [`MAX_VERTEX_COUNT`] active vertices, or if no
/// feasible partition was found.
pub(crate) fn solve_exactly(problem: &Problem<'_>) -> Option<Partition> {
    if problem.vertex_count() > MAX_VERTEX_COUNT {
        return None;
    }
    let subproblems = problem.list_nearest_subproblems(1);
    subproblems.filter_map(|subproblem| solve_with_given_count(&subproblem)).min_by(Partition::compare_quality)
}

fn contains_vertex(set: usize, v: usize) -> bool {
    set >> v & 1 == 1
}

/// The sum of the `values` of the vertices in `set`.
fn sum_over_set(values: &[f64], set: usize) -> f64 {
    (0..values.len()).filter(|&v| contains_vertex(set, v)).map(|v| values[v]).sum()
}

fn is_connected(problem: &Problem<'_>, set: usize) -> bool {
    let mut reached = set.isolate_lowest_one();
    for _ in 0..problem.vertex_count() {
        for (u, v, _) in problem.adjacency.triplets() {
            // This is branch-free, because it runs for every set: v is reached if u is, and if v is in the set.
            reached |= (reached >> u & 1) << v & set;
        }
    }
    reached == set
}

/// The term of `set` as a block, or `None` if it is empty or violates connectivity.
fn compute_term(problem: &Problem<'_>, set: usize) -> Option<f64> {
    if set == 0 || (problem.constraints.connected && !is_connected(problem, set)) {
        return None;
    }
    let sum_weights_to = |heads: usize| -> f64 {
        let arcs =
            problem.adjacency.triplets().filter(|&(u, v, _)| contains_vertex(set, u) && contains_vertex(heads, v));
        arcs.map(|(_, _, weight)| weight).sum()
    };
    let term = problem.objective_function.evaluate_exact_term(
        sum_weights_to(!set),
        sum_over_set(&problem.masses, set),
        || sum_over_set(&problem.masses, !set),
        || sum_weights_to(set),
    );
    Some(term.min(MAX_TERM))
}

/// The best partition of a vertex set into the blocks so far.
#[derive(Clone, Copy)]
struct PartialSolution {
    /// The sum of the terms of those blocks. It is infinite if there is no such partition.
    objective: f64,
    /// The vertices of the last of those blocks.
    last_block: usize,
}

impl PartialSolution {
    const INFEASIBLE: Self = Self { objective: f64::INFINITY, last_block: 0 };
}

/// The best partition of `set` into a last block, whose term is in `terms`, and a remainder from `previous_table`.
fn find_best_last_block(set: usize, previous_table: &[PartialSolution], terms: &[f64]) -> PartialSolution {
    let mut best = PartialSolution::INFEASIBLE;
    let mut last_block = set;
    while last_block > 0 {
        let objective = previous_table[set ^ last_block].objective + terms[last_block];
        if objective < best.objective {
            best = PartialSolution { objective, last_block };
        }
        last_block = (last_block - 1) & set;
    }
    best
}

fn solve_with_given_count(problem: &Problem<'_>) -> Option<Partition> {
    let packing = PackingProblem::new(problem, MAX_VERTEX_COUNT)?;
    let n = packing.vertex_count();
    let k = problem.k();
    let all_vertices = (1usize << n) - 1;
    let active_vertices = (1usize << problem.vertex_count()) - 1;
    let active_terms: Vec<Option<f64>> = (0..=active_vertices).map(|set| compute_term(problem, set)).collect();
    let select_fixed_to =
        |block: u32| -> usize { (0..n).filter(|&v| packing.fixed_blocks[v] == block).map(|v| 1 << v).sum() };
    let fixed_vertices = all_vertices & !select_fixed_to(NONE);

    // `tables[j][set]` is the best partition of `set` into the first j blocks.
    let mut tables = vec![vec![PartialSolution::INFEASIBLE; all_vertices + 1]];
    tables[0][0].objective = 0.0;
    for block in 0..k {
        let required_vertices = select_fixed_to(block as u32);
        let is_allowed = |set: usize| {
            let mut constraints = packing.limits.iter_weights().zip(&packing.sizes);
            set & fixed_vertices == required_vertices
                && constraints.all(|(limits, sizes)| limits.violation(block, sum_over_set(sizes, set)) == 0.0)
        };
        let get_term = |set: usize| match active_terms[set & active_vertices] {
            Some(term) if is_allowed(set) => term,
            _ => f64::INFINITY,
        };
        let terms: Vec<f64> = (0..=all_vertices).map(get_term).collect();
        // Each earlier block and each later block needs a vertex.
        let vertex_counts = block + 1..=n - (k - 1 - block);
        let solve_set = |set: usize| {
            if vertex_counts.contains(&(set.count_ones() as usize)) {
                find_best_last_block(set, &tables[block], &terms)
            } else {
                PartialSolution::INFEASIBLE
            }
        };
        let table = (0..=all_vertices).map(solve_set).collect();
        tables.push(table);
    }
    if tables[k][all_vertices].objective.is_infinite() {
        return None;
    }

    let mut remaining_vertices = all_vertices;
    let mut labels = vec![0; n];
    for block in (0..k).rev() {
        let members = tables[block + 1][remaining_vertices].last_block;
        for v in (0..n).filter(|&v| contains_vertex(members, v)) {
            labels[v] = block as u32;
        }
        remaining_vertices ^= members;
    }
    // If the isolated vertices were too many to include, they may not fit into the remaining capacity.
    Some(packing.evaluate_labels(labels)).filter(Partition::is_feasible)
}
