//! Checks that no output of a command overwrites an input or another output.

use std::path::{Path, PathBuf};

use super::terminal::Terminal;
use tightcut_data::io::Output;
use tightcut_model::ensure;
use tightcut_model::error::Result;

/// The inputs and outputs of a command that have been registered so far.
pub(super) struct OutputRegistry<'a> {
    /// Paths that outputs must not modify.
    inputs: Vec<&'a Path>,
    /// Outputs that later outputs must not collide with.
    outputs: Vec<Output>,
    /// Is notified when an output is standard output.
    terminal: &'a Terminal,
}

impl<'a> OutputRegistry<'a> {
    pub(super) fn new(terminal: &'a Terminal) -> Self {
        Self { inputs: Vec::new(), outputs: Vec::new(), terminal }
    }

    /// Protects `inputs` from the outputs that are registered after this call.
    pub(super) fn protect_inputs(&mut self, inputs: impl IntoIterator<Item = &'a PathBuf>) {
        self.inputs.extend(inputs.into_iter().map(PathBuf::as_path));
    }

    /// Checks that `path` is writable and conflicts with no registered input or output. Does not modify the file.
    pub(super) fn register_output(&mut self, path: &Path) -> Result<Output> {
        let output = Output::new(path)?;
        let modifies_input = self.inputs.iter().any(|input| output.changes(input));
        let collides_with_output = self.outputs.iter().any(|other| output.collides_with(other));
        ensure!(
            !modifies_input && !collides_with_output,
            "{} is already an input or an output of this command; choose another path",
            path.display()
        );
        if output.is_standard_output() {
            ensure!(
                !self.terminal.is_json(),
                "invalid output path {}: expected a file, because --json writes to standard output",
                path.display()
            );
            self.terminal.reserve_standard_output();
        }
        self.outputs.push(output.clone());
        Ok(output)
    }

    pub(super) fn register_optional_output(&mut self, path: Option<&Path>) -> Result<Option<Output>> {
        path.map(|path| self.register_output(path)).transpose()
    }
}
