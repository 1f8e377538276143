//! The common representation of files with named columns: Parquet, JSON Lines and `.npz` archives.
//!
//! One column may contain the feature vector of each row. Without such a column, the data frame is converted to CSV and
//! read like any other table.

use std::sync::Arc;

use tightcut_model::error::{Error, Result};
use tightcut_model::message;
use tightcut_model::message::{Nested, Parameter};
use tightcut_model::read_options::{Header, ReadOptions};

use super::delimited;
use super::ids::{Ids, encode_classes};
use super::input::Input;
use super::sheet::{DelimitedText, join_text_cells};
use super::source::Source;
use super::text::MAX_LISTED_NAMES;
use crate::points::Points;
use crate::table::cells::is_text;
use crate::table::column_inference::is_id_name;

/// The column name under which pandas stores an unnamed index.
pub(super) const PANDAS_INDEX_NAME: &str = "__index_level_0__";

/// The values of one column.
pub(super) enum ColumnData {
    /// One value for each row, as text. A missing value is empty.
    Scalars(Vec<Vec<u8>>),
    /// One vector for each row.
    Vectors(Points),
    /// The reason why a column of lists or an array could not be read as vectors.
    Invalid(String),
}

impl ColumnData {
    /// Creates a column from lists of numbers with the given `lengths`, where a missing list has length 0. If the
    /// lengths are equal, it calls `create_points` with that dimension.
    pub fn from_lists(lengths: &[usize], create_points: impl FnOnce(usize) -> Result<Points>) -> Self {
        let dimension = lengths.iter().copied().find(|&length| length > 0).unwrap_or(0);
        match lengths.iter().position(|&length| length != dimension) {
            Some(row) => Self::Invalid(format!(
                "row {} has {} numbers, and others have {dimension}; fix or remove it",
                row + 1,
                lengths[row]
            )),
            None => create_points(dimension).map_or_else(|error| Self::Invalid(error.to_string()), Self::Vectors),
        }
    }
}

/// One column of a [`DataFrame`].
pub(super) struct NamedColumn {
    /// The column's name.
    pub name: String,
    /// The column's values.
    pub data: ColumnData,
}

/// A list of named columns. In an `.npz` archive, their lengths may differ.
pub(super) struct DataFrame {
    /// The columns, in file order.
    pub columns: Vec<NamedColumn>,
}

impl DataFrame {
    /// The number of rows of the first valid column.
    pub fn row_count(&self) -> Option<usize> {
        self.columns.iter().find_map(|column| match &column.data {
            ColumnData::Scalars(cells) => Some(cells.len()),
            ColumnData::Vectors(points) => Some(points.len()),
            ColumnData::Invalid(_) => None,
        })
    }

    /// Interprets the columns according to `options`.
    pub fn into_input(mut self, source: &Source, options: &ReadOptions) -> Result<Input> {
        let Some(vector_column) = self.select_vector_column(source, options)? else {
            return self.read_as_table(source, options);
        };
        let points = self.take_vectors(source, vector_column)?;
        let row_count = points.len();
        let mut note = format!(
            "read {} numbers for each row from column {}",
            points.dimension(),
            self.describe_columns([vector_column])
        );
        let mut input = Input::from_dense(&source.name, points, options.kind)?;

        let truth_column = self.select_scalar_column(source, options.truth_column.as_deref(), row_count)?;
        let id_column = self
            .select_scalar_column(source, options.id_column.as_deref(), row_count)?
            .or_else(|| self.infer_id_column(row_count, truth_column));
        if let Some(column) = id_column
            && let Some(cells) = self.get_scalars(column, row_count)
        {
            match &mut input.ids {
                Ids::Sides(sides) => sides.ids[0] = Ids::Names(cells.to_vec()),
                ids => *ids = Ids::Names(cells.to_vec()),
            }
            note += &format!("; ids from column {}", self.describe_columns([column]));
        }
        let used_columns = [Some(vector_column), id_column, truth_column];
        let skipped_columns: Vec<usize> =
            (0..self.columns.len()).filter(|&column| !used_columns.contains(&Some(column))).collect();
        if !skipped_columns.is_empty() {
            note += &format!("; skipped: {}", self.describe_columns(skipped_columns.iter().copied()));
        }
        input.notes.insert(0, note.into());

        // A bipartite graph also has a vertex for each vector component, and the rows' metadata does not cover those.
        if input.rows() != row_count {
            if truth_column.is_some() {
                return Err(
                    source.file_error(message!("the columns have no class; pass a file to {}", Parameter::Truth))
                );
            }
            return Ok(input);
        }
        input.truth = truth_column.and_then(|column| self.get_scalars(column, row_count)).map(encode_classes);
        input.sheet.is_embedding = true;
        if options.keep_table {
            input.sheet.texts = self.join_row_texts(&skipped_columns, row_count);
            let csv = self.convert_to_csv(source, row_count)?;
            input.sheet.delimited = csv.map(|csv| DelimitedText { source: Arc::new(csv), has_header: true });
        }
        Ok(input)
    }

    /// Reads a data frame without a column of vectors in the same way as the equivalent CSV file.
    fn read_as_table(self, source: &Source, options: &ReadOptions) -> Result<Input> {
        let row_count = self.row_count().unwrap_or(0);
        let csv = match self.convert_to_csv(source, row_count)? {
            Some(csv) if row_count > 0 => csv,
            _ => return Err(source.file_error("the file has no rows of data")),
        };
        let options = ReadOptions { header: Header::Yes, ..options.clone() };
        delimited::read(csv, &options, true).map_err(|error| match error {
            // Line 1 of the CSV text is the header.
            Error::Format { line: Some(line), message, .. } => {
                source.file_error(message!("in row {}, {}", line - 1, Nested(&message)))
            }
            other => other,
        })
    }

    /// Returns the index of the column whose name or 1-based number is `selector`.
    fn find_column(&self, source: &Source, selector: &str) -> Result<usize> {
        let column_count = self.columns.len();
        let parse_index = || selector.parse::<usize>().ok()?.checked_sub(1).filter(|&column| column < column_count);
        self.columns.iter().position(|column| column.name == selector).or_else(parse_index).ok_or_else(|| {
            let names = self.describe_columns(0..column_count);
            source.file_error(format!("there is no column {selector:?}; the columns are {names}"))
        })
    }

    /// Formats the names of the first [`MAX_LISTED_NAMES`] of `columns` for a message.
    fn describe_columns(&self, columns: impl IntoIterator<Item = usize>) -> String {
        let names = columns.into_iter().take(MAX_LISTED_NAMES).map(|column| format!("{:?}", self.columns[column].name));
        names.collect::<Vec<_>>().join(", ")
    }

    /// Returns the cells of `column` if it has one scalar for each of `row_count` rows.
    fn get_scalars(&self, column: usize, row_count: usize) -> Option<&[Vec<u8>]> {
        let ColumnData::Scalars(cells) = &self.columns[column].data else { return None };
        (cells.len() == row_count).then_some(cells)
    }

    /// Returns the column of vectors that contains the features, or `None` if the features are scalar columns.
    fn select_vector_column(&self, source: &Source, options: &ReadOptions) -> Result<Option<usize>> {
        let is_list = |&column: &usize| !matches!(self.columns[column].data, ColumnData::Scalars(_));
        let is_valid_vector = |&column: &usize| matches!(self.columns[column].data, ColumnData::Vectors(_));
        match &options.columns[..] {
            [] => {
                let vector_columns: Vec<usize> = (0..self.columns.len()).filter(is_valid_vector).collect();
                match vector_columns[..] {
                    // An invalid column of lists is selected, so that its error is reported.
                    [] => Ok((0..self.columns.len()).find(is_list)),
                    [column] => Ok(Some(column)),
                    _ => Err(source.file_error(message!(
                        "the columns {} all contain vectors; select one with {}",
                        self.describe_columns(vector_columns.iter().copied()),
                        Parameter::Columns
                    ))),
                }
            }
            [selector] => Ok(Some(self.find_column(source, selector)?).filter(is_list)),
            selectors => {
                let mut columns = selectors.iter().filter_map(|selector| self.find_column(source, selector).ok());
                if columns.any(|column| is_list(&column)) {
                    let reason = message!("{} takes one column of vectors, or several of numbers", Parameter::Columns);
                    return Err(source.file_error(reason));
                }
                Ok(None)
            }
        }
    }

    /// Moves the vectors out of `column`, which must not be a column of scalars.
    fn take_vectors(&mut self, source: &Source, column: usize) -> Result<Points> {
        match std::mem::replace(&mut self.columns[column].data, ColumnData::Invalid(String::new())) {
            ColumnData::Vectors(points) => Ok(points),
            ColumnData::Invalid(reason) => {
                Err(source.file_error(format!("in column {}, {reason}", self.describe_columns([column]))))
            }
            ColumnData::Scalars(_) => unreachable!("select_vector_column never returns a column of scalars"),
        }
    }

    /// Resolves an optional `selector` to a column that has one scalar for each of `row_count` rows.
    fn select_scalar_column(&self, source: &Source, selector: Option<&str>, row_count: usize) -> Result<Option<usize>> {
        let Some(selector) = selector else { return Ok(None) };
        let column = self.find_column(source, selector)?;
        if self.get_scalars(column, row_count).is_none() {
            return Err(source.file_error(format!("invalid column {selector:?}: expected one value for each row")));
        }
        Ok(Some(column))
    }

    /// Returns the first column other than `truth_column` that is named like ids and has distinct values.
    fn infer_id_column(&self, row_count: usize, truth_column: Option<usize>) -> Option<usize> {
        let are_distinct = |cells: &[Vec<u8>]| cells.iter().collect::<foldhash::HashSet<_>>().len() == row_count;
        (0..self.columns.len()).find(|&column| {
            let name = &self.columns[column].name;
            Some(column) != truth_column
                && (name == PANDAS_INDEX_NAME || is_id_name(name))
                && self.get_scalars(column, row_count).is_some_and(are_distinct)
        })
    }

    /// Joins each row's cells from those `columns` that contain text. The result is empty if none does.
    fn join_row_texts(&self, columns: &[usize], row_count: usize) -> Vec<String> {
        let text_columns: Vec<_> = columns
            .iter()
            .filter_map(|&column| self.get_scalars(column, row_count))
            .filter(|cells| cells.iter().any(|cell| is_text(cell)))
            .collect();
        if text_columns.is_empty() {
            return Vec::new();
        }
        (0..row_count).map(|row| join_text_cells(text_columns.iter().map(|cells| &cells[row][..]))).collect()
    }

    /// Converts the columns that have one scalar for each of `row_count` rows to CSV. Returns `None` if there are none.
    fn convert_to_csv(&self, source: &Source, row_count: usize) -> Result<Option<Source>> {
        let mut names = Vec::new();
        let mut scalar_columns = Vec::new();
        for (index, column) in self.columns.iter().enumerate() {
            if let Some(cells) = self.get_scalars(index, row_count) {
                names.push(if column.name == PANDAS_INDEX_NAME { "index" } else { &column.name });
                scalar_columns.push(cells);
            }
        }
        if scalar_columns.is_empty() {
            return Ok(None);
        }
        let to_file_error = |error: csv::Error| source.file_error(error.to_string());
        // All text is quoted, so that no row can be mistaken for a comment.
        let mut writer = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(Vec::new());
        writer.write_record(names).map_err(to_file_error)?;
        for row in 0..row_count {
            writer.write_record(scalar_columns.iter().map(|cells| &cells[row])).map_err(to_file_error)?;
        }
        let bytes = writer.into_inner().map_err(|error| source.file_error(error.to_string()))?;
        Ok(Some(Source { name: source.name.clone(), bytes }))
    }
}
