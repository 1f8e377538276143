//! Reading and writing graph formats.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use tightcut::io::{self, Ids, Output};
use tightcut::{Graph, Objective, Settings, SizeLimits};

use super::{GRAPH_SAMPLES, parse_input, unwrap_graph};
use crate::assert_error;

/// A METIS file of a path on 4 vertices, with the vertex weights (1, 9), (1, 9), (1, 1) and (1, 1).
const MULTI_WEIGHT_METIS_FILE: &str = "4 3 010 2\n1 9 2\n1 9 1 3\n1 1 2 4\n1 1 3\n";

fn compress_gzip(bytes: &[u8], level: Compression) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), level);
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn create_multi_weight_graph() -> Graph {
    unwrap_graph(parse_input("a.graph", MULTI_WEIGHT_METIS_FILE).unwrap())
}

/// Returns the weight of the self-loop at the isolated vertex of one of [`GRAPH_SAMPLES`], or 0 if there is none.
fn find_self_loop_weight(sample: &str) -> f64 {
    if sample.contains("4 4 9") {
        9.0
    } else if ["\n4 4 1", "40\t40\t1", "d d {}", "4,4,"].iter().any(|entry| sample.contains(entry)) {
        1.0
    } else {
        0.0
    }
}

#[test]
fn read_in_each_format_and_encoding_gives_same_graph() {
    for (file_name, text) in GRAPH_SAMPLES {
        let expected = Graph::from_edges(4, [(0, 1, 2.0), (1, 2, 0.5), (3, 3, find_self_loop_weight(text))]).unwrap();
        let text_with_bom = format!("\u{feff}{text}");
        let encodings: [Vec<u8>; 6] = [
            text.into(),
            text.replace('\n', "\r\n").into(),
            text.replace('\n', "\r").into(),
            text_with_bom.as_str().into(),
            text_with_bom.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            compress_gzip(text.as_bytes(), Compression::fast()),
        ];
        for bytes in encodings {
            assert_eq!(unwrap_graph(parse_input(file_name, bytes).unwrap()), expected, "{text}");
        }
    }
}

#[test]
fn read_without_extension_detects_format_from_content() {
    // The plain edge list is ambiguous without its extension.
    for (_, text) in GRAPH_SAMPLES.into_iter().filter(|&(file_name, _)| file_name != "a.edges") {
        assert_eq!(unwrap_graph(parse_input("standard input", text).unwrap()).edge_count(), 2, "{text}");
    }
}

#[test]
fn read_of_malformed_file_reports_cause_and_line() {
    let mtx_header = "%%MatrixMarket matrix coordinate real general\n";
    let cases = [
        ("a.mtx", format!("{mtx_header}3 3 2\n1 2 1\n2 3 -1\n"), "a.mtx, line 4: the weight -1 is negative"),
        ("a.mtx", format!("{mtx_header}3 3 2\n1 2 1\n"), "promises 2 entries, but 1 follow"),
        ("a.mtx", format!("{mtx_header}3 3 1\n0 2 1\n"), "line 3: expected a vertex number from 1 to 3"),
        ("a.mtx", format!("{mtx_header}1000000000000 1000000000000 0\n"), "above the limit"),
        ("a.mtx", format!("{mtx_header}100000000 100000000 0\n"), "isolated, which is the limit"),
        ("a.graph", "1000000000000 1\n".into(), "above the limit"),
        ("a.graph", "3 2\n2\n1 3\n".into(), "only 2 lines follow"),
        ("a.edges", "1 2 1\n2 3 nan\n".into(), "line 2"),
        ("a.edges", "1 2\n2 3\n3 4 0.5\n".into(), "line 3"),
        ("a.edges", "1 2\n2 3\n3\n".into(), "line 3: an edge needs two ids"),
        ("a.gml", "a [ ".repeat(100_000), "never closed"),
        ("a.gml", "graph [ node [ id 1 ]\nedge [ source 1 target 2 ] ]".into(), "line 2: the edge names \"2\""),
        ("a.graphml", "<a>".repeat(100_000), "nest deeper"),
        ("a.csv", "1,2\n2,3\n3,1\n".into(), "`kind: graph` or `kind: points`"),
        ("a.csv", "source,target,distance\na,b,1999\n".into(), "could contain weights"),
        ("a.csv", String::new(), "no rows"),
        ("a.edges", "a b 1\nb c 1\nc d 1 9\n".into(), "line 3: this row has more cells"),
        ("a.edges", "a b\nb c 0.5\nc d 0.5\nd e 0.5\n".into(), "line 1"),
        ("a.edges", "1 2 1200000001\n2 3 1200000050\n".into(), "looks like times"),
        ("a.edges", "1 2 2001\n2 3 1999\n".into(), "looks like times"),
        ("a.edges", "1200000001 1 2\n1200000050 2 3\n".into(), "`columns: 2,3`"),
        ("a.edges", "4 3\n1 2\n2 3\n3 4\n".into(), "line 1: this row could be an edge, or count"),
        ("a.edges", "userId,movieId,rating\n1,1,5\n1,2,4\n2,2,3\n".into(), "bipartite"),
        ("a.edges", "# doc word\n1 2\n2 3\n".into(), "bipartite"),
        ("a.edges", "shop_id,parcel_id\n1,2\n2,3\n".into(), "bipartite"),
        ("a.csv", "from,to\n1,2\n1.23457E+11,2\n".into(), "line 3: the id \"1.23457E+11\" was rounded"),
        ("a.csv", "from,to\n1,2\n2,3\n3,NaN\n".into(), "line 4: the id \"NaN\" stands among numbers"),
        ("a.edges", (0..12).map(|row| format!("{row},{},{}\n", row / 3, row + 5)).collect(), "only counts the rows"),
        ("a.txt", "1 2\n2 {}\n3 {}\n".into(), "line 2: the id \"{}\" is a dictionary"),
        ("a.csv", "source,target,times\n1,2,5\n".into(), "could contain weights"),
        ("a.edges", "0,1,2\n0,2,0.5\n1,3,1.5\n".into(), "line 1: this row could be a header"),
        ("a.edges", "uid,iid\n1,1\n1,2\n".into(), "bipartite"),
        ("a.txt", "(0, 0) (0, 1) {}\n".into(), "line 1"),
        ("a.txt", "graph {\na -- b\n}\n".into(), "Graphviz"),
        ("a.gr", "p sp 3 2\na 1 2 5\n".into(), "promises 2 edges, but 1 follow"),
        ("a.gr", "p edge 3 1\ne 1 2\nx 1 2\n".into(), "line 3"),
        ("a.gr", "p min 3 1\na 1 2 0 4 5\n".into(), "no graph with one weight"),
        ("a.net", "*Vertices 2\n*Arks\n1 2\n".into(), "line 2: the section \"Arks\" is unknown"),
        ("a.net", "*Vertices 2\n*Matrix\n0 1\n*Edges\n1 2\n".into(), "line 4: the matrix has fewer"),
        ("a.net", "*Vertices 2\n*Edges\n1 2 NA\n".into(), "line 3: expected a weight"),
        ("a.gml", "graph [ node [ id 1 ] ]\nedge [ source 1 target 1 ]".into(), "line 2"),
        ("a.gml", "graph [ node [ id 1 ] edge [ source 1 target 1 weight 1 weight 2 ] ]".into(), "two values"),
        ("a.graphml", "<graphml><graph/>\n<graph/></graphml>".into(), "line 2: a second graph"),
        ("a.mtx", "%%MatrixMarket matrix array real symmetric\n4 4\n0 1 3 4 0 2 3 0 1 0\n".into(), "distances"),
    ];
    for (file_name, text, expected) in cases {
        assert_error(parse_input(file_name, text), expected);
    }
}

#[test]
fn read_with_ignored_content_adds_note() {
    let cases = [
        ("a.csv", "from,to,created_at\na,b,1200000001\n", "skipped: column \"created_at\""),
        ("a.edges", "1 2 1 1200000001\n2 3 1 1200000002\n", "skipped: column 4"),
        ("a.edges", "a b\n#c d\nb c\n", "line 2 (\"#c d\") was skipped as a comment"),
        ("a.csv", "Friends\nfrom,to\na,b\nb,c\n", "line 1 (\"Friends\") was skipped as a title"),
        ("a.txt", "a b {'capacity': 3}\n", "attributes \"capacity\""),
        ("a.gml", "graph [ node [ id 1 ] node [ id 2 ] edge [ source 1 target 2 cost 3 ] ]", "attributes \"cost\""),
        ("a.gml", "graph [ node [ id 1 ] node [ id 2 ] link [ source 1 target 2 ] ]", "parts \"link\""),
        ("a.gexf", "<gexf><graph><node id='a'/><edge source='a' target='a' start='3'/></graph></gexf>", "\"start\""),
        ("a.net", "*Vertices 1\n*Vector age\n*Vertices 1\n30\n", "sections \"*Vector age\""),
        ("a.max", "p max 2 1\nn 1 s\nn 2 t\na 1 2 3\n", "the source and the sink"),
    ];
    for (file_name, text, expected) in cases {
        let notes = parse_input(file_name, text).unwrap().notes;
        assert!(notes.iter().any(|note| note.contains(expected)), "{text}: {notes:?}");
    }
}

#[test]
fn read_of_two_mode_pajek_matrix_gives_bipartite_graph() {
    let graph = unwrap_graph(parse_input("a.net", "*Vertices 5 2\n*Matrix\n1 1 0\n0 1 3\n").unwrap());
    assert_eq!(Vec::from_iter(graph.edges()), [(0, 2, 1.0), (0, 3, 1.0), (1, 3, 1.0), (1, 4, 3.0)]);
}

#[test]
fn read_of_decompression_bomb_returns_error() {
    let gzip_member = compress_gzip(&vec![b'\n'; 8 << 20], Compression::best());
    assert_error(parse_input("a.edges.gz", gzip_member.repeat(2000)), "expands over");
}

#[test]
fn write_graph_in_each_format_round_trips() {
    let directory = tempfile::tempdir().unwrap();
    let graph = Graph::from_edges(5, [(0, 1, 0.1), (1, 2, 1e-20), (2, 3, 7.0)]).unwrap();
    for file_name in ["a.mtx", "a.graph", "a.edges", "a.csv", "a.tsv", "a.mtx.gz"] {
        let path = directory.path().join(file_name);
        io::write_graph(&Output::new(&path).unwrap(), &graph, &Ids::From(1)).unwrap();
        assert_eq!(io::read_graph(&path).unwrap(), graph, "{file_name}");
    }
}

#[test]
fn write_graph_as_metis_preserves_multiple_vertex_weights() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("a.graph");
    io::write_graph(&Output::new(&path).unwrap(), &create_multi_weight_graph(), &Ids::From(1)).unwrap();
    assert_eq!(std::fs::read_to_string(&path).unwrap(), MULTI_WEIGHT_METIS_FILE);
}

#[test]
fn metis_output_with_fractional_edge_weight_gives_warning() {
    let directory = tempfile::tempdir().unwrap();
    let output = Output::new(directory.path().join("a.graph")).unwrap();
    let graph = Graph::from_edges(2, [(0, 1, 0.5)]).unwrap();
    assert!(output.caveat(&graph).unwrap().contains("fractional"));
}

#[test]
fn solve_ratio_cut_with_multiple_vertex_weights_returns_error() {
    let settings = Settings { objective: Objective::Ratio, ..Settings::new(2) };
    assert_error(tightcut::solve(&create_multi_weight_graph(), &settings), "2 weights");
}

#[test]
fn solve_with_balance_applies_second_vertex_weight() {
    let graph = create_multi_weight_graph();
    let limits = SizeLimits::default().with_balance("3%").unwrap();
    assert_eq!(tightcut::solve(&graph, &Settings::new(2)).unwrap().labels, [0, 0, 1, 1]);
    assert_eq!(tightcut::solve(&graph, &Settings { limits, ..Settings::new(2) }).unwrap().labels, [0, 1, 1, 0]);
}
