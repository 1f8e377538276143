//! The GML format: nested lists of keys and values. Keys are case-insensitive.

use std::borrow::Cow;

use tightcut_model::error::Result;

use super::attributed_graph::{AttributedGraphBuilder, DeclaredEdge, WeightAttributes};
use super::input::Input;
use super::source::Source;
use super::text::quote_text;

/// Iterates over the tokens of `text`: brackets, strings with their quotes, and unquoted words. It skips `#` comments.
fn tokenize(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        text = text.trim_ascii_start();
        while text.first() == Some(&b'#') {
            text = text[memchr::memchr(b'\n', text).unwrap_or(text.len())..].trim_ascii_start();
        }
        let length = match text.first()? {
            b'[' | b']' => Some(1),
            b'"' => memchr::memchr(b'"', &text[1..]).map(|content_length| content_length + 2),
            _ => text.iter().position(|byte| byte.is_ascii_whitespace() || b"[]".contains(byte)),
        };
        let (token, rest) = text.split_at(length.unwrap_or(text.len()));
        text = rest;
        Some(token)
    })
}

/// Resolves the character entities in `label`, such as `&#233;`. A label that cannot be decoded is returned unchanged.
fn unescape_label(label: &[u8]) -> Vec<u8> {
    let text = std::str::from_utf8(label).ok().and_then(|text| quick_xml::escape::unescape(text).ok());
    text.map_or(label.to_vec(), |text| text.as_bytes().to_vec())
}

fn matches_key(key: &[u8], expected: &str) -> bool {
    key.eq_ignore_ascii_case(expected.as_bytes())
}

fn is_node_or_edge(key: &[u8]) -> bool {
    matches_key(key, "node") || matches_key(key, "edge")
}

/// The fields of the node or edge that is being parsed.
#[derive(Default)]
struct ElementFields<'a> {
    /// A node's id.
    id: Option<&'a [u8]>,
    /// A node's label.
    label: Option<&'a [u8]>,
    /// The node id of an edge's source.
    source: Option<&'a [u8]>,
    /// The node id of an edge's target.
    target: Option<&'a [u8]>,
    /// The attributes that may become an edge's weight.
    attributes: WeightAttributes,
}

impl<'a> ElementFields<'a> {
    /// Returns the field that stores `key`, or `None` if `key` is an attribute.
    fn get_field_mut(&mut self, key: &[u8]) -> Option<&mut Option<&'a [u8]>> {
        match key {
            _ if matches_key(key, "id") => Some(&mut self.id),
            _ if matches_key(key, "label") => Some(&mut self.label),
            _ if matches_key(key, "source") => Some(&mut self.source),
            _ if matches_key(key, "target") => Some(&mut self.target),
            _ => None,
        }
    }
}

/// The state of the token-by-token parser.
struct Parser<'a> {
    /// The file.
    source: &'a Source,
    /// The nodes and edges that are complete.
    builder: AttributedGraphBuilder<'a>,
    /// The keys of the open lists, outermost first.
    open_lists: Vec<&'a [u8]>,
    /// The fields of the open node or edge.
    fields: ElementFields<'a>,
    /// The number of top-level `graph` lists so far.
    graph_count: usize,
}

/// Reads a GML file.
pub(super) fn read(source: &Source) -> Result<Input> {
    let mut parser = Parser {
        source,
        builder: AttributedGraphBuilder::new(source),
        open_lists: Vec::new(),
        fields: ElementFields::default(),
        graph_count: 0,
    };
    let mut tokens = tokenize(&source.bytes);
    while let Some(key) = tokens.next() {
        if key == b"]" {
            parser.close_list(key)?;
            continue;
        }
        let is_valid_key = key != b"[" && key[0] != b'"';
        match tokens.next() {
            Some(value) if is_valid_key && value != b"]" => parser.parse_pair(key, value)?,
            _ => {
                let reason = format!("expected a key and its value, but found {}", quote_text(key));
                return Err(source.line_error(key, reason));
            }
        }
    }
    if !parser.open_lists.is_empty() {
        let depth = parser.open_lists.len();
        return Err(source.file_error(format!("{depth} brackets are never closed; the file may be truncated")));
    }
    if parser.graph_count != 1 {
        return Err(source.file_error(format!("expected one \"graph [ … ]\", but found {}", parser.graph_count)));
    }
    parser.builder.build()
}

impl<'a> Parser<'a> {
    /// The key of the innermost open list, if that is a node or an edge of the graph.
    fn get_open_element(&self) -> Option<&'a [u8]> {
        match self.open_lists[..] {
            [root, element] if matches_key(root, "graph") && is_node_or_edge(element) => Some(element),
            _ => None,
        }
    }

    /// Handles the closing `bracket` of a list. If the list is a node or an edge, it is added to the graph.
    fn close_list(&mut self, bracket: &[u8]) -> Result<()> {
        let element = self.get_open_element();
        if self.open_lists.pop().is_none() {
            return Err(self.source.line_error(bracket, "this ] has no matching [; remove it"));
        }
        let Some(element) = element else { return Ok(()) };
        match std::mem::take(&mut self.fields) {
            ElementFields { id: Some(id), label, .. } if matches_key(element, "node") => {
                self.builder.add_node(element, id, label.map_or_default(unescape_label))
            }
            ElementFields { source: Some(source), target: Some(target), attributes, .. }
                if matches_key(element, "edge") =>
            {
                let endpoints = [source, target].map(Cow::Borrowed);
                self.builder.add_edge(DeclaredEdge { location: element, endpoints, attributes });
                Ok(())
            }
            _ => Err(self.source.line_error(element, "a node needs an id, and an edge needs a source and a target")),
        }
    }

    /// Handles a `key` and its `value`, which is `[` if it opens a list.
    fn parse_pair(&mut self, key: &'a [u8], value: &'a [u8]) -> Result<()> {
        let opens_list = value == b"[";
        let is_at_top_level = self.open_lists.is_empty();
        let is_in_graph = matches!(self.open_lists[..], [root] if matches_key(root, "graph"));
        if opens_list && is_node_or_edge(key) {
            if !is_in_graph {
                let reason = "this node or edge is not directly inside \"graph [\"; check the brackets";
                return Err(self.source.line_error(key, reason));
            }
        } else if let Some(element) = self.get_open_element() {
            self.parse_element_pair(element, key, value)?;
        } else if opens_list && is_at_top_level && matches_key(key, "graph") {
            self.graph_count += 1;
        } else if opens_list && (is_at_top_level || is_in_graph) {
            self.builder.record_skipped_element(key);
        }
        if opens_list {
            self.open_lists.push(key);
        }
        Ok(())
    }

    /// Handles a `key` and its `value` directly inside `element`, which is a node or an edge.
    fn parse_element_pair(&mut self, element: &[u8], key: &'a [u8], value: &'a [u8]) -> Result<()> {
        let text = value.strip_circumfix(b"\"", b"\"").unwrap_or(value);
        if value != b"["
            && let Some(field) = self.fields.get_field_mut(key)
        {
            if field.replace(text).is_some_and(|previous| previous != text) {
                return Err(self.source.line_error(key, format!("the key {} occurs twice; keep one", quote_text(key))));
            }
        } else if matches_key(element, "edge") {
            self.builder.set_edge_attribute(key, &mut self.fields.attributes, key, text)?;
        } else {
            self.builder.record_node_attribute(key);
        }
        Ok(())
    }
}
