//! The storage of the dual variables on one hierarchy level.

use std::ops::Range;

use tightcut_linalg::multivector::split_into_tasks;
use tightcut_linalg::{Csr, MultiVector, SymmetricMatrix};
use tightcut_proof::operator::QuadraticOperator;

use super::edge::Edge;
use super::slot_runs::SlotRuns;
use crate::anchors::Anchors;
use crate::config::StepSizeConfig;
use crate::hierarchy::DualLevel;
use crate::preset::Preset;
use crate::terms::term::DualTerm;

/// The dual variables and their operator A. Values are in rescaled units, and vertices in the anchors' order.
pub(crate) struct DualVariables {
    /// The cells and slots of the anchors.
    pub(super) anchors: Anchors,
    /// The edge weights.
    pub adjacency: Csr<f64>,
    /// The diagonal of M.
    pub masses: Vec<f64>,
    /// The diagonal of M^-½.
    pub(super) inverse_sqrt_masses: Vec<f32>,
    /// The total mass of each anchor's cell.
    pub(super) cell_masses: Vec<f32>,
    /// The operator, without the anchors' columns of U, which are in `divergence`. Ψ and U have one column for each
    /// anchor, then an empty column to which empty slots refer, and then one for each term.
    pub operator: QuadraticOperator<f32>,
    /// The index for products with matrices that have a column for each slot.
    pub(super) slot_runs: SlotRuns,
    /// The typical size of an eigenvalue in the bound.
    pub(super) eigenvalue_scale: f32,
    /// The edges with their α, sorted by their lower endpoint.
    pub(super) edges: Vec<Edge>,
    /// The partition of the vertices and edges into parallel tasks.
    pub(super) edge_tasks: Vec<EdgeTask>,
    /// β, edges × slots. It is positive along the arc from the lower endpoint.
    pub(super) flows: MultiVector<f32>,
    /// Λ, vertices × slots.
    pub(super) multipliers: MultiVector<f32>,
    /// The velocity of the potentials Q, vertices × slots.
    pub(super) potential_velocities: MultiVector<f32>,
    /// Q with its momentum, vertices × slots. It determines the direction of the step.
    pub(super) potentials: MultiVector<f32>,
    /// ½M^-½U, vertices × slots.
    pub(super) divergence: MultiVector<f32>,
    /// The other Lagrangian terms.
    pub(super) terms: Vec<Box<dyn DualTerm>>,
    /// The tuning parameters.
    pub(super) preset: &'static Preset,
    /// The step sizes for this kind of graph.
    pub(super) step_sizes: StepSizeConfig,
}

/// The vertices and edges of one parallel task.
pub(super) struct EdgeTask {
    /// The vertices whose divergence this task writes.
    pub vertices: Range<usize>,
    /// The edges whose lower endpoint is in `vertices`.
    pub edges: Range<usize>,
    /// The edges of earlier tasks whose higher endpoint is in `vertices`.
    pub incoming_edges: Vec<u32>,
}

/// A copy of the dual variables at one step.
pub(crate) struct VariableSnapshot {
    /// α and the slacks.
    edges: Vec<Edge>,
    /// β.
    flows: MultiVector<f32>,
    /// Λ.
    multipliers: MultiVector<f32>,
    /// The Lagrangian terms other than those of α, β and Λ.
    terms: Vec<Box<dyn DualTerm>>,
    /// The nonzero entries of M^-½Ψ.
    anchor_weights: Vec<f32>,
}

impl DualVariables {
    /// Starts with α = 1, which gives the Laplacian. Each anchor starts as the mass distribution of its cell.
    pub fn new(level: DualLevel, eigenvalue_scale: f64, preset: &'static Preset, step_sizes: StepSizeConfig) -> Self {
        let masses = level.permute_masses();
        let DualLevel { adjacency: original_adjacency, anchors, terms, .. } = level;
        let n = masses.len();
        let slot_count = anchors.slot_count;
        let adjacency = original_adjacency.induce_submatrix(&anchors.vertex_order);
        let inverse_sqrt_masses: Vec<f32> = masses.iter().map(|mass| mass.sqrt().recip() as f32).collect();
        let edges = list_edges(&adjacency, &original_adjacency, &anchors.vertex_order);

        let mut cell_masses = vec![0.0; anchors.anchor_count];
        for (u, mass) in masses.iter().enumerate() {
            for &anchor in anchors.containing_anchors(u) {
                cell_masses[anchor as usize] += mass;
            }
        }
        let first_term_column = anchors.first_term_column();
        let mut anchor_weights = Csr::default();
        let mut term_flows = Csr::with_capacity(n, n * terms.len());
        for u in 0..n {
            for &anchor in anchors.containing_anchors(u) {
                anchor_weights.push(anchor as usize, (masses[u].sqrt() / cell_masses[anchor as usize]) as f32);
            }
            for (column, term) in (first_term_column..).zip(&terms) {
                anchor_weights.push(column, term.anchor_entry(u) * inverse_sqrt_masses[u]);
                term_flows.push(column, 0.0);
            }
            anchor_weights.end_row();
            term_flows.end_row();
        }

        let mut variables = Self {
            operator: QuadraticOperator {
                sparse_part: SymmetricMatrix::new_laplacian(&adjacency, &masses, 0.0),
                flows: term_flows,
                anchors: anchor_weights,
                column_count: first_term_column + terms.len(),
            },
            slot_runs: SlotRuns::new(&anchors),
            edge_tasks: create_edge_tasks(&edges, n),
            flows: MultiVector::zeros(edges.len(), slot_count),
            multipliers: MultiVector::zeros(n, slot_count),
            potential_velocities: MultiVector::zeros(n, slot_count),
            potentials: MultiVector::zeros(n, slot_count),
            divergence: MultiVector::zeros(n, slot_count),
            eigenvalue_scale: eigenvalue_scale as f32,
            cell_masses: cell_masses.iter().map(|&mass| mass as f32).collect(),
            anchors,
            adjacency,
            masses,
            inverse_sqrt_masses,
            edges,
            terms,
            preset,
            step_sizes,
        };
        variables.update_operator();
        variables
    }

    pub fn vertex_count(&self) -> usize {
        self.masses.len()
    }

    pub fn create_snapshot(&self) -> VariableSnapshot {
        VariableSnapshot {
            edges: self.edges.clone(),
            flows: self.flows.clone(),
            multipliers: self.multipliers.clone(),
            terms: self.terms.iter().map(|term| term.clone_boxed()).collect(),
            anchor_weights: self.operator.anchors.values.clone(),
        }
    }

    /// Restores the variables of `snapshot`. It does not restore the velocities of Q, so the next step must have no
    /// momentum.
    pub fn restore_snapshot(&mut self, snapshot: VariableSnapshot) {
        self.edges = snapshot.edges;
        self.flows = snapshot.flows;
        self.multipliers = snapshot.multipliers;
        self.terms = snapshot.terms;
        self.operator.anchors.values = snapshot.anchor_weights;
        self.rebuild_operator();
    }
}

/// The edges of `adjacency`, sorted by their lower endpoint. `adjacency` is `original` with its rows in `vertex_order`,
/// and with the entries of each row in their original order.
fn list_edges(adjacency: &Csr<f64>, original: &Csr<f64>, vertex_order: &[u32]) -> Vec<Edge> {
    let reverse_arcs = original.compute_reverse_arc_indices();
    let mut edges = Vec::with_capacity(adjacency.nonzero_count() / 2);
    for (u, &original_u) in vertex_order.iter().enumerate() {
        for (arc, original_arc) in adjacency.row_range(u).zip(original.row_range(original_u as usize)) {
            let v = adjacency.columns[arc] as usize;
            if u < v {
                let reverse_arc =
                    adjacency.offsets[v] + reverse_arcs[original_arc] - original.offsets[vertex_order[v] as usize];
                edges.push(Edge::new([u as u32, v as u32], [arc as u32, reverse_arc], adjacency.values[arc] as f32));
            }
        }
    }
    edges
}

/// Splits the vertices into ranges of equal length, and assigns `edges`, which are sorted by their lower endpoint, to
/// them.
fn create_edge_tasks(edges: &[Edge], vertex_count: usize) -> Vec<EdgeTask> {
    let find_first_edge = |vertex: usize| edges.partition_point(|edge| (edge.endpoints[0] as usize) < vertex);
    let mut tasks: Vec<EdgeTask> = split_into_tasks(vertex_count)
        .map(|vertices| EdgeTask {
            edges: find_first_edge(vertices.start)..find_first_edge(vertices.end),
            vertices,
            incoming_edges: Vec::new(),
        })
        .collect();
    for (index, edge) in edges.iter().enumerate() {
        let [lower_task, higher_task] = edge.endpoints.map(|endpoint| endpoint as usize / tasks[0].vertices.len());
        if higher_task != lower_task {
            tasks[higher_task].incoming_edges.push(index as u32);
        }
    }
    tasks
}
