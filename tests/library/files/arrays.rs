//! Reading NumPy arrays and SciPy sparse matrices.

use tightcut::Graph;
use tightcut::io::{self, Ids, Input, ReadOptions};

use super::{encode_npy, parse_input, unwrap_graph, unwrap_points};

fn read_stored_file(file_name: &str) -> Input {
    io::read(format!("tests/stored/{file_name}"), &ReadOptions::default()).unwrap()
}

#[test]
fn read_of_scipy_csr_and_coo_gives_same_graph() {
    let expected = Graph::from_edges(4, [(0, 1, 2.0), (1, 2, 0.5)]).unwrap();
    for file_name in ["path_csr.npz", "path_coo.npz"] {
        assert_eq!(unwrap_graph(read_stored_file(file_name)), expected, "{file_name}");
    }
}

#[test]
fn read_of_fortran_order_and_big_endian_gives_same_points() {
    for file_name in ["points_fortran_f4.npy", "points_big_endian_i2.npy"] {
        let input = read_stored_file(file_name);
        let points = unwrap_points(&input);
        assert_eq!(points.len(), 3, "{file_name}");
        assert_eq!(points.get(0, 1), 1.0, "{file_name}");
        assert_eq!(points.get(2, 0), 4.0, "{file_name}");
    }
}

#[test]
fn read_of_3d_fortran_order_array_flattens_in_row_major_order() {
    // Entry (i, j, l) has the value 6i + 3j + l, and i varies fastest in the file.
    let data: Vec<u8> = (0..12).map(|offset| offset % 2 * 6 + offset / 2 % 2 * 3 + offset / 4).collect();
    let bytes = encode_npy("'descr': '|u1', 'fortran_order': True, 'shape': (2, 2, 3)", &data);
    let input = parse_input("a.npy", bytes).unwrap();
    let points = unwrap_points(&input);
    assert!((0..12).all(|index| points.get(index / 6, index % 6) == index as f64));
}

#[test]
fn read_classes_of_unicode_array_numbers_distinct_strings() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let data: Vec<u8> = "bab".chars().flat_map(|character| u32::from(character).to_le_bytes()).collect();
    std::fs::write(&file, encode_npy("'descr': '<U1', 'fortran_order': False, 'shape': (3,)", &data)).unwrap();
    assert_eq!(io::read_classes(&file, &Ids::From(0), 3).unwrap(), [0, 1, 0]);
}
