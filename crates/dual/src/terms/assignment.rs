//! The multipliers δ of `cut-sum`, for the constraint that each vertex is in exactly one cluster. The multiplier ν
//! stays 0.
//!
//! The gradient for δ_u is the mass-weighted mean of ‖Z_v‖², minus ‖Z_u‖². A change of δ that is smooth over the graph
//! shifts the occupations, so its curvature comes from the smoothing μ alone. An oscillating change perturbs the
//! eigenvectors, so its curvature comes from the Laplacian L with the weights α. The gradient is therefore
//! preconditioned with aμM + bL.

use rayon::prelude::*;
use tightcut_model::clustering::Clustering;
use tightcut_model::partition::Problem;
use tightcut_proof::dual::{Dual, ScalingUnits};

use super::term::{DualTerm, MIN_TASK_VERTICES, MultiplierConverter, TermStepInput, sum_by_aggregate};
use crate::config::TermConfig;

/// The term −diag δ + ρ·mmᵀ/V, in rescaled units. δ keeps a sum of 0, so the term's multiple of M is 0.
#[derive(Clone)]
pub(super) struct AssignmentTerm {
    /// m, the mass of each vertex.
    masses: Vec<f32>,
    /// V, the sum of the masses.
    total_mass: f64,
    /// ρ/V, the coefficient of mmᵀ.
    null_model_factor: f32,
    /// a, the coefficient of μM in the preconditioner.
    mass_step_size: f32,
    /// b, the coefficient of L in the preconditioner.
    laplacian_step_size: f32,
    /// δ for each vertex.
    multipliers: Vec<f32>,
    /// The velocity of each δ.
    velocities: Vec<f32>,
}

impl AssignmentTerm {
    pub fn new(problem: &Problem<'_>, vertex_order: &[u32], config: &TermConfig) -> Self {
        let n = vertex_order.len();
        let bound_problem = problem.to_bound_problem();
        let ScalingUnits { weight_unit, mass_unit } = bound_problem.compute_units();
        Self {
            masses: vertex_order.iter().map(|&v| (problem.masses[v as usize] / mass_unit) as f32).collect(),
            total_mass: n as f64,
            null_model_factor: (bound_problem.resolution * mass_unit / weight_unit / n as f64) as f32,
            mass_step_size: config.assignment_mass_step_size,
            laplacian_step_size: config.assignment_laplacian_step_size,
            multipliers: vec![0.0; n],
            velocities: vec![0.0; n],
        }
    }

    /// Subtracts the multiple of the masses that restores Σ δ = 0.
    fn center_multipliers(&mut self) {
        let excess = (self.multipliers.iter().map(|&delta| f64::from(delta)).sum::<f64>() / self.total_mass) as f32;
        for (delta, mass) in self.multipliers.iter_mut().zip(&self.masses) {
            *delta -= excess * mass;
        }
    }
}

impl DualTerm for AssignmentTerm {
    fn anchor_entry(&self, u: usize) -> f32 {
        self.masses[u]
    }

    fn flow_entry(&self, u: usize) -> f32 {
        self.null_model_factor * self.masses[u]
    }

    fn diagonal_entry(&self, u: usize) -> f32 {
        -self.multipliers[u]
    }

    fn take_step(&mut self, input: &TermStepInput<'_>) {
        let &TermStepInput { squared_norms, masses, inverse_sqrt_masses, off_diagonal, parameters, .. } = input;
        let weighted_sum: f64 =
            squared_norms.iter().zip(masses).map(|(&squared_norm, mass)| f64::from(squared_norm) * mass).sum();
        let mean_squared_norm = (weighted_sum / self.total_mass) as f32;
        // Dividing by the square root of the curvature before and after the product keeps the preconditioner symmetric
        // positive definite, so the result is an ascent direction.
        let sqrt_curvature = |u: usize| (0.5 * (mean_squared_norm + squared_norms[u])).sqrt();
        let gradients: Vec<f32> =
            (0..squared_norms.len()).map(|u| (mean_squared_norm - squared_norms[u]) / sqrt_curvature(u)).collect();
        let entries = (&mut self.multipliers, &mut self.velocities).into_par_iter();
        entries.enumerate().with_min_len(MIN_TASK_VERTICES).for_each(|(u, (delta, velocity))| {
            let laplacian_product: f32 = off_diagonal
                .row(u)
                .map(|(v, entry)| entry / inverse_sqrt_masses[v] * (gradients[v] - gradients[u]))
                .sum();
            let mass_product = parameters.smoothing * masses[u] as f32 * gradients[u];
            let mass_part = self.mass_step_size * mass_product;
            let laplacian_part = self.laplacian_step_size * laplacian_product / inverse_sqrt_masses[u];
            let direction = (mass_part + laplacian_part) / sqrt_curvature(u);
            *velocity = parameters.momentum * *velocity + direction;
            *delta += parameters.step_size * (direction + parameters.momentum * *velocity);
        });
        self.center_multipliers();
    }

    fn export_multipliers(&self, convert: MultiplierConverter<'_>, dual: &mut Dual) {
        dual.assignment_multipliers = convert(&self.multipliers);
    }

    fn clone_boxed(&self) -> Box<dyn DualTerm> {
        Box::new(self.clone())
    }

    fn contract(&self, aggregates: &Clustering) -> Box<dyn DualTerm> {
        Box::new(Self {
            masses: sum_by_aggregate(aggregates, &self.masses),
            multipliers: sum_by_aggregate(aggregates, &self.multipliers),
            velocities: vec![0.0; aggregates.cluster_count],
            ..*self
        })
    }

    fn multipliers_mut(&mut self) -> Vec<&mut [f32]> {
        vec![&mut self.multipliers]
    }
}
