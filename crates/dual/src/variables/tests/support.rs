//! Functions that several test modules use.

use tightcut_linalg::MultiVector;
use tightcut_model::partition::{Problem, RescaledProblem};
use tightcut_model::preset::Effort;
use tightcut_proof::dual::{Dual, RelaxationKind};

use crate::anchors::{AnchorLayout, Anchors, SLOT_ALIGNMENT};
use crate::config::AnchorLevels;
use crate::hierarchy::DualLevel;
use crate::preset::Preset;
use crate::variables::state::DualVariables;

pub(super) fn get_preset() -> &'static Preset {
    Preset::from_effort(Effort::Default)
}

/// The level of the original graph without terms. It has 16 coarse anchors, and the fine ones of `levels`.
pub(super) fn create_level(problem: &Problem<'_>, labels: &[u32], levels: AnchorLevels) -> DualLevel {
    let RescaledProblem { adjacency, masses, .. } = problem.rescale();
    let layout = AnchorLayout { coarse_cell_count: 16, coarse_slot_count: SLOT_ALIGNMENT, levels };
    let anchors = Anchors::new(&adjacency, &masses, labels, layout, &get_preset().anchors);
    DualLevel { adjacency, masses, anchors, terms: Vec::new() }
}

/// The `ratio-sum` dual that `variables` export.
pub(super) fn export_dual(variables: &DualVariables, problem: &Problem<'_>) -> Dual {
    let vectors = MultiVector::zeros(problem.vertex_count(), 1);
    variables.export_certificate(problem, RelaxationKind::RatioSum, problem.rescale().weight_unit, &vectors).dual
}
