//! The metadata of an input table: feature names, row texts, and the data needed to write the table back.

use std::sync::Arc;

use tightcut_model::ensure;
use tightcut_model::error::Result;
use tightcut_model::read_options::Format;

use super::source::Source;

/// The metadata of a table, which is everything other than its feature values and ids.
#[derive(Clone, Debug, Default)]
pub struct Sheet {
    /// The name of each feature. It is empty if the columns are unnamed.
    pub features: Vec<String>,
    /// The text cells of each row, joined into one string. It is empty unless the table has text columns and
    /// [`ReadOptions::keep_table`](tightcut_model::read_options::ReadOptions::keep_table) is set.
    pub texts: Vec<String>,
    /// Whether the features come from one column of vectors, so that individual coordinates are not interpretable.
    pub is_embedding: bool,
    /// The table as delimited text, for writing it back as CSV.
    pub(super) delimited: Option<DelimitedText>,
    /// The input file if it is Parquet or JSON Lines, for writing it back in that format.
    pub(super) original: Option<OriginalFile>,
}

/// A table as delimited text.
#[derive(Clone, Debug)]
pub(super) struct DelimitedText {
    /// The text.
    pub source: Arc<Source>,
    /// Whether the first row is a header.
    pub has_header: bool,
}

/// A table in the file format that it was read from.
#[derive(Clone, Debug)]
pub(super) struct OriginalFile {
    /// Parquet or JSON Lines.
    pub format: Format,
    /// The file's contents.
    pub source: Arc<Source>,
}

/// The names of the two columns that are appended to a table when it is written back.
pub(super) struct ResultColumnNames {
    /// The name of the column of cluster labels.
    pub cluster: String,
    /// The name of the column with the fraction of each row's edge weight that is inside its cluster.
    pub firmness: String,
}

impl ResultColumnNames {
    /// Returns `cluster` and `firmness`. If either `is_taken`, both get the first free suffix of `_2`, `_3`, and so on.
    pub fn new(is_taken: impl Fn(&str) -> bool) -> Self {
        let mut names = Self { cluster: "cluster".into(), firmness: "firmness".into() };
        let mut suffix = 1;
        while is_taken(&names.cluster) || is_taken(&names.firmness) {
            suffix += 1;
            names = Self { cluster: format!("cluster_{suffix}"), firmness: format!("firmness_{suffix}") };
        }
        names
    }
}

/// Checks that there is exactly one label for each of `row_count` rows.
pub(super) fn validate_label_count(labels: &[i32], row_count: usize) -> Result<()> {
    ensure!(
        labels.len() == row_count,
        "invalid labels of length {}: expected {row_count}, one for each row",
        labels.len()
    );
    Ok(())
}

/// Joins the non-empty `cells` of one row into an entry of [`Sheet::texts`].
pub(super) fn join_text_cells<'a>(cells: impl Iterator<Item = &'a [u8]>) -> String {
    cells.filter(|cell| !cell.is_empty()).map(String::from_utf8_lossy).collect::<Vec<_>>().join(" · ")
}
