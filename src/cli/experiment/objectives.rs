//! The `forms` experiment: the gaps for balanced k-way partitioning, the Cheeger constant and modularity.

use super::results::{ExperimentResults, Measures, compute_bound_fraction, create_measures};
use super::settings::{GAP_TOLERANCE, create_graph_settings};
use crate::dataset::Dataset;
use tightcut_data::points::gallery::moons;
use tightcut_model::error::Result;
use tightcut_model::graph::gallery::planted;
use tightcut_model::partition::SizeLimits;
use tightcut_model::settings::Settings;
use tightcut_proof::objective::Objective;

/// Number of vertices in each trial.
const VERTEX_COUNT: usize = 300;

pub(super) fn run_forms_experiment(results: &mut ExperimentResults) -> Result<&'static str> {
    results.run_study("edge-cut", &[2.0, 4.0, 8.0, 16.0], |k, seed| {
        let limits = SizeLimits { balance: Some(0.03), ..SizeLimits::default() };
        run_moons_trial(0.2, Settings { objective: Objective::EdgeCut, limits, seed, ..Settings::new(k as usize) })
    })?;
    results.add_plot("edge-cut", "share of the cut", "k", "Balanced k-way partitioning of two moons, at 3% imbalance.");

    results.run_study("cheeger", &[0.15, 0.2, 0.25, 0.3], |noise, seed| {
        run_moons_trial(noise, Settings { objective: Objective::Cheeger, seed, ..Settings::new(2) })
    })?;
    results.add_plot("cheeger", "share of the cut", "noise", "The Cheeger constant of two moons.");

    results.run_study("modularity", &[0.1, 0.2, 0.3, 0.4], run_modularity_trial)?;
    results.add_plot(
        "modularity",
        "modularity",
        "fraction of random edges",
        "A planted partition with six clusters; k is not specified.",
    );
    Ok("How tight are the spectral bound and the tightened bound for objectives other than NCut? 300 vertices per run.")
}

/// Measures both bounds as fractions of the cut, on two moons.
fn run_moons_trial(noise: f64, settings: Settings) -> Result<Measures> {
    let (points, _) = moons(VERTEX_COUNT, noise, 2, 0.5, settings.seed);
    let dataset = Dataset::from_points(points, &create_graph_settings())?;
    let solution = dataset.solve(&Settings { gap: GAP_TOLERANCE, ..settings }, &())?;
    Ok(create_measures([
        ("share of the cut: tightened bound", compute_bound_fraction(solution.tightened_bound, solution.cut)),
        ("share of the cut: spectral bound", compute_bound_fraction(solution.spectral_bound, solution.cut)),
    ]))
}

/// Measures the modularity and its two upper bounds, on a planted partition with 6 clusters and a mean degree of about
/// 10.
fn run_modularity_trial(random_edge_fraction: f64, seed: u64) -> Result<Measures> {
    let (graph, _) = planted(VERTEX_COUNT, 6, 10, random_edge_fraction, seed);
    let settings = Settings { objective: Objective::Modularity, gap: GAP_TOLERANCE, seed, ..Settings::new(0) };
    let solution = tightcut_solver::solve(&graph, &settings)?;
    Ok(create_measures([
        ("modularity: tightened ceiling", 1.0 - solution.tightened_bound.unwrap_or(0.0)),
        ("modularity: found", 1.0 - solution.cut),
        ("modularity: spectral ceiling", 1.0 - solution.spectral_bound.unwrap_or(0.0)),
    ]))
}
