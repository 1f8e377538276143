//! Summaries of clusters: their exemplars, their distinctive features and words, and the firmness of each row.
//!
//! The *firmness* of a vertex u is f(u) = Σ w(u, v) / degree(u), and its *typicality* is f(u) · Σ w(u, v) · f(v). Both
//! sums are over the neighbors v in the cluster of u. The exemplars of a cluster are its members with the highest
//! typicality.

use std::collections::BTreeSet;

use super::rows::Dataset;
use tightcut_data::io::{Ids, Sheet};
use tightcut_data::points::Points;
use tightcut_linalg::parallel::{ParallelTasks, map_indices};
use tightcut_model::clustering::Clustering;
use tightcut_model::ensure;
use tightcut_model::error::Result;

/// Maximum number of exemplars per cluster. In a bipartite graph, it applies to each side.
const MAX_EXEMPLAR_COUNT: usize = 3;
/// Maximum number of features per cluster, and of words per cluster.
const MAX_FEATURE_COUNT: usize = 5;
/// Minimum effect of a listed feature, in standard errors of the cluster mean. The threshold is capped at 1 standard
/// deviation, so that small clusters can have features too.
const MIN_STANDARD_ERRORS: f64 = 3.0;
/// Maximum number of characters of an exemplar's text.
const MAX_TEXT_LENGTH: usize = 200;

/// A feature that distinguishes a cluster from the other rows.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct Feature {
    /// The column name, the column number, or a word.
    pub name: String,
    /// The mean over the rows of the cluster. For a word, this is the fraction of those rows that contain it.
    pub inside: f64,
    /// The mean over all other rows.
    pub outside: f64,
    /// The effect size: `inside − outside`, in standard deviations of the entire column.
    pub effect: f64,
}

/// An exemplar of a cluster.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct Member {
    /// The zero-based row index.
    pub row: usize,
    /// The id of the row.
    pub id: String,
    /// The first 200 characters of the row's text columns.
    pub text: String,
}

/// The summary of one cluster.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct Portrait {
    /// The cluster label.
    pub cluster: i32,
    /// The number of rows in the cluster.
    pub rows: usize,
    /// The mean of [`Explanation::firmness`] over the rows of the cluster.
    pub firmness: f64,
    /// The exemplars: the members with the largest edge weight to other members, weighted by the firmness of both.
    pub typical: Vec<Member>,
    /// The columns with the largest effect sizes.
    pub features: Vec<Feature>,
    /// The words of the text columns with the largest effect sizes.
    pub words: Vec<Feature>,
}

/// A human-readable description of a clustering.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Explanation {
    /// For each row, the fraction of its edge weight that stays inside its cluster. It is 0 for a row without edges.
    pub firmness: Vec<f64>,
    /// The summary of each cluster, by ascending label.
    pub clusters: Vec<Portrait>,
}

/// The scores of all vertices, as the module documentation defines them.
struct VertexScores {
    /// The firmness of each vertex, in [0, 1].
    firmness: Vec<f64>,
    /// The typicality of each vertex, in units of edge weight.
    typicality: Vec<f64>,
}

impl Dataset {
    /// Summarizes the clusters of `labels`, which has one label for each row. Rows with a negative label are in no
    /// cluster.
    ///
    /// `table` has the features of the rows, and `sheet` has the feature names and the text of the rows.
    ///
    /// ```
    /// let (points, _) = tightcut::points::gallery::moons(200, 0.05, 2, 0.5, 1);
    /// let dataset = tightcut::Dataset::from_points(points.clone(), &Default::default())?;
    /// let labels = dataset.solve(&tightcut::Settings::new(2), &())?.labels;
    /// let explanation = dataset.explain(&labels, Some(&points), &Default::default())?;
    /// assert!(explanation.clusters.iter().all(|cluster| cluster.firmness > 0.99 && cluster.features.len() == 2));
    /// # Ok::<(), tightcut::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`](crate::Error::Invalid) if `labels`, `table`, a nonempty `sheet.texts` or [`Self::ids`] does
    /// not have one element for each row, or if [`Self::graph`] was replaced by a graph that does not match the rows.
    pub fn explain(&self, labels: &[i32], table: Option<&Points>, sheet: &Sheet) -> Result<Explanation> {
        let row_count = self.rows();
        self.validate_graph()?;
        self.ids.validate_count(row_count)?;
        validate_length("labels", labels.len(), row_count)?;
        if let Some(table) = table {
            validate_length("table", table.len(), row_count)?;
        }
        if !sheet.texts.is_empty() {
            validate_length("texts", sheet.texts.len(), row_count)?;
        }

        let scores = self.compute_vertex_scores(labels);
        let cluster_rows = group_rows_by_label(labels);
        let get_column_name =
            |column: usize| sheet.features.get(column).cloned().unwrap_or_else(|| format!("column {}", column + 1));
        let features = match table {
            Some(table) if !sheet.is_embedding => find_distinctive_features(table, get_column_name, &cluster_rows),
            _ => Vec::new(),
        };
        let words = find_distinctive_words(&sheet.texts, &cluster_rows)?;
        let first_side_size = if let Ids::Sides(sides) = &self.ids { sides.split } else { row_count };
        let is_on_first_side = |row: u32| (row as usize) < first_side_size;
        let create_member = |row: usize| Member {
            row,
            id: self.ids.text(row),
            text: sheet.texts.get(row).map_or_default(|text| text.chars().take(MAX_TEXT_LENGTH).collect()),
        };
        let summarize_cluster = |(cluster_index, rows): (usize, &Vec<u32>)| {
            let firmness_sum: f64 = rows.iter().map(|&row| scores.firmness[self.vertex(row as usize)]).sum();
            let sides = rows.chunk_by(|&row, &next_row| is_on_first_side(row) == is_on_first_side(next_row));
            let exemplars = sides.flat_map(|side_rows| self.select_exemplars(side_rows, &scores.typicality));
            Portrait {
                cluster: labels[rows[0] as usize],
                rows: rows.len(),
                firmness: firmness_sum / rows.len() as f64,
                typical: exemplars.map(create_member).collect(),
                features: features.get(cluster_index).cloned().unwrap_or_default(),
                words: words.get(cluster_index).cloned().unwrap_or_default(),
            }
        };
        Ok(Explanation {
            clusters: cluster_rows.iter().enumerate().map_parallel(summarize_cluster),
            firmness: self.spread(&scores.firmness),
        })
    }

    /// Computes the scores of all vertices. Each vertex has the label of its first row.
    fn compute_vertex_scores(&self, row_labels: &[i32]) -> VertexScores {
        let adjacency = self.graph.adjacency();
        let vertex_count = adjacency.row_count();
        let mut labels = vec![-1; vertex_count];
        for (row, &label) in row_labels.iter().enumerate().rev() {
            labels[self.vertex(row)] = label;
        }
        let sum_internal_weights = |u: usize, get_factor: &dyn Fn(usize) -> f64| -> f64 {
            let internal_edges = adjacency.row(u).filter(|&(v, _)| labels[v] == labels[u]);
            internal_edges.fold(0.0, |sum, (v, weight)| sum + weight * get_factor(v))
        };
        let degrees = adjacency.compute_row_sums();
        let firmness: Vec<f64> =
            map_indices(vertex_count, |u| sum_internal_weights(u, &|_| 1.0) / degrees[u].max(f64::MIN_POSITIVE));
        let typicality = map_indices(vertex_count, |u| firmness[u] * sum_internal_weights(u, &|v| firmness[v]));
        VertexScores { firmness, typicality }
    }

    /// Returns up to [`MAX_EXEMPLAR_COUNT`] of `rows` by descending typicality, with at most one row for each vertex.
    /// The earlier row wins a tie.
    fn select_exemplars(&self, rows: &[u32], typicality: &[f64]) -> Vec<usize> {
        let mut exemplars: Vec<usize> = Vec::new();
        for &row in rows {
            let vertex = self.vertex(row as usize);
            let rank = exemplars.partition_point(|&exemplar| typicality[self.vertex(exemplar)] >= typicality[vertex]);
            if rank < MAX_EXEMPLAR_COUNT && exemplars.iter().all(|&exemplar| self.vertex(exemplar) != vertex) {
                exemplars.insert(rank, row as usize);
                exemplars.truncate(MAX_EXEMPLAR_COUNT);
            }
        }
        exemplars
    }
}

/// Checks that the argument `name` has one element for each row.
fn validate_length(name: &str, length: usize, row_count: usize) -> Result<()> {
    ensure!(length == row_count, "invalid {name} of length {length}: expected {row_count}, one for each row");
    Ok(())
}

/// Returns the ascending rows of each nonnegative label, by ascending label.
fn group_rows_by_label(labels: &[i32]) -> Vec<Vec<u32>> {
    let clustering = Clustering::from_keys(labels.iter());
    let mut cluster_rows = vec![Vec::new(); clustering.cluster_count];
    for (row, &cluster) in clustering.labels.iter().enumerate() {
        cluster_rows[cluster as usize].push(row as u32);
    }
    cluster_rows.retain(|rows| labels[rows[0] as usize] >= 0);
    cluster_rows.sort_by_key(|rows| labels[rows[0] as usize]);
    cluster_rows
}

/// Returns the columns with the largest absolute effect sizes for each cluster. In a sparse `table`, only positive
/// effects count.
fn find_distinctive_features(
    table: &Points,
    get_column_name: impl Fn(usize) -> String + Sync,
    cluster_rows: &[Vec<u32>],
) -> Vec<Vec<Feature>> {
    let column_statistics = table.compute_column_statistics();
    let row_count = table.len() as f64;
    let find_for_cluster = |rows: &Vec<u32>| {
        let cluster_size = rows.len() as f64;
        let mut column_sums = vec![0.0; table.dimension()];
        for &row in rows {
            for (column, value) in table.row_entries(row as usize) {
                column_sums[column] += value;
            }
        }
        let compute_cluster_mean = |column: usize| column_sums[column] / cluster_size;
        let compute_rest_mean = |column: usize| {
            (row_count * column_statistics[column].mean - column_sums[column]) / (row_count - cluster_size)
        };
        let compute_effect = |column: usize| {
            (compute_cluster_mean(column) - compute_rest_mean(column)) / column_statistics[column].standard_deviation
        };
        let compute_score =
            |column: usize| if table.is_sparse() { compute_effect(column) } else { compute_effect(column).abs() };
        let min_score = (MIN_STANDARD_ERRORS / cluster_size.sqrt()).min(1.0);
        let is_significant = |&column: &usize| (min_score..f64::INFINITY).contains(&compute_score(column));
        let mut columns: Vec<usize> = (0..table.dimension()).filter(is_significant).collect();
        columns.sort_by(|&left, &right| compute_score(right).total_cmp(&compute_score(left)));
        let create_feature = |column: usize| Feature {
            name: get_column_name(column),
            inside: compute_cluster_mean(column),
            outside: compute_rest_mean(column),
            effect: compute_effect(column),
        };
        columns.into_iter().take(MAX_FEATURE_COUNT).map(create_feature).collect()
    };
    cluster_rows.iter().map_parallel(find_for_cluster)
}

/// Applies [`find_distinctive_features`] to the binary bag-of-words matrix of `texts`. The result is empty if there are
/// no words. A word is a maximal run of alphanumeric characters that contains a letter, in lowercase.
fn find_distinctive_words(texts: &[String], cluster_rows: &[Vec<u32>]) -> Result<Vec<Vec<Feature>>> {
    let mut word_columns: foldhash::HashMap<String, usize> = foldhash::HashMap::default();
    let mut vocabulary: Vec<String> = Vec::new();
    let mut entries = Vec::new();
    for (row, text) in texts.iter().enumerate() {
        let text = text.to_lowercase();
        let tokens = text.split(|character: char| !character.is_alphanumeric());
        let mut columns = BTreeSet::new();
        for word in tokens.filter(|token| token.chars().any(char::is_alphabetic)) {
            // The entry API would allocate a key for each occurrence of a word.
            let column = word_columns.get(word).copied().unwrap_or(vocabulary.len());
            if column == vocabulary.len() {
                word_columns.insert(word.to_owned(), column);
                vocabulary.push(word.to_owned());
            }
            columns.insert(column);
        }
        entries.extend(columns.into_iter().map(|column| (row, column, 1.0)));
    }
    if vocabulary.is_empty() {
        return Ok(Vec::new());
    }
    let bag_of_words = Points::from_sparse(texts.len(), vocabulary.len(), entries.iter().copied())?;
    drop(entries);
    Ok(find_distinctive_features(&bag_of_words, |column| vocabulary[column].clone(), cluster_rows))
}
