//! The update of the anchor weights. Each anchor keeps its cell, and shifts its weight to the vertices with a high
//! gradient.
//!
//! Each weight ψ_r(u) is multiplied by 1 + h·t, where h is the step size and t is the standard score of its gradient
//! (ZZᵀU)_ur under the distribution ψ_r. Then each anchor is normalized to a sum of 1.

use std::ops::Range;

use rayon::prelude::*;
use tightcut_linalg::{MultiVector, dot};

use super::state::DualVariables;

/// Minimum weight of a vertex, as a fraction of its weight in the cell's mass distribution. From 0 it could not rise
/// again.
const MIN_WEIGHT_FRACTION: f32 = 0.02;
/// Maximum magnitude of a gradient's standard score, in standard deviations.
const MAX_STANDARD_SCORE: f32 = 2.0;
/// Fraction of the magnitude of the mean gradient that is added to the standard deviation, to keep that above rounding
/// noise.
const DEVIATION_REGULARIZATION: f32 = 1e-6;
/// Minimum number of vertices in one parallel task.
const MIN_TASK_VERTICES: usize = 1024;

/// The entries of M^-½Ψ for one finest cell in one anchor that contains it.
struct AnchorSegment {
    /// The index of the anchor.
    anchor: usize,
    /// The vertices of the finest cell.
    vertices: Range<usize>,
    /// The anchor's level, which is also the position of its entry in each row of M^-½Ψ.
    level: usize,
}

/// The moments of the gradient under one anchor's distribution.
#[derive(Clone, Copy, Default)]
struct GradientMoments {
    /// Σ ψ·g.
    mean: f64,
    /// Σ ψ·g².
    mean_square: f64,
}

impl DualVariables {
    /// `embedding` is Z, and `flow_projections` is ½UᵀZ. A weight whose gradient is one standard deviation above its
    /// anchor's mean grows by the fraction `step_size`.
    pub(super) fn update_anchor_weights(
        &mut self,
        embedding: &MultiVector<f32>,
        flow_projections: &MultiVector<f32>,
        step_size: f32,
    ) {
        let anchors = &self.anchors;
        let inverse_sqrt_masses = &self.inverse_sqrt_masses;
        let weights = &mut self.operator.anchors;
        let row_length = weights.row_range(0).len();
        let mut gradients = vec![0.0; weights.nonzero_count()];
        gradients.par_chunks_mut(row_length).enumerate().with_min_len(MIN_TASK_VERTICES).for_each(|(u, row)| {
            for (gradient, &anchor) in row.iter_mut().zip(weights.neighbors(u)) {
                *gradient = dot(embedding.padded_row(u), flow_projections.padded_row(anchor as usize));
            }
        });
        // The vertices of a finest cell are contiguous, and are in the same anchors.
        let iter_segments = || {
            anchors.iter_cell_ranges().flat_map(|vertices| {
                let containing_anchors = anchors.containing_anchors(vertices.start).iter().enumerate();
                containing_anchors.map(move |(level, &anchor)| AnchorSegment {
                    anchor: anchor as usize,
                    vertices: vertices.clone(),
                    level,
                })
            })
        };

        // The sums are accumulated in locals, which stay in registers.
        let mut moments = vec![GradientMoments::default(); anchors.anchor_count];
        for AnchorSegment { anchor, vertices, level } in iter_segments() {
            let mut sums = moments[anchor];
            for u in vertices {
                let index = u * row_length + level;
                let gradient = f64::from(gradients[index]);
                let weighted_gradient = gradient * f64::from(weights.values[index] / inverse_sqrt_masses[u]);
                sums.mean += weighted_gradient;
                sums.mean_square += weighted_gradient * gradient;
            }
            moments[anchor] = sums;
        }

        let mut weight_sums = vec![0.0; anchors.anchor_count];
        for AnchorSegment { anchor, vertices, level } in iter_segments() {
            let GradientMoments { mean, mean_square } = moments[anchor];
            let deviation = (mean_square - mean * mean).max(0.0).sqrt() as f32;
            let inverse_deviation =
                (deviation + DEVIATION_REGULARIZATION * mean.abs() as f32 + f32::MIN_POSITIVE).recip();
            let min_weight_per_mass = MIN_WEIGHT_FRACTION / self.cell_masses[anchor];
            let mut weight_sum: f64 = weight_sums[anchor];
            for u in vertices {
                let index = u * row_length + level;
                let score = ((gradients[index] - mean as f32) * inverse_deviation)
                    .clamp(-MAX_STANDARD_SCORE, MAX_STANDARD_SCORE);
                let weight = &mut weights.values[index];
                *weight = (*weight * (1.0 + step_size * score)).max(min_weight_per_mass / inverse_sqrt_masses[u]);
                weight_sum += f64::from(*weight / inverse_sqrt_masses[u]);
            }
            weight_sums[anchor] = weight_sum;
        }

        for AnchorSegment { anchor, vertices, level } in iter_segments() {
            let normalization_factor = weight_sums[anchor].recip() as f32;
            for u in vertices {
                weights.values[u * row_length + level] *= normalization_factor;
            }
        }
    }
}
