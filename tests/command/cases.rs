//! The edge cases in `tests/cases`. `cases.tsv` has the expected result of each.

use std::collections::HashSet;

use crate::TestDirectory;

#[test]
fn cut_on_each_edge_case_gives_expected_result() {
    let directory = TestDirectory::new();
    for row in include_str!("../cases/cases.tsv").lines().skip(1) {
        let [file_name, input_kind, k, objective, expectation, reason] = row.split('\t').collect::<Vec<_>>()[..] else {
            panic!("expected 6 columns in {row:?}")
        };
        // The copy has a neutral name, so that an error cannot match the expected text by quoting the file name.
        let input_name = format!("input.{}", file_name.rsplit('.').next().unwrap());
        directory.write_file(&input_name, std::fs::read(format!("tests/cases/{file_name}")).unwrap());
        let arguments = format!("cut {input_name} --input {input_kind} -k {k} --objective {objective} -o labels.txt");
        let (expectation_kind, expected) = expectation.split_once('=').unwrap();
        if expectation_kind == "error" {
            assert!(directory.run_failure(&arguments, 1).contains(expected), "{file_name}: {reason}");
            continue;
        }

        let result = directory.run_json(&arguments);
        let spectral_bound = result["spectral_bound"].as_f64().unwrap();
        let tightened_bound = result["tightened_bound"].as_f64().unwrap();
        let cut = result["cut"].as_f64().unwrap();
        assert!(0.0 <= spectral_bound && spectral_bound <= tightened_bound && tightened_bound <= cut, "{file_name}");

        let labels = directory.read_file("labels.txt");
        let cluster_count = labels.lines().filter(|&label| label != "-1").collect::<HashSet<_>>().len();
        assert_eq!(cluster_count.to_string(), k, "{file_name}");
        if expectation_kind == "value" {
            let expected_cut: f64 = expected.parse().unwrap();
            assert!((cut - expected_cut).abs() <= 1e-6 * cut, "{file_name}: {reason}");
        } else {
            assert_eq!(labels.lines().collect::<Vec<_>>().join(","), expected, "{file_name}: {reason}");
        }
    }
}
