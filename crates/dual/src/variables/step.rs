//! One ascent step on all dual variables.

use tightcut_linalg::parallel::{self, ParallelTasks, map_indices};
use tightcut_linalg::{MultiVector, dispatch_simd, dot, split_at_ends};

use super::edge_update::{EdgeKernel, EdgeStepInput};
use super::multiplier_update::MultiplierKernel;
use super::state::DualVariables;
use crate::step_parameters::StepParameters;
use crate::terms::term::TermStepInput;

/// The quantities that one step derives from the eigenvectors.
struct StepInput {
    /// Z, the weighted eigenvectors times M^-½.
    embedding: MultiVector<f32>,
    /// ‖Z_u‖² for each vertex u.
    squared_norms: Vec<f32>,
    /// ΨᵀZ.
    anchor_projections: MultiVector<f32>,
    /// ‖Zᵀψ‖² plus the damping, finest cells × slots. It is the curvature of the bound in a flow toward the slot's
    /// anchor ψ.
    anchor_curvatures: MultiVector<f32>,
    /// The step sizes, momentum and smoothing of this step.
    parameters: StepParameters,
}

impl DualVariables {
    /// Moves all variables in the ascent direction. The columns of `weighted_vectors` are the constraint vectors,
    /// followed by the eigenvectors times the square roots of their occupations.
    pub fn take_step(&mut self, weighted_vectors: MultiVector<f32>, parameters: StepParameters) {
        let updates_anchors = parameters.anchor_step_size != 0.0;
        let (anchor_projections, flow_projections) = parallel::join(
            || self.project_on_anchors(&weighted_vectors),
            || updates_anchors.then(|| self.project_on_flows(&weighted_vectors)),
        );
        let input = self.create_step_input(weighted_vectors, anchor_projections, parameters);
        self.update_multipliers(&input);
        self.update_terms(&input);
        self.update_edges(&input);
        self.add_incoming_flows();
        if let Some(flow_projections) = flow_projections {
            self.update_anchor_weights(&input.embedding, &flow_projections, parameters.anchor_step_size);
        }
        self.update_operator();
    }

    fn create_step_input(
        &self,
        weighted_vectors: MultiVector<f32>,
        anchor_projections: MultiVector<f32>,
        parameters: StepParameters,
    ) -> StepInput {
        let mut embedding = weighted_vectors;
        embedding.update_rows(|u, row| {
            for entry in row {
                *entry *= self.inverse_sqrt_masses[u];
            }
        });
        let compute_squared_norm =
            |matrix: &MultiVector<f32>, row: usize| dot(matrix.padded_row(row), matrix.padded_row(row));
        let squared_norms = map_indices(embedding.row_count(), |u| compute_squared_norm(&embedding, u));
        let squared_projections: Vec<f32> = (0..anchor_projections.row_count())
            .map(|anchor| compute_squared_norm(&anchor_projections, anchor))
            .collect();
        let anchor_curvatures =
            MultiVector::from_fn(self.anchors.finest_cell_count(), self.anchors.slot_count, |cell, slot| {
                squared_projections[self.anchors.cell_slots(cell)[slot] as usize] + parameters.damping
            });
        StepInput { embedding, squared_norms, anchor_projections, anchor_curvatures, parameters }
    }

    /// Computes the potentials Q with their momentum, and updates Λ. It sets the divergence to the part that comes from
    /// Λ.
    fn update_multipliers(&mut self, input: &StepInput) {
        let potential_chunks = self.potentials.chunks_mut().zip(self.potential_velocities.chunks_mut());
        let multiplier_chunks = self.multipliers.chunks_mut().zip(self.divergence.chunks_mut());
        potential_chunks.zip(multiplier_chunks).for_each_parallel(
            |(((vertices, potentials), (_, velocities)), ((_, multipliers), (_, divergence)))| {
                self.slot_runs.compute_sampled_dots(
                    &input.embedding,
                    &input.anchor_projections,
                    vertices.clone(),
                    potentials,
                );
                pulp::Arch::new().dispatch(MultiplierKernel {
                    vertices,
                    potentials,
                    velocities,
                    multipliers,
                    divergence,
                    squared_norms: &input.squared_norms,
                    anchor_curvatures: &input.anchor_curvatures,
                    finest_cells: &self.anchors.finest_cells,
                    masses: &self.masses,
                    inverse_sqrt_masses: &self.inverse_sqrt_masses,
                    eigenvalue_scale: self.eigenvalue_scale,
                    parameters: input.parameters,
                    relative_step_size: self.step_sizes.multiplier_step_size,
                    max_exponent: self.preset.step.max_multiplier_exponent,
                });
            },
        );
    }

    fn update_terms(&mut self, input: &StepInput) {
        for (column, term) in (self.anchors.first_term_column()..).zip(&mut self.terms) {
            term.take_step(&TermStepInput {
                embedding: &input.embedding,
                squared_norms: &input.squared_norms,
                anchor_projection: input.anchor_projections.row(column),
                masses: &self.masses,
                inverse_sqrt_masses: &self.inverse_sqrt_masses,
                off_diagonal: &self.operator.sparse_part.off_diagonal,
                parameters: input.parameters,
            });
        }
    }

    /// Updates α and β. Each task adds the flows of its edges to the divergence of those endpoints that belong to it.
    fn update_edges(&mut self, input: &StepInput) {
        let slot_count = self.anchors.slot_count;
        let input = &EdgeStepInput {
            embedding: &input.embedding,
            squared_norms: &input.squared_norms,
            potentials: &self.potentials,
            anchor_curvatures: &input.anchor_curvatures,
            anchors: &self.anchors,
            inverse_sqrt_masses: &self.inverse_sqrt_masses,
            parameters: input.parameters,
        };
        let tasks = &self.edge_tasks;
        let edge_chunks = split_at_ends(&mut self.edges, tasks.iter().map(|task| task.edges.end));
        let flow_chunks = split_at_ends(self.flows.data_mut(), tasks.iter().map(|task| task.edges.end * slot_count));
        let divergence_chunks =
            split_at_ends(self.divergence.data_mut(), tasks.iter().map(|task| task.vertices.end * slot_count));
        let chunks = tasks.iter().zip(edge_chunks).zip(flow_chunks).zip(divergence_chunks);
        chunks.for_each_parallel(|(((task, edges), flows), divergence)| {
            pulp::Arch::new().dispatch(EdgeKernel {
                input,
                first_vertex: task.vertices.start,
                edges,
                flows,
                divergence,
            });
        });
    }

    /// Adds the flow of each edge between two tasks to the divergence of its higher endpoint.
    fn add_incoming_flows(&mut self) {
        let slot_count = self.anchors.slot_count;
        let tasks = &self.edge_tasks;
        let chunks = split_at_ends(self.divergence.data_mut(), tasks.iter().map(|task| task.vertices.end * slot_count));
        tasks.iter().zip(chunks).for_each_parallel(|(task, divergence)| {
            dispatch_simd(
                #[inline(always)]
                || {
                    for &index in &task.incoming_edges {
                        let edge = &self.edges[index as usize];
                        let v = edge.endpoints[1] as usize;
                        let factor = 0.5 * edge.weight * self.inverse_sqrt_masses[v];
                        let row = &mut divergence[(v - task.vertices.start) * slot_count..];
                        for (entry, flow) in row.iter_mut().zip(self.flows.row(index as usize)) {
                            *entry -= factor * flow;
                        }
                    }
                },
            );
        });
    }
}
