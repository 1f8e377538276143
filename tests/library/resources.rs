//! The work that a run omits under a time limit or a memory limit, and the values of k that a sweep omits.

use std::ops::RangeInclusive;
use std::time::Duration;

use strum::VariantArray;
use tightcut::graph::gallery;
use tightcut::{Method, Objective, Settings, SizeLimits, Solution, Status, compare, solve, sweep};

use crate::constraints::create_absolute_limits;
use crate::create_settings_without_bounds;

pub(crate) fn contains_note(solution: &Solution, substring: &str) -> bool {
    solution.notes.iter().any(|note| note.contains(substring))
}

fn create_zero_time_settings(k: usize) -> Settings {
    Settings { time_limit: Some(Duration::ZERO), ..Settings::new(k) }
}

/// The settings for spectral clustering with k = 40, under a limit of `memory` bytes.
fn create_spectral_settings(memory: u64) -> Settings {
    Settings { method: Method::Spectral, memory, ..create_settings_without_bounds(40) }
}

/// The settings that allow clusters of 4 to 10 vertices, with k free.
fn create_limited_settings() -> Settings {
    Settings { limits: create_absolute_limits(Some(4.0), Some(10.0)), ..create_settings_without_bounds(0) }
}

/// Asserts that a sweep from k = 2 on a path of 30 vertices solves exactly `expected`, and has a note on the other k.
fn assert_sweep_solves(settings: &Settings, expected: RangeInclusive<usize>) {
    let result = sweep(&gallery::grid(&[30]), 2..=4000, settings, &()).unwrap();
    assert!(result.solutions.iter().map(|solution| solution.clusters.len()).eq(expected));
    assert!(contains_note(&result.solutions[result.suggested], "was skipped"));
}

#[test]
fn each_method_with_zero_time_limit_satisfies_size_limits() {
    let graph = gallery::grid(&[40, 30]);
    let limits = SizeLimits::default().with_balance("3%").unwrap();
    for &method in Method::VARIANTS {
        let solution = solve(&graph, &Settings { method, limits, ..create_zero_time_settings(100) }).unwrap();
        assert_eq!(solution.status, Status::TimeLimit, "{method}");
        assert!(solution.clusters.iter().all(|cluster| cluster.vertices == 12), "{method}");
    }
}

#[test]
fn sweep_with_zero_time_limit_solves_one_k() {
    let result = sweep(&gallery::grid(&[20, 15]), 2..=30, &create_zero_time_settings(3), &()).unwrap();
    assert_eq!(result.solutions.len(), 1);
    assert!(contains_note(&result.solutions[0], "reached its time limit"));
}

#[test]
fn compare_with_zero_time_limit_runs_one_method() {
    let comparison = compare(&gallery::grid(&[20, 15]), &create_zero_time_settings(3), &[], 5, &()).unwrap();
    assert_eq!(comparison.entries.len(), 1);
    assert!(contains_note(&comparison.best, "only 1 of the 55 runs"));
}

#[test]
fn memory_limit_reduces_eigenvector_count() {
    let solution = solve(&gallery::grid(&[40, 30]), &create_spectral_settings(3_500_000)).unwrap();
    assert!(contains_note(&solution, "only 15 eigenvectors"), "{:?}", solution.notes);
}

#[test]
fn insufficient_memory_error_names_stage() {
    let graph = gallery::grid(&[40, 30]);
    for (memory, expected) in [(1_000_000, "the eigenvectors need"), (100_000, "the search needs")] {
        let error = solve(&graph, &create_spectral_settings(memory)).unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
    }
}

#[test]
fn sweep_without_memory_for_eigenvectors_has_no_eigengaps() {
    let settings = Settings { memory: 1_000_000, ..create_settings_without_bounds(0) };
    let result = sweep(&gallery::grid(&[40, 30]), 4..=5, &settings, &()).unwrap();
    assert_eq!(result.solutions.len(), 2);
    assert!(result.eigengaps.iter().all(|eigengap| eigengap.is_nan()));
}

#[test]
fn sweep_omits_k_with_infinite_minmax() {
    assert_sweep_solves(&Settings { objective: Objective::Minmax, ..create_settings_without_bounds(0) }, 2..=15);
}

#[test]
fn sweep_omits_k_that_violates_size_limits() {
    assert_sweep_solves(&create_limited_settings(), 3..=7);
}

#[test]
fn sweep_without_feasible_k_returns_error() {
    let error = sweep(&gallery::grid(&[30]), 8..=9, &create_limited_settings(), &()).unwrap_err();
    assert!(error.to_string().contains("are infeasible"), "{error}");
}
