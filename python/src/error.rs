//! Conversion of the library's errors to Python exceptions.

use pyo3::exceptions::{PyKeyboardInterrupt, PyValueError};
use pyo3::prelude::*;
use tightcut::Error;

use crate::keywords::format_keyword;

/// Converts an I/O error to `OSError`, a cancellation to `KeyboardInterrupt`, and any other error to `ValueError`.
pub(crate) fn to_python_error(error: Error) -> PyErr {
    match &error {
        Error::Io { source, .. } => std::io::Error::new(source.kind(), error.to_string()).into(),
        Error::Cancelled => PyKeyboardInterrupt::new_err(()),
        _ => PyValueError::new_err(error.message().worded(format_keyword)),
    }
}
