//! Helpers for the readers that accept several weights for each vertex.

use tightcut_model::message;
use tightcut_model::message::{Message, Parameter};

/// Converts `values`, which has `weight_count` consecutive weights for each vertex, to one vector for each weight.
pub(super) fn deinterleave_weights(values: &[f64], weight_count: usize) -> Vec<Vec<f64>> {
    (0..weight_count).map(|offset| values.iter().skip(offset).step_by(weight_count).copied().collect()).collect()
}

/// Creates the note that explains how `weight_count` weights for each vertex are used.
pub(super) fn create_multiple_weights_note(weight_count: usize) -> Message {
    message!(
        "each vertex has {weight_count} weights; the first is its size, and {} applies to each",
        Parameter::Balance
    )
}
