//! Checks on the partitions that enter and leave a search.

use tightcut_model::control::Control;
use tightcut_model::error::{Error, Result};
use tightcut_model::message;
use tightcut_model::message::{Nested, Parameter};
use tightcut_model::partition::{Partition, Problem};
use tightcut_model::settings::Settings;
use tightcut_proof::objective::Objective;

/// Validates and evaluates each partition of `settings.init`. An infeasible partition is valid.
pub(crate) fn evaluate_initial_partitions(problem: &Problem<'_>, settings: &Settings) -> Result<Vec<Partition>> {
    settings.init.iter().map(|labels| problem.partition(labels)).collect()
}

/// Returns an error with the reason if `best`, the best partition found, violates a constraint or has an infinite cut.
pub(crate) fn require_feasible(problem: &Problem<'_>, best: &Partition, control: &Control<'_>) -> Result<()> {
    let message = match problem.describe_violation(best) {
        Some(_) if control.observer.cancelled() => return Err(Error::Cancelled),
        Some(violation) if control.should_abort() => message!(
            "no feasible partition found in time: in the best one, {}; raise {}, or relax the constraints",
            Nested(&violation),
            Parameter::TimeLimit
        ),
        Some(violation) => {
            message!("no feasible partition found: in the best one, {}; relax the constraints", Nested(&violation))
        }
        None if best.value.is_infinite() && problem.objective_function.objective == Objective::Minmax => {
            "every partition found has a cluster without an internal edge, which makes minmax infinite; \
             lower k or use ncut"
                .into()
        }
        None => return Ok(()),
    };
    Err(Error::Infeasible(message))
}
