//! The stability of a partition under perturbation of the graph. The solver uses it to select the number of clusters.
//!
//! A *replicate* is the graph with a random [`WEAKENED_EDGE_FRACTION`] of its edges made negligible. Each replicate is
//! partitioned from scratch, and compared with the partition of the original graph. All scales use the same
//! replicates, so that their stabilities differ less by chance.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;

use crate::memetic::population::MemeticSearch;
use crate::memory::compute_max_concurrency;
use crate::parallel::run_tasks;
use tightcut_model::clustering::Clustering;
use tightcut_model::control::Control;
use tightcut_model::partition::{ClusterCount, ContingencyTable, ObjectiveFunction, Problem};
use tightcut_model::preset::Effort;
use tightcut_model::random::create_rng;
use tightcut_model::settings::Settings;
use tightcut_proof::objective::Objective;

/// The probability that a replicate weakens an edge.
const WEAKENED_EDGE_FRACTION: f64 = 0.4;
/// The factor on the weight of a weakened edge. It is positive, so that no vertex becomes isolated.
const WEAKENING_FACTOR: f64 = 1e-4;
/// The upper half of the id of each random stream.
const STREAM_ID: u64 = 0x57ab;

/// The granularity at which a graph is partitioned.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scale {
    /// NCut with this number of clusters.
    ClusterCount(usize),
    /// Modularity with this resolution.
    Resolution(f64),
}

/// A partition at one scale, and how well the replicates reproduce it.
#[derive(Clone, Copy, Debug)]
pub struct Stability {
    /// The scale of the partition.
    pub scale: Scale,
    /// Its number of clusters.
    pub cluster_count: usize,
    /// The entropy of its clusters' fractions of the total mass, in nats.
    pub entropy: f64,
    /// The mean adjusted Rand index between it and the partition of a replicate.
    pub mean_ari: f64,
    /// The minimum over its clusters of the mean Jaccard index with the most similar cluster of a replicate.
    pub min_jaccard: f64,
}

/// Measures the stability at each of `scales` that gives 2 to `max_cluster_count` clusters. `problem` must be
/// unconstrained, with degrees as masses. If the run must stop, the scales without any replicate are omitted.
pub fn measure_stability(
    problem: &Problem<'_>,
    scales: &[Scale],
    max_cluster_count: usize,
    replicate_count: usize,
    settings: &Settings,
    control: &Control<'_>,
) -> Vec<Stability> {
    // Each task also holds a copy of the graph, which is smaller than the levels of its V-cycle.
    let max_concurrency = (compute_max_concurrency(problem, settings) / 2).max(1);
    let fast_settings = Settings { effort: Effort::Fast, ..settings.clone() };
    let partition = |scale: Scale, replicate: Option<usize>| {
        let labels =
            (!control.should_stop()).then(|| partition_replicate(problem, scale, replicate, &fast_settings, control));
        // A V-cycle that was stopped early would understate the stability.
        labels.filter(|_| !control.should_stop())
    };

    let all_originals = run_tasks(scales.len(), max_concurrency, |index| partition(scales[index], None));
    let originals: Vec<(Scale, Clustering)> = (scales.iter().zip(all_originals))
        .filter_map(|(&scale, labels)| Some((scale, Clustering::from_keys(labels?.iter()))))
        .filter(|(_, original)| (2..=max_cluster_count).contains(&original.cluster_count))
        .collect();

    let agreements = run_tasks(originals.len() * replicate_count, max_concurrency, |index| {
        let (scale, original) = &originals[index / replicate_count];
        let table = ContingencyTable::new(&original.labels, &partition(*scale, Some(index % replicate_count))?);
        Some(ReplicateAgreement { ari: table.compute_ari(), jaccard_indices: table.compute_max_jaccard_indices() })
    });
    (originals.iter().zip(agreements.chunks(replicate_count)))
        .filter_map(|((scale, original), agreements)| summarize_agreements(problem, *scale, original, agreements))
        .collect()
}

/// The agreement between the partitions of the original graph and of one replicate.
struct ReplicateAgreement {
    /// The adjusted Rand index.
    ari: f64,
    /// For each original cluster, the Jaccard index with the most similar cluster of the replicate.
    jaccard_indices: Vec<f64>,
}

/// Averages the `agreements` that were completed. Returns `None` if there are none.
fn summarize_agreements(
    problem: &Problem<'_>,
    scale: Scale,
    original: &Clustering,
    agreements: &[Option<ReplicateAgreement>],
) -> Option<Stability> {
    let completed: Vec<&ReplicateAgreement> = agreements.iter().flatten().collect();
    if completed.is_empty() {
        return None;
    }
    let count = completed.len() as f64;
    let mean_jaccard_indices = (0..original.cluster_count)
        .map(|cluster| completed.iter().map(|agreement| agreement.jaccard_indices[cluster]).sum::<f64>() / count);
    let total_mass = problem.objective_function.total_mass;
    let mass_fractions = original.sum_by_cluster(&problem.masses).into_iter().map(|mass| mass / total_mass);
    Some(Stability {
        scale,
        cluster_count: original.cluster_count,
        entropy: mass_fractions.map(|fraction| -fraction * fraction.max(f64::MIN_POSITIVE).ln()).sum(),
        mean_ari: completed.iter().map(|agreement| agreement.ari).sum::<f64>() / count,
        min_jaccard: mean_jaccard_indices.fold(1.0, f64::min),
    })
}

/// The labels from one V-cycle at `scale`, on the replicate with the index `replicate` or on the original graph.
fn partition_replicate(
    problem: &Problem<'_>,
    scale: Scale,
    replicate: Option<usize>,
    settings: &Settings,
    control: &Control<'_>,
) -> Vec<u32> {
    let mut perturbed = problem.clone();
    if let Some(replicate) = replicate {
        weaken_edges(&mut perturbed, &FixedState::with_seed(settings.seed), replicate);
    }
    let total_mass = perturbed.masses.iter().sum();
    match scale {
        Scale::ClusterCount(k) => {
            perturbed.cluster_count = ClusterCount::Exactly(k);
            perturbed.objective_function = ObjectiveFunction::new(Objective::Ncut, total_mass, k);
        }
        Scale::Resolution(resolution) => {
            perturbed.cluster_count = ClusterCount::ANY;
            let function = ObjectiveFunction::new(Objective::Modularity, total_mass, 1);
            perturbed.objective_function = ObjectiveFunction { resolution, is_k_free: true, ..function };
        }
    }
    let mut rng = create_rng(settings.seed, STREAM_ID << 32 | replicate.map_or(0, |index| index as u64 + 1));
    MemeticSearch::new(&perturbed, settings, *control).create_offspring(&[], &mut rng).labels
}

/// Weakens the edges that `hasher` selects for `replicate`, and scales each mass as its vertex's degree changes.
fn weaken_edges(problem: &mut Problem<'_>, hasher: &FixedState, replicate: usize) {
    let hash_limit = (WEAKENED_EDGE_FRACTION * u64::MAX as f64) as u64;
    let weakened = problem.adjacency.map(|u, v, weight| {
        let hash = hasher.hash_one([replicate as u64, u.min(v) as u64, u.max(v) as u64]);
        if hash < hash_limit { WEAKENING_FACTOR * weight } else { weight }
    });
    let degrees = problem.adjacency.compute_row_sums();
    for ((mass, degree), weakened_degree) in problem.masses.iter_mut().zip(degrees).zip(weakened.compute_row_sums()) {
        // The mass beyond the degree belongs to edges that the problem does not store, which keep their expected
        // weight.
        *mass = weakened_degree + (1.0 - WEAKENED_EDGE_FRACTION) * (*mass - degree).max(0.0);
    }
    problem.adjacency = std::borrow::Cow::Owned(weakened);
}
