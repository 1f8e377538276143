//! The options that `cut`, `score` and `compare` have in common. clap uses the doc comments as help text.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use super::input_args::InputArgs;
use super::value_parsers::{create_enum_parser, parse_duration, parse_gap, parse_memory_bytes, validate_balance};
use tightcut_model::error::Result;
use tightcut_model::partition::{Size, SizeLimits, parse_share};
use tightcut_model::preset::Effort;
use tightcut_model::settings::{Bound, Settings};
use tightcut_proof::objective::Objective;

#[derive(Args)]
pub(super) struct SolverArgs {
    /// Objective function to optimise
    #[arg(long, value_parser = create_enum_parser::<Objective>(), default_value_t)]
    pub(super) objective: Objective,
    /// Resolution parameter of modularity; higher values give more clusters [default: 1, or the value that gives k
    /// clusters]
    #[arg(long, value_name = "R")]
    resolution: Option<f64>,
    /// Trade-off between running time and quality
    #[arg(long, value_parser = create_enum_parser::<Effort>(), default_value_t)]
    effort: Effort,
    /// Number of additional eigenvectors; the subspace has k + N
    #[arg(long, value_name = "N", default_value_t = Settings::new(0).extra_vectors)]
    extra_vectors: usize,
    /// Random seed; the same seed gives the same labels
    #[arg(long, value_name = "N", default_value_t = Settings::new(0).seed)]
    seed: u64,
    /// Approximate time limit, after which the best partition and the bounds proved so far are reported
    #[arg(long, value_name = "SECONDS", value_parser = parse_duration)]
    pub(super) time_limit: Option<Duration>,
    /// Memory limit, such as 500M or 16G [default: plan for 5G, and exceed it if necessary]
    #[arg(long, value_name = "BYTES", value_parser = parse_memory_bytes)]
    memory: Option<u64>,

    /// Lower bounds to prove
    #[arg(long, value_parser = create_enum_parser::<Bound>(), default_value_t, help_heading = "Bound")]
    pub(super) bound: Bound,
    /// Stop when the relative gap 1 − bound/cut is at most G, such as 0.1 or 10%
    #[arg(long, value_name = "G", value_parser = parse_gap, default_value_t = Settings::new(0).gap, help_heading = "Bound")]
    gap: f64,

    /// Minimum cluster size, such as 100 or 5%
    #[arg(long, value_name = "X", help_heading = "Constraints")]
    min_size: Option<Size>,
    /// Maximum cluster size, such as 100 or 40%
    #[arg(long, value_name = "X", help_heading = "Constraints")]
    max_size: Option<Size>,
    /// Imbalance for balanced k-way partitioning, such as 0.03 or 3%; the maximum cluster size is (1 + EPS)·⌈total/k⌉
    #[arg(long, value_name = "EPS", value_parser = validate_balance, help_heading = "Constraints")]
    balance: Option<String>,
    /// Target fraction of the total size for each cluster, such as 50%,30%,20%; --balance is then relative to each
    /// target, and defaults to 3%
    #[arg(long, value_name = "FRACTIONS", value_delimiter = ',', value_parser = parse_share, help_heading = "Constraints")]
    pub(super) targets: Vec<f64>,
    /// Fixed vertices: one cluster per line with -1 for a free vertex, or rows of vertex,cluster
    #[arg(long, value_name = "FILE", help_heading = "Constraints")]
    pub(super) fixed: Option<PathBuf>,
    /// Require each cluster to be connected
    #[arg(long, help_heading = "Constraints")]
    connected: bool,

    /// Ground-truth classes; adds accuracy, purity, NMI and ARI to the result
    #[arg(long, value_name = "FILE", help_heading = "Additional output", conflicts_with = "truth_column")]
    pub(super) truth: Option<PathBuf>,
    /// Describe each cluster by its representative members and its distinguishing features and words
    #[arg(long, help_heading = "Additional output")]
    pub(super) explain: bool,
    /// Save the input table with columns for each row's cluster and firmness, as .csv or in the input's format
    #[arg(long, value_name = "FILE", help_heading = "Additional output")]
    pub(super) annotate: Option<PathBuf>,
    /// Save the certificate of the lower bound, as .npz
    #[arg(long, value_name = "FILE", help_heading = "Additional output")]
    pub(super) certificate: Option<PathBuf>,
    /// Save the spectral embedding, as .npy or .csv
    #[arg(long, value_name = "FILE", help_heading = "Additional output")]
    pub(super) embedding: Option<PathBuf>,
    /// Save a self-contained HTML report
    #[arg(long, value_name = "FILE", help_heading = "Additional output")]
    pub(super) report: Option<PathBuf>,
    /// Save a bar chart of the cut and both bounds, as SVG
    #[arg(long, value_name = "FILE", help_heading = "Additional output")]
    pub(super) plot: Option<PathBuf>,

    #[command(flatten)]
    pub(super) input_args: InputArgs,
}

impl SolverArgs {
    /// Whether any requested output contains the explanation of the clusters.
    pub(super) fn needs_explanation(&self) -> bool {
        self.explain || self.annotate.is_some() || self.report.is_some()
    }

    /// Creates the settings for `k` clusters, except for those that are read from files.
    pub(super) fn create_settings(&self, k: usize) -> Result<Settings> {
        let mut limits = SizeLimits { min: self.min_size, max: self.max_size, balance: None };
        if let Some(balance) = &self.balance {
            limits = limits.with_balance(balance)?;
        }
        Ok(Settings {
            objective: self.objective,
            resolution: self.resolution,
            effort: self.effort,
            extra_vectors: self.extra_vectors,
            seed: self.seed,
            time_limit: self.time_limit,
            bound: self.bound,
            gap: self.gap,
            memory: self.memory.unwrap_or_default(),
            limits,
            targets: self.targets.clone(),
            connected: self.connected,
            keep_embedding: self.embedding.is_some() || self.report.is_some(),
            keep_certificate: self.certificate.is_some(),
            ..Settings::new(k)
        })
    }
}
