//! Mutation-based fuzzing of the readers: a corrupted file gives a result or an error, and never a panic.
//!
//! Set `PROPTEST_CASES` and `PROPTEST_RNG_SEED` for a longer run with other cases.

use proptest::prelude::*;
use proptest::sample::Index;
use strum::VariantArray;
use tightcut::graph::gallery;
use tightcut::io::{self, Content, Ids, Kind, ReadOptions};

use crate::files::GRAPH_SAMPLES;

/// Maximum number of row ids that are formatted for each input.
const MAX_CHECKED_IDS: usize = 50;

/// Strings with a special meaning in some format, which mutations insert.
const SYNTAX_TOKENS: [&str; 30] = [
    "\n",
    "\r",
    " ",
    "\t",
    ",",
    ";",
    "\"",
    "#",
    "%",
    "-",
    ".",
    "0",
    "1",
    "e999",
    "nan",
    "999999",
    "99999999999999999999",
    "[",
    "]",
    "<",
    ">",
    "/",
    "&",
    "*edges",
    "*matrix",
    "\u{feff}",
    "é",
    "(",
    "'",
    "source,target\n",
];

/// Returns the file name and the contents of valid files in every format.
fn load_seed_corpus() -> Vec<(&'static str, Vec<u8>)> {
    let tables = [
        "Title\n\n,x,y,class\n0,1.5,2,a\n1,\"3\",4,b\n2,5,6,a\n",
        "0;1,5;2\n1,5;0;1\n2;1;0\n",
        "vertex,cluster\n1,0\n2,1\n3,1\n",
    ];
    let text_files = GRAPH_SAMPLES
        .into_iter()
        .chain(tables.map(|text| ("a.csv", text)))
        .map(|(file_name, text)| (file_name, text.as_bytes().to_vec()));
    let binary_files =
        ["path_csr.npz", "path_coo.npz", "points_fortran_f4.npy", "points_big_endian_i2.npy", "grid_v1.npz"]
            .map(|file_name| (file_name, std::fs::read(format!("tests/stored/{file_name}")).unwrap()));
    text_files.chain(binary_files).collect()
}

/// Generates a file of the seed corpus with 1 to 3 mutations. Each replaces a range of bytes by a token, by one random
/// byte, or by nothing.
fn generate_corrupted_file() -> impl Strategy<Value = (&'static str, Vec<u8>)> {
    let replacement = prop_oneof![
        4 => prop::sample::select(&SYNTAX_TOKENS[..]).prop_map(|token| token.as_bytes().to_vec()),
        2 => prop::collection::vec(any::<u8>(), 0..2),
    ];
    let removed_length = prop_oneof![8 => 0..3usize, 1 => 0..400usize];
    let mutations = prop::collection::vec((any::<Index>(), removed_length, replacement), 1..4);
    (prop::sample::select(load_seed_corpus()), mutations).prop_map(|((file_name, mut bytes), mutations)| {
        for (position, removed_length, replacement) in mutations {
            let start = position.index(bytes.len() + 1);
            let end = bytes.len().min(start + removed_length);
            bytes.splice(start..end, replacement);
        }
        (file_name, bytes)
    })
}

fn create_fuzz_config() -> ProptestConfig {
    if std::env::var_os("PROPTEST_CASES").is_some() {
        ProptestConfig { failure_persistence: None, ..ProptestConfig::default() }
    } else {
        crate::create_proptest_config(6000)
    }
}

proptest! {
    #![proptest_config(create_fuzz_config())]

    #[test]
    fn read_bytes_of_corrupted_file_gives_valid_input_or_error_with_file_name(
        (file_name, bytes) in generate_corrupted_file(),
        kind in prop_oneof![Just(Kind::Auto), prop::sample::select(Kind::VARIANTS)],
        hides_extension: bool,
    ) {
        let file_name = if hides_extension { "input" } else { file_name };
        match io::read_bytes(file_name, bytes, &ReadOptions { kind, ..ReadOptions::default() }) {
            Ok(input) => {
                // Formatting an id must not panic.
                for row in 0..input.rows().min(MAX_CHECKED_IDS) {
                    let _ = input.ids.text(row);
                }
                if let Content::Graph(graph) = input.content {
                    for (u, v, weight) in graph.edges() {
                        prop_assert!(weight > 0.0);
                        prop_assert!(graph.neighbours(v).any(|reverse_arc| reverse_arc == (u, weight)));
                    }
                }
            }
            Err(error) => prop_assert!(error.to_string().starts_with(file_name), "{error}"),
        }
    }

    #[test]
    fn read_labels_of_corrupted_file_gives_one_label_per_row_or_error((_, bytes) in generate_corrupted_file()) {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        if let Ok(labels) = io::read_labels(&file, &Ids::From(1), 3) {
            prop_assert_eq!(labels.len(), 3);
        }
    }

    #[test]
    fn verify_of_corrupted_certificate_accepts_no_inflated_bound((_, bytes) in generate_corrupted_file()) {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        if let Ok(certificate) = io::read_certificate(&file)
            && let Ok(bound) = tightcut::verify(&gallery::grid(&[5, 4]), &certificate)
        {
            prop_assert!(bound < 0.9);
        }
    }
}
