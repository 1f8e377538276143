//! Coverage-guided fuzzing of every reader. The first byte of the input selects the reader, the second byte selects its
//! options, and the remaining bytes are the file.
//!
//! The environment variable `READERS` restricts the readers to a comma-separated list, such as `gml` or `npy,npz`.
//! A reader is named after its format, or is `labels` or `certificate`.

#![no_main]

use std::path::Path;
use std::sync::LazyLock;

use strum::VariantArray;
use tempfile::NamedTempFile;
use tightcut::Graph;
use tightcut::graph::Order;
use tightcut::io::{self, Content, Format, Header, Ids, Kind, ReadOptions};

/// Maximum number of row ids that are formatted for each input.
const MAX_CHECKED_IDS: usize = 50;
/// Maximum number of vertices whose adjacency lists are checked for each input.
const MAX_CHECKED_VERTICES: usize = 1000;

/// The names of the readers under test.
static READER_NAMES: LazyLock<Vec<String>> = LazyLock::new(|| match std::env::var("READERS") {
    Ok(names) => names.split(',').map(String::from).collect(),
    Err(_) => Format::VARIANTS.iter().map(Format::to_string).chain(["labels".into(), "certificate".into()]).collect(),
});
/// The file for the readers that take a path instead of bytes.
static TEMPORARY_FILE: LazyLock<NamedTempFile> =
    LazyLock::new(|| NamedTempFile::with_suffix(".csv").expect("cannot create the temporary file"));

/// Decodes several options from one byte, as the digits of a mixed-radix number.
struct OptionSelector {
    /// The digits that have not been consumed.
    remaining_digits: usize,
}

impl OptionSelector {
    /// Consumes one digit, and returns it as an index below `count`.
    fn select_index(&mut self, count: usize) -> usize {
        let index = self.remaining_digits % count;
        self.remaining_digits /= count;
        index
    }

    fn select_value<T: Copy>(&mut self, values: &[T]) -> T {
        values[self.select_index(values.len())]
    }
}

/// Reads `bytes` as a graph or a table, and checks the invariants of the result.
fn fuzz_input_reader(format: Format, mut selector: OptionSelector, bytes: &[u8]) {
    let kind = selector.select_value(Kind::VARIANTS);
    let header = selector.select_value(Header::VARIANTS);
    // The index after the last variant selects the default order.
    let order = Order::VARIANTS.get(selector.select_index(Order::VARIANTS.len() + 1)).copied();
    let options = ReadOptions { format, kind, header, order, ..ReadOptions::default() };
    let Ok(input) = io::read_bytes("input", bytes.to_vec(), &options) else { return };
    // Formatting an id must not panic.
    for row in (0..input.rows()).rev().take(MAX_CHECKED_IDS) {
        let _ = input.ids.text(row);
    }
    if let Content::Graph(graph) = &input.content {
        assert_valid_adjacency(graph);
    }
}

/// Asserts that the adjacency lists are strictly sorted and symmetric, with positive weights and no self-loops.
fn assert_valid_adjacency(graph: &Graph) {
    for u in 0..graph.vertex_count().min(MAX_CHECKED_VERTICES) {
        assert!(graph.neighbours(u).is_sorted_by(|(previous, _), (next, _)| previous < next));
        for (v, weight) in graph.neighbours(u) {
            assert!(v != u && weight > 0.0);
            assert!(graph.neighbours(v).any(|reverse_arc| reverse_arc == (u, weight)));
        }
    }
}

/// Reads `path` with one of the readers of per-row values, and checks that a success has one value for each row.
fn fuzz_label_readers(path: &Path, mut selector: OptionSelector) {
    let ids = match selector.select_index(2) {
        0 => Ids::From(1),
        _ => Ids::Names(vec![b"a".into(), b"2".into(), b"=c".into()]),
    };
    let row_count = selector.select_value(&[1, 2, 3]);
    let result = match selector.select_index(4) {
        0 => io::read_labels(path, &ids, row_count).map(|values| values.len()),
        1 => io::read_pins(path, &ids, row_count).map(|values| values.len()),
        2 => io::read_classes(path, &ids, row_count).map(|values| values.len()),
        _ => io::read_sizes(path, &ids, row_count).map(|values| values.len()),
    };
    if let Ok(value_count) = result {
        assert_eq!(value_count, row_count);
    }
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let [reader_byte, options_byte, bytes @ ..] = data else { return };
    let reader_name = &READER_NAMES[usize::from(*reader_byte) % READER_NAMES.len()];
    let selector = OptionSelector { remaining_digits: usize::from(*options_byte) };
    if let Ok(format) = reader_name.parse() {
        return fuzz_input_reader(format, selector, bytes);
    }
    let path = TEMPORARY_FILE.path();
    std::fs::write(path, bytes).expect("cannot write the temporary file");
    if reader_name == "labels" {
        fuzz_label_readers(path, selector);
    } else {
        let _ = io::read_certificate(path);
    }
});
