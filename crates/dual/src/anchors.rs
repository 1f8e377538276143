//! The anchors: nested cells of the best partition, and the anchors that each vertex may use.
//!
//! Every anchor has a fixed *slot*, and nearby anchors have different slots. In each slot a vertex refers to the
//! nearest anchor. An edge uses the slots in which both endpoints refer to the same anchor, so the ascent works on
//! dense rows of equal length, without index lookups.

use std::ops::Range;

use tightcut_linalg::{Csr, NONE};
use tightcut_model::clustering::Clustering;

use crate::cell_graph::CellGraph;
use crate::config::{AnchorConfig, AnchorLevels};

/// The number of slots is a multiple of this, which is the number of `f32` lanes in the widest SIMD register.
pub(crate) const SLOT_ALIGNMENT: usize = 16;

/// The number of cells and slots on each anchor level. Level 0 is the coarse level.
#[derive(Clone, Copy, Debug)]
pub(crate) struct AnchorLayout {
    /// Number of cells on the coarse level.
    pub coarse_cell_count: usize,
    /// Number of slots for the coarse level.
    pub coarse_slot_count: usize,
    /// The number and size of the fine levels.
    pub levels: AnchorLevels,
}

impl AnchorLayout {
    /// The number of slots on all levels together.
    pub fn slot_count(&self) -> usize {
        self.coarse_slot_count + self.levels.fine_level_count * self.levels.slots_per_fine_level
    }

    /// The target number of cells on `level`, which grows geometrically.
    fn compute_cell_count(&self, level: usize) -> usize {
        let exponent = level as f64 / self.levels.fine_level_count.max(1) as f64;
        (self.coarse_cell_count as f64 * self.levels.refinement_ratio.powf(exponent)).round() as usize
    }
}

/// The cells of all anchors, and their slots. Vertices are numbered by their position in `vertex_order`.
pub(crate) struct Anchors {
    /// The graph's vertices in an order in which every cell is contiguous.
    pub vertex_order: Vec<u32>,
    /// The finest cell of each vertex.
    pub finest_cells: Vec<u32>,
    /// For each finest cell, the anchor that contains it on each level, from coarse to fine.
    ancestors: Vec<Vec<u32>>,
    /// For each finest cell, the anchor in each slot. An empty slot has the value `anchor_count`.
    slot_anchors: Vec<u32>,
    /// Number of slots on all levels together.
    pub slot_count: usize,
    /// Number of slots for the coarse level. They are the last ones.
    coarse_slot_count: usize,
    /// Number of anchors on all levels together.
    pub anchor_count: usize,
}

/// One anchor level during construction.
struct CellLevel {
    /// Maps the cells of the next finer level, or else the vertices, to the cells of this level.
    cells: Clustering,
    /// For each cell, the cell of this level in each slot, or [`NONE`].
    slot_cells: Vec<Vec<u32>>,
}

impl Anchors {
    /// Subdivides the clusters that `labels` define.
    pub fn new(
        adjacency: &Csr<f64>,
        masses: &[f64],
        labels: &[u32],
        layout: AnchorLayout,
        config: &AnchorConfig,
    ) -> Self {
        let mut cell_graph = CellGraph::new(adjacency, masses, labels);
        // The levels are built from fine to coarse.
        let mut levels = Vec::new();
        for level in (0..=layout.levels.fine_level_count).rev() {
            let cells = cell_graph.coarsen(layout.compute_cell_count(level), config.weak_cell_exponent);
            let slot_count = if level == 0 { layout.coarse_slot_count } else { layout.levels.slots_per_fine_level };
            levels.push(CellLevel { cells, slot_cells: cell_graph.assign_slots(slot_count) });
        }

        // The anchors are numbered from coarse to fine.
        let anchor_count: usize = levels.iter().map(|level| level.cells.cluster_count).sum();
        let finest = &levels[0].cells;
        let mut ancestors = vec![Vec::new(); finest.cluster_count];
        let mut slot_anchors = vec![Vec::new(); finest.cluster_count];
        // The cell on the current level that contains each finest cell.
        let mut parents: Vec<u32> = (0..finest.cluster_count as u32).collect();
        let mut first_anchor = anchor_count as u32;
        for (index, level) in levels.iter().enumerate() {
            first_anchor -= level.cells.cluster_count as u32;
            let to_anchor = |&cell: &u32| if cell == NONE { anchor_count as u32 } else { first_anchor + cell };
            for (cell, parent) in parents.iter_mut().enumerate() {
                if index > 0 {
                    *parent = level.cells.labels[*parent as usize];
                }
                ancestors[cell].insert(0, first_anchor + *parent);
                slot_anchors[cell].extend(level.slot_cells[*parent as usize].iter().map(to_anchor));
            }
        }

        let mut cell_order: Vec<usize> = (0..finest.cluster_count).collect();
        cell_order.sort_by_key(|&cell| (cell_graph.clusters[parents[cell] as usize], &ancestors[cell]));
        let members = finest.list_members(|_| 0f32);
        let vertex_order: Vec<u32> = cell_order.iter().flat_map(|&cell| members.neighbors(cell)).copied().collect();
        Self {
            finest_cells: vertex_order.iter().map(|&v| finest.labels[v as usize]).collect(),
            vertex_order,
            ancestors,
            slot_anchors: slot_anchors.concat(),
            slot_count: layout.slot_count(),
            coarse_slot_count: layout.coarse_slot_count,
            anchor_count,
        }
    }

    /// The same anchors on `aggregates` of the ordered vertices. The aggregates must be numbered in that order, and
    /// each must be inside one finest cell.
    pub fn contract(&self, aggregates: &Clustering) -> Self {
        Self {
            vertex_order: (0..aggregates.cluster_count as u32).collect(),
            finest_cells: aggregates.restrict(&self.finest_cells),
            ancestors: self.ancestors.clone(),
            slot_anchors: self.slot_anchors.clone(),
            ..*self
        }
    }

    pub fn finest_cell_count(&self) -> usize {
        self.ancestors.len()
    }

    /// The number of anchor levels, including the coarse one.
    pub fn level_count(&self) -> usize {
        self.ancestors[0].len()
    }

    /// The first column of Ψ and U that belongs to a term. It follows those of the anchors and that of the empty slots.
    pub fn first_term_column(&self) -> usize {
        self.anchor_count + 1
    }

    pub fn is_coarse_slot(&self, slot: usize) -> bool {
        slot + self.coarse_slot_count >= self.slot_count
    }

    /// The anchors whose cells contain `vertex`, from coarse to fine.
    pub fn containing_anchors(&self, vertex: usize) -> &[u32] {
        &self.ancestors[self.finest_cells[vertex] as usize]
    }

    /// The anchor in each slot of the finest cell `cell`.
    #[inline(always)]
    pub fn cell_slots(&self, cell: usize) -> &[u32] {
        &self.slot_anchors[cell * self.slot_count..][..self.slot_count]
    }

    /// The anchor in each slot of `vertex`.
    #[inline(always)]
    pub fn vertex_slots(&self, vertex: usize) -> &[u32] {
        self.cell_slots(self.finest_cells[vertex] as usize)
    }

    /// The range of vertices of each finest cell, in ascending order.
    pub fn iter_cell_ranges(&self) -> impl Iterator<Item = Range<usize>> {
        self.finest_cells.chunk_by(|a, b| a == b).scan(0, |end, vertices| {
            let start = *end;
            *end += vertices.len();
            Some(start..*end)
        })
    }
}
