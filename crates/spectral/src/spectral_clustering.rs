//! Spectral clustering: rounds the rows of the k lowest eigenvectors Y to a partition.
//!
//! The three classic algorithms differ only in the scaling of the rows. The unnormalized algorithm uses Y, Shi and
//! Malik use M^-½ Y, and Ng, Jordan and Weiss scale each row to length 1. Each runs a fixed number of restarts, which
//! are compared by their objective value.

use tightcut_linalg::MultiVector;
use tightcut_linalg::parallel::ParallelTasks;
use tightcut_model::control::{Control, Stage};
use tightcut_model::partition::{Partition, Problem};
use tightcut_model::random::create_rng;
use tightcut_model::settings::{Rounding, Settings, Spectral};

use crate::embedding::Embedding;
use crate::preset::Preset;
use crate::rounding::{initialize_labels, normalize_rows, run_lloyd_iterations, select_roundings};

/// Offset of the random stream ids of the restarts.
const BASE_STREAM_ID: u64 = 0x4ea000;

/// One combination of a rounding and a spectral algorithm.
struct RoundingRun {
    /// k-means or spectral rotation.
    rounding: Rounding,
    /// The scaling of the rows.
    algorithm: Spectral,
    /// Number of random initializations.
    restart_count: usize,
}

impl RoundingRun {
    /// Returns the id of the random stream of `restart`.
    fn compute_stream_id(&self, restart: usize) -> u64 {
        BASE_STREAM_ID + (self.rounding as usize * 1000 + self.algorithm as usize * 100 + restart) as u64
    }
}

/// Rounds the k lowest eigenvectors to a partition.
///
/// It returns the best result over the spectral algorithms and roundings that `settings` allow, with a few restarts for
/// each. It ignores constraints, so the result may be infeasible.
pub fn round(problem: &Problem<'_>, embedding: &Embedding, settings: &Settings, control: &Control<'_>) -> Partition {
    let k = problem.k();
    let runs = plan_runs(problem, settings);
    let mut best: Option<Partition> = None;
    for (run_index, run) in runs.iter().enumerate() {
        if best.is_some() && control.should_stop() {
            break;
        }
        let points = scale_rows(embedding, k, run.algorithm);
        let run_restart = |restart: usize| {
            let mut rng = create_rng(settings.seed, run.compute_stream_id(restart));
            let labels = initialize_labels(&points, k, run.rounding, control, &mut rng);
            problem.evaluate(run_lloyd_iterations(&points, labels, k, run.rounding, control))
        };
        let candidates = (0..run.restart_count)
            .map_parallel(|restart| (restart == 0 || !control.should_stop()).then(|| run_restart(restart)));
        best = best.into_iter().chain(candidates.into_iter().flatten()).min_by(Partition::compare_quality);
        control.report_progress(Stage::Rounding, run_index + 1, runs.len());
    }
    best.expect("the first restart of the first run is never skipped")
}

/// Lists the combinations of a rounding and a spectral algorithm that `settings` select.
fn plan_runs(problem: &Problem<'_>, settings: &Settings) -> Vec<RoundingRun> {
    let preset = Preset::for_effort(settings.effort);
    let mut runs = Vec::new();
    for rounding in select_roundings(settings.rounding) {
        let algorithms = match (rounding, settings.spectral) {
            // Rotation normalizes each row, which makes the three algorithms equivalent.
            (Rounding::Rotation, _) => vec![Spectral::NgJordanWeiss],
            // With unit masses, the algorithm of Shi and Malik is the unnormalized one.
            (_, Spectral::Best) if problem.masses.iter().all(|&mass| mass == 1.0) => {
                vec![Spectral::Unnormalised, Spectral::NgJordanWeiss]
            }
            (_, Spectral::Best) => vec![Spectral::ShiMalik, Spectral::NgJordanWeiss, Spectral::Unnormalised],
            (_, algorithm) => vec![algorithm],
        };
        for &algorithm in &algorithms {
            let mut restart_count = preset.restart_count;
            if rounding == Rounding::Kmeans && algorithms.len() == 1 {
                restart_count *= preset.single_kmeans_restart_factor;
            }
            if algorithm != Spectral::NgJordanWeiss {
                restart_count *= preset.unnormalized_restart_factor;
            }
            runs.push(RoundingRun { rounding, algorithm, restart_count });
        }
    }
    runs
}

/// Returns the first `k` columns of `embedding`, with the rows scaled for `algorithm`.
fn scale_rows(embedding: &Embedding, k: usize, algorithm: Spectral) -> MultiVector<f32> {
    let column_count = k.min(embedding.vectors.column_count());
    match algorithm {
        Spectral::NgJordanWeiss => normalize_rows(&embedding.vectors.copy_columns(0..column_count)),
        Spectral::ShiMalik => embedding.scale_by_mass(column_count),
        _ => embedding.vectors.copy_columns(0..column_count),
    }
}
