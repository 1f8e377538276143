//! The exponentiated-gradient update of Λ.
//!
//! Each Λ_ur becomes max((Λ_ur + ε)·exp(−h·Q_ur) − ε, 0), where h is the vertex's step size and Q includes its
//! momentum.

use std::ops::Range;

use pulp::Simd;
use tightcut_linalg::MultiVector;

use super::edge_update::approximate_exp;
use crate::step_parameters::StepParameters;

/// The offset ε summed over all slots of a vertex, as a fraction of the typical sum of its Λ.
const TOTAL_OFFSET_FRACTION: f32 = 0.38;

/// The update of one range of vertices. The mutable slices have only the rows of that range, with one entry for each
/// slot.
pub(super) struct MultiplierKernel<'a> {
    /// The vertices to update.
    pub vertices: Range<usize>,
    /// Q on input, and Q with its momentum on output.
    pub potentials: &'a mut [f32],
    /// The velocity of Q.
    pub velocities: &'a mut [f32],
    /// Λ.
    pub multipliers: &'a mut [f32],
    /// Is set to −½M^-½Λ.
    pub divergence: &'a mut [f32],
    /// ‖Z_u‖² for each vertex u.
    pub squared_norms: &'a [f32],
    /// The curvature of the bound for each slot's anchor, finest cells × slots.
    pub anchor_curvatures: &'a MultiVector<f32>,
    /// The finest cell of each vertex.
    pub finest_cells: &'a [u32],
    /// The diagonal of M.
    pub masses: &'a [f64],
    /// The diagonal of M^-½.
    pub inverse_sqrt_masses: &'a [f32],
    /// The typical size of an eigenvalue. Times the mass of a vertex, it is the typical sum of that vertex's Λ.
    pub eigenvalue_scale: f32,
    /// The step sizes, momentum and smoothing of this step.
    pub parameters: StepParameters,
    /// The step size of Λ, as a multiple of the common step size.
    pub relative_step_size: f32,
    /// Maximum exponent −h·Q_ur.
    pub max_exponent: f32,
}

impl pulp::WithSimd for MultiplierKernel<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        for (potential, velocity) in self.potentials.iter_mut().zip(self.velocities) {
            *potential = self.parameters.apply_momentum(*potential, velocity);
        }
        let slot_count = self.potentials.len() / self.vertices.len();
        let rows = self.multipliers.chunks_exact_mut(slot_count).zip(self.divergence.chunks_exact_mut(slot_count));
        for ((u, potentials), (multipliers, divergence)) in
            self.vertices.zip(self.potentials.chunks_exact(slot_count)).zip(rows)
        {
            let multipliers = S::as_mut_simd_f32s(multipliers).0;
            let typical_sum = self.masses[u] as f32 * self.eigenvalue_scale;
            let total_offset = TOTAL_OFFSET_FRACTION * typical_sum;
            let offset = simd.splat_f32s(total_offset / slot_count as f32);
            let anchor_curvatures = self.anchor_curvatures.row(self.finest_cells[u] as usize);
            let mut slot_curvature = simd.splat_f32s(0.0);
            for (multiplier, &anchor_curvature) in multipliers.iter_mut().zip(S::as_simd_f32s(anchor_curvatures).0) {
                *multiplier = simd.add_f32s(*multiplier, offset);
                slot_curvature = simd.mul_add_e_f32s(*multiplier, anchor_curvature, slot_curvature);
            }
            let curvature = simd.reduce_sum_f32s(slot_curvature) + total_offset * self.squared_norms[u];
            let negative_step_size =
                simd.splat_f32s(-self.relative_step_size * self.parameters.step_size * typical_sum / curvature);
            let divergence_factor = simd.splat_f32s(-0.5 * self.inverse_sqrt_masses[u]);
            for ((multiplier, &potential), divergence) in
                multipliers.iter_mut().zip(S::as_simd_f32s(potentials).0).zip(S::as_mut_simd_f32s(divergence).0)
            {
                // No normalization limits Λ, so the exponent is capped.
                let exponent =
                    simd.min_f32s(simd.mul_f32s(negative_step_size, potential), simd.splat_f32s(self.max_exponent));
                let exponentiated = simd.mul_f32s(*multiplier, approximate_exp(simd, exponent));
                *multiplier = simd.max_f32s(simd.sub_f32s(exponentiated, offset), simd.splat_f32s(0.0));
                *divergence = simd.mul_f32s(*multiplier, divergence_factor);
            }
        }
    }
}
