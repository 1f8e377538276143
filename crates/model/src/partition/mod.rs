//! Partitioning problems: objective functions, constraints, the evaluation of a partition, and agreement metrics.

mod agreement;
mod balance;
mod connectivity;
mod constraint_setup;
mod constraints;
mod evaluation;
mod fixed_vertices;
mod isolated;
mod matching;
pub mod membership;
mod objective_function;
mod problem;
mod size_arithmetic;
mod size_limits;

pub use agreement::{Agreement, ContingencyTable};
pub use balance::{BalanceConstraints, SizeBounds};
pub use connectivity::stays_connected;
pub use constraint_setup::DEFAULT_IMBALANCE;
pub use constraints::UserConstraints;
pub use evaluation::{Cluster, Partition, compute_cluster_cuts};
pub use fixed_vertices::apply_fixed_vertices;
pub use matching::find_max_weight_matching;
pub use objective_function::{Denominator, ObjectiveFunction};
pub use problem::{ClusterCount, Problem, RescaledProblem};
pub use size_arithmetic::{METIS_TARGET_TOLERANCE, SizeArithmetic};
pub use size_limits::{Size, SizeLimits, normalize_targets, parse_share};
