//! The notes and warnings that are collected while a dataset is built.

use tightcut_data::io::Input;
use tightcut_model::message;
use tightcut_model::message::{Message, Nested, Severity};

/// The messages for a [`Dataset`](super::Dataset). Each gets its [`Severity`] when it is added.
#[derive(Default)]
pub(super) struct Diagnostics {
    /// The messages with [`Severity::Info`].
    pub notes: Vec<Message>,
    /// The messages with [`Severity::Warning`].
    pub warnings: Vec<Message>,
}

impl Diagnostics {
    /// Collects the messages of `inputs`. If there are several inputs, each message is prefixed with the name of its
    /// input.
    pub fn from_inputs(inputs: &[Input]) -> Self {
        let mut diagnostics = Self::default();
        for input in inputs {
            let add_prefix = |message: &Message| {
                if inputs.len() > 1 { message!("{}: {}", input.name, Nested(message)) } else { message.clone() }
            };
            for note in &input.notes {
                diagnostics.add_note(add_prefix(note));
            }
            for warning in &input.warnings {
                diagnostics.add_warning(add_prefix(warning));
            }
        }
        diagnostics
    }

    pub fn add_note(&mut self, note: Message) {
        self.notes.push(note.with_severity(Severity::Info));
    }

    /// Adds `note` unless there is already a note with the same text.
    pub fn add_unique_note(&mut self, note: Message) {
        if self.notes.iter().all(|existing| **existing != *note) {
            self.add_note(note);
        }
    }

    pub fn add_warning(&mut self, warning: Message) {
        self.warnings.push(warning.with_severity(Severity::Warning));
    }

    /// Adds a note on duplicate rows if `distinct_count` is less than `row_count`.
    pub fn report_duplicates(&mut self, distinct_count: usize, row_count: usize) {
        if distinct_count < row_count {
            self.add_note(message!(
                "the {row_count} rows contain {distinct_count} distinct points; identical points get the same cluster"
            ));
        }
    }
}
