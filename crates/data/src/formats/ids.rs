//! The ids of an input's vertices: storage, normalization and lookup.

use std::borrow::Cow;

use foldhash::HashMap;
use rayon::slice::ParallelSliceMut;
use tightcut_model::ensure;
use tightcut_model::error::Result;
use unicode_normalization::UnicodeNormalization;

use super::number::{IntegralFloat, parse_number};

/// Returns the canonical form in which ids are compared. An integer becomes its plain digits. Other text is converted
/// to Unicode NFC after mapping full-width characters to their narrow forms, as in RFC 8265. Leading zeros and case
/// remain significant.
pub(super) fn normalize_id(id: &[u8]) -> Cow<'_, [u8]> {
    if id.is_ascii() {
        return IntegralFloat::parse(id).map_or(id.into(), |float| float.digits.into_bytes().into());
    }
    let Ok(text) = str::from_utf8(id) else { return id.into() };
    let mut narrow_text = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\u{3000}' | '\u{ff00}'..='\u{ffef}' => narrow_text.extend([character].into_iter().nfkd()),
            _ => narrow_text.push(character),
        }
    }
    narrow_text.nfc().collect::<String>().into_bytes().into()
}

/// Returns the value of `id` if it is an integer.
pub(super) fn parse_integer_id(id: &[u8]) -> Option<i128> {
    str::from_utf8(id).ok()?.parse().ok()
}

/// Sorts `indices` by their entries in `ids`, which must be distinct: numerically if `are_integers`, otherwise as
/// bytes.
pub(super) fn sort_by_id(indices: &mut [u32], ids: &[impl AsRef<[u8]> + Sync], are_integers: bool) {
    indices.par_sort_unstable_by_key(|&index| {
        let id = ids[index as usize].as_ref();
        let value = if are_integers { parse_integer_id(id) } else { None };
        (value, id)
    });
}

/// Prefixes a CSV cell with an apostrophe if a spreadsheet would evaluate it as a formula.
pub(super) fn escape_csv_formula(cell: Cow<'_, [u8]>) -> Cow<'_, [u8]> {
    let starts_like_formula =
        matches!(cell.trim_ascii_start(), [b'=' | b'+' | b'-' | b'@', ..]) || matches!(*cell, [b'\t' | b'\r', ..]);
    if starts_like_formula && !parse_number(&cell).is_some_and(f64::is_finite) {
        [b"'", &*cell].concat().into()
    } else {
        cell
    }
}

/// The id of each vertex or row. Ids are text, and keep the bytes that they have in the input.
#[derive(Clone, Debug, PartialEq)]
pub enum Ids {
    /// Consecutive integers that start at this value.
    From(usize),
    /// Integers in any order.
    Numbers(Vec<u32>),
    /// Arbitrary text.
    Names(Vec<Vec<u8>>),
    /// The two sides of a bipartite graph, one after the other. An id has the form `side:id`, such as `user:17`.
    Sides(Box<Sides>),
}

/// The ids of the two sides of a bipartite graph.
#[derive(Clone, Debug, PartialEq)]
pub struct Sides {
    /// The name of each side.
    pub names: [String; 2],
    /// The ids within each side.
    pub ids: [Ids; 2],
    /// The number of vertices on the first side.
    pub split: usize,
}

impl Sides {
    /// Returns the name of the side that contains `vertex`, and the vertex's id within that side.
    ///
    /// # Panics
    ///
    /// If that side has no id for `vertex`.
    pub fn of(&self, vertex: usize) -> (&str, Cow<'_, [u8]>) {
        if vertex < self.split {
            (&self.names[0], self.ids[0].bytes(vertex))
        } else {
            (&self.names[1], self.ids[1].bytes(vertex - self.split))
        }
    }
}

impl Ids {
    /// The number of leading rows that have an id, or `None` if every row has one.
    #[doc(hidden)]
    pub fn row_count(&self) -> Option<usize> {
        match self {
            Self::From(_) => None,
            Self::Numbers(numbers) => Some(numbers.len()),
            Self::Names(names) => Some(names.len()),
            Self::Sides(sides) => match sides.ids[0].row_count() {
                Some(first_count) if first_count < sides.split => Some(first_count),
                _ => sides.ids[1].row_count().map(|second_count| second_count.saturating_add(sides.split)),
            },
        }
    }

    /// Checks that there is exactly one id for each of `row_count` rows.
    #[doc(hidden)]
    pub fn validate_count(&self, row_count: usize) -> Result<()> {
        let count = self.row_count().unwrap_or(row_count);
        ensure!(count == row_count, "invalid ids of length {count}: expected {row_count}, one for each row or vertex");
        Ok(())
    }

    /// The id of `row`, with the bytes that it has in the input.
    ///
    /// # Panics
    ///
    /// If there is no id for `row`.
    pub fn bytes(&self, row: usize) -> Cow<'_, [u8]> {
        match self {
            Self::From(first) => (*first as u128 + row as u128).to_string().into_bytes().into(),
            Self::Numbers(numbers) => numbers[row].to_string().into_bytes().into(),
            Self::Names(names) => names[row].as_slice().into(),
            Self::Sides(sides) => {
                let (side_name, id) = sides.of(row);
                [side_name.as_bytes(), b":", &id].concat().into()
            }
        }
    }

    /// The id of `row` for display, with invalid UTF-8 replaced.
    ///
    /// # Panics
    ///
    /// If there is no id for `row`.
    pub fn text(&self, row: usize) -> String {
        String::from_utf8_lossy(&self.bytes(row)).into_owned()
    }

    /// Returns the id of `row` as a CSV cell that a spreadsheet will not evaluate as a formula.
    #[doc(hidden)]
    pub fn to_csv_cell(&self, row: usize) -> Cow<'_, [u8]> {
        escape_csv_formula(self.bytes(row))
    }

    /// Returns the ids of `rows`, in that order.
    #[doc(hidden)]
    pub fn select_rows(&self, rows: impl Iterator<Item = usize>) -> Self {
        match self {
            Self::Numbers(numbers) => Self::Numbers(rows.map(|row| numbers[row]).collect()),
            _ => Self::Names(rows.map(|row| self.bytes(row).into_owned()).collect()),
        }
    }

    /// Builds a map from id to row for the first `row_count` rows. It also has the CSV-escaped and the normalized form
    /// of each id, but an exact match takes precedence.
    #[doc(hidden)]
    pub fn build_index(&self, row_count: usize) -> IdIndex<'_> {
        let mut rows: HashMap<_, _> = (0..row_count).map(|row| (self.bytes(row), row)).collect();
        let is_unique = rows.len() == row_count;
        if self.is_textual() {
            for row in 0..row_count {
                rows.entry(self.to_csv_cell(row)).or_insert(row);
            }
        }
        if let Self::Names(names) = self {
            for (row, name) in names.iter().take(row_count).enumerate() {
                rows.entry(normalize_id(name)).or_insert(row);
            }
        }
        IdIndex { rows, is_unique }
    }

    /// Whether an id can contain characters other than digits.
    pub(super) fn is_textual(&self) -> bool {
        matches!(self, Self::Names(_) | Self::Sides(_))
    }

    /// Uses `labels` as ids if each of `vertex_count` vertices has a unique, non-empty label.
    pub(super) fn from_unique_labels(labels: Vec<Vec<u8>>, vertex_count: usize) -> Option<Self> {
        let is_complete = labels.len() == vertex_count && labels.iter().all(|label| !label.is_empty());
        let ids = Self::Names(labels);
        (is_complete && ids.build_index(vertex_count).is_unique).then_some(ids)
    }
}

/// A map from id to row.
pub struct IdIndex<'a> {
    /// The row of each id, under every accepted form of that id.
    rows: HashMap<Cow<'a, [u8]>, usize>,
    /// Whether all ids are distinct.
    pub is_unique: bool,
}

impl IdIndex<'_> {
    /// Returns the row whose id equals `id`, either exactly or after normalization.
    pub fn find_row(&self, id: &[u8]) -> Option<usize> {
        self.rows.get(id).or_else(|| self.rows.get(&*normalize_id(id))).copied()
    }
}

/// Assigns indices to names in order of first appearance. Names with the same normalized form share an index.
#[derive(Default)]
pub(super) struct Interner {
    /// The index of each normalized name. The hash is randomly seeded, because the names are untrusted input.
    indices: HashMap<Vec<u8>, u32>,
    /// For each index, the name as it first appeared.
    pub names: Vec<Vec<u8>>,
}

impl Interner {
    /// Returns the index of `name`, and assigns the next one if `name` is new.
    pub fn intern(&mut self, name: &[u8]) -> usize {
        if let Some(index) = self.get(name) {
            return index;
        }
        self.indices.insert(normalize_id(name).into_owned(), self.names.len() as u32);
        self.names.push(name.to_vec());
        self.names.len() - 1
    }

    /// Returns the index of `name` if it has been interned.
    pub fn get(&self, name: &[u8]) -> Option<usize> {
        self.indices.get(&*normalize_id(name)).map(|&index| index as usize)
    }
}

/// Converts class names to integer labels, which are assigned in order of first appearance.
pub(super) fn encode_classes(class_names: &[Vec<u8>]) -> Vec<i32> {
    let mut interner = Interner::default();
    class_names.iter().map(|name| interner.intern(name) as i32).collect()
}
