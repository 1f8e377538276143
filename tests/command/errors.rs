//! Error messages and exit statuses: 1 for invalid input, and 2 for a command line that cannot be parsed.

use crate::{TestDirectory, assert_contains};

#[test]
fn cut_with_missing_input_names_the_file() {
    let message = TestDirectory::new().run_failure("cut missing.csv -k 2 -o labels.txt", 1);
    assert!(message.starts_with("error: missing.csv"), "{message}");
}

#[test]
fn cut_with_k_above_point_count_names_the_input() {
    assert_contains(&TestDirectory::with_moons().run_failure("cut moons.csv -k 201", 1), "moons.csv: k is 201");
}

#[test]
fn cut_with_infeasible_size_limit_names_the_input() {
    let message = TestDirectory::with_path_graph().run_failure("cut g.edges -k 2 --min-size 3", 1);
    assert_contains(&message, "error: g.edges: ");
}

#[test]
fn cut_on_failure_preserves_existing_output() {
    let directory = TestDirectory::with_moons();
    directory.write_file("existing.txt", "existing content");
    for arguments in ["cut missing.csv -k 2 -o existing.txt", "cut moons.csv -k 201 -o existing.txt"] {
        directory.run_failure(arguments, 1);
        assert_eq!(directory.read_file("existing.txt"), "existing content", "{arguments}");
    }
}

#[test]
fn cut_with_unwritable_output_fails_before_reading_input() {
    let message = TestDirectory::new().run_failure("cut missing.csv -k 2 -o no/such/directory.txt", 1);
    assert_contains(&message, "cannot write");
}

#[test]
fn cut_with_input_as_output_fails() {
    assert_contains(&TestDirectory::with_moons().run_failure("cut moons.csv -k 2 -o moons.csv", 1), "already an input");
}

#[test]
fn cut_with_edge_cut_and_no_size_limit_suggests_balance() {
    let message = TestDirectory::with_moons().run_failure("cut moons.csv -k 2 --objective edge-cut", 1);
    assert_contains(&message, "--balance");
}

#[test]
fn cut_with_feature_scaling_of_graph_suggests_input_points() {
    let directory = TestDirectory::with_moons();
    directory.run_success("graph moons.csv -o moons.mtx");
    for option in ["--metric cosine", "--standardize"] {
        assert_contains(&directory.run_failure(&format!("cut moons.mtx -k 2 {option}"), 1), "--input points");
    }
}

#[test]
fn cut_without_k_suggests_auto() {
    assert_contains(&TestDirectory::with_path_graph().run_failure("cut g.edges", 1), "-k auto");
}

#[test]
fn cut_with_non_numeric_k_is_usage_error() {
    assert_contains(&TestDirectory::with_path_graph().run_failure("cut g.edges -k two", 2), "expected an integer");
}
