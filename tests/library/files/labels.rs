//! Reading and writing files with values for each row: labels and vertex weights.

use tempfile::NamedTempFile;
use tightcut::io::{self, Ids, Output};

use super::parse_input;
use crate::assert_error;

/// Different layouts of the vertex weights (1, 9), (1, 9), (1, 1) and (1, 1), for the ids 1 to 4.
const MULTI_WEIGHT_FILES: [&str; 5] = [
    "1 9\n1 9\n1 1\n1 1\n",
    "id,a,b\n4,1,1\n2,1,9\n3,1,1\n1,1,9\n",
    "a,id,b\n1,2,9\n1,1,9\n1,3,1\n1,4,1\n",
    ",a,b\n0,1,9\n1,1,9\n2,1,1\n3,1,1\n",
    "a;b\n1;9\n1;9\n1;1\n1;1\n",
];

fn create_file(suffix: &str, text: &str) -> NamedTempFile {
    let file = NamedTempFile::with_suffix(suffix).unwrap();
    std::fs::write(&file, text).unwrap();
    file
}

/// Reads `text` as a CSV file with labels for the ids 1 to 3.
fn parse_labels(text: &str) -> tightcut::Result<Vec<i32>> {
    io::read_labels(create_file(".csv", text), &Ids::From(1), 3)
}

/// Reads a file whose first column, `column_name`, contains 0, 1 and 2, for rows with the given `ids`.
fn parse_indexed_labels(column_name: &str, ids: [&str; 3]) -> tightcut::Result<Vec<i32>> {
    let file = create_file("", &format!("{column_name},cluster\n0,0\n1,0\n2,1\n"));
    io::read_labels(&file, &Ids::Names(ids.map(Vec::from).into()), 3)
}

#[test]
fn write_labels_round_trips_ids_and_escapes_formulas() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("labels.csv");
    let input = parse_input("a.csv", b"from,to\n007,7\n=1+1,-3\n\"x,y\",Jos\xe9\n").unwrap();
    let labels = [0, 0, 1, 1, 2, 2];
    io::write_labels(&Output::new(&path).unwrap(), &labels, &input.ids).unwrap();
    assert_eq!(std::fs::read(&path).unwrap(), b"vertex,cluster\n007,0\n7,0\n'=1+1,1\n-3,1\n\"x,y\",2\nJos\xe9,2\n");
    assert_eq!(io::read_labels(&path, &input.ids, 6).unwrap(), labels);
}

#[test]
fn read_labels_in_layouts_of_other_tools_gives_same_labels() {
    for text in [
        "1\n0\n1\n",
        "1.000000000000000000e+00\r\n0.0\r\n1",
        "cluster\n1\n0\n1\n\n",
        "vertex;cluster\n3;1\n1;1\n2;0\n",
        "1 1\n2 0\n3 1\n",
        "0\n1\n0\n1\n",
        "# labels\n1\n0\n1\n",
        ",0\n0,1\n1,0\n2,1\n",
        ",node,community\n0,3,1\n1,2.0,0\n2,1,1\n",
        "cluster,id\n1,3\n0,2\n1,1\n",
        "id,age,label\n3,40,1\n2,50,0\n1,60,1\n",
        "\"\",\"x\"\n\"1\",1\n\"2\",0\n\"3\",1\n",
        "3\n3\t1\n2\t0\n1\t1\n",
        "index,node,group,size\n0,3,1,2\n1,2,0,1\n2,1,1,2\n",
        "[1, 0, 1]\n",
        "True\nFalse\nTrue\n",
        "club\nOfficer\nMr. Hi\nOfficer\n",
    ] {
        assert_eq!(parse_labels(text).unwrap(), [1, 0, 1], "{text}");
    }
}

#[test]
fn read_labels_of_malformed_file_returns_error() {
    for (text, expected) in [
        ("1\n0\n", "2 values for 3"),
        ("1\n0\n1\n1\n", "4 values for 3"),
        ("label\na\nb\n", "2 values for 3"),
        ("1,0\n2,1\n3,1,7\n", "line 3"),
        ("Id,Label,modularity_class\n1,a,1\n2,b,0\n3,c,1\n", "3 columns"),
        ("1\n0.5\n1\n", "line 2"),
        ("1,0\n1,1\n2,0\n", "twice"),
        ("1,0\n2,1\n", "\"3\" is missing"),
    ] {
        assert_error(parse_labels(text), expected);
    }
}

#[test]
fn read_labels_with_row_indices_unlike_ids_matches_by_position() {
    assert_eq!(parse_indexed_labels("vertex", ["17", "5", "9"]).unwrap(), [0, 0, 1]);
}

#[test]
fn read_labels_with_column_named_id_matches_by_id() {
    assert_eq!(parse_indexed_labels("id", ["2", "0", "1"]).unwrap(), [1, 0, 0]);
}

#[test]
fn read_labels_with_ambiguous_row_indices_returns_error() {
    assert_error(parse_indexed_labels("vertex", ["2", "0", "1"]), "ids or the numbers of the rows");
}

#[test]
fn read_vertex_weights_with_two_columns_returns_both() {
    for text in MULTI_WEIGHT_FILES {
        let weights = io::read_vertex_weights(create_file(".txt", text), &Ids::From(1), 4).unwrap();
        assert_eq!(weights, [[1.0; 4], [9.0, 9.0, 1.0, 1.0]], "{text}");
    }
}

#[test]
fn read_sizes_with_two_columns_returns_error() {
    for text in MULTI_WEIGHT_FILES {
        assert_error(io::read_sizes(create_file(".txt", text), &Ids::From(1), 4), "several weights");
    }
}

#[test]
fn read_vertex_weights_with_unknown_ids_returns_error() {
    let file = create_file(".txt", "71 9\n72 9\n73 1\n75 1\n");
    assert_error(io::read_vertex_weights(&file, &Ids::From(1), 4), "no vertex's id");
}
