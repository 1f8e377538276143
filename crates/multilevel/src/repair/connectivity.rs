//! Makes each block connected. A *fragment* is a connected component of a block. Each block keeps one fragment as its
//! core, and the other fragments join adjacent blocks in breadth-first order from the cores.

use std::collections::VecDeque;

use crate::level::Level;
use tightcut_linalg::NONE;
use tightcut_model::clustering::Clustering;
use tightcut_model::graph::components::find_components;

/// The choice of a core for each block.
struct CoreSelection {
    /// The component of the graph that contains each fragment.
    components: Clustering,
    /// The block of each fragment that is a core, and `NONE` for the others.
    fragment_blocks: Vec<u32>,
    /// For each block, whether it has a core.
    block_has_core: Vec<bool>,
    /// For each component of the graph, whether it contains a core.
    component_has_core: Vec<bool>,
}

impl CoreSelection {
    fn new(components: Clustering, k: usize) -> Self {
        Self {
            fragment_blocks: vec![NONE; components.labels.len()],
            block_has_core: vec![false; k],
            component_has_core: vec![false; components.cluster_count],
            components,
        }
    }

    fn is_component_covered(&self, fragment: usize) -> bool {
        self.component_has_core[self.components.labels[fragment] as usize]
    }

    /// Unless `fragment` is already a core, makes it the core of the first of `blocks` that has none.
    fn try_assign_core(&mut self, fragment: usize, blocks: impl IntoIterator<Item = usize>) {
        if self.fragment_blocks[fragment] == NONE
            && let Some(block) = blocks.into_iter().find(|&block| !self.block_has_core[block])
        {
            self.fragment_blocks[fragment] = block as u32;
            self.block_has_core[block] = true;
            self.component_has_core[self.components.labels[fragment] as usize] = true;
        }
    }
}

/// Labels close to `labels` in which each of the `k` blocks is connected. The graph must have at most `k` components.
pub(crate) fn connect_blocks(level: &Level<'_>, labels: &[u32], k: usize) -> Vec<u32> {
    let fragments = find_components(&level.adjacency, |u, v| labels[u] == labels[v]);
    let quotient = fragments.contract(&level.adjacency);
    let current_blocks = fragments.restrict(labels);
    let masses = fragments.sum_by_cluster(&level.masses);
    let mut has_fixed_vertex = vec![false; fragments.cluster_count];
    for v in (0..level.vertex_count()).filter(|&v| level.is_fixed(v)) {
        has_fixed_vertex[fragments.labels[v] as usize] = true;
    }
    let mut order: Vec<usize> = (0..fragments.cluster_count).collect();
    order.sort_by(|&a, &b| has_fixed_vertex[b].cmp(&has_fixed_vertex[a]).then(masses[b].total_cmp(&masses[a])));

    let mut cores = CoreSelection::new(find_components(&quotient, |_, _| true), k);
    let get_current_block = |fragment: usize| [current_blocks[fragment] as usize];
    // Fragments with fixed vertices have priority.
    for &fragment in order.iter().filter(|&&fragment| has_fixed_vertex[fragment]) {
        cores.try_assign_core(fragment, get_current_block(fragment));
    }
    // Each component of the graph needs a core.
    for &fragment in &order {
        if !cores.is_component_covered(fragment) {
            cores.try_assign_core(fragment, get_current_block(fragment).into_iter().chain(0..k));
        }
    }
    // Each block needs a core: its heaviest fragment, or else one of another block.
    for &fragment in &order {
        cores.try_assign_core(fragment, get_current_block(fragment));
    }
    for &fragment in &order {
        cores.try_assign_core(fragment, 0..k);
    }

    let mut fragment_blocks = cores.fragment_blocks;
    let mut frontier: VecDeque<usize> =
        order.into_iter().filter(|&fragment| fragment_blocks[fragment] != NONE).collect();
    while let Some(fragment) = frontier.pop_front() {
        for (neighbor, _) in quotient.row(fragment) {
            if fragment_blocks[neighbor] == NONE {
                // It joins the assigned fragment to which it has the highest edge weight.
                let assigned = quotient.row(neighbor).filter(|&(other, _)| fragment_blocks[other] != NONE);
                let heaviest = assigned.max_by(|(_, a), (_, b)| a.total_cmp(b)).map_or(fragment, |(other, _)| other);
                fragment_blocks[neighbor] = fragment_blocks[heaviest];
                frontier.push_back(neighbor);
            }
        }
    }
    fragments.prolong(&fragment_blocks)
}
