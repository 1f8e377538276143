//! The eigenvalue relaxations, one in each file. Section 2 of `bound.md` derives them.

mod cut_sum;
mod one_set;
mod ratio_sum;
mod relaxation;

pub use relaxation::Relaxation;

use crate::dual::{BoundProblem, RelaxationKind};

/// Creates the relaxation `kind` for `bound_problem`. Returns `None` if it does not apply to the objective and k.
pub fn create_relaxation(bound_problem: &BoundProblem<'_>, kind: RelaxationKind) -> Option<Box<dyn Relaxation>> {
    Some(match kind {
        RelaxationKind::RatioSum => Box::new(ratio_sum::RatioSum::new(bound_problem)?),
        RelaxationKind::CutSum => Box::new(cut_sum::CutSum::new(bound_problem)?),
        RelaxationKind::OneSet => Box::new(one_set::OneSet::new(bound_problem)?),
    })
}
