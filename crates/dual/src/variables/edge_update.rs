//! The exponentiated-gradient update of α and β, which is the inner loop of the ascent.
//!
//! Each variable x of an arc becomes max(κ·(x + ε)·exp(h·g) − ε, 0), where g is its gradient with momentum, h is the
//! edge's step size, and κ normalizes the arc's sum to 1.
//!
//! The update of one edge is a chain of dependent sums and divisions. Each stage of that chain runs over a batch of
//! edges before the next one starts, so that the processor always has independent instructions.

use pulp::Simd;
use tightcut_linalg::{MultiVector, dot};

use super::edge::Edge;
use crate::anchors::Anchors;
use crate::step_parameters::StepParameters;

/// Number of edges in one batch.
const BATCH_SIZE: usize = 32;
/// The offset ε of α and of the slack.
const ALPHA_OFFSET: f32 = 0.006;
/// The offset ε of β, summed over all slots of an edge.
const TOTAL_FLOW_OFFSET: f32 = 0.65;
/// Fraction of its offset ε that is added to each |β| in the curvature of an edge, so that a flow of 0 contributes too.
const FLOW_OFFSET_CURVATURE_WEIGHT: f32 = 0.25;
/// Weight of ‖Z_u‖² at each endpoint in the curvature of an edge.
const ENDPOINT_CURVATURE_WEIGHT: f32 = 0.36;
/// Fraction by which the step size of an edge with α = 0 is reduced. The eigenvectors are more sensitive where α is
/// small.
const STEP_DAMPING: f32 = 0.4;

/// The read-only inputs of the edge update.
pub(super) struct EdgeStepInput<'a> {
    /// Z, the weighted eigenvectors times M^-½.
    pub embedding: &'a MultiVector<f32>,
    /// ‖Z_u‖² for each vertex u.
    pub squared_norms: &'a [f32],
    /// Q with its momentum, vertices × slots.
    pub potentials: &'a MultiVector<f32>,
    /// The curvature of the bound in a flow toward each slot's anchor, finest cells × slots.
    pub anchor_curvatures: &'a MultiVector<f32>,
    /// The cells and slots of the anchors.
    pub anchors: &'a Anchors,
    /// The diagonal of M^-½.
    pub inverse_sqrt_masses: &'a [f32],
    /// The step sizes, momentum and smoothing of this step.
    pub parameters: StepParameters,
}

/// The update of the edges whose lower endpoint is in one range of vertices.
pub(super) struct EdgeKernel<'a> {
    /// The inputs that all tasks have in common.
    pub input: &'a EdgeStepInput<'a>,
    /// The start of the range.
    pub first_vertex: usize,
    /// The edges to update.
    pub edges: &'a mut [Edge],
    /// The rows of β for `edges`.
    pub flows: &'a mut [f32],
    /// The rows of the divergence for the vertices in the range.
    pub divergence: &'a mut [f32],
}

/// Sums over the slots in which one arc had a positive β before the update.
#[derive(Clone, Copy)]
struct ActiveFlowSums<T> {
    /// Σ (β + ε)·exp(h·g).
    flows: T,
    /// Σ ε.
    offsets: T,
}

/// Approximates eˣ by (1 + x/8)⁸, clamped to [0, 8⁸].
#[inline(always)]
pub(super) fn approximate_exp<S: Simd>(simd: S, x: S::f32s) -> S::f32s {
    let base = simd.add_f32s(simd.mul_f32s(x, simd.splat_f32s(0.125)), simd.splat_f32s(1.0));
    let base = simd.min_f32s(simd.max_f32s(base, simd.splat_f32s(0.0)), simd.splat_f32s(8.0));
    let square = simd.mul_f32s(base, base);
    let fourth_power = simd.mul_f32s(square, square);
    simd.mul_f32s(fourth_power, fourth_power)
}

/// `sums += factor·values`, over the length of `values`, which is a multiple of any SIMD width.
#[inline(always)]
fn add_scaled<S: Simd>(simd: S, sums: &mut [f32], values: &[f32], factor: f32) {
    for (sum, &value) in S::as_mut_simd_f32s(sums).0.iter_mut().zip(S::as_simd_f32s(values).0) {
        *sum = simd.mul_add_e_f32s(value, simd.splat_f32s(factor), *sum);
    }
}

/// The larger of `value` and `min`, or `min` if `value` is NaN. Unlike [`f32::max`], it compiles to one instruction.
#[inline(always)]
fn clamp_min(value: f32, min: f32) -> f32 {
    if value > min { value } else { min }
}

impl pulp::WithSimd for EdgeKernel<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let input = self.input;
        let slot_count = input.potentials.column_count();
        let flow_offset = TOTAL_FLOW_OFFSET / slot_count as f32;
        for (edges, flows) in self.edges.chunks_mut(BATCH_SIZE).zip(self.flows.chunks_mut(BATCH_SIZE * slot_count)) {
            let mut step_sizes = [0.0; BATCH_SIZE];
            let mut alpha_exponents = [[0.0; 2]; BATCH_SIZE];
            for (((edge, flows), step_size), exponents) in
                edges.iter_mut().zip(flows.chunks_exact(slot_count)).zip(&mut step_sizes).zip(&mut alpha_exponents)
            {
                (*step_size, *exponents) = input.compute_step(simd, edge, flows, flow_offset);
            }

            let mut alpha_factors = alpha_exponents;
            for factor in S::as_mut_simd_f32s(alpha_factors.as_flattened_mut()).0 {
                *factor = approximate_exp(simd, *factor);
            }

            let mut active_sums = [[ActiveFlowSums { flows: 0.0, offsets: 0.0 }; 2]; BATCH_SIZE];
            for (((edge, flows), &step_size), sums) in
                edges.iter().zip(flows.chunks_exact_mut(slot_count)).zip(&step_sizes).zip(&mut active_sums)
            {
                *sums = input.exponentiate_flows(simd, edge, flows, step_size, flow_offset);
            }

            let mut normalization_factors = [[0.0; 2]; BATCH_SIZE];
            for (((edge, sums), alpha_factors), factors) in
                edges.iter_mut().zip(&active_sums).zip(&alpha_factors).zip(&mut normalization_factors)
            {
                *factors = [
                    edge.update_alpha(0, alpha_factors[0], sums[0], input.parameters),
                    edge.update_alpha(1, alpha_factors[1], sums[1], input.parameters),
                ];
            }

            for ((edge, flows), factors) in
                edges.iter_mut().zip(flows.chunks_exact_mut(slot_count)).zip(&mut normalization_factors)
            {
                *factors = edge.normalize_flows(simd, flows, *factors, flow_offset);
            }

            for ((edge, flows), factors) in
                edges.iter().zip(flows.chunks_exact_mut(slot_count)).zip(&normalization_factors)
            {
                for flow in S::as_mut_simd_f32s(flows).0 {
                    let is_forward = simd.greater_than_f32s(*flow, simd.splat_f32s(0.0));
                    let factor = simd.select_f32s(is_forward, simd.splat_f32s(factors[0]), simd.splat_f32s(factors[1]));
                    *flow = simd.mul_f32s(*flow, factor);
                }
                for (endpoint, signed_weight) in [(edge.endpoints[0], edge.weight), (edge.endpoints[1], -edge.weight)] {
                    // An endpoint beyond the range belongs to another task, which adds this flow later.
                    if let Some(row) = self.divergence.get_mut((endpoint as usize - self.first_vertex) * slot_count..) {
                        add_scaled(
                            simd,
                            row,
                            flows,
                            0.5 * signed_weight * input.inverse_sqrt_masses[endpoint as usize],
                        );
                    }
                }
            }
        }
    }
}

impl EdgeStepInput<'_> {
    /// Returns the edge's step size h, which is inversely proportional to its curvature, and the exponent h·g of each
    /// α. It updates the velocities of α.
    #[inline(always)]
    fn compute_step<S: Simd>(&self, simd: S, edge: &mut Edge, flows: &[f32], flow_offset: f32) -> (f32, [f32; 2]) {
        let u = edge.endpoints[0] as usize;
        let v = edge.endpoints[1] as usize;
        let anchor_curvatures = self.anchor_curvatures.row(self.anchors.finest_cells[u] as usize);
        let mut flow_curvature = simd.splat_f32s(0.0);
        for (&flow, &anchor_curvature) in S::as_simd_f32s(flows).0.iter().zip(S::as_simd_f32s(anchor_curvatures).0) {
            let magnitude =
                simd.add_f32s(simd.abs_f32s(flow), simd.splat_f32s(FLOW_OFFSET_CURVATURE_WEIGHT * flow_offset));
            flow_curvature = simd.mul_add_e_f32s(magnitude, anchor_curvature, flow_curvature);
        }
        let squared_norms = [self.squared_norms[u], self.squared_norms[v]];
        let inner_product = dot(self.embedding.padded_row(u), self.embedding.padded_row(v));
        let curvature = simd.reduce_sum_f32s(flow_curvature)
            + ENDPOINT_CURVATURE_WEIGHT * (squared_norms[0] + squared_norms[1])
            + self.parameters.damping;
        let step_reduction = STEP_DAMPING * (1.0 - 0.5 * (edge.alpha[0] + edge.alpha[1]));
        let step_size = self.parameters.step_size * (1.0 - step_reduction) / curvature;
        let mut exponents = [0.0; 2];
        for side in 0..2 {
            let gradient = squared_norms[side] - inner_product;
            exponents[side] = step_size * self.parameters.apply_momentum(gradient, &mut edge.alpha_velocity[side]);
        }
        (step_size, exponents)
    }

    /// Replaces each |β| by (|β| + ε)·exp(h·g), or by 0 if the endpoints have different anchors in its slot. Returns
    /// the sums for each side.
    #[inline(always)]
    fn exponentiate_flows<S: Simd>(
        &self,
        simd: S,
        edge: &Edge,
        flows: &mut [f32],
        step_size: f32,
        flow_offset: f32,
    ) -> [ActiveFlowSums<f32>; 2] {
        let zero = simd.splat_f32s(0.0);
        let offset = simd.splat_f32s(flow_offset);
        let sign_bit = simd.splat_f32s(-0.0);
        let u = edge.endpoints[0] as usize;
        let v = edge.endpoints[1] as usize;
        let potentials =
            S::as_simd_f32s(self.potentials.row(u)).0.iter().zip(S::as_simd_f32s(self.potentials.row(v)).0);
        let anchors =
            S::as_simd_u32s(self.anchors.vertex_slots(u)).0.iter().zip(S::as_simd_u32s(self.anchors.vertex_slots(v)).0);
        let mut sums = [ActiveFlowSums { flows: zero, offsets: zero }; 2];
        for ((flow, (&potential_u, &potential_v)), (&anchor_u, &anchor_v)) in
            S::as_mut_simd_f32s(flows).0.iter_mut().zip(potentials).zip(anchors)
        {
            let exponent = simd.mul_f32s(simd.sub_f32s(potential_u, potential_v), simd.splat_f32s(step_size));
            // A flow of 0 starts in the direction of its gradient.
            let sign = simd.and_f32s(simd.select_f32s(simd.equal_f32s(*flow, zero), exponent, *flow), sign_bit);
            let magnitude = simd.mul_f32s(
                simd.add_f32s(simd.abs_f32s(*flow), offset),
                approximate_exp(simd, simd.xor_f32s(exponent, sign)),
            );
            for (sums, is_active) in
                sums.iter_mut().zip([simd.greater_than_f32s(*flow, zero), simd.less_than_f32s(*flow, zero)])
            {
                sums.flows = simd.add_f32s(sums.flows, simd.select_f32s(is_active, magnitude, zero));
                sums.offsets = simd.add_f32s(sums.offsets, simd.select_f32s(is_active, offset, zero));
            }
            *flow = simd.select_f32s(simd.equal_u32s(anchor_u, anchor_v), simd.xor_f32s(magnitude, sign), zero);
        }
        // A closure passed to `map` might not be inlined into the function that has the SIMD target features.
        [
            ActiveFlowSums {
                flows: simd.reduce_sum_f32s(sums[0].flows),
                offsets: simd.reduce_sum_f32s(sums[0].offsets),
            },
            ActiveFlowSums {
                flows: simd.reduce_sum_f32s(sums[1].flows),
                offsets: simd.reduce_sum_f32s(sums[1].offsets),
            },
        ]
    }
}

impl Edge {
    /// Updates α and the slack of one `side`, where `alpha_factor` is exp(h·g). Returns the factor on the exponentiated
    /// β of that side which restores a sum of 1.
    #[inline(always)]
    fn update_alpha(
        &mut self,
        side: usize,
        alpha_factor: f32,
        sums: ActiveFlowSums<f32>,
        parameters: StepParameters,
    ) -> f32 {
        let shifted_alpha = (self.alpha[side] + ALPHA_OFFSET) * alpha_factor;
        let shifted_slack = self.slack[side] + ALPHA_OFFSET;
        let target_sum = 1.0 + 2.0 * ALPHA_OFFSET + sums.offsets;
        let normalized_alpha = shifted_alpha * target_sum / (sums.flows + shifted_alpha + shifted_slack) - ALPHA_OFFSET;
        self.alpha[side] = clamp_min(normalized_alpha, parameters.min_alpha_ratio * self.alpha[side]);
        let factor = clamp_min(target_sum - self.alpha[side] - ALPHA_OFFSET, 0.0) / (sums.flows + shifted_slack);
        self.slack[side] = clamp_min(shifted_slack * factor - ALPHA_OFFSET, 0.0);
        factor
    }

    /// Multiplies the exponentiated β by the `factors` of their side, and subtracts ε. The factors omit the flows that
    /// were 0, so the sum of an arc can still exceed 1. It therefore scales α and the slack again, and returns the
    /// factors that the caller must apply to β.
    #[inline(always)]
    fn normalize_flows<S: Simd>(
        &mut self,
        simd: S,
        flows: &mut [f32],
        factors: [f32; 2],
        flow_offset: f32,
    ) -> [f32; 2] {
        let zero = simd.splat_f32s(0.0);
        let offset = simd.splat_f32s(flow_offset);
        let mut sums = [zero; 2];
        for flow in S::as_mut_simd_f32s(flows).0 {
            let forward = simd.max_f32s(simd.sub_f32s(simd.mul_f32s(*flow, simd.splat_f32s(factors[0])), offset), zero);
            let backward =
                simd.max_f32s(simd.sub_f32s(simd.mul_f32s(*flow, simd.splat_f32s(-factors[1])), offset), zero);
            sums[0] = simd.add_f32s(sums[0], forward);
            sums[1] = simd.add_f32s(sums[1], backward);
            *flow = simd.sub_f32s(forward, backward);
        }
        let mut corrections = [0.0; 2];
        for side in 0..2 {
            corrections[side] =
                clamp_min(simd.reduce_sum_f32s(sums[side]) + self.alpha[side] + self.slack[side], 1.0).recip();
            self.alpha[side] *= corrections[side];
            self.slack[side] *= corrections[side];
        }
        corrections
    }
}
