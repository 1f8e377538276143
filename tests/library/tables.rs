//! Reading tables of points and dense matrices, in the dialects that spreadsheets, pandas, R and NumPy write.

use tightcut::io::{self, Input, Kind, ReadOptions};

use crate::assert_error;
use crate::files::{parse_input, unwrap_graph, unwrap_points};

/// A matrix of the distances between 4 points, without row or column names.
const DISTANCE_MATRIX: &str = "0,1,3,4\n1,0,2,3\n3,2,0,1\n4,3,1,0\n";

/// Collects the coordinates of each point of `input`.
#[track_caller]
fn collect_rows(input: &Input) -> Vec<Vec<f64>> {
    let points = unwrap_points(input);
    (0..points.len()).map(|row| (0..points.dimension()).map(|column| points.get(row, column)).collect()).collect()
}

fn parse_affinity_matrix(text: &str) -> tightcut::Result<Input> {
    io::read_bytes("a.csv", text.into(), &ReadOptions { kind: Kind::Affinity, ..ReadOptions::default() })
}

#[test]
fn point_table_in_each_dialect_gives_same_points() {
    for text in [
        "1.5,-2\n0.25,3\n4,5.125\n",
        "x,y\n1.5,-2\n0.25,3\n4,5.125",
        "x;y\n1,5;-2\n0,25;3\n4;5,125\n",
        "sep=;\nx;y;\n1,5;-2;\n;;\n0,25;3;\n4;5,125;\n",
        "x,y\n\"1,5\",-2\n\"0,25\",3\n4,\"5,125\"\n",
        "Survey of 2020\n\nx\ty\n1.5\t−2\n\n0.25\t3\n4\t5.125\n",
        "Survey,,\n,,\nname,x,y\nann,1.5,-2\nbo,0.25,3\ncy,4,5.125\n",
        "# x y\n 1.5e0  -2\n 0.25    3\n 4   5.125\n",
        ",x,y\n0,1.5,-2\n1,0.25,3\n2,4,5.125\n",
        ",0,1\n0,1.5,-2\n1,0.25,3\n2,4,5.125\n",
        "\"\",\"x\",\"y\"\n\"1\",1.5,-2\n\"2\",0.25,3\n\"3\",4,5.125\n",
        "\"x\" \"y\"\n\"1\" 1.5 -2\n\"2\" 0.25 3\n\"3\" 4 5.125\n",
        "ID, x, y, class\n7, 1.5, -2, 0\n8, 0.25, 3, 1\n9, 4, 5.125, 1\n",
        "1.5,-2,setosa\n0.25,3,setosa\n4,5.125,\"a\nb\"\n",
        "x,y\n1.5,-2\nx,y\n0.25,3\n4,5.125\n",
        "country,1990,2000\nA,1.5,-2\nB,0.25,3\nC,4,5.125\n",
        "1990,2000\n1.5,-2\n0.25,3\n4,5.125\n",
        ",400,410\na,1.5,-2\nb,0.25,3\nc,4,5.125\n",
        "ticketId,x,y,true_label\n7,1.5,-2,0\n3,0.25,3,1\n9,4,5.125,1\n",
        ",,a,b,y,created_at\n1,7,1.5,-2,0,1200000001\n1,3,0.25,3,1,1200000002\n2,9,4,5.125,1,1200000003\n",
        "# Iris species\n1.5 -2\n0.25 3\n4 5.125\n",
        "USERID,a,b\n7,1.5,-2\n7,0.25,3\n9,4,5.125\n",
        "# id x y\n7 1.5 -2\n3 0.25 3\n9 4 5.125\n",
        "# made by hand\n# id,x,y\n7,1.5,-2\n3,0.25,3\n9,4,5.125\n",
        "Exported,2020-01-01\nRows,3\n\nname,x,y\na,1.5,-2\nb,0.25,3\nc,4,5.125\n",
        "Iris data\n\nx y\n1.5 -2\n0.25 3\n4 5.125\n",
        "x y\n1.5D0 -2\nnp.float64(0.25) 3 # small\n0x1p+2 5.125\n",
    ] {
        let input = parse_input("a.csv", text).unwrap_or_else(|error| panic!("{text}: {error}"));
        assert_eq!(collect_rows(&input), [[1.5, -2.0], [0.25, 3.0], [4.0, 5.125]], "{text}");
    }
}

#[test]
fn point_table_with_missing_or_ambiguous_cells_returns_error() {
    for (text, expected) in [
        ("x,y\n1.5,2\n3,\n4,5\n", "line 3: column \"y\" holds nothing"),
        ("1.5,\n3.5,4\n4,5\n6,7\n", "line 1: column 2"),
        ("1.5,NA\n3.5,4\n4,5\n", "line 1: column 2"),
        ("x,y\n1.5,2\n3,NA\n4,5\n", "line 3: column \"y\""),
        ("x,y\n\"1,234\",2.5\n3,4\n", "thousands"),
        ("x;y\n1.234;2,5\n3;4\n", "thousands"),
        ("x,y\n1.5,2\n3,4\n4,5,6\n", "line 4: this row has more cells"),
        ("x,y\n1.5,2\n3,\"4\n4,5\n", "line 3: a quote opens"),
        ("name,x,y\na,1.5,2\nb,3,4\nTotal,4.5,6\n", "line 4: this row looks like a total"),
        ("ann,1.5,,\nbo,1,2,3.5\ncy,1,2,3.5\n", "line 1: column 3"),
        ("ann,,,\nbo,1,2,3.5\ncy,1,2,3.5\n", "line 1: column 2"),
        ("s,400,500\na,1,2\nb,2,1\nc,1,3\n", "line 1: this row could be data or name"),
        ("n,vector\n1.5,\"[1, 2]\"\n2.5,\"[3, 4]\"\n", "column \"vector\" holds a list"),
        ("x,y,note\n1.5,2,\"a\n2.5,3,b\n3.5,4,c\"\n", "line 2: a quote opens here and makes one row of 3"),
        ("user_id,item_id,rating,timestamp\n1,1,5,1200000001\n1,2,4,1200000002\n", "`kind: graph`"),
        (",b,c,a\na,1,2,0\nb,0,3,1\nc,3,0,2\n", "`kind: affinity`"),
        ("1,0.5,0\n0.5,1,0.2\n0,0.2,1\n", "`kind: points`, `kind: affinity` or `kind: distance`"),
    ] {
        assert_error(parse_input("a.csv", text), expected);
    }
}

#[test]
fn point_table_with_column_options_selects_by_name_or_index() {
    let options = ReadOptions {
        id_column: Some("key".into()),
        truth_column: Some("5".into()),
        columns: vec!["c".into(), "2-3".into()],
        ..ReadOptions::default()
    };
    let input = io::read_bytes("a.csv", b"key,a,b,c,kind\n01,1,2,3,x\n02,4,5,6,y\n".to_vec(), &options).unwrap();
    assert_eq!(collect_rows(&input)[1], [6.0, 4.0, 5.0]);
    assert_eq!(input.ids.text(1), "02");
    assert_eq!(input.truth, Some(vec![0, 1]));
    assert!(input.notes[0].contains("\"c\", \"a\", \"b\""), "{:?}", input.notes);
}

#[test]
fn point_table_with_thousands_and_decimal_separators_is_parsed() {
    for text in ["x,y\n\"1,200.5\",0.5\n3,4\n", "x;y\n1.200,5;0,5\n3;4\n", "x;y\n1\u{a0}200,5;0,5\n3;4\n"] {
        assert_eq!(collect_rows(&parse_input("a.csv", text).unwrap())[0], [1200.5, 0.5], "{text}");
    }
}

#[test]
fn table_of_large_distinct_integers_is_read_as_points() {
    let text: String = (0..60u64).map(|row| format!("{} {}\n", 1_000_000_000 + row, 2_000_000_000 + row)).collect();
    assert_eq!(collect_rows(&parse_input("a.txt", text).unwrap()).len(), 60);
}

#[test]
fn table_of_integers_with_numpy_header_is_read_as_points() {
    assert_eq!(collect_rows(&parse_input("a.txt", "# x y\n0 0\n0 1\n1 0\n2 2\n").unwrap())[3], [2.0, 2.0]);
}

#[test]
fn serial_number_column_is_read_as_ids() {
    for (column_name, step) in [("ticket_no", 7), ("ticketid", 7), ("X", 1), ("#", 1)] {
        let rows: String = (0..12).map(|row| format!("{},{row}.5,1\n", 1 + row * step)).collect();
        let input = parse_input("a.csv", format!("{column_name},a,b\n{rows}")).unwrap();
        assert_eq!(collect_rows(&input)[2], [2.5, 1.0], "{column_name}");
        assert_eq!(input.ids.text(1), (1 + step).to_string(), "{column_name}");
    }
}

#[test]
fn distinct_integer_column_with_name_ending_in_id_is_read_as_feature() {
    let rows: String = (0..12).map(|row| format!("{},{row}.5\n", 7 * row)).collect();
    let input = parse_input("a.csv", format!("amount_paid,b\n{rows}")).unwrap();
    assert_eq!(collect_rows(&input)[2], [14.0, 2.5]);
}

#[test]
fn repeating_integer_column_with_id_like_name_is_read_as_feature() {
    let rows: String = (0..12).map(|row| format!("{},{row}.5\n", row / 2)).collect();
    let input = parse_input("a.csv", format!("atomic_number,lipid\n{rows}")).unwrap();
    assert_eq!(collect_rows(&input)[2], [1.0, 2.5]);
}

#[test]
fn edge_table_with_ids_differing_in_case_keeps_both_and_warns() {
    let input = parse_input("a.csv", "from,to\nAnn,Bo\nann,Cy\n").unwrap();
    assert_eq!(input.rows(), 4);
    assert!(input.warnings[0].contains("\"Ann\" and \"ann\""));
}

#[test]
fn affinity_matrix_with_names_gives_ids_and_same_graph() {
    let unnamed_input = parse_affinity_matrix(DISTANCE_MATRIX).unwrap();
    let named_input = parse_affinity_matrix(",a,b,c,d\na,0,1,3,4\nb,1,0,2,3\nc,3,2,0,1\nd,4,3,1,0\n").unwrap();
    assert_eq!(named_input.ids.text(3), "d");
    assert_eq!(unwrap_graph(unnamed_input), unwrap_graph(named_input));
}

#[test]
fn affinity_matrix_of_distances_warns() {
    assert!(parse_affinity_matrix(DISTANCE_MATRIX).unwrap().warnings[0].contains("looks like distances"));
}

#[test]
fn affinity_matrix_with_asymmetric_entries_warns() {
    assert!(parse_affinity_matrix("0,1,2\n1,0,1\n0,1,0\n").unwrap().warnings[0].contains("asymmetric"));
}

#[test]
fn affinity_matrix_with_names_matches_columns_to_rows() {
    for text in [
        "u,b,c\na,1,2\nb,0,3\n",
        ",c,a,b\na,2,0,1\nb,3,1,0\nc,0,2,3\n",
        ",7,1,2\n1,2,0,1\n2,3,1,0\n7,0,2,3\n",
        "node,7,1,2\n1,2,0,1\n2,3,1,0\n7,0,2,3\n",
        "a,b,c,name\n0,1,2,a\n1,0,3,b\n2,3,0,c\n",
        ",0,1,2\n1,0,1,2\n2,0,0,3\n3,0,0,0\n",
        ",0,1,2\n2,0,1,2\n0,1,0,3\n1,2,3,0\n",
        "from,2,7\n1,1,2\n2,0,3\n",
        "1,2,7\n0,1,2\n1,0,3\n2,3,0\n",
        "\"\",\"X5\",\"a.b\",\"c\"\n\"5\",0,1,2\n\"a b\",0,0,3\n\"c\",0,0,0\n",
        ",V1,V2,V3\na,0,1,2\nb,0,0,3\nc,0,0,0\n",
    ] {
        let input = parse_affinity_matrix(text).unwrap_or_else(|error| panic!("{text}: {error}"));
        assert_eq!(Vec::from_iter(unwrap_graph(input).edges()), [(0, 1, 1.0), (0, 2, 2.0), (1, 2, 3.0)], "{text}");
    }
}

#[test]
fn affinity_matrix_with_unmatched_names_or_totals_returns_error() {
    for (text, expected) in [
        (",tea,milk\nann,1,2\nbo,0,3\n", "bipartite"),
        ("user_id,1,3\n1,1,2\n2,0,3\n", "bipartite"),
        (",ann,bo\nanne,0,2\nbo,2,0\n", "\"anne\" is not both"),
        (",a,b\na,0,2\nb,2,0\nTotal,2,2\n", "line 4: this row looks like a total"),
        (",a,b,All\na,0,2,2\nb,2,0,2\nAll,2,2,4\n", "holds totals"),
    ] {
        assert_error(parse_affinity_matrix(text), expected);
    }
}
