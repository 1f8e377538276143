//! One reader and writer for each file format, and the code that they share.
//!
//! [`read`] loads a [`source`], lets [`detect`] identify its format, and calls that format's reader, which returns an
//! [`input`]. [`mod@write`] selects a writer by the extension of an [`output`].

mod attributed_graph;
pub(crate) mod certificate;
mod data_frame;
mod delimited;
mod destination;
mod detect;
mod dimacs;
mod edge_list;
mod fast_path;
mod gml;
pub(crate) mod ids;
pub(crate) mod input;
mod json_lines;
pub(crate) mod labels;
mod matrix_market;
mod metis;
mod named_matrix;
mod npz;
pub(crate) mod number;
mod numpy;
pub(crate) mod output;
mod pajek;
mod parquet;
mod point_table;
pub(crate) mod read;
pub(crate) mod sheet;
mod sheet_writer;
pub(crate) mod source;
pub(crate) mod text;
pub(crate) mod vertex_attributes;
mod vertex_table;
pub(crate) mod vertex_values;
mod vertex_weights;
pub(crate) mod write;
mod xml;
