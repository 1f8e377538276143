//! A builder for graphs whose files declare nodes and give attributes to edges: GML, GraphML and GEXF.
//!
//! An edge's weight is its attribute `weight`, or else its attribute `value`. A note lists all other edge attributes.

use std::borrow::Cow;
use std::collections::BTreeSet;

use tightcut_model::error::Result;
use tightcut_model::graph::EdgeBuffer;
use tightcut_model::message;
use tightcut_model::message::Parameter;

use super::ids::{Ids, Interner};
use super::input::{Input, Symmetry};
use super::number::parse_number;
use super::source::Source;
use super::text::{create_skipped_note, quote_text};

/// The attribute names that are equivalent to `weight`, in lowercase.
const WEIGHT_ATTRIBUTE_NAMES: [&str; 4] = ["weight", "weights", "edge weight", "edge_weight"];

/// The value of an attribute that may become an edge's weight.
#[derive(Clone, PartialEq)]
enum AttributeValue {
    /// A valid number.
    Number(f64),
    /// Any other text. It causes an error only if it is used as the weight.
    Text(Box<[u8]>),
}

/// The attributes that may become an edge's weight.
#[derive(Clone, Default)]
pub(super) struct WeightAttributes {
    /// The attribute `weight`, under any of the [`WEIGHT_ATTRIBUTE_NAMES`].
    weight: Option<AttributeValue>,
    /// The attribute `value`, which is the fallback.
    value: Option<AttributeValue>,
}

/// An edge whose endpoints are not resolved yet, because nodes may be declared after it.
pub(super) struct DeclaredEdge<'a> {
    /// Where the edge is declared.
    pub location: &'a [u8],
    /// The node ids of its source and its target.
    pub endpoints: [Cow<'a, [u8]>; 2],
    /// The attributes that may become its weight.
    pub attributes: WeightAttributes,
}

/// Collects the nodes and edges of a file, and a record of what it skips.
pub(super) struct AttributedGraphBuilder<'a> {
    /// The file.
    source: &'a Source,
    /// The vertex index of each node id.
    node_ids: Interner,
    /// The label of each vertex, which is empty if it has none.
    labels: Vec<Vec<u8>>,
    /// The edges, in file order.
    edges: Vec<DeclaredEdge<'a>>,
    /// The default values for edges that lack these attributes.
    defaults: WeightAttributes,
    /// The names of the unused edge attributes, quoted for a message.
    skipped_attributes: BTreeSet<String>,
    /// The names of the unrecognized elements, quoted for a message.
    skipped_elements: BTreeSet<String>,
    /// Whether nodes have an attribute `weight`.
    has_node_weights: bool,
}

impl<'a> AttributedGraphBuilder<'a> {
    pub fn new(source: &'a Source) -> Self {
        Self {
            source,
            node_ids: Interner::default(),
            labels: Vec::new(),
            edges: Vec::new(),
            defaults: WeightAttributes::default(),
            skipped_attributes: BTreeSet::new(),
            skipped_elements: BTreeSet::new(),
            has_node_weights: false,
        }
    }

    /// Declares a node. An id that equals an earlier one only after normalization refers to the same vertex; an exact
    /// duplicate is an error.
    pub fn add_node(&mut self, location: &[u8], id: &[u8], label: Vec<u8>) -> Result<()> {
        let vertex = self.node_ids.intern(id);
        if vertex == self.labels.len() {
            self.labels.push(label);
        } else if self.node_ids.names[vertex] == id {
            let reason = format!("the node {} is declared twice; node ids must be unique", quote_text(id));
            return Err(self.source.line_error(location, reason));
        }
        Ok(())
    }

    /// Records that nodes have the attribute `name`. Only `weight` gets a note, as no other could affect the cut.
    pub fn record_node_attribute(&mut self, name: &[u8]) {
        self.has_node_weights |= name.eq_ignore_ascii_case(b"weight");
    }

    /// Stores the edge attribute `name` in `attributes` if it may become the weight, and otherwise records it as
    /// skipped.
    pub fn set_edge_attribute(
        &mut self,
        location: &[u8],
        attributes: &mut WeightAttributes,
        name: &[u8],
        text: &[u8],
    ) -> Result<()> {
        let field = if WEIGHT_ATTRIBUTE_NAMES.iter().any(|candidate| name.eq_ignore_ascii_case(candidate.as_bytes())) {
            &mut attributes.weight
        } else if name.eq_ignore_ascii_case(b"value") {
            &mut attributes.value
        } else {
            self.skipped_attributes.insert(quote_text(name));
            return Ok(());
        };
        let value = match parse_number(text.trim_ascii()) {
            Some(number) => AttributeValue::Number(number),
            None => AttributeValue::Text(text.into()),
        };
        if field.as_ref().is_some_and(|previous| *previous != value) {
            let reason = format!("the edge has two values for {}; keep one", quote_text(name));
            return Err(self.source.line_error(location, reason));
        }
        *field = Some(value);
        Ok(())
    }

    /// Sets the default value of the edge attribute `name`.
    pub fn set_edge_default(&mut self, location: &[u8], name: &[u8], text: &[u8]) -> Result<()> {
        let mut defaults = std::mem::take(&mut self.defaults);
        self.set_edge_attribute(location, &mut defaults, name, text)?;
        self.defaults = defaults;
        Ok(())
    }

    /// Records that the unrecognized element `name` was skipped.
    pub fn record_skipped_element(&mut self, name: &[u8]) {
        self.skipped_elements.insert(quote_text(name));
    }

    pub fn add_edge(&mut self, edge: DeclaredEdge<'a>) {
        self.edges.push(edge);
    }

    /// Resolves the endpoints and the weights of the edges, and builds the graph.
    pub fn build(mut self) -> Result<Input> {
        let source = self.source;
        let mut edges = EdgeBuffer::default();
        let mut unweighted_count = 0;
        for DeclaredEdge { location, endpoints, attributes } in &self.edges {
            let weight_attribute = attributes.weight.as_ref().or(self.defaults.weight.as_ref());
            let value_attribute = attributes.value.as_ref().or(self.defaults.value.as_ref());
            if weight_attribute.is_some() && value_attribute.is_some() {
                self.skipped_attributes.insert(quote_text(b"value"));
            }
            let weight = match weight_attribute.or(value_attribute) {
                Some(AttributeValue::Number(weight)) => *weight,
                Some(AttributeValue::Text(text)) => source.parse_weight(location, Some(text))?,
                None => {
                    unweighted_count += 1;
                    1.0
                }
            };
            let u = self.find_vertex(location, &endpoints[0])?;
            let v = self.find_vertex(location, &endpoints[1])?;
            edges.push(u, v, weight).map_err(|reason| source.line_error(location, reason))?;
        }
        let vertex_count = self.labels.len();
        let ids = Ids::from_unique_labels(self.labels, vertex_count).unwrap_or(Ids::Names(self.node_ids.names));
        let mut input = Input::from_edge_buffers(&source.name, vertex_count, vec![edges], ids, Symmetry::NotExpected)?;
        if 0 < unweighted_count && unweighted_count < self.edges.len() {
            input.notes.push(message!("{unweighted_count} edges have no weight, and count as 1"));
        }
        input.notes.extend(create_skipped_note("the edge attributes", &self.skipped_attributes));
        input.notes.extend(create_skipped_note("the parts", &self.skipped_elements));
        if self.has_node_weights {
            input.notes.push(message!(
                "skipped: the node attribute \"weight\"; use {} for vertex weights",
                Parameter::VertexWeights
            ));
        }
        Ok(input)
    }

    /// Returns the vertex of the node `id`, which the edge at `location` refers to.
    fn find_vertex(&self, location: &[u8], id: &[u8]) -> Result<usize> {
        self.node_ids.get(id).ok_or_else(|| {
            let reason = format!("the edge names {}, which is not a declared node; declare it", quote_text(id));
            self.source.line_error(location, reason)
        })
    }
}
