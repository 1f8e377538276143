//! The `--verbose` option, and the notes on standard error.

use crate::{TestDirectory, assert_contains};

#[test]
fn verbose_at_each_level_leaves_labels_on_standard_output_unchanged() {
    let directory = TestDirectory::with_moons();
    let expected = directory.run_success("cut moons.csv -k 2 -o -");
    for arguments in ["-v cut", "cut -v", "cut --verbose", "cut -vv", "cut -vvv", "cut -vvvv"] {
        assert_eq!(directory.run_success(&format!("{arguments} moons.csv -k 2 -o -")), expected, "{arguments}");
    }
}

#[test]
fn verbose_leaves_json_unchanged_except_for_timings() {
    let directory = TestDirectory::with_moons();
    let run_without_timings = |arguments: &str| {
        let mut result = directory.run_json(arguments);
        result.as_object_mut().unwrap().remove("seconds").unwrap();
        result
    };
    assert_eq!(run_without_timings("cut moons.csv -k 2 -vvv"), run_without_timings("cut moons.csv -k 2"));
}

#[test]
fn verbose_shows_stages_and_more_verbose_shows_levels() {
    let directory = TestDirectory::with_planted_graph(0.3);
    let capture_log = |flag: &str| {
        let output = directory.create_command(&format!("cut g.graph -k 5 {flag}")).output().unwrap();
        String::from_utf8(output.stderr).unwrap()
    };
    let stage_log = capture_log("-v");
    assert_contains(&stage_log, "partitioning:search");
    assert!(!stage_log.contains("vertex_count"), "{stage_log}");
    assert_contains(&capture_log("-vvv"), "vertex_count=300");
}

#[test]
fn verbose_with_quiet_is_usage_error() {
    let directory = TestDirectory::with_path_graph();
    for arguments in ["cut g.edges -k 2 -v -q", "-v cut g.edges -k 2 -q", "-q cut g.edges -k 2 -v"] {
        assert_contains(&directory.run_failure(arguments, 2), "cannot be used with");
    }
}

#[test]
fn notes_on_input_and_solution_are_printed_once_in_order() {
    let output = TestDirectory::with_moons().create_command("cut moons.csv -k 2..4 --json").output().unwrap();
    let result: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let expected: Vec<&str> = result["notes"].as_array().unwrap().iter().map(|note| note.as_str().unwrap()).collect();
    let standard_error = String::from_utf8(output.stderr).unwrap();
    let printed_notes: Vec<&str> = standard_error.lines().filter_map(|line| line.strip_prefix("note: ")).collect();
    assert!(!expected.is_empty());
    assert_eq!(printed_notes, expected);
}
