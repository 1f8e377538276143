//! The subcommands other than `cut`, and their consistency with it.

use crate::{TestDirectory, assert_contains};

#[test]
fn score_of_saved_labels_matches_cut() {
    let directory = TestDirectory::with_moons();
    let cut_result = directory.run_json("cut moons.csv -k 2 -o labels.csv");
    assert_eq!(directory.run_json("score moons.csv labels.csv")["cut"], cut_result["cut"]);
}

#[test]
fn score_of_saved_modularity_labels_matches_cut() {
    let directory = TestDirectory::with_planted_graph(0.02);
    let cut_result = directory.run_json("cut g.graph --objective modularity -o labels.txt");
    assert_eq!(directory.run_json("score g.graph labels.txt --objective modularity")["cut"], cut_result["cut"]);
}

#[test]
fn verify_of_saved_certificate_matches_tightened_bound() {
    let directory = TestDirectory::with_moons();
    let cut_result = directory.run_json("cut moons.csv -k 2 --certificate proof.npz");
    assert_eq!(directory.run_json("verify moons.csv proof.npz")["bound"], cut_result["tightened_bound"]);
}

#[test]
fn verify_with_different_graph_options_fails() {
    let directory = TestDirectory::with_moons();
    directory.run_success("cut moons.csv -k 2 --certificate proof.npz");
    assert_contains(&directory.run_failure("verify moons.csv proof.npz --neighbours 9", 1), "another graph");
}

#[test]
fn verify_without_options_rebuilds_graph_from_certificate() {
    let directory = TestDirectory::with_moons();
    directory.write_file("sizes.txt", "1\n2\n".repeat(100));
    let options = "--neighbours 7 --width 0.3 --standardize --columns 2,1 --vertex-weights sizes.txt";
    let cut_result =
        directory.run_json(&format!("cut moons.csv -k 2 --objective ratio --certificate proof.npz {options}"));
    directory.run_success(&format!("graph moons.csv -o built.mtx {options}"));
    for input in ["moons.csv", "built.mtx"] {
        let verify_result = directory.run_json(&format!("verify {input} proof.npz"));
        assert_eq!(verify_result["bound"], cut_result["tightened_bound"], "{input}");
    }
}

#[test]
fn verify_of_modularity_certificate_confirms_tight_upper_bound() {
    let directory = TestDirectory::with_planted_graph(0.02);
    directory.run_success("cut g.graph --objective modularity -o labels.txt");
    let score_result =
        directory.run_json("score g.graph labels.txt --objective modularity --resolution 2 --certificate c.npz");
    let verify_result = directory.run_json("verify g.graph c.npz");
    assert_eq!(verify_result["resolution"], 2.0, "{verify_result}");
    assert_eq!(verify_result["modularity_bound"], score_result["modularity_bound"], "{verify_result}");
    assert!(score_result["modularity_bound"].as_f64().unwrap() < score_result["modularity"].as_f64().unwrap() + 0.01);
}

#[test]
fn compare_with_label_file_reports_row_for_each_method_and_file() {
    let directory = TestDirectory::with_moons();
    directory.write_file("external.txt", directory.read_file("truth.txt"));
    let result = directory.run_json("compare moons.csv -k 2 --labels external.txt --truth truth.txt --repeats 2");
    let rows = result["methods"].as_array().unwrap();
    assert_eq!(rows.len(), 12);
    assert!(rows.iter().all(|row| row["cut"].as_f64() >= result["tightened_bound"].as_f64()));
    assert_eq!(rows[11]["accuracy"], 1.0);
}

#[test]
fn compare_csv_escapes_formula_in_file_name() {
    let directory = TestDirectory::with_moons();
    directory.write_file("=external.txt", directory.read_file("truth.txt"));
    directory.run_json("compare moons.csv -k 2 --labels =external.txt --csv table.csv");
    assert_contains(&directory.read_file("table.csv"), "\n'=external.txt,");
}

#[test]
fn graph_after_conversion_reports_same_statistics() {
    let directory = TestDirectory::with_moons();
    let original = directory.run_json("graph moons.csv -o g.mtx.gz");
    let converted = directory.run_json("graph g.mtx.gz");
    for key in ["vertices", "edges", "total_weight", "components"] {
        assert!(original[key].is_number(), "{key}");
        assert_eq!(converted[key], original[key], "{key}");
    }
}

#[test]
fn experiment_writes_table_page_and_charts() {
    let directory = TestDirectory::new();
    directory.run_success("experiment cockroach -o out");
    assert_contains(&directory.read_file("out/cockroach.csv"), "cockroach,16.0,0,RatioCut: sign of Fiedler vector,1.0");
    assert_contains(&directory.read_file("out/cockroach.html"), "<svg");
    assert_contains(&directory.read_file("out/cockroach-cockroach-ratiocut.svg"), "our cut");
}

#[test]
fn completions_include_subcommand_options() {
    assert!(TestDirectory::new().run_success("completions bash").contains("--extra-vectors"));
}

#[test]
fn man_page_includes_subcommand_options() {
    assert!(TestDirectory::new().run_success("man").contains(r"extra\-vectors"));
}
