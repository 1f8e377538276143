//! Output paths that are links or streams, and output paths that collide.

use std::os::unix::fs::symlink;
use std::process::Command;

use crate::{BINARY_PATH, TestDirectory};

/// The bisection of the graph of [`TestDirectory::with_path_graph`].
const EXPECTED_LABELS: &str = "0\n0\n1\n1\n";

/// Runs a shell `script` in which `$0` is the binary. Returns whether it succeeded.
fn run_shell(directory: &TestDirectory, script: &str) -> bool {
    Command::new("sh").current_dir(&directory.0).args(["-c", script, BINARY_PATH]).output().unwrap().status.success()
}

#[test]
fn output_to_redirected_stream_appends_to_file() {
    let directory = TestDirectory::with_path_graph();
    symlink("/dev/stdout", directory.resolve_path("link")).unwrap();
    for output in ["/dev/stdout >>log", "link >>log", "log >>log", "/dev/stderr 2>>log", "/dev/fd/3 3>>log"] {
        directory.write_file("log", "keep\n");
        assert!(run_shell(&directory, &format!("$0 cut g.edges -k 2 -q -o {output}")), "{output}");
        assert_eq!(directory.read_file("log"), format!("keep\n{EXPECTED_LABELS}"), "{output}");
    }
}

#[test]
fn certificate_written_to_pipe_verifies() {
    let script = "$0 cut g.edges -k 2 --certificate - | cat >proof.npz && $0 verify g.edges proof.npz";
    assert!(run_shell(&TestDirectory::with_path_graph(), script));
}

#[test]
fn outputs_to_dev_null_do_not_collide() {
    let script = "$0 cut g.edges -k 2 -o /dev/null --report /dev/null --json >/dev/null";
    assert!(run_shell(&TestDirectory::with_path_graph(), script));
}

#[test]
fn output_to_hard_link_updates_both_names() {
    let directory = TestDirectory::with_path_graph();
    directory.write_file("first", "old");
    std::fs::hard_link(directory.resolve_path("first"), directory.resolve_path("second")).unwrap();
    directory.run_success("cut g.edges -k 2 -o second");
    assert_eq!(directory.read_file("first"), EXPECTED_LABELS);
}

#[test]
fn output_to_dangling_symlink_creates_target() {
    let directory = TestDirectory::with_path_graph();
    symlink("missing", directory.resolve_path("dangling")).unwrap();
    directory.run_success("cut g.edges -k 2 -o dangling");
    assert_eq!(directory.read_file("missing"), EXPECTED_LABELS);
    assert!(directory.resolve_path("dangling").is_symlink());
}

#[test]
fn output_colliding_with_input_or_output_fails_without_writing() {
    let directory = TestDirectory::with_path_graph();
    let graph = directory.read_file("g.edges");
    directory.write_file("labels", EXPECTED_LABELS);
    std::fs::create_dir(directory.resolve_path("sub")).unwrap();
    std::fs::hard_link(directory.resolve_path("g.edges"), directory.resolve_path("hard_link")).unwrap();
    symlink("new", directory.resolve_path("link")).unwrap();
    for arguments in [
        "cut g.edges -k 2 -o new --report sub/../new",
        "cut g.edges -k 2 -o new --plot link",
        "cut g.edges -k 2 -o - --embedding /dev/stdout",
        "cut g.edges -k 2 -o hard_link",
        "cut g.edges -k 2 --init labels --report labels",
        "score g.edges labels --certificate ./labels",
        "compare g.edges -k 2 --csv new --plot ./new",
        "graph g.edges -o sub/../g.edges",
        "generate moons -o new --truth ./new",
        "generate moon-views -o new --truth new-2",
    ] {
        assert!(directory.run_failure(arguments, 1).contains("already an input or an output"), "{arguments}");
    }
    assert!(!run_shell(&directory, "$0 cut - --format edges -k 2 -o g.edges <g.edges"));
    assert_eq!(directory.read_file("labels"), EXPECTED_LABELS);
    assert_eq!(directory.read_file("g.edges"), graph);
    assert!(!directory.resolve_path("new").exists());
}
