//! The multipliers γ and η of the limits lo ≤ ⟨z, x⟩ ≤ hi on the size of a cluster, where z has the vertex sizes.
//!
//! Their gradients are lo‖Z_u‖² − (ZZᵀz)_u and (ZZᵀz)_u − hi‖Z_u‖². They change the diagonal of A directly, so they
//! take projected gradient steps that are proportional to the smoothing, and not mirror steps.

use std::ops::RangeInclusive;

use rayon::prelude::*;
use tightcut_linalg::dot;
use tightcut_model::clustering::Clustering;
use tightcut_model::partition::Problem;
use tightcut_proof::dual::Dual;

use super::term::{DualTerm, MIN_TASK_VERTICES, MultiplierConverter, TermStepInput, sum_by_aggregate};

/// Minimum of the squared limit in the curvature, for limits near 0. Limits are in units of the mean cluster size.
const MIN_SQUARED_LIMIT: f32 = 0.01;

/// The step size of the multipliers, and a part of their curvature.
#[derive(Clone, Copy)]
pub(crate) struct SizeLimitStepConfig {
    /// The step size, as a multiple of the common step size.
    pub step_size: f32,
    /// The weight of ‖Zᵀz‖² in the curvature. The term's column couples each eigenvector to s, which adds curvature
    /// unless s is a constraint vector.
    pub coupling_weight: f32,
}

/// The lower or the upper limit, with its multipliers.
#[derive(Clone)]
pub(crate) struct OneSidedLimit {
    /// lo or hi, in units of the mean cluster size.
    pub limit: f32,
    /// γ or η for each vertex, times the mean cluster size.
    pub multipliers: Vec<f32>,
    /// The velocity of each multiplier.
    pub velocities: Vec<f32>,
}

impl OneSidedLimit {
    fn new(limit: f32, multipliers: Vec<f32>) -> Self {
        Self { limit, velocities: vec![0.0; multipliers.len()], multipliers }
    }

    fn contract(&self, aggregates: &Clustering) -> Self {
        Self::new(self.limit, sum_by_aggregate(aggregates, &self.multipliers))
    }
}

/// Estimates the curvature of the bound in one multiplier.
#[derive(Clone, Copy)]
pub(crate) struct CurvatureModel {
    /// V, the sum of the rescaled masses.
    total_mass: f32,
    /// See [`SizeLimitStepConfig::coupling_weight`].
    coupling_weight: f32,
}

impl CurvatureModel {
    /// The curvature for `limit` at a vertex with `squared_norm` = ‖Z_u‖², where `squared_projection` = ‖Zᵀz‖².
    pub fn estimate_curvature(self, limit: f32, squared_norm: f32, squared_projection: f32) -> f32 {
        (squared_norm + 1.0 / self.total_mass) * limit.powi(2).max(MIN_SQUARED_LIMIT)
            + self.coupling_weight * squared_projection
    }
}

/// The term of a lower and an upper limit on the size of a cluster.
#[derive(Clone)]
pub(crate) struct SizeLimitTerm {
    /// The total size divided by k.
    mean_cluster_size: f64,
    /// z, the size of each vertex in units of the mean cluster size.
    sizes: Vec<f32>,
    /// See [`SizeLimitStepConfig::step_size`].
    step_size: f32,
    /// Gives the divisor of each gradient.
    pub curvature_model: CurvatureModel,
    /// Whether this is the limit ⟨m, x⟩ ≤ V/2 of `one-set`. Its upper multipliers are η′, and its lower ones stay 0.
    is_half_mass: bool,
    /// lo and γ.
    pub lower: OneSidedLimit,
    /// hi and η.
    pub upper: OneSidedLimit,
}

impl SizeLimitTerm {
    /// The term for `k` clusters whose total `sizes` are within `limits`. All multipliers start at 0.
    pub fn new(
        sizes: &[f64],
        k: usize,
        limits: RangeInclusive<f64>,
        vertex_order: &[u32],
        config: SizeLimitStepConfig,
    ) -> Self {
        let n = vertex_order.len();
        let mean_cluster_size = sizes.iter().sum::<f64>() / k as f64;
        let rescale = |size: f64| (size / mean_cluster_size) as f32;
        Self {
            mean_cluster_size,
            sizes: vertex_order.iter().map(|&v| rescale(sizes[v as usize])).collect(),
            step_size: config.step_size,
            curvature_model: CurvatureModel { total_mass: n as f32, coupling_weight: config.coupling_weight },
            is_half_mass: false,
            lower: OneSidedLimit::new(rescale(*limits.start()), vec![0.0; n]),
            upper: OneSidedLimit::new(rescale(*limits.end()), vec![0.0; n]),
        }
    }

    /// The term of `one-set`. η′ starts as the multiple of the masses that gives `spectral_value`, which is λ₂/2.
    pub fn from_half_mass(
        problem: &Problem<'_>,
        vertex_order: &[u32],
        spectral_value: f64,
        config: SizeLimitStepConfig,
    ) -> Self {
        let half_mass = problem.objective_function.total_mass / 2.0;
        let mut term = Self::new(&problem.masses, 2, 0.0..=half_mass, vertex_order, config);
        let factor = (spectral_value * vertex_order.len() as f64 / 2.0) as f32;
        term.upper.multipliers = term.sizes.iter().map(|size| size * factor).collect();
        term.is_half_mass = true;
        term
    }
}

impl DualTerm for SizeLimitTerm {
    fn anchor_entry(&self, u: usize) -> f32 {
        self.sizes[u]
    }

    fn flow_entry(&self, u: usize) -> f32 {
        self.upper.multipliers[u] - self.lower.multipliers[u]
    }

    fn diagonal_entry(&self, u: usize) -> f32 {
        self.lower.limit * self.lower.multipliers[u] - self.upper.limit * self.upper.multipliers[u]
    }

    fn take_step(&mut self, input: &TermStepInput<'_>) {
        let &TermStepInput { embedding, squared_norms, anchor_projection, masses, parameters, .. } = input;
        let squared_projection = dot(anchor_projection, anchor_projection);
        let update_multiplier = |u: usize, limit: f32, gradient: f32, multiplier: &mut f32, velocity: &mut f32| {
            let step_size = self.step_size * parameters.step_size * masses[u] as f32 * parameters.smoothing;
            let direction =
                gradient / self.curvature_model.estimate_curvature(limit, squared_norms[u], squared_projection);
            *velocity = parameters.momentum * *velocity + direction;
            *multiplier = (*multiplier + step_size * (direction + parameters.momentum * *velocity)).max(0.0);
            // Zeroes the velocity of a multiplier at 0. It is branch-free, as this runs for each vertex in each step.
            *velocity *= f32::from(*multiplier > 0.0);
        };
        let min_size = self.lower.limit;
        let max_size = self.upper.limit;
        let entries = (
            &mut self.lower.multipliers,
            &mut self.lower.velocities,
            &mut self.upper.multipliers,
            &mut self.upper.velocities,
        );
        entries.into_par_iter().enumerate().with_min_len(MIN_TASK_VERTICES).for_each(
            |(u, (gamma, gamma_velocity, eta, eta_velocity))| {
                // (ZZᵀz)_u
                let inner_product = dot(embedding.row(u), anchor_projection);
                if !self.is_half_mass {
                    update_multiplier(u, min_size, min_size * squared_norms[u] - inner_product, gamma, gamma_velocity);
                }
                update_multiplier(u, max_size, inner_product - max_size * squared_norms[u], eta, eta_velocity);
            },
        );
    }

    fn export_multipliers(&self, convert: MultiplierConverter<'_>, dual: &mut Dual) {
        let export = |side: &OneSidedLimit| {
            convert(&side.multipliers).iter().map(|multiplier| multiplier / self.mean_cluster_size).collect()
        };
        if self.is_half_mass {
            dual.half_mass_multipliers = export(&self.upper);
        } else {
            dual.limit_multipliers = [export(&self.lower), export(&self.upper)];
        }
    }

    fn clone_boxed(&self) -> Box<dyn DualTerm> {
        Box::new(self.clone())
    }

    fn contract(&self, aggregates: &Clustering) -> Box<dyn DualTerm> {
        Box::new(Self {
            sizes: sum_by_aggregate(aggregates, &self.sizes),
            lower: self.lower.contract(aggregates),
            upper: self.upper.contract(aggregates),
            ..*self
        })
    }

    fn multipliers_mut(&mut self) -> Vec<&mut [f32]> {
        vec![&mut self.lower.multipliers, &mut self.upper.multipliers]
    }
}
