//! The error type. Each message is one sentence with the reason and, where there is one, a hint on how to fix it.

use std::any::Any;
use std::fmt::Display;

use crate::message;
use crate::message::{Message, Nested, Parameter};

/// The result of a fallible call.
pub type Result<T> = std::result::Result<T, Error>;

/// The reason why a call failed. Early termination with a result is not an error: see
/// [`Status`](crate::control::Status).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read or written.
    #[error("{file}: {source}")]
    Io {
        /// The name of the file.
        file: String,
        /// The underlying I/O error.
        source: std::io::Error,
    },
    /// The content of a file is malformed.
    #[error("{}", self.message())]
    Format {
        /// The name of the file.
        file: String,
        /// The one-based number of the offending line, if the error is in one line.
        line: Option<usize>,
        /// The reason, and a hint on how to fix it.
        message: Message,
    },
    /// The input data or the settings are invalid.
    #[error("{0}")]
    Invalid(Message),
    /// The constraints are unsatisfiable, or no partition was found that satisfies them.
    #[error("{0}")]
    Infeasible(Message),
    /// The computation does not fit within the memory limit.
    #[error("{0}")]
    Memory(Message),
    /// Verification failed: a certificate does not prove its claim.
    #[error("{0}")]
    Unproved(Message),
    /// The observer cancelled the run before there was a result.
    #[error("interrupted before there was a result")]
    Cancelled,
}

impl Error {
    /// The error for a `parameter` whose `value` is not what `expected` describes, such as "a value in [0, 1)".
    #[doc(hidden)]
    pub fn invalid_parameter(parameter: Parameter, value: impl Display, expected: impl Display) -> Self {
        Self::Invalid(message!("invalid {}: expected {expected}", parameter.with_value(value)))
    }

    /// The complete message, including the file and line. An interface can format it with [`Message::worded`].
    pub fn message(&self) -> Message {
        match self {
            Self::Format { file, line: Some(line), message } => message!("{file}, line {line}: {}", Nested(message)),
            Self::Format { file, line: None, message } => message!("{file}: {}", Nested(message)),
            Self::Invalid(message) | Self::Infeasible(message) | Self::Memory(message) | Self::Unproved(message) => {
                message.clone()
            }
            Self::Io { .. } | Self::Cancelled => self.to_string().into(),
        }
    }
}

/// The message that a language binding reports for the `payload` of a panic.
#[doc(hidden)]
pub fn describe_panic(payload: &(dyn Any + Send)) -> String {
    let text = payload.downcast_ref::<String>().map(String::as_str).or_else(|| payload.downcast_ref::<&str>().copied());
    format!("internal error in tightcut: {}; please report it", text.unwrap_or("a panic without a message"))
}

/// Returns [`Error::Invalid`] from the calling function if the condition is false. The remaining arguments are those of
/// [`message!`].
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let is_satisfied: bool = $condition;
        if !is_satisfied {
            return Err($crate::error::Error::Invalid($crate::message!($($message)+)));
        }
    };
}
