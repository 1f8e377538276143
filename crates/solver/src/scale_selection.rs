//! Selects the scale of the clusters from two kinds of evidence: separation ratios and stability.
//!
//! 1. In a graph with a low growth rate, take the largest k whose ratio is [`SEPARATED_RATIO`]. If one cluster
//!    then has the majority, the others may be only outlying groups. A larger k replaces it in that case, if it has a
//!    ratio of [`MIN_REFINEMENT_RATIO`] and each of its clusters is stable.
//! 2. Otherwise take the best score among the values of k with a high ratio, and modularity at each resolution.
//! 3. If no partition is stable, use modularity at [`FALLBACK_RESOLUTION`], which gives one cluster in dense noise.
//!
//! With a stability s and an entropy H, the score is s + [`ENTROPY_WEIGHT`]·(s − [`CHANCE_STABILITY`])·H + w·ln(ratio).
//! Coarse partitions are stable more easily, so a fine one gets credit for the information that it reproduces beyond
//! chance.
//!
//! In a graph with a low growth rate, such as a neighbor graph of points in a few dimensions, modularity divides any
//! elongated or large cluster in a fairly stable way, so the ratio is the stronger evidence. In other graphs, a high
//! ratio often marks only an outlying group.

use std::ops::RangeInclusive;

use tightcut_model::control::Control;
use tightcut_model::partition::Problem;
use tightcut_model::settings::Settings;
use tightcut_model::solution::{CandidateStability, Choice};
use tightcut_multilevel::{Scale, Stability, measure_stability};

use crate::communities::round_to_three_digits;
use crate::separation::{CutMetrics, compute_separation_ratio};

/// Maximum k whose separation ratio is computed, if no range is given.
const MAX_CANDIDATE_K: usize = 40;
/// Minimum mean number of vertices in a cluster of a candidate k, if no range is given.
const MIN_MEAN_CLUSTER_SIZE: usize = 3;
/// Number of larger values of k with which the last candidate is compared.
const LOOKAHEAD_COUNT: usize = 3;
/// Fraction of the remaining time for the separation ratios, and then for the stabilities.
const STEP_TIME_FRACTION: f64 = 0.5;

/// Minimum separation ratio of a k whose clusters are well separated.
pub(crate) const SEPARATED_RATIO: f64 = 3.0;
/// A separation ratio that chance does not reach. Gaps in one-dimensional noise give ratios up to about 5.
const SIGNIFICANT_RATIO: f64 = 8.0;
/// Minimum separation ratio of a larger k that replaces a well-separated one.
const MIN_REFINEMENT_RATIO: f64 = 1.7;
/// Minimum mean Jaccard index of each cluster of such a k.
const MIN_REFINEMENT_JACCARD: f64 = 0.88;
/// The weight of the entropy in the score.
const ENTROPY_WEIGHT: f64 = 0.55;
/// The stability that many small communities reach by chance, in a sparse or geometric graph.
const CHANCE_STABILITY: f64 = 0.6;
/// The resolution that is used if there is no evidence for any scale.
const FALLBACK_RESOLUTION: f64 = 0.5;
/// The base-2 logarithm of the lowest resolution.
const MIN_LOG_RESOLUTION: i32 = -3;
/// A graph with n vertices has at most this multiple of √n communities. Smaller ones are stable even in a random graph.
const MAX_COMMUNITY_COUNT_FACTOR: f64 = 3.0;
/// Approximately the fewest communities that a resolution gives, as a multiple of it. It limits the resolutions.
const MIN_COMMUNITIES_PER_RESOLUTION: f64 = 3.0;

/// Number of arcs in all replicates together, within [`REPLICATE_COUNTS`]. The stability of a small graph is noisier.
const REPLICATE_ARC_BUDGET: usize = 60_000;
/// The allowed numbers of replicates.
const REPLICATE_COUNTS: RangeInclusive<usize> = 3..=12;
/// A graph with more arcs gets [`LARGE_GRAPH_REPLICATE_COUNT`] replicates, and resolutions in steps of 2 instead of √2.
const LARGE_GRAPH_ARC_COUNT: usize = 250_000;
/// Number of replicates of such a graph.
const LARGE_GRAPH_REPLICATE_COUNT: usize = 2;

/// The evidence that a class of graphs requires in step 2.
struct EvidenceConfig {
    /// Minimum separation ratio of a k that is scored.
    min_ratio: f64,
    /// The weight w of the ratio's logarithm.
    ratio_weight: f64,
    /// Minimum stability of communities that are scored. Graphs of this class without clusters stay below it.
    min_community_stability: f64,
}

/// For a graph with a low growth rate.
const LOW_GROWTH_EVIDENCE: EvidenceConfig =
    EvidenceConfig { min_ratio: 1.5, ratio_weight: 0.3, min_community_stability: 0.9 };
/// For any other graph.
const DEFAULT_EVIDENCE: EvidenceConfig =
    EvidenceConfig { min_ratio: SEPARATED_RATIO, ratio_weight: 0.05, min_community_stability: 0.3 };

/// A value of k, evaluated on an approximate partition without constraints.
pub(crate) struct Candidate {
    /// The number of clusters.
    pub(crate) k: usize,
    /// The size of each cluster.
    pub(crate) sizes: Vec<f64>,
    /// The separation ratio of the partition.
    separation_ratio: f64,
}

/// Selects a scale for `problem`, which is NCut without constraints, and returns it with the evidence. A number of
/// clusters is selected only if its candidate `is_feasible`.
pub(crate) fn select_scale(
    problem: &Problem<'_>,
    k_range: Option<RangeInclusive<usize>>,
    is_feasible: &dyn Fn(&Candidate) -> bool,
    settings: &Settings,
    control: &Control<'_>,
) -> (Scale, Choice) {
    let default_max_k = MAX_CANDIDATE_K.min(problem.vertex_count() / MIN_MEAN_CLUSTER_SIZE).max(2);
    let swept_range = k_range.clone().unwrap_or(2..=default_max_k);
    let sweep_control = control.with_time_fraction(STEP_TIME_FRACTION);
    let mut candidates = evaluate_candidates(problem, swept_range, settings, &sweep_control);
    let mut choice = Choice::default();
    choice.is_incomplete = sweep_control.should_stop();
    choice.contrasts = candidates.iter().map(|candidate| (candidate.k, candidate.separation_ratio)).collect();
    candidates.retain(is_feasible);

    let selector =
        ScaleSelector { problem, candidates, settings, control: control.with_time_fraction(STEP_TIME_FRACTION) };
    let Selection { scale, selected, stabilities } =
        selector.select_separated_count().unwrap_or_else(|| selector.select_best_score(k_range));
    choice.is_incomplete |= selector.control.should_stop();
    choice.is_by_contrast = matches!(scale, Scale::ClusterCount(_));
    choice.stands_out = selector.get_separation_ratio(scale) >= SIGNIFICANT_RATIO;
    choice.stability = selected.map(|measured| measured.mean_ari);
    choice.stabilities = stabilities.iter().map(export_stability).collect();
    choice.stabilities.sort_by_key(|candidate| candidate.k);
    (scale, choice)
}

/// The outcome of one step of the rule.
struct Selection {
    /// The selected scale.
    scale: Scale,
    /// Its stability, if that is evidence for it.
    selected: Option<Stability>,
    /// The stabilities that the step measured.
    stabilities: Vec<Stability>,
}

struct ScaleSelector<'a> {
    /// NCut without constraints.
    problem: &'a Problem<'a>,
    /// The feasible values of k, in ascending order.
    candidates: Vec<Candidate>,
    /// The seed and the memory limit.
    settings: &'a Settings,
    /// The deadline of the stability measurements.
    control: Control<'a>,
}

impl ScaleSelector<'_> {
    /// Step 1. Returns `None` if it does not apply.
    fn select_separated_count(&self) -> Option<Selection> {
        if !self.problem.profile().has_low_growth_rate {
            return None;
        }
        let separated = self.candidates.iter().rfind(|candidate| candidate.separation_ratio >= SEPARATED_RATIO)?;
        let separated_k = separated.k;
        let total_size: f64 = separated.sizes.iter().sum();
        let has_majority_cluster = separated.sizes.iter().any(|&size| 2.0 * size > total_size);
        let refinement_counts =
            self.list_counts(MIN_REFINEMENT_RATIO).filter(|&k| has_majority_cluster && k > separated_k);
        let counts = std::iter::once(separated_k).chain(refinement_counts);
        let scales: Vec<Scale> = counts.map(Scale::ClusterCount).collect();
        let stabilities = self.measure_scales(&scales, usize::MAX);
        let refinement = stabilities.iter().rfind(|measured| measured.min_jaccard >= MIN_REFINEMENT_JACCARD);
        let scale = refinement.map_or(Scale::ClusterCount(separated_k), |measured| measured.scale);
        let selected = stabilities.iter().find(|measured| measured.scale == scale).copied();
        Some(Selection { scale, selected, stabilities })
    }

    /// Steps 2 and 3. A partition with a number of clusters in `k_range` is preferred to any other.
    fn select_best_score(&self, k_range: Option<RangeInclusive<usize>>) -> Selection {
        let evidence = if self.problem.profile().has_low_growth_rate { LOW_GROWTH_EVIDENCE } else { DEFAULT_EVIDENCE };
        let max_count = MAX_COMMUNITY_COUNT_FACTOR * (self.problem.vertex_count() as f64).sqrt();
        let resolutions = (2 * MIN_LOG_RESOLUTION..)
            .step_by(if self.is_graph_large() { 2 } else { 1 })
            .map(|half_steps| round_to_three_digits((f64::from(half_steps) / 2.0).exp2()))
            .take_while(|&resolution| resolution <= max_count / MIN_COMMUNITIES_PER_RESOLUTION);
        let counts = self.list_counts(evidence.min_ratio).map(Scale::ClusterCount);
        let scales: Vec<Scale> = counts.chain(resolutions.map(Scale::Resolution)).collect();
        let stabilities = self.measure_scales(&scales, max_count as usize);

        let compute_score = |measured: &Stability| {
            let Stability { mean_ari, entropy, scale, .. } = *measured;
            let entropy_credit = ENTROPY_WEIGHT * (mean_ari - CHANCE_STABILITY) * entropy;
            mean_ari + entropy_credit + evidence.ratio_weight * self.get_separation_ratio(scale).ln()
        };
        let is_stable = |measured: &&Stability| {
            matches!(measured.scale, Scale::ClusterCount(_)) || measured.mean_ari >= evidence.min_community_stability
        };
        let is_in_range =
            |measured: &Stability| k_range.as_ref().is_none_or(|range| range.contains(&measured.cluster_count));
        let best = stabilities
            .iter()
            .filter(is_stable)
            .max_by(|a, b| is_in_range(a).cmp(&is_in_range(b)).then(compute_score(a).total_cmp(&compute_score(b))));
        let scale = best.map_or(Scale::Resolution(FALLBACK_RESOLUTION), |measured| measured.scale);
        Selection { scale, selected: best.copied(), stabilities }
    }

    fn is_graph_large(&self) -> bool {
        self.problem.adjacency.nonzero_count() > LARGE_GRAPH_ARC_COUNT
    }

    /// The stability at each of `scales` that gives 2 to `max_cluster_count` clusters.
    fn measure_scales(&self, scales: &[Scale], max_cluster_count: usize) -> Vec<Stability> {
        let replicate_count = if self.is_graph_large() {
            LARGE_GRAPH_REPLICATE_COUNT
        } else {
            let affordable_count = REPLICATE_ARC_BUDGET / self.problem.adjacency.nonzero_count().max(1);
            affordable_count.clamp(*REPLICATE_COUNTS.start(), *REPLICATE_COUNTS.end())
        };
        measure_stability(self.problem, scales, max_cluster_count, replicate_count, self.settings, &self.control)
    }

    /// The values of k with a separation ratio of at least `min_ratio`, in ascending order.
    fn list_counts(&self, min_ratio: f64) -> impl Iterator<Item = usize> {
        self.candidates
            .iter()
            .filter(move |candidate| candidate.separation_ratio >= min_ratio)
            .map(|candidate| candidate.k)
    }

    /// The separation ratio at `scale`, or 1 if it has none.
    fn get_separation_ratio(&self, scale: Scale) -> f64 {
        let candidate = self.candidates.iter().find(|candidate| Scale::ClusterCount(candidate.k) == scale);
        candidate.map_or(1.0, |candidate| candidate.separation_ratio)
    }
}

fn export_stability(measured: &Stability) -> CandidateStability {
    let resolution = match measured.scale {
        Scale::ClusterCount(_) => None,
        Scale::Resolution(resolution) => Some(resolution),
    };
    CandidateStability { k: measured.cluster_count, resolution, stability: measured.mean_ari }
}

/// Evaluates each k in `k_range` in ascending order, until the time runs out.
fn evaluate_candidates(
    problem: &Problem<'_>,
    k_range: RangeInclusive<usize>,
    settings: &Settings,
    control: &Control<'_>,
) -> Vec<Candidate> {
    let min_k = k_range.start().saturating_sub(1).max(1);
    let max_k = (k_range.end() + LOOKAHEAD_COUNT).min(problem.vertex_count());
    let cluster_counts: Vec<usize> = (min_k..=max_k).collect();
    let estimates = tightcut_multilevel::estimate_cuts(problem, &cluster_counts, settings, control);
    let gains: Vec<f64> = estimates.array_windows().map(|[current, next]| 1.0 - (next.value - current.value)).collect();
    let evaluate_candidate = |index: usize| {
        // The estimates are noisy. The least favorable value on each side keeps the noise from creating a high ratio.
        let (earlier_gains, later_gains) = gains.split_at(index);
        let current =
            CutMetrics { term: estimates[index].max_term, gain: earlier_gains.iter().copied().fold(1.0, f64::min) };
        let next = CutMetrics {
            term: estimates[index + 1..].iter().map(|estimate| estimate.max_term).fold(1.0, f64::min),
            gain: later_gains.iter().copied().fold(0.0, f64::max),
        };
        let separation_ratio = compute_separation_ratio(problem, current, next);
        Candidate { k: cluster_counts[index], sizes: estimates[index].sizes.clone(), separation_ratio }
    };
    (1..gains.len()).map(evaluate_candidate).take_while(|candidate| candidate.k <= *k_range.end()).collect()
}
