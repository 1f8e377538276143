//! The interface of the refiners.

use crate::partitioned_graph::PartitionedGraph;
use crate::workspace::Workspace;

/// How strictly the size limits of a level apply.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum BalanceMode {
    /// The limits must hold after refinement, whatever that does to the objective.
    Enforced,
    /// A violation may be left to the finer levels.
    Relaxed,
}

/// The conditions on one level. They do not change while its refiners run.
#[derive(Clone, Copy)]
pub(crate) struct LevelConditions {
    /// How strictly the size limits apply.
    pub(crate) balance_mode: BalanceMode,
    /// Number of boundary vertices before the first refiner.
    pub(crate) initial_boundary_size: usize,
}

/// Improves a partition of one level. It evaluates and applies its moves through [`PartitionedGraph`], which knows the
/// objective and the constraints.
pub(crate) trait Refiner: Sync {
    /// Starts from [`Workspace::boundary`], and should leave it approximately up to date.
    fn refine(&self, partition: &mut PartitionedGraph<'_>, conditions: LevelConditions, workspace: &mut Workspace<'_>);
}
