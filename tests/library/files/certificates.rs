//! Reading and writing certificates.

use tempfile::NamedTempFile;
use tightcut::graph::gallery;
use tightcut::io::{self, Output};
use tightcut::{Graph, Settings, Solution};

use crate::assert_error;

/// A certificate of version 1 for the 5 × 4 grid.
const VERSION_1_PATH: &str = "tests/stored/grid_v1.npz";

/// Solves `graph` for k = 3, and writes the certificate to `file`.
fn save_certificate(graph: &Graph, file: &NamedTempFile) -> Solution {
    let solution = tightcut::solve(graph, &Settings { keep_certificate: true, gap: 0.3, ..Settings::new(3) }).unwrap();
    io::write_certificate(&Output::new(file).unwrap(), solution.certificate.as_ref().unwrap()).unwrap();
    solution
}

#[test]
fn verify_of_version_1_certificate_returns_positive_bound() {
    let certificate = io::read_certificate(VERSION_1_PATH).unwrap();
    assert!(tightcut::verify(&gallery::grid(&[5, 4]), &certificate).unwrap() > 0.0);
}

#[test]
fn verify_of_version_1_certificate_with_other_graph_returns_error() {
    let certificate = io::read_certificate(VERSION_1_PATH).unwrap();
    assert_error(tightcut::verify(&gallery::grid(&[4, 5]), &certificate), "another graph");
}

#[test]
fn verify_of_saved_certificate_returns_tightened_bound() {
    let graph = gallery::grid(&[20, 15]);
    let file = NamedTempFile::new().unwrap();
    let solution = save_certificate(&graph, &file);
    assert_eq!(tightcut::verify(&graph, &io::read_certificate(&file).unwrap()).ok(), solution.tightened_bound);
}

#[test]
fn read_certificate_with_flipped_bit_returns_error() {
    let file = NamedTempFile::new().unwrap();
    save_certificate(&gallery::grid(&[20, 15]), &file);
    let mut bytes = std::fs::read(&file).unwrap();
    let middle_index = bytes.len() / 2;
    bytes[middle_index] ^= 1;
    std::fs::write(&file, bytes).unwrap();
    assert_error(io::read_certificate(&file), "damaged");
}
