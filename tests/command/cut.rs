//! The `cut` subcommand: its results and its output files.

use crate::{TestDirectory, assert_contains};

#[test]
fn cut_with_truth_reports_stage_and_agreement_metrics() {
    let result = TestDirectory::with_moons().run_json("cut moons.csv -k 2 --truth truth.txt");
    let stage_keys = ["spectral_cut", "subspace_cut", "relaxed_value", "gap", "edge_cut", "imbalance"];
    let agreement_keys = ["accuracy", "purity", "nmi", "ari"];
    for key in stage_keys.into_iter().chain(agreement_keys) {
        assert!(result[key].is_number(), "{key}");
    }
}

#[test]
fn cut_with_output_options_writes_each_file() {
    let directory = TestDirectory::with_moons();
    let outputs = "-o labels.csv --certificate proof.npz --embedding e.csv --report r.html --plot p.svg";
    directory.run_json(&format!("cut moons.csv -k 2 --truth truth.txt {outputs}"));
    assert!(directory.resolve_path("labels.csv").is_file());
    assert!(directory.resolve_path("proof.npz").is_file());
    assert!(directory.read_file("e.csv").starts_with("vertex,y1,y2,y3,y4,y5\n0,1,"));
    assert_contains(&directory.read_file("r.html"), "above the optimum");
    assert_contains(&directory.read_file("p.svg"), "Tightened bound");
}

#[test]
fn cut_with_bound_none_reports_null_bound() {
    assert!(TestDirectory::with_moons().run_json("cut moons.csv -k 2 --bound none")["tightened_bound"].is_null());
}

#[test]
fn cut_summary_lists_stages_bound_and_clusters() {
    let summary = TestDirectory::with_moons().run_success("cut moons.csv -k 2 --objective cheeger");
    for expected in
        ["spectral clustering", "subspace refinement", "tightened bound", "at most", "Cluster sizes", "Cluster terms"]
    {
        assert_contains(&summary, expected);
    }
}

#[test]
fn cut_in_pipeline_reads_standard_input_and_writes_only_labels() {
    let directory = TestDirectory::new();
    let graph = directory.run_success("generate grid --sides 4,2");
    directory
        .create_command("cut - -k 2 -o -")
        .write_stdin(graph)
        .assert()
        .success()
        .stdout("0\n0\n1\n1\n0\n0\n1\n1\n");
}

#[test]
fn cut_with_weights_fixed_vertices_and_init_applies_each_file() {
    let directory = TestDirectory::new();
    directory.write_file("g.edges", "a b\nb c\nc d\nd e\ne f\n");
    directory.write_file("sizes.txt", "5\n1\n1\n1\n1\n1\n");
    directory.write_file("fixed.csv", "vertex,cluster\nf,0\n");
    directory.write_file("labels.csv", "a,0\nb,1\nc,0\nd,1\ne,0\nf,1\n");
    directory.run_success(
        "cut g.edges -k 2 --balance 0 --vertex-weights sizes.txt --fixed fixed.csv --init labels.csv -o labels.csv",
    );
    assert_eq!(directory.read_file("labels.csv"), "vertex,cluster\na,1\nb,0\nc,0\nd,0\ne,0\nf,0\n");
}

#[test]
fn cut_with_k_range_suggests_planted_k() {
    let result = TestDirectory::with_planted_graph(0.05).run_json("cut g.graph -k 2..8 --bound spectral");
    assert_eq!(result["suggested_k"], 5);
    assert_eq!(result["k"], 5);
    assert_eq!(result["sweep"].as_array().unwrap().len(), 7);
}

#[test]
fn cut_with_auto_k_reports_selection_evidence() {
    let directory = TestDirectory::with_planted_graph(0.02);
    let result = directory.run_json("cut g.graph -k auto --bound spectral --report r.html");
    assert_eq!(result["k"], 5, "{result}");
    assert_eq!(result["stands_out"], true, "{result}");
    assert_eq!(result["contrasts"][3]["k"], 5, "{result}");
    assert!(result["size_limits"].is_null(), "{result}");
    assert_contains(&directory.read_file("r.html"), "k = 5 stands out");
}

#[test]
fn cut_with_modularity_reports_one_minus_cut() {
    let result = TestDirectory::with_planted_graph(0.02).run_json("cut g.graph --objective modularity");
    assert_eq!(result["modularity"].as_f64(), result["cut"].as_f64().map(|cut| 1.0 - cut));
}

#[test]
fn cut_summary_for_modularity_lists_resolution_and_upper_bounds() {
    let summary = TestDirectory::with_planted_graph(0.02).run_success("cut g.graph --objective modularity");
    for expected in ["at resolution 1", "tightened upper bound  ", "spectral upper bound  "] {
        assert_contains(&summary, expected);
    }
}

#[cfg(unix)]
#[test]
fn cut_after_sigint_reports_best_partition_with_status_130() {
    use std::process::{Command, Stdio};
    use std::time::Duration;

    let directory = TestDirectory::new();
    directory.run_success("generate grid --sides 60,50 -o g.mtx");
    let mut child = Command::new(crate::BINARY_PATH)
        .current_dir(&directory.0)
        .args("cut g.mtx -k 9 --method spectral --effort strong --gap 0 -o labels.txt --json".split(' '))
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    // The labels are written before the bound is computed, so the signal arrives during that computation.
    while !directory.resolve_path("labels.txt").exists() && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(5));
    }
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    let output = child.wait_with_output().unwrap();
    let result: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(130));
    assert_eq!(result["status"], "interrupted");
    assert_eq!(directory.read_file("labels.txt").lines().count(), 3000);
}
