//! Preprocessing of the aligned inputs, and merging of the rows that are identical in all of them.

use super::preprocessing::Preprocessor;
use tightcut_data::io::{Content, Input};
use tightcut_data::points::{MetricSpace, Points};
use tightcut_model::clustering::Clustering;
use tightcut_model::error::{Error, Result};
use tightcut_model::graph::Graph;
use tightcut_model::graph_settings::GraphSettings;

/// One input after preprocessing.
pub(super) struct View {
    /// The name of the input, for messages.
    pub name: String,
    /// The graph, the points or the distances.
    pub data: ViewData,
}

/// The content of a [`View`].
pub(super) enum ViewData {
    /// A graph, which is used as it is.
    Graph(Graph),
    /// Points or distances, from which a neighbor graph is built.
    Space(MetricSpace),
}

/// Converts `error` to an [`Error::Format`] that names the input `file`.
pub(super) fn add_file_context(error: &Error, file: &str) -> Error {
    Error::Format { file: file.to_owned(), line: None, message: error.message() }
}

/// Preprocesses the aligned `inputs`, and keeps only the first of the rows that are identical in all of them.
///
/// Returns the views, and the group of each original row if any rows were merged. No rows are merged if an input is a
/// graph.
pub(super) fn create_views(inputs: Vec<Input>, settings: &GraphSettings) -> Result<(Vec<View>, Option<Clustering>)> {
    let row_count = inputs[0].rows();
    let mut views = Vec::new();
    let mut row_groups: Option<Clustering> = None;
    for Input { name, content, .. } in inputs {
        let (data, view_groups) = match content {
            Content::Graph(graph) => (ViewData::Graph(graph), None),
            Content::Points(mut points) => {
                Preprocessor::fit_transform(&mut points, settings).map_err(|error| add_file_context(&error, &name))?;
                let groups = points.group_identical_rows();
                (ViewData::Space(MetricSpace::Euclidean(points)), Some(groups))
            }
            Content::Distances(mut distances) => {
                distances.rescale(distances.compute_scale_factor());
                let groups = group_coincident_rows(&distances);
                (ViewData::Space(MetricSpace::from_distances(distances)), groups)
            }
        };
        let common_groups = if views.is_empty() {
            view_groups
        } else {
            row_groups.zip(view_groups).map(|(row_groups, view_groups)| row_groups.overlay(&view_groups.labels))
        };
        row_groups = common_groups.filter(|groups| groups.cluster_count < row_count);
        views.push(View { name, data });
    }
    if let Some(row_groups) = &row_groups {
        let first_rows = find_first_rows(row_groups);
        for view in &mut views {
            match &mut view.data {
                ViewData::Space(MetricSpace::Euclidean(points)) => points.retain_rows(&first_rows),
                ViewData::Space(MetricSpace::Precomputed { rows, .. }) => rows.clone_from(&first_rows),
                ViewData::Graph(_) => {}
            }
        }
    }
    Ok((views, row_groups))
}

/// Groups each row of a dense distance matrix with the first earlier row whose distance is 0 in both directions.
/// Returns `None` for a sparse matrix, whose rows are never merged.
fn group_coincident_rows(distances: &Points) -> Option<Clustering> {
    if distances.is_sparse() {
        return None;
    }
    let row_count = distances.len();
    let mut representatives: Vec<u32> = (0..row_count as u32).collect();
    for row in 0..row_count {
        let is_coincident = |&other: &usize| distances.get(row, other) == 0.0 && distances.get(other, row) == 0.0;
        if let Some(earlier_row) = (0..row).find(is_coincident) {
            representatives[row] = representatives[earlier_row];
        }
    }
    Some(Clustering::from_labels(representatives, row_count))
}

/// Returns the first row of each group. The groups must be numbered in order of first appearance.
pub(super) fn find_first_rows(row_groups: &Clustering) -> Vec<u32> {
    let mut first_rows = Vec::with_capacity(row_groups.cluster_count);
    for (row, &group) in row_groups.labels.iter().enumerate() {
        if group as usize == first_rows.len() {
            first_rows.push(row as u32);
        }
    }
    first_rows
}
