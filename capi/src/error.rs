//! Return codes, and the conversion of errors and panics to them.

use std::ffi::c_int;
use std::panic::{AssertUnwindSafe, catch_unwind};

use tightcut_model::error::{Error, describe_panic};

/// `TIGHTCUT_OK` and `METIS_OK`.
pub(crate) const OK: c_int = 1;
/// `TIGHTCUT_BAD_INPUT` and `METIS_ERROR_INPUT`.
pub(crate) const BAD_INPUT: c_int = -2;
/// `TIGHTCUT_NO_MEMORY` and `METIS_ERROR_MEMORY`.
const NO_MEMORY: c_int = -3;
/// `TIGHTCUT_FAILED` and `METIS_ERROR`.
const FAILED: c_int = -4;
/// `TIGHTCUT_INFEASIBLE`, which has no equivalent in METIS.
const INFEASIBLE: c_int = -5;

/// The error of a call from C.
pub(crate) struct CallError {
    /// The code that the call returns.
    pub(crate) code: c_int,
    /// The description for the user.
    pub(crate) message: String,
}

pub(crate) type Result<T> = std::result::Result<T, CallError>;

impl CallError {
    pub(crate) fn invalid_input(message: impl Into<String>) -> Self {
        Self { code: BAD_INPUT, message: message.into() }
    }

    pub(crate) fn out_of_memory(message: String) -> Self {
        Self { code: NO_MEMORY, message }
    }
}

impl From<Error> for CallError {
    fn from(error: Error) -> Self {
        let code = match error {
            Error::Invalid(_) => BAD_INPUT,
            Error::Memory(_) => NO_MEMORY,
            Error::Infeasible(_) => INFEASIBLE,
            _ => FAILED,
        };
        Self { code, message: error.to_string() }
    }
}

/// Runs `work`, and converts a panic to an error.
pub(crate) fn catch_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work))
        .map_err(|payload| CallError { code: FAILED, message: describe_panic(&*payload) })?
}
