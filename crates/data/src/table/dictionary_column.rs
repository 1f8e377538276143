//! The attribute dictionary that NetworkX writes after the endpoints of an edge: `{'weight': 4, 'color': 'red'}`.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use tightcut_model::error::Result;
use tightcut_model::message::Message;

use super::Table;
use super::column_inference::{WEIGHT_NAMES, normalize_name};
use crate::formats::text::{create_skipped_note, quote_optional, quote_text};

/// Splits a Python dictionary into its unquoted `[key, value]` pairs. Returns `None` if `cell` is not a dictionary.
fn parse_dictionary(cell: &[u8]) -> Option<Vec<[&[u8]; 2]>> {
    let text = cell.strip_circumfix(b"{", b"}")?;
    // Keys and values alternate.
    let mut items = Vec::new();
    let mut item_start = 0;
    let mut bracket_depth = 0usize;
    let mut open_quote = None;
    let mut is_escaped = false;
    for (offset, &byte) in text.iter().enumerate() {
        let item_terminator = if items.len() % 2 == 0 { b':' } else { b',' };
        match (open_quote, byte) {
            _ if is_escaped => is_escaped = false,
            (Some(_), b'\\') => is_escaped = true,
            (Some(quote), _) if byte == quote => open_quote = None,
            (None, b'\'' | b'"') => open_quote = Some(byte),
            (None, b'(' | b'[' | b'{') => bracket_depth += 1,
            (None, b')' | b']' | b'}') => bracket_depth = bracket_depth.checked_sub(1)?,
            (None, _) if bracket_depth == 0 && byte == item_terminator => {
                items.push(unquote_item(&text[item_start..offset]));
                item_start = offset + 1;
            }
            _ => {}
        }
    }
    let last_item = &text[item_start..];
    if !last_item.trim_ascii().is_empty() {
        items.push(unquote_item(last_item));
    }
    let (pairs, remainder) = items.as_chunks();
    (remainder.is_empty() && open_quote.is_none() && bracket_depth == 0).then(|| pairs.to_vec())
}

/// Removes the surrounding whitespace and quotes of a key or a value.
fn unquote_item(item: &[u8]) -> &[u8] {
    let item = item.trim_ascii();
    item.strip_circumfix(b"'", b"'").or(item.strip_circumfix(b"\"", b"\"")).unwrap_or(item)
}

/// A column of attribute dictionaries.
pub(crate) struct DictionaryColumn {
    /// The column's index.
    column: usize,
    /// The key whose value is the edge weight.
    pub weight_key: Vec<u8>,
    /// The other keys that were encountered, quoted for a message.
    skipped_keys: Mutex<BTreeSet<String>>,
}

impl DictionaryColumn {
    /// Returns `None` if no sampled cell of `column` is a dictionary.
    pub fn detect(table: &Table<'_>, column: usize) -> Option<Self> {
        let dictionaries: Vec<_> = table.column_cells(column).filter_map(parse_dictionary).collect();
        if dictionaries.is_empty() {
            return None;
        }
        let keys = || dictionaries.iter().flatten().map(|&[key, _]| key);
        let weight_key = WEIGHT_NAMES.iter().find_map(|&name| keys().find(|key| normalize_name(key) == name));
        Some(Self { column, weight_key: weight_key.unwrap_or(b"weight").to_vec(), skipped_keys: Mutex::default() })
    }

    /// Returns the weight in a row's dictionary, or 1 if it has none.
    pub fn parse_weight(&self, table: &Table<'_>, location: &[u8], cells: &[&[u8]]) -> Result<f64> {
        let cell = cells.get(self.column).copied();
        let Some(pairs) = cell.and_then(parse_dictionary) else {
            let reason =
                format!("expected two ids without spaces and a dictionary, but found {}", quote_optional(cell));
            return Err(table.source.line_error(location, reason));
        };
        let mut weight = 1.0;
        for [key, value] in pairs {
            if key == self.weight_key {
                weight = table.source.parse_weight(location, Some(value))?;
            } else {
                self.skipped_keys.lock().unwrap_or_else(PoisonError::into_inner).insert(quote_text(key));
            }
        }
        Ok(weight)
    }

    /// Creates the note that lists the keys skipped so far.
    pub fn create_skipped_keys_note(&self) -> Option<Message> {
        create_skipped_note("the edge attributes", &self.skipped_keys.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
