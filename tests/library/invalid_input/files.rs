//! Invalid arguments of the functions that read and write files.

use std::io::Write;
use std::sync::Arc;

use tightcut::Result;
use tightcut::graph::gallery as graph_generators;
use tightcut::io::{self, Ids, Output, ReadOptions, Sheet, Sides};

use super::create_ids;
use crate::assert_error;
use crate::files::encode_npy;

/// Asserts that `write` fails with the `expected` message, and does not create the file.
#[track_caller]
fn assert_write_error(file_name: &str, write: impl FnOnce(&Output) -> Result<()>, expected: &str) {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join(file_name);
    assert_error(write(&Output::new(&path).unwrap()), expected);
    assert!(!path.exists());
}

#[test]
fn npz_with_offset_beyond_u32_returns_error_with_limit() {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    let mut add_array = |name: &str, dtype: &str, length: usize, data: &[u8]| {
        let header_entries = format!("'descr': '{dtype}', 'fortran_order': False, 'shape': ({length},), ");
        archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(&encode_npy(&header_entries, data)).unwrap();
    };
    add_array("format.npy", "|S3", 1, b"csr");
    add_array("shape.npy", "|u1", 2, &[1, 1]);
    add_array("indptr.npy", "<i8", 2, [0, 1 << 32].map(i64::to_le_bytes).as_flattened());
    let bytes = archive.finish().unwrap().into_inner();
    assert_error(io::read_bytes("matrix.npz", bytes, &ReadOptions::default()), "from 0 to 4294967294");
}

#[test]
fn consecutive_ids_beyond_usize_do_not_overflow() {
    assert_eq!(Ids::From(usize::MAX).text(1), (usize::MAX as u128 + 1).to_string());
}

#[test]
fn write_labels_with_wrong_id_count_returns_error() {
    for id_count in [2, 4] {
        let write = |output: &Output| io::write_labels(output, &[0, 1, 1], &create_ids(id_count));
        assert_write_error("labels.csv", write, &format!("invalid ids of length {id_count}: expected 3"));
    }
}

#[test]
fn write_labels_with_too_few_ids_on_one_side_returns_error() {
    for ids in [[create_ids(1), Ids::From(0)], [Ids::From(0), create_ids(1)]] {
        let ids = Ids::Sides(Box::new(Sides { names: ["row", "column"].map(Into::into), ids, split: 2 }));
        assert_write_error("labels.csv", |output| io::write_labels(output, &[0; 4], &ids), "expected 4");
    }
}

#[test]
fn write_graph_with_wrong_id_count_returns_error() {
    for file_name in ["graph.edges", "graph.csv"] {
        let write = |output: &Output| io::write_graph(output, &graph_generators::cycle(4), &create_ids(3));
        assert_write_error(file_name, write, "invalid ids of length 3: expected 4");
    }
}

#[test]
fn write_matrix_without_names_returns_error() {
    assert_write_error("matrix.npy", |output| io::write_matrix(output, &[1.0], &[], None), "invalid names of length 0");
}

#[test]
fn write_matrix_with_incomplete_row_returns_error() {
    let write = |output: &Output| io::write_matrix(output, &[1.0; 3], &["x".into(), "y".into()], None);
    assert_write_error("matrix.npy", write, "invalid values of length 3: expected a multiple of 2");
}

#[test]
fn write_matrix_with_wrong_id_count_returns_error() {
    let write = |output: &Output| io::write_matrix(output, &[1.0; 3], &["x".into()], Some(&create_ids(2)));
    assert_write_error("matrix.csv", write, "invalid ids of length 2: expected 3");
}

#[test]
fn sheet_write_with_wrong_id_count_returns_error() {
    let write = |output: &Output| Sheet::default().write(output, &create_ids(1), &[0, 1], &[1.0; 2]);
    assert_write_error("table.csv", write, "invalid ids of length 1: expected 2");
}

#[test]
fn sheet_write_with_wrong_firmness_length_returns_error() {
    let write = |output: &Output| Sheet::default().write(output, &Ids::From(0), &[0, 1], &[1.0]);
    assert_write_error("table.csv", write, "invalid firmness of length 1: expected 2");
}

/// A Parquet file with one column and 3 rows.
fn create_parquet_file() -> Vec<u8> {
    let schema = parquet::schema::parser::parse_message_type("message table { required double x; }").unwrap();
    let mut writer =
        parquet::file::writer::SerializedFileWriter::new(Vec::new(), Arc::new(schema), Arc::default()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    column.typed::<parquet::data_type::DoubleType>().write_batch(&[0.5, 1.5, 4.5], None, None).unwrap();
    column.close().unwrap();
    group.close().unwrap();
    writer.into_inner().unwrap()
}

#[test]
fn sheet_write_with_wrong_label_count_returns_error() {
    let files = [
        ("table.csv", b"x\n0.5\n1.5\n4.5\n".to_vec()),
        ("table.jsonl", b"{\"x\":0.5}\n{\"x\":1.5}\n\n{\"x\":4.5}\n".to_vec()),
        ("table.parquet", create_parquet_file()),
    ];
    for (file_name, bytes) in files {
        let input =
            io::read_bytes(file_name, bytes, &ReadOptions { keep_table: true, ..ReadOptions::default() }).unwrap();
        for label_count in [2, 4] {
            let write =
                |output: &Output| input.sheet.write(output, &input.ids, &vec![0; label_count], &vec![1.0; label_count]);
            assert_write_error(file_name, write, &format!("invalid labels of length {label_count}: expected 3"));
        }
    }
}

#[test]
fn read_labels_with_rows_out_of_range_returns_error() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("labels.csv");
    std::fs::write(&path, "id,cluster\n0,0\n1,1\n2,1\n").unwrap();
    assert_error(io::read_labels(&path, &create_ids(2), 3), "invalid rows 3: expected at most 2");
    assert_error(io::read_labels(&path, &Ids::From(0), usize::MAX), "expected at most 200000000");
}
