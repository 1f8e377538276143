//! The errors and exit statuses of the command.

use std::fmt::{self, Display};

use super::flags::format_flag;
use tightcut_model::error::Error;

/// Exit status of a command that produced its result.
pub(super) const EXIT_SUCCESS: u8 = 0;
/// Exit status for invalid input, incompatible options or a failed verification. clap uses 2 for usage errors.
const EXIT_FAILURE: u8 = 1;
/// Exit status after Ctrl-C: 128 + SIGINT.
pub(super) const EXIT_INTERRUPTED: u8 = 130;

pub(super) type CommandResult = Result<(), CommandError>;

/// A library error with the context that the command prints before its message.
#[derive(Debug)]
pub(super) struct CommandError {
    /// The library's error, unchanged.
    error: Error,
    /// Name of the input that the error refers to, if its message does not include it.
    input_name: Option<String>,
}

impl CommandError {
    pub(super) fn with_input_name(error: Error, input_name: &str) -> Self {
        Self { error, input_name: Some(input_name.to_owned()) }
    }

    pub(super) fn exit_status(&self) -> u8 {
        if matches!(self.error, Error::Cancelled) { EXIT_INTERRUPTED } else { EXIT_FAILURE }
    }
}

impl From<Error> for CommandError {
    fn from(error: Error) -> Self {
        Self { error, input_name: None }
    }
}

impl Display for CommandError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(input_name) = &self.input_name {
            write!(formatter, "{input_name}: ")?;
        }
        formatter.write_str(&self.error.message().worded(format_flag))
    }
}
