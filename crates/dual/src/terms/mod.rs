//! The Lagrangian terms of the bound other than those of α, β and Λ, one in each file.
//!
//! Each updates its multipliers in `f32`. Its counterpart in [`tightcut_proof`] rebuilds the term in `f64`, which
//! checks it.

mod assignment;
pub(crate) mod size_limits;
pub(crate) mod term;

use tightcut_model::partition::Problem;
use tightcut_proof::dual::RelaxationKind;

use self::assignment::AssignmentTerm;
use self::size_limits::{SizeLimitStepConfig, SizeLimitTerm};
use self::term::DualTerm;
use crate::config::TermConfig;
use crate::formulation::BoundFormulation;

/// The terms of `problem` in `formulation`, on the vertices in `vertex_order`. Their initial multipliers give the
/// relaxation the value `spectral_value`, which is in rescaled units.
pub(crate) fn create_terms(
    problem: &Problem<'_>,
    formulation: &BoundFormulation,
    spectral_value: f64,
    vertex_order: &[u32],
    config: &TermConfig,
) -> Vec<Box<dyn DualTerm>> {
    let coupling_factor = if formulation.constraint_vector_count() > 0 { 0.0 } else { config.coupling_factor };
    let create_step_config =
        |step_size: f32| SizeLimitStepConfig { step_size, coupling_weight: step_size * coupling_factor };
    let mut terms: Vec<Box<dyn DualTerm>> = Vec::new();
    if let Some([min_size, max_size]) = problem.to_bound_problem().size_limits {
        let step_config = create_step_config(config.size_limit_step_size);
        terms.push(Box::new(SizeLimitTerm::new(
            &problem.sizes,
            problem.k(),
            min_size..=max_size,
            vertex_order,
            step_config,
        )));
    }
    match formulation.kind {
        RelaxationKind::RatioSum => {}
        RelaxationKind::CutSum => terms.push(Box::new(AssignmentTerm::new(problem, vertex_order, config))),
        RelaxationKind::OneSet => {
            let step_config = create_step_config(config.half_mass_step_size);
            terms.push(Box::new(SizeLimitTerm::from_half_mass(problem, vertex_order, spectral_value, step_config)));
        }
    }
    terms
}
