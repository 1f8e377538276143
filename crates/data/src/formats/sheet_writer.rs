//! Writing an input table back, with the clustering result in two additional columns.

use std::io::Write;

use tightcut_model::ensure;
use tightcut_model::error::Result;
use tightcut_model::read_options::Format;

use super::ids::{Ids, escape_csv_formula};
use super::output::Output;
use super::parquet;
use super::sheet::{DelimitedText, OriginalFile, ResultColumnNames, Sheet, validate_label_count};
use super::source::Source;
use super::text::split_lines;
use crate::table::Table;
use crate::table::cells::is_numeric;

impl Sheet {
    /// Checks that this table can be written in the format of `output`.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`](tightcut_model::error::Error::Invalid) if the extension denotes a format other than CSV, TSV,
    /// or the format of a Parquet or JSON Lines input.
    pub fn check_output(&self, output: &Output) -> Result<()> {
        let extension = output.extension();
        let format = output.format();
        let original_format = self.original.as_ref().map(|original| original.format);
        ensure!(
            matches!(format, Format::Table | Format::Auto) || Some(format) == original_format,
            "this input cannot be written back as .{extension}; use .csv{}",
            original_format.map_or_default(|format| format!(" or .{format}"))
        );
        Ok(())
    }

    /// Writes the table with two additional columns: each row's cluster from `labels`, and its `firmness`. If no table
    /// was kept, the only other column is `ids`.
    ///
    /// A Parquet or JSON Lines input keeps its format if `output` has the matching extension. As CSV, it loses its
    /// columns of vectors.
    ///
    /// # Errors
    ///
    /// Those of [`Self::check_output`]. [`Error::Invalid`](tightcut_model::error::Error::Invalid) if `labels`,
    /// `firmness` or the `ids` to write do not have one entry for each row.
    /// [`Error::Format`](tightcut_model::error::Error::Format) if a Parquet input is damaged, and
    /// [`Error::Io`](tightcut_model::error::Error::Io) if writing fails.
    pub fn write(&self, output: &Output, ids: &Ids, labels: &[i32], firmness: &[f64]) -> Result<()> {
        self.check_output(output)?;
        ensure!(
            firmness.len() == labels.len(),
            "invalid firmness of length {}: expected {}, one for each label",
            firmness.len(),
            labels.len()
        );
        match self.original.as_ref().filter(|original| original.format == output.format()) {
            Some(OriginalFile { format: Format::Parquet, source }) => {
                let bytes = parquet::append_result_columns(source, labels, firmness)?;
                output.write(|writer| writer.write_all(&bytes))
            }
            Some(OriginalFile { source, .. }) => {
                validate_label_count(labels, split_json_objects(source).count())?;
                output.write(|writer| write_json_lines(source, labels, firmness, writer))
            }
            None => {
                let table = match &self.delimited {
                    Some(text) => CsvTable::from_text(text)?,
                    None => CsvTable::from_ids(ids, labels.len())?,
                };
                table.write(output, labels, firmness)
            }
        }
    }
}

/// The input's columns, ready to be written as CSV.
struct CsvTable {
    /// The name of each column.
    column_names: Vec<String>,
    /// The cells of each row, with formulas escaped.
    rows: Vec<Vec<Vec<u8>>>,
    /// Whether the numbers in `rows` use a decimal comma. The delimiter is then a semicolon.
    has_decimal_comma: bool,
}

impl CsvTable {
    fn from_text(text: &DelimitedText) -> Result<Self> {
        let mut table = Table::new(&text.source)?;
        if text.has_header {
            table.consume_header()?;
        }
        let columns = 0..table.column_count;
        let column_names = if table.column_names.is_empty() {
            columns.clone().map(|column| format!("column_{}", column + 1)).collect()
        } else {
            columns.clone().map(|column| table.column_name(column).into()).collect()
        };
        let mut rows = Vec::new();
        table.for_each_row(|_, cells| {
            let escape_cell = |column: usize| {
                let cell = cells.get(column).copied().unwrap_or_default();
                if is_numeric(cell) { cell.to_vec() } else { escape_csv_formula(cell.into()).into_owned() }
            };
            rows.push(columns.clone().map(escape_cell).collect());
            Ok(())
        })?;
        Ok(Self { column_names, rows, has_decimal_comma: table.has_decimal_comma() })
    }

    fn from_ids(ids: &Ids, row_count: usize) -> Result<Self> {
        ids.validate_count(row_count)?;
        let rows = (0..row_count).map(|row| vec![ids.to_csv_cell(row).into_owned()]).collect();
        Ok(Self { column_names: vec!["vertex".into()], rows, has_decimal_comma: false })
    }

    fn write(&self, output: &Output, labels: &[i32], firmness: &[f64]) -> Result<()> {
        validate_label_count(labels, self.rows.len())?;
        let result_names = ResultColumnNames::new(|name| self.column_names.iter().any(|existing| existing == name));
        let header = self.column_names.iter().chain([&result_names.cluster, &result_names.firmness]);
        let delimiter = if output.extension() == "tsv" {
            b'\t'
        } else if self.has_decimal_comma {
            b';'
        } else {
            b','
        };
        let decimal_separator = if self.has_decimal_comma { "," } else { "." };
        output.write(|writer| {
            let mut csv_writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(writer);
            csv_writer.write_record(header.map(|name| escape_csv_formula(name.as_bytes().into())))?;
            for ((cells, label), firmness) in self.rows.iter().zip(labels).zip(firmness) {
                for cell in cells {
                    csv_writer.write_field(cell)?;
                }
                csv_writer
                    .write_record([label.to_string(), format!("{firmness:.3}").replace('.', decimal_separator)])?;
            }
            csv_writer.flush()
        })
    }
}

/// Iterates over the non-empty lines of a JSON Lines file.
fn split_json_objects(source: &Source) -> impl Iterator<Item = &[u8]> {
    split_lines(&source.bytes).map(<[u8]>::trim_ascii).filter(|line| !line.is_empty())
}

/// Copies each line of `source` up to its closing brace, and appends the two result fields.
fn write_json_lines(source: &Source, labels: &[i32], firmness: &[f64], writer: &mut dyn Write) -> std::io::Result<()> {
    let keys =
        ResultColumnNames::new(|name| memchr::memmem::find(&source.bytes, format!("\"{name}\"").as_bytes()).is_some());
    for ((line, label), firmness) in split_json_objects(source).zip(labels).zip(firmness) {
        writer.write_all(line.trim_suffix(b"}"))?;
        writeln!(writer, r#","{}":{label},"{}":{firmness:.3}}}"#, keys.cluster, keys.firmness)?;
    }
    Ok(())
}
