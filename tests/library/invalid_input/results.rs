//! Labels and embeddings of the wrong length, in the functions that evaluate a result.

use tightcut::graph::gallery as graph_generators;
use tightcut::{Agreement, Coordinates};

use crate::assert_error;

#[test]
fn communication_volume_with_too_few_labels_pads_with_negative_labels() {
    let graph = graph_generators::cycle(4);
    assert_eq!(graph.communication_volume(&[0, 1], |_| 1.0), graph.communication_volume(&[0, 1, -1, -1], |_| 1.0));
}

#[test]
fn coordinates_without_values_give_empty_matrix() {
    assert_eq!(Coordinates { values: Vec::new(), rows: vec![1.0] }.matrix().shape(), (0, 0));
}

#[test]
fn coordinates_with_incomplete_row_omit_that_row() {
    assert_eq!(Coordinates { values: vec![0.0; 2], rows: vec![1.0; 5] }.matrix().shape(), (2, 2));
}

#[test]
fn agreement_without_labels_returns_error() {
    assert_error(Agreement::between(&[], &[]), "invalid labels of length 0");
}
