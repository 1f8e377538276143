//! Detection of a file's format from its magic number, its name and its first lines.

use std::path::Path;

use tightcut_model::error::Result;
use tightcut_model::read_options::Format;

use super::source::Source;
use super::text::{is_comment, split_lines, split_tokens};
use super::{dimacs, metis};

/// Number of leading bytes that are searched for a banner or an opening tag.
const HEAD_LENGTH: usize = 1000;

/// Returns the lowercase extension of `file_name`, ignoring a final `.gz`.
pub(super) fn get_extension(file_name: &str) -> String {
    let file_name = file_name.to_lowercase();
    let path = Path::new(file_name.strip_suffix(".gz").unwrap_or(&file_name));
    path.extension().map(|extension| extension.to_string_lossy().into_owned()).unwrap_or_default()
}

/// Returns the format that a lowercase `extension` denotes, or [`Format::Auto`] if it is unknown.
pub(super) fn get_format_by_extension(extension: &str) -> Format {
    match extension {
        "mtx" | "mm" => Format::Mtx,
        "graph" | "metis" | "mgraph" | "chaco" => Format::Metis,
        "edges" | "edgelist" | "el" | "konect" | "ncol" => Format::Edges,
        "csv" | "tsv" => Format::Table,
        "gml" => Format::Gml,
        "graphml" => Format::Graphml,
        "gexf" => Format::Gexf,
        "dimacs" => Format::Dimacs,
        "net" | "paj" => Format::Pajek,
        "npy" => Format::Npy,
        "npz" => Format::Npz,
        "parquet" | "pq" => Format::Parquet,
        "jsonl" | "ndjson" => Format::Jsonl,
        _ => Format::Auto,
    }
}

/// Whether the extension of `file_name` is `.csv` or `.tsv`.
pub(super) fn has_table_extension(file_name: &str) -> bool {
    get_format_by_extension(&get_extension(file_name)) == Format::Table
}

/// Returns the binary format whose magic number `bytes` starts with, or [`Format::Auto`] if there is none.
pub(super) fn detect_binary_format(bytes: &[u8]) -> Format {
    if bytes.starts_with(b"\x93NUMPY") {
        Format::Npy
    } else if bytes.starts_with(b"PK\x03\x04") {
        Format::Npz
    } else if bytes.starts_with(b"PAR1") {
        Format::Parquet
    } else {
        Format::Auto
    }
}

/// Returns the format of a text file. Rejects a known but unsupported format, which would otherwise be parsed as a
/// table and give a wrong graph.
pub(super) fn detect_text_format(source: &Source) -> Result<Format> {
    let format = detect_supported_format(source);
    if matches!(format, Format::Table | Format::Edges)
        && let Some(name) = detect_unsupported_format(source)
    {
        return Err(source.file_error(format!("unsupported format: {name}; convert it to an edge list or to GraphML")));
    }
    Ok(format)
}

/// Tests the banner first, then the extension, then the first lines. The fallback is [`Format::Table`].
fn detect_supported_format(source: &Source) -> Format {
    let first_line = split_lines(&source.bytes).find(|line| !is_comment(line)).unwrap_or_default();
    let first_token = split_tokens(first_line).next().unwrap_or_default().to_ascii_lowercase();
    let head = &source.bytes[..source.bytes.len().min(HEAD_LENGTH)];
    let extension_format = get_format_by_extension(&get_extension(&source.name));
    let has_matrix_market_banner =
        split_tokens(head).next().is_some_and(|token| token.to_ascii_lowercase().ends_with(b"%matrixmarket"));
    let has_konect_banner = head.starts_with(b"% sym ") || head.starts_with(b"% asym ") || head.starts_with(b"% bip ");
    let is_json_object = |line: &[u8]| line.starts_with(b"{\"") && line.trim_ascii_end().ends_with(b"}");
    match &first_token[..] {
        _ if has_matrix_market_banner => Format::Mtx,
        b"*vertices" | b"*network" => Format::Pajek,
        _ if first_token.starts_with(b"<") && memchr::memmem::find(head, b"<gexf").is_some() => Format::Gexf,
        _ if [&b"<?xml"[..], b"<graph", b"<!"].iter().any(|tag| first_token.starts_with(tag)) => Format::Graphml,
        _ if dimacs::matches_format(source) => Format::Dimacs,
        _ if extension_format != Format::Auto => extension_format,
        _ if is_json_object(first_line) && split_lines(source.text_after(first_line)).any(is_json_object) => {
            Format::Jsonl
        }
        b"graph" | b"graph[" | b"creator" | b"version" if head.contains(&b'[') => Format::Gml,
        _ if has_konect_banner => Format::Edges,
        _ if metis::matches_format(source) => Format::Metis,
        _ => Format::Table,
    }
}

/// Returns the name of the file's format if it is a known graph format without a reader.
fn detect_unsupported_format(source: &Source) -> Option<&'static str> {
    let first_line = split_lines(&source.bytes).find(|line| !is_comment(line) && !line.starts_with(b"//"))?;
    let first_token = split_tokens(first_line).next()?.to_ascii_lowercase();
    match (&*get_extension(&source.name), &first_token[..]) {
        ("dot" | "gv", _) => Some("Graphviz"),
        (_, b"graph" | b"digraph" | b"strict") if first_line.contains(&b'{') => Some("Graphviz"),
        ("json" | "cyjs", _) | (_, [b'{'] | [b'{', b'"', ..]) => Some("JSON"),
        ("adjlist", _) => Some("adjacency list"),
        ("lgl", _) => Some("LGL"),
        ("sif", _) => Some("SIF"),
        ("gdf", _) | (_, [b'n', b'o', b'd', b'e', b'd', b'e', b'f', b'>', ..]) => Some("GDF"),
        ("dl", _) => Some("UCINET DL"),
        (_, b"(tlp") => Some("Tulip"),
        (_, b"leda.graph") => Some("LEDA"),
        _ => None,
    }
}
