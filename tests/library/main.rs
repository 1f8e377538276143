//! Integration tests of the library's public interface.

mod assembly;
mod bounds;
mod constraints;
mod defaults;
mod exhaustive;
mod files;
mod fuzz;
mod ids;
mod invalid_input;
mod kway;
mod modularity;
mod options;
mod points;
mod quality;
mod resources;
mod robustness;
mod tables;

use proptest::test_runner::{Config, RngSeed};
use tightcut::{Bound, Settings};

/// The proptest configuration for `case_count` cases. The seed is fixed, so every run tests the same cases.
fn create_proptest_config(case_count: u32) -> Config {
    Config { cases: case_count, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

/// The default settings for `k` clusters, except that no bound is computed.
fn create_settings_without_bounds(k: usize) -> Settings {
    Settings { bound: Bound::None, ..Settings::new(k) }
}

/// Asserts that `result` is an error whose message contains `expected`.
#[track_caller]
fn assert_error<T>(result: tightcut::Result<T>, expected: &str) {
    let Err(error) = result else { panic!("expected an error that contains {expected:?}") };
    let message = error.to_string();
    assert!(message.contains(expected), "expected {expected:?} in {message:?}");
}
