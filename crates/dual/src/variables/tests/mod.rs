//! Tests that compare the optimizer's operator and gradients with those that the proof rebuilds from a certificate.

mod gradients;
mod support;
mod warm_start;
