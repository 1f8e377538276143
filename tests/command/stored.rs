//! Backward compatibility: the files that each release wrote, in `tests/stored`, still give their cuts and bounds.

use crate::{TestDirectory, assert_contains};

/// The cut of the labels that release 0.1.0 computed for `points.csv`.
const POINTS_CUT: f64 = 0.15503557697954137;
/// The bound in that release's certificate `points.npz`.
const POINTS_BOUND: f64 = 0.15500902280246853;
/// The cut of the labels that release 0.1.0 computed for `numbered.edges`.
const NUMBERED_CUT: f64 = 0.2;
/// The bound in that release's certificate `numbered.npz`.
const NUMBERED_BOUND: f64 = 0.19995531605033853;

fn copy_stored_files(release: &str) -> TestDirectory {
    let directory = TestDirectory::new();
    for file in std::fs::read_dir(format!("tests/stored/{release}")).unwrap().map(Result::unwrap) {
        directory.write_file(file.file_name().to_str().unwrap(), std::fs::read(file.path()).unwrap());
    }
    directory
}

#[track_caller]
fn assert_scored_cut(directory: &TestDirectory, arguments: &str, expected_cut: f64) {
    let cut = directory.run_json(&format!("score {arguments} --bound none"))["cut"].as_f64().unwrap();
    assert!((cut - expected_cut).abs() < 1e-12, "{arguments}: {cut}");
}

#[test]
fn version_1_certificates_verify_without_options() {
    let directory = copy_stored_files("0.1.0");
    assert_eq!(directory.run_json("verify points.csv points.npz")["bound"], POINTS_BOUND);
    for graph in ["numbered.edges", "written.mtx", "written.graph"] {
        assert_eq!(directory.run_json(&format!("verify {graph} numbered.npz"))["bound"], NUMBERED_BOUND, "{graph}");
    }
}

#[test]
fn version_1_certificate_for_edge_list_verifies_through_library() {
    let graph = tightcut::io::read_graph("tests/stored/0.1.0/numbered.edges").unwrap();
    let certificate = tightcut::io::read_certificate("tests/stored/0.1.0/numbered.npz").unwrap();
    assert_eq!(tightcut::verify(&graph, &certificate).unwrap(), NUMBERED_BOUND);
}

#[test]
fn labels_and_graphs_of_0_1_0_give_their_cuts() {
    let directory = copy_stored_files("0.1.0");
    for (arguments, expected_cut) in [
        ("points.csv points.labels.csv --exact --kernel gaussian", POINTS_CUT),
        ("points.csv points.labels.txt --kernel gaussian", POINTS_CUT),
        ("numbered.edges numbered.labels.csv", NUMBERED_CUT),
        ("numbered.edges numbered.labels.txt --order appearance", NUMBERED_CUT),
        ("numbered.edges numbered.labels.npy --order appearance", NUMBERED_CUT),
        ("written.edges numbered.labels.csv", NUMBERED_CUT),
        ("written.csv numbered.labels.csv", NUMBERED_CUT),
        ("written.mtx numbered.labels.txt", NUMBERED_CUT),
        ("written.graph numbered.labels.txt", NUMBERED_CUT),
    ] {
        assert_scored_cut(&directory, arguments, expected_cut);
    }
}

#[test]
fn labels_without_ids_in_appearance_order_are_rejected_by_default() {
    let directory = copy_stored_files("0.1.0");
    for arguments in ["score numbered.edges", "cut numbered.edges -k 3 --init", "cut numbered.edges -k 3 --truth"] {
        let message = directory.run_failure(&format!("{arguments} numbered.labels.txt"), 1);
        assert!(message.contains("--order appearance"), "{arguments}: {message}");
    }
}

#[test]
fn labels_without_ids_are_accepted_with_explicit_order() {
    let directory = copy_stored_files("0.1.0");
    let result = directory.run_json("score numbered.edges numbered.labels.txt --order ids --bound none");
    assert!(result["cut"].as_f64() > Some(1.0));
}

#[test]
fn new_certificate_records_vertex_order() {
    let directory = copy_stored_files("0.1.0");
    for order in ["ids", "appearance"] {
        let cut_result = directory.run_json(&format!("cut numbered.edges -k 3 --order {order} --certificate new.npz"));
        assert_eq!(directory.run_json("verify numbered.edges new.npz")["bound"], cut_result["tightened_bound"]);
        let certificate = tightcut::io::read_certificate(directory.resolve_path("new.npz")).unwrap();
        assert_eq!(certificate.order.unwrap().to_string(), order);
    }
}

#[test]
fn version_2_certificates_verify_for_each_relaxation() {
    let directory = copy_stored_files("3e720f8");
    for (files, expected_bound) in [
        ("points.csv ratio_sum.npz", 0.10225887188345527),
        ("cliques.edges cut_sum.npz", 3.0),
        ("cliques.edges one_set.npz", 0.4),
        ("cliques.edges modularity_limits.npz", 0.49391812061766976),
        ("self_loops.edges modularity.npz", 0.3404992000341125),
        ("written.mtx modularity.npz", 0.3404992000341125),
    ] {
        assert_eq!(directory.run_json(&format!("verify {files}"))["bound"], expected_bound, "{files}");
    }
}

#[test]
fn stored_modularity_certificate_reports_ignored_self_loops() {
    let text = copy_stored_files("3e720f8").run_success("verify self_loops.edges modularity.npz");
    assert_contains(&text, "without its self-loops");
}

#[test]
fn new_modularity_certificate_includes_self_loops() {
    let directory = copy_stored_files("3e720f8");
    directory.run_json("cut self_loops.edges --objective modularity --certificate new.npz");
    for extension in ["mtx", "edges", "csv"] {
        directory.run_json(&format!("graph self_loops.edges -o new.{extension}"));
        assert_eq!(directory.run_json(&format!("verify new.{extension} new.npz"))["ignores_self_loops"], false);
    }
    // `written.mtx` is the same graph without its self-loops.
    assert_contains(&directory.run_failure("verify written.mtx new.npz", 1), "another graph");
}

#[test]
fn labels_and_graphs_of_3e720f8_give_their_cuts() {
    let directory = copy_stored_files("3e720f8");
    let labels_with_ids = directory.read_file("self_loops.labels.csv");
    let labels_without_ids: String =
        labels_with_ids.lines().skip(1).map(|line| format!("{}\n", line.split_once(',').unwrap().1)).collect();
    directory.write_file("without_ids.labels.txt", labels_without_ids);
    for (arguments, expected_cut) in [
        ("points.csv points.labels.csv", 0.10229770598760969),
        ("cliques.edges cliques.labels.txt --objective edge-cut --balance 20%", 8.0),
        ("cliques.edges cliques.labels.npy --objective cheeger", 0.4),
        ("written.edges self_loops.labels.csv --objective modularity", 0.3409090909090909),
        ("written.csv self_loops.labels.csv --objective modularity", 0.3409090909090909),
        ("written.mtx without_ids.labels.txt --objective modularity", 0.3409090909090909),
        ("written.graph without_ids.labels.txt --objective modularity", 0.3409090909090909),
    ] {
        assert_scored_cut(&directory, arguments, expected_cut);
    }
}

#[test]
fn unlabeled_vertex_with_self_loop_is_scored_as_singleton() {
    let result =
        copy_stored_files("3e720f8").run_json("score self_loops.edges --objective modularity self_loops.labels.csv");
    assert_eq!(result["sizes"], serde_json::json!([5, 5, 5, 5, 1]));
}
