//! Short edges that connect the components of a neighbor graph into a spanning tree.
//!
//! Each round runs a neighbor search on a sample of each component, which gives candidate links between nearby
//! components. A local search shortens each link by moving its endpoints along edges of the graph, and Kruskal's
//! algorithm selects the shortest links. The rounds stop when one component remains. Each round at least halves the
//! component count.

use super::metric_space::MetricSpace;
use super::search::Neighbours;
use tightcut_linalg::Csr;
use tightcut_linalg::parallel::ParallelTasks;
use tightcut_model::clustering::Clustering;
use tightcut_model::clustering::union_find::find_root;
use tightcut_model::control::Control;
use tightcut_model::error::Result;
use tightcut_model::graph::components::find_components;

/// Maximum number of sample points per component.
const MAX_SAMPLES_PER_COMPONENT: usize = 32;
/// Maximum number of sample points in total. It is exceeded if there are more components, because each has at least
/// one.
const MAX_SAMPLE_SIZE: usize = 1000;
/// Minimum number of candidate links per sample point, if the other components have that many sample points.
const MIN_CANDIDATES_PER_SAMPLE: usize = 4;
/// Maximum number of local search steps per link.
const MAX_STEP_COUNT: usize = 10_000;

/// An edge between two components.
#[derive(Clone, Copy)]
pub(super) struct Link {
    /// The squared distance between the endpoints.
    pub squared_length: f64,
    /// The indices of the two points.
    pub endpoints: [usize; 2],
}

/// Access to the distances between the points of a graph, which need not be in memory.
pub trait DistanceSource: Sync {
    /// Returns the space of the points with the given `indices`, in that order.
    fn select_points(&self, indices: &[u32]) -> Result<MetricSpace>;

    /// Returns the squared distance between the points `u` and `v`, or infinity if it is not available.
    fn compute_squared_distance(&self, u: usize, v: usize) -> f64;
}

impl DistanceSource for MetricSpace {
    fn select_points(&self, indices: &[u32]) -> Result<MetricSpace> {
        MetricSpace::select_points(self, indices)
    }

    fn compute_squared_distance(&self, u: usize, v: usize) -> f64 {
        MetricSpace::compute_squared_distance(self, u, v)
    }
}

/// Returns links that form a spanning tree on the components of `adjacency`.
pub(super) fn find_component_links(
    source: &dyn DistanceSource,
    adjacency: &Csr<f64>,
    control: &Control<'_>,
) -> Result<Vec<Link>> {
    let mut components = find_components(adjacency, |_, _| true);
    let mut selected_links = Vec::new();
    while components.cluster_count > 1 {
        let mut candidates = find_candidate_links(source, &components, control)?;
        candidates.iter_mut().for_each_parallel(|link| shorten_link(link, source, adjacency));
        candidates.sort_by(|left, right| left.squared_length.total_cmp(&right.squared_length));
        // A union-find forest on the components.
        let mut parents: Vec<u32> = (0..components.cluster_count as u32).collect();
        for link in candidates {
            let [u_root, v_root] =
                link.endpoints.map(|point| find_root(&mut parents, components.labels[point] as usize));
            if u_root != v_root {
                parents[u_root] = v_root as u32;
                selected_links.push(link);
            }
        }
        let roots = components.labels.iter().map(|&component| find_root(&mut parents, component as usize) as u32);
        components = Clustering::from_labels(roots.collect(), components.cluster_count);
    }
    Ok(selected_links)
}

/// Returns the shortest link between sample points for each pair of nearby components. Each component has at least one
/// link.
fn find_candidate_links(
    source: &dyn DistanceSource,
    components: &Clustering,
    control: &Control<'_>,
) -> Result<Vec<Link>> {
    let members = components.list_members(|_| 0f32);
    let samples_per_component = (MAX_SAMPLE_SIZE / components.cluster_count).clamp(1, MAX_SAMPLES_PER_COMPONENT);
    let mut sample: Vec<u32> = Vec::new();
    for component in 0..components.cluster_count {
        let points = members.neighbors(component);
        sample.extend(points.iter().step_by(points.len().div_ceil(samples_per_component)));
    }
    let neighbor_count = (samples_per_component + MIN_CANDIDATES_PER_SAMPLE).min(sample.len() - 1);
    let neighbors = Neighbours::find_all(&source.select_points(&sample)?, neighbor_count, false, control)?;

    let mut links = Vec::new();
    for (&point, list) in sample.iter().zip(neighbors.lists()) {
        for neighbor in list {
            let u = point as usize;
            let v = sample[neighbor.index as usize] as usize;
            if components.labels[u] != components.labels[v] {
                links.push(Link { squared_length: neighbor.squared_distance, endpoints: [u, v] });
            }
        }
    }
    let get_component_pair = |link: &Link| {
        let [u_component, v_component] = link.endpoints.map(|point| components.labels[point]);
        (u_component.min(v_component), u_component.max(v_component))
    };
    links.sort_by(|left, right| {
        let pair_order = get_component_pair(left).cmp(&get_component_pair(right));
        pair_order.then(left.squared_length.total_cmp(&right.squared_length))
    });
    links.dedup_by_key(|link| get_component_pair(link));
    Ok(links)
}

/// Steepest descent on the length of `link`: each step moves one endpoint to an adjacent vertex. It stops at a local
/// minimum, or after [`MAX_STEP_COUNT`] steps.
fn shorten_link(link: &mut Link, source: &dyn DistanceSource, adjacency: &Csr<f64>) {
    let create_link = |u, v| Link { squared_length: source.compute_squared_distance(u, v), endpoints: [u, v] };
    for _ in 0..MAX_STEP_COUNT {
        let [u, v] = link.endpoints;
        let u_moves = adjacency.row(u).map(|(neighbor, _)| create_link(neighbor, v));
        let v_moves = adjacency.row(v).map(|(neighbor, _)| create_link(u, neighbor));
        match u_moves.chain(v_moves).min_by(|left, right| left.squared_length.total_cmp(&right.squared_length)) {
            Some(shortest) if shortest.squared_length < link.squared_length => *link = shortest,
            _ => return,
        }
    }
}
