//! Delimited text tables, and the inference of their structure.
//!
//! A [`Table`] infers its [`dialect`] and its [`preamble`] from a sample of its first rows. The same sample determines
//! whether it has a [`header`], and the role of each column ([`point_columns`], [`edge_columns`]). [`scan`] then
//! iterates over all rows, and [`cells`] parses their numbers.

pub(crate) mod cells;
pub(crate) mod column_inference;
mod columns;
mod dialect;
pub(crate) mod dictionary_column;
pub(crate) mod edge_columns;
pub(crate) mod header;
pub(crate) mod point_columns;
mod preamble;
pub(crate) mod row;
mod scan;

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering};

use tightcut_model::error::{Error, Result};
use tightcut_model::message;
use tightcut_model::message::{Message, Parameter};

use crate::formats::number::parse_unsigned;
use crate::formats::source::Source;
use crate::formats::text::{quote_optional, split_lines, split_tokens};
use cells::{implies_decimal_comma, is_numeric};
use dialect::{Dialect, find_mode};
use row::Row;

/// Maximum number of rows in the sample from which the table's structure is inferred.
const MAX_SAMPLE_ROWS: usize = 200;
/// Number of cells after which the sample of a wide table ends, once it has [`MIN_SAMPLE_ROWS`] rows.
const MAX_SAMPLE_CELLS: usize = 200_000;
/// Number of rows that are sampled however wide the table is.
const MIN_SAMPLE_ROWS: usize = 6;

/// A delimited text file, with a sample of its first rows.
pub(crate) struct Table<'a> {
    /// The file.
    pub source: &'a Source,
    /// How lines are split into cells.
    dialect: Dialect,
    /// Whether the decimal separator is a comma.
    has_decimal_comma: bool,
    /// The first non-empty rows after the title rows. It includes the header until [`Self::consume_header`] is called.
    pub sample: Vec<Row<'a>>,
    /// The most frequent number of cells in a row, or the header's length if that is greater.
    pub column_count: usize,
    /// The name of each column. It is empty until names are assigned from a header row or a comment.
    pub column_names: Vec<String>,
    /// Whether `column_names` came from the first row, as opposed to a comment.
    pub has_header: bool,
    /// The rows above the table that were skipped as a title.
    title_rows: Vec<Row<'a>>,
    /// The byte offset of the first skipped comment that could have been a data row, or `usize::MAX` if there is none.
    ambiguous_comment_offset: AtomicUsize,
}

impl<'a> Table<'a> {
    /// Samples the first rows of `source`, and infers the dialect and the row at which the table starts.
    pub fn new(source: &'a Source) -> Result<Self> {
        // Excel's `sep=;` line is skipped, because the delimiter is inferred from the rows anyway.
        let first_line =
            split_lines(&source.bytes).find(|line| !line.trim_ascii().is_empty() && !line.starts_with(b"sep="));
        let text = &source.bytes[first_line.map_or(source.bytes.len(), |line| source.offset(line))..];
        let mut table = Self {
            source,
            dialect: Dialect::infer(text, MAX_SAMPLE_ROWS),
            has_decimal_comma: false,
            sample: Vec::new(),
            column_count: 0,
            column_names: Vec::new(),
            has_header: false,
            title_rows: Vec::new(),
            ambiguous_comment_offset: AtomicUsize::new(usize::MAX),
        };
        let mut rows = table.read_sample(text)?;
        let title_row_count = preamble::count_title_rows(source, &rows, table.is_delimited());
        table.sample = rows.split_off(title_row_count);
        table.title_rows = rows;
        if table.sample.is_empty() {
            return Err(source.file_error("the file has no rows of data"));
        }
        table.column_count = table.find_modal_cell_count();
        let mut sample_cells = table.sample.iter().flat_map(|row| &row.cells);
        table.has_decimal_comma = sample_cells.any(|cell| implies_decimal_comma(cell, table.dialect.delimiter));
        Ok(table)
    }

    fn read_sample(&self, text: &'a [u8]) -> Result<Vec<Row<'a>>> {
        let mut rows = Vec::new();
        let mut cell_count = 0;
        let collect_row = |(): &mut (), location, cells: &[&[u8]]| -> Result<_> {
            rows.push(Row { location, cells: cells.iter().map(|cell| cell.to_vec()).collect() });
            cell_count += cells.len();
            let is_complete =
                rows.len() >= MAX_SAMPLE_ROWS || (cell_count >= MAX_SAMPLE_CELLS && rows.len() >= MIN_SAMPLE_ROWS);
            Ok(if is_complete { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        };
        self.scan_rows(text, &mut (), |(), text| text, collect_row)?;
        Ok(rows)
    }

    /// Returns the most frequent number of cells among the sampled rows.
    fn find_modal_cell_count(&self) -> usize {
        find_mode(self.sample.iter().map(|row| row.cells.len())).value
    }

    /// Whether cells are separated by a delimiter character, as opposed to runs of whitespace.
    pub fn is_delimited(&self) -> bool {
        self.dialect.delimiter.is_some()
    }

    /// Whether the decimal separator is a comma.
    pub fn has_decimal_comma(&self) -> bool {
        self.has_decimal_comma
    }

    /// Whether the last cell of each row is a Python dictionary.
    pub fn has_dictionaries(&self) -> bool {
        self.dialect.has_dictionaries
    }

    /// The bytes that can separate two cells, which are equal if there is a delimiter.
    pub fn separators(&self) -> [u8; 2] {
        self.dialect.delimiter.map_or(*b" \t", |delimiter| [delimiter; 2])
    }

    /// Whether a quoted `cell` contains both a line ending and a separator, which suggests stray quotes.
    pub fn spans_rows(&self, cell: &[u8]) -> bool {
        cell.contains(&b'\n') && cell.iter().any(|byte| self.separators().contains(byte))
    }

    /// Creates the notes about the lines skipped so far: one for the title, and one for ambiguous comments.
    pub fn create_skipped_line_notes(&self) -> Vec<Message> {
        let describe_line = |location: &[u8]| {
            let text = quote_optional(split_lines(location).next().map(<[u8]>::trim_ascii));
            format!("line {} ({text})", self.source.line_number(location))
        };
        let mut notes = Vec::new();
        match &self.title_rows[..] {
            [] => {}
            [row] => notes.push(message!("{} was skipped as a title", describe_line(row.location))),
            [first, .., last] => notes.push(message!(
                "{} to {} were skipped as a title",
                describe_line(first.location),
                describe_line(last.location)
            )),
        }
        if let Some(location) = self.source.bytes.get(self.ambiguous_comment_offset.load(Ordering::Relaxed)..) {
            notes.push(message!("{} was skipped as a comment, as were all similar lines", describe_line(location)));
        }
        notes
    }

    /// The text before the first sampled row.
    pub fn preamble(&self) -> &'a [u8] {
        &self.source.bytes[..self.source.offset(self.sample[0].location)]
    }

    /// Parses the comment directly above the first row as column names, which is how NumPy writes a header. Returns
    /// `None` unless it has one name for each column.
    pub fn parse_comment_header(&self) -> Option<Vec<String>> {
        let last_line = split_lines(self.preamble()).filter(|line| !line.trim_ascii().is_empty()).last();
        let comment = last_line.filter(|line| self.dialect.is_comment(line))?.trim_ascii();
        let text = &comment[comment.iter().position(|byte| !b"#% \t".contains(byte))?..];
        let delimiter_splits =
            b"\t;,|".map(|delimiter| text.split(|&byte| byte == delimiter).map(<[u8]>::trim_ascii).collect());
        let mut candidates = delimiter_splits.into_iter().chain([split_tokens(text).collect::<Vec<_>>()]);
        let names =
            candidates.find(|names| names.len() == self.column_count && !names.iter().all(|name| is_numeric(name)))?;
        Some(names.iter().map(|name| String::from_utf8_lossy(name).trim_matches('"').to_owned()).collect())
    }

    /// Takes the column names from the first row if `has_header_row`, and otherwise from `comment_names`.
    pub fn assign_column_names(&mut self, has_header_row: bool, comment_names: Option<Vec<String>>) -> Result<()> {
        if has_header_row {
            return self.consume_header();
        }
        self.column_names = comment_names.unwrap_or_default();
        Ok(())
    }

    /// Creates the error for a first row that may or may not be a header. `alternatives` describes the two readings.
    pub fn ambiguous_header_error(&self, alternatives: &str) -> Error {
        let reason = message!(
            "this row could be {alternatives}; pass {} or {}",
            Parameter::Header.with_value("yes"),
            Parameter::Header.with_value("no")
        );
        self.source.line_error(self.sample[0].location, reason)
    }

    /// Removes the first row from the sample, and uses it as the column names.
    pub fn consume_header(&mut self) -> Result<()> {
        let header = self.sample.remove(0);
        self.has_header = true;
        if self.sample.is_empty() {
            return Err(self.source.file_error("the file has a header, but no rows of data"));
        }
        self.column_names = header.to_strings();
        self.column_count = self.find_modal_cell_count();
        // R omits the column of row names from the header.
        let lacks_one_name = self.column_names.len() + 1 == self.column_count
            && self.column_cells(self.column_count - 1).all(|cell| !cell.is_empty());
        if lacks_one_name {
            if !self.starts_with_row_names() {
                let reason = "the rows have more cells than the header; name every column";
                return Err(self.source.line_error(self.sample[0].location, reason));
            }
            self.column_names.insert(0, String::new());
        }
        self.column_count = self.column_count.max(header.trimmed_length());
        Ok(())
    }

    /// Whether the first column looks like R's row names: distinct cells that are quoted, text, or row numbers.
    fn starts_with_row_names(&self) -> bool {
        let first_row = &self.sample[0];
        let has_text_names = first_row.location.starts_with(b"\"") || !is_numeric(first_row.cell(0));
        let has_row_numbers = self.column_cells(0).all(|cell| parse_unsigned(cell).is_some())
            && (self.dialect.delimiter != Some(b',') || first_row.cell(0) == b"1");
        self.is_distinct(0) && (has_text_names || has_row_numbers)
    }
}
