//! The initialization of β with electrical flows.
//!
//! Each anchor sends a flow from its cell to all vertices that have it in a slot, in proportion to their masses.
//! Together these flows add a Laplacian between the cells of each level to the operator. The ascent would need as many
//! steps to build them as the diameter of a cluster. Here each round takes one preconditioned steepest-descent step on
//!
//! ```text
//! (M^-½ L M^-½ + shift·I)·potentials = sources,
//! ```
//!
//! where L is the Laplacian of the conductances. It then lowers the conductance of congested edges, and raises that of
//! the others. The shift absorbs the flow that cannot be routed. It stops after a fixed number of rounds.

use rayon::prelude::*;
use tightcut_linalg::multigrid::Multigrid;
use tightcut_linalg::{Csr, MultiVector, Operator};
use tightcut_spectral::hierarchy::SymbolicAnalysis;

use super::edge::MIN_TASK_EDGES;
use super::state::DualVariables;
use crate::anchors::Anchors;

/// Minimum shift, in units of the eigenvalue scale.
const MIN_SHIFT: f64 = 1e-6;

impl DualVariables {
    /// Replaces α and β. `mean_eigenvalue` is the mean of the Laplacian's eigenvalues in the bound, and becomes the
    /// shift.
    pub fn apply_electrical_start(
        &mut self,
        mean_eigenvalue: f64,
        analysis: &SymbolicAnalysis,
        should_stop: &dyn Fn() -> bool,
    ) {
        let config = &self.preset.electrical_start;
        let sources = self.compute_sources();
        let shift = mean_eigenvalue.max(MIN_SHIFT * f64::from(self.eigenvalue_scale));
        let mut conductances = self.adjacency.clone();
        let mut solver = PotentialSolver::new(sources);
        for _ in (0..config.round_count).take_while(|_| !should_stop()) {
            let laplacian = SlotLaplacian { variables: self, conductances: &conductances, shift };
            if solver.take_descent_step(&laplacian, analysis).is_none() {
                break;
            }
            let congestions = self.assign_currents(&solver.potentials, &conductances);
            for (edge, congestion) in self.edges.iter().zip(congestions) {
                let factor = congestion.recip().max(config.min_conductance_factor).min(config.max_conductance_factor);
                for arc in edge.arcs {
                    conductances.values[arc as usize] *= f64::from(factor);
                }
            }
        }
        self.rebuild_operator();
    }

    /// M^-½ times the net flow that should leave each vertex, vertices × slots.
    fn compute_sources(&self) -> MultiVector<f32> {
        let anchors = &self.anchors;
        let config = &self.preset.electrical_start;
        // For each anchor, and then for the empty slots, the mass of the vertices that have it in a slot.
        let mut sink_masses = vec![0.0; anchors.anchor_count + 1];
        for (u, &mass) in self.masses.iter().enumerate() {
            for &anchor in anchors.vertex_slots(u) {
                sink_masses[anchor as usize] += mass as f32;
            }
        }
        MultiVector::from_fn(self.vertex_count(), anchors.slot_count, |u, slot| {
            let anchor = anchors.vertex_slots(u)[slot];
            let supply = if anchors.containing_anchors(u).contains(&anchor) { 1.0 } else { 0.0 };
            let demand =
                self.cell_masses.get(anchor as usize).map_or(0.0, |cell_mass| cell_mass / sink_masses[anchor as usize]);
            let eigenvalue_increase = if anchors.is_coarse_slot(slot) {
                config.coarse_eigenvalue_increase
            } else {
                config.fine_eigenvalue_increase
            };
            eigenvalue_increase * self.eigenvalue_scale * (supply - demand) / self.inverse_sqrt_masses[u]
        })
    }

    /// Sets β to the currents of `potentials`, scaled down on each edge to the maximum congestion. Returns the
    /// congestion of each edge before that scaling, as a multiple of the maximum.
    fn assign_currents(&mut self, potentials: &MultiVector<f32>, conductances: &Csr<f64>) -> Vec<f32> {
        let max_congestion = self.preset.electrical_start.max_congestion;
        let edges = self.edges.par_iter_mut().zip(self.flows.data_mut().par_chunks_exact_mut(self.anchors.slot_count));
        let congestions = edges.with_min_len(MIN_TASK_EDGES).map(|(edge, flows)| {
            let arc = edge.arcs[0] as usize;
            let endpoints = edge.endpoints.map(|endpoint| endpoint as usize);
            let relative_conductance = (conductances.values[arc] / self.adjacency.values[arc]) as f32 / max_congestion;
            let factors = endpoints.map(|endpoint| relative_conductance * self.inverse_sqrt_masses[endpoint]);
            flows.fill(0.0);
            add_currents(flows, potentials, &self.anchors, endpoints, factors);
            let congestion = edge.fit_flows(flows, 0.0);
            edge.blend_with_laplacian(flows, max_congestion);
            congestion
        });
        congestions.collect()
    }
}

/// Preconditioned steepest descent for the potentials. All matrices are vertices × slots.
struct PotentialSolver {
    /// The right-hand sides.
    sources: MultiVector<f32>,
    /// The current iterate, which carries over between rounds.
    potentials: MultiVector<f32>,
    /// Workspace for the residuals, and for products with the operator.
    residuals: MultiVector<f32>,
    /// Workspace for the search directions.
    directions: MultiVector<f32>,
}

impl PotentialSolver {
    fn new(sources: MultiVector<f32>) -> Self {
        let create_zeros = || MultiVector::zeros(sources.row_count(), sources.column_count());
        Self { potentials: create_zeros(), residuals: create_zeros(), directions: create_zeros(), sources }
    }

    /// Takes one step with an exact line search in each slot. All slots have the same preconditioner, which includes
    /// every edge. Returns `None`, without changing the potentials, if a step length is not finite.
    fn take_descent_step(&mut self, laplacian: &SlotLaplacian<'_>, analysis: &SymbolicAnalysis) -> Option<()> {
        let Self { sources, potentials, residuals, directions } = self;
        laplacian.apply(potentials, residuals);
        residuals.update_rows(|u, row| {
            for (residual, source) in row.iter_mut().zip(sources.row(u)) {
                *residual = source - *residual;
            }
        });
        Multigrid::new(laplacian.conductances, &laplacian.variables.masses, laplacian.shift, analysis)
            .apply(residuals, directions);
        let derivatives = directions.compute_column_dots(residuals);
        let products = residuals;
        laplacian.apply(directions, products);
        let curvatures = directions.compute_column_dots(products);
        let step_lengths: Vec<f32> = derivatives
            .into_iter()
            .zip(curvatures)
            .map(|(derivative, curvature)| if curvature > 0.0 { (derivative / curvature) as f32 } else { 0.0 })
            .collect();
        if !step_lengths.iter().all(|step_length| step_length.is_finite()) {
            return None;
        }
        potentials.update_rows(|u, row| {
            for ((potential, direction), step_length) in row.iter_mut().zip(directions.row(u)).zip(&step_lengths) {
                *potential += step_length * direction;
            }
        });
        Some(())
    }
}

/// The normalized Laplacian of `conductances`, plus `shift`·I. It acts on one column for each slot, and in that column
/// it has only the edges whose endpoints have the same anchor in the slot.
struct SlotLaplacian<'a> {
    /// Provides the masses and the anchors.
    variables: &'a DualVariables,
    /// The conductance of each arc.
    conductances: &'a Csr<f64>,
    /// The shift, in the rescaled unit of eigenvalues.
    shift: f64,
}

impl Operator<f32> for SlotLaplacian<'_> {
    fn apply(&self, vectors: &MultiVector<f32>, output: &mut MultiVector<f32>) {
        let DualVariables { anchors, inverse_sqrt_masses, .. } = self.variables;
        let shift = self.shift as f32;
        output.update_rows(
            #[inline(always)]
            |u, row| {
                for (entry, value) in row.iter_mut().zip(vectors.row(u)) {
                    *entry = shift * value;
                }
                for (v, conductance) in self.conductances.row(u) {
                    let factor = conductance as f32 * inverse_sqrt_masses[u];
                    add_currents(
                        row,
                        vectors,
                        anchors,
                        [u, v],
                        [factor * inverse_sqrt_masses[u], factor * inverse_sqrt_masses[v]],
                    );
                }
            },
        );
    }
}

/// Adds the difference of the potentials at the two `endpoints`, each times its entry of `factors`, to `sums`. It skips
/// the slots in which the endpoints have different anchors.
#[inline(always)]
fn add_currents(
    sums: &mut [f32],
    potentials: &MultiVector<f32>,
    anchors: &Anchors,
    endpoints: [usize; 2],
    factors: [f32; 2],
) {
    let iter_slots = |vertex: usize| potentials.row(vertex).iter().zip(anchors.vertex_slots(vertex));
    let slot_pairs = iter_slots(endpoints[0]).zip(iter_slots(endpoints[1]));
    for (sum, ((potential_u, anchor_u), (potential_v, anchor_v))) in sums.iter_mut().zip(slot_pairs) {
        // The unconditional addition lets this loop vectorize.
        *sum += if anchor_u == anchor_v { factors[0] * potential_u - factors[1] * potential_v } else { 0.0 };
    }
}
