//! Heuristics that infer the role of a column or an attribute from its name and its values.

use crate::formats::number::{parse_digits, parse_number};

/// Pairs of normalized names for the source and the target of an edge.
const ENDPOINT_NAMES: [[&str; 2]; 13] = [
    ["source", "target"],
    ["from", "to"],
    ["src", "dst"],
    ["src", "dest"],
    ["src", "trg"],
    ["source", "destination"],
    ["origin", "destination"],
    ["sender", "receiver"],
    ["tail", "head"],
    ["node1", "node2"],
    ["nodea", "nodeb"],
    ["vertex1", "vertex2"],
    ["id1", "id2"],
];
/// Suffixes that may follow one of the [`ENDPOINT_NAMES`], as in `FromNodeId`.
const ENDPOINT_SUFFIXES: [&str; 5] = ["", "id", "node", "nodeid", "name"];
/// Maximum number of leading columns that are searched for the endpoints.
const MAX_ENDPOINT_SEARCH_COLUMNS: usize = 100;
/// Normalized names of a column of edge weights, in descending order of likelihood.
pub(super) const WEIGHT_NAMES: [&str; 9] =
    ["weight", "weights", "edgeweight", "w", "value", "similarity", "strength", "score", "count"];
/// Normalized names of a column of ids.
pub(super) const ID_NAMES: [&str; 8] = ["id", "index", "unnamed0", "vertex", "node", "name", "rowid", "sampleid"];
/// Normalized names of a column of classes.
const CLASS_NAMES: [&str; 7] = ["class", "label", "labels", "target", "cluster", "truth", "species"];
/// Minimum number of distinct integers for which one of the [`SERIAL_WORDS`] marks a column as ids.
const MIN_SERIAL_COUNT: usize = 8;

// Each list below is a string of space-separated lowercase words. They match single words of a name.

/// Words that mark a column of ids.
const ID_WORDS: &str = "id ids uid uuid guid identifier";
/// Words that mark a column of ids only if its values are distinct integers.
const SERIAL_WORDS: &str = "no nr num number key code idx serial";
/// Kinds of records to which `id` may be appended without a separator, as in `ticketid`.
const RECORD_WORDS: &str = "ticket record row case sample transaction passenger account invoice subject object node";
/// Words that mark a column of classes.
const CLASS_WORDS: &str = "class classes label labels cluster truth category target outcome diagnosis";
/// Words other than [`CLASS_WORDS`] that mark the values in a file of cluster labels.
const CLUSTER_WORDS: &str = "species community part partition group";
/// Words that mark a column of vertex weights.
const VERTEX_WEIGHT_WORDS: &str = "weight size";
/// Words that mark a column of timestamps.
const TIMESTAMP_WORDS: &str = "timestamp timestamps ts date datetime epoch unixtime created at";
/// Words for a timestamp that can also denote a duration or a count.
const TIME_WORDS: &str = "t time times year month day";
/// Words for an endpoint's role in a relation between vertices of the same type.
const ROLE_WORDS: &str = "source target from to src dst start end parent child friend follower followee followed \
    following manager boss contact neighbor neighbour other related citing cited reference peer partner reply sender \
    receiver recipient caller callee winner loser home away left right";
/// Entity types that are people.
const PERSON_WORDS: &str = "user customer client author actor person member student reviewer buyer shopper patient \
    visitor reader viewer listener employee player voter uid";
/// Entity types other than people.
const ITEM_WORDS: &str = "item movie film product book song track artist album paper article post tag group order \
    basket session document doc word term topic course game app video page business venue store company project event \
    job skill recipe ingredient drug disease gene cell question hotel restaurant anime repo category bill iid isbn \
    asin sku";

/// Converts `name` to lowercase, and removes everything but letters and digits.
pub(crate) fn normalize_name(name: &[u8]) -> String {
    let text = String::from_utf8_lossy(name);
    text.chars().filter(|character| character.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Splits `name` into lowercase words: `ticket_id`, `Ticket ID` and `ticketId` all give `ticket` and `id`.
fn split_words(name: &str) -> Vec<String> {
    let mut spaced_name = String::new();
    let mut previous = ' ';
    for character in name.chars() {
        if !character.is_alphabetic() || (previous.is_lowercase() && character.is_uppercase()) {
            spaced_name.push(' ');
        }
        spaced_name.extend(character.to_lowercase().filter(|lowercase| lowercase.is_alphabetic()));
        previous = character;
    }
    spaced_name.split_whitespace().map(String::from).collect()
}

/// Returns the words of `name` without the suffixes `id` and `s`, omitting single letters and the word `id`.
fn split_stems(name: &str) -> Vec<String> {
    let to_stem =
        |word: &String| if word.len() > 3 { word.trim_suffix("id").trim_suffix('s') } else { word }.to_owned();
    split_words(name).iter().map(to_stem).filter(|stem| stem.len() > 1 && stem != "id").collect()
}

fn contains_word(word_list: &str, word: &str) -> bool {
    word_list.split(' ').any(|entry| entry == word)
}

/// Whether the last word of `name` is in `word_list`.
fn ends_with_any(name: &str, word_list: &str) -> bool {
    split_words(name).last().is_some_and(|word| contains_word(word_list, word))
}

/// Whether one of `stems` is in `word_list`, ignoring a final `s` there.
fn has_any_stem(stems: &[String], word_list: &str) -> bool {
    word_list.split(' ').any(|word| stems.iter().any(|stem| stem == word || stem == word.trim_suffix('s')))
}

fn are_integers(values: &[f64]) -> bool {
    values.iter().all(|value| value.fract() == 0.0)
}

/// Whether `name` explicitly marks its column as ids, as `ticket_id` and `ID number` do.
pub(crate) fn has_id_marker(name: &str) -> bool {
    let words = split_words(name);
    let has_id_suffix = |word: &String| {
        word.strip_suffix("id")
            .is_some_and(|stem| [PERSON_WORDS, ITEM_WORDS, RECORD_WORDS].iter().any(|list| contains_word(list, stem)))
    };
    // pandas names an index that it has written and read back `Unnamed: 0.1` or `level_0`.
    let is_pandas_index = name.starts_with("Unnamed: 0") || name == "level_0";
    ends_with_any(name, ID_WORDS)
        || words.last().is_some_and(has_id_suffix)
        || words.first().is_some_and(|word| word == "id")
        || is_pandas_index
}

/// Whether `name` is one of the [`ID_NAMES`] after normalization.
pub(super) fn is_standard_id_name(name: &[u8]) -> bool {
    ID_NAMES.contains(&normalize_name(name).as_str())
}

/// Whether `name` is one of the [`CLASS_NAMES`] after normalization.
pub(super) fn is_standard_class_name(name: &str) -> bool {
    CLASS_NAMES.contains(&normalize_name(name.as_bytes()).as_str())
}

/// Whether `name` has an id marker or is a standard name for ids.
pub(crate) fn is_id_name(name: &str) -> bool {
    has_id_marker(name) || is_standard_id_name(name.as_bytes())
}

/// Whether the numeric column `name`, whose first entries are `values`, contains ids and is therefore not a feature.
///
/// The values must be integers. A name such as `ticket_id` is then sufficient. With a name such as `ticket_no`, they
/// must also be distinct.
#[doc(hidden)]
pub fn holds_ids(name: &str, values: &[f64]) -> bool {
    let distinct_count = values.iter().map(|value| value.to_bits()).collect::<foldhash::HashSet<u64>>().len();
    let has_serial_name = ends_with_any(name, SERIAL_WORDS) || name.ends_with('#');
    let is_serial = has_serial_name && values.len() >= MIN_SERIAL_COUNT && distinct_count == values.len();
    are_integers(values) && (has_id_marker(name) || is_serial)
}

/// Whether the numeric column `name`, whose first entries are `values`, contains classes and is therefore not a
/// feature.
pub(super) fn is_class_column(name: &str, values: &[f64]) -> bool {
    is_standard_class_name(name) || (ends_with_any(name, CLASS_WORDS) && are_integers(values))
}

/// Whether `name` suggests cluster labels or classes.
pub(crate) fn is_cluster_name(name: &str) -> bool {
    ends_with_any(name, CLASS_WORDS) || ends_with_any(name, CLUSTER_WORDS)
}

/// Whether `name` suggests vertex weights.
pub(crate) fn is_vertex_weight_name(name: &str) -> bool {
    ends_with_any(name, VERTEX_WEIGHT_WORDS)
}

/// Whether `name` alone identifies a column of timestamps.
pub(super) fn is_timestamp_name(name: &str) -> bool {
    ends_with_any(name, TIMESTAMP_WORDS)
}

/// Whether `name` refers to time. Whether the column contains timestamps may also depend on its cells.
pub(super) fn is_time_related_name(name: &str) -> bool {
    is_timestamp_name(name) || ends_with_any(name, TIME_WORDS)
}

/// Whether `name` denotes an entity type, such as `user_id` or `movie`, and not a role.
pub(crate) fn is_entity_name(name: &str) -> bool {
    let stems = split_stems(name);
    (has_any_stem(&stems, PERSON_WORDS) || has_any_stem(&stems, ITEM_WORDS)) && !has_any_stem(&stems, ROLE_WORDS)
}

/// Whether `cell` is an integer from 1800 to 2100.
pub(super) fn is_year(cell: &[u8]) -> bool {
    parse_number(cell).is_some_and(|value| value.fract() == 0.0 && (1800.0..=2100.0).contains(&value))
}

/// Whether `cell` could be a year, a date, a time of day, or a Unix time from 1989 to 2039 in s, ms, µs or ns.
pub(crate) fn looks_like_timestamp(cell: &[u8]) -> bool {
    let Some(value) = parse_number(cell) else {
        let count_byte = |separator: u8| cell.iter().filter(|&&byte| byte == separator).count();
        let has_date_separators = b"-/.".map(count_byte).contains(&2);
        return cell.first().is_some_and(u8::is_ascii_digit) && (cell.contains(&b':') || has_date_separators);
    };
    let is_unix_time =
        [1.0, 1e3, 1e6, 1e9].iter().any(|ticks_per_second| (6e8..2.2e9).contains(&(value / ticks_per_second)));
    let is_yyyymmdd =
        |date: usize| (1900..2100).contains(&(date / 10_000)) && date / 100 % 100 <= 12 && date % 100 <= 31;
    is_unix_time || is_year(cell) || parse_digits(cell).is_some_and(is_yyyymmdd)
}

/// Returns the columns of an edge's source and target if `header` names both, such as `source` and `target`, or
/// `FromNodeId` and `ToNodeId`.
pub(crate) fn find_endpoint_columns(header: &[impl AsRef<[u8]>]) -> Option<[usize; 2]> {
    let names: Vec<String> =
        header.iter().take(MAX_ENDPOINT_SEARCH_COLUMNS).map(|cell| normalize_name(cell.as_ref())).collect();
    let find_column = |prefix: &str| {
        names
            .iter()
            .position(|name| name.strip_prefix(prefix).is_some_and(|suffix| ENDPOINT_SUFFIXES.contains(&suffix)))
    };
    ENDPOINT_NAMES.iter().find_map(|[source, target]| Some([find_column(source)?, find_column(target)?]))
}

/// Whether the two endpoint columns of an edge list contain the same type of entity, judging by their names.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum EndpointTypes {
    /// They do, or nothing suggests otherwise.
    Same,
    /// The names are either the keys of two tables, or two roles that [`ROLE_WORDS`] does not list.
    Ambiguous,
    /// They contain different types, such as users and items, or documents and words.
    Different,
}

/// Compares the entity types that the names of the two endpoint columns denote.
pub(crate) fn infer_endpoint_types(source_name: &str, target_name: &str) -> EndpointTypes {
    let source_stems = split_stems(source_name);
    let target_stems = split_stems(target_name);
    let is_role = |stems: &[String]| stems.is_empty() || has_any_stem(stems, ROLE_WORDS);
    let share_stem = source_stems.iter().any(|stem| target_stems.contains(stem));
    let are_people = has_any_stem(&source_stems, PERSON_WORDS) && has_any_stem(&target_stems, PERSON_WORDS);
    if is_role(&source_stems) || is_role(&target_stems) || share_stem || are_people {
        EndpointTypes::Same
    } else if is_entity_name(source_name) && is_entity_name(target_name) {
        EndpointTypes::Different
    } else if has_id_marker(source_name) && has_id_marker(target_name) {
        EndpointTypes::Ambiguous
    } else {
        EndpointTypes::Same
    }
}
