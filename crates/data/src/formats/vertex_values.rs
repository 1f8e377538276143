//! The types that the readers of per-vertex values share.

use std::ops::Range;

use tightcut_model::message;
use tightcut_model::message::Message;

use super::source::Source;
use super::text::{quote_optional, split_lines};
use crate::table::column_inference::{is_cluster_name, is_vertex_weight_name};

/// The meaning of the values in a file with a value for each vertex.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// A cluster or a class for each vertex.
    Labels,
    /// The clusters of fixed vertices. Other vertices may be omitted.
    Pins,
    /// One or more weights for each vertex.
    Sizes,
}

/// The location of one value's text.
#[derive(Clone)]
pub(super) struct ValueCell {
    /// The byte offset of its row in the file, or the file's length if it has no line, as in an `.npy` array.
    pub file_offset: usize,
    /// The range of its text in [`VertexValues::buffer`].
    text_range: Range<usize>,
}

/// The unparsed values of all vertices.
#[derive(Default)]
pub(super) struct VertexValues {
    /// The concatenated texts of the values.
    buffer: Vec<u8>,
    /// The values in vertex order, with those of one vertex adjacent. It is `None` for a vertex that the file omits.
    pub cells: Vec<Option<ValueCell>>,
    /// Whether the values were assigned to vertices by id, as opposed to by position.
    pub is_matched_by_id: bool,
}

impl VertexValues {
    /// Stores `texts`, which are in vertex order. Those that are subslices of `source` keep their location.
    pub fn from_texts<'a>(source: &Source, texts: impl Iterator<Item = &'a [u8]>) -> Self {
        let mut values = Self::default();
        values.cells = texts.map(|text| Some(values.store_text(source.offset(text), text))).collect();
        values
    }

    /// Copies `text` to the buffer, without assigning it to a vertex.
    pub fn store_text(&mut self, file_offset: usize, text: &[u8]) -> ValueCell {
        let start = self.buffer.len();
        self.buffer.extend_from_slice(text);
        ValueCell { file_offset, text_range: start..self.buffer.len() }
    }

    /// The text of `cell`.
    pub fn text(&self, cell: &ValueCell) -> &[u8] {
        &self.buffer[cell.text_range.clone()]
    }
}

/// Whether `name` suggests a column of vertex weights or of cluster labels.
pub(super) fn is_value_column_name(name: &[u8]) -> bool {
    let name = String::from_utf8_lossy(name);
    is_vertex_weight_name(&name) || is_cluster_name(&name)
}

/// Creates the note that the line at `location` was treated as a header.
pub(super) fn create_header_note(source: &Source, location: &[u8]) -> Message {
    let text = quote_optional(split_lines(location).next());
    message!("line {} ({text}) was taken as a header", source.line_number(location))
}
