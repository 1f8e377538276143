//! The memory budget of a run.
//!
//! Each stage estimates its memory use from the size of the problem, so a plan never depends on the machine.

use crate::error::{Error, Result};
use crate::message;
use crate::message::Parameter;

/// The budget, in bytes, of the stages whose memory use is adjustable, if the user sets no limit.
const DEFAULT_PLANNED_BYTES: f64 = 5e9;
/// The fraction of the free memory that such stages may use under a limit. The remainder allows for freed pages that
/// the allocator retains.
const PLANNED_FRACTION: f64 = 0.6;
/// The number of bytes in the unit of the error message.
const BYTES_PER_MEGABYTE: f64 = 1e6;

/// An optional limit on memory use.
#[derive(Clone, Copy, Debug)]
pub struct MemoryBudget {
    /// The limit in bytes, or `None` if there is no limit.
    limit_bytes: Option<f64>,
}

impl MemoryBudget {
    /// A `limit_bytes` of 0 means no limit.
    pub fn new(limit_bytes: u64) -> Self {
        Self { limit_bytes: (limit_bytes > 0).then_some(limit_bytes as f64) }
    }

    pub fn has_limit(self) -> bool {
        self.limit_bytes.is_some()
    }

    /// The limit that remains after `used_bytes`, as an argument for [`Self::new`]: 0 without a limit, and otherwise at
    /// least 1.
    pub fn subtract(self, used_bytes: f64) -> u64 {
        self.limit_bytes.map_or(0, |limit| (limit - used_bytes).max(1.0) as u64)
    }

    /// The number of bytes that a stage may plan to allocate while `used_bytes` remain in use.
    pub fn compute_planned_bytes(self, used_bytes: f64) -> f64 {
        self.limit_bytes.map_or(DEFAULT_PLANNED_BYTES, |limit| PLANNED_FRACTION * (limit - used_bytes).max(0.0))
    }

    /// Like [`Self::check_required_bytes`], but checks `required_bytes` against [`Self::compute_planned_bytes`] of
    /// `used_bytes`.
    pub fn check_planned_bytes(self, task_name: &str, used_bytes: f64, required_bytes: f64) -> Result<()> {
        self.check_required_bytes(task_name, used_bytes + required_bytes / PLANNED_FRACTION)
    }

    /// Checks that a task whose minimum memory use is `required_bytes` fits within the limit, if there is one.
    ///
    /// # Errors
    ///
    /// [`Error::Memory`], with `task_name` as the subject of the message, if it does not.
    pub fn check_required_bytes(self, task_name: &str, required_bytes: f64) -> Result<()> {
        let Some(limit) = self.limit_bytes else { return Ok(()) };
        let excess_megabytes = ((required_bytes - limit) / BYTES_PER_MEGABYTE).ceil();
        if excess_megabytes <= 0.0 {
            return Ok(());
        }
        Err(Error::Memory(message!(
            "{task_name} needs about {excess_megabytes} MB more than is allowed; raise {}",
            Parameter::Memory
        )))
    }
}
