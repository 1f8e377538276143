//! The solver pipeline, and the entry points that are built from its stages.
//!
//! `pipeline.rs` has the order of the steps: validate, plan, execute, check.

mod budget;
mod cluster_count;
mod communities;
mod compare;
mod feasibility;
mod kway;
mod outliers;
mod pipeline;
mod plan;
mod scale_selection;
mod score;
mod selection;
mod separation;
mod stages;
mod sweep;
mod threads;
mod validation;

pub use budget::{compute_optional_column_limit, compute_time_column_limit};
pub use compare::{Comparison, Entry, compare};
pub use kway::{Parts, PartsRequest, even_parts};
pub use pipeline::{solve, solve_observed};
pub use score::{score, score_observed};
pub use sweep::{Sweep, sweep, sweep_with_callback};
pub use threads::with_threads;
