//! The conversion of the dual variables from the optimizer's slot-based storage to a certificate.

use tightcut_linalg::{Csr, MultiVector};
use tightcut_model::certificate::Certificate;
use tightcut_model::partition::Problem;
use tightcut_proof::dual::{Dual, RelaxationKind};

use super::state::DualVariables;

/// The local index of a vertex of the graph that is not in the problem.
const INACTIVE: usize = usize::MAX;

/// The location of one arc in the optimizer's storage.
#[derive(Clone, Copy, Default)]
struct ArcLocation {
    /// The index of its edge.
    edge: u32,
    /// Its side of that edge, 0 or 1.
    side: u8,
}

impl DualVariables {
    /// The certificate, in the graph's vertex numbering and units. The rows of `vectors` are permuted from the anchors'
    /// order to the problem's. `weight_unit` is the original value of an edge weight that is 1 in rescaled units.
    pub fn export_certificate(
        &self,
        problem: &Problem<'_>,
        relaxation_kind: RelaxationKind,
        weight_unit: f64,
        vectors: &MultiVector<f32>,
    ) -> Certificate {
        // For each vertex of the graph, its position in the anchors' order.
        let mut local_indices = vec![INACTIVE; problem.graph.vertex_count()];
        for (u, &vertex) in self.anchors.vertex_order.iter().enumerate() {
            local_indices[problem.graph_index(vertex as usize)] = u;
        }
        let mut certificate = Certificate::create_spectral(problem, relaxation_kind);
        let dual = &mut certificate.dual;
        self.export_arc_coefficients(&problem.adjacency, dual);
        dual.anchor_multipliers = self.export_multipliers(&local_indices, weight_unit);
        dual.anchors = self.export_anchor_weights(&local_indices);
        let convert = |multipliers: &[f32]| {
            let convert_entry = |&u: &usize| if u == INACTIVE { 0.0 } else { f64::from(multipliers[u]) * weight_unit };
            local_indices.iter().map(convert_entry).collect()
        };
        for term in &self.terms {
            term.export_multipliers(&convert, dual);
        }
        certificate.eigenvectors =
            Some(MultiVector::from_fn(problem.vertex_count(), vectors.column_count(), |v, column| {
                vectors.row(local_indices[problem.graph_index(v)])[column]
            }));
        certificate
    }

    /// Writes α and β to `dual`, for the arcs in the order of the problem's `adjacency`.
    fn export_arc_coefficients(&self, adjacency: &Csr<f64>, dual: &mut Dual) {
        let anchors = &self.anchors;
        let mut locations = vec![ArcLocation::default(); adjacency.nonzero_count()];
        for (index, edge) in self.edges.iter().enumerate() {
            for side in 0..2 {
                let u = edge.endpoints[side] as usize;
                let position_in_row = edge.arcs[side] - self.adjacency.offsets[u];
                let arc = (adjacency.offsets[anchors.vertex_order[u] as usize] + position_in_row) as usize;
                locations[arc] = ArcLocation { edge: index as u32, side: side as u8 };
                dual.laplacian_coefficients[arc] = edge.alpha[side];
            }
        }
        dual.flow_coefficients = Csr::from_rows(
            locations.len(),
            || (),
            |arc, (), row| {
                let index = locations[arc].edge as usize;
                let sign = if locations[arc].side == 0 { 1.0 } else { -1.0 };
                let slot_anchors = anchors.vertex_slots(self.edges[index].endpoints[0] as usize);
                for (&anchor, &flow) in slot_anchors.iter().zip(self.flows.row(index)) {
                    if sign * flow > 0.0 && (anchor as usize) < anchors.anchor_count {
                        row.push(anchor as usize, sign * flow);
                    }
                }
            },
        );
    }

    /// Λ, the graph's vertices × anchors.
    fn export_multipliers(&self, local_indices: &[usize], weight_unit: f64) -> Csr<f64> {
        Csr::from_rows(
            local_indices.len(),
            || (),
            |vertex, (), row| {
                let u = local_indices[vertex];
                if u == INACTIVE {
                    return;
                }
                for (&anchor, &multiplier) in self.anchors.vertex_slots(u).iter().zip(self.multipliers.row(u)) {
                    if multiplier > 0.0 && (anchor as usize) < self.anchors.anchor_count {
                        row.push(anchor as usize, f64::from(multiplier) * weight_unit);
                    }
                }
            },
        )
    }

    /// Ψᵀ, anchors × the graph's vertices. Each row is normalized to a sum of 1 in `f64`.
    fn export_anchor_weights(&self, local_indices: &[usize]) -> Csr<f64> {
        let anchor_count = self.anchors.anchor_count;
        let active_vertices = local_indices.iter().copied().enumerate().filter(|&(_, u)| u != INACTIVE);
        let entries = active_vertices.flat_map(|(vertex, u)| {
            let anchor_entries = self.operator.anchors.row(u).filter(move |&(column, _)| column < anchor_count);
            anchor_entries.map(move |(anchor, entry)| (anchor, vertex, f64::from(entry / self.inverse_sqrt_masses[u])))
        });
        let weights = Csr::from_entries(anchor_count, entries);
        let weight_sums = weights.compute_row_sums();
        weights.map(|anchor, _, weight| weight / weight_sums[anchor])
    }
}
