//! The dataset type, and the conversion of values between input rows and graph vertices.

use super::diagnostics::Diagnostics;
use super::options::Building;
use super::views::find_first_rows;
use tightcut_data::io::Ids;
use tightcut_model::clustering::Clustering;
use tightcut_model::ensure;
use tightcut_model::error::Result;
use tightcut_model::graph::Graph;
use tightcut_model::message::Message;
use tightcut_model::recipe::Recipe;
use tightcut_model::settings::Settings;
use tightcut_model::solution::Solution;

/// A graph, with the mapping from the rows of its inputs to its vertices.
///
/// Identical points are merged into one vertex, whose size is their count and whose self-loop stands for their mutual
/// edges. The methods of this type take and return one value for each row, whereas [`crate::solve`] takes and returns
/// one for each vertex.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Dataset {
    /// The graph to which the cut and the bounds refer.
    pub graph: Graph,
    /// The id of each row.
    pub ids: Ids,
    /// The true class label of each row, if known.
    pub truth: Option<Vec<i32>>,
    /// The plot position of each row, if the first input is two-dimensional points.
    pub positions: Option<Vec<[f32; 2]>>,
    /// Messages on how the inputs were read and the graph was built. They have
    /// [`Severity::Info`](crate::Severity::Info).
    pub notes: Vec<Message>,
    /// Messages on possible problems with the inputs. They have [`Severity::Warning`](crate::Severity::Warning).
    pub warnings: Vec<Message>,
    /// The history of the last graph learning step of a rank-constrained fusion. Each iteration has the number of
    /// connected components and the sum of the k lowest Laplacian eigenvalues.
    pub rounds: Vec<(usize, f64)>,
    /// The options with which the graph was built. Certificates record them.
    pub recipe: Recipe,
    /// The vertex of each row, or `None` if no rows were merged.
    pub(super) row_groups: Option<Clustering>,
    /// The cluster of each vertex, if the fusion computed a clustering.
    pub(super) fusion_labels: Option<Vec<i32>>,
}

/// Row labels after their reduction to vertices.
pub(super) struct VertexLabels {
    /// The first nonnegative label among the rows of each vertex, or −1 if there is none.
    pub labels: Vec<i32>,
    /// A description of the first row whose nonnegative label differs from that of its vertex.
    pub conflict: Option<String>,
}

impl Dataset {
    /// Creates a dataset with row indices as ids. `row_groups` has the vertex of each row, if any rows were merged.
    pub(super) fn from_graph(
        mut graph: Graph,
        row_groups: Option<Clustering>,
        options: &Building<'_>,
        diagnostics: Diagnostics,
    ) -> Result<Self> {
        if let Some(groups) = &row_groups {
            graph.set_point_counts(groups.sum_by_cluster(&vec![1.0; groups.labels.len()]))?;
        }
        let mut recipe = Recipe::new(None, options.graph.clone(), options.fusion);
        recipe.weights_identical_points = graph.has_merged_points;
        Ok(Self {
            graph,
            ids: Ids::From(0),
            truth: None,
            positions: None,
            notes: diagnostics.notes,
            warnings: diagnostics.warnings,
            rounds: Vec::new(),
            recipe,
            row_groups,
            fusion_labels: None,
        })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.row_groups.as_ref().map_or(self.graph.vertex_count(), |groups| groups.labels.len())
    }

    /// The number of rows after merging. It equals the vertex count unless the public field `graph` was replaced.
    fn distinct_row_count(&self) -> usize {
        self.row_groups.as_ref().map_or(self.graph.vertex_count(), |groups| groups.cluster_count)
    }

    /// Checks that the public field `graph` still has one vertex for each group of identical rows.
    pub(crate) fn validate_graph(&self) -> Result<()> {
        let actual = self.graph.vertex_count();
        let expected = self.distinct_row_count();
        ensure!(
            actual == expected,
            "invalid graph with {actual} vertices: expected {expected}, one for each distinct row"
        );
        Ok(())
    }

    /// Returns `ids`, or the row indices if that public field does not have one id for each row.
    pub(crate) fn get_valid_ids(&self) -> &Ids {
        if self.ids.row_count().is_none_or(|count| count == self.rows()) { &self.ids } else { &Ids::From(0) }
    }

    /// Returns the vertex that represents `row`.
    ///
    /// # Panics
    ///
    /// May panic if `row` is not below [`Self::rows`].
    pub fn vertex(&self, row: usize) -> usize {
        self.row_groups.as_ref().map_or(row, |groups| groups.labels[row] as usize)
    }

    /// Returns the id of each vertex, which is the id of its first row. If `ids` has the wrong length, row indices are
    /// used.
    pub fn vertex_ids(&self) -> Ids {
        let ids = self.get_valid_ids();
        match &self.row_groups {
            Some(groups) => ids.select_rows(find_first_rows(groups).into_iter().map(|row| row as usize)),
            None => ids.clone(),
        }
    }

    /// Sets the size of each row. The size of a vertex is the sum of the sizes of its rows.
    ///
    /// # Errors
    ///
    /// The same as [`Self::set_vertex_weights`].
    pub fn set_sizes(&mut self, sizes: Vec<f64>) -> Result<()> {
        self.set_vertex_weights(vec![sizes])
    }

    /// Sets the weights of each row, with one vector for each balance constraint, as in [`Graph::set_vertex_weights`].
    /// Each weight of a vertex is the sum over its rows.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`](crate::Error::Invalid) if a vector does not have one weight for each row, if a weight is
    /// negative or NaN, or if [`Graph::set_vertex_weights`] rejects the sums.
    pub fn set_vertex_weights(&mut self, mut weights: Vec<Vec<f64>>) -> Result<()> {
        let row_count = self.rows();
        for constraint_weights in &mut weights {
            ensure!(
                constraint_weights.len() == row_count,
                "there are {} vertex weights for {row_count} rows: expected one for each row",
                constraint_weights.len()
            );
            for &weight in constraint_weights.iter() {
                ensure!(weight >= 0.0, "a vertex weight is negative or missing ({weight}): expected at least 0");
            }
            if let Some(groups) = &self.row_groups {
                *constraint_weights = groups.sum_by_cluster(constraint_weights);
            }
        }
        let sizes = weights.first().cloned();
        self.graph.set_vertex_weights(weights)?;
        self.recipe.sizes = sizes;
        Ok(())
    }

    /// Restores the vertex sizes that `recipe` records. It does nothing if sizes were already set on this dataset, or
    /// if `recipe` does not have one size for each vertex.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`](crate::Error::Invalid) if [`Graph::set_sizes`] rejects the sizes.
    pub fn adopt_sizes(&mut self, recipe: &Recipe) -> Result<()> {
        if let Some(sizes) = &recipe.sizes
            && self.recipe.sizes.is_none()
            && sizes.len() == self.graph.vertex_count()
        {
            self.graph.set_sizes(sizes.clone())?;
        }
        Ok(())
    }

    /// Sets the true class label of each row.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`](crate::Error::Invalid) if `true_labels` does not have one label for each row.
    pub fn set_truth(&mut self, true_labels: Vec<i32>) -> Result<()> {
        ensure!(
            true_labels.len() == self.rows(),
            "there are {} true classes for {} rows: expected one for each row",
            true_labels.len(),
            self.rows()
        );
        self.truth = Some(true_labels);
        Ok(())
    }

    /// Expands one value for each vertex to one for each row. The result is empty if there are fewer `values` than
    /// vertices.
    pub fn spread<T: Copy>(&self, values: &[T]) -> Vec<T> {
        if values.len() < self.distinct_row_count() {
            return Vec::new();
        }
        (0..self.rows()).map(|row| values[self.vertex(row)]).collect()
    }

    /// Reduces one label for each row to one for each vertex.
    pub(super) fn reduce_to_vertices(&self, row_labels: &[i32]) -> Result<VertexLabels> {
        self.validate_graph()?;
        ensure!(
            row_labels.len() == self.rows(),
            "there are {} labels for {} vertices: expected one for each vertex",
            row_labels.len(),
            self.rows()
        );
        let mut labels = vec![-1; self.graph.vertex_count()];
        let mut conflict = None;
        for (row, &row_label) in row_labels.iter().enumerate().filter(|&(_, &label)| label >= 0) {
            let vertex_label = &mut labels[self.vertex(row)];
            if *vertex_label < 0 {
                *vertex_label = row_label;
            } else if *vertex_label != row_label && conflict.is_none() {
                let id = self.get_valid_ids().text(row);
                conflict = Some(format!("the labels split identical points, such as the one with id {id}"));
            }
        }
        Ok(VertexLabels { labels, conflict })
    }

    /// Converts the initial partitions and the fixed vertices of `settings` from rows to vertices.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`](crate::Error::Invalid) if a label vector does not have one label for each row, if identical
    /// points are fixed to different clusters, or if `graph` was replaced by a graph that does not match the rows.
    pub fn settings_for_vertices(&self, settings: &Settings) -> Result<Settings> {
        self.validate_graph()?;
        let mut vertex_settings = settings.clone();
        for labels in &mut vertex_settings.init {
            *labels = self.reduce_to_vertices(labels)?.labels;
        }
        if let Some(fixed_labels) = &mut vertex_settings.fixed {
            let VertexLabels { labels, conflict } = self.reduce_to_vertices(fixed_labels)?;
            ensure!(
                conflict.is_none(),
                "identical points are fixed to different clusters; fix them to the same cluster"
            );
            *fixed_labels = labels;
        }
        Ok(vertex_settings)
    }

    /// Converts the labels and the embedding of `solution` from vertices to rows, records [`Self::recipe`] in its
    /// certificate, and prepends [`Self::notes`] and [`Self::warnings`] to its notes.
    ///
    /// Labels or coordinates for too few vertices become empty, as in [`Self::spread`].
    pub fn solution_for_rows(&self, mut solution: Solution) -> Solution {
        solution.labels = self.spread(&solution.labels);
        solution.spectral_labels = solution.spectral_labels.map(|labels| self.spread(&labels));
        if self.row_groups.is_some()
            && let Some(embedding) = &mut solution.embedding
        {
            let vertex_coordinates: Vec<&[f32]> = embedding.rows.chunks(embedding.values.len().max(1)).collect();
            embedding.rows = self.spread(&vertex_coordinates).concat();
        }
        if let Some(certificate) = &mut solution.certificate {
            certificate.recipe = Some(self.recipe.clone());
        }
        solution.notes.splice(0..0, self.notes.iter().chain(&self.warnings).cloned());
        solution
    }
}
