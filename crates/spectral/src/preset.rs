//! The tuning parameters of the relaxations, for each effort.

use tightcut_model::preset;

preset! {
    /// The tuning parameters of the relaxations.
    default {
        /// Maximum of (vertex count) × (eigenvector count)², for a method that can also run without eigenvectors.
        max_embedding_work: f64 = 2e10,
        /// Base number of restarts for each combination of a rounding and a spectral algorithm.
        restart_count: usize = 2,
        /// Factor on `restart_count` if the rows of the embedding are not normalized to length 1.
        unnormalized_restart_factor: usize = 2,
        /// Factor on `restart_count` if k-means runs for only one spectral algorithm.
        single_kmeans_restart_factor: usize = 3,
        /// Maximum number of soft cut evaluations by L-BFGS at each inverse temperature.
        max_soft_cut_evaluations: usize = 25,
        /// Maximum number of eigenvectors whose sweep cuts are compared for each total variation split.
        max_sweep_count: usize = 16,
        /// Maximum number of those eigenvectors from which RatioDCA is started.
        max_ratio_dca_starts: usize = 2,
        /// Whether the method `auto` starts from all relaxations, even if no other stage needs eigenvectors.
        use_all_relaxations: bool = false,
        /// Minimum requested relative gap for which `auto` first tries the relaxations and the search at the fast
        /// effort.
        min_gap_for_fast_pass: f64 = 0.05,
    }
    fast {
        max_embedding_work: 1e10,
        restart_count: 1,
        max_soft_cut_evaluations: 10,
        max_ratio_dca_starts: 1,
        min_gap_for_fast_pass: f64::INFINITY,
    }
    strong {
        max_embedding_work: 4e11,
        restart_count: 6,
        max_soft_cut_evaluations: 60,
        max_ratio_dca_starts: 6,
        use_all_relaxations: true,
        min_gap_for_fast_pass: f64::INFINITY,
    }
}
