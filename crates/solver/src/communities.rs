//! Modularity maximization if the number of clusters or the resolution is not given.
//!
//! The resolution for a given k comes from a bisection on its logarithm. It stops when a resolution gives exactly k
//! communities, when the ends of the bracket are within a factor of [`RESOLUTION_TOLERANCE`], when the resolution
//! leaves its allowed range, or when the run must stop.

use std::ops::RangeInclusive;

use tightcut_model::control::Control;
use tightcut_model::error::Result;
use tightcut_model::graph::Graph;
use tightcut_model::graph::components::find_components;
use tightcut_model::partition::{Cluster, ClusterCount, Problem};
use tightcut_model::preset::Effort;
use tightcut_model::settings::{RESOLUTION_RANGE, Settings};
use tightcut_proof::objective::Objective;

use crate::feasibility::{evaluate_initial_partitions, require_feasible};

/// Factor between successive resolutions until k is bracketed.
const RESOLUTION_STEP: f64 = 4.0;
/// Ratio between the ends of the bracket below which the bisection stops.
const RESOLUTION_TOLERANCE: f64 = 1.1;
/// A whisker has less than this fraction of the mean mass of k clusters.
const WHISKER_MASS_FRACTION: f64 = 0.35;
/// A small community is not a whisker if the highest conductance is at least this multiple of its conductance.
const SEPARATED_CONDUCTANCE_RATIO: f64 = 8.0;

/// The result of [`find_communities`].
pub(crate) struct Communities {
    /// The community of each vertex of the graph, or −1 for an excluded vertex.
    pub(crate) labels: Vec<i32>,
    /// The number of communities.
    pub(crate) count: usize,
}

/// The result of [`find_resolution`].
#[derive(Clone, Copy)]
pub(crate) struct Resolution {
    /// The resolution parameter of modularity.
    pub(crate) value: f64,
    /// Whether the search found exactly k communities at `value`.
    pub(crate) gives_k: bool,
}

/// The numbers of communities that a search found at one resolution.
struct CommunityCounts {
    /// The number that counts toward k, which may exclude whiskers.
    major: usize,
    /// The number of all communities.
    total: usize,
}

/// Maximizes modularity under the constraints of `settings`, with a number of clusters in `k_range`. The result is no
/// worse than any feasible partition in `settings.init`.
pub(crate) fn find_communities(
    graph: &Graph,
    settings: &Settings,
    k_range: RangeInclusive<usize>,
    control: &Control<'_>,
) -> Result<Communities> {
    let problem = Problem::from_settings(graph, settings, ClusterCount::Free(k_range))?;
    let starts = evaluate_initial_partitions(&problem, settings)?;
    let best_start = starts.iter().filter(|start| start.is_feasible()).min_by(|a, b| a.compare_quality(b));
    let best = match best_start {
        // Only the search can change k. Another method takes k from the best start, so that it cannot worsen it.
        Some(start) if !settings.method.is_search() => start.clone(),
        _ => tightcut_multilevel::search(&problem, starts, settings, control),
    };
    require_feasible(&problem, &best, control)?;
    Ok(Communities { labels: problem.labels(&best), count: best.cluster_count() })
}

/// Finds a resolution that gives `k` communities without constraints. It is 1 if there are over `k` components.
///
/// The result is at most `k`: at that resolution, `k` equal communities have a modularity of at most 0 even if they cut
/// no edge. Whiskers do not count toward `k`, unless excluding them requires a resolution with negative modularity.
pub(crate) fn find_resolution(
    graph: &Graph,
    k: usize,
    settings: &Settings,
    control: &Control<'_>,
) -> Result<Resolution> {
    let mut problem = Problem::unconstrained(graph, ClusterCount::ANY, Objective::Modularity)?;
    if find_components(&problem.adjacency, |_, _| true).cluster_count > k {
        return Ok(Resolution { value: 1.0, gives_k: false });
    }
    let fast_settings = Settings { effort: Effort::Fast, ..settings.clone() };
    let total_mass = problem.objective_function.total_mass;
    let mut find_clusters = |resolution: f64| {
        problem.objective_function.resolution = resolution;
        let partition = tightcut_multilevel::search(&problem, Vec::new(), &fast_settings, control);
        problem.evaluate_clusters(&partition.labels)
    };

    let without_whiskers = bisect_resolution(k, control, |resolution| {
        let clusters = find_clusters(resolution);
        let counts =
            CommunityCounts { major: count_major_communities(&clusters, total_mass, k), total: clusters.len() };
        let coverage = 1.0 - clusters.iter().map(|cluster| cluster.cut).sum::<f64>() / total_mass;
        // At this resolution and above, k clusters with this coverage have a negative modularity.
        let is_too_high = counts.major <= k && counts.total > k && coverage <= resolution / k as f64;
        if is_too_high { None } else { Some(counts) }
    });
    if let Some(resolution) = without_whiskers {
        return Ok(resolution);
    }
    let with_whiskers = bisect_resolution(k, control, |resolution| {
        let total = find_clusters(resolution).len();
        Some(CommunityCounts { major: total, total })
    });
    Ok(with_whiskers.unwrap_or(Resolution { value: k as f64, gives_k: false }))
}

/// Bisects the logarithm of the resolution. If there are whiskers, the result is approximately the highest resolution
/// with `k` major communities, at which a whisker is least likely to form a cluster.
///
/// Returns `None` if `count_communities` does, or if even the resolution `k` gives at most `k` major communities.
fn bisect_resolution(
    k: usize,
    control: &Control<'_>,
    mut count_communities: impl FnMut(f64) -> Option<CommunityCounts>,
) -> Option<Resolution> {
    let max_resolution = k as f64;
    let mut lower: Option<f64> = None;
    let mut upper: Option<f64> = None;
    let mut resolution = 1.0;
    loop {
        let counts = count_communities(resolution)?;
        if counts.major == k && counts.total == k {
            return Some(Resolution { value: resolution, gives_k: true });
        }
        if counts.major <= k {
            lower = Some(resolution);
        } else {
            upper = Some(resolution);
        }
        let next_resolution = match (lower, upper) {
            (Some(lower), Some(upper)) if upper < RESOLUTION_TOLERANCE * lower => break,
            (Some(lower), Some(upper)) => round_to_three_digits((lower * upper).sqrt()),
            (Some(lower), None) if lower >= max_resolution => return None,
            (Some(lower), None) => round_to_three_digits(lower * RESOLUTION_STEP).min(max_resolution),
            (None, _) => round_to_three_digits(resolution / RESOLUTION_STEP),
        };
        if !RESOLUTION_RANGE.contains(&next_resolution) || control.should_stop() {
            break;
        }
        resolution = next_resolution;
    }
    Some(Resolution { value: lower.unwrap_or(resolution), gives_k: false })
}

/// Rounds to three significant digits, so that a user can reproduce a result by passing the reported resolution.
pub(crate) fn round_to_three_digits(value: f64) -> f64 {
    format!("{value:.2e}").parse().unwrap_or(value)
}

/// The number of communities that are not whiskers, or `usize::MAX` if whiskers have more than half of the mass.
fn count_major_communities(clusters: &[Cluster], total_mass: f64, k: usize) -> usize {
    let max_conductance = clusters.iter().map(|cluster| cluster.cut / cluster.mass).fold(0.0, f64::max);
    let is_whisker = |cluster: &&Cluster| {
        cluster.mass < WHISKER_MASS_FRACTION * total_mass / k as f64
            && SEPARATED_CONDUCTANCE_RATIO * cluster.cut / cluster.mass > max_conductance
    };
    let whiskers = clusters.iter().filter(is_whisker);
    let whisker_mass: f64 = whiskers.clone().map(|whisker| whisker.mass).sum();
    if 2.0 * whisker_mass > total_mass { usize::MAX } else { clusters.len() - whiskers.count() }
}
