//! Selection and weighting of the edges of a neighbor graph.
//!
//! No point becomes isolated: weights are at least [`MIN_WEIGHT`], and a point for which the connection rule selects no
//! edge gets an edge to its nearest neighbor.

use std::ops::Range;

use super::component_links::{DistanceSource, find_component_links};
use super::heavy_tail;
use super::knn_result::KnnResult;
use super::top_k::Neighbor;
use tightcut_linalg::multivector::split_into_tasks;
use tightcut_linalg::parallel::ParallelTasks;
use tightcut_model::control::Control;
use tightcut_model::error::{Error, Result};
use tightcut_model::graph::{EdgeBuffer, Graph};
use tightcut_model::graph_settings::{Connect, GraphSettings, Kernel, Width};

/// Minimum edge weight.
const MIN_WEIGHT: f64 = 1e-12;
/// In a shared-neighbor graph, each point has edges to this number of nearest neighbors regardless of their shared
/// neighbors.
const UNCONDITIONAL_NEIGHBOR_COUNT: usize = 3;

/// The weighted edges of a neighbor graph. It does not borrow the [`KnnResult`], which can therefore be freed before
/// the graph is assembled.
pub struct EdgeList {
    /// Number of points.
    vertex_count: usize,
    /// The edges, in one buffer for each parallel task.
    buffers: Vec<EdgeBuffer>,
    /// Whether edges are added to connect the components.
    connects_components: bool,
    /// σ² of the heavy-tail kernel, which weights the edges between components.
    squared_bandwidth: f64,
}

impl EdgeList {
    /// Selects and weights the edges. `settings` must be resolved, and the caller must have replaced
    /// [`Width::Silhouette`] by a fixed bandwidth.
    pub fn new(knn: &KnnResult, settings: &GraphSettings) -> Result<Self> {
        let vertex_count = knn.neighbors.query_count();
        let rule = EdgeRule::new(knn, settings);
        let results = split_into_tasks(vertex_count).map_parallel(|points| rule.collect_edges(points));
        let buffers = results.into_iter().collect::<Result<_>>()?;
        Ok(Self {
            vertex_count,
            buffers,
            connects_components: rule.is_heavy_tail_knn,
            squared_bandwidth: rule.squared_bandwidth,
        })
    }

    /// Assembles the graph. Components are connected only if there is a `distance_source`.
    pub fn into_graph(self, distance_source: Option<&dyn DistanceSource>, control: &Control<'_>) -> Result<Graph> {
        let graph = EdgeBuffer::assemble(self.vertex_count, self.buffers)?.graph;
        let links = match distance_source {
            Some(source) if self.connects_components => find_component_links(source, graph.adjacency(), control)?,
            _ => Vec::new(),
        };
        if links.is_empty() {
            return Ok(graph);
        }
        let link_edges = links.into_iter().map(|link| {
            let [u, v] = link.endpoints;
            let kernel_weight = heavy_tail::compute_weight(link.squared_length, self.squared_bandwidth);
            (u, v, (heavy_tail::COMPONENT_LINK_WEIGHT_FACTOR * kernel_weight).max(MIN_WEIGHT))
        });
        Ok(graph.union(&Graph::from_edges(self.vertex_count, link_edges)?))
    }
}

fn contains_point(list: &[Neighbor], point: usize) -> bool {
    list.iter().any(|neighbor| neighbor.index as usize == point)
}

/// The connection rule and the kernel, with their parameters resolved for one [`KnnResult`].
struct EdgeRule<'a> {
    /// The neighbor lists and the local bandwidths.
    knn: &'a KnnResult,
    /// The resolved settings.
    settings: &'a GraphSettings,
    /// Number of entries at the start of each list that count as nearest neighbors.
    neighbor_count: usize,
    /// The squared maximum edge length for [`Connect::Ball`], after rescaling. It is infinite for [`Connect::Full`].
    squared_radius: f64,
    /// σ² of the heavy-tail kernel.
    squared_bandwidth: f64,
    /// Whether this is the heavy-tail kernel with [`Connect::Neighbours`], which lowers the weights of non-mutual edges
    /// and connects the components.
    is_heavy_tail_knn: bool,
}

impl<'a> EdgeRule<'a> {
    fn new(knn: &'a KnnResult, settings: &'a GraphSettings) -> Self {
        let requested_count = if settings.neighbours == 0 {
            heavy_tail::choose_neighbor_count(&knn.neighbors)
        } else {
            settings.neighbours
        };
        let radius = settings.radius.unwrap_or(f64::INFINITY) * knn.scale_factor;
        Self {
            knn,
            settings,
            neighbor_count: requested_count.min(knn.neighbors.list_length),
            squared_radius: radius * radius,
            squared_bandwidth: heavy_tail::compute_squared_bandwidth(&knn.neighbors),
            is_heavy_tail_knn: settings.kernel == Kernel::HeavyTail && settings.connect == Connect::Neighbours,
        }
    }

    /// Returns the `neighbor_count` nearest neighbors of `point`.
    fn get_nearest(&self, point: usize) -> &'a [Neighbor] {
        &self.knn.neighbors.get_list(point)[..self.neighbor_count]
    }

    /// Whether `point` is among the nearest neighbors of its `neighbor`.
    fn is_mutual(&self, point: usize, neighbor: &Neighbor) -> bool {
        contains_point(self.get_nearest(neighbor.index as usize), point)
    }

    /// Returns the edges from each of `points` to its selected neighbors.
    fn collect_edges(&self, points: Range<usize>) -> Result<EdgeBuffer> {
        let mut edges = EdgeBuffer::default();
        for point in points {
            let candidates = match self.settings.connect {
                Connect::Ball | Connect::Full => self.knn.neighbors.get_list(point),
                Connect::Neighbours | Connect::Mutual | Connect::Shared => self.get_nearest(point),
            };
            let mut has_selected_edge = false;
            for (rank, neighbor) in candidates.iter().enumerate() {
                if let Some(bandwidth_factor) = self.select_edge(point, rank, neighbor) {
                    self.add_edge(&mut edges, point, neighbor, bandwidth_factor)?;
                    has_selected_edge = true;
                }
            }
            if !has_selected_edge {
                self.add_edge(&mut edges, point, &candidates[0], 1.0)?;
            }
        }
        Ok(edges)
    }

    /// Applies the connection rule to the `neighbor` of `point` at index `rank` of its list. Returns the factor on the
    /// squared Gaussian bandwidth of the edge, or `None` if there is no edge.
    #[inline]
    fn select_edge(&self, point: usize, rank: usize, neighbor: &Neighbor) -> Option<f64> {
        match self.settings.connect {
            Connect::Neighbours => Some(1.0),
            Connect::Mutual => self.is_mutual(point, neighbor).then_some(1.0),
            Connect::Ball | Connect::Full => (neighbor.squared_distance <= self.squared_radius).then_some(1.0),
            Connect::Shared => {
                let neighbor_list = self.get_nearest(neighbor.index as usize);
                let is_shared = |other: &&Neighbor| contains_point(neighbor_list, other.index as usize);
                let shared_count = self.get_nearest(point).iter().filter(is_shared).count();
                let shared_threshold = self.settings.shared.unwrap_or(self.neighbor_count / 2);
                let is_selected = rank < UNCONDITIONAL_NEIGHBOR_COUNT
                    || (self.is_mutual(point, neighbor) && shared_count > shared_threshold);
                is_selected.then_some(shared_count as f64 + 1.0)
            }
        }
    }

    /// Adds the edge from `point` to `neighbor`, unless `neighbor` is the point itself, which pads a short list.
    #[inline]
    fn add_edge(&self, edges: &mut EdgeBuffer, point: usize, neighbor: &Neighbor, bandwidth_factor: f64) -> Result<()> {
        if neighbor.index as usize == point {
            return Ok(());
        }
        let weight = self.compute_weight(point, neighbor, bandwidth_factor).max(MIN_WEIGHT);
        edges.push(point, neighbor.index as usize, weight).map_err(|reason| Error::Invalid(reason.into()))
    }

    /// Evaluates the kernel for the edge from `point` to `neighbor`. `bandwidth_factor` multiplies the squared
    /// bandwidth of a Gaussian kernel.
    #[inline]
    fn compute_weight(&self, point: usize, neighbor: &Neighbor, bandwidth_factor: f64) -> f64 {
        let squared_distance = neighbor.squared_distance;
        match self.settings.kernel {
            Kernel::Unit => 1.0,
            Kernel::HeavyTail => {
                let weight = heavy_tail::compute_weight(squared_distance, self.squared_bandwidth);
                if self.is_heavy_tail_knn && !self.is_mutual(point, neighbor) {
                    heavy_tail::NON_MUTUAL_WEIGHT_FACTOR * weight
                } else {
                    weight
                }
            }
            Kernel::Auto | Kernel::Gaussian => {
                let KnnResult { local_bandwidths, scale_factor, .. } = self.knn;
                let exponent = match self.settings.width {
                    // d² / 2σ² in two divisions, because σ² may underflow.
                    Width::Fixed(sigma) => squared_distance / (sigma * scale_factor) / (2.0 * sigma * scale_factor),
                    _ => squared_distance / (local_bandwidths[point] * local_bandwidths[neighbor.index as usize]),
                };
                (-exponent / bandwidth_factor).exp()
            }
        }
    }
}
