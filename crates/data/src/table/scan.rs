//! Sequential and parallel iteration over all rows of a [`Table`], and validation of each row.

use std::ops::ControlFlow;
use std::sync::atomic::Ordering;

use tightcut_model::error::Error;

use super::Table;
use super::cells::{is_text, parse_spreadsheet_number};
use crate::formats::number::parse_number;
use crate::formats::text::{contains_byte, parse_chunks, quote_optional, quote_text, split_chunks, split_first_line};

impl<'a> Table<'a> {
    /// Calls `visit` with the location and the cells of each data row, in order.
    pub fn for_each_row(&self, mut visit: impl FnMut(&'a [u8], &[&[u8]]) -> Result<(), Error>) -> Result<(), Error> {
        let visit_row = |(): &mut (), location, cells: &[&[u8]]| visit(location, cells).map(ControlFlow::Continue);
        self.scan_rows(self.body(), &mut (), |(), text| text, visit_row)
    }

    /// Counts the rows from the first sampled row to the end of the file.
    pub fn count_rows(&self) -> Result<usize, Error> {
        let chunk_counts = self.fold_rows(|count: &mut usize, _, _| {
            *count += 1;
            Ok(())
        })?;
        Ok(chunk_counts.into_iter().sum())
    }

    /// Folds the data rows in parallel, and returns one accumulator for each chunk, in file order.
    pub fn fold_rows<T: Default + Send>(
        &self,
        visit: impl Fn(&mut T, &'a [u8], &[&[u8]]) -> Result<(), Error> + Sync,
    ) -> Result<Vec<T>, Error> {
        self.fold_rows_with_fast_path(|_, text| text, visit)
    }

    /// Like [`Self::fold_rows`], with a `fast_path` as in [`Self::scan_rows`].
    pub fn fold_rows_with_fast_path<T: Default + Send, E: From<Error> + Send>(
        &self,
        fast_path: impl Fn(&mut T, &'a [u8]) -> &'a [u8] + Sync,
        visit: impl Fn(&mut T, &'a [u8], &[&[u8]]) -> Result<(), E> + Sync,
    ) -> Result<Vec<T>, E> {
        let fold_chunk = |chunk: &'a [u8]| -> Result<T, E> {
            let mut accumulator = T::default();
            self.scan_rows(chunk, &mut accumulator, &fast_path, |accumulator, location, cells| {
                visit(accumulator, location, cells).map(ControlFlow::Continue)
            })?;
            Ok(accumulator)
        };
        // A quoted cell can contain line endings. A chunk that ends inside one fails, and the text is then parsed again
        // as a single chunk.
        match parse_chunks(split_chunks(self.body()), fold_chunk) {
            Err(_) if contains_byte(self.body(), b'"') => Ok(vec![fold_chunk(self.body())?]),
            result => result,
        }
    }

    /// Calls `visit` on each data row of `text` until it breaks or fails. Comments, empty rows and repeated headers are
    /// skipped. Before each row, `fast_path` may consume leading rows of the remaining text, and returns the rest.
    #[inline(always)]
    pub(super) fn scan_rows<T, E: From<Error>>(
        &self,
        mut text: &'a [u8],
        state: &mut T,
        fast_path: impl Fn(&mut T, &'a [u8]) -> &'a [u8],
        mut visit: impl FnMut(&mut T, &'a [u8], &[&[u8]]) -> Result<ControlFlow<()>, E>,
    ) -> Result<(), E> {
        let mut cells = Vec::new();
        loop {
            let location = fast_path(state, text);
            let Some((line, rest)) = split_first_line(location) else { return Ok(()) };
            text = rest;
            if self.dialect.is_comment(line) {
                self.record_comment(line);
            } else if self.dialect.try_split_line(line, &mut cells) {
                if self.is_data_row(&cells) && visit(state, location, &cells)?.is_break() {
                    return Ok(());
                }
            } else {
                let (unquoted_cells, rest) = self.dialect.parse_quoted_row(self.source, location)?;
                text = rest;
                let cells: Vec<&[u8]> = unquoted_cells.iter().map(Vec::as_slice).collect();
                if self.is_data_row(&cells) && visit(state, location, &cells)?.is_break() {
                    return Ok(());
                }
            }
        }
    }

    /// The text from the first sampled row to the end of the file.
    fn body(&self) -> &'a [u8] {
        &self.source.bytes[self.source.offset(self.sample[0].location)..]
    }

    /// Records a comment that could have been a data row: one that is among the data rows, or whose marker is directly
    /// followed by text, as in `#rust`.
    #[cold]
    fn record_comment(&self, line: &[u8]) {
        let is_hashtag = line.trim_ascii_start().get(1).is_some_and(u8::is_ascii_alphanumeric);
        // The sample is empty only during the initial scan. Every later scan starts at the first row.
        if is_hashtag || !self.sample.is_empty() {
            self.ambiguous_comment_offset.fetch_min(self.source.offset(line), Ordering::Relaxed);
        }
    }

    #[inline(always)]
    fn is_data_row(&self, cells: &[&[u8]]) -> bool {
        !cells.iter().all(|cell| cell.is_empty()) && !self.is_repeated_header(cells)
    }

    /// Whether a row repeats the header, as in concatenated files.
    #[inline(always)]
    fn is_repeated_header(&self, cells: &[&[u8]]) -> bool {
        cells.len() == self.column_names.len()
            && cells.iter().zip(&self.column_names).all(|(cell, name)| *cell == name.as_bytes())
            && cells.iter().any(|cell| is_text(cell))
    }

    /// Rejects a row that has a value beyond the last column or in one of `blank_columns`, unless it starts a comment.
    #[inline(always)]
    pub fn validate_row_width(&self, location: &[u8], cells: &[&[u8]], blank_columns: &[usize]) -> Result<(), Error> {
        let unused_columns = (self.column_count..cells.len()).chain(blank_columns.iter().copied());
        match unused_columns.filter_map(|column| cells.get(column)).find(|cell| !cell.is_empty()) {
            Some(cell) if !cell.starts_with(b"#") => Err(self.extra_cell_error(location, cell)),
            _ => Ok(()),
        }
    }

    #[cold]
    fn extra_cell_error(&self, location: &[u8], cell: &[u8]) -> Error {
        let reason = format!(
            "this row has more cells than most, such as {}; \
             use the same columns in all rows, and quote cells that contain the delimiter",
            quote_text(cell)
        );
        self.source.line_error(location, reason)
    }

    /// Parses the cell in `column` as a finite number.
    #[inline(always)]
    pub fn parse_number_cell(&self, location: &[u8], cells: &[&[u8]], column: usize) -> Result<f64, Error> {
        let cell = cells.get(column).copied().unwrap_or_default();
        match parse_number(cell) {
            Some(value) if value.is_finite() && !(self.has_decimal_comma && cell.contains(&b'.')) => Ok(value),
            _ => self.parse_spreadsheet_cell(location, cell, column),
        }
    }

    fn parse_spreadsheet_cell(&self, location: &[u8], cell: &[u8], column: usize) -> Result<f64, Error> {
        parse_spreadsheet_number(cell, self.has_decimal_comma).map_err(|reason| {
            let actual = quote_optional(Some(cell).filter(|cell| !cell.is_empty()));
            self.source
                .line_error(location, format!("column {} holds {actual}, {reason}", self.describe_column(column)))
        })
    }
}
