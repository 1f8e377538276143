//! Which ids of an edge list denote the same vertex, and the order of the vertices.

use proptest::prelude::*;
use tightcut::Graph;
use tightcut::graph::Order;
use tightcut::io::{self, Input, Kind, ReadOptions};

use crate::files::{collect_ids, unwrap_graph};

fn parse_edge_list(text: &str, order: Option<Order>) -> Input {
    io::read_bytes("a.csv", text.into(), &ReadOptions { kind: Kind::Graph, order, ..ReadOptions::default() }).unwrap()
}

/// Joins the vertex ids of `input` with spaces.
fn format_ids(input: &Input) -> String {
    collect_ids(input).join(" ")
}

#[test]
fn edge_list_merges_only_equivalent_spellings_of_an_id() {
    for (text, expected) in [
        ("3,2.0\n2,1.0\n", "1 2 3"),
        ("1e+05,7\n100000,8\n", "7 8 100000"),
        ("from;to\n3;2,0\n2;1,0\n", "1 2 3"),
        ("9007199254740993,-4\n9007199254740993.0,10\n", "-4 10 9007199254740993"),
        ("from,to\nRen\u{e9},Bo\nBo,Rene\u{301}\n\u{ff22}o,Cy\n", "Ren\u{e9} Bo Cy"),
        ("from,to\n1.10,1.1\nx\u{b2},x2\n2E3,a\n", "1.10 1.1 x\u{b2} x2 2E3 a"),
        ("from,to\n1E2,100\n1A2,12345e9\n1B2,1C2\n", "1E2 100 1A2 12345e9 1B2 1C2"),
        ("010,9\n10,9\n", "9 010 10"),
        ("from;to\n1.000;1\n1.001;1\n", "1.000 1 1.001"),
    ] {
        assert_eq!(format_ids(&parse_edge_list(text, None)), expected, "{text}");
    }
}

#[test]
fn edge_list_distinguishes_header_row_from_edge() {
    for (text, expected) in [
        ("0,1\na,b\nb,c\n", "a b c"),
        (",0,1\n0,5,6\n1,7,6\n", "5 6 7"),
        ("0,1,2\n5,6,0.5\n6,7,1.0\n", "5 6 7"),
        ("0,1\n1,2\n2,3\n", "0 1 2 3"),
        ("node1 node2\nnode2 node3\n", "node1 node2 node3"),
        ("# weight target source\n3 6 5\n", "5 6"),
        ("source,target,weight,2020\na,b,1,4\n", "a b"),
        ("time,u,v\n1200000001,5,6\n", "5 6"),
        ("# movie actors\na b\nb c\n", "a b c"),
        ("citing_paper,cited_document\n5,6\n6,7\n", "5 6 7"),
        ("user_id,friend_id\n5,6\n6,7\n", "5 6 7"),
        ("user_id,item_id\n5,60\n6,60\n", "5 6 60"),
    ] {
        assert_eq!(format_ids(&parse_edge_list(text, None)), expected, "{text}");
    }
}

#[test]
fn gml_nodes_keep_declaration_order_unless_order_is_specified() {
    let text = b"graph [ node [ id 10 ] node [ id 9 ] node [ id 2 ] edge [ source 10 target 9 ] ]";
    for (order, expected_ids, expected_edge) in
        [(None, "10 9 2", (0, 1, 1.0)), (Some(Order::Ids), "2 9 10", (1, 2, 1.0))]
    {
        let input = io::read_bytes("a.gml", text.into(), &ReadOptions { order, ..ReadOptions::default() }).unwrap();
        assert_eq!(format_ids(&input), expected_ids);
        assert_eq!(Vec::from_iter(unwrap_graph(input).edges()), [expected_edge]);
    }
}

proptest! {
    #![proptest_config(crate::create_proptest_config(200))]

    #[test]
    fn edge_list_in_either_order_preserves_endpoint_ids(
        endpoints in prop::collection::vec((0..40u64, 0..40u64), 1..60),
        id_stride in prop::sample::select(&[1, 3, 100_003, 1 << 40][..]),
    ) {
        let edges: Vec<(u64, u64)> = endpoints.iter().map(|&(u, v)| (u * id_stride, v * id_stride)).collect();
        let rows: String = edges.iter().map(|(u, v)| format!("{u},{v}\n")).collect();
        let mut ids_by_appearance: Vec<u64> = Vec::new();
        for id in edges.iter().flat_map(|&(u, v)| [u, v]) {
            if !ids_by_appearance.contains(&id) {
                ids_by_appearance.push(id);
            }
        }
        let mut sorted_ids = ids_by_appearance.clone();
        sorted_ids.sort_unstable();
        for (order, expected_ids) in [(None, &sorted_ids), (Some(Order::Appearance), &ids_by_appearance)] {
            let input = parse_edge_list(&format!("from,to\n{rows}"), order);
            prop_assert_eq!(collect_ids(&input), expected_ids.iter().map(u64::to_string).collect::<Vec<_>>());
            let find_vertex = |id: u64| expected_ids.iter().position(|&expected_id| expected_id == id).unwrap();
            let expected_edges = edges.iter().map(|&(u, v)| (find_vertex(u), find_vertex(v), 1.0));
            prop_assert_eq!(unwrap_graph(input), Graph::from_edges(expected_ids.len(), expected_edges).unwrap());
        }
    }
}
