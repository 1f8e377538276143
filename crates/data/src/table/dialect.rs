//! Inference of a table's delimiter, and splitting of its lines into cells.
//!
//! Only lines with non-trivial quoting go through the `csv` crate's parser. On 5 million weighted edges, that parser
//! alone takes as long as this module's parsing and the construction of the graph together.

use std::cell::RefCell;

use tightcut_model::error::Result;

use crate::formats::number::parse_number;
use crate::formats::source::Source;
use crate::formats::text::{is_comment, split_lines, split_tokens};

/// Maximum number of lines that a quoted cell may span during delimiter inference. A quote that stays open for longer
/// is treated as a stray quote.
const MAX_QUOTED_LINES: usize = 1000;

thread_local! {
    /// This thread's CSV parser and its delimiter. It is cached, because building one is expensive.
    static CSV_READER: RefCell<Option<(u8, csv_core::Reader)>> = const { RefCell::new(None) };
}

/// The rules for splitting a table's lines into cells.
#[derive(Clone, Copy)]
pub(super) struct Dialect {
    /// The byte between cells, or `None` if they are separated by runs of whitespace.
    pub delimiter: Option<u8>,
    /// Whether lines end in a Python dictionary, as in the edge lists of NetworkX. The dictionary is one cell.
    pub has_dictionaries: bool,
}

/// The most frequent value of a sequence.
#[derive(Default)]
pub(super) struct Mode {
    /// The value.
    pub value: usize,
    /// The number of times that it occurs.
    pub frequency: usize,
}

/// Returns the most frequent of `values`, and the largest in case of a tie. Both fields are 0 if there are none.
pub(super) fn find_mode(values: impl Iterator<Item = usize>) -> Mode {
    let mut values: Vec<usize> = values.collect();
    values.sort_unstable();
    values
        .chunk_by(|a, b| a == b)
        .map(|run| Mode { value: run[0], frequency: run.len() })
        .max_by_key(|mode| (mode.frequency, mode.value))
        .unwrap_or_default()
}

/// Iterates over the records of `text`. A record is one line, or several if a quoted cell spans them.
fn split_records(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let has_unpaired_quote = |line: &[u8]| memchr::memchr_iter(b'"', line).count() % 2 == 1;
    let mut lines = split_lines(text);
    std::iter::from_fn(move || {
        let first_line = lines.next()?;
        let mut last_line = first_line;
        if has_unpaired_quote(first_line)
            && !is_comment(first_line)
            && let Some(distance) = lines.clone().take(MAX_QUOTED_LINES).position(has_unpaired_quote)
        {
            last_line = lines.nth(distance)?;
        }
        let start = text.subslice_range(first_line).unwrap_or_default().start;
        let end = text.subslice_range(last_line).unwrap_or_default().end;
        Some(&text[start..end])
    })
}

/// If `line` ends in a dictionary, returns the text before it and the dictionary.
fn split_dictionary(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let (prefix, dictionary) = line.trim_ascii_end().split_at(memchr::memchr(b'{', line)?);
    let follows_separator = prefix.last().is_some_and(|byte| b" \t,;|".contains(byte));
    (follows_separator && dictionary.ends_with(b"}")).then_some((prefix, dictionary))
}

/// Iterates over the parts of `text` that are outside quotes.
fn split_outside_quotes(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| byte == b'"').step_by(2)
}

/// Removes the surrounding ASCII whitespace of `cell`, and then one no-break space on each side.
#[inline(always)]
fn trim_cell(cell: &[u8]) -> &[u8] {
    cell.trim_ascii().trim_prefix("\u{a0}".as_bytes()).trim_suffix("\u{a0}".as_bytes())
}

/// Whether at least half of `records` contain `delimiter` the same, nonzero number of times outside quotes.
fn is_consistent_delimiter(records: &[&[u8]], delimiter: u8) -> bool {
    let count_delimiters =
        |record: &&[u8]| split_outside_quotes(record).flatten().filter(|&&byte| byte == delimiter).count();
    let mode = find_mode(records.iter().map(count_delimiters));
    mode.value > 0 && 2 * mode.frequency >= records.len()
}

/// Whether all `records` consist of the same number of numbers, and no tab marks an empty cell before any of them.
fn is_numeric_grid(records: &[&[u8]]) -> bool {
    records.iter().all(|record| {
        split_tokens(record).all(|token| parse_number(token).is_some())
            && split_tokens(record).count() == split_tokens(records[0]).count()
            && !record.starts_with(b"\t")
            && !record.array_windows().any(|pair| pair == b"\t\t")
    })
}

impl Dialect {
    /// Infers the dialect from the first `sample_size` records of `text`. The delimiter is the first of tab, semicolon,
    /// comma and vertical bar that [`is_consistent_delimiter`].
    pub fn infer(text: &[u8], sample_size: usize) -> Self {
        let mut records: Vec<&[u8]> = split_records(text).filter(|line| !is_comment(line)).take(sample_size).collect();
        let has_dictionaries = 2 * records.iter().filter_map(|record| split_dictionary(record)).count() > records.len();
        if has_dictionaries {
            for record in &mut records {
                if let Some((prefix, _)) = split_dictionary(record) {
                    *record = prefix;
                }
            }
        }
        let mut delimiter = b"\t;,|".iter().copied().find(|&delimiter| is_consistent_delimiter(&records, delimiter));
        // In a purely numeric table, a tab is ordinary whitespace, and comments may appear anywhere.
        if delimiter == Some(b'\t') && is_numeric_grid(&records) {
            delimiter = None;
        }
        Self { delimiter, has_dictionaries }
    }

    /// Whether `line` starts with `#` or `%`. If there is a delimiter, the marker must be followed by a space, another
    /// marker, or the end of the line.
    #[inline(always)]
    pub fn is_comment(self, line: &[u8]) -> bool {
        match line.trim_ascii_start() {
            [b'#' | b'%'] | [b'#' | b'%', b' ' | b'#' | b'%', ..] => true,
            [b'#' | b'%', ..] => self.delimiter.is_none(),
            _ => false,
        }
    }

    /// Replaces the contents of `cells` by the cells of `line`. Returns `false` if a quote does anything other than
    /// enclose an entire cell; the row then needs [`Self::parse_quoted_row`].
    #[inline(always)]
    pub fn try_split_line<'a>(self, line: &'a [u8], cells: &mut Vec<&'a [u8]>) -> bool {
        let dictionary_split = if self.has_dictionaries { split_dictionary(line) } else { None };
        let prefix = dictionary_split.map_or(line, |(prefix, _)| prefix);
        cells.clear();
        match self.delimiter {
            Some(delimiter) => {
                cells.extend(prefix.split(|&byte| byte == delimiter).map(trim_cell));
                if dictionary_split.is_some() {
                    cells.pop_if(|last| last.is_empty());
                }
            }
            None => cells.extend(split_tokens(prefix).take_while(|&token| token != b"#")),
        }
        if memchr::memchr(b'"', prefix).is_some() {
            for cell in cells.iter_mut() {
                *cell = cell.strip_circumfix(b"\"", b"\"").map_or(*cell, trim_cell);
                if cell.contains(&b'"') {
                    return false;
                }
            }
        }
        if let Some((_, dictionary)) = dictionary_split {
            cells.push(dictionary);
        }
        true
    }

    /// Parses the row at the start of `text` with full CSV quoting rules. Returns its cells and the text after it.
    pub fn parse_quoted_row<'a>(self, source: &Source, text: &'a [u8]) -> Result<(Vec<Vec<u8>>, &'a [u8])> {
        let delimiter = self.delimiter.unwrap_or(b' ');
        let parsed_row = CSV_READER.with_borrow_mut(|cache| {
            cache.take_if(|(cached_delimiter, _)| *cached_delimiter != delimiter);
            let (_, reader) =
                cache.get_or_insert_with(|| (delimiter, csv_core::ReaderBuilder::new().delimiter(delimiter).build()));
            reader.reset();
            self.read_record(reader, text)
        });
        let Some((cells, rest)) = parsed_row else {
            return Err(source.line_error(text, "a quote opens here and never closes; close or remove it"));
        };
        self.reject_stray_quotes(source, &text[..text.len() - rest.len()])?;
        Ok((cells, rest))
    }

    /// Feeds `text` to `reader` up to the end of a record. Returns its cells and the remaining text, or `None` if the
    /// text ends inside quotes.
    fn read_record<'a>(self, reader: &mut csv_core::Reader, mut text: &'a [u8]) -> Option<(Vec<Vec<u8>>, &'a [u8])> {
        let is_padding = |byte: &u8| *byte == b' ' || (*byte == b'\t' && self.delimiter.is_none());
        let mut cells = Vec::new();
        let mut cell = Vec::new();
        let mut buffer = [0; 256];
        // The number of quotes in the current cell. It is odd inside quotes.
        let mut quote_count = 0;
        loop {
            // Whitespace before an opening quote is skipped, because the reader would take that quote literally.
            while cell.is_empty() && quote_count % 2 == 0 && text.first().is_some_and(is_padding) {
                text = &text[1..];
            }
            let input: &[u8] = match text {
                // The last line may lack its line ending.
                [] => b"\n",
                _ if self.delimiter.is_some() => text,
                // The reader supports only one delimiter, so it gets single bytes, and a space for each unquoted tab.
                [b'\t', ..] if quote_count % 2 == 0 => b" ",
                _ => &text[..1],
            };
            let (result, read_count, written_count) = reader.read_field(input, &mut buffer);
            cell.extend_from_slice(&buffer[..written_count]);
            if let csv_core::ReadFieldResult::Field { record_end } = result {
                cells.push(trim_cell(&std::mem::take(&mut cell)).to_vec());
                if record_end {
                    return Some((cells, &text[read_count.min(text.len())..]));
                }
                quote_count = 0;
            } else if text.is_empty() {
                return None;
            } else if input == b"\"" && (quote_count > 0 || cell.is_empty()) {
                quote_count += 1;
            }
            text = &text[read_count..];
        }
    }

    /// Rejects a multi-line `record` in which each line has as many cells as a complete row. That happens when two
    /// stray quotes pair up.
    fn reject_stray_quotes(self, source: &Source, record: &[u8]) -> Result<()> {
        let count_cells = |line: &[u8]| match self.delimiter {
            Some(delimiter) => line.split(|&byte| byte == delimiter).count(),
            None => split_tokens(line).count(),
        };
        let cell_counts: Vec<usize> = split_lines(record).map(count_cells).collect();
        let line_count = cell_counts.len();
        if line_count <= 1 {
            return Ok(());
        }
        // Each quoted section is replaced by one character, so that the separators inside it do not count.
        let masked_record: Vec<u8> = split_outside_quotes(record).collect::<Vec<_>>().join(&b'x');
        let min_cell_count = count_cells(&masked_record).max(2);
        if cell_counts.iter().all(|&count| count == cell_counts[0] && count >= min_cell_count) {
            let reason = format!("a quote opens here and makes one row of {line_count} lines; remove the stray quotes");
            return Err(source.line_error(record, reason));
        }
        Ok(())
    }
}
