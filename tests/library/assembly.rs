//! Graph assembly: the fast paths for building and parsing a graph agree with the general ones.

use std::collections::BTreeMap;

use proptest::prelude::*;
use tightcut::graph::{Order, gallery};
use tightcut::io::{self, ReadOptions};
use tightcut::points::Points;
use tightcut::{Graph, Settings};

use crate::assert_error;
use crate::files::{collect_ids, parse_input, unwrap_graph};

/// Number of vertices of the large test graphs.
const VERTEX_COUNT: usize = 9000;

/// An entry of the adjacency matrix: row, column and weight.
type MatrixEntry = (usize, usize, f64);

/// Asserts that `Graph::from_edges` agrees with the definition: duplicate entries are summed, and the weight of an edge
/// is the maximum over its two directions. Diagonal entries and zero weights give no arc.
#[track_caller]
fn assert_matches_reference(vertex_count: usize, entries: &[MatrixEntry]) {
    let mut weight_sums = BTreeMap::new();
    for &(u, v, weight) in entries {
        *weight_sums.entry((u, v)).or_insert(0.0) += weight;
    }
    let mut expected_arcs = BTreeMap::new();
    for (&(u, v), &weight_sum) in &weight_sums {
        if u != v && weight_sum > 0.0 {
            let reverse_weight_sum = weight_sums.get(&(v, u)).copied().unwrap_or(0.0);
            let weight = f64::max(weight_sum, reverse_weight_sum);
            expected_arcs.insert((u, v), weight);
            expected_arcs.insert((v, u), weight);
        }
    }
    let graph = Graph::from_edges(vertex_count, entries.iter().copied()).unwrap();
    assert!(collect_arcs(&graph).into_iter().eq(expected_arcs.into_iter().map(|((u, v), weight)| (u, v, weight))));
}

/// Collects both directions of each edge, sorted by row and column.
fn collect_arcs(graph: &Graph) -> Vec<MatrixEntry> {
    (0..graph.vertex_count()).flat_map(|u| graph.neighbours(u).map(move |(v, weight)| (u, v, weight))).collect()
}

/// Creates the sorted entries of a large symmetric matrix.
fn create_symmetric_entries() -> Vec<MatrixEntry> {
    collect_arcs(&gallery::power_law(VERTEX_COUNT, 4, 1))
}

/// Creates the same entries with one changed weight.
fn create_asymmetric_entries() -> Vec<MatrixEntry> {
    let mut entries = create_symmetric_entries();
    let (_, _, weight) = &mut entries[60_000];
    *weight = 3.0;
    entries
}

fn parse_edge_list_ids(text: &str) -> tightcut::Result<Vec<String>> {
    parse_input("a.edges", text).map(|input| collect_ids(&input))
}

/// Creates a graph with 12 vertices, in which vertices 0 and 1 are joined by an edge of weight 1.
fn create_clique_ring() -> Graph {
    gallery::ring_of_cliques(3, 4, 0.25)
}

proptest! {
    #![proptest_config(crate::create_proptest_config(3000))]

    /// On 4 vertices, sorted entries are often symmetric or nearly symmetric, which tests the condition of the fast
    /// path.
    #[test]
    fn from_edges_with_few_entries_matches_reference(
        mut entries in prop::collection::vec(
            (0..4usize, 0..4usize, prop::sample::select(&[1.0, 1.0, 1.0, 0.0, 0.1][..])),
            0..7,
        ),
        is_sorted: bool,
    ) {
        if is_sorted {
            entries.sort_by_key(|&(u, v, _)| (u, v));
        }
        assert_matches_reference(5, &entries);
    }
}

#[test]
fn from_edges_with_sorted_symmetric_entries_matches_reference() {
    assert_matches_reference(VERTEX_COUNT, &create_symmetric_entries());
}

#[test]
fn from_edges_with_one_asymmetric_weight_matches_reference() {
    assert_matches_reference(VERTEX_COUNT, &create_asymmetric_entries());
}

#[test]
fn from_edges_with_upper_triangle_matches_reference() {
    let mut entries = create_asymmetric_entries();
    entries.retain(|&(u, v, _)| u < v);
    assert_matches_reference(VERTEX_COUNT, &entries);
}

#[test]
fn from_edges_with_shuffled_and_duplicate_entries_matches_reference() {
    let mut entries = create_asymmetric_entries();
    entries.sort_by_key(|&(u, v, _)| (u * 7919 + v * 104_729) % 1009);
    entries.extend_from_within(..20_000);
    assert_matches_reference(VERTEX_COUNT, &entries);
}

/// An additional space after each separator makes every line use the general parser instead of the fast path.
#[test]
fn read_with_padded_separators_matches_fast_path() {
    let graph = gallery::power_law(VERTEX_COUNT, 3, 2);
    let edge_count = graph.edge_count();
    let weights = ["1", "2.0", "0.25", "1e-3", "007", "123456789", "+3"];
    let edge_lines: String = graph
        .edges()
        .zip(weights.iter().cycle())
        .map(|((u, v, _), weight)| format!("{} {} {weight}\n", u + 1, v + 1))
        .collect();
    let format_adjacency_line =
        |u: usize| graph.neighbours(u).map(|(v, _)| (v + 1).to_string()).collect::<Vec<_>>().join(" ") + "\n";
    let adjacency_lines: String = (0..VERTEX_COUNT).map(format_adjacency_line).collect();
    let mtx_header = "%%MatrixMarket matrix coordinate real general";
    let files = [
        ("a.mtx", format!("{mtx_header}\n{VERTEX_COUNT} {VERTEX_COUNT} {edge_count}\n{edge_lines}")),
        ("a.graph", format!("{VERTEX_COUNT} {edge_count}\n{adjacency_lines}")),
        ("a.csv", format!("source,target,weight\n{}", edge_lines.replace(' ', ","))),
        ("a.edges", edge_lines),
    ];
    for (file_name, text) in files {
        let compact_input = parse_input(file_name, &text).unwrap();
        let padded_input = parse_input(file_name, text.replace(' ', "  ").replace(',', ", ")).unwrap();
        assert_eq!(compact_input.ids, padded_input.ids, "{file_name}");
        let compact_graph = unwrap_graph(compact_input);
        assert_eq!(compact_graph.edge_count(), edge_count, "{file_name}");
        assert!(compact_graph == unwrap_graph(padded_input), "{file_name}");
    }
}

/// Chunks of lines are parsed in parallel, so a chunk boundary can fall on a line break inside a quoted id.
#[test]
fn read_with_text_ids_matches_integer_ids() {
    let graph = gallery::power_law(VERTEX_COUNT, 3, 3);
    let parse_with_ids = |format_id: fn(usize) -> String| {
        let edges = graph.edges().chain([(5, 5, 1.0)]);
        let rows: String = edges.map(|(u, v, _)| format!("{},{}\n", format_id(u), format_id(v))).collect();
        let options = ReadOptions { order: Some(Order::Appearance), ..ReadOptions::default() };
        io::read_bytes("a.csv", format!("source,target\n{rows}").into(), &options).unwrap()
    };
    let expected = parse_with_ids(|v| v.to_string());
    let id_formats: [fn(usize) -> String; 4] = [
        |v| format!("v{v}"),
        |v| format!("\"v{v}\""),
        |v| format!("\"v,\"\"{v}\""),
        |v| format!("\"v{}{v}\"", "\n".repeat(if v % 16 == 15 { 200 } else { 0 })),
    ];
    for input in id_formats.map(parse_with_ids) {
        let extract_digits = |row: usize| input.ids.text(row).replace(|c: char| !c.is_ascii_digit(), "");
        assert!((0..VERTEX_COUNT).all(|row| extract_digits(row) == expected.ids.text(row)), "{}", input.ids.text(0));
        assert_eq!(input.notes, expected.notes);
        assert!(unwrap_graph(input) == unwrap_graph(expected.clone()));
    }
}

#[test]
fn edge_list_with_quoted_fields_preserves_separators_in_ids() {
    assert_eq!(parse_edge_list_ids("a b\nb a\na c\nc b\n\"c\"\t \"a\tx y\"").unwrap(), ["a", "b", "c", "a\tx y"]);
    assert_eq!(parse_edge_list_ids("from,to,note\na,b,q\nb,5\" c,\"z\nw\"").unwrap(), ["a", "b", "5\" c"]);
}

#[test]
fn edge_list_with_unclosed_quote_returns_error() {
    for line_ending in ["", "\n"] {
        assert_error(parse_edge_list_ids(&format!("from,to\na,b\n5\" b,\"c\nc,d\nd,e{line_ending}")), "never closes");
    }
}

#[test]
fn edge_list_with_two_stray_quotes_reports_first_line() {
    let message = parse_input("a.csv", "from,to\na,b\nb,\"c\nc,d\nd,\"e\ne,f\n").unwrap_err().to_string();
    assert!(message.contains("line 3"), "{message}");
    assert!(message.contains("stray quotes"), "{message}");
}

#[test]
fn graph_through_sprs_matrix_round_trips() {
    let graph = create_clique_ring();
    let matrix = graph.to_sparse();
    assert_eq!(matrix.nnz(), 2 * graph.edge_count());
    assert_eq!(Graph::from_sparse(matrix.to_csc().view()).unwrap(), graph);
}

#[test]
fn graph_through_sparse_faer_matrix_round_trips() {
    let graph = create_clique_ring();
    assert_eq!(Graph::from_faer(graph.to_faer().as_ref()).unwrap(), graph);
}

#[test]
fn graph_through_dense_faer_matrix_round_trips() {
    let graph = create_clique_ring();
    let matrix = graph.to_faer().to_dense();
    assert_eq!(matrix[(0, 1)], 1.0);
    assert_eq!(matrix.sum(), 2.0 * graph.total_weight());
    assert_eq!(Graph::from_dense(matrix.as_ref()).unwrap(), graph);
}

#[test]
fn from_dense_with_non_square_matrix_returns_error() {
    let matrix = create_clique_ring().to_faer().to_dense();
    assert_error(Graph::from_dense(matrix.subrows(0, 5)), "square");
}

#[test]
fn points_from_matrix_has_one_point_per_row() {
    let matrix = create_clique_ring().to_faer().to_dense();
    let points = Points::from_matrix(matrix.subrows(0, 5)).unwrap();
    assert_eq!(points.len(), 5);
    assert_eq!(points.dimension(), 12);
    assert_eq!(points.get(4, 5), matrix[(4, 5)]);
}

#[test]
fn embedding_matrix_is_row_major_view_of_rows() {
    let settings = Settings { keep_embedding: true, ..Settings::new(3) };
    let embedding = tightcut::solve(&create_clique_ring(), &settings).unwrap().embedding.unwrap();
    assert_eq!(embedding.matrix().shape(), (12, 6));
    assert_eq!(embedding.matrix()[(1, 2)], embedding.rows[8]);
}
