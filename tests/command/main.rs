//! End-to-end tests of the `tightcut` binary.

mod cases;
mod cut;
mod errors;
mod logging;
#[cfg(unix)]
mod outputs;
mod stored;
mod subcommands;

use std::path::PathBuf;

use assert_cmd::Command;
use serde_json::Value;

/// Path of the binary under test.
const BINARY_PATH: &str = env!("CARGO_BIN_EXE_tightcut");

/// A temporary working directory for commands. Each `arguments` string is split at spaces.
struct TestDirectory(tempfile::TempDir);

impl TestDirectory {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// A directory with 200 points in `moons.csv`, and their classes in `truth.txt`.
    fn with_moons() -> Self {
        let directory = Self::new();
        directory.run_success("generate moons -n 200 --noise 0.15 -o moons.csv --truth truth.txt");
        directory
    }

    /// A directory with a path graph on 4 vertices in `g.edges`.
    fn with_path_graph() -> Self {
        let directory = Self::new();
        directory.write_file("g.edges", "1 2\n2 3\n3 4\n");
        directory
    }

    /// A directory with a graph of 300 vertices and 5 planted clusters in `g.graph`.
    fn with_planted_graph(noise: f64) -> Self {
        let directory = Self::new();
        directory.run_success(&format!("generate planted -n 300 -k 5 --noise {noise} -o g.graph"));
        directory
    }

    fn create_command(&self, arguments: &str) -> Command {
        let mut command = Command::new(BINARY_PATH);
        command.current_dir(&self.0).args(arguments.split(' '));
        command
    }

    /// Asserts that the command succeeds, and returns its standard output.
    #[track_caller]
    fn run_success(&self, arguments: &str) -> String {
        String::from_utf8(self.create_command(arguments).assert().success().get_output().stdout.clone()).unwrap()
    }

    /// Asserts that the command succeeds with `--json`, and returns its result.
    #[track_caller]
    fn run_json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.run_success(&format!("{arguments} --json"))).unwrap()
    }

    /// Asserts that the command exits with `expected_status`, and returns its standard error.
    #[track_caller]
    fn run_failure(&self, arguments: &str, expected_status: i32) -> String {
        let assertion = self.create_command(arguments).assert().code(expected_status);
        String::from_utf8(assertion.get_output().stderr.clone()).unwrap()
    }

    fn resolve_path(&self, file_name: &str) -> PathBuf {
        self.0.path().join(file_name)
    }

    fn read_file(&self, file_name: &str) -> String {
        std::fs::read_to_string(self.resolve_path(file_name)).unwrap()
    }

    fn write_file(&self, file_name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.resolve_path(file_name), content).unwrap();
    }
}

#[track_caller]
fn assert_contains(text: &str, expected: &str) {
    assert!(text.contains(expected), "expected {expected:?} in {text:?}");
}
