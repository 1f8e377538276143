//! The construction of a dataset from neighbor lists, for points that are held by other processes.

use super::diagnostics::Diagnostics;
use super::options::Building;
use super::rows::Dataset;
use tightcut_data::points::shards::Plan;
use tightcut_data::points::{DistanceSource, EdgeList, KnnResult, MetricSpace, Neighbours, Points};
use tightcut_model::clustering::Clustering;
use tightcut_model::control::Control;
use tightcut_model::ensure;
use tightcut_model::error::Result;
use tightcut_model::graph::Graph;
use tightcut_model::message::Parameter;

/// A callback that returns the distinct points with the given indices.
type FetchPoints<'a> = &'a (dyn Fn(&[u32]) -> Result<Points> + Sync);

/// Points that are only available in batches, so that no individual distance is known.
struct RemotePoints<'a> {
    /// The callback that fetches a batch.
    fetch_points: FetchPoints<'a>,
}

impl DistanceSource for RemotePoints<'_> {
    fn select_points(&self, indices: &[u32]) -> Result<MetricSpace> {
        let points = (self.fetch_points)(indices)?;
        ensure!(
            points.len() == indices.len(),
            "invalid number of fetched points {}: expected {}, one for each requested index",
            points.len(),
            indices.len()
        );
        Ok(MetricSpace::Euclidean(points))
    }

    fn compute_squared_distance(&self, _: usize, _: usize) -> f64 {
        f64::INFINITY
    }
}

impl Dataset {
    /// Builds the graph of distinct points from the `neighbors` of each, which the steps in [`crate::points::shards`]
    /// compute.
    ///
    /// `row_vertices` has the point index of each row, and the points must be numbered in order of first appearance. If
    /// the graph is disconnected, `fetch_points` is called for a few points of each component, in order to connect the
    /// components.
    ///
    /// Lists that are shorter than [`Plan::neighbours`] are used in full. The kernel bandwidth of a point is determined
    /// by its 7th neighbor, or by its last if it has fewer.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`](crate::Error::Invalid) if there are no lists, if a neighbor has no list, if `row_vertices`
    /// does not match the lists, if the lists are shorter than a nonzero `options.graph.neighbours` although there are
    /// more points, if there are fewer than `options.k` points, or if [`Plan::new`] rejects the graph settings. An
    /// error of `fetch_points` is passed on.
    #[doc(hidden)]
    pub fn from_neighbours(
        neighbors: Neighbours,
        row_vertices: Vec<u32>,
        fetch_points: FetchPoints<'_>,
        options: &Building<'_>,
    ) -> Result<Self> {
        let point_count = neighbors.query_count();
        let row_count = row_vertices.len();
        // The plan is only created to reject the settings that require all points in memory. That check does not
        // depend on the dimension.
        let dimension = 1;
        Plan::new(row_count, dimension, options.graph)?;
        ensure!(
            point_count > 0,
            "invalid neighbours with 0 lists: expected one list for each point, and at least 1 point"
        );
        neighbors.validate_indices(point_count)?;
        let requested_count = options.graph.neighbours;
        let list_length = neighbors.list_length();
        ensure!(
            requested_count.min(point_count - 1) <= list_length,
            "invalid {} {requested_count}: expected at most {list_length}, the length of each neighbour list",
            Parameter::Neighbours
        );
        ensure!(
            is_numbered_by_first_appearance(&row_vertices, point_count),
            "invalid row vertices: expected all {point_count} points, numbered in order of first appearance"
        );
        options.validate_distinct_count(point_count)?;
        let mut diagnostics = Diagnostics::default();
        diagnostics.report_duplicates(point_count, row_count);

        let settings = options.graph.resolve()?;
        let graph = if point_count == 1 {
            Graph::from_edges(1, [])?
        } else {
            let scale_factor = 1.0;
            let edges = EdgeList::new(&KnnResult::from_neighbors(neighbors, scale_factor), &settings)?;
            edges.into_graph(Some(&RemotePoints { fetch_points }), &Control::new(options.observer, None))?
        };
        let row_groups =
            (point_count < row_count).then_some(Clustering { labels: row_vertices, cluster_count: point_count });
        Self::from_graph(graph, row_groups, options, diagnostics)
    }
}

/// Whether `indices` contains exactly the values below `count`, with their first occurrences in ascending order.
fn is_numbered_by_first_appearance(indices: &[u32], count: usize) -> bool {
    let mut next_index = 0;
    for &index in indices {
        if index > next_index {
            return false;
        }
        next_index = next_index.max(index + 1);
    }
    next_index as usize == count
}
