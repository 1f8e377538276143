//! Queries about the columns of a [`Table`]: their sampled cells, their names, and the user's selection.

use tightcut_model::error::Result;

use super::Table;
use super::column_inference::normalize_name;
use super::row::{ColumnType, infer_column_type};
use crate::formats::number::{find_counter_start, parse_unsigned};
use crate::formats::text::MAX_LISTED_NAMES;

/// Minimum number of rows for which consecutive integers in the first column count as row numbers.
const MIN_COUNTER_ROWS: usize = 10;
/// Minimum number of consecutive columns that a message abbreviates as a range.
const MIN_RANGE_LENGTH: usize = 7;

impl Table<'_> {
    /// Iterates over the sampled cells of `column`.
    pub fn column_cells(&self, column: usize) -> impl Iterator<Item = &[u8]> + Clone {
        self.sample.iter().map(move |row| row.cell(column))
    }

    /// Whether the sampled cells of `column` are all distinct.
    pub fn is_distinct(&self, column: usize) -> bool {
        self.column_cells(column).collect::<foldhash::HashSet<_>>().len() == self.sample.len()
    }

    /// Whether the first column numbers all rows consecutively from 0 or 1, in a table with at least
    /// [`MIN_COUNTER_ROWS`] rows. If the sample passes the test, this reads the entire table.
    pub fn has_row_index_column(&self) -> Result<bool> {
        if self.sample.len() < MIN_COUNTER_ROWS {
            return Ok(false);
        }
        let Some(mut expected) = find_counter_start(self.column_cells(0)) else { return Ok(false) };
        let mut is_consecutive = true;
        self.for_each_row(|_, cells| {
            is_consecutive &= parse_unsigned(cells[0]) == Some(expected);
            expected += 1;
            Ok(())
        })?;
        Ok(is_consecutive)
    }

    /// The type of `column`, inferred from all sampled rows.
    pub fn column_type(&self, column: usize) -> ColumnType {
        infer_column_type(&self.sample, column)
    }

    /// The type of `column`, inferred without the first row, which may be a header.
    pub fn column_type_below_first_row(&self, column: usize) -> ColumnType {
        infer_column_type(self.sample.get(1..).unwrap_or_default(), column)
    }

    /// The name of `column`, which is empty if it has none.
    pub fn column_name(&self, column: usize) -> &str {
        self.column_names.get(column).map_or("", String::as_str)
    }

    /// Formats `column` for a message: its quoted name, or its 1-based number if it has no name.
    pub fn describe_column(&self, column: usize) -> String {
        match self.column_name(column) {
            "" => (column + 1).to_string(),
            name => format!("{name:?}"),
        }
    }

    /// Formats `columns` for a message. [`MIN_RANGE_LENGTH`] or more consecutive columns become a range.
    pub fn describe_columns(&self, columns: &[usize]) -> String {
        let describe_run = |run: &[usize]| {
            if run.len() >= MIN_RANGE_LENGTH {
                format!("{} to {}", self.describe_column(run[0]), self.describe_column(run[run.len() - 1]))
            } else {
                run.iter().map(|&column| self.describe_column(column)).collect::<Vec<_>>().join(", ")
            }
        };
        columns.chunk_by(|column, next| column + 1 == *next).map(describe_run).collect::<Vec<_>>().join(", ")
    }

    /// Returns the unnamed columns that are empty in the sample, such as the one that a trailing delimiter creates.
    pub fn find_blank_columns(&self) -> Vec<usize> {
        (0..self.column_count).filter(|&column| self.is_blank_column(column)).collect()
    }

    /// Returns the columns that [`Self::find_blank_columns`] does not.
    pub fn find_non_blank_columns(&self) -> Vec<usize> {
        (0..self.column_count).filter(|&column| !self.is_blank_column(column)).collect()
    }

    fn is_blank_column(&self, column: usize) -> bool {
        self.column_name(column).is_empty() && self.column_cells(column).all(<[u8]>::is_empty)
    }

    /// Returns the first column whose [normalized](normalize_name) name is in `normalized_names`. Earlier entries of
    /// that list take precedence.
    pub fn find_column(&self, normalized_names: &[&str]) -> Option<usize> {
        normalized_names.iter().find_map(|candidate| {
            self.column_names.iter().position(|name| normalize_name(name.as_bytes()) == *candidate)
        })
    }

    /// Resolves the user's `selectors` to column indices. Each is a name, a 1-based number, or a range such as `2-5`.
    pub fn select_columns(&self, selectors: &[String]) -> Result<Vec<usize>> {
        let mut columns = Vec::new();
        for selector in selectors {
            let exact_match = self.column_names.iter().position(|name| name == selector);
            if let Some(column) = exact_match.or_else(|| self.find_column(&[&normalize_name(selector.as_bytes())])) {
                columns.push(column);
                continue;
            }
            let (first, last) = selector.split_once('-').unwrap_or((selector, selector));
            if let Ok(first @ 1..) = first.parse::<usize>()
                && let Ok(last) = last.parse::<usize>()
                && (first..=self.column_count).contains(&last)
            {
                columns.extend(first - 1..last);
                continue;
            }
            let listed_columns = 0..self.column_count.min(MAX_LISTED_NAMES);
            let names = listed_columns.map(|column| self.describe_column(column)).collect::<Vec<_>>().join(", ");
            return Err(self
                .source
                .file_error(format!("there is no column {selector:?}; the first columns are {names}")));
        }
        Ok(columns)
    }
}
