//! The XML graph formats GraphML, GEXF and Cytoscape's XGMML. All three have `node` and `edge` elements, and differ in
//! how they encode the attributes of an edge.

use std::borrow::Cow;

use foldhash::HashMap;
use quick_xml::XmlVersion;
use quick_xml::events::{BytesStart, Event};
use tightcut_model::error::{Error, Result};
use tightcut_model::message::Message;

use super::attributed_graph::{AttributedGraphBuilder, DeclaredEdge, WeightAttributes};
use super::input::Input;
use super::source::Source;

/// Maximum nesting depth of elements.
const MAX_DEPTH: usize = 200;
/// Elements that only group other elements.
const CONTAINER_ELEMENTS: [&str; 6] = ["graphml", "gexf", "nodes", "edges", "attvalues", "att"];
/// Elements with descriptions or drawing information, which are ignored without a note.
const PRESENTATION_ELEMENTS: [&str; 9] =
    ["desc", "meta", "port", "color", "position", "size", "shape", "thickness", "graphics"];
/// The XML attributes of an `edge` element that cannot affect its weight.
const STRUCTURAL_EDGE_ATTRIBUTES: [&str; 8] =
    ["id", "source", "target", "sourceport", "targetport", "directed", "type", "label"];

/// An open element.
enum Element<'a> {
    /// A graph, which may be nested in a node.
    Graph,
    /// GEXF's list of attribute declarations.
    AttributeList {
        /// Whether it declares attributes of edges.
        is_for_edges: bool,
    },
    /// The declaration of an edge attribute.
    AttributeDeclaration {
        /// The attribute's name.
        name: Vec<u8>,
    },
    /// The value of an edge attribute, or its default value.
    AttributeValue {
        /// The attribute's name.
        name: Vec<u8>,
        /// The text of the value that has been read so far.
        text: Vec<u8>,
    },
    /// An edge.
    Edge(DeclaredEdge<'a>),
    /// An element whose child elements are all ignored.
    Ignored,
    /// Any other element. Its children are parsed.
    Other,
}

/// The state of the event-driven parser.
struct Parser<'a> {
    /// The file.
    source: &'a Source,
    /// The nodes and edges that are complete.
    builder: AttributedGraphBuilder<'a>,
    /// The open elements, outermost first.
    open_elements: Vec<Element<'a>>,
    /// The name of each declared edge attribute, by its id.
    attribute_names: HashMap<Vec<u8>, Vec<u8>>,
    /// Whether a top-level graph has started.
    has_graph: bool,
    /// Where the current event starts.
    location: &'a [u8],
}

/// Reads a GraphML, GEXF or XGMML file.
pub(super) fn read(source: &Source) -> Result<Input> {
    let mut reader = quick_xml::Reader::from_reader(&source.bytes[..]);
    reader.config_mut().expand_empty_elements = true;
    let mut parser = Parser {
        source,
        builder: AttributedGraphBuilder::new(source),
        open_elements: Vec::new(),
        attribute_names: HashMap::default(),
        has_graph: false,
        location: &[],
    };
    loop {
        parser.location = &source.bytes[source.bytes.len().min(reader.buffer_position() as usize)..];
        match reader.read_event().map_err(|error| parser.syntax_error(&error))? {
            Event::Start(_) if parser.open_elements.len() >= MAX_DEPTH => {
                return Err(parser.line_error(format!("elements nest deeper than the limit of {MAX_DEPTH}")));
            }
            Event::Start(tag) => {
                let element = parser.start_element(&tag)?;
                parser.open_elements.push(element);
            }
            Event::Text(text) => parser.append_text(text.as_bytes()),
            Event::CData(text) => parser.append_text(text.as_bytes()),
            Event::GeneralRef(entity) => {
                let character = entity.resolve_char_ref().map_err(|error| parser.syntax_error(&error))?;
                parser.append_text(character.unwrap_or('&').to_string().as_bytes());
            }
            Event::End(_) => parser.end_element()?,
            Event::Eof if !parser.open_elements.is_empty() => {
                return Err(source.file_error("the XML ends inside an element; the file may be truncated"));
            }
            Event::Eof if !parser.has_graph => {
                return Err(source.file_error("there is no <graph> element: expected GraphML or GEXF"));
            }
            Event::Eof => return parser.builder.build(),
            _ => {}
        }
    }
}

impl<'a> Parser<'a> {
    /// Creates an error about the line of the current event.
    fn line_error(&self, message: impl Into<Message>) -> Error {
        self.source.line_error(self.location, message)
    }

    fn syntax_error(&self, error: &dyn std::fmt::Display) -> Error {
        self.line_error(format!("invalid XML: {error}"))
    }

    /// Returns the XML attributes of `tag` as `(name, value)`, with lowercase names.
    fn parse_xml_attributes(&self, tag: &BytesStart<'_>) -> Result<Vec<(String, Vec<u8>)>> {
        let mut attributes = Vec::new();
        for attribute in tag.attributes() {
            let attribute = attribute.map_err(|error| self.syntax_error(&error))?;
            let value =
                attribute.normalized_value(XmlVersion::Implicit1_0).map_err(|error| self.syntax_error(&error))?;
            attributes.push((attribute.key.as_ref().to_ascii_lowercase(), value.as_bytes().to_vec()));
        }
        Ok(attributes)
    }

    /// Handles a start `tag`, and returns the element that it opens.
    fn start_element(&mut self, tag: &BytesStart<'_>) -> Result<Element<'a>> {
        if matches!(self.open_elements.last(), Some(Element::Ignored | Element::AttributeValue { .. })) {
            return Ok(Element::Ignored);
        }
        let source = self.source;
        let location = self.location;
        let xml_attributes = self.parse_xml_attributes(tag)?;
        let get_optional =
            |key: &str| xml_attributes.iter().find(|(name, _)| name == key).map(|(_, value)| value.clone());
        let get_required = |key: &str| {
            get_optional(key).ok_or_else(|| source.line_error(location, format!("the attribute {key:?} is missing")))
        };
        let resolve_attribute_name = |id: Vec<u8>| self.attribute_names.get(&id).cloned().unwrap_or(id);
        let is_in_edge = self.open_elements.iter().any(|element| matches!(element, Element::Edge(_)));
        let parent = self.open_elements.last();
        let tag_name = tag.local_name().as_ref().to_ascii_lowercase();
        Ok(match tag_name.as_str() {
            "graph" => {
                let is_nested = self.open_elements.iter().any(|element| matches!(element, Element::Graph));
                if self.has_graph && !is_nested {
                    return Err(self.line_error("a second graph starts here; save each graph to its own file"));
                }
                self.has_graph = true;
                Element::Graph
            }
            "attributes" => {
                Element::AttributeList { is_for_edges: get_optional("class").is_some_and(|class| class == b"edge") }
            }
            "key" | "attribute" => {
                let id = get_required("id")?;
                let name = get_optional("attr.name").or_else(|| get_optional("title")).unwrap_or_else(|| id.clone());
                let is_for_edges = match parent {
                    Some(&Element::AttributeList { is_for_edges }) => is_for_edges,
                    _ => matches!(get_optional("for").as_deref(), None | Some(b"edge" | b"all")),
                };
                if is_for_edges {
                    self.attribute_names.insert(id, name.clone());
                    Element::AttributeDeclaration { name }
                } else {
                    self.builder.record_node_attribute(&name);
                    Element::Ignored
                }
            }
            "default" if let Some(Element::AttributeDeclaration { name }) = parent => {
                Element::AttributeValue { name: name.clone(), text: Vec::new() }
            }
            "node" => {
                self.builder.add_node(location, &get_required("id")?, Vec::new())?;
                Element::Other
            }
            "edge" => {
                let mut attributes = WeightAttributes::default();
                for (name, value) in &xml_attributes {
                    if !STRUCTURAL_EDGE_ATTRIBUTES.contains(&name.as_str()) {
                        self.builder.set_edge_attribute(location, &mut attributes, name.as_bytes(), value)?;
                    }
                }
                let endpoints = [get_required("source")?, get_required("target")?].map(Cow::Owned);
                Element::Edge(DeclaredEdge { location, endpoints, attributes })
            }
            // GraphML.
            "data" if is_in_edge => {
                Element::AttributeValue { name: resolve_attribute_name(get_required("key")?), text: Vec::new() }
            }
            // GEXF.
            "attvalue" if is_in_edge => {
                let id = get_optional("id").map_or_else(|| get_required("for"), Ok)?;
                Element::AttributeValue { name: resolve_attribute_name(id), text: get_required("value")? }
            }
            // XGMML.
            "att" if is_in_edge => {
                Element::AttributeValue { name: get_required("name")?, text: get_optional("value").unwrap_or_default() }
            }
            "hyperedge" => return Err(self.line_error("hyperedges are not supported; replace each by plain edges")),
            "locator" => {
                return Err(self.line_error("this part of the graph is in another file; save the graph as one file"));
            }
            "data" | "attvalue" | "options" => Element::Ignored,
            name if PRESENTATION_ELEMENTS.contains(&name) => Element::Ignored,
            name if CONTAINER_ELEMENTS.contains(&name) => Element::Other,
            name => {
                self.builder.record_skipped_element(format!("<{name}>").as_bytes());
                Element::Other
            }
        })
    }

    /// Appends `fragment` to the open attribute value, if there is one. Text in its child elements counts too.
    fn append_text(&mut self, fragment: &[u8]) {
        let innermost = self.open_elements.iter_mut().rfind(|element| !matches!(element, Element::Ignored));
        if let Some(Element::AttributeValue { text, .. }) = innermost {
            text.extend_from_slice(fragment);
        }
    }

    fn end_element(&mut self) -> Result<()> {
        match self.open_elements.pop() {
            Some(Element::Edge(edge)) => self.builder.add_edge(edge),
            Some(Element::AttributeValue { name, text }) if !text.trim_ascii().is_empty() => {
                match self.open_elements.iter_mut().rfind(|element| matches!(element, Element::Edge(_))) {
                    Some(Element::Edge(edge)) => {
                        self.builder.set_edge_attribute(self.location, &mut edge.attributes, &name, &text)?;
                    }
                    _ => self.builder.set_edge_default(self.location, &name, &text)?,
                }
            }
            _ => {}
        }
        Ok(())
    }
}
