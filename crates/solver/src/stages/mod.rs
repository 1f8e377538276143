//! The stages of the pipeline, and the types that they share.
//!
//! A stage takes its inputs as arguments and returns its outputs. Its only side effects are on the
//! [`context::StageContext`]: it may fill or release the cached embedding, and it writes to the recorder.

pub(crate) mod bounds;
pub(crate) mod check;
pub(crate) mod context;
pub(crate) mod improvement;
pub(crate) mod incumbent;
pub(crate) mod outliers;
pub(crate) mod partitioning;
pub(crate) mod recorder;
pub(crate) mod size_limits;
